use async_trait::async_trait;
use aws_sdk_autoscaling::types::{
    self, InstancesDistribution, LaunchTemplate, LaunchTemplateOverrides, LaunchTemplateSpecification,
    MixedInstancesPolicy,
};
use eksact_model::adoption::ListSelfManagedGroups;
use eksact_model::disruption::{ListGroupInstances, TerminateInstance};
use eksact_model::resources::nodes::{AutoScalingGroup, AutoScalingGroupEdit, InstanceMix, Scaling, TemplateRef};
use eksact_model::{Call, Driver, Fault, FaultClass, Handler, Live, Scope, Started, Status, tags};

use super::auto_scaling::{DESCRIBE, EKS_GROUP, propagated, suspended, tags_of, template_of, to_tags};
use super::{count, members, signed};
use crate::Aws;
use crate::fault::{Called, required};

fn read(group: &types::AutoScalingGroup) -> Result<Live<AutoScalingGroup>, Fault> {
    let name = required(group.auto_scaling_group_name.clone(), DESCRIBE, "AutoScalingGroupName")?;
    let tags = tags_of(group);
    let template = template_of(group);
    let subnets = group.vpc_zone_identifier().unwrap_or_default().split(',').map(str::trim);
    let spec = AutoScalingGroup {
        name: name.clone(),
        scaling: Scaling {
            min_size: required(count(group.min_size), DESCRIBE, "MinSize")?,
            max_size: required(count(group.max_size), DESCRIBE, "MaxSize")?,
            desired_capacity: required(count(group.desired_capacity), DESCRIBE, "DesiredCapacity")?,
            resize: false,
        },
        launch_template: TemplateRef {
            id: template.and_then(|template| template.launch_template_id.clone()).unwrap_or_default(),
            version: template.and_then(|template| template.version()).unwrap_or("$Default").to_owned(),
        },
        instances_distribution: group.mixed_instances_policy().map(read_mix),
        capacity_rebalance: group.capacity_rebalance == Some(true),
        subnets: subnets.filter(|id| !id.is_empty()).map(str::to_owned).collect(),
        max_instance_lifetime: count(group.max_instance_lifetime).filter(|seconds| *seconds > 0),
        load_balancers: group.load_balancer_names().iter().cloned().collect(),
        target_groups: group.target_group_arns().iter().cloned().collect(),
        suspended_processes: suspended(group),
        metrics: group.enabled_metrics().iter().filter_map(|enabled| enabled.metric.clone()).collect(),
        propagate_at_launch: propagated(group),
        tags: tags.clone(),
    };
    // It has a status only while it is being deleted (autoscaling:AutoScalingGroup).
    let status = if group.status.is_some() { Status::Deleting } else { Status::Ready };
    let observed = group.instances().iter().filter_map(|instance| instance.instance_id.clone()).collect();
    Ok(Live { id: name, spec, observed, tags, status })
}

fn read_mix(policy: &MixedInstancesPolicy) -> InstanceMix {
    let overrides = policy.launch_template().map(LaunchTemplate::overrides).unwrap_or_default();
    let shares = policy.instances_distribution.clone().unwrap_or_else(|| InstancesDistribution::builder().build());
    let spot_strategy = shares.spot_allocation_strategy.unwrap_or_else(|| "lowest-price".to_owned());
    InstanceMix {
        instance_types: overrides.iter().filter_map(|entry| entry.instance_type.clone()).collect(),
        on_demand_base: count(shares.on_demand_base_capacity).unwrap_or(0),
        on_demand_percentage: count(shares.on_demand_percentage_above_base_capacity).unwrap_or(100),
        spot_pools: (spot_strategy == "lowest-price").then(|| count(shares.spot_instance_pools).unwrap_or(2)),
        spot_strategy,
        max_price: shares.spot_max_price.and_then(|price| price.parse().ok()),
    }
}

/// A group names its template either directly or inside its mixed instances policy.
fn launch(wanted: &AutoScalingGroup) -> (Option<LaunchTemplateSpecification>, Option<MixedInstancesPolicy>) {
    let TemplateRef { id, version } = &wanted.launch_template;
    let template = LaunchTemplateSpecification::builder().launch_template_id(id).version(version).build();
    let Some(mix) = &wanted.instances_distribution else { return (Some(template), None) };
    let overrides =
        mix.instance_types.iter().map(|name| LaunchTemplateOverrides::builder().instance_type(name).build());
    let template =
        LaunchTemplate::builder().launch_template_specification(template).set_overrides(Some(overrides.collect()));
    let shares = InstancesDistribution::builder()
        .on_demand_base_capacity(signed(mix.on_demand_base))
        .on_demand_percentage_above_base_capacity(signed(mix.on_demand_percentage))
        .spot_allocation_strategy(&mix.spot_strategy)
        .set_spot_instance_pools(mix.spot_pools.map(signed))
        .set_spot_max_price(mix.max_price.map(|price| price.to_string()));
    (
        None,
        Some(
            MixedInstancesPolicy::builder()
                .launch_template(template.build())
                .instances_distribution(shares.build())
                .build(),
        ),
    )
}

impl Aws {
    async fn update_settings(&self, live: &AutoScalingGroup, wanted: &AutoScalingGroup) -> Result<(), Fault> {
        let (template, mix) =
            if wanted.launch_template == live.launch_template { (None, None) } else { launch(wanted) };
        // Left out, the size stays as the autoscaler has it, and Auto Scaling moves it within the bounds.
        let size = wanted.scaling.resize.then_some(wanted.scaling.desired_capacity);
        let lifetime = (wanted.max_instance_lifetime != live.max_instance_lifetime)
            .then(|| wanted.max_instance_lifetime.unwrap_or(0));
        let update = self
            .autoscaling()
            .update_auto_scaling_group()
            .auto_scaling_group_name(&live.name)
            .min_size(signed(wanted.scaling.min_size))
            .max_size(signed(wanted.scaling.max_size))
            .set_desired_capacity(size.map(signed))
            .set_launch_template(template)
            .set_mixed_instances_policy(mix)
            .capacity_rebalance(wanted.capacity_rebalance)
            .set_max_instance_lifetime(lifetime.map(signed));
        update.send().await.called("autoscaling:UpdateAutoScalingGroup").map(drop)
    }
}

#[async_trait]
impl Driver<AutoScalingGroup> for Aws {
    async fn list(&self, scope: &Scope) -> Result<Vec<Live<AutoScalingGroup>>, Fault> {
        self.auto_scaling_groups_of(scope, tags::CLUSTER).await?.iter().map(read).collect()
    }

    async fn get(&self, _: &Scope, name: &str) -> Result<Option<Live<AutoScalingGroup>>, Fault> {
        self.auto_scaling_group(name).await?.as_ref().map(read).transpose()
    }

    async fn create(&self, call: &Call, wanted: &AutoScalingGroup) -> Result<String, Fault> {
        let (template, mix) = launch(wanted);
        let create = self
            .autoscaling()
            .create_auto_scaling_group()
            .auto_scaling_group_name(&wanted.name)
            .min_size(signed(wanted.scaling.min_size))
            .max_size(signed(wanted.scaling.max_size))
            .desired_capacity(signed(wanted.scaling.desired_capacity))
            .set_launch_template(template)
            .set_mixed_instances_policy(mix)
            .set_vpc_zone_identifier(members(&wanted.subnets).map(|ids| ids.join(",")))
            .set_capacity_rebalance(wanted.capacity_rebalance.then_some(true))
            .set_max_instance_lifetime(wanted.max_instance_lifetime.map(signed))
            .set_load_balancer_names(members(&wanted.load_balancers))
            .set_target_group_arns(members(&wanted.target_groups))
            .set_tags(Some(to_tags(&wanted.name, &call.tags(&wanted.tags), &wanted.propagate_at_launch)));
        create.send().await.called("autoscaling:CreateAutoScalingGroup").map(|_| wanted.name.clone())
    }

    async fn edit(
        &self,
        _: &Call,
        live: &Live<AutoScalingGroup>,
        wanted: &AutoScalingGroup,
        edit: &AutoScalingGroupEdit,
    ) -> Result<Started, Fault> {
        use AutoScalingGroupEdit as Edit;
        macro_rules! send {
            ($operation:ident . $list:ident ($items:expr) $(. $more:ident ($value:expr))?, $action:literal) => {{
                let request = self.autoscaling().$operation().auto_scaling_group_name(&live.id);
                request.$list(Some($items.clone()))$(.$more($value))?.send().await.called($action).map(|_| Started::Done)
            }};
        }
        match edit {
            Edit::Settings => self.update_settings(&live.spec, wanted).await.map(|()| Started::Done),
            Edit::AttachBalancers(names) => {
                send!(attach_load_balancers.set_load_balancer_names(names), "autoscaling:AttachLoadBalancers")
            }
            Edit::DetachBalancers(names) => {
                send!(detach_load_balancers.set_load_balancer_names(names), "autoscaling:DetachLoadBalancers")
            }
            Edit::AttachTargetGroups(arns) => send!(
                attach_load_balancer_target_groups.set_target_group_arns(arns),
                "autoscaling:AttachLoadBalancerTargetGroups"
            ),
            Edit::DetachTargetGroups(arns) => send!(
                detach_load_balancer_target_groups.set_target_group_arns(arns),
                "autoscaling:DetachLoadBalancerTargetGroups"
            ),
            Edit::EnableMetrics(names) => send!(
                enable_metrics_collection.set_metrics(names).granularity("1Minute"),
                "autoscaling:EnableMetricsCollection"
            ),
            Edit::DisableMetrics(names) => {
                send!(disable_metrics_collection.set_metrics(names), "autoscaling:DisableMetricsCollection")
            }
            Edit::Suspend(processes) => self.suspend(&live.id, processes).await,
            Edit::Resume(processes) => self.resume(&live.id, processes).await,
            Edit::Tags(tags) => self.edit_auto_scaling_tags(&live.id, tags, &wanted.propagate_at_launch).await,
        }
    }

    async fn delete(&self, scope: &Scope, live: &Live<AutoScalingGroup>) -> Result<(), Fault> {
        // An unfinished roll leaves detached instances, which the group would not take with it.
        if let Some(identity) = live.identity() {
            let query = ListGroupInstances { uid: identity.uid, generation: identity.key.name().to_owned() };
            for stray in self.handle(scope, &query).await?.into_iter().filter(|instance| !instance.attached) {
                self.handle(scope, &TerminateInstance(stray.id)).await?;
            }
        }
        let delete =
            self.autoscaling().delete_auto_scaling_group().auto_scaling_group_name(&live.id).force_delete(true);
        match delete.send().await.called("autoscaling:DeleteAutoScalingGroup") {
            Err(fault) if fault.has_code("ValidationError") && fault.message.contains("not found") => {
                Err(Fault { class: FaultClass::NotFound, ..fault })
            }
            reply => reply.map(drop),
        }
    }
}

#[async_trait]
impl Handler<ListSelfManagedGroups> for Aws {
    async fn handle(&self, scope: &Scope, _: &ListSelfManagedGroups) -> Result<Vec<Live<AutoScalingGroup>>, Fault> {
        let tagged =
            types::Filter::builder().name("tag-key").values(format!("kubernetes.io/cluster/{}", scope.cluster)).build();
        let pages = self.autoscaling().describe_auto_scaling_groups().filters(tagged).into_paginator();
        let groups = pages.items().send().try_collect().await.called(DESCRIBE)?;
        groups.iter().filter(|group| !tags_of(group).contains_key(EKS_GROUP)).map(read).collect()
    }
}
