//! What follows when a job's script or command ends, or one of its nodes fails it.

use sluice_model::{
    Exit, Hold, Identity, Job, JobId, JobKind, JobState, NodeTask, Reason, Refusal, RefusalCode, RunId, ScriptEnd,
    ScriptResult, Termination, Timestamp,
};
use std::sync::Arc;

use crate::Scheduler;
use crate::health::give_reason;
use crate::preemption::{mark_preempted, must_go_at};

impl Scheduler {
    /// A node reports that nothing of a run is left on it.
    pub fn run_ended(&mut self, node: &str, run: RunId, end: ScriptEnd, now: Timestamp) {
        self.now = now;
        self.order(node, NodeTask::Forget(run));
        self.drain_if_at_fault(node, &end);
        let holds = |id| self.nodes[id].tenants.iter().any(|tenant: &crate::hardware::Tenant| tenant.job.run() == run);
        if self.layout.node_id(node).is_some_and(holds) {
            self.node_is_done(run.job, node, end);
        }
    }

    /// One of the job's nodes is down, has rebooted, or has left the cluster.
    pub(crate) fn lose_node(&mut self, id: JobId, node: &str) {
        let Some(job) = self.job(id).filter(|job| job.is_live()).cloned() else { return };
        if !self.is_linked(node) {
            self.node_is_done(id, node, ScriptEnd::bare(self.now, ScriptResult::Lost));
        } else if !job.completing && (runs_script(&job, node) || !job.request.no_kill) {
            let mut blamed = (*job).clone();
            self.blame_node(&mut blamed, node);
            self.end(&blamed, JobState::NodeFail, |_| {});
        } else if !job.completing {
            self.order(node, NodeTask::Terminate { run: job.run(), cause: Termination::NodeFailure });
        }
    }

    fn node_is_done(&mut self, id: JobId, node: &str, end: ScriptEnd) {
        let Some(job) = self.job(id).cloned() else { return };
        self.leave_node(&job, node);
        let mut job = self.job(id).map_or((*job).clone(), |job| (**job).clone());
        let (is_script, was_completing) = (runs_script(&job, node), job.completing);
        let is_last = self.has_left_all(&job);
        if !was_completing && (is_script || is_last || !job.request.no_kill) {
            self.stop_clock(&mut job, end.at);
            // Where no script runs, nothing but a fault ends a job unasked.
            let unexplained = !is_script && matches!(end.result, ScriptResult::Exited(_));
            self.judge(&mut job, node, if unexplained { &ScriptResult::Lost } else { &end.result }, end.oom_kills);
        }
        let is_news = is_script && job.script_end.is_none();
        if is_news {
            job.script_end = Some(Box::new(end));
        }
        match (was_completing, job.state.has_ended()) {
            (false, true) => self.wind_up(job, Some(node)),
            (true, _) if is_last => self.complete(job),
            (true, _) if is_news => drop(self.save(job)),
            (true, _) => {}
            (false, false) => self.go_on_without(job, node),
        }
    }

    /// `--no-kill`: the job shrinks.
    fn go_on_without(&mut self, mut job: Job, node: &str) {
        if let Some(allocation) = job.allocation.as_mut().map(Arc::make_mut) {
            allocation.nodes.retain(|share| share.node != node);
            let licenses = std::mem::take(&mut allocation.tres.licenses);
            allocation.tres = sluice_model::Tres { licenses, ..self.layout.tres_of(&allocation.nodes) };
            if let Some(partition) = self.layout.partition_id(&allocation.partition) {
                allocation.tres.billing = self.layout.billing(&allocation.tres, partition) as u64;
            }
        }
        self.save(job);
    }

    /// `srun` or `salloc` gives its job back, with the end of its command.
    pub(crate) fn finish(
        &mut self,
        caller: &Identity,
        id: JobId,
        exit: Exit,
        out_of_memory: bool,
    ) -> Result<(), Refusal> {
        let mut job = (**self.job(id).ok_or(RefusalCode::InvalidJobId)?).clone();
        if !self.may_manage(caller, &job) || job.request.kind == JobKind::Batch {
            return Err(RefusalCode::AccessDenied.into());
        } else if job.state.has_ended() {
            return Err(RefusalCode::AlreadyDone.into());
        } else if job.state == JobState::Pending {
            self.end(&job, JobState::Cancelled, |job| job.cancelled_by = Some(caller.uid));
            return Ok(());
        }
        let end =
            ScriptEnd { oom_kills: out_of_memory.into(), ..ScriptEnd::bare(self.now, ScriptResult::Exited(exit)) };
        self.stop_clock(&mut job, self.now);
        self.judge(&mut job, "", &end.result, end.oom_kills);
        job.script_end = Some(Box::new(end));
        self.wind_up(job, None);
        Ok(())
    }

    fn judge(&self, job: &mut Job, node: &str, result: &ScriptResult, oom_kills: u32) {
        // A job that heeds its warning has not failed.
        if must_go_at(job).is_some() && *result != ScriptResult::Exited(Exit::Code(0)) {
            return mark_preempted(job);
        }
        let (policy, is_batch) = (&self.config().jobs, job.request.kind == JobKind::Batch);
        (job.state, job.end_reason) = match result {
            ScriptResult::Exited(_) if oom_kills > 0 => (JobState::OutOfMemory, Reason::OutOfMemory),
            ScriptResult::Exited(Exit::Code(code)) if is_batch && policy.requeue_exit_hold.contains(code) => {
                (job.requeuing, job.hold) = (true, Some(Hold::SpecialExit));
                (JobState::Requeued, Reason::NonZeroExitCode)
            }
            ScriptResult::Exited(Exit::Code(code)) if is_batch && policy.requeue_exit.contains(code) => {
                job.requeuing = true;
                (JobState::Requeued, Reason::NonZeroExitCode)
            }
            ScriptResult::Exited(Exit::Code(0)) => (JobState::Completed, Reason::None),
            ScriptResult::Exited(Exit::Code(_)) => (JobState::Failed, Reason::NonZeroExitCode),
            ScriptResult::Exited(Exit::Signal(_)) | ScriptResult::NotStarted(_) => {
                (JobState::Failed, Reason::RaisedSignal)
            }
            ScriptResult::PrologFailed => {
                self.blame_node(job, node);
                job.requeuing |= self.config().hooks.requeue_after_failed_prolog && is_batch;
                if job.requeuing && self.config().hooks.hold_after_failed_prolog {
                    job.hold.get_or_insert(Hold::LaunchFailed);
                }
                (if job.requeuing { JobState::Requeued } else { JobState::Failed }, Reason::JobLaunchFailure)
            }
            ScriptResult::NodeFault(_) | ScriptResult::Lost => {
                self.blame_node(job, node);
                (JobState::NodeFail, Reason::NodeDown)
            }
        };
    }

    fn blame_node(&self, job: &mut Job, node: &str) {
        (job.failed_node, job.end_reason) = (Some(node.into()), Reason::NodeDown);
        self.try_again(job);
    }

    /// Marks a job for requeuing, if it allows that, after a failure that is not its own.
    pub(super) fn try_again(&self, job: &mut Job) {
        job.requeuing = job.request.kind == JobKind::Batch && job.request.requeue == Some(true);
        if job.requeuing && job.attempt.0 >= self.config().jobs.max_requeues {
            job.hold = Some(Hold::MaxRequeue);
        }
    }

    /// Otherwise the node would swallow the whole queue, one job after another.
    fn drain_if_at_fault(&mut self, node: &str, end: &ScriptEnd) {
        let reason = match &end.result {
            ScriptResult::NodeFault(fault) => format!("batch job launch failure: {fault}"),
            ScriptResult::PrologFailed => "Prolog error".into(),
            _ if end.epilog_failed => "Epilog error".into(),
            _ => return,
        };
        if let (Some(id), now) = (self.layout.node_id(node), self.now) {
            self.change_node(id, |node| {
                node.record.drain = true;
                give_reason(&mut node.record, &reason, now);
            });
        }
    }
}

fn runs_script(job: &Job, node: &str) -> bool {
    job.request.kind == JobKind::Batch && job.allocation.as_ref().is_some_and(|given| given.batch_host() == Some(node))
}
