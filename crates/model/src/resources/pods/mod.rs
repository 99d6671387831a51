//! Pod networking, and the Kubernetes objects that come before nodes.

use crate::AnyKind;

pub const KINDS: &[&dyn AnyKind] = &[];
