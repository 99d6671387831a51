//! The SDK's configuration and clients.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use aws_config::environment::EnvironmentVariableRegionProvider;
use aws_config::identity::IdentityCache;
use aws_config::meta::region::RegionProviderChain;
use aws_config::profile::ProfileFileRegionProvider;
use aws_config::retry::RetryConfig;
use aws_config::sts::AssumeRoleProvider;
use aws_config::timeout::TimeoutConfig;
use aws_config::{AppName, BehaviorVersion, Region, SdkConfig};
use aws_credential_types::Credentials;
use aws_credential_types::provider::SharedCredentialsProvider;
use eksact_model::{Fault, FaultClass};

use crate::credentials::{self, CachedCredentials};
use crate::mfa::{self, AskForCode};
use crate::sharing::SharedReads;

/// Where the region, the credentials and the endpoint come from.
#[derive(Debug, Clone, Default)]
pub struct Settings {
    /// If `None`, it is found as the AWS CLI finds it.
    pub region: Option<String>,
    pub profile: Option<String>,
    /// Keys, region and endpoint by the AWS CLI's variable names. If given, no other variable or file is read.
    pub environment: Option<BTreeMap<String, String>>,
    /// For a profile with `mfa_serial`.
    pub ask_for_code: Option<AskForCode>,
}

/// A connection to one region. It is cheap to clone, and is the driver of every AWS kind.
#[derive(Clone)]
pub struct Aws(Arc<Clients>);

macro_rules! clients {
    ($($name:ident: $sdk:ident),* $(,)?) => {
        struct Clients {
            config: SdkConfig,
            sharing: SharedReads,
            $($name: OnceLock<$sdk::Client>,)*
        }

        impl Aws {
            fn new(config: SdkConfig) -> Self {
                Self(Arc::new(Clients { config, sharing: SharedReads::default(), $($name: OnceLock::new(),)* }))
            }

            $(pub fn $name(&self) -> &$sdk::Client {
                self.0.$name.get_or_init(|| $sdk::Client::new(&self.0.config))
            })*
        }
    };
}

clients! {
    autoscaling: aws_sdk_autoscaling,
    cloudformation: aws_sdk_cloudformation,
    ec2: aws_sdk_ec2,
    eks: aws_sdk_eks,
    elb: aws_sdk_elasticloadbalancing,
    elbv2: aws_sdk_elasticloadbalancingv2,
    events: aws_sdk_eventbridge,
    iam: aws_sdk_iam,
    kms: aws_sdk_kms,
    logs: aws_sdk_cloudwatchlogs,
    pricing: aws_sdk_pricing,
    quotas: aws_sdk_servicequotas,
    roles_anywhere: aws_sdk_rolesanywhere,
    sqs: aws_sdk_sqs,
    ssm: aws_sdk_ssm,
    sts: aws_sdk_sts,
}

impl Aws {
    /// Reads the configuration. Credentials are not fetched until the first call.
    pub async fn connect(settings: Settings) -> Result<Self, Fault> {
        // Each call retries by itself, so that one throttle does not restart a read of many calls.
        let retry = RetryConfig::standard()
            .with_max_attempts(8)
            .with_initial_backoff(Duration::from_millis(50))
            .with_max_backoff(Duration::from_secs(3));
        let timeouts = TimeoutConfig::builder()
            .connect_timeout(Duration::from_secs(5))
            .operation_attempt_timeout(Duration::from_secs(60))
            .build();
        let mut config = match &settings.environment {
            Some(environment) => from_environment(environment, settings.region)?,
            None => {
                credentials::require_profile(settings.profile.as_deref()).await?;
                from_process(settings.region, settings.profile, settings.ask_for_code).await
            }
        }
        .into_builder();
        config.set_app_name(AppName::new(concat!("eksact-", env!("CARGO_PKG_VERSION"))).ok());
        Ok(Self::new(config.retry_config(retry).timeout_config(timeouts).build()))
    }

    /// The same connection, acting as a role. The role is assumed at the first call, and again before its session ends.
    pub async fn assume(&self, role: &str) -> Self {
        // The provider panics without a clock, and a configuration made by hand has none.
        let base = self.config().to_builder().time_source(self.config().time_source().unwrap_or_default()).build();
        let session = AssumeRoleProvider::builder(role).session_name("eksact").configure(&base).build().await;
        let credentials =
            SharedCredentialsProvider::new(CachedCredentials::new(SharedCredentialsProvider::new(session)));
        Self::new(base.into_builder().credentials_provider(credentials).build())
    }

    /// The same connection, to another region.
    pub(crate) fn in_region(&self, region: &str) -> Self {
        Self::new(self.config().to_builder().region(Region::new(region.to_owned())).build())
    }

    /// The region that was given or found.
    pub fn region(&self) -> Option<String> {
        self.0.config.region().map(ToString::to_string)
    }

    pub(crate) fn config(&self) -> &SdkConfig {
        &self.0.config
    }

    pub(crate) fn sharing(&self) -> &SharedReads {
        &self.0.sharing
    }

    /// EC2 with no retries, for the creates that have no client token and would make a second one.
    pub(crate) fn ec2_once(&self) -> aws_sdk_ec2::Client {
        aws_sdk_ec2::Client::from_conf(self.ec2().config().to_builder().retry_config(RetryConfig::disabled()).build())
    }
}

async fn from_process(region: Option<String>, profile: Option<String>, ask: Option<AskForCode>) -> SdkConfig {
    let mut loader = aws_config::defaults(BehaviorVersion::latest());
    let mut from_profile = ProfileFileRegionProvider::builder();
    if let Some(profile) = &profile {
        loader = loader.profile_name(profile);
        from_profile = from_profile.profile_name(profile);
    }
    // The SDK's own search ends at the instance metadata service, which off EC2 costs seconds.
    let regions = RegionProviderChain::first_try(region.map(Region::new))
        .or_else(EnvironmentVariableRegionProvider::new())
        .or_else(from_profile.build());
    let config = loader.region(regions).load().await;

    // Keys in the environment outrank any profile but the flag's.
    let has_keys = profile.is_none() && std::env::var("AWS_ACCESS_KEY_ID").is_ok_and(|key| !key.is_empty());
    let profiles = credentials::profiles().await.ok().filter(|_| !has_keys);
    let with_code = profiles.and_then(|all| {
        mfa::of_profile(&all, profile.as_deref().unwrap_or(all.selected_profile()), &config, ask.as_ref())
    });
    let source = with_code.or_else(|| Some(credentials::of_profile(&profile?, config.region().cloned())));
    let source = source.or_else(|| config.credentials_provider());
    let mut config = config.into_builder();
    config
        .set_credentials_provider(source.map(|source| SharedCredentialsProvider::new(CachedCredentials::new(source))));
    // `CachedCredentials` is the cache. The SDK's gives a source only five seconds, too few for one that prompts.
    config.identity_cache(IdentityCache::no_cache()).build()
}

fn from_environment(environment: &BTreeMap<String, String>, region: Option<String>) -> Result<SdkConfig, Fault> {
    let variable = |name: &str| environment.get(name).filter(|value| !value.is_empty()).cloned();
    let required = |name: &str| {
        variable(name).ok_or_else(|| Fault::new(FaultClass::Credentials, "credentials", format!("{name} is not given")))
    };
    let (key, secret) = (required("AWS_ACCESS_KEY_ID")?, required("AWS_SECRET_ACCESS_KEY")?);
    let credentials = Credentials::new(key, secret, variable("AWS_SESSION_TOKEN"), None, "given");
    let mut config = SdkConfig::builder()
        .behavior_version(BehaviorVersion::latest())
        .identity_cache(IdentityCache::no_cache())
        .credentials_provider(SharedCredentialsProvider::new(credentials))
        .region(region.or_else(|| variable("AWS_REGION")).or_else(|| variable("AWS_DEFAULT_REGION")).map(Region::new));
    config.set_endpoint_url(variable("AWS_ENDPOINT_URL"));
    Ok(config.build())
}
