//! The library as another crate sees it. What needs an account is tested through the command.

#![cfg(test)]

// The crate's docs show it. It stands here in place of a doctest, which would cost a compile of every crate.
#[expect(dead_code)]
#[path = "../../examples/apply.rs"]
mod example;
mod registrations;
mod surface;

use std::collections::BTreeMap;

use eksact::{Client, ClientOptions, ClusterId, Config, ErrorKind, Goal, Plan, PlanOptions, ReadOptions, RunOptions};

const HEAD: &str = "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {name: shop, region: us-west-2}\n";

fn read(text: &str) -> Config {
    Config::read("cluster.yaml", text.as_bytes(), ReadOptions::default())
}

fn client_with(variables: &[(&str, &str)]) -> Client {
    let mut options = ClientOptions::default();
    let variables = variables.iter().map(|&(name, value)| (name.to_owned(), value.to_owned()));
    options.environment = Some(variables.collect::<BTreeMap<_, _>>());
    Client::new(options)
}

/// A controller runs each cluster on a task of its own, so this must compile.
#[expect(dead_code)]
fn every_future_can_be_spawned(client: Client, config: Config, plan: Plan) {
    tokio::spawn(async move {
        let _ = client.plan(plan.goal().clone(), PlanOptions::default()).await;
        let _ = client.verify(&config, PlanOptions::default()).await;
        let _ = (client.connection(&plan.cluster).await, client.token(&plan.cluster).await);
        let _ = client.custody(&plan.cluster).await;
        let _ = plan.run(&RunOptions::default(), drop).await;
    });
}

/// Huge ones overflow the stack of a Tokio worker in a caller's debug build.
#[test]
fn futures_are_small() {
    let (client, config, cluster) = (Client::default(), read(HEAD), ClusterId::new("shop", "us-west-2"));
    let sizes = [
        size_of_val(&client.plan(Goal::destroy(cluster.clone()), PlanOptions::default())),
        size_of_val(&client.verify(&config, PlanOptions::default())),
        size_of_val(&client.custody(&cluster)),
        size_of_val(&client.connection(&cluster)),
        size_of_val(&client.token(&cluster)),
    ];
    assert!(sizes.iter().all(|size| *size < 8192), "{sizes:?}");
}

#[test]
fn a_broken_file_is_an_error_that_names_field_and_line() {
    let error = Goal::apply(&read(&format!("{HEAD}vpc: {{cidr: wide}}\n"))).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::InvalidConfig);
    assert!(error.to_string().starts_with("cluster.yaml is not valid: vpc.cidr (line 4): "), "{error}");
}

#[test]
fn destroying_needs_only_a_sound_name_and_region() {
    let goal = Goal::destroy_config(&read(&format!("{HEAD}nonsense: 1\n"))).unwrap();
    assert_eq!(*goal.cluster(), ClusterId::new("shop", "us-west-2"));
    for unsound in
        [HEAD.replace("shop", "'${NAME}'"), HEAD.replace(", region: us-west-2", ""), format!("{HEAD}---\n{HEAD}")]
    {
        assert!(Goal::destroy_config(&read(&unsound)).is_err(), "{unsound}");
    }
}

#[tokio::test]
async fn a_given_environment_with_no_keys_has_no_credentials() {
    let client = client_with(&[("AWS_ENDPOINT_URL", "http://127.0.0.1:1")]);
    let error = client.plan(Goal::apply(&read(HEAD)).unwrap(), PlanOptions::default()).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Credentials);
}

#[tokio::test]
async fn debug_output_holds_no_secret() {
    let client = client_with(&[("AWS_ACCESS_KEY_ID", "fake"), ("AWS_SECRET_ACCESS_KEY", "hunter2")]);
    let token = client.token(&ClusterId::new("shop", "us-west-2")).await.unwrap();
    let shown = format!("{client:?} {token:?}");
    assert!(!shown.contains("hunter2") && !shown.contains(&token.secret), "{shown}");
}
