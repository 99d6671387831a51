//! The simulated kubelet's pods. No container runs: a pod that has its network is Running and Ready.

use std::net::{IpAddr, Ipv4Addr};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::cni::installs_cni;
use super::object::now;
use super::pool::Pool;
use super::{CniSettings, Networking, Node, branch};
use crate::cloud::Cloud;
use crate::ec2;
use crate::eks::Cluster;
use crate::eks::access::WINDOWS_GROUP;
use crate::kubernetes::{Json, Kind, Object, without_nulls};

/// A pod with this annotation set to `false` runs, but never becomes Ready.
const READY: &str = "sandbox.eksact/ready";

/// What a node holds for one pod.
pub(super) struct Slot {
    starts_at: Timestamp,
    /// The groups of the policies that selected it on arrival.
    groups: Vec<String>,
    address: Option<Address>,
}

enum Address {
    Host,
    Pool(IpAddr),
    Branch(String, IpAddr),
    Overlay(IpAddr),
}

impl Slot {
    pub(super) fn has_branch(&self) -> bool {
        matches!(self.address, Some(Address::Branch(..)))
    }

    pub(super) fn remove_branch(&self, cloud: &mut Cloud) {
        if let Some(Address::Branch(id, _)) = &self.address {
            ec2::remove_interface(cloud, id);
        }
    }
}

enum State {
    /// It has no network yet, for this reason.
    Creating(String),
    Crashing(String),
    Running {
        address: IpAddr,
        ready: bool,
    },
}

fn is_finished(pod: &Value) -> bool {
    ["Succeeded", "Failed"].contains(&pod.text("/status/phase"))
}

impl Node {
    pub(super) fn run_pods(&mut self, cloud: &mut Cloud, cluster: &Cluster, object: &Value, pods: &[Object]) {
        let running: Vec<_> = pods.iter().filter(|pod| !pod.is_terminating() && !is_finished(pod)).collect();
        for (_, slot) in self.pods.extract_if(.., |uid, _| !running.iter().any(|pod| pod.uid() == uid)) {
            slot.remove_branch(cloud);
            if let (Some(Address::Pool(address)), Networking::Vpc(pool)) = (slot.address, &mut self.networking) {
                pool.give_back(address);
            }
        }
        for pod in pods.iter().filter(|pod| pod.is_terminating() && pod.at("/metadata/deletionGracePeriodSeconds") != 0)
        {
            cluster.plane.delete(pod);
        }
        for pod in running {
            let mut slot = self.pods.remove(pod.uid()).unwrap_or_else(|| Slot {
                starts_at: cloud.deadline("eks:PodStart", 3.0),
                groups: branch::groups_for(cluster, pod),
                address: None,
            });
            if slot.starts_at <= cloud.now {
                let state = self.run_pod(cloud, cluster, object, pod, &mut slot);
                if !state.is_shown_by(pod) {
                    cluster.plane.patch_status(pod, state.status(cloud, pod, self.instance.address));
                }
            }
            self.pods.insert(pod.uid().to_owned(), slot);
        }
    }

    fn run_pod(&mut self, cloud: &mut Cloud, cluster: &Cluster, object: &Value, pod: &Value, slot: &mut Slot) -> State {
        let address =
            match slot.address.take().map_or_else(|| self.start_pod(cloud, cluster, object, pod, &slot.groups), Ok) {
                Ok(address) => slot.address.insert(address),
                Err(state) => return state,
            };
        let (address, works) = match address {
            Address::Host => (self.instance.address.into(), true),
            Address::Overlay(address) => (*address, true),
            // Without this group, kube-proxy fails on Windows, and with it Services and DNS (terraform-aws-eks#1456).
            Address::Pool(address) if self.is_windows() => {
                (*address, self.groups(cloud, cluster).is_ok_and(|groups| groups.iter().any(|it| it == WINDOWS_GROUP)))
            }
            Address::Pool(address) => (*address, true),
            Address::Branch(_, address) => (*address, !self.loses_probes(pod)),
        };
        State::Running { address, ready: works && pod.at("/metadata/annotations")[READY] != "false" }
    }

    /// aws/amazon-vpc-cni-k8s README.md, `DISABLE_TCP_EARLY_DEMUX`.
    fn loses_probes(&self, pod: &Value) -> bool {
        let over_tcp = |container: &Value| {
            let probes = ["livenessProbe", "readinessProbe", "startupProbe"].map(|probe| &container[probe]);
            probes.iter().any(|probe| !probe.is_null() && !probe.has("/exec"))
        };
        matches!(&self.networking, Networking::Vpc(pool) if pool.settings.is_strict() && pool.settings.early_demux)
            && pod.list("/spec/containers").iter().any(over_tcp)
    }

    fn start_pod(
        &mut self,
        cloud: &mut Cloud,
        cluster: &Cluster,
        object: &Value,
        pod: &Value,
        groups: &[String],
    ) -> Result<Address, State> {
        let spec = &pod["spec"];
        if spec["hostNetwork"] != true {
            let address = self.address_for(cloud, cluster, pod, groups);
            return address
                .map_err(|why| State::Creating(format!("failed to assign an IP address to container: {why}")));
        }
        if let Some(settings) = CniSettings::of(spec).filter(|_| !self.is_windows()) {
            self.start_cni(cloud, cluster, object, settings);
            return self.cni_crash.clone().map_or(Ok(Address::Host), |why| Err(State::Crashing(why)));
        }
        if !self.has_network() && installs_cni(spec) {
            self.networking = Networking::Overlay(0);
        }
        Ok(Address::Host)
    }

    fn address_for(
        &mut self,
        cloud: &mut Cloud,
        cluster: &Cluster,
        pod: &Value,
        groups: &[String],
    ) -> Result<Address, String> {
        if self.is_windows() {
            self.start_windows_ipam(cloud, cluster, pod)?;
        } else if !groups.is_empty() && matches!(self.networking, Networking::Vpc(_)) {
            return self
                .add_branch(cloud, cluster, pod, groups.to_vec())
                .map(|(id, address)| Address::Branch(id, address));
        }
        match &mut self.networking {
            Networking::None => Err("cni plugin not initialized".to_owned()),
            Networking::Vpc(_) if self.cni_crash.is_some() => Err("aws-node is not running".to_owned()),
            Networking::Vpc(pool) => pool.take(cloud, &self.instance).map(Address::Pool),
            Networking::Overlay(given) => {
                // From 240.0.0.0/4, which no VPC can use.
                *given += 1;
                let [.., high, low] = self.instance.address.octets();
                Ok(Address::Overlay(Ipv4Addr::new(240, high, low, (*given % 254 + 1) as u8).into()))
            }
        }
    }

    /// EKS User Guide, "Deploy Windows nodes on EKS clusters"; amazon-vpc-resource-controller-k8s pkg/condition.
    fn start_windows_ipam(&mut self, cloud: &mut Cloud, cluster: &Cluster, pod: &Value) -> Result<(), String> {
        let mirror = &cluster.plane.mirror;
        let switches = mirror.get(Kind::ConfigMap, "kube-system", "amazon-vpc-cni").unwrap_or_default();
        let selectors = ["kubernetes.io/os", "beta.kubernetes.io/os"].map(|key| &pod.at("/spec/nodeSelector")[key]);
        let obstacles = [
            (switches.text("/data/enable-windows-ipam") != "true", "enable-windows-ipam is not on"),
            (
                mirror.get(Kind::Deployment, "kube-system", "vpc-resource-controller").is_some(),
                "the legacy vpc-resource-controller keeps Windows IPAM off",
            ),
            (!cluster.has_resource_controller(cloud), "the cluster's role lacks AmazonEKSVPCResourceController"),
            (!selectors.iter().any(|os| *os == "windows"), "the pod has no nodeSelector for Windows"),
        ];
        if let Some((_, why)) = obstacles.iter().find(|(present, _)| *present) {
            return Err(format!("pod does not have label vpc.amazonaws.com/PrivateIPv4Address: {why}"));
        }
        if matches!(self.networking, Networking::None) {
            let settings = CniSettings::for_windows(switches.text("/data/enable-windows-prefix-delegation") == "true");
            let pool =
                Pool::start(cloud, cluster, &self.instance, settings, self.instance.subnet_id.clone(), Vec::new())?;
            self.networking = Networking::Vpc(Box::new(pool));
        }
        Ok(())
    }
}

impl State {
    fn is_shown_by(&self, pod: &Value) -> bool {
        match self {
            Self::Creating(why) | Self::Crashing(why) => {
                pod.text("/status/containerStatuses/0/state/waiting/message") == why
            }
            Self::Running { ready, .. } => {
                pod.has("/status/containerStatuses/0/state/running") && pod.is_ready() == *ready
            }
        }
    }

    fn status(&self, cloud: &Cloud, pod: &Value, host: Ipv4Addr) -> Value {
        let now = now(cloud);
        let waiting = |reason, why| json!({"waiting": {"reason": reason, "message": why}});
        let completed =
            json!({"terminated": {"exitCode": 0, "reason": "Completed", "startedAt": now, "finishedAt": now}});
        let is_job = pod.list("/metadata/ownerReferences").iter().any(|owner| owner["kind"] == "Job");
        let (phase, state, address, ready) = match self {
            Self::Creating(why) => ("Pending", waiting("ContainerCreating", why), None, false),
            Self::Crashing(why) => ("Running", waiting("CrashLoopBackOff", why), Some(host.into()), false),
            Self::Running { address, ready: true } if is_job => ("Succeeded", completed.clone(), Some(*address), false),
            Self::Running { address, ready } => {
                ("Running", json!({"running": {"startedAt": now}}), Some(*address), *ready)
            }
        };
        let containers = |list: &str, state: &Value, ready: bool| -> Vec<Value> {
            let status = |it: &Value| {
                let restarts = u8::from(matches!(self, Self::Crashing(_)));
                json!({"name": it["name"], "image": it["image"], "imageID": "", "ready": ready, "restartCount": restarts, "state": state})
            };
            pod.list(list).iter().map(status).collect()
        };
        let condition = |kind: &str, holds: bool| json!({"type": kind, "status": if holds { "True" } else { "False" }, "lastTransitionTime": now});
        let address = address.map(|address: IpAddr| address.to_string());
        without_nulls(json!({
            "phase": phase,
            "hostIP": host.to_string(),
            "podIP": address,
            "podIPs": address.as_ref().map(|address| json!([{"ip": address}])),
            "startTime": pod.at("/status/startTime").as_str().unwrap_or(&now),
            "conditions": [condition("Initialized", true), condition("ContainersReady", ready), condition("Ready", ready)],
            "initContainerStatuses": containers("/spec/initContainers", &completed, true),
            "containerStatuses": containers("/spec/containers", &state, ready),
        }))
    }
}
