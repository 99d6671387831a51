//! EC2's token buckets, one for each action (EC2 Developer Guide, "Request throttling").

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;

use crate::cloud::Latency;

/// When each bucket will be full again.
#[derive(Default)]
pub struct Buckets(BTreeMap<&'static str, Timestamp>);

/// The burst, and the refill in calls a second.
fn limit(operation: &str, latency: Latency) -> Option<(u32, f64)> {
    Some(match (operation, latency) {
        ("CreateVpcEndpoint" | "DeleteVpcEndpoints", Latency::Real) => (4, 0.3),
        // Fast time keeps only the bucket that one cluster is sure to empty, and refills it sooner.
        ("CreateVpcEndpoint" | "DeleteVpcEndpoints", Latency::Fast) => (4, 4.0),
        (_, Latency::Fast) => return None,
        ("CreateNatGateway" | "DeleteNatGateway", _) => (10, 1.0),
        ("RunInstances", _) => (5, 2.0),
        ("CreateTags" | "DeleteTags", _) => (100, 10.0),
        ("CreateLaunchTemplateVersion" | "DeleteNetworkInterface" | "DeleteVolume", _) => (100, 5.0),
        (read, _) if read.starts_with("Describe") || read.starts_with("Get") => (100, 20.0),
        _ => (50, 5.0),
    })
}

impl Buckets {
    /// Takes a token, if there is one.
    pub fn admit(&mut self, operation: &'static str, latency: Latency, now: Timestamp) -> bool {
        let Some((burst, refill)) = limit(operation, latency) else { return true };
        let token = Duration::from_secs_f64(1.0 / refill);
        let full_at = self.0.entry(operation).or_default();
        let after_this = now.max(*full_at) + token;
        let admitted = after_this <= now + token * burst;
        if admitted {
            *full_at = after_this;
        }
        admitted
    }
}
