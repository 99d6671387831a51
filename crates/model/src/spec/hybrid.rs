//! The `remoteNetworkConfig` section.

use std::collections::BTreeSet;

use ipnet::Ipv4Net;

use super::declare::{choices, sections};

sections! {
    /// Hybrid nodes: machines of your own, outside AWS, that join the cluster.
    pub struct RemoteNetworkConfig {
        /// The machines' network. EKS takes one, and `[]` turns hybrid nodes off.
        pub remote_node_networks: Option<Vec<RemoteNetwork>>,
        /// The network of their pods. EKS takes one.
        pub remote_pod_networks: Option<Vec<RemoteNetwork>>,
        /// A transit gateway or a virtual private gateway that leads there. The private subnets get routes to it.
        #[serde(rename = "vpcGatewayID")]
        pub vpc_gateway_id: Option<String>,
        /// How the machines get AWS credentials.
        pub iam: Option<RemoteNodesIam>,
    }

    /// A network outside AWS.
    pub struct RemoteNetwork {
        /// Its ranges. None may overlap the VPC or the Service range.
        #[schemars(with = "Vec<super::vpc::CidrText>")]
        pub cidrs: Vec<Ipv4Net>,
    }

    /// How hybrid nodes get AWS credentials.
    pub struct RemoteNodesIam {
        /// Systems Manager, or IAM Roles Anywhere. Default: `SSM`.
        pub provider: Option<CredentialProvider>,
        /// An existing role for the nodes. eksact then only admits it to the cluster.
        #[serde(rename = "roleARN")]
        pub role_arn: Option<String>,
        /// For `IRA`: the certificates, as PEM, of the authority that signs the nodes' own.
        pub ca_bundle_cert: Option<String>,
    }
}

choices! {
    pub enum CredentialProvider {
        Ssm = "SSM",
        RolesAnywhere = "IRA",
    }
}

impl RemoteNetwork {
    /// The ranges of all of a list, or `None` if the list is omitted.
    pub fn ranges(list: &Option<Vec<Self>>) -> Option<BTreeSet<Ipv4Net>> {
        Some(list.as_ref()?.iter().flat_map(|network| network.cidrs.iter().copied()).collect())
    }
}
