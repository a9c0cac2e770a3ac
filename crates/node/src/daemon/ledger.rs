//! What a node does about each order and each ended run. No I/O happens here.

use bstr::BString;
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::supervisor::Instruction;
use sluice_model::{
    Epoch, Job, NodeFacts, NodeTask, Order, Report, RunId, ScriptEnd, ScriptResult, Termination, Timestamp, Usage,
};

#[derive(Debug, PartialEq, Eq)]
pub enum Action {
    Start {
        job: Arc<Job>,
        script: BString,
        environment: BString,
    },
    Instruct(RunId, Instruction),
    /// Remove it from the spool folder.
    Discard(RunId),
    Report(Report),
    /// The order came from a controller that has been replaced: leave it, and look for its successor.
    Refuse {
        highest: Epoch,
    },
    Reconfigure,
    Shutdown,
}

#[derive(Default)]
pub struct Ledger {
    epoch: Epoch,
    /// Each run from its launch until it is forgotten, with its end once it has one.
    runs: BTreeMap<RunId, Option<ScriptEnd>>,
}

impl Ledger {
    /// Starts from the runs that an earlier daemon left.
    pub fn adopting(runs: impl IntoIterator<Item = RunId>) -> Ledger {
        Ledger { runs: runs.into_iter().map(|run| (run, None)).collect(), ..Ledger::default() }
    }

    pub fn is_idle(&self) -> bool {
        self.runs.values().all(Option::is_some)
    }

    /// The first reports on a new connection.
    pub fn greeting(&self, node: String, facts: NodeFacts) -> Vec<Report> {
        let hello = Report::Hello { node, facts, runs: self.runs.keys().copied().collect(), steps: Vec::new() };
        let ends = self.runs.iter().filter_map(|(&run, end)| Some(Report::Ended { run, end: end.clone()? }));
        [hello].into_iter().chain(ends).collect()
    }

    pub fn ended(&mut self, run: RunId, end: ScriptEnd) -> Action {
        self.runs.insert(run, Some(end.clone()));
        Action::Report(Report::Ended { run, end })
    }

    pub fn obey(&mut self, order: Order, now: Timestamp) -> Vec<Action> {
        if order.epoch < self.epoch {
            return vec![Action::Refuse { highest: self.epoch }];
        }
        self.epoch = order.epoch;
        match order.task {
            NodeTask::Launch { job, script, environment } => self.launch(job, script, environment, now),
            NodeTask::Terminate { run, cause } => vec![self.terminate(run, cause, now)],
            NodeTask::Signal { run, signal, scope } => self.instruct(run, Instruction::Signal(signal, scope)),
            NodeTask::Suspend(run) => self.instruct(run, Instruction::Suspend),
            NodeTask::Resume(run) => self.instruct(run, Instruction::Resume),
            NodeTask::Notify { run, message } => self.instruct(run, Instruction::Notify(message)),
            // Nothing may go on running that the controller no longer counts.
            NodeTask::Forget(run) if self.is_running(run) => vec![self.terminate(run, Termination::Orphaned, now)],
            NodeTask::Forget(run) => self.runs.remove(&run).map(|_| Action::Discard(run)).into_iter().collect(),
            NodeTask::OpenStep(step) => vec![Action::Report(Report::StepEnded { step: step.id, end: lost(now) })],
            NodeTask::Join(_)
            | NodeTask::SignalStep { .. }
            | NodeTask::TerminateStep { .. }
            | NodeTask::ForgetStep(_) => Vec::new(),
            NodeTask::Reconfigure => vec![Action::Reconfigure],
            NodeTask::Shutdown => vec![Action::Shutdown],
        }
    }

    fn launch(&mut self, job: Arc<Job>, script: BString, environment: BString, now: Timestamp) -> Vec<Action> {
        let run = job.run();
        match self.runs.range(run..).next().filter(|(known, _)| known.job == run.job) {
            Some((&known, end)) if known == run => {
                end.clone().map(|end| Action::Report(Report::Ended { run, end })).into_iter().collect()
            }
            // A later attempt has overtaken it.
            Some(_) => vec![self.ended(run, lost(now))],
            None => {
                let earlier = self.runs.range(..run).rev().take_while(|(known, _)| known.job == run.job);
                let stop = Instruction::Terminate(Termination::Requeued);
                let mut actions: Vec<_> = earlier.flat_map(|(&known, _)| self.instruct(known, stop.clone())).collect();
                actions.push(Action::Start { job, script, environment });
                self.runs.insert(run, None);
                actions
            }
        }
    }

    /// A run that never arrived is remembered as lost, so that a late launch cannot start it.
    fn terminate(&mut self, run: RunId, cause: Termination, now: Timestamp) -> Action {
        match self.runs.get(&run) {
            Some(None) => Action::Instruct(run, Instruction::Terminate(cause)),
            Some(Some(end)) => Action::Report(Report::Ended { run, end: end.clone() }),
            None => self.ended(run, lost(now)),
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
    ScriptEnd { at, result: ScriptResult::Lost, oom_kills: 0, usage: Usage::default(), epilog_failed: false }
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
        let mut ledger = Ledger::adopting([run(2, 1)]);
        assert_eq!(obey(&mut ledger, cancel(run(1, 0))), reported(run(1, 0), lost(NOW)));
        assert_eq!(obey(&mut ledger, launch(run(1, 0))), reported(run(1, 0), lost(NOW)));
        assert_eq!(obey(&mut ledger, launch(run(2, 0))), reported(run(2, 0), lost(NOW)));
    }

    #[test]
    fn a_new_attempt_ends_the_one_before_and_no_other_job() {
        let mut ledger = Ledger::adopting([run(1, 0), run(2, 0), run(3, 0)]);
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
        let mut ledger = Ledger::adopting([run(1, 0), run(2, 0)]);
        ledger.ended(run(2, 0), success());
        let hello = |runs| Report::Hello { node: "n1".into(), facts: NodeFacts::default(), runs, steps: Vec::new() };
        let greeting = |ledger: &Ledger| ledger.greeting("n1".into(), NodeFacts::default());
        assert_eq!(
            greeting(&ledger),
            [hello(vec![run(1, 0), run(2, 0)]), Report::Ended { run: run(2, 0), end: success() }]
        );
        assert_eq!(obey(&mut ledger, NodeTask::Forget(run(2, 0))), [Action::Discard(run(2, 0))]);
        assert_eq!(greeting(&ledger), [hello(vec![run(1, 0)])]);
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
                    _ => alive.take(&run).map(|run| ledger.ended(run, success())).into_iter().collect(),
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
