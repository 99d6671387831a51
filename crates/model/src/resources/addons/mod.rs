//! EKS add-ons.

use crate::AnyKind;

pub const KINDS: &[&dyn AnyKind] = &[];
