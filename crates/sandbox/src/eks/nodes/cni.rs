//! aws-node: the settings that it reads, and the reasons for which it does not start.
//! The rules are those of aws/amazon-vpc-cni-k8s cmd/aws-vpc-cni/main.go and pkg/ipamd/ipamd.go.

use serde_json::Value;

use super::pool::Pool;
use super::{Networking, Node, tell_console};
use crate::cloud::{Cloud, Tags};
use crate::ec2::InstanceType;
use crate::eks::{Cluster, addon};
use crate::kubernetes::{Json, Kind};

/// A CNI is whatever writes to the directory where the container runtime looks for one.
pub(super) fn installs_cni(pod_spec: &Value) -> bool {
    pod_spec.list("/volumes").iter().any(|volume| volume.text("/hostPath/path").starts_with("/etc/cni"))
}

fn container<'a>(pod_spec: &'a Value, list: &str, name: &str) -> Option<&'a Value> {
    pod_spec.list(list).iter().find(|container| container["name"] == name)
}

fn env_of(container: Option<&Value>) -> Tags {
    let env = container.into_iter().flat_map(|container| container.list("/env"));
    env.map(|entry| (entry.text("/name").to_owned(), entry.text("/value").to_owned())).collect()
}

/// As Go's `strconv.ParseBool` reads it.
fn is_true(text: &str) -> bool {
    ["1", "t", "T", "true", "True", "TRUE"].contains(&text)
}

fn tag_of(container: &Value) -> &str {
    container.text("/image").split('@').next().and_then(|image| image.rsplit_once(':')).map_or("", |(_, tag)| tag)
}

#[derive(Debug, Clone, Default)]
pub(in crate::eks) struct CniSettings {
    pub custom_networking: bool,
    /// Strict pod security groups then cut pods off from the kubelet's TCP probes.
    pub early_demux: bool,
    env: Tags,
    /// Why its image and the rest of its pod do not go together.
    misfit: Option<String>,
}

impl CniSettings {
    /// `None` unless this is an aws-node pod.
    pub(super) fn of(pod_spec: &Value) -> Option<Self> {
        let main = container(pod_spec, "/containers", "aws-node")?;
        let agent = container(pod_spec, "/containers", "aws-eks-nodeagent");
        let (env, init_env) = (env_of(Some(main)), env_of(container(pod_spec, "/initContainers", "aws-vpc-cni-init")));
        let misfit = if agent.is_none() && env.contains_key("NETWORK_POLICY_ENFORCING_MODE") {
            Some("NETWORK_POLICY_ENFORCING_MODE is set, but there is no node agent to ask".to_owned())
        } else {
            misfit(main, agent)
        };
        Some(Self {
            custom_networking: env.get("AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG").is_some_and(|it| is_true(it)),
            early_demux: init_env.get("DISABLE_TCP_EARLY_DEMUX").is_none_or(|it| !is_true(it)),
            env,
            misfit,
        })
    }

    /// Those that a node would get if it joined now.
    pub(in crate::eks) fn of_cluster(cluster: &Cluster) -> Option<Self> {
        Self::of(cluster.plane.mirror.get(Kind::DaemonSet, "kube-system", "aws-node")?.at("/spec/template/spec"))
    }

    /// The settings that amount to the Windows IPAM of the VPC resource controller.
    pub(super) fn for_windows(prefixes: bool) -> Self {
        Self::given(&[("MAX_ENI", "1"), ("WARM_IP_TARGET", "1"), ("ENABLE_PREFIX_DELEGATION", &prefixes.to_string())])
    }

    /// Those that amount to Auto Mode's own networking, which prefers prefixes.
    pub(super) fn built_in(ipv6: bool) -> Self {
        Self::given(&[
            ("ENABLE_PREFIX_DELEGATION", "true"),
            ("WARM_IP_TARGET", "1"),
            ("ENABLE_IPv6", &ipv6.to_string()),
        ])
    }

    fn given(env: &[(&str, &str)]) -> Self {
        Self { env: env.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect(), ..Self::default() }
    }

    pub(super) fn text(&self, name: &str) -> Option<&str> {
        self.env.get(name).map(String::as_str).filter(|text| !text.is_empty())
    }

    pub(super) fn flag(&self, name: &str) -> bool {
        self.text(name).is_some_and(is_true)
    }

    /// A target, if it is set above zero.
    pub(super) fn count(&self, name: &str) -> Option<usize> {
        self.text(name)?.parse().ok().filter(|count| *count > 0)
    }

    /// Other machines fall back to single addresses (pkg/awsutils/awsutils.go).
    pub(in crate::eks) fn uses_prefixes(&self, machine: &InstanceType) -> bool {
        self.flag("ENABLE_PREFIX_DELEGATION") && (machine.nitro || machine.bare_metal)
    }

    pub(super) fn is_strict(&self) -> bool {
        self.text("POD_SECURITY_GROUP_ENFORCING_MODE").is_none_or(|mode| mode == "strict")
    }

    fn check(&self, machine: &InstanceType) -> Result<(), String> {
        let ipv6 = self.flag("ENABLE_IPv6");
        let veth = self.text("AWS_VPC_K8S_CNI_VETHPREFIX").unwrap_or("eni");
        let bad_mtu = |name| {
            self.text(name)
                .is_some_and(|mtu| !mtu.parse().is_ok_and(|mtu| (if ipv6 { 1280 } else { 576 }..=9001).contains(&mtu)))
        };
        let mode = self.text("POD_SECURITY_GROUP_ENFORCING_MODE").unwrap_or("strict");
        let targets = ["WARM_PREFIX_TARGET", "WARM_IP_TARGET", "MINIMUM_IP_TARGET"];
        let mistakes = [
            (
                self.text("AWS_VPC_K8S_PLUGIN_LOG_FILE").is_some_and(|file| file.eq_ignore_ascii_case("stdout")),
                "AWS_VPC_K8S_PLUGIN_LOG_FILE cannot be set to stdout",
            ),
            (
                veth.len() > 4 || ["eth", "vlan", "lo"].contains(&veth),
                "AWS_VPC_K8S_CNI_VETHPREFIX cannot be longer than 4 characters, nor eth, vlan or lo",
            ),
            (bad_mtu("AWS_VPC_ENI_MTU") || bad_mtu("POD_MTU"), "the MTU is out of range"),
            (
                self.flag("ENABLE_POD_ENI") && !["strict", "standard"].contains(&mode),
                "POD_SECURITY_GROUP_ENFORCING_MODE must be strict or standard",
            ),
            (
                self.text("IP_COOLDOWN_PERIOD").is_some_and(|it| it.parse::<u32>().is_err()),
                "IP_COOLDOWN_PERIOD cannot be negative",
            ),
            (
                self.flag("ENABLE_PREFIX_DELEGATION") && targets.iter().all(|name| self.count(name).is_none()),
                "prefix delegation needs one of WARM_PREFIX_TARGET, WARM_IP_TARGET and MINIMUM_IP_TARGET above 0",
            ),
            (ipv6 == self.text("ENABLE_IPv4").is_none_or(is_true), "exactly one of IPv4 and IPv6 must be enabled"),
            (ipv6 && !self.uses_prefixes(machine), "IPv6 needs prefix delegation and a Nitro instance"),
            (ipv6 && self.custom_networking, "custom networking is not supported with IPv6"),
        ];
        let mistake = mistakes.into_iter().find(|(made, _)| *made).map(|(_, why)| why.to_owned());
        mistake.or(self.misfit.clone()).map_or(Ok(()), Err)
    }
}

/// An image whose tag is no version is taken to fit.
fn misfit(main: &Value, agent: Option<&Value>) -> Option<String> {
    let is_version = |tag: &&str| tag.starts_with('v') && addon::numbers(tag).len() >= 3;
    let tag = Some(tag_of(main)).filter(is_version)?;
    let served = addon::probe_address(tag);
    let mut arguments =
        ["/livenessProbe/exec/command", "/readinessProbe/exec/command"].into_iter().flat_map(|it| main.texts(it));
    if let Some(probed) = arguments.find(|argument| argument.starts_with("-addr") && argument != served) {
        return Some(format!("the probe {probed} failed: image {tag} serves {served}"));
    }
    let agent = agent.map(tag_of).filter(is_version)?;
    let too_old = addon::numbers(tag) >= vec![1, 23] && addon::numbers(agent) < vec![1, 4, 1];
    too_old.then(|| format!("node agent {agent} cannot reach image {tag}, which needs v1.4.1"))
}

impl Node {
    /// Starts aws-node, or leaves the reason in `cni_crash`. The first start fixes the node's networking for life.
    pub(super) fn start_cni(
        &mut self,
        cloud: &mut Cloud,
        cluster: &Cluster,
        object: &Value,
        pod: &Value,
        settings: CniSettings,
    ) {
        // amazon-vpc-cni-k8s docs/iam-policy.md
        let assign = if cluster.network.is_ipv6() { "ec2:AssignIpv6Addresses" } else { "ec2:AssignPrivateIpAddresses" };
        let started = settings
            .check(self.instance.instance_type)
            .and_then(|()| self.check_permission(cloud, cluster, pod, &["ec2:DescribeNetworkInterfaces", assign]))
            .and_then(|()| {
                if matches!(self.networking, Networking::None) {
                    let (subnet, groups) = self.pod_subnet(cloud, cluster, object, &settings)?;
                    self.networking = Networking::Vpc(Box::new(Pool::start(
                        cloud,
                        cluster,
                        &self.instance,
                        settings,
                        subnet,
                        groups,
                    )?));
                }
                Ok(())
            });
        if let Some(why) = started.as_ref().err().filter(|why| Some(*why) != self.cni_crash.as_ref()) {
            tell_console(cloud, &self.instance.id, &format!("aws-node: {why}"));
        }
        self.cni_crash = started.err();
    }

    /// The subnet and groups of the node's further interfaces (pkg/eniconfig/eniconfig.go).
    fn pod_subnet(
        &self,
        cloud: &Cloud,
        cluster: &Cluster,
        object: &Value,
        settings: &CniSettings,
    ) -> Result<(String, Vec<String>), String> {
        let instance = &self.instance;
        if !settings.custom_networking {
            return Ok((instance.subnet_id.clone(), instance.groups.clone()));
        }
        let key = |variable| settings.text(variable).unwrap_or("k8s.amazonaws.com/eniConfig");
        let (labels, annotations) = (object.at("/metadata/labels"), object.at("/metadata/annotations"));
        let names = [
            &labels["vpc.amazonaws.com/externalEniConfig"],
            &annotations[key("ENI_CONFIG_ANNOTATION_DEF")],
            &labels[key("ENI_CONFIG_LABEL_DEF")],
        ];
        let name = names.into_iter().find_map(Value::as_str).unwrap_or("default");
        let config = cluster
            .plane
            .mirror
            .get(Kind::EniConfig, "", name)
            .ok_or_else(|| format!("ENIConfig {name} was not found"))?;
        let (id, groups) = (config.text("/spec/subnet"), config.texts("/spec/securityGroups"));
        if !cloud.ec2.subnets.get(id).is_some_and(|it| it.vpc_id == instance.vpc_id && it.zone == instance.zone) {
            return Err(format!("the subnet '{id}' of ENIConfig {name} is not in the node's VPC and zone"));
        }
        Ok((id.to_owned(), if groups.is_empty() { instance.groups.clone() } else { groups }))
    }
}
