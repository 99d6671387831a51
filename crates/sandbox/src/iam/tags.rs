//! Tags on IAM's resources. Their keys do not differ by case (IAM User Guide, "Tags for IAM resources").

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::forms::{Listing, over_quota};
use super::principals::Subject;
use super::profiles::read_profile_name;
use super::{State, oidc};
use crate::cloud::Tags;
use crate::error::{AwsResult, refuse};
use crate::operation::{Call, Operation};
use crate::wire::{Params, merge_tags, read_tags};

pub const OPERATIONS: &[Operation] = &[
    Operation::write("TagRole", tag),
    Operation::write("TagUser", tag),
    Operation::write("TagPolicy", tag),
    Operation::write("TagInstanceProfile", tag),
    Operation::write("TagOpenIDConnectProvider", tag),
    Operation::write("UntagRole", untag),
    Operation::write("UntagUser", untag),
    Operation::write("UntagPolicy", untag),
    Operation::write("UntagInstanceProfile", untag),
    Operation::write("UntagOpenIDConnectProvider", untag),
    Operation::read("ListRoleTags", list),
    Operation::read("ListUserTags", list),
    Operation::read("ListPolicyTags", list),
    Operation::read("ListInstanceProfileTags", list),
    Operation::read("ListOpenIDConnectProviderTags", list),
];

enum Tagged {
    Principal(Subject),
    Policy(String),
    Profile(String),
    Provider(String),
}

impl Tagged {
    fn read(call: &Call) -> AwsResult<Self> {
        Ok(match call.operation {
            name if name.contains("Policy") => Self::Policy(call.params.need("PolicyArn")?),
            name if name.contains("Profile") => Self::Profile(read_profile_name(call)?),
            name if name.contains("Provider") => Self::Provider(call.params.need(oidc::ARN)?),
            _ => Self::Principal(Subject::read(call)?),
        })
    }

    fn tags<'a>(&self, iam: &'a mut State) -> AwsResult<&'a mut Tags> {
        Ok(match self {
            Self::Principal(subject) => &mut subject.find(iam)?.tags,
            Self::Policy(arn) => &mut iam.own_policy(arn)?.tags,
            Self::Profile(name) => &mut iam.profile_mut(name)?.tags,
            Self::Provider(arn) => &mut iam.provider(arn)?.tags,
        })
    }
}

pub fn read(params: &Params) -> AwsResult<Tags> {
    let tags = read_tags(params)?;
    if tags.keys().map(|key| key.to_lowercase()).collect::<BTreeSet<_>>().len() < tags.len() {
        refuse!("InvalidInput", "Duplicate tag keys found. Please note that Tag keys are case insensitive.");
    }
    Ok(tags)
}

fn tag(call: Call) -> AwsResult<Value> {
    let (tagged, more) = (Tagged::read(&call)?, read(&call.params)?);
    if more.is_empty() {
        return Err(call.params.missing("Tags"));
    }
    let tags = tagged.tags(call.open()?.iam)?;
    let spelt_as_before =
        |key: String| tags.keys().find(|known| known.eq_ignore_ascii_case(&key)).cloned().unwrap_or(key);
    let more = more.into_iter().map(|(key, value)| (spelt_as_before(key), value)).collect();
    merge_tags(tags, more).map(|()| Value::Null).ok_or_else(|| over_quota("TagsPerResource", 50))
}

fn untag(call: Call) -> AwsResult<Value> {
    let (tagged, keys): (_, Vec<String>) = (Tagged::read(&call)?, call.params.need("TagKeys")?);
    tagged.tags(call.open()?.iam)?.retain(|key, _| !keys.iter().any(|gone| gone.eq_ignore_ascii_case(key)));
    Ok(Value::Null)
}

fn list(call: Call) -> AwsResult<Value> {
    let (tagged, listing) = (Tagged::read(&call)?, Listing::read(&call.params)?);
    listing.answer("Tags", tagged.tags(call.open()?.iam)?.iter(), |key, value| json!({"Key": key, "Value": value}))
}
