//! CloudFormation's stacks and change sets.

use async_trait::async_trait;
use aws_sdk_cloudformation::types::{
    self, Capability, ChangeAction, ChangeSetStatus, ChangeSource, EvaluationType, ExecutionStatus, Parameter,
    Replacement, ResourceAttribute, ResourceChange, ResourceChangeDetail, ResourceStatus, StackStatus, TemplateStage,
};
use eksact_model::stacks::{
    ChangeSet, ChangeSetRef, ChangeSetState, CreateChangeSet, DeleteChangeSet, DeleteStack, ExecuteChangeSet,
    FindStack, GetChangeSet, GetStack, GetStackTemplate, ListImporters, ListStackResources, ListStacks, Stack,
    StackResource, UnprotectStack,
};
use eksact_model::{Fault, FaultClass, Handler, Ports, Scope, Tolerate};

use crate::Aws;
use crate::fault::{Called, required};

const DESCRIBE: &str = "cloudformation:DescribeStacks";

pub(crate) fn register(aws: &Aws, ports: &mut Ports) {
    ports.add_handler::<ListStacks>(aws.clone());
    ports.add_handler::<GetStack>(aws.clone());
    ports.add_handler::<FindStack>(aws.clone());
    ports.add_handler::<ListStackResources>(aws.clone());
    ports.add_handler::<GetStackTemplate>(aws.clone());
    ports.add_handler::<ListImporters>(aws.clone());
    ports.add_handler::<GetChangeSet>(aws.clone());
    ports.add_handler::<CreateChangeSet>(aws.clone());
    ports.add_handler::<ExecuteChangeSet>(aws.clone());
    ports.add_handler::<DeleteChangeSet>(aws.clone());
    ports.add_handler::<UnprotectStack>(aws.clone());
    ports.add_handler::<DeleteStack>(aws.clone());
}

/// CloudFormation has one code for every mistake, so "there is none" is told by its words.
fn unless_says<T>(reply: Result<T, Fault>, phrase: &str) -> Result<Option<T>, Fault> {
    match reply {
        Err(fault) if fault.has_code("ValidationError") && fault.message.contains(phrase) => Ok(None),
        reply => reply.map(Some),
    }
}

fn lasting(stacks: Vec<types::Stack>) -> Result<Vec<Stack>, Fault> {
    let read = |stack: types::Stack| {
        Ok(Stack {
            id: required(stack.stack_id.clone(), DESCRIBE, "StackId")?,
            name: required(stack.stack_name.clone(), DESCRIBE, "StackName")?,
            status: required(stack.stack_status(), DESCRIBE, "StackStatus")?.as_str().to_owned(),
            reason: stack.stack_status_reason.clone(),
            tags: stack.tags().iter().filter_map(|tag| tag.key.clone().zip(tag.value.clone())).collect(),
            is_nested: stack.parent_id.is_some(),
            parameters: stack.parameters().iter().filter_map(|parameter| parameter.parameter_key.clone()).collect(),
            exports: stack.outputs().iter().filter_map(|output| output.export_name.clone()).collect(),
            protected: stack.enable_termination_protection == Some(true),
        })
    };
    stacks.into_iter().filter(|stack| stack.stack_status != Some(StackStatus::DeleteComplete)).map(read).collect()
}

#[async_trait]
impl Handler<ListStacks> for Aws {
    async fn handle(&self, _: &Scope, _: &ListStacks) -> Result<Vec<Stack>, Fault> {
        let pages = self.cloudformation().describe_stacks().into_paginator().items().send();
        lasting(pages.try_collect().await.called(DESCRIBE)?)
    }
}

#[async_trait]
impl Handler<GetStack> for Aws {
    async fn handle(&self, _: &Scope, GetStack(id): &GetStack) -> Result<Option<Stack>, Fault> {
        let reply = self.cloudformation().describe_stacks().stack_name(id).send().await.called(DESCRIBE);
        Ok(lasting(unless_says(reply, "does not exist")?.and_then(|reply| reply.stacks).unwrap_or_default())?.pop())
    }
}

#[async_trait]
impl Handler<FindStack> for Aws {
    async fn handle(&self, _: &Scope, FindStack(physical_id): &FindStack) -> Result<Option<String>, Fault> {
        let describe = self.cloudformation().describe_stack_resources().physical_resource_id(physical_id);
        let reply =
            unless_says(describe.send().await.called("cloudformation:DescribeStackResources"), "does not exist")?;
        Ok(reply.and_then(|reply| reply.stack_resources?.pop()?.stack_id))
    }
}

#[async_trait]
impl Handler<ListStackResources> for Aws {
    async fn handle(&self, _: &Scope, request: &ListStackResources) -> Result<Vec<StackResource>, Fault> {
        const ACTION: &str = "cloudformation:ListStackResources";
        let pages = self.cloudformation().list_stack_resources().stack_name(&request.0).into_paginator().items().send();
        let all = pages.try_collect().await.called(ACTION)?.into_iter();
        let read = |resource: types::StackResourceSummary| {
            Ok(StackResource {
                logical_id: required(resource.logical_resource_id, ACTION, "LogicalResourceId")?,
                physical_id: resource.physical_resource_id.unwrap_or_default(),
                kind: required(resource.resource_type, ACTION, "ResourceType")?,
            })
        };
        all.filter(|resource| resource.resource_status != Some(ResourceStatus::DeleteComplete)).map(read).collect()
    }
}

#[async_trait]
impl Handler<GetStackTemplate> for Aws {
    async fn handle(&self, _: &Scope, request: &GetStackTemplate) -> Result<String, Fault> {
        const ACTION: &str = "cloudformation:GetTemplate";
        let get = self.cloudformation().get_template().stack_name(&request.0).template_stage(TemplateStage::Processed);
        required(get.send().await.called(ACTION)?.template_body, ACTION, "TemplateBody")
    }
}

#[async_trait]
impl Handler<ListImporters> for Aws {
    async fn handle(&self, _: &Scope, request: &ListImporters) -> Result<Vec<String>, Fault> {
        let pages = self.cloudformation().list_imports().export_name(&request.0).into_paginator().items().send();
        let reply = pages.try_collect().await.called("cloudformation:ListImports");
        Ok(unless_says(reply, "is not imported")?.unwrap_or_default())
    }
}

#[async_trait]
impl Handler<GetChangeSet> for Aws {
    async fn handle(&self, _: &Scope, GetChangeSet(at): &GetChangeSet) -> Result<Option<ChangeSet>, Fault> {
        let (mut effects, mut token) = (Vec::new(), None);
        loop {
            let describe = self.cloudformation().describe_change_set().stack_name(&at.stack).change_set_name(&at.name);
            let reply = describe.set_next_token(token).send().await.called("cloudformation:DescribeChangeSet");
            let Some(page) = reply.tolerate(FaultClass::NotFound)? else { return Ok(None) };
            effects.extend(page.changes().iter().filter_map(|change| effect(change.resource_change()?)));
            token = page.next_token.clone();
            if token.is_some() {
                continue;
            }
            let state = match (page.status(), page.execution_status()) {
                (Some(ChangeSetStatus::Failed), _) => ChangeSetState::Failed(page.status_reason.unwrap_or_default()),
                (_, Some(ExecutionStatus::Available)) => ChangeSetState::Ready,
                (_, Some(ExecutionStatus::ExecuteInProgress)) => ChangeSetState::Executing,
                (_, None | Some(ExecutionStatus::Unavailable)) => ChangeSetState::Preparing,
                _ => ChangeSetState::Spent,
            };
            return Ok(Some(ChangeSet { state, effects }));
        }
    }
}

/// What the change would do to its live resource, if anything. What is not known to be harmless counts.
fn effect(change: &ResourceChange) -> Option<String> {
    use ResourceAttribute::{CreationPolicy, DeletionPolicy, Metadata, UpdatePolicy, UpdateReplacePolicy};
    let resource = change.logical_resource_id().unwrap_or("a resource");
    if change.action() != Some(&ChangeAction::Modify) {
        return Some(format!("{} {resource}", change.action().map_or("change", ChangeAction::as_str).to_lowercase()));
    }
    let is_bookkeeping = |it: &ResourceAttribute| {
        matches!(it, CreationPolicy | DeletionPolicy | Metadata | UpdatePolicy | UpdateReplacePolicy)
    };
    // Whatever reads another resource is listed as soon as that one is, though it changes only if that one does
    // (cloudformation:ResourceChangeDetail), which would be an effect of its own.
    let is_echo = |detail: &ResourceChangeDetail| {
        detail.evaluation() == Some(&EvaluationType::Dynamic)
            && matches!(detail.change_source(), Some(ChangeSource::ResourceAttribute | ChangeSource::ResourceReference))
    };
    let is_harmless = |detail: &&ResourceChangeDetail| {
        is_echo(detail) || detail.target().and_then(|target| target.attribute()).is_some_and(is_bookkeeping)
    };
    if let Some(detail) = change.details().iter().find(|detail| !is_harmless(detail)) {
        let part = detail.target().and_then(|it| it.name().or(it.attribute().map(ResourceAttribute::as_str)));
        let cause = detail.causing_entity().map(|cause| format!(", since {cause} has a new value")).unwrap_or_default();
        return Some(format!("change {} of {resource}{cause}", part.unwrap_or("a part")));
    }
    if change.replacement() == Some(&Replacement::True) {
        return Some(format!("replace {resource}"));
    }
    (change.details().is_empty() && !change.scope().iter().all(is_bookkeeping)).then(|| format!("change {resource}"))
}

#[async_trait]
impl Handler<CreateChangeSet> for Aws {
    async fn handle(&self, _: &Scope, request: &CreateChangeSet) -> Result<(), Fault> {
        let CreateChangeSet { at: ChangeSetRef { stack, name }, template, parameters } = request;
        let create = self.cloudformation().create_change_set().stack_name(stack).change_set_name(name);
        // Any template with an IAM resource needs this, even if that resource does not change.
        let create = create.template_body(template).capabilities(Capability::CapabilityNamedIam);
        let kept =
            parameters.iter().map(|key| Parameter::builder().parameter_key(key).use_previous_value(true).build());
        let reply = kept.fold(create, |create, parameter| create.parameters(parameter)).send().await;
        reply.called("cloudformation:CreateChangeSet").tolerate(FaultClass::Exists).map(drop)
    }
}

#[async_trait]
impl Handler<ExecuteChangeSet> for Aws {
    async fn handle(&self, _: &Scope, ExecuteChangeSet(at): &ExecuteChangeSet) -> Result<(), Fault> {
        let execute = self.cloudformation().execute_change_set().stack_name(&at.stack).change_set_name(&at.name);
        match execute.disable_rollback(false).send().await.called("cloudformation:ExecuteChangeSet") {
            Err(fault) if fault.has_code("InvalidChangeSetStatus") => Ok(()),
            reply => reply.tolerate(FaultClass::NotFound).map(drop),
        }
    }
}

#[async_trait]
impl Handler<DeleteChangeSet> for Aws {
    async fn handle(&self, _: &Scope, DeleteChangeSet(at): &DeleteChangeSet) -> Result<(), Fault> {
        let delete = self.cloudformation().delete_change_set().stack_name(&at.stack).change_set_name(&at.name);
        delete.send().await.called("cloudformation:DeleteChangeSet").tolerate(FaultClass::NotFound).map(drop)
    }
}

#[async_trait]
impl Handler<UnprotectStack> for Aws {
    async fn handle(&self, _: &Scope, request: &UnprotectStack) -> Result<(), Fault> {
        let update = self.cloudformation().update_termination_protection().stack_name(&request.0);
        let reply = update.enable_termination_protection(false).send().await;
        reply.called("cloudformation:UpdateTerminationProtection").map(drop)
    }
}

#[async_trait]
impl Handler<DeleteStack> for Aws {
    async fn handle(&self, _: &Scope, request: &DeleteStack) -> Result<(), Fault> {
        let reply = self.cloudformation().delete_stack().stack_name(&request.0).send().await;
        reply.called("cloudformation:DeleteStack").map(drop)
    }
}
