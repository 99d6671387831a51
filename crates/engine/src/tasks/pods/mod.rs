//! Reading the pod network back, and the user's own steps before nodes.

mod addons;
mod cni;
mod command;

use eksact_model::resources::addons::{AwaitAddons, ReapplyAddon};
use eksact_model::resources::pods::{ApplyFields, AwaitCni, RunCommand};

use crate::Runners;

pub(super) fn register(runners: &mut Runners) {
    runners.add::<AwaitAddons>();
    runners.add::<ReapplyAddon>();
    runners.add::<AwaitCni>();
    runners.add::<ApplyFields>();
    runners.add::<RunCommand>();
}
