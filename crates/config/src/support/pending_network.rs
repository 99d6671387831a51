//! Settings of the network that the spec has and the planner does not act on.
//!
//! Deleting a row honours its fields: their types, classes and checks are in place.

pub(super) const ROWS: super::refused::Rows = &[
    (
        "eksact does not create VPC endpoints; `vpc.clusterEndpoints` makes the Kubernetes API private",
        &["privateCluster"],
    ),
    ("eksact makes IPv4 clusters only", &["kubernetesNetworkConfig.ipFamily=IPv6"]),
    ("EKS picks the IPv6 range of Services itself", &["kubernetesNetworkConfig.serviceIPv6CIDR"]),
    ("eksact does not give a VPC IPv6 addresses", &["vpc.autoAllocateIPv6"]),
    ("eksact does not take IPv6 addresses from a pool of your own", &["vpc.ipv6Cidr", "vpc.ipv6Pool"]),
    ("eksact does not change how the control plane's traffic leaves", &["vpc.controlPlaneEgressMode"]),
    ("eksact does not set the subnets' hostname type", &["vpc.hostnameType"]),
    (
        "eksact writes no rules for the control plane; attach your own group with `vpc.controlPlaneSecurityGroupIDs`",
        &["vpc.extraCIDRs", "vpc.extraIPv6CIDRs", "vpc.securityGroup"],
    ),
    (
        "nodes share EKS's cluster security group; attach others with a node group's `securityGroups.attachIDs`",
        &["vpc.sharedNodeSecurityGroup", "vpc.manageSharedNodeSecurityGroupRules"],
    ),
];
