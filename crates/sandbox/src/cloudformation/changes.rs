//! Updating, protecting and deleting stacks.

use serde_json::{Value, json};

use super::{DELETED, Stack, Template, invalid, plant};
use crate::cloud::{Cloud, Tags};
use crate::error::{AwsResult, refuse};
use crate::operation::{Call, Operation};
use crate::sts::Caller;
use crate::wire::read_tags;

pub const OPERATIONS: &[Operation] = &[
    Operation::transition("UpdateStack", update),
    Operation::write("UpdateTerminationProtection", update_protection),
    Operation::write("DeleteStack", delete),
];

/// A longer template has to come from S3 (cloudformation:UpdateStack).
const LONGEST_BODY: usize = 51_200;

fn check_update(stack: &Stack, template: &Template, tags: Option<&Tags>, capabilities: &[String]) -> AwsResult<()> {
    if !["CREATE_COMPLETE", "UPDATE_COMPLETE"].contains(&stack.status) {
        return Err(invalid(format!("Stack:{} is in {} state and can not be updated.", stack.id, stack.status)));
    }
    let needed = template.capabilities();
    if let Some(first) = needed.first().filter(|_| !capabilities.iter().any(|given| needed.contains(&given.as_str()))) {
        refuse!("InsufficientCapabilitiesException", "Requires capabilities : [{first}]");
    }
    if template.substance() == stack.template.substance() && tags.is_none_or(|tags| *tags == stack.tags) {
        return Err(invalid("No updates are to be performed."));
    }
    let is_changed = |(id, resource): &(&String, &Value)| {
        ["Type", "Properties"].iter().any(|it| resource[it] != stack.template.resource(id)[it])
    };
    match template.resources().find(is_changed) {
        Some((id, _)) => Err(invalid(format!("The sandbox cannot create {id} or change its properties."))),
        None => Ok(()),
    }
}

fn update(call: Call) -> AwsResult<Value> {
    let (params, caller) = (&call.params, call.caller.clone());
    let name: String = params.need("StackName")?;
    let body = if params.flag("UsePreviousTemplate")? {
        None
    } else {
        Some(params.need_text("TemplateBody", 1..=LONGEST_BODY)?)
    };
    let template = body.map(Template::parse).transpose()?;
    let (tags, capabilities) =
        (params.has("Tags").then(|| read_tags(params)).transpose()?, params.list("Capabilities")?);
    params.short_list::<Value>("Parameters", 0)?;
    params.text("ClientRequestToken", 1..=128)?;
    let cloud = &mut call.open()?;
    let stack = cloud.cloudformation.stack(&name)?;
    let template = template.unwrap_or_else(|| stack.template.clone());
    check_update(stack, &template, tags.as_ref(), &capabilities)?;
    stack.status = "UPDATE_IN_PROGRESS";
    let (stack, reply) = (stack.clone(), json!({"StackId": stack.id}));
    cloud.finish("cloudformation:UpdateStack", 15.0, move |cloud| finish_update(cloud, stack, template, tags, caller));
    Ok(reply)
}

/// The template takes over only now. A resource that it drops goes by the policy of the old one.
fn finish_update(cloud: &mut Cloud, mut stack: Stack, template: Template, tags: Option<Tags>, caller: Caller) {
    stack.protected = cloud.cloudformation.stack(&stack.id).map_or(stack.protected, |live| live.protected);
    let dropped = stack.resources.keys().filter(|id| template.resource(id).is_null()).cloned().collect();
    stack.start_removal(cloud, dropped, caller);
    (stack.template, stack.status) = (template, "UPDATE_COMPLETE_CLEANUP_IN_PROGRESS");
    if let Some(tags) = tags {
        stack.tags = tags;
        plant::tag_resources(cloud, &stack);
    }
    stack.store(cloud);
}

fn update_protection(call: Call) -> AwsResult<Value> {
    let (name, protected): (String, bool) =
        (call.params.need("StackName")?, call.params.need("EnableTerminationProtection")?);
    let stack = call.open()?.cloudformation.stack(&name)?;
    if stack.status.starts_with("DELETE") && stack.status != "DELETE_FAILED" {
        return Err(invalid(format!(
            "Termination protection cannot be updated due to stack being in {} state.",
            stack.status
        )));
    }
    stack.protected = protected;
    Ok(json!({"StackId": stack.id}))
}

/// A stack that does not exist is no error.
fn delete(call: Call) -> AwsResult<Value> {
    let (params, caller) = (&call.params, call.caller.clone());
    let (name, retained): (String, Vec<String>) = (params.need("StackName")?, params.list("RetainResources")?);
    params.text("ClientRequestToken", 1..=128)?;
    let cloud = &mut call.open()?;
    let found =
        cloud.cloudformation.stack(&name).ok().filter(|it| ![DELETED, "DELETE_IN_PROGRESS"].contains(&it.status));
    let Some(mut stack) = found.cloned() else { return Ok(Value::Null) };
    if stack.protected {
        return Err(invalid(format!(
            "Stack [{}] cannot be deleted while TerminationProtection is enabled",
            stack.name
        )));
    }
    if stack.status.ends_with("IN_PROGRESS") {
        return Err(invalid(format!("Stack [{}] cannot be deleted while in status {}", stack.name, stack.status)));
    }
    if !retained.is_empty() && stack.status != "DELETE_FAILED" {
        return Err(invalid(
            "When you delete a stack, specify which resources to retain only when the stack is in the DELETE_FAILED state.",
        ));
    }
    // The call succeeds, and the stack goes back to what it was (CloudFormation User Guide, "Get exported outputs").
    let in_use = stack.outputs().filter_map(|(_, _, export)| export).find_map(|export| {
        let importer = *cloud.cloudformation.importers(&export).first()?;
        Some(format!("Delete canceled. Cannot delete export {export} as it is in use by {importer}."))
    });
    if in_use.is_none() {
        let all = stack.resources.keys().filter(|id| !retained.contains(id)).cloned().collect();
        stack.start_removal(cloud, all, caller);
        stack.status = "DELETE_IN_PROGRESS";
    }
    stack.reason = in_use;
    stack.store(cloud);
    Ok(Value::Null)
}
