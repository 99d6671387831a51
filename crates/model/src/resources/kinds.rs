//! The one list of the kinds that eksact manages.

use super::{addons, cluster, iam, identity, karpenter, network, nodes, pods, software};
use crate::{AnyKind, Driver, Ports, kind_of};

macro_rules! kinds {
    ($(aws: [$($aws:ty,)*], $(kubernetes: [$($kubernetes:ty,)*],)?)*) => {
        static KINDS: &[&dyn AnyKind] = &[$($(kind_of::<$aws>(),)* $($(kind_of::<$kubernetes>(),)*)?)*];

        /// Adds `driver` for every kind in AWS, so a kind that it cannot drive does not compile.
        pub fn add_aws_drivers<D>(ports: &mut Ports, driver: &D)
        where
            D: Clone + 'static $($(+ Driver<$aws>)*)*,
        {
            $($(ports.add_driver::<$aws>(driver.clone());)*)*
        }
    };
}

kinds! {
    aws: [
        network::Vpc,
        network::Subnet,
        network::InternetGateway,
        network::ElasticIp,
        network::NatGateway,
        network::RouteTable,
        network::Route,
        network::SecurityGroup,
        network::Admission,
        network::Addressing,
        network::EgressOnlyGateway,
        network::VpcEndpoint,
        network::IngressRule,
        network::TransitAttachment,
        network::VpnAttachment,
        network::FlowLog,
        iam::Role,
        iam::InstanceProfile,
        iam::PolicyAttachment,
        cluster::Cluster,
        cluster::AccessEntry,
        cluster::LogGroup,
        cluster::FargateProfile,
        cluster::Capability,
        cluster::AccessGrant,
        addons::Addon,
        pods::VpcBlock,
        pods::PrefixReservation,
    ],
    kubernetes: [
        software::KubernetesObject,
        software::HelmRelease,
    ],
    aws: [
        nodes::KeyPair,
        nodes::PlacementGroup,
        nodes::LaunchTemplate,
        nodes::NodeGroup,
        nodes::AutoScalingGroup,
        identity::PodIdentityAssociation,
        identity::IdentityProviderConfig,
        identity::OidcProvider,
    ],
    kubernetes: [
        identity::IdentityMapping,
    ],
    aws: [
        identity::TrustAnchor,
        identity::AnywhereProfile,
        karpenter::Queue,
        karpenter::EventRule,
        karpenter::ServiceLinkedRole,
        karpenter::ResourceTag,
    ],
}

/// Every kind, in the order in which a teardown or an adoption shows them.
pub fn all_kinds() -> impl Iterator<Item = &'static dyn AnyKind> {
    KINDS.iter().copied()
}

/// The kind with this name, as plans and tags spell it.
pub fn kind_named(name: &str) -> Option<&'static dyn AnyKind> {
    all_kinds().find(|kind| kind.info().name == name)
}
