//! Checks of fields against one another that need nothing but the file.
//!
//! What depends on derived settings, such as CNI modes, kubelet flags and operating systems, is the planner's to check.

mod access;
mod capabilities;
mod cluster;
mod compute;
mod group;
mod hybrid;
mod identity;
mod network;
mod no_effect;
mod pod_network;
mod policies;
mod rollout;
mod software;
mod traffic;
mod volume;

use std::collections::BTreeMap;

use eksact_model::spec::ClusterConfig;
use eksact_model::{Code, FieldPath, Finding};

pub(crate) use cluster::OLDEST_OFFERED;

use crate::wording::quote;

pub(crate) fn run(spec: &mut ClusterConfig) -> Vec<Finding> {
    // eksctl's `instanceType: mixed` says only that `instancesDistribution` has the types.
    for group in spec.node_groups.iter_mut().flatten().filter(|group| group.instances_distribution.is_some()) {
        group.instance_type.take_if(|name| name == "mixed");
    }
    let mut checks = Checks::default();
    no_effect::take_out(spec, &mut checks);
    cluster::check(spec, &mut checks);
    access::check(spec, &mut checks);
    pod_network::check(spec, &mut checks);
    network::check(spec, &mut checks);
    traffic::check(spec, &mut checks);
    hybrid::check(spec, &mut checks);
    capabilities::check(spec, &mut checks);
    software::check(spec, &mut checks);
    identity::check(spec, &mut checks);
    compute::check(spec, &mut checks);
    group::check(spec, &mut checks);
    policies::check(spec, &mut checks);
    rollout::check(spec, &mut checks);
    checks.findings
}

/// The local files that the spec names, each with its field.
pub(crate) fn local_files(spec: &ClusterConfig) -> Vec<(&str, FieldPath)> {
    let manifests = spec.steps().filter_map(|(_, step, path)| Some((step.manifest.as_deref()?, path.key("manifest"))));
    let keys = spec.groups().filter_map(|group| {
        let ssh = group.spec.ssh.as_ref()?;
        let uses_default = ssh.allow == Some(true) && ssh.public_key.is_none() && ssh.public_key_name.is_none();
        let file = ssh.public_key_path.as_deref().or(uses_default.then_some("~/.ssh/id_rsa.pub"))?;
        Some((file, group.path.field("ssh.publicKeyPath")))
    });
    manifests.chain(keys).collect()
}

/// The items of an optional list, each with its path.
fn items<'a, T>(list: &'a Option<Vec<T>>, path: &FieldPath) -> impl Iterator<Item = (&'a T, FieldPath)> + use<'a, T> {
    let path = path.clone();
    list.iter().flatten().enumerate().map(move |(index, item)| (item, path.index(index)))
}

fn count<T>(list: &Option<Vec<T>>) -> usize {
    list.as_ref().map_or(0, Vec::len)
}

/// The findings of the checks so far.
#[derive(Default)]
struct Checks {
    findings: Vec<Finding>,
}

impl Checks {
    fn add(&mut self, finding: Finding) {
        self.findings.push(finding);
    }

    /// Reports each pair of the first given field with another given one. `why` follows the two names.
    fn exclusive(&mut self, section: &FieldPath, fields: &[(&str, bool)], why: &str) {
        let mut given = fields.iter().filter(|(_, is_given)| *is_given).map(|(name, _)| name);
        let Some(first) = given.next() else { return };
        for other in given {
            let finding =
                Finding::error(Code::ConflictingFields, format!("`{first}` and `{other}` cannot both be set: {why}"));
            self.add(finding.at(section.field(other)).at(section.field(first)).remedy("remove one of them"));
        }
    }

    /// Reports each value that has come before. Empty values stand in for missing ones, and are passed over.
    fn unique<T: ToString>(&mut self, what: &str, values: impl IntoIterator<Item = (T, FieldPath)>) {
        let mut seen = BTreeMap::<String, FieldPath>::new();
        for (value, path) in values.into_iter().map(|(value, path)| (value.to_string(), path)) {
            match seen.get(&value) {
                _ if value.is_empty() => {}
                Some(first) => self.add(
                    Finding::error(Code::DuplicateEntry, format!("duplicate {what} {}", quote(&value)))
                        .at_labelled(path, "given again here")
                        .at_labelled(first.clone(), "first given here")
                        .remedy("rename or remove one of the two"),
                ),
                None => drop(seen.insert(value, path)),
            }
        }
    }

    /// Reports each range that overlaps an earlier one.
    fn apart(&mut self, ranges: &[(ipnet::Ipv4Net, FieldPath)]) {
        for (position, (range, path)) in ranges.iter().enumerate() {
            let mut earlier = ranges.iter().take(position);
            if let Some((other, place)) = earlier.find(|(other, _)| other.contains(range) || range.contains(other)) {
                let finding = Finding::error(Code::ConflictingFields, format!("{range} overlaps {other}"));
                self.add(finding.at(path.clone()).at(place.clone()).remedy("change one of the two"));
            }
        }
    }

    /// Reports a list of which AWS takes no more than `most` items.
    fn at_most(&mut self, most: usize, what: &str, given: usize, path: FieldPath) {
        if given > most {
            self.add(
                Finding::error(Code::LimitExceeded, format!("there are {given} {what}, and AWS takes at most {most}"))
                    .at(path),
            );
        }
    }

    /// Checks the tags that one resource gets: the cluster's, and its own at `path`.
    fn tags(&mut self, spec: &ClusterConfig, own: &Option<BTreeMap<String, String>>, path: &FieldPath) {
        // AWS allows 50 on a resource, and eksact needs up to 10.
        const MOST: usize = 40;
        let Some(own) = own else { return };
        let shared = spec.metadata.tags.iter().flatten().filter(|(key, _)| !own.contains_key(*key));
        let shared: Vec<_> = shared.map(|(key, _)| (key, FieldPath::of("metadata.tags").key(key))).collect();
        let total = shared.len() + own.len();
        if shared.len() > MOST {
            return;
        }
        if total > MOST {
            let scope = if shared.is_empty() { "" } else { " with those of `metadata.tags`" };
            let finding =
                Finding::error(Code::LimitExceeded, format!("there are {total} tags{scope}, and the limit is {MOST}"));
            self.add(finding.at(path.clone()).remedy("remove some: AWS allows 50, and eksact keeps 10 for its own"));
        }
        // iam:TagRole takes keys that differ only in letter case for the same key.
        let keys = shared.into_iter().chain(own.keys().map(|key| (key, path.key(key))));
        self.unique("tag key, but for letter case,", keys.map(|(key, path)| (key.to_lowercase(), path)));
    }
}
