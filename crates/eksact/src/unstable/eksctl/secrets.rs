//! The second half of `utils enable-secrets-encryption`.

use eksact_model::FaultClass;
use eksact_model::kubernetes::{ListObjects, ObjectRef, PatchMode, PatchObject};
use serde_json::json;

use crate::{Client, ClusterId, Error};

/// eksctl's, which scripts may look for.
const ANNOTATION: &str = "eksctl.io/kms-encryption-timestamp";

/// Annotates every Secret, so that the API server stores it again under the cluster's present key. Returns how many.
pub async fn encrypt_again(client: &Client, cluster: &ClusterId) -> Result<usize, Error> {
    let engine = client.open(cluster, None).await?.engine;
    let secrets = engine.send(&ListObjects::all("v1", "Secret")).await.map_err(Error::of)?;
    let body = json!({"metadata": {"annotations": {ANNOTATION: jiff::Timestamp::now()}}});
    for at in secrets.iter().filter_map(ObjectRef::of) {
        match engine.send(&PatchObject { at, body: body.clone(), mode: PatchMode::Merge }).await {
            Err(fault) if fault.class != FaultClass::NotFound => return Err(Error::of(fault)),
            _ => {}
        }
    }
    Ok(secrets.len())
}
