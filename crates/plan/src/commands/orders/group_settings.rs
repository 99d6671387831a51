//! `set labels`, `unset labels` and `update nodegroup`: what EKS changes on a managed group with no new nodes.

use std::collections::BTreeMap;

use eksact_model::spec::UpdateConfig;
use eksact_model::{Code, Facts, FieldPath, Finding, Scope};

use crate::commands::group_verbs::{find, plan, want_without_roll};
use crate::core::outlook::{Fate, Outlook};
use crate::features::groups::blueprint::{self, Wanted};
use crate::features::groups::inherited::as_it_is;
use crate::resolved::generations::Generation;
use crate::{Options, Plan, PlanBuilder, Stop};

/// Changes to one group. All else stays as it is.
#[derive(Debug, Clone, Default)]
pub struct GroupSettings {
    pub name: String,
    /// A label with no value is taken off.
    pub labels: BTreeMap<String, Option<String>>,
    pub update_config: Option<UpdateConfig>,
}

pub fn set_group_settings(scope: &Scope, facts: &Facts, options: &Options, requests: &[GroupSettings]) -> Plan {
    plan(scope, facts, options, |cx, live| {
        let planned: Vec<_> = requests.iter().map(|request| set(cx, live, request)).collect();
        planned.into_iter().collect()
    })
}

fn set(cx: &mut PlanBuilder<'_>, all: &[Generation<'_>], request: &GroupSettings) -> Result<Outlook, Stop> {
    let live = find(cx, all, &request.name)?;
    let Wanted::Managed(mut group) = as_it_is(live) else {
        let finding = Finding::error(Code::UnsupportedField, format!("{} is self-managed", live.group));
        return cx.refuse(finding.about(&live.group).remedy("edit the cluster's file and apply it"));
    };
    for (key, value) in &request.labels {
        match value {
            Some(value) => group.labels.insert(key.clone(), value.clone()),
            None => group.labels.remove(key),
        };
    }
    if let Some(stated) = &request.update_config {
        group.update_config = blueprint::update_config(stated.clone(), Some(&group));
    }
    let (wanted, origin) = (Wanted::Managed(group), FieldPath::default());
    want_without_roll(cx, live, &wanted)?;
    Ok(live.outlook_as(&wanted, Fate::Stays, &origin))
}
