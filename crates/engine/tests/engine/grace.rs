//! How long a run waits for a problem to pass.

use std::time::Duration;

use eksact_engine::Settings;
use eksact_engine::grace::{BRIEFLY, time_allowed};
use eksact_model::Code;
use eksact_model::health::{CheckHealth, Mends};
use eksact_plan::health::{Part, Problem};

#[test]
fn only_what_the_run_may_have_caused_gets_the_whole_timeout() {
    let settings = Settings::default();
    let about = |part, subject| Problem::new(Code::Unhealthy, part, subject, String::new(), "");
    let check = CheckHealth { mends: Mends::Groups(["web".to_owned()].into()), ..CheckHealth::default() };
    let (web, batch, shop) = (about(Part::Group, "web"), about(Part::Group, "batch"), about(Part::Workload, "a/shop"));
    let waits =
        |before: &[Problem]| [&web, &batch, &shop].map(|problem| time_allowed(&check, problem, before, &settings));
    assert_eq!(waits(&[]), [settings.node_timeout, BRIEFLY, settings.drain_timeout]);
    assert_eq!(waits(&[web.clone(), batch.clone(), shop.clone()]), [BRIEFLY, Duration::ZERO, BRIEFLY]);
}
