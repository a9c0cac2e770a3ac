//! The life cycle: starting, ending, and being put back into the queue.

use sluice_model::{
    Allocation, Attempt, Job, JobKind, JobState, MailEvent, NodeTask, Reason, RunId, Seconds, Termination, TimeLimit,
    Timestamp, Tres, Write,
};
use std::sync::Arc;

use crate::hardware::Link;
use crate::placement::{Placement, allocate, totals};
use crate::queue::Spec;
use crate::{Effect, Scheduler};

/// What a job that is completing was ended for.
pub(crate) fn termination(job: &Job) -> Termination {
    match job.state {
        JobState::Timeout => Termination::TimeLimit,
        JobState::NodeFail => Termination::NodeFailure,
        JobState::Requeued => Termination::Requeued,
        JobState::Preempted => Termination::Preempted,
        _ => Termination::Cancelled,
    }
}

impl Scheduler {
    /// Starts the job, or the first of its tasks.
    pub(crate) fn start(&mut self, job: &Job, spec: &Spec, placement: &Placement, limit: TimeLimit, backfilled: bool) {
        let priority = self.priority_of(job);
        let mut job = self.split_task(job, None);
        // A magnetic reservation has drawn it in.
        if job.request.reservation != spec.key.reservation {
            Arc::make_mut(&mut job.request).reservation = spec.key.reservation.clone();
        }
        if self.is_multifactor() && !job.priority_fixed {
            job.base_priority = priority.saturating_add_signed(job.request.nice);
        }
        let needs = spec.needs(limit, &self.layout);
        if *job.needs != needs {
            job.needs = Arc::new(needs);
        }
        job.allocation = Some(Arc::new(self.allocation(spec, placement)));
        (job.state, job.started, job.backfilled) = (JobState::Running, Some(self.now), backfilled);
        job.configuring = !self.config().hooks.controller_prolog.is_empty();
        let job = self.save(job);
        self.mail(&job, MailEvent::Begin);
        if job.configuring { self.effects.push(Effect::Prolog(job)) } else { self.launch(&job) }
    }

    pub(crate) fn allocation(&self, spec: &Spec, placement: &Placement) -> Allocation {
        let mut allocation = allocate(&spec.demand, placement, &self.layout, &self.nodes);
        spec.add_licenses(&mut allocation.tres, &self.layout);
        debug_assert_eq!(allocation.tres, self.totals(spec, placement));
        allocation
    }

    /// What limits count of a placement.
    pub(crate) fn totals(&self, spec: &Spec, placement: &Placement) -> Tres {
        let mut tres = totals(&spec.demand, placement, &self.layout);
        spec.add_licenses(&mut tres, &self.layout);
        tres
    }

    /// `PrologSlurmctld` has run.
    pub fn prolog_ended(&mut self, run: RunId, success: bool, now: Timestamp) {
        self.now = now;
        let waits = |job: &&Arc<Job>| job.run() == run && job.configuring && !job.state.has_ended();
        let Some(job) = self.job(run.job).filter(waits).cloned() else { return };
        if success {
            let job = self.edit(&job, |job| job.configuring = false);
            self.launch(&job);
        } else {
            let mut failed = (*job).clone();
            self.try_again(&mut failed);
            let state = if failed.requeuing { JobState::Requeued } else { JobState::Cancelled };
            self.end(&failed, state, |job| job.end_reason = Reason::JobLaunchFailure);
        }
    }

    fn launch(&mut self, job: &Arc<Job>) {
        for position in 0..job.allocation.as_ref().map_or(0, |allocation| allocation.nodes.len()) {
            self.launch_on(job, position);
        }
    }

    /// Every node holds the job from its start, so that steps and logins find it there.
    pub(crate) fn launch_on(&mut self, job: &Arc<Job>, position: usize) {
        match job.allocation.as_ref().and_then(|allocation| allocation.nodes.get(position)) {
            Some(_) if position == 0 && job.request.kind == JobKind::Batch => {
                self.effects.push(Effect::Launch(job.clone()))
            }
            Some(share) => self.order(&share.node, NodeTask::Join(job.clone())),
            None => {}
        }
    }

    /// Ends a live job from our side. One that has started keeps each node until that node reports.
    pub(crate) fn end(&mut self, job: &Job, state: JobState, note: impl FnOnce(&mut Job)) {
        let mut job = job.clone();
        self.stop_clock(&mut job, self.now);
        job.state = state;
        note(&mut job);
        self.wind_up(job, None);
    }

    pub(super) fn stop_clock(&self, job: &mut Job, at: Timestamp) {
        // A node's clock may differ from ours.
        let at = at.min(self.now).max(job.started.unwrap_or(at.min(self.now)));
        job.suspended += job.suspended_since.take().map_or(Seconds(0), |since| at.since(since));
        (job.ended, job.stopped) = (Some(at), false);
    }

    /// Saves a job whose state is final, and has it cleared from its nodes, but for one that is `clear` already.
    pub(super) fn wind_up(&mut self, mut job: Job, clear: Option<&str>) {
        let allocation = job.allocation.clone();
        let mut holders = Vec::new();
        for name in allocation.iter().flat_map(|allocation| allocation.node_names()) {
            // A silent node may yet come back. One that was given up on is told if it does.
            let node = self.layout.node_id(name).filter(|&node| !self.has_left(job.id, node)).map(|id| &self.nodes[id]);
            let may_answer = node.is_some_and(|node| node.link == Link::Up || node.record.down.is_none());
            match may_answer && Some(name) != clear && !job.configuring {
                true => holders.push(name),
                false => self.leave_node(&job, name),
            }
        }
        // Steps that were given up just now have changed the record.
        job.derived_exit = self.job(job.id).and_then(|saved| saved.derived_exit);
        (job.completing, job.configuring) = (!holders.is_empty(), false);
        if !job.completing {
            return self.complete(job);
        }
        let job = self.save(job);
        for name in holders {
            self.order(name, NodeTask::Terminate { run: job.run(), cause: termination(&job) });
        }
    }

    /// Nothing of the job runs any more.
    pub(super) fn complete(&mut self, mut job: Job) {
        job.completing = false;
        if job.allocation.is_some() && !self.config().hooks.controller_epilog.is_empty() {
            self.effects.push(Effect::Epilog(Arc::new(job.clone())));
        }
        if job.requeuing {
            self.requeue(job);
        } else {
            let job = self.save(job);
            self.learn_length(&job);
            self.mail_end(&job);
        }
    }

    /// Closes the record of a run that is over, and queues the next attempt.
    pub(crate) fn requeue(&mut self, mut past: Job) {
        past.requeuing = false;
        let next = Job {
            attempt: Attempt(past.attempt.0 + 1),
            hold: past.hold.take(),
            begin: Some(self.now + self.config().jobs.requeue_delay + Seconds(1)),
            submitted: self.now,
            id: past.id,
            key: past.key,
            owner: past.owner.clone(),
            request: past.request.clone(),
            needs: past.needs.clone(),
            script: past.script,
            environment: past.environment,
            array: past.array.clone(),
            tasks_dropped: past.tasks_dropped,
            wait_mailed: past.wait_mailed,
            base_priority: past.base_priority,
            priority_fixed: past.priority_fixed,
            ..Job::default()
        };
        let past = Arc::new(past);
        self.effects.push(Effect::Write(Write::Job(past.clone())));
        self.mail(&past, MailEvent::Requeue);
        let next = self.save(next);
        self.refresh_needs(&next);
    }
}
