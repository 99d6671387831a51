//! A request's parameters, as one tree for every protocol. It notes what was read, so that nothing is ignored.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::rc::Rc;

use serde_json::Value;

use super::{FromParam, Protocol};
use crate::error::{AwsError, AwsResult};

#[derive(Clone)]
pub struct Params(Rc<Node>);

struct Node {
    protocol: Protocol,
    path: String,
    read: Cell<bool>,
    content: Content,
}

pub(super) enum Content {
    /// From a form, a path or a query string, where every type is written as text.
    Text(String),
    /// A JSON string, number or boolean.
    Scalar(Value),
    List(Vec<Params>),
    Members(BTreeMap<String, Params>),
}

impl Params {
    /// `texts` has the values that came as text, and `typed` those that came as JSON.
    pub fn new(protocol: Protocol, texts: Value, typed: Value) -> Self {
        let mut members = BTreeMap::new();
        for (source, is_text) in [(typed, false), (texts, true)] {
            let Value::Object(source) = source else { continue };
            members.extend(Self::members(protocol, "", source, is_text));
        }
        Self::node(protocol, String::new(), Content::Members(members))
    }

    fn node(protocol: Protocol, path: String, content: Content) -> Self {
        Self(Rc::new(Node { protocol, path, read: Cell::new(false), content }))
    }

    fn members(
        protocol: Protocol,
        prefix: &str,
        source: serde_json::Map<String, Value>,
        is_text: bool,
    ) -> BTreeMap<String, Params> {
        let present = source.into_iter().filter(|(_, value)| !value.is_null());
        present
            .map(|(key, value)| (key.clone(), Self::build(protocol, format!("{prefix}{key}"), value, is_text)))
            .collect()
    }

    fn build(protocol: Protocol, path: String, value: Value, is_text: bool) -> Self {
        let content = match value {
            Value::String(text) if is_text => Content::Text(text),
            Value::Object(source) => Content::Members(Self::members(protocol, &format!("{path}."), source, is_text)),
            Value::Array(items) => {
                let numbered = (1..).zip(items);
                Content::List(
                    numbered.map(|(n, item)| Self::build(protocol, format!("{path}.{n}"), item, is_text)).collect(),
                )
            }
            scalar => Content::Scalar(scalar),
        };
        Self::node(protocol, path, content)
    }

    pub fn protocol(&self) -> Protocol {
        self.0.protocol
    }

    /// The content, which now counts as read.
    pub(super) fn content(&self) -> &Content {
        self.0.read.set(true);
        &self.0.content
    }

    fn member(&self, name: &str) -> Option<&Params> {
        match &self.0.content {
            Content::Members(members) => members.get(name),
            _ => None,
        }
    }

    pub(super) fn children(&self) -> Vec<&Params> {
        match &self.0.content {
            Content::List(items) => items.iter().collect(),
            Content::Members(members) => members.values().collect(),
            Content::Text(_) | Content::Scalar(_) => Vec::new(),
        }
    }

    fn path_of(&self, name: &str) -> String {
        if self.0.path.is_empty() { name.to_owned() } else { format!("{}.{name}", self.0.path) }
    }

    pub fn has(&self, name: &str) -> bool {
        self.member(name).is_some()
    }

    pub fn get<T: FromParam>(&self, name: &str) -> AwsResult<Option<T>> {
        self.member(name).map(T::from_param).transpose()
    }

    pub fn need<T: FromParam>(&self, name: &str) -> AwsResult<T> {
        self.get(name)?.ok_or_else(|| self.missing(name))
    }

    pub fn list<T: FromParam>(&self, name: &str) -> AwsResult<Vec<T>> {
        Ok(self.get(name)?.unwrap_or_default())
    }

    /// A boolean that is false when absent.
    pub fn flag(&self, name: &str) -> AwsResult<bool> {
        Ok(self.get(name)?.unwrap_or(false))
    }

    pub fn choice(&self, name: &str, allowed: &[&str]) -> AwsResult<Option<String>> {
        let rule = || format!("satisfy enum value set: [{}]", allowed.join(", "));
        self.checked(name, |text: &String| allowed.contains(&text.as_str()), rule)
    }

    pub fn text(&self, name: &str, length: RangeInclusive<usize>) -> AwsResult<Option<String>> {
        let rule = || format!("have length from {} to {}", length.start(), length.end());
        self.checked(name, |text: &String| length.contains(&text.chars().count()), rule)
    }

    pub fn need_text(&self, name: &str, length: RangeInclusive<usize>) -> AwsResult<String> {
        self.text(name, length)?.ok_or_else(|| self.missing(name))
    }

    pub fn number(&self, name: &str, range: RangeInclusive<i64>) -> AwsResult<Option<i64>> {
        self.checked(name, |number| range.contains(number), || format!("be from {} to {}", range.start(), range.end()))
    }

    /// A list of at most `most` items.
    pub fn short_list<T: FromParam>(&self, name: &str, most: usize) -> AwsResult<Vec<T>> {
        let rule = || format!("have length less than or equal to {most}");
        Ok(self.checked(name, |items: &Vec<T>| items.len() <= most, rule)?.unwrap_or_default())
    }

    /// A value that must pass `test`. `rule` completes "Member must …".
    pub fn checked<T: FromParam>(
        &self,
        name: &str,
        test: impl FnOnce(&T) -> bool,
        rule: impl FnOnce() -> String,
    ) -> AwsResult<Option<T>> {
        match (self.member(name), self.get(name)?) {
            (Some(member), Some(value)) if !test(&value) => Err(member.must(&rule())),
            (_, value) => Ok(value),
        }
    }

    pub fn invalid(&self, message: impl Into<String>) -> AwsError {
        let code = match self.protocol() {
            Protocol::Ec2 => "InvalidParameterValue",
            Protocol::Query => "ValidationError",
            Protocol::Json => "ValidationException",
            Protocol::RestJson => "InvalidParameterException",
        };
        AwsError::bad(code, message)
    }

    /// The error for this value when it breaks `rule`.
    pub fn must(&self, rule: &str) -> AwsError {
        let shown: String = self.to_json().to_string().trim_matches('"').chars().take(200).collect();
        let path = &self.0.path;
        self.invalid(format!("Value '{shown}' at '{path}' failed to satisfy constraint: Member must {rule}"))
    }

    pub fn missing(&self, name: &str) -> AwsError {
        let message = format!("The request must contain the parameter {}", self.path_of(name));
        match self.protocol() {
            Protocol::Ec2 => AwsError::bad("MissingParameter", message),
            _ => self.invalid(message),
        }
    }

    pub fn refuse_unread(&self) -> AwsResult<()> {
        for child in self.children() {
            if !child.0.read.get() {
                let message = format!("The parameter {} is not recognized by the sandbox", child.0.path);
                return Err(match self.protocol() {
                    Protocol::Ec2 => AwsError::bad("UnknownParameter", message),
                    _ => self.invalid(message),
                });
            }
            child.refuse_unread()?;
        }
        Ok(())
    }

    /// A copy that does not count as reading.
    pub fn to_json(&self) -> Value {
        match &self.0.content {
            Content::Text(text) => text.as_str().into(),
            Content::Scalar(value) => value.clone(),
            Content::List(items) => items.iter().map(Self::to_json).collect(),
            Content::Members(members) => members.iter().map(|(key, value)| (key.clone(), value.to_json())).collect(),
        }
    }
}
