//! The things that a sweep looks at, whoever owns them.

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use crate::resources::all_kinds;
use crate::{Arn, Tags};

/// One that is not terminated.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Instance {
    pub id: String,
    pub shutting_down: bool,
    pub tags: Tags,
}

impl Instance {
    pub const KIND: &str = "instance";

    /// EKS Auto Mode runs it, and only EKS can terminate it.
    pub(super) fn is_automatic(&self) -> bool {
        self.tags.contains_key("eks:kubernetes-node-pool-name")
    }

    pub fn auto_scaling_group(&self) -> Option<&str> {
        self.tags.get("aws:autoscaling:groupName").map(String::as_str)
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Interface {
    pub id: String,
    pub vpc: String,
    pub subnet: String,
    pub description: String,
    /// EC2's `InterfaceType`, such as `interface`, `trunk`, `branch` or `lambda`.
    pub interface_type: String,
    pub available: bool,
    /// An AWS service made it, and only that service can delete it.
    pub requester_managed: bool,
    pub instance: Option<String>,
    /// It is its instance's first.
    pub is_primary: bool,
    pub has_public_address: bool,
    /// How many IPv4 addresses it holds besides its own.
    pub secondary_addresses: usize,
    pub prefixes: usize,
    pub groups: Vec<String>,
    pub tags: Tags,
}

impl Interface {
    pub const KIND: &str = "network-interface";

    /// The instance that the CNI made it for, attached or not.
    pub fn made_for(&self) -> Option<&str> {
        self.tags.get(super::footprint::CNI_INSTANCE).map(String::as_str)
    }

    /// The [`Balancer::handle`] in its description.
    pub(super) fn balancer(&self) -> Option<&str> {
        self.description.strip_prefix("ELB ").filter(|_| self.requester_managed)
    }

    /// The ID in "Interface for NAT Gateway nat-0123" or "VPC Endpoint Interface vpce-0123".
    pub(super) fn gateway_or_endpoint(&self) -> Option<&str> {
        self.description
            .rsplit(' ')
            .next()
            .filter(|id| ["nat-", "vpce-", "tgw-attach-"].iter().any(|start| id.starts_with(start)))
    }

    /// The cluster whose control plane its description names (EKS User Guide, "Networking requirements").
    pub(super) fn control_plane(&self) -> Option<&str> {
        self.description.strip_prefix("Amazon EKS ")
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Balancer {
    /// A Classic Load Balancer's name, or the ARN of any other.
    pub id: String,
    pub tags: Tags,
}

impl Balancer {
    pub const KIND: &str = "load-balancer";

    /// How its interfaces name it: `NAME` for a classic one, else such as `app/NAME/ID`.
    pub fn handle(&self) -> &str {
        Arn::parse(&self.id).and_then(|arn| arn.id_as("loadbalancer")).unwrap_or(&self.id)
    }

    pub(super) fn is_classic(&self) -> bool {
        Arn::parse(&self.id).is_none()
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct TargetGroup {
    pub arn: String,
    /// The ARNs of those that forward to it.
    pub balancers: Vec<String>,
    pub tags: Tags,
}

impl TargetGroup {
    pub const KIND: &str = "target-group";
}

/// A security group, with only those of its rules that name another.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Firewall {
    pub id: String,
    pub name: String,
    pub rules: Vec<GroupRule>,
    pub tags: Tags,
}

impl Firewall {
    pub const KIND: &str = "security-group";
}

/// A rule that names a security group, and so keeps that group from being deleted (ec2:DeleteSecurityGroup).
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct GroupRule {
    pub egress: bool,
    pub protocol: String,
    pub from_port: Option<i32>,
    pub to_port: Option<i32>,
    pub peer: String,
    pub description: Option<String>,
}

/// A VPC endpoint that is not deleted yet.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Endpoint {
    pub id: String,
    pub service: String,
    pub deleting: bool,
    pub tags: Tags,
}

impl Endpoint {
    pub const KIND: &str = "vpc-endpoint";
}

/// Anything else that is only ever named, never swept: a volume, a route table, a subnet.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Fixture {
    #[serde(deserialize_with = "known_kind")]
    pub kind: KindName,
    pub id: String,
    pub tags: Tags,
}

impl Fixture {
    pub const VOLUME: &str = "volume";
}

/// Under an alias, since serde would borrow a plain `&str` from its input.
type KindName = &'static str;

fn known_kind<'de, D: Deserializer<'de>>(deserializer: D) -> Result<KindName, D::Error> {
    let name = String::deserialize(deserializer)?;
    let mut known = all_kinds().map(|kind| kind.info().name).chain([Fixture::VOLUME]);
    known.find(|kind| *kind == name).ok_or_else(|| D::Error::custom(format_args!("unknown kind {name}")))
}
