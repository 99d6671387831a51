//! Reads that several parts of one plan need.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use aws_sdk_autoscaling::types::AutoScalingGroup;
use aws_sdk_ec2::types::RouteTable;
use eksact_model::kubernetes::Endpoint;
use eksact_model::resources::cluster::Cluster;
use eksact_model::{Fault, Live};
use futures::FutureExt;
use futures::future::{BoxFuture, WeakShared};

/// No cluster is deleted and made again in this time, and only that changes its endpoint.
const ENDPOINT_HOLDS: Duration = Duration::from_secs(10);

/// All by the cluster's name.
#[derive(Default)]
pub(crate) struct Sharing {
    pub route_tables: Joint<Vec<RouteTable>>,
    pub auto_scaling_groups: Joint<Vec<AutoScalingGroup>>,
    pub cluster: Joint<Option<Live<Cluster>>>,
    endpoints: Mutex<HashMap<String, (Instant, Endpoint)>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Sharing {
    pub fn note_endpoint(&self, live: &Live<Cluster>) {
        let facts = &live.observed;
        if let Some((url, certificate_authority)) = facts.endpoint.clone().zip(facts.certificate_authority.clone()) {
            let mut endpoints = lock(&self.endpoints);
            endpoints.retain(|_, (seen, _)| seen.elapsed() < ENDPOINT_HOLDS);
            endpoints.insert(live.id.clone(), (Instant::now(), Endpoint { url, certificate_authority }));
        }
    }

    pub fn recent_endpoint(&self, cluster: &str) -> Option<Endpoint> {
        let endpoints = lock(&self.endpoints);
        endpoints.get(cluster).filter(|(seen, _)| seen.elapsed() < ENDPOINT_HOLDS).map(|(_, known)| known.clone())
    }
}

type Read<T> = BoxFuture<'static, Result<T, Fault>>;

/// One read for all who ask in the same turn of the runtime. It is no cache: nobody joins a read that has been sent, so
/// no answer is older than its question.
pub(crate) struct Joint<T>(Arc<Mutex<HashMap<String, WeakShared<Read<T>>>>>);

impl<T> Default for Joint<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T: Clone + Send + Sync + 'static> Joint<T> {
    pub async fn read(
        &self,
        key: &str,
        read: impl Future<Output = Result<T, Fault>> + Send + 'static,
    ) -> Result<T, Fault> {
        let joined = {
            let mut unsent = lock(&self.0);
            unsent.get(key).and_then(WeakShared::upgrade).unwrap_or_else(|| {
                let (all, own) = (self.0.clone(), key.to_owned());
                let gathered = async move {
                    lock(&all).remove(&own);
                    read.await
                };
                let shared = gathered.boxed().shared();
                unsent.extend(shared.downgrade().map(|weak| (key.to_owned(), weak)));
                shared
            })
        };
        // The others get their turn to join before the first to come back sends it.
        tokio::task::yield_now().await;
        joined.await
    }
}
