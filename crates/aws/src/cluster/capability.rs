use async_trait::async_trait;
use aws_sdk_eks::types::{
    self, ArgoCdAwsIdcConfigRequest, ArgoCdConfigRequest, ArgoCdConfigResponse, ArgoCdNetworkAccessConfigRequest,
    CapabilityConfigurationRequest, CapabilityDeletePropagationPolicy, CapabilityStatus, UpdateArgoCdConfig,
    UpdateCapabilityConfiguration, UpdateRoleMappings,
};
use eksact_model::resources::cluster::{ArgoCdSettings, Capability, CapabilityEdit, CapabilityFacts, ListCapabilities};
use eksact_model::spec::{ArgoCdRole, CapabilityType, SsoIdentityType};
use eksact_model::{Call, Driver, Fault, FaultClass, Handler, Live, Progress, Scope, Started, Status, Tolerate};
use futures::future::try_join_all;

use super::started;
use crate::Aws;
use crate::fault::Called;
use crate::tagging::{from_eks, to_eks};

type Member = (ArgoCdRole, SsoIdentityType, String);

fn read(capability: types::Capability) -> Option<Live<Capability>> {
    let issues = capability.health().map(|health| health.issues()).unwrap_or_default();
    let state = capability.status()?;
    let why = std::iter::once(state.as_str()).chain(issues.iter().filter_map(|issue| issue.message()));
    let why = why.collect::<Vec<_>>().join(": ");
    let status = match state {
        CapabilityStatus::Active => Status::Ready,
        CapabilityStatus::Deleting => Status::Deleting,
        CapabilityStatus::Degraded => Status::Degraded(why),
        CapabilityStatus::CreateFailed | CapabilityStatus::DeleteFailed => Status::Failed(why),
        _ => Status::Pending(why),
    };
    let tags = from_eks(capability.tags());
    let spec = Capability {
        name: capability.capability_name.clone()?,
        capability_type: CapabilityType::named(capability.r#type()?.as_str())?,
        role: capability.role_arn.clone()?,
        argo_cd: capability.configuration().and_then(|all| all.argo_cd()).map(read_argo_cd),
        tags: tags.clone(),
    };
    let observed = CapabilityFacts { arn: capability.arn?, version: capability.version.unwrap_or_default() };
    Some(Live { id: spec.name.clone(), spec, observed, tags, status })
}

fn read_argo_cd(live: &ArgoCdConfigResponse) -> ArgoCdSettings {
    let members = live.rbac_role_mappings().iter().flat_map(|mapping| {
        mapping.identities().iter().filter_map(|identity| {
            let role = ArgoCdRole::named(mapping.role().as_str())?;
            Some((role, SsoIdentityType::named(identity.r#type().as_str())?, identity.id.clone()))
        })
    });
    ArgoCdSettings {
        namespace: live.namespace.clone(),
        identity_center: live.aws_idc().and_then(|center| center.idc_instance_arn.clone()).unwrap_or_default(),
        identity_center_region: live.aws_idc().and_then(|center| center.idc_region.clone()),
        members: members.collect(),
        endpoints: live.network_access().iter().flat_map(|access| access.vpce_ids()).cloned().collect(),
    }
}

/// `None` for no members.
fn mappings<'a>(members: impl IntoIterator<Item = &'a Member>) -> Option<Vec<types::ArgoCdRoleMapping>> {
    let mappings = ArgoCdSettings::mappings(members).into_iter().filter_map(|mapping| {
        let identities = mapping.identities.into_iter().filter_map(|identity| {
            types::SsoIdentity::builder().id(identity.id).r#type(identity.identity_type.as_str().into()).build().ok()
        });
        let builder = types::ArgoCdRoleMapping::builder().role(mapping.role.as_str().into());
        builder.set_identities(Some(identities.collect())).build().ok()
    });
    Some(mappings.collect::<Vec<_>>()).filter(|mappings| !mappings.is_empty())
}

fn network_access(wanted: &ArgoCdSettings) -> ArgoCdNetworkAccessConfigRequest {
    ArgoCdNetworkAccessConfigRequest::builder().set_vpce_ids(Some(wanted.endpoints.iter().cloned().collect())).build()
}

fn configuration(wanted: &ArgoCdSettings) -> CapabilityConfigurationRequest {
    let center = ArgoCdAwsIdcConfigRequest::builder()
        .idc_instance_arn(&wanted.identity_center)
        .set_idc_region(wanted.identity_center_region.clone());
    let argo_cd = ArgoCdConfigRequest::builder()
        .set_namespace(wanted.namespace.clone())
        .set_aws_idc(center.build().ok())
        .set_rbac_role_mappings(mappings(&wanted.members))
        .set_network_access((!wanted.endpoints.is_empty()).then(|| network_access(wanted)));
    CapabilityConfigurationRequest::builder().argo_cd(argo_cd.build()).build()
}

/// A role that is sent gets just the identities that come with it, and one that loses them all must be removed by name
/// (eks:UpdateRoleMappings).
fn update(wanted: &ArgoCdSettings, is: &ArgoCdSettings) -> UpdateCapabilityConfiguration {
    let emptied = is.members.iter().filter(|(role, ..)| wanted.members.iter().all(|(kept, ..)| kept != role));
    let members = UpdateRoleMappings::builder()
        .set_add_or_update_role_mappings(mappings(&wanted.members))
        .set_remove_role_mappings(mappings(emptied));
    let argo_cd = UpdateArgoCdConfig::builder()
        .set_rbac_role_mappings((wanted.members != is.members).then(|| members.build()))
        .set_network_access((wanted.endpoints != is.endpoints).then(|| network_access(wanted)));
    UpdateCapabilityConfiguration::builder().argo_cd(argo_cd.build()).build()
}

#[async_trait]
impl Driver<Capability> for Aws {
    async fn list(&self, scope: &Scope) -> Result<Vec<Live<Capability>>, Fault> {
        let pages = self.eks().list_capabilities().cluster_name(&scope.cluster).into_paginator();
        let listed = pages.items().send().try_collect().await;
        let listed = listed.called("eks:ListCapabilities").tolerate(FaultClass::NotFound)?;
        let names = listed.iter().flatten().filter_map(|summary| summary.capability_name());
        let read = try_join_all(names.map(|name| Driver::<Capability>::get(self, scope, name))).await?;
        Ok(read.into_iter().flatten().collect())
    }

    async fn get(&self, scope: &Scope, name: &str) -> Result<Option<Live<Capability>>, Fault> {
        let reply = self.eks().describe_capability().cluster_name(&scope.cluster).capability_name(name).send().await;
        let reply = reply.called("eks:DescribeCapability").tolerate(FaultClass::NotFound)?;
        Ok(reply.and_then(|reply| read(reply.capability?)))
    }

    async fn create(&self, call: &Call, wanted: &Capability) -> Result<String, Fault> {
        let request = self
            .eks()
            .create_capability()
            .cluster_name(&call.scope.cluster)
            .capability_name(&wanted.name)
            .r#type(wanted.capability_type.as_str().into())
            .role_arn(&wanted.role)
            .set_configuration(wanted.argo_cd.as_ref().map(configuration))
            .delete_propagation_policy(CapabilityDeletePropagationPolicy::Retain)
            .set_tags(to_eks(&call.tags(&wanted.tags)))
            .client_request_token(&call.token);
        request.send().await.called("eks:CreateCapability").map(|_| wanted.name.clone())
    }

    async fn edit(
        &self,
        call: &Call,
        live: &Live<Capability>,
        wanted: &Capability,
        edit: &CapabilityEdit,
    ) -> Result<Started, Fault> {
        const ACTION: &str = "eks:UpdateCapability";
        let request = self.eks().update_capability().cluster_name(&call.scope.cluster).capability_name(&live.id);
        let request = match edit {
            CapabilityEdit::Tags(tags) => return self.edit_eks_tags(&live.observed.arn, tags).await,
            CapabilityEdit::Role => request.role_arn(&wanted.role),
            CapabilityEdit::ArgoCd => {
                let both = wanted.argo_cd.as_ref().zip(live.spec.argo_cd.as_ref());
                request.set_configuration(both.map(|(wanted, is)| update(wanted, is)))
            }
        };
        started(request.client_request_token(&call.token).send().await.called(ACTION)?.update, ACTION)
    }

    async fn progress(&self, scope: &Scope, name: &str, update: &str) -> Result<Progress, Fault> {
        self.update_progress(scope, update, |request| request.capability_name(name)).await
    }

    async fn delete(&self, scope: &Scope, live: &Live<Capability>) -> Result<(), Fault> {
        let request = self.eks().delete_capability().cluster_name(&scope.cluster).capability_name(&live.id);
        request.send().await.called("eks:DeleteCapability").map(drop)
    }
}

#[async_trait]
impl Handler<ListCapabilities> for Aws {
    async fn handle(&self, scope: &Scope, _: &ListCapabilities) -> Result<Vec<Live<Capability>>, Fault> {
        Driver::<Capability>::list(self, scope).await
    }
}
