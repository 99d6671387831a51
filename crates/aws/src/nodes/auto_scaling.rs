//! What both kinds of group ask of Auto Scaling.

use std::collections::BTreeSet;

use aws_sdk_autoscaling::types::{AutoScalingGroup, Filter, LaunchTemplateSpecification, Tag};
use eksact_model::{Fault, Scope, Started, TagEdit, Tags, tags};

use crate::Aws;
use crate::fault::Called;

pub(crate) const DESCRIBE: &str = "autoscaling:DescribeAutoScalingGroups";
/// EKS puts this tag on the Auto Scaling group of a managed group.
pub(crate) const EKS_CLUSTER: &str = "eks:cluster-name";
pub(super) const EKS_GROUP: &str = "eks:nodegroup-name";

pub(crate) fn tags_of(group: &AutoScalingGroup) -> Tags {
    group.tags().iter().filter_map(|tag| Some((tag.key.clone()?, tag.value.clone().unwrap_or_default()))).collect()
}

pub(super) fn suspended(group: &AutoScalingGroup) -> BTreeSet<String> {
    group.suspended_processes().iter().filter_map(|process| process.process_name.clone()).collect()
}

pub(crate) fn template_of(group: &AutoScalingGroup) -> Option<&LaunchTemplateSpecification> {
    group
        .launch_template()
        .or_else(|| group.mixed_instances_policy()?.launch_template()?.launch_template_specification())
}

pub(super) fn propagated(group: &AutoScalingGroup) -> BTreeSet<String> {
    group.tags().iter().filter(|tag| tag.propagate_at_launch == Some(true)).filter_map(|tag| tag.key.clone()).collect()
}

/// Only the `propagated` keys are passed on at launch: the others would give instances the group's identity.
pub(super) fn to_tags(group: &str, tags: &Tags, propagated: &BTreeSet<String>) -> Vec<Tag> {
    tags.iter()
        .map(|(key, value)| tag(group, key).value(value).propagate_at_launch(propagated.contains(key)).build())
        .collect()
}

fn tag(group: &str, key: &str) -> aws_sdk_autoscaling::types::builders::TagBuilder {
    Tag::builder().resource_type("auto-scaling-group").resource_id(group).key(key)
}

impl Aws {
    pub(crate) async fn auto_scaling_group(&self, name: &str) -> Result<Option<AutoScalingGroup>, Fault> {
        let describe = self.autoscaling().describe_auto_scaling_groups().auto_scaling_group_names(name);
        Ok(describe.send().await.called(DESCRIBE)?.auto_scaling_groups.unwrap_or_default().pop())
    }

    /// That of a managed group, by the tags that EKS gives it. One of an earlier group of the name may still be going.
    pub(super) async fn auto_scaling_group_beneath(
        &self,
        scope: &Scope,
        group: &str,
    ) -> Result<Option<AutoScalingGroup>, Fault> {
        let tagged = |key: &str, value: &str| Filter::builder().name(format!("tag:{key}")).values(value).build();
        let describe = self.autoscaling().describe_auto_scaling_groups();
        let describe = describe.filters(tagged(EKS_CLUSTER, &scope.cluster)).filters(tagged(EKS_GROUP, group));
        let found = describe.into_paginator().items().send().try_collect().await.called(DESCRIBE)?;
        Ok(found.into_iter().find(|it| it.status().is_none()))
    }

    /// Those that have the cluster's name under `key`, which is our tag or EKS's. One call serves both.
    pub(super) async fn auto_scaling_groups_of(
        &self,
        scope: &Scope,
        key: &str,
    ) -> Result<Vec<AutoScalingGroup>, Fault> {
        // A group must match every filter, and one of each filter's values (autoscaling:Filter).
        let keys = Filter::builder().name("tag-key").values(tags::CLUSTER).values(EKS_CLUSTER).build();
        let name = Filter::builder().name("tag-value").values(&scope.cluster).build();
        let pages = self.autoscaling().describe_auto_scaling_groups().filters(keys).filters(name).into_paginator();
        let read = async move { pages.items().send().try_collect().await.called(DESCRIBE) };
        let mut groups = self.sharing().auto_scaling_groups.read(&scope.cluster, read).await?;
        groups.retain(|group| tags_of(group).get(key) == Some(&scope.cluster));
        Ok(groups)
    }

    pub(crate) async fn edit_auto_scaling_tags(
        &self,
        group: &str,
        edit: &TagEdit,
        propagated: &BTreeSet<String>,
    ) -> Result<Started, Fault> {
        if !edit.remove.is_empty() {
            let keys = edit.remove.iter().map(|key| tag(group, key).build()).collect();
            self.autoscaling().delete_tags().set_tags(Some(keys)).send().await.called("autoscaling:DeleteTags")?;
        }
        if !edit.set.is_empty() {
            let update =
                self.autoscaling().create_or_update_tags().set_tags(Some(to_tags(group, &edit.set, propagated)));
            update.send().await.called("autoscaling:CreateOrUpdateTags")?;
        }
        Ok(Started::Done)
    }

    pub(super) async fn suspend(&self, group: &str, processes: &[String]) -> Result<Started, Fault> {
        let suspend = self.autoscaling().suspend_processes().auto_scaling_group_name(group);
        let reply = suspend.set_scaling_processes(Some(processes.to_vec())).send().await;
        reply.called("autoscaling:SuspendProcesses").map(|_| Started::Done)
    }

    pub(super) async fn resume(&self, group: &str, processes: &[String]) -> Result<Started, Fault> {
        let resume = self.autoscaling().resume_processes().auto_scaling_group_name(group);
        let reply = resume.set_scaling_processes(Some(processes.to_vec())).send().await;
        reply.called("autoscaling:ResumeProcesses").map(|_| Started::Done)
    }
}
