//! What each kind's `diff` says that a change disturbs, in both directions.

use eksact_model::Disturbs::{self, Access, ControlPlane, Network, Nodes, Nothing, Pods};
use eksact_model::resources::addons::Addon;
use eksact_model::resources::cluster::{AccessEntry, Cluster};
use eksact_model::resources::iam::Role;
use eksact_model::resources::identity::IdentityMapping;
use eksact_model::resources::network::{Route, SecurityGroup};
use eksact_model::resources::nodes::{AutoScalingGroup, NodeGroup};
use eksact_model::{Changes, Live, Resource, Status};
use serde_json::{Value, json};

/// Each case is a field, one value and another, and what it disturbs to go from the first to the second and back.
fn check<R: Resource>(base: &Value, cases: &[(&str, Value, Value, Disturbs, Disturbs)]) {
    let with = |field: &str, value: &Value| -> R {
        let mut resource = base.clone();
        resource[field] = value.clone();
        serde_json::from_value(resource).unwrap()
    };
    for (field, one, other, there, back) in cases {
        for (from, to, expected) in [(one, other, there), (other, one, back)] {
            let (spec, observed) = (with(field, from), Default::default());
            // As eksact made it, since another's restrictions stay.
            let tags = serde_json::from_value::<Role>(json!(spec)).map(|role| role.first_mark()).unwrap_or_default();
            let live = Live { id: "id".to_owned(), spec, observed, tags, status: Status::Ready };
            let mut changes = Changes::default();
            with(field, to).diff(&live, &mut changes);
            let found: Vec<_> = changes.fields.iter().map(|field| field.disturbs).collect();
            assert_eq!(found, [*expected], "{} {field}: {from} to {to}", R::KIND.name);
        }
    }
}

#[test]
fn the_control_plane() {
    let cluster = json!({
        "name": "shop", "version": "1.34", "role": "r", "subnets": ["a"], "securityGroups": [], "publicAccess": true,
        "privateAccess": true, "publicAccessCidrs": ["0.0.0.0/0"], "authenticationMode": "API", "creatorIsAdmin": true,
        "logging": [], "deletionProtection": false, "tags": {},
    });
    let halves = json!(["203.0.113.0/25", "203.0.113.128/25"]);
    check::<Cluster>(
        &cluster,
        &[
            // The way back is refused, and what is refused disturbs nothing.
            ("version", json!("1.33"), json!("1.34"), ControlPlane, ControlPlane),
            ("authenticationMode", json!("API_AND_CONFIG_MAP"), json!("API"), Access, Nothing),
            ("publicAccessCidrs", json!(["0.0.0.0/0"]), json!(["203.0.113.0/24"]), Network, Nothing),
            ("publicAccessCidrs", json!(["203.0.113.0/24"]), halves, Nothing, Nothing),
            ("publicAccess", json!(true), json!(false), Network, Nothing),
            ("privateAccess", json!(true), json!(false), Network, Network),
            ("subnets", json!(["a", "b"]), json!(["a"]), Network, Nothing),
            ("logging", json!(["api"]), json!([]), Nothing, Nothing),
        ],
    );
}

#[test]
fn groups() {
    let managed = json!({
        "name": "web", "instanceTypes": [], "capacityType": "SPOT", "minSize": 0, "maxSize": 9, "desiredCapacity": 2,
        "resize": true, "role": "r", "subnets": [], "labels": {}, "taints": [], "updateConfig": {},
        "nodeRepairConfig": {}, "autoScalingTags": {}, "tags": {},
    });
    check::<NodeGroup>(
        &managed,
        &[
            ("desiredCapacity", json!(3), json!(2), Nodes, Nothing),
            ("labels", json!({"tier": "front"}), json!({}), Pods, Nothing),
            ("labels", json!({"tier": "front"}), json!({"tier": "back"}), Pods, Pods),
            ("taints", json!([]), json!([{"key": "gpu", "effect": "NoExecute"}]), Pods, Nothing),
            ("launchTemplate", json!({"id": "t", "version": "1"}), json!({"id": "t", "version": "2"}), Nodes, Nodes),
        ],
    );
    let own = json!({
        "name": "web", "minSize": 0, "maxSize": 9, "desiredCapacity": 2, "launchTemplate": {"id": "t", "version": "1"},
        "capacityRebalance": false, "subnets": [], "loadBalancers": [], "targetGroups": [], "suspendedProcesses": [],
        "metrics": [], "tags": {},
    });
    check::<AutoScalingGroup>(
        &own,
        &[
            ("maxInstanceLifetime", Value::Null, json!(86400), Nodes, Nothing),
            ("maxInstanceLifetime", json!(172_800), json!(86400), Nodes, Nothing),
            ("targetGroups", json!(["a"]), json!([]), Network, Nothing),
            ("suspendedProcesses", json!(["AZRebalance"]), json!([]), Nodes, Nothing),
        ],
    );
}

#[test]
fn permissions() {
    let policy = |effect: &str, actions: Value| json!({"Statement": [{"Effect": effect, "Action": actions}]});
    let (read, both) = (policy("Allow", json!("s3:Get*")), policy("Allow", json!(["s3:Get*", "s3:Put*"])));
    let trust = |service| Role::trust_service(service, &["sts:AssumeRole"]);
    check::<Role>(
        &json!({"name": "r", "trust": {}, "policies": [], "inlinePolicies": {}, "detach": {"b": []}, "tags": {}}),
        &[
            ("policies", json!(["a", "b"]), json!(["a"]), Access, Nothing),
            ("inlinePolicies", json!({"own": both}), json!({"own": read}), Access, Nothing),
            ("inlinePolicies", json!({}), json!({"own": policy("Deny", json!("*"))}), Access, Nothing),
            ("trust", trust("ec2.amazonaws.com"), trust("eks.amazonaws.com"), Access, Access),
            ("permissionsBoundary", Value::Null, json!("fence"), Access, Nothing),
        ],
    );
    check::<AccessEntry>(
        &json!({"principal": "p", "type": "STANDARD", "tags": {}}),
        &[
            ("groups", json!(["a", "b"]), json!(["a"]), Access, Nothing),
            ("policies", json!({"view": "cluster"}), json!({"view": {"namespaces": ["a"]}}), Access, Nothing),
            ("policies", json!({"view": "cluster"}), json!({}), Access, Nothing),
        ],
    );
    let cases = [("groups", json!(["a"]), json!([]), Access, Nothing)];
    check::<IdentityMapping>(&json!({"principal": "p"}), &cases);
}

#[test]
fn the_network() {
    let cases = [("target", json!({"natGateway": "a"}), json!({"natGateway": "b"}), Network, Network)];
    check::<Route>(&json!({"table": "t", "destination": "0.0.0.0/0"}), &cases);
    let cases = [("ingress", json!([{"protocol": "-1", "peer": "itself"}]), json!([]), Network, Nothing)];
    check::<SecurityGroup>(&json!({"vpc": "v", "name": "n", "description": "", "egress": [], "tags": {}}), &cases);
}

#[test]
fn add_ons() {
    check::<Addon>(
        &json!({"name": "coredns", "version": "v1", "configurationValues": {}, "tags": {}}),
        &[
            ("version", json!("v1"), json!("v2"), Pods, Pods),
            ("configurationValues", json!({}), json!({"replicaCount": 1}), Pods, Pods),
        ],
    );
}
