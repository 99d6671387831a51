//! Handlers, runners and Kubernetes's drivers are looked up at run time, so the compiler cannot tell that one was never registered.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::mpsc;

use eksact::ClusterId;
use eksact::unstable::snapshot::rewired;
use eksact_model::resources::all_kinds;

use crate::client_with;

/// The text of every file under `folder`.
fn source(folder: &Path) -> String {
    let read = |path: &Path| if path.is_dir() { source(path) } else { fs::read_to_string(path).unwrap() };
    fs::read_dir(folder).unwrap().map(|entry| read(&entry.unwrap().path())).collect()
}

/// The names of the types that `pick` finds on the lines of the model's source. Rust cannot list a trait's types.
fn declared(pick: impl Fn(&str) -> Option<&str>) -> BTreeSet<String> {
    let source = source(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../model/src"));
    let is_type = |name: &&str| name.starts_with(char::is_uppercase) && name.chars().all(char::is_alphanumeric);
    source.lines().filter_map(|line| pick(line.trim())).filter(is_type).map(str::to_owned).collect()
}

fn implementor<'a>(line: &'a str, of: &str) -> Option<&'a str> {
    line.strip_prefix("impl ")?.strip_prefix(of)?.strip_prefix(" for ")?.split(' ').next()
}

fn short_names(types: impl Iterator<Item = &'static str>) -> BTreeSet<String> {
    types.filter_map(|path| path.rsplit("::").next()).map(str::to_owned).collect()
}

/// Each list is compared both ways, so a declaration that is spelt in a way that this cannot read fails it too.
#[tokio::test]
async fn every_kind_request_and_task_is_served() {
    let variables =
        [("AWS_ENDPOINT_URL", "http://127.0.0.1:1"), ("AWS_ACCESS_KEY_ID", "fake"), ("AWS_SECRET_ACCESS_KEY", "fake")];
    let (sender, opened) = mpsc::channel();
    let client = rewired(&client_with(&variables), move |ports| sender.send(ports.clone()).unwrap());
    client.token(&ClusterId::new("test", "us-west-2")).await.unwrap();
    let ports = opened.recv().unwrap();

    let kinds = declared(|line| implementor(line, "Resource"));
    assert_eq!(short_names(ports.resource_types()), kinds, "kinds with a driver, and all kinds");
    assert_eq!(all_kinds().count(), kinds.len(), "each kind is in resources/kinds.rs");

    // Macros declare requests as `Request -> Reply;`.
    let requests = declared(|line| implementor(line, "Request").or_else(|| Some(line.split_once(" -> ")?.0)));
    assert_eq!(short_names(ports.request_types()), requests, "requests with a handler, and all requests");

    let tasks = declared(|line| implementor(line, "Task"));
    assert_eq!(short_names(eksact_engine::runners().task_types()), tasks, "tasks with a runner, and all tasks");
}
