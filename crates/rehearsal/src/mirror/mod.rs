//! A mirror: a snapshot's cluster, built again in the sandbox under its real IDs, with its nodes and pods where they were.

mod copying;
mod held;
mod iam;
mod network;
mod nodes;
mod overlay;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use eksact::unstable::snapshot;
use eksact::{Client, ClusterId};
use eksact_model::record::{ListParameters, PutParameter};
use eksact_model::resources::addons::Addon;
use eksact_model::resources::cluster::{Cluster, FargateProfile, Features, LogGroup};
use eksact_model::resources::identity::{IdentityProviderConfig, OidcProvider, PodIdentityAssociation};
use eksact_model::resources::karpenter::{EventRule, Queue, ServiceLinkedRole};
use eksact_model::{AnyLive, Fault, Live, Ports, Resource, Scope};
use eksact_sandbox::rehearsal::{Copier, LeftOut, Name, StandInControllers, Witness, workload_of};
use eksact_sandbox::{SandboxError, Throwaway};
use eksact_snapshot::{Answers, Snapshot};
pub(crate) use overlay::Overlay;
use serde_json::{Value, json};

use crate::StandInError;
use crate::stand_ins::StandIns;

/// Why a mirror cannot be built at all. What is merely missing from one is [left out](LeftOut).
#[derive(Debug, thiserror::Error)]
pub enum MirrorError {
    #[error("the snapshot holds no cluster that is up")]
    NoCluster,
    #[error("the sandbox cannot copy {0}: {1}")]
    Refused(String, String),
    #[error(transparent)]
    Fault(#[from] Fault),
    #[error(transparent)]
    Client(#[from] Box<eksact::Error>),
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    #[error(transparent)]
    StandIn(#[from] StandInError),
}

/// One that has been built, and has come to rest.
pub(crate) struct Mirror {
    /// Plans and runs on it as on the real cluster.
    pub client: Client,
    pub overlay: Arc<Overlay>,
    pub witness: Witness,
    pub left_out: Vec<LeftOut>,
    /// How many Ready pods each workload had in the real cluster.
    pub ready: BTreeMap<Name, usize>,
    _controllers: StandInControllers,
}

struct Builder<'a> {
    sandbox: &'a Throwaway,
    ports: Ports,
    scope: Scope,
    answers: &'a Answers,
    left_out: Vec<LeftOut>,
}

impl Mirror {
    /// `client` reaches the sandbox. `api_versions` are those of the objects that the change will add.
    pub async fn build(
        sandbox: &Throwaway,
        client: &Client,
        answers: &Arc<Answers>,
        api_versions: &BTreeSet<String>,
    ) -> Result<Self, MirrorError> {
        let scope = answers.snapshot.scope();
        let id = ClusterId::new(&scope.cluster, &scope.region);
        let ports = snapshot::ports(client, &id).await.map_err(Box::new)?;
        let mut builder = Builder { sandbox, ports, scope: scope.clone(), answers, left_out: Vec::new() };
        let cluster = builder.typed::<Cluster>().find(|it| it.observed.serving).ok_or(MirrorError::NoCluster)?;
        let overlay = Arc::new(Overlay::new(answers.clone(), cluster.clone(), builder.known_addons().await?));

        builder.begin(cluster).await?;
        builder.copy_network(cluster).await?;
        builder.copy::<OidcProvider>().await;
        builder.copy_iam().await?;
        builder.copy_launch_settings(&mut StandIns::new(sandbox, id)).await?;
        builder.copy_cluster(cluster).await?;
        builder.copy_attachments(&overlay).await?;
        builder.copy_groups().await;

        let objects = &answers.snapshot.objects;
        let mut copier = Copier::new(sandbox, (&scope.cluster, &scope.region), objects, api_versions).await?;
        copier.copy_foundation().await?;
        let nodes = builder.launch_instances().await?;
        copier.copy_workloads(&nodes).await?;
        let (pods, ready) = count_pods(&answers.snapshot)?;
        copier.copy_limits(pods).await?;

        builder.remove_other_entries().await?;
        builder.step(json!("end")).await?;
        let witness = Witness::enter(&sandbox.running).await?;
        witness.begin(&ready).await?;
        let rewire = overlay.clone();
        Ok(Self {
            client: snapshot::rewired(client, move |ports| rewire.rewire(ports)),
            _controllers: copier.stand_in_for_controllers(&witness),
            left_out: builder.left_out.into_iter().chain(copier.left_out).collect(),
            overlay,
            witness,
            ready,
        })
    }
}

/// How many pods the real cluster had, and how many of each workload were Ready. A kubelet's own pods are left out.
fn count_pods(snapshot: &Snapshot) -> Result<(usize, BTreeMap<Name, usize>), Fault> {
    let workloads = snapshot.workloads()?;
    let ready_nodes: BTreeSet<_> = workloads.nodes.iter().filter(|node| node.is_ready()).map(|it| it.name()).collect();
    let (mut pods, mut ready) = (0, BTreeMap::new());
    for pod in workloads.pods.iter().filter(|pod| !pod.is_leaving()) {
        let name = workload_of(&json!({"metadata": pod.metadata}));
        if name.1 != "Node" {
            pods += 1;
            *ready.entry(name).or_default() +=
                usize::from(pod.is_ready() && ready_nodes.contains(&*pod.spec.node_name));
        }
    }
    Ok((pods, ready))
}

impl<'a> Builder<'a> {
    /// The snapshot's resources of one kind, less those that were being deleted.
    fn all<R: Resource>(&self) -> impl Iterator<Item = &'a AnyLive> + use<'a, R> {
        self.answers
            .resources()
            .filter(|live| live.typed::<R>().is_some() && live.status != eksact_model::Status::Deleting)
    }

    fn typed<R: Resource>(&self) -> impl Iterator<Item = &'a Live<R>> + use<'a, R> {
        self.all::<R>().filter_map(AnyLive::typed)
    }

    async fn call(&self, action: &str, parameters: Value) -> Result<Value, SandboxError> {
        self.sandbox.call(&self.scope.region, action, parameters).await
    }

    async fn reserve(&self, sort: &str, id: &str) -> Result<(), SandboxError> {
        self.sandbox.reserve(&self.scope.region, sort, id).await
    }

    async fn step(&self, step: Value) -> Result<(), SandboxError> {
        self.sandbox.control("eks/mirror", json!({"region": self.scope.region, "step": step})).await.map(drop)
    }

    /// The add-ons that the sandbox can simulate.
    async fn known_addons(&self) -> Result<BTreeSet<String>, SandboxError> {
        let (mut names, mut parameters) = (BTreeSet::new(), json!({}));
        loop {
            let page = self.call("eks:DescribeAddonVersions", parameters).await?;
            let addons = page["addons"].as_array().into_iter().flatten();
            names.extend(addons.filter_map(|addon| addon["addonName"].as_str()).map(str::to_owned));
            let Some(token) = page["nextToken"].as_str() else { return Ok(names) };
            parameters = json!({"nextToken": token});
        }
    }

    async fn begin(&self, cluster: &Live<Cluster>) -> Result<(), MirrorError> {
        let output = |name| Cluster::output(cluster, name).unwrap_or_default();
        let original = json!({
            "endpoint": output(Cluster::ENDPOINT.name),
            "certificate": output(Cluster::CERTIFICATE_AUTHORITY.name),
            "serviceCidr": output(Cluster::SERVICE_CIDR.name),
        });
        self.step(json!({"begin": original})).await?;
        for parameter in self.answers.snapshot.replies::<ListParameters>().flat_map(|(_, parameters)| parameters) {
            let put = PutParameter { name: parameter.name, value: parameter.value, overwrite: true };
            self.ports.send(&self.scope, &put).await?;
        }
        Ok(())
    }

    async fn copy_cluster(&mut self, cluster: &Live<Cluster>) -> Result<(), MirrorError> {
        self.copy::<LogGroup>().await;
        for (sort, id) in [("issuer", &cluster.observed.oidc_issuer), ("sg", &cluster.observed.security_group)] {
            self.reserve(sort, id.as_deref().unwrap_or_default()).await?;
        }
        // EKS takes no other value with this mode, and otherwise the access entries say who may come in.
        let creator_is_admin = cluster.spec.authentication_mode == "CONFIG_MAP";
        // The sandbox's control plane has no way out to choose.
        let features = Features { egress_mode: None, ..cluster.spec.features.clone() };
        let wanted = AnyLive::from(Live {
            spec: Cluster { creator_is_admin, features, ..cluster.spec.clone() },
            ..cluster.clone()
        });
        let refused = |why| MirrorError::Refused(format!("cluster {}", cluster.id), why);
        self.create(&wanted).await.map_err(refused)?;
        self.settle(&wanted).await.map_err(refused)?;
        self.copy_security_rules().await;
        Ok(())
    }

    /// What belongs to the cluster and starts no node.
    async fn copy_attachments(&mut self, overlay: &Overlay) -> Result<(), MirrorError> {
        self.copy_entries().await;
        self.copy_mappings().await?;
        self.copy::<PodIdentityAssociation>().await;
        self.copy::<IdentityProviderConfig>().await;
        self.copy::<ServiceLinkedRole>().await;
        self.copy::<Queue>().await;
        self.copy::<EventRule>().await;
        // EKS makes one profile at a time.
        for profile in self.all::<FargateProfile>() {
            self.copy_all(vec![profile.clone()]).await;
        }
        self.copy_all(self.all::<Addon>().filter(|live| overlay.simulates_addon(&live.id)).cloned().collect()).await;
        Ok(())
    }
}
