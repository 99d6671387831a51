//! Writes `docs/reference/findings.md`.

use eksact_model::Code;

const INTRODUCTION: &str = "\
# Findings

<!-- Generated from crates/model/src/code/table.rs. To rewrite it, run the tests with EKSACT_BLESS=1. -->

A finding is an error, a warning or a note. Each has a code for its kind of problem, and a subject that says what it is
about. A code is never renamed or removed, while messages may change. One code can come at several severities.

Text output ends a finding's first line with its code, and [JSON](commands.md#json) has `code`, `subject` and `accepted`.
A finding that has no subject of its own takes the field that it points at, or else the cluster's name.

## Accepting a finding

An error refuses the plan. Some errors are predictions, and you may know better or be willing to pay the price. Such an
error gives the exact words that overrule it, for one command or in the file:

```sh
eksact apply -f cluster.yaml --accept workload-stranded:shop/report
```

```yaml
accept: [no-route-out:web]
```

| | |
|---|---|
| `CODE:SUBJECT` | Overrules the errors with that code and exactly that subject. There are no wildcards. |
| `CODE` | Overrules every error with that code, those that come up later in the run too. |
| An accepted error | Becomes a warning with `accepted: true`, and the plan goes ahead. |
| `--accept` | May be repeated, and is kept in a saved plan. One that overrules nothing gets the warning `unused-accept`. |
| `accept:` | Holds standing exceptions, which are reviewed with the file. It is how [the operator](../guides/operator.md) is told. |
| `--yes` | Overrules nothing. |
";

/// The reference of findings' codes, in Markdown.
pub fn findings_markdown() -> String {
    let table = |acceptable: bool| {
        let mut codes: Vec<_> = Code::ALL.iter().filter(|code| code.is_acceptable() == acceptable).collect();
        codes.sort_by_key(|code| code.as_str());
        let rows = codes.iter().map(|code| format!("| `{code}` | {} | {} |\n", code.subject(), code.explanation()));
        format!("| Code | Subject | What it means, and what to do |\n|---|---|---|\n{}", rows.collect::<String>())
    };
    format!("{INTRODUCTION}\n## Codes that can be accepted\n\n{}\n## Other codes\n\n{}", table(true), table(false))
}
