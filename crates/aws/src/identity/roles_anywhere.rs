//! Roles Anywhere filters by neither tag nor name, so all are listed and the cluster's are picked by their name.

use async_trait::async_trait;
use aws_sdk_rolesanywhere::types::{Source, SourceData, Tag, TrustAnchorType};
use eksact_model::resources::identity::{AnywhereEdit, AnywhereProfile, TrustAnchor};
use eksact_model::{Call, Driver, Fault, FaultClass, Live, Scope, Started, Status, TagEdit, Tags, Tolerate};

use crate::Aws;
use crate::fault::{Called, required};

fn listed(tags: &Tags) -> Option<Vec<Tag>> {
    let tags = tags.iter().filter_map(|(key, value)| Tag::builder().key(key).value(value).build().ok());
    Some(tags.collect::<Vec<_>>()).filter(|tags| !tags.is_empty())
}

fn source(wanted: &TrustAnchor) -> Source {
    let data = SourceData::X509CertificateData(wanted.certificates.clone());
    Source::builder().source_type(TrustAnchorType::CertificateBundle).source_data(data).build()
}

impl Aws {
    /// `None` if it has gone since it was listed.
    async fn anywhere_tags(&self, arn: &str) -> Result<Option<Tags>, Fault> {
        let reply = self.roles_anywhere().list_tags_for_resource().resource_arn(arn).send().await;
        let reply = reply.called("rolesanywhere:ListTagsForResource").tolerate(FaultClass::NotFound)?;
        Ok(reply.map(|reply| reply.tags().iter().map(|tag| (tag.key.clone(), tag.value.clone())).collect()))
    }

    async fn edit_anywhere_tags(&self, arn: &str, edit: &TagEdit) -> Result<Started, Fault> {
        if !edit.remove.is_empty() {
            let request = self.roles_anywhere().untag_resource().resource_arn(arn);
            request.set_tag_keys(Some(edit.remove.clone())).send().await.called("rolesanywhere:UntagResource")?;
        }
        if let Some(tags) = listed(&edit.set) {
            let request = self.roles_anywhere().tag_resource().resource_arn(arn);
            request.set_tags(Some(tags)).send().await.called("rolesanywhere:TagResource")?;
        }
        Ok(Started::Done)
    }

    /// With no retries, since a create has no client token and would make a second one.
    fn roles_anywhere_once(&self) -> aws_sdk_rolesanywhere::Client {
        let config = self.roles_anywhere().config().to_builder();
        aws_sdk_rolesanywhere::Client::from_conf(
            config.retry_config(aws_config::retry::RetryConfig::disabled()).build(),
        )
    }
}

#[async_trait]
impl Driver<TrustAnchor> for Aws {
    async fn list(&self, scope: &Scope) -> Result<Vec<Live<TrustAnchor>>, Fault> {
        let (name, mut found) = (scope.iam_name(TrustAnchor::PURPOSE), Vec::new());
        let pages = self.roles_anywhere().list_trust_anchors().into_paginator().items().send();
        for anchor in pages.try_collect().await.called("rolesanywhere:ListTrustAnchors")? {
            let ids =
                anchor.trust_anchor_id.zip(anchor.trust_anchor_arn).filter(|_| anchor.name.as_ref() == Some(&name));
            let Some((id, arn)) = ids else { continue };
            let Some(tags) = self.anywhere_tags(&arn).await? else { continue };
            let data = anchor.source.and_then(|source| source.source_data);
            let certificates = data.and_then(|it| it.as_x509_certificate_data().ok().cloned()).unwrap_or_default();
            let spec = TrustAnchor { name: name.clone(), certificates, tags: tags.clone() };
            found.push(Live { id, spec, observed: arn, tags, status: Status::Ready });
        }
        Ok(found)
    }

    async fn get(&self, scope: &Scope, id: &str) -> Result<Option<Live<TrustAnchor>>, Fault> {
        Ok(Driver::<TrustAnchor>::list(self, scope).await?.into_iter().find(|live| live.id == id))
    }

    async fn create(&self, call: &Call, wanted: &TrustAnchor) -> Result<String, Fault> {
        const ACTION: &str = "rolesanywhere:CreateTrustAnchor";
        let request = self.roles_anywhere_once().create_trust_anchor().name(&wanted.name).source(source(wanted));
        let reply = request.enabled(true).set_tags(listed(&call.tags(&wanted.tags))).send().await.called(ACTION)?;
        required(reply.trust_anchor.and_then(|made| made.trust_anchor_id), ACTION, "trustAnchorId")
    }

    async fn edit(
        &self,
        _: &Call,
        live: &Live<TrustAnchor>,
        wanted: &TrustAnchor,
        edit: &AnywhereEdit,
    ) -> Result<Started, Fault> {
        if let AnywhereEdit::Tags(tags) = edit {
            return self.edit_anywhere_tags(&live.observed, tags).await;
        }
        let request = self.roles_anywhere().update_trust_anchor().trust_anchor_id(&live.id).source(source(wanted));
        request.send().await.called("rolesanywhere:UpdateTrustAnchor").map(|_| Started::Done)
    }

    async fn delete(&self, _: &Scope, live: &Live<TrustAnchor>) -> Result<(), Fault> {
        let request = self.roles_anywhere().delete_trust_anchor().trust_anchor_id(&live.id);
        request.send().await.called("rolesanywhere:DeleteTrustAnchor").map(drop)
    }
}

#[async_trait]
impl Driver<AnywhereProfile> for Aws {
    async fn list(&self, scope: &Scope) -> Result<Vec<Live<AnywhereProfile>>, Fault> {
        let (name, mut found) = (scope.iam_name(TrustAnchor::PURPOSE), Vec::new());
        let pages = self.roles_anywhere().list_profiles().into_paginator().items().send();
        for profile in pages.try_collect().await.called("rolesanywhere:ListProfiles")? {
            let role = profile.role_arns().join(",");
            let ids = profile.profile_id.zip(profile.profile_arn).filter(|_| profile.name.as_ref() == Some(&name));
            let Some((id, arn)) = ids else { continue };
            let Some(tags) = self.anywhere_tags(&arn).await? else { continue };
            let spec = AnywhereProfile { name: name.clone(), role, tags: tags.clone() };
            found.push(Live { id, spec, observed: arn, tags, status: Status::Ready });
        }
        Ok(found)
    }

    async fn get(&self, scope: &Scope, id: &str) -> Result<Option<Live<AnywhereProfile>>, Fault> {
        Ok(Driver::<AnywhereProfile>::list(self, scope).await?.into_iter().find(|live| live.id == id))
    }

    async fn create(&self, call: &Call, wanted: &AnywhereProfile) -> Result<String, Fault> {
        const ACTION: &str = "rolesanywhere:CreateProfile";
        let request = self.roles_anywhere_once().create_profile().name(&wanted.name).role_arns(&wanted.role);
        // A hybrid node's name is that of its session (eksctl, pkg/cfn/builder/iam.go).
        let request = request.enabled(true).accept_role_session_name(true).set_tags(listed(&call.tags(&wanted.tags)));
        required(request.send().await.called(ACTION)?.profile.and_then(|made| made.profile_id), ACTION, "profileId")
    }

    async fn edit(
        &self,
        _: &Call,
        live: &Live<AnywhereProfile>,
        wanted: &AnywhereProfile,
        edit: &AnywhereEdit,
    ) -> Result<Started, Fault> {
        if let AnywhereEdit::Tags(tags) = edit {
            return self.edit_anywhere_tags(&live.observed, tags).await;
        }
        let request = self.roles_anywhere().update_profile().profile_id(&live.id).role_arns(&wanted.role);
        request.send().await.called("rolesanywhere:UpdateProfile").map(|_| Started::Done)
    }

    async fn delete(&self, _: &Scope, live: &Live<AnywhereProfile>) -> Result<(), Fault> {
        let request = self.roles_anywhere().delete_profile().profile_id(&live.id);
        request.send().await.called("rolesanywhere:DeleteProfile").map(drop)
    }
}
