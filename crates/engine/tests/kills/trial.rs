//! The cases of one scenario, and what each must end with.

use std::sync::Arc;
use std::time::Duration;

use futures::StreamExt;

use crate::goal::Goal;
use crate::world::{Account, Census, World};

/// A case spends most of its time in the engine's pauses.
const AT_ONCE: usize = 128;
/// Only so that a run which would wait for an hour is reported sooner.
const HUNG_AFTER: Duration = Duration::from_secs(10 * 60);

/// Goes from `start`, or from an empty account, to `goal`.
pub async fn kill_at_every_write(start: Option<Goal>, goal: Goal) {
    let account = Account::new(World::default());
    if let Some(start) = start {
        reach(&start, &account).await.expect("the starting cluster is made");
        account.with(World::deploy_workload);
    }
    account.keep_writes();
    let expected = Arc::new(reach(&goal, &account).await.expect("an undisturbed run succeeds"));
    let writes = account.writes();
    assert!(!writes.is_empty(), "the scenario changes something");

    let mut sequels = vec![("destroy", Goal::Destroy, Arc::default())];
    if matches!(goal, Goal::Apply(_)) {
        sequels.push(("apply", goal, expected));
    }
    let mut cases = Vec::new();
    for (number, write) in (1..).zip(&writes) {
        println!("write {number}: {}", write.call);
        for (when, world) in [("before", &write.before), ("after", &write.after)] {
            for (verb, goal, expected) in &sequels {
                let name = format!("kill {when} write {number} ({}), then {verb}", write.call);
                cases.push((name, recover(world.clone(), goal.clone(), expected.clone())));
            }
        }
    }
    let count = cases.len();
    let results = futures::stream::iter(cases).map(|(name, case)| async move {
        let result = tokio::spawn(case).await.unwrap_or_else(|panic| Err(panic.to_string()));
        result.inspect_err(|error| println!("FAILED {name}: {error}"))
    });
    let failed = results.buffer_unordered(AT_ONCE).filter(|result| std::future::ready(result.is_err())).count().await;
    println!("{} writes, {count} cases", writes.len());
    assert_eq!(failed, 0, "{failed} of {count} cases failed");
}

async fn recover(mut world: World, goal: Goal, expected: Arc<Census>) -> Result<(), String> {
    world.kill_the_run();
    let found = reach(&goal, &Account::new(world)).await?;
    if found == *expected { Ok(()) } else { Err(format!("there is {found:?} in place of {expected:?}")) }
}

/// Runs the command once, and counts what there is afterwards.
async fn reach(goal: &Goal, account: &Account) -> Result<Census, String> {
    let ending = tokio::time::timeout(HUNG_AFTER, goal.pursue(account)).await;
    let harm = account.with(|world| world.harm.clone());
    if !harm.is_empty() {
        return Err(harm.join("; "));
    }
    ending.map_err(|_| "the run does not end")??;
    if matches!(goal, Goal::Destroy) {
        return Ok(account.with(|world| world.census()));
    }
    let steps = goal.steps_left(account).await?;
    if !steps.is_empty() {
        return Err(format!("the next plan is not empty: {steps:?}"));
    }
    account.with(|world| {
        world.let_time_pass();
        // A dead run's lease stays until a run has work to do (docs/reliability.md, "The lease").
        world.forget_dead_lease();
        match world.pods_lost {
            0 => Ok(world.census()),
            lost => Err(format!("{lost} pods went down with their nodes")),
        }
    })
}
