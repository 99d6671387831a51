//! The paths and values of eksctl's format that eksact refuses, and why.

use std::sync::LazyLock;

/// A reason and its paths. `group` is an entry of either list of node groups.
const REFUSED: &[(&str, &[&str])] = &[
    ("eksact does not manage EKS Auto Mode", &["autoModeConfig"]),
    ("eksact does not manage EKS Capabilities", &["capabilities"]),
    (
        "eksact does not tune the control plane's components",
        &["controlPlaneScalingConfig", "kubeAPIServerConfig", "kubeControllerManagerConfig", "kubeSchedulerConfig"],
    ),
    (
        "eksact does not manage Fargate",
        &["fargateProfiles", "iam.fargatePodExecutionRoleARN", "iam.fargatePodExecutionRolePermissionsBoundary"],
    ),
    ("eksact does not install Flux; run `flux bootstrap` once the cluster is up", &["gitops"]),
    ("eksact does not install Karpenter; install its Helm chart once the cluster is up", &["karpenter"]),
    ("eksact does not manage mappings in aws-auth; use `accessConfig.accessEntries`", &["iamIdentityMappings"]),
    ("eksact does not associate OIDC identity providers", &["identityProviders"]),
    ("eksact does not place nodes in Local Zones", &["localZones", "nodeGroups[].localZones"]),
    ("eksact does not support AWS Outposts", &["outpost", "group.outpostARN", "group.placement.spreadLevel"]),
    (
        "eksact does not create VPC endpoints; `vpc.clusterEndpoints` makes the Kubernetes API private",
        &["privateCluster"],
    ),
    ("eksact does not manage hybrid nodes", &["remoteNetworkConfig"]),
    ("eksact does not set a KMS key of your own for Secrets", &["secretsEncryption"]),
    ("eksact does not manage zonal shift", &["zonalShiftConfig"]),
    ("eksact does not roll Kubernetes versions back", &["metadata.rollbackConfig"]),
    ("eksact does not manage IAM roles for service accounts", &["iam.withOIDC", "iam.serviceAccounts"]),
    (
        "eksact does not manage EKS Pod Identity",
        &[
            "iam.podIdentityAssociations",
            "addonsConfig.autoApplyPodIdentityAssociations",
            "addons[].podIdentityAssociations",
            "addons[].useDefaultPodIdentityAssociations",
        ],
    ),
    (
        "eksact does not create roles for add-ons; name an existing one in `serviceAccountRoleARN`",
        &[
            "addons[].attachPolicy",
            "addons[].attachPolicyARNs",
            "addons[].permissionsBoundary",
            "addons[].wellKnownPolicies",
        ],
    ),
    ("eksact finds an add-on by its name alone", &["addons[].owners", "addons[].publishers", "addons[].types"]),
    ("eksact installs an add-on in its default namespace", &["addons[].namespaceConfig"]),
    (
        IPV4_ONLY,
        &[
            "kubernetesNetworkConfig.serviceIPv6CIDR",
            "vpc.autoAllocateIPv6",
            "vpc.extraIPv6CIDRs",
            "vpc.ipv6Cidr",
            "vpc.ipv6Pool",
        ],
    ),
    ("eksact does not change how the control plane's traffic leaves", &["vpc.controlPlaneEgressMode"]),
    ("eksact does not set the subnets' hostname type", &["vpc.hostnameType"]),
    (
        "eksact writes no rules for the control plane; attach a group of your own with `vpc.controlPlaneSecurityGroupIDs`",
        &["vpc.extraCIDRs", "vpc.securityGroup"],
    ),
    (
        "nodes share EKS's cluster security group; attach others with a node group's `securityGroups.attachIDs`",
        &["vpc.sharedNodeSecurityGroup", "vpc.manageSharedNodeSecurityGroupRules"],
    ),
    (
        "only self-managed groups, under `nodeGroups`, take it",
        &[
            "managedNodeGroups[].asgMetricsCollection",
            "managedNodeGroups[].classicLoadBalancerNames",
            "managedNodeGroups[].clusterDNS",
            "managedNodeGroups[].containerRuntime",
            "managedNodeGroups[].cpuCredits",
            "managedNodeGroups[].enclaveEnabled",
            "managedNodeGroups[].maxInstanceLifetime",
            "managedNodeGroups[].targetGroupARNs",
        ],
    ),
    ("a managed group takes `instanceTypes` and `spot` instead", &["managedNodeGroups[].instancesDistribution"]),
    (
        "EKS makes a managed group's instance profile itself; give `instanceRoleARN`",
        &["managedNodeGroups[].iam.instanceProfileARN"],
    ),
    (
        "only groups under `managedNodeGroups` take it",
        &["nodeGroups[].launchTemplate", "nodeGroups[].nodeRepairConfig", "nodeGroups[].releaseVersion"],
    ),
    (
        "a self-managed group takes `instancesDistribution` instead",
        &["nodeGroups[].instanceTypes", "nodeGroups[].spot"],
    ),
];

const IPV4_ONLY: &str = "eksact makes IPv4 clusters only";

/// Refused switches that `eksctl --dry-run` prints as `false`. Turned off, they ask for nothing.
const FINE_WHEN_OFF: &[&str] = &[
    "addonsConfig.autoApplyPodIdentityAssociations",
    "addons[].useDefaultPodIdentityAssociations",
    "addons[].wellKnownPolicies",
    "iam.withOIDC",
    "privateCluster",
    "vpc.autoAllocateIPv6",
];

#[derive(Debug)]
pub(crate) struct Refusal {
    pub path: String,
    pub reason: &'static str,
}

impl Refusal {
    pub fn name(&self) -> &str {
        self.split().1
    }

    pub fn is_fine_when_off(&self) -> bool {
        FINE_WHEN_OFF.contains(&self.path.as_str())
    }

    fn split(&self) -> (&str, &str) {
        self.path.rsplit_once('.').unwrap_or(("", &self.path))
    }
}

static ALL: LazyLock<Vec<Refusal>> = LazyLock::new(|| {
    let spell_out = |path: &str| match path.strip_prefix("group.") {
        Some(field) => vec![format!("managedNodeGroups[].{field}"), format!("nodeGroups[].{field}")],
        None => vec![path.to_owned()],
    };
    let mut all = Vec::new();
    for (reason, paths) in REFUSED {
        all.extend(paths.iter().copied().flat_map(spell_out).map(|path| Refusal { path, reason }));
    }
    all.sort_by_key(|refusal| refusal.path.to_lowercase());
    all
});

pub(super) fn all() -> &'static [Refusal] {
    &ALL
}

/// The refused keys of a section.
pub(crate) fn refused_in(section: &str) -> Vec<&'static Refusal> {
    ALL.iter().filter(|refusal| refusal.split().0 == section).collect()
}

/// Why a value that eksctl takes is refused, for a field that is otherwise honoured.
pub(crate) fn refused_value(field_name: &str, value: &str) -> Option<&'static str> {
    match (field_name, value.to_ascii_lowercase().as_str()) {
        ("ipFamily", "ipv6") => Some(IPV4_ONLY),
        ("containerRuntime", "docker" | "dockerd") => Some("Kubernetes has not run on Docker since 1.24"),
        ("amiFamily", "ubuntu1804" | "windowsserver2004corecontainer" | "windowsserver20h2corecontainer") => {
            Some("it has no images for any version that EKS offers")
        }
        _ => None,
    }
}
