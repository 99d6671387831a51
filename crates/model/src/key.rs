//! Logical names, which stay the same whatever ID AWS gives a resource.

use std::fmt;

use crate::Resource;

/// Names one resource or task of a cluster, as `kind/name`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    kind: String,
    name: String,
}

impl Key {
    pub fn new(kind: impl Into<String>, name: impl Into<String>) -> Self {
        Self { kind: kind.into(), name: name.into() }
    }

    pub fn of<R: Resource>(name: impl Into<String>) -> Self {
        Self::new(R::KIND.name, name)
    }

    pub fn parse(text: &str) -> Option<Self> {
        text.split_once('/').map(|(kind, name)| Self::new(kind, name))
    }

    pub fn kind(&self) -> &str {
        &self.kind
    }

    pub fn name(&self) -> &str {
        &self.name
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind, self.name)
    }
}
