//! How AWS's delays vary around their medians.

/// The least and the most, as shares of the median.
fn bounds(action: &str) -> (f64, f64) {
    match action {
        // These are rules of the service, not measurements.
        "sqs:CreateQueue" | "sqs:DeleteQueue" | "eks:AfterDrain" => (1.0, 1.0),
        // From an idle node's 2 s (knative/serving#2484) to the 5 s of Kubernetes's objective (kubernetes/community
        // sig-scalability/slos/pod_startup_latency.md).
        "eks:PodStart" => (2.0 / 3.0, 5.0 / 3.0),
        // Eight public logs of a control plane's creation. Nothing else has a recorded range, so the rest borrow it.
        _ => (402.0 / 522.0, 608.0 / 522.0),
    }
}

/// Half of all values of `chance` give less than the median, and half give more.
pub fn draw(action: &str, median: f64, chance: u64) -> f64 {
    let (least, most) = bounds(action);
    let place = chance as f64 / u64::MAX as f64 * 2.0 - 1.0;
    median * (1.0 + place * if place < 0.0 { 1.0 - least } else { most - 1.0 })
}
