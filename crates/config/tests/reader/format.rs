//! The support table, the reference and the JSON Schema agree with the reader.

use std::collections::BTreeSet;

use eksact_config::{Class, Status, json_schema, reference_markdown, support_of, support_table};
use serde_json::{Value, json};

use crate::{EVERY_FIELD, HEAD, accepted, more_sections, read, read_body, report};

/// The fields that exclude ones in `every_field.yaml`.
const THE_REST: &str =
    "iam: {serviceRoleARN: 'arn:aws:iam::111122223333:role/a'}\nvpcCni: {customNetworking: {cidr: 100.64.0.0/16}}";

fn as_json(yaml: &str) -> Value {
    serde_saphyr::from_str(yaml).expect("valid YAML")
}

/// Every path below a value, written as in the support table.
fn paths(value: &Value, path: &str, found: &mut BTreeSet<String>) {
    let children: Vec<_> = match value {
        Value::Array(items) => items.iter().map(|item| (format!("{path}[]"), item)).collect(),
        Value::Object(entries) => {
            let is_map = support_table().iter().any(|row| row.path.starts_with(&format!("{path}.*")));
            let child =
                |key: &str| format!("{path}.{}", if is_map { "*" } else { key }).trim_start_matches('.').to_owned();
            entries.iter().map(|(key, value)| (child(key), value)).collect()
        }
        _ => Vec::new(),
    };
    children.iter().for_each(|(path, child)| paths(child, path, found));
    found.insert(path.to_owned());
}

#[test]
fn every_honoured_field_reaches_the_spec() {
    let mut found = BTreeSet::new();
    for document in [read(EVERY_FIELD), read_body(THE_REST)] {
        paths(&json!(accepted(&document)), "", &mut found);
    }
    more_sections::specs().iter().for_each(|spec| paths(&json!(spec), "", &mut found));
    let in_either_list = |path: &str| path.replace("managedNodeGroups", "nodeGroups");
    let found: BTreeSet<_> = found.iter().map(|path| in_either_list(path)).collect();
    let honoured =
        support_table().iter().filter(|row| !matches!(row.status, Status::Refused(_) | Status::WithoutEffect(_)));
    let lost: Vec<_> = honoured.map(|row| &row.path).filter(|path| !found.contains(&in_either_list(path))).collect();
    assert_eq!(lost, [""; 0]);
}

#[test]
fn every_field_of_the_spec_has_a_class() {
    let mut found = BTreeSet::new();
    for spec in more_sections::specs().into_iter().chain([accepted(&read(EVERY_FIELD))]) {
        paths(&json!(spec), "", &mut found);
    }
    for path in found.iter().filter(|path| !path.ends_with(['*', ']']) && !path.is_empty()) {
        let sections = path.match_indices(['.', '[']).map(|(end, _)| &path[..end]);
        let is_inside_a_value =
            sections.into_iter().any(|above| matches!(support_of(above), Some(Status::Honoured(_))));
        assert!(is_inside_a_value || support_of(path).is_some(), "{path} has no row");
    }
    assert_eq!(support_of("nodeGroups[].labels"), Some(Status::Honoured(Class::Enforced)));
    assert_eq!(support_of("managedNodeGroups[].amiFamily"), Some(Status::Honoured(Class::Sticky)));
    assert_eq!(support_of("nodeGroups[].desiredCapacity"), Some(Status::Honoured(Class::Initial)));
    assert!(matches!(support_of("outpost.controlPlaneInstanceType"), Some(Status::Refused(_))));
    assert_eq!(support_of("outposty"), None);
}

#[test]
fn every_refused_path_is_refused_with_its_name_and_reason() {
    let schema = jsonschema::validator_for(&json_schema()).unwrap();
    for row in support_table() {
        let Status::Refused(reason) = row.status else { continue };
        let mut file = as_json(HEAD);
        let slot = row.path.split('.').fold(&mut file, |value, step| match step.strip_suffix("[]") {
            Some(list) => {
                value[list] = json!([{"name": "a"}]);
                &mut value[list][0]
            }
            None => &mut value[step],
        });
        *slot = json!(true);
        let expected = format!("error: line 1: `{}` is not supported: {reason} (remove it)", row.path);
        let found = report(&read(file.to_string()));
        assert!(found.contains(&expected), "{found:#?}");
        assert!(!schema.is_valid(&file), "{} passes the schema", row.path);
    }
}

#[test]
fn the_json_schema_takes_good_files_and_turns_down_slips() {
    let schema = jsonschema::validator_for(&json_schema()).unwrap();
    assert_eq!(schema.iter_errors(&as_json(EVERY_FIELD)).map(|error| error.to_string()).collect::<Vec<_>>(), [""; 0]);
    let takes = |body: &str| schema.is_valid(&as_json(&format!("{HEAD}{body}")));
    assert!(takes("x-a: 1\nvpc:\nnodeGroups: [{name: a, labels: {a: 1}, taints: {a: NoSchedule}}]"));
    for slip in ["vcp: {}", "nodeGroups: [{}]", "nodeGroups: [{name: a, minSize: -1}]", "vpc: {nat: {gateway: Two}}"] {
        assert!(!takes(slip), "{slip}");
    }
}

#[test]
fn the_reference_page_is_up_to_date() {
    let page = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/reference/fields.md");
    if std::env::var_os("EKSACT_BLESS").is_some() {
        std::fs::write(page, reference_markdown()).unwrap();
    }
    let on_disk = std::fs::read_to_string(page).unwrap().replace("\r\n", "\n");
    assert!(on_disk == reference_markdown(), "docs/reference/fields.md is stale: run this test with EKSACT_BLESS=1");
    assert!(!on_disk.contains("|  |\n"), "a field has no description");
}
