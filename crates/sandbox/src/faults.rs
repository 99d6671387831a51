//! Faults that a user can ask for.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;
use std::time::Duration;

use crate::floor::AFTER_DRAIN;

const FORMS: &str = "throttle=0.3, lost-reply=0.1, stale-reads=2s, slow=eks:CreateAddon:20s, deny=ec2:DescribeVpcs, \
                     refuse-launches=free-tier, leak-enis, nodes-never-join or drop-node-entries";

/// What an account on the Free plan gets for a type that the plan does not cover.
const FREE_TIER: (&str, &str) =
    ("InvalidParameterCombination", "The specified instance type is not eligible for Free Tier.");
/// eksctl-io/eksctl#7299, coiled/feedback#225
const FLEET_QUOTA: (&str, &str) =
    ("MaxFleetCountExceeded", "You've reached your quota for maximum Fleet Requests for this account.");

#[derive(Clone, Debug, Default)]
pub struct Faults {
    /// The share of calls that are refused as too fast.
    pub throttle: f64,
    /// The share of calls that take effect and then lose their connection.
    pub lost_reply: f64,
    /// How far EC2's reads lag behind its writes.
    pub stale_reads: Option<Duration>,
    pub slow: BTreeMap<String, Duration>,
    pub deny: BTreeSet<String>,
    /// The code and the message with which every launch of an instance fails.
    pub refuse_launches: Option<(&'static str, &'static str)>,
    pub leak_enis: bool,
    pub nodes_never_join: bool,
    /// A role's access entry goes with its last managed group.
    pub drop_node_entries: bool,
}

impl Faults {
    /// Adds the fault that `spec` names, or removes them all for `clear`.
    pub fn apply(&mut self, spec: &str) -> Result<(), String> {
        match spec.split_once('=').unwrap_or((spec, "")) {
            ("clear", "") => *self = Self::default(),
            ("leak-enis", "") => self.leak_enis = true,
            ("nodes-never-join", "") => self.nodes_never_join = true,
            ("drop-node-entries", "") => self.drop_node_entries = true,
            ("refuse-launches", "free-tier") => self.refuse_launches = Some(FREE_TIER),
            ("refuse-launches", "fleet-quota") => self.refuse_launches = Some(FLEET_QUOTA),
            ("throttle", value) => self.throttle = share(value)?,
            ("lost-reply", value) => self.lost_reply = share(value)?,
            ("stale-reads", value) => self.stale_reads = Some(duration(value)?),
            ("deny", value) => drop(self.deny.insert(action(value)?)),
            ("slow", value) => {
                let (name, time) = value.rsplit_once(':').ok_or("write it as slow=eks:CreateAddon:20s")?;
                let time = duration(time)?;
                if name.contains('*') {
                    return Err("slow takes one action, with no `*`".to_owned());
                }
                self.slow.insert(if name == AFTER_DRAIN { name.to_owned() } else { action(name)? }, time);
            }
            _ => return Err(format!("`{spec}` is not a fault; use {FORMS}")),
        }
        Ok(())
    }

    pub fn denies(&self, action: &str) -> bool {
        self.deny.iter().any(|pattern| crate::wire::matches_wildcard(pattern, action))
    }
}

/// Checks a fault's spelling, for the command line.
pub fn checked(spec: &str) -> Result<String, String> {
    Faults::default().apply(spec).map(|()| spec.to_owned())
}

fn share(text: &str) -> Result<f64, String> {
    let share = f64::from_str(text).ok().filter(|share| (0.0..=1.0).contains(share));
    share.ok_or_else(|| format!("`{text}` is not a share from 0 to 1, such as 0.3"))
}

fn duration(text: &str) -> Result<Duration, String> {
    let time = jiff::SignedDuration::from_str(text).ok().and_then(|time| Duration::try_from(time).ok());
    time.filter(|time| time.as_secs() <= 86_400)
        .ok_or_else(|| format!("`{text}` is not a time of up to 24h, such as 500ms, 20s or 2m"))
}

/// A misspelt action would be a fault that never fires, so it must match one that the sandbox serves.
fn action(pattern: &str) -> Result<String, String> {
    if crate::operation::actions().any(|action| crate::wire::matches_wildcard(pattern, &action)) {
        return Ok(pattern.to_owned());
    }
    Err(format!("`{pattern}` is not an IAM action that the sandbox serves, such as ec2:DescribeVpcs"))
}
