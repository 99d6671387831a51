//! A run's progress on standard error: redrawn in place on a terminal, and plain lines elsewhere.

mod live;
mod plain;

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use console::Term;
use eksact::{Cancellation, Event, Severity};
use tokio::sync::mpsc::UnboundedReceiver;

pub use live::{spinner, suspended};

use crate::render::findings::heading;
use crate::render::words::printable;

const TICK: Duration = Duration::from_millis(100);

/// A step that is under way.
struct Running {
    id: String,
    summary: String,
    detail: String,
    estimate: Duration,
    since: Instant,
}

/// How a step ended.
#[derive(Debug, Clone, Copy)]
pub enum StepEnd {
    Done,
    Failed,
    Interrupted,
}

/// Where the round stands.
#[derive(Default)]
struct Round {
    running: Vec<Running>,
    done: usize,
    steps: usize,
}

/// A way to show progress.
trait Display: Send {
    /// A step has started, or waits for something else.
    fn changed(&mut self, _step: &Running) {}
    fn ended(&mut self, step: &Running, end: StepEnd, round: &Round);
    fn say(&mut self, line: &str);
    fn tick(&mut self, round: &Round);
}

/// The most that progress may show.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Hidden,
    Lines,
    Redrawn,
}

static STYLE: OnceLock<Style> = OnceLock::new();

pub fn choose(style: Style) {
    STYLE.get_or_init(|| style);
}

fn can_redraw() -> bool {
    Term::stderr().is_term()
        && std::env::var("TERM").is_ok_and(|term| term != "dumb")
        && STYLE.get() == Some(&Style::Redrawn)
}

/// Shows only what is said beside the steps.
struct Hidden;

impl Display for Hidden {
    fn ended(&mut self, _: &Running, _: StepEnd, _: &Round) {}

    fn say(&mut self, line: &str) {
        crate::streams::log(line);
    }

    fn tick(&mut self, _: &Round) {}
}

/// Shows events until their sender is dropped.
pub async fn show(mut events: UnboundedReceiver<Event>, cancellation: Cancellation) {
    let mut display: Box<dyn Display> = match STYLE.get() {
        Some(Style::Hidden) => Box::new(Hidden),
        _ if can_redraw() => Box::new(live::Live::new()),
        _ => Box::new(plain::Plain::new()),
    };
    let (mut round, mut is_stopping) = (Round::default(), false);
    let mut ticks = tokio::time::interval(TICK);
    loop {
        tokio::select! {
            biased;
            () = cancellation.cancelled(), if !is_stopping => {
                is_stopping = true;
                display.say("Stopping once the calls in flight have ended. Ctrl-C now quits at once.");
            }
            event = events.recv() => match event {
                Some(event) => round.follow(event, display.as_mut()),
                None => return,
            },
            _ = ticks.tick() => display.tick(&round),
        }
    }
}

impl Round {
    fn follow(&mut self, event: Event, display: &mut dyn Display) {
        match event {
            Event::Round { steps, .. } => *self = Self { steps, ..Self::default() },
            Event::Started { step, summary, estimate, .. } => {
                let (summary, detail) = (one_line(&summary), String::new());
                let step = Running { id: step, summary, detail, estimate, since: Instant::now() };
                display.changed(&step);
                self.running.push(step);
            }
            Event::Waiting { step, detail, .. } => {
                if let Some(step) = self.running.iter_mut().find(|running| running.id == step) {
                    step.detail = one_line(&detail);
                    display.changed(step);
                }
            }
            Event::Finished { step, .. } => self.end(&step, StepEnd::Done, display),
            Event::Failed { step, .. } => self.end(&step, StepEnd::Failed, display),
            Event::Interrupted { step, .. } => self.end(&step, StepEnd::Interrupted, display),
            Event::Note { message, .. } => display.say(&heading(Severity::Note, &message)),
            _ => {}
        }
    }

    fn end(&mut self, id: &str, end: StepEnd, display: &mut dyn Display) {
        if let Some(position) = self.running.iter().position(|running| running.id == id) {
            let step = self.running.remove(position);
            self.done += usize::from(matches!(end, StepEnd::Done));
            display.ended(&step, end, self);
        }
    }
}

fn one_line(text: &str) -> String {
    printable(&text.replace(['\n', '\t'], " "))
}
