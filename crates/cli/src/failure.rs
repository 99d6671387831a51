//! Why a command failed, and how that is told.

use eksact::{Config, Finding};

use crate::render::{findings, words};
use crate::streams;

#[derive(Debug)]
pub struct Failure {
    pub message: String,
    pub remedy: Option<String>,
    pub findings: Vec<Finding>,
    /// The file that the findings point into.
    config: Option<Box<Config>>,
}

impl Failure {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), remedy: None, findings: Vec::new(), config: None }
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

    pub fn about(self, config: Option<&Config>) -> Self {
        Self { config: config.cloned().map(Box::new), ..self }
    }

    pub fn report(&self) {
        findings::log(&self.findings, self.config.as_deref());
        let errors = self.findings.iter().filter(|finding| finding.is_error()).count();
        let count = if errors > 1 { format!(" ({})", words::count(errors, "error")) } else { String::new() };
        streams::log(&findings::closing(&format!("{}{count}", self.message), self.remedy.as_deref()));
    }
}

impl From<eksact::Error> for Failure {
    fn from(error: eksact::Error) -> Self {
        Self { remedy: error.remedy().map(str::to_owned), ..Self::new(error.message()).because_of(error.findings()) }
    }
}

impl From<eksact_sandbox::SandboxError> for Failure {
    fn from(error: eksact_sandbox::SandboxError) -> Self {
        Self::new(error.to_string())
    }
}
