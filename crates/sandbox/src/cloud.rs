//! What an operation sees and changes: one region of the account, at one moment.

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;

pub use crate::account_id::ACCOUNT_ID;
use crate::faults::Faults;
use crate::floor::Waits;
use crate::ids::Ids;
use crate::region::Region;
use crate::token::Tokens;
use crate::{autoscaling, cloudformation, ec2, eks, elb, events, iam, kms, logs, roles_anywhere, spread, sqs, ssm};

pub type Tags = BTreeMap<String, String>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Latency {
    /// Every intermediate state, each for well under a second
    #[default]
    Fast,
    /// As long as public logs say that AWS takes
    Real,
}

/// One line of the inventory.
#[derive(serde::Serialize)]
pub struct Entry {
    pub kind: String,
    pub id: String,
}

impl Entry {
    pub fn new(kind: impl Into<String>, id: impl Into<String>) -> Self {
        Self { kind: kind.into(), id: id.into() }
    }
}

type Transition = Box<dyn FnOnce(&mut Cloud) + Send>;

/// Transitions that are yet to happen, by time and then by order of scheduling.
#[derive(Default)]
pub struct Timers {
    waiting: BTreeMap<(Timestamp, u64), Transition>,
    scheduled: u64,
}

pub struct Cloud<'a> {
    pub now: Timestamp,
    pub calendar: eks::Calendar,
    pub region: &'static Region,
    pub latency: Latency,
    pub kubernetes: bool,
    pub faults: &'a Faults,
    pub waits: &'a Waits,
    pub ids: &'a mut Ids,
    pub timers: &'a mut Timers,
    pub tokens: &'a mut Tokens,
    pub iam: &'a mut iam::State,
    pub ec2: &'a mut ec2::State,
    pub ssm: &'a mut ssm::State,
    pub autoscaling: &'a mut autoscaling::State,
    pub elb: &'a mut elb::State,
    pub logs: &'a mut logs::State,
    pub kms: &'a mut kms::State,
    pub roles_anywhere: &'a mut roles_anywhere::State,
    pub sqs: &'a mut sqs::State,
    pub events: &'a mut events::State,
    pub cloudformation: &'a mut cloudformation::State,
    pub eks: &'a mut eks::State,
}

impl Cloud<'_> {
    /// The same view, for a shorter time.
    pub fn lend(&mut self) -> Cloud<'_> {
        let Self { ids, timers, tokens, iam, ec2, ssm, autoscaling, elb, logs, kms, cloudformation, eks, .. } = self;
        Cloud {
            now: self.now,
            calendar: self.calendar,
            region: self.region,
            latency: self.latency,
            kubernetes: self.kubernetes,
            faults: self.faults,
            waits: self.waits,
            ids,
            timers,
            tokens,
            iam,
            ec2,
            ssm,
            autoscaling,
            elb,
            logs,
            kms,
            roles_anywhere: self.roles_anywhere,
            sqs: self.sqs,
            events: self.events,
            cloudformation,
            eks,
        }
    }

    pub fn arn(&self, service: &str, resource: &str) -> String {
        format!("arn:{}:{service}:{}:{ACCOUNT_ID}:{resource}", self.region.partition, self.region.name)
    }

    /// How long the effect of `action` takes, given its median on AWS. A seed has one draw for each action, so that it
    /// does not depend on the order of events, and the floor is the same whichever call of an action is on the chain.
    pub fn delay(&self, action: &str, real_seconds: f64) -> Duration {
        let seconds = match self.latency {
            Latency::Real => spread::draw(action, real_seconds, self.ids.rank((action, self.waits.turn(action)))),
            Latency::Fast => (0.03 + real_seconds.sqrt() / 45.0).min(0.6),
        };
        let delay = self.faults.slow.get(action).copied().unwrap_or(Duration::from_secs_f64(seconds));
        self.waits.note(action, delay);
        delay
    }

    pub fn deadline(&self, action: &str, real_seconds: f64) -> Timestamp {
        self.now + self.delay(action, real_seconds)
    }

    pub fn after(&mut self, delay: Duration, transition: impl FnOnce(&mut Cloud) + Send + 'static) {
        self.timers.scheduled += 1;
        self.timers.waiting.insert((self.now + delay, self.timers.scheduled), Box::new(transition));
    }

    /// Schedules the end of `action`, which takes `real_seconds` on AWS.
    pub fn finish(&mut self, action: &str, real_seconds: f64, transition: impl FnOnce(&mut Cloud) + Send + 'static) {
        self.after(self.delay(action, real_seconds), transition);
    }

    pub fn run_due_transitions(&mut self) {
        while let Some(due) = self.timers.waiting.first_entry().filter(|next| next.key().0 <= self.now) {
            due.remove()(self);
        }
    }
}
