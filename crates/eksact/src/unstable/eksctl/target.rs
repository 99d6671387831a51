//! The cluster that a verb is about, and the partial file that it makes for it.

use eksact_config::Document;
use eksact_model::spec::{ClusterConfig, Vpc};
use eksact_plan::orders::{Deletion, Part};

use crate::orders::Order;
use crate::{ClusterId, Config, Error, ErrorKind, Goal};

/// The name, in messages, of a file that was made from flags.
pub(super) const FLAGS: &str = "<flags>";

/// The cluster that a verb is about.
#[derive(Debug, Clone)]
pub struct Target {
    /// Its name and region.
    pub cluster: ClusterId,
    /// The file that named it, or `None` if a flag did.
    pub file: Option<Config>,
}

/// A file that lists only what a verb adds or changes.
#[derive(Debug, Clone)]
pub struct Partial {
    /// The file. What is wrong with the verb's input is in its findings.
    pub config: Config,
    /// What it leaves as it is, each as a sentence for the user.
    pub notes: Vec<String>,
}

impl Target {
    /// What its file says, if it has one.
    pub fn spec(&self) -> Result<Option<&ClusterConfig>, Error> {
        self.file.as_ref().map(Config::spec).transpose()
    }

    /// A file of this cluster with these sections. Its folder, `accept` and `allowedAccounts` are those of the
    /// target's file.
    pub fn config(&self, mut sections: ClusterConfig) -> Result<Config, Error> {
        sections.metadata.name.clone_from(&self.cluster.name);
        sections.metadata.region.clone_from(&self.cluster.region);
        if let Some(spec) = self.spec()? {
            sections.accept.clone_from(&spec.accept);
            sections.allowed_accounts.clone_from(&spec.allowed_accounts);
        }
        let name = self.file.as_ref().map_or(FLAGS.to_owned(), |file| format!("<part of {}>", file.name()));
        let folder = self.file.as_ref().and_then(Config::folder).unwrap_or(".".as_ref());
        Ok(Config::checked(Document::from_spec(&name, &sections), Some(folder.to_owned())))
    }

    /// The entries of one list of its file, or `None` if it has no file. Fails if the list is missing or empty.
    pub fn entries<T>(
        &self,
        field: &str,
        list: impl FnOnce(ClusterConfig) -> Option<Vec<T>>,
    ) -> Result<Option<Vec<T>>, Error> {
        self.section(field, |spec| list(spec).filter(|entries| !entries.is_empty()))
    }

    /// One section of its file, or `None` if it has no file. Fails if the section is missing.
    pub fn section<T>(
        &self,
        field: &str,
        section: impl FnOnce(ClusterConfig) -> Option<T>,
    ) -> Result<Option<T>, Error> {
        let Some(file) = &self.file else { return Ok(None) };
        let missing = || Error::new(ErrorKind::InvalidInput, format!("{} has no {field}", file.name()));
        section(file.spec()?.clone()).map(Some).ok_or_else(missing)
    }

    /// Of its file's `vpc`, the subnets that a group or a profile may name.
    pub(super) fn subnets(&self) -> Result<Option<Vpc>, Error> {
        let vpc = self.spec()?.and_then(|spec| spec.vpc.clone());
        let vpc = vpc.map(|Vpc { id, subnets, .. }| Vpc { id, subnets, ..Vpc::default() });
        Ok(vpc.filter(|vpc| *vpc != Vpc::default()))
    }

    /// These parts are gone, with what only they used. With `must_exist`, one that is not there is an error.
    pub fn delete(&self, parts: Vec<Part>, must_exist: bool) -> Goal {
        self.goal(Order::Delete(Deletion { parts, must_exist }))
    }

    /// The goal of an order, which honours the `accept` of the target's file.
    pub(super) fn goal(&self, order: Order) -> Goal {
        Goal::ordered(self.cluster.clone(), order).accepting_as(self.file.as_ref())
    }
}
