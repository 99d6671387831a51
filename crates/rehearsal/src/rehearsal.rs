//! The stages of a rehearsal, in order.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use eksact::unstable::snapshot::{self, OfflinePlan, Snapshot};
use eksact::unstable::spec::ClusterConfig;
use eksact::unstable::spec_of;
use eksact::{Cancellation, Client, Config, ErrorKind, Goal, Plan, PlanOptions, RunOptions};
use eksact_model::{Acceptance, Accepted, Code};
use eksact_sandbox::Throwaway;
use eksact_sandbox::rehearsal::Witness;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};

use crate::mirror::Mirror;
use crate::stand_ins::{self, StandIns};
use crate::untested::Untested;
use crate::{Error, FileError, Progress, Report, Scenario, Start, sandbox};

/// How the change is made.
pub struct Options {
    /// As [`PlanOptions::prune`], for the new file.
    pub prune: bool,
    /// As for [`Goal::accepting`], for both files.
    pub accept: Vec<String>,
    pub drain_timeout: Duration,
    pub node_timeout: Duration,
    /// The user's environment. A file's commands get only a few of its variables.
    pub environment: BTreeMap<String, String>,
    pub cancellation: Cancellation,
}

/// Rehearses the scenario in a sandbox of its own, which is gone when this returns.
pub async fn rehearse(
    scenario: &Scenario,
    options: &Options,
    progress: UnboundedSender<Progress>,
) -> Result<Report, Error> {
    let is_change = !matches!(scenario.start, Start::Nothing);
    let (report, untested) = (Report::new(scenario.cluster.clone(), is_change), Untested::default());
    let mut rehearsal = Rehearsal { scenario, options, progress, report, untested };
    let (account, foreseen) = match &scenario.start {
        Start::Snapshot(snapshot) => match rehearsal.plan_offline(snapshot).await? {
            Some(foreseen) => (snapshot.caller().map(|caller| caller.account), Some(foreseen)),
            None => return Ok(rehearsal.report),
        },
        _ => (stand_ins::account_of(spec(&scenario.new)?), None),
    };
    let sandbox = tokio::select! {
        started = Throwaway::start(account) => started?,
        () = options.cancellation.cancelled() => return Err(Error::InterruptedAtStart),
    };
    let ran = rehearsal.run(&sandbox, foreseen).await;
    sandbox.discard().await;
    if options.cancellation.is_cancelled() {
        return Err(Error::Interrupted);
    }
    ran?;
    let of_file = spec(&scenario.new)?.accept.clone().into_iter().flatten();
    let accepted: Accepted = options.accept.iter().filter_map(|text| text.parse().ok()).chain(of_file).collect();
    Ok(Report { not_tested: rehearsal.untested.into_list(&accepted), ..rehearsal.report })
}

fn spec(file: &Config) -> Result<&ClusterConfig, Error> {
    Ok(spec_of(file).map_err(FileError::about(file))?)
}

/// A rehearsal that is under way.
struct Rehearsal<'a> {
    scenario: &'a Scenario,
    options: &'a Options,
    progress: UnboundedSender<Progress>,
    report: Report,
    untested: Untested,
}

/// What a snapshot says that the change will do.
struct Foreseen {
    plan: Plan,
    answers: std::sync::Arc<eksact_snapshot::Answers>,
}

impl Rehearsal<'_> {
    /// `None` if the plan is refused. It would be on the mirror too, so none is built.
    async fn plan_offline(&mut self, snapshot: &Snapshot) -> Result<Option<Foreseen>, Error> {
        let (new, client) = (&self.scenario.new, sandbox::offline_client());
        let planned = snapshot::plan(&client, snapshot.clone(), self.goal(new)?, self.plan_options(true));
        let OfflinePlan { plan, restored } = self.unless_cancelled(planned).await?.map_err(FileError::about(new))?;
        let Some(plan) = self.unless_refused(plan)? else { return Ok(None) };
        plan.check(&self.run_options()).map_err(FileError::about(new))?;
        Ok(Some(Foreseen { plan, answers: restored }))
    }

    async fn run(&mut self, sandbox: &Throwaway, foreseen: Option<Foreseen>) -> Result<(), Error> {
        sandbox::lift_limits(sandbox, &self.scenario.cluster.region).await?;
        let client = sandbox::client(sandbox, &self.options.environment);
        let mut stand_ins = StandIns::new(sandbox, self.scenario.cluster.clone());
        if let Some(foreseen) = foreseen {
            return self.run_on_mirror(sandbox, &client, &mut stand_ins, &foreseen).await;
        }
        let mut witness = None;
        if let Start::File(old) = &self.scenario.start {
            self.build(old, &client, &mut stand_ins).await?;
            witness = Some(self.start_workloads(sandbox).await?);
        }
        stand_ins.for_file(spec(&self.scenario.new)?, false).await?;
        self.apply(&client, &stand_ins, witness.as_ref(), None).await?;
        // A new cluster can take its workloads only now.
        if witness.is_none() && self.report.blocker.is_none() {
            witness = Some(self.start_workloads(sandbox).await?);
        }
        if let Some(witness) = witness {
            self.measure(&witness).await?;
            self.untested.never_ready(&self.report.workloads, None);
        }
        Ok(())
    }

    async fn run_on_mirror(
        &mut self,
        sandbox: &Throwaway,
        client: &Client,
        stand_ins: &mut StandIns<'_>,
        Foreseen { plan, answers }: &Foreseen,
    ) -> Result<(), Error> {
        let snapshot = &answers.snapshot;
        let [nodes, pods] = ["Node", "Pod"].map(|kind| snapshot.objects_of(kind).count());
        self.tell(Progress::Mirroring { nodes, pods });
        let api_versions: BTreeSet<String> =
            snapshot::objects_written(plan).into_iter().map(|at| at.api_version).collect();
        let mut mirror =
            self.unless_cancelled(Box::pin(Mirror::build(sandbox, client, answers, &api_versions))).await??;
        self.report.left_out = std::mem::take(&mut mirror.left_out);

        stand_ins.for_file(spec(&self.scenario.new)?, true).await?;
        self.apply(&mirror.client, stand_ins, Some(&mirror.witness), Some(plan)).await?;
        self.measure(&mirror.witness).await?;
        self.untested.never_ready(&self.report.workloads, Some(&mirror.ready));
        self.untested.moved_by_stand_ins(&self.report.workloads, snapshot);
        self.untested.admitted_unasked(&self.report.workloads, snapshot);
        let removes_nodes = self.report.nodes.iter().any(|group| group.removed > 0);
        self.untested.held_by_finalizers(&self.report.workloads, removes_nodes, snapshot);
        self.untested.on_drifting_nodes(&self.report.changes, snapshot);
        self.untested.only_noted(mirror.overlay.only_noted());
        Ok(())
    }

    /// Builds the cluster as it is before the change.
    async fn build(&self, old: &Config, client: &Client, stand_ins: &mut StandIns<'_>) -> Result<(), Error> {
        self.tell(Progress::Building(old.name().to_owned()));
        stand_ins.for_file(spec(old)?, false).await?;
        let cannot_build = |error| Error::CannotBuild(FileError::about(old)(error));
        let planned = client.plan(self.goal(old)?, self.plan_options(false));
        let plan = self.unless_cancelled(planned).await?.map_err(cannot_build)?;
        let outcome = stand_ins.with_federation(plan.run(&self.run_options(), drop)).await;
        outcome.error.map(cannot_build).map_or(Ok(()), Err)
    }

    /// Applies the manifests. If there is a change to come, counting starts once their pods have settled.
    async fn start_workloads(&mut self, sandbox: &Throwaway) -> Result<Witness, Error> {
        self.tell(Progress::StartingWorkloads(self.scenario.manifests.len()));
        let start = async {
            let witness = Witness::enter(&sandbox.running).await?;
            let left_out = witness.deploy(&self.scenario.manifests).await?;
            if self.report.is_change {
                witness.begin(&BTreeMap::new()).await?;
            }
            Ok::<_, Error>((witness, left_out))
        };
        let (witness, left_out) = self.unless_cancelled(start).await??;
        self.report.left_out = left_out;
        Ok(witness)
    }

    /// Applies the new file. A refused plan or a failed run goes in the report, and is not an `Err`.
    async fn apply(
        &mut self,
        client: &Client,
        stand_ins: &StandIns<'_>,
        witness: Option<&Witness>,
        foreseen: Option<&Plan>,
    ) -> Result<(), Error> {
        let new = &self.scenario.new;
        self.tell(Progress::Planning(new.name().to_owned()));
        self.report.stand_ins = stand_ins.made();
        let planned = self.unless_cancelled(client.plan(self.goal(new)?, self.plan_options(true))).await?;
        let Some(plan) = self.unless_refused(planned)? else { return Ok(()) };
        let mut shown = plan.clone();
        // In a mirror every access entry is new, so only the snapshot tells the creator's from someone else's.
        if let Some(foreseen) = foreseen {
            shown.unlisted.clone_from(&foreseen.unlisted);
        }
        self.tell(Progress::Planned(Box::new(shown)));
        self.report.estimate = foreseen.unwrap_or(&plan).estimate;
        foreseen.into_iter().for_each(|foreseen| self.untested.differences(foreseen, &plan));
        let options = self.run_options();
        plan.check(&options).map_err(FileError::about(new))?;

        let (sender, events) = unbounded_channel();
        witness.into_iter().for_each(Witness::restart_clock);
        self.tell(Progress::Running(events));
        let outcome = stand_ins.with_federation(plan.run(&options, move |event| drop(sender.send(event)))).await;
        self.report.changes = outcome.applied;
        self.report.undone = outcome.undone;
        self.report.blocker = outcome.error.map(FileError::about(new));
        Ok(())
    }

    /// Puts a refusal in the report.
    fn unless_refused(&mut self, planned: Result<Plan, eksact::Error>) -> Result<Option<Plan>, Error> {
        let error = match planned {
            Ok(plan) => return Ok(Some(plan)),
            Err(error) => FileError::about(&self.scenario.new)(error),
        };
        if error.error.kind() != ErrorKind::Refused {
            return Err(error.into());
        }
        error.error.refused_plan().into_iter().for_each(|plan| self.tell(Progress::Planned(Box::new(plan.clone()))));
        self.report.blocker = Some(error);
        Ok(None)
    }

    /// Notes what became of the nodes and the workloads.
    async fn measure(&mut self, witness: &Witness) -> Result<(), Error> {
        if self.report.blocker.is_some() {
            self.report.budgets = witness.exhausted_budgets().await?;
        }
        self.tell(Progress::Settling);
        let disturbance = self.unless_cancelled(witness.end()).await??;
        self.report.nodes = disturbance.nodes;
        self.report.workloads = disturbance.workloads;
        Ok(())
    }

    /// No plan has a finding that `not-tested` would overrule.
    fn goal(&self, file: &Config) -> Result<Goal, Error> {
        let is_for_plan = |text: &&String| !text.parse().is_ok_and(|it: Acceptance| it.code == Code::NotTested);
        let accept: Vec<String> = self.options.accept.iter().filter(is_for_plan).cloned().collect();
        Ok(Goal::apply(file).and_then(|goal| goal.accepting(&accept)).map_err(FileError::about(file))?)
    }

    fn plan_options(&self, is_new_file: bool) -> PlanOptions {
        let mut options = PlanOptions::default();
        options.prune = is_new_file && self.options.prune;
        options
    }

    fn run_options(&self) -> RunOptions {
        let mut options = RunOptions::default();
        options.drain_timeout = Some(self.options.drain_timeout);
        options.node_timeout = Some(self.options.node_timeout);
        options.allow_commands = self.scenario.allow_commands;
        options.cancellation = self.options.cancellation.clone();
        // The sandbox's quotas and permissions say nothing of the user's.
        options.skip_preflight = true;
        options
    }

    async fn unless_cancelled<T>(&self, work: impl Future<Output = T>) -> Result<T, Error> {
        tokio::select! {
            result = work => Ok(result),
            () = self.options.cancellation.cancelled() => Err(Error::Interrupted),
        }
    }

    /// The caller need not listen.
    fn tell(&self, progress: Progress) {
        let _ = self.progress.send(progress);
    }
}
