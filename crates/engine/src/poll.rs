//! Polling: how often a step reads what it is waiting for.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::Duration;

use crate::clock::Stopwatch;
use crate::{StepContext, StepError};

pub(crate) const SHORTEST_PAUSE: Duration = Duration::from_millis(150);
pub(crate) const LONGEST_PAUSE: Duration = Duration::from_secs(3);
/// AWS seldom ends anything sooner.
const SHORTEST_PAUSE_FOR_AWS: Duration = Duration::from_millis(250);
/// For a step that has time to spare, or is not expected to end yet.
const LONGEST_IDLE_PAUSE: Duration = Duration::from_secs(30);

/// What the plan expects of a step that waits for AWS.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Expected {
    /// How long AWS typically takes.
    pub typically: Duration,
    /// How much later it may end without delaying the run.
    pub slack: Duration,
}

/// What a wait for AWS follows, where that changes its pauses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Awaited {
    /// The step's own create call. Once the run's [`Pace`] is typical, its early polls are skipped.
    Creation,
    /// An upgrade waits for one update after another and calls little else, so these are polled twice as often.
    Update,
    Other,
}

/// A pause that is small beside the wait so far.
pub(crate) fn pause_after(waited: Duration) -> Duration {
    jittered((waited / 8).clamp(SHORTEST_PAUSE, LONGEST_PAUSE))
}

/// Keeps steps that started together from polling at the same moments.
fn jittered(pause: Duration) -> Duration {
    pause.mul_f64(0.8 + fastrand::f64() * 0.2)
}

/// The pause between two polls. On average a wait ends half a pause after its cause, so pauses stay near a second. They
/// grow when so many loops are `polling` that they would make over five calls a second.
///
/// AWS limits the rate of calls for the whole account, so a wait for it is polled less. For a given number of calls, the
/// least time is lost if each wait's pause goes with the square root of its length.
fn poll_interval(poll: &Poll<'_>, polling: u32) -> Duration {
    let (waited, on_schedule) = (poll.waited(), poll.is_on_schedule());
    let usual =
        Duration::from_millis(800).max(Duration::from_millis(200) * polling).max(waited / 400).min(LONGEST_PAUSE);
    let Some(Expected { typically, slack }) = poll.of_aws else { return (waited / 8).clamp(SHORTEST_PAUSE, usual) };
    let when_due = Duration::from_secs_f64(typically.as_secs_f64().sqrt() / 8.0);
    let before_due = match waited {
        // Towards the earliest likely end, and from then on a fixed share of the wait.
        _ if on_schedule => ((typically * 3 / 4).saturating_sub(waited) * 2 / 3).max(waited / 140),
        _ if waited < typically / 2 => typically / 8,
        _ if waited < typically * 3 / 4 => when_due * 3,
        _ => Duration::ZERO,
    };
    let when_due = if poll.awaited == Awaited::Update { when_due / 2 } else { when_due };
    let longest = usual.max(when_due).max(before_due).max(slack / 4).min(LONGEST_IDLE_PAUSE);
    if on_schedule { longest } else { waited.clamp(SHORTEST_PAUSE_FOR_AWS, longest) }
}

/// Whether creations take about as long as the plan expects. They do not on an emulator, so the run's own have to show it.
#[derive(Debug, Default)]
pub(crate) struct Pace(AtomicBool);

impl Pace {
    pub fn is_typical(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// Held while a poll pauses. They are counted over the whole process, since its runs share their account's rate limits.
struct Pausing {
    /// How many polls were pausing when this one began to, itself included.
    count: u32,
}

static PAUSING: AtomicU32 = AtomicU32::new(0);

impl Pausing {
    fn begin() -> Self {
        Self { count: PAUSING.fetch_add(1, Ordering::Relaxed) + 1 }
    }
}

impl Drop for Pausing {
    fn drop(&mut self) {
        PAUSING.fetch_sub(1, Ordering::Relaxed);
    }
}

/// The pacing of one loop that waits for a fact.
pub struct Poll<'a> {
    cx: &'a StepContext<'a>,
    started: Stopwatch,
    limit: Duration,
    of_aws: Option<Expected>,
    awaited: Awaited,
    /// It has paused for a good part of the typical time, so a call for another pause shows the pace.
    has_lasted: AtomicBool,
}

impl<'a> Poll<'a> {
    pub(crate) fn new(cx: &'a StepContext<'a>, limit: Duration) -> Self {
        Self {
            cx,
            started: cx.stopwatch(),
            limit,
            of_aws: cx.expected,
            awaited: Awaited::Other,
            has_lasted: false.into(),
        }
    }

    /// For a task's loop that asks AWS, and not Kubernetes.
    pub(crate) fn of_aws(self) -> Self {
        Self { of_aws: Some(Expected::default()), ..self }
    }

    /// For the wait that follows a step's own create call. What takes a second is ready at once.
    pub(crate) fn of_creation(self) -> Self {
        let takes_time = self.of_aws.is_some_and(|expected| expected.typically > Duration::from_secs(1));
        if takes_time { Self { awaited: Awaited::Creation, ..self } } else { self }
    }

    pub(crate) fn of_update(self) -> Self {
        Self { awaited: Awaited::Update, ..self }
    }

    /// Whether it waits for a creation, and those take their typical time.
    pub(crate) fn is_on_schedule(&self) -> bool {
        self.awaited == Awaited::Creation && self.cx.shared.pace.is_typical()
    }

    /// Notes that what it waited for has come. A creation that ends long before it is due shows another pace.
    pub(crate) fn note_end(&self) {
        if self.awaited == Awaited::Creation && self.of_aws.is_some_and(|it| self.waited() < it.typically * 3 / 5) {
            self.cx.shared.pace.0.store(false, Ordering::Relaxed);
        }
    }

    /// The time since the loop began.
    pub fn waited(&self) -> Duration {
        self.started.elapsed()
    }

    /// Whether its limit has passed.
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
        let (pausing, pace) = (Pausing::begin(), &self.cx.shared.pace);
        pace.0.fetch_or(self.has_lasted.load(Ordering::Relaxed), Ordering::Relaxed);
        self.cx.sleep(jittered(poll_interval(self, pausing.count))).await?;
        let has_lasted = self.of_aws.is_some_and(|it| self.waited() >= it.typically / 4);
        self.has_lasted.store(has_lasted && self.awaited == Awaited::Creation, Ordering::Relaxed);
        Ok(())
    }
}
