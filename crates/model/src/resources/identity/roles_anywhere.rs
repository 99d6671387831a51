//! IAM Roles Anywhere, which gives a role's credentials to hybrid nodes that hold a certificate.

use serde::{Deserialize, Serialize};

use crate::permissions::{Permission, When};
use crate::resources::iam::Role;
use crate::users::Used;
use crate::{AnyLive, Changes, Disturbs, Kind, Listed, Live, Output, Resource, TagEdit, Tags};

/// The certificate authority that is trusted.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TrustAnchor {
    pub name: String,
    /// PEM.
    pub certificates: String,
    pub tags: Tags,
}

/// The role that a certificate's holder may have.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AnywhereProfile {
    pub name: String,
    pub role: String,
    pub tags: Tags,
}

#[derive(Debug, PartialEq)]
pub enum AnywhereEdit {
    Update,
    Tags(TagEdit),
}

impl TrustAnchor {
    /// The service that assumes the role.
    pub const SERVICE: &str = "rolesanywhere.amazonaws.com";
    /// What the cluster's anchor and profile are for, in their names.
    pub const PURPOSE: &str = "hybrid-nodes";
    pub const ARN: Output<Self> = Output::new("arn");

    /// Whether it trusts every certificate that the other does.
    pub fn covers(&self, other: &Self) -> bool {
        let bare = |text: &str| text.split_whitespace().collect::<String>();
        let own = bare(&self.certificates);
        bare(&other.certificates).split("-----").all(|part| own.contains(part))
    }
}

impl AnywhereProfile {
    pub const ARN: Output<Self> = Output::new("arn");
}

fn is_their_role(live: &AnyLive) -> bool {
    live.typed::<Role>().is_some_and(|role| role.spec.trusted_services().any(|it| it == TrustAnchor::SERVICE))
}

const TAGGING: Permission =
    Permission::to(When::Edit, &["rolesanywhere:TagResource", "rolesanywhere:UntagResource"]).perhaps();

impl Resource for TrustAnchor {
    const KIND: Kind = Kind {
        listed: Listed::IfUsed(is_their_role),
        duplicates: true,
        permissions: &[
            Permission::to(When::List, &["rolesanywhere:ListTrustAnchors", "rolesanywhere:ListTagsForResource"]),
            Permission::to(When::Create, &["rolesanywhere:CreateTrustAnchor", "rolesanywhere:TagResource"]),
            Permission::to(When::Create, &["iam:CreateServiceLinkedRole"]).perhaps(),
            Permission::to(When::Edit, &["rolesanywhere:UpdateTrustAnchor"]).for_field("certificates"),
            TAGGING,
            Permission::to(When::Delete, &["rolesanywhere:DeleteTrustAnchor"]),
        ],
        ..Kind::named("trust-anchor", Disturbs::Access)
    };
    type Edit = AnywhereEdit;
    /// Its ARN.
    type Observed = String;

    fn diff(&self, live: &Live<Self>, changes: &mut Changes<AnywhereEdit>) {
        let Self { name: _, certificates, tags } = self;
        changes
            .field("certificates", certificates.trim(), live.spec.certificates.trim())
            .edit(Disturbs::Access.when(!self.covers(&live.spec)), AnywhereEdit::Update);
        changes.tags(tags, &live.tags, AnywhereEdit::Tags);
    }

    fn output(live: &Live<Self>, name: &str) -> Option<String> {
        (name == Self::ARN.name).then(|| live.observed.clone())
    }
}

impl Resource for AnywhereProfile {
    const KIND: Kind = Kind {
        listed: Listed::IfUsed(is_their_role),
        duplicates: true,
        permissions: &[
            Permission::to(When::List, &["rolesanywhere:ListProfiles", "rolesanywhere:ListTagsForResource"]),
            Permission::to(When::Create, &["rolesanywhere:CreateProfile", "rolesanywhere:TagResource", "iam:PassRole"]),
            Permission::to(When::Edit, &["rolesanywhere:UpdateProfile"]).for_field("role"),
            TAGGING,
            Permission::to(When::Delete, &["rolesanywhere:DeleteProfile"]),
        ],
        ..Kind::named("roles-anywhere-profile", Disturbs::Access)
    };
    type Edit = AnywhereEdit;
    /// Its ARN.
    type Observed = String;

    fn diff(&self, live: &Live<Self>, changes: &mut Changes<AnywhereEdit>) {
        let Self { name: _, role, tags } = self;
        changes.field("role", role, &live.spec.role).edit(Disturbs::Access, AnywhereEdit::Update);
        changes.tags(tags, &live.tags, AnywhereEdit::Tags);
    }

    fn references(&self) -> Vec<Used> {
        vec![Used::role(&self.role)]
    }

    fn output(live: &Live<Self>, name: &str) -> Option<String> {
        (name == Self::ARN.name).then(|| live.observed.clone())
    }
}
