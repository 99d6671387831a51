//! The Kubernetes versions that EKS offers (EKS User Guide, "Understand the Kubernetes version lifecycle on EKS").

use jiff::civil::{Date, date};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::errors::invalid;
use super::request::Listing;
use crate::error::AwsResult;
use crate::operation::Call;
use crate::wire::epoch;

pub(super) const DEFAULT: u32 = 34;

/// The calendar stands still on this day: reported dates move with the clock, so that no version ever retires.
const TODAY: Date = date(2026, 2, 1);

/// Minor version, patch, release and end of standard support. Extended support lasts a year more. 1.35's are guesses.
const CALENDAR: [(u32, u32, Date, Date); 8] = [
    (28, 15, date(2023, 9, 26), date(2024, 11, 26)),
    (29, 15, date(2024, 1, 23), date(2025, 3, 23)),
    (30, 14, date(2024, 5, 23), date(2025, 7, 23)),
    (31, 13, date(2024, 9, 26), date(2025, 11, 26)),
    (32, 9, date(2025, 1, 23), date(2026, 3, 23)),
    (33, 5, date(2025, 5, 29), date(2026, 7, 29)),
    (34, 1, date(2025, 10, 2), date(2026, 12, 2)),
    (35, 0, date(2026, 1, 27), date(2027, 3, 27)),
];

/// The `N` of `1.N`.
pub(super) fn minor_of(version: &str) -> Option<u32> {
    version.strip_prefix("1.")?.parse().ok().filter(|minor| text(*minor) == version)
}

pub(super) fn text(minor: u32) -> String {
    format!("1.{minor}")
}

pub(super) fn patch_version(minor: u32) -> String {
    format!("1.{minor}.{}", CALENDAR.iter().find(|row| row.0 == minor).map_or(0, |row| row.1))
}

fn extended_end(standard_end: Date) -> Date {
    standard_end.saturating_add(jiff::Span::new().years(1))
}

pub(super) fn status(minor: u32) -> &'static str {
    match CALENDAR.iter().find(|row| row.0 == minor) {
        Some((.., end)) if *end > TODAY => "STANDARD_SUPPORT",
        Some((.., end)) if extended_end(*end) > TODAY => "EXTENDED_SUPPORT",
        _ => "UNSUPPORTED",
    }
}

pub(super) fn supported(version: &str) -> AwsResult<u32> {
    let minor = minor_of(version).filter(|minor| status(*minor) != "UNSUPPORTED");
    minor.ok_or_else(|| invalid(format!("unsupported Kubernetes version {version}")))
}

fn shifted(day: Date, now: Timestamp) -> Value {
    let midnight = now.to_zoned(TimeZone::UTC).start_of_day().map_or(now, |day| day.timestamp());
    let offset: SignedDuration = day.duration_since(TODAY);
    epoch(midnight + offset)
}

pub(super) fn describe(call: Call) -> AwsResult<Value> {
    let params = &call.params;
    let listing = Listing::read(params)?;
    params.choice("clusterType", &["eks"])?;
    let (default_only, all) = (params.flag("defaultOnly")?, params.flag("includeAll")?);
    let named: Vec<String> = params.list("clusterVersions")?;
    let old_filter = params.choice("status", &["unsupported", "standard-support", "extended-support"])?;
    let filter = params.choice("versionStatus", &["UNSUPPORTED", "STANDARD_SUPPORT", "EXTENDED_SUPPORT"])?;
    let filter = filter.or(old_filter.map(|status| status.to_uppercase().replace('-', "_")));
    let now = call.open()?.now;

    let wanted = CALENDAR.into_iter().filter(|(minor, ..)| {
        let shown = all || !named.is_empty() || status(*minor) != "UNSUPPORTED";
        filter.as_ref().map_or(shown, |filter| filter == status(*minor))
            && (named.is_empty() || named.contains(&text(*minor)))
            && (!default_only || *minor == DEFAULT)
    });
    let rows = wanted.map(|(minor, _, release, end)| {
        json!({
            "clusterVersion": text(minor),
            "clusterType": "eks",
            "defaultPlatformVersion": "eks.1",
            "defaultVersion": minor == DEFAULT,
            "releaseDate": shifted(release, now),
            "endOfStandardSupportDate": shifted(end, now),
            "endOfExtendedSupportDate": shifted(extended_end(end), now),
            "status": status(minor),
            "versionStatus": status(minor),
            "kubernetesPatchVersion": patch_version(minor),
        })
    });
    Ok(listing.items("clusterVersions", "clusterVersion", rows))
}
