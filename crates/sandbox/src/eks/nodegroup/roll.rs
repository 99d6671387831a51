//! A managed roll, phase by phase as in the EKS User Guide, "Understand each phase of node updates".

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::fleet::Member;
use super::launch::Source;
use super::{Nodegroup, Phase};
use crate::autoscaling::{self, Rebalance};
use crate::cloud::{Cloud, Latency};
use crate::eks::Cluster;
use crate::eks::errors::Issue;
use crate::eks::nodes::Outlook;
use crate::eks::plane::{Stall, timeout};
use crate::floor::AFTER_DRAIN;
use crate::kubernetes::Json;

pub(super) struct Roll {
    source: Source,
    minor: u32,
    force: bool,
    starts_at: Timestamp,
    /// The versions of EKS's template before and after, once the roll has begun.
    versions: Option<(String, i64)>,
    /// The instances being drained.
    draining: BTreeMap<String, Stall>,
    /// When each old instance that has been drained is to be ended.
    ends_at: BTreeMap<String, Timestamp>,
    revision: u64,
}

impl Roll {
    pub(super) fn new(source: Source, minor: u32, force: bool, starts_at: Timestamp) -> Self {
        let (draining, ends_at) = Default::default();
        Self { source, minor, force, starts_at, versions: None, draining, ends_at, revision: 0 }
    }

    pub(super) fn advance(mut self: Box<Self>, cloud: &mut Cloud, cluster: &mut Cluster, group: &mut Nodegroup) {
        let outcome = match self.versions {
            None if cloud.now < self.starts_at => None,
            None => {
                self.begin(cloud, cluster, group).err().map(Err).or_else(|| self.versions.is_none().then_some(Ok(())))
            }
            Some((_, target)) => self.replace(cloud, cluster, group, target),
        };
        let Some(outcome) = outcome else {
            group.phase = Phase::Rolling(self);
            return;
        };
        if outcome.is_ok() {
            (group.source, group.minor) = (self.source, self.minor);
        } else {
            self.undo(cloud, cluster, group);
        }
        let scaling = group.scaling;
        if let Some(scaler) = group.scaler(cloud) {
            (scaler.max, scaler.desired, scaler.rebalance) = (scaling.max, scaling.desired, Rebalance::Idle);
        }
        (group.modified_at, group.stall) = (cloud.now, Stall::default());
        let known = |code| ["NodeCreationFailure", "PodEvictionFailure"].contains(&code);
        let outcome =
            outcome.map_err(|it| if known(it.code) { it } else { Issue { code: "NodeCreationFailure", ..it } });
        cluster.updates.end(&group.subject(), outcome);
    }

    /// The setup and scale-up phases. A group that is up to date is left alone.
    fn begin(&mut self, cloud: &mut Cloud, cluster: &Cluster, group: &mut Nodegroup) -> Result<(), Issue> {
        let labels = Nodegroup::image_labels(&self.source);
        let members = group.members(cloud);
        let current = |member: &Member| group.labels_of_version(member.template_version) == labels;
        if labels == Nodegroup::image_labels(&group.source) && members.iter().all(current) {
            return Ok(());
        }
        let before = group.scaler(cloud).map(|scaler| scaler.template_version.clone()).unwrap_or_default();
        self.versions = Some((before, group.publish(cloud, cluster, &self.source)?));
        let zones: BTreeSet<_> = group.subnets.iter().filter_map(|id| Some(&cloud.ec2.subnets.get(id)?.zone)).collect();
        let surges = !members.is_empty() && group.update_config.text("/updateStrategy") != "MINIMAL";
        let surge = if surges { (2 * zones.len()).max(max_unavailable(group)) as i64 } else { 0 };
        // The surge comes at once. Each later batch is launched only when the one before has made room for it.
        let later = members.len().saturating_sub(surge as usize).div_ceil(max_unavailable(group));
        cloud.waits.note_batches(usize::from(surges) + later, members.len().div_ceil(max_unavailable(group)));
        if let Some(scaler) = group.scaler(cloud) {
            scaler.max += surge;
            scaler.desired += surge;
            scaler.rebalance = Rebalance::Paused;
        }
        Ok(())
    }

    /// The upgrade and scale-down phases: old nodes go first, then the surplus, all under their pods' budgets.
    fn replace(
        &mut self,
        cloud: &mut Cloud,
        cluster: &mut Cluster,
        group: &mut Nodegroup,
        target: i64,
    ) -> Option<Result<(), Issue>> {
        let (old, mut new): (Vec<_>, Vec<_>) =
            group.members(cloud).into_iter().partition(|it| it.template_version < target);
        let desired = group.scaler(cloud).map_or(0, |scaler| scaler.desired);
        if let Err(issue) = group.await_nodes(cloud, cluster, &new, desired - old.len() as i64)? {
            return Some(Err(issue));
        }
        let mut surplus = usize::try_from(desired - group.scaling.desired).unwrap_or(0);
        if old.is_empty() && surplus == 0 {
            return Some(Ok(()));
        }
        let leaving: Vec<_> = if old.is_empty() {
            // The guide only says that the desired size goes down, which leaves the choice to Auto Scaling: the fullest
            // zone first. That the emptiest node then goes, and under budgets, is kinder than it promises.
            new.sort_by_cached_key(|it| (!self.draining.contains_key(&it.id), cluster.evictable_pods(&it.id).len()));
            let mut emptiest: Vec<_> = fullest_zone_first(&new).into_iter().map(|it| &it.id).collect();
            emptiest.sort_by_key(|id| !self.draining.contains_key(*id));
            emptiest.truncate(surplus);
            // The choice must hold while its cordons land and pods move, or a node that stays would be left cordoned.
            for id in &emptiest {
                self.draining.entry((*id).clone()).or_default();
            }
            emptiest
        } else {
            fullest_zone_first(&old).into_iter().map(|it| &it.id).collect()
        };
        // Every node is cordoned before any is drained, so that no pod moves twice.
        if leaving.iter().filter(|id| !cluster.cordon(id, true)).count() > 0 {
            return None;
        }
        self.draining.retain(|id, _| leaving.contains(&id));
        let width = if old.is_empty() { surplus } else { max_unavailable(group) };
        for id in &leaving {
            if self.draining.len() < width {
                self.draining.entry((*id).clone()).or_default();
            }
        }

        // Under fast latency, only a cluster in which nothing moves is stuck, so a slow machine fails nothing.
        let revision = cluster.plane.mirror.revision();
        let is_still =
            std::mem::replace(&mut self.revision, revision) == revision && !cluster.nodes.has_slow_pod(cloud.now);
        let stuck = is_still || cloud.latency == Latency::Real;
        // EKS's 15 minutes outlast the disruption controller, and so must the fast figure.
        let timeout = timeout(cloud, 900, if cluster.has_stale_budget() { 150 } else { 5 });
        let mut remaining = leaving.len();
        for (id, stall) in &mut self.draining {
            let pods = if self.ends_at.contains_key(id) { Vec::new() } else { cluster.evictable_pods(id) };
            let given_up = stall.outlasts(timeout, cloud.now, stuck && !pods.is_empty());
            if given_up && !self.force {
                // It names no pod (aws/containers-roadmap#1282).
                let message =
                    format!("Reached max retries while trying to evict pods from nodes in node group {}", group.name);
                return Some(Err(Issue::new("PodEvictionFailure", message).about(cluster.nodes.name(id))));
            }
            // An old node stays 60 s more, so that load balancers stop sending to it.
            let mut ends_at = || *self.ends_at.entry(id.clone()).or_insert_with(|| cloud.deadline(AFTER_DRAIN, 60.0));
            if (pods.is_empty() || given_up) && (old.is_empty() || ends_at() <= cloud.now) {
                // The surge is kept for as long as there are more nodes to replace than it has.
                let shrink = remaining <= surplus;
                (remaining, surplus) = (remaining - 1, surplus - usize::from(shrink));
                terminate(cloud, id, shrink);
            }
            pods.iter().filter(|pod| !pod.is_terminating()).for_each(|pod| cluster.evict(pod));
        }
        None
    }

    /// Goes back to the old template. New nodes that hold workloads stay, in preference to those that hold none.
    fn undo(&self, cloud: &mut Cloud, cluster: &mut Cluster, group: &mut Nodegroup) {
        let Some((before, target)) = &self.versions else { return };
        if let Some(scaler) = group.scaler(cloud) {
            scaler.template_version = before.clone();
        }
        let mut members = group.members(cloud);
        let is_ready = |member: &Member| cluster.nodes.outlook(cloud, &member.id) == Outlook::Ready;
        members.sort_by_cached_key(|it| {
            let pods = cluster.evictable_pods(&it.id).len();
            (self.draining.contains_key(&it.id), is_ready(it), pods, it.template_version < *target)
        });
        let mut leaving = fullest_zone_first(&members);
        leaving.retain(|member| !self.draining.contains_key(&member.id));
        leaving.sort_by_cached_key(|member| (is_ready(member), !cluster.evictable_pods(&member.id).is_empty()));
        let surplus = members.len().saturating_sub(usize::try_from(group.scaling.desired).unwrap_or(0));
        leaving.iter().take(surplus).for_each(|member| terminate(cloud, &member.id, true));
        for member in &members {
            cluster.cordon(&member.id, false);
        }
    }
}

/// In an order of leaving that keeps the zones even, or `AZRebalance` would end more nodes once the roll is over.
/// Among equals, the given order holds.
fn fullest_zone_first(members: &[Member]) -> Vec<&Member> {
    let mut ordered: Vec<_> = members.iter().enumerate().collect();
    ordered
        .sort_by_cached_key(|(at, it)| Reverse(members.iter().skip(*at).filter(|later| later.zone == it.zone).count()));
    ordered.into_iter().map(|(_, member)| member).collect()
}

fn max_unavailable(group: &Nodegroup) -> usize {
    let share =
        group.update_config["maxUnavailablePercentage"].as_i64().map(|share| share * group.scaling.desired / 100);
    usize::try_from(share.or(group.update_config["maxUnavailable"].as_i64()).unwrap_or(1)).unwrap_or(1).max(1)
}

fn terminate(cloud: &mut Cloud, id: &str, shrink: bool) {
    if let Err(error) = autoscaling::terminate_member(cloud, id, shrink) {
        tracing::warn!(%error, id, "a roll could not end an instance");
    }
}
