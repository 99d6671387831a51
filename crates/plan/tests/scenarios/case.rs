//! The cases of each account, from `accounts/ACCOUNT/cases.yaml`. `tests/harness/cases.py` reads the same files to
//! record the facts.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex};

use eksact_model::{Facts, Fault, FaultClass, Reading, Scope};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

const CLUSTER: &str = "shop";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Listing {
    region: Option<String>,
    /// Added to each command.
    #[serde(default)]
    flags: String,
    /// For the cases that name none.
    file: Option<String>,
    /// What files name, such as manifests. The planner reads them as facts.
    #[serde(default, rename = "localFiles")]
    _local_files: IgnoredAny,
    cases: BTreeMap<String, Entry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    /// An eksact command without the cluster's name, and with a bare `-f` where the file is optional. The default is `plan`.
    run: Option<String>,
    /// One of the account's `files/`, another's as `ACCOUNT/FILE`, or `bare` for one that only names the cluster.
    file: Option<String>,
    /// Edits of that file, by dotted path. Null removes what is there, and the index after a list's last adds to it.
    #[serde(default)]
    set: BTreeMap<String, Value>,
    /// The reads that fail, each as a query's name or as a whole question.
    #[serde(default)]
    denied: Vec<String>,
}

#[derive(Clone)]
pub struct Case {
    pub account: String,
    pub scope: Scope,
    pub command: Command,
    /// The file's text, if the command takes one.
    pub file: Option<String>,
    pub denied: Vec<String>,
}

#[derive(Clone)]
pub struct Command(Vec<String>);

impl Command {
    /// Such as `scale nodegroup`.
    pub fn name(&self) -> String {
        self.0.iter().take_while(|word| !word.starts_with('-')).cloned().collect::<Vec<_>>().join(" ")
    }

    pub fn has(&self, flag: &str) -> bool {
        self.0.iter().any(|word| word == flag)
    }

    pub fn values<'a>(&'a self, flag: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.windows(2).filter(move |pair| pair[0] == flag).map(|pair| pair[1].as_str())
    }

    pub fn value<T: std::str::FromStr<Err: std::fmt::Debug>>(&self, flag: &str) -> Option<T> {
        self.values(flag).next().map(|value| value.parse().unwrap())
    }
}

impl std::fmt::Display for Command {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "eksact {}", self.0.join(" "))
    }
}

/// By account, and then by name.
pub static CASES: LazyLock<BTreeMap<String, BTreeMap<String, Case>>> = LazyLock::new(|| {
    let accounts = std::fs::read_dir(path("accounts")).unwrap();
    let accounts = accounts.map(|folder| folder.unwrap().file_name().into_string().unwrap());
    accounts.map(|account| (account.clone(), cases_of(&account))).collect()
});

fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/scenarios").join(relative)
}

fn read(relative: &str) -> String {
    std::fs::read_to_string(path(relative)).unwrap_or_else(|error| panic!("{relative}: {error}"))
}

fn cases_of(account: &str) -> BTreeMap<String, Case> {
    let listing = serde_saphyr::from_str(&read(&format!("accounts/{account}/cases.yaml")));
    let Listing { region, flags, file, cases, .. } = listing.unwrap_or_else(|error| panic!("{account}: {error}"));
    let scope = Scope::new(CLUSTER, region.as_deref().unwrap_or("us-west-2"));
    let case = |entry: Entry| {
        let words = entry.run.as_deref().unwrap_or("plan").split_whitespace().chain(flags.split_whitespace());
        let command = Command(words.map(str::to_owned).collect());
        let takes_file = ["plan", "apply", "adopt"].contains(&command.name().as_str()) || command.has("-f");
        let name = entry.file.as_deref().or(file.as_deref()).unwrap_or("bare");
        let file = takes_file.then(|| edited(file_named(account, name, &scope), entry.set));
        Case { account: account.to_owned(), scope: scope.clone(), command, file, denied: entry.denied }
    };
    cases.into_iter().map(|(name, entry)| (name, case(entry))).collect()
}

fn file_named(account: &str, name: &str, scope: &Scope) -> String {
    match name.split_once('/').unwrap_or((account, name)) {
        (_, "bare") => format!(
            "apiVersion: eksctl.io/v1alpha5\nkind: ClusterConfig\nmetadata: {{name: {CLUSTER}, region: {}}}\n",
            scope.region
        ),
        (account, name) => read(&format!("accounts/{account}/files/{name}.yaml")),
    }
}

fn edited(text: String, edits: BTreeMap<String, Value>) -> String {
    if edits.is_empty() {
        return text;
    }
    let mut file: Value = serde_saphyr::from_str(&text).unwrap();
    for (path, value) in edits {
        let mut keys: Vec<_> = path.split('.').collect();
        let last = keys.pop().unwrap();
        let section = keys.into_iter().fold(&mut file, |section, key| match key.parse::<usize>() {
            Ok(index) => &mut section[index],
            Err(_) => &mut section[key],
        });
        match (section, last.parse::<usize>(), value) {
            (Value::Array(items), Ok(index), Value::Null) => drop(items.remove(index)),
            (Value::Array(items), Ok(index), value) if index == items.len() => items.push(value),
            (Value::Array(items), Ok(index), value) => items[index] = value,
            (section, _, Value::Null) => drop(section.as_object_mut().unwrap().remove(last).expect(&path)),
            (section, _, value) => section[last] = value,
        }
    }
    format!("{file:#}")
}

impl Case {
    /// The account's own, with its region's.
    pub fn facts(&self) -> Facts {
        // Parsing them takes longer than a plan.
        static PARSED: Mutex<BTreeMap<(String, String), Reading>> = Mutex::new(BTreeMap::new());
        if !self.denied.is_empty() {
            return self.facts_without(&[]);
        }
        let (mut parsed, key) = (PARSED.lock().unwrap(), (self.account.clone(), self.scope.region.clone()));
        parsed.entry(key).or_insert_with(|| self.facts_without(&[]).into()).clone().into()
    }

    /// The same less the answers to these questions, so that a test fails if one of them is asked.
    pub fn facts_without(&self, questions: &[&str]) -> Facts {
        let saved = [format!("accounts/{}/facts.json", self.account), format!("catalogues/{}.json", self.scope.region)];
        let saved = saved.map(|path| read(&path));
        let answers = saved.iter().flat_map(|text| text.lines()).filter(|line| line.starts_with(r#"{"ask":"#));
        let mut answers: Vec<_> = answers.map(|line| line.trim_end_matches(',').to_owned()).collect();
        for question in questions {
            let recorded = answers.len();
            answers.retain(|line| !is_answer_to(question, line));
            assert!(answers.len() < recorded, "nothing asks {question}");
        }
        for question in &self.denied {
            deny(&mut answers, question);
        }
        Facts::from_json(format!(r#"{{"eksactFacts":1,"answers":[{}]}}"#, answers.join(",")).as_bytes()).unwrap()
    }
}

fn is_answer_to(question: &str, line: &str) -> bool {
    let (name, arguments) = question.split_once(' ').unwrap_or((question, ""));
    line.starts_with(&format!(r#"{{"ask":"{name}","#)) && line.ends_with(&format!("{arguments}}}"))
}

fn deny(answers: &mut [String], question: &str) {
    let name = question.split(' ').next().unwrap();
    let meant: Vec<_> = answers.iter_mut().filter(|line| is_answer_to(question, line)).collect();
    assert!(!meant.is_empty(), "nothing asks {question}");
    for line in meant {
        let answer: Value = serde_json::from_str(line).unwrap();
        let fault = Fault::new(FaultClass::Denied, name, "not authorized");
        *line = json!({"ask": name, "with": answer["with"], "fault": fault}).to_string();
    }
}
