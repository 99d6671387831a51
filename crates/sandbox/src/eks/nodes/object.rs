//! The Node and Lease that a kubelet keeps, and the labels and taints that EKS keeps on managed nodes.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Networking, Node};
use crate::cloud::{Cloud, Tags};
use crate::ec2::Arch;
use crate::eks::userdata::{STORAGE_GIB, Taint};
use crate::eks::{Cluster, versions};
use crate::kubernetes::{Json, Kind, Object, overlay, without_nulls};
use crate::ssm::Os;

/// A quarter of the Lease's 40 s (kubernetes/kubernetes pkg/kubelet/kubelet.go, `nodeLeaseRenewIntervalFraction`).
const LEASE_PERIOD: Duration = Duration::from_secs(10);

/// A time as Kubernetes writes it.
pub(super) fn now(cloud: &Cloud) -> String {
    format!("{:.0}", cloud.now)
}

pub(super) const READY: [&str; 3] = ["True", "KubeletReady", "kubelet is posting ready status"];
pub(super) const SILENT: [&str; 3] = ["Unknown", "NodeStatusUnknown", "Kubelet stopped posting node status."];

pub(super) fn conditions(cloud: &Cloud, [status, reason, message]: [&str; 3]) -> Value {
    let now = now(cloud);
    json!([{
        "type": "Ready",
        "status": status,
        "reason": reason,
        "message": message,
        "lastHeartbeatTime": now,
        "lastTransitionTime": now,
    }])
}

pub(super) fn renew_lease(cloud: &Cloud, cluster: &Cluster, node: &Value, due: &mut Timestamp) {
    if cloud.now < *due {
        return;
    }
    *due = cloud.now + LEASE_PERIOD;
    let (name, now) = (node.name(), format!("{:.6}", cloud.now));
    let owner = json!({"apiVersion": "v1", "kind": "Node", "name": name, "uid": node.uid()});
    let lease = json!({
        "apiVersion": "coordination.k8s.io/v1",
        "kind": "Lease",
        "metadata": {"name": name, "namespace": "kube-node-lease", "ownerReferences": [owner]},
        "spec": {"holderIdentity": name, "leaseDurationSeconds": 40, "renewTime": now},
    });
    let key = format!("lease of {}", node.uid());
    cluster.plane.write(&key, |api| async move { api.apply(&lease, "fieldManager=kubelet&force=true").await });
}

/// What a copy takes from a real Node. Kubernetes sets its own taints again.
fn copied_from(original: &Value) -> Value {
    let (metadata, status) = (&original["metadata"], &original["status"]);
    let taints = original.list("/spec/taints").iter().filter(|it| !it.text("/key").starts_with("node.kubernetes.io/"));
    without_nulls(json!({
        "metadata": {"labels": metadata["labels"], "annotations": metadata["annotations"]},
        "spec": {"taints": taints.collect::<Vec<_>>(), "unschedulable": original.at("/spec/unschedulable")},
        "status": {"capacity": status["capacity"], "allocatable": status["allocatable"], "nodeInfo": status["nodeInfo"]},
    }))
}

impl Node {
    fn provider_id(&self) -> String {
        format!("aws:///{}/{}", self.instance.zone, self.instance.id)
    }

    /// Its Node, once that exists.
    pub(super) fn live(&self, cluster: &Cluster) -> Option<Object> {
        cluster
            .plane
            .mirror
            .get(Kind::Node, "", self.name())
            .filter(|it| it.text("/spec/providerID") == self.provider_id())
    }

    pub(super) fn register(&mut self, cloud: &Cloud, cluster: &Cluster) -> Option<Object> {
        let live = self.live(cluster);
        self.registered |= live.is_some();
        if !self.registered {
            cluster.plane.create(&self.object(cloud, cluster), "kubelet");
        }
        live
    }

    pub(super) fn object(&self, cloud: &Cloud, cluster: &Cluster) -> Value {
        let (instance, kubelet) = (&self.instance, &self.bootstrap.kubelet);
        let machine = instance.instance_type;
        let os = if self.is_windows() { "windows" } else { "linux" };
        let arch = if machine.arch == Arch::Arm64 { "arm64" } else { "amd64" };
        let known = [
            ("kubernetes.io/hostname", self.name()),
            ("kubernetes.io/os", os),
            ("kubernetes.io/arch", arch),
            ("beta.kubernetes.io/os", os),
            ("beta.kubernetes.io/arch", arch),
            ("node.kubernetes.io/instance-type", machine.name),
            ("topology.kubernetes.io/region", cloud.region.name),
            ("topology.kubernetes.io/zone", &instance.zone),
            ("failure-domain.beta.kubernetes.io/region", cloud.region.name),
            ("failure-domain.beta.kubernetes.io/zone", &instance.zone),
        ];
        let mut labels = kubelet.labels.clone();
        labels.extend(known.map(|(key, value)| (key.to_owned(), value.to_owned())));
        // kubernetes/cloud-provider-aws pkg/providers/v1/well_known_labels.go
        let zone = crate::ec2::usable_zones(cloud).into_iter().find(|zone| zone.name == instance.zone);
        labels.extend(zone.map(|zone| ("topology.k8s.aws/zone-id".to_owned(), zone.id)));
        let capacity = json!({
            "cpu": machine.vcpus.to_string(),
            "memory": format!("{}Mi", machine.memory_mib),
            "ephemeral-storage": format!("{STORAGE_GIB}Gi"),
            "pods": kubelet.max_pods.map(|pods| pods.to_string()),
        });
        let mut allocatable = capacity.clone();
        overlay(&mut allocatable, kubelet.allocatable.clone());
        let mut addresses = vec![
            json!({"type": "InternalIP", "address": self.address.to_string()}),
            json!({"type": "InternalDNS", "address": self.name()}),
            json!({"type": "Hostname", "address": self.name()}),
        ];
        addresses.extend(instance.public_address.map(|it| json!({"type": "ExternalIP", "address": it.to_string()})));
        let image = match instance.image.os {
            Os::AmazonLinux2023 => "Amazon Linux 2023",
            Os::AmazonLinux2 => "Amazon Linux 2",
            Os::Bottlerocket => "Bottlerocket OS",
            Os::Ubuntu => "Ubuntu",
            Os::Windows => "Windows Server",
        };
        let config = kubelet.config.as_object().map_or("{}".to_owned(), |it| json!(it).to_string());
        let taints: Vec<_> = kubelet.taints.iter().map(Taint::json).collect();
        let mut object = without_nulls(json!({
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": self.name(), "labels": labels, "annotations": {
                // A real node shows these only through its kubelet, which cannot be reached here.
                "sandbox.eksact/kubelet-flags": json!(kubelet.flags).to_string(),
                "sandbox.eksact/kubelet-config": config,
            }},
            "spec": {"providerID": self.provider_id(), "taints": taints},
            "status": {
                "capacity": capacity,
                "allocatable": allocatable,
                "addresses": addresses,
                "conditions": conditions(cloud, self.readiness()),
                "nodeInfo": {
                    "architecture": arch,
                    "operatingSystem": os,
                    "osImage": image,
                    "kubeletVersion": format!("v{}-eks-sandbox", versions::patch_version(self.kubelet_minor(cluster))),
                    "containerRuntimeVersion": "simulated://0",
                },
            },
        }));
        if let Some(original) = cloud.eks.mirroring.node_of(&instance.id) {
            overlay(&mut object, copied_from(original));
        }
        object
    }

    /// The status, reason and message of its Ready condition.
    fn readiness(&self) -> [&'static str; 3] {
        match (&self.refusal, self.has_network()) {
            (Some(_), _) => SILENT,
            (None, true) => READY,
            (None, false) => {
                ["False", "KubeletNotReady", "container runtime network not ready: cni plugin not initialized"]
            }
        }
    }

    pub(super) fn report(&mut self, cloud: &Cloud, cluster: &Cluster, object: &Object) {
        let [status, ..] = self.readiness();
        if !object.list("/status/conditions").iter().any(|it| it["type"] == "Ready" && it["status"] == status) {
            let branches = self.branch_limit().map(|limit| json!({"vpc.amazonaws.com/pod-eni": limit.to_string()}));
            let conditions = conditions(cloud, self.readiness());
            let status = json!({"conditions": conditions, "capacity": branches, "allocatable": branches});
            cluster.plane.patch_status(object, without_nulls(status));
        }
        if self.refusal.is_none() {
            renew_lease(cloud, cluster, object, &mut self.renew_lease_at);
        }
        self.keep_managed_metadata(cluster, object);
    }

    /// With a custom image, this is how the API's labels and taints arrive: after the node has joined, and so after
    /// pods may have (EKS User Guide, "Prevent Pods from being scheduled on specific nodes").
    fn keep_managed_metadata(&mut self, cluster: &Cluster, object: &Object) {
        let group = self.group.as_ref().and_then(|name| cluster.nodegroups.get(name));
        let (mut labels, taints): (Tags, Vec<Taint>) =
            group.map(|it| (it.node_labels(), it.taints.clone())).unwrap_or_default();
        if let (Some(group), Some((_, version))) = (group, &self.instance.template) {
            labels.extend(group.labels_of_version(*version));
        }
        if matches!(&self.networking, Networking::Vpc(pool) if pool.trunk.is_some()) {
            labels.insert("vpc.amazonaws.com/has-trunk-attached".to_owned(), "true".to_owned());
        }
        // One of the segments of its `NodeGetInfo` (kubernetes-sigs/aws-ebs-csi-driver pkg/driver/node.go).
        if self.has_ebs_driver {
            labels.insert("topology.ebs.csi.aws.com/zone".to_owned(), self.instance.zone.clone());
        }
        if (&labels, &taints) == (&self.managed.0, &self.managed.1) || (self.group.is_some() && group.is_none()) {
            return;
        }

        let mut label_patch: Value = self.managed.0.keys().map(|key| (key, Value::Null)).collect();
        labels.iter().for_each(|(key, value)| label_patch[key] = value.as_str().into());
        let is = |live: &Value, taint: &Taint| live["key"] == taint.key && live["effect"] == taint.effect;
        let live = object.list("/spec/taints");
        let others = live.iter().filter(|live| !self.managed.1.iter().chain(&taints).any(|taint| is(live, taint)));
        let wanted: Vec<_> = others.cloned().chain(taints.iter().map(Taint::json)).collect();
        let present = |taint: &Taint| live.iter().any(|live| is(live, taint) && live.text("/value") == taint.value);
        let labelled = label_patch
            .as_object()
            .into_iter()
            .flatten()
            .all(|(key, value)| object.at("/metadata/labels")[key] == *value);
        if labelled && wanted.len() == live.len() && taints.iter().all(present) {
            self.managed = (labels, taints);
        } else {
            cluster.plane.patch(object, json!({"metadata": {"labels": label_patch}, "spec": {"taints": wanted}}));
        }
    }
}
