//! The Kubernetes API as paths and JSON, which is all that the simulation needs of it.

use futures::AsyncBufRead;
use http::{Method, Request};
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::{Value, json};

use super::Json;

/// The URL path of an object, from its `apiVersion`, `kind` and `metadata`.
pub(crate) fn path_of(object: &Value) -> String {
    let version = object.text("/apiVersion");
    let root = if version.contains('/') { "apis" } else { "api" };
    let kind = object.text("/kind").to_lowercase();
    let plural = match kind.strip_suffix('y') {
        Some(stem) => format!("{stem}ies"),
        None if kind.ends_with('s') => format!("{kind}es"),
        None => format!("{kind}s"),
    };
    match object.namespace() {
        "" => format!("/{root}/{version}/{plural}/{}", object.name()),
        namespace => format!("/{root}/{version}/namespaces/{namespace}/{plural}/{}", object.name()),
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub(crate) struct ApiError {
    /// The HTTP status, or 0 if there was no answer.
    pub code: u16,
    pub message: String,
    /// In a conflict between field managers, the paths of the disputed fields.
    pub fields: Vec<String>,
}

impl ApiError {
    fn unanswered(error: impl ToString) -> Self {
        Self { code: 0, message: error.to_string(), fields: Vec::new() }
    }
}

impl From<kube::Error> for ApiError {
    fn from(error: kube::Error) -> Self {
        let kube::Error::Api(status) = error else { return Self::unanswered(error) };
        let causes = status.details.map(|details| details.causes).unwrap_or_default();
        Self { code: status.code, message: status.message, fields: causes.into_iter().map(|it| it.field).collect() }
    }
}

type Answer<T = Value> = Result<T, ApiError>;

#[derive(Clone)]
pub(crate) struct Api(kube::Client);

impl Api {
    pub(crate) async fn connect(kubeconfig: Value) -> Answer<Self> {
        let kubeconfig: Kubeconfig = serde_json::from_value(kubeconfig).map_err(ApiError::unanswered)?;
        let options = KubeConfigOptions::default();
        let mut config =
            kube::Config::from_custom_kubeconfig(kubeconfig, &options).await.map_err(ApiError::unanswered)?;
        config.proxy_url = None;
        config.disable_compression = true;
        // A 429 is how a disruption budget refuses an eviction.
        config.default_retry = false;
        Ok(Self(config.try_into()?))
    }

    pub(super) async fn is_ready(&self) -> bool {
        self.send(Method::GET, "/readyz", "", None).await.is_ok()
    }

    pub(crate) async fn get(&self, path: &str) -> Answer {
        self.json(Method::GET, path, "", None).await
    }

    pub(crate) async fn post(&self, path: &str, body: &Value) -> Answer {
        self.json(Method::POST, path, "application/json", Some(body)).await
    }

    pub(crate) async fn create(&self, object: &Value, manager: &str) -> Answer {
        let path = path_of(object);
        let collection = path.rsplit_once('/').map_or("", |(collection, _)| collection);
        self.post(&format!("{collection}?fieldManager={manager}"), object).await
    }

    /// A JSON merge patch.
    pub(crate) async fn patch(&self, path: &str, patch: &Value) -> Answer {
        self.json(Method::PATCH, path, "application/merge-patch+json", Some(patch)).await
    }

    /// A strategic merge patch, which keeps the conditions that others have set.
    pub(crate) async fn patch_status(&self, object: &Value, status: Value) -> Answer {
        let path = format!("{}/status?fieldManager=kubelet", path_of(object));
        let patch = json!({"metadata": {"uid": object.uid()}, "status": status});
        self.json(Method::PATCH, &path, "application/strategic-merge-patch+json", Some(&patch)).await
    }

    /// Server-side apply. `options` is a query string, such as `fieldManager=eks&force=true`.
    pub(crate) async fn apply(&self, object: &Value, options: &str) -> Answer {
        self.apply_at(&path_of(object), object, options).await
    }

    /// The same, for a kind whose path cannot be guessed from its name.
    pub(crate) async fn apply_at(&self, path: &str, object: &Value, options: &str) -> Answer {
        self.json(Method::PATCH, &format!("{path}?{options}"), "application/apply-patch+yaml", Some(object)).await
    }

    /// Deletes with no grace period. What is already gone counts as deleted.
    pub(crate) async fn delete(&self, object: &Value) -> Answer<()> {
        let mut options = json!({"gracePeriodSeconds": 0, "propagationPolicy": "Background"});
        if !object.uid().is_empty() {
            options["preconditions"] = json!({"uid": object.uid()});
        }
        match self.send(Method::DELETE, &path_of(object), "application/json", Some(&options)).await {
            Err(error) if !matches!(error.code, 404 | 409) => Err(error),
            _ => Ok(()),
        }
    }

    pub(super) async fn stream(&self, path: &str) -> Answer<impl AsyncBufRead + use<>> {
        Ok(self.0.request_stream(request(Method::GET, path, "", None)?).await?)
    }

    async fn json(&self, method: Method, path: &str, media: &str, body: Option<&Value>) -> Answer {
        serde_json::from_str(&self.send(method, path, media, body).await?).map_err(ApiError::unanswered)
    }

    async fn send(&self, method: Method, path: &str, media: &str, body: Option<&Value>) -> Answer<String> {
        Ok(self.0.request_text(request(method, path, media, body)?).await?)
    }
}

fn request(method: Method, path: &str, media: &str, body: Option<&Value>) -> Answer<Request<Vec<u8>>> {
    let builder = Request::builder().method(method).uri(path).header("user-agent", "eks");
    match body {
        Some(body) => builder.header("content-type", media).body(body.to_string().into_bytes()),
        None => builder.body(Vec::new()),
    }
    .map_err(ApiError::unanswered)
}
