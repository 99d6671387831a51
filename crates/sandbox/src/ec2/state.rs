//! One region's EC2 resources, and what every kind of them has in common.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::addresses::Address;
use super::endpoints::Endpoint;
use super::flow_logs::FlowLog;
use super::gateways::{EgressGateway, InternetGateway};
use super::key_pairs::KeyPair;
use super::nat_gateways::NatGateway;
use super::network_acls::NetworkAcl;
use super::peering::Peering;
use super::placement_groups::PlacementGroup;
use super::prefix_lists::PrefixList;
use super::reservations::Reservation;
use super::routes::RouteTable;
use super::rules::Rule;
use super::transit_attachments::TransitAttachment;
use super::transit_gateways::TransitGateway;
use super::volumes::Volume;
use super::vpn_gateways::VpnGateway;
use super::{Instance, InstanceState, Interface, LaunchTemplate, SecurityGroup, Subnet, Vpc};
use crate::cloud::{Cloud, Entry, Tags};
use crate::error::{AwsError, AwsResult};

/// Defaults of the Amazon VPC User Guide, "Amazon VPC quotas". The vCPU quota differs between accounts.
#[derive(Clone)]
pub struct Quotas {
    /// Also the quota of internet gateways.
    pub vpcs: usize,
    pub addresses: usize,
    pub vcpus: usize,
}

impl Default for Quotas {
    fn default() -> Self {
        Self { vpcs: 5, addresses: 5, vcpus: 1920 }
    }
}

pub struct Kind {
    /// The resource type of `TagSpecification`, and the kind in the inventory.
    pub name: &'static str,
    pub prefix: &'static str,
    not_found: &'static str,
    contains: fn(&State, &str) -> bool,
    listed: fn(&State) -> Vec<&String>,
}

impl Kind {
    pub fn of(id: &str) -> Option<&'static Kind> {
        let (prefix, _) = id.rsplit_once('-')?;
        KINDS.iter().find(|kind| kind.prefix == prefix)
    }

    pub fn not_found(&self, id: &str) -> AwsError {
        AwsError::bad(self.not_found, format!("The {} ID '{id}' does not exist", self.name))
    }
}

pub trait Stored: Sized {
    const KIND: Kind;
    fn table(state: &State) -> &BTreeMap<String, Self>;
    fn table_mut(state: &mut State) -> &mut BTreeMap<String, Self>;
}

/// Declares the state's tables. The last column says which of a table's resources are in the inventory.
macro_rules! tables {
    ($($table:ident: $type:ty, $name:literal, $prefix:literal, $not_found:literal, $listed:expr;)+) => {
        #[derive(Clone, Default)]
        pub struct State {
            $(pub $table: BTreeMap<String, $type>,)+
            pub quotas: Quotas,
            pub managed: super::visibility::Managed,
            /// The groups of Local Zones that the account has opted in to.
            pub(super) zone_groups: BTreeSet<&'static str>,
            pub(super) tags: BTreeMap<String, Tags>,
            pub(super) created: BTreeMap<String, Timestamp>,
        }

        const KINDS: &[Kind] = &[$(<$type>::KIND),+];

        $(impl Stored for $type {
            const KIND: Kind = Kind {
                name: $name,
                prefix: $prefix,
                not_found: $not_found,
                contains: |state, id| state.$table.contains_key(id),
                listed: |state| {
                    let is_listed: fn(&$type) -> bool = $listed;
                    state.$table.iter().filter(|(_, resource)| is_listed(resource)).map(|(id, _)| id).collect()
                },
            };
            fn table(state: &State) -> &BTreeMap<String, Self> {
                &state.$table
            }
            fn table_mut(state: &mut State) -> &mut BTreeMap<String, Self> {
                &mut state.$table
            }
        })+
    };
}

tables! {
    vpcs: Vpc, "vpc", "vpc", "InvalidVpcID.NotFound", |_| true;
    subnets: Subnet, "subnet", "subnet", "InvalidSubnetID.NotFound", |_| true;
    reservations: Reservation, "subnet-cidr-reservation", "scr", "InvalidSubnetCidrReservationID.NotFound", |_| true;
    internet_gateways: InternetGateway, "internet-gateway", "igw", "InvalidInternetGatewayID.NotFound", |_| true;
    egress_gateways: EgressGateway, "egress-only-internet-gateway", "eigw", "InvalidGatewayID.NotFound", |_| true;
    nat_gateways: NatGateway, "natgateway", "nat", "NatGatewayNotFound", NatGateway::is_live;
    addresses: Address, "elastic-ip", "eipalloc", "InvalidAllocationID.NotFound", |_| true;
    route_tables: RouteTable, "route-table", "rtb", "InvalidRouteTableID.NotFound", |table| !table.is_main();
    network_acls: NetworkAcl, "network-acl", "acl", "InvalidNetworkAclID.NotFound", |_| false;
    security_groups: SecurityGroup, "security-group", "sg", "InvalidGroup.NotFound", |group| !group.is_default();
    rules: Rule, "security-group-rule", "sgr", "InvalidSecurityGroupRuleId.NotFound", |rule| !rule.implicit;
    interfaces: Interface, "network-interface", "eni", "InvalidNetworkInterfaceID.NotFound", |_| true;
    instances: Instance, "instance", "i", "InvalidInstanceID.NotFound", |it| it.state != InstanceState::Terminated;
    volumes: Volume, "volume", "vol", "InvalidVolume.NotFound", |_| true;
    launch_templates: LaunchTemplate, "launch-template", "lt", "InvalidLaunchTemplateId.NotFound", |_| true;
    key_pairs: KeyPair, "key-pair", "key", "InvalidKeyPair.NotFound", |_| true;
    placement_groups: PlacementGroup, "placement-group", "pg", "InvalidPlacementGroup.Unknown", |_| true;
    endpoints: Endpoint, "vpc-endpoint", "vpce", "InvalidVpcEndpointId.NotFound", |_| true;
    transit_gateways: TransitGateway, "transit-gateway", "tgw", "InvalidTransitGatewayID.NotFound", |_| true;
    transit_attachments: TransitAttachment, "transit-gateway-attachment", "tgw-attach",
        "InvalidTransitGatewayAttachmentID.NotFound", TransitAttachment::is_live;
    vpn_gateways: VpnGateway, "vpn-gateway", "vgw", "InvalidVpnGatewayID.NotFound", VpnGateway::is_live;
    peerings: Peering, "vpc-peering-connection", "pcx", "InvalidVpcPeeringConnectionID.NotFound", Peering::is_live;
    prefix_lists: PrefixList, "prefix-list", "pl", "InvalidPrefixListID.NotFound", |_| true;
    flow_logs: FlowLog, "vpc-flow-log", "fl", "InvalidFlowLogId.NotFound", |_| true;
}

impl State {
    pub fn find<T: Stored>(&self, id: &str) -> AwsResult<&T> {
        T::table(self).get(id).ok_or_else(|| T::KIND.not_found(id))
    }

    pub fn find_mut<T: Stored>(&mut self, id: &str) -> AwsResult<&mut T> {
        T::table_mut(self).get_mut(id).ok_or_else(|| T::KIND.not_found(id))
    }

    /// Checks that a resource of any kind exists.
    pub fn require(&self, id: &str) -> AwsResult<()> {
        let kind = Kind::of(id).ok_or_else(|| AwsError::bad("InvalidID", format!("The ID '{id}' is not valid")))?;
        if (kind.contains)(self, id) { Ok(()) } else { Err(kind.not_found(id)) }
    }

    pub(super) fn remove<T: Stored>(&mut self, id: &str) -> Option<T> {
        let resource = T::table_mut(self).remove(id)?;
        self.tags.remove(id);
        self.created.remove(id);
        Some(resource)
    }

    pub(super) fn ids_where<T: Stored>(&self, test: impl Fn(&T) -> bool) -> Vec<String> {
        T::table(self).iter().filter(|(_, resource)| test(resource)).map(|(id, _)| id.clone()).collect()
    }

    pub(super) fn any<T: Stored>(&self, test: impl Fn(&T) -> bool) -> bool {
        T::table(self).values().any(test)
    }

    pub(super) fn remove_where<T: Stored>(&mut self, test: impl Fn(&T) -> bool) {
        for id in self.ids_where(test) {
            self.remove::<T>(&id);
        }
    }

    pub fn inventory(&self) -> Vec<Entry> {
        KINDS.iter().flat_map(|kind| (kind.listed)(self).into_iter().map(|id| Entry::new(kind.name, id))).collect()
    }
}

/// Stores a new resource under a new ID, and returns the ID.
pub(super) fn add<T: Stored>(cloud: &mut Cloud, tags: Tags, build: impl FnOnce(String) -> T) -> String {
    let id = cloud.ids.resource(T::KIND.prefix);
    T::table_mut(cloud.ec2).insert(id.clone(), build(id.clone()));
    cloud.ec2.created.insert(id.clone(), cloud.now);
    cloud.ec2.add_tags(&id, tags);
    id
}

pub(super) fn has_dependencies(kind: &str, id: &str) -> AwsError {
    AwsError::bad("DependencyViolation", format!("The {kind} '{id}' has dependencies and cannot be deleted."))
}
