use async_trait::async_trait;
use eksact_model::resources::addons::{AddonListing, AddonOffer, AddonSchema, GetAddonSchema, ListAddonVersions};
use eksact_model::{Fault, FaultClass, Handler, Scope, Tolerate};

use crate::Aws;
use crate::fault::Called;

#[async_trait]
impl Handler<ListAddonVersions> for Aws {
    async fn handle(&self, _: &Scope, request: &ListAddonVersions) -> Result<Vec<AddonOffer>, Fault> {
        let kubernetes = request.kubernetes.to_string();
        let pages = self.eks().describe_addon_versions().addon_name(&request.name).kubernetes_version(&kubernetes);
        let addons = pages.into_paginator().items().send().try_collect().await;
        let addons = addons.called("eks:DescribeAddonVersions").tolerate(FaultClass::NotFound)?;
        let versions = addons
            .iter()
            .flatten()
            .flat_map(|addon| addon.addon_versions().iter().map(move |version| (addon, version)));
        let offers = versions.filter_map(|(addon, version)| {
            let fit = version.compatibilities().iter().find(|fit| fit.cluster_version() == Some(&kubernetes))?;
            let listing = AddonListing {
                owner: addon.owner.clone().unwrap_or_default(),
                publisher: addon.publisher.clone().unwrap_or_default(),
                kind: addon.r#type.clone().unwrap_or_default(),
                namespace: addon.default_namespace.clone().unwrap_or_default(),
            };
            Some(AddonOffer { version: version.addon_version.clone()?, is_default: fit.default_version, listing })
        });
        Ok(offers.collect())
    }
}

#[async_trait]
impl Handler<GetAddonSchema> for Aws {
    async fn handle(&self, _: &Scope, request: &GetAddonSchema) -> Result<AddonSchema, Fault> {
        let request =
            self.eks().describe_addon_configuration().addon_name(&request.name).addon_version(&request.version);
        let reply = request.send().await.called("eks:DescribeAddonConfiguration").tolerate(FaultClass::NotFound)?;
        let Some(reply) = reply else { return Ok(AddonSchema::default()) };
        let accounts = reply.pod_identity_configuration().iter();
        Ok(AddonSchema {
            values: reply.configuration_schema().and_then(|schema| serde_json::from_str(schema).ok()),
            recommended_policies: accounts
                .filter_map(|account| {
                    Some((account.service_account.clone()?, account.recommended_managed_policies().to_vec()))
                })
                .collect(),
        })
    }
}
