//! The tags of the subnets that we create for nodes.

use eksact_model::resources::network::Subnet;
use eksact_model::spec::NatMode;
use eksact_model::{Live, Tags, tags};

use super::layout::Slot;
use crate::Planner;
use crate::resolved::karpenter;
use crate::resolved::network::named_tags;

/// Notes which tags came from the subnet's own entry, so that a file without that entry keeps them.
const OWN: &str = "eksact.dev/own-tags";

/// Those that its entry stated.
pub(crate) fn stated_on(live: &Live<Subnet>) -> Tags {
    let marker = live.tags.get(OWN).map_or("", String::as_str);
    live.tags.clone().into_iter().filter(|(key, _)| tags::is_in_marker(marker, key)).collect()
}

/// `is_for_balancers`: controllers are to put load balancers in it. They take one subnet a zone, found by a tag.
pub(super) fn of(cx: &Planner<'_>, slot: &Slot<'_>, is_for_balancers: bool) -> Tags {
    let mut tags = named_tags(cx, &slot.name);
    // With no way out of the private subnets, nodes go into the public ones.
    let has_nat = cx.spec.vpc.as_ref().and_then(|vpc| vpc.nat.as_ref()?.gateway) != Some(NatMode::Disable);
    if (slot.public && has_nat) || slot.zone.len() > cx.scope.region.len() + 1 {
        tags = karpenter::undiscoverable::<Subnet>(cx, &slot.name, tags);
    }
    if is_for_balancers {
        tags.insert(format!("kubernetes.io/role/{}", if slot.public { "elb" } else { "internal-elb" }), "1".to_owned());
    }
    let stated = slot.entry.as_ref().and_then(|entry| entry.subnet.tags.clone());
    let own = stated.or_else(|| cx.live::<Subnet>(&slot.name).map(stated_on)).unwrap_or_default();
    tags.extend((!own.is_empty()).then(|| (OWN.to_owned(), tags::marker(own.keys()))));
    tags.extend(own);
    tags
}
