//! EKS Capabilities.

use eksact_model::spec::{CapabilityType, ClusterConfig};
use eksact_model::{Code, FieldPath, Finding};

use super::{Checks, access, items};

pub(super) fn check(spec: &ClusterConfig, checks: &mut Checks) {
    let all = || items(&spec.capabilities, &FieldPath::of("capabilities"));
    checks.unique("capability", all().map(|(entry, path)| (&entry.name, path.key("name"))));
    checks.unique("type of capability", all().map(|(entry, path)| (entry.capability_type, path.key("type"))));
    for (entry, path) in all() {
        access::policies(&entry.access_policies, &path, checks);
        checks.tags(spec, &entry.tags, &path.key("tags"));
        let finding = match (entry.capability_type, entry.argo_cd()) {
            (CapabilityType::ArgoCd, argo_cd) if argo_cd.is_none_or(|it| it.aws_idc.is_none()) => {
                Finding::error(Code::MissingField, "Argo CD signs its users in with IAM Identity Center")
                    .remedy("set `configuration.argocd.awsIdc.idcInstanceArn`")
            }
            (CapabilityType::Ack | CapabilityType::Kro, Some(_)) => {
                Finding::error(Code::ConflictingFields, "`configuration.argocd` is for the type `ARGOCD`")
                    .remedy("remove it")
            }
            _ => continue,
        };
        checks.add(finding.at(path.key("configuration")));
    }
}
