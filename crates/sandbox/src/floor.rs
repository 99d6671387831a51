//! The floor of a run: the longest chain of waits that AWS forces, whatever order a client chose.

use std::cell::{Cell, RefCell};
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

/// The one action whose waits cannot overlap each other.
const HOP: &str = "eks:UpdateClusterVersion";
/// A roll's wait between draining a node and ending it.
pub const AFTER_DRAIN: &str = "eks:AfterDrain";
/// What each batch of a roll's new nodes waits for.
const NEW_NODE: [&str; 3] = ["ec2:RunInstances", "eks:NodeBoot", "eks:PodStart"];

type Chain = Vec<(&'static str, Duration)>;

#[derive(Default)]
pub struct Waits {
    /// The longest delay that each action has had. Several of one action are taken to overlap.
    longest: RefCell<BTreeMap<String, Duration>>,
    hops: RefCell<Chain>,
    /// The most batches of nodes that a managed roll has had to launch, and to drain, one after another.
    launches: Cell<usize>,
    drains: Cell<usize>,
}

impl Waits {
    pub fn note(&self, action: &str, delay: Duration) {
        if action == HOP {
            self.hops.borrow_mut().push((HOP, delay));
        }
        let mut longest = self.longest.borrow_mut();
        let known = longest.entry(action.to_owned()).or_default();
        *known = delay.max(*known);
    }

    pub fn note_batches(&self, launches: usize, drains: usize) {
        self.launches.set(launches.max(self.launches.get()));
        self.drains.set(drains.max(self.drains.get()));
    }

    /// How many waits of this action the next one follows.
    pub fn turn(&self, action: &str) -> usize {
        if action == HOP { self.hops.borrow().len() } else { 0 }
    }

    pub fn floors(&self) -> Value {
        json!({"create": render(&self.longest_chain(CREATE)), "destroy": render(&self.longest_chain(DESTROY)), "upgrade": render(&self.upgrade())})
    }

    fn wait(&self, action: &'static str) -> Option<(&'static str, Duration)> {
        self.longest.borrow().get(action).map(|delay| (action, *delay))
    }

    /// Every hop of the control plane, and then each node replaced once, with the groups side by side.
    fn upgrade(&self) -> Chain {
        let mut chain = self.hops.borrow().clone();
        if !chain.is_empty() {
            let launches = std::iter::repeat_n(NEW_NODE, self.launches.get().max(1)).flatten();
            let drains = std::iter::repeat_n(AFTER_DRAIN, self.drains.get());
            let roll = ["eks:UpdateNodegroupVersion"].into_iter().chain(launches).chain(drains);
            chain.extend(roll.filter_map(|action| self.wait(action)));
        }
        chain
    }

    fn longest_chain(&self, order: Order) -> Chain {
        let mut chains: BTreeMap<&str, Chain> = BTreeMap::new();
        for (action, earlier) in order {
            let before = earlier.iter().filter_map(|it| chains.get(it)).max_by_key(|it| length(it));
            let mut chain = before.cloned().unwrap_or_default();
            chain.extend(self.wait(action));
            chains.insert(action, chain);
        }
        chains.into_values().max_by_key(length).unwrap_or_default()
    }
}

fn length(chain: &Chain) -> Duration {
    chain.iter().map(|(_, delay)| *delay).sum()
}

fn render(chain: &Chain) -> Value {
    let steps = chain.iter().map(|(action, delay)| json!({"action": action, "seconds": delay.as_secs_f64()}));
    json!({"seconds": length(chain).as_secs_f64(), "chain": steps.collect::<Value>()})
}
