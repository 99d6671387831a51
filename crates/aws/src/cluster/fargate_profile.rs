use async_trait::async_trait;
use aws_sdk_eks::types::{self, FargateProfileSelector, FargateProfileStatus};
use eksact_model::resources::cluster::FargateProfile;
use eksact_model::{Call, Driver, Fault, FaultClass, Live, Scope, Started, Status, TagEdit, Tolerate};
use futures::future::try_join_all;

use crate::Aws;
use crate::fault::Called;
use crate::tagging::{from_eks, to_eks};

fn read(profile: types::FargateProfile) -> Option<Live<FargateProfile>> {
    let issues = profile.health().map(|health| health.issues()).unwrap_or_default();
    let issues = issues.iter().filter_map(|issue| issue.message());
    let status = match profile.status()? {
        FargateProfileStatus::Active => Status::Ready,
        FargateProfileStatus::Deleting => Status::Deleting,
        state @ (FargateProfileStatus::CreateFailed | FargateProfileStatus::DeleteFailed) => {
            Status::Failed(std::iter::once(state.as_str()).chain(issues).collect::<Vec<_>>().join(": "))
        }
        state => Status::Pending(state.as_str().to_owned()),
    };
    let tags = from_eks(profile.tags());
    let selector = |selector: &FargateProfileSelector| {
        (selector.namespace.clone().unwrap_or_default(), from_eks(selector.labels()))
    };
    let spec = FargateProfile {
        name: profile.fargate_profile_name.clone()?,
        role: profile.pod_execution_role_arn.clone()?,
        subnets: profile.subnets().iter().cloned().collect(),
        selectors: profile.selectors().iter().map(selector).collect(),
        tags: tags.clone(),
    };
    Some(Live { id: spec.name.clone(), spec, observed: profile.fargate_profile_arn?, tags, status })
}

#[async_trait]
impl Driver<FargateProfile> for Aws {
    async fn list(&self, scope: &Scope) -> Result<Vec<Live<FargateProfile>>, Fault> {
        let pages = self.eks().list_fargate_profiles().cluster_name(&scope.cluster).into_paginator();
        let names = pages
            .items()
            .send()
            .try_collect()
            .await
            .called("eks:ListFargateProfiles")
            .tolerate(FaultClass::NotFound)?;
        let reads = names.iter().flatten().map(|name| Driver::<FargateProfile>::get(self, scope, name));
        Ok(try_join_all(reads).await?.into_iter().flatten().collect())
    }

    async fn get(&self, scope: &Scope, name: &str) -> Result<Option<Live<FargateProfile>>, Fault> {
        let reply =
            self.eks().describe_fargate_profile().cluster_name(&scope.cluster).fargate_profile_name(name).send().await;
        Ok(reply
            .called("eks:DescribeFargateProfile")
            .tolerate(FaultClass::NotFound)?
            .and_then(|reply| read(reply.fargate_profile?)))
    }

    async fn create(&self, call: &Call, wanted: &FargateProfile) -> Result<String, Fault> {
        let selectors = wanted.selectors.iter();
        let selectors = selectors.map(|(namespace, labels)| {
            FargateProfileSelector::builder().namespace(namespace).set_labels(to_eks(labels)).build()
        });
        let request = self
            .eks()
            .create_fargate_profile()
            .cluster_name(&call.scope.cluster)
            .fargate_profile_name(&wanted.name)
            .pod_execution_role_arn(&wanted.role)
            .set_subnets(Some(wanted.subnets.iter().cloned().collect()))
            .set_selectors(Some(selectors.collect()))
            .set_tags(to_eks(&call.tags(&wanted.tags)))
            .client_request_token(&call.token);
        match request.send().await.called("eks:CreateFargateProfile") {
            // A role that has not propagated (terraform-provider-aws, eks/fargate_profile.go).
            Err(fault) if fault.message.contains("Misconfigured PodExecutionRole") => {
                Err(Fault { class: FaultClass::NotYet, ..fault })
            }
            reply => reply.map(|_| wanted.name.clone()),
        }
    }

    async fn edit(
        &self,
        _: &Call,
        live: &Live<FargateProfile>,
        _: &FargateProfile,
        tags: &TagEdit,
    ) -> Result<Started, Fault> {
        self.edit_eks_tags(&live.observed, tags).await
    }

    async fn delete(&self, scope: &Scope, live: &Live<FargateProfile>) -> Result<(), Fault> {
        let request = self.eks().delete_fargate_profile().cluster_name(&scope.cluster).fargate_profile_name(&live.id);
        match request.send().await.called("eks:DeleteFargateProfile") {
            // Only one profile is deleted at a time (eks:DeleteFargateProfile).
            Err(fault) if fault.class == FaultClass::InUse => Err(Fault { class: FaultClass::Busy, ..fault }),
            reply => reply.map(drop),
        }
    }
}
