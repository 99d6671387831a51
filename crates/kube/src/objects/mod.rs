//! Kubernetes objects as resources.

use eksact_model::Ports;

use crate::Kube;

pub(crate) fn register(_kube: &Kube, _ports: &mut Ports) {}
