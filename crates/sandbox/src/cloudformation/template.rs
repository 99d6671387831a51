//! Templates, in JSON or YAML (CloudFormation User Guide, "Template sections").

use serde_json::{Value, json};
use serde_yaml_ng::Value as Yaml;

use super::invalid;
use crate::error::AwsResult;

const POLICIES: [&str; 2] = ["DeletionPolicy", "UpdateReplacePolicy"];

#[derive(Clone)]
pub struct Template {
    pub text: String,
    document: Value,
}

/// Spells out YAML's short functions, such as `!Ref`.
fn long_form(yaml: Yaml) -> Value {
    match yaml {
        Yaml::Sequence(items) => items.into_iter().map(long_form).collect(),
        Yaml::Mapping(members) => {
            let name = |key: Yaml| key.as_str().map_or_else(|| long_form(key.clone()).to_string(), str::to_owned);
            members.into_iter().map(|(key, value)| (name(key), long_form(value))).collect()
        }
        Yaml::Tagged(call) => match (call.tag.to_string().trim_start_matches('!'), long_form(call.value)) {
            (name @ ("Ref" | "Condition"), argument) => json!({name: argument}),
            ("GetAtt", Value::String(path)) => json!({"Fn::GetAtt": path.splitn(2, '.').collect::<Vec<_>>()}),
            (name, argument) => json!({format!("Fn::{name}"): argument}),
        },
        scalar => serde_json::to_value(scalar).unwrap_or_default(),
    }
}

impl Template {
    pub fn parse(text: String) -> AwsResult<Self> {
        let document = if text.trim_start().starts_with('{') {
            serde_json::from_str(&text).map_err(|_| invalid("Template format error: JSON not well-formed."))?
        } else {
            let yaml = serde_yaml_ng::from_str(&text);
            long_form(yaml.map_err(|_| invalid("Template format error: YAML not well-formed."))?)
        };
        let template = Self { text, document };
        if template.resources().next().is_none() || template.resources().any(|(_, it)| !it["Type"].is_string()) {
            return Err(invalid(
                "Template format error: At least one Resources member must be defined, each with a Type.",
            ));
        }
        let allowed = ["Delete", "Retain", "RetainExceptOnCreate"];
        let mut policies = template.resources().flat_map(|(_, resource)| POLICIES.map(|name| &resource[name]));
        if let Some(odd) = policies.find(|policy| !policy.is_null() && !allowed.iter().any(|name| *policy == name)) {
            return Err(invalid(format!("Template format error: Unrecognized DeletionPolicy {odd}")));
        }
        drop(policies);
        Ok(template)
    }

    pub fn section(&self, name: &str) -> &Value {
        &self.document[name]
    }

    pub fn resources(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.section("Resources").as_object().into_iter().flatten()
    }

    pub fn resource(&self, logical_id: &str) -> &Value {
        &self.section("Resources")[logical_id]
    }

    pub fn retains(&self, logical_id: &str) -> bool {
        self.resource(logical_id)["DeletionPolicy"].as_str().is_some_and(|policy| policy.starts_with("Retain"))
    }

    /// What CloudFormation compares. Reports differ on whether a new deletion policy alone is an update, and here
    /// it is not (aws-cloudformation/cloudformation-coverage-roadmap#1543).
    pub fn substance(&self) -> (Value, &Value) {
        let mut resources = self.section("Resources").clone();
        for resource in resources.as_object_mut().into_iter().flat_map(|all| all.values_mut()) {
            resource.as_object_mut().into_iter().for_each(|it| it.retain(|name, _| !POLICIES.contains(&name.as_str())));
        }
        (resources, self.section("Outputs"))
    }

    /// The capabilities of which an update must state one (cloudformation:UpdateStack).
    pub fn capabilities(&self) -> &'static [&'static str] {
        let iam = || {
            self.resources()
                .map(|(_, it)| it)
                .filter(|it| it["Type"].as_str().is_some_and(|kind| kind.starts_with("AWS::IAM::")))
        };
        let is_named = |it: &Value| {
            ["RoleName", "ManagedPolicyName", "InstanceProfileName"]
                .iter()
                .any(|name| !it["Properties"][name].is_null())
        };
        match (iam().next(), iam().any(is_named)) {
            (None, _) => &[],
            (_, true) => &["CAPABILITY_NAMED_IAM"],
            (_, false) => &["CAPABILITY_IAM", "CAPABILITY_NAMED_IAM"],
        }
    }

    pub fn imports(&self) -> Vec<String> {
        fn gather(value: &Value) -> Vec<String> {
            match value {
                Value::Object(members) => {
                    let own = value["Fn::ImportValue"].as_str().map(str::to_owned);
                    members.values().flat_map(gather).chain(own).collect()
                }
                Value::Array(items) => items.iter().flat_map(gather).collect(),
                _ => Vec::new(),
            }
        }
        gather(&self.document)
    }
}

impl super::Stack {
    /// The value of a plain string, a `Ref` to a resource, or an `Fn::Sub` of the stack's name.
    fn resolve(&self, value: &Value) -> Option<String> {
        let referred = value["Ref"].as_str().and_then(|id| self.resources.get(id)).map(|it| it.physical_id.clone());
        let substituted = value["Fn::Sub"].as_str().map(|text| text.replace("${AWS::StackName}", &self.name));
        value.as_str().map(str::to_owned).or(referred).or(substituted)
    }

    /// Each output's key, value and export name.
    pub(super) fn outputs(&self) -> impl Iterator<Item = (&String, Option<String>, Option<String>)> {
        let outputs = self.template.section("Outputs").as_object().into_iter().flatten();
        outputs.map(|(key, output)| (key, self.resolve(&output["Value"]), self.resolve(&output["Export"]["Name"])))
    }
}
