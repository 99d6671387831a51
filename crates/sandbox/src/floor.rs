//! The floor of a run: the longest chain of waits that AWS forces, whatever order a client chose.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::{Value, json};

/// Each action, after all those whose waits it has to follow.
type Order = &'static [(&'static str, &'static [&'static str])];

/// A cluster can take hours to notice a block that comes after it (EKS User Guide, "View Amazon EKS networking
/// requirements"), and nodes need their CNI configured and a way out before they start.
const CREATE: Order = &[
    ("iam:CreateRole", &[]),
    ("ec2:CreateVpc", &[]),
    ("ec2:AssociateVpcCidrBlock", &["ec2:CreateVpc"]),
    ("ec2:CreateSubnet", &["ec2:CreateVpc"]),
    ("ec2:CreateNatGateway", &["ec2:CreateSubnet"]),
    ("ec2:CreateVpcEndpoint", &["ec2:CreateSubnet"]),
    ("eks:CreateCluster", &["iam:CreateRole", "ec2:CreateSubnet", "ec2:AssociateVpcCidrBlock"]),
    ("eks:CreateFargateProfile", &["eks:CreateCluster"]),
    ("eks:CreateAddon", &["eks:CreateCluster"]),
    ("eks:CreateNodegroup", &["eks:CreateAddon", "ec2:CreateNatGateway", "ec2:CreateVpcEndpoint"]),
    ("ec2:RunInstances", &["eks:CreateNodegroup"]),
    ("eks:NodeBoot", &["ec2:RunInstances"]),
    ("eks:PodStart", &["eks:NodeBoot"]),
];

/// Compute blocks the cluster's deletion, and needs its way out until it is gone (eks:DeleteCluster).
const DESTROY: Order = &[
    ("elasticloadbalancing:DeleteLoadBalancer", &[]),
    ("ec2:TerminateInstances", &[]),
    ("eks:DeleteNodegroup", &[]),
    ("eks:DeleteFargateProfile", &[]),
    ("eks:DeleteCluster", &["eks:DeleteNodegroup", "eks:DeleteFargateProfile"]),
    ("ec2:DeleteNatGateway", &["eks:DeleteNodegroup", "ec2:TerminateInstances"]),
    ("ec2:DeleteVpcEndpoints", &["eks:DeleteNodegroup", "ec2:TerminateInstances"]),
];

/// The longest delay that each action has had. Several of one action are taken to overlap.
#[derive(Default)]
pub struct Waits(RefCell<BTreeMap<String, Duration>>);

impl Waits {
    pub fn note(&self, action: &str, delay: Duration) {
        let mut longest = self.0.borrow_mut();
        let known = longest.entry(action.to_owned()).or_default();
        *known = delay.max(*known);
    }

    pub fn floors(&self) -> Value {
        json!({"create": self.floor(CREATE), "destroy": self.floor(DESTROY)})
    }

    fn floor(&self, order: Order) -> Value {
        type Chain = Vec<(&'static str, Duration)>;
        let length = |chain: &&Chain| chain.iter().map(|(_, delay)| *delay).sum::<Duration>();
        let mut chains: BTreeMap<&str, Chain> = BTreeMap::new();
        for (action, earlier) in order {
            let mut chain =
                earlier.iter().filter_map(|it| chains.get(it)).max_by_key(length).cloned().unwrap_or_default();
            chain.extend(self.0.borrow().get(*action).map(|delay| (*action, *delay)));
            chains.insert(action, chain);
        }
        let longest = chains.values().max_by_key(length).cloned().unwrap_or_default();
        let steps = longest.iter().map(|(action, delay)| json!({"action": action, "seconds": delay.as_secs_f64()}));
        json!({"seconds": length(&&longest).as_secs_f64(), "chain": steps.collect::<Value>()})
    }
}
