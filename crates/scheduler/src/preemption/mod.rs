//! Making room for a job by ending, requeuing or suspending others.

mod policy;
mod victims;

use itertools::Itertools;
use sluice_model::{
    Job, JobId, JobKind, JobState, NodeTask, PreemptMode, Preemption, Seconds, Signal, SignalScope, Timestamp,
};

use crate::Scheduler;
pub(crate) use victims::{Eviction, Victim};

const SIGTERM: Signal = Signal(15);
const SIGCONT: Signal = Signal(18);

/// It was suspended to make room, and goes on by itself.
pub(crate) fn has_stepped_aside(job: &Job) -> bool {
    job.state == JobState::Suspended && job.preemption.is_some_and(|preemption| preemption.mode == PreemptMode::Suspend)
}

/// The end of the grace time of a job that has to go.
pub(crate) fn must_go_at(job: &Job) -> Option<Timestamp> {
    let preemption = job.preemption.filter(|preemption| preemption.mode != PreemptMode::Suspend);
    preemption.filter(|_| !job.state.has_ended()).map(|preemption| preemption.due)
}

impl Scheduler {
    /// `length` is for how long job `by` may run.
    fn preempt(&mut self, victim: &Victim, by: JobId, length: Seconds) {
        let Victim { job, mode, grace } = victim;
        let due = self.now + if *mode == PreemptMode::Suspend { length } else { *grace };
        let preemption = Some(Preemption { by, at: self.now, mode: *mode, due });
        let job = self.edit(job, |job| job.preemption = preemption);
        if *mode == PreemptMode::Suspend {
            return self.set_suspended(&job, true);
        }
        let warning = job.request.warning.filter(|_| self.config().preemption.send_user_signal);
        let own = warning
            .map(|warning| (warning.signal, if warning.batch { SignalScope::Batch } else { SignalScope::Steps }));
        let usual = (*grace > Seconds(0)).then_some((SIGTERM, SignalScope::Steps));
        for (signal, scope) in own.or(usual).into_iter().flat_map(|(signal, scope)| [(SIGCONT, scope), (signal, scope)])
        {
            self.order_job_nodes(&job, NodeTask::Signal { run: job.run(), signal, scope });
        }
        if *grace == Seconds(0) {
            self.give_way(&job);
        }
    }

    /// Its grace time is over.
    pub(crate) fn give_way(&mut self, job: &Job) {
        self.end(job, JobState::Preempted, mark_preempted);
    }

    /// Lets jobs that were suspended go on once their own CPUs are free.
    pub(crate) fn resume_preempted(&mut self) {
        for id in self.indexes.stepped_aside.clone() {
            let Some(job) = self.job(id).cloned() else { continue };
            let is_free = |share: &sluice_model::NodeShare| {
                let tenants = self.layout.node_id(&share.node).into_iter().flat_map(|node| &self.nodes[node].tenants);
                let active = tenants.filter(|tenant| tenant.job.state != JobState::Suspended && tenant.load.cpus > 0);
                !active
                    .filter_map(|tenant| tenant.share())
                    .flat_map(|other| &other.cpu_ids)
                    .any(|cpu| share.cpu_ids.contains(cpu))
            };
            if job.allocation.iter().flat_map(|allocation| &allocation.nodes).all(is_free) {
                self.set_suspended(&job, false);
            }
        }
    }

    pub(crate) fn set_suspended(&mut self, job: &Job, suspended: bool) {
        let now = self.now;
        let pause = job.suspended_since.map_or(Seconds(0), |since| now.since(since));
        self.edit(job, |job| {
            job.state = if suspended { JobState::Suspended } else { JobState::Running };
            (job.suspended, job.suspended_since) = (job.suspended + pause, suspended.then_some(now));
            job.preemption.take_if(|preemption| !suspended && preemption.mode == PreemptMode::Suspend);
        });
        self.order_job_nodes(job, if suspended { NodeTask::Suspend(job.run()) } else { NodeTask::Resume(job.run()) });
    }

    /// Suspensions come last, so that no job stands still while others are still on their way out.
    /// Returns whether any job was told something new.
    pub(crate) fn evict_for(&mut self, eviction: &Eviction, by: JobId, length: Seconds) -> bool {
        let is_due = |victim: &&Victim| victim.mode != PreemptMode::Suspend || eviction.free_at.is_none();
        let due = eviction.victims.iter().filter(is_due).collect_vec();
        due.iter().for_each(|victim| self.preempt(victim, by, length));
        !due.is_empty()
    }
}

pub(crate) fn mark_preempted(job: &mut Job) {
    let requeues = job.preemption.is_some_and(|preemption| preemption.mode == PreemptMode::Requeue);
    job.requeuing = requeues && job.request.kind == JobKind::Batch && job.request.requeue == Some(true);
    job.state = JobState::Preempted;
}
