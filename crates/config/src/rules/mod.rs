//! What a single value must look like, beyond its type.

mod aws;
mod kubernetes;

use eksact_model::resources::all_kinds;
use eksact_model::{Acceptance, Code, Finding, Key, Severity};
use ipnet::Ipv4Net;
use serde_json::Value;

pub(crate) use aws::is_known_region;

use crate::shape::either_group;

/// What a single value must satisfy, beyond its type.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Rule {
    /// A number from the first to the second.
    Between(u64, u64),
    AtLeast(u64),
    /// A number that a function judges.
    Number(fn(u64) -> Verdict),
    /// Text that a function judges.
    Text(fn(&str) -> Verdict),
    /// A CIDR block whose prefix length is from the first to the second.
    Prefix(u8, u8),
    /// An AWS ID with this prefix.
    Id(&'static str),
    /// An ARN of this service, for one of these types of resource.
    Arn(&'static str, &'static [&'static str]),
    /// The same for IAM, or the bare name of something in the caller's account.
    NameOrArn(&'static [&'static str]),
    Zone,
    /// A map's keys and its values.
    Entries(fn(&str) -> Verdict, fn(&str) -> Verdict),
    /// A map whose keys are zones.
    ByZone,
}

pub(crate) fn for_path(path: &str) -> Option<Rule> {
    use Rule::{Arn, AtLeast, Between, ByZone, Entries, Id, NameOrArn, Number, Prefix, Text, Zone};
    Some(match either_group(path).as_str() {
        "accept" => Text(acceptance),
        "neverPrune" => Text(resource_key),
        "metadata.name" => Text(aws::cluster_name),
        "metadata.region" => Text(aws::region),
        "availabilityZones" | "group.availabilityZones" | "vpc.subnets.public.*.az" | "vpc.subnets.private.*.az" => {
            Zone
        }
        "kubernetesNetworkConfig.serviceIPv4CIDR" => Text(aws::service_range),
        "localZones" | "group.localZones" => Text(aws::local_zone),
        "cloudWatch.clusterLogging.logRetentionInDays" | "vpc.flowLogs.logRetentionInDays" => {
            Number(aws::log_retention)
        }

        "vpc.id" => Id("vpc"),
        "vpc.cidr" | "vpc.subnets.public.*.cidr" | "vpc.subnets.private.*.cidr" | "vpcCni.customNetworking.cidr" => {
            Prefix(16, 28)
        }
        "vpc.secondaryCIDRs" | "vpc.extraPodCIDRs" => Prefix(16, 28),
        "vpc.routes[].target" => Text(|text| aws::one_of_ids(text, &["tgw", "vgw", "pcx", "nat", "eni"])),
        "remoteNetworkConfig.vpcGatewayID" => Text(|text| aws::one_of_ids(text, &["tgw", "vgw"])),
        "vpc.securityGroupRules[].fromPort" | "vpc.securityGroupRules[].toPort" => Between(0, 65_535),
        "vpc.securityGroupRules[].securityGroupID" => Id("sg"),
        "vpc.securityGroupRules[].prefixListID" => Id("pl"),
        "vpc.flowLogs.bucketARN" => Text(aws::bucket),
        "capabilities[].name" => Text(aws::cluster_name),
        "capabilities[].roleArn" => Arn("iam", &["role/"]),
        "capabilities[].configuration.argocd.networkAccess.vpceIds" => Id("vpce"),
        "gitops.flux.gitProvider" => Text(kubernetes::namespace),
        "vpc.controlPlaneSubnetIDs"
        | "vpc.subnets.public.*.id"
        | "vpc.subnets.private.*.id"
        | "vpcCni.customNetworking.subnets.*.id" => Id("subnet"),
        "vpc.controlPlaneSecurityGroupIDs"
        | "vpcCni.customNetworking.securityGroups"
        | "vpcCni.podSecurityGroups.policies[].securityGroups"
        | "group.securityGroups.attachIDs"
        | "group.ssh.sourceSecurityGroupIds" => Id("sg"),

        "iam.rolePath" => Text(aws::role_path),
        "iam.serviceRoleARN" | "group.iam.instanceRoleARN" => NameOrArn(&["role/"]),
        "group.iam.instanceProfileARN" => NameOrArn(&["instance-profile/"]),

        "accessConfig.accessEntries[].principalARN" => Arn("iam", &["role/", "user/", "root"]),
        path if path.ends_with(".accessPolicies[].policyARN") => Arn("eks", &["cluster-access-policy/"]),
        path if path.ends_with(".accessScope.namespaces") => Text(kubernetes::namespace_pattern),
        "accessConfig.accessEntries[].kubernetesUsername" => Text(aws::access_username),

        "addons[].name" => Text(aws::addon_name),
        "addons[].version" => Text(aws::addon_version),

        "vpcCni.env" | "vpcCni.initEnv" => Entries(kubernetes::variable_name, |_| Ok(())),
        "vpcCni.image" | "vpcCni.initImage" | "vpcCni.nodeAgentImage" => Text(kubernetes::image),
        "vpcCni.livenessProbeTimeoutSeconds" | "vpcCni.readinessProbeTimeoutSeconds" => AtLeast(1),
        "vpcCni.customNetworking.subnets" => ByZone,
        "vpcCni.podSecurityGroups.policies[].name" => Text(kubernetes::object_name),
        "vpcCni.eniConfigLabelDef" | "group.taints[].key" => Text(kubernetes::label_key),
        path if path.ends_with(".matchExpressions[].key") => Text(kubernetes::label_key),
        path if path.ends_with(".matchExpressions[].values") => Text(kubernetes::label_value),
        path if path == "group.labels" || path.ends_with(".matchLabels") => {
            Entries(kubernetes::label_key, kubernetes::label_value)
        }

        "group.name" => Text(aws::group_name),
        "group.taints[].value" => Text(kubernetes::label_value),
        "group.ami" => Text(aws::image_id),
        "group.instanceType" => Text(aws::instance_type_or_mixed),
        "group.instanceTypes" | "group.instancesDistribution.instanceTypes" => Text(aws::instance_type),
        "group.instanceSelector.allow" | "group.instanceSelector.deny" => Text(regular_expression),
        "group.instanceName" | "group.instancePrefix" => Text(aws::name_tag),
        "group.clusterDNS" => Text(ipv4_address),
        "group.ssh.publicKey" => Text(aws::public_key),
        "group.launchTemplate.id" => Id("lt"),
        "group.launchTemplate.version" => Text(aws::template_version),
        "group.volumeName" | "group.additionalVolumes[].volumeName" => Text(aws::device_name),
        "group.additionalVolumes[].snapshotID" => Id("snap"),
        "group.targetGroupARNs" => Arn("elasticloadbalancing", &["targetgroup/"]),
        "group.capacityReservation.capacityReservationTarget.capacityReservationID" => Id("cr"),
        "group.capacityReservation.capacityReservationTarget.capacityReservationResourceGroupARN" => {
            Arn("resource-groups", &["group/"])
        }
        "group.asgMetricsCollection[].granularity" => Text(aws::metrics_granularity),
        "group.asgMetricsCollection[].metrics" => Text(aws::group_metric),
        "group.maxInstanceLifetime" => Number(aws::instance_lifetime),
        "group.instancesDistribution.onDemandPercentageAboveBaseCapacity" => Between(0, 100),
        "group.instancesDistribution.spotInstancePools" => Between(1, 20),
        "group.updateConfig.maxUnavailable"
        | "group.updateConfig.maxUnavailablePercentage"
        | "group.nodeRepairConfig.maxParallelNodesRepairedPercentage"
        | "group.nodeRepairConfig.maxUnhealthyNodeThresholdPercentage" => Between(1, 100),
        "group.maxPodsPerNode"
        | "group.updateConfig.maxSurge"
        | "group.instanceSelector.vCPUs"
        | "group.nodeRepairConfig.maxParallelNodesRepairedCount"
        | "group.nodeRepairConfig.maxUnhealthyNodeThresholdCount"
        | "group.nodeRepairConfig.nodeRepairConfigOverrides[].minRepairWaitTimeMins" => AtLeast(1),

        "vpc.securityGroup" | "vpc.sharedNodeSecurityGroup" => Id("sg"),
        "privateCluster.additionalEndpointServices" | "vpc.endpoints" => Text(aws::service_name),
        "secretsEncryption.keyARN" => Arn("kms", &["key/", "alias/"]),
        "metadata.rollbackConfig.timeoutMinutes" => Between(120, 10_080),
        "kubeAPIServerConfig.serviceNodePortRange.minPort" | "kubeAPIServerConfig.serviceNodePortRange.maxPort" => {
            Between(1, 65_535)
        }
        "kubeSchedulerConfig.nodeResourcesFit.scoringStrategy.resources[].weight" => Between(1, 100),
        path if path.ends_with(".eventTTL") || path.ends_with("SyncPeriod") => Text(aws::single_unit_duration),

        "fargateProfiles[].name" => Text(aws::fargate_profile_name),
        "fargateProfiles[].subnets" => Id("subnet"),
        "fargateProfiles[].selectors[].namespace" => Text(kubernetes::namespace_pattern),
        "iamIdentityMappings[].arn" => Arn("iam", &["role/", "user/", "root"]),
        "allowedAccounts" | "iamIdentityMappings[].account" => Text(aws::account),
        "identityProviders[].issuerURL" => Text(aws::issuer),
        "iam.serviceAccounts[].metadata.labels" => Entries(kubernetes::label_key, kubernetes::label_value),
        "iam.serviceAccounts[].metadata.annotations" => Entries(kubernetes::label_key, |_| Ok(())),
        "iam.serviceAccounts[].metadata.name" => Text(kubernetes::object_name),
        path => return for_name(path.rsplit('.').next()?),
    })
}

/// Rules for fields that mean the same in every section that has them.
fn for_name(name: &str) -> Option<Rule> {
    Some(match name {
        "tags" => Rule::Entries(aws::tag_key, aws::tag_value),
        "namespace" => Rule::Text(kubernetes::namespace),
        "serviceAccountName" => Rule::Text(kubernetes::object_name),
        "roleName" | "instanceRoleName" => Rule::Text(aws::role_name),
        _ if name.ends_with("RoleARN") || name == "roleARN" => Rule::Arn("iam", &["role/"]),
        _ if ["PolicyARNs", "sBoundary", "BoundaryARN"].iter().any(|end| name.ends_with(end)) => {
            Rule::Arn("iam", &["policy/"])
        }
        _ => return None,
    })
}

impl Rule {
    pub fn check(self, value: &Value, region: Option<&str>) -> Verdict {
        let (text, number) = (value.as_str().unwrap_or_default(), value.as_u64().unwrap_or_default());
        match self {
            Self::Between(least, most) => {
                require((least..=most).contains(&number), format!("is not from {least} to {most}"))
            }
            Self::AtLeast(least) => require(number >= least, format!("is less than {least}")),
            Self::Number(judge) => judge(number),
            Self::Text(judge) | Self::Entries(_, judge) => judge(text),
            Self::Prefix(widest, narrowest) => prefix(text, widest, narrowest),
            Self::Id(prefix) => aws::id(text, prefix),
            Self::Arn(service, resources) => aws::arn(text, service, resources, region),
            Self::NameOrArn(_) if is_made_of(text, "+=,.@_-", 128) => Ok(()),
            Self::NameOrArn(resources) => aws::arn(text, "iam", resources, region),
            Self::Zone => aws::zone(text, region),
            Self::ByZone => Ok(()),
        }
    }

    pub fn check_key(self, key: &str, region: Option<&str>) -> Verdict {
        match self {
            Self::Entries(judge, _) => judge(key),
            Self::ByZone => aws::zone(key, region),
            _ => Ok(()),
        }
    }
}

/// Whether a value passes a rule.
pub(crate) type Verdict = Result<(), Fault>;

/// What is wrong with a value, worded to follow "which".
#[derive(Debug)]
pub(crate) struct Fault {
    severity: Severity,
    problem: String,
    remedy: Option<String>,
}

impl Fault {
    fn error(problem: impl Into<String>) -> Self {
        Self { severity: Severity::Error, problem: problem.into(), remedy: None }
    }

    fn warning(problem: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(problem) }
    }

    fn remedy(self, remedy: impl Into<String>) -> Self {
        Self { remedy: Some(remedy.into()), ..self }
    }

    fn unless(self, is_sound: bool) -> Verdict {
        if is_sound { Ok(()) } else { Err(self) }
    }

    pub fn into_finding(self, subject: &str) -> Finding {
        let Self { severity, problem, remedy } = self;
        Finding { severity, remedy, ..Finding::error(Code::InvalidValue, format!("{subject}, which {problem}")) }
    }
}

fn require(is_sound: bool, problem: impl Into<String>) -> Verdict {
    Fault::error(problem).unless(is_sound)
}

/// Whether a text has 1 to `longest` characters, each an ASCII letter, a digit or one of `others`.
fn is_made_of(text: &str, others: &str, longest: usize) -> bool {
    (1..=longest).contains(&text.len()) && text.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c))
}

/// The same, with a letter or digit at each end.
fn is_word(text: &str, inner: &str, longest: usize) -> bool {
    is_made_of(text, inner, longest) && text.trim_matches(|c| inner.contains(c)) == text
}

fn prefix(text: &str, widest: u8, narrowest: u8) -> Verdict {
    let fits = text.parse::<Ipv4Net>().is_ok_and(|block| (widest..=narrowest).contains(&block.prefix_len()));
    Fault::error("is not of a size that AWS allows").remedy(format!("use /{widest} to /{narrowest}")).unless(fits)
}

fn acceptance(text: &str) -> Verdict {
    text.parse::<Acceptance>().map(drop).map_err(|error| Fault::error(error.to_string()).remedy(error.remedy()))
}

fn resource_key(text: &str) -> Verdict {
    let is_sound = |key: Key| !key.name().is_empty() && all_kinds().any(|kind| kind.info().name == key.kind());
    let fault = Fault::error("is not the KIND/NAME of a resource");
    fault.remedy("take both from the plan, as in `node-group/web`").unless(Key::parse(text).is_some_and(is_sound))
}

fn ipv4_address(text: &str) -> Verdict {
    require(text.parse::<std::net::Ipv4Addr>().is_ok(), "is not an IPv4 address")
}

fn regular_expression(text: &str) -> Verdict {
    let fault = Fault::error("is not a regular expression").remedy("write it as in `^m[5-7].*`");
    fault.unless(regex::Regex::new(text).is_ok())
}
