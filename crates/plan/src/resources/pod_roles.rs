//! The IAM roles that pods act as.

use std::collections::{BTreeMap, BTreeSet};

use eksact_model::permissions::Wants;
use eksact_model::resources::addons::Addon;
use eksact_model::resources::iam::{Role, name_in_arn};
use eksact_model::spec::{self, AddonPolicies, WellKnownPolicies};
use eksact_model::{Arn, FieldPath, Key, Ref, Scope, Tags, digest};
use serde_json::{Value, json};

use crate::resources::role_settings::{self, UsualPath};
use crate::resources::{addon_policies, oidc, restrictions};
use crate::{Observed, PlanBuilder, Planner};

/// What a role is for. Its logical name is the purpose, a colon, and whose it is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    ServiceAccount,
    PodIdentity,
    Addon,
}

impl Purpose {
    const ALL: [Self; 3] = [Self::ServiceAccount, Self::PodIdentity, Self::Addon];
    /// A longer one would not come back whole from its tag.
    const LONGEST: usize = 200;

    fn prefix(self) -> &'static str {
        match self {
            Self::ServiceAccount => "service-account:",
            Self::PodIdentity => "pod-identity:",
            Self::Addon => "addon:",
        }
    }

    pub fn logical(self, whose: &str) -> String {
        let whole = format!("{}{whose}", self.prefix());
        match whole.get(..Self::LONGEST).filter(|_| whole.len() > Self::LONGEST) {
            Some(start) => format!("{start}-{}", digest(&whole, 8)),
            None => whole,
        }
    }

    pub fn of(logical: &str) -> Option<(Self, &str)> {
        Self::ALL.into_iter().find_map(|purpose| Some((purpose, logical.strip_prefix(purpose.prefix())?)))
    }
}

pub(crate) fn generated_name(scope: &Scope, logical: &str) -> String {
    scope.iam_name(&logical.replace([':', '/'], "."))
}

/// All of a role but whom it trusts.
#[derive(Debug, Clone, Default)]
pub(crate) struct Permissions {
    pub name: Option<String>,
    pub policies: BTreeSet<String>,
    pub inline: BTreeMap<String, Value>,
    pub boundary: Option<String>,
    pub tags: Tags,
}

impl Permissions {
    /// `document` comes with its name on the role.
    pub fn new(
        scope: &Scope,
        arns: &Option<Vec<String>>,
        document: (&str, &Option<Value>),
        well_known: &Option<WellKnownPolicies>,
    ) -> Self {
        let WellKnownPolicies {
            auto_scaler,
            aws_load_balancer_controller,
            cert_manager,
            ebs_csi_controller: ebs,
            efs_csi_controller: efs,
            external_dns,
            image_builder,
        } = well_known.clone().unwrap_or_default();
        let switches = AddonPolicies {
            auto_scaler,
            aws_load_balancer_controller,
            cert_manager,
            ebs,
            efs,
            external_dns,
            image_builder,
            ..AddonPolicies::default()
        };
        let (names, mut inline) = addon_policies::grants(scope, &switches);
        inline.extend(document.1.clone().map(|body| (document.0.to_owned(), body)));
        let policies = names.into_iter().map(|name| scope.aws_policy(name)).chain(arns.iter().flatten().cloned());
        Self { policies: policies.collect(), inline, ..Self::default() }
    }

    pub fn of_association(scope: &Scope, entry: &spec::PodIdentityAssociation) -> Self {
        let document =
            (entry.permission_policy_name.as_deref().unwrap_or("permissionPolicy"), &entry.permission_policy);
        let mut own = Self::new(scope, &entry.permission_policy_arns, document, &entry.well_known_policies);
        if let Some(target) = &entry.target_role_arn {
            let statement = json!({"Effect": "Allow", "Action": ASSUME, "Resource": target});
            own.inline.insert("targetRole".to_owned(), json!({"Version": "2012-10-17", "Statement": [statement]}));
        }
        Self { name: entry.role_name.clone(), boundary: entry.permissions_boundary_arn.clone(), ..own }
    }

    pub fn is_empty(&self) -> bool {
        self.policies.is_empty() && self.inline.is_empty()
    }
}

/// Pod Identity needs both (EKS User Guide, "Create IAM role with trust policy required by EKS Pod Identity").
const ASSUME: [&str; 2] = ["sts:AssumeRole", "sts:TagSession"];

pub(crate) fn trust_pod_identity() -> Value {
    Role::trust_service("pods.eks.amazonaws.com", &ASSUME)
}

/// For the role of a service account that has moved to Pod Identity. Its running pods still need the trust that it has.
pub(crate) fn also_trust_pod_identity(trust: &mut Value) {
    if let Some(statements) = trust["Statement"].as_array_mut() {
        statements.push(trust_pod_identity()["Statement"][0].take());
    }
}

/// Returns the link to its ARN. Other accounts may trust that ARN, so a live role keeps its name.
pub(crate) fn want(
    cx: &mut Planner<'_>,
    logical: &str,
    trust: Value,
    permissions: Permissions,
    origin: &FieldPath,
) -> String {
    let Permissions { name: stated, policies, inline, boundary, tags } = permissions;
    let live_name = cx.live::<Role>(logical).map(|live| live.id.clone());
    let is_federated = oidc::is_trusted(&trust);
    let usual = if stated.is_some() { UsualPath::None } else { UsualPath::OfCluster };
    let is_newly_named = stated.is_some() && live_name.is_none();
    let role = Role {
        name: stated.or(live_name).unwrap_or_else(|| generated_name(cx.scope, logical)),
        path: None,
        trust,
        policies,
        inline_policies: inline,
        permissions_boundary: boundary,
        detach: BTreeMap::new(),
        tags: cx.tags.clone().into_iter().chain(tags).collect(),
    };
    let role = role_settings::apply(cx, logical, role, usual);
    let remark = is_newly_named.then(|| format!("its ARN will be {}", role.arn(cx.scope, &cx.account)));
    let role = restrictions::on_role(cx, cx.live(logical), role, origin);
    let entry = cx.want(logical, &role, origin);
    if is_federated {
        entry.after_if_planned(&oidc::key());
    }
    if let Some(remark) = remark {
        entry.note(remark);
    }
    link(logical)
}

pub(crate) fn link(logical: &str) -> String {
    Ref::<Role>::new(logical).get(Role::ARN)
}

/// A role that the file names by its ARN. Another entry may be about to create it, under a path that the ARN lacks.
pub(crate) fn named(cx: &Planner<'_>, arn: &str) -> String {
    let Some(iam) = cx.spec.iam.as_ref().filter(|_| Arn::account_of(arn) == Some(&cx.account)) else {
        return arn.to_owned();
    };
    let is_it = |name: &Option<String>| name.as_deref() == Some(name_in_arn(arn));
    let account = iam.service_accounts.iter().flatten().find(|entry| is_it(&entry.role_name));
    let association = iam.pod_identity_associations.iter().flatten().find(|entry| is_it(&entry.role_name));
    let logical = (account.map(|entry| Purpose::ServiceAccount.logical(&entry.metadata.full_name())))
        .or_else(|| association.map(|entry| Purpose::PodIdentity.logical(&entry.full_name())));
    // An inherited role keeps its own ARN, and is not wanted under that logical name.
    let is_ours = |logical: &String| !cx.is_inherited() || cx.live::<Role>(logical).is_some();
    logical
        .filter(|logical| is_ours(logical) || !exists(cx, arn))
        .map_or_else(|| arn.to_owned(), |logical| link(&logical))
}

fn exists(cx: &Observed<'_>, arn: &str) -> bool {
    cx.facts.get(eksact_model::kind_of::<Role>(), name_in_arn(arn)).is_ok_and(|role| role.is_some())
}

pub(crate) fn is_wanted(cx: &PlanBuilder<'_>, logical: &str) -> bool {
    cx.has_entry(&Key::of::<Role>(logical))
}

/// What the roles of these Pod Identity associations may need.
pub(crate) fn may_want<'a>(associations: impl Iterator<Item = &'a spec::PodIdentityAssociation>, wants: &mut Wants) {
    for association in associations {
        wants.kind_if::<Role>(true);
        wants.setting_if(Addon::POD_IDENTITY, true);
        wants.setting_if(Role::BOUNDARY, association.permissions_boundary_arn.is_some());
        wants.passes(&association.role_arn);
    }
}
