//! User data, and the kubelet's settings.

use eksact_model::Finding;
use eksact_model::spec::ClusterConfig;

pub(crate) fn check(_spec: &ClusterConfig) -> Vec<Finding> {
    Vec::new()
}
