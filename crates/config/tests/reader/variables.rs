//! `${NAME}`, with and without `--expand-env`.

use eksact_config::{Document, ReadOptions};

use crate::{HEAD, accepted, assert_findings, read, read_body};

fn expand(body: &str, values: &[(&str, &str)]) -> Document {
    let values = values.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
    Document::read("-", format!("{HEAD}{body}\n").as_bytes(), ReadOptions { expand_env: Some(values) })
}

#[test]
fn a_surprising_file_gets_exactly_its_two_errors() {
    let document = read(
        "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\n\
         metadata: {name: demo, region: \"${REGION}\", version: 1.30}\n\
         x-base: &b {volumeSize: 50}\n\
         managedNodeGroups: [{<<: *b, name: web, instanceTyp: m5.large}]\n",
    );
    let unexpanded = "error: line 3…unexpanded variable `${REGION}`…--expand-env";
    assert_findings(
        &document,
        &[unexpanded, "warning: line 3…1.30 is retired", "error: line 5…did you mean `instanceType`?"],
    );
}

#[test]
fn an_unexpanded_variable_is_named_wherever_it_stands() {
    let document = read_body("nodeGroups: [{name: ${NAME}, minSize: ${N:-1}, labels: {${KEY}: a}, ssh: ${SSH}}]");
    assert_findings(&document, &["`${NAME}`", "`${N:-1}`", "`${KEY}`", "`${SSH}`"]);
    let span = document.findings()[1].places[0].span.clone();
    assert_eq!(&document.text()[span], "${N:-1}");
}

#[test]
fn scripts_stay_as_typed_without_expansion() {
    let spec =
        accepted(&read_body("nodeGroups: [{name: a, preBootstrapCommands: ['echo ${HOME} $${X} ${Y:-\"z\"}']}]"));
    assert_eq!(
        spec.node_groups.unwrap()[0].pre_bootstrap_commands.as_ref().unwrap(),
        &["echo ${HOME} $${X} ${Y:-\"z\"}"]
    );
}

#[test]
fn expansion_takes_values_then_defaults_and_honours_the_escape() {
    let body = "# ${IN_A_COMMENT}\nnodeGroups: [{name: ${NAME}-${EMPTY:-x}, minSize: ${N:-1}, maxSize: ${MAX:-2},\n  \
                preBootstrapCommands: ['$${KEPT} ${aws:username} $BARE ${EMPTY:-}.']}]";
    let expected =
        "nodeGroups: [{name: a-x, minSize: 1, maxSize: 7, preBootstrapCommands: ['${KEPT} ${aws:username} $BARE .']}]";
    assert_eq!(accepted(&expand(body, &[("NAME", "a"), ("EMPTY", ""), ("MAX", "7")])), accepted(&read_body(expected)));
}

#[test]
fn every_unset_variable_is_an_error() {
    let document = expand("nodeGroups:\n- name: ${A}-${B}\n  minSize: ${C}", &[]);
    assert_findings(&document, &["error: line 5…`A` is not set", "error: line 5…`B` is not set", "error: line 6…`C`"]);
}

#[test]
fn an_empty_variable_is_an_error_unless_the_file_says_that_it_may_be() {
    let body = |variable: &str| format!("nodeGroups:\n- name: a\n  volumeEncrypted: {variable}");
    for blank in ["", " ", "\n"] {
        let document = expand(&body("${ENC}"), &[("ENC", blank)]);
        assert_findings(&document, &["error: line 6…`ENC` is empty…`${ENC:-}`"]);
        assert_eq!(accepted(&expand(&body("${ENC:-}"), &[("ENC", blank)])), accepted(&read_body(&body(""))));
    }
}

#[test]
fn a_value_cannot_add_fields_or_more_variables() {
    let value = "x\ndeletionProtection: false # ${OTHER}";
    let spec = accepted(&expand("nodeGroups:\n- name: a\n  overrideBootstrapCommand: ${V}", &[("V", value)]));
    assert_eq!(spec.deletion_protection, None);
    assert_eq!(spec.node_groups.unwrap()[0].override_bootstrap_command.as_deref(), Some(value));
}
