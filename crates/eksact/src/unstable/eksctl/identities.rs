//! `create` and `update iamserviceaccount`, `create iamidentitymapping` and `utils associate-iam-oidc-provider`.

use eksact_model::spec::{ClusterConfig, ClusterIam, IdentityMapping, ServiceAccount};

use super::{Filter, Target};
use crate::unstable::live;
use crate::{Client, Config, Error, ErrorKind};

/// Adds the cluster's IAM OIDC provider.
pub fn associate_oidc_provider(target: &Target) -> Result<Config, Error> {
    with_oidc(target, None)
}

/// Gives service accounts roles, and adds the OIDC provider that they need.
pub fn create_service_accounts(target: &Target, accounts: Vec<ServiceAccount>) -> Result<Config, Error> {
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

/// The entry that keeps all of a service account but the policies of its role, which eksact must have made.
pub async fn service_account(client: &Client, target: &Target, full_name: &str) -> Result<ServiceAccount, Error> {
    let all = live::service_accounts(client, &target.cluster).await?.into_iter().map(|live| live.entry);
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
    let ours = live::service_accounts(client, &target.cluster).await?.into_iter().filter(|live| live.is_ours);
    Ok(ours.map(|live| live.entry).filter(|entry| is_chosen(&entry.metadata.full_name())).collect())
}

/// Adds an entry to aws-auth.
pub fn create_mapping(target: &Target, mapping: IdentityMapping) -> Result<Config, Error> {
    target.config(ClusterConfig { iam_identity_mappings: Some(vec![mapping]), ..ClusterConfig::default() })
}

/// Adds the entries that the target's file lists to aws-auth.
pub fn create_mappings_of_file(target: &Target) -> Result<Config, Error> {
    let iam_identity_mappings = target.spec()?.and_then(|spec| spec.iam_identity_mappings.clone());
    target.config(ClusterConfig { iam_identity_mappings, ..ClusterConfig::default() })
}

fn with_oidc(target: &Target, service_accounts: Option<Vec<ServiceAccount>>) -> Result<Config, Error> {
    let iam = ClusterIam { with_oidc: Some(true), service_accounts, ..ClusterIam::default() };
    target.config(ClusterConfig { iam: Some(iam), ..ClusterConfig::default() })
}
