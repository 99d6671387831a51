//! `utils migrate-to-access-entry` and `utils migrate-to-pod-identity`. Each edits the file that `export` would print.

use eksact_model::resources::cluster::AccessEntry;
use eksact_model::resources::iam::{Role, name_in_arn};
use eksact_model::resources::identity::IdentityMapping;
use eksact_model::spec::{self, AuthenticationMode, ClusterConfig, PodIdentityAssociation};
use eksact_model::{Arn, kind_of};

use super::{Partial, Target};
use crate::unstable::{export, live};
use crate::{Client, Error, ErrorKind};

/// Every entry of aws-auth that can be an access entry gets one, and the cluster moves to `mode`.
pub async fn to_access_entries(client: &Client, target: &Target, mode: AuthenticationMode) -> Result<Partial, Error> {
    if mode == AuthenticationMode::ConfigMap {
        return Err(Error::new(ErrorKind::InvalidInput, "access entries need the mode API_AND_CONFIG_MAP or API"));
    }
    let mut spec = exported(client, target).await?;
    let existing = live::listing::<AccessEntry>(client, &target.cluster).await?;
    let subject = |arn: &str| IdentityMapping { principal: arn.to_owned(), ..Default::default() }.subject();
    let (mut entries, mut notes) = (Vec::new(), Vec::new());
    for mapping in spec.iam_identity_mappings.take().into_iter().flatten() {
        let principal = mapping.arn.clone().or(mapping.account.clone()).unwrap_or_default();
        if existing.iter().any(|entry| subject(&entry.id).eq_ignore_ascii_case(&subject(&principal))) {
            continue;
        }
        match mapping.access_entry().ok_or("an account can have none").and_then(|entry| is_faithful(&mapping, entry)) {
            Ok(entry) => {
                entries.push(spec::AccessEntry { principal_arn: with_path(client, target, &principal).await?, ..entry })
            }
            Err(why) => notes.push(format!("{principal} gets no access entry, and stays in aws-auth: {why}")),
        }
    }
    let access = spec.access_config.get_or_insert_default();
    access.authentication_mode = Some(mode);
    access.access_entries = Some(entries);
    Ok(Partial { config: target.config(spec)?, notes })
}

/// An access entry outranks aws-auth, so one that grants less than the mapping would take access away.
fn is_faithful(mapping: &spec::IdentityMapping, entry: spec::AccessEntry) -> Result<spec::AccessEntry, &'static str> {
    // eks:CreateAccessEntry
    let is_reserved =
        |name: &String| ["system:", "eks:", "aws:", "amazon:", "iam:"].iter().any(|it| name.starts_with(it));
    let mut groups = mapping.groups.iter().flatten().filter(|group| *group != IdentityMapping::MASTERS);
    if Arn::parse(&entry.principal_arn).is_some_and(|arn| name_in_arn(arn.resource).starts_with("AWSServiceRoleFor")) {
        Err("only AWS can make one for a service-linked role")
    } else if entry.entry_type.is_none() && (groups.any(is_reserved) || mapping.username.iter().any(is_reserved)) {
        Err("EKS reserves its username or one of its groups")
    } else {
        Ok(entry)
    }
}

/// aws-auth names a role without its path, and an access entry needs it.
async fn with_path(client: &Client, target: &Target, arn: &str) -> Result<String, Error> {
    if !Arn::is_of_type(arn, "role") {
        return Ok(arn.to_owned());
    }
    let session = client.open(&target.cluster, None).await?;
    let (_, role) = session.solve(|facts| facts.get(kind_of::<Role>(), name_in_arn(arn)).map(|it| it.cloned())).await?;
    let role = role.map_err(Error::unanswered)?;
    let found = role.as_ref().and_then(|live| live.typed::<Role>()).map(|role| role.observed.arn.as_str());
    Ok(found.filter(|found| Arn::account_of(found) == Arn::account_of(arn)).unwrap_or(arn).to_owned())
}

/// Service accounts get associations with the roles that they have, and add-ons with a role of eksact's choosing get
/// EKS's recommended associations.
pub async fn to_pod_identity(client: &Client, target: &Target) -> Result<Partial, Error> {
    let ClusterConfig { iam, addons, .. } = exported(client, target).await?;
    let (iam, roles) = (iam.unwrap_or_default(), live::listing::<Role>(client, &target.cluster).await?);
    let mut notes = Vec::new();
    let has_one = |name: String| iam.pod_identity_associations.iter().flatten().any(|it| it.full_name() == name);
    let accounts = live::service_accounts(client, &target.cluster, false).await?.into_iter();
    let associations =
        accounts.filter(|live| !has_one(live.entry.metadata.full_name())).map(|live| PodIdentityAssociation {
            namespace: live.entry.metadata.namespace,
            service_account_name: live.entry.metadata.name,
            role_arn: Some(live.role),
            ..PodIdentityAssociation::default()
        });
    let mut sections = ClusterConfig::default();
    sections.iam.get_or_insert_default().pod_identity_associations = Some(associations.collect());

    let is_default = |arn: &str| {
        roles.iter().any(|role| role.observed.arn == arn && eksact_plan::orders::has_default_permissions(role))
    };
    for mut addon in addons.into_iter().flatten() {
        match addon.service_account_role_arn.take() {
            Some(arn) if is_default(&arn) => {
                addon.use_default_pod_identity_associations = Some(true);
                sections.addons.get_or_insert_default().push(addon);
            }
            Some(_) => notes.push(format!(
                "the add-on {} keeps its role; to move it, state its podIdentityAssociations in a file",
                addon.name
            )),
            None => {}
        }
    }
    Ok(Partial { config: target.config(sections)?, notes })
}

/// A migration that could not see into the cluster would find nothing to move.
async fn exported(client: &Client, target: &Target) -> Result<ClusterConfig, Error> {
    let export = export::live_spec(client, &target.cluster, false).await?;
    match export.unreached.first() {
        Some(what) => Err(Error::new(ErrorKind::Failed, format!("cannot read {what}"))),
        None => Ok(ClusterConfig { never_prune: None, ..export.spec }),
    }
}
