//! The ConfigMap `kube-system/aws-auth` (kubernetes-sigs/aws-iam-authenticator pkg/mapper/configmap).

use serde_json::{Value, json};

use crate::eks::plane::Plane;
use crate::kubernetes::{Json, Kind};

/// The authenticator learns of a role from its session's ARN, which has no path. A mapping with one never matches.
fn without_path(arn: &str) -> String {
    match arn.split_once(":role/") {
        Some((account, name)) => format!("{account}:role/{}", name.rsplit('/').next().unwrap_or(name)),
        None => arn.to_owned(),
    }
}

/// Text that does not parse maps nobody.
fn mappings(text: &str) -> Vec<Value> {
    serde_yaml_ng::from_str(text).unwrap_or_default()
}

/// The username template and groups of this principal.
pub(super) fn find(plane: &Plane, principal_arn: &str) -> Option<(String, Vec<String>)> {
    let map = plane.mirror.get(Kind::ConfigMap, "kube-system", "aws-auth")?;
    let (list, key) =
        if principal_arn.contains(":role/") { ("/data/mapRoles", "/rolearn") } else { ("/data/mapUsers", "/userarn") };
    let arn = without_path(principal_arn);
    let mapping = mappings(map.text(list)).into_iter().rfind(|it| it.text(key).eq_ignore_ascii_case(&arn));
    let account = arn.split(':').nth(4)?;
    let whole_account =
        || mappings(map.text("/data/mapAccounts")).iter().any(|it| it.to_string().trim_matches('"') == account);
    match mapping {
        Some(mapping) => Some((mapping.text("/username").to_owned(), mapping.texts("/groups"))),
        None => whole_account().then(|| (arn.clone(), Vec::new())),
    }
}

fn edit_roles(plane: &Plane, edit: impl Fn(&mut Vec<Value>) + Send + 'static) {
    plane.edit_config_map("aws-auth", "mapRoles", move |text| {
        let mut roles = mappings(text);
        edit(&mut roles);
        serde_yaml_ng::to_string(&roles).unwrap_or_default()
    });
}

pub(super) fn add(plane: &Plane, role_arn: &str, (username, mut groups): (String, Vec<String>)) {
    let arn = without_path(role_arn);
    groups.insert(0, "system:bootstrappers".to_owned());
    groups.dedup();
    edit_roles(plane, move |roles| {
        if !roles.iter().any(|role| role["rolearn"] == arn) {
            roles.push(json!({"rolearn": arn, "username": username, "groups": groups}));
        }
    });
}

pub(super) fn remove(plane: &Plane, role_arn: &str) {
    let arn = without_path(role_arn);
    edit_roles(plane, move |roles| roles.retain(|role| role["rolearn"] != arn));
}
