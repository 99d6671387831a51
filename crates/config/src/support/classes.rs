//! The class of each honoured field.

use super::{Class, is_within};
use crate::shape::either_group;

// A path covers the fields below it, and the longest path wins. `group` is an entry of either list of node groups.

const INERT: &[&str] = &["apiVersion", "kind", "metadata.annotations", "metadata.forceUpdateVersion"];

const INITIAL: &[&str] = &["accessConfig.bootstrapClusterCreatorAdminPermissions", "group.desiredCapacity"];

const STICKY: &[&str] = &[
    "accessConfig.authenticationMode",
    "addons[].version",
    "availabilityZones",
    "deletionProtection",
    "iam.serviceRoleARN",
    "iam.serviceRolePermissionsBoundary",
    "kubernetesNetworkConfig",
    "metadata.version",
    "upgradePolicy",
    "vpc",
    "group.ami",
    "group.amiFamily",
    "group.availabilityZones",
    "group.maxSize",
    "group.minSize",
    "group.releaseVersion",
    "group.subnets",
];

const ENFORCED: &[&str] = &[
    "accessConfig.accessEntries",
    "addons",
    "addonsConfig",
    "beforeNodes",
    "cloudWatch",
    "iam",
    "metadata.name",
    "metadata.region",
    "metadata.tags",
    "vpcCni",
    "group",
];

pub(super) fn of(path: &str) -> Option<Class> {
    let path = either_group(path);
    let classes =
        [(Class::Inert, INERT), (Class::Initial, INITIAL), (Class::Sticky, STICKY), (Class::Enforced, ENFORCED)];
    let rows = classes.into_iter().flat_map(|(class, paths)| paths.iter().map(move |row| (class, row)));
    rows.filter(|(_, row)| is_within(&path, row)).max_by_key(|(_, row)| row.len()).map(|(class, _)| class)
}
