//! The paths and values of eksctl's format that eksact refuses, and why.

use std::sync::LazyLock;

/// Reasons, each with its paths. `group` is an entry of either list of node groups, and `path=value` refuses one value.
type Rows = &'static [(&'static str, &'static [&'static str])];

const REFUSED: Rows = &[
    ("eksact does not support AWS Outposts", &["outpost", "group.outpostARN", "group.placement.spreadLevel"]),
    ("EKS picks the IPv6 range of Services itself", &["kubernetesNetworkConfig.serviceIPv6CIDR"]),
    (ONLY_ACCOUNT_AND_ROLE, &["addons[].podIdentityAssociations[].policy"]),
    (
        "Kubernetes has not run on Docker since 1.24",
        &["nodeGroups[].containerRuntime=docker", "nodeGroups[].containerRuntime=dockerd"],
    ),
    (
        "it has no images for any version that EKS offers",
        &[
            "group.amiFamily=Ubuntu1804",
            "group.amiFamily=WindowsServer2004CoreContainer",
            "group.amiFamily=WindowsServer20H2CoreContainer",
        ],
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
            "managedNodeGroups[].localZones",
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
        &[
            "nodeGroups[].launchTemplate",
            "nodeGroups[].nodeRepairConfig",
            "nodeGroups[].releaseVersion",
            "nodeGroups[].updateConfig.updateStrategy",
            "nodeGroups[].warmPoolConfig",
        ],
    ),
    (
        "a self-managed group takes `instancesDistribution` instead",
        &["nodeGroups[].instanceTypes", "nodeGroups[].spot"],
    ),
];

const ONLY_ACCOUNT_AND_ROLE: &str =
    "EKS takes only a service account and a role for an add-on; use `iam.podIdentityAssociations`";

/// Fields that eksctl reads and does nothing with. They get a note, and the file is read without them.
const WITHOUT_EFFECT: Rows = &[
    (
        ONLY_ACCOUNT_AND_ROLE,
        &[
            "addons[].podIdentityAssociations[].createServiceAccount",
            "addons[].podIdentityAssociations[].disableSessionTags",
            "addons[].podIdentityAssociations[].tags",
            "addons[].podIdentityAssociations[].targetRoleARN",
        ],
    ),
    ("eksctl prints it, and it is no setting", &["fargateProfiles[].status", "iam.serviceAccounts[].status", "status"]),
];

/// A refused path, or `path=value`, and the reason.
#[derive(Debug)]
pub(crate) struct Refusal {
    pub path: String,
    pub reason: &'static str,
    /// It only gets a note, since it has no effect in eksctl either.
    pub is_tolerated: bool,
}

impl Refusal {
    pub fn name(&self) -> &str {
        self.split().1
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
    for (rows, is_tolerated) in [(REFUSED, false), (WITHOUT_EFFECT, true)] {
        for &(reason, paths) in rows {
            all.extend(paths.iter().copied().flat_map(spell_out).map(|path| Refusal { path, reason, is_tolerated }));
        }
    }
    all.sort_by_key(|refusal| refusal.path.to_lowercase());
    all
});

/// The refused fields.
pub(super) fn all() -> impl Iterator<Item = &'static Refusal> {
    ALL.iter().filter(|refusal| !refusal.path.contains('='))
}

/// The refused keys of a section.
pub(crate) fn refused_in(section: &str) -> Vec<&'static Refusal> {
    all().filter(|refusal| refusal.split().0 == section).collect()
}

/// Why a value that eksctl takes is refused, for a field that is otherwise honoured.
pub(crate) fn refused_value(path: &str, value: &str) -> Option<&'static str> {
    let row = format!("{path}={value}");
    ALL.iter().find(|refusal| refusal.path.eq_ignore_ascii_case(&row)).map(|refusal| refusal.reason)
}
