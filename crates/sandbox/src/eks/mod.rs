//! Amazon EKS: its API, and the nodes, pods and controllers that give its clusters life.

mod access;
mod addon;
mod auto_mode;
mod balancers;
mod capability;
mod cluster;
mod controls;
mod errors;
mod fargate;
mod identity_provider;
mod insights;
mod mirroring;
mod nodegroup;
mod nodes;
mod plane;
mod pod_identity;
mod request;
mod tags;
mod targets;
mod updates;
mod userdata;
mod versions;
mod volumes;

use std::collections::BTreeMap;

use cluster::Cluster;
pub use controls::routes;
pub(crate) use mirroring::Placement;
pub(crate) use nodes::{check_reach, selects};
pub(crate) use plane::Plane;
pub use plane::run;
use request::vague_about_cluster;
pub use tags::add_tags;
pub use targets::{made_by, targets};
pub(crate) use userdata::{Part, amount, join_mime, multipart};
pub use versions::Calendar;

use crate::cloud::{Cloud, Entry};
use crate::operation::Operation;

#[derive(Default)]
pub struct State {
    clusters: BTreeMap<String, Box<Cluster>>,
    boots: nodes::Boots,
    pub mirroring: mirroring::Mirroring,
    catalogue: addon::Catalogue,
    /// Whether clients count as inside the VPC, and so reach endpoints that are private only.
    inside_vpc: bool,
    /// The guide's reading and not the model's: managed groups may trail when the control plane moves.
    groups_may_trail: bool,
    /// Likewise: a managed group may go back a version, ahead of its cluster.
    groups_may_roll_back: bool,
}

#[rustfmt::skip]
pub const OPERATIONS: &[Operation] = &[
    Operation::transition("CreateCluster", cluster::create).at("POST /clusters"),
    Operation::read("ListClusters", cluster::list).at("GET /clusters"),
    Operation::read("DescribeCluster", cluster::describe).at("GET /clusters/{name}"),
    Operation::transition("DeleteCluster", cluster::delete).at("DELETE /clusters/{name}"),
    Operation::transition("UpdateClusterConfig", cluster::update_config).at("POST /clusters/{name}/update-config"),
    Operation::transition("UpdateClusterVersion", cluster::update_version).at("POST /clusters/{name}/updates"),
    Operation::transition("AssociateEncryptionConfig", cluster::associate_encryption).at("POST /clusters/{name}/encryption-config/associate"),
    Operation::read("DescribeClusterVersions", versions::describe).at("GET /cluster-versions"),
    Operation::read("ListUpdates", updates::list).at("GET /clusters/{name}/updates"),
    Operation::read("DescribeUpdate", updates::describe).at("GET /clusters/{name}/updates/{updateId}"),
    Operation::read("ListInsights", insights::list).at("POST /clusters/{name}/insights"),
    Operation::read("DescribeInsight", insights::describe).at("GET /clusters/{name}/insights/{id}"),

    Operation::write("CreateAccessEntry", access::create).at("POST /clusters/{name}/access-entries"),
    Operation::read("ListAccessEntries", access::list).at("GET /clusters/{name}/access-entries"),
    Operation::read("DescribeAccessEntry", access::describe).at("GET /clusters/{name}/access-entries/{principalArn}"),
    Operation::write("UpdateAccessEntry", access::update).at("POST /clusters/{name}/access-entries/{principalArn}"),
    Operation::write("DeleteAccessEntry", access::delete).at("DELETE /clusters/{name}/access-entries/{principalArn}"),
    Operation::read("ListAccessPolicies", access::policies::list).at("GET /access-policies"),
    Operation::write("AssociateAccessPolicy", access::policies::associate).at("POST /clusters/{name}/access-entries/{principalArn}/access-policies"),
    Operation::read("ListAssociatedAccessPolicies", access::policies::list_associated).at("GET /clusters/{name}/access-entries/{principalArn}/access-policies"),
    Operation::write("DisassociateAccessPolicy", access::policies::disassociate).at("DELETE /clusters/{name}/access-entries/{principalArn}/access-policies/{policyArn}"),

    Operation::read("DescribeAddonVersions", addon::describe_versions).at("GET /addons/supported-versions"),
    Operation::read("DescribeAddonConfiguration", addon::describe_configuration).at("GET /addons/configuration-schemas"),
    Operation::transition("CreateAddon", addon::create).at("POST /clusters/{name}/addons"),
    Operation::read("ListAddons", addon::list).at("GET /clusters/{name}/addons"),
    Operation::read("DescribeAddon", addon::describe).at("GET /clusters/{name}/addons/{addonName}"),
    Operation::transition("UpdateAddon", addon::update).at("POST /clusters/{name}/addons/{addonName}/update"),
    Operation::transition("DeleteAddon", addon::delete).at("DELETE /clusters/{name}/addons/{addonName}"),

    Operation::transition("CreateCapability", capability::create).at("POST /clusters/{name}/capabilities"),
    Operation::read("ListCapabilities", capability::list).at("GET /clusters/{name}/capabilities"),
    Operation::read("DescribeCapability", capability::describe).at("GET /clusters/{name}/capabilities/{capabilityName}"),
    Operation::transition("UpdateCapability", capability::update).at("POST /clusters/{name}/capabilities/{capabilityName}"),
    Operation::transition("DeleteCapability", capability::delete).at("DELETE /clusters/{name}/capabilities/{capabilityName}"),

    Operation::transition("CreateNodegroup", nodegroup::create).at("POST /clusters/{name}/node-groups"),
    Operation::read("ListNodegroups", nodegroup::list).at("GET /clusters/{name}/node-groups"),
    Operation::read("DescribeNodegroup", |call| nodegroup::describe(call).map_err(vague_about_cluster)).at("GET /clusters/{name}/node-groups/{nodegroupName}"),
    Operation::transition("UpdateNodegroupConfig", |call| nodegroup::update_config(call).map_err(vague_about_cluster)).at("POST /clusters/{name}/node-groups/{nodegroupName}/update-config"),
    Operation::transition("UpdateNodegroupVersion", |call| nodegroup::update_version(call).map_err(vague_about_cluster)).at("POST /clusters/{name}/node-groups/{nodegroupName}/update-version"),
    Operation::transition("DeleteNodegroup", |call| nodegroup::delete(call).map_err(vague_about_cluster)).at("DELETE /clusters/{name}/node-groups/{nodegroupName}"),

    Operation::transition("CreateFargateProfile", fargate::create).at("POST /clusters/{name}/fargate-profiles"),
    Operation::read("ListFargateProfiles", fargate::list).at("GET /clusters/{name}/fargate-profiles"),
    Operation::read("DescribeFargateProfile", fargate::describe).at("GET /clusters/{name}/fargate-profiles/{fargateProfileName}"),
    Operation::transition("DeleteFargateProfile", fargate::delete).at("DELETE /clusters/{name}/fargate-profiles/{fargateProfileName}"),

    Operation::write("CreatePodIdentityAssociation", pod_identity::create).at("POST /clusters/{name}/pod-identity-associations"),
    Operation::read("ListPodIdentityAssociations", pod_identity::list).at("GET /clusters/{name}/pod-identity-associations"),
    Operation::read("DescribePodIdentityAssociation", pod_identity::describe).at("GET /clusters/{name}/pod-identity-associations/{associationId}"),
    Operation::write("UpdatePodIdentityAssociation", pod_identity::update).at("POST /clusters/{name}/pod-identity-associations/{associationId}"),
    Operation::write("DeletePodIdentityAssociation", pod_identity::delete).at("DELETE /clusters/{name}/pod-identity-associations/{associationId}"),

    Operation::transition("AssociateIdentityProviderConfig", identity_provider::associate).at("POST /clusters/{name}/identity-provider-configs/associate"),
    Operation::read("ListIdentityProviderConfigs", identity_provider::list).at("GET /clusters/{name}/identity-provider-configs"),
    Operation::read("DescribeIdentityProviderConfig", identity_provider::describe).at("POST /clusters/{name}/identity-provider-configs/describe"),
    Operation::transition("DisassociateIdentityProviderConfig", identity_provider::disassociate).at("POST /clusters/{name}/identity-provider-configs/disassociate"),

    Operation::read("ListTagsForResource", tags::list).at("GET /tags/{resourceArn}"),
    Operation::write("TagResource", tags::tag).at("POST /tags/{resourceArn}"),
    Operation::write("UntagResource", tags::untag).at("DELETE /tags/{resourceArn}"),
];

/// Moves everything on by one step. A cluster leaves the map meanwhile, so that it and the cloud can both change.
pub fn tick(cloud: &mut Cloud) {
    nodes::boot_instances(cloud);
    for name in cloud.eks.clusters.keys().cloned().collect::<Vec<_>>() {
        let Some(mut cluster) = cloud.eks.clusters.remove(&name) else { continue };
        if cluster.tick(cloud) {
            cloud.eks.clusters.insert(name, cluster);
        }
    }
}

pub fn inventory(state: &State) -> Vec<Entry> {
    let mut entries = Vec::new();
    for (name, cluster) in &state.clusters {
        entries.push(Entry::new("eks-cluster", name));
        let parts: [(&str, Vec<&String>); 7] = [
            ("eks-identity-provider-config", cluster.identity_provider.iter().map(|it| &it.name).collect()),
            ("eks-nodegroup", cluster.nodegroups.keys().collect()),
            ("eks-addon", cluster.addons.keys().collect()),
            ("eks-capability", cluster.capabilities.keys().collect()),
            ("eks-access-entry", cluster.access.entries.keys().collect()),
            ("eks-fargate-profile", cluster.fargate_profiles.keys().collect()),
            ("eks-pod-identity-association", cluster.pod_identities.keys().collect()),
        ];
        for (kind, ids) in parts {
            entries.extend(ids.into_iter().map(|id| Entry::new(kind, format!("{name}/{id}"))));
        }
    }
    entries
}
