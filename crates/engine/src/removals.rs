//! Looking again for the users of what a run removes. Hours of other steps can lie between the plan and a removal.

use std::sync::atomic::{AtomicUsize, Ordering};

use eksact_plan::{Plan, Step};
use tokio::sync::Mutex;

use crate::{PlanFn, StepContext, StepError};

pub(crate) struct RemovalGuard<'a> {
    running: &'a Plan,
    planner: &'a PlanFn<'a>,
    /// How many steps that remove nothing have ended.
    steps_done: AtomicUsize,
    /// Removals that are due together share one plan.
    last: Mutex<Look>,
}

#[derive(Default)]
struct Look {
    /// The steps that were done when it began.
    steps_done: usize,
    objection: Option<String>,
}

impl<'a> RemovalGuard<'a> {
    pub fn new(running: &'a Plan, planner: &'a PlanFn<'a>) -> Self {
        Self { running, planner, steps_done: AtomicUsize::new(0), last: Mutex::default() }
    }

    pub fn note_done(&self, step: &Step) {
        self.steps_done.fetch_add(usize::from(!step.takes_away()), Ordering::Relaxed);
    }

    /// Returns once the step may start. It waits for a user to go, since that may be a pod which the run is replacing.
    pub async fn clear(&self, cx: &StepContext<'_>, step: &Step) -> Result<(), StepError> {
        if !step.takes_away() {
            return Ok(());
        }
        let (due_at, poll) = (self.steps_done.load(Ordering::Relaxed), cx.poll(cx.settings().drain_timeout));
        let mut last = self.last.lock().await;
        while last.steps_done < due_at || last.objection.is_some() {
            if let Some(objection) = &last.objection {
                if poll.is_over() {
                    let message =
                        format!("the cluster has changed since the plan, so this is not removed: {objection}");
                    return Err(StepError::new(message, "run plan again, which shows how to go on"));
                }
                poll.wait(objection).await?;
                // A plan is many calls.
                cx.sleep(poll.waited() / 8).await?;
            }
            let steps_done = self.steps_done.load(Ordering::Relaxed);
            *last = Look { steps_done, objection: cx.solve(self.planner).await.objection_to(self.running) };
        }
        Ok(())
    }
}
