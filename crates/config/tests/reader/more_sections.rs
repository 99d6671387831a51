//! Identities, Fargate, Auto Mode, IPv6 and the like.

use eksact_config::Document;
use eksact_model::spec::ClusterConfig;

use crate::{HEAD, assert_findings, read, read_body, report};

fn samples() -> Vec<Document> {
    include_str!("more_sections.yaml").split("\n---\n").map(|body| read(format!("{HEAD}{body}"))).collect()
}

pub fn specs() -> Vec<ClusterConfig> {
    samples().iter().map(|sample| sample.spec().expect("a spec").clone()).collect()
}

#[test]
fn sound_values_get_no_finding() {
    let found: Vec<_> = samples().iter().flat_map(report).collect();
    assert_eq!(found, [""; 0]);
}

#[test]
fn each_mistake_is_explained() {
    let table = "
        iam: {serviceAccounts: [{metadata: {name: a}}]} => no permissions…`attachRoleARN`
        iam: {serviceAccounts: [{metadata: {name: A}, attachRoleARN: ROLE}]} => not a Kubernetes name
        iam: {withOIDC: false, serviceAccounts: [{metadata: {name: a}, attachRoleARN: ROLE}]} => withOIDC: true
        iam: {serviceAccounts: [&a {metadata: {name: a}, attachRoleARN: ROLE}, *a]} => duplicate service account `default/a`
        iam: {podIdentityAssociations: [{serviceAccountName: a, roleARN: ROLE}]} => needs a `namespace`
        iam: {podIdentityAssociations: [{namespace: a, serviceAccountName: a, roleARN: b}]} => not an ARN
        iam: {podIdentityAssociations: [{namespace: a, serviceAccountName: a, roleARN: ROLE, policy: {a: b}}]} => session tags
        addons: [{name: a, serviceAccountRoleARN: ROLE, wellKnownPolicies: {autoScaler: true}}] => cannot both be set
        iamIdentityMappings: [{arn: ROLE}] => no identity
        iamIdentityMappings: [{account: 123}] => 12 digits
        iamIdentityMappings: [{serviceName: emr-containers}] => go together
        identityProviders: [{type: oidc, name: a, clientID: b, issuerURL: 'http://a'}] => `https://`
        fargateProfiles: [{name: a, selectors: []}] => at least one selector
        fargateProfiles: [{name: eks-a, selectors: [{namespace: a}]}] => `eks-`
        autoModeConfig: {nodePools: [system]} => enabled: true
        secretsEncryption: {keyARN: ROLE} => `arn:aws:kms:REGION:ACCOUNT:key/NAME`
        controlPlaneScalingConfig: {tier: tier-3xl} => did you mean
        kubeAPIServerConfig: {eventTTL: 1h30m} => one unit
        kubeAPIServerConfig: {serviceNodePortRange: {minPort: 2, maxPort: 1}} => more than `maxPort`
        kubernetesNetworkConfig: {ipFamily: IPv6, serviceIPv4CIDR: 10.0.0.0/16} => not of the cluster's `ipFamily`
        vpc: {extraIPv6CIDRs: [10.0.0.0/8]} => an IPv6 CIDR block
        vpc: {ipv6Pool: a} => go together";
    for (body, expected) in table.trim().lines().map(|row| row.trim().split_once(" => ").unwrap()) {
        let document = read_body(&body.replace("ROLE", "'arn:aws:iam::111122223333:role/a'"));
        assert_findings(&document, &[&format!("error: line…{expected}")]);
    }
}

#[test]
fn a_field_that_has_no_effect_in_eksctl_gets_a_note_and_is_taken_out() {
    let role = "attachRoleARN: 'arn:aws:iam::111122223333:role/a'";
    let bodies = [
        (format!("iam: {{serviceAccounts: [{{metadata: {{name: a}}, {role}, roleName: b}}]}}"), "roleName"),
        ("privateCluster: {additionalEndpointServices: [logs]}".to_owned(), "additionalEndpointServices"),
        ("vpc: {id: vpc-0123456789abcdef0, nat: {gateway: Single}}".to_owned(), "nat"),
        ("fargateProfiles: [{name: a, selectors: [{namespace: a}], status: ACTIVE}]".to_owned(), "status"),
    ];
    for (body, field) in bodies {
        let document = read_body(&body);
        assert_findings(&document, &[&format!("note: line 4…{field}")]);
        assert!(!serde_json::json!(document.spec().expect("a spec")).to_string().contains(&format!("\"{field}\"")));
    }
}
