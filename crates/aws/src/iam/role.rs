use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use eksact_model::resources::iam::{GetRoleFacts, IamFacts, Role, RoleEdit, path_in_arn};
use eksact_model::{Call, Driver, Fault, FaultClass, Handler, Live, Scope, Started, Status, TagEdit, Tolerate};
use futures::future::try_join_all;
use jiff::Timestamp;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::role_index::{belongs_in_index, description};
use crate::Aws;
use crate::fan_out::read_each;
use crate::fault::{Called, required};
use crate::tagging::{from_iam, to_iam};

/// IAM returns policy documents URL-encoded (iam:GetRole).
pub(super) fn document(encoded: &str, action: &str) -> Result<Value, Fault> {
    required(serde_json::from_str(&percent_decode_str(encoded).decode_utf8_lossy()).ok(), action, "policy document")
}

fn facts(role: &aws_sdk_iam::types::Role) -> IamFacts {
    let created = Timestamp::from_nanosecond(role.create_date.as_nanos()).ok();
    IamFacts { arn: role.arn.clone(), created, is_unindexed: false }
}

const GET: &str = "iam:GetRole";
/// Each role takes three connections.
const AT_ONCE: usize = 140;

impl Aws {
    async fn get_role(&self, name: &str) -> Result<aws_sdk_iam::types::Role, Fault> {
        required(self.iam().get_role().role_name(name).send().await.called(GET)?.role, GET, "Role")
    }

    /// `is_listed` is whether the path or the index has just given the name.
    async fn read_role(&self, scope: &Scope, name: &str, is_listed: bool) -> Result<Live<Role>, Fault> {
        // Dropping a request closes its connection, so all are awaited even when the role is absent.
        let both = async { futures::join!(self.attached_policies(name), self.inline_policies(name)) };
        let (role, (policies, inline)) = match is_listed {
            true => futures::join!(self.get_role(name), both),
            // Most such reads only find that a name is free.
            false => (Ok(self.get_role(name).await?), both.await),
        };
        let (role, policies, inline_policies) = (role?, policies?, inline?);
        let tags = from_iam(role.tags());
        let spec = Role {
            name: name.to_owned(),
            path: None,
            trust: document(role.assume_role_policy_document().unwrap_or("{}"), GET)?,
            policies,
            inline_policies,
            permissions_boundary: role
                .permissions_boundary()
                .and_then(|boundary| boundary.permissions_boundary_arn.clone()),
            detach: BTreeMap::new(),
            tags: tags.clone(),
        };
        let is_unindexed = !is_listed && belongs_in_index(scope, &role) && !self.is_indexed(scope, name).await?;
        Ok(Live {
            id: name.to_owned(),
            spec,
            observed: IamFacts { is_unindexed, ..facts(&role) },
            tags,
            status: Status::Ready,
        })
    }

    async fn inline_policies(&self, role: &str) -> Result<BTreeMap<String, Value>, Fault> {
        const GET: &str = "iam:GetRolePolicy";
        let names = self.iam().list_role_policies().role_name(role).into_paginator().items().send();
        let read = |name: String| async move {
            let reply = self.iam().get_role_policy().role_name(role).policy_name(&name).send().await.called(GET);
            reply
                .tolerate(FaultClass::NotFound)?
                .map(|policy| Ok((name, document(&policy.policy_document, GET)?)))
                .transpose()
        };
        let policies =
            try_join_all(names.try_collect().await.called("iam:ListRolePolicies")?.into_iter().map(read)).await;
        policies.map(|policies: Vec<_>| policies.into_iter().flatten().collect())
    }

    async fn delete_inline_policy(&self, role: &str, name: &str) -> Result<(), Fault> {
        let reply = self.iam().delete_role_policy().role_name(role).policy_name(name).send().await;
        reply.called("iam:DeleteRolePolicy").tolerate(FaultClass::NotFound).map(drop)
    }

    async fn set_boundary(&self, role: &str, boundary: Option<&String>) -> Result<(), Fault> {
        let Some(arn) = boundary else {
            let reply = self.iam().delete_role_permissions_boundary().role_name(role).send().await;
            return reply.called("iam:DeleteRolePermissionsBoundary").tolerate(FaultClass::NotFound).map(drop);
        };
        let request = self.iam().put_role_permissions_boundary().role_name(role).permissions_boundary(arn);
        request.send().await.called("iam:PutRolePermissionsBoundary").map(drop)
    }

    async fn edit_role_tags(&self, role: &str, edit: &TagEdit) -> Result<(), Fault> {
        if !edit.remove.is_empty() {
            self.iam()
                .untag_role()
                .role_name(role)
                .set_tag_keys(Some(edit.remove.clone()))
                .send()
                .await
                .called("iam:UntagRole")?;
        }
        if !edit.set.is_empty() {
            self.iam()
                .tag_role()
                .role_name(role)
                .set_tags(Some(to_iam(&edit.set)))
                .send()
                .await
                .called("iam:TagRole")?;
        }
        Ok(())
    }
}

#[async_trait]
impl Handler<GetRoleFacts> for Aws {
    async fn handle(&self, _: &Scope, GetRoleFacts(name): &GetRoleFacts) -> Result<Option<IamFacts>, Fault> {
        Ok(self.get_role(name).await.tolerate(FaultClass::NotFound)?.as_ref().map(facts))
    }
}

#[async_trait]
impl Driver<Role> for Aws {
    async fn list(&self, scope: &Scope) -> Result<Vec<Live<Role>>, Fault> {
        let pages = self.iam().list_roles().path_prefix(scope.iam_path()).into_paginator();
        let (under_path, indexed) = futures::join!(pages.items().send().try_collect(), self.indexed_roles(scope));
        let (mut under_path, indexed) = (under_path.called("iam:ListRoles")?, indexed?);
        under_path.retain(|role| role.path == scope.iam_path());
        let lost = match indexed.is_empty() {
            true => self.roles_of_lost_index(scope, !under_path.is_empty()).await?,
            false => Vec::new(),
        };
        let listed: BTreeSet<_> = under_path.iter().map(|role| &role.role_name).chain(&indexed).collect();
        // The listing has no tags or boundaries (iam:ListRoles).
        let names: Vec<(&String, bool)> =
            listed.into_iter().map(|name| (name, true)).chain(lost.iter().map(|name| (name, false))).collect();
        let read = |(name, is_listed): &(&String, bool)| {
            let (name, is_listed) = (name.to_string(), *is_listed);
            async move { self.read_role(scope, &name, is_listed).await.tolerate(FaultClass::NotFound) }
        };
        read_each(&names, AT_ONCE, read).await
    }

    async fn get(&self, scope: &Scope, name: &str) -> Result<Option<Live<Role>>, Fault> {
        self.read_role(scope, name, false).await.tolerate(FaultClass::NotFound)
    }

    async fn create(&self, call: &Call, wanted: &Role) -> Result<String, Fault> {
        let mut tags = call.tags(&wanted.tags);
        tags.extend(wanted.first_mark());
        if wanted.path.is_some() {
            self.index_role(&call.scope, &wanted.name).await?;
        }
        let request = self
            .iam()
            .create_role()
            .role_name(&wanted.name)
            .path(wanted.path_in(&call.scope))
            .description(description(&call.scope))
            .assume_role_policy_document(wanted.trust.to_string())
            .set_permissions_boundary(wanted.permissions_boundary.clone())
            .set_tags(Some(to_iam(&tags)));
        request.send().await.called("iam:CreateRole")?;
        // This saves a reading of the bare role. What fails here is read back as missing, and is then an edit.
        for policy in &wanted.policies {
            if self.attach_policy(&wanted.name, policy).await.is_err() {
                break;
            }
        }
        Ok(wanted.name.clone())
    }

    async fn edit(&self, call: &Call, live: &Live<Role>, wanted: &Role, edit: &RoleEdit) -> Result<Started, Fault> {
        let (role, (wanted, _)) = (&live.id, wanted.keeping(live));
        match edit {
            RoleEdit::Trust => {
                let request =
                    self.iam().update_assume_role_policy().role_name(role).policy_document(wanted.trust.to_string());
                request.send().await.called("iam:UpdateAssumeRolePolicy")?;
            }
            RoleEdit::Attach(policy) => self.attach_policy(role, policy).await?,
            RoleEdit::Detach(policy) => self.detach_policy(role, policy).await?,
            RoleEdit::PutInline(name) => {
                let document = wanted.inline_policies.get(name).map(Value::to_string);
                let request =
                    self.iam().put_role_policy().role_name(role).policy_name(name).set_policy_document(document);
                request.send().await.called("iam:PutRolePolicy")?;
            }
            RoleEdit::DeleteInline(name) => self.delete_inline_policy(role, name).await?,
            RoleEdit::PermissionsBoundary => self.set_boundary(role, wanted.permissions_boundary.as_ref()).await?,
            RoleEdit::Index => self.index_role(&call.scope, role).await?,
            RoleEdit::Tags(tags) => self.edit_role_tags(role, tags).await?,
        }
        Ok(Started::Done)
    }

    /// A role must first lose its policies and leave every instance profile, EKS's own included (iam:DeleteRole).
    async fn delete(&self, scope: &Scope, live: &Live<Role>) -> Result<(), Fault> {
        let role = &live.id;
        let profiles = self.iam().list_instance_profiles_for_role().role_name(role).into_paginator().items().send();
        for profile in profiles.try_collect().await.called("iam:ListInstanceProfilesForRole")? {
            self.remove_from_profile(&profile.instance_profile_name, role).await?;
        }
        for policy in &live.spec.policies {
            self.detach_policy(role, policy).await?;
        }
        for name in live.spec.inline_policies.keys() {
            self.delete_inline_policy(role, name).await?;
        }
        self.iam().delete_role().role_name(role).send().await.called("iam:DeleteRole")?;
        match path_in_arn(&live.observed.arn) == Some(&scope.iam_path()) {
            true => Ok(()),
            false => self.unindex_role(scope, role).await,
        }
    }
}
