//! The entries of aws-auth as resources.

mod aws_auth;

use async_trait::async_trait;
use eksact_model::kubernetes::{GetObject, ObjectRef, PatchMode, PatchObject};
use eksact_model::resources::identity::{IdentityMapping, ListMappings};
use eksact_model::tags::Identity;
use eksact_model::{Call, Driver, Fault, Handler, Live, Ports, Scope, Started};
use serde_json::json;

use self::aws_auth::AwsAuth;
use crate::Kube;

pub(crate) fn register(kube: &Kube, ports: &mut Ports) {
    ports.add_driver::<IdentityMapping>(kube.clone());
    ports.add_handler::<ListMappings>(kube.clone());
}

fn config_map() -> ObjectRef {
    ObjectRef::namespaced("v1", "ConfigMap", "kube-system", "aws-auth")
}

impl Kube {
    /// Fails with `Busy` if someone wrote in between, and the engine then calls again.
    async fn set_mapping(
        &self,
        scope: &Scope,
        subject: &str,
        wanted: Option<&IdentityMapping>,
        owner: Option<&Identity>,
    ) -> Result<(), Fault> {
        let at = config_map();
        let current = match self.handle(scope, &GetObject(at.clone())).await? {
            Some(current) => current,
            // With no data and a manager of its own, this takes nothing from one that has just appeared.
            None => {
                let body = json!({"apiVersion": at.api_version, "kind": at.kind, "metadata": {"name": at.name}});
                let mode = PatchMode::Apply { manager: "eksact-aws-auth".to_owned(), force: false };
                self.handle(scope, &PatchObject { at: at.clone(), body, mode }).await?
            }
        };
        let body = AwsAuth(current).patch(subject, wanted, owner)?;
        self.handle(scope, &PatchObject { at, body, mode: PatchMode::Merge }).await.map(drop)
    }
}

#[async_trait]
impl Handler<ListMappings> for Kube {
    async fn handle(&self, scope: &Scope, _: &ListMappings) -> Result<Vec<Live<IdentityMapping>>, Fault> {
        AwsAuth(self.handle(scope, &GetObject(config_map())).await?.unwrap_or_default()).mappings(scope)
    }
}

#[async_trait]
impl Driver<IdentityMapping> for Kube {
    async fn get(&self, scope: &Scope, id: &str) -> Result<Option<Live<IdentityMapping>>, Fault> {
        Ok(self.handle(scope, &ListMappings).await?.into_iter().find(|live| live.id.eq_ignore_ascii_case(id)))
    }

    async fn create(&self, call: &Call, wanted: &IdentityMapping) -> Result<String, Fault> {
        let subject = wanted.subject();
        self.set_mapping(&call.scope, &subject, Some(wanted), Some(&call.identity)).await.map(|()| subject)
    }

    async fn edit(
        &self,
        call: &Call,
        live: &Live<IdentityMapping>,
        wanted: &IdentityMapping,
        (): &(),
    ) -> Result<Started, Fault> {
        let owner = live.is_owned_by(Some(&call.identity.uid)).then_some(&call.identity);
        self.set_mapping(&call.scope, &wanted.subject(), Some(wanted), owner).await.map(|()| Started::Done)
    }

    async fn delete(&self, scope: &Scope, live: &Live<IdentityMapping>) -> Result<(), Fault> {
        self.set_mapping(scope, &live.id, None, None).await
    }
}
