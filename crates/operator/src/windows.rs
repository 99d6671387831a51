//! Maintenance windows.

use jiff::civil::Time;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ToSpan};

use crate::api::Window;

/// When the next window opens, or `None` if one is open or there is none. The error says what is wrong with one.
pub fn next_opening(windows: &[Window], now: Timestamp) -> Result<Option<Timestamp>, String> {
    let of_each = windows.iter().enumerate().map(|(index, window)| {
        opening(window, now).map_err(|problem| format!("spec.maintenanceWindows[{index}].{problem}"))
    });
    Ok(of_each.collect::<Result<Vec<_>, _>>()?.into_iter().min().filter(|opens| *opens > now))
}

/// The start of its first time that has not ended.
fn opening(window: &Window, now: Timestamp) -> Result<Timestamp, &'static str> {
    let start: Time = window.start.parse().map_err(|_| "start is not a time such as 02:00")?;
    let length = window.duration.parse::<SignedDuration>().ok().filter(SignedDuration::is_positive);
    let length = length.ok_or("duration is not a length of time such as 4h or 90m")?;
    let zone = window.time_zone.as_deref().map_or(Ok(TimeZone::UTC), TimeZone::get);
    let zone = zone.map_err(|_| "timeZone is not in the operator's time zone database")?;

    let today = now.to_zoned(zone.clone()).date();
    let days = (-7..=7).filter_map(|offset| today.checked_add(offset.days()).ok());
    let is_listed = |date: &jiff::civil::Date| {
        window.days.is_empty() || window.days.iter().any(|day| *day as i8 == date.weekday().to_monday_zero_offset())
    };
    let mut starts = days.filter(is_listed).filter_map(|date| zone.to_timestamp(date.to_datetime(start)).ok());
    starts.find(|start| now.duration_since(*start) < length).ok_or("days never come")
}
