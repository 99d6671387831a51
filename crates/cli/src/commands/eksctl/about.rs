//! `eksact version` and `eksact info`, with the keys that eksctl prints.

use serde_json::{Value, json};

use crate::execution::Output;
use crate::failure::Failure;
use crate::streams;

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn version(output: Output) -> Result<(), Failure> {
    match output.is_json() {
        true => streams::json(&json!({"Version": VERSION, "PreReleaseID": env!("CARGO_PKG_VERSION_PRE")})),
        false => streams::out(VERSION),
    }
}

pub fn info(output: Output) -> Result<(), Failure> {
    let (kubectl, system) = (kubectl_version().unwrap_or_else(|| "not found".to_owned()), std::env::consts::OS);
    match output.is_json() {
        true => streams::json(&json!({"EksctlVersion": VERSION, "KubectlVersion": kubectl, "OS": system})),
        false => streams::out(&format!("eksact version: {VERSION}\nkubectl version: {kubectl}\nOS: {system}")),
    }
}

fn kubectl_version() -> Option<String> {
    let output = std::process::Command::new("kubectl").args(["version", "--client", "-o", "json"]).output().ok()?;
    let report: Value = serde_json::from_slice(&output.stdout).ok()?;
    Some(report["clientVersion"]["gitVersion"].as_str()?.to_owned())
}
