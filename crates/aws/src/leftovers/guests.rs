//! Managed groups and Fargate profiles, whoever made them.

use async_trait::async_trait;
use aws_sdk_eks::types::{FargateProfileStatus, NodegroupStatus};
use eksact_model::leftovers::{DeleteGuest, GetGuest, Guest, GuestKind, GuestState, ListGuests};
use eksact_model::{Fault, FaultClass, Handler, Scope, Tolerate};

use crate::Aws;
use crate::fault::Called;

#[async_trait]
impl Handler<ListGuests> for Aws {
    async fn handle(&self, scope: &Scope, _: &ListGuests) -> Result<Vec<Guest>, Fault> {
        let (groups, profiles) = tokio::join!(
            self.eks().list_nodegroups().cluster_name(&scope.cluster).into_paginator().items().send().try_collect(),
            self.eks()
                .list_fargate_profiles()
                .cluster_name(&scope.cluster)
                .into_paginator()
                .items()
                .send()
                .try_collect(),
        );
        let of_kind =
            |kind, names: Option<Vec<String>>| names.into_iter().flatten().map(move |name| Guest { kind, name });
        let groups = groups.called("eks:ListNodegroups").tolerate(FaultClass::NotFound)?;
        let profiles = profiles.called("eks:ListFargateProfiles").tolerate(FaultClass::NotFound)?;
        Ok(of_kind(GuestKind::NodeGroup, groups).chain(of_kind(GuestKind::FargateProfile, profiles)).collect())
    }
}

#[async_trait]
impl Handler<GetGuest> for Aws {
    async fn handle(&self, scope: &Scope, GetGuest(guest): &GetGuest) -> Result<Option<GuestState>, Fault> {
        match guest.kind {
            GuestKind::NodeGroup => {
                let request = self.eks().describe_nodegroup().cluster_name(&scope.cluster).nodegroup_name(&guest.name);
                let reply = request.send().await.called("eks:DescribeNodegroup").tolerate(FaultClass::NotFound)?;
                Ok(reply.and_then(|reply| reply.nodegroup).map(|group| match group.status() {
                    Some(NodegroupStatus::Deleting) => GuestState::Deleting,
                    Some(NodegroupStatus::DeleteFailed) => {
                        failed(group.health().iter().flat_map(|it| it.issues()).filter_map(|issue| issue.message()))
                    }
                    _ => GuestState::Present,
                }))
            }
            GuestKind::FargateProfile => {
                let request = self.eks().describe_fargate_profile().cluster_name(&scope.cluster);
                let reply = request.fargate_profile_name(&guest.name).send().await.called("eks:DescribeFargateProfile");
                let profile = reply.tolerate(FaultClass::NotFound)?.and_then(|reply| reply.fargate_profile);
                Ok(profile.map(|profile| match profile.status() {
                    Some(FargateProfileStatus::Deleting) => GuestState::Deleting,
                    Some(FargateProfileStatus::DeleteFailed) => {
                        failed(profile.health().iter().flat_map(|it| it.issues()).filter_map(|issue| issue.message()))
                    }
                    _ => GuestState::Present,
                }))
            }
        }
    }
}

fn failed<'a>(issues: impl Iterator<Item = &'a str>) -> GuestState {
    GuestState::DeleteFailed(std::iter::once("DELETE_FAILED").chain(issues).collect::<Vec<_>>().join(": "))
}

#[async_trait]
impl Handler<DeleteGuest> for Aws {
    async fn handle(&self, scope: &Scope, DeleteGuest(guest): &DeleteGuest) -> Result<(), Fault> {
        match guest.kind {
            GuestKind::NodeGroup => {
                let request = self.eks().delete_nodegroup().cluster_name(&scope.cluster).nodegroup_name(&guest.name);
                request.send().await.called("eks:DeleteNodegroup").map(drop)
            }
            GuestKind::FargateProfile => {
                let request = self.eks().delete_fargate_profile().cluster_name(&scope.cluster);
                request.fargate_profile_name(&guest.name).send().await.called("eks:DeleteFargateProfile").map(drop)
            }
        }
    }
}
