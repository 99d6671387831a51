//! Rewriting a stack's template, read back with another YAML parser, which keeps tags.

use eksact_model::stacks::StackResource;
use eksact_plan::stacks::{Template, TemplateError};
use serde_yaml_ng::Value;

const YAML: &str = r#"---
AWSTemplateFormatVersion: 2010-09-09
Resources:
    # The account's ID must keep its zero, and the version too.
    Role:
        DeletionPolicy: !If
            - IsProduction
            - Retain
            - Delete
        Type: AWS::IAM::Role
        Properties:
            Account: 012345678901
            Version: 1.30
            DeletionPolicy: a property

    "Nodes":   # the group
      Type: AWS::AutoScaling::AutoScalingGroup
      UpdatePolicy:
        AutoScalingRollingUpdate: {MaxBatchSize: 1}
      DependsOn:
      - Role
      Properties:
        Role: !GetAtt Role.Arn
        Zones: !Split [",", !Ref Zones]
        Image: !FindInMap
          - Images
          - !Ref AWS::Region
          - {Fn::Sub: x}
        Script: !Base64
          Fn::Sub: |
            #!/bin/bash
            Outputs:
              ${Role}
"#;

fn retaining(text: &str) -> Result<String, TemplateError> {
    Template::read(text)?.retaining()
}

fn parsed(text: &str) -> Value {
    serde_yaml_ng::from_str(text).expect("it is YAML")
}

fn resources() -> [StackResource; 2] {
    ["Role", "Nodes"].map(|id| StackResource { logical_id: id.to_owned(), ..StackResource::default() })
}

#[test]
fn yaml_keeps_every_property_as_it_was_spelt() {
    let with_outputs = format!("{YAML}Outputs:\n   Role:\n      Value: !Ref Role");
    for text in [YAML.to_owned(), with_outputs, YAML.replace('\n', "\r\n")] {
        let edited = retaining(&text).expect("it can be edited");
        assert!(edited.contains("Account: 012345678901") && edited.contains("Version: 1.30"), "{edited}");
        let (old, new) = (parsed(&text), parsed(&edited));
        for id in ["Role", "Nodes"] {
            let (old, new) = (&old["Resources"][id], &new["Resources"][id]);
            assert_eq!((&old["Properties"], &old["DependsOn"]), (&new["Properties"], &new["DependsOn"]));
            assert_eq!(new["DeletionPolicy"], "Retain");
            assert!(new["UpdatePolicy"].is_null());
        }
        assert_eq!(old["Outputs"]["Role"], new["Outputs"]["Role"]);
        assert_ne!(old["Outputs"], new["Outputs"]);
        assert_eq!(Template::read(&edited).expect("it is read").unretained(&resources()), [""; 0]);
    }
}

#[test]
fn only_a_plain_retain_counts_as_retained() {
    assert_eq!(Template::read(YAML).expect("it is read").unretained(&resources()), ["Role", "Nodes"]);
    let partial = r#"{"Resources": {"Role": {"Type": "AWS::IAM::Role", "DeletionPolicy": "Retain"}}}"#;
    assert_eq!(Template::read(partial).expect("it is read").unretained(&resources()), ["Nodes"]);
}

#[test]
fn what_an_update_could_change_or_cannot_carry_is_refused() {
    let with =
        |property: &str| format!(r#"{{"Resources": {{"A": {{"Type": "T", "Properties": {{"P": "{property}"}}}}}}}}"#);
    assert_eq!(retaining(&with("{{resolve:ssm:image}}")), Err(TemplateError::DynamicReference));
    assert!(matches!(retaining(&with(&"x".repeat(51_150))), Err(TemplateError::TooLong(_))));
    assert_eq!(retaining(&format!("{YAML}Transform: AWS::LanguageExtensions\n")), Err(TemplateError::Transformed));
    assert_eq!(retaining("Resources:\n  A: {Type: T}\n"), Err(TemplateError::Layout));
    for broken in ["", "[1]", "{", "Resources: 3", "Resources: ["] {
        assert!(matches!(retaining(broken), Err(TemplateError::Unreadable(_))), "{broken}");
    }
}

#[test]
fn json_that_is_too_long_only_by_its_spaces_fits() {
    let padded = format!(r#"{{"Resources": {}{{"A": {{"Type": "T"}}}}}}"#, " ".repeat(60_000));
    assert_eq!(parsed(&retaining(&padded).expect("it fits"))["Resources"]["A"]["DeletionPolicy"], "Retain");
}
