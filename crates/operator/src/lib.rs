//! Internal to eksact: the controller that runs clusters from Kubernetes. It uses only the public `eksact` library.

mod accounts;
pub mod api;
mod approval;
mod config;
mod controller;
mod endpoints;
mod error;
pub mod impact;
mod leadership;
mod metrics;
mod reconcile;
pub mod report;
mod resource;
pub mod schedule;
pub mod slots;
pub mod windows;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use eksact::{Cancellation, ClientOptions};
use kube::CustomResourceExt;
use kube::config::{KubeConfigOptions, Kubeconfig};
use tokio::runtime::Handle;
use tokio::sync::oneshot;

pub use accounts::AllowedRole;
pub use error::Error;

use crate::controller::Operator;
use crate::endpoints::Health;
use crate::leadership::Candidate;
use crate::metrics::Metrics;

/// What the administrator decides.
#[derive(Debug, Clone)]
pub struct OperatorOptions {
    /// With `None`, the management cluster is found as kubectl finds it, or else is the one that this runs in.
    pub kubeconfig: Option<PathBuf>,
    pub credentials: ClientOptions,
    pub allowed_roles: Vec<AllowedRole>,
    pub require_role: bool,
    /// Objects may ask for Helm releases, Karpenter's among them.
    pub allow_helm: bool,
    pub aws_only: bool,
    pub drift_interval: Duration,
    pub max_runs: usize,
    pub max_runs_per_namespace: usize,
    pub listen: SocketAddr,
    pub lease_namespace: String,
    pub lease_duration: Duration,
}

/// The CustomResourceDefinition of `Cluster`.
pub fn crd() -> impl serde::Serialize {
    api::Cluster::crd()
}

/// Runs until `stop`, or until this replica's leadership is lost. In that case all work is dropped at once.
pub async fn run(options: OperatorOptions, stop: Cancellation) -> Result<(), Error> {
    // Planning keeps the main threads busy, and must not delay a renewal of the Lease or a health probe.
    let election_runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
    let election_runtime = election_runtime.map_err(Error::Start)?;
    let ended = serve(options, stop, election_runtime.handle()).await;
    election_runtime.shutdown_background();
    ended
}

async fn serve(options: OperatorOptions, stop: Cancellation, election_runtime: &Handle) -> Result<(), Error> {
    let config = kube_config(&options).await?;
    let (metrics, health) = (Arc::new(Metrics::new()), Arc::new(Health::new(options.lease_duration)));
    endpoints::start(options.listen, election_runtime, health.clone(), metrics.clone())?;
    let candidate = Candidate::new(&options, health.clone(), metrics.clone());
    let connecting = Operator::connect(options, config.clone(), candidate.identity.clone(), metrics, stop.clone());
    let operator = tokio::select! {
        operator = connecting => operator?,
        () = stop.cancelled() => return Ok(()),
    };

    let ((elect, elected), resign) = (oneshot::channel(), Cancellation::new());
    let mut election = election_runtime.spawn(candidate.run(config, elect, resign.clone()));
    let work = async {
        tokio::select! {
            Ok(()) = elected => operator.run().await,
            () = stop.cancelled() => {}
        }
    };
    let ended = tokio::select! {
        biased;
        ended = &mut election => ended,
        never = health.beat() => match never {},
        () = work => {
            resign.cancel();
            election.await
        }
    };
    ended.map_err(|panic| Error::LostLeadership(panic.to_string()))?
}

async fn kube_config(options: &OperatorOptions) -> Result<kube::Config, Error> {
    let unusable = |error: &dyn std::error::Error| Error::NoCluster(error.to_string());
    let Some(path) = &options.kubeconfig else { return kube::Config::infer().await.map_err(|error| unusable(&error)) };
    let kubeconfig = Kubeconfig::read_from(path).map_err(|error| unusable(&error))?;
    let config = kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await;
    config.map_err(|error| unusable(&error))
}
