//! EKS add-ons.

use crate::Planner;
use crate::groups::Groups;
use crate::pods::Cni;

pub(crate) fn ask_early(_cx: &Planner<'_>) {}

pub(crate) fn expand(_cx: &mut Planner<'_>, _groups: &Groups<'_>, _cni: &Cni) -> Option<()> {
    Some(())
}
