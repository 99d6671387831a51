//! eksctl's commands that a partial file cannot express.

mod deletion;
mod group_settings;
mod role_fields;
mod service_accounts;

use eksact_model::{Facts, Finding, Scope};

pub use deletion::{Deletion, Part, delete};
pub use group_settings::{GroupSettings, set_group_settings};
pub use role_fields::RoleFields;
pub use service_accounts::{LiveServiceAccount, list_service_accounts};

pub use crate::commands::export::addon_entry::addon_entry;
pub use crate::resolved::addons::version::newer_versions;
pub use crate::resolved::fargate::name_of as profile_name;
pub use crate::resources::addon_roles::has_default_permissions;

use crate::resolved::cluster::live_cluster;
use crate::resolved::generations::{self, Generation};
use crate::{Observed, Options};

/// Describes each live generation of the cluster's groups, or says why they cannot be read.
pub fn list_nodegroups<T>(
    scope: &Scope,
    facts: &Facts,
    describe: impl Fn(&Generation<'_>) -> T,
) -> Result<Vec<T>, Vec<Finding>> {
    let options = Options { aws_only: true, ..Options::default() };
    let observed = Observed::read(scope, facts, &options);
    let live = live_cluster(&observed).and_then(|_| generations::live(&observed));
    live.map(|live| live.iter().map(describe).collect()).map_err(|_| observed.findings())
}
