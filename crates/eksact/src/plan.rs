//! A plan, as its reader and its approver see it.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use eksact_model::{Ports, Scope};
use serde::Serialize;

use crate::{Approval, Change, ClusterId, Error, ErrorKind, Finding, Goal, Hop, PlanOptions, Step, Unlisted};
use crate::{Held, Managed};

/// What it would take to reach a [`Goal`]. Nothing is written until it is [run](Self::run).
///
/// It serialises to what `eksact plan -o json` prints.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Plan {
    /// The cluster that it is for.
    pub cluster: ClusterId,
    /// The AWS account's ID.
    pub account: String,
    /// What is done to each resource, in an order in which it could be done.
    pub changes: Vec<Change>,
    /// The further hops of an upgrade over several versions.
    pub later: Vec<Hop>,
    /// What is live and stays so, although the goal has no place for it.
    pub unlisted: Vec<Unlisted>,
    /// Whether another tool owns the cluster. A destroy then removes only what eksact added to it.
    pub guest: bool,
    /// On a cluster that another tool made, who manages each resource that is not eksact's.
    pub managers: Vec<Managed>,
    /// What the plan would change and another manager holds.
    pub held: Vec<Held>,
    /// What [`PlanOptions::aws_only`] leaves undone.
    pub skipped: Vec<String>,
    /// Warnings and notes. A plan never has errors.
    pub findings: Vec<Finding>,
    /// The changes and the work between them, as a graph.
    pub steps: Vec<Step>,
    /// How long it all typically takes on AWS.
    #[serde(rename = "estimateSeconds", serialize_with = "crate::change::seconds")]
    pub estimate: Duration,
    #[serde(skip)]
    pub(crate) basis: Basis,
}

/// What it takes to plan again. A run goes by this, never by the fields that a caller can edit.
#[derive(Clone)]
pub(crate) struct Basis {
    pub goal: Goal,
    pub options: PlanOptions,
    pub scope: Scope,
    pub ports: Ports,
    pub command_environment: Option<BTreeMap<String, String>>,
    pub planned: eksact_plan::Plan,
}

impl fmt::Debug for Basis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Basis").field("options", &self.options).finish_non_exhaustive()
    }
}

impl Plan {
    /// Whether there is nothing to do.
    pub fn is_empty(&self) -> bool {
        self.basis.planned.steps.is_empty() && self.basis.planned.later.is_empty()
    }

    /// The goal that it reaches.
    pub fn goal(&self) -> &Goal {
        &self.basis.goal
    }

    /// An approval of exactly this plan, to keep for a later run.
    pub fn approval(&self) -> Approval {
        let mut approval = eksact_plan::Approval::of(&self.basis.planned, self.basis.options.prune);
        approval.take = self.basis.goal.taken();
        Approval(approval)
    }

    pub(crate) fn new(basis: Basis) -> Result<Self, Error> {
        let planned = &basis.planned;
        let findings = basis.goal.findings(&planned.findings);
        if planned.has_errors() {
            let message = format!("cannot plan for cluster {}, so nothing was changed", basis.scope.cluster);
            return Err(Error::new(ErrorKind::Refused, message).with(findings));
        }
        let hop = |(version, changes): &(String, Vec<_>)| Hop {
            version: version.clone(),
            changes: changes.iter().map(Change::of).collect(),
        };
        let unlisted = |eksact_plan::Unlisted { kind, name, kept_because }| Unlisted { kind, name, kept_because };
        let held = |held: &eksact_plan::Held| Held {
            resource: Managed::new(&held.key, &held.manager),
            takeable: held.takeable,
        };
        Ok(Self {
            cluster: basis.goal.cluster().clone(),
            account: planned.account.clone(),
            changes: planned.changes().map(Change::of).collect(),
            later: planned.later.iter().map(hop).collect(),
            unlisted: planned.unlisted.iter().cloned().map(unlisted).collect(),
            guest: planned.guest,
            managers: planned.managers.iter().map(|(key, manager)| Managed::new(key, manager)).collect(),
            held: planned.held.iter().map(held).collect(),
            skipped: planned.skipped.iter().map(|work| crate::value::readable(work)).collect(),
            findings,
            steps: Step::all_of(planned),
            estimate: Duration::from_secs(planned.seconds().into()),
            basis,
        })
    }
}
