//! The real core on a virtual clock, with nodes that run each job for as long as its fate says.
//!
//! The core learns a fate as it would in earnest: when a node reports the end.

use sluice_model::config::Config;
use sluice_model::{
    AccountEdit, Exit, Gres, Job, JobId, NodeFacts, NodeTask, Refusal, RunId, SavedState, ScriptEnd, ScriptResult,
    Signal, Submission, SubmitKey, Timestamp, Write,
};
use sluice_scheduler::{Applicant, Effect, Scheduler, Stored};
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::workload::Fate;

pub struct Cluster {
    pub core: Scheduler,
    pub now: Timestamp,
    /// The latest record of every job that there has been.
    pub records: BTreeMap<JobId, Arc<Job>>,
    /// For each job or array, by task.
    fates: BTreeMap<JobId, Vec<Fate>>,
    /// Each script's end, with its node and its exit status.
    ends: BTreeMap<(Timestamp, RunId), (String, u32)>,
}

impl Cluster {
    /// Nodes send no heartbeats, so `config` needs `SlurmdTimeout=0`.
    pub fn new(config: Config, accounts: Vec<AccountEdit>, now: Timestamp) -> Result<Self, Refusal> {
        let config = Arc::new(config);
        let mut core = Scheduler::restore(config.clone(), SavedState { accounts, ..SavedState::default() }, now);
        for node in &config.nodes {
            let gres = node.gres.iter().map(|g| Gres { name: g.name.clone(), kind: g.kind.clone(), count: g.count });
            let (cpus, memory, discovery) = (node.cpus, node.memory, node.discovery());
            let facts = NodeFacts { cpus, memory, gres: gres.collect(), discovery, ..NodeFacts::default() };
            core.node_hello(&node.name, facts, &[], &[], now)?;
        }
        let (records, fates, ends) = Default::default();
        Ok(Cluster { core, now, records, fates, ends })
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

    /// Stops at every end, and at every moment that the core asks to be woken at.
    pub fn run_until(&mut self, until: Timestamp) {
        while self.now < until {
            let next_end = self.ends.first_key_value().map(|(&(time, _), _)| time);
            self.now = next_end.into_iter().chain(self.core.next_wake()).fold(until, Timestamp::min).max(self.now);
            while let Some(due) = self.ends.first_entry().filter(|end| end.key().0 <= self.now) {
                let ((_, run), (node, status)) = due.remove_entry();
                self.report(&node, run, Exit::Code(status));
            }
            self.settle();
        }
    }

    fn report(&mut self, node: &str, run: RunId, exit: Exit) {
        self.core.run_ended(node, run, ScriptEnd::bare(self.now, ScriptResult::Exited(exit)), self.now);
    }

    fn settle(&mut self) {
        let mut has_reported = true;
        while std::mem::take(&mut has_reported) {
            for effect in self.core.settle(self.now) {
                match effect {
                    Effect::Write(Write::Job(job)) => _ = self.records.insert(job.id, job),
                    Effect::Launch(job) => self.launch(&job),
                    Effect::Order { node, task: NodeTask::Terminate { run, .. } } => {
                        self.ends.retain(|&(_, other), _| other != run);
                        self.report(&node, run, Exit::Signal(Signal(15)));
                        has_reported = true;
                    }
                    _ => {}
                }
            }
        }
    }

    fn launch(&mut self, job: &Job) {
        let fate = self.fates[&job.array_id()][job.task().unwrap_or(0) as usize];
        if let Some(host) = job.allocation.as_ref().and_then(|allocation| allocation.batch_host()) {
            self.ends.insert((self.now + fate.needs, job.run()), (host.into(), u32::from(!fate.succeeds)));
        }
    }
}
