//! What one generation of a group should be: its launch template, and its node group or Auto Scaling group.

use std::collections::BTreeSet;

use eksact_model::disruption::Nodes;
use eksact_model::resources::nodes::{
    AutoScalingGroup, InstanceMix, LaunchTemplate, NodeGroup, Scaling, TemplateRef, group_tags,
};
use eksact_model::spec::{self, SpotAllocationStrategy, UpdateConfig, UpdateStrategy, WarmPoolConfig, WarmPoolState};
use eksact_model::{Changes, Code, Effect, FieldChange, Finding, Ref, Tags, fit_name};

use super::image::{self, Choice, Source};
use super::launch_resources::LaunchResources;
use super::node_tags::InPlace;
use super::role::NodeRole;
use super::{outlook, pod_limit, template};
use crate::core::outlook::NodeShape;
use crate::resolved::bootstrap::{self, Rendered};
use crate::resolved::cni::Cni;
use crate::resolved::generations::{Compute, Generation};
use crate::resolved::groups::Group;
use crate::resolved::trailing;
use crate::{Observed, PlanBuilder, Planner, Stop};

/// autoscaling:EnableMetricsCollection, less those about warm pools.
const ALL_METRICS: &str = "GroupMinSize GroupMaxSize GroupDesiredCapacity GroupInServiceInstances GroupPendingInstances
    GroupStandbyInstances GroupTerminatingInstances GroupTotalInstances GroupInServiceCapacity GroupPendingCapacity
    GroupStandbyCapacity GroupTerminatingCapacity GroupTotalCapacity";

/// An Auto Scaling group takes 50 tags, of which EKS needs up to six, and our identity five.
const MOST_TAGS_IF_MANAGED: usize = 44;
const MOST_TAGS: usize = 45;

/// What all generations of a group are made from.
pub(super) struct Parts {
    pub role: NodeRole,
    pub launch_resources: LaunchResources,
}

#[derive(Debug, Clone, serde::Serialize, serde::Deserialize)]
pub(crate) enum Wanted {
    Managed(Box<NodeGroup>),
    SelfManaged(Box<AutoScalingGroup>),
}

impl Wanted {
    pub fn scaling(&self) -> Scaling {
        match self {
            Self::Managed(wanted) => wanted.scaling,
            Self::SelfManaged(wanted) => wanted.scaling,
        }
    }

    pub fn scaling_and_tags(&mut self) -> (&mut Scaling, &mut Tags) {
        match self {
            Self::Managed(wanted) => (&mut wanted.scaling, &mut wanted.tags),
            Self::SelfManaged(wanted) => (&mut wanted.scaling, &mut wanted.tags),
        }
    }

    /// The fields that differ from those of a live generation of the same kind.
    pub fn changes_to(&self, cx: &PlanBuilder<'_>, live: &Generation<'_>) -> Vec<FieldChange> {
        match (self, live.compute) {
            (Self::Managed(wanted), Compute::Managed(live)) => cx.compare(&**wanted, live).fields,
            (Self::SelfManaged(wanted), Compute::SelfManaged(live)) => cx.compare(&**wanted, live).fields,
            _ => Vec::new(),
        }
    }
}

pub(super) struct Blueprint {
    pub nodes: Nodes,
    /// `None` with the user's own.
    pub template: Option<LaunchTemplate>,
    pub wanted: Wanted,
    /// `None` if every node is to come from a new template version, or from a template that is not ours.
    pub tags_in_place: Option<InPlace>,
    pub size: u32,
    pub shape: NodeShape,
    pub remarks: Vec<Finding>,
}

impl Group<'_> {
    /// Whether a managed group's template names the image, so that EKS adds no bootstrap of its own.
    pub(super) fn sets_image_id(&self) -> bool {
        self.own_template.map_or(bootstrap::needs_image_id(self.spec, self.family), |own| own.data.image.is_some())
    }

    /// EKS wants a Capacity Block's type in the template (EKS User Guide, "Create a managed node group with Capacity Blocks").
    pub(super) fn has_type_in_template(&self) -> bool {
        let in_own = self.own_template.is_some_and(|own| own.data.instance_type.is_some());
        in_own || !self.managed || self.spec.instance_market_options.is_some()
    }

    pub(super) fn type_names(&self) -> Vec<String> {
        self.instance_types.iter().map(|known| known.name.clone()).collect()
    }

    fn suspended_processes(&self) -> Option<BTreeSet<String>> {
        Some(self.spec.asg_suspend_processes.as_ref()?.iter().map(ToString::to_string).collect())
    }
}

/// The tag by which Kubernetes and the autoscaler tell that something is the cluster's.
pub(super) fn membership_tag(cx: &Observed<'_>) -> (String, String) {
    (format!("kubernetes.io/cluster/{}", cx.scope.cluster), "owned".to_owned())
}

impl Blueprint {
    pub fn draw(
        cx: &Planner<'_>,
        group: &Group<'_>,
        parts: &Parts,
        cni: &Cni,
        name: &str,
        source: Source<'_, '_>,
    ) -> Result<Self, Stop> {
        let mut remarks = Vec::new();
        let image = image::choose(cx, group, source, &mut remarks)?;
        let live = match source {
            Source::Itself(live) => Some(live),
            Source::Predecessor(_) => None,
        };
        let mut rendered = bootstrap::render_in(
            cx,
            &bootstrap::Input {
                scope: cx.scope,
                spec: group.spec,
                path: &group.path,
                managed: group.managed,
                family: group.family,
                generation: name,
                image_id: !matches!(image, Choice::ByEks { .. }),
                version: live.and_then(|live| trailing::kept_version(cx, live)).unwrap_or(cx.version),
                max_pods: cni.max_pods(group),
                node_stamp: cni.node_stamp(group).as_deref(),
            },
        );
        remarks.append(&mut rendered.findings);

        let mut tags_in_place = None;
        let (template, launch_template) = match group.own_template.zip(group.spec.launch_template.as_ref()) {
            Some((own, stated)) => (None, TemplateRef { id: stated.id.clone(), version: own.number.clone() }),
            None => {
                let mut data =
                    template::launch_data(cx, group, parts, name, source, &image, rendered.user_data.clone());
                tags_in_place = live.and_then(|live| InPlace::keep_version(cx, &mut data, &image, live));
                // A version that says what is wanted stays in use, even if someone has added a later one.
                let in_use = live.filter(|live| live.launch == Some(&cx.filled(&data))).and_then(Generation::template);
                let link = Ref::<LaunchTemplate>::new(name);
                let version = in_use.map_or_else(|| link.get(LaunchTemplate::VERSION), |used| used.version.clone());
                let name = fit_name(&AutoScalingGroup::name_for(cx.scope, name), 128);
                (Some(LaunchTemplate { name, data, tags: group.tags(cx) }), TemplateRef { id: link.id(), version })
            }
        };

        // A generation that takes over from a larger one grows to its size first.
        let takes_over = live.is_some_and(|live| live.size() < group.live_size);
        let scaling = Scaling { resize: live.is_some() && (group.scaling.resize || takes_over), ..group.scaling };
        let draft = Draft { group, name, role: &parts.role.arn, rendered: &rendered, scaling, launch_template };
        let auto_scaling_tags = draft.auto_scaling_tags(cx, &mut remarks);
        let mut wanted = if group.managed {
            Wanted::Managed(Box::new(draft.managed(cx, image, auto_scaling_tags)))
        } else {
            Wanted::SelfManaged(Box::new(draft.self_managed(cx, auto_scaling_tags)))
        };
        remarks.extend(unfit_for_warm_pool(group, &wanted));
        if let Some((key, value)) = live.and_then(|live| live.tags().get_key_value(group_tags::FULL_SIZE)) {
            wanted.scaling_and_tags().1.insert(key.clone(), value.clone());
        }
        if let Some(tags) = &tags_in_place {
            tags.propagate(&mut wanted);
        }
        let size = live.map_or(group.size, |live| scaling.size_for(&live.scaling()));
        let shape = outlook::shape(group, Some(cni), &rendered);
        remarks.extend(pod_limit::leaves_no_room(group, &shape.reserved));
        Ok(Self {
            nodes: Nodes { generation: name.to_owned(), managed: group.managed, members: None },
            template,
            wanted,
            tags_in_place,
            size,
            shape,
            remarks,
        })
    }

    /// Why the live generation cannot be edited into this. Empty if it can.
    pub fn obstacles(
        &self,
        cx: &PlanBuilder<'_>,
        group: &Group<'_>,
        parts: &Parts,
        live: &Generation<'_>,
    ) -> Vec<FieldChange> {
        let mut changes = Changes::<()>::default();
        let kind = |managed| if managed { "managed" } else { "self-managed" };
        changes.field("kind", kind(group.managed), kind(live.is_managed())).replace();
        changes.field("amiFamily", &Some(group.family), &live.family()).replace();
        if let (Wanted::SelfManaged(wanted), Compute::SelfManaged(is)) = (&self.wanted, live.compute) {
            changes.field("role", &Some(cx.filled(&parts.role.arn).as_str()), &live.role()).replace();
            if live.is_behind_load_balancers() && group.live_size > 0 {
                let is_current = wanted.launch_template.version == is.spec.launch_template.version;
                let reason = "a roll would take nodes out of their load balancers before their successors are Ready";
                changes
                    .field("launchSettings", if is_current { "live" } else { "changed" }, "live")
                    .because(reason)
                    .replace();
            }
            let is_mixed = wanted.instances_distribution.is_some() || is.spec.instances_distribution.is_some();
            if !is_mixed && live.launch.is_some() {
                changes.field("instanceTypes", &group.type_names(), &live.instance_types()).replace();
            }
        }
        changes.fields.extend(self.wanted.changes_to(cx, live));
        changes.fields.retain(|field| field.effect >= Effect::Replace);
        changes.fields
    }
}

/// EKS User Guide, "Decrease latency for applications with long boot times using warm pools".
fn unfit_for_warm_pool(group: &Group<'_>, wanted: &Wanted) -> Option<Finding> {
    let Wanted::Managed(wanted) = wanted else { return None };
    let pool = wanted.warm_pool_config.as_ref().filter(|pool| pool.enabled != Some(false))?;
    let what = match pool.pool_state {
        _ if wanted.capacity_type == "SPOT" => "Spot instances",
        _ if wanted.ami_type.is_none() => "an image that its launch template names, as kubelet settings need too",
        Some(WarmPoolState::Hibernated) if group.family.is_bottlerocket() => "Bottlerocket in the state HIBERNATED",
        _ => return None,
    };
    let finding = Finding::error(Code::ConflictingFields, format!("EKS gives no warm pool to a group with {what}"));
    Some(
        finding
            .about(&group.spec.name)
            .at(group.path.key("warmPoolConfig"))
            .remedy("set warmPoolConfig.enabled: false"),
    )
}

pub(super) struct Draft<'d> {
    pub group: &'d Group<'d>,
    pub name: &'d str,
    pub role: &'d str,
    pub rendered: &'d Rendered,
    pub scaling: Scaling,
    pub launch_template: TemplateRef,
}

impl Draft<'_> {
    fn tags(&self, cx: &PlanBuilder<'_>) -> Tags {
        let mut tags = self.group.tags(cx);
        tags.insert(group_tags::FAMILY.to_owned(), self.group.family.to_string());
        tags.extend(self.group.applied_capacity.map(|size| (group_tags::DESIRED.to_owned(), size.to_string())));
        tags
    }

    pub fn auto_scaling_tags(&self, cx: &PlanBuilder<'_>, remarks: &mut Vec<Finding>) -> Tags {
        let (group, spec) = (self.group, self.group.spec);
        let mut tags = group.user_tags(cx);
        let mut tell_autoscaler =
            |key: &str, value: String| tags.insert(format!("k8s.io/cluster-autoscaler/{key}"), value);
        // Cluster Autoscaler's README for AWS, "Auto-Discovery Setup".
        if spec.propagate_asg_tags == Some(true) {
            for (key, value) in &self.rendered.labels {
                tell_autoscaler(&format!("node-template/label/{key}"), value.clone());
            }
            for taint in &self.rendered.taints {
                tell_autoscaler(
                    &format!("node-template/taint/{}", taint.key),
                    format!("{}:{}", taint.value, taint.effect),
                );
            }
        }
        if !group.managed {
            if spec.iam.as_ref().and_then(|iam| iam.with_addon_policies.as_ref()?.auto_scaler) == Some(true) {
                tell_autoscaler("enabled", "true".to_owned());
                tell_autoscaler(&cx.scope.cluster, "owned".to_owned());
            }
            tags.extend(self.tags(cx));
            tags.extend([membership_tag(cx), (group_tags::ROLE.to_owned(), self.role.to_owned())]);
        }
        let room = if group.managed { MOST_TAGS_IF_MANAGED } else { MOST_TAGS };
        let too_many = (tags.len() > room).then(|| format!("{} tags, and there is room for {room}", tags.len()));
        let too_long =
            tags.keys().find(|key| key.len() > 128).map(|key| format!("the tag {key}, of over 128 characters"));
        if let Some(problem) = too_many.or(too_long) {
            let finding = Finding::error(Code::InvalidValue, format!("the Auto Scaling group would have {problem}"));
            remarks.push(
                finding.at(group.path.key("propagateASGTags")).remedy("use fewer or shorter tags, labels and taints"),
            );
        }
        tags
    }

    fn subnets(&self) -> BTreeSet<String> {
        self.group.subnets.iter().map(|subnet| subnet.id.clone()).collect()
    }

    pub fn managed(self, cx: &PlanBuilder<'_>, image: Choice, auto_scaling_tags: Tags) -> NodeGroup {
        let (group, spec) = (self.group, self.group.spec);
        let (ami_type, version, release_version) = match image {
            Choice::ByEks { ami_type, version, release } => (Some(ami_type), Some(version), release),
            Choice::Official { .. } | Choice::Own { .. } => (None, None, None),
        };
        let capacity_type = match spec {
            spec::NodeGroup { instance_market_options: Some(_), .. } => "CAPACITY_BLOCK",
            spec::NodeGroup { spot: Some(true), .. } => "SPOT",
            _ => "ON_DEMAND",
        };
        let live = group.generations.iter().find_map(|live| match live.compute {
            Compute::Managed(live) => Some(&live.spec),
            Compute::SelfManaged(_) => None,
        });
        let update_config = update_config(spec.update_config.clone().unwrap_or_default(), live);
        // A successor gets its predecessor's.
        let pool = spec.warm_pool_config.as_ref().or(live.and_then(|live| live.warm_pool_config.as_ref()));
        let mut node_repair_config = spec.node_repair_config.clone().unwrap_or_default();
        node_repair_config.enabled.get_or_insert(false);
        node_repair_config.node_repair_config_overrides.take_if(|overrides| overrides.is_empty());
        NodeGroup {
            name: self.name.to_owned(),
            instance_types: if group.has_type_in_template() { Vec::new() } else { group.type_names() },
            capacity_type: capacity_type.to_owned(),
            scaling: self.scaling,
            ami_type,
            version,
            release_version,
            force_roll: false,
            role: self.role.to_owned(),
            subnets: self.subnets(),
            labels: self.rendered.api_labels.clone(),
            taints: self.rendered.api_taints.iter().cloned().collect(),
            update_config,
            warm_pool_config: pool.map(WarmPoolConfig::in_full),
            node_repair_config,
            suspended_processes: group.suspended_processes(),
            auto_scaling_tags,
            propagate_at_launch: BTreeSet::new(),
            tags: self.tags(cx),
            launch_template: Some(self.launch_template),
        }
    }

    pub fn self_managed(self, cx: &Observed<'_>, tags: Tags) -> AutoScalingGroup {
        let (group, spec) = (self.group, self.group.spec);
        let mix =
            spec.instances_distribution.clone().or_else(|| spec.instance_selector.as_ref().map(|_| Default::default()));
        let metrics = spec.asg_metrics_collection.iter().flatten().flat_map(|collection| {
            let stated = collection.metrics.clone().filter(|metrics| !metrics.is_empty());
            stated.unwrap_or_else(|| ALL_METRICS.split_whitespace().map(str::to_owned).collect())
        });
        AutoScalingGroup {
            name: AutoScalingGroup::name_for(cx.scope, self.name),
            scaling: self.scaling,
            capacity_rebalance: mix.as_ref().is_some_and(|mix| mix.capacity_rebalance == Some(true)),
            // The defaults are those of autoscaling:InstancesDistribution.
            instances_distribution: mix.map(|mix| {
                let strategy = mix.spot_allocation_strategy.unwrap_or(SpotAllocationStrategy::LowestPrice);
                InstanceMix {
                    instance_types: group.type_names(),
                    on_demand_base: mix.on_demand_base_capacity.unwrap_or(0),
                    on_demand_percentage: mix.on_demand_percentage_above_base_capacity.unwrap_or(100),
                    spot_strategy: strategy.to_string(),
                    spot_pools: (strategy == SpotAllocationStrategy::LowestPrice)
                        .then(|| mix.spot_instance_pools.unwrap_or(2)),
                    max_price: mix.max_price,
                }
            }),
            subnets: self.subnets(),
            max_instance_lifetime: spec.max_instance_lifetime.filter(|seconds| *seconds > 0),
            load_balancers: spec.classic_load_balancer_names.iter().flatten().cloned().collect(),
            target_groups: spec.target_group_arns.iter().flatten().cloned().collect(),
            suspended_processes: group.suspended_processes().unwrap_or_default(),
            metrics: metrics.collect(),
            propagate_at_launch: BTreeSet::new(),
            tags,
            launch_template: self.launch_template,
        }
    }
}

/// What EKS is told of a managed group's `updateConfig`. The strategy is sticky.
pub(crate) fn update_config(stated: UpdateConfig, live: Option<&NodeGroup>) -> UpdateConfig {
    let strategy = stated.update_strategy.or(live.and_then(|live| live.update_config.update_strategy));
    let has_limit = stated.max_unavailable.or(stated.max_unavailable_percentage).is_some();
    UpdateConfig {
        update_strategy: strategy.filter(|strategy| *strategy != UpdateStrategy::Default),
        max_surge: None,
        ..if has_limit { stated } else { UpdateConfig::ONE_AT_A_TIME }
    }
}
