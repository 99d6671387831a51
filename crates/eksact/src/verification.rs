//! Whether a running cluster shows what its file says.

use eksact_plan::verify;
use serde::Serialize;

use crate::{Client, Config, Error, ErrorKind, Finding, Outcome, PlanOptions};

/// The result of [`Client::verify`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Verification {
    /// Whether no check failed.
    pub passed: bool,
    /// Each comparison that was made or skipped.
    pub checks: Vec<Check>,
    /// Warnings and notes.
    pub findings: Vec<Finding>,
}

/// One comparison of what runs with what the file says.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Check {
    /// A short name that stays the same between releases.
    pub name: String,
    /// What it looks at.
    pub summary: String,
    /// How it came out.
    pub status: CheckStatus,
    /// What differs, naming the nodes and pods; or why it was not made.
    pub details: Vec<String>,
    /// What to do if it failed.
    pub remedy: Option<String>,
}

/// How a [`Check`] came out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub enum CheckStatus {
    /// What runs is what the file says.
    Passed,
    /// It is not.
    Failed,
    /// It could not be told, as under [`PlanOptions::aws_only`].
    NotChecked,
}

impl Client {
    /// Compares the running nodes and pods with the file, and checks the health of what it lists. It writes nothing. A
    /// check that fails is not an `Err`.
    pub async fn verify(&self, config: &Config, options: PlanOptions) -> Result<Verification, Error> {
        self.verify_with(config, options, None).await
    }

    /// What the `run` has just checked or read is not checked or read again.
    pub(crate) async fn verify_with(
        &self,
        config: &Config,
        options: PlanOptions,
        run: Option<&Outcome>,
    ) -> Result<Verification, Error> {
        let spec = config.spec()?;
        let session = self.open(&config.cluster()?, config.folder()).await?;
        if let (Some(run), Ok(mut known)) = (run, session.ports.known.lock()) {
            *known = run.last_reading.clone();
        }
        session.check_account(config).await?;
        let (options, of_health) = (options.internal(), run.map(|run| run.checks.as_slice()));
        let (_, mut found) =
            session.solve(|facts| verify::verify(spec, session.scope(), facts, &options, of_health)).await?;
        // A node's console can echo its user data.
        for detail in found.checks.iter_mut().flat_map(|check| &mut check.details) {
            *detail = config.secrets().scrub_message(detail);
        }
        Verification::of(found, &spec.metadata.name, |finding| config.locate(finding))
    }
}

impl Verification {
    pub(crate) fn of(
        found: verify::Verification,
        cluster: &str,
        locate: impl Fn(eksact_model::Finding) -> Finding,
    ) -> Result<Self, Error> {
        let passed = found.passed();
        let findings: Vec<_> = found.findings.into_iter().map(locate).collect();
        if findings.iter().any(Finding::is_error) {
            return Err(Error::new(ErrorKind::Refused, format!("cannot verify cluster {cluster}")).with(findings));
        }
        Ok(Self { passed, checks: found.checks.into_iter().map(check).collect(), findings })
    }
}

fn check(check: verify::Check) -> Check {
    let status = match check.outcome {
        verify::Outcome::Passed => CheckStatus::Passed,
        verify::Outcome::Failed => CheckStatus::Failed,
        verify::Outcome::NotChecked => CheckStatus::NotChecked,
    };
    Check { name: check.name.to_owned(), summary: check.summary, status, details: check.details, remedy: check.remedy }
}
