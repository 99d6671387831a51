//! When each resource is next due. All of it may be forgotten: a new leader just checks everything.

use std::time::Duration;

use eksact::Approval;
use kube::api::ObjectMeta;
use tokio::time::Instant;

use crate::api::APPROVE;
use crate::report::Reason;

pub const FIRST_RETRY: Duration = Duration::from_secs(2);
pub const LONGEST_RETRY: Duration = Duration::from_secs(5 * 60);
/// Another run's lease is not a failure, so the wait stays short and the next run starts soon after it ends.
const LONGEST_WAIT_FOR_A_LEASE: Duration = Duration::from_secs(15);

/// What makes a resource due at once when it changes. The operator's own writes to the status do not.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Trigger {
    uid: Option<String>,
    generation: Option<i64>,
    is_deleted: bool,
    approved: Option<String>,
}

impl Trigger {
    pub fn of(metadata: &ObjectMeta) -> Self {
        Self {
            uid: metadata.uid.clone(),
            generation: metadata.generation,
            is_deleted: metadata.deletion_timestamp.is_some(),
            approved: metadata.annotations.as_ref().and_then(|annotations| annotations.get(APPROVE)).cloned(),
        }
    }
}

/// When one resource is next checked, and what is kept from its last check.
#[derive(Debug, Clone, Default)]
pub struct Schedule {
    trigger: Trigger,
    failures: u32,
    check: Option<Instant>,
    /// When the kubeconfig's token needs renewing, if there is one.
    pub renewal: Option<Instant>,
    /// What was approved and is not finished. It covers the rest of that work after a failure.
    pub approval: Option<Approval>,
}

impl Schedule {
    pub fn is_check_due(&self, trigger: &Trigger) -> bool {
        self.trigger != *trigger || self.check.is_none_or(|due| due <= Instant::now())
    }

    pub fn until_next(&self) -> Duration {
        let next = self.check.into_iter().chain(self.renewal).min();
        next.map_or(Duration::ZERO, |due| due.saturating_duration_since(Instant::now()))
    }

    pub fn begin(&mut self, trigger: Trigger) {
        if (&self.trigger.uid, self.trigger.generation) != (&trigger.uid, trigger.generation) {
            (self.failures, self.approval) = (0, None);
        }
        self.trigger = trigger;
    }

    pub fn end(&mut self, reason: Reason, interval: Duration) {
        match reason {
            Reason::Busy => self.back_off(LONGEST_WAIT_FOR_A_LEASE.min(interval)),
            // It may pass by itself, or turn out to be drift.
            Reason::Unhealthy => self.back_off(LONGEST_RETRY.min(interval)),
            // Only an edit can cure these.
            Reason::InvalidConfig | Reason::RoleNotAllowed => self.check_in(interval),
            _ if reason.is_failure() => self.retry(),
            _ => {
                self.failures = 0;
                self.check_in(interval);
            }
        }
    }

    pub fn retry(&mut self) {
        self.back_off(LONGEST_RETRY);
    }

    fn back_off(&mut self, longest: Duration) {
        self.check_in(FIRST_RETRY.saturating_mul(2u32.saturating_pow(self.failures)).min(longest));
        self.failures = self.failures.saturating_add(1);
    }

    /// With jitter, so that clusters made together are not checked together for ever.
    fn check_in(&mut self, pause: Duration) {
        self.check = Some(Instant::now() + pause.mul_f64(0.8 + fastrand::f64() * 0.2));
    }
}
