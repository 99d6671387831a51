//! What a snapshot reads, so that a file that it has not seen can be planned from it.

mod catalogue;
mod stated;

use std::collections::BTreeSet;

use eksact_model::account::ListLocalZones;
use eksact_model::adoption::{ListSelfManagedGroups, ListVpcContents};
use eksact_model::kubernetes::ListObjects;
use eksact_model::resources::cluster::{AccessEntry, Cluster, ListCapabilities, LogGroup};
use eksact_model::resources::iam::{GetPolicyStatements, InstanceProfile, Role, name_in_arn};
use eksact_model::resources::identity::ListMappings;
use eksact_model::resources::karpenter::ServiceLinkedRole;
use eksact_model::resources::network::{
    FlowLog, ListEndpointServices, ListTransitGateways, Subnet, Vpc, VpnAttachment,
};
use eksact_model::resources::nodes::{
    AutoScalingGroup, GetImage, GetTemplateVersion, LaunchTemplate, ListMachines, NodeGroup, TemplateRef,
};
use eksact_model::resources::pods::ListTakenRanges;
use eksact_model::resources::software::{HelmRelease, ListReleases};
use eksact_model::resources::{all_kinds, kind_named};
use eksact_model::users::{FindUsers, Used};
use eksact_model::{AnyLive, Arn, Facts, Resource, Scope, kind_of, tags};
pub use stated::{Stated, user_data_hints};

use crate::features::karpenter::SPOT_ROLE;
use crate::resources::objects;
use crate::{Kubernetes, Observed, Options};

/// Asks for the cluster's resources, all that they rest on, and what AWS offers it. It does nothing with the answers.
pub fn ask(scope: &Scope, facts: &Facts, options: &Options) {
    let cx = Observed::read(scope, facts, options);
    let listings = all_kinds().filter(|kind| kind.info().listed.is_ever()).map(|kind| facts.list(kind));
    let mut lives: Vec<AnyLive> = listings.flatten().flatten().cloned().collect();
    let Some(cluster) = lives.iter().find_map(AnyLive::typed::<Cluster>).cloned() else { return };

    let mut named = vec![Used::of::<LogGroup>(LogGroup::name_for(scope)), Used::of::<ServiceLinkedRole>(SPOT_ROLE)];
    named.push(Used::of::<LogGroup>(FlowLog::log_group(scope)));
    named.extend(
        cx.recorded()
            .added
            .iter()
            .filter(|key| key.kind() == VpnAttachment::KIND.name)
            .map(|key| Used::of::<VpnAttachment>(key.name())),
    );
    cx.ask_early(ListLocalZones);
    cx.ask_early(ListCapabilities);
    if let Some(vpc) = &cluster.observed.vpc {
        cx.ask_early(ListTransitGateways { vpc: vpc.clone() });
        named.push(Used::of::<Vpc>(vpc));
        cx.ask_early(ListEndpointServices { vpc: vpc.clone() });
        lives.extend(facts.ask(ListVpcContents { vpc: vpc.clone() }).into_iter().flat_map(|it| it.parts.clone()));
        let machines = facts.ask(ListMachines { vpc: vpc.clone() }).into_iter().flatten();
        let tag = format!("kubernetes.io/cluster/{}", scope.cluster);
        let own = machines.filter(|machine| machine.tags.contains_key(&tag) && !machine.is_managed());
        named.extend(own.flat_map(|it| &it.instance_profile).map(|arn| Used::of::<InstanceProfile>(name_in_arn(arn))));
    }
    lives.extend(facts.ask(ListSelfManagedGroups).into_iter().flatten().cloned().map(AnyLive::from));
    if cx.kubernetes() == Kubernetes::Up {
        named.extend(ask_cluster(&cx));
    }
    follow_references(&cx, &mut lives, named);

    let shareable = lives.iter().filter(|live| live.kind.info().shareable && live.is_owned_by(cx.uid.as_deref()));
    let shareable = shareable.map(|live| Used { kind: live.kind.info().name.to_owned(), id: live.id.clone() });
    let shareable: BTreeSet<_> = shareable.collect();
    // The set grows as answers come, and each search goes through every region.
    if facts.is_complete() && !shareable.is_empty() {
        cx.ask_early(FindUsers(shareable));
    }
    catalogue::ask(&cx, cluster.spec.version);
}

/// Asks for what eksact has put into the cluster. Returns the roles that aws-auth and service accounts name.
fn ask_cluster(cx: &Observed<'_>) -> Vec<Used> {
    if let Some(uid) = &cx.uid {
        for (api_version, kind) in objects::noted_kinds(cx) {
            cx.ask_early(ListObjects::all(&api_version, &kind).labelled(format!("{}={uid}", tags::UID)));
        }
        for id in cx.facts.ask(ListReleases(uid.clone())).into_iter().flatten() {
            let _ = cx.facts.get(kind_of::<HelmRelease>(), id);
        }
    }
    let mapped = cx.facts.ask(ListMappings).into_iter().flatten().filter(|it| it.spec.admits_nodes(false));
    let accounts = cx.facts.ask(ListObjects::all("v1", "ServiceAccount")).into_iter().flatten();
    let annotated = accounts.filter_map(|it| it["metadata"]["annotations"]["eks.amazonaws.com/role-arn"].as_str());
    let arns = mapped.map(|it| it.spec.principal.as_str()).chain(annotated);
    arns.filter(|arn| Arn::parse(arn).is_some_and(|arn| arn.account == cx.account)).map(Used::role).collect()
}

/// Reads what these name, and what that names in turn.
fn follow_references(cx: &Observed<'_>, lives: &mut Vec<AnyLive>, mut named: Vec<Used>) {
    let name_of = |live: &AnyLive| Used { kind: live.kind.info().name.to_owned(), id: live.id.clone() };
    let mut seen: BTreeSet<Used> = lives.iter().map(name_of).collect();
    let mut followed = 0;
    while followed < lives.len() {
        named.extend(lives.iter().skip(followed).flat_map(|live| ask_about(cx, live)));
        followed = lives.len();
        for used in named.drain(..).filter(|used| seen.insert(used.clone())) {
            lives.extend(kind_named(&used.kind).and_then(|kind| cx.facts.get(kind, &used.id).ok()?).cloned());
        }
    }
}

/// Asks for what a plan may need to know of one resource. Returns what it names.
fn ask_about(cx: &Observed<'_>, live: &AnyLive) -> Vec<Used> {
    let mut named = live.references().to_vec();
    if let Some(role) = live.typed::<Role>() {
        let policies = role.spec.policies.iter().chain(&role.spec.permissions_boundary);
        policies.for_each(|arn| cx.ask_early(GetPolicyStatements(arn.clone())));
    }
    if let Some(entry) = live.typed::<AccessEntry>().filter(|entry| !entry.spec.is_standard()) {
        named.push(Used::role(&entry.id));
    }
    let managed = live.typed::<NodeGroup>().and_then(|group| group.spec.launch_template.clone());
    let self_managed = live.typed::<AutoScalingGroup>().map(|group| group.spec.launch_template.clone());
    let of_template = |version: &str| TemplateRef { id: live.id.clone(), version: version.to_owned() };
    let anothers = live.typed::<LaunchTemplate>().filter(|template| !cx.made(&template.tags));
    let usual = anothers.into_iter().flat_map(|_| ["$Default", "$Latest"].map(of_template));
    for version in managed.into_iter().chain(self_managed).chain(usual) {
        let Ok(Some(found)) = cx.facts.ask(GetTemplateVersion(version)) else { continue };
        let profile = found.data.instance_profile.iter();
        named.extend(profile.map(|arn| Used::of::<InstanceProfile>(name_in_arn(arn))));
        found.data.image.iter().filter(|id| id.starts_with("ami-")).for_each(|id| cx.ask_early(GetImage(id.clone())));
    }
    let has_nodes = live.kind.info().compute || live.typed::<Cluster>().is_some();
    let subnets = named.iter().filter(|used| has_nodes && *used == &Used::of::<Subnet>(&used.id));
    let own_subnet = live.typed::<Subnet>().filter(|subnet| cx.owns(&subnet.tags)).map(|subnet| &subnet.id);
    for subnet in subnets.map(|used| &used.id).chain(own_subnet) {
        cx.ask_early(ListTakenRanges { subnet: subnet.clone() });
    }
    named
}
