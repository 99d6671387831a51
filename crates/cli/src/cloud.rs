//! Where a command is aimed: an AWS account, or the sandbox.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clap::Args;
use eksact::unstable::cost::Bill;
use eksact::{Cancellation, Client, ClientOptions, ClusterId, Config, Goal, Plan, PlanOptions, Severity, unstable};
use eksact_sandbox::Running;

use crate::failure::Failure;
use crate::render::findings;
use crate::{confirm, input, interrupt, progress, streams};

const REGION_VARIABLES: [&str; 2] = ["AWS_REGION", "AWS_DEFAULT_REGION"];

/// The global flags that choose an account and a region.
#[derive(Debug, Args)]
#[command(next_help_heading = "Account")]
pub struct CloudArgs {
    /// The AWS region, for commands that take no file
    #[arg(short, long, global = true)]
    pub region: Option<String>,
    /// The AWS profile to take credentials from
    #[arg(short, long, global = true)]
    pub profile: Option<String>,
    /// Use the local sandbox in place of AWS, and start it if need be
    #[arg(long, global = true)]
    pub sandbox: bool,
}

/// A client for the account or the sandbox that the flags chose, and the command's cancellation.
pub struct Cloud {
    pub client: Client,
    pub options: ClientOptions,
    pub sandbox: Option<Running>,
    pub profile: Option<String>,
    pub cancellation: Cancellation,
    /// Shows no spinner, since several commands share the terminal.
    pub is_quiet: bool,
    region: Option<String>,
}

impl CloudArgs {
    pub async fn open(self) -> Result<Cloud, Failure> {
        if self.sandbox && self.profile.is_some() {
            return Err(Failure::new("--sandbox never reads real credentials, so it takes no --profile"));
        }
        let cancellation = interrupt::watch()?;
        let sandbox = match self.sandbox {
            true => Some(interrupt::unless_cancelled(&cancellation, eksact_sandbox::ensure_running()).await?),
            false => None,
        };
        let mut options = ClientOptions::default();
        options.profile = self.profile.clone();
        options.mfa_code = Some(std::sync::Arc::new(confirm::mfa_code));
        options.helm = sandbox
            .as_ref()
            .map(|_| std::sync::Arc::new(|| eksact_sandbox::helm().map_err(std::io::Error::other)) as _);
        options.environment = sandbox.as_ref().map(sandbox_environment);
        let client = Client::new(options.clone());
        Ok(Cloud {
            client,
            options,
            sandbox,
            profile: self.profile,
            cancellation,
            is_quiet: false,
            region: self.region,
        })
    }

    /// The file names its own region, so a flag that says otherwise is a mistake in one of them.
    pub fn agree_with(&self, goal: &Goal) -> Result<(), Failure> {
        let region = &goal.cluster().region;
        match self.region.as_ref().filter(|flag| *flag != region) {
            Some(flag) => Err(Failure::new(format!("--region is {flag}, but the file's metadata.region is {region}"))
                .remedy("drop --region, or change the file")),
            None => Ok(()),
        }
    }
}

impl Cloud {
    /// The region that the AWS CLI would use.
    pub async fn region(&self) -> Result<String, Failure> {
        let region = match &self.region {
            Some(region) => Some(region.clone()),
            None => unstable::default_region(&self.client).await?,
        };
        region.ok_or_else(|| Failure::new("no region is set").remedy("pass --region, or set AWS_REGION"))
    }

    pub async fn cluster(&self, name: &str) -> Result<ClusterId, Failure> {
        Ok(ClusterId::new(name, self.region().await?))
    }

    /// Fails if the file is not for this account. It is for commands that do not plan the file itself.
    pub async fn check_account(&self, config: &Config) -> Result<(), Failure> {
        let checked = self.read(unstable::check_account(&self.client, config)).await;
        checked.map_err(|failure| failure.about(Some(config)))
    }

    pub fn has_kubernetes(&self) -> bool {
        self.sandbox.as_ref().is_none_or(|sandbox| sandbox.without_kubernetes().is_none())
    }

    pub async fn plan(&self, goal: Goal, mut options: PlanOptions) -> Result<Plan, Failure> {
        if let Some(reason) = self.sandbox.as_ref().and_then(Running::without_kubernetes).filter(|_| !options.aws_only)
        {
            streams::log(&findings::heading(Severity::Note, &format!("going on with --aws-only: {reason}")));
            options.aws_only = true;
        }
        let config = goal.config().cloned();
        let planned = self.read(self.client.plan(goal, options)).await;
        planned.map_err(|failure| failure.about(config.as_ref()))
    }

    /// The month's bill. Prices are cached for each account and endpoint, so that a sandbox's are never taken for AWS's.
    pub async fn bill(&self, plan: &Plan) -> Result<Bill, Failure> {
        let home = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let home = home.or_else(|| Some(std::env::home_dir()?.join(".cache"))).filter(|_| self.sandbox.is_none());
        let endpoints = input::environment().filter(|(name, _)| name.starts_with("AWS_ENDPOINT_URL"));
        let source: String =
            endpoints.flat_map(|(_, url)| url.into_bytes()).filter(u8::is_ascii_alphanumeric).map(char::from).collect();
        let cache = home.map(|home| home.join("eksact/prices").join(format!("{}{source}", plan.account)));
        self.wait("reading prices", unstable::cost::bill(plan, cache))
            .await
            .map_err(|it| it.about(plan.goal().config()))
    }

    /// [`Self::wait`], for a read of what is live.
    pub async fn read<T>(&self, work: impl Future<Output = Result<T, eksact::Error>>) -> Result<T, Failure> {
        self.wait("reading what is live", work).await
    }

    /// Waits for work that only reads, under a spinner. Ctrl-C abandons it.
    pub async fn wait<T>(
        &self,
        activity: &'static str,
        work: impl Future<Output = Result<T, eksact::Error>>,
    ) -> Result<T, Failure> {
        let _spinner = (!self.is_quiet).then(|| progress::spinner(activity));
        interrupt::unless_cancelled(&self.cancellation, work).await
    }
}

/// The user's environment, less all that it says of AWS but the region.
fn sandbox_environment(sandbox: &Running) -> BTreeMap<String, String> {
    let mut environment: BTreeMap<_, _> = input::environment().filter(|(name, _)| !name.starts_with("AWS_")).collect();
    environment.extend(sandbox.env().into_iter().filter(|(_, value)| !value.is_empty()));
    if let Some(region) = REGION_VARIABLES.iter().find_map(|name| std::env::var(name).ok().filter(|it| !it.is_empty()))
    {
        environment.extend(REGION_VARIABLES.map(|name| (name.to_owned(), region.clone())));
    }
    environment
}
