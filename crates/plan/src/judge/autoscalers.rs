//! Nodes that are not there until a pod needs one: Karpenter's, Auto Mode's and Cluster Autoscaler's.

use eksact_model::resources::cluster::{AutoMode, Cluster};
use eksact_model::workloads::{NodePool, NodeTaint, Pod, Requirement, Resources, Workload, WorkloadId, label};

use super::after::After;
use super::launchable::Launchable;
use super::movers::{ByWorkload, Mover};
use super::new_node;

/// The domains of the labels that Karpenter gives any value that a pod asks for, unless the pool restricts them
/// (https://karpenter.sh/docs/concepts/scheduling/#well-known-labels).
const WELL_KNOWN: [&str; 4] = ["kubernetes.io/", "karpenter.sh/", "karpenter.k8s.aws/", "eks.amazonaws.com/instance-"];

/// The workload of a controller that runs, known by its image or by its chart's label.
pub(crate) fn running<'a>(workloads: &'a ByWorkload<'a>, program: &str) -> Option<&'a WorkloadId> {
    let is_it = |pod: &&Pod| {
        let named = ["app.kubernetes.io/name", "app"].into_iter().filter_map(|key| pod.metadata.label(key));
        pod.is_ready() && pod.spec.images().chain(named).any(|name| name.contains(program))
    };
    workloads.values().find(|workload: &&Workload<'_>| workload.pods.iter().any(is_it)).map(|workload| &workload.id)
}

/// The pools that would launch nodes, if the cluster had these settings.
pub(crate) fn pools(
    after: After<'_>,
    node_pools: &[NodePool],
    cluster: Option<&Cluster>,
    has_karpenter: bool,
) -> Vec<Pool> {
    let mode_of = |cluster: Option<&Cluster>| cluster.and_then(|it| it.features.auto_mode.clone()).unwrap_or_default();
    let (mode, live) = (mode_of(cluster), mode_of(after.live_cluster().map(|live| &live.spec)));
    let is_built_in = |pool: &NodePool| live.enabled && ["general-purpose", "system"].contains(&&*pool.metadata.name);
    let own = node_pools.iter().filter(|pool| (mode.enabled || has_karpenter) && !is_built_in(pool));
    Pool::built_in(&mode).chain(own.map(Pool::of)).collect()
}

/// A NodePool, and how much more it may launch.
pub(crate) struct Pool {
    pub name: String,
    rules: Vec<Requirement>,
    taints: Vec<NodeTaint>,
    room: Resources,
    /// Known only where the plan edits the pool.
    launchable: Option<Launchable>,
}

impl Pool {
    fn of(pool: &NodePool) -> Self {
        let template = &pool.spec.template;
        let labels = template.metadata.labels.iter().map(|(key, value)| Requirement::equals(key, value));
        let named = Requirement::equals("karpenter.sh/nodepool", &pool.metadata.name);
        let rules = labels.chain(template.spec.requirements.iter().cloned()).chain([named]).collect();
        Self {
            name: pool.metadata.name.clone(),
            rules,
            taints: template.spec.taints.clone(),
            room: pool.room(),
            launchable: None,
        }
    }

    /// Auto Mode's own pools (EKS User Guide, "Enable or Disable Built-in NodePools").
    fn built_in(mode: &AutoMode) -> impl Iterator<Item = Self> {
        mode.node_pools.iter().filter(|_| mode.enabled).map(|name| {
            let critical =
                NodeTaint { key: "CriticalAddonsOnly".into(), effect: "NoSchedule".into(), ..Default::default() };
            let mut rules = vec![
                Requirement::equals("karpenter.sh/nodepool", name),
                Requirement::equals(label::COMPUTE_TYPE, "auto"),
                Requirement::equals(label::OS, "linux"),
            ];
            rules.extend((name != "system").then(|| Requirement::equals(label::ARCH, "amd64")));
            let taints = (name == "system").then_some(critical).into_iter().collect();
            Self { name: name.clone(), rules, taints, room: Resources::new(), launchable: None }
        })
    }

    pub(super) fn narrow(&mut self, launchable: Option<Launchable>) {
        self.rules.extend(launchable.iter().flat_map(|it| it.zones.clone()));
        self.launchable = launchable;
    }

    /// Whether it would launch a node for the pod. That node then counts against its limits.
    pub fn takes(&mut self, mover: &Mover<'_>) -> bool {
        let requests = mover.successor.spec.requests();
        let takes = self.fits(mover)
            && self.room.iter().all(|(name, room)| requests.get(name).copied().unwrap_or_default() <= *room);
        for (name, room) in self.room.iter_mut().filter(|_| takes) {
            room.0 -= requests.get(name).map_or(0, |amount| amount.0);
        }
        takes
    }

    /// Whether it can launch a node that the pod could run on, whatever its limits.
    pub fn fits(&self, mover: &Mover<'_>) -> bool {
        let spec = &mover.successor.spec;
        let selected: Vec<_> = spec.node_selector.iter().map(|(key, value)| Requirement::equals(key, value)).collect();
        let mut affinities =
            spec.node_affinity().into_iter().chain(mover.volumes.iter().filter_map(|it| it.affinity()));
        mover.named_node().is_none()
            && self.taints.iter().all(|taint| !taint.bars_scheduling() || spec.tolerates(taint))
            && selected.iter().all(|rule| self.can_meet(rule))
            && self.launchable.as_ref().is_none_or(|it| {
                it.takes(&selected, &spec.requests()) && it.zones.iter().all(|zones| self.can_meet(zones))
            })
            && mover.system().is_none_or(|system| self.can_meet(&Requirement::equals(label::OS, system)))
            && affinities.all(|nodes| {
                let mut terms = nodes.node_selector_terms.iter().filter(|term| term.match_fields.is_empty());
                terms.any(|term| term.match_expressions.iter().all(|rule| self.can_meet(rule)))
            })
    }

    fn can_meet(&self, rule: &Requirement) -> bool {
        let own: Vec<&Requirement> = self.rules.iter().filter(|own| own.key == rule.key).collect();
        let is_known = WELL_KNOWN.iter().any(|domain| rule.key.contains(domain)) || new_node::is_zonal(&rule.key);
        if rule.key == label::HOSTNAME || (own.is_empty() && !is_known) {
            return rule.allows(None);
        }
        let all = || own.iter().copied().chain([rule]);
        match all().find(|one| one.operator == "In") {
            Some(listing) => listing.values.iter().any(|value| all().all(|one| one.allows(Some(value)))),
            None => rule.operator != "DoesNotExist" || own.is_empty(),
        }
    }
}
