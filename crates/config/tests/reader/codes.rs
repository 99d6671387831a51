//! Findings' codes, their page, and the file's `accept`.

use std::collections::BTreeSet;
use std::fs;

use eksact_config::findings_markdown;
use eksact_model::{Accepted, Code, Finding, Severity};

use crate::{accepted, assert_findings, read_body};

fn is_blessing() -> bool {
    std::env::var_os("EKSACT_BLESS").is_some()
}

fn accept(list: &str) -> Accepted {
    accepted(&read_body(&format!("accept: {list}"))).accept.into_iter().flatten().collect()
}

#[test]
fn the_findings_page_is_up_to_date() {
    let page = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/reference/findings.md");
    if is_blessing() {
        fs::write(page, findings_markdown()).unwrap();
    }
    let on_disk = fs::read_to_string(page).unwrap().replace("\r\n", "\n");
    assert!(on_disk == findings_markdown(), "docs/reference/findings.md is stale: run this test with EKSACT_BLESS=1");
}

/// `EKSACT_BLESS=1` adds what is new to the list. It never removes a line.
#[test]
fn no_code_is_removed_or_stops_being_acceptable() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/reader/codes.txt");
    let acceptable = Code::ALL.iter().filter(|code| code.is_acceptable()).map(|code| format!("{code} is acceptable"));
    let now: BTreeSet<String> = Code::ALL.iter().map(Code::to_string).chain(acceptable).collect();
    let mut promised: BTreeSet<String> = fs::read_to_string(path).unwrap().lines().map(str::to_owned).collect();
    if is_blessing() {
        promised.extend(now.clone());
        fs::write(path, promised.iter().map(|line| format!("{line}\n")).collect::<String>()).unwrap();
    }
    let (lost, new): (Vec<_>, Vec<_>) = (promised.difference(&now).collect(), now.difference(&promised).collect());
    assert!(lost.is_empty(), "users' files and scripts rely on these: {lost:#?}");
    assert!(new.is_empty(), "run this test with EKSACT_BLESS=1 to promise these: {new:#?}");
}

#[test]
fn each_code_has_a_name_of_its_own_in_kebab_case() {
    for code in Code::ALL {
        let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_ascii_lowercase());
        assert!(code.as_str().split('-').all(is_word), "{code}");
        assert_eq!(code.as_str().parse(), Ok(*code));
    }
}

#[test]
fn a_subject_may_hold_colons_even_in_a_flow_list() {
    let arn = "arn:aws:iam::111122223333:role/ci";
    let all = accept(&format!("[no-route-out:web, caller-locked-out:{arn}, drain-skipped]"));
    assert!(all.covers(Code::NoRouteOut, "web") && all.covers(Code::CallerLockedOut, arn));
    assert!(all.covers(Code::DrainSkipped, "any"));
    assert!(!all.covers(Code::NoRouteOut, "web-2") && !all.covers(Code::NodesCutOff, "web"));
}

#[test]
fn only_an_error_that_is_named_is_overruled() {
    let all = accept("[no-route-out:web]");
    let overruled = all.overrule(Finding::error(Code::NoRouteOut, "").about("web"));
    assert_eq!((overruled.severity, overruled.accepted), (Severity::Warning, true));
    for other in [
        Finding::error(Code::NoRouteOut, "").about("batch"),
        Finding::error(Code::NoRouteOut, ""),
        Finding::note(Code::NoRouteOut, "").about("web"),
    ] {
        assert_eq!(all.overrule(other.clone()), other);
    }
}

#[test]
fn a_bad_entry_is_reported_with_its_line_and_a_suggestion() {
    let entries =
        ["no-rout-out:web", "stranded", "xyz", "unknown-field", "'no-route-out:'", "'no-route-out: a'", "a: b"];
    let expected = [
        "error: line 5…`no-rout-out:web`…did you mean `no-route-out`?",
        "error: line 6…did you mean `workload-stranded`?",
        "error: line 7…one of: workload-stranded, ",
        "error: line 8…cannot be accepted",
        "error: line 9…no subject after its colon",
        "error: line 10…did you mean `no-route-out:a`?",
        "error: line 11…no space after the colon",
    ];
    assert_findings(&read_body(&format!("accept:\n- {}", entries.join("\n- "))), &expected);
}
