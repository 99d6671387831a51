//! What else the judge refuses, what accepting it changes, and the bar that an unfinished run leaves.

use eksact_model::kubernetes::ListObjects;
use eksact_model::resources::addons::{Addon, AddonSchema, GetAddonSchema};
use eksact_model::resources::cluster::{AutoMode, Cluster};
use eksact_model::resources::identity::PodIdentityAssociation;
use eksact_model::workloads::{ReadWorkloads, StoredBaseline, WorkloadId};
use eksact_model::{Code, Fault, FaultClass, Live, Status};
use eksact_plan::ImpactOutcome::{Interrupted, LosesData, Moves, Stranded};
use eksact_plan::{Options, Plan};
use serde_json::{Value, json};

use crate::running::{App, HOSTNAME, JOBS, WEB, ZONE, app, has, outcome, reason, refusals};
use crate::scenario::Scenario;

fn live(file: &str) -> Scenario {
    Scenario::new("live", file)
}

fn rolled() -> Scenario {
    live("volume-size")
}

fn accepting(names: &[&str]) -> Options {
    Options { accept: names.iter().map(|name| name.parse().unwrap()).collect(), ..Options::default() }
}

fn id(name: &str) -> WorkloadId {
    WorkloadId { namespace: "default".into(), name: name.into(), kind: "StatefulSet".into() }
}

#[test]
fn each_kind_of_workload_has_its_outcome() {
    let job = app("job", &WEB).kind("Job").spec(json!({"restartPolicy": "Never"}));
    let scratch = app("many", &WEB).spec(json!({"volumes": [{"name": "cache", "emptyDir": {}}]}));
    let expendable = json!({"metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": "true"}}});
    let (bare, spare) = (app("bare", &WEB[..1]).kind("Pod"), app("spare", &WEB[..1]).kind("Pod").pod(expendable));
    let plan = with_job(json!({"backoffLimit": 6})).running([scratch, app("one", &WEB[..1]), job, bare, spare]).plan();
    let outcomes = ["many", "one", "job", "bare", "spare"].map(|name| outcome(&plan, name).unwrap());
    assert_eq!(outcomes, [Moves, Interrupted, Interrupted, Stranded, Interrupted]);
    assert_eq!(refusals(&plan), ["pod-not-recreated:default/bare"]);
    assert!(reason(&plan, "many").contains("emptyDir cache") && has(&plan, Code::EmptyDirLost));
}

#[test]
fn data_on_a_nodes_disk_is_refused_whether_or_not_a_pod_has_it_now() {
    let folder = |name, path: &str, read_only: bool| {
        let mounts = json!([{"volumeMounts": [{"name": "d", "readOnly": read_only}]}]);
        app(name, &WEB).spec(json!({"containers": mounts, "volumes": [{"name": "d", "hostPath": {"path": path}}]}))
    };
    let apps =
        [folder("writes", "/mnt/db", false), folder("reads", "/mnt/db", true), folder("logs", "/var/log/app", false)];
    let volumes = rolled().with_volume("used", HOSTNAME, WEB[0]).with_volume("idle", HOSTNAME, JOBS[0]);
    let plan = volumes.running(apps).running([app("db", &WEB[..1]).claiming("used")]).plan();
    assert_eq!(refusals(&plan), ["db", "writes", "idle"].map(|name| format!("local-data-lost:default/{name}")));
    assert_eq!([outcome(&plan, "db"), outcome(&plan, "idle")], [Some(LosesData); 2]);
}

#[test]
fn an_annotation_forbids_eviction_until_it_is_accepted() {
    for annotation in
        [("cluster-autoscaler.kubernetes.io/safe-to-evict", "false"), ("karpenter.sh/do-not-disrupt", "true")]
    {
        let shop = || app("shop", &WEB).pod(json!({"metadata": {"annotations": {annotation.0: annotation.1}}}));
        assert_eq!(refusals(&rolled().running([shop()]).plan()), ["eviction-forbidden:default/shop"]);
        let plan = rolled().running([shop()]).with_options(accepting(&["eviction-forbidden:default/shop"])).plan();
        assert!(refusals(&plan).is_empty() && plan.drain_terms.unprotected.contains(&id("shop")));
    }
}

#[test]
fn a_budget_that_allows_nothing_or_a_second_one_blocks_the_drain() {
    let shop = || rolled().running([app("shop", &WEB)]);
    assert_eq!(refusals(&shop().with_budget("all", "shop", 2, 2).plan()), ["budget-blocks-drain:default/all"]);
    let twice = shop().with_budget("one", "shop", 1, 2).with_budget("two", "shop", 1, 2);
    assert_eq!(refusals(&twice.plan()), ["budget-blocks-drain:default/two"]);
}

#[test]
fn accepting_a_whole_code_loosens_only_the_guards_of_what_was_found() {
    let lost = app("lost", &WEB).spec(json!({"nodeSelector": {"no": "such"}}));
    let scenario = rolled().running([lost, app("shop", &WEB)]).with_budget("shop", "shop", 1, 2);
    let plan = scenario.with_options(accepting(&["workload-stranded", "budget-blocks-drain"])).plan();
    assert!(refusals(&plan).is_empty() && plan.drain_terms.budgets.is_empty());
    assert_eq!(Vec::from_iter(&plan.drain_terms.given_up), [&id("lost")]);
    assert_eq!(["lost", "shop"].map(|name| plan.baseline.as_ref().unwrap().had(&id(name))), [0, 2]);
}

fn crashing(name: &'static str, nodes: &[&'static str]) -> App {
    let waiting = json!([{"state": {"waiting": {"reason": "CrashLoopBackOff"}}}]);
    app(name, nodes).pod(json!({"status": {"conditions": [], "containerStatuses": waiting}}))
}

#[test]
fn an_application_that_was_broken_before_stops_nothing_unless_its_last_ready_pod_would_go() {
    let plan = rolled().running([crashing("broken", &WEB)]).plan();
    assert_eq!((refusals(&plan), plan.baseline.unwrap().had(&id("broken"))), (Vec::new(), 0));
    let ailing = rolled().running([app("shop", &WEB[..1]).wanting(2), crashing("shop", &WEB[1..]).wanting(0)]);
    assert_eq!(refusals(&ailing.plan()), ["workload-interrupted:default/shop"]);
}

/// As a run leaves it that began with every workload well.
fn after_a_run(scenario: Scenario) -> Scenario {
    let first = rolled().running([app("shop", &WEB)]).plan();
    scenario.with_baseline(&first.remember.baseline.unwrap())
}

#[test]
fn running_again_holds_a_workload_to_what_it_had_before_the_first_run() {
    let bar = |plan: &Plan| plan.baseline.as_ref().unwrap().had(&id("shop"));
    let short = || rolled().running([app("shop", &WEB).wanting(3), crashing("shop", &JOBS[..1]).wanting(0)]);
    assert_eq!(bar(&short().plan()), 2);
    let again = after_a_run(short()).plan();
    assert!(
        bar(&again) == 3 && has(&again, Code::WorkloadDegraded) && again.drain_terms.recovering.contains(&id("shop"))
    );
    assert_eq!(bar(&after_a_run(short()).with_options(accepting(&["workload-degraded:default/shop"])).plan()), 2);
}

#[test]
fn a_stored_baseline_of_the_first_format_is_read() {
    let sample = include_str!("../../../../tests/product/stored/1/baseline.json");
    let stored: StoredBaseline = serde_json::from_str(sample).unwrap();
    let first = rolled().running([app("shop", &WEB).wanting(3)]).plan();
    assert_eq!(first.remember.baseline.unwrap(), sample.trim());
    assert_eq!(stored.short.into_values().collect::<Vec<_>>(), [2]);
}

#[test]
fn a_daemon_set_that_would_run_nowhere_is_stranded_and_a_cni_cuts_its_nodes_off() {
    let agent = || app("agent", &WEB).kind("DaemonSet").on_web();
    assert_eq!(refusals(&live("labels").running([agent()]).plan()), ["workload-stranded:default/agent"]);
    let cni = agent().spec(json!({"volumes": [{"name": "d", "hostPath": {"path": "/etc/cni/net.d"}}]}));
    assert!(refusals(&live("labels").running([cni]).plan()).contains(&"nodes-cut-off:web".to_owned()));
}

#[test]
fn a_cluster_with_no_application_may_lose_its_last_node() {
    let emptied = || {
        let file = live("without-jobs")
            .replacing("minSize: 1, desiredCapacity: 2, maxSize: 4", "minSize: 0, desiredCapacity: 0");
        file.with_options(Options { prune: true, ..Options::default() })
    };
    assert_eq!(refusals(&emptied().plan()), [""; 0]);
    assert!(
        refusals(&emptied().running([app("shop", &WEB)]).plan())
            .contains(&"workload-stranded:kube-system/coredns".to_owned())
    );
}

#[test]
fn what_cannot_be_read_is_unknown_and_nothing_is_ended_blind() {
    let denied = Fault::kubernetes(FaultClass::Denied, "list Pod", "forbidden");
    let unread = |file| live(file).with_answer(ReadWorkloads::default(), Err(denied.clone())).plan();
    let plan = unread("tags");
    assert!(refusals(&plan).is_empty() && plan.impact_unknown.is_some_and(|why| why.contains("forbidden")));
    assert!(unread("sizes").has_errors());

    let aws_only = |file| live(file).with_options(Options { aws_only: true, ..Options::default() }).plan();
    let plan = aws_only("sizes");
    assert_eq!((refusals(&plan), plan.impact_unknown.is_some()), (vec!["drain-skipped:web".to_owned()], true));
}

fn pruning(file: Scenario) -> Scenario {
    file.with_options(Options { prune: true, ..Options::default() })
}

#[test]
fn a_storage_driver_stays_while_a_volume_is_bound() {
    let with_driver = || {
        let file =
            live("applied").replacing("nodeGroups:\n  - {name: jobs", "addons: []\nnodeGroups:\n  - {name: jobs");
        let name = "aws-ebs-csi-driver";
        let offers = eksact_model::resources::addons::ListAddonVersions {
            name: name.into(),
            kubernetes: "1.32".parse().unwrap(),
        };
        pruning(file).with_answer(offers, Ok(Vec::new())).with_listing::<Addon>(|addons| {
            let mut driver = addons[0].clone();
            (driver.id, driver.spec.name) = (name.into(), name.into());
            driver.tags.insert("eksact.dev/key".into(), format!("addon/{name}"));
            addons.push(driver);
        })
    };
    assert_eq!(refusals(&with_driver().plan()), [""; 0]);
    let plan =
        with_driver().with_volume("data", ZONE, "us-west-2a").running([app("db", &WEB[..1]).claiming("data")]).plan();
    assert_eq!(
        (refusals(&plan), outcome(&plan, "db")),
        (vec!["addon-in-use:aws-ebs-csi-driver".to_owned()], Some(Interrupted))
    );
}

#[test]
fn an_association_stays_while_pods_run_as_its_account() {
    let with_association = || {
        let mut tags = Default::default();
        let file = live("applied").replacing(
            "nodeGroups:\n  - {name: jobs",
            "iam: {podIdentityAssociations: []}\nnodeGroups:\n  - {name: jobs",
        );
        let file = pruning(file).with_listing::<Addon>(|addons| tags = addons[0].tags.clone());
        tags.insert("eksact.dev/key".into(), "pod-identity-association/default/shop".into());
        let spec = json!({"namespace": "default", "serviceAccount": "shop", "role": "arn:aws:iam::1:role/shop", "disableSessionTags": false, "tags": tags});
        let (spec, id) = (crate::running::typed(spec), "default/shop".to_owned());
        let live = Live { id, spec, observed: Default::default(), tags, status: Status::Ready };
        file.with_listing::<PodIdentityAssociation>(|all| all.push(live))
    };
    assert_eq!(refusals(&with_association().running([app("other", &WEB)]).plan()), [""; 0]);
    let user = app("shop", &WEB).spec(json!({"serviceAccountName": "shop"}));
    let nightly = app("nightly", &[]).kind("CronJob").spec(json!({"serviceAccountName": "shop"}));
    for user in [user, nightly] {
        assert_eq!(refusals(&with_association().running([user]).plan()), ["credentials-in-use:default/shop"]);
    }
}

#[test]
fn an_add_ons_values_may_not_take_it_off_the_nodes() {
    let with = |addon: &str, tier: &str| {
        let rule = json!({"key": "tier", "operator": "In", "values": [tier]});
        let required = json!({"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [{"matchExpressions": [rule]}]}});
        refusals(&with_values(live("applied"), addon, json!({"affinity": {"nodeAffinity": required}})).plan())
    };
    assert_eq!(with("vpc-cni", "front"), ["nodes-cut-off:jobs"]);
    assert_eq!(with("coredns", "front"), [""; 0]);
    assert_eq!(with("coredns", "none"), ["addon-cannot-run:coredns"]);
}

/// The live cluster, whose file gives the add-on these values.
fn with_values(scenario: Scenario, addon: &str, values: Value) -> Scenario {
    let entry = json!({"name": addon, "configurationValues": values.to_string()});
    let mut version = String::new();
    scenario
        .replacing("nodeGroups:\n  - {name: jobs", &format!("addons: [{entry}]\nnodeGroups:\n  - {{name: jobs"))
        .with_listing::<Addon>(|all| version = all.iter().find(|it| it.id == addon).unwrap().spec.version.clone())
        .with_answer(GetAddonSchema { name: addon.into(), version }, Ok(AddonSchema::default()))
}

#[test]
fn dns_is_not_scaled_to_zero_even_before_there_is_an_application() {
    let plan = with_values(live("applied"), "coredns", json!({"replicaCount": 0})).plan();
    assert_eq!(refusals(&plan), ["addon-in-use:coredns"]);
}

#[test]
fn a_budget_that_keeps_no_pod_ready_is_refused_only_where_eks_evicts() {
    let with = |file| refusals(&live(file).running([app("shop", &WEB)]).with_budget("lax", "shop", 0, 2).plan());
    assert_eq!(with("volume-size"), ["workload-interrupted:default/shop"]);
    assert_eq!(with("instance-types"), [""; 0]);
}

fn with_job(spec: Value) -> Scenario {
    let job = json!({"metadata": {"namespace": "default", "name": "job"}, "spec": spec, "status": {"failed": 1}});
    rolled().with_answer(ListObjects::all("batch/v1", "Job"), Ok(vec![job]))
}

#[test]
fn a_job_with_no_retry_left_for_its_evicted_pods_is_refused() {
    let job = || app("job", &WEB).kind("Job").spec(json!({"restartPolicy": "Never"}));
    let with = |spec| refusals(&with_job(spec).running([job()]).plan());
    let rule = json!({"action": "Ignore", "onPodConditions": [{"type": "DisruptionTarget"}]});
    assert_eq!(with(json!({"backoffLimit": 2})), ["pod-not-recreated:default/job"]);
    assert_eq!(with(json!({"backoffLimit": 3})), [""; 0]);
    assert_eq!(with(json!({"backoffLimit": 0, "podFailurePolicy": {"rules": [rule]}})), [""; 0]);
}

#[test]
fn a_daemon_sets_data_is_refused_and_an_agents_state_is_not() {
    let with = |path: &str| {
        let volume = json!({"name": "d", "hostPath": {"path": path}});
        let spec = json!({"containers": [{"volumeMounts": [{"name": "d"}]}], "volumes": [volume]});
        rolled().running([app("store", &WEB).kind("DaemonSet").spec(spec)])
    };
    let refused = ["local-data-lost:default/store"];
    assert_eq!(refusals(&with("/mnt/store").plan()), refused);
    assert_eq!(refusals(&with("/var/lib/store").plan()), [""; 0]);
    assert_eq!(refusals(&with("/var/lib/store").with_budget("store", "store", 1, 2).plan()), refused);
}

#[test]
fn a_daemon_set_is_not_taken_below_its_budget() {
    let rule = json!({"key": "tier", "operator": "In", "values": ["front"]});
    let other = json!({"key": HOSTNAME, "operator": "In", "values": [JOBS[0]]});
    let terms = json!({"nodeSelectorTerms": [{"matchExpressions": [rule]}, {"matchExpressions": [other]}]});
    let spec = json!({"affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}}});
    let with = |needed| {
        let agent = app("agent", &[WEB[0], WEB[1], JOBS[0]]).kind("DaemonSet").spec(spec.clone());
        let file = live("applied").replacing("tier: front", "tier: back");
        refusals(&file.running([agent]).with_budget("agent", "agent", needed, 3).plan())
    };
    assert_eq!((with(2), with(1)), (vec!["workload-stranded:default/agent".to_owned()], Vec::new()));
}

#[test]
fn a_label_may_not_bring_a_daemon_set_that_preempts_pods() {
    let with = |cpu: &str, class: &str| {
        let spec = json!({"nodeSelector": {"watched": "yes"}, "priorityClassName": class});
        let agent = app("agent", &[]).kind("DaemonSet").spec(spec).requesting(json!({"cpu": cpu}));
        let file = live("applied").replacing("tier: front", "tier: front, watched: \"yes\"");
        let plan = file.running([agent, app("shop", &WEB).requesting(json!({"cpu": "1"}))]).plan();
        refusals(&plan).contains(&"workload-interrupted:default/shop".to_owned())
    };
    assert_eq!([with("1", "high"), with("100m", "high"), with("1", "")], [true, false, false]);
}

#[test]
fn auto_mode_stays_on_while_it_has_load_balancers_or_volumes() {
    let named = |name: &str, spec: Value| json!({"metadata": {"namespace": "shop", "name": name}, "spec": spec});
    let balancer = |name, class: &str| named(name, json!({"type": "LoadBalancer", "loadBalancerClass": class}));
    let services = vec![balancer("auto", "eks.amazonaws.com/nlb"), balancer("other", "service.k8s.aws/nlb")];
    let ingresses = ["alb", "nginx"].map(|class| named(class, json!({"ingressClassName": class})));
    let class = named("alb", json!({"controller": "eks.amazonaws.com/alb"}));
    let volume = json!({
        "metadata": {"name": "data"},
        "spec": {"claimRef": {"namespace": "shop", "name": "data"}, "csi": {"driver": "ebs.csi.eks.amazonaws.com"}},
        "status": {"phase": "Bound"},
    });
    let plan = live("applied")
        .replacing("vpc:", "autoModeConfig: {enabled: false}\nvpc:")
        .with_listing::<Cluster>(|all| {
            all[0].spec.features.auto_mode = Some(AutoMode { enabled: true, ..AutoMode::default() })
        })
        .with_answer(ListObjects::all("v1", "Service"), Ok(services))
        .with_answer(ListObjects::all("networking.k8s.io/v1", "Ingress"), Ok(ingresses.into()))
        .with_answer(ListObjects::all("networking.k8s.io/v1", "IngressClass"), Ok(vec![class]))
        .with_cluster(|cluster| cluster.volumes.push(crate::running::typed(volume)))
        .plan();
    assert_eq!(refusals(&plan), ["pods-unreachable:shop/auto", "pods-unreachable:shop/alb", "addon-in-use:auto-mode"]);
}

#[test]
fn each_way_of_taking_pods_off_nodes_waits_for_a_second_look() {
    let guarded = |case| {
        let steps = live(case).plan().steps;
        let kinds = steps.iter().filter(|step| step.takes_away()).map(|step| step.key.kind().to_owned());
        kinds.collect::<Vec<_>>()
    };
    assert_eq!(guarded("self-managed-roll-of-two"), ["roll"]);
    assert_eq!(guarded("volume-size"), ["roll", "node-group"]);
    assert_eq!(guarded("instance-types"), ["drain", "drain"]);
    assert_eq!(guarded("scale-down"), ["shrink"]);
    assert_eq!(guarded("scale-up"), [""; 0]);
}

#[test]
fn a_second_look_that_cannot_read_the_cluster_objects() {
    let running = rolled().plan();
    assert_eq!(running.objection_to(&running), None);
    assert!(live("objects-denied").plan().objection_to(&running).is_some());
}

#[test]
fn a_second_look_that_stops_before_it_judges_objects() {
    let stopped = Scenario::new("site", "group-of-an-unknown-type").plan();
    assert!(stopped.objection_to(&rolled().plan()).unwrap().contains("has no instance type m5.huge"));
}
