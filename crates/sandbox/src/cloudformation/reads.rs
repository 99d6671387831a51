//! Reading stacks.

use serde_json::{Value, json};

use super::{Resource, Stack, invalid, parameters};
use crate::error::AwsResult;
use crate::operation::{Call, Operation};
use crate::wire::{Page, iso, tag_list};

pub const OPERATIONS: &[Operation] = &[
    Operation::read("DescribeStacks", describe),
    Operation::read("ListStacks", list),
    Operation::read("GetTemplate", get_template),
    Operation::read("ListStackResources", list_resources),
    Operation::read("DescribeStackResources", describe_resources),
    Operation::read("ListImports", list_imports),
];

/// None of these calls takes a page size.
fn read_page(call: &Call) -> AwsResult<Page> {
    Page::read(&call.params, "", "NextToken", 0..=0, 5)
}

fn summary(stack: &Stack) -> Value {
    json!({
        "StackId": stack.id, "StackName": stack.name, "StackStatus": stack.status, "StackStatusReason": stack.reason,
        "CreationTime": iso(stack.created_at), "ParentId": stack.parent, "RootId": stack.parent,
    })
}

/// Termination protection shows only when a stack is asked for by name: the harsher reading, since a list may leave it out.
fn describe(call: Call) -> AwsResult<Value> {
    let (name, page) = (call.params.get::<String>("StackName")?, read_page(&call)?);
    let state = call.open()?.cloudformation;
    let stacks = match &name {
        Some(name) => vec![&*state.stack(name)?],
        None => state.live().collect(),
    };
    let (stacks, next) = page.cut(stacks, |stack| stack.id.clone());
    let shown = stacks.into_iter().map(|stack| {
        let outputs = stack
            .outputs()
            .map(|(key, value, export)| json!({"OutputKey": key, "OutputValue": value, "ExportName": export}));
        let mut shown = summary(stack);
        shown["Description"] = json!(stack.template.section("Description").as_str());
        shown["Parameters"] = parameters::render(&stack.arguments);
        shown["Capabilities"] = json!(stack.template.capabilities().get(..1));
        shown["EnableTerminationProtection"] = json!(name.as_ref().map(|_| stack.protected));
        (shown["Tags"], shown["Outputs"]) = (tag_list(&stack.tags), outputs.collect());
        shown
    });
    Ok(json!({"Stacks": shown.collect::<Value>(), "NextToken": next}))
}

/// Deleted stacks are listed too.
fn list(call: Call) -> AwsResult<Value> {
    let (statuses, page) = (call.params.list::<String>("StackStatusFilter")?, read_page(&call)?);
    let stacks = call.open()?.cloudformation.stacks.iter();
    let stacks = stacks.filter(|stack| statuses.is_empty() || statuses.iter().any(|status| status == stack.status));
    let (stacks, next) = page.cut(stacks.collect(), |stack| stack.id.clone());
    Ok(json!({"StackSummaries": stacks.into_iter().map(summary).collect::<Value>(), "NextToken": next}))
}

fn get_template(call: Call) -> AwsResult<Value> {
    let name: String = call.params.need("StackName")?;
    call.params.choice("TemplateStage", &["Original", "Processed"])?;
    Ok(json!({"TemplateBody": call.open()?.cloudformation.stack(&name)?.template.text}))
}

fn render_resource(stack: &Stack, (logical_id, resource): (&String, &Resource), time: &str) -> Value {
    json!({
        "LogicalResourceId": logical_id, "PhysicalResourceId": resource.physical_id, "ResourceType": resource.kind,
        "ResourceStatus": resource.status, "ResourceStatusReason": resource.reason, time: iso(stack.created_at),
    })
}

fn list_resources(call: Call) -> AwsResult<Value> {
    let (name, page): (String, _) = (call.params.need("StackName")?, read_page(&call)?);
    let stack = &*call.open()?.cloudformation.stack(&name)?;
    let (resources, next) = page.cut(stack.resources.iter().collect(), |(logical_id, _)| (*logical_id).clone());
    let shown = resources.into_iter().map(|resource| render_resource(stack, resource, "LastUpdatedTimestamp"));
    Ok(json!({"StackResourceSummaries": shown.collect::<Value>(), "NextToken": next}))
}

/// Given one resource's physical ID, this describes its whole stack.
fn describe_resources(call: Call) -> AwsResult<Value> {
    let physical_id = call.params.get::<String>("PhysicalResourceId")?;
    let name: Option<String> = if physical_id.is_some() { None } else { Some(call.params.need("StackName")?) };
    let state = call.open()?.cloudformation;
    let holder = state.live().find(|it| it.resources.values().any(|it| Some(&it.physical_id) == physical_id.as_ref()));
    let name = name.or(holder.map(|stack| stack.id.clone()));
    let name = name.ok_or_else(|| invalid(format!("Stack for {} does not exist", physical_id.unwrap_or_default())))?;
    let stack = &*state.stack(&name)?;
    let shown = stack.resources.iter().map(|resource| {
        let mut shown = render_resource(stack, resource, "Timestamp");
        (shown["StackName"], shown["StackId"]) = (json!(stack.name), json!(stack.id));
        shown
    });
    Ok(json!({"StackResources": shown.collect::<Value>()}))
}

fn list_imports(call: Call) -> AwsResult<Value> {
    let export: String = call.params.need("ExportName")?;
    match &call.open()?.cloudformation.importers(&export)[..] {
        [] => Err(invalid(format!("Export '{export}' is not imported by any stack."))),
        stacks => Ok(json!({"Imports": stacks})),
    }
}
