//! Leaving a cluster that another tool owns. It lives on, so this is an apply of empty lists with `--prune`: nodes are
//! drained under their budgets, and whatever the remaining nodes rely on stays.

use std::collections::BTreeSet;

use eksact_model::kubernetes::ListObjects;
use eksact_model::leftovers::{ListInstances, ListInterfaces, SweepNodes};
use eksact_model::resources::addons::Addon;
use eksact_model::resources::cluster::FargateProfile;
use eksact_model::resources::iam::Role;
use eksact_model::resources::karpenter::CONTROLLER;
use eksact_model::resources::network::Subnet;
use eksact_model::resources::pods::VpcBlock;
use eksact_model::resources::pods::cni::{ENI_CONFIG_API, ENI_CONFIG_KIND};
use eksact_model::spec::{AccessConfig, AddonsConfig, ClusterConfig, ClusterIam, Karpenter};
use eksact_model::{AnyLive, Code, Disturbs, Finding, Key, tags};

use super::{guards, owned, shared};
use crate::commands::finish::{Conclusion, finish};
use crate::commands::{apply, in_use};
use crate::resolved::addons::{self, VPC_CNI};
use crate::{Action, Observed, Options, Plan, PlanBuilder, Planner, Stop};

/// The instances are one entry of the record, and so many take half of a parameter.
const MOST_NOTED: usize = 200;

pub(super) fn applies(cx: &Observed<'_>) -> bool {
    let has_compute = || owned::resources(cx).iter().any(|live| live.kind.info().compute);
    cx.ready().is_ok()
        && match cx.cluster() {
            Some(_) => cx.is_guest() && (cx.was_guest() || has_compute()),
            None => cx.was_guest(),
        }
}

pub(super) fn plan(mut cx: PlanBuilder<'_>, file: Option<&ClusterConfig>) -> Plan {
    if cx.has_adopted() && cx.cluster().is_some() {
        cx.report(
            Finding::error(Code::UnfinishedWork, "an adoption of this cluster has not finished")
                .remedy("run eksact adopt again first"),
        );
    } else if let Some(refusal) = file.and_then(|file| guards::partial(&cx, file)) {
        cx.report(refusal);
    } else if cx.cluster().is_some() {
        return leave(&cx);
    } else if let Ok(additions) = owned::additions(&mut cx) {
        // The cluster's leftovers are its owner's to sweep.
        cx.stay_guest();
        let mut to_delete = [owned::resources(&cx), additions].concat();
        for live in to_delete.extract_if(.., |live| live.tags.contains_key(tags::ADOPTED)) {
            cx.unlisted(&live.key(), Some("its adoption did not finish, so it is still its maker's"));
        }
        if shared::keep(&mut cx, &mut to_delete, None).is_ok() {
            owned::remove(&mut cx, &to_delete);
        }
    }
    Plan { keep_going: true, guest: true, ..finish(cx, Conclusion::default()) }
}

fn leave(probe: &Observed<'_>) -> Plan {
    let iam = ClusterIam {
        with_oidc: Some(false),
        service_accounts: Some(Vec::new()),
        pod_identity_associations: Some(Vec::new()),
        ..ClusterIam::default()
    };
    let nothing = ClusterConfig {
        managed_node_groups: Some(Vec::new()),
        node_groups: Some(Vec::new()),
        fargate_profiles: Some(Vec::new()),
        addons: Some(Vec::new()),
        addons_config: Some(AddonsConfig { disable_default_addons: Some(true), ..AddonsConfig::default() }),
        iam: Some(iam),
        iam_identity_mappings: Some(Vec::new()),
        identity_providers: Some(Vec::new()),
        access_config: Some(AccessConfig { access_entries: Some(Vec::new()), ..AccessConfig::default() }),
        after_nodes: Some(Vec::new()),
        capabilities: Some(Vec::new()),
        karpenter: probe.live::<Role>(CONTROLLER).map(|_| Karpenter { enabled: Some(false), ..Karpenter::default() }),
        ..ClusterConfig::default()
    };
    let options = Options {
        prune: true,
        aws_only: probe.options.aws_only,
        accept: probe.options.accept.clone(),
        acquisition: probe.options.acquisition.clone(),
        ..Options::default()
    };
    let observed = Observed::read(probe.scope, probe.facts, &options);
    let mut cx = Planner::new(&observed, &nothing);
    let outlooks = apply::expand(&mut cx, None).ok().map(|expansion| expansion.outlooks);
    let keeps_record = outlooks.is_none() || remove_the_rest(&mut cx).unwrap_or(true);
    let deleted: BTreeSet<_> = cx.removals().iter().map(AnyLive::key).collect();
    let mut plan = Plan {
        keeps_record,
        managers: Vec::new(),
        ..finish(cx.into_builder(), Conclusion { managed: None, outlooks })
    };
    plan.findings.iter_mut().for_each(|finding| finding.places.clear());
    // A feature keeps what a file with no section for it leaves out, and the destroy may take that all the same.
    plan.unlisted.retain(|it| !deleted.contains(&Key::new(&it.kind, &it.name)));
    // The last reason given for a thing is the one that speaks of the destroy.
    let mut seen = BTreeSet::new();
    plan.unlisted.reverse();
    plan.unlisted.retain(|it| seen.insert((it.kind.clone(), it.name.clone())));
    plan.unlisted.reverse();
    plan
}

/// Plans what no list of a file prunes. Returns whether anything of ours stays.
fn remove_the_rest(cx: &mut PlanBuilder<'_>) -> Result<bool, Stop> {
    let vpc = cx.required(cx.cluster().and_then(|it| it.observed.vpc.clone()), "the VPC")?;
    let ours = owned::resources(cx);
    let (instances, interfaces) =
        (cx.ask(ListInstances { vpc: vpc.clone() }), cx.ask(ListInterfaces::InVpc(vpc.clone())));
    let (eni_configs, additions) =
        (cx.objects(ListObjects::all(ENI_CONFIG_API, ENI_CONFIG_KIND)), owned::additions(cx));
    let (instances, interfaces, eni_configs, additions) = (instances?, interfaces?, eni_configs?, additions?);

    let noted = cx.recorded().instances.clone().unwrap_or_default();
    let running: Vec<_> = instances.iter().filter(|it| cx.owns(&it.tags)).map(|it| it.id.clone()).collect();
    let ids: BTreeSet<_> = running.iter().cloned().chain(noted).collect();
    let sweep = SweepNodes { vpc, instances: ids.into_iter().collect() };
    cx.remember.instances = Some(sweep.instances.iter().take(MOST_NOTED).cloned().collect());
    let mut earlier: Vec<Key> = ours.iter().filter(|live| live.kind.info().compute).map(owned::removal).collect();
    if !running.is_empty() || interfaces.iter().any(|interface| sweep.takes(interface)) {
        let entry = earlier.iter().fold(cx.task("nodes", sweep.clone()), |entry, step| entry.after_if_planned(step));
        entry.shown_as(Action::Delete, &Key::new("leftovers", "nodes"), Vec::new()).disturbs(Disturbs::Nodes);
        earlier.push(entry.note("the network interfaces that eksact's own nodes leave, and no other").key());
    }

    // Under --aws-only, the record has what a plain DaemonSet was last seen with.
    let cni = addons::live(cx, VPC_CNI).map(|live| &live.spec.configuration_values);
    let of_addon = cni.and_then(|values| values.get("eniConfig")?["subnets"].as_object()).into_iter().flatten();
    let pod_subnets =
        of_addon.map(|(_, subnet)| &subnet["id"]).chain(eni_configs.iter().map(|it| &it["spec"]["subnet"]));
    let pod_subnets: Vec<_> = pod_subnets.filter_map(|id| id.as_str()).collect();
    let last_seen = cx.recorded().cni_in_force.clone().filter(|_| cx.options.aws_only);
    let has_pods =
        |id: &str| pod_subnets.contains(&id) || last_seen.as_ref().is_some_and(|settings| settings.contains(id));
    let is_going = |cx: &PlanBuilder<'_>, live: &AnyLive| cx.has_entry(&owned::removal(live));
    let (mut stays, mut kept_subnets) =
        (cx.owned::<Addon>().into_iter().any(|live| !is_going(cx, &live.clone().into())), Vec::new());
    for live in ours.iter() {
        if is_going(cx, live) {
            continue;
        }
        let why = match live.typed::<Subnet>() {
            Some(_) if has_pods(&live.id) => Some("the CNI's settings still send pods to it"),
            Some(_) if interfaces.iter().any(|it| it.subnet == live.id && !sweep.takes(it)) => {
                Some("other nodes still have addresses in it")
            }
            Some(_) => None,
            None if live.typed::<Role>().is_some() && live.key().name() == "fargate-pods" => cx
                .listed::<FargateProfile>()
                .iter()
                .any(|it| !cx.owns(&it.tags) && it.spec.role.ends_with(&live.id))
                .then_some("another Fargate profile uses it"),
            None => Some("what stays in the cluster may still use it"),
        };
        if why.is_some() {
            cx.unlisted(&live.key(), why);
            kept_subnets.extend(live.typed::<Subnet>().map(|subnet| subnet.spec.cidr));
            stays = true;
        } else {
            let step =
                earlier.iter().fold(cx.remove_any(live.clone()), |entry, step| entry.after_if_planned(step)).key();
            earlier.push(step);
        }
    }
    for live in additions.into_iter().filter(|live| live.identity().is_none()) {
        if live.typed::<VpcBlock>().is_some_and(|block| kept_subnets.iter().any(|cidr| block.spec.cidr.contains(cidr)))
        {
            cx.unlisted(&live.key(), Some("pod subnets that stay lie in it"));
        } else {
            earlier.iter().fold(cx.remove_any(live), |entry, step| entry.after_if_planned(step));
        }
    }
    cx.report(Finding::note(Code::LeftUnchanged, "the CNI's settings, objects from beforeNodes and changes to what was taken stay as they are, since the remaining nodes may rely on them"));
    let shared = in_use::spare(cx)?;
    Ok(stays || !shared.is_empty())
}
