//! AWS's four wire protocols, as the Smithy specification describes them.

mod page;
mod params;
mod reply;
mod request;
mod tags;
mod values;

use jiff::Timestamp;
pub use page::Page;
pub use params::Params;
pub use reply::Reply;
pub use request::{Request, Routed};
use serde_json::Value;
pub use tags::{check_tag, merge_tags, read_tags, tag_list};
pub use values::FromParam;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Ec2,
    Query,
    Json,
    RestJson,
}

/// A time as the JSON protocols write it.
pub fn epoch(time: Timestamp) -> Value {
    Value::from(time.as_millisecond() as f64 / 1000.0)
}

/// A time as the XML protocols write it.
pub fn iso(time: Timestamp) -> String {
    format!("{time:.3}")
}

/// Matches `*` and `?`, as EC2's filters and IAM's policies do. A backslash makes the next character plain.
pub fn matches_wildcard(pattern: &str, text: &str) -> bool {
    if !pattern.contains(['*', '?', '\\']) {
        return pattern == text;
    }
    let text: Vec<char> = text.chars().collect();
    // reached[n]: the pattern so far can match the first n characters.
    let mut reached: Vec<bool> = (0..=text.len()).map(|length| length == 0).collect();
    let mut symbols = pattern.chars();
    while let Some(symbol) = symbols.next() {
        let wanted = match symbol {
            '*' => {
                reached.iter_mut().skip_while(|reached| !**reached).for_each(|reached| *reached = true);
                continue;
            }
            '?' => None,
            '\\' => symbols.next().or(Some('\\')),
            plain => Some(plain),
        };
        let steps = reached.iter().zip(&text).map(|(reached, next)| *reached && wanted.is_none_or(|c| c == *next));
        reached = std::iter::once(false).chain(steps).collect();
    }
    reached.last() == Some(&true)
}
