//! Reads single values from their spelling in the file, so that `1.30` stays 1.30 and `007` stays 007.

use eksact_model::spec::{KubernetesVersion, Timeout};
use eksact_model::{Code, Finding};
use ipnet::{Ipv4Net, Ipv6Net};
use serde_json::Value;

use super::{Decoder, Site, mismatch};
use crate::rules::Fault;
use crate::shape::Shape;
use crate::wording::{alternatives, closest, did_you_mean, quote};
use crate::yaml::{self, Node};
use crate::{support, variables};

/// How a plan writes a value that is known only after apply. A user's text must never pass for one.
const RESERVED_MARKER: &str = "{{eksact:";

/// Fields whose text is read by another program, with a `${…}` syntax of its own.
const HAVE_OWN_VARIABLES: &[&str] = &[
    "annotations",
    "attachPolicy",
    "command",
    "configurationValues",
    "overrideBootstrapCommand",
    "permissionPolicy",
    "policy",
    "preBootstrapCommands",
];

/// Fields that reach a node as they are typed, where `${…}` is legal but rarely meant.
const PASSED_ON_AS_TYPED: &[&str] = &["kubeletExtraArgs", "kubeletExtraConfig", "settings"];

const FIRST_EKS_VERSION: KubernetesVersion = KubernetesVersion::new(1, 10);

impl Decoder<'_> {
    pub(super) fn scalar(&mut self, shape: &Shape, node: &Node, text: &str, site: &Site<'_>) -> Option<Value> {
        if !self.is_final_text(text, site) {
            return None;
        }
        let wrong = || mismatch(shape, node, site);
        let read = match shape {
            Shape::EmbeddedDocument => return self.embedded_document(text, site),
            Shape::Text => Ok(text.into()),
            Shape::Boolean => yaml::boolean(text).map(Value::from).ok_or_else(wrong),
            Shape::Whole => whole(text, wrong),
            Shape::Decimal => {
                text.parse::<f64>().ok().filter(|n| n.is_finite() && *n > 0.0).map(Value::from).ok_or_else(wrong)
            }
            Shape::Choice(values) => choice(text, values, site),
            Shape::Cidr => cidr(text, wrong),
            Shape::AnyCidr if !text.contains(':') => cidr(text, wrong),
            Shape::Ipv6Cidr | Shape::AnyCidr => text
                .parse::<Ipv6Net>()
                .ok()
                .filter(|block| block.trunc() == *block)
                .map(|_| text.into())
                .ok_or_else(wrong),
            // eksctl's words for no version.
            Shape::Version if ["auto", "default", "latest"].contains(&text) => {
                let message = format!(
                    "`{text}` is read as no version: a new cluster gets EKS's default, and a live one keeps its own"
                );
                self.report(Finding::note(Code::NoEffect, message), site);
                return None;
            }
            Shape::Version => version(text, wrong),
            Shape::Timeout => text.parse::<Timeout>().map(|_| text.into()).map_err(|_| wrong()),
            Shape::Section(_) | Shape::List(_) | Shape::Map(_) | Shape::Document => Err(wrong()),
        };
        let value = read.map_err(|finding| self.report(finding, site)).ok()?;
        let fault = site.field.rule.and_then(|rule| rule.check(&value, self.region).err());
        let is_sound =
            fault.is_none_or(|fault| self.report_fault(fault, &format!("{} is {}", site.name(), quote(text)), site));
        // Required text, such as a name, is kept even if it is bad, so that later checks can tell its entry from
        // others.
        (is_sound || (site.field.required && matches!(site.field.shape, Shape::Text))).then_some(value)
    }

    /// Whether a key of a map can be kept.
    pub(super) fn map_key(&mut self, key: &str, site: &Site<'_>) -> bool {
        if !self.is_final_text(key, site) {
            return false;
        }
        let fault = site.field.rule.and_then(|rule| rule.check_key(key, self.region).err());
        fault.is_none_or(|fault| {
            self.report_fault(fault, &format!("{} has the key {}", quote(&site.field.path), quote(key)), site)
        })
    }

    /// Returns whether the value can be kept.
    fn report_fault(&mut self, fault: Fault, subject: &str, site: &Site<'_>) -> bool {
        let finding = fault.into_finding(subject);
        let can_be_kept = !finding.is_error();
        self.report(finding, site);
        can_be_kept
    }

    /// Whether a text is free of placeholders, ours and `envsubst`'s.
    pub(super) fn is_final_text(&mut self, text: &str, site: &Site<'_>) -> bool {
        if text.contains(RESERVED_MARKER) {
            let message =
                format!("{} holds `{RESERVED_MARKER}`, which marks values that eksact learns later", site.name());
            self.report(Finding::error(Code::InvalidValue, message).remedy("write the value itself"), site);
            return false;
        }
        let name = site.field.name.as_str();
        if self.variables_expanded || HAVE_OWN_VARIABLES.contains(&name) {
            return true;
        }
        let Some(variable) = variables::references(text).next().and_then(|found| text.get(found.span)) else {
            return true;
        };
        let message = format!("{} holds the unexpanded variable {}", site.name(), quote(variable));
        let can_be_kept = PASSED_ON_AS_TYPED.contains(&name);
        let finding = if can_be_kept {
            Finding::warning(Code::UnsetVariable, message + ", which reaches the node as typed")
        } else {
            Finding::error(Code::UnsetVariable, message)
        };
        self.report(finding.remedy("write the value, or substitute it with `envsubst` or --expand-env"), site);
        can_be_kept
    }
}

fn whole(text: &str, wrong: impl Fn() -> Finding) -> Result<Value, Finding> {
    let (digits, fraction) = text.split_once('.').unwrap_or((text, ""));
    let number = digits.replace('_', "").parse::<u64>().ok().filter(|_| fraction.bytes().all(|digit| digit == b'0'));
    match number {
        Some(number) if number > i32::MAX.unsigned_abs().into() => {
            Err(wrong().remedy("the number is too large for AWS"))
        }
        Some(8..) if digits.starts_with('0') => {
            Err(wrong().remedy("drop the leading zero, which means octal in YAML 1.1"))
        }
        Some(number) => Ok(number.into()),
        None if text.starts_with(|c: char| c.is_ascii_digit()) && text.ends_with(char::is_alphabetic) => {
            Err(wrong().remedy("write the number with no unit"))
        }
        None => Err(wrong()),
    }
}

fn choice(text: &str, values: &[String], site: &Site<'_>) -> Result<Value, Finding> {
    let values = || values.iter().map(String::as_str);
    let matches = |value: &&str| *value == text || (site.field.takes_any_case() && value.eq_ignore_ascii_case(text));
    if let Some(value) = values().find(matches) {
        return Ok(value.into());
    }
    let (name, typed, allowed) = (site.name(), quote(text), alternatives(values()));
    Err(if let Some(reason) = support::refused_value(&site.field.path, text) {
        Finding::error(Code::UnsupportedField, format!("{name} is {typed}, which is not supported: {reason}"))
            .remedy(format!("use {allowed}"))
    } else if site.field.name == "apiVersion" && text.starts_with("eksctl.io/v1alpha") {
        Finding::error(
            Code::UnsupportedField,
            format!("{name} is {typed}, a version of the format that eksact does not read"),
        )
        .remedy(format!("write {allowed}, and mend the fields that are then reported"))
    } else {
        let remedy = closest(text, values()).map_or_else(|| format!("use {allowed}"), did_you_mean);
        Finding::error(Code::InvalidValue, format!("{name} cannot be {typed}")).remedy(remedy)
    })
}

fn cidr(text: &str, wrong: impl Fn() -> Finding) -> Result<Value, Finding> {
    match text.parse::<Ipv4Net>() {
        Ok(block) if block.trunc().to_string() == text => Ok(text.into()),
        Ok(block) => Err(wrong()
            .remedy(format!("a block is named by its first address; {}", did_you_mean(&block.trunc().to_string())))),
        Err(_) if text.parse::<std::net::Ipv4Addr>().is_ok() => {
            Err(wrong().remedy(format!("add a prefix length; one address is `{text}/32`")))
        }
        Err(_) => Err(wrong()),
    }
}

fn version(text: &str, wrong: impl Fn() -> Finding) -> Result<Value, Finding> {
    let offered = |text: &str| text.parse().is_ok_and(|v: KubernetesVersion| v.major == 1 && v >= FIRST_EKS_VERSION);
    if offered(text) {
        return Ok(text.into());
    }
    let minor = text.trim_start_matches('v').split(['.', ',']).take(2).collect::<Vec<_>>().join(".");
    // A tool that took 1.30 for a number writes it back as 1.3.
    let meant = [format!("{minor}0"), minor].into_iter().rfind(|candidate| offered(candidate));
    let unpinned = "name a version, or omit it to keep the live one and give a new cluster the default";
    Err(wrong().remedy(meant.map_or_else(|| unpinned.to_owned(), |meant| did_you_mean(&format!("\"{meant}\"")))))
}
