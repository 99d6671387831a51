//! Secondary blocks of the VPC, and subnets for pods in them.

use eksact_model::resources::cluster::Cluster;
use eksact_model::resources::network::{ListSubnets, Subnet};
use eksact_model::resources::pods::VpcBlock;
use eksact_model::{Code, FieldPath, Finding, Key, Ref, Tags, digest};
use ipnet::Ipv4Net;

use crate::core::gates;
use crate::resolved::karpenter;
use crate::resolved::network::{Network, PlacedSubnet, blocks, free_addresses, named_tags};
use crate::{Action, PlanBuilder, Stop};

/// Adds the range to the VPC, unless it lies in one of the VPC's blocks.
pub(crate) fn add_block(
    cx: &mut PlanBuilder<'_>,
    network: &Network,
    (name, cidr): (&str, Ipv4Net),
    origin: &FieldPath,
) -> Result<(), Stop> {
    let service =
        cx.cluster().and_then(|cluster| cluster.spec.service_cidr).filter(|service| blocks::overlap(*service, cidr));
    let obstacle = match service {
        Some(service) => Some(format!("it overlaps the Service range {service}")),
        None if network.cidrs.iter().any(|block| block.contains(&cidr)) => return Ok(()),
        None => blocks::obstacle(cidr, &network.cidrs),
    };
    if let Some(obstacle) = obstacle {
        return cx.refuse(blocks::refusal(cidr, &obstacle, origin));
    }
    if network.cidrs.len() >= blocks::MOST_BLOCKS {
        let finding = Finding::warning(
            Code::QuotaExceeded,
            format!("the VPC has {} blocks, and AWS's default quota allows no more", network.cidrs.len()),
        );
        cx.report(finding.at(origin.clone()).remedy("have the quota raised, or list existing subnets instead"));
    }
    // A live cluster is slow to learn of a new block (EKS User Guide, "VPC requirements and considerations").
    let cluster = Cluster::of(cx.scope);
    let entry = cx.want(name, &VpcBlock { vpc: network.vpc.clone(), cidr }, origin).before(cluster.key());
    if !network.owned {
        entry.borrowed();
    }
    if entry.action() == Some(Action::Create) && cx.cluster().is_some() {
        let finding = Finding::warning(
            Code::RiskySetting,
            format!("EKS can take up to 5 hours to recognise {cidr} on a live cluster"),
        );
        let remedy = "until then the API server may not reach pods there, for webhooks or metrics; \
                      to avoid that, add the block to the VPC well ahead";
        cx.report(finding.at(origin.clone()).remedy(remedy));
    }
    Ok(())
}

/// Wants a subnet, after the block that it lies in.
pub(crate) fn want_subnet(cx: &mut PlanBuilder<'_>, name: &str, wanted: &Subnet, origin: &FieldPath) {
    let blocks = cx.wanted_so_far::<VpcBlock>().into_iter().filter(|(_, block)| block.cidr.contains(&wanted.cidr));
    let blocks: Vec<Key> = blocks.map(|(key, _)| key).collect();
    blocks.iter().fold(cx.want(name, wanted, origin), |entry, block| entry.after(block)).before(&gates::configured());
}

/// The blocks of the VPC's subnets, live or planned, whoever made them.
pub(crate) fn taken(cx: &PlanBuilder<'_>, vpc: Option<&String>) -> Result<Vec<Ipv4Net>, Stop> {
    let mut taken: Vec<Ipv4Net> = cx.wanted_so_far::<Subnet>().iter().map(|(_, subnet)| subnet.cidr).collect();
    if let Some(vpc) = vpc {
        taken.extend(cx.ask(ListSubnets { vpc: vpc.clone() })?.iter().map(|subnet| subnet.spec.cidr));
    }
    Ok(taken)
}

/// A range for pods.
pub(crate) struct PodRange<'a> {
    pub cidr: Ipv4Net,
    /// The start of its subnets' names.
    pub prefix: &'a str,
    /// Beside the cluster's.
    pub tags: Tags,
    /// Pods can do without it, so a zone that comes later may have no part.
    pub is_extra: bool,
    pub origin: FieldPath,
}

impl PodRange<'_> {
    /// One subnet for each zone, in equal parts of the range. Each is routed as the zone's nodes are.
    pub fn split(&self, cx: &mut PlanBuilder<'_>, network: &Network) -> Result<Vec<PlacedSubnet>, Stop> {
        let (cidr, zones) = (self.cidr, network.zones());
        let mut taken = taken(cx, network.live_vpc.as_ref())?;
        let length = cidr.prefix_len() + u8::try_from(zones.len().next_power_of_two().ilog2()).unwrap_or_default();
        let parts: Vec<Ipv4Net> = cidr.subnets(length).into_iter().flatten().filter(|_| length <= 28).collect();

        let mut subnets = Vec::new();
        for (position, zone) in zones.iter().enumerate() {
            let name = self.name(cx, zone);
            let live = cx.live::<Subnet>(&name);
            let is_free = |part: &&Ipv4Net| !taken.iter().any(|other| blocks::overlap(*other, **part));
            let free = parts.get(position).filter(is_free).or_else(|| parts.iter().find(is_free));
            let Some(part) = live.map(|live| live.spec.cidr).or(free.copied()) else {
                let is_in_use = cx.owned::<Subnet>().iter().any(|it| cidr.contains(&it.spec.cidr));
                if is_in_use && self.is_extra {
                    let message = format!("{cidr} is all given out, so pods in {zone} get nothing from it");
                    cx.report(Finding::note(Code::AddressSpace, message).at(self.origin.clone()));
                    continue;
                }
                let finding = blocks::refusal(
                    cidr,
                    &format!("it has no free part for each of {} zones", zones.len()),
                    &self.origin,
                );
                let remedy = "state a new range in the same edit, which rolls the nodes onto it";
                return cx.refuse(if is_in_use { finding.remedy(remedy) } else { finding });
            };
            taken.push(part);
            let beside =
                network.subnets.iter().filter(|subnet| subnet.zone == *zone).min_by_key(|subnet| subnet.public);
            let beside = cx.required(beside, "a subnet in the zone")?;
            let mut tags = karpenter::undiscoverable::<Subnet>(cx, &name, named_tags(cx, &name));
            tags.extend(self.tags.clone());
            let route_table = Some(beside.route_table.clone());
            let wanted = Subnet {
                vpc: network.vpc.clone(),
                zone: zone.clone(),
                cidr: part,
                public_ips: false,
                route_table,
                tags,
            };
            want_subnet(cx, &name, &wanted, &self.origin);
            subnets.push(PlacedSubnet {
                id: Ref::<Subnet>::new(&name).id(),
                name,
                key: None,
                live_id: live.map(|live| live.id.clone()),
                owned: true,
                cidr: part,
                public_ips: false,
                free_addresses: free_addresses(live, part),
                ..beside.clone()
            });
        }
        Ok(subnets)
    }

    /// The first range's subnet is named after its zone alone. One of a later range has a digest too.
    fn name(&self, cx: &PlanBuilder<'_>, zone: &str) -> String {
        let plain = format!("{}{zone}", self.prefix);
        let mut live = cx.owned::<Subnet>().into_iter().filter(|live| self.cidr.contains(&live.spec.cidr));
        let found = live.find_map(|live| live.name().filter(|name| name.starts_with(&plain)));
        let is_taken = cx.live::<Subnet>(&plain).is_some() || cx.has_entry(&Key::of::<Subnet>(&plain));
        found.unwrap_or_else(|| if is_taken { format!("{plain}-{}", digest(&self.cidr.to_string(), 4)) } else { plain })
    }
}
