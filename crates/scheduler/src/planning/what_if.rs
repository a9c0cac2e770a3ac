//! Copies of the state, on which something is tried.

use itertools::Itertools;
use sluice_model::{Blocker, Exit, Job, NodeTask, Refusal, RefusalCode, ScriptEnd, ScriptResult, Signal, Trial};

use crate::{Effect, Scheduler, Timer};

impl Scheduler {
    /// A snapshot hears no heartbeats, so a copy takes nobody for lost.
    pub(crate) fn what_if(&self) -> Scheduler {
        let mut copy = self.clone();
        let due = self.timers.iter().take_while(|(time, _)| *time <= self.now);
        due.filter(|(_, timer)| matches!(timer, Timer::Node(_) | Timer::Lease(_)))
            .for_each(|timer| _ = copy.timers.remove(timer));
        copy
    }

    /// Settles a copy, whose nodes end at once what they are told to.
    pub(crate) fn play_out(&mut self) {
        loop {
            let orders = self.settle(self.now).into_iter().filter_map(|effect| match effect {
                Effect::Order { node, task: NodeTask::Terminate { run, .. } } => Some((node, run)),
                _ => None,
            });
            let orders = orders.collect_vec();
            if orders.is_empty() {
                return;
            }
            let end = ScriptEnd::bare(self.now, ScriptResult::Exited(Exit::Signal(Signal(15))));
            orders.into_iter().for_each(|(node, run)| self.run_ended(&node, run, end.clone(), self.now));
        }
    }

    /// A copy of the state in which `job` has been submitted and a pass has run.
    pub(crate) fn with_job(&self, job: &Job, past: &[Job]) -> Scheduler {
        let mut copy = self.what_if();
        let job = copy.save(Job { hold: None, array: None, ..job.clone() });
        copy.review_new_dependency(&job, past);
        copy.settle(self.now);
        copy
    }

    /// When and where a job would start, found by submitting it to a copy of the state.
    pub(crate) fn trial(&self, job: &Job, past: &[Job]) -> Result<Trial, Refusal> {
        let mut copy = self.with_job(job, past);
        let preempts = copy.live_jobs().filter(|other| other.preemption.is_some_and(|given| given.by == job.id));
        let preempts = preempts.map(|other| other.id).collect_vec();
        if let Some(allocation) = copy.job(job.id).and_then(|job| job.allocation.as_ref()) {
            let (nodes, partition) = (allocation.node_names().map_into().collect(), allocation.partition.clone());
            return Ok(Trial { start: self.now, cpus: allocation.tres.cpus, nodes, partition, preempts });
        }
        let Some(booking) = copy.booking_in_forecast(job.id) else {
            let blockers = copy.blockers(job.id, self.now);
            let code = match blockers.first() {
                Some(Blocker::Dependency(_)) => RefusalCode::DependencyProblem,
                Some(Blocker::Limit(_)) => RefusalCode::AccountingPolicy,
                Some(Blocker::TooLarge { .. } | Blocker::NodeState { .. }) => RefusalCode::NodeConfigUnavailable,
                _ => RefusalCode::PartitionConfigUnavailable,
            };
            return Err(code.because(blockers.iter().format("; ")));
        };
        let (nodes, partition) = (self.layout.names(booking.nodes), self.layout.partition(booking.partition));
        Ok(Trial {
            start: booking.start,
            cpus: job.needs.tres.cpus,
            nodes,
            partition: partition.name.clone(),
            preempts,
        })
    }
}
