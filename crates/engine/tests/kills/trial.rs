//! The cases of one scenario, and what each must end with.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use eksact_engine::Approval;

use crate::goal::Goal;
use crate::world::{Account, Census, World};

/// In virtual time. No run here has a reason to wait nearly so long.
const HUNG_AFTER: Duration = Duration::from_secs(10 * 60);

/// Goes from `start`, or from an empty account, to `goal`.
pub fn kill_at_every_write(start: Option<Goal>, goal: Goal) {
    let account = Account::new(World::default());
    if let Some(start) = start {
        reach(&start, None, &account).expect("the starting cluster is made");
        account.with(World::deploy_workload);
    }
    let saved = account.clock.run(HUNG_AFTER, goal.saved_plan(&account)).unwrap().unwrap();
    account.keep_writes();
    let expected = reach(&goal, None, &account).expect("an undisturbed run succeeds");
    let writes = account.writes();
    assert!(!writes.is_empty(), "the scenario changes something");

    let mut sequels = vec![("destroy", Goal::Destroy, Census::new())];
    if matches!(goal, Goal::Apply(_)) {
        sequels.push(("apply", goal, expected));
    }
    let (mut count, mut failed) = (0, 0);
    for (number, write) in (1..).zip(&writes) {
        println!("write {number}: {}", write.call);
        for (when, world) in [("before", &write.before), ("after", &write.after)] {
            for (verb, goal, expected) in &sequels {
                count += 1;
                let case = AssertUnwindSafe(|| recover(world.clone(), goal, &saved, expected));
                if let Err(error) = catch_unwind(case).unwrap_or_else(|_| Err("it panicked".to_owned())) {
                    println!("FAILED kill {when} write {number} ({}), then {verb}: {error}", write.call);
                    failed += 1;
                }
            }
        }
    }
    println!("{} writes, {count} cases", writes.len());
    assert_eq!(failed, 0, "{failed} of {count} cases failed");
}

fn recover(mut world: World, goal: &Goal, saved: &Approval, expected: &Census) -> Result<(), String> {
    world.kill_the_run();
    let found = reach(goal, matches!(goal, Goal::Apply(_)).then_some(saved), &Account::new(world))?;
    if found == *expected { Ok(()) } else { Err(format!("there is {found:?} in place of {expected:?}")) }
}

/// Runs the command once, and counts what there is afterwards.
fn reach(goal: &Goal, saved: Option<&Approval>, account: &Account) -> Result<Census, String> {
    let ending = account.clock.run(HUNG_AFTER, goal.pursue(account, saved));
    let harm = account.with(|world| world.harm.clone());
    if !harm.is_empty() {
        return Err(harm.join("; "));
    }
    ending.ok_or("the run does not end")??;
    if matches!(goal, Goal::Destroy) {
        return Ok(account.with(|world| world.census()));
    }
    let steps = account.clock.run(HUNG_AFTER, goal.steps_left(account)).ok_or("the next plan does not end")??;
    if !steps.is_empty() {
        return Err(format!("the next plan is not empty: {steps:?}"));
    }
    account.with(|world| {
        world.let_time_pass();
        // A dead run's lease stays until a run has work to do (docs/concepts/reliability.md, "The lease").
        world.forget_dead_lease();
        match world.pods_lost {
            0 => Ok(world.census()),
            lost => Err(format!("{lost} pods went down with their nodes")),
        }
    })
}
