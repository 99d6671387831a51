//! Kills a run at every write, before and after the write takes effect. Running again must stay within the first plan
//! and give what an undisturbed run gives, and destroying instead must leave nothing.
//!
//! The planner and the engine are the real ones, the account is in memory, and time is virtual.
//! A run keeps nothing outside the account, so a copy of the account at a write is all that a kill there would leave.
//! `--nocapture` lists the writes.
#![cfg(test)]

mod clock;
mod goal;
mod trial;
mod world;

use goal::Goal;
use trial::kill_at_every_write;

#[test]
fn create() {
    kill_at_every_write(None, Goal::cluster("1.34", "m5.large"));
}

#[test]
fn replace() {
    kill_at_every_write(Some(Goal::cluster("1.34", "m5.large")), Goal::cluster("1.34", "m6i.large"));
}

#[test]
fn upgrade() {
    kill_at_every_write(Some(Goal::cluster("1.33", "m5.large")), Goal::cluster("1.34", "m5.large"));
}

#[test]
fn destroy() {
    kill_at_every_write(Some(Goal::cluster("1.34", "m5.large")), Goal::Destroy);
}
