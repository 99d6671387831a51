//! How much of what a cluster uses in a month.

use std::collections::BTreeSet;

use eksact_model::Tags;
use eksact_model::prices::Rate;
use eksact_model::resources::cluster::{Capability, Cluster, FargateProfile, ListVersions, Support};
use eksact_model::resources::karpenter::POOL;
use eksact_model::resources::network::{ElasticIp, NatGateway, TransitAttachment, VpcEndpoint};
use eksact_model::resources::nodes::{
    AutoScalingGroup, Disk, LaunchData, ListMachines, NodeGroup, Scaling, group_tags,
};

use super::side::Side;
use crate::{Observed, Stop};

/// AWS's own month, a twelfth of a year.
const HOURS: f64 = 730.0;
/// What a gp3 volume has for free (Amazon EBS pricing).
const GP3_IOPS: u32 = 3000;
const GP3_MIB_A_SECOND: u32 = 125;
const AUTO_MODE_POOL: &str = "eks:kubernetes-node-pool-name";

pub(super) struct Line {
    /// The item of the bill that it adds to.
    pub name: String,
    /// For the words on a missing price.
    pub what: String,
    /// AWS picks one of them.
    pub rates: Vec<Rate>,
    pub units: f64,
    pub most_units: f64,
}

#[derive(Default)]
pub(super) struct Usage {
    pub lines: Vec<Line>,
    pub not_priced: BTreeSet<String>,
}

/// A group of either kind.
struct Group<'a> {
    name: &'a str,
    tags: &'a Tags,
    types: Vec<String>,
    scaling: Scaling,
    /// How many nodes are on demand whatever the size, and what percentage of the rest.
    on_demand: (u32, u32),
    is_windows: bool,
    subnets: &'a BTreeSet<String>,
    launch: Option<LaunchData>,
}

pub(super) fn of(cx: &Observed<'_>, side: &Side) -> Result<Usage, Stop> {
    let mut usage = Usage::default();
    for cluster in side.all::<Cluster>() {
        usage.control_plane(cx, &cluster)?;
        usage.other_nodes(cx)?;
    }
    usage.hours("NAT gateways", Rate::NatGateway, side.all::<NatGateway>().len());
    usage.hours("Elastic IPs", Rate::PublicAddress, side.all::<ElasticIp>().len());
    usage.hours(
        "VPC endpoints",
        Rate::InterfaceEndpoint,
        side.all::<VpcEndpoint>().iter().map(|it| it.subnets.len()).sum(),
    );
    let has_hybrid_nodes = |it: &Cluster| it.features.remote_networks.as_ref().is_some_and(|it| !it.nodes.is_empty());
    let others = [
        ("pods on Fargate", !side.all::<FargateProfile>().is_empty()),
        ("capabilities", !side.all::<Capability>().is_empty()),
        ("attachments to transit gateways", !side.all::<TransitAttachment>().is_empty()),
        ("hybrid nodes", side.all::<Cluster>().iter().any(has_hybrid_nodes)),
    ];
    usage.not_priced.extend(others.into_iter().filter(|(_, is_there)| *is_there).map(|(what, _)| what.to_owned()));
    for group in side.all::<NodeGroup>() {
        let NodeGroup { name, tags, subnets, scaling, .. } = &group;
        if group.capacity_type == "CAPACITY_BLOCK" {
            usage.not_priced.insert(format!("the capacity block of {name}"));
            continue;
        }
        if group.warm_pool_config.is_some() {
            usage.not_priced.insert(format!("any warm pool of {name}"));
        }
        let launch = group.launch_template.as_ref().map(|used| side.launch_data(cx, used)).transpose()?.flatten();
        let on_demand = (0, if group.capacity_type == "SPOT" { 0 } else { 100 });
        let is_windows = group.ami_type.as_ref().is_some_and(|it| it.starts_with("WINDOWS"));
        let types = group.instance_types.clone();
        usage.group(
            cx,
            side,
            Group { name, tags, types, scaling: *scaling, on_demand, is_windows, subnets, launch },
        )?;
    }
    for group in side.all::<AutoScalingGroup>() {
        let AutoScalingGroup { name, tags, subnets, scaling, instances_distribution: mix, .. } = &group;
        let launch = side.launch_data(cx, &group.launch_template)?;
        let on_demand = match (mix, launch.as_ref().and_then(|it| it.market.as_deref())) {
            (Some(mix), _) => (mix.on_demand_base, mix.on_demand_percentage),
            (None, None) => (0, 100),
            (None, Some("spot")) => (0, 0),
            (None, Some(_)) => {
                usage.not_priced.insert(format!("the capacity block of {name}"));
                continue;
            }
        };
        let types = mix.iter().flat_map(|mix| mix.instance_types.clone()).collect();
        usage.group(
            cx,
            side,
            Group { name, tags, types, scaling: *scaling, on_demand, is_windows: false, subnets, launch },
        )?;
    }
    Ok(usage)
}

impl Usage {
    fn add(&mut self, name: &str, what: &str, rates: Vec<Rate>, [units, most_units]: [f64; 2]) {
        if most_units > 0.0 || units > 0.0 {
            self.lines.push(Line { name: name.to_owned(), what: what.to_owned(), rates, units, most_units });
        }
    }

    fn hours(&mut self, name: &str, rate: Rate, count: usize) {
        self.add(name, "that", vec![rate], [HOURS * count as f64; 2]);
    }

    fn control_plane(&mut self, cx: &Observed<'_>, cluster: &Cluster) -> Result<(), Stop> {
        self.hours("Control plane", Rate::ControlPlane, 1);
        let is_standard =
            cx.ask(ListVersions)?.iter().any(|it| it.version == cluster.version && it.support == Support::Standard);
        self.hours("Control plane: extended support", Rate::ExtendedSupport, usize::from(!is_standard));
        if let Some(size) = cluster.features.tier.as_ref().and_then(|tier| tier.strip_prefix("tier-")) {
            self.hours("Control plane: scaling tier", Rate::ScalingTier(size.to_uppercase()), 1);
        }
        self.not_priced.extend(
            [
                "traffic: between zones, to the internet, and through NAT gateways and endpoints",
                "load balancers and volumes that controllers make",
                "parts of a VPC that are not the cluster's own",
                "logs, KMS keys, and licences of images and add-ons",
            ]
            .map(str::to_owned),
        );
        if cluster.features.auto_mode.as_ref().is_some_and(|mode| mode.enabled) {
            self.not_priced.insert("nodes that Auto Mode has yet to start".to_owned());
        }
        Ok(())
    }

    /// The nodes that Karpenter and Auto Mode run just now. No plan tells how many they will run.
    fn other_nodes(&mut self, cx: &Observed<'_>) -> Result<(), Stop> {
        let Some(vpc) = cx.cluster().and_then(|cluster| cluster.observed.vpc.clone()) else { return Ok(()) };
        let own = format!("kubernetes.io/cluster/{}", cx.scope.cluster);
        let is_own =
            |tags: &Tags| tags.contains_key(&own) || tags.get("eks:eks-cluster-name") == Some(&cx.scope.cluster);
        for machine in cx.ask(ListMachines { vpc })?.iter().filter(|machine| is_own(&machine.tags)) {
            let name = match (machine.tags.get(AUTO_MODE_POOL), machine.tags.get(POOL)) {
                (Some(pool), _) => format!("Auto Mode pool {pool}"),
                (None, Some(pool)) => format!("Karpenter pool {pool}"),
                (None, None) => continue,
            };
            let (instance_type, month) = (&machine.instance_type, [HOURS; 2]);
            self.add(
                &format!("{name}: instances"),
                instance_type,
                vec![instance(instance_type, machine.is_spot, false)],
                month,
            );
            if machine.tags.contains_key(AUTO_MODE_POOL) {
                self.add(
                    &format!("{name}: management"),
                    instance_type,
                    vec![Rate::AutoMode(instance_type.clone())],
                    month,
                );
            }
            self.hours(&format!("{name}: public addresses"), Rate::PublicAddress, machine.has_public_address.into());
            self.not_priced.insert(format!("{name}: its nodes' volumes, and its growth"));
        }
        Ok(())
    }

    fn group(&mut self, cx: &Observed<'_>, side: &Side, group: Group<'_>) -> Result<(), Stop> {
        let Group { name, tags, mut types, scaling, on_demand: (base, percentage), is_windows, subnets, launch } =
            group;
        let item = |part: &str| format!("Group {}: {part}", tags.get(group_tags::NAME).map_or(name, String::as_str));
        let is_windows = is_windows || tags.get(group_tags::FAMILY).is_some_and(|family| family.starts_with("Windows"));
        if types.is_empty() {
            types.extend(launch.as_ref().and_then(|launch| launch.instance_type.clone()));
        }
        let sizes = [scaling.desired_capacity, scaling.max_size];
        let on_demand = |size: u32| base.min(size) + size.saturating_sub(base).saturating_mul(percentage).div_ceil(100);
        for (part, is_spot) in [("instances", false), ("Spot instances", true)] {
            let counts = sizes.map(|size| if is_spot { size.saturating_sub(on_demand(size)) } else { on_demand(size) });
            let rates = types.iter().map(|name| instance(name, is_spot, is_windows)).collect();
            self.add(&item(part), &types.join(" or "), rates, counts.map(|count| HOURS * f64::from(count)));
        }

        let each = |units: f64| sizes.map(|size| units * f64::from(size));
        let mut public = 0.0;
        for subnet in subnets {
            public += f64::from(side.gives_public_addresses(cx, subnet)?) / subnets.len() as f64;
        }
        self.add(&item("public addresses"), "that", vec![Rate::PublicAddress], each(HOURS * public));

        let (name, disks) = (item("volumes"), Vec::from_iter(launch.iter().flat_map(|launch| launch.volumes.values())));
        if disks.is_empty() {
            self.not_priced.insert(format!("{name}, whose size no launch template states"));
        }
        for disk in disks {
            let Disk { size: Some(size), volume_type: Some(kind), iops, throughput, .. } = disk else {
                self.not_priced.insert(format!("{name} that take their size or type from the image"));
                continue;
            };
            self.add(&name, kind, vec![Rate::Volume(kind.clone())], each(f64::from(*size)));
            if kind == "gp3" {
                let above = |stated: &Option<u32>, free| f64::from(stated.unwrap_or(0).saturating_sub(free));
                self.add(&name, "IOPS", vec![Rate::Gp3Iops], each(above(iops, GP3_IOPS)));
                self.add(
                    &name,
                    "throughput",
                    vec![Rate::Gp3Throughput],
                    each(above(throughput, GP3_MIB_A_SECOND) / 1024.0),
                );
            } else if iops.is_some() {
                self.not_priced.insert(format!("{name}' provisioned IOPS"));
            }
        }
        Ok(())
    }
}

fn instance(name: &str, is_spot: bool, windows: bool) -> Rate {
    let instance_type = name.to_owned();
    if is_spot { Rate::Spot { instance_type, windows } } else { Rate::Instance { instance_type, windows } }
}
