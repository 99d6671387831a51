//! `beforeNodes`, `afterNodes` and `karpenter`.

use eksact_model::resources::software::Chart;
use eksact_model::spec::{ClusterConfig, Helm, Karpenter};
use eksact_model::{Code, FieldPath, Finding};
use serde_json::Value;

use super::{Checks, items};

/// helm/helm, pkg/chart/v2/util/validate_name.go.
const LONGEST_RELEASE_NAME: usize = 53;

pub(super) fn check(spec: &ClusterConfig, checks: &mut Checks) {
    checks
        .unique("step name", spec.steps().filter_map(|(_, step, path)| Some((step.name.as_ref()?, path.key("name")))));
    let releases = || spec.steps().filter_map(|(_, step, path)| Some((step.helm.as_ref()?, path.key("helm"))));
    let ids: Vec<_> =
        releases().map(|(helm, path)| (format!("{}/{}", helm.namespace(), helm.name), path.key("name"))).collect();
    checks.unique("release", ids.iter().map(|(id, path)| (id, path.clone())));
    for (phase, step, path) in spec.steps() {
        let fields =
            [("manifest", step.manifest.is_some()), ("helm", step.helm.is_some()), ("command", step.command.is_some())];
        checks.exclusive(&path, &fields, "a step does one thing");
        let program = step.command.iter().flatten().next().filter(|program| !program.is_empty());
        if step.manifest.is_none() && step.helm.is_none() && program.is_none() {
            let finding =
                Finding::error(Code::MissingField, format!("this step of `{}` has nothing to do", phase.field()));
            checks.add(
                finding
                    .at(path)
                    .remedy("give it a `manifest`, a `helm` release, or a `command` that starts with a program"),
            );
        }
    }
    releases().for_each(|(helm, path)| release(helm, &path, checks));
    if let Some(section) = &spec.karpenter {
        karpenter(section, checks);
        let is_karpenter = |helm: &Helm| helm.chart.trim_end_matches('/').rsplit('/').next() == Some("karpenter");
        for (_, path) in releases().filter(|(helm, _)| section.is_enabled() && is_karpenter(helm)) {
            let finding = Finding::error(Code::ConflictingFields, "the `karpenter` section installs this chart too");
            checks.add(
                finding.at(path.key("chart")).remedy("move the values to `karpenter.values`, and remove the step"),
            );
        }
    }
}

fn invalid(message: &str, path: FieldPath, remedy: &str) -> Finding {
    Finding::error(Code::InvalidValue, message).at(path).remedy(remedy)
}

fn name(name: &str, longest: usize, path: FieldPath, checks: &mut Checks) {
    let is_plain = name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || "-.".contains(c));
    if name.is_empty() || name.len() > longest || !is_plain || name.trim_matches(['-', '.']) != name {
        let remedy =
            format!("use up to {longest} lower-case letters, digits, `-` and `.`, with neither sign at an end");
        checks.add(invalid("Kubernetes does not take this name", path, &remedy));
    }
}

fn map(value: &Option<Value>, path: FieldPath, checks: &mut Checks) {
    if value.as_ref().is_some_and(|value| !value.is_object()) {
        checks.add(invalid("this is not a map", path, "write it as keys and values"));
    }
}

fn release(helm: &Helm, path: &FieldPath, checks: &mut Checks) {
    name(&helm.name, LONGEST_RELEASE_NAME, path.key("name"), checks);
    map(&helm.values, path.key("values"), checks);
    let is_url = |text: &str| text.starts_with("https://") || text.starts_with("http://");
    if helm.repo.as_ref().is_some_and(|repo| !is_url(repo)) {
        let remedy = "give its URL; for a registry, write `chart: oci://HOST/PATH/NAME` and no `repo`";
        checks.add(invalid("a repository is an `https://` address", path.key("repo"), remedy));
    } else if helm.repo.is_some() && helm.chart.contains('/') {
        checks.add(invalid(
            "with a `repo`, the chart is its name alone",
            path.key("chart"),
            "remove what comes before the name, or the `repo`",
        ));
    }
    source(&helm.chart, path.key("chart"), checks);
    let chart = Chart { name: helm.chart.clone(), repo: helm.repo.clone() };
    if chart.is_folder() && helm.version.is_some() {
        let finding =
            Finding::error(Code::NoEffect, "with no `repo` the chart is a folder, whose Chart.yaml says its version");
        checks.add(finding.at(path.key("version")).remedy("add the `repo`, or remove the version"));
    }
}

fn source(chart: &str, path: FieldPath, checks: &mut Checks) {
    if chart.is_empty()
        || chart.split_once("://").is_some_and(|(scheme, _)| !["oci", "http", "https"].contains(&scheme))
    {
        let remedy = "give its name and a `repo`, an `oci://` reference, or a folder; Helm's plugins are not run";
        checks.add(invalid("no chart can be got from here", path, remedy));
    }
}

fn karpenter(section: &Karpenter, checks: &mut Checks) {
    let path = FieldPath::of("karpenter");
    let is_exact =
        |version: &str| version.split(['.', '-']).take(3).filter(|part| part.parse::<u32>().is_ok()).count() == 3;
    match section.version.as_deref().map(|version| version.trim_start_matches('v')) {
        None if section.is_enabled() => {
            let finding = Finding::error(Code::MissingField, "`karpenter` needs a `version`");
            checks.add(finding.at(path.clone()).remedy("add one, such as `version: 1.14.1`"));
        }
        Some(version) if !is_exact(version) => {
            checks.add(invalid("this is not a whole version", path.key("version"), "write it as in 1.14.1"));
        }
        _ => {}
    }
    source(section.chart(), path.key("chart"), checks);
    map(&section.values, path.key("values"), checks);
    if section.values.as_ref().is_some_and(|values| values["replicas"] == 0) {
        let message = "with no controller, no pod would get a node";
        checks.add(invalid(message, path.field("values.replicas"), "to remove Karpenter, set `enabled: false`"));
    }
    let pools = || items(&section.node_pools, &path.key("nodePools"));
    checks.unique("pool name", pools().map(|(pool, path)| (&pool.name, path.key("name"))));
    for (pool, path) in pools() {
        name(&pool.name, 63, path.key("name"), checks);
        map(&pool.spec, path.key("spec"), checks);
        map(&pool.node_class, path.key("nodeClass"), checks);
        for field in ["role", "instanceProfile"]
            .into_iter()
            .filter(|it| pool.node_class.iter().any(|class| !class[it].is_null()))
        {
            let message = "the controller may pass only the section's own node role, and only that role may join";
            checks.add(invalid(
                message,
                path.key("nodeClass").key(field),
                "set `karpenter.defaultInstanceProfile` instead",
            ));
        }
        if pool.node_class.is_some()
            && pool.spec.as_ref().is_some_and(|spec| !spec["template"]["spec"]["nodeClassRef"].is_null())
        {
            let finding = Finding::error(
                Code::ConflictingFields,
                "the pool names a class of your own, so eksact makes none for it",
            );
            checks.add(finding.at(path.key("nodeClass")).remedy("remove `nodeClass`, or the `nodeClassRef`"));
        }
    }
}
