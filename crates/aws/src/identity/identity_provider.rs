use async_trait::async_trait;
use aws_sdk_eks::types::{self, ConfigStatus, OidcIdentityProviderConfigRequest};
use eksact_model::resources::identity::{IdentityProviderConfig, OidcSettings};
use eksact_model::{Call, Driver, Fault, FaultClass, Live, Scope, Started, Status, TagEdit, Tolerate};
use futures::future::try_join_all;

use crate::Aws;
use crate::fault::Called;
use crate::tagging::{from_eks, to_eks};

fn named(name: &str) -> Option<types::IdentityProviderConfig> {
    types::IdentityProviderConfig::builder().r#type("oidc").name(name).build().ok()
}

fn read(found: types::OidcIdentityProviderConfig) -> Option<Live<IdentityProviderConfig>> {
    let status = match found.status()? {
        ConfigStatus::Active => Status::Ready,
        ConfigStatus::Deleting => Status::Deleting,
        state => Status::Pending(state.as_str().to_owned()),
    };
    let tags = from_eks(found.tags());
    let settings = OidcSettings {
        required_claims: from_eks(found.required_claims()),
        name: found.identity_provider_config_name?,
        issuer_url: found.issuer_url?,
        client_id: found.client_id?,
        username_claim: found.username_claim,
        username_prefix: found.username_prefix,
        groups_claim: found.groups_claim,
        groups_prefix: found.groups_prefix,
    };
    let (id, observed) = (settings.name.clone(), found.identity_provider_config_arn?);
    Some(Live { id, spec: IdentityProviderConfig { settings, tags: tags.clone() }, observed, tags, status })
}

#[async_trait]
impl Driver<IdentityProviderConfig> for Aws {
    async fn list(&self, scope: &Scope) -> Result<Vec<Live<IdentityProviderConfig>>, Fault> {
        let pages = self.eks().list_identity_provider_configs().cluster_name(&scope.cluster).into_paginator();
        let listing = pages.items().send().try_collect().await;
        let listing = listing.called("eks:ListIdentityProviderConfigs").tolerate(FaultClass::NotFound)?;
        let reads = listing.iter().flatten().map(|it| Driver::<IdentityProviderConfig>::get(self, scope, it.name()));
        Ok(try_join_all(reads).await?.into_iter().flatten().collect())
    }

    async fn get(&self, scope: &Scope, name: &str) -> Result<Option<Live<IdentityProviderConfig>>, Fault> {
        let request = self.eks().describe_identity_provider_config().cluster_name(&scope.cluster);
        let reply = request.set_identity_provider_config(named(name)).send().await;
        let reply = reply.called("eks:DescribeIdentityProviderConfig").tolerate(FaultClass::NotFound)?;
        Ok(reply.and_then(|reply| read(reply.identity_provider_config?.oidc?)))
    }

    async fn create(&self, call: &Call, wanted: &IdentityProviderConfig) -> Result<String, Fault> {
        let settings = wanted.settings.clone();
        let oidc = OidcIdentityProviderConfigRequest::builder()
            .identity_provider_config_name(&settings.name)
            .issuer_url(settings.issuer_url)
            .client_id(settings.client_id)
            .set_username_claim(settings.username_claim)
            .set_username_prefix(settings.username_prefix)
            .set_groups_claim(settings.groups_claim)
            .set_groups_prefix(settings.groups_prefix)
            .set_required_claims(to_eks(&settings.required_claims));
        let request = self
            .eks()
            .associate_identity_provider_config()
            .cluster_name(&call.scope.cluster)
            .set_oidc(oidc.build().ok())
            .set_tags(to_eks(&call.tags(&wanted.tags)))
            .client_request_token(&call.token);
        request.send().await.called("eks:AssociateIdentityProviderConfig").map(|_| settings.name)
    }

    async fn edit(
        &self,
        _: &Call,
        live: &Live<IdentityProviderConfig>,
        _: &IdentityProviderConfig,
        tags: &TagEdit,
    ) -> Result<Started, Fault> {
        self.edit_eks_tags(&live.observed, tags).await
    }

    async fn delete(&self, scope: &Scope, live: &Live<IdentityProviderConfig>) -> Result<(), Fault> {
        let request = self.eks().disassociate_identity_provider_config().cluster_name(&scope.cluster);
        request
            .set_identity_provider_config(named(&live.id))
            .send()
            .await
            .called("eks:DisassociateIdentityProviderConfig")
            .map(drop)
    }
}
