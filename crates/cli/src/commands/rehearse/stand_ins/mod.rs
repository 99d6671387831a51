//! Stand-ins for what a file names in a real account.
//!
//! Each is made in the sandbox, and its ID takes the real one's place in the file's text. So lines keep their numbers,
//! and two files differ exactly where they did.

mod compute;
mod identities;
mod network;

use std::collections::{BTreeMap, BTreeSet};

use eksact::{ClusterId, Config, ReadOptions};
use eksact_sandbox::Throwaway;
use regex::{Captures, Regex};
use serde::Serialize;
use serde_json::Value;

use crate::failure::Failure;
use crate::input;

const POLL: std::time::Duration = std::time::Duration::from_millis(25);

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct StandIn {
    pub kind: &'static str,
    /// As the file has it.
    pub name: String,
}

pub struct StandIns<'a> {
    sandbox: &'a Throwaway,
    cluster: ClusterId,
    expand_env: bool,
    made: BTreeSet<StandIn>,
    /// From words of the file to the sandbox's.
    swaps: BTreeMap<String, String>,
    vpc: Option<network::Vpc>,
    /// The roles that add-ons assume through the cluster's OIDC provider.
    federated: BTreeSet<String>,
}

/// One text value of a file, with the key that it or its list is under.
struct Mention<'a> {
    key: &'a str,
    value: &'a str,
}

fn mentions<'a>(key: &'a str, value: &'a Value) -> Vec<Mention<'a>> {
    match value {
        Value::String(value) => vec![Mention { key, value }],
        Value::Array(items) => items.iter().flat_map(|item| mentions(key, item)).collect(),
        // An ID in these refers to nothing that eksact looks up.
        Value::Object(_) if ["tags", "labels", "annotations", "attachPolicy", "permissionPolicy"].contains(&key) => {
            Vec::new()
        }
        Value::Object(members) => members.iter().flat_map(|(key, member)| mentions(key, member)).collect(),
        _ => Vec::new(),
    }
}

/// Whether it has the form of an EC2 ID, such as `subnet-0abc`.
fn is_id(text: &str, prefix: &str) -> bool {
    let digits = text.strip_prefix(prefix).and_then(|rest| rest.strip_prefix('-'));
    digits.is_some_and(|digits| !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

fn groups(file: &Value) -> impl Iterator<Item = &Value> {
    ["managedNodeGroups", "nodeGroups"].into_iter().flat_map(|list| file[list].as_array().into_iter().flatten())
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl<'a> StandIns<'a> {
    pub fn new(sandbox: &'a Throwaway, cluster: ClusterId, expand_env: bool) -> Self {
        let (made, swaps, vpc, federated) = Default::default();
        Self { sandbox, cluster, expand_env, made, swaps, vpc, federated }
    }

    pub fn made(&self) -> Vec<StandIn> {
        self.made.iter().cloned().collect()
    }

    /// Makes those that the file needs and an earlier one did not, and gives the file as it reads with them.
    pub async fn for_file(&mut self, config: &Config) -> Result<Config, Failure> {
        let file = super::contents(config)?;
        let mentions = mentions("", &file);
        self.network(&file, &mentions).await?;
        self.identities(&file, &mentions).await?;
        self.compute(&file, &mentions).await?;
        if self.swaps.is_empty() {
            return Ok(config.clone());
        }

        let words: Vec<String> = self.swaps.keys().rev().map(|word| regex::escape(word)).collect();
        let pattern = Regex::new(&format!(r"\b(?:{})\b", words.join("|")));
        let pattern = pattern.map_err(|error| Failure::new(format!("cannot put stand-ins in the file: {error}")))?;
        let of = |found: &Captures<'_>| self.swaps.get(&found[0]).cloned().unwrap_or_default();
        let swap = |text: &str| pattern.replace_all(text, of).into_owned();
        let mut options = ReadOptions::default();
        options.folder = config.folder().map(Into::into);
        options.variables =
            self.expand_env.then(|| input::environment().map(|(name, value)| (name, swap(&value))).collect());
        Ok(Config::read(config.name(), swap(config.text()).as_bytes(), options))
    }

    /// Does the work, and meanwhile has the add-ons' roles trust the cluster, whose issuer is known only once it exists.
    pub async fn beside<T>(&self, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        tokio::select! {
            result = &mut work => result,
            () = self.federate() => work.await,
        }
    }

    /// Whether this has no stand-in yet. It then counts as having one.
    fn is_new(&mut self, kind: &'static str, name: &str) -> bool {
        self.made.insert(StandIn { kind, name: name.to_owned() })
    }

    async fn call(&self, action: &str, parameters: Value) -> Result<Value, Failure> {
        let reply = self.sandbox.call(&self.cluster.region, action, parameters).await;
        reply.map_err(|error| Failure::new(format!("cannot make a stand-in with {action}: {error}")))
    }

    /// Makes a call, and gives the text at `pointer` in its reply.
    async fn get(&self, action: &str, parameters: Value, pointer: &str) -> Result<String, Failure> {
        let reply = self.call(action, parameters).await?;
        let found = reply.pointer(pointer).and_then(Value::as_str).map(str::to_owned);
        found.ok_or_else(|| Failure::new(format!("cannot make a stand-in: {action} gives no {pointer}")))
    }
}
