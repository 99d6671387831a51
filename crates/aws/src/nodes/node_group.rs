use async_trait::async_trait;
use aws_sdk_autoscaling::types::AutoScalingGroup;
use aws_sdk_eks::operation::update_nodegroup_config::builders::UpdateNodegroupConfigFluentBuilder;
use aws_sdk_eks::types::{
    AmiTypes, Issue, Nodegroup, NodegroupIssueCode, NodegroupScalingConfig, NodegroupStatus, UpdateLabelsPayload,
    UpdateStatus, UpdateTaintsPayload, UpdateType,
};
use eksact_model::resources::nodes::{NodeGroup, NodeGroupEdit, NodeGroupFacts, Scaling};
use eksact_model::spec::{UpdateConfig, UpdateStrategy, WarmPoolConfig};
use eksact_model::{Call, Driver, Fault, FaultClass, Live, Progress, Scope, Started, Status, Tags, Tolerate};
use futures::future::try_join_all;

use super::auto_scaling::{EKS_CLUSTER, propagated, suspended, tags_of, template_of};
use super::{count, members, node_group_shapes as shapes, signed};
use crate::Aws;
use crate::cluster::started;
use crate::fault::{Called, required};
use crate::tagging::{from_eks, to_eks};

const DESCRIBE: &str = "eks:DescribeNodegroup";

fn read(group: &Nodegroup, beneath: Option<&AutoScalingGroup>) -> Result<Live<NodeGroup>, Fault> {
    let name = required(group.nodegroup_name.clone(), DESCRIBE, "nodegroupName")?;
    let tags = from_eks(group.tags());
    let spec = NodeGroup {
        name: name.clone(),
        instance_types: group.instance_types().to_vec(),
        capacity_type: group.capacity_type().map_or("ON_DEMAND", |capacity| capacity.as_str()).to_owned(),
        scaling: required(read_scaling(group, beneath), DESCRIBE, "scalingConfig")?,
        ami_type: group.ami_type().filter(|known| **known != AmiTypes::Custom).map(|known| known.as_str().to_owned()),
        version: group.version().and_then(|version| version.parse().ok()),
        release_version: group.release_version.clone(),
        force_roll: false,
        launch_template: group.launch_template().and_then(shapes::read_template),
        role: required(group.node_role.clone(), DESCRIBE, "nodeRole")?,
        subnets: group.subnets().iter().cloned().collect(),
        labels: from_eks(group.labels()),
        taints: group.taints().iter().filter_map(shapes::read_taint).collect(),
        update_config: shapes::read_limits(group.update_config()),
        warm_pool_config: group.warm_pool_config().and_then(shapes::read_warm_pool),
        node_repair_config: shapes::read_repair(group.node_repair_config()),
        suspended_processes: beneath.map(suspended),
        auto_scaling_tags: beneath.map(tags_of).unwrap_or_default(),
        propagate_at_launch: beneath.map(propagated).unwrap_or_default(),
        tags: tags.clone(),
    };
    let issues = group.health().map(|health| health.issues()).unwrap_or_default();
    let observed = NodeGroupFacts {
        arn: required(group.nodegroup_arn.clone(), DESCRIBE, "nodegroupArn")?,
        auto_scaling_group: auto_scaling_name(group).map(str::to_owned),
        creating: group.status() == Some(&NodegroupStatus::Creating),
        broken: issues.iter().any(|issue| issue.code() == Some(&NodegroupIssueCode::AutoScalingGroupNotFound)),
        issues: issues.iter().map(describe).collect(),
        failed_roll: None,
        disk_size: count(group.disk_size),
        key_name: group.remote_access().and_then(|access| access.ec2_ssh_key.clone()),
    };
    let state = required(group.status(), DESCRIBE, "status")?;
    let detail =
        std::iter::once(state.as_str().to_owned()).chain(issues.iter().map(describe)).collect::<Vec<_>>().join("; ");
    let status = match state {
        NodegroupStatus::Active => Status::Ready,
        NodegroupStatus::Deleting => Status::Deleting,
        NodegroupStatus::Degraded => Status::Degraded(detail),
        NodegroupStatus::CreateFailed | NodegroupStatus::DeleteFailed => Status::Failed(detail),
        _ => Status::Pending(detail),
    };
    Ok(Live { id: name, spec, observed, tags, status })
}

fn describe(issue: &Issue) -> String {
    let ids =
        if issue.resource_ids().is_empty() { String::new() } else { format!(" ({})", issue.resource_ids().join(", ")) };
    format!("{}: {}{ids}", issue.code().map_or("Unknown", |code| code.as_str()), issue.message().unwrap_or_default())
}

fn auto_scaling_name(group: &Nodegroup) -> Option<&str> {
    group.resources()?.auto_scaling_groups().first()?.name()
}

/// Cluster Autoscaler sets the Auto Scaling group's size, and EKS's copy lags. But during a roll EKS inflates that size.
fn read_scaling(group: &Nodegroup, beneath: Option<&AutoScalingGroup>) -> Option<Scaling> {
    let config = group.scaling_config()?;
    let (min_size, max_size) = (count(config.min_size)?, count(config.max_size)?);
    let at_rest = matches!(group.status(), Some(NodegroupStatus::Active | NodegroupStatus::Degraded));
    let actual = beneath.filter(|_| at_rest).and_then(|beneath| count(beneath.desired_capacity));
    let desired_capacity = actual.filter(|size| (min_size..=max_size).contains(size)).or(count(config.desired_size))?;
    Some(Scaling { min_size, max_size, desired_capacity, resize: false })
}

fn scaling_config(scaling: &Scaling, size: u32) -> NodegroupScalingConfig {
    let bounds =
        NodegroupScalingConfig::builder().min_size(signed(scaling.min_size)).max_size(signed(scaling.max_size));
    bounds.desired_size(signed(size)).build()
}

/// Sends only what differs, so that an edit of labels cannot undo what an autoscaler did a moment ago.
fn configure(
    request: UpdateNodegroupConfigFluentBuilder,
    live: &NodeGroup,
    wanted: &NodeGroup,
) -> UpdateNodegroupConfigFluentBuilder {
    let size = wanted.scaling.size_for(&live.scaling);
    let rescaled = Scaling { desired_capacity: size, resize: false, ..wanted.scaling } != live.scaling;
    let set: Tags =
        wanted.labels.clone().into_iter().filter(|(key, value)| live.labels.get(key) != Some(value)).collect();
    let dropped = live.labels.keys().filter(|key| !wanted.labels.contains_key(*key)).cloned().collect();
    let labels =
        UpdateLabelsPayload::builder().set_add_or_update_labels(to_eks(&set)).set_remove_labels(members(&dropped));
    let taints = shapes::write_taints(wanted.taints.difference(&live.taints));
    // A strategy that is left out may stay as it is.
    let to_default = live.update_config.update_strategy.map(|_| UpdateStrategy::Default);
    let update_strategy = wanted.update_config.update_strategy.or(to_default);
    let limits = UpdateConfig { update_strategy, ..wanted.update_config.clone() };
    let differs =
        |pool: &&WarmPoolConfig| Some(*pool).filter(|it| it.enabled != Some(false)) != live.warm_pool_config.as_ref();
    let mut pool = wanted.warm_pool_config.as_ref().filter(differs).map(shapes::write_warm_pool);
    // A limit that is left out stays, and -1 clears it (autoscaling:PutWarmPool).
    let had_limit = live.warm_pool_config.as_ref().is_some_and(|it| it.max_group_prepared_capacity.is_some());
    for pool in pool.iter_mut().filter(|pool| had_limit && pool.enabled == Some(true)) {
        pool.max_group_prepared_capacity.get_or_insert(-1);
    }
    request
        .set_warm_pool_config(pool)
        .set_scaling_config(rescaled.then(|| scaling_config(&wanted.scaling, size)))
        .set_labels((wanted.labels != live.labels).then(|| labels.build()))
        .set_taints(taints.map(|taints| UpdateTaintsPayload::builder().set_add_or_update_taints(Some(taints)).build()))
        .set_update_config((wanted.update_config != live.update_config).then(|| shapes::write_limits(&limits)))
        .set_node_repair_config(
            (wanted.node_repair_config != live.node_repair_config)
                .then(|| shapes::write_repair(&wanted.node_repair_config)),
        )
}

impl Aws {
    async fn node_group(&self, scope: &Scope, name: &str) -> Result<Option<Nodegroup>, Fault> {
        let describe = self.eks().describe_nodegroup().cluster_name(&scope.cluster).nodegroup_name(name);
        Ok(describe.send().await.called(DESCRIBE).tolerate(FaultClass::NotFound)?.and_then(|reply| reply.nodegroup))
    }

    /// Its Auto Scaling group is read too, unless that is among the `known` ones.
    async fn read_group(
        &self,
        scope: &Scope,
        name: &str,
        known: &[AutoScalingGroup],
    ) -> Result<Option<Live<NodeGroup>>, Fault> {
        let Some(group) = self.node_group(scope, name).await? else { return Ok(None) };
        let in_transit = matches!(group.status(), Some(NodegroupStatus::Creating | NodegroupStatus::Deleting));
        let beneath = match auto_scaling_name(&group).filter(|_| !in_transit) {
            Some(beneath) => match known.iter().find(|it| it.auto_scaling_group_name() == Some(beneath)) {
                Some(known) => Some(known.clone()),
                None => self.auto_scaling_group(beneath).await?,
            },
            None => None,
        };
        let mut live = read(&group, beneath.as_ref())?;
        match (&mut live.status, &beneath) {
            (Status::Ready | Status::Degraded(_), Some(beneath)) => {
                live.observed.failed_roll = self.failed_roll(scope, name, beneath).await?;
            }
            (Status::Failed(reason), Some(beneath)) => {
                self.diagnose(beneath, &[]).await.lines().iter().for_each(|line| reason.extend(["\n", line]));
            }
            _ => {}
        }
        Ok(Some(live))
    }

    /// A failed roll leaves the group ACTIVE, and only its update tells (eks:DescribeUpdate). Reading every update is slow,
    /// so it is done only for a group that has instances from several template versions.
    async fn failed_roll(
        &self,
        scope: &Scope,
        name: &str,
        beneath: &AutoScalingGroup,
    ) -> Result<Option<String>, Fault> {
        let current = template_of(beneath).and_then(|template| template.version());
        let mut versions = beneath.instances().iter().filter_map(|instance| instance.launch_template()?.version());
        if versions.all(|version| Some(version) == current) {
            return Ok(None);
        }
        let pages = self.eks().list_updates().name(&scope.cluster).nodegroup_name(name).into_paginator();
        let ids = pages.items().send().try_collect().await.called("eks:ListUpdates")?;
        let mut rolls = Vec::new();
        for batch in ids.chunks(10) {
            let read = batch
                .iter()
                .map(|id| self.eks().describe_update().name(&scope.cluster).nodegroup_name(name).update_id(id).send());
            let updates =
                try_join_all(read).await.called("eks:DescribeUpdate")?.into_iter().filter_map(|reply| reply.update);
            rolls.extend(updates.filter(|update| update.r#type() == Some(&UpdateType::VersionUpdate)));
        }
        let last = rolls.into_iter().max_by_key(|update| update.created_at);
        Ok(last.filter(|update| update.status() == Some(&UpdateStatus::Failed)).map(|update| {
            let code = update.errors().first().and_then(|error| error.error_code());
            code.map_or("Failed", |code| code.as_str()).to_owned()
        }))
    }
}

#[async_trait]
impl Driver<NodeGroup> for Aws {
    async fn list(&self, scope: &Scope) -> Result<Vec<Live<NodeGroup>>, Fault> {
        let pages = self.eks().list_nodegroups().cluster_name(&scope.cluster).into_paginator();
        let names = async {
            pages.items().send().try_collect().await.called("eks:ListNodegroups").tolerate(FaultClass::NotFound)
        };
        // One call for all their Auto Scaling groups, in place of one for each.
        let beneath = self.auto_scaling_groups_of(scope, EKS_CLUSTER);
        let (names, beneath) = futures::try_join!(names, beneath)?;
        let groups = try_join_all(names.iter().flatten().map(|name| self.read_group(scope, name, &beneath))).await?;
        Ok(groups.into_iter().flatten().collect())
    }

    async fn get(&self, scope: &Scope, name: &str) -> Result<Option<Live<NodeGroup>>, Fault> {
        self.read_group(scope, name, &[]).await
    }

    async fn create(&self, call: &Call, wanted: &NodeGroup) -> Result<String, Fault> {
        let repair = Some(&wanted.node_repair_config).filter(|repair| **repair != shapes::read_repair(None));
        let pool = wanted.warm_pool_config.as_ref().filter(|pool| pool.enabled != Some(false));
        let create = self
            .eks()
            .create_nodegroup()
            .cluster_name(&call.scope.cluster)
            .nodegroup_name(&wanted.name)
            .set_instance_types(Some(wanted.instance_types.clone()).filter(|types| !types.is_empty()))
            .capacity_type(wanted.capacity_type.as_str().into())
            .scaling_config(scaling_config(&wanted.scaling, wanted.scaling.desired_capacity))
            .set_ami_type(wanted.ami_type.as_deref().map(Into::into))
            .set_version(wanted.version.map(String::from))
            .set_release_version(wanted.release_version.clone())
            .set_launch_template(wanted.launch_template.as_ref().map(shapes::write_template))
            .node_role(&wanted.role)
            .set_subnets(members(&wanted.subnets))
            .set_labels(to_eks(&wanted.labels))
            .set_taints(shapes::write_taints(&wanted.taints))
            .update_config(shapes::write_limits(&wanted.update_config))
            .set_warm_pool_config(pool.map(shapes::write_warm_pool))
            .set_node_repair_config(repair.map(shapes::write_repair))
            .set_tags(to_eks(&call.tags(&wanted.tags)))
            .client_request_token(&call.token);
        create.send().await.called("eks:CreateNodegroup").map(|_| wanted.name.clone())
    }

    async fn edit(
        &self,
        call: &Call,
        live: &Live<NodeGroup>,
        wanted: &NodeGroup,
        edit: &NodeGroupEdit,
    ) -> Result<Started, Fault> {
        const CONFIGURE: &str = "eks:UpdateNodegroupConfig";
        const ROLL: &str = "eks:UpdateNodegroupVersion";
        let (cluster, name) = (&call.scope.cluster, &live.id);
        let beneath = || {
            let missing = || Fault::new(FaultClass::NotYet, DESCRIBE, format!("{name} has no Auto Scaling group"));
            live.observed.auto_scaling_group.as_deref().ok_or_else(missing)
        };
        let request = self.eks().update_nodegroup_config().cluster_name(cluster).nodegroup_name(name);
        let request = match edit {
            NodeGroupEdit::Config => configure(request, &live.spec, wanted),
            NodeGroupEdit::RemoveTaints => {
                let dropped = shapes::write_taints(live.spec.taints.difference(&wanted.taints));
                request.taints(UpdateTaintsPayload::builder().set_remove_taints(dropped).build())
            }
            NodeGroupEdit::Version => {
                // Left out, the version and the release would each move to the newest (eks:UpdateNodegroupVersion).
                let roll = self
                    .eks()
                    .update_nodegroup_version()
                    .cluster_name(cluster)
                    .nodegroup_name(name)
                    .set_version(wanted.version.map(String::from))
                    .set_release_version(wanted.release_version.clone())
                    .set_launch_template(wanted.launch_template.as_ref().map(shapes::write_template))
                    .force(wanted.force_roll)
                    .client_request_token(&call.token);
                return started(roll.send().await.called(ROLL)?.update, ROLL);
            }
            NodeGroupEdit::Suspend(processes) => return self.suspend(beneath()?, processes).await,
            NodeGroupEdit::Resume(processes) => return self.resume(beneath()?, processes).await,
            NodeGroupEdit::AutoScalingTags(tags) => {
                return self.edit_auto_scaling_tags(beneath()?, tags, &wanted.propagate_at_launch).await;
            }
            NodeGroupEdit::Tags(tags) => return self.edit_eks_tags(&live.observed.arn, tags).await,
        };
        started(request.client_request_token(&call.token).send().await.called(CONFIGURE)?.update, CONFIGURE)
    }

    async fn progress(&self, scope: &Scope, name: &str, update: &str) -> Result<Progress, Fault> {
        self.update_progress(scope, update, |request| request.nodegroup_name(name)).await
    }

    async fn delete(&self, scope: &Scope, live: &Live<NodeGroup>) -> Result<(), Fault> {
        let delete = self.eks().delete_nodegroup().cluster_name(&scope.cluster).nodegroup_name(&live.id);
        delete.send().await.called("eks:DeleteNodegroup").map(drop)
    }
}
