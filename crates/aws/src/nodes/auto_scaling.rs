//! What both kinds of group ask of Auto Scaling.

use std::collections::BTreeSet;

use aws_sdk_autoscaling::types::{AutoScalingGroup, LaunchTemplateSpecification, Tag};
use eksact_model::{Fault, Started, TagEdit, Tags};

use crate::Aws;
use crate::fault::Called;

pub(super) const DESCRIBE: &str = "autoscaling:DescribeAutoScalingGroups";

pub(super) fn tags_of(group: &AutoScalingGroup) -> Tags {
    group.tags().iter().filter_map(|tag| Some((tag.key.clone()?, tag.value.clone().unwrap_or_default()))).collect()
}

pub(super) fn suspended(group: &AutoScalingGroup) -> BTreeSet<String> {
    group.suspended_processes().iter().filter_map(|process| process.process_name.clone()).collect()
}

pub(super) fn template_of(group: &AutoScalingGroup) -> Option<&LaunchTemplateSpecification> {
    group
        .launch_template()
        .or_else(|| group.mixed_instances_policy()?.launch_template()?.launch_template_specification())
}

/// None is passed on at launch: that would give instances our identity, and would miss their volumes.
pub(super) fn to_tags(group: &str, tags: &Tags) -> Vec<Tag> {
    tags.iter().map(|(key, value)| tag(group, key).value(value).propagate_at_launch(false).build()).collect()
}

fn tag(group: &str, key: &str) -> aws_sdk_autoscaling::types::builders::TagBuilder {
    Tag::builder().resource_type("auto-scaling-group").resource_id(group).key(key)
}

impl Aws {
    pub(super) async fn auto_scaling_group(&self, name: &str) -> Result<Option<AutoScalingGroup>, Fault> {
        let describe = self.autoscaling().describe_auto_scaling_groups().auto_scaling_group_names(name);
        Ok(describe.send().await.called(DESCRIBE)?.auto_scaling_groups.unwrap_or_default().pop())
    }

    pub(super) async fn edit_auto_scaling_tags(&self, group: &str, edit: &TagEdit) -> Result<Started, Fault> {
        if !edit.remove.is_empty() {
            let keys = edit.remove.iter().map(|key| tag(group, key).build()).collect();
            self.autoscaling().delete_tags().set_tags(Some(keys)).send().await.called("autoscaling:DeleteTags")?;
        }
        if !edit.set.is_empty() {
            let update = self.autoscaling().create_or_update_tags().set_tags(Some(to_tags(group, &edit.set)));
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
