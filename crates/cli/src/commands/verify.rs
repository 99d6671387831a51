//! `eksact verify`.

use clap::Args;
use eksact::{CheckStatus, Config, PlanOptions, Severity, Verification};

use crate::cloud::{Cloud, CloudArgs};
use crate::execution::Output;
use crate::failure::Failure;
use crate::input::FileArgs;
use crate::render::{checks, findings, words};

#[derive(Debug, Args)]
pub struct Verify {
    #[command(flatten)]
    file: FileArgs,
    /// Skip the checks that need the Kubernetes API
    #[arg(long)]
    aws_only: bool,
    #[command(flatten)]
    output: Output,
}

impl Verify {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        let config = self.file.read()?;
        cloud.agree_with(&super::apply::goal(&config)?)?;
        let verification = verify(&cloud.open().await?, &config, self.aws_only, self.output).await?;
        let warnings = verification.findings.iter().filter(|finding| finding.severity == Severity::Warning);
        findings::log(warnings, Some(&config));
        self.output.report(&verification)?;
        verdict(&verification)
    }
}

/// Makes the checks, and prints them.
pub async fn verify(cloud: &Cloud, config: &Config, aws_only: bool, output: Output) -> Result<Verification, Failure> {
    let mut options = PlanOptions::default();
    options.aws_only = aws_only || !cloud.has_kubernetes();
    let verified = cloud.wait("verifying", cloud.client.verify(config, options)).await;
    let verification = verified.map_err(|failure| failure.about(Some(config)))?;
    output.say(&checks::report(&verification))?;
    Ok(verification)
}

pub fn verdict(verification: &Verification) -> Result<(), Failure> {
    if verification.passed {
        return Ok(());
    }
    let failed = verification.checks.iter().filter(|check| check.status == CheckStatus::Failed).count();
    Err(Failure::new(format!("the cluster does not show what the file says: {} failed", words::count(failed, "check"))))
}
