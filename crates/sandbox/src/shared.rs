//! What the server's tasks share.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use tokio_util::sync::CancellationToken;

use crate::account::Account;
use crate::cloud::Cloud;
use crate::region::Region;

pub struct Shared {
    pub dir: PathBuf,
    /// The URL that the sandbox answers at.
    pub endpoint: String,
    pub seed: u64,
    pub kubernetes: bool,
    pub shutdown: CancellationToken,
    pub account: Mutex<Account>,
}

impl Shared {
    /// Takes the one lock. A panic in one operation must not end every later one, so poison is ignored.
    pub fn lock(&self) -> MutexGuard<'_, Account> {
        self.account.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn regions(&self) -> Vec<&'static Region> {
        self.lock().regions()
    }

    pub fn with_cloud<T>(&self, region: &'static Region, work: impl FnOnce(&mut Cloud) -> T) -> T {
        work(&mut self.lock().cloud(region))
    }
}
