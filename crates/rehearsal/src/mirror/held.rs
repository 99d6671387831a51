//! Resources that a mirror does not have. eksact reads them as the snapshot has them, and a write to one is only noted.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use async_trait::async_trait;
use eksact_model::resources::software::{HelmRelease, ListReleases};
use eksact_model::{
    AnyLive, Call, Driver, Fault, Handler, Key, Live, Ports, Progress, Resource, Scope, Started, Status, TagEdit, Tags,
};
use serde_json::json;

/// The held resources of some kind.
pub(super) trait AnyHeld: Send + Sync {
    fn written(&self) -> Vec<Key>;
    fn rewire(self: Arc<Self>, sandbox: &Ports, ports: &mut Ports);
}

impl<R: Resource> AnyHeld for Held<R> {
    fn written(&self) -> Vec<Key> {
        self.state().written.iter().cloned().collect()
    }

    fn rewire(self: Arc<Self>, sandbox: &Ports, ports: &mut Ports) {
        ports.add_driver(Holding { sandbox: sandbox.clone(), held: self });
    }
}

pub(super) struct Held<R: Resource> {
    state: Mutex<State<R>>,
    /// Makes one read as it would after a write that went well.
    mend: fn(&mut Live<R>),
    /// Whether a new one is held too.
    holds: Box<dyn Fn(&R) -> bool + Send + Sync>,
}

struct State<R: Resource> {
    lives: BTreeMap<String, Live<R>>,
    written: BTreeSet<Key>,
}

impl<R: Resource> Held<R> {
    /// Those of `lives` that `holds` is true of.
    pub fn of<'a>(
        lives: impl Iterator<Item = &'a AnyLive>,
        holds: impl Fn(&R) -> bool + Send + Sync + 'static,
    ) -> Self {
        let lives = lives
            .filter_map(AnyLive::typed::<R>)
            .filter(|live| holds(&live.spec))
            .map(|live| (live.id.clone(), live.clone()))
            .collect();
        Self { state: Mutex::new(State { lives, written: BTreeSet::new() }), mend: |_| (), holds: Box::new(holds) }
    }

    fn state(&self) -> MutexGuard<'_, State<R>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn get(&self, id: &str) -> Option<Live<R>> {
        self.state().lives.get(id).cloned()
    }

    /// With `None`, it is deleted.
    fn write(&self, id: &str, live: Option<Live<R>>) {
        let mut state = self.state();
        state.written.insert(Key::of::<R>(id));
        state.lives.remove(id);
        if let Some(mut live) = live {
            (self.mend)(&mut live);
            state.lives.insert(id.to_owned(), live);
        }
    }
}

impl Held<HelmRelease> {
    /// Helm keeps a release in a Secret, so the mirror has only its workloads. A new one is really installed.
    pub fn releases<'a>(lives: impl Iterator<Item = &'a AnyLive>) -> Self {
        let mend = |release: &mut Live<HelmRelease>| {
            release.observed = Default::default();
            HelmRelease::DEPLOYED.clone_into(&mut release.observed.state);
        };
        Self { mend, holds: Box::new(|_| false), ..Self::of(lives, |_| true) }
    }
}

/// Serves what is held, and leaves the rest to the sandbox.
pub(super) struct Holding<R: Resource> {
    pub sandbox: Ports,
    pub held: Arc<Held<R>>,
}

fn tags_in(wanted: &impl Resource) -> Tags {
    serde_json::from_value(json!(wanted)["tags"].take()).unwrap_or_default()
}

#[async_trait]
impl<R: Resource> Driver<R> for Holding<R> {
    async fn list(&self, scope: &Scope) -> Result<Vec<Live<R>>, Fault> {
        let mut all = self.sandbox.driver::<R>()?.list(scope).await?;
        all.extend(self.held.state().lives.values().cloned());
        Ok(all)
    }

    async fn get(&self, scope: &Scope, id: &str) -> Result<Option<Live<R>>, Fault> {
        match self.held.get(id) {
            Some(live) => Ok(Some(live)),
            None => self.sandbox.driver::<R>()?.get(scope, id).await,
        }
    }

    async fn create(&self, call: &Call, wanted: &R) -> Result<String, Fault> {
        if !(self.held.holds)(wanted) {
            return self.sandbox.driver::<R>()?.create(call, wanted).await;
        }
        let id = wanted.natural_id().unwrap_or_else(|| call.identity.key.name().to_owned());
        let (spec, tags) = (wanted.clone(), call.tags(&tags_in(wanted)));
        self.held
            .write(&id, Some(Live { id: id.clone(), spec, observed: Default::default(), tags, status: Status::Ready }));
        Ok(id)
    }

    async fn edit(&self, call: &Call, live: &Live<R>, wanted: &R, edit: &R::Edit) -> Result<Started, Fault> {
        let Some(mut held) = self.held.get(&live.id) else {
            return self.sandbox.driver::<R>()?.edit(call, live, wanted, edit).await;
        };
        let TagEdit { remove, set } = TagEdit::between(&tags_in(wanted), &held.tags);
        held.tags.retain(|key, _| !remove.contains(key));
        held.tags.extend(set);
        self.held.write(&live.id, Some(Live { spec: wanted.clone(), status: Status::Ready, ..held }));
        Ok(Started::Done)
    }

    async fn progress(&self, scope: &Scope, id: &str, update: &str) -> Result<Progress, Fault> {
        self.sandbox.driver::<R>()?.progress(scope, id, update).await
    }

    async fn delete(&self, scope: &Scope, live: &Live<R>) -> Result<(), Fault> {
        if self.held.get(&live.id).is_none() {
            return self.sandbox.driver::<R>()?.delete(scope, live).await;
        }
        self.held.write(&live.id, None);
        Ok(())
    }
}

#[async_trait]
impl Handler<ListReleases> for Holding<HelmRelease> {
    async fn handle(&self, scope: &Scope, request: &ListReleases) -> Result<BTreeSet<String>, Fault> {
        let mut all = self.sandbox.send(scope, request).await?;
        let state = self.held.state();
        all.extend(state.lives.values().filter(|live| live.is_owned_by(Some(&request.0))).map(|live| live.id.clone()));
        Ok(all)
    }
}
