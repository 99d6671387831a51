//! Taking what is adopted away from the tool that held it.

use super::Estate;
use crate::Planner;

pub(super) fn expand(_cx: &mut Planner<'_>, _estate: &Estate) -> Option<()> {
    Some(())
}
