//! How runs share the operator.

use eksact_operator::slots::Slots;
use futures::poll;

#[tokio::test]
async fn one_namespaces_backlog_holds_up_no_other() {
    let slots = Slots::new(2, 1);
    let first = slots.take("a").await;
    let mut backlog = Box::pin(slots.take("a"));
    assert!(poll!(&mut backlog).is_pending());
    let _second = slots.take("b").await;

    let mut third = Box::pin(slots.take("c"));
    assert!(poll!(&mut third).is_pending());
    drop(first);
    assert!(poll!(&mut backlog).is_pending() && poll!(&mut third).is_ready());
}
