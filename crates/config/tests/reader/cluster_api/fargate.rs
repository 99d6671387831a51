//! AWSFargateProfiles.

use serde_json::json;

use super::{assert_refusals, edited, output, run};
use crate::assert_findings;

const PROFILES: &str = "\
apiVersion: controlplane.cluster.x-k8s.io/v1beta2
kind: AWSManagedControlPlane
metadata: {name: orchard}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSFargateProfile
metadata: {name: press}
spec: {clusterName: orchard, selectors: [{namespace: cider}], rolePath: /}
---
apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
kind: AWSFargateProfile
metadata: {name: other}
spec:
  clusterName: orchard
  profileName: cellar
  additionalTags: {team: casks}
  selectors: [{namespace: store, labels: {cool: 'yes'}}]
";

#[test]
fn profiles_carry_over() {
    let conversion = run(PROFILES);
    assert_findings(conversion.document(), &[]);
    let expected = json!([
        {"name": "default_press", "selectors": [{"namespace": "cider"}]},
        {"name": "cellar", "selectors": [{"namespace": "store", "labels": {"cool": "yes"}}], "tags": {"team": "casks"}},
    ]);
    assert_eq!(json!(output(&conversion).fargate_profiles), expected);
}

#[test]
fn a_role_that_cluster_api_chose_is_left_out() {
    for role in ["eks-fargate.cluster-api-provider-aws.sigs.k8s.io", "orchard-default_press_fargate"] {
        let conversion = edited(PROFILES, &format!("rolePath: / -> roleName: {role}"));
        assert_findings(conversion.document(), &["warning: line 8…own choice"]);
    }
}

#[test]
fn a_boundary_that_all_profiles_have_goes_on_their_role() {
    let arn = "arn:aws:iam::111122223333:policy/fence";
    let first = PROFILES.replace("rolePath: /", &format!("rolePermissionsBoundary: '{arn}'"));
    let both = edited(&first, &format!("profileName: cellar -> rolePermissionsBoundary: '{arn}'"));
    assert_eq!(json!(output(&both).iam), json!({"fargatePodExecutionRolePermissionsBoundary": arn}));
    assert_findings(run(&first).document(), &["error: line 8…the same boundary"]);
}

#[test]
fn what_a_profile_cannot_do_is_refused() {
    let table = "
        rolePath: / -> roleName: mine => line 8…podExecutionRoleARN
        rolePath: / -> rolePath: /a/ => line 8…`spec.rolePath`
        selectors: [{namespace: cider}],  ->  => line 6…selectors
        clusterName: orchard↵ -> clusterName: vineyard↵ => line 14…second cluster";
    assert_refusals(PROFILES, table);
}
