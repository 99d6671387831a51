//! The IAM policy that a file needs.

use eksact_plan::permissions::{Stage, policy};

use crate::{Config, Error};

#[doc(hidden)]
impl Config {
    /// The least policy under which the file can be planned, and applied or destroyed if so asked. It is JSON.
    pub fn iam_policy(&self, apply: bool, destroy: bool) -> Result<String, Error> {
        let stages = [Some(Stage::Plan), apply.then_some(Stage::Apply), destroy.then_some(Stage::Destroy)];
        let stages: Vec<Stage> = stages.into_iter().flatten().collect();
        Ok(format!("{:#}", policy(self.spec()?, &self.cluster()?.scope()?, &stages)))
    }
}
