//! Which faults are retried, and for how long.

use std::time::Duration;

use eksact_engine::retry::{Backoff, Caller};
use eksact_model::FaultClass::*;
use eksact_model::{Fault, FaultClass};

const STEP: Caller = Caller::Step { access_is_new: false };
const NEW_ACCESS: Caller = Caller::Step { access_is_new: true };

fn aws(class: FaultClass) -> Fault {
    Fault::new(class, "ec2:DescribeRouteTables", "later")
}

/// The seconds of pauses after which a fault that never passes is given up on.
fn seconds_borne(caller: Caller, fault: &Fault) -> u64 {
    let (mut backoff, mut elapsed) = (Backoff::new(caller), Duration::ZERO);
    while let Some(pause) = backoff.next_pause(fault, elapsed) {
        elapsed += pause;
    }
    elapsed.as_secs()
}

#[test]
fn throttles_do_not_use_up_the_retries_for_errors() {
    let mut backoff = Backoff::new(Caller::Engine);
    let mut retries = |class| std::iter::from_fn(|| backoff.next_pause(&aws(class), Duration::ZERO)).count();
    assert_eq!([retries(Throttled), retries(Transient)], [24, 5]);
}

#[test]
fn a_step_retries_what_may_pass_and_the_engine_only_an_overloaded_server() {
    for (class, limit) in [(Throttled, 300), (Transient, 300), (Busy, 3600), (NotYet, 120), (Unreachable, 60)] {
        assert!((limit..limit + 5).contains(&seconds_borne(STEP, &aws(class))), "{class:?}");
    }
    for class in [NotFound, Exists, NoChange, InUse, NamespaceTerminating, Denied, Credentials, Rejected] {
        assert_eq!(Backoff::new(NEW_ACCESS).next_pause(&aws(class), Duration::ZERO), None, "{class:?}");
    }
    for class in [Busy, NotYet, Unreachable, Denied] {
        assert_eq!(Backoff::new(Caller::Engine).next_pause(&aws(class), Duration::ZERO), None, "{class:?}");
    }
}

#[test]
fn a_refusal_by_kubernetes_is_retried_only_while_access_is_new() {
    let denied = Fault::kubernetes(Denied, "list Node", "forbidden");
    assert!((120..125).contains(&seconds_borne(NEW_ACCESS, &denied)));
    assert_eq!(Backoff::new(STEP).next_pause(&denied, Duration::ZERO), None);
}
