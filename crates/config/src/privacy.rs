//! Which of a file's text may be shown. Only the values of typed fields are known to be plain.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::LazyLock;

use eksact_model::free_form::{FreeForm, HIDDEN, OrdinaryValue, Variable};
use regex::Regex;

use crate::shape::{FORMAT, Field, Shape};
use crate::wording::quote;
use crate::yaml::{self, Content, Node};
use crate::{LocatedFinding, variables};

/// Fields that hold scripts, command arguments or node settings.
pub(crate) const PRIVATE_FIELDS: [&str; 7] = [
    "command",
    "flags",
    "kubeletExtraArgs",
    "kubeletExtraConfig",
    "overrideBootstrapCommand",
    "preBootstrapCommands",
    "settings",
];

/// A variable is shown if its value is part of a typed value. A shorter part, such as the `2` of `us-west-2`, may match
/// by chance, and does not count.
const SHORTEST_WORD: usize = 3;

static KEY: LazyLock<Option<Regex>> = LazyLock::new(|| {
    Regex::new(r#"(?m)(?:^[\s-]*|[{,]\s*)(?:([A-Za-z][\w./-]*):(?:\s|$)|"([A-Za-z][\w./-]*)":)"#).ok()
});

/// A typed URL, such as that of a chart's repository, may still hold a user and a password.
static USER_INFO: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"://([^/\s]+)@").ok());

fn user_info(text: &str) -> impl Iterator<Item = regex::Match<'_>> {
    let pattern = text.contains('@').then(|| USER_INFO.as_ref()).flatten();
    pattern.into_iter().flat_map(move |it| it.captures_iter(text)).filter_map(|found| found.get(1))
}

/// How freely a value may be shown: always, without its variables, or never.
#[derive(Clone, Copy, PartialEq)]
enum Class {
    Typed,
    Ordinary,
    Private,
}

impl Class {
    fn of(field: &Field) -> Self {
        match (&field.shape, field.shape.innermost()) {
            _ if PRIVATE_FIELDS.contains(&field.name.as_str()) => Self::Private,
            (Shape::Map(_), Shape::Text) | (_, Shape::Document | Shape::EmbeddedDocument) => Self::Ordinary,
            _ => Self::Typed,
        }
    }
}

/// One scalar of the file, or of a document that is embedded in one.
struct Scalar {
    class: Class,
    key: String,
    text: String,
    /// Its position at each level, which is the same whatever the variables hold.
    positions: Vec<usize>,
    span: Range<usize>,
}

/// A file's scalars, each with its class.
#[derive(Default)]
pub(crate) struct Scalars {
    all: Vec<Scalar>,
    positions: Vec<usize>,
    /// The span of the text whose document is being walked.
    embedding: Option<Range<usize>>,
}

impl Scalars {
    pub fn of(root: Option<&Node>, source: &str) -> Self {
        let mut scalars = Self::default();
        root.inspect(|root| scalars.walk(root, Some(&FORMAT.shape), Class::Typed, "", source));
        scalars
    }

    /// Whatever does not fit the format is private: it may be a script under a mistyped key.
    fn walk(&mut self, node: &Node, shape: Option<&Shape>, class: Class, key: &str, source: &str) {
        let unfit = if class == Class::Ordinary && shape.is_none() { class } else { Class::Private };
        let mut descend = |position, child, shape, class, key: &str| {
            self.positions.push(position);
            self.walk(child, shape, class, key, source);
            self.positions.pop();
        };
        match (&node.content, shape) {
            (Content::Null, _) => {}
            (Content::Map(entries), _) => {
                for (position, entry) in entries.iter().enumerate() {
                    let (shape, class) = match shape {
                        Some(Shape::Section(section)) => section
                            .field(&entry.key)
                            .map_or((None, Class::Private), |it| (Some(&it.shape), Class::of(it))),
                        Some(Shape::Map(inner)) => (Some(&**inner), class),
                        Some(Shape::Document | Shape::EmbeddedDocument) => (None, class),
                        _ if key == "taints" => (Some(&Shape::Text), class),
                        _ => (None, unfit),
                    };
                    descend(position, &entry.value, shape, class, &entry.key);
                }
            }
            (Content::List(items), _) => {
                for (position, item) in items.iter().enumerate() {
                    let is_program =
                        key == "command" && position == 0 && item.text().is_some_and(|it| !it.contains([' ', '=']));
                    match shape {
                        Some(Shape::List(inner)) if is_program => {
                            descend(position, item, Some(inner), Class::Typed, key)
                        }
                        Some(Shape::List(inner)) => descend(position, item, Some(inner), class, key),
                        _ => descend(position, item, None, unfit, key),
                    }
                }
            }
            (Content::Scalar { text, .. }, Some(Shape::EmbeddedDocument)) => {
                match yaml::parse(text, None, &mut Vec::new()).as_deref() {
                    Some([document]) if document.text().is_none() => {
                        self.embedding = Some(node.span.clone());
                        self.walk(document, None, class, key, source);
                        self.embedding = None;
                    }
                    _ => self.push(node, Class::Private, key),
                }
            }
            _ => {
                // A line that is indented too far is folded into the value above it.
                let is_folded =
                    class == Class::Typed && source.get(node.span.clone()).is_some_and(|it| it.contains('\n'));
                self.push(node, if is_folded { Class::Private } else { class }, key);
            }
        }
    }

    fn push(&mut self, node: &Node, class: Class, key: &str) {
        let (text, span) = (node.text().unwrap_or_default().to_owned(), self.embedding.as_ref().unwrap_or(&node.span));
        self.all.push(Scalar {
            class,
            key: key.to_owned(),
            text,
            positions: self.positions.clone(),
            span: span.clone(),
        });
    }

    fn of_class(&self, class: Class) -> impl Iterator<Item = &Scalar> {
        self.all.iter().filter(move |scalar| scalar.class == class)
    }

    /// `read` gives the file's tree for other values of its variables.
    pub fn free_form(
        &self,
        source: &str,
        values: Option<&BTreeMap<String, String>>,
        read: impl FnOnce(&BTreeMap<String, String>) -> Option<Node>,
    ) -> FreeForm {
        let mut plain = BTreeSet::new();
        for Scalar { text, .. } in self.of_class(Class::Typed).filter(|it| user_info(&it.text).next().is_none()) {
            let parts = text.split([':', '/']).chain(text.split(|c: char| !c.is_alphanumeric()));
            plain.extend(parts.filter(|part| part.len() >= SHORTEST_WORD).chain([text.as_str()]).map(str::to_owned));
        }
        let uses = values.into_iter().flat_map(|values| {
            variables::references(source).filter_map(|it| {
                let value = it.value(values).filter(|value| !value.is_empty())?;
                Some(Variable { name: it.name.to_owned(), value: value.to_owned() })
            })
        });
        let variables: BTreeSet<Variable> = uses.collect();

        let hidden = variables.iter().filter(|variable| !plain.contains(&variable.value));
        let placeholders: Vec<_> = hidden.map(|variable| (variable.name.clone(), variable.placeholder())).collect();
        // The file is read again with a placeholder for each hidden variable, which gives the text to show for a value.
        let with_placeholders = values.filter(|_| !placeholders.is_empty()).map(|values| {
            let root = read(&values.clone().into_iter().chain(placeholders).collect());
            let scalars = Self::of(root.as_ref(), source).all.into_iter();
            scalars.map(|scalar| (scalar.positions, scalar.text)).collect::<BTreeMap<_, _>>()
        });
        let ordinary = self.of_class(Class::Ordinary).map(|Scalar { key, text, positions, .. }| {
            // A variable may hold a whole document, whose values then have no counterpart in that second reading.
            let shown = with_placeholders.as_ref().map(|texts| texts.get(positions).map_or(HIDDEN, String::as_str));
            let without_variables = shown.filter(|shown| shown != text).map(str::to_owned);
            OrdinaryValue { key: key.clone(), text: text.clone(), without_variables }
        });
        // A plan shows the labels and taints that node settings hold, each by itself.
        let in_settings = self.of_class(Class::Private).flat_map(|scalar| {
            let shown =
                with_placeholders.as_ref().and_then(|texts| texts.get(&scalar.positions)).unwrap_or(&scalar.text);
            let mut shown = labels_in(&scalar.key, shown).into_iter().map(|(_, value)| value);
            let values = labels_in(&scalar.key, &scalar.text).into_iter();
            let values = values.map(move |(key, text)| (key, text, shown.next().unwrap_or(HIDDEN)));
            values.filter(|(_, text, shown)| text != shown).map(|(key, text, shown)| OrdinaryValue {
                key: key.to_owned(),
                text: text.to_owned(),
                without_variables: Some(shown.to_owned()),
            })
        });
        let private = self.of_class(Class::Private).map(|scalar| scalar.text.clone()).collect();
        FreeForm { private, ordinary: ordinary.chain(in_settings).collect(), variables, plain }
    }

    /// Takes a value that may not be shown out of the message that is about it.
    pub fn unquote(&self, free_form: &FreeForm, findings: &mut [LocatedFinding]) {
        let substituted = free_form.ordinary.iter().filter_map(|it| Some((&it.text, it.without_variables.as_deref()?)));
        let substituted: BTreeMap<_, _> = substituted.collect();
        for finding in findings {
            // A value under an `x-` key is plain once an alias puts it in a typed field.
            let is_meant = |scalar: &&Scalar| {
                finding.places.iter().any(|place| place.span == scalar.span)
                    && self.of_class(Class::Typed).all(|typed| typed.span != scalar.span)
            };
            for Scalar { class, text, .. } in self.all.iter().filter(is_meant) {
                let shown = if *class == Class::Private { Some(HIDDEN) } else { substituted.get(text).copied() };
                if let Some(shown) = shown {
                    finding.message = finding.message.replace(&format!("is {}", quote(text)), &format!("is {shown}"));
                }
            }
        }
    }

    /// The file with stars for everything but its keys, its punctuation, its `${NAME}`s and its typed values. Every
    /// offset stays as it was.
    pub fn starred(&self, source: &str) -> String {
        let mut is_shown: Vec<bool> = source.bytes().map(|byte| b"\t\n :-,#{}[]|>\"'&*<".contains(&byte)).collect();
        let mut show = |span: Range<usize>, shown: bool| is_shown.get_mut(span).unwrap_or_default().fill(shown);
        let keys = KEY.iter().flat_map(|key| key.captures_iter(source));
        keys.filter_map(|found| found.get(1).or(found.get(2))).for_each(|key| show(key.range(), true));
        self.all.iter().filter(|it| it.class != Class::Typed).for_each(|it| show(it.span.clone(), false));
        self.of_class(Class::Typed).for_each(|it| show(it.span.clone(), true));
        user_info(source).for_each(|it| show(it.range(), false));
        for reference in variables::references(source) {
            let Range { start, end } = reference.span;
            show(start..end - 1 - reference.default.map_or(0, str::len), true);
            show(end - 1..end, true);
        }
        let starred = |(at, c): (usize, char)| match is_shown.get(at) {
            Some(false) if c != '\n' && !source.get(..at).is_some_and(|before| is_indentation(before, c)) => {
                "*".repeat(c.len_utf8())
            }
            _ => c.to_string(),
        };
        source.char_indices().map(starred).collect()
    }
}

/// The keys and values of a setting that is one word, or of the kubelet's `a=b,c=d:NoSchedule`.
fn labels_in<'a>(key: &'a str, text: &'a str) -> Vec<(&'a str, &'a str)> {
    let without_effect = |(key, value): (&'a str, &'a str)| (key, value.split_once(':').map_or(value, |it| it.0));
    match key.trim_start_matches('-') {
        "node-labels" | "register-with-taints" => {
            text.split(',').filter_map(|pair| pair.split_once('=')).map(without_effect).collect()
        }
        key if PRIVATE_FIELDS.contains(&key) => Vec::new(),
        _ => vec![without_effect((key, text))],
    }
}

/// Only the first 64 columns are looked at, so that a line of spaces takes no quadratic time.
fn is_indentation(before: &str, c: char) -> bool {
    c == ' ' && before.bytes().rev().take(64).find(|byte| *byte != b' ') == Some(b'\n')
}

/// A key for a message, unless it looks like a line of a script that has strayed.
pub(crate) fn quote_key(key: &str) -> String {
    if is_name(key) { quote(key) } else { HIDDEN.to_owned() }
}

/// Whether a key is one word, as a field's name is and a command is not.
pub(crate) fn is_name(key: &str) -> bool {
    !key.contains([' ', '\t', '='])
}
