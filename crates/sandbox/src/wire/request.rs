//! Finds the operation that a request names, and reads its parameters.

use http::HeaderMap;
use percent_encoding::percent_decode_str;
use serde_json::{Map, Value};

use super::{Params, Protocol};
use crate::error::{AwsError, AwsResult, refuse};
use crate::operation::{Operation, SERVICES, Service};

/// No API model nests deeper, and the limit keeps recursion bounded.
const DEEPEST_KEY: usize = 16;

pub struct Request<'a> {
    pub method: &'a str,
    pub path: &'a str,
    pub query: &'a str,
    pub headers: &'a HeaderMap,
    pub body: &'a [u8],
}

pub struct Routed {
    pub operation: &'static Operation,
    pub params: Params,
}

impl Request<'_> {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The query string, less a presigned URL's own parameters.
    fn query_pairs(&self) -> impl Iterator<Item = (String, String)> {
        form_urlencoded::parse(self.query.as_bytes()).into_owned().filter(|(key, _)| !key.starts_with("X-Amz-"))
    }

    fn form(&self) -> impl Iterator<Item = (String, String)> {
        self.query_pairs().chain(form_urlencoded::parse(self.body).into_owned())
    }

    fn form_value(&self, name: &str) -> Option<String> {
        self.form().find(|(key, _)| key == name).map(|(_, value)| value)
    }

    /// The two load balancing APIs share a signing name and differ in version.
    pub fn service(&self, signing_name: &str) -> Option<&'static Service> {
        let mut candidates = SERVICES.iter().filter(|service| service.signing_name == signing_name);
        let first = candidates.next()?;
        Some(candidates.find(|other| self.form_value("Version").as_deref() == Some(other.version)).unwrap_or(first))
    }

    /// The operation as the request spells it, whether or not it exists.
    pub fn operation_name(&self, protocol: Protocol) -> String {
        match protocol {
            Protocol::Ec2 | Protocol::Query => self.form_value("Action").unwrap_or_default(),
            Protocol::Json => {
                self.header("x-amz-target").and_then(|target| target.rsplit('.').next()).unwrap_or("").into()
            }
            Protocol::RestJson => format!("{} {}", self.method, self.path),
        }
    }

    pub fn route(&self, service: &Service) -> AwsResult<Routed> {
        let protocol = service.protocol;
        let name = self.operation_name(protocol);
        let named = service.operations().find(|operation| operation.name == name);
        let unknown = |code| AwsError::bad(code, format!("The sandbox does not serve {}:{name}.", service.name));
        let (operation, texts, typed) = match protocol {
            Protocol::Ec2 | Protocol::Query => {
                if self.form_value("Version").as_deref() != Some(service.version) {
                    refuse!("NoSuchVersion", "The sandbox serves only version {} of this API.", service.version);
                }
                let pairs = self.form().filter(|(key, _)| key != "Action" && key != "Version");
                (named.ok_or_else(|| unknown("InvalidAction"))?, nest(pairs, protocol)?, Value::Null)
            }
            Protocol::Json => {
                let targeted = self.header("x-amz-target") == Some(&format!("{}.{name}", service.version));
                let operation = named.filter(|_| targeted).ok_or_else(|| unknown("UnknownOperationException"))?;
                (operation, Value::Null, self.json_body()?)
            }
            Protocol::RestJson => {
                let matching =
                    service.operations().filter_map(|operation| Some((operation, self.labels(operation.route)?)));
                // A literal segment beats a label.
                let best = matching.min_by_key(|(_, labels)| labels.len());
                let (operation, labels) = best.ok_or_else(|| unknown("UnknownOperationException"))?;
                (operation, self.with_query(labels), self.json_body()?)
            }
        };
        Ok(Routed { operation, params: Params::new(protocol, texts, typed) })
    }

    fn json_body(&self) -> AwsResult<Value> {
        match serde_json::from_slice(self.body) {
            Ok(object @ Value::Object(_)) => Ok(object),
            _ if self.body.is_empty() => Ok(Value::Null),
            _ => refuse!("SerializationException", "The body of the request is not a JSON object."),
        }
    }

    /// The values of the route's labels, if the request matches it.
    fn labels(&self, route: &str) -> Option<Map<String, Value>> {
        let (method, pattern) = route.split_once(' ')?;
        if method != self.method || pattern.split('/').count() != self.path.split('/').count() {
            return None;
        }
        let mut labels = Map::new();
        for (wanted, given) in pattern.split('/').zip(self.path.split('/')) {
            match wanted.strip_prefix('{').and_then(|label| label.strip_suffix('}')) {
                Some(label) if !given.is_empty() => {
                    labels.insert(label.to_owned(), percent_decode_str(given).decode_utf8().ok()?.into());
                }
                _ if wanted == given => {}
                _ => return None,
            }
        }
        Some(labels)
    }

    fn with_query(&self, mut texts: Map<String, Value>) -> Value {
        for (key, value) in self.query_pairs() {
            let slot = texts.entry(key).or_insert(Value::Null);
            match slot {
                Value::Null => *slot = value.into(),
                Value::Array(items) => items.push(value.into()),
                first => *first = Value::Array(vec![first.take(), value.into()]),
            }
        }
        texts.into()
    }
}

/// Turns keys such as `Filter.1.Value.2` into a tree.
fn nest(pairs: impl Iterator<Item = (String, String)>, protocol: Protocol) -> AwsResult<Value> {
    let mut root = Value::Object(Map::new());
    for (key, text) in pairs {
        let mut slot = Some(&mut root).filter(|_| key.split('.').count() <= DEEPEST_KEY);
        for segment in key.split('.') {
            slot = slot.and_then(|parent| {
                if parent.is_null() {
                    *parent = Value::Object(Map::new());
                }
                Some(parent.as_object_mut()?.entry(segment).or_insert(Value::Null))
            });
        }
        match slot {
            Some(slot) if slot.is_null() => *slot = text.into(),
            _ => refuse!("MalformedQueryString", "The parameter {key} is repeated or malformed."),
        }
    }
    if let Value::Object(members) = &mut root {
        members.values_mut().for_each(|member| gather_lists(member, protocol));
    }
    Ok(root)
}

/// EC2 numbers a list's items from 1. The query protocol does too, under `member`.
fn gather_lists(value: &mut Value, protocol: Protocol) {
    let Value::Object(members) = value else { return };
    if protocol == Protocol::Query
        && members.len() == 1
        && let Some(Value::Object(items)) = members.get_mut("member")
    {
        *members = std::mem::take(items);
    }
    members.values_mut().for_each(|member| gather_lists(member, protocol));
    let numbers: Option<Vec<usize>> = members.keys().map(|key| key.parse().ok()).collect();
    if let Some(numbers) = numbers {
        let mut items: Vec<_> = numbers.into_iter().zip(members.values_mut().map(Value::take)).collect();
        items.sort_by_key(|(number, _)| *number);
        *value = items.into_iter().map(|(_, item)| item).collect();
    }
}
