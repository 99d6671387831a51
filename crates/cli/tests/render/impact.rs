//! A plan's impact as a list.

use eksact::Impact;
use eksact_cli::render::impact::lines;
use serde_json::json;

fn impact(outcome: &str, namespace: &str, name: &str) -> Impact {
    let fields =
        json!({"kind": "Deployment", "namespace": namespace, "name": name, "reason": "why", "outcome": outcome});
    serde_json::from_value(fields).expect("an impact")
}

#[test]
fn harm_is_listed_whole_and_many_moves_are_folded() {
    let mut all = vec![impact("loses-data", "db", "pg"), impact("stranded", "shop", "cart")];
    all.extend((0..40).map(|number| impact("moves", "shop", &format!("web-{number}"))));
    all.extend(["a", "b", "c", "d", "e"].map(|namespace| impact("moves", namespace, "app")));
    let expected = [
        "loses-data: Deployment db/pg: why",
        "stranded: Deployment shop/cart: why",
        "moves: 40 workloads in shop: web-0, web-1, web-2 and 37 more",
        "moves: 1 workload in a: app",
        "moves: 1 workload in b: app",
        "moves: 1 workload in c: app",
        "moves: 2 workloads in 2 other namespaces",
    ];
    assert_eq!(lines(&all, None), expected);
}

#[test]
fn a_name_from_the_cluster_stays_one_line_of_text() {
    let shown = lines(&[impact("moves", "a", "b\nNo changes.\u{1b}[2J")], Some("pods cannot be listed"));
    assert_eq!(shown, ["unknown: pods cannot be listed", r"moves: Deployment a/b\nNo changes.\u{1b}[2J: why"]);
}
