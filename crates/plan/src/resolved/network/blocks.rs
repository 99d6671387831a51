//! Which secondary blocks a VPC takes (Amazon VPC User Guide, "IPv4 CIDR block association restrictions").

use std::net::Ipv4Addr;

use eksact_model::{Code, FieldPath, Finding};
use ipnet::Ipv4Net;

const fn net(a: u8, b: u8, length: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(a, b, 0, 0), length)
}

/// A VPC has blocks of at most one of these.
const EXCLUSIVE: [Ipv4Net; 4] = [net(10, 0, 8), net(172, 16, 12), net(192, 168, 16), net(198, 19, 16)];
/// The default quota.
pub(crate) const MOST_BLOCKS: usize = 5;

pub(crate) fn overlap(a: Ipv4Net, b: Ipv4Net) -> bool {
    a.contains(&b) || b.contains(&a)
}

pub(crate) fn refusal(cidr: Ipv4Net, why: &str, origin: &FieldPath) -> Finding {
    Finding::error(Code::InvalidValue, format!("cannot use {cidr}: {why}"))
        .at(origin.clone())
        .remedy("any VPC takes a free /16 of 100.64.0.0/10, such as 100.64.0.0/16")
}

/// Why a VPC with these blocks would refuse one more.
pub(crate) fn obstacle(cidr: Ipv4Net, blocks: &[Ipv4Net]) -> Option<String> {
    let range = EXCLUSIVE.iter().find(|range| range.contains(&cidr));
    blocks.iter().find_map(|block| {
        let within = |outer: Ipv4Net, inner: Ipv4Net| outer.contains(block) && overlap(inner, cidr);
        let kept_by_aws = within(net(172, 16, 12), net(172, 31, 16)) || within(net(10, 0, 15), net(10, 0, 16));
        match overlap(*block, cidr) {
            true => Some(format!("it overlaps the VPC's {block}")),
            false
                if kept_by_aws
                    || range.is_some_and(|range| !range.contains(block) && Some(block) == blocks.first()) =>
            {
                Some(format!("AWS does not let it join a VPC that has {block}"))
            }
            false => None,
        }
    })
}
