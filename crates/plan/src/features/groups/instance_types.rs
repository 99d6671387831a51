//! Which instance types a group has, and whether they can do what the group asks.

use eksact_model::resources::nodes::{DescribeInstanceTypes, FindInstanceTypes, InstanceType, TemplateVersion};
use eksact_model::spec::{CpuArchitecture, InstanceSelector, ListedGroup, NodeGroup};
use eksact_model::{Code, Finding};
use regex::Regex;

use crate::resolved::cluster::is_ipv6;
use crate::resolved::generations::Generation;
use crate::{Observed, Planner, Stop};

/// eksctl's default.
const DEFAULT_TYPE: &str = "m5.large";

/// The field that names the types, and the names.
fn stated(spec: &NodeGroup) -> Option<(&'static str, Vec<String>)> {
    let mixed = spec.instances_distribution.as_ref().and_then(|mix| mix.instance_types.clone());
    let fields = [
        ("instancesDistribution.instanceTypes", mixed),
        ("instanceTypes", spec.instance_types.clone()),
        ("instanceType", spec.instance_type.clone().map(|name| vec![name])),
    ];
    fields.into_iter().find_map(|(field, names)| Some((field, names.filter(|names| !names.is_empty())?)))
}

/// The field to point at when the types are at fault.
pub(super) fn field(spec: &NodeGroup) -> &'static str {
    match stated(spec) {
        Some((field, _)) => field,
        None if spec.instance_selector.is_some() => "instanceSelector",
        None => "instanceType",
    }
}

/// Gives the types that the group most likely has, once they have been read.
pub(super) fn ask_early<'a>(cx: &Observed<'a>, spec: &NodeGroup) -> Option<&'a [InstanceType]> {
    if spec.instance_selector.is_some() {
        return None;
    }
    let names = stated(spec).map_or_else(|| vec![DEFAULT_TYPE.to_owned()], |(_, names)| names);
    cx.facts.ask(DescribeInstanceTypes(names)).ok().map(Vec::as_slice)
}

pub(super) fn resolve(
    cx: &Planner<'_>,
    group: &ListedGroup<'_>,
    own_template: Option<&TemplateVersion>,
    basis: Option<&Generation<'_>>,
) -> Result<Vec<InstanceType>, Stop> {
    let spec = group.spec;
    let in_template = own_template.and_then(|template| template.data.instance_type.clone());
    if let Some(name) = in_template.as_ref().filter(|_| stated(spec).is_some() || spec.instance_selector.is_some()) {
        let finding = Finding::error(
            Code::ConflictingFields,
            format!("the launch template already sets the instance type {name}"),
        )
        .about(&group.spec.name);
        return cx.refuse(finding.at(group.path.field(field(spec))).remedy("set the type in one place only"));
    }
    let types = match &spec.instance_selector {
        Some(selector) => select(cx, group, selector, basis)?,
        None => {
            let single = || vec![in_template.unwrap_or_else(|| DEFAULT_TYPE.to_owned())];
            describe(cx, group, stated(spec).map_or_else(single, |(_, names)| names))?
        }
    };
    check(cx, group, &types)?;
    Ok(types)
}

fn describe(cx: &Observed<'_>, group: &ListedGroup<'_>, names: Vec<String>) -> Result<Vec<InstanceType>, Stop> {
    let known = cx.ask(DescribeInstanceTypes(names.clone()))?;
    let find = |name: &String| known.iter().find(|known| known.name == *name).cloned();
    let unknown: Vec<&str> = names.iter().filter(|name| find(name).is_none()).map(String::as_str).collect();
    if !unknown.is_empty() {
        let region = &cx.scope.region;
        let finding = Finding::error(Code::NotOffered, format!("{region} has no instance type {}", unknown.join(", ")))
            .about(&group.spec.name);
        let remedy = format!("choose from: aws ec2 describe-instance-type-offerings --region {region}");
        return cx.refuse(finding.at(group.path.field(field(group.spec))).remedy(remedy));
    }
    Ok(names.iter().filter_map(find).collect())
}

/// eksctl's limit, and that of an Auto Scaling group's overrides.
const MOST_SELECTED: usize = 40;
/// eks:CreateNodegroup
const MOST_MANAGED: usize = 20;

fn select(
    cx: &Planner<'_>,
    group: &ListedGroup<'_>,
    selector: &InstanceSelector,
    basis: Option<&Generation<'_>>,
) -> Result<Vec<InstanceType>, Stop> {
    // The offline check has reported a pattern that does not compile.
    let pattern = |text: &Option<String>| text.as_deref().and_then(|text| Regex::new(text).ok());
    let (allow, deny) = (pattern(&selector.allow), pattern(&selector.deny));
    let needs_nitro = is_ipv6(cx);
    let fits = |known: &&InstanceType| {
        (known.nitro || !needs_nitro)
            && known.arm == (selector.cpu_architecture == Some(CpuArchitecture::Arm64))
            && known.gpus == selector.gpus.unwrap_or(0)
            && known.neuron_devices == selector.neuron_devices.unwrap_or(0)
            && allow.as_ref().is_none_or(|allow| allow.is_match(&known.name))
            && deny.as_ref().is_none_or(|deny| !deny.is_match(&known.name))
    };
    let found = cx.ask(FindInstanceTypes { vcpus: selector.vcpus, memory_mib: selector.memory_mib() })?;
    let mut types: Vec<InstanceType> = found.iter().filter(fits).cloned().collect();
    types.sort_by(|a, b| a.name.cmp(&b.name));

    // A group keeps its types while they all fit, so that AWS launching another does not replace its nodes.
    let live = basis.map(Generation::instance_types).unwrap_or_default();
    let kept: Option<Vec<_>> =
        live.iter().map(|name| types.iter().find(|known| known.name == *name).cloned()).collect();
    if let Some(kept) = kept.filter(|kept| !kept.is_empty()) {
        return Ok(kept);
    }
    let finding = match types.len() {
        0 => Finding::error(Code::NotOffered, format!("no instance type in {} fits the selector", cx.scope.region))
            .about(&group.spec.name)
            .remedy("amounts must match exactly; change one, or leave it out"),
        count if count > MOST_SELECTED => Finding::error(
            Code::LimitExceeded,
            format!("{count} instance types fit the selector, and it may select at most {MOST_SELECTED}"),
        )
        .about(&group.spec.name)
        .remedy("narrow it with vCPUs, memory, allow or deny"),
        count if count > MOST_MANAGED && group.managed => {
            let message = format!(
                "{count} instance types fit the selector, and EKS takes {MOST_MANAGED}: those of the newest generations"
            );
            cx.report(
                Finding::note(Code::LimitExceeded, message)
                    .about(&group.spec.name)
                    .at(group.path.key("instanceSelector")),
            );
            // A name has its generation as its first digit.
            types.sort_by_key(|known| std::cmp::Reverse(known.name.chars().find(char::is_ascii_digit)));
            types.truncate(MOST_MANAGED);
            types.sort_by(|a, b| a.name.cmp(&b.name));
            return Ok(types);
        }
        _ => return Ok(types),
    };
    cx.refuse(finding.at(group.path.key("instanceSelector")))
}

fn check(cx: &Observed<'_>, group: &ListedGroup<'_>, types: &[InstanceType]) -> Result<(), Stop> {
    let spec = group.spec;
    let first = |test: fn(&InstanceType) -> bool| types.iter().find(|known| test(known)).map(|known| &known.name);
    let (problem, field, remedy) = if let (Some(arm), Some(x86)) = (first(|t| t.arm), first(|t| !t.arm)) {
        (format!("{arm} is Arm and {x86} is x86, and a group has one image"), field(spec), "make a group for each")
    } else if let (Some(gpu), Some(neuron)) = (first(|t| t.nvidia), first(|t| t.neuron_devices > 0)) {
        (format!("{gpu} needs the NVIDIA image and {neuron} the Neuron one"), field(spec), "make a group for each")
    } else if let (Some(true), Some(name)) = (spec.efa_enabled, first(|t| t.efa_interfaces == 0)) {
        (format!("{name} has no Elastic Fabric Adapter"), "efaEnabled", "choose a type that has one")
    } else if let (Some(_), Some(name)) = (spec.cpu_credits, first(|t| !t.burstable)) {
        (format!("{name} is not burstable, so it has no CPU credits"), "cpuCredits", "remove it, or use a T type")
    } else if spec.instance_market_options.is_some() && types.len() > 1 {
        ("a Capacity Block is for one instance type".to_owned(), field(spec), "name only the block's type")
    } else {
        return Ok(());
    };
    cx.refuse(
        Finding::error(Code::ConflictingFields, problem)
            .about(&group.spec.name)
            .at(group.path.field(field))
            .remedy(remedy),
    )
}
