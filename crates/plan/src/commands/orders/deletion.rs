//! `delete` of a part of a cluster. It goes as `--prune` would take it, under the same guards, and nothing else does.

use eksact_model::health::Managed;
use eksact_model::kubernetes::ObjectRef;
use eksact_model::resources::addons::{Addon, ReleaseAddon};
use eksact_model::resources::cluster::{AccessEntry, Capability, FargateProfile};
use eksact_model::resources::iam::Role;
use eksact_model::resources::identity::{IdentityMapping, IdentityProviderConfig, PodIdentityAssociation};
use eksact_model::resources::software::KubernetesObject;
use eksact_model::spec::ClusterConfig;
use eksact_model::{Code, Facts, Finding, Key, Live, Resource, Scope};

use crate::commands::finish::{Conclusion, finish};
use crate::commands::{apply, in_use};
use crate::core::planner::removal_key;
use crate::features::capabilities;
use crate::features::identity::ROLE_ANNOTATION;
use crate::resolved::addons::defaults::{DEFAULTS, ESSENTIAL};
use crate::resolved::cluster::live_cluster;
use crate::resolved::{fargate, generations};
use crate::resources::pod_roles::Purpose;
use crate::resources::{aws_auth, objects};
use crate::{Action, Observed, Options, Plan, Planner, Stop};

/// Something of a cluster that a verb can delete.
#[derive(Debug, Clone)]
pub enum Part {
    NodeGroup(String),
    Addon(String),
    /// EKS forgets the add-on, and its objects go on running.
    AddonAlone(String),
    /// By its principal.
    AccessEntry(String),
    Capability(String),
    FargateProfile(String),
    IdentityProvider(String),
    /// By its ARN or its account.
    Mapping(String),
    /// By its namespace and name.
    ServiceAccount(String, String),
    /// By its service account's namespace and name.
    Association(String, String),
}

#[derive(Debug, Clone)]
pub struct Deletion {
    pub parts: Vec<Part>,
    /// Whether a part that is not there is an error.
    pub must_exist: bool,
}

/// A part that is live.
struct Found {
    /// As a plan lists it.
    key: Key,
    is_ours: bool,
    /// It goes if the plan has any of these steps. Empty for what nothing can keep.
    steps: Vec<Key>,
    /// What goes with it, unless something else uses that.
    companions: Vec<Key>,
}

impl Found {
    fn new<R: Resource>(cx: &Observed<'_>, live: &Live<R>, name: &str) -> Self {
        let (is_ours, steps) = (live.is_owned_by(cx.uid.as_deref()), vec![removal_key(R::KIND.name, &live.id)]);
        Self { key: Key::of::<R>(name), is_ours, steps, companions: Vec::new() }
    }

    fn by_id<R: Resource>(cx: &Observed<'_>, id: &str) -> Option<Self> {
        cx.listed::<R>().into_iter().find(|live| live.id == id).map(|live| Self::new(cx, live, id))
    }

    fn with(self, companions: impl IntoIterator<Item = Key>) -> Self {
        Self { companions: companions.into_iter().collect(), ..self }
    }
}

impl Part {
    fn describe(&self) -> String {
        match self {
            Self::NodeGroup(name) => format!("node group {name}"),
            Self::Addon(name) | Self::AddonAlone(name) => format!("add-on {name}"),
            Self::AccessEntry(arn) => format!("access entry for {arn}"),
            Self::Capability(name) => format!("capability {name}"),
            Self::FargateProfile(name) => format!("Fargate profile {name}"),
            Self::IdentityProvider(name) => format!("identity provider {name}"),
            Self::Mapping(principal) => format!("mapping of {principal}"),
            Self::ServiceAccount(namespace, name) => format!("service account {namespace}/{name} with a role"),
            Self::Association(namespace, name) => format!("Pod Identity association of {namespace}/{name}"),
        }
    }

    /// Only the entries of a list that the file has can be pruned.
    fn add_list(&self, spec: &mut ClusterConfig) {
        match self {
            Self::NodeGroup(_) => (spec.managed_node_groups, spec.node_groups) = (Some(Vec::new()), Some(Vec::new())),
            Self::Addon(name) | Self::AddonAlone(name) => {
                spec.addons = Some(Vec::new());
                if DEFAULTS.contains(&name.as_str()) {
                    spec.addons_config.get_or_insert_default().disable_default_addons = Some(true);
                }
            }
            Self::AccessEntry(_) => spec.access_config.get_or_insert_default().access_entries = Some(Vec::new()),
            Self::Capability(_) => spec.capabilities = Some(Vec::new()),
            Self::FargateProfile(_) => spec.fargate_profiles = Some(Vec::new()),
            Self::IdentityProvider(_) => spec.identity_providers = Some(Vec::new()),
            Self::Mapping(_) => spec.iam_identity_mappings = Some(Vec::new()),
            Self::ServiceAccount(..) => spec.iam.get_or_insert_default().service_accounts = Some(Vec::new()),
            Self::Association(..) => spec.iam.get_or_insert_default().pod_identity_associations = Some(Vec::new()),
        }
    }

    fn find(&self, cx: &Observed<'_>) -> Result<Vec<Found>, Stop> {
        let found = match self {
            Self::NodeGroup(name) => {
                let live = generations::live(cx)?.into_iter().filter(|live| live.group == *name);
                let found = live.map(|it| Found {
                    key: it.group_key(),
                    is_ours: it.owned,
                    steps: Vec::new(),
                    companions: Vec::new(),
                });
                return Ok(found.collect());
            }
            Self::FargateProfile(name) => {
                let live = cx.listed::<FargateProfile>().into_iter();
                let live = live.filter(|live| live.id == *name || fargate::name_of(live) == name);
                return Ok(live.map(|live| Found::new(cx, live, fargate::name_of(live))).collect());
            }
            Self::Addon(name) => {
                let is_its = |logical: &String| matches!(Purpose::of(logical), Some((Purpose::Addon, whose)) if whose.split('/').next() == Some(name));
                let roles = cx.owned::<Role>().into_iter().filter_map(Live::name).filter(is_its);
                Found::by_id::<Addon>(cx, name).map(|it| it.with(roles.map(Key::of::<Role>)))
            }
            Self::AddonAlone(name) => Found::by_id::<Addon>(cx, name),
            Self::AccessEntry(arn) => Found::by_id::<AccessEntry>(cx, arn),
            Self::Capability(name) => {
                Found::by_id::<Capability>(cx, name).map(|it| it.with([Key::of::<Role>(capabilities::role_of(name))]))
            }
            Self::IdentityProvider(name) => Found::by_id::<IdentityProviderConfig>(cx, name),
            Self::Mapping(principal) => {
                let subject = IdentityMapping { principal: principal.clone(), ..Default::default() }.subject();
                require_kubernetes(cx)?;
                let live = aws_auth::live_mappings(cx)?.iter().find(|live| live.id.eq_ignore_ascii_case(&subject));
                live.map(|live| Found::new(cx, live, &live.id))
            }
            Self::ServiceAccount(namespace, name) => return service_account(cx, namespace, name),
            Self::Association(namespace, name) => {
                let id = format!("{namespace}/{name}");
                let account = objects::key(&ObjectRef::namespaced("v1", "ServiceAccount", namespace, name));
                let companions = [Key::of::<Role>(Purpose::PodIdentity.logical(&id)), account];
                Found::by_id::<PodIdentityAssociation>(cx, &id).map(|it| it.with(companions))
            }
        };
        Ok(found.into_iter().collect())
    }
}

fn require_kubernetes(cx: &Observed<'_>) -> Result<(), Stop> {
    let finding = Finding::error(Code::KubernetesNeeded, "this needs the cluster's Kubernetes API");
    cx.refuse_all(cx.options.aws_only.then(|| finding.remedy("run without --aws-only")))
}

/// The ServiceAccount with its role, or the role alone where eksact made only that.
fn service_account(cx: &Observed<'_>, namespace: &str, name: &str) -> Result<Vec<Found>, Stop> {
    require_kubernetes(cx)?;
    let at = ObjectRef::namespaced("v1", "ServiceAccount", namespace, name);
    let logical = Purpose::ServiceAccount.logical(&format!("{namespace}/{name}"));
    let object = cx.object(&at)?.cloned().and_then(KubernetesObject::live);
    let object = object.filter(|live| live.tags.contains_key(ROLE_ANNOTATION));
    let is_written =
        |live: &Live<KubernetesObject>| live.observed.writers.iter().any(|it| it == KubernetesObject::MANAGER);
    let found = match (object, cx.live::<Role>(&logical)) {
        (Some(object), role) if is_written(&object) || role.is_none() => {
            let steps = vec![removal_key(KubernetesObject::KIND.name, &object.id), objects::key(&at)];
            let companions = vec![Key::of::<Role>(&logical)];
            Some(Found { key: objects::key(&at), is_ours: is_written(&object), steps, companions })
        }
        (_, role) => role.map(|role| Found::new(cx, role, &logical)),
    };
    Ok(found.into_iter().collect())
}

/// Deletes these parts, or says why one must stay.
pub fn delete(scope: &Scope, facts: &Facts, options: &Options, deletion: &Deletion) -> Plan {
    let mut spec = ClusterConfig::default();
    deletion.parts.iter().for_each(|part| part.add_list(&mut spec));
    let options = Options { prune: false, ..options.clone() };
    let observed = Observed::read_for(&apply::may_want(&spec, scope), scope, facts, &options);
    let mut cx = Planner::new(&observed, &spec);
    let mut staying = Vec::new();
    let outlooks = find(&cx, deletion).and_then(|found| {
        let pruned = found.iter().filter(|(part, _)| !matches!(part, Part::AddonAlone(_)));
        cx.prune(pruned.flat_map(|(_, it)| it.companions.iter().chain([&it.key])).cloned().collect());
        let outlooks = apply::expand(&mut cx, None)?.outlooks;
        let kept = in_use::spare(&mut cx)?;
        remember_defaults(&mut cx, deletion);
        for (part, it) in found {
            match part {
                Part::AddonAlone(name) if !cx.has_entry(&it.key) => {
                    let step = cx.task(name, ReleaseAddon { name: name.clone() });
                    step.shown_as(Action::Delete, &it.key, Vec::new())
                        .note("its Kubernetes objects stay, and EKS no longer manages them");
                }
                _ if it.steps.is_empty() || it.steps.iter().any(|step| cx.has_entry(step)) => {}
                _ => staying.push((part, it.key)),
            }
        }
        Ok((outlooks, kept))
    });
    let (outlooks, kept) = outlooks.ok().unzip();
    let mut plan = finish(cx.into_builder(), Conclusion { managed: Some(Managed::default()), outlooks });
    for (part, key) in staying {
        let listed = plan.unlisted.iter().find(|it| Key::new(&it.kind, &it.name) == key);
        let why = listed.and_then(|it| it.kept_because.as_deref()).unwrap_or("another part of the cluster needs it");
        let finding = Finding::error(Code::DeletionBlocked, format!("the {} must stay: {why}", part.describe()));
        plan.findings.insert(0, finding.about(key.name()));
    }
    plan.findings.iter_mut().for_each(|finding| finding.places.clear());
    plan.unlisted.retain(|it| kept.iter().flatten().any(|key| *key == Key::new(&it.kind, &it.name)));
    plan
}

/// What is gone by the plan that ends a run is no error, since that plan must find nothing to do.
fn find<'d>(cx: &Observed<'_>, deletion: &'d Deletion) -> Result<Vec<(&'d Part, Found)>, Stop> {
    live_cluster(cx)?;
    let (mut all, mut refusals) = (Vec::new(), Vec::new());
    for part in &deletion.parts {
        let found = part.find(cx)?;
        if found.is_empty() && cx.options.checks_targets {
            let message = format!("cluster {} has no {}", cx.scope.cluster, part.describe());
            match deletion.must_exist {
                true => refusals.push(Finding::error(Code::NotFound, message).remedy("eksact get lists what it has")),
                false => cx.report(Finding::warning(Code::NoEffect, message)),
            }
        }
        if let Some(theirs) = found.iter().find(|it| !it.is_ours) {
            let finding = Finding::error(Code::NotOwned, format!("eksact did not make the {}", part.describe()));
            refusals.push(finding.about(theirs.key.name()).remedy("delete it with whatever made it"));
        }
        all.extend(found.into_iter().map(|it| (part, it)));
    }
    cx.refuse_all(refusals).map(|()| all)
}

/// The next run would install an essential add-on again, unless the defaults stay off. Any other default stays deleted.
fn remember_defaults(cx: &mut Planner<'_>, deletion: &Deletion) {
    let is_essential =
        |part: &Part| matches!(part, Part::Addon(name) | Part::AddonAlone(name) if ESSENTIAL.contains(&name.as_str()));
    if cx.spec.addons_config.is_some() && !deletion.parts.iter().any(is_essential) {
        cx.remember.has_default_addons = cx.recorded().has_default_addons;
    }
}
