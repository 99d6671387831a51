//! Limits concurrent work, in total and for each namespace. Slots are given out first come, first served.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// A semaphore for all namespaces, and a smaller one for each.
pub struct Slots {
    all: Arc<Semaphore>,
    per_namespace: usize,
    namespaces: Mutex<HashMap<String, Weak<Semaphore>>>,
}

/// Frees its slot when it is dropped.
pub struct Slot {
    _permits: [Option<OwnedSemaphorePermit>; 2],
}

impl Slots {
    pub fn new(all: usize, per_namespace: usize) -> Self {
        Self { all: Arc::new(Semaphore::new(all)), per_namespace, namespaces: Mutex::default() }
    }

    pub async fn take(&self, namespace: &str) -> Slot {
        // The namespace's permit comes first, so that its backlog waits outside the common queue. Acquiring fails only
        // on a closed semaphore, and these are never closed.
        let own = self.share_of(namespace).acquire_owned().await.ok();
        Slot { _permits: [own, self.all.clone().acquire_owned().await.ok()] }
    }

    fn share_of(&self, namespace: &str) -> Arc<Semaphore> {
        let mut namespaces = self.namespaces.lock().unwrap_or_else(PoisonError::into_inner);
        namespaces.retain(|_, share| share.strong_count() > 0);
        namespaces.get(namespace).and_then(Weak::upgrade).unwrap_or_else(|| {
            let share = Arc::new(Semaphore::new(self.per_namespace));
            namespaces.insert(namespace.to_owned(), Arc::downgrade(&share));
            share
        })
    }
}
