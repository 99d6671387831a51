//! Who manages what is not eksact's.

use std::fmt;

use serde::Serialize;

/// A tool that manages AWS resources.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum Tool {
    /// This one.
    Eksact,
    /// eksctl.
    Eksctl,
    /// CloudFormation, with a stack that is not eksctl's.
    CloudFormation,
    /// Terraform or OpenTofu.
    Terraform,
    /// Pulumi.
    Pulumi,
    /// Cluster API.
    ClusterApi,
    /// The tags do not say. Terraform and Pulumi set none unless they are asked to.
    Unknown,
}

/// Who manages a resource, as far as its tags tell.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Manager {
    /// The tool.
    pub tool: Tool,
    /// The CloudFormation stack that holds the resource.
    pub stack: Option<String>,
    #[serde(skip)]
    words: String,
}

impl Manager {
    pub(crate) fn new(manager: &eksact_model::Manager) -> Self {
        use eksact_model::Tool as Known;
        let tool = match manager.tool {
            Known::Eksact => Tool::Eksact,
            Known::Eksctl => Tool::Eksctl,
            Known::CloudFormation => Tool::CloudFormation,
            Known::Terraform => Tool::Terraform,
            Known::Pulumi => Tool::Pulumi,
            Known::ClusterApi => Tool::ClusterApi,
            Known::Unknown => Tool::Unknown,
        };
        Self { tool, stack: manager.stack.clone(), words: manager.to_string() }
    }
}

impl fmt::Display for Manager {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.words)
    }
}

/// A live resource that is not eksact's.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Managed {
    /// Its kind, as in a [`Change`](crate::Change).
    pub kind: String,
    /// Its name or ID.
    pub name: String,
    /// Who manages it.
    pub manager: Manager,
}

impl Managed {
    pub(crate) fn new(key: &eksact_model::Key, manager: &eksact_model::Manager) -> Self {
        Self { kind: key.kind().to_owned(), name: key.name().to_owned(), manager: Manager::new(manager) }
    }
}

/// Something that a plan would change and another manager holds. While a plan has any, it cannot be run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Held {
    /// Which resource, and whose.
    #[serde(flatten)]
    pub resource: Managed,
    /// Whether [`Goal::taking`](crate::Goal::taking) `KIND/NAME` allows the change. It never allows another manager's nodes
    /// to be replaced.
    pub takeable: bool,
}
