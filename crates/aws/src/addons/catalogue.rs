use async_trait::async_trait;
use eksact_model::resources::addons::{AddonOffer, GetAddonSchema, ListAddonVersions};
use eksact_model::{Fault, FaultClass, Handler, Scope, Tolerate};
use serde_json::Value;

use crate::Aws;
use crate::fault::Called;

#[async_trait]
impl Handler<ListAddonVersions> for Aws {
    async fn handle(&self, _: &Scope, request: &ListAddonVersions) -> Result<Vec<AddonOffer>, Fault> {
        let kubernetes = request.kubernetes.to_string();
        let pages = self.eks().describe_addon_versions().addon_name(&request.name).kubernetes_version(&kubernetes);
        let addons = pages.into_paginator().items().send().try_collect().await;
        let addons = addons.called("eks:DescribeAddonVersions").tolerate(FaultClass::NotFound)?;
        let offers = addons.iter().flatten().flat_map(|addon| addon.addon_versions()).filter_map(|version| {
            let fit = version.compatibilities().iter().find(|fit| fit.cluster_version() == Some(&kubernetes))?;
            Some(AddonOffer { version: version.addon_version.clone()?, is_default: fit.default_version })
        });
        Ok(offers.collect())
    }
}

#[async_trait]
impl Handler<GetAddonSchema> for Aws {
    async fn handle(&self, _: &Scope, request: &GetAddonSchema) -> Result<Option<Value>, Fault> {
        let request =
            self.eks().describe_addon_configuration().addon_name(&request.name).addon_version(&request.version);
        let reply = request.send().await.called("eks:DescribeAddonConfiguration").tolerate(FaultClass::NotFound)?;
        Ok(reply.and_then(|reply| serde_json::from_str(reply.configuration_schema()?).ok()))
    }
}
