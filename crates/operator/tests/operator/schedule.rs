//! When a resource is next due.

use std::time::Duration;

use eksact_operator::report::Reason;
use eksact_operator::schedule::{FIRST_RETRY, LONGEST_RETRY, Schedule, Trigger};
use kube::api::ObjectMeta;

const HOUR: Duration = Duration::from_secs(3600);

fn generation(number: i64) -> Trigger {
    Trigger::of(&ObjectMeta { generation: Some(number), ..ObjectMeta::default() })
}

#[test]
fn failures_back_off_to_a_limit_and_an_edit_starts_afresh() {
    let mut schedule = Schedule::default();
    schedule.begin(generation(1));
    (0..100).for_each(|_| schedule.end(Reason::Failed, HOUR));
    assert!((LONGEST_RETRY / 2..=LONGEST_RETRY).contains(&schedule.until_next()));
    assert!(!schedule.is_check_due(&generation(1)) && schedule.is_check_due(&generation(2)));

    schedule.begin(generation(2));
    schedule.end(Reason::Failed, HOUR);
    assert!(schedule.until_next() <= FIRST_RETRY);
}
