//! What a node does about each order and each ended run. No I/O happens here.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::keeper::StepOrder;
use crate::plan::Batch;
use crate::supervisor::Instruction;
use sluice_model::{
    Epoch, Job, NodeFacts, NodeTask, Order, Report, RunId, ScriptEnd, ScriptResult, Step, StepId, StepRef, Termination,
    Timestamp,
};

#[derive(Debug, PartialEq, Eq)]
pub enum Action {
    Start {
        job: Arc<Job>,
        batch: Option<Batch>,
    },
    OpenStep(Arc<Step>),
    Instruct(RunId, Instruction),
    /// Remove it from the spool folder.
    Discard(RunId),
    DiscardStep(StepRef),
    Report(Report),
    /// The order came from a controller that has been replaced: leave it, and look for its successor.
    Refuse {
        highest: Epoch,
    },
    Reconfigure,
    Shutdown,
    CheckHealth,
}

#[derive(Default)]
pub struct Ledger {
    epoch: Epoch,
    /// Each run from its launch until it is forgotten, with its end once it has one.
    runs: BTreeMap<RunId, Option<ScriptEnd>>,
    /// Likewise. One without an end belongs to a run without one.
    steps: BTreeMap<StepRef, Option<ScriptEnd>>,
}

impl Ledger {
    /// Starts from what an earlier daemon left.
    pub fn adopting(runs: impl IntoIterator<Item = RunId>, steps: impl IntoIterator<Item = StepRef>) -> Ledger {
        Ledger {
            runs: runs.into_iter().map(|run| (run, None)).collect(),
            steps: steps.into_iter().map(|step| (step, None)).collect(),
            ..Ledger::default()
        }
    }

    pub fn is_idle(&self) -> bool {
        self.runs.values().all(Option::is_some)
    }

    /// The first reports on a new connection.
    pub fn greeting(&self, node: String, facts: NodeFacts) -> Vec<Report> {
        let hello = Report::Hello {
            node,
            facts: facts.into(),
            runs: self.runs.keys().copied().collect(),
            steps: self.steps.keys().copied().collect(),
        };
        let steps = self.steps.iter().filter_map(|(&step, end)| Some(Report::StepEnded { step, end: end.clone()? }));
        let runs = self.runs.iter().filter_map(|(&run, end)| Some(Report::Ended { run, end: end.clone()? }));
        [hello].into_iter().chain(steps).chain(runs).collect()
    }

    pub fn open_steps(&self, run: RunId) -> Vec<StepRef> {
        let steps =
            self.steps.range(StepRef { run, step: StepId::Interactive }..).take_while(|(step, _)| step.run == run);
        steps.filter(|(_, end)| end.is_none()).map(|(&step, _)| step).collect()
    }

    /// Steps that have no end by now will never get one.
    pub fn ended(&mut self, run: RunId, end: ScriptEnd) -> Vec<Action> {
        let mut actions: Vec<_> =
            self.open_steps(run).into_iter().map(|step| self.step_ended(step, lost(end.at))).collect();
        self.runs.insert(run, Some(end.clone()));
        actions.push(Action::Report(Report::Ended { run, end }));
        actions
    }

    pub fn step_ended(&mut self, step: StepRef, end: ScriptEnd) -> Action {
        self.steps.insert(step, Some(end.clone()));
        Action::Report(Report::StepEnded { step, end })
    }

    pub fn obey(&mut self, order: Order, now: Timestamp) -> Vec<Action> {
        if order.epoch < self.epoch {
            return vec![Action::Refuse { highest: self.epoch }];
        }
        self.epoch = order.epoch;
        match order.task {
            NodeTask::Launch { job, script, environment } => self.launch(job, Some(Batch { script, environment }), now),
            NodeTask::Join(job) => self.launch(job, None, now),
            NodeTask::Terminate { run, cause } => self.terminate(run, cause, now),
            NodeTask::Signal { run, signal, scope } => self.instruct(run, Instruction::Signal(signal, scope)),
            NodeTask::Suspend(run) => self.instruct(run, Instruction::Suspend),
            NodeTask::Resume(run) => self.instruct(run, Instruction::Resume),
            NodeTask::Notify { run, message } => self.instruct(run, Instruction::Notify(message)),
            NodeTask::Forget(run) => self.forget(run, now),
            NodeTask::OpenStep(step) => self.open_step(step, now).into_iter().collect(),
            NodeTask::SignalStep { step, signal } => {
                self.instruct(step.run, Instruction::Step(step.step, StepOrder::Signal(signal)))
            }
            NodeTask::TerminateStep { step, cause } => vec![self.terminate_step(step, cause, now)],
            NodeTask::ForgetStep(step) if self.steps.get(&step) == Some(&None) => {
                vec![self.terminate_step(step, Termination::Orphaned, now)]
            }
            NodeTask::ForgetStep(step) => {
                self.steps.remove(&step).map(|_| Action::DiscardStep(step)).into_iter().collect()
            }
            NodeTask::Reconfigure => vec![Action::Reconfigure],
            NodeTask::CheckHealth => vec![Action::CheckHealth],
            NodeTask::Shutdown => vec![Action::Shutdown],
        }
    }

    fn launch(&mut self, job: Arc<Job>, batch: Option<Batch>, now: Timestamp) -> Vec<Action> {
        let run = job.run();
        match self.runs.range(run..).next().filter(|(known, _)| known.job == run.job) {
            Some((&known, end)) if known == run => end.clone().map_or(Vec::new(), |end| self.ended(run, end)),
            // A later attempt has overtaken it.
            Some(_) => self.ended(run, lost(now)),
            None => {
                let earlier = self.runs.range(..run).rev().take_while(|(known, _)| known.job == run.job);
                let stop = Instruction::Terminate(Termination::Requeued);
                let mut actions: Vec<_> = earlier.flat_map(|(&known, _)| self.instruct(known, stop.clone())).collect();
                actions.push(Action::Start { job, batch });
                self.runs.insert(run, None);
                actions
            }
        }
    }

    /// A run that never arrived is remembered as lost, so that a late launch cannot start it.
    fn terminate(&mut self, run: RunId, cause: Termination, now: Timestamp) -> Vec<Action> {
        match self.runs.get(&run).cloned().unwrap_or(Some(lost(now))) {
            None => vec![Action::Instruct(run, Instruction::Terminate(cause))],
            Some(end) => self.ended(run, end),
        }
    }

    fn forget(&mut self, run: RunId, now: Timestamp) -> Vec<Action> {
        // Nothing may go on running that the controller no longer counts.
        if self.is_running(run) {
            return self.terminate(run, Termination::Orphaned, now);
        }
        self.steps.retain(|step, _| step.run != run);
        self.runs.remove(&run).map(|_| Action::Discard(run)).into_iter().collect()
    }

    fn open_step(&mut self, step: Arc<Step>, now: Timestamp) -> Option<Action> {
        match self.steps.get(&step.id).cloned() {
            Some(known) => known.map(|end| self.step_ended(step.id, end)),
            None if self.is_running(step.id.run) => {
                self.steps.insert(step.id, None);
                Some(Action::OpenStep(step))
            }
            None => Some(self.step_ended(step.id, lost(now))),
        }
    }

    /// As in Slurm, only a step whose time is up gets a warning.
    fn terminate_step(&mut self, step: StepRef, cause: Termination, now: Timestamp) -> Action {
        let order = if cause == Termination::TimeLimit { StepOrder::Terminate(cause) } else { StepOrder::Kill(cause) };
        match self.steps.get(&step).cloned().unwrap_or(Some(lost(now))) {
            None => Action::Instruct(step.run, Instruction::Step(step.step, order)),
            Some(end) => self.step_ended(step, end),
        }
    }

    fn instruct(&self, run: RunId, instruction: Instruction) -> Vec<Action> {
        self.is_running(run).then_some(Action::Instruct(run, instruction)).into_iter().collect()
    }

    fn is_running(&self, run: RunId) -> bool {
        self.runs.get(&run).is_some_and(Option::is_none)
    }
}

fn lost(at: Timestamp) -> ScriptEnd {
    ScriptEnd::bare(at, ScriptResult::Lost)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use sluice_model::{Attempt, Exit, JobId};

    const NOW: Timestamp = Timestamp(100);

    fn run(job: u32, attempt: u32) -> RunId {
        RunId { job: JobId(job), attempt: Attempt(attempt) }
    }

    fn launch(run: RunId) -> NodeTask {
        let job = Job { id: run.job, attempt: run.attempt, ..Job::default() }.into();
        NodeTask::Launch { job, script: "".into(), environment: "".into() }
    }

    fn cancel(run: RunId) -> NodeTask {
        NodeTask::Terminate { run, cause: Termination::Cancelled }
    }

    fn obey(ledger: &mut Ledger, task: NodeTask) -> Vec<Action> {
        ledger.obey(Order { epoch: Epoch(5), task }, NOW)
    }

    fn success() -> ScriptEnd {
        ScriptEnd { result: ScriptResult::Exited(Exit::Code(0)), ..lost(NOW) }
    }

    fn reported(run: RunId, end: ScriptEnd) -> [Action; 1] {
        [Action::Report(Report::Ended { run, end })]
    }

    #[test]
    fn a_repeated_launch_starts_nothing_and_repeats_a_known_end() {
        let mut ledger = Ledger::default();
        assert!(matches!(obey(&mut ledger, launch(run(1, 0)))[..], [Action::Start { .. }]));
        assert_eq!(obey(&mut ledger, launch(run(1, 0))), []);
        ledger.ended(run(1, 0), success());
        assert_eq!(obey(&mut ledger, launch(run(1, 0))), reported(run(1, 0), success()));
        assert_eq!(obey(&mut ledger, cancel(run(1, 0))), reported(run(1, 0), success()));
    }

    #[test]
    fn a_launch_that_comes_after_its_cancellation_or_its_successor_is_lost() {
        let mut ledger = Ledger::adopting([run(2, 1)], []);
        assert_eq!(obey(&mut ledger, cancel(run(1, 0))), reported(run(1, 0), lost(NOW)));
        assert_eq!(obey(&mut ledger, launch(run(1, 0))), reported(run(1, 0), lost(NOW)));
        assert_eq!(obey(&mut ledger, launch(run(2, 0))), reported(run(2, 0), lost(NOW)));
    }

    #[test]
    fn a_new_attempt_ends_the_one_before_and_no_other_job() {
        let mut ledger = Ledger::adopting([run(1, 0), run(2, 0), run(3, 0)], []);
        let actions = obey(&mut ledger, launch(run(2, 1)));
        assert_eq!(actions[0], Action::Instruct(run(2, 0), Instruction::Terminate(Termination::Requeued)));
        assert!(matches!(actions[1..], [Action::Start { .. }]));
    }

    #[test]
    fn a_former_controller_is_refused() {
        let mut ledger = Ledger::default();
        obey(&mut ledger, NodeTask::Reconfigure);
        let stale = Order { epoch: Epoch(4), task: launch(run(1, 0)) };
        assert_eq!(ledger.obey(stale, NOW), [Action::Refuse { highest: Epoch(5) }]);
        assert!(ledger.is_idle());
    }

    #[test]
    fn an_end_is_repeated_on_every_connection_until_it_is_forgotten() {
        let mut ledger = Ledger::adopting([run(1, 0), run(2, 0)], []);
        ledger.ended(run(2, 0), success());
        let hello = |runs| Report::Hello { node: "n1".into(), facts: Box::default(), runs, steps: Vec::new() };
        let greeting = |ledger: &Ledger| ledger.greeting("n1".into(), NodeFacts::default());
        assert_eq!(
            greeting(&ledger),
            [hello(vec![run(1, 0), run(2, 0)]), Report::Ended { run: run(2, 0), end: success() }]
        );
        assert_eq!(obey(&mut ledger, NodeTask::Forget(run(2, 0))), [Action::Discard(run(2, 0))]);
        assert_eq!(greeting(&ledger), [hello(vec![run(1, 0)])]);
    }

    #[test]
    fn a_step_opens_once_and_ends_before_its_run() {
        let mut ledger = Ledger::adopting([run(1, 0)], []);
        let [step, stray] = [1, 2].map(|job| StepRef { run: run(job, 0), step: StepId::Numbered(0) });
        let open = |id| NodeTask::OpenStep(Step { id, ..Step::default() }.into());
        let is_lost = |step| Action::Report(Report::StepEnded { step, end: lost(NOW) });
        assert!(matches!(obey(&mut ledger, open(step))[..], [Action::OpenStep(_)]));
        assert_eq!(obey(&mut ledger, open(step)), []);
        assert_eq!(obey(&mut ledger, open(stray)), [is_lost(stray)]);
        let kill = Instruction::Step(step.step, StepOrder::Kill(Termination::Orphaned));
        assert_eq!(obey(&mut ledger, NodeTask::ForgetStep(step)), [Action::Instruct(step.run, kill)]);
        let [run_ended] = reported(step.run, success());
        assert_eq!(ledger.ended(step.run, success()), [is_lost(step), run_ended]);
        assert_eq!(obey(&mut ledger, NodeTask::ForgetStep(step)), [Action::DiscardStep(step)]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn in_any_order_no_live_run_is_started_again_or_discarded(
            events in prop::collection::vec((0..4, 1..3u32, 0..3u32), 0..60),
        ) {
            let (mut ledger, mut alive) = (Ledger::default(), std::collections::BTreeSet::new());
            for (kind, job, attempt) in events {
                let run = run(job, attempt);
                let actions = match kind {
                    0 => obey(&mut ledger, launch(run)),
                    1 => obey(&mut ledger, cancel(run)),
                    2 => obey(&mut ledger, NodeTask::Forget(run)),
                    _ => alive.take(&run).map_or(Vec::new(), |run| ledger.ended(run, success())),
                };
                for action in actions {
                    match action {
                        Action::Start { job, .. } => prop_assert!(alive.insert(job.run())),
                        Action::Instruct(run, _) => prop_assert!(alive.contains(&run)),
                        Action::Discard(run) | Action::Report(Report::Ended { run, .. }) => prop_assert!(!alive.contains(&run)),
                        other => prop_assert!(false, "{other:?}"),
                    }
                }
                prop_assert_eq!(ledger.is_idle(), alive.is_empty());
            }
        }
    }
}
