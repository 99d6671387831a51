//! The load balancers of Services and Ingresses, which controllers make behind any tool's back.
//!
//! The control plane's own controller serves plain Services (kubernetes/cloud-provider-aws). Outside Auto Mode, the
//! rest need the AWS Load Balancer Controller, so they make no progress while the cluster has no node to run it.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::Cluster;
use super::nodes::is_public;
use crate::cloud::{Cloud, Tags};
use crate::ec2;
use crate::elb::{self, BalancerKind, NewBalancer};
use crate::error::{AwsError, AwsResult};
use crate::kubernetes::{Json, Kind, Object};

/// By the UID of the Service or Ingress.
pub(super) type Balancers = BTreeMap<String, Balancer>;

#[derive(Default)]
pub(super) struct Balancer {
    controller: Controller,
    key: Option<String>,
    target_group: Option<String>,
    security_group: Option<String>,
    /// The nodes' groups, which have a rule that names `security_group`.
    admitted_by: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Controller {
    #[default]
    BuiltIn,
    /// The AWS Load Balancer Controller.
    Installed,
    AutoMode,
}

/// What a Service or Ingress asks for.
#[derive(Clone, Copy)]
struct Wish {
    kind: BalancerKind,
    controller: Controller,
    internal: bool,
}

impl Wish {
    /// An Ingress of the class `alb` is taken to be for whichever controller the cluster has.
    fn of(object: &Value, auto_mode: bool) -> Option<Self> {
        let note = |key: &str| object.at("/metadata/annotations")[key].as_str().unwrap_or_default();
        let service = |key: &str| note(&format!("service.beta.kubernetes.io/aws-load-balancer-{key}"));
        let usual = if auto_mode { Controller::AutoMode } else { Controller::Installed };
        if object["kind"] == "Ingress" {
            let wanted = [object.text("/spec/ingressClassName"), note("kubernetes.io/ingress.class")].contains(&"alb");
            let internal = note("alb.ingress.kubernetes.io/scheme") != "internet-facing";
            return wanted.then_some(Self { kind: BalancerKind::Application, controller: usual, internal });
        }
        let network = |controller| Self {
            kind: BalancerKind::Network,
            controller,
            internal: service("scheme") != "internet-facing",
        };
        let wish = match (object.text("/spec/loadBalancerClass"), service("type")) {
            ("eks.amazonaws.com/nlb" | "", _) if auto_mode => network(Controller::AutoMode),
            ("service.k8s.aws/nlb", _) | ("", "external" | "nlb-ip") => network(Controller::Installed),
            ("", kind) => {
                let kind = if kind == "nlb" { BalancerKind::Network } else { BalancerKind::Classic };
                Self { kind, controller: Controller::BuiltIn, internal: !["", "false"].contains(&service("internal")) }
            }
            _ => return None,
        };
        (object.text("/spec/type") == "LoadBalancer").then_some(wish)
    }
}

impl Controller {
    const ALL: [Self; 3] = [Self::BuiltIn, Self::Installed, Self::AutoMode];

    /// The start of its finalizers and tags for this kind of object.
    fn domain(self, object: &Value) -> String {
        let parent = match self {
            Self::BuiltIn => "kubernetes.io",
            Self::Installed => "k8s.aws",
            Self::AutoMode => "eks.amazonaws.com",
        };
        format!("{}.{parent}", object.text("/kind").to_lowercase())
    }

    fn finalizer(self, object: &Value) -> String {
        format!("{}/{}", self.domain(object), if self == Self::BuiltIn { "load-balancer-cleanup" } else { "resources" })
    }

    fn runs(self, cluster: &Cluster) -> bool {
        self != Self::Installed || cluster.nodes.any_linux() || !cluster.micro_vms.is_empty()
    }
}

/// Returns whether those of Auto Mode are all gone.
pub(super) fn remove_automatic(cloud: &mut Cloud, cluster: &mut Cluster) -> bool {
    cluster.balancers.retain(|_, balancer| balancer.controller == Controller::AutoMode && !balancer.remove(cloud));
    cluster.balancers.is_empty()
}

/// An object whose finalizer is removed by hand leaves its load balancer behind.
pub(super) fn tick(cloud: &mut Cloud, cluster: &mut Cluster) {
    let mirror = cluster.plane.mirror.clone();
    let mut balancers = std::mem::take(&mut cluster.balancers);
    for object in mirror.all(Kind::Service).into_iter().chain(mirror.all(Kind::Ingress)) {
        let mut finalizers = object.texts("/metadata/finalizers");
        let holder = Controller::ALL.into_iter().find(|it| finalizers.contains(&it.finalizer(&object)));
        match (Wish::of(&object, cluster.auto_mode.config.enabled).filter(|_| !object.is_terminating()), holder) {
            (Some(wish), _) if !wish.controller.runs(cluster) => continue,
            (Some(wish), None) => finalizers.push(wish.controller.finalizer(&object)),
            (Some(wish), Some(controller)) => {
                let new = Balancer { controller, ..Balancer::default() };
                let balancer = balancers.entry(object.uid().to_owned()).or_insert(new);
                if let Err(error) = balancer.serve(cloud, cluster, &object, wish) {
                    tracing::debug!(%error, name = object.name(), "no load balancer yet");
                }
                continue;
            }
            (None, Some(controller)) if controller.runs(cluster) => {
                if balancers.get_mut(object.uid()).is_some_and(|balancer| !balancer.remove(cloud)) {
                    continue;
                }
                balancers.remove(object.uid());
                finalizers.retain(|finalizer| *finalizer != controller.finalizer(&object));
            }
            (None, _) => continue,
        }
        cluster.plane.patch(&object, json!({"metadata": {"finalizers": finalizers}}));
    }
    cluster.balancers = balancers;
}

/// One subnet a zone, with the role's tag where any has it (EKS User Guide, "Route TCP and UDP traffic").
fn subnets(cloud: &Cloud, cluster: &Cluster, wish: Wish) -> Vec<String> {
    let role = if wish.internal { "kubernetes.io/role/internal-elb" } else { "kubernetes.io/role/elb" };
    let usable = cloud
        .ec2
        .subnets
        .values()
        .filter(|subnet| subnet.vpc_id == cluster.network.vpc_id && is_public(cloud, &subnet.id) != wish.internal);
    let mut usable: Vec<_> = usable.collect();
    usable.sort_by_key(|subnet| cloud.ec2.tags_of(&subnet.id).contains_key(role));
    usable
        .into_iter()
        .map(|subnet| (&subnet.zone, subnet.id.clone()))
        .collect::<BTreeMap<_, _>>()
        .into_values()
        .collect()
}

impl Balancer {
    fn serve(&mut self, cloud: &mut Cloud, cluster: &Cluster, object: &Object, wish: Wish) -> AwsResult<()> {
        if self.key.is_none() {
            self.key = Some(self.create(cloud, cluster, object, wish)?);
        }
        let live = self.key.as_ref().and_then(|key| cloud.elb.balancers.get(key));
        if let Some(live) = live.filter(|live| object.text("/status/loadBalancer/ingress/0/hostname") != live.dns_name)
        {
            cluster.plane.patch_status(object, json!({"loadBalancer": {"ingress": [{"hostname": live.dns_name}]}}));
        }
        Ok(())
    }

    fn create(&mut self, cloud: &mut Cloud, cluster: &Cluster, object: &Value, wish: Wish) -> AwsResult<String> {
        let subnets = subnets(cloud, cluster, wish);
        if subnets.is_empty() {
            return Err(AwsError::bad("SubnetNotFound", "could not find any suitable subnets"));
        }
        let (uid, stack) = (object.uid().replace('-', ""), format!("{}/{}", object.namespace(), object.name()));
        let short =
            |text: &str, length| text.chars().filter(char::is_ascii_alphanumeric).take(length).collect::<String>();
        let owner_tag = format!("kubernetes.io/cluster/{}", cluster.name);
        let built_in = wish.controller == Controller::BuiltIn;
        let (name, tags) = if built_in {
            let tags = [(owner_tag.clone(), "owned".to_owned()), ("kubernetes.io/service-name".to_owned(), stack)];
            (format!("a{}", short(&uid, 31)), Tags::from(tags))
        } else {
            let stack_tag = format!("{}/stack", wish.controller.domain(object));
            let auto_mode = wish.controller == Controller::AutoMode;
            let cluster_tag = if auto_mode { "eks:eks-cluster-name" } else { "elbv2.k8s.aws/cluster" };
            let tags = [(cluster_tag.to_owned(), cluster.name.clone()), (stack_tag, stack)];
            (
                format!("k8s-{}-{}-{}", short(object.namespace(), 8), short(object.name(), 8), short(&uid, 10)),
                Tags::from(tags),
            )
        };

        let (vpc_id, classic) = (&cluster.network.vpc_id, matches!(wish.kind, BalancerKind::Classic));
        if self.security_group.is_none() && (classic || !built_in) {
            let mut tags = tags.clone();
            tags.remove("kubernetes.io/service-name");
            let group_name = if classic { format!("k8s-elb-{name}") } else { name.clone() };
            let id = ec2::create_security_group(
                cloud,
                vpc_id,
                &group_name,
                "Security group for a Kubernetes load balancer",
                tags,
            )?;
            let of_nodes = cluster.nodes.instances().flat_map(|instance| &instance.groups);
            self.admitted_by =
                of_nodes.filter(|group| cloud.ec2.tags_of(group).contains_key(&owner_tag)).cloned().collect();
            self.admitted_by.iter().for_each(|group| ec2::allow_from_group(cloud, group, &id));
            self.security_group = Some(id);
        }
        if self.target_group.is_none() && !classic {
            let port = object.at("/spec/ports/0/nodePort").as_i64().unwrap_or(80);
            self.target_group = Some(elb::create_target_group(cloud, &name, vpc_id, port, tags.clone())?);
        }
        let groups = self.security_group.iter().cloned().collect();
        elb::create_balancer(
            cloud,
            NewBalancer { name, kind: wish.kind, internal: wish.internal, subnets, groups, tags },
        )
    }

    /// Returns whether all is gone. The security group must wait for the balancer's interfaces.
    fn remove(&mut self, cloud: &mut Cloud) -> bool {
        if let Some(key) = self.key.take() {
            elb::delete_balancer(cloud, &key);
        }
        if let Some(id) = &self.security_group {
            self.admitted_by.drain(..).for_each(|group| ec2::revoke_from_group(cloud, &group, id));
        }
        let blocked = |outcome: AwsResult<()>| outcome.is_err_and(|error| !error.code.contains("NotFound"));
        self.target_group.take_if(|arn| !blocked(elb::delete_target_group(cloud, arn)));
        self.security_group.take_if(|id| !blocked(ec2::delete_security_group(cloud, id)));
        self.target_group.is_none() && self.security_group.is_none()
    }
}
