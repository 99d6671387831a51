//! Fields that restrict something, and so may be omitted but not left empty.
//!
//! An empty value is what a template or a script leaves where it had nothing to put. None of these fields is one that
//! `eksctl --dry-run` prints empty, which are those with no `omitempty` in eksctl's pkg/apis/eksctl.io/v1alpha5.

use eksact_model::{Code, Finding};

use super::{Decoder, Site};
use crate::shape::{Field, either_group};
use crate::yaml::{self, Content, Entry, Node};

const KEYS: [&str; 3] = ["publicKey", "publicKeyName", "publicKeyPath"];

impl Decoder<'_> {
    /// Reports the entry if it is empty and must not be. Returns whether it did.
    pub(super) fn refuse_empty(&mut self, entry: &Entry, siblings: &[Entry], site: &Site<'_>) -> bool {
        // `${NAME:-}` says that the field may come out empty.
        let is_meant = self.text.get(entry.value.span.clone()).is_some_and(|written| written.contains(":-}"));
        let is_refused = is_empty(&entry.value) && !(is_meant && entry.value.text().is_some());
        let Some(omitted) = is_refused.then(|| when_omitted(site.field, siblings)).flatten() else { return false };
        let finding = Finding::error(Code::EmptyValue, format!("{} is empty", site.name()));
        let finding = finding.remedy(format!("give it a value, or remove the field: without it, {omitted}"));
        self.report(finding, &Site { field: site.field, path: site.path.clone(), span: &entry.key_span });
        true
    }
}

fn is_empty(node: &Node) -> bool {
    match &node.content {
        Content::Null => true,
        Content::Scalar { text, .. } => text.trim().is_empty(),
        Content::List(items) => items.is_empty(),
        Content::Map(entries) => entries.is_empty(),
        Content::Broken => false,
    }
}

/// What leaving the field out comes to, if that is wider or weaker than what a value would give.
fn when_omitted(field: &Field, siblings: &[Entry]) -> Option<&'static str> {
    Some(match either_group(&field.path).as_str() {
        "allowedAccounts" => "the file may be used in any account",
        "deletionProtection" => "a new cluster can be deleted",
        "privateCluster" | "privateCluster.enabled" => "a new cluster is not private",
        "secretsEncryption" | "secretsEncryption.keyARN" => "Secrets are not encrypted with a key of yours",
        "accessConfig.authenticationMode" => "a new cluster reads aws-auth too",
        "accessConfig.bootstrapClusterCreatorAdminPermissions" => "whoever creates the cluster is its administrator",

        "vpc.id" => "the VPC is that of the subnets, or a new one",
        "vpc.publicAccessCIDRs" => {
            "a new cluster's endpoint is open to everyone; `vpc.clusterEndpoints.publicAccess: false` closes it"
        }
        "vpc.clusterEndpoints" | "vpc.clusterEndpoints.publicAccess" => "a new cluster has a public endpoint",
        "vpc.controlPlaneSubnetIDs" | "vpc.controlPlaneOnPrivateSubnets" => "a new control plane is in every subnet",
        "vpcCni.customNetworking.securityGroups" => "pods get their node's security groups",
        "vpcCni.enableNetworkPolicy" => "NetworkPolicies are not enforced",
        "capabilities[].configuration.argocd.networkAccess.vpceIds" => "Argo CD's server is open to the internet",
        "fargateProfiles[].subnets" => "a new profile has every private subnet",

        "addons[].owners" | "addons[].publishers" | "addons[].types" => "any add-on of this name is taken",
        "iam.podIdentityAssociations[].policy" => "pods may do all that the role may",
        "iam.serviceAccounts[].metadata.namespace" => "the role goes to the namespace `default`",
        "identityProviders[].requiredClaims" => "any token of the issuer for this client is taken",
        "identityProviders[].groupsPrefix" => "the issuer's groups can have the names of the cluster's own",

        "group.availabilityZones" | "group.localZones" | "group.subnets" => "a new group is in every zone",
        "group.privateNetworking" => "a new group is in the public subnets",
        "group.disablePodIMDS" => "pods can get the node's credentials",
        "group.iam.attachPolicyARNs" => "the role gets the default policies",
        "group.instanceSelector.allow" | "group.instanceSelector.deny" => "a type of any name may be chosen",
        "group.ssh.sourceSecurityGroupIds" => "`ssh.allow` opens port 22 to the whole VPC",
        path if path.starts_with("group.ssh.publicKey") && takes_default_key(siblings) => {
            "the nodes get ~/.ssh/id_rsa.pub"
        }

        _ if field.name == "volumeKmsKeyID" => "the volume gets the account's key for EBS, or stays unencrypted",
        _ if field.name.contains("ermissionsBoundary") => "the role gets no boundary",
        _ => return None,
    })
}

/// eksctl prints `publicKeyPath: ""` where SSH is off.
fn takes_default_key(ssh: &[Entry]) -> bool {
    let is_on = |entry: &Entry| &*entry.key == "allow" && entry.value.text().and_then(yaml::boolean) == Some(true);
    ssh.iter().any(is_on) && ssh.iter().all(|entry| !KEYS.contains(&&*entry.key) || is_empty(&entry.value))
}
