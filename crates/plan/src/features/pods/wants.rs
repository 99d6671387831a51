//! What pod networking may want for a file.

use eksact_model::permissions::Wants;
use eksact_model::resources::addons::ReapplyAddon;
use eksact_model::resources::cluster::Cluster;
use eksact_model::resources::iam::CreateRoleEarly;
use eksact_model::resources::network::Subnet;
use eksact_model::resources::pods::{PrefixReservation, VpcBlock, cni};
use eksact_model::spec::ClusterConfig;

use super::stated::Stated;
use crate::resolved::cni::settings;

pub(crate) fn may_want(spec: &ClusterConfig, wants: &mut Wants) {
    let custom = spec.vpc_cni.as_ref().and_then(|section| section.custom_networking.as_ref());
    let has_own_range = custom.is_some_and(|custom| custom.cidr.is_some());
    wants.kind_if::<VpcBlock>(has_own_range);
    wants.kind_if::<Subnet>(has_own_range);

    wants.kind_if::<PrefixReservation>(may_turn_on(spec, settings::PREFIXES));
    wants.setting_if(Cluster::POD_INTERFACES, may_turn_on(spec, settings::POD_ENI));
    wants.task_if::<ReapplyAddon>(true);
    wants.task_if::<CreateRoleEarly>(spec.iam.as_ref().is_some_and(|iam| iam.with_oidc == Some(true)));
}

fn may_turn_on(spec: &ClusterConfig, setting: &str) -> bool {
    let stated = Stated::in_file(spec).settings.0.remove(setting);
    stated.is_some_and(|it| settings::switch(&cni::text(&it.value)) != Some(false))
}
