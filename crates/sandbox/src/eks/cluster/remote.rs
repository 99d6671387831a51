//! The networks of hybrid nodes (eks:RemoteNetworkConfigRequest; EKS User Guide, "Prepare networking for hybrid nodes" and
//! "Enable hybrid nodes on an existing Amazon EKS cluster").

use ipnet::Ipv4Net;
use serde_json::{Value, json};

use super::network::{Network, parse_cidr};
use crate::cloud::Cloud;
use crate::eks::access::Mode;
use crate::eks::errors::require;
use crate::eks::request::within;
use crate::error::AwsResult;
use crate::wire::Params;

/// EKS User Guide, "Service quotas".
const MOST_BLOCKS: usize = 15;

#[derive(Clone, Default, PartialEq)]
pub(super) struct Remote {
    nodes: Vec<Ipv4Net>,
    pods: Vec<Ipv4Net>,
}

/// A list that is given replaces the old one whole, and one that is not stays.
pub(super) struct RemoteRequest {
    nodes: Option<Vec<Ipv4Net>>,
    pods: Option<Vec<Ipv4Net>>,
}

fn read_blocks(config: &Params, name: &str) -> AwsResult<Option<Vec<Ipv4Net>>> {
    let Some(network) = config.short_list::<Params>(name, 1)?.pop() else { return Ok(config.has(name).then(Vec::new)) };
    let blocks: Vec<String> = network.list("cidrs")?;
    require!((1..=MOST_BLOCKS).contains(&blocks.len()), "{name} must have from 1 to {MOST_BLOCKS} CIDR blocks");
    blocks.iter().map(|text| parse_cidr(text)).collect::<AwsResult<_>>().map(Some)
}

impl RemoteRequest {
    pub(super) fn read(params: &Params) -> AwsResult<Option<Self>> {
        within(params, "remoteNetworkConfig", |it| {
            Ok(Some(Self {
                nodes: read_blocks(it, "remoteNodeNetworks")?,
                pods: read_blocks(it, "remotePodNetworks")?,
            }))
        })
    }
}

impl Remote {
    pub(super) fn edited(&self, request: RemoteRequest) -> Self {
        Self {
            nodes: request.nodes.unwrap_or_else(|| self.nodes.clone()),
            pods: request.pods.unwrap_or_else(|| self.pods.clone()),
        }
    }

    pub(super) fn check(&self, cloud: &Cloud, network: &Network, mode: Mode) -> AwsResult<()> {
        if *self == Self::default() {
            return Ok(());
        }
        require!(!self.nodes.is_empty(), "remotePodNetworks cannot be given without remoteNodeNetworks");
        require!(!network.is_ipv6(), "remoteNetworkConfig needs a cluster whose ipFamily is ipv4");
        require!(
            mode != Mode::ConfigMap,
            "remoteNetworkConfig needs the authentication mode API or API_AND_CONFIG_MAP"
        );
        let mut taken = cloud.ec2.vpcs.get(&network.vpc_id).map(|vpc| vpc.cidrs()).unwrap_or_default();
        taken.extend(network.service_cidr.parse::<Ipv4Net>());
        for block in self.nodes.iter().chain(&self.pods) {
            // The guide also allows 100.64.0.0/10. The API model does not, so only a mirror takes it.
            let is_private = block.network().is_private() && block.broadcast().is_private();
            require!(
                is_private || cloud.eks.mirroring.is_on(),
                "The remote network {block} must be within 10.0.0.0/8, 172.16.0.0/12 or 192.168.0.0/16"
            );
            require!(
                !taken.iter().any(|other| other.contains(block) || block.contains(other)),
                "The remote network {block} overlaps with the VPC, the service CIDR or another remote network"
            );
            taken.push(*block);
        }
        Ok(())
    }

    pub(super) fn json(&self) -> Value {
        let list = |blocks: &[Ipv4Net]| (!blocks.is_empty()).then(|| json!([{"cidrs": blocks}]));
        let config = json!({"remoteNodeNetworks": list(&self.nodes), "remotePodNetworks": list(&self.pods)});
        if self.nodes.is_empty() { Value::Null } else { config }
    }
}
