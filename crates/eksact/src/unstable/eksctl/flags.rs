//! Flags whose fields are not plain text. A value is read as it would be in a file, with the same spellings and errors.

use eksact_model::FieldPath;
use eksact_model::spec::{AmiFamily, KubernetesVersion, VolumeType, WellKnownPolicies};
use ipnet::IpNet;
use serde::de::DeserializeOwned;

use super::node_groups::GroupKind;
use super::target::FLAGS;
use crate::{Error, ErrorKind, Finding};

/// Reads the field at this path, such as `vpc.nat.gateway`. A path into a list has no index.
pub fn field<T: DeserializeOwned>(path: &str, text: Option<&str>) -> Result<Option<T>, Error> {
    text.map(|text| read(&FieldPath::of(path), text)).transpose()
}

/// Reads blocks of IPv4 or IPv6 addresses. `None` if there are none.
pub fn cidrs(texts: &[String]) -> Result<Option<Vec<IpNet>>, Error> {
    let parse = |text: &String| {
        let wrong =
            || Error::new(ErrorKind::InvalidInput, format!("{text:?} is not a CIDR block such as 192.0.2.0/24"));
        text.trim().parse().map_err(|_| wrong())
    };
    (!texts.is_empty()).then(|| texts.iter().map(parse).collect()).transpose()
}

/// Turns on the policies of these names, in any case. `None` if there are none.
pub fn well_known_policies(names: &[String]) -> Result<Option<WellKnownPolicies>, Error> {
    let mut policies = WellKnownPolicies::default();
    for name in names {
        *match name.to_lowercase().as_str() {
            "autoscaler" => &mut policies.auto_scaler,
            "awsloadbalancercontroller" => &mut policies.aws_load_balancer_controller,
            "certmanager" => &mut policies.cert_manager,
            "ebscsicontroller" => &mut policies.ebs_csi_controller,
            "efscsicontroller" => &mut policies.efs_csi_controller,
            "externaldns" => &mut policies.external_dns,
            "imagebuilder" => &mut policies.image_builder,
            _ => {
                let error = Error::new(ErrorKind::InvalidInput, format!("there is no well-known policy {name:?}"));
                return Err(error.remedied_by("use a key of `wellKnownPolicies`, such as autoScaler or externalDNS"));
            }
        } = Some(true);
    }
    Ok(policies.any().then_some(policies))
}

/// Reads a node group's `amiFamily`.
pub fn ami_family(kind: GroupKind, text: &str) -> Result<AmiFamily, Error> {
    read(&of_group(kind, "amiFamily"), text)
}

/// Reads a node group's `volumeType`.
pub fn volume_type(kind: GroupKind, text: &str) -> Result<VolumeType, Error> {
    read(&of_group(kind, "volumeType"), text)
}

fn of_group(kind: GroupKind, field: &str) -> FieldPath {
    let list = match kind {
        GroupKind::Managed => "managedNodeGroups",
        GroupKind::SelfManaged => "nodeGroups",
    };
    FieldPath::of(list).index(0).key(field)
}

fn read<T: DeserializeOwned>(path: &FieldPath, text: &str) -> Result<T, Error> {
    eksact_config::read_value(path, text).map_err(|findings| {
        let findings = findings.into_iter().map(|finding| Finding::located(finding, None)).collect();
        Error::new(ErrorKind::InvalidConfig, format!("{FLAGS} is not valid")).with(findings)
    })
}

/// Reads the version that an upgrade is to reach. Whether EKS offers it is for the planner to say.
pub(super) fn target_version(text: Option<&str>) -> Result<Option<KubernetesVersion>, Error> {
    let parsed = text.map(str::parse::<KubernetesVersion>).transpose();
    parsed.map_err(|error| Error::new(ErrorKind::InvalidInput, error.to_string()))
}
