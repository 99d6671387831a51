//! A file for a cluster that is live.

use eksact_model::spec::ClusterConfig;
use serde::Serialize;

use crate::{Client, ClusterId, Config, Error, ErrorKind, Finding, ReadOptions};

/// A live cluster as a ClusterConfig.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Export {
    /// The file. It may hold commands from user data, and so secrets.
    pub yaml: String,
    /// What is live and the file does not express.
    pub omitted: Vec<String>,
    /// What could not be read.
    pub unreached: Vec<String>,
}

/// Describes any EKS cluster, whoever made it. It writes nothing.
pub async fn export(client: &Client, cluster: &ClusterId, aws_only: bool) -> Result<Export, Error> {
    let export = live_spec(client, cluster, aws_only).await?;
    Ok(Export { yaml: eksact_config::to_yaml(&export.spec), omitted: export.omitted, unreached: export.unreached })
}

pub(super) async fn live_spec(
    client: &Client,
    cluster: &ClusterId,
    aws_only: bool,
) -> Result<eksact_plan::export::Export, Error> {
    let session = client.open(cluster, None).await?;
    let options = eksact_plan::Options { aws_only, ..Default::default() };
    let export = |facts: &_| eksact_plan::export::export(session.scope(), facts, &options, &errors);
    session.solve(export).await?.1.map_err(|findings| {
        let findings = findings
            .into_iter()
            .filter(|finding| finding.is_error())
            .map(|finding| Finding::unplaced(finding, &cluster.name))
            .collect();
        Error::new(ErrorKind::Refused, format!("cannot export cluster {}", cluster.name)).with(findings)
    })
}

pub(super) fn errors(spec: &ClusterConfig) -> Vec<eksact_plan::export::Complaint> {
    let config = Config::read("export", eksact_config::to_yaml(spec).as_bytes(), ReadOptions::default());
    let field = |error: &Finding| error.places.first().and_then(|place| place.field.clone()).unwrap_or_default();
    config
        .findings()
        .iter()
        .filter(|finding| finding.is_error())
        .map(|error| (field(error), error.message.clone()))
        .collect()
}
