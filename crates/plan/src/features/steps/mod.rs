//! `beforeNodes`, `afterNodes` and `gitops`: the user's own manifests, Helm releases and commands.

mod command;
mod flux;
mod manifest;
mod prune;

use std::collections::BTreeSet;

use eksact_model::local::ReadLocalFile;
use eksact_model::resources::addons::Addon;
use eksact_model::resources::software::readiness::Unready;
use eksact_model::resources::software::{AwaitReady, Chart, HelmRelease, KubernetesObject};
use eksact_model::spec::{ClusterConfig, Helm, Phase, Step, Timeout};
use eksact_model::{Code, FieldPath, Finding, Key};
pub(crate) use prune::prune;
use serde_json::{Value, json};

use crate::core::gates;
use crate::resolved::cni;
use crate::resources::objects::{self, Wanted};
use crate::resources::outputs::{Outputs, has_placeholder, substitute};
use crate::resources::sequence::Sequence;
use crate::resources::{addon, preview, releases};
use crate::{Kubernetes, Observed, Planner, Stop};

pub(crate) fn check(spec: &ClusterConfig) -> Vec<Finding> {
    let is_timed = |step: &Step| step.manifest.is_some() && step.command.is_none() && step.timeout.is_some();
    let timed = spec.steps().filter(|(phase, step, _)| *phase == Phase::BeforeNodes && is_timed(step));
    let refuse = |(.., path): (_, _, FieldPath)| {
        let message =
            "before there are nodes a manifest is applied and not waited for, so a timeout has no effect on it";
        Finding::error(Code::NoEffect, message)
            .at(path.key("timeout"))
            .remedy("remove it, or move the step to afterNodes")
    };
    timed.map(refuse).chain(command::check(spec)).collect()
}

pub(crate) fn ask_early(cx: &Planner<'_>) {
    for (_, step, _) in cx.spec.steps() {
        step.manifest.iter().for_each(|file| cx.ask_early(ReadLocalFile(file.clone())));
        step.helm.iter().for_each(|helm| _ = releases::live(cx, &format!("{}/{}", helm.namespace(), helm.name)));
    }
}

/// Whether any step has a `{{ outputs.KEY }}`.
pub(crate) fn uses_outputs(cx: &Planner<'_>) -> Result<bool, Stop> {
    let mut uses = false;
    for (_, step, _) in cx.spec.steps() {
        let text = step.manifest.as_ref().map(|file| cx.ask(ReadLocalFile(file.clone()))).transpose()?;
        uses |=
            has_placeholder(&json!(step).to_string()) || text.into_iter().flatten().any(|text| has_placeholder(text));
    }
    Ok(uses)
}

/// The file's steps, read and with their outputs in place.
pub(crate) struct Steps<'a>(Vec<ReadStep<'a>>);

struct ReadStep<'a> {
    phase: Phase,
    spec: &'a Step,
    path: FieldPath,
    work: Work,
}

enum Work {
    Objects(Vec<Wanted>),
    Release(HelmRelease),
    /// With its name.
    Command(String, Vec<String>),
}

pub(crate) fn read<'a>(cx: &mut Planner<'a>, outputs: &Outputs) -> Result<Steps<'a>, Stop> {
    let file = cx.spec;
    if cx.options.aws_only && file.before_nodes.iter().flatten().next().is_some() {
        let finding = Finding::error(
            Code::KubernetesNeeded,
            "beforeNodes needs the Kubernetes API, which --aws-only cannot reach",
        );
        return cx
            .refuse(finding.at(FieldPath::of("beforeNodes")).remedy("run without --aws-only, or remove the steps"));
    }
    let (mut steps, mut commands) = (Vec::new(), BTreeSet::new());
    for (phase, spec, path) in file.steps() {
        let work = if let Some(name) = &spec.manifest {
            let read = manifest::read(cx, name, outputs, &path.key("manifest"))?.into_iter();
            Work::Objects(
                read.map(|it| if phase == Phase::AfterNodes { it.of_list(phase.field()) } else { it }).collect(),
            )
        } else if let Some(helm) = &spec.helm {
            let values = with_outputs(
                cx,
                &helm.values.clone().unwrap_or_else(|| json!({})),
                outputs,
                path.field("helm.values"),
            )?;
            Work::Release(release(helm, values, phase, spec.timeout))
        } else {
            let command = spec.command.clone().unwrap_or_default();
            // A step with no name goes by its program, which is short and stays the same when its arguments change.
            let base = cx.required(spec.name.as_ref().or(command.first()), "a command's program")?;
            let mut names = std::iter::once(base.clone()).chain((2..).map(|count| format!("{base}-{count}")));
            let name = cx.required(names.find(|name| commands.insert(name.clone())), "a command's name")?;
            let arguments = with_outputs(cx, &json!(command), outputs, path.key("command"))?;
            let text = |it: &Value| it.as_str().map_or_else(|| it.to_string(), str::to_owned);
            Work::Command(name, arguments.as_array().into_iter().flatten().map(text).collect())
        };
        steps.push(ReadStep { phase, spec, path, work });
    }
    let steps = Steps(steps);
    steps.refuse_twins(cx)?;
    Ok(steps)
}

fn with_outputs(cx: &Observed<'_>, value: &Value, outputs: &Outputs, path: FieldPath) -> Result<Value, Stop> {
    substitute(value, outputs).or_else(|problem| {
        cx.refuse(
            Finding::error(Code::InvalidValue, problem).at(path).remedy("eksact output lists a cluster's outputs"),
        )
    })
}

fn release(helm: &Helm, values: Value, phase: Phase, timeout: Option<Timeout>) -> HelmRelease {
    HelmRelease {
        name: helm.name.clone(),
        namespace: helm.namespace().to_owned(),
        chart: Chart { name: helm.chart.clone(), repo: helm.repo.clone() },
        version: helm.version.clone().unwrap_or_default(),
        source: String::new(),
        values,
        list: phase.field().to_owned(),
        timeout,
    }
}

/// The release's next upgrade would undo the manifest, or delete the object.
fn refuse_if_helms(cx: &Observed<'_>, wanted: &Wanted) -> Result<(), Stop> {
    let id = KubernetesObject::id_of(&wanted.at);
    let live = if cx.kubernetes() == Kubernetes::Up { cx.get::<KubernetesObject>(&id)? } else { None };
    let untouched = live.filter(|live| live.observed.writers.iter().all(|it| it != KubernetesObject::MANAGER));
    if let Some(release) = untouched.and_then(|live| HelmRelease::owning(&live.spec.object)) {
        let remedy = "change it through that release. To move it here, annotate it helm.sh/resource-policy=keep, drop it \
                      from the chart and apply, and then remove its annotation meta.helm.sh/release-name";
        let finding = Finding::error(Code::NameTaken, format!("{} belongs to the Helm release {release}", wanted.at));
        cx.report(finding.about(&wanted.at).at(wanted.origin.clone()).remedy(remedy));
    }
    Ok(())
}

fn is_namespace(wanted: &Wanted) -> bool {
    wanted.at.kind == "Namespace"
}

impl Steps<'_> {
    fn objects(&self, phase: Phase) -> impl Iterator<Item = &Wanted> {
        self.0.iter().filter(move |step| step.phase == phase).flat_map(|step| match &step.work {
            Work::Objects(objects) => objects.as_slice(),
            Work::Release(_) | Work::Command(..) => &[],
        })
    }

    fn refuse_twins(&self, cx: &Observed<'_>) -> Result<(), Stop> {
        let all: Vec<&Wanted> = self.objects(Phase::BeforeNodes).chain(self.objects(Phase::AfterNodes)).collect();
        for (position, wanted) in all.iter().enumerate() {
            let is_twin =
                |other: &&&Wanted| other.at.is(&wanted.at) && wanted.at.is(&other.at) || other.at == wanted.at;
            if let Some(first) = all.iter().take(position).find(|other| is_twin(other) || other.key() == wanted.key()) {
                let finding = Finding::error(Code::DuplicateEntry, format!("{} is in the manifests twice", wanted.at));
                let finding =
                    finding.at_labelled(first.origin.clone(), "here").at_labelled(wanted.origin.clone(), "and here");
                return cx.refuse(finding.remedy("keep one of the two"));
            }
        }
        Ok(())
    }

    /// The names of their charts, and the images of their DaemonSets.
    pub fn programs(&self) -> Vec<&str> {
        let objects = self.objects(Phase::BeforeNodes).chain(self.objects(Phase::AfterNodes));
        let containers =
            objects.filter_map(|it| it.object.object["spec"]["template"]["spec"]["containers"].as_array()).flatten();
        let charts = self.0.iter().filter_map(|step| Some(step.spec.helm.as_ref()?.chart.as_str()));
        containers.filter_map(|container| container["image"].as_str()).chain(charts).collect()
    }

    /// Returns the last step.
    pub fn before_nodes(&self, cx: &mut Planner<'_>) -> Result<Key, Stop> {
        // Other sections may need a namespace before there are nodes.
        for namespace in self.objects(Phase::AfterNodes).filter(|it| is_namespace(it)) {
            objects::want(cx, namespace);
        }
        let mut sequence = Sequence::after(vec![cni::read_back()]);
        self.expand(cx, Phase::BeforeNodes, &mut sequence)?;
        cx.required(sequence.last.pop(), "the last step")
    }

    /// They follow the objects that other sections want, such as service accounts.
    pub fn after_nodes(&self, cx: &mut Planner<'_>, sequence: &mut Sequence) -> Result<(), Stop> {
        if self.0.iter().any(|step| step.phase == Phase::AfterNodes) || cx.spec.flux().is_some() {
            sequence.last.extend(cx.wanted_so_far::<KubernetesObject>().into_iter().map(|(key, _)| key));
        }
        self.expand(cx, Phase::AfterNodes, sequence).and(flux::expand(cx, sequence))
    }

    fn expand(&self, cx: &mut Planner<'_>, phase: Phase, sequence: &mut Sequence) -> Result<(), Stop> {
        // Every step gets to ask its questions.
        let mut complete = Ok(());
        for step in self.0.iter().filter(|step| step.phase == phase) {
            complete = complete.and(step.expand(cx, sequence));
            for key in sequence.last.iter().filter(|_| phase == Phase::BeforeNodes) {
                cx.entry(key).into_iter().for_each(|entry| _ = entry.before(&gates::configured()));
            }
        }
        complete
    }
}

impl ReadStep<'_> {
    fn expand(&self, cx: &mut Planner<'_>, sequence: &mut Sequence) -> Result<(), Stop> {
        let (timeout, waits) = (self.spec.timeout.unwrap_or(Timeout::USUAL), self.phase == Phase::AfterNodes);
        match &self.work {
            Work::Command(name, command) => {
                let key = command::want(cx, name.clone(), command.clone(), timeout, &self.path.key("command"));
                key.into_iter().for_each(|key| sequence.push(cx, key));
                Ok(())
            }
            Work::Objects(objects) => self.expand_objects(cx, objects, sequence, waits.then_some(timeout)),
            Work::Release(release) => {
                let origin = self.path.key("helm");
                releases::want(cx, release.clone(), sequence, &origin)?;
                if waits {
                    releases::await_ready(cx, &release.id(), timeout, sequence, &origin)?;
                }
                for late in addon::waiting_for(cx, &release.chart.name) {
                    let entry = cx.entry(&Key::of::<Addon>(late));
                    entry
                        .into_iter()
                        .for_each(|entry| _ = sequence.last.iter().fold(entry, |it, key| it.after_if_planned(key)));
                }
                Ok(())
            }
        }
    }

    fn expand_objects(
        &self,
        cx: &mut Planner<'_>,
        all: &[Wanted],
        sequence: &mut Sequence,
        timeout: Option<Timeout>,
    ) -> Result<(), Stop> {
        let file = self.spec.manifest.clone().unwrap_or_default();
        let name = self.spec.name.as_ref().map_or(file.clone(), |name| format!("{name} ({file})"));
        let (mut complete, mut is_ready) = (Ok(()), true);
        for wanted in all {
            cx.secrets.add_manifest(wanted.object.object.clone());
            objects::note_kind(cx, &wanted.at.api_version, &wanted.at.kind);
            let is_new = objects::want(cx, wanted).note(format!("from {name}")).action().is_some();
            complete = complete.and(preview::show(cx, wanted, sequence.has_changes)).and(refuse_if_helms(cx, wanted));
            if timeout.is_some() && is_namespace(wanted) {
                sequence.has_changes |= is_new;
            } else {
                sequence.push(cx, wanted.key());
            }
            if timeout.is_some() && cx.kubernetes() == Kubernetes::Up {
                let live = cx.get::<KubernetesObject>(&KubernetesObject::id_of(&wanted.at));
                is_ready &= live.is_ok_and(|live| Unready::of(&wanted.at, live.map(|it| &it.spec.object)).is_none());
            }
        }
        if let Some(timeout) = timeout {
            let (objects, keys): (_, Vec<_>) = all.iter().map(|wanted| (wanted.at.clone(), wanted.key())).unzip();
            let earlier = sequence.last.clone();
            let task = AwaitReady { what: format!("the objects of {name}"), release: None, objects, timeout };
            sequence.wait(cx, task, (&keys, is_ready), &self.path.key("manifest"));
            sequence.last.extend(earlier);
        }
        complete
    }
}
