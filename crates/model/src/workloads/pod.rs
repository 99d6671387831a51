//! A Pod.

use serde::{Deserialize, Serialize};

use super::metadata::{Condition, MIRROR, condition, is_ready};
use super::volume::Present;
use super::{Labels, Metadata, Node, NodeSelector, NodeTaint, Quantity, Resources, Selector};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Pod {
    pub metadata: Metadata,
    pub spec: PodSpec,
    status: Status,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    phase: String,
    conditions: Vec<Condition>,
    container_statuses: Vec<ContainerStatus>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct ContainerStatus {
    state: ContainerState,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct ContainerState {
    waiting: Option<Waiting>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Waiting {
    reason: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodSpec {
    pub node_name: String,
    pub scheduler_name: String,
    pub service_account_name: String,
    pub priority: i32,
    pub priority_class_name: String,
    pub node_selector: Labels,
    pub topology_spread_constraints: Vec<Spread>,
    pub host_network: bool,
    pub(super) runtime_class_name: String,
    restart_policy: String,
    affinity: Option<Box<Affinity>>,
    pub(super) tolerations: Vec<Toleration>,
    containers: Vec<Container>,
    init_containers: Vec<Container>,
    pub(super) overhead: Resources,
    resources: Needs,
    volumes: Vec<PodVolume>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Affinity {
    node_affinity: Required<Option<NodeSelector>>,
    pod_affinity: Required<Vec<AffinityTerm>>,
    pod_anti_affinity: Required<Vec<AffinityTerm>>,
}

/// Preferences never keep a pod from a node, so they are left out.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
struct Required<T: Default> {
    #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
    rule: T,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct AffinityTerm {
    pub label_selector: Option<Selector>,
    pub namespaces: Vec<String>,
    pub namespace_selector: Option<Selector>,
    pub topology_key: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spread {
    pub max_skew: u32,
    pub min_domains: Option<u32>,
    pub topology_key: String,
    pub when_unsatisfiable: String,
    pub label_selector: Option<Selector>,
    pub match_label_keys: Vec<String>,
    pub node_affinity_policy: Option<String>,
    pub node_taints_policy: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Toleration {
    key: String,
    operator: String,
    value: String,
    effect: String,
    toleration_seconds: Option<i64>,
}

impl Toleration {
    /// Of any value. An empty key or effect stands for all.
    pub(super) fn of(key: &str, effect: &str) -> Self {
        Self { key: key.to_owned(), operator: "Exists".to_owned(), effect: effect.to_owned(), ..Self::default() }
    }

    fn matches(&self, taint: &NodeTaint) -> bool {
        (self.effect.is_empty() || self.effect == taint.effect)
            && (self.key.is_empty() || self.key == taint.key)
            && (self.operator == "Exists" || self.value == taint.value)
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Container {
    image: String,
    restart_policy: String,
    resources: Needs,
    ports: Vec<Port>,
    volume_mounts: Vec<Mount>,
    security_context: SecurityContext,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct SecurityContext {
    privileged: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Needs {
    requests: Resources,
    limits: Resources,
}

impl Needs {
    /// The server fills in a pod's requests from its limits, but not a template's.
    fn requested(&self) -> Resources {
        self.limits.iter().chain(&self.requests).map(|(name, amount)| (name.clone(), *amount)).collect()
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Port {
    host_port: u16,
    protocol: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Mount {
    name: String,
    read_only: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct PodVolume {
    name: String,
    persistent_volume_claim: Option<ClaimSource>,
    empty_dir: Option<Present>,
    host_path: Option<HostPath>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClaimSource {
    claim_name: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct HostPath {
    path: String,
}

impl Pod {
    pub fn is_leaving(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    /// Whether it waits for a node that is not Fargate's. It has never run and has a controller, so deleting it loses nothing.
    pub fn awaits_scheduler(&self) -> bool {
        self.spec.node_name.is_empty()
            && !self.is_leaving()
            && self.spec.scheduler_name != "fargate-scheduler"
            && self
                .metadata
                .controller()
                .is_some_and(|owner| ["ReplicaSet", "StatefulSet"].contains(&owner.kind.as_str()))
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.status.phase.as_str(), "Succeeded" | "Failed")
    }

    pub fn is_ready(&self) -> bool {
        is_ready(&self.status.conditions) && !self.is_leaving()
    }

    /// A drain leaves finished pods, and those that belong to the node: a DaemonSet's and the kubelet's own.
    pub fn must_move(&self) -> bool {
        let owner = self.metadata.controller();
        let of_node = owner.is_some_and(|owner| matches!(owner.kind.as_str(), "DaemonSet" | "Node"));
        !(of_node || self.metadata.annotations.contains_key(MIRROR) || self.is_finished())
    }

    /// Its node or, until the scheduler has bound it, the one that a DaemonSet's pod names in its affinity.
    pub fn daemon_host(&self) -> Option<&str> {
        let terms = self.spec.node_affinity().into_iter().flat_map(|it| &it.node_selector_terms);
        let named = terms.flat_map(|term| &term.match_fields).flat_map(|rule| &rule.values);
        [&self.spec.node_name].into_iter().chain(named).map(String::as_str).find(|name| !name.is_empty())
    }

    /// The scheduler's words on why it has no node.
    pub fn why_unscheduled(&self) -> Option<&str> {
        let scheduled = condition(&self.status.conditions, "PodScheduled");
        scheduled.filter(|scheduled| scheduled.status == "False").map(|scheduled| scheduled.message.as_str())
    }

    /// Such as `CrashLoopBackOff`.
    pub fn why_waiting(&self) -> Option<&str> {
        let mut waiting = self.status.container_statuses.iter().filter_map(|status| status.state.waiting.as_ref());
        waiting.next().map(|waiting| waiting.reason.as_str())
    }
}

impl PodSpec {
    /// One that only a selector or a volume could keep from a node.
    pub fn tolerating_everything() -> Self {
        Self { tolerations: vec![Toleration::of("", "")], ..Self::default() }
    }

    /// Gives each container these requests, where it has neither a request nor a limit.
    pub(super) fn default_requests(&mut self, defaults: &Resources) {
        for needs in self.containers.iter_mut().chain(&mut self.init_containers).map(|it| &mut it.resources) {
            needs.requests = defaults.clone().into_iter().chain(needs.requested()).collect();
        }
    }

    pub fn is_privileged(&self) -> bool {
        self.containers.iter().chain(&self.init_containers).any(|it| it.security_context.privileged)
    }

    /// Unlike a Job's pod, it is not meant to end.
    pub fn runs_for_good(&self) -> bool {
        !matches!(self.restart_policy.as_str(), "Never" | "OnFailure")
    }

    /// It only holds room until any other pod wants it, as with Cluster Autoscaler's overprovisioning.
    pub fn is_placeholder(&self) -> bool {
        self.priority < 0 && self.images().all(|image| image.contains("pause"))
    }

    pub fn tolerates(&self, taint: &NodeTaint) -> bool {
        self.tolerations.iter().any(|toleration| toleration.matches(taint))
    }

    /// Whether the taint would end it, at once or after its `tolerationSeconds`.
    pub fn is_evicted_by(&self, taint: &NodeTaint) -> bool {
        let mut matching = self.tolerations.iter().filter(|toleration| toleration.matches(taint)).peekable();
        taint.evicts() && (matching.peek().is_none() || matching.any(|one| one.toleration_seconds.is_some()))
    }

    /// Whether the two may run on the same nodes, leaving other pods and volumes aside.
    pub fn selects_like(&self, other: &Self) -> bool {
        self.node_selector == other.node_selector
            && self.affinity == other.affinity
            && self.tolerations == other.tolerations
    }

    pub fn node_affinity(&self) -> Option<&NodeSelector> {
        self.affinity.as_ref()?.node_affinity.rule.as_ref()
    }

    pub fn pod_affinity(&self) -> &[AffinityTerm] {
        self.affinity.as_ref().map_or(&[], |affinity| &affinity.pod_affinity.rule)
    }

    pub fn pod_anti_affinity(&self) -> &[AffinityTerm] {
        self.affinity.as_ref().map_or(&[], |affinity| &affinity.pod_anti_affinity.rule)
    }

    /// What the scheduler counts for it, a slot of `pods` included (Kubernetes documentation, "Sidecar Containers").
    pub fn requests(&self) -> Resources {
        fn add(total: &mut Resources, more: Resources) {
            for (name, amount) in more {
                let sum = total.entry(name).or_default();
                sum.0 = sum.0.saturating_add(amount.0);
            }
        }
        let (mut running, mut peaks) = (Resources::new(), Vec::new());
        for container in &self.init_containers {
            if container.restart_policy == "Always" {
                add(&mut running, container.resources.requested());
            } else {
                let mut peak = running.clone();
                add(&mut peak, container.resources.requested());
                peaks.push(peak);
            }
        }
        self.containers.iter().for_each(|container| add(&mut running, container.resources.requested()));
        for (name, amount) in peaks.into_iter().flatten() {
            let most = running.entry(name).or_default();
            *most = amount.max(*most);
        }
        running.extend(self.resources.requests.clone());
        add(&mut running, self.overhead.clone());
        running.insert("pods".to_owned(), Quantity::whole(1));
        running
    }

    /// Each as its protocol and number.
    pub fn host_ports(&self) -> impl Iterator<Item = (&str, u16)> {
        let ports = self.containers.iter().flat_map(|container| &container.ports);
        ports.filter(|port| port.host_port > 0).map(|port| (port.protocol.as_str(), port.host_port))
    }

    pub fn images(&self) -> impl Iterator<Item = &str> {
        self.containers.iter().map(|container| container.image.as_str())
    }

    pub fn claims(&self) -> impl Iterator<Item = &str> {
        self.volumes.iter().filter_map(|volume| Some(volume.persistent_volume_claim.as_ref()?.claim_name.as_str()))
    }

    pub fn has_volume(&self, name: &str) -> bool {
        self.volumes.iter().any(|volume| volume.name == name)
    }

    /// The names of its `emptyDir` volumes.
    pub fn empty_dirs(&self) -> impl Iterator<Item = &str> {
        self.volumes.iter().filter(|volume| volume.empty_dir.is_some()).map(|volume| volume.name.as_str())
    }

    /// Whether the taint keeps a DaemonSet of this template off a node. Its pods tolerate Kubernetes's own unasked.
    pub fn is_daemon_barred_by(&self, taint: &NodeTaint) -> bool {
        taint.bars_scheduling() && !taint.key.starts_with("node.kubernetes.io/") && !self.tolerates(taint)
    }

    /// Whether a DaemonSet of this template gets a pod on the node.
    pub fn is_daemon_of(&self, node: &Node) -> bool {
        let labels = &node.metadata.labels;
        (self.node_name.is_empty() || self.node_name == node.name())
            && self.node_selector.iter().all(|(key, value)| labels.get(key) == Some(value))
            && self.node_affinity().is_none_or(|terms| terms.unmet(node.name(), labels).is_none())
            && !node.spec.taints.iter().any(|taint| self.is_daemon_barred_by(taint))
    }

    /// Whether it installs a CNI, without which a node is not Ready.
    pub fn is_cni(&self) -> bool {
        self.host_paths().any(|(path, _)| path.starts_with("/etc/cni"))
    }

    /// The folders of its node that it has as volumes, each with whether it may write there.
    pub fn host_paths(&self) -> impl Iterator<Item = (&str, bool)> {
        let mounts = || self.containers.iter().chain(&self.init_containers).flat_map(|one| &one.volume_mounts);
        self.volumes.iter().filter_map(move |volume| {
            let writes = mounts().any(|mount| mount.name == volume.name && !mount.read_only);
            Some((volume.host_path.as_ref()?.path.as_str(), writes))
        })
    }
}
