//! Updates: the only sure way to learn how a change ended, since a failed one also leaves its resource ACTIVE.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::errors::{Issue, in_use, invalid, not_found};
use super::request::{Listing, on_cluster};
use crate::cloud::Cloud;
use crate::error::AwsResult;
use crate::operation::Call;
use crate::wire::{Params, epoch};

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Subject {
    Cluster,
    Nodegroup(String),
    Addon(String),
    Capability(String),
}

/// An update's `params`, as pairs of eks:UpdateParamType and value.
pub(super) type Changes = Vec<(&'static str, String)>;

struct Update {
    subject: Subject,
    kind: &'static str,
    changes: Changes,
    created_at: Timestamp,
    outcome: Option<Result<(), Issue>>,
}

impl Update {
    fn json(&self, id: &str) -> Value {
        let (status, issue) = match &self.outcome {
            None => ("InProgress", None),
            Some(Ok(())) => ("Successful", None),
            Some(Err(issue)) => ("Failed", Some(issue)),
        };
        let errors =
            issue.map(|it| json!({"errorCode": it.code, "errorMessage": it.message, "resourceIds": it.resources}));
        let params: Vec<_> = self.changes.iter().map(|(kind, value)| json!({"type": kind, "value": value})).collect();
        json!({"update": {
            "id": id,
            "status": status,
            "type": self.kind,
            "params": params,
            "createdAt": epoch(self.created_at),
            "errors": errors.as_slice(),
        }})
    }
}

#[derive(Default)]
pub(super) struct Updates(BTreeMap<String, Update>);

impl Updates {
    /// Records an update as in progress, and returns the operation's answer.
    pub(super) fn begin(&mut self, cloud: &mut Cloud, subject: Subject, kind: &'static str, changes: Changes) -> Value {
        let id = cloud.ids.uuid();
        let update = Update { subject, kind, changes, created_at: cloud.now, outcome: None };
        let answer = update.json(&id);
        self.0.insert(id, update);
        answer
    }

    /// Ends the subject's running update, if it has one.
    pub(super) fn end(&mut self, subject: &Subject, outcome: Result<(), Issue>) {
        if let Some(update) = self.0.values_mut().find(|it| it.subject == *subject && it.outcome.is_none()) {
            update.outcome = Some(outcome);
        }
    }

    pub(super) fn age(&mut self, by: SignedDuration) {
        for update in self.0.values_mut() {
            update.created_at = update.created_at.saturating_sub(by).unwrap_or(Timestamp::MIN);
        }
    }

    pub(super) fn forget(&mut self, subject: &Subject) {
        self.0.retain(|_, update| update.subject != *subject);
    }

    /// One update at a time (aws/aws-cdk#33452).
    pub(super) fn refuse_overlap(&self, overlaps: impl Fn(&Subject) -> bool) -> AwsResult<()> {
        let running = self.0.iter().find(|(_, update)| update.outcome.is_none() && overlaps(&update.subject));
        running.map_or(Ok(()), |(id, update)| {
            let subject = match &update.subject {
                Subject::Cluster => "the cluster".to_owned(),
                Subject::Nodegroup(name) => format!("nodegroup {name}"),
                Subject::Addon(name) => format!("addon {name}"),
                Subject::Capability(name) => format!("capability {name}"),
            };
            Err(in_use(format!("Cannot proceed because {subject} currently has update {id} in progress")))
        })
    }
}

fn subject(params: &Params) -> AwsResult<Subject> {
    match (params.get("nodegroupName")?, params.get("addonName")?, params.get("capabilityName")?) {
        (None, None, None) => Ok(Subject::Cluster),
        (Some(name), None, None) => Ok(Subject::Nodegroup(name)),
        (None, Some(name), None) => Ok(Subject::Addon(name)),
        (None, None, Some(name)) => Ok(Subject::Capability(name)),
        _ => Err(invalid("Only one of nodegroupName, addonName and capabilityName can be given")),
    }
}

pub(super) fn list(call: Call) -> AwsResult<Value> {
    let (listing, subject) = (Listing::read(&call.params)?, subject(&call.params)?);
    on_cluster(call, |_, cluster| {
        let ids = cluster.updates.0.iter().filter(|(_, update)| update.subject == subject).map(|(id, _)| id);
        Ok(listing.names("updateIds", ids))
    })
}

/// The update of a node group, add-on or capability is found only with its name (eks:DescribeUpdate).
pub(super) fn describe(call: Call) -> AwsResult<Value> {
    let (id, subject): (String, _) = (call.params.need("updateId")?, subject(&call.params)?);
    on_cluster(call, |_, cluster| {
        let update = cluster.updates.0.get(&id).filter(|update| update.subject == subject);
        Ok(update.ok_or_else(|| not_found(format!("No update found for ID: {id}")))?.json(&id))
    })
}
