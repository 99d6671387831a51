//! The policy simulator. Unlike a call, it holds an Allow to its resources and conditions (iam:SimulatePrincipalPolicy).

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::document::texts;
use super::forms::no_such;
use crate::error::{AwsError, AwsResult};
use crate::operation::Call;
use crate::wire::{Page, Params, matches_wildcard};

/// The values of condition keys, whose names ignore case.
type Context = BTreeMap<String, Vec<String>>;

fn read_context(params: &Params) -> AwsResult<Context> {
    let read = |entry: &Params| {
        let (name, _kind): (String, String) = (entry.need("ContextKeyName")?, entry.need("ContextKeyType")?);
        Ok((name.to_lowercase(), entry.need("ContextKeyValues")?))
    };
    params.get::<Vec<Params>>("ContextEntries")?.unwrap_or_default().iter().map(read).collect()
}

fn covers(statement: &Value, resource: &str) -> bool {
    let lists = |element: &Value| texts(element).any(|pattern| matches_wildcard(pattern, resource));
    if statement["NotResource"].is_null() { lists(&statement["Resource"]) } else { !lists(&statement["NotResource"]) }
}

/// A key that the caller did not give fails its condition. So does any operator but these two.
fn holds(statement: &Value, context: &Context, missing: &RefCell<BTreeSet<String>>) -> bool {
    let mut holds = true;
    for (operator, keys) in statement["Condition"].as_object().into_iter().flatten() {
        for (key, allowed) in keys.as_object().into_iter().flatten() {
            let given = context.get(&key.to_lowercase());
            missing.borrow_mut().extend(given.is_none().then(|| key.clone()));
            holds &= given.into_iter().flatten().any(|value| match operator.as_str() {
                "StringEquals" => texts(allowed).any(|allowed| allowed == value),
                "StringLike" => texts(allowed).any(|allowed| matches_wildcard(allowed, value)),
                _ => false,
            });
        }
    }
    holds
}

/// A `deny` fault shows as an explicit denial.
pub(super) fn simulate(call: Call) -> AwsResult<Value> {
    let params = &call.params;
    let (arn, actions): (String, Vec<String>) = (params.need("PolicySourceArn")?, params.need("ActionNames")?);
    let resources = params.short_list::<String>("ResourceArns", 1)?;
    let (context, listing) = (read_context(params)?, Page::read(params, "MaxItems", "Marker", 1..=1000, 100)?);
    let cloud = call.open()?;
    if !arn.contains(":iam::") {
        return Err(AwsError::bad(
            "InvalidInput",
            "Invalid Entity Arn: the ARN must be of a user, group or role, not of a session.",
        ));
    }
    let principal = cloud.iam.principal_by_arn(&arn).ok_or_else(|| no_such("user or role", &arn))?;
    let resource = resources.first().map_or("*", String::as_str);
    let (actions, marker) = listing.cut(actions, String::clone);
    let results = actions.iter().map(|action| {
        let missing = RefCell::default();
        let concerns = |statement: &Value| covers(statement, resource) && holds(statement, &context, &missing);
        let decision = match cloud.iam.verdict(principal, action, &concerns) {
            _ if cloud.faults.denies(action) => "explicitDeny",
            Some(true) => "allowed",
            Some(false) => "explicitDeny",
            None => "implicitDeny",
        };
        json!({
            "EvalActionName": action, "EvalResourceName": resource, "EvalDecision": decision,
            "MissingContextValues": missing.into_inner(),
        })
    });
    Ok(json!({"EvaluationResults": results.collect::<Value>(), "IsTruncated": marker.is_some(), "Marker": marker}))
}
