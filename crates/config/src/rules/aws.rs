//! The syntax of AWS's names. Limits are those of the API model that each comment names.

use ipnet::Ipv4Net;

use super::{Fault, Verdict, is_made_of, is_word, prefix, require};
use crate::wording::{closest, did_you_mean, quote};
use eksact_model::{Arn, Partition};

/// From botocore's `partitions.json`, without the isolated partitions.
const REGIONS: &str = "af-south-1 ap-east-1 ap-east-2 ap-northeast-1 ap-northeast-2 ap-northeast-3 ap-south-1 ap-south-2 \
    ap-southeast-1 ap-southeast-2 ap-southeast-3 ap-southeast-4 ap-southeast-5 ap-southeast-6 ap-southeast-7 \
    ca-central-1 ca-west-1 cn-north-1 cn-northwest-1 eu-central-1 eu-central-2 eu-north-1 eu-south-1 eu-south-2 \
    eu-west-1 eu-west-2 eu-west-3 eusc-de-east-1 il-central-1 me-central-1 me-south-1 me-west-1 mx-central-1 sa-east-1 \
    us-east-1 us-east-2 us-gov-east-1 us-gov-west-1 us-west-1 us-west-2";

/// autoscaling:EnableMetricsCollection
const GROUP_METRICS: &str = "GroupMinSize GroupMaxSize GroupDesiredCapacity GroupInServiceInstances \
    GroupPendingInstances GroupStandbyInstances GroupTerminatingInstances GroupTotalInstances GroupInServiceCapacity \
    GroupPendingCapacity GroupStandbyCapacity GroupTerminatingCapacity GroupTotalCapacity WarmPoolDesiredCapacity \
    WarmPoolWarmedCapacity WarmPoolPendingCapacity WarmPoolTerminatingCapacity WarmPoolTotalCapacity \
    GroupAndWarmPoolDesiredCapacity GroupAndWarmPoolTotalCapacity";

/// logs:PutRetentionPolicy
const RETENTION_DAYS: [u64; 22] =
    [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653];

pub(crate) fn is_known_region(text: &str) -> bool {
    REGIONS.split(' ').any(|region| region == text)
}

fn is_lower_word(text: &str, inner: &str) -> bool {
    is_word(text, inner, 64) && !text.contains(char::is_uppercase)
}

/// A well-formed name that is not in the list only warns, because AWS opens new regions.
pub(super) fn region(text: &str) -> Verdict {
    if is_known_region(text) {
        return Ok(());
    }
    let directions = ["central", "east", "west", "north", "northeast", "northwest", "south", "southeast", "southwest"];
    let is_well_formed = is_lower_word(text, "-")
        && matches!(text.split('-').collect::<Vec<_>>().as_slice(),
            [_, .., direction, number] if directions.contains(direction) && number.parse::<u8>().is_ok());
    let fault = if is_well_formed {
        Fault::warning("is not a region that eksact knows")
    } else {
        Fault::error("is not an AWS region")
    };
    Err(fault.remedy(
        closest(text, REGIONS.split(' ')).map_or_else(|| "write it as in `us-west-2`".to_owned(), did_you_mean),
    ))
}

pub(super) fn zone(text: &str, region: Option<&str>) -> Verdict {
    let Some(region) = region else {
        return require(is_lower_word(text, "-"), "is not the name of an availability zone");
    };
    let is_zone = text.strip_prefix(region).is_some_and(|letter| matches!(letter.as_bytes(), [b'a'..=b'z']));
    Fault::error(format!("is not an availability zone of {region}"))
        .remedy(format!("write it as in `{region}a`"))
        .unless(is_zone)
}

/// eks:CreateCluster
pub(super) fn cluster_name(text: &str) -> Verdict {
    Fault::error("EKS does not take as a name")
        .remedy("use up to 100 letters, digits, `-` and `_`, starting with a letter or digit")
        .unless(is_made_of(text, "-_", 100) && !text.starts_with(['-', '_']))
}

/// The name is also the value of a node label.
pub(super) fn group_name(text: &str) -> Verdict {
    Fault::error("cannot be a node group's name")
        .remedy("use up to 63 letters, digits, `-` and `_`, with a letter or digit at each end")
        .unless(is_word(text, "-_", 63))
}

/// iam:CreateRole
pub(super) fn role_name(text: &str) -> Verdict {
    Fault::error("IAM does not take as a role's name")
        .remedy("use up to 64 letters, digits and `+=,.@_-`")
        .unless(is_made_of(text, "+=,.@_-", 64))
}

/// iam:CreateRole. It takes more characters, but these mean nothing in a policy's patterns.
pub(super) fn role_path(text: &str) -> Verdict {
    let is_path =
        is_made_of(text, "/+=,.@_-", 512) && text.starts_with('/') && text.ends_with('/') && !text.contains("//");
    Fault::error("is not an IAM path")
        .remedy("write it as in `/platform/`: up to 512 letters, digits and `+=,.@_-`, with `/` at each end")
        .unless(is_path)?;
    Fault::error("is kept for AWS's service-linked roles")
        .remedy("choose another path")
        .unless(!text.starts_with("/aws-service-role/"))
}

/// iam:Tag has the narrowest alphabet of the services that get the tags.
fn tag_text(text: &str, longest: usize) -> Verdict {
    require(text.chars().count() <= longest, format!("is over AWS's limit of {longest} characters"))?;
    let Some(other) = text.chars().find(|c| !c.is_alphanumeric() && !" _.:/=+-@".contains(*c)) else { return Ok(()) };
    Err(Fault::error(format!("holds {}", quote(&other.to_string())))
        .remedy("tags take letters, digits, spaces and `_.:/=+-@`"))
}

pub(super) fn tag_key(text: &str) -> Verdict {
    require(!text.is_empty(), "is empty")?;
    for (prefix, owner) in [("aws:", "AWS"), ("eksact.dev/", "eksact")] {
        let fault =
            Fault::error(format!("starts with `{prefix}`, a prefix reserved for {owner}")).remedy("choose another key");
        fault.unless(!text.to_lowercase().starts_with(prefix))?;
    }
    tag_text(text, 128)
}

pub(super) fn tag_value(text: &str) -> Verdict {
    tag_text(text, 256)
}

pub(super) fn name_tag(text: &str) -> Verdict {
    tag_text(text, 128)
}

pub(super) fn id(text: &str, prefix: &str) -> Verdict {
    let example = format!("`{prefix}-0123456789abcdef0`");
    let Some(digits) =
        text.strip_prefix(prefix).and_then(|rest| rest.strip_prefix('-')).filter(|d| is_word(d, "-", 64))
    else {
        return Err(Fault::error("is not an ID of the right kind").remedy(format!("write it as in {example}")));
    };
    let looks_real = matches!(digits.len(), 8 | 17) && digits.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'));
    Fault::warning("looks like a placeholder").remedy(format!("real IDs are like {example}")).unless(looks_real)
}

/// An ID with any of these prefixes.
pub(super) fn one_of_ids(text: &str, prefixes: &[&str]) -> Verdict {
    let prefix = text.split('-').next().filter(|prefix| prefixes.contains(prefix));
    let fault =
        Fault::error("is not an ID of the right kind").remedy(format!("it must start with {}-", prefixes.join("-, ")));
    prefix.map_or(Err(fault), |prefix| id(text, prefix))
}

pub(super) fn local_zone(text: &str) -> Verdict {
    let fault = Fault::error("is not the name of a Local Zone").remedy("write it as in `us-west-2-lax-1a`");
    fault.unless(is_lower_word(text, "-") && text.split('-').count() >= 5)
}

pub(super) fn bucket(text: &str) -> Verdict {
    let is_sound = Arn::parse(text).is_some_and(|arn| arn.service == "s3" && !arn.resource.is_empty());
    let fault = Fault::error("is not the ARN of an S3 bucket").remedy("write it as `arn:aws:s3:::BUCKET/FOLDER`");
    fault.unless(is_sound && !text.contains(' '))
}

pub(super) fn image_id(text: &str) -> Verdict {
    if matches!(text, "auto" | "auto-ssm") { Ok(()) } else { id(text, "ami") }
}

pub(super) fn arn(text: &str, service: &str, resources: &[&str], region: Option<&str>) -> Verdict {
    let partition = Partition::of(region.unwrap_or_default()).name;
    let (is_global, is_amazons) = (matches!(service, "iam" | "eks"), service == "eks");
    let form = format!(
        "write it as `arn:{partition}:{service}:{}:{}:{}NAME`",
        if is_global { "" } else { "REGION" },
        if is_amazons { "aws" } else { "ACCOUNT" },
        resources.first().unwrap_or(&""),
    );
    let Some(Arn { partition: its_partition, service: its_service, region: its_region, account, resource }) =
        Arn::parse(text)
    else {
        return Err(Fault::error("is not an ARN").remedy(form));
    };
    Fault::error("is a session, not a role").remedy(form.clone()).unless(its_service != "sts")?;

    let is_resource =
        |kind: &&str| resource.strip_prefix(kind).is_some_and(|name| name.is_empty() != kind.ends_with('/'));
    let is_sound = its_partition.starts_with("aws")
        && its_service == service
        && its_region.is_empty() == is_global
        && is_made_of(account, "_-<>", 64)
        && resources.iter().any(is_resource)
        && text.len() <= 2048
        && text.chars().all(|c| c.is_ascii_graphic());
    Fault::error("is not an ARN of the right kind").remedy(form.clone()).unless(is_sound)?;
    if let Some(region) = region {
        Fault::error(format!("is not in the partition of {region}")).remedy(form).unless(its_partition == partition)?;
    }
    let looks_real = account == "aws" || is_account(account);
    Fault::warning("looks like a placeholder").remedy("a real account ID has 12 digits").unless(looks_real)
}

/// eks:CreateAccessEntry, and "Create access entries" in the EKS User Guide.
pub(super) fn access_username(text: &str) -> Verdict {
    let reserved = ["system:", "eks:", "aws:", "amazon:", "iam:"].into_iter().find(|prefix| text.starts_with(prefix));
    reserved.map_or(Ok(()), |prefix| {
        Err(Fault::error(format!("starts with `{prefix}`, a prefix that EKS reserves"))
            .remedy("omit it, and EKS chooses one"))
    })
}

pub(super) fn addon_name(text: &str) -> Verdict {
    Fault::error("is not the name of an add-on").remedy("write it as in `vpc-cni`").unless(is_word(text, "-_.", 100))
}

pub(super) fn addon_version(text: &str) -> Verdict {
    let is_numbered =
        is_word(text, "-.+", 64) && text.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit());
    let fault = Fault::error("is not an add-on version").remedy("write `v1.18.2-eksbuild.1`, `1.18.2` or `latest`");
    fault.unless(is_numbered || text == "latest")
}

pub(super) fn instance_type(text: &str) -> Verdict {
    let is_sound =
        text.split_once('.').is_some_and(|(family, size)| is_lower_word(family, "-") && is_lower_word(size, "-"));
    Fault::error("is not an instance type").remedy("write one type, in lower case, as in `m5.large`").unless(is_sound)
}

/// eksctl writes `mixed` beside `instancesDistribution`.
pub(super) fn instance_type_or_mixed(text: &str) -> Verdict {
    if text == "mixed" { Ok(()) } else { instance_type(text) }
}

pub(super) fn template_version(text: &str) -> Verdict {
    Fault::error("is not the number of a version")
        .remedy("write a number from 1 up, or omit it for the template's default version")
        .unless(text.parse::<u32>().is_ok_and(|number| number > 0 && number.to_string() == text))
}

pub(super) fn device_name(text: &str) -> Verdict {
    Fault::error("is not a device").remedy("write it as in `/dev/sdf`").unless(is_made_of(text, "/", 32))
}

pub(super) fn public_key(text: &str) -> Verdict {
    let fault =
        Fault::error("is not an SSH public key").remedy("paste the line from a `.pub` file, or use `publicKeyPath`");
    fault.unless(text.trim_start().starts_with("ssh-") || text.contains("PUBLIC KEY"))
}

/// eks:KubernetesNetworkConfigRequest
pub(super) fn service_range(text: &str) -> Verdict {
    prefix(text, 12, 24)?;
    let is_private =
        text.parse::<Ipv4Net>().is_ok_and(|block| block.network().is_private() && block.broadcast().is_private());
    Fault::error("is not a private range")
        .remedy("use a part of 10.0.0.0/8, 172.16.0.0/12 or 192.168.0.0/16")
        .unless(is_private)
}

pub(super) fn log_retention(days: u64) -> Verdict {
    let allowed = RETENTION_DAYS.map(|days| days.to_string()).join(", ");
    Fault::error("CloudWatch does not offer")
        .remedy(format!("use one of {allowed}"))
        .unless(RETENTION_DAYS.contains(&days))
}

/// autoscaling:CreateAutoScalingGroup
pub(super) fn instance_lifetime(seconds: u64) -> Verdict {
    let fault = Fault::error("is less than a day").remedy("use 86400 seconds or more, or 0 for no limit");
    fault.unless(seconds == 0 || seconds >= 86_400)
}

pub(super) fn metrics_granularity(text: &str) -> Verdict {
    Fault::error("Auto Scaling does not offer").remedy("use `1Minute`").unless(text == "1Minute")
}

pub(super) fn group_metric(text: &str) -> Verdict {
    if GROUP_METRICS.split(' ').any(|metric| metric == text) {
        return Ok(());
    }
    let remedy = closest(text, GROUP_METRICS.split(' '))
        .map_or_else(|| "omit `metrics` to get them all".to_owned(), did_you_mean);
    Err(Fault::error("is not a metric of Auto Scaling groups").remedy(remedy))
}

pub(super) fn service_name(text: &str) -> Verdict {
    Fault::error("is not the name of an AWS service")
        .remedy("write it as in `logs` or `ecr.api`")
        .unless(is_lower_word(text, "-."))
}

/// eks:KubeApiServerConfigRequest
pub(super) fn single_unit_duration(text: &str) -> Verdict {
    let is_sound = text.strip_suffix(['s', 'm', 'h']).is_some_and(|number| number.parse::<u32>().is_ok_and(|n| n > 0));
    Fault::error("is not a length of time in one unit").remedy("write it as in `15s`, `30m` or `1h`").unless(is_sound)
}

/// EKS keeps the prefix `eks-` for itself (eksctl, `ReservedProfileNamePrefix`).
pub(super) fn fargate_profile_name(text: &str) -> Verdict {
    Fault::error("cannot be a Fargate profile's name")
        .remedy("use up to 63 letters, digits, `-` and `_`, and do not start with `eks-`")
        .unless(is_word(text, "-_", 63) && !text.starts_with("eks-"))
}

pub(super) fn account(text: &str) -> Verdict {
    Fault::error("is not an account ID").remedy("write its 12 digits").unless(is_account(text))
}

fn is_account(text: &str) -> bool {
    text.len() == 12 && text.bytes().all(|b| b.is_ascii_digit())
}

/// eks:OidcIdentityProviderConfigRequest
pub(super) fn issuer(text: &str) -> Verdict {
    let is_sound =
        text.strip_prefix("https://").is_some_and(|rest| !rest.is_empty() && !rest.contains(['?', '#', ' ']));
    Fault::error("is not an issuer's URL").remedy("start it with `https://`, and leave out any query").unless(is_sound)
}
