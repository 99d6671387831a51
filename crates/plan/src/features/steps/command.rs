//! A step that runs a program on this machine.

use eksact_model::resources::cluster::Cluster;
use eksact_model::resources::software::RunCommand;
use eksact_model::spec::{ClusterConfig, Timeout};
use eksact_model::{Code, Disturbs, FieldPath, Finding, Key};

use crate::resources::preview::field;
use crate::{Action, Kubernetes, PlanBuilder};

pub(super) fn check(spec: &ClusterConfig) -> Vec<Finding> {
    // A program's name is shown, so it must not be a whole command line.
    let is_line = |program: &String| {
        program.contains(" -")
            || program.contains(['=', '\n'])
            || program.split_once(' ').is_some_and(|it| !it.0.contains('/'))
    };
    let lines =
        spec.steps().filter(|(_, step, _)| step.command.iter().filter_map(|command| command.first()).any(is_line));
    let split = |(.., path): (_, _, FieldPath)| {
        Finding::error(Code::InvalidValue, "the first item of a command is the program alone, since no shell splits it")
            .at(path.key("command").index(0))
            .remedy("make each argument an item of its own")
    };
    lines.map(split).collect()
}

/// Plans the command, unless it has run on this control plane with these arguments.
pub(super) fn want(
    cx: &mut PlanBuilder<'_>,
    name: String,
    command: Vec<String>,
    timeout: Timeout,
    path: &FieldPath,
) -> Option<Key> {
    let endpoint = Cluster::of(cx.scope).get(Cluster::ENDPOINT);
    let task = RunCommand { name: name.clone(), command, timeout, endpoint };
    let (known, receipt) = (cx.filled(&task), cx.recorded().commands.get(&name));
    if receipt == Some(&known.receipt()) {
        return None;
    }
    let action = if receipt.is_some() { Action::Update } else { Action::Create };
    // A command may do anything to a cluster that is there already.
    let disturbs = Disturbs::Pods.when(cx.kubernetes() == Kubernetes::Up);
    let fields = vec![
        field("command", known.command.into(), disturbs),
        field("timeout", timeout.to_string().into(), Disturbs::Nothing),
    ];
    let entry = cx.task(&name, task).origin(path);
    let key = entry.key();
    entry.shown_as(action, &key, fields).note("runs on this machine, and needs --allow-commands");
    Some(key)
}
