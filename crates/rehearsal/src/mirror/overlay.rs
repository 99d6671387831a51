//! What eksact sees of a mirror comes from the snapshot where the sandbox cannot have it.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use eksact_model::resources::addons::Addon;
use eksact_model::resources::cluster::{Capability, Cluster, ClusterEdit};
use eksact_model::resources::identity::{AnywhereProfile, TrustAnchor};
use eksact_model::resources::network::{FlowLog, Route, RouteTarget, TransitAttachment, VpnAttachment};
use eksact_model::resources::software::{HelmRelease, ListReleases};
use eksact_model::{Call, Driver, Fault, Key, Live, Outcome, Ports, Progress, Recording, Scope, Started};
use eksact_snapshot::Answers;
use serde_json::Value;

use super::held::{AnyHeld, Held, Holding};

/// Questions about what AWS offers, and about things outside the cluster. No run changes their answers.
const OF_THE_WORLD: &str = "CanRollBack DescribeInstanceTypes FindEndpointService FindInstanceTypes FindStack \
    GetAddonSchema GetImage GetPolicyStatements GetPublicParameter ListAddonVersions ListCapabilities ListLocalZones ListOfferings \
    ListStackResources ListStacks ListTransitGateways ListUpgradeInsights ListVersions ListZones Named WhoAmI";

pub(crate) struct Overlay {
    answers: Arc<Answers>,
    cluster: Live<Cluster>,
    known_addons: BTreeSet<String>,
    held: Vec<Arc<dyn AnyHeld>>,
    releases: Arc<Held<HelmRelease>>,
}

impl Overlay {
    pub fn new(answers: Arc<Answers>, cluster: Live<Cluster>, known_addons: BTreeSet<String>) -> Self {
        let lives = || answers.resources();
        let (simulated, releases) = (known_addons.clone(), Arc::new(Held::releases(lives())));
        // The others lead out of the account, or run no pod in the cluster.
        let held: Vec<Arc<dyn AnyHeld>> = vec![
            releases.clone(),
            Arc::new(Held::of(lives(), move |addon: &Addon| !simulated.contains(&addon.name))),
            Arc::new(Held::of(lives(), |route: &Route| matches!(route.target, RouteTarget::Other(_)))),
            Arc::new(Held::of(lives(), |_: &TransitAttachment| true)),
            Arc::new(Held::of(lives(), |_: &VpnAttachment| true)),
            Arc::new(Held::of(lives(), |_: &FlowLog| true)),
            Arc::new(Held::of(lives(), |_: &Capability| true)),
            Arc::new(Held::of(lives(), |_: &TrustAnchor| true)),
            Arc::new(Held::of(lives(), |_: &AnywhereProfile| true)),
        ];
        Self { answers, cluster, known_addons, held, releases }
    }

    pub fn simulates_addon(&self, name: &str) -> bool {
        self.known_addons.contains(name)
    }

    /// What a run has written to, with no effect on the mirror.
    pub fn only_noted(&self) -> Vec<Key> {
        self.held.iter().flat_map(|held| held.written()).collect()
    }

    pub fn rewire(self: &Arc<Self>, ports: &mut Ports) {
        let sandbox = ports.clone();
        self.held.iter().for_each(|held| held.clone().rewire(&sandbox, ports));
        ports.add_handler::<ListReleases>(Holding { sandbox: sandbox.clone(), held: self.releases.clone() });
        ports.add_driver(RealAddress { sandbox, real: self.cluster.clone() });
        ports.recording = Some(self.clone());
    }
}

impl Recording for Overlay {
    fn answer(&self, name: &str, arguments: &Value) -> Option<Outcome> {
        OF_THE_WORLD.split_whitespace().any(|known| known == name).then(|| self.answers.answer(name, arguments))?
    }
}

/// Has the cluster read with the real one's endpoint, which user data and manifests hold. Nothing dials that: the way
/// into a cluster is looked up apart from this driver.
struct RealAddress {
    sandbox: Ports,
    real: Live<Cluster>,
}

impl RealAddress {
    fn shown(&self, mut copy: Live<Cluster>) -> Live<Cluster> {
        let (shown, real) = (&mut copy.observed, &self.real.observed);
        shown.endpoint.clone_from(&real.endpoint);
        shown.certificate_authority.clone_from(&real.certificate_authority);
        (shown.service_ipv6_cidr, shown.created) = (real.service_ipv6_cidr, real.created);
        copy.spec.features.egress_mode.clone_from(&self.real.spec.features.egress_mode);
        copy
    }
}

#[async_trait]
impl Driver<Cluster> for RealAddress {
    async fn list(&self, scope: &Scope) -> Result<Vec<Live<Cluster>>, Fault> {
        Ok(self.sandbox.driver::<Cluster>()?.list(scope).await?.into_iter().map(|copy| self.shown(copy)).collect())
    }

    async fn get(&self, scope: &Scope, id: &str) -> Result<Option<Live<Cluster>>, Fault> {
        Ok(self.sandbox.driver::<Cluster>()?.get(scope, id).await?.map(|copy| self.shown(copy)))
    }

    async fn create(&self, call: &Call, wanted: &Cluster) -> Result<String, Fault> {
        self.sandbox.driver::<Cluster>()?.create(call, wanted).await
    }

    async fn edit(
        &self,
        call: &Call,
        live: &Live<Cluster>,
        wanted: &Cluster,
        edit: &ClusterEdit,
    ) -> Result<Started, Fault> {
        self.sandbox.driver::<Cluster>()?.edit(call, live, wanted, edit).await
    }

    async fn progress(&self, scope: &Scope, id: &str, update: &str) -> Result<Progress, Fault> {
        self.sandbox.driver::<Cluster>()?.progress(scope, id, update).await
    }

    async fn delete(&self, scope: &Scope, live: &Live<Cluster>) -> Result<(), Fault> {
        self.sandbox.driver::<Cluster>()?.delete(scope, live).await
    }
}
