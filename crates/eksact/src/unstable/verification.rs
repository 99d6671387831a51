//! Checks of a running cluster, beyond [`Client::verify`].

use eksact_plan::verify;

use crate::{Client, ClusterId, Config, Error, Finding, Outcome, PlanOptions, Verification};

/// [`Client::verify`] after a run, whose own checks of health and last reading take the place of new ones.
pub async fn verify_after(
    client: &Client,
    config: &Config,
    options: PlanOptions,
    run: &Outcome,
) -> Result<Verification, Error> {
    client.verify_with(config, options, Some(run)).await
}

/// Looks for the known faults of any EKS cluster, whoever made it, with no file: nodes on stale CNI settings, max
/// pods that the network cannot serve, Windows nodes without IPAM, the legacy VPC controller, leaked interfaces,
/// and subnets about to run out. It writes nothing. A check that fails is not an `Err`.
pub async fn find_faults(client: &Client, cluster: &ClusterId, options: PlanOptions) -> Result<Verification, Error> {
    let (session, options) = (client.open(cluster, None).await?, options.internal());
    let (_, found) = session.solve(|facts| verify::find_faults(session.scope(), facts, &options)).await?;
    Verification::of(found, &cluster.name, |finding| Finding::unplaced(finding, &cluster.name))
}
