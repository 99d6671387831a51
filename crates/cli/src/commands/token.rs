//! `eksact token`.

use clap::Args;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::cloud::CloudArgs;
use crate::execution::Output;
use crate::failure::Failure;
use crate::kubeconfig::EXEC_API_VERSION;
use crate::{interrupt, streams};

/// The flags of `token`.
#[derive(Debug, Args)]
#[command(mut_arg("format", |format| format.hide(true)))]
pub struct Token {
    /// The cluster's name
    #[arg(short, long, value_name = "NAME", aliases = ["name", "cluster-name"])]
    cluster: String,
    /// A role to assume first
    #[arg(long, value_name = "ARN")]
    role_arn: Option<String>,
    #[command(flatten)]
    _always_json: Output,
}

impl Token {
    pub async fn run(self, cloud: CloudArgs) -> Result<(), Failure> {
        let cloud = cloud.open().await?;
        let cluster = cloud.cluster(&self.cluster).await?;
        let mut options = cloud.options.clone();
        options.role = self.role_arn;
        let client = eksact::Client::new(options);
        let token = interrupt::unless_cancelled(&cloud.cancellation, client.token(&cluster)).await?;
        let expires = Timestamp::try_from(token.expires).ok().map(|expires| format!("{expires:.0}"));
        streams::json(&json!({
            "apiVersion": requested_version().unwrap_or_else(|| json!(EXEC_API_VERSION)),
            "kind": "ExecCredential",
            "spec": {},
            "status": {"token": token.secret, "expirationTimestamp": expires},
        }))
    }
}

/// kubectl refuses a reply in any version but the one that its kubeconfig names.
fn requested_version() -> Option<Value> {
    let request: Value = serde_json::from_str(&std::env::var("KUBERNETES_EXEC_INFO").ok()?).ok()?;
    request.get("apiVersion").cloned()
}
