//! Why a command failed, and how that is told.

use eksact::{ClusterId, Config, Finding, Plan, Severity};

use crate::render::summary::ROUTINE_NOTES;
use crate::render::{findings, words};
use crate::streams;

/// Why a command exits 1, with all that is needed to print it.
#[derive(Debug)]
pub struct Failure {
    pub message: String,
    pub remedy: Option<String>,
    pub findings: Vec<Finding>,
    /// The file that the findings point into.
    config: Option<Box<Config>>,
    /// The cluster that flags named, where no file was made from them.
    cluster: Option<Box<ClusterId>>,
    /// The plan that it kept from running.
    plan: Option<Box<Plan>>,
    /// Whether standard output has had the command's report.
    is_in_report: bool,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            remedy: None,
            findings: Vec::new(),
            config: None,
            cluster: None,
            plan: None,
            is_in_report: false,
        }
    }

    /// For `map_err`: names what was being done.
    pub fn io(action: impl Into<String>) -> impl FnOnce(std::io::Error) -> Self {
        |error| Self::new(format!("cannot {}: {error}", action.into()))
    }

    pub fn remedy(self, remedy: impl Into<String>) -> Self {
        Self { remedy: Some(remedy.into()), ..self }
    }

    pub fn because_of(self, findings: &[Finding]) -> Self {
        Self { findings: findings.to_vec(), ..self }
    }

    /// Names the file that the findings point into.
    pub fn about(self, config: Option<&Config>) -> Self {
        Self { config: config.cloned().map(Box::new), ..self }
    }

    pub fn with_cluster(self, cluster: &ClusterId) -> Self {
        Self { cluster: Some(Box::new(cluster.clone())), ..self }
    }

    pub fn with_plan(self, plan: Option<&Plan>) -> Self {
        Self { plan: plan.cloned().map(Box::new), ..self }
    }

    /// Adds to the message how many steps of the run were not done.
    pub fn with_undone(mut self, steps: usize) -> Self {
        if steps > 0 {
            self.message += &format!("; {} not done", words::count(steps, "step"));
        }
        self
    }

    /// Marks it as printed in the command's report already.
    pub fn in_report(self) -> Self {
        Self { is_in_report: true, ..self }
    }

    /// Whether standard output still needs a report of it. Wrong flags and missing credentials have no findings, and
    /// get none.
    pub fn needs_report(&self) -> bool {
        !self.is_in_report && !self.findings.is_empty()
    }

    pub fn plan(&self) -> Option<&Plan> {
        self.plan.as_deref()
    }

    /// The cluster that it is about, if that is known.
    pub fn cluster(&self) -> Option<ClusterId> {
        self.cluster.as_deref().cloned().or_else(|| self.config.as_ref()?.cluster().ok())
    }

    pub fn report(&self) {
        let is_routine = |it: &&Finding| it.severity == Severity::Note && ROUTINE_NOTES.contains(&it.code.as_str());
        findings::log(self.findings.iter().filter(|it| !is_routine(it)), self.config.as_deref());
        let errors = self.findings.iter().filter(|finding| finding.is_error()).count();
        let count = if errors > 1 { format!(" ({})", words::count(errors, "error")) } else { String::new() };
        streams::log(&findings::closing(&format!("{}{count}", self.message), self.remedy.as_deref()));
    }
}

impl From<eksact::Error> for Failure {
    fn from(error: eksact::Error) -> Self {
        let failure = Self::new(error.message()).because_of(error.findings()).with_plan(error.refused_plan());
        Self { remedy: error.remedy().map(str::to_owned), ..failure }
    }
}

impl From<eksact_sandbox::SandboxError> for Failure {
    fn from(error: eksact_sandbox::SandboxError) -> Self {
        Self::new(error.to_string())
    }
}
