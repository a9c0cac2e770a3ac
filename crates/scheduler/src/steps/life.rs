//! Creating, signalling and ending steps.

use itertools::Itertools;
use sluice_model::{
    Exit, Identity, Job, JobRef, JobState, Lease, MAX_ARGUMENT_BYTES, MAX_TEXT_BYTES, NodeTask, Refusal, RefusalCode,
    RunId, ScriptEnd, ScriptResult, Signal, Step, StepId, StepRef, StepRequest, Termination, Timestamp, Tres, Uid,
    Write,
};
use std::sync::Arc;

use super::layout;
use super::lease::LEASE;
use crate::{Effect, Scheduler, Timer};

impl Scheduler {
    pub(crate) fn create_step(&mut self, caller: &Identity, request: StepRequest) -> Result<StepRef, Refusal> {
        let job = self.job(request.job).ok_or(RefusalCode::InvalidJobId)?.clone();
        // Not even an administrator: the tasks would be theirs, in another's limits and accounts.
        if caller.uid != job.owner.uid {
            return Err(RefusalCode::AccessDenied.because(format!("it is {}'s job", job.owner.user)));
        }
        if let Some(earlier) = self.steps_of(job.run()).find(|step| step.key == request.key) {
            return Ok(earlier.id);
        }
        self.check_step(&job, &request)?;
        let others = self.steps_of(job.run()).map(|step| &**step).collect_vec();
        let nodes = layout::lay_out(&job, &request, &others, &self.layout);
        let nodes = nodes.map_err(|refusal| self.turn_step_away(&job, &request, refusal))?;
        self.stop_waiting(&request);
        let tres = Tres { billing: 0, ..self.layout.tres_of(nodes.iter().map(|node| &node.share)) };
        let number = if request.interactive { StepId::Interactive } else { StepId::Numbered(job.steps) };
        let most = self.config().steps.max_tasks_per_node;
        if nodes.iter().any(|node| node.share.tasks > most) {
            return Err(RefusalCode::InvalidTaskCount.because(format!("MaxTasksPerNode is {most}")));
        }
        let step = self.save_step(Step {
            id: StepRef { run: job.run(), step: number },
            key: request.key,
            name: request.name,
            nodes,
            tres,
            cpus_per_task: request.resources.cpus_per_task.unwrap_or(1),
            distribution: request.resources.distribution,
            socket_distribution: self.layout.socket_distribution(&request.resources),
            overlap: request.overlap || request.interactive,
            time_limit: request.time_limit,
            submit_host: request.submit_host,
            submit_pid: request.submit_pid,
            submit_line: request.submit_line,
            state: JobState::Running,
            started: self.now,
            ..Step::default()
        });
        self.edit(&job, |job| {
            if !request.interactive {
                (job.steps, job.next_step_node) = (job.steps + 1, layout::next_node(job, &step));
            }
        });
        self.grant_lease(Lease { job: job.id, step: Some(number) }, LEASE);
        self.order_step_nodes(&step, NodeTask::OpenStep(step.clone()));
        Ok(step.id)
    }

    fn check_step(&self, job: &Job, request: &StepRequest) -> Result<(), Refusal> {
        let most = self.config().jobs.max_steps;
        Err(match job.state {
            JobState::Pending => RefusalCode::JobPending.into(),
            JobState::Suspended => RefusalCode::Disabled.because("the job is suspended"),
            state if state.has_ended() => RefusalCode::AlreadyDone.into(),
            _ if job.configuring => RefusalCode::NodesBusy.because("PrologSlurmctld is still running"),
            _ if job.steps >= most => RefusalCode::StepLimit.because(format!("MaxStepCount is {most}")),
            _ if request.interactive && self.step(job.id, StepId::Interactive).is_some() => {
                RefusalCode::Disabled.because("the job has an interactive step already")
            }
            _ if request.name.len().max(request.submit_host.len()) > MAX_TEXT_BYTES => RefusalCode::TooLong.into(),
            _ if request.submit_line.len() > MAX_ARGUMENT_BYTES => RefusalCode::TooLong.into(),
            _ => return Ok(()),
        })
    }

    fn save_step(&mut self, step: Step) -> Arc<Step> {
        let step = Arc::new(step);
        self.effects.push(Effect::Write(Write::Step(step.clone())));
        self.index_step(step.clone());
        step
    }

    pub(crate) fn index_step(&mut self, step: Arc<Step>) {
        let limit = step.time_limit.and_then(|limit| limit.seconds()).filter(|limit| limit.0 > 0);
        let timer = limit.map(|limit| (step.started + limit, Timer::Step(step.id)));
        if step.state.has_ended() {
            timer.and_then(|timer| self.timers.remove(&timer));
            self.leases.remove(&Lease { job: step.id.run.job, step: Some(step.id.step) });
            self.steps.remove(&step.id);
        } else {
            self.timers.extend(timer.filter(|_| step.ending.is_none()));
            self.steps.insert(step.id, step);
        }
    }

    fn order_step_nodes(&mut self, step: &Step, task: NodeTask) {
        for node in step.nodes.iter().filter(|node| node.end.is_none()) {
            self.order(&node.share.node, task.clone());
        }
    }

    pub(crate) fn signal_step(
        &mut self,
        caller: &Identity,
        job: &JobRef,
        step: StepId,
        signal: Option<Signal>,
    ) -> Result<(), Refusal> {
        let jobs = self.named(job).into_iter().map(|found| found.job).collect_vec();
        if jobs.iter().any(|job| !self.may_manage(caller, job)) {
            return Err(RefusalCode::AccessDenied.into());
        }
        let steps = jobs.iter().filter_map(|job| self.step(job.id, step)).cloned().collect_vec();
        for step in &steps {
            match signal {
                None => self.terminate_step(step, Termination::Cancelled, Some(caller.uid)),
                Some(signal) => self.order_step_nodes(step, NodeTask::SignalStep { step: step.id, signal }),
            }
        }
        if steps.is_empty() { Err(RefusalCode::InvalidJobId.into()) } else { Ok(()) }
    }

    pub(crate) fn step_due(&mut self, id: StepRef) {
        if let Some(step) = self.steps.get(&id).cloned() {
            self.terminate_step(&step, Termination::TimeLimit, None);
        }
    }

    pub(super) fn terminate_step(&mut self, step: &Step, cause: Termination, by: Option<Uid>) {
        if step.ending.is_none() {
            let ending = if cause == Termination::TimeLimit { JobState::Timeout } else { JobState::Cancelled };
            self.save_step(Step { ending: Some(ending), cancelled_by: by, ..step.clone() });
        }
        self.order_step_nodes(step, NodeTask::TerminateStep { step: step.id, cause });
    }

    /// A node reports that a step's tasks there are gone.
    pub fn step_ended(&mut self, node: &str, id: StepRef, end: ScriptEnd, now: Timestamp) {
        self.now = now;
        self.order(node, NodeTask::ForgetStep(id));
        self.record_step_end(node, id, end);
    }

    /// The job is gone from a node, so whatever steps have not reported from there never will.
    pub(crate) fn abandon_steps(&mut self, run: RunId, node: &str) {
        self.waiting_steps.remove(&run.job);
        for id in self.steps_of(run).map(|step| step.id).collect_vec() {
            self.record_step_end(node, id, ScriptEnd::bare(self.now, ScriptResult::Lost));
        }
    }

    fn record_step_end(&mut self, node: &str, id: StepRef, end: ScriptEnd) {
        let Some(mut step) = self.steps.get(&id).map(|step| (**step).clone()) else { return };
        let Some(share) = step.nodes.iter_mut().find(|share| share.share.node == node && share.end.is_none()) else {
            return;
        };
        let is_lost = end.result.exit().is_none();
        share.end = Some(end);
        if step.nodes.iter().any(|share| share.end.is_none()) {
            let step = self.save_step(step);
            // Its other tasks would wait for the lost ones for ever.
            if is_lost && step.ending.is_none() {
                self.terminate_step(&step, Termination::NodeFailure, None);
            }
            return;
        }
        step.ended = step.ends().map(|end| end.at.clamp(step.started, self.now.max(step.started))).max();
        step.state = final_state(&step);
        let step = self.save_step(step);
        // The job's record changes in any case, which wakes the steps that wait for this one's place.
        if let Some(job) = self.job(id.run.job).filter(|job| job.run() == id.run).cloned() {
            self.edit(&job, |job| {
                job.derived_exit = job.derived_exit.into_iter().chain(step.exit()).reduce(Exit::worse)
            });
        }
    }

    /// Orders again what a node that holds `known` has missed of the steps of `job`.
    pub(crate) fn reconcile_steps(&mut self, job: &Job, node: &str, known: &[StepRef]) {
        let is_here = |step: &&Arc<Step>| step.nodes.iter().any(|n| n.share.node == node && n.end.is_none());
        for step in self.steps_of(job.run()).filter(is_here).cloned().collect_vec() {
            let cause =
                if step.ending == Some(JobState::Timeout) { Termination::TimeLimit } else { Termination::Cancelled };
            if step.ending.is_some() {
                self.order(node, NodeTask::TerminateStep { step: step.id, cause });
            } else if !known.contains(&step.id) {
                self.order(node, NodeTask::OpenStep(step));
            }
        }
    }
}

fn final_state(step: &Step) -> JobState {
    let all_reported = step.ends().all(|end| end.result.exit().is_some());
    match (step.ending, step.exit()) {
        _ if step.ends().any(|end| end.oom_kills > 0) => JobState::OutOfMemory,
        (Some(state), _) => state,
        (None, Some(Exit::Code(0))) if all_reported => JobState::Completed,
        (None, Some(Exit::Code(1..))) => JobState::Failed,
        (None, _) => JobState::Cancelled,
    }
}
