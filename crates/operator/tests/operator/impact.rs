//! A plan's impact in a status.

use eksact::Impact;
use eksact_operator::impact::{MOST_NAMED, lines, listed};
use serde_json::json;

#[test]
fn a_large_impact_stays_small_and_keeps_the_worst() {
    let impact = |outcome: &str| -> Impact {
        let reason = "a\n".repeat(5000);
        let fields = json!({"kind": "Job", "namespace": "a", "name": "b", "reason": reason, "outcome": outcome});
        serde_json::from_value(fields).expect("an impact")
    };
    let all = [vec![impact("loses-data")], vec![impact("stranded"); 9], vec![impact("moves"); 990]].concat();
    let (listed, lines) = (listed(&all), lines(&all, None));
    assert!(listed[0].outcome == "loses-data" && json!(listed).to_string().len() < 20_000);
    assert!(lines[0].starts_with("loses-data: Job a/b: a a") && lines.concat().len() < 2000);
    assert_eq!(lines[MOST_NAMED], "workloads by outcome: loses-data 1, stranded 9, moves 990");
}
