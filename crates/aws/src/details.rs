//! Reads for eksctl's `get` and `describe` verbs.

use async_trait::async_trait;
use aws_sdk_eks::types::{AddonInfo, AddonVersionInfo, Compatibility};
use eksact_model::details::{
    AddonIssue, AssociationSummary, GetGroupCreation, ListAddonIssues, ListAllAssociations, ListRegions, SearchAddons,
};
use eksact_model::{Fault, Handler, Ports, Scope};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::Aws;
use crate::fault::Called;

pub(crate) fn register(aws: &Aws, ports: &mut Ports) {
    ports.add_handler::<ListRegions>(aws.clone());
    ports.add_handler::<GetGroupCreation>(aws.clone());
    ports.add_handler::<ListAddonIssues>(aws.clone());
    ports.add_handler::<ListAllAssociations>(aws.clone());
    ports.add_handler::<SearchAddons>(aws.clone());
}

#[async_trait]
impl Handler<ListRegions> for Aws {
    async fn handle(&self, _: &Scope, _: &ListRegions) -> Result<Vec<String>, Fault> {
        let regions = self.ec2().describe_regions().send().await.called("ec2:DescribeRegions")?.regions;
        Ok(regions.into_iter().flatten().filter_map(|region| region.region_name).collect())
    }
}

#[async_trait]
impl Handler<GetGroupCreation> for Aws {
    async fn handle(&self, scope: &Scope, request: &GetGroupCreation) -> Result<Option<Timestamp>, Fault> {
        let created = if request.is_managed {
            let read = self.eks().describe_nodegroup().cluster_name(&scope.cluster).nodegroup_name(&request.name);
            read.send().await.called("eks:DescribeNodegroup")?.nodegroup.and_then(|group| group.created_at)
        } else {
            let read = self.autoscaling().describe_auto_scaling_groups().auto_scaling_group_names(&request.name);
            let reply = read.send().await.called("autoscaling:DescribeAutoScalingGroups")?;
            reply.auto_scaling_groups().first().and_then(|group| group.created_time)
        };
        Ok(created.and_then(|time| Timestamp::from_nanosecond(time.as_nanos()).ok()))
    }
}

#[async_trait]
impl Handler<ListAddonIssues> for Aws {
    async fn handle(&self, scope: &Scope, ListAddonIssues(name): &ListAddonIssues) -> Result<Vec<AddonIssue>, Fault> {
        let reply = self.eks().describe_addon().cluster_name(&scope.cluster).addon_name(name).send().await;
        let issues = reply.called("eks:DescribeAddon")?.addon.and_then(|addon| addon.health?.issues);
        let issues = issues.into_iter().flatten().map(|issue| AddonIssue {
            code: issue.code.map(|code| code.as_str().to_owned()).unwrap_or_default(),
            message: issue.message.unwrap_or_default(),
            resource_ids: issue.resource_ids.unwrap_or_default(),
        });
        Ok(issues.collect())
    }
}

#[async_trait]
impl Handler<ListAllAssociations> for Aws {
    async fn handle(&self, scope: &Scope, _: &ListAllAssociations) -> Result<Vec<AssociationSummary>, Fault> {
        let pages = self.eks().list_pod_identity_associations().cluster_name(&scope.cluster).into_paginator();
        let mut all = Vec::new();
        for listed in pages.items().send().try_collect().await.called("eks:ListPodIdentityAssociations")? {
            let read = self.eks().describe_pod_identity_association().cluster_name(&scope.cluster);
            let reply = read.set_association_id(listed.association_id).send().await;
            all.extend(reply.called("eks:DescribePodIdentityAssociation")?.association.map(|it| AssociationSummary {
                association_arn: it.association_arn.unwrap_or_default(),
                namespace: it.namespace.unwrap_or_default(),
                service_account_name: it.service_account.unwrap_or_default(),
                role_arn: it.role_arn.unwrap_or_default(),
                owner_arn: it.owner_arn.unwrap_or_default(),
            }));
        }
        Ok(all)
    }
}

#[async_trait]
impl Handler<SearchAddons> for Aws {
    async fn handle(&self, _: &Scope, search: &SearchAddons) -> Result<Vec<Value>, Fault> {
        let any = |list: &Vec<String>| (!list.is_empty()).then(|| list.clone());
        let request = self
            .eks()
            .describe_addon_versions()
            .set_kubernetes_version(search.kubernetes.clone())
            .set_addon_name(search.name.clone())
            .set_types(any(&search.types))
            .set_owners(any(&search.owners))
            .set_publishers(any(&search.publishers));
        let addons = request.into_paginator().items().send().try_collect().await;
        Ok(addons.called("eks:DescribeAddonVersions")?.iter().map(addon).collect())
    }
}

fn addon(addon: &AddonInfo) -> Value {
    let fit = |fit: &Compatibility| {
        json!({
            "ClusterVersion": fit.cluster_version,
            "DefaultVersion": fit.default_version,
            "PlatformVersions": fit.platform_versions,
        })
    };
    let version = |version: &AddonVersionInfo| {
        json!({
            "AddonVersion": version.addon_version,
            "Architecture": version.architecture,
            "Compatibilities": version.compatibilities().iter().map(fit).collect::<Vec<_>>(),
            "ComputeTypes": version.compute_types,
            "RequiresConfiguration": version.requires_configuration,
            "RequiresIamPermissions": version.requires_iam_permissions,
        })
    };
    let marketplace = addon.marketplace_information();
    json!({
        "AddonName": addon.addon_name,
        "AddonVersions": addon.addon_versions().iter().map(version).collect::<Vec<_>>(),
        "DefaultNamespace": addon.default_namespace,
        "MarketplaceInformation": marketplace.map(|it| json!({"ProductId": it.product_id, "ProductUrl": it.product_url})),
        "Owner": addon.owner,
        "Publisher": addon.publisher,
        "Type": addon.r#type,
    })
}
