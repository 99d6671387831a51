//! The cluster's OIDC provider in IAM, and the trust policies that rest on it.

use eksact_model::resources::cluster::Cluster;
use eksact_model::resources::identity::OidcProvider;
use eksact_model::{Code, FieldPath, Finding, Key, Live};
use serde_json::{Value, json};

use crate::{Observed, PlanBuilder, Planner, Stop};

const NAME: &str = "service-accounts";

pub(crate) fn key() -> Key {
    Key::of::<OidcProvider>(NAME)
}

fn origin() -> FieldPath {
    FieldPath::of("iam.withOIDC")
}

/// The provider of the cluster's issuer, whoever made it.
pub(crate) fn live<'a>(cx: &Observed<'a>) -> Option<&'a Live<OidcProvider>> {
    cx.listed().into_iter().next()
}

pub(crate) fn is_on(cx: &Planner<'_>) -> bool {
    cx.spec.iam.as_ref().and_then(|iam| iam.with_oidc).unwrap_or_else(|| live(cx).is_some())
}

pub(crate) fn arn(cx: &Observed<'_>) -> String {
    OidcProvider::arn(cx.scope.partition(), &cx.account, &Cluster::of(cx.scope).get(Cluster::OIDC_HOST))
}

/// One that someone else made is used as it is.
pub(crate) fn want(cx: &mut PlanBuilder<'_>) {
    let live = live(cx);
    if let Some(theirs) = live.filter(|live| !live.is_owned_by(cx.uid.as_deref())) {
        if !theirs.spec.accepts_sts {
            let finding = Finding::warning(
                Code::UnsuitableResource,
                format!("{} does not accept pods' tokens, and is not eksact's", theirs.id),
            );
            cx.report(finding.at(origin()).remedy(format!("add the client ID {} to it", OidcProvider::AUDIENCE)));
        }
        return;
    }
    live.into_iter().for_each(|ours| cx.compare_with(NAME, ours));
    // Once the cluster is gone, only the record leads to the provider.
    if let Some(ours) = live {
        cx.remember.added.insert(Key::of::<OidcProvider>(&ours.id));
    }
    let wanted = OidcProvider { arn: arn(cx), accepts_sts: true, tags: cx.tags.clone() };
    cx.want(NAME, &wanted, &origin()).borrowed();
}

/// Refuses the setting at `path` if the cluster is to have no provider.
pub(crate) fn require(cx: &Planner<'_>, path: &FieldPath) -> Result<(), Stop> {
    if is_on(cx) {
        return Ok(());
    }
    let finding = Finding::error(
        Code::MissingField,
        "a service account gets this role through an OIDC provider, and the cluster has none",
    );
    cx.refuse(finding.at(path.clone()).remedy("set iam.withOIDC: true, or use podIdentityAssociations instead"))
}

/// Trusts the namespace's service accounts of these names, which may hold `*` (EKS User Guide, "Assign IAM roles to
/// Kubernetes service accounts").
pub(crate) fn trust(cx: &Observed<'_>, namespace: &str, names: &[&str]) -> Value {
    let issuer = Cluster::of(cx.scope).get(Cluster::OIDC_HOST);
    let operator = if names.iter().any(|name| name.contains(['*', '?'])) { "StringLike" } else { "StringEquals" };
    let subjects: Vec<_> = names.iter().map(|name| format!("system:serviceaccount:{namespace}:{name}")).collect();
    let mut condition = json!({"StringEquals": {format!("{issuer}:aud"): OidcProvider::AUDIENCE}});
    condition[operator][format!("{issuer}:sub")] = match subjects.as_slice() {
        [only] => json!(only),
        several => json!(several),
    };
    let statement = json!({"Effect": "Allow", "Principal": {"Federated": arn(cx)}, "Action": "sts:AssumeRoleWithWebIdentity", "Condition": condition});
    json!({"Version": "2012-10-17", "Statement": [statement]})
}

/// Whether it is a policy that [`trust`] gives.
pub(crate) fn is_trusted(policy: &Value) -> bool {
    policy["Statement"][0]["Principal"]["Federated"].is_string()
}
