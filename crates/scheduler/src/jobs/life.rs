//! The life cycle: starting, ending, and being put back into the queue.

use sluice_model::{
    Attempt, Exit, Hold, Job, JobState, MailEvent, NodeTask, Reason, RunId, ScriptEnd, ScriptResult, Seconds,
    Termination, TimeLimit, Timestamp, Write,
};
use std::sync::Arc;

use crate::hardware::Link;
use crate::health::give_reason;
use crate::placement::{Placement, allocate};
use crate::queue::Spec;
use crate::{Effect, Scheduler};

/// What a job that is completing was ended for.
pub(crate) fn termination(job: &Job) -> Termination {
    match job.state {
        JobState::Timeout => Termination::TimeLimit,
        JobState::NodeFail => Termination::NodeFailure,
        JobState::Requeued => Termination::Requeued,
        _ => Termination::Cancelled,
    }
}

impl Scheduler {
    /// Starts the job, or the first of its tasks.
    pub(crate) fn start(&mut self, job: &Job, spec: &Spec, placement: &Placement, limit: TimeLimit, backfilled: bool) {
        let mut job = self.split_task(job, None);
        let needs = spec.demand.needs(limit, &self.layout);
        if *job.needs != needs {
            job.needs = Arc::new(needs);
        }
        job.allocation = Some(Arc::new(allocate(&spec.demand, placement, &self.layout, &self.nodes)));
        (job.state, job.started, job.backfilled) = (JobState::Running, Some(self.now), backfilled);
        let job = self.save(job);
        self.mail(&job, MailEvent::Begin);
        self.effects.push(Effect::Launch(job));
    }

    /// Ends a live job from our side. One that has started keeps its hardware until its node reports.
    pub(crate) fn end(&mut self, job: &Job, state: JobState, note: impl FnOnce(&mut Job)) {
        let mut job = job.clone();
        self.stop_clock(&mut job, self.now);
        (job.state, job.completing) = (state, job.allocation.is_some());
        note(&mut job);
        let host = job.allocation.as_ref().and_then(|allocation| self.layout.node_id(allocation.batch_host()?));
        // A silent node may yet come back. One that was given up on is told if it does.
        if host.map(|host| &self.nodes[host]).is_some_and(|node| node.link == Link::Up || node.record.down.is_none()) {
            let job = self.save(job);
            self.order_batch_host(&job, NodeTask::Terminate { run: job.run(), cause: termination(&job) });
        } else {
            self.complete(job);
        }
    }

    fn stop_clock(&self, job: &mut Job, at: Timestamp) {
        // A node's clock may differ from ours.
        let at = at.min(self.now).max(job.started.unwrap_or(at.min(self.now)));
        job.suspended += job.suspended_since.take().map_or(Seconds(0), |since| at.since(since));
        (job.ended, job.stopped) = (Some(at), false);
    }

    /// A node reports that a script has ended and its processes are gone.
    pub fn script_ended(&mut self, node: &str, run: RunId, end: ScriptEnd, now: Timestamp) {
        self.now = now;
        self.order(node, NodeTask::Forget(run));
        let hosted = |job: &Job| job.allocation.as_ref().is_some_and(|given| given.batch_host() == Some(node));
        let Some(job) = self.job(run.job).filter(|job| job.run() == run && job.is_live() && hosted(job)) else {
            return;
        };
        let mut job = (**job).clone();
        if !job.completing {
            self.stop_clock(&mut job, end.at);
            self.judge_script(&mut job, node, &end);
        }
        job.script_end = Some(end);
        self.complete(job);
    }

    fn judge_script(&mut self, job: &mut Job, node: &str, end: &ScriptEnd) {
        let policy = &self.layout.config.jobs;
        (job.state, job.end_reason) = match &end.result {
            ScriptResult::Exited(_) if end.oom_kills > 0 => (JobState::OutOfMemory, Reason::OutOfMemory),
            ScriptResult::Exited(Exit::Code(code)) if policy.requeue_exit_hold.contains(code) => {
                (job.requeuing, job.hold) = (true, Some(Hold::SpecialExit));
                (JobState::Requeued, Reason::NonZeroExitCode)
            }
            ScriptResult::Exited(Exit::Code(code)) if policy.requeue_exit.contains(code) => {
                job.requeuing = true;
                (JobState::Requeued, Reason::NonZeroExitCode)
            }
            ScriptResult::Exited(Exit::Code(0)) => (JobState::Completed, Reason::None),
            ScriptResult::Exited(Exit::Code(_)) => (JobState::Failed, Reason::NonZeroExitCode),
            ScriptResult::Exited(Exit::Signal(_)) | ScriptResult::NotStarted(_) => {
                (JobState::Failed, Reason::RaisedSignal)
            }
            ScriptResult::NodeFault(_) | ScriptResult::Lost => {
                self.blame_node(job, node);
                (JobState::NodeFail, Reason::NodeDown)
            }
        };
        // Otherwise the node would swallow the whole queue, one job after another.
        if let (ScriptResult::NodeFault(fault), Some(id)) = (&end.result, self.layout.node_id(node)) {
            let now = self.now;
            self.change_node(id, |node| {
                node.record.drain = true;
                give_reason(&mut node.record, &format!("batch job launch failure: {fault}"), now);
            });
        }
    }

    fn blame_node(&self, job: &mut Job, node: &str) {
        (job.failed_node, job.end_reason) = (Some(node.into()), Reason::NodeDown);
        job.requeuing = job.request.requeue == Some(true);
        if job.requeuing && job.attempt.0 >= self.config().jobs.max_requeues {
            job.hold = Some(Hold::MaxRequeue);
        }
    }

    /// One of the job's nodes is down, has rebooted, or has left the cluster.
    pub(crate) fn lose_node(&mut self, job: &Job, node: &str) {
        let is_host = job.allocation.as_ref().is_some_and(|allocation| allocation.batch_host() == Some(node));
        if !job.completing && (is_host || !job.request.no_kill) {
            let mut blamed = job.clone();
            self.blame_node(&mut blamed, node);
            self.end(&blamed, JobState::NodeFail, |_| {});
        }
        let stranded = self.job(job.id).filter(|now| is_host && now.completing && !self.is_linked(node));
        if let Some(job) = stranded.cloned() {
            self.complete((*job).clone());
        }
    }

    /// Nothing of the job runs any more.
    fn complete(&mut self, mut job: Job) {
        job.completing = false;
        if job.requeuing {
            self.requeue(job);
        } else {
            let job = self.save(job);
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
