//! Node groups and what they launch from.

use crate::AnyKind;

pub const KINDS: &[&dyn AnyKind] = &[];
