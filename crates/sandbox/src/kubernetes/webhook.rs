//! The server that kube-apiserver asks about bearer tokens, and about requests that RBAC does not allow.

use std::collections::BTreeMap;
use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::routing::post;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use super::Json;

#[derive(Debug, Serialize)]
pub(crate) struct User {
    pub username: String,
    pub uid: String,
    pub groups: Vec<String>,
    pub extra: BTreeMap<&'static str, [String; 1]>,
}

/// What a user is trying to do. `resource` is empty for paths such as `/metrics`.
pub(crate) struct Attempt<'a> {
    pub uid: &'a str,
    pub verb: &'a str,
    pub group: &'a str,
    pub resource: &'a str,
    pub subresource: &'a str,
    pub namespace: &'a str,
}

pub(crate) trait Reviewer: Send + Sync {
    /// Who holds this token, or why nobody does.
    fn authenticate(&self, token: &str) -> Result<User, String>;
    fn authorize(&self, attempt: &Attempt<'_>) -> bool;
}

pub(super) struct Webhook {
    port: u16,
    _server: AbortOnDropHandle<io::Result<()>>,
}

impl Webhook {
    pub(super) async fn serve(reviewer: Arc<dyn Reviewer>) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let port = listener.local_addr()?.port();
        let routes = Router::new().route("/authenticate", post(authenticate)).route("/authorize", post(authorize));
        let server = tokio::spawn(axum::serve(listener, routes.with_state(reviewer)).into_future());
        Ok(Self { port, _server: AbortOnDropHandle::new(server) })
    }

    pub(super) fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }
}

type Review = axum::Json<Value>;

async fn authenticate(State(reviewer): State<Arc<dyn Reviewer>>, review: Review) -> Review {
    let status = match reviewer.authenticate(review.text("/spec/token")) {
        Ok(user) => json!({"authenticated": true, "user": user}),
        Err(reason) => json!({"authenticated": false, "error": reason}),
    };
    answer(&review, status)
}

async fn authorize(State(reviewer): State<Arc<dyn Reviewer>>, review: Review) -> Review {
    let wanted = review.at("/spec/resourceAttributes");
    let allowed = reviewer.authorize(&Attempt {
        uid: review.text("/spec/uid"),
        verb: wanted.text("/verb"),
        group: wanted.text("/group"),
        resource: wanted.text("/resource"),
        subresource: wanted.text("/subresource"),
        namespace: wanted.text("/namespace"),
    });
    answer(&review, json!({"allowed": allowed}))
}

fn answer(review: &Value, status: Value) -> Review {
    axum::Json(json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "status": status}))
}
