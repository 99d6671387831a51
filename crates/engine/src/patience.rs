//! How long to keep trying, and how often to look.

use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use eksact_model::{Fault, FaultClass};
use tokio::time::Instant;

use crate::{StepContext, StepError};

/// How long a write may take to show in reads, or IAM to propagate. Terraform's provider allows the same.
pub(crate) const PROPAGATION: Duration = Duration::from_secs(120);
/// How long another update, EKS's own maintenance included, may hold a resource.
pub(crate) const BUSY: Duration = Duration::from_secs(60 * 60);
/// How long throttling or server errors may last.
pub(crate) const HICCUPS: Duration = Duration::from_secs(5 * 60);

const SHORTEST_PAUSE: Duration = Duration::from_millis(150);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);

/// A pause that is small beside the wait so far.
pub(crate) fn pause_after(waited: Duration) -> Duration {
    jittered((waited / 8).clamp(SHORTEST_PAUSE, LONGEST_PAUSE))
}

/// So that steps do not poll in step.
fn jittered(pause: Duration) -> Duration {
    pause.mul_f64(0.8 + fastrand::f64() * 0.2)
}

/// The pause between two looks at a fact. Half of the last pause of each wait on the critical path is lost, so it stays
/// near a second. It grows to the longest where that is cheap or needed: in a wait of many minutes, and when so many
/// are `polling` that they would make over five calls a second.
fn pause_between_looks(waited: Duration, polling: u32) -> Duration {
    let enough = Duration::from_millis(800).max(Duration::from_millis(200) * polling).max(waited / 400);
    (waited / 8).min(enough).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)
}

/// Counts the polls that are pausing in this whole process, since its runs share their account's rate limits.
struct Pausing;

static PAUSING: AtomicU32 = AtomicU32::new(0);

impl Pausing {
    /// Gives the count too.
    fn join() -> (Self, u32) {
        (Self, PAUSING.fetch_add(1, Ordering::Relaxed) + 1)
    }
}

impl Drop for Pausing {
    fn drop(&mut self) {
        PAUSING.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Repeats a call while it is throttled, for about a minute, and a few times while the server fails. The SDK's own retries
/// cannot be counted on: they stop once its retry quota is spent, as it is in a busy account.
pub(crate) async fn through_hiccups<T, F>(call: impl Fn() -> F) -> Result<T, Fault>
where
    F: Future<Output = Result<T, Fault>>,
{
    let (mut pause, mut throttles_left, mut failures_left) = (SHORTEST_PAUSE, 24, 5);
    loop {
        match call().await {
            Err(fault) if fault.class == FaultClass::Throttled && throttles_left > 0 => throttles_left -= 1,
            Err(fault) if fault.class == FaultClass::Transient && failures_left > 0 => failures_left -= 1,
            result => return result,
        }
        tracing::debug!(throttles_left, failures_left, "trying again");
        tokio::time::sleep(pause.mul_f64(0.5 + fastrand::f64())).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

/// The pacing of one loop that waits for a fact.
pub struct Poll<'a> {
    cx: &'a StepContext<'a>,
    started: Instant,
    limit: Duration,
}

impl<'a> Poll<'a> {
    pub(crate) fn new(cx: &'a StepContext<'a>, limit: Duration) -> Self {
        Self { cx, started: Instant::now(), limit }
    }

    pub fn waited(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn is_over(&self) -> bool {
        self.waited() >= self.limit
    }

    /// Shows what is being waited for, and pauses. Fails with those words once the limit has passed.
    pub async fn wait(&self, detail: impl Into<String>) -> Result<(), StepError> {
        let detail = detail.into();
        if self.is_over() {
            let limit = jiff::SignedDuration::from_secs(i64::try_from(self.limit.as_secs()).unwrap_or(i64::MAX));
            return Err(StepError::new(format!("gave up after {limit:#}: {detail}"), "run the command again to go on"));
        }
        self.cx.show(detail);
        let (_counted, polling) = Pausing::join();
        self.cx.sleep(jittered(pause_between_looks(self.waited(), polling))).await
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[tokio::test]
    async fn throttles_do_not_use_up_the_tries_for_failures() {
        let calls = Cell::new(0);
        let call = || async {
            let class = [FaultClass::Throttled, FaultClass::Transient][calls.replace(calls.get() + 1) % 2];
            if calls.get() > 6 { Ok(()) } else { Err(Fault::new(class, "ec2:DescribeRouteTables", "later")) }
        };
        assert!(through_hiccups(call).await.is_ok());
    }
}
