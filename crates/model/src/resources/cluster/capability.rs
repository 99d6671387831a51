//! EKS Capabilities, and what they may do in the cluster.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{AccessEntry, PolicyScope};
use crate::named::{Named, NamedKind};
use crate::permissions::{ActionTarget, Permission, Resources, When};
use crate::resources::iam::{Role, name_in_arn};
use crate::spec::{self, ArgoCdRole, CapabilityType, SsoIdentityType};
use crate::users::Used;
use crate::{AnyLive, Changes, Claim, Disturbs, Kind, Listed, Live, Query, Request, Resource, TagEdit, Tags};

/// Its ID is its name, and the listing returns all of the cluster's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Capability {
    pub name: String,
    #[serde(rename = "type")]
    pub capability_type: CapabilityType,
    pub role: String,
    pub argo_cd: Option<ArgoCdSettings>,
    pub tags: Tags,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ArgoCdSettings {
    /// `None`, here and for the region, is EKS's choice.
    pub namespace: Option<String>,
    pub identity_center: String,
    pub identity_center_region: Option<String>,
    /// Each as the role, and the type and the ID of who has it.
    pub members: BTreeSet<(ArgoCdRole, SsoIdentityType, String)>,
    pub endpoints: BTreeSet<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct CapabilityFacts {
    pub arn: String,
    pub version: String,
}

#[derive(Debug, PartialEq)]
pub enum CapabilityEdit {
    Role,
    ArgoCd,
    Tags(TagEdit),
}

impl Capability {
    /// The service that assumes its role.
    pub const SERVICE: &str = "capabilities.eks.amazonaws.com";

    /// Whether EKS itself grants this access policy to a capability's role.
    pub fn is_granted_by_eks(policy: &str) -> bool {
        ["AmazonEKSACK", "AmazonEKSKRO", "AmazonEKSArgoCD"].iter().any(|start| name_in_arn(policy).starts_with(start))
    }

    /// Whether the access entry looks like one that EKS made for a capability.
    pub fn may_own(entry: &AccessEntry) -> bool {
        entry.policies.iter().flatten().any(|(policy, _)| Self::is_granted_by_eks(policy))
    }

    /// Its entry in a file, with its role by ARN.
    pub fn entry(&self) -> spec::Capability {
        let argocd = self.argo_cd.as_ref().map(ArgoCdSettings::entry);
        spec::Capability {
            name: self.name.clone(),
            capability_type: self.capability_type,
            role_arn: Some(self.role.clone()),
            configuration: argocd.map(|argocd| spec::CapabilityConfiguration { argocd: Some(argocd) }),
            ..spec::Capability::default()
        }
    }
}

impl ArgoCdSettings {
    pub fn of(stated: &spec::ArgoCd) -> Self {
        let center = stated.aws_idc.clone().unwrap_or_default();
        let members = stated.rbac_role_mappings.iter().flatten().flat_map(|mapping| {
            mapping.identities.iter().map(|identity| (mapping.role, identity.identity_type, identity.id.clone()))
        });
        Self {
            namespace: stated.namespace.clone(),
            identity_center: center.idc_instance_arn,
            identity_center_region: center.idc_region,
            members: members.collect(),
            endpoints: stated.network_access.iter().flat_map(|it| it.vpce_ids.iter().flatten()).cloned().collect(),
        }
    }

    /// These members, gathered by their roles.
    pub fn mappings<'a>(
        members: impl IntoIterator<Item = &'a (ArgoCdRole, SsoIdentityType, String)>,
    ) -> Vec<spec::ArgoCdRoleMapping> {
        let mut mappings: Vec<spec::ArgoCdRoleMapping> = Vec::new();
        for (role, identity_type, id) in members {
            let identity = spec::SsoIdentity { id: id.clone(), identity_type: *identity_type };
            match mappings.iter_mut().find(|mapping| mapping.role == *role) {
                Some(mapping) => mapping.identities.push(identity),
                None => mappings.push(spec::ArgoCdRoleMapping { role: *role, identities: vec![identity] }),
            }
        }
        mappings
    }

    fn entry(&self) -> spec::ArgoCd {
        let (idc_instance_arn, idc_region) = (self.identity_center.clone(), self.identity_center_region.clone());
        let vpce_ids = (!self.endpoints.is_empty()).then(|| self.endpoints.iter().cloned().collect());
        spec::ArgoCd {
            namespace: self.namespace.clone(),
            aws_idc: Some(spec::IdentityCenter { idc_instance_arn, idc_region }),
            rbac_role_mappings: (!self.members.is_empty()).then(|| Self::mappings(&self.members)),
            network_access: vpce_ids.map(|ids| spec::ArgoCdNetworkAccess { vpce_ids: Some(ids) }),
        }
    }

    fn diff(&self, is: &Self, changes: &mut Changes<CapabilityEdit>) {
        const FIXED: &str = "EKS fixes it when the capability is created";
        let Self { namespace, identity_center, identity_center_region, members, endpoints } = self;
        changes.if_set("namespace", namespace, &is.namespace).refuse(FIXED);
        changes.field("identityCenter", identity_center, &is.identity_center).refuse(FIXED);
        changes.if_set("identityCenterRegion", identity_center_region, &is.identity_center_region).refuse(FIXED);
        let disturbs = Disturbs::Access.when_reduced(members, &is.members);
        changes.field("members", members, &is.members).edit(disturbs, CapabilityEdit::ArgoCd);
        let rule = changes.field("endpoints", endpoints, &is.endpoints);
        if endpoints.is_empty() { rule.because("its server is then open to the internet") } else { rule }
            .edit(Disturbs::Network, CapabilityEdit::ArgoCd);
    }
}

fn is_its_role(live: &AnyLive) -> bool {
    live.typed::<Role>().is_some_and(|role| role.spec.trusted_services().any(|it| it == Capability::SERVICE))
}

impl Resource for Capability {
    const KIND: Kind = Kind {
        listed: Listed::IfUsed(is_its_role),
        create_seconds: 120,
        delete_seconds: 60,
        ends_with_cluster: true,
        permissions: &[
            Permission::to(When::List, &["eks:ListCapabilities", "eks:DescribeCapability"]),
            Permission::to(When::Create, &["eks:CreateCapability", "eks:TagResource", "iam:PassRole"]),
            Permission::to(When::Edit, &["eks:UpdateCapability", "eks:DescribeUpdate"]).for_other_fields(),
            Permission::to(When::Delete, &["eks:DeleteCapability"]),
        ],
        targets: &[ActionTarget { actions: &["eks:*Capability"], resources: Resources::InCluster("capability") }],
        ..Kind::named("capability", Disturbs::Access)
    };
    type Edit = CapabilityEdit;
    type Observed = CapabilityFacts;

    fn diff(&self, live: &Live<Self>, changes: &mut Changes<CapabilityEdit>) {
        let (Self { name: _, capability_type, role, argo_cd, tags }, is) = (self, &live.spec);
        changes.field("type", capability_type, &is.capability_type).refuse("a capability's type is fixed");
        changes.field("role", role, &is.role).takes(60).edit(Disturbs::Access, CapabilityEdit::Role);
        if let Some((wanted, is)) = argo_cd.as_ref().zip(is.argo_cd.as_ref()) {
            wanted.diff(is, changes);
        }
        changes.tags(tags, &live.tags, CapabilityEdit::Tags);
    }

    fn natural_id(&self) -> Option<String> {
        Some(self.name.clone())
    }

    fn requires(&self) -> Vec<Named> {
        NamedKind::Role.each([&self.role]).collect()
    }

    fn references(&self) -> Vec<Used> {
        vec![Used::role(&self.role)]
    }

    fn tagging_id(live: &Live<Self>) -> &str {
        &live.observed.arn
    }
}

/// Every capability of the cluster, for a reader that must see those of others too.
#[derive(Debug, Clone, Serialize)]
pub struct ListCapabilities;

impl Request for ListCapabilities {
    type Reply = Vec<Live<Capability>>;
}
impl Query for ListCapabilities {
    const NAME: &'static str = "ListCapabilities";
}

/// An access policy on the entry that EKS made for a capability's role.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AccessGrant {
    pub capability: String,
    pub principal: String,
    pub policy: String,
    pub scope: PolicyScope,
}

impl Resource for AccessGrant {
    const KIND: Kind = Kind {
        claim: Claim::Part,
        listed: Listed::Never,
        permissions: &[
            Permission::to(When::Create, &["eks:AssociateAccessPolicy"]),
            Permission::to(When::Edit, &["eks:AssociateAccessPolicy"]),
            Permission::to(When::Prune, &["eks:DisassociateAccessPolicy"]),
        ],
        ..Kind::named("access-policy", Disturbs::Access)
    };
    type Edit = ();
    type Observed = ();

    fn diff(&self, live: &Live<Self>, changes: &mut Changes<()>) {
        let Self { capability: _, principal: _, policy: _, scope } = self;
        changes
            .field("scope", scope, &live.spec.scope)
            .edit(Disturbs::Access.when(!scope.covers(&live.spec.scope)), ());
    }

    fn natural_id(&self) -> Option<String> {
        Some(format!("{} {} {}", self.capability, self.principal, self.policy))
    }

    fn requires(&self) -> Vec<Named> {
        NamedKind::AccessPolicy.each([&self.policy]).collect()
    }
}
