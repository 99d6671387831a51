//! The way in to an AWS account.

use std::collections::BTreeMap;
use std::fmt;
use std::io::Error as IoError;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use eksact_aws::Aws;
use eksact_engine::Engine;
use eksact_model::account::{Caller, WhoAmI};
use eksact_model::kubernetes::ClusterAccess;
use eksact_model::local::ReadLocalFile;
use eksact_model::{Code, Facts, FaultClass, Ports, Scope};
use tokio::sync::Mutex;

use crate::local_files::LocalFiles;
use crate::plan::Basis;
use crate::{ClusterId, Config, Connection, Error, ErrorKind, Goal, Plan, PlanOptions, Token};

/// Where credentials and endpoints come from. By default, as for the AWS CLI.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct ClientOptions {
    /// The AWS profile to use.
    pub profile: Option<String>,
    /// Variables that stand in for the whole of the process's environment, both for AWS settings and for the file's
    /// commands. Keys, region and endpoint then come from these alone, and no AWS file is read. `Debug` hides them.
    pub environment: Option<BTreeMap<String, String>>,
    /// The ARN of an IAM role to assume with those credentials, and to act as. The file's commands do not get it.
    pub role: Option<String>,
    /// Gives the current code of the MFA device with this serial number, for a profile with `mfa_serial`. It may block. With
    /// `None`, such a profile works only while the AWS CLI's cache holds a session.
    pub mfa_code: Option<MfaCode>,
    /// Gives the path of the `helm` to run, when a plan first needs it. It may block. With `None`, it is the one on `PATH`.
    pub helm: Option<FindHelm>,
}

/// See [`ClientOptions::helm`].
pub type FindHelm = Arc<dyn Fn() -> Result<PathBuf, IoError> + Send + Sync>;

/// See [`ClientOptions::mfa_code`].
pub type MfaCode = Arc<dyn Fn(&str) -> Result<String, IoError> + Send + Sync>;

impl fmt::Debug for ClientOptions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientOptions")
            .field("profile", &self.profile)
            .field("role", &self.role)
            .finish_non_exhaustive()
    }
}

/// Reads and plans for the clusters of one AWS account, in any region. Clones share credentials and connections.
#[derive(Clone, Default)]
pub struct Client {
    options: ClientOptions,
    regions: Arc<Mutex<BTreeMap<String, Aws>>>,
    /// Has the last word on the drivers of each session.
    pub(crate) rewire: Option<Rewire>,
}

pub(crate) type Rewire = Arc<dyn Fn(&mut Ports) + Send + Sync>;

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("options", &self.options).finish_non_exhaustive()
    }
}

impl Client {
    /// Makes no call: credentials are looked for when they are first needed.
    pub fn new(options: ClientOptions) -> Self {
        Self { options, regions: Arc::default(), rewire: None }
    }

    /// Reads what is live, and works out how to reach the goal. It writes nothing.
    ///
    /// A plan with errors is an [`ErrorKind::Refused`], whose [`Error::refused_plan`] shows what it would have done.
    pub async fn plan(&self, goal: Goal, options: PlanOptions) -> Result<Plan, Error> {
        let session = self.open(goal.cluster(), goal.config().and_then(Config::folder)).await?;
        if let Some(config) = goal.config() {
            session.check_account(config).await?;
        }
        let solve = || session.solve(|facts| goal.plan(session.scope(), facts, options));
        let (_, mut planned) = solve().await?;
        // Another run may have begun the cluster between two rounds of reads, and what it made would look foreign.
        if planned.uid.is_none() && planned.findings.iter().any(|finding| finding.code == Code::NameTaken) {
            (_, planned) = solve().await?;
        }
        let similar = session.engine.solve(|facts| eksact_plan::similar_name(&planned, facts)).await;
        planned.findings.extend(similar);
        let (scope, command_environment) = (session.scope().clone(), self.command_environment());
        Plan::new(Basis { goal, options, scope, ports: session.ports, command_environment, planned })
    }

    /// Where a cluster's Kubernetes API is. It works for any EKS cluster, whoever made it.
    pub async fn connection(&self, cluster: &ClusterId) -> Result<Connection, Error> {
        let session = self.open(cluster, None).await?;
        let (caller, ()) = session.solve(|_| ()).await?;
        let endpoint = session.aws.endpoint(session.scope()).await.map_err(|fault| match fault.class {
            FaultClass::NotFound => {
                let ClusterId { name, region } = cluster;
                let message = format!("account {} has no cluster {name} in {region}", caller.account);
                Error::new(ErrorKind::NotFound, message).remedied_by("check the name, the region and the profile")
            }
            _ => Error::of(fault),
        })?;
        Ok(Connection {
            server: endpoint.url,
            certificate_authority: endpoint.certificate_authority,
            caller: caller.arn,
        })
    }

    /// A short-lived token for a cluster's Kubernetes API. It is signed locally, so the cluster is not looked up.
    pub async fn token(&self, cluster: &ClusterId) -> Result<Token, Error> {
        let session = self.open(cluster, None).await?;
        let token = session.aws.token(session.scope()).await.map_err(Error::of)?;
        Ok(Token { secret: token.secret, expires: token.expires.into() })
    }

    pub(crate) async fn open(&self, cluster: &ClusterId, folder: Option<&Path>) -> Result<Session, Error> {
        let scope = cluster.scope()?;
        let aws = self.aws_in(&scope.region).await?;
        let mut ports = Ports::default();
        aws.register(&mut ports);
        self.register_others(&mut ports, Arc::new(aws.clone()), folder);
        self.rewire.iter().for_each(|rewire| rewire(&mut ports));
        Ok(Session { engine: Engine::new(ports.clone(), scope, Default::default()), ports, aws })
    }

    /// Adds what serves Kubernetes, Helm and local files.
    pub(crate) fn register_others(&self, ports: &mut Ports, access: Arc<dyn ClusterAccess>, folder: Option<&Path>) {
        let (program, environment) = (self.options.helm.clone(), self.command_environment());
        let helm = eksact_kube::HelmSettings { program, folder: folder.map(Path::to_owned), environment };
        eksact_kube::register(ports, access, helm);
        ports.add_handler::<ReadLocalFile>(LocalFiles { folder: folder.map(Path::to_owned) });
    }

    async fn aws_in(&self, region: &str) -> Result<Aws, Error> {
        let mut regions = self.regions.lock().await;
        if let Some(aws) = regions.get(region) {
            return Ok(aws.clone());
        }
        // Boxed, since these futures are huge and would make every caller's future as large.
        let mut aws = Box::pin(Aws::connect(self.aws_settings(Some(region)))).await.map_err(Error::of)?;
        if let Some(role) = &self.options.role {
            aws = Box::pin(aws.assume(role)).await;
        }
        regions.insert(region.to_owned(), aws.clone());
        Ok(aws)
    }

    pub(crate) fn aws_settings(&self, region: Option<&str>) -> eksact_aws::Settings {
        let ClientOptions { profile, environment, mfa_code, .. } = self.options.clone();
        let ask_for_code = mfa_code.map(eksact_aws::AskForCode);
        eksact_aws::Settings { region: region.map(str::to_owned), profile, environment, ask_for_code }
    }

    fn command_environment(&self) -> Option<BTreeMap<String, String>> {
        let ClientOptions { profile, environment, .. } = self.options.clone();
        // Keys in the environment would outrank the profile, and send a command to another account.
        let keys = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
        let with_profile = |profile| {
            let own = std::env::vars_os()
                .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
            own.filter(|(name, _)| !keys.contains(&name.as_str()))
                .chain([("AWS_PROFILE".to_owned(), profile)])
                .collect()
        };
        environment.or_else(|| profile.map(with_profile))
    }
}

/// The drivers, wired up for one cluster.
pub(crate) struct Session {
    pub engine: Engine,
    pub ports: Ports,
    aws: Aws,
}

impl Session {
    pub fn scope(&self) -> &Scope {
        self.engine.scope()
    }

    /// Runs a pure function on what is live. With no credentials or no network, that is the one error.
    pub async fn solve<T>(&self, function: impl Fn(&Facts) -> T) -> Result<(Caller, T), Error> {
        match self.engine.solve(|facts| (facts.ask(WhoAmI).cloned(), function(facts))).await {
            (Ok(caller), result) => Ok((caller, result)),
            (Err(unanswered), _) => Err(Error::unanswered(unanswered)),
        }
    }
}
