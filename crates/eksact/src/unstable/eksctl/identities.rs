//! `create` and `update iamserviceaccount`, `create iamidentitymapping` and `utils associate-iam-oidc-provider`.

use eksact_model::resources::identity::{self, ListMappings};
use eksact_model::spec::{ClusterConfig, ClusterIam, IdentityMapping, ServiceAccount};

use super::{Filter, Partial, Target};
use crate::unstable::live;
use crate::{Client, Config, Error, ErrorKind};

/// Adds the cluster's IAM OIDC provider.
pub fn associate_oidc_provider(target: &Target) -> Result<Config, Error> {
    with_oidc(target, None)
}

/// Gives service accounts roles, and adds the OIDC provider that they need. As in eksctl, one for which a role has been
/// made is passed over, so that a script can run again after the role was changed.
pub async fn create_service_accounts(
    client: &Client,
    target: &Target,
    accounts: Vec<ServiceAccount>,
    aws_only: bool,
) -> Result<Partial, Error> {
    let all = live::service_accounts(client, &target.cluster, aws_only).await?;
    let (mut new, mut notes) = (Vec::new(), Vec::new());
    for account in accounts {
        let name = account.metadata.full_name();
        match all
            .iter()
            .map(|live| &live.entry)
            .find(|it| it.metadata.full_name() == name && it.attach_role_arn.is_none())
        {
            None => new.push(account),
            // Only its ServiceAccount is missing.
            Some(live) if live.role_only.is_some() && account.role_only != Some(true) && !aws_only => {
                new.push(ServiceAccount { metadata: account.metadata, role_only: None, ..live.clone() });
            }
            Some(_) => notes.push(format!(
                "{name} has its role and is left as it is; `eksact update iamserviceaccount` changes it"
            )),
        }
    }
    Ok(Partial { config: with_oidc(target, Some(new))?, notes })
}

/// Makes service accounts and their roles what these entries say.
pub fn update_service_accounts(target: &Target, accounts: Vec<ServiceAccount>) -> Result<Config, Error> {
    with_oidc(target, Some(accounts))
}

/// The service accounts of the target's file whose `NAMESPACE/NAME` the filter matches, of which there must be some.
pub fn service_accounts_of_file(target: &Target, filter: &Filter) -> Result<Vec<ServiceAccount>, Error> {
    let listed = target.spec()?.and_then(|spec| spec.iam.as_ref()?.service_accounts.as_deref()).unwrap_or_default();
    let chosen: Vec<_> =
        listed.iter().filter(|account| filter.matches(&account.metadata.full_name())).cloned().collect();
    if chosen.is_empty() {
        return Err(Error::new(ErrorKind::InvalidInput, "no service account of the file is chosen")
            .remedied_by("check iam.serviceAccounts; --include and --exclude match NAMESPACE/NAME"));
    }
    Ok(chosen)
}

/// The entry that keeps a service account as it is. eksact must have made its role.
pub async fn service_account(client: &Client, target: &Target, full_name: &str) -> Result<ServiceAccount, Error> {
    let all = live::service_accounts(client, &target.cluster, false).await?.into_iter().map(|live| live.entry);
    let mut with_own_roles = all.filter(|entry| entry.attach_role_arn.is_none());
    with_own_roles.find(|entry| entry.metadata.full_name() == full_name).ok_or_else(|| {
        Error::new(ErrorKind::NotFound, format!("eksact has made no role for the service account {full_name}"))
            .remedied_by("`eksact create iamserviceaccount` makes one")
    })
}

/// The service accounts of eksact's that the target's file does not list, and the filter matches.
pub async fn unlisted_service_accounts(
    client: &Client,
    target: &Target,
    filter: &Filter,
) -> Result<Vec<ServiceAccount>, Error> {
    let listed = target.spec()?.and_then(|spec| spec.iam.as_ref()?.service_accounts.as_deref()).unwrap_or_default();
    let is_chosen = |name: &str| filter.matches(name) && listed.iter().all(|it| it.metadata.full_name() != name);
    let ours = live::service_accounts(client, &target.cluster, false).await?.into_iter().filter(|live| live.is_ours);
    Ok(ours.map(|live| live.entry).filter(|entry| is_chosen(&entry.metadata.full_name())).collect())
}

/// Adds entries to aws-auth. One takes the place of an earlier one for its ARN, unless it has `noDuplicateARNs`.
pub async fn create_mappings(
    client: &Client,
    target: &Target,
    mappings: Vec<IdentityMapping>,
) -> Result<Config, Error> {
    let mut careful = mappings.iter().filter(|mapping| mapping.no_duplicate_arns == Some(true)).peekable();
    let existing =
        if careful.peek().is_some() { live::send(client, &target.cluster, ListMappings).await? } else { Vec::new() };
    for mapping in careful {
        let wanted = identity::IdentityMapping {
            principal: mapping.arn.clone().unwrap_or_default(),
            username: mapping.username.clone(),
            groups: mapping.groups.iter().flatten().cloned().collect(),
        };
        let mut same_arn = existing.iter().filter(|live| live.id.eq_ignore_ascii_case(&wanted.subject()));
        if same_arn.any(|live| (&live.spec.username, &live.spec.groups) != (&wanted.username, &wanted.groups)) {
            return Err(Error::new(ErrorKind::Refused, format!("aws-auth has another entry for {}", wanted.principal))
                .remedied_by("to replace it, drop --no-duplicate-arns or noDuplicateARNs"));
        }
    }
    target.config(ClusterConfig { iam_identity_mappings: Some(mappings), ..ClusterConfig::default() })
}

fn with_oidc(target: &Target, service_accounts: Option<Vec<ServiceAccount>>) -> Result<Config, Error> {
    let iam = ClusterIam { with_oidc: Some(true), service_accounts, ..ClusterIam::default() };
    target.config(ClusterConfig { iam: Some(iam), ..ClusterConfig::default() })
}
