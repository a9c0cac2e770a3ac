//! The real core on a virtual clock, with nodes that run each job for as long as its fate says.
//!
//! The core learns a fate as it would in earnest: when a node reports the end.

use sluice_model::config::{Config, StartState};
use sluice_model::{
    AccountEdit, Exit, Job, JobId, NodeFacts, NodeTask, Refusal, RunId, SavedState, ScriptEnd, ScriptResult, Seconds,
    Signal, Submission, SubmitKey, Timestamp, Write,
};
use sluice_scheduler::{Applicant, Effect, Scheduler, Stored};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use crate::Fate;

/// Follows what happens on a [`Cluster`].
pub trait Watcher {
    fn saved(&mut self, job: Arc<Job>);

    /// All that was to happen at `now` has.
    fn settled(&mut self, _core: &Scheduler, _now: Timestamp) {}
}

/// The latest record of every job that there has been.
impl Watcher for BTreeMap<JobId, Arc<Job>> {
    fn saved(&mut self, job: Arc<Job>) {
        self.insert(job.id, job);
    }
}

struct Script {
    host: String,
    status: u32,
    ends: Timestamp,
    /// While it is suspended.
    left: Option<Seconds>,
}

pub struct Cluster<W> {
    pub core: Scheduler,
    pub now: Timestamp,
    pub watcher: W,
    /// For each job or array, by task.
    fates: HashMap<JobId, Vec<Fate>>,
    scripts: HashMap<RunId, Script>,
    ends: BTreeSet<(Timestamp, RunId)>,
}

impl<W: Watcher> Cluster<W> {
    pub fn new(mut config: Config, accounts: Vec<AccountEdit>, now: Timestamp, watcher: W) -> Result<Self, Refusal> {
        // Nodes send no heartbeats, and a job that fails would fail in the same way again.
        config.health.timeout = Seconds(0);
        (config.jobs.requeue_exit, config.jobs.requeue_exit_hold) = (Vec::new(), Vec::new());
        let config = Arc::new(config);
        let mut core = Scheduler::restore(config.clone(), SavedState { accounts, ..SavedState::default() }, now);
        for node in config.nodes.iter().filter(|node| node.start_state != StartState::Future) {
            core.node_hello(&node.name, NodeFacts::as_configured(node), &[], &[], now)?;
        }
        let (fates, scripts, ends) = Default::default();
        let mut cluster = Cluster { core, now, watcher, fates, scripts, ends };
        cluster.settle();
        Ok(cluster)
    }

    /// An array's tasks are to be numbered from 0.
    pub fn submit(
        &mut self,
        applicant: &Applicant,
        submission: Submission,
        fates: Vec<Fate>,
    ) -> Result<JobId, Refusal> {
        let key = SubmitKey(self.fates.len() as u64 + 1);
        let job = self.core.submit(applicant, Submission { key, ..submission }, &Stored::default(), self.now)?.job;
        self.fates.insert(job, fates);
        self.settle();
        Ok(job)
    }

    /// When the next script ends by itself, if any runs.
    pub fn next_end(&self) -> Option<Timestamp> {
        self.ends.first().map(|&(time, _)| time)
    }

    /// Stops at every end, and at every moment that the core asks to be woken at.
    pub fn run_until(&mut self, until: Timestamp) {
        while self.now < until {
            self.now =
                self.next_end().into_iter().chain(self.core.next_wake()).fold(until, Timestamp::min).max(self.now);
            while let Some(&(_, run)) = self.ends.first().filter(|&&(time, _)| time <= self.now) {
                if let Some(Script { host, status, .. }) = self.stop(run) {
                    self.report(&host, run, Exit::Code(status));
                }
            }
            self.settle();
        }
    }

    fn stop(&mut self, run: RunId) -> Option<Script> {
        self.scripts.remove(&run).inspect(|script| _ = self.ends.remove(&(script.ends, run)))
    }

    fn report(&mut self, node: &str, run: RunId, exit: Exit) {
        self.core.run_ended(node, run, ScriptEnd::bare(self.now, ScriptResult::Exited(exit)), self.now);
    }

    fn settle(&mut self) {
        let mut has_reported = true;
        while std::mem::take(&mut has_reported) {
            for effect in self.core.settle(self.now) {
                match effect {
                    Effect::Write(Write::Job(job)) => self.watcher.saved(job),
                    Effect::Launch(job) => self.launch(&job),
                    Effect::Prolog(job) => {
                        self.core.prolog_ended(job.run(), true, self.now);
                        has_reported = true;
                    }
                    Effect::Order { node, task: NodeTask::Terminate { run, .. } } => {
                        self.stop(run);
                        self.report(&node, run, Exit::Signal(Signal(15)));
                        has_reported = true;
                    }
                    Effect::Order { task: NodeTask::Suspend(run), .. } => self.suspend(run),
                    Effect::Order { task: NodeTask::Resume(run), .. } => self.resume(run),
                    _ => {}
                }
            }
        }
        self.watcher.settled(&self.core, self.now);
    }

    fn launch(&mut self, job: &Job) {
        let fate = self.fates[&job.array_id()][job.task().unwrap_or(0) as usize];
        if let Some(host) = job.allocation.as_ref().and_then(|allocation| allocation.batch_host()) {
            let (ends, status) = (self.now + fate.needs, u32::from(!fate.succeeds));
            self.scripts.insert(job.run(), Script { host: host.into(), status, ends, left: None });
            self.ends.insert((ends, job.run()));
        }
    }

    /// Each of a job's nodes is told, so this and `resume` come several times.
    fn suspend(&mut self, run: RunId) {
        if let Some(script) = self.scripts.get_mut(&run).filter(|script| script.left.is_none()) {
            script.left = Some(script.ends.since(self.now));
            self.ends.remove(&(script.ends, run));
        }
    }

    fn resume(&mut self, run: RunId) {
        if let Some(script) = self.scripts.get_mut(&run)
            && let Some(left) = script.left.take()
        {
            script.ends = self.now + left;
            self.ends.insert((script.ends, run));
        }
    }
}
