//! Reading the pod network back.

mod addons;
mod cni;

use eksact_model::resources::addons::{AwaitAddons, ReapplyAddon, ReleaseAddon};
use eksact_model::resources::pods::{ApplyFields, AwaitCni};

use crate::Runners;

pub(super) fn register(runners: &mut Runners) {
    runners.add::<AwaitAddons>();
    runners.add::<ReapplyAddon>();
    runners.add::<ReleaseAddon>();
    runners.add::<AwaitCni>();
    runners.add::<ApplyFields>();
}
