//! Holds the cluster to its promises. It shares no code with the core, and never asks it anything.

use itertools::Itertools;
use sluice_model::{Exit, Job, JobAction, JobId, JobState, NodeConfig, NodeShare, RunId, StepRef, SubmitKey};
use std::collections::{BTreeMap, BTreeSet};

use crate::chance::Fault;
use crate::disk::Disk;
use crate::script::Script;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Promise {
    /// An acknowledged submission is one job, and stays one.
    NothingIsLost,
    NothingRunsTwice,
    NothingIsAllocatedTwice,
    EverythingFinishes,
    /// A job ends as its script did, unless somebody or something ended it.
    RecordsAreTrue,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Breach {
    pub promise: Promise,
    pub detail: String,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Tally {
    pub acknowledged: usize,
    pub scripts_run: usize,
    pub steps_run: usize,
    pub faults: BTreeMap<Fault, u64>,
}

impl std::ops::AddAssign for Tally {
    fn add_assign(&mut self, other: Tally) {
        self.acknowledged += other.acknowledged;
        self.scripts_run += other.scripts_run;
        self.steps_run += other.steps_run;
        other.faults.into_iter().for_each(|(fault, count)| *self.faults.entry(fault).or_default() += count);
    }
}

/// What a user asked for, and the id that they were given.
pub struct Receipt {
    pub job: JobId,
    pub key: SubmitKey,
    pub script: Script,
    pub tasks: Option<u32>,
}

#[derive(Default)]
pub struct Checker {
    pub breach: Option<Breach>,
    nodes: Vec<NodeConfig>,
    faults: Vec<Fault>,
    receipts: Vec<Receipt>,
    cancelled: BTreeSet<JobId>,
    requeued: BTreeSet<JobId>,
    /// As in Slurm, these give up their CPUs, and take them back unasked.
    suspended: BTreeSet<JobId>,
    /// Each script that has begun, with its exit if it came to one.
    scripts: BTreeMap<RunId, Option<Exit>>,
    steps: BTreeSet<(StepRef, String)>,
    /// By node, with the id of each run's array.
    running: BTreeMap<String, BTreeMap<RunId, (JobId, NodeShare)>>,
}

impl Checker {
    pub fn new(nodes: &[NodeConfig], faults: &[Fault]) -> Self {
        Checker { nodes: nodes.into(), faults: faults.into(), ..Checker::default() }
    }

    pub fn require(&mut self, holds: bool, promise: Promise, detail: impl FnOnce() -> String) {
        if !holds && self.breach.is_none() {
            self.breach = Some(Breach { promise, detail: detail() });
        }
    }

    pub fn acknowledged(&mut self, receipt: Receipt) {
        self.receipts.push(receipt);
    }

    pub fn meddled(&mut self, job: JobId, action: &JobAction) {
        match action {
            JobAction::Cancel => self.cancelled.insert(job),
            JobAction::Requeue { .. } => self.requeued.insert(job),
            _ => self.suspended.insert(job),
        };
    }

    pub fn began(&mut self, job: &Job, node: &str, with_script: bool) {
        let run = job.run();
        let is_first = !with_script || self.scripts.insert(run, None).is_none();
        self.require(is_first, Promise::NothingRunsTwice, || format!("{run:?} began again, on {node}"));
        let share = shares(job).find(|share| share.node == node).expect("a job runs on its own nodes");
        let there = self.running.entry(node.into()).or_default();
        there.insert(run, (job.array_id(), share.clone()));
        let there = there.clone();
        self.weigh(node, "running", there.values().map(|(job, share)| (*job, share)).collect());
    }

    pub fn ended(&mut self, run: RunId, node: &str, script: Option<Exit>) {
        self.running.entry(node.into()).or_default().remove(&run);
        if let Some(exit) = self.scripts.get_mut(&run).filter(|_| script.is_some()) {
            *exit = script;
        }
    }

    pub fn step_began(&mut self, step: StepRef, node: &str) {
        let is_first = self.steps.insert((step, node.into()));
        self.require(is_first, Promise::NothingRunsTwice, || format!("{step:?} began again, on {node}"));
    }

    /// After each commit.
    pub fn inspect(&mut self, disk: &Disk) {
        let holders = disk.runs.values().filter(|job| matches!(job.state, JobState::Running | JobState::Suspended));
        let held = holders.flat_map(|job| shares(job).map(|share| (&share.node, (job.array_id(), share))));
        for (node, held) in held.into_group_map().into_iter().sorted_by_key(|&(node, _)| node) {
            self.weigh(node, "recorded", held);
        }
    }

    fn weigh(&mut self, node: &str, what: &str, held: Vec<(JobId, &NodeShare)>) {
        let memory = self.nodes.iter().find(|config| config.name == node).map_or(0, |config| config.memory.0);
        let awake = held.iter().filter(|(job, _)| !self.suspended.contains(job));
        let fits = awake.flat_map(|(_, share)| &share.cpu_ids).all_unique()
            && held.iter().flat_map(|(_, share)| &share.gres).flat_map(|gres| &gres.indices).all_unique()
            && held.iter().map(|(_, share)| share.memory.0).sum::<u64>() <= memory;
        self.require(fits, Promise::NothingIsAllocatedTwice, || format!("{what} on {node}: {held:?}"));
    }

    /// Once all has finished.
    pub fn conclude(&mut self, disk: &Disk) -> Tally {
        let receipts = std::mem::take(&mut self.receipts);
        for receipt in &receipts {
            let records = disk.latest().filter(|job| job.key == receipt.key).collect_vec();
            self.count_records(receipt, &records);
            records.iter().for_each(|job| self.judge_end(receipt, job));
        }
        let (scripts_run, steps_run) = (self.scripts.len(), self.steps.len());
        Tally { acknowledged: receipts.len(), scripts_run, steps_run, faults: BTreeMap::new() }
    }

    fn count_records(&mut self, Receipt { job, tasks, .. }: &Receipt, records: &[&Job]) {
        let is_whole = match *tasks {
            None => records.len() == 1,
            Some(_) if self.cancelled.contains(job) => !records.is_empty(),
            Some(tasks) => records.iter().map(|job| job.task()).sorted().eq((1..=tasks).map(Some)),
        };
        let holds = is_whole && records.iter().all(|record| record.array_id() == *job);
        let found = || records.iter().map(|job| (job.id, job.reference().to_string())).collect_vec();
        self.require(holds, Promise::NothingIsLost, || format!("job {job} of {tasks:?} tasks became {:?}", found()));
    }

    fn judge_end(&mut self, receipt: &Receipt, job: &Job) {
        let ran_through = self.scripts.get(&job.run()) == Some(&Some(Exit::Code(receipt.script.status)));
        let (may_fail, requeued) =
            (self.faults.iter().any(|fault| fault.can_cost_an_attempt()), self.requeued.contains(&receipt.job));
        let may_requeue = job.request.requeue == Some(true);
        let state_is_due = match job.state {
            JobState::Completed => ran_through && receipt.script.status == 0,
            JobState::Failed => ran_through && receipt.script.status != 0,
            JobState::Cancelled => self.cancelled.contains(&receipt.job),
            JobState::Timeout => self.faults.contains(&Fault::ClockJump),
            JobState::NodeFail => may_fail && (!may_requeue || self.cancelled.contains(&receipt.job)),
            _ => false,
        };
        let holds = state_is_due && (job.attempt.0 == 0 || requeued || may_fail && may_requeue);
        let script = self.scripts.get(&job.run()).copied();
        let detail = || format!("{:?} ended as {}, and its script as {script:?}", job.run(), job.state);
        self.require(holds, Promise::RecordsAreTrue, detail);
    }
}

fn shares(job: &Job) -> impl Iterator<Item = &NodeShare> {
    job.allocation.iter().flat_map(|allocation| &allocation.nodes)
}
