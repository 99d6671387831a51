//! IAM's policy simulator.

use async_trait::async_trait;
use aws_sdk_iam::types::{ContextEntry, ContextKeyTypeEnum, EvaluationResult, PolicyEvaluationDecisionType};
use eksact_model::preflight::{GetRoleArn, Refusal, SimulateActions};
use eksact_model::{Fault, Handler, Scope};

use crate::Aws;
use crate::fault::{Called, required};

fn refusal(result: &EvaluationResult) -> Option<Refusal> {
    let specific = result.resource_specific_results().iter().flat_map(|specific| specific.missing_context_values());
    let mut missing: Vec<&str> = result.missing_context_values().iter().chain(specific).map(String::as_str).collect();
    missing.sort_unstable();
    missing.dedup();
    // It takes a service control policy's conditions to fail, and does not say so (aws/aws-sdk#102, aws/aws-cli#10525).
    let by_organization = result.organizations_decision_detail().is_some_and(|detail| !detail.allowed_by_organizations);
    let doubt = match (by_organization, missing.is_empty()) {
        (true, _) => Some("the policy simulator misjudges service control policies".to_owned()),
        (false, false) => Some(format!("that depends on {}", missing.join(", "))),
        (false, true) => None,
    };
    (result.eval_decision != PolicyEvaluationDecisionType::Allowed)
        .then(|| Refusal { action: result.eval_action_name.clone(), doubt })
}

#[async_trait]
impl Handler<GetRoleArn> for Aws {
    async fn handle(&self, _: &Scope, GetRoleArn(name): &GetRoleArn) -> Result<String, Fault> {
        const ACTION: &str = "iam:GetRole";
        Ok(required(self.iam().get_role().role_name(name).send().await.called(ACTION)?.role, ACTION, "Role")?.arn)
    }
}

#[async_trait]
impl Handler<SimulateActions> for Aws {
    async fn handle(&self, _: &Scope, request: &SimulateActions) -> Result<Vec<Refusal>, Fault> {
        let region = ContextEntry::builder()
            .context_key_name("aws:RequestedRegion")
            .context_key_type(ContextKeyTypeEnum::String)
            .context_key_values(&request.region);
        let simulate = self
            .iam()
            .simulate_principal_policy()
            .policy_source_arn(&request.principal)
            .set_action_names(Some(request.actions.clone()))
            .set_resource_arns(request.resource.clone().map(|resource| vec![resource]))
            .context_entries(region.build());
        let results = simulate.into_paginator().items().send().try_collect().await;
        Ok(results.called("iam:SimulatePrincipalPolicy")?.iter().filter_map(refusal).collect())
    }
}
