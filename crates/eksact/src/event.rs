//! What a run tells its observer.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use eksact_engine::{Event as Internal, Events, Verdict};

use crate::value::readable;

/// Something that happened during a run. Each `step` is the [`Step::id`](crate::Step::id) of a step of the latest round.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// A round of steps begins. An upgrade has one for each hop.
    #[non_exhaustive]
    Round {
        /// How many steps it has.
        steps: usize,
    },
    /// A step has started.
    #[non_exhaustive]
    Started {
        /// The step.
        step: String,
        /// What it does.
        summary: String,
        /// How long it typically takes on AWS.
        estimate: Duration,
    },
    /// What a step is doing, or waiting for, has changed.
    #[non_exhaustive]
    Waiting {
        /// The step.
        step: String,
        /// In a few words.
        detail: String,
    },
    /// A step is done.
    #[non_exhaustive]
    Finished {
        /// The step.
        step: String,
    },
    /// A step has failed. The [`Outcome`](crate::Outcome) says why.
    #[non_exhaustive]
    Failed {
        /// The step.
        step: String,
    },
    /// A step was left unfinished, since the run was cancelled.
    #[non_exhaustive]
    Interrupted {
        /// The step.
        step: String,
    },
    /// Something worth telling the user.
    #[non_exhaustive]
    Note {
        /// One line.
        message: String,
    },
}

/// Passes the engine's events on to the observer.
pub(crate) fn relay(observer: impl FnMut(Event) + Send + 'static) -> Events {
    let state = Mutex::new((Vec::new(), observer));
    Arc::new(move |event| {
        let (round, observer) = &mut *state.lock().unwrap_or_else(PoisonError::into_inner);
        translate(event, round).into_iter().for_each(observer);
    })
}

fn translate(event: Internal, round: &mut Vec<eksact_engine::StepInfo>) -> Option<Event> {
    let id = |step: usize| round.get(step).map(|step| step.key.to_string());
    Some(match event {
        Internal::Planned { steps } => {
            *round = steps;
            Event::Round { steps: round.len() }
        }
        Internal::Started { step } => {
            let info = round.get(step)?;
            let estimate = Duration::from_secs(info.seconds.into());
            Event::Started { step: id(step)?, summary: readable(&info.summary), estimate }
        }
        Internal::Waiting { step, detail } => Event::Waiting { step: id(step)?, detail },
        Internal::Finished { step, .. } => Event::Finished { step: id(step)? },
        Internal::Failed { step, .. } => Event::Failed { step: id(step)? },
        Internal::Interrupted { step } => Event::Interrupted { step: id(step)? },
        Internal::Remark(remark) if remark.verdict == Verdict::Info => {
            Event::Note { message: format!("{} {}: {}", remark.kind, remark.id, remark.detail) }
        }
        Internal::Remark(_) => return None,
    })
}
