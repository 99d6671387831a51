//! A capability's `configuration` (eks:CapabilityConfigurationRequest and eks:UpdateCapabilityConfiguration).

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::kind::Kind;
use crate::cloud::{ACCOUNT_ID, Cloud};
use crate::eks::errors::{invalid, require};
use crate::eks::request::within;
use crate::eks::updates::Changes;
use crate::error::AwsResult;
use crate::wire::Params;

/// By Argo CD role: the type and ID of each identity.
type Mappings = BTreeMap<String, BTreeSet<(String, String)>>;

#[derive(Clone)]
pub(super) enum Settings {
    Ack { cross_namespace: bool, disabled: Vec<String> },
    ArgoCd(ArgoCd),
    Kro,
}

#[derive(Clone)]
pub(super) struct ArgoCd {
    namespace: String,
    instance_arn: String,
    instance_region: Option<String>,
    mappings: Mappings,
    endpoints: Option<Vec<String>>,
    url: String,
}

#[derive(Default)]
pub(super) struct Edit {
    cross_namespace: Option<bool>,
    disabled: Option<Vec<String>>,
    added: Mappings,
    removed: Mappings,
    endpoints: Option<Vec<String>>,
}

fn section(params: &Params, name: &str) -> AwsResult<Option<Params>> {
    within(params, "configuration", |it| it.get(name))
}

fn read_mappings(params: &Params, name: &str) -> AwsResult<Mappings> {
    let mut mappings = Mappings::new();
    for mapping in params.list::<Params>(name)? {
        let role = mapping.choice("role", &["ADMIN", "EDITOR", "VIEWER"])?.ok_or_else(|| mapping.missing("role"))?;
        for identity in mapping.need::<Vec<Params>>("identities")? {
            let kind = identity.choice("type", &["SSO_USER", "SSO_GROUP"])?.ok_or_else(|| identity.missing("type"))?;
            mappings.entry(role.clone()).or_default().insert((kind, identity.need("id")?));
        }
    }
    Ok(mappings)
}

fn mappings_json(mappings: &Mappings) -> Value {
    let mapping = |(role, identities): (&String, &BTreeSet<(String, String)>)| {
        let identities: Value = identities.iter().map(|(kind, id)| json!({"id": id, "type": kind})).collect();
        json!({"role": role, "identities": identities})
    };
    mappings.iter().map(mapping).collect()
}

fn read_endpoints(argo: &Params) -> AwsResult<Option<Vec<String>>> {
    within(argo, "networkAccess", |it| it.list("vpceIds").map(Some))
}

impl Edit {
    fn read_ack(params: &Params) -> AwsResult<Self> {
        let Some(ack) = section(params, "ack")? else { return Ok(Self::default()) };
        let disabled = ack.has("disabledServices").then(|| ack.short_list("disabledServices", 200)).transpose()?;
        Ok(Self { cross_namespace: ack.get("enableCrossNamespace")?, disabled, ..Self::default() })
    }

    pub(super) fn read(params: &Params) -> AwsResult<Self> {
        let mut edit = Self::read_ack(params)?;
        let Some(argo) = section(params, "argoCd")? else { return Ok(edit) };
        edit.endpoints = read_endpoints(&argo)?;
        if let Some(mappings) = argo.get::<Params>("rbacRoleMappings")? {
            edit.added = read_mappings(&mappings, "addOrUpdateRoleMappings")?;
            edit.removed = read_mappings(&mappings, "removeRoleMappings")?;
        }
        Ok(edit)
    }

    pub(super) fn changes(&self) -> Changes {
        let listed = |mappings: &Mappings| if mappings.is_empty() { Value::Null } else { mappings_json(mappings) };
        let all = [
            ("EnableCrossNamespace", json!(self.cross_namespace)),
            ("DisabledServices", json!(self.disabled)),
            ("RoleMappingsToAddOrUpdate", listed(&self.added)),
            ("RoleMappingsToRemove", listed(&self.removed)),
            ("NetworkAccess", json!(self.endpoints.as_ref().map(|ids| json!({"vpceIds": ids})))),
        ];
        all.into_iter().filter(|(_, value)| !value.is_null()).map(|(name, value)| (name, value.to_string())).collect()
    }
}

impl Settings {
    pub(super) fn read(params: &Params, kind: &Kind) -> AwsResult<Self> {
        let settings = match (kind.name, section(params, "argoCd")?) {
            ("ARGOCD", Some(argo)) => {
                let center: Params = argo.need("awsIdc")?;
                Self::ArgoCd(ArgoCd {
                    namespace: argo.get("namespace")?.unwrap_or_else(|| "argocd".to_owned()),
                    instance_arn: center.need("idcInstanceArn")?,
                    instance_region: center.get("idcRegion")?,
                    mappings: read_mappings(&argo, "rbacRoleMappings")?,
                    endpoints: read_endpoints(&argo)?,
                    url: String::new(),
                })
            }
            // Identity Center is its only way to sign in (eksctl, pkg/apis/eksctl.io/v1alpha5/capability.go).
            ("ARGOCD", None) => return Err(params.missing("configuration.argoCd")),
            (other, Some(_)) => {
                return Err(invalid(format!("A capability of type {other} takes no argoCd configuration")));
            }
            ("ACK", None) => Self::Ack { cross_namespace: false, disabled: Vec::new() },
            _ => Self::Kro,
        };
        settings.edited(Edit::read_ack(params)?)
    }

    /// What an edit omits stays. A role's mapping "will be updated with the new identities", which is read as replacing them.
    pub(super) fn edited(&self, edit: Edit) -> AwsResult<Self> {
        let is_for_ack = edit.cross_namespace.is_some() || edit.disabled.is_some();
        let is_for_argo = !edit.added.is_empty() || !edit.removed.is_empty() || edit.endpoints.is_some();
        let mut next = self.clone();
        match &mut next {
            Self::Ack { cross_namespace, disabled } if !is_for_argo => {
                *cross_namespace = edit.cross_namespace.unwrap_or(*cross_namespace);
                *disabled = edit.disabled.unwrap_or_else(|| disabled.clone());
            }
            Self::ArgoCd(argo) if !is_for_ack => {
                argo.mappings.extend(edit.added);
                for (role, removed) in edit.removed {
                    argo.mappings.entry(role).or_default().retain(|identity| !removed.contains(identity));
                }
                argo.mappings.retain(|_, identities| !identities.is_empty());
                argo.endpoints = edit.endpoints.or(argo.endpoints.take());
            }
            _ => require!(!is_for_ack && !is_for_argo, "The configuration is for another type of capability"),
        }
        Ok(next)
    }

    /// There is no Identity Center here, so any instance, user or group exists.
    pub(super) fn check(&self, cloud: &Cloud) -> AwsResult<()> {
        let Self::ArgoCd(argo) = self else { return Ok(()) };
        let start = format!("arn:{}:sso:::instance/", cloud.region.partition);
        require!(argo.instance_arn.starts_with(&start), "idcInstanceArn must start with {start}");
        for id in argo.endpoints.iter().flatten() {
            require!(cloud.ec2.endpoints.contains_key(id), "The VPC endpoint {id} does not exist");
        }
        Ok(())
    }

    /// Draws Argo CD's address.
    pub(super) fn publish(&mut self, cloud: &mut Cloud) {
        if let Self::ArgoCd(argo) = self {
            let (id, region) = (cloud.ids.hex(12), cloud.region);
            argo.url =
                format!("https://argocd-{id}-{ACCOUNT_ID}.eks-capabilities.{}.{}", region.name, region.dns_suffix);
        }
    }

    pub(super) fn namespace(&self) -> Option<&str> {
        if let Self::ArgoCd(argo) = self { Some(&argo.namespace) } else { None }
    }

    pub(super) fn json(&self) -> Value {
        match self {
            Self::Ack { cross_namespace, disabled } => {
                json!({"ack": {"enableCrossNamespace": cross_namespace, "disabledServices": disabled}})
            }
            Self::ArgoCd(argo) => json!({"argoCd": {
                "namespace": argo.namespace,
                "awsIdc": {"idcInstanceArn": argo.instance_arn, "idcRegion": argo.instance_region},
                "rbacRoleMappings": mappings_json(&argo.mappings),
                "networkAccess": argo.endpoints.as_ref().map(|ids| json!({"vpceIds": ids})),
                "serverUrl": argo.url,
            }}),
            Self::Kro => Value::Null,
        }
    }
}
