//! Fields that no translation took: harmless ones pass, and every other is an error by name.

use eksact_model::{Code, Finding, Segment};

use super::manifest::{Kind, Manifest, Part};
use crate::LocatedFinding;
use crate::wording::quote;

// Paths in these tables start inside `spec`, and leave out list positions.

/// What Cluster API's controllers write down or need for themselves. None of it is a setting of the cluster.
const BOOKKEEPING: &[&str] = &[
    "awsLaunchTemplate.name",
    "awsLaunchTemplate.versionNumber",
    "controlPlaneEndpoint",
    "controlPlaneRef",
    "infrastructureRef",
    "partition",
    "paused",
    "progressDeadlineSeconds",
    "providerID",
    "providerIDList",
    "revisionHistoryLimit",
    "selector",
    "template.spec.bootstrap.dataSecretName",
    "template.spec.clusterName",
    "tokenMethod",
];

/// Values that ask for nothing, or for what eksact does anyway. Most are defaults that the API server fills in.
const NOTHING_ASKED: &[(&str, &str)] = &[
    ("addons.preserveOnDelete", "false"),
    ("awsLaunchTemplate.enclaveOptions.enabled", "false"),
    ("awsLaunchTemplate.instanceMetadataOptions.httpEndpoint", "enabled"),
    ("awsLaunchTemplate.instanceMetadataOptions.httpProtocolIpv6", "disabled"),
    ("awsLaunchTemplate.instanceMetadataOptions.httpPutResponseHopLimit", "2"),
    ("awsLaunchTemplate.instanceMetadataOptions.instanceMetadataTags", "disabled"),
    ("awsLaunchTemplate.marketType", "OnDemand"),
    ("clusterNetwork.apiServerPort", "443"),
    ("clusterNetwork.serviceDomain", "cluster.local"),
    ("containerRuntime", "containerd"),
    ("defaultCoolDown", "5m0s"),
    ("defaultInstanceWarmup", "5m0s"),
    ("hostAffinity", "default"),
    ("instanceMetadataOptions.httpEndpoint", "enabled"),
    ("instanceMetadataOptions.httpProtocolIpv6", "disabled"),
    ("instanceMetadataOptions.httpPutResponseHopLimit", "2"),
    ("instanceMetadataOptions.instanceMetadataTags", "disabled"),
    ("marketType", "OnDemand"),
    ("minReadySeconds", "0"),
    ("mixedInstancesPolicy.instancesDistribution.onDemandAllocationStrategy", "prioritized"),
    ("network.subnets.zoneType", "availability-zone"),
    ("network.vpc.availabilityZoneSelection", "Ordered"),
    ("network.vpc.availabilityZoneUsageLimit", "3"),
    ("network.vpc.emptyRoutesDefaultVPCSecurityGroup", "false"),
    ("network.vpc.subnetSchema", "PreferPrivate"),
    ("networkInterfaceType", "interface"),
    ("refreshPreferences.disable", "false"),
    ("refreshPreferences.strategy", "Rolling"),
    ("restrictPrivateSubnets", "false"),
    ("rolePath", "/"),
    ("template.spec.minReadySeconds", "0"),
    ("tenancy", "default"),
    ("useMaxPods", "true"),
];

/// What to do in place of a field.
const INSTEAD: &[(&str, &str)] = &[
    (
        "boostrapCommandOverride",
        "remove it, and write the whole command in the node group's `overrideBootstrapCommand`",
    ),
    ("awsLaunchTemplate.enclaveOptions", "remove it, or use a self-managed group"),
    ("diskSetup", IN_COMMANDS),
    ("files", IN_COMMANDS),
    ("ignition", "remove it: eksact has no family of images that reads Ignition"),
    ("imageLookupBaseOS", BY_ID),
    ("imageLookupFormat", BY_ID),
    ("imageLookupOrg", BY_ID),
    ("mounts", IN_COMMANDS),
    ("network.subnets", "remove it to have subnets laid out, or name an existing VPC in `network.vpc.id`"),
    ("networkInterfaceType", "remove it, and set the node group's `efaEnabled`"),
    ("ntp", IN_COMMANDS),
    ("subnet", "name the subnet by its `id` alone"),
    ("topology", "remove it, or convert the objects that the ClusterClass generates"),
    ("useMaxPods", "remove it, and set the node group's `maxPodsPerNode`"),
    ("users", IN_COMMANDS),
    ("variables", "remove them: only a ClusterClass's patches read them"),
];

const BY_ID: &str = "remove it, and name the image in `ami.id`";

const IN_COMMANDS: &str = "remove it, and do the same in the node group's `preBootstrapCommands`";

pub(super) fn cannot_carry(part: &Part<'_>) -> Finding {
    let value = part.node.text().map(|text| format!(", which is {},", quote(text))).unwrap_or_default();
    Finding::error(
        Code::NotConverted,
        format!("{} of {}{value} cannot be carried over", quote(&part.path.to_string()), part.manifest),
    )
}

pub(super) fn report(manifest: &Manifest, findings: &mut Vec<LocatedFinding>) {
    if let Some(finding) = unused(manifest) {
        return findings.push(LocatedFinding::at(finding, &manifest.root().span));
    }
    let root = manifest.root();
    for header in ["apiVersion", "kind", "metadata", "status", "spec.template.metadata"] {
        root.take_at(header);
    }
    for part in left_in(&root).unwrap_or_default() {
        let key = table_key(&part);
        let instead = INSTEAD.iter().find(|(path, _)| key == *path || key.starts_with(&format!("{path}.")));
        let remedy = instead
            .map_or("a ClusterConfig has no such setting: check the spelling, or remove it", |(_, remedy)| remedy);
        findings.push(LocatedFinding::at(cannot_carry(&part).remedy(remedy), &part.span));
    }
}

/// Cluster API ignores a template or a config that nothing refers to. That is likely a mistake, so it is an error here.
fn unused(manifest: &Manifest) -> Option<Finding> {
    let (user, field) = match manifest.kind {
        _ if manifest.is_used.get() => return None,
        Kind::EksConfig | Kind::NodeadmConfig => {
            ("MachinePool or MachineDeployment", "spec.template.spec.bootstrap.configRef")
        }
        Kind::MachineTemplate => ("MachineDeployment", "spec.template.spec.infrastructureRef"),
        Kind::ClusterClass => ("Cluster", "spec.topology"),
        Kind::ControlPlaneTemplate => ("ClusterClass", "spec.controlPlane"),
        Kind::ManagedClusterTemplate => ("ClusterClass", "spec.infrastructure"),
        Kind::ConfigMap => ("ClusterResourceSet", "spec.resources"),
        _ => return None,
    };
    let message = format!("no {user} refers to {manifest}, so its settings would reach no node");
    Some(Finding::error(Code::NotConverted, message).remedy(format!("name it in the `{field}` of one, or remove it")))
}

/// The largest pieces of a value that were not taken, or `None` if that is the whole value.
fn left_in<'a>(part: &Part<'a>) -> Option<Vec<Part<'a>>> {
    let key = table_key(part);
    let asks_nothing = part.node.text().is_some_and(|text| NOTHING_ASKED.contains(&(&key, text)));
    if part.is_taken() || asks_nothing || BOOKKEEPING.contains(&key.as_str()) {
        return Some(Vec::new());
    }
    let children = part.children().into_iter().filter(|child| !child.node.is_blank());
    let children: Vec<_> = children.map(|child| (left_in(&child), child)).collect();
    let is_wrapper =
        matches!(key.as_str(), "" | "spec" | "spec.template" | "template" | "template.spec") && !children.is_empty();
    (is_wrapper || children.iter().any(|(left, _)| left.is_some()))
        .then(|| children.into_iter().flat_map(|(left, child)| left.unwrap_or_else(|| vec![child])).collect())
}

fn table_key(part: &Part<'_>) -> String {
    let keys = part.path.segments().iter().filter_map(|segment| match segment {
        // The name in v1alpha3.
        Segment::Key(key) if key == "networkSpec" => Some("network"),
        Segment::Key(key) => Some(key.as_str()),
        Segment::Index(_) => None,
    });
    let spec = part.manifest.spec().path;
    let depth = if part.path.segments().starts_with(spec.segments()) { spec.segments().len() } else { 0 };
    keys.skip(depth).collect::<Vec<_>>().join(".")
}
