//! What supervisors and keepers do on a node, and what they leave in its spool folder.

use sluice_model::{Exit, Job, JobId, RunId, ScriptEnd, ScriptResult, Signal, StepRef, Termination, Timestamp};
use sluice_node::{Action, Batch, Instruction, Ledger};
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::chance::{Chance, Tick};
use crate::checker::Checker;
use crate::script::Script;

const KILLED: Exit = Exit::Signal(Signal(9));
const KILL_WAIT_SECONDS: u64 = 10;

/// A run or a step.
struct Process {
    has_begun: bool,
    ticks_left: Tick,
    exit: Exit,
    end: Option<ScriptEnd>,
    /// The present daemon knows of its end.
    is_told: bool,
}

impl Process {
    fn new(ticks_left: Tick, exit: Exit) -> Self {
        Process { has_begun: false, ticks_left, exit, end: None, is_told: false }
    }

    /// Returns whether it has ended just now.
    fn advance(&mut self, now: Timestamp) -> bool {
        self.ticks_left = self.ticks_left.saturating_sub(1);
        self.ticks_left == 0 && self.end_as(ScriptResult::Exited(self.exit), now)
    }

    fn end_as(&mut self, result: ScriptResult, now: Timestamp) -> bool {
        let is_first = self.end.is_none();
        self.end.get_or_insert(ScriptEnd::bare(now, result));
        is_first
    }

    fn news(&mut self) -> Option<ScriptEnd> {
        let end = self.end.clone().filter(|_| !self.is_told)?;
        self.is_told = true;
        Some(end)
    }
}

struct Run {
    job: Arc<Job>,
    script: Option<Script>,
    process: Process,
    is_frozen: bool,
}

pub struct Processes {
    node: String,
    runs: BTreeMap<RunId, Run>,
    steps: BTreeMap<StepRef, Process>,
}

impl Processes {
    pub fn new(node: &str) -> Self {
        Processes { node: node.into(), runs: BTreeMap::new(), steps: BTreeMap::new() }
    }

    pub fn start(&mut self, job: Arc<Job>, batch: Option<Batch>) {
        let script = batch.map(|batch| Script::read(&batch.script).expect("the script arrives as it was submitted"));
        let (length, status) = script.map_or((Tick::MAX, 0), |script| (script.length, script.status));
        let process = Process::new(length, Exit::Code(status));
        self.runs.insert(job.run(), Run { job, script, process, is_frozen: false });
    }

    pub fn open_step(&mut self, step: StepRef, chance: &mut Chance) {
        self.steps.insert(step, Process::new(chance.within(20) - chance.now, Exit::Code(0)));
    }

    pub fn instruct(&mut self, id: RunId, instruction: Instruction, chance: &mut Chance) {
        let Some(run) = self.runs.get_mut(&id) else { return };
        match instruction {
            Instruction::Terminate(cause) => {
                let at_once = cause == Termination::Orphaned || std::mem::take(&mut run.is_frozen);
                let grace = if at_once { 0 } else { chance.within(KILL_WAIT_SECONDS) - chance.now };
                if grace < run.process.ticks_left {
                    run.process.ticks_left = grace;
                    run.process.exit = if run.script.is_some() { KILLED } else { Exit::Code(0) };
                }
            }
            Instruction::Suspend => run.is_frozen = true,
            Instruction::Resume => run.is_frozen = false,
            Instruction::Step(step, _) => {
                if let Some(step) = self.steps.get_mut(&StepRef { run: id, step }) {
                    (step.ticks_left, step.exit) = (0, KILLED);
                }
            }
            other => unreachable!("nobody asks for {other:?}"),
        }
    }

    /// Returns the jobs whose scripts call `srun` now.
    pub fn advance(&mut self, now: Timestamp, checker: &mut Checker) -> Vec<JobId> {
        let mut calling_srun = Vec::new();
        for (&id, run) in self.runs.iter_mut().filter(|(_, run)| run.process.has_begun) {
            // A kill reaches even a frozen job.
            if (!run.is_frozen || run.process.ticks_left == 0) && run.process.advance(now) {
                checker.ended(id, &self.node, run.script.map(|_| run.process.exit));
            }
        }
        for run in self.runs.values_mut().filter(|run| !run.process.has_begun && run.process.ticks_left > 0) {
            run.process.has_begun = true;
            checker.began(&run.job, &self.node, run.script.is_some());
            calling_srun.extend(run.script.filter(|script| script.calls_srun).map(|_| run.job.id));
        }
        for (&id, step) in &mut self.steps {
            if !std::mem::replace(&mut step.has_begun, true) {
                checker.step_began(id, &self.node);
            }
            if self.runs.get(&id.run).is_none_or(|run| run.process.end.is_some()) {
                step.end_as(ScriptResult::Exited(KILLED), now);
            }
            step.advance(now);
        }
        // Those that were killed before they could begin.
        self.runs.values_mut().for_each(|run| run.process.has_begun = true);
        calling_srun
    }

    pub fn tell_news(&mut self, ledger: &mut Ledger) -> Option<Vec<Action>> {
        if let Some((step, end)) = self.steps.iter_mut().find_map(|(&id, step)| Some((id, step.news()?))) {
            return Some(
                ledger.open_steps(step.run).contains(&step).then(|| ledger.step_ended(step, end)).into_iter().collect(),
            );
        }
        self.runs.iter_mut().find_map(|(&id, run)| Some(ledger.ended(id, run.process.news()?)))
    }

    pub fn discard(&mut self, run: RunId) {
        self.runs.remove(&run);
        self.steps.retain(|step, _| step.run != run);
    }

    pub fn discard_step(&mut self, step: StepRef) {
        self.steps.remove(&step);
    }

    /// A new daemon's ledger.
    pub fn adopt(&mut self) -> Ledger {
        let processes = self.runs.values_mut().map(|run| &mut run.process).chain(self.steps.values_mut());
        processes.for_each(|process| process.is_told = false);
        Ledger::adopting(self.runs.keys().copied(), self.steps.keys().copied())
    }

    /// The daemon has died with these in its hands.
    pub fn drop_unbegun(&mut self) {
        self.runs.retain(|_, run| run.process.has_begun);
        self.steps.retain(|_, step| step.has_begun);
    }

    pub fn lose_one(&mut self, now: Timestamp, chance: &mut Chance, checker: &mut Checker) {
        let mut begun: Vec<_> = self.runs.iter_mut().filter(|(_, run)| run.process.has_begun).collect();
        if let Some((id, run)) = chance.random.choice(&mut begun) {
            run.process.end_as(ScriptResult::Lost, now);
            checker.ended(**id, &self.node, None);
        }
    }

    pub fn lose_all(&mut self, with_spool: bool, now: Timestamp, checker: &mut Checker) {
        for (&id, run) in &mut self.runs {
            run.process.end_as(ScriptResult::Lost, now);
            checker.ended(id, &self.node, None);
        }
        if with_spool {
            *self = Processes::new(&self.node);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.runs.is_empty() && self.steps.is_empty()
    }
}
