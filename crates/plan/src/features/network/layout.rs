//! The subnets and address blocks of a VPC that we create. The defaults are eksctl's.

use eksact_model::resources::network::Subnet;
use eksact_model::spec::{ClusterConfig, ListedSubnet};
use eksact_model::{Code, FieldPath, Finding};
use ipnet::Ipv4Net;

use crate::Planner;
use crate::resolved::network::blocks;

pub(super) const DEFAULT_CIDR: Ipv4Net = Ipv4Net::new_assert(std::net::Ipv4Addr::new(192, 168, 0, 0), 16);
pub(super) const DEFAULT_ZONES: usize = 3;
const SMALLEST_SUBNET: u8 = 28;

pub(super) fn check(spec: &ClusterConfig) -> Vec<Finding> {
    let Some(cidr) =
        spec.vpc.as_ref().and_then(|vpc| vpc.cidr).filter(|_| !spec.borrows_vpc() && spec.subnets().next().is_none())
    else {
        return Vec::new();
    };
    let zones = spec.availability_zones.as_ref().map_or(DEFAULT_ZONES, Vec::len);
    if cidr.prefix_len() + split_bits(zones) <= SMALLEST_SUBNET {
        return Vec::new();
    }
    let message = format!("{cidr} is too small for a public and a private subnet in each of {zones} zones");
    let remedy = format!("use a /{} or a larger block", SMALLEST_SUBNET - split_bits(zones));
    vec![Finding::error(Code::AddressSpace, message).at(FieldPath::of("vpc.cidr")).remedy(remedy)]
}

/// Eight equal blocks, or as many more as two subnets a zone need.
fn split_bits(zones: usize) -> u8 {
    (3..8).find(|bits| 1_usize << bits >= zones * 2).unwrap_or(8)
}

/// The name of the subnet that each zone has in each tier.
pub(super) fn usual_name(public: bool, zone: &str) -> String {
    format!("{}-{zone}", if public { "public" } else { "private" })
}

/// A subnet to make or keep.
pub(super) struct Slot<'a> {
    pub name: String,
    pub zone: String,
    pub public: bool,
    pub entry: Option<ListedSubnet<'a>>,
}

impl Slot<'_> {
    pub fn is_usual(&self) -> bool {
        self.name == usual_name(self.public, &self.zone)
    }

    pub fn stated_block(&self) -> Option<Ipv4Net> {
        self.entry.as_ref()?.subnet.cidr
    }
}

/// The usual subnets of these tiers and zones, and then the file's further ones.
///
/// An entry under a zone's name describes that zone's usual subnet. So does the first one with a name of its own and a
/// block, unless the usual subnet is there already with another block.
pub(super) fn slots<'a>(cx: &Planner<'a>, tiers: &[bool], zones: &[String]) -> Vec<Slot<'a>> {
    let mut entries: Vec<ListedSubnet<'a>> = cx.spec.subnets().collect();
    let mut slots = Vec::new();
    for (public, zone) in tiers.iter().flat_map(|&public| zones.iter().map(move |zone| (public, zone))) {
        let name = usual_name(public, zone);
        let live = cx.live::<Subnet>(&name).map(|live| live.spec.cidr);
        let is_here = |it: &ListedSubnet<'_>| it.public == public && it.zone(&cx.scope.region) == Some(zone);
        let fits = |it: &ListedSubnet<'_>| {
            it.subnet.cidr.is_some_and(|cidr| live.is_none_or(|live| live == cidr))
                && cx.live::<Subnet>(&usual_name(public, it.key)).is_none()
        };
        let position = (entries.iter().position(|it| is_here(it) && it.key == zone))
            .or_else(|| entries.iter().position(|it| is_here(it) && fits(it)));
        slots.push(Slot { name, zone: zone.clone(), public, entry: position.map(|at| entries.remove(at)) });
    }
    slots.extend(entries.into_iter().filter_map(|entry| Slot::of(cx, entry)));
    slots
}

impl<'a> Slot<'a> {
    pub fn of(cx: &Planner<'_>, entry: ListedSubnet<'a>) -> Option<Self> {
        let (name, zone) = (usual_name(entry.public, entry.key), entry.zone(&cx.scope.region)?.to_owned());
        Some(Self { name, zone, public: entry.public, entry: Some(entry) })
    }
}

/// The block for the subnet at `position`: its usual one, or the first of the VPC's that nothing has taken.
pub(super) fn block(vpc: &[Ipv4Net], zones: usize, position: usize, taken: &[Ipv4Net]) -> Option<Ipv4Net> {
    let parts = |block: &Ipv4Net| block.subnets((block.prefix_len() + split_bits(zones)).min(SMALLEST_SUBNET)).ok();
    let parts: Vec<Ipv4Net> = vpc.iter().filter_map(parts).flatten().collect();
    let is_free = |part: &&Ipv4Net| !taken.iter().any(|other| blocks::overlap(*other, **part));
    parts.get(position).filter(is_free).or_else(|| parts.iter().find(is_free)).copied()
}
