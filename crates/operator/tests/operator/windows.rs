//! Maintenance windows.

use eksact_operator::api::{Day, Window};
use eksact_operator::windows::next_opening;

fn at(now: &str, start: &str) -> Result<Option<String>, String> {
    let window = Window { days: vec![Day::Saturday], start: start.into(), duration: "4h".into(), time_zone: None };
    Ok(next_opening(&[window], now.parse().unwrap())?.map(|opens| opens.to_string()))
}

#[test]
fn a_window_runs_past_midnight_and_comes_back_a_week_later() {
    assert_eq!(at("2027-01-02T21:59:00Z", "22:00").unwrap().unwrap(), "2027-01-02T22:00:00Z");
    assert_eq!(at("2027-01-03T01:59:00Z", "22:00"), Ok(None));
    assert_eq!(at("2027-01-03T02:00:00Z", "22:00").unwrap().unwrap(), "2027-01-09T22:00:00Z");
    assert!(at("2027-01-03T02:00:00Z", "late").unwrap_err().contains("maintenanceWindows[0].start"));
}
