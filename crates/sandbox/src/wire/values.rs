//! The types that a parameter can be read as.

use std::collections::BTreeMap;
use std::str::FromStr;

use serde_json::Value;

use super::params::Content;
use super::{Params, Protocol};
use crate::error::AwsResult;

pub trait FromParam: Sized {
    fn from_param(param: &Params) -> AwsResult<Self>;
}

fn scalar<T: FromStr>(param: &Params, from_json: fn(&Value) -> Option<T>, kind: &str) -> AwsResult<T> {
    let value = match param.content() {
        Content::Text(text) => text.parse().ok(),
        Content::Scalar(value) => from_json(value),
        Content::List(_) | Content::Members(_) => None,
    };
    value.ok_or_else(|| param.must(&format!("be {kind}")))
}

impl FromParam for String {
    fn from_param(param: &Params) -> AwsResult<Self> {
        scalar(param, |value| value.as_str().map(str::to_owned), "a string")
    }
}

impl FromParam for bool {
    fn from_param(param: &Params) -> AwsResult<Self> {
        scalar(param, Value::as_bool, "true or false")
    }
}

impl FromParam for i64 {
    fn from_param(param: &Params) -> AwsResult<Self> {
        scalar(param, Value::as_i64, "an integer")
    }
}

impl FromParam for f64 {
    fn from_param(param: &Params) -> AwsResult<Self> {
        scalar(param, Value::as_f64, "a number")
    }
}

impl FromParam for std::net::Ipv4Addr {
    fn from_param(param: &Params) -> AwsResult<Self> {
        scalar(param, |value| value.as_str()?.parse().ok(), "an IPv4 address")
    }
}

/// EC2 rewrites a block to its canonical form (ec2:CreateVpc).
impl FromParam for ipnet::Ipv4Net {
    fn from_param(param: &Params) -> AwsResult<Self> {
        scalar(param, |value| value.as_str()?.parse().ok(), "a valid CIDR block").map(|block: Self| block.trunc())
    }
}

impl FromParam for ipnet::Ipv6Net {
    fn from_param(param: &Params) -> AwsResult<Self> {
        scalar(param, |value| value.as_str()?.parse().ok(), "a valid IPv6 CIDR block").map(|block: Self| block.trunc())
    }
}

impl FromParam for Params {
    fn from_param(param: &Params) -> AwsResult<Self> {
        match param.content() {
            Content::Members(_) => Ok(param.clone()),
            _ => Err(param.must("be a structure")),
        }
    }
}

impl FromParam for Value {
    fn from_param(param: &Params) -> AwsResult<Self> {
        param.content();
        param.children().into_iter().try_for_each(|child| Self::from_param(child).map(drop))?;
        Ok(param.to_json())
    }
}

impl<T: FromParam> FromParam for Vec<T> {
    fn from_param(param: &Params) -> AwsResult<Self> {
        match (param.content(), param.protocol()) {
            (Content::List(items), _) => items.iter().map(T::from_param).collect(),
            // The query protocol writes an empty list as a key with no value.
            (Content::Text(text), Protocol::Query) if text.is_empty() => Ok(Vec::new()),
            // A REST query string repeats the key, so one item looks like a scalar.
            (Content::Text(_), Protocol::RestJson) => Ok(vec![T::from_param(param)?]),
            _ => Err(param.must("be a list")),
        }
    }
}

impl<T: FromParam> FromParam for BTreeMap<String, T> {
    fn from_param(param: &Params) -> AwsResult<Self> {
        match param.content() {
            Content::Members(members) => {
                members.iter().map(|(key, value)| Ok((key.clone(), T::from_param(value)?))).collect()
            }
            _ => Err(param.must("be a map")),
        }
    }
}
