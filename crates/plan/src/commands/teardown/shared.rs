//! What is the cluster's, and stays because something else uses it.

use std::collections::BTreeSet;

use eksact_model::leftovers::{Survey, some_of};
use eksact_model::resources::iam::InstanceProfile;
use eksact_model::resources::identity::OidcProvider;
use eksact_model::resources::karpenter::KarpenterLeftovers;
use eksact_model::resources::network::{Route, Subnet, VpcEndpoint};
use eksact_model::resources::pods::VpcBlock;
use eksact_model::users::{User, UserKind};
use eksact_model::{AnyLive, Disturbs, Key};

use super::owned;
use crate::commands::in_use::{self, name_of};
use crate::{PlanBuilder, Stop};

/// Takes what is in use out of `to_delete`, and lists it as kept.
///
/// A network of our own stays whole or goes whole. So its parts are left in, and their uses are returned.
pub(super) fn keep(
    cx: &mut PlanBuilder<'_>,
    to_delete: &mut Vec<AnyLive>,
    survey: Option<&Survey>,
) -> Result<Vec<String>, Stop> {
    // A provider is of no use to anyone once its cluster is gone.
    let candidates: Vec<_> = to_delete.iter().filter(|live| live.typed::<OidcProvider>().is_none()).cloned().collect();
    let users = in_use::find_users(cx, &candidates)?;

    let swept: BTreeSet<_> = survey.iter().flat_map(|survey| survey.leftovers()).map(|found| found.id).collect();
    let owned_tag = format!("kubernetes.io/cluster/{}", cx.scope.cluster);
    let is_controllers_profile = |user: &User| {
        user.kind == UserKind::InstanceProfile && user.tags.get(&owned_tag).is_some_and(|value| value == "owned")
    };
    let mut reasons =
        in_use::reasons(cx, &candidates, &users, |user| swept.contains(&user.name) || is_controllers_profile(user));
    for profile in users
        .found
        .iter()
        .filter(|user| {
            is_controllers_profile(user)
                && !cx.owns(&user.tags)
                && !KarpenterLeftovers::is_proved_by(&user.tags, cx.scope, true)
        })
        .collect::<Vec<_>>()
    {
        cx.unlisted(
            &Key::of::<InstanceProfile>(&profile.name),
            Some("it is tagged for the cluster, and eksact did not make it"),
        );
    }

    // An endpoint serves its whole VPC, by DNS or by route. A route serves whoever shares its table.
    let (own_network, tenants) = (owned::has_network(cx), survey.map(Survey::tenants).unwrap_or_default());
    if !own_network && !tenants.is_empty() {
        let endpoints =
            candidates.iter().filter(|live| live.typed::<VpcEndpoint>().is_some() || live.typed::<Route>().is_some());
        reasons.extend(endpoints.map(|live| (name_of(live), format!("it may also serve {}", some_of(&tenants)))));
    }
    in_use::keep_what_they_name(&mut reasons, &candidates);
    let kept = candidates.iter().filter(|live| reasons.contains_key(&name_of(live)));
    let subnets: Vec<_> = kept.filter_map(AnyLive::typed::<Subnet>).collect();
    for live in &candidates {
        let block = live.typed::<VpcBlock>();
        if let Some(subnet) =
            subnets.iter().find(|it| block.is_some_and(|block| block.spec.cidr.contains(&it.spec.cidr)))
        {
            reasons.insert(name_of(live), format!("subnet {}, which stays, lies in it", subnet.id));
        }
    }

    let mut uses_of_network = Vec::new();
    to_delete.retain(|live| {
        let Some(reason) = reasons.get(&name_of(live)) else { return true };
        let goes_with_network = own_network && live.kind.info().deletion_disturbs == Disturbs::Network;
        if goes_with_network {
            uses_of_network.push(format!("{} {} ({reason})", live.kind.info().name, live.id));
        } else {
            cx.unlisted(&Key::new(live.kind.info().name, &live.id), Some(reason));
        }
        goes_with_network
    });
    Ok(uses_of_network)
}
