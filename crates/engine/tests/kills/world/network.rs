//! The VPC and what is in it. Only subnets and routes refuse a repeated create. A client token would not
//! help the others, since the next run has a new one.

use eksact_model::resources::network::{
    ElasticIp, InternetGateway, InternetGatewayEdit, NatGateway, Route, RouteEntry, RouteTable, RouteTarget, Routes,
    SecurityGroup, Subnet, SubnetEdit, SubnetUsage, Vpc, VpcBlocks, VpcEdit,
};
use eksact_model::{Fault, FaultClass, Key};

use super::driver::{Modelled, Pace};
use super::store::SLOW;
use super::{World, refuse, unmodelled};

impl Modelled for Vpc {
    const ID_PREFIX: &str = "vpc";

    fn create(self, _: &str, _: &mut World) -> Result<Self, Fault> {
        Ok(Self { dns_support: true, dns_hostnames: false, ..self })
    }

    fn edit(&mut self, edit: &VpcEdit, wanted: &Self, _: &str, _: &mut World) -> Result<Pace, Fault> {
        match edit {
            VpcEdit::DnsHostnames => self.dns_hostnames = wanted.dns_hostnames,
            _ => return unmodelled(edit),
        }
        Ok(Pace::AtOnce)
    }

    fn observe(&self, _: &str, _: &World) -> VpcBlocks {
        VpcBlocks { ipv6: None, cidrs: vec![self.cidr] }
    }
}

impl Modelled for Subnet {
    const ID_PREFIX: &str = "subnet";

    fn uses(&self) -> Vec<Key> {
        self.route_table.iter().map(Key::of::<RouteTable>).chain([Key::of::<Vpc>(&self.vpc)]).collect()
    }

    fn clashes_with(&self, other: &Self) -> bool {
        self.vpc == other.vpc && (self.cidr.contains(&other.cidr) || other.cidr.contains(&self.cidr))
    }

    fn create(self, _: &str, _: &mut World) -> Result<Self, Fault> {
        Ok(Self { public_ips: false, route_table: None, ..self })
    }

    fn edit(&mut self, edit: &SubnetEdit, wanted: &Self, _: &str, _: &mut World) -> Result<Pace, Fault> {
        match edit {
            SubnetEdit::PublicIps => self.public_ips = wanted.public_ips,
            SubnetEdit::RouteTable => self.route_table.clone_from(&wanted.route_table),
            SubnetEdit::Tags(_) => return unmodelled(edit),
        }
        Ok(Pace::AtOnce)
    }

    fn observe(&self, _: &str, _: &World) -> SubnetUsage {
        SubnetUsage { free_addresses: (1 << (32 - self.cidr.prefix_len())) - 5, ..SubnetUsage::default() }
    }
}

impl Modelled for InternetGateway {
    const ID_PREFIX: &str = "igw";

    fn uses(&self) -> Vec<Key> {
        self.vpc.iter().map(Key::of::<Vpc>).collect()
    }

    fn create(self, _: &str, _: &mut World) -> Result<Self, Fault> {
        Ok(Self { vpc: None, ..self })
    }

    fn edit(&mut self, edit: &InternetGatewayEdit, wanted: &Self, _: &str, world: &mut World) -> Result<Pace, Fault> {
        match edit {
            InternetGatewayEdit::Attach if wanted.vpc.as_ref().is_some_and(|vpc| world.has_gateway(vpc)) => {
                return refuse(FaultClass::Exists, "the VPC has a gateway");
            }
            InternetGatewayEdit::Attach => self.vpc.clone_from(&wanted.vpc),
            InternetGatewayEdit::Tags(_) => return unmodelled(edit),
        }
        Ok(Pace::AtOnce)
    }

    /// ec2:DetachInternetGateway.
    fn prepare_deletion(&mut self, world: &mut World) -> Result<bool, Fault> {
        let Some(vpc) = self.vpc.take() else { return Ok(false) };
        if world.interfaces().iter().any(|interface| interface.vpc == vpc && interface.has_public_address) {
            return refuse(FaultClass::InUse, "the VPC has mapped public addresses");
        }
        Ok(true)
    }
}

impl Modelled for ElasticIp {
    const ID_PREFIX: &str = "eipalloc";
}

impl Modelled for NatGateway {
    const ID_PREFIX: &str = "nat";
    const READS_A_PHASE: u32 = SLOW;

    fn uses(&self) -> Vec<Key> {
        vec![Key::of::<Subnet>(&self.subnet), Key::of::<ElasticIp>(&self.address)]
    }

    fn create(self, id: &str, world: &mut World) -> Result<Self, Fault> {
        if !world.has_gateway(&world.subnet(&self.subnet).vpc) {
            world.harm.push(format!("{id} would fail, since its VPC has no internet gateway"));
        }
        Ok(self)
    }
}

impl Modelled for RouteTable {
    const ID_PREFIX: &str = "rtb";

    fn uses(&self) -> Vec<Key> {
        vec![Key::of::<Vpc>(&self.vpc)]
    }

    fn observe(&self, id: &str, world: &World) -> Routes {
        let entry = |route: &Route| RouteEntry {
            destination: route.destination.clone(),
            target: route.target.clone(),
            blackhole: !world.leads_out(&route.target),
        };
        let own = world.store.all::<Route>().filter(|(_, route)| route.table == id);
        Routes { entries: own.map(|(_, route)| entry(route)).collect(), is_main: false }
    }
}

impl Modelled for Route {
    fn whole(&self) -> Option<Key> {
        Some(Key::of::<RouteTable>(&self.table))
    }

    fn create(self, _: &str, world: &mut World) -> Result<Self, Fault> {
        if world.leads_out(&self.target) { Ok(self) } else { refuse(FaultClass::Rejected, "its target is not usable") }
    }
}

impl Modelled for SecurityGroup {
    const ID_PREFIX: &str = "sg";

    fn uses(&self) -> Vec<Key> {
        vec![Key::of::<Vpc>(&self.vpc)]
    }

    /// The only one is EKS's own.
    fn create(self, _: &str, _: &mut World) -> Result<Self, Fault> {
        unmodelled(self)
    }
}

impl World {
    pub(super) fn subnet(&self, id: &str) -> &Subnet {
        self.store.spec(id).unwrap()
    }

    pub(super) fn has_way_out(&self, subnet: &str) -> bool {
        let table = self.subnet(subnet).route_table.as_ref();
        self.store.all::<Route>().any(|(_, route)| Some(&route.table) == table && self.leads_out(&route.target))
    }

    fn has_gateway(&self, vpc: &str) -> bool {
        self.store.all::<InternetGateway>().any(|(_, gateway)| gateway.vpc.as_deref() == Some(vpc))
    }

    fn leads_out(&self, target: &RouteTarget) -> bool {
        match target {
            RouteTarget::InternetGateway(id) => {
                self.store.spec::<InternetGateway>(id).is_some_and(|gateway| gateway.vpc.is_some())
            }
            RouteTarget::NatGateway(id) => self.store.require(&Key::of::<NatGateway>(id)).is_ok(),
            RouteTarget::EgressOnlyGateway(_) | RouteTarget::Other(_) => false,
        }
    }
}
