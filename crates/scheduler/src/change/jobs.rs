//! Cancelling, signalling, holding, requeuing and suspending jobs.

use sluice_model::{
    ArrayTasks, Changed, Hold, Identity, Job, JobAction, JobFailure, JobFilter, JobRef, JobState, NodeTask, Refusal,
    RefusalCode, Signal, SignalScope, TaskSet,
};
use std::sync::Arc;

use super::check_length;
use crate::Scheduler;
use crate::jobs::{folded, set_tasks};
use crate::preemption::has_stepped_aside;
use crate::view::{Match, passes};

const SIGKILL: Signal = Signal(9);
const SIGCONT: Signal = Signal(18);
const SIGSTOP: Signal = Signal(19);

/// A record as it was when the change came, and which of its tasks are meant if not all.
type Target = (Arc<Job>, Option<TaskSet>);

impl Scheduler {
    pub(super) fn change_jobs(
        &mut self,
        caller: &Identity,
        filter: &JobFilter,
        action: &JobAction,
        past: &[Job],
    ) -> Result<Changed, Refusal> {
        let open_to_all = match action {
            JobAction::Suspend | JobAction::Resume => {
                self.book().accounts.keys().any(|name| self.coordinates(caller, name))
            }
            JobAction::Top => self.config().jobs.users_may_top,
            _ => true,
        };
        if !open_to_all && !self.is_operator(caller) {
            return Err(RefusalCode::AccessDenied.because("only an administrator may do that"));
        }
        let mut changed = Changed::default();
        let targets = self.targets(filter, action, &mut changed.failures);
        for (job, part) in targets {
            let reference = JobRef { id: job.array_id(), tasks: part.clone().or(job.reference().tasks) };
            // An earlier target may have been the same record.
            let Some(job) = self.job(job.id).cloned() else { continue };
            match self.act_on_part(caller, &job, part, action, past) {
                Ok(()) => changed.jobs.push(reference),
                Err(refusal) => changed.failures.push(JobFailure { job: reference, refusal }),
            }
        }
        Ok(changed)
    }

    /// Adds what is named and does not exist to `failures`.
    fn targets(&self, filter: &JobFilter, action: &JobAction, failures: &mut Vec<JobFailure>) -> Vec<Target> {
        let target = |found: Match| (found.job.clone(), found.part);
        if filter.jobs.is_empty() {
            return self.matching(filter).filter(|found| found.job.is_live()).map(target).collect();
        }
        // Of an array that is still going, `scancel` passes over the tasks that are over or never were.
        let is_lenient = matches!(action, JobAction::Cancel | JobAction::Signal { .. });
        let mut targets = Vec::new();
        for reference in &filter.jobs {
            let named = self.named(reference);
            let unknown = match &reference.tasks {
                _ if named.is_empty() => Some(reference.clone()),
                Some(tasks) if !is_lenient => {
                    missing_tasks(tasks, &named).map(|tasks| JobRef { id: reference.id, tasks: Some(tasks) })
                }
                _ => None,
            };
            failures.extend(unknown.map(|job| JobFailure { job, refusal: RefusalCode::InvalidJobId.into() }));
            let skip_ended = is_lenient && named.iter().any(|found| found.job.is_live());
            let in_state = |job: &Job| filter.states.is_empty() || filter.states.contains(&job.state);
            let wanted = |job: &Job| (job.is_live() || !skip_ended) && in_state(job) && passes(job, filter);
            targets.extend(named.into_iter().filter(|found| wanted(found.job)).map(target));
        }
        targets
    }

    fn act_on_part(
        &mut self,
        caller: &Identity,
        job: &Arc<Job>,
        part: Option<TaskSet>,
        action: &JobAction,
        past: &[Job],
    ) -> Result<(), Refusal> {
        self.authorise(caller, job, action)?;
        let Some((part, all)) = part.zip(folded(job)).filter(|_| job.state == JobState::Pending) else {
            return self.act(caller, job, action, past);
        };
        let (part, rest) = (all.intersection(&part), all.difference(&part));
        // Only these are worth a record for each task. The others are refused, or pass over, whatever waits.
        let changes_waiting_tasks = !matches!(
            action,
            JobAction::Requeue { .. } | JobAction::Suspend | JobAction::Resume | JobAction::Notify(_)
        );
        if rest.is_empty() || !changes_waiting_tasks {
            return self.act(caller, job, action, past);
        }
        if *action == JobAction::Cancel {
            // As in Slurm, tasks that never had a record leave none.
            let job = self.edit(job, |job| {
                set_tasks(job, ArrayTasks::Folded(rest));
                job.tasks_dropped = true;
            });
            self.wake_dependents(&job);
            return Ok(());
        }
        if self.indexes.live_by_user.len() + part.len() as usize > self.config().jobs.max_job_count as usize {
            return Err(RefusalCode::QueueFull.because("each of those tasks would count against MaxJobCount"));
        }
        for task in part.iter() {
            let Some(shared) = self.job(job.id).cloned() else { break };
            let own = self.split_task(&shared, Some(task));
            let own = self.save(own);
            self.act(caller, &own, action, past)?;
        }
        Ok(())
    }

    fn authorise(&self, caller: &Identity, job: &Job, action: &JobAction) -> Result<(), Refusal> {
        let code = match action {
            JobAction::Hold { .. } | JobAction::Release | JobAction::Notify(_) | JobAction::Update { .. } => {
                RefusalCode::InvalidUser
            }
            _ => RefusalCode::AccessDenied,
        };
        if matches!(action, JobAction::Suspend | JobAction::Resume) && !self.oversees(caller, job) {
            return Err(code.because("you are no coordinator of its account"));
        }
        self.may_manage(caller, job)
            .then_some(())
            .ok_or_else(|| code.because(format!("it is {}'s job", job.owner.user)))
    }

    fn act(&mut self, caller: &Identity, job: &Arc<Job>, action: &JobAction, past: &[Job]) -> Result<(), Refusal> {
        match action {
            JobAction::Requeue { hold, special_exit, only_incomplete } => {
                let hold = if *special_exit { Some(Hold::SpecialExit) } else { hold.then_some(Hold::Requeued) };
                return self.requeue_job(job, hold, *only_incomplete);
            }
            JobAction::Update { changes } => {
                return self
                    .update_job(caller, job, changes, past)
                    .map_err(|refusal| self.with_choices(refusal, caller));
            }
            // It is between two attempts, and the next one is what is meant.
            JobAction::Cancel if job.requeuing => {
                self.edit(job, |job| {
                    (job.requeuing, job.state, job.cancelled_by) = (false, JobState::Cancelled, Some(caller.uid))
                });
            }
            JobAction::Hold { .. } | JobAction::Release if job.state.has_ended() && !job.requeuing => {
                return Err(RefusalCode::JobFinished.into());
            }
            JobAction::Hold { owner_may_release } => {
                let by_administrator = self.is_operator(caller);
                if job.hold == Some(Hold::Admin) && !by_administrator {
                    return Ok(());
                }
                let hold = if by_administrator && !owner_may_release { Hold::Admin } else { Hold::User };
                self.edit(job, |job| job.hold = Some(hold));
            }
            JobAction::Release => self.release(caller, job)?,
            JobAction::Top => self.move_to_top(job)?,
            JobAction::Notify(_) if job.state == JobState::Pending => return Err(RefusalCode::Disabled.into()),
            JobAction::Notify(_) if job.state == JobState::Suspended => return Err(RefusalCode::AlreadyDone.into()),
            _ if job.state.has_ended() => return Err(RefusalCode::AlreadyDone.into()),
            JobAction::Cancel
            | JobAction::Signal { signal: SIGKILL, scope: SignalScope::Steps | SignalScope::Full } => {
                self.end(job, JobState::Cancelled, |job| job.cancelled_by = Some(caller.uid))
            }
            _ if job.state == JobState::Pending => return Err(RefusalCode::JobPending.into()),
            JobAction::Signal { signal, scope } => {
                if matches!(*signal, SIGSTOP | SIGCONT) {
                    self.edit(job, |job| job.stopped = *signal == SIGSTOP);
                }
                self.order_job_nodes(job, NodeTask::Signal { run: job.run(), signal: *signal, scope: *scope });
            }
            JobAction::Notify(message) => {
                check_length(message)?;
                self.order_job_nodes(job, NodeTask::Notify { run: job.run(), message: message.clone() })
            }
            JobAction::Suspend | JobAction::Resume => self.suspend(job, *action == JobAction::Suspend)?,
        }
        Ok(())
    }

    fn release(&mut self, caller: &Identity, job: &Job) -> Result<(), Refusal> {
        if job.hold == Some(Hold::Admin) && !self.is_operator(caller) {
            return Err(RefusalCode::AccessDenied.because("an administrator holds it"));
        }
        if job.hold.is_some() {
            let priority = self.base_priority(job.array_id());
            self.edit(job, |job| (job.hold, job.base_priority, job.priority_fixed) = (None, priority, false));
        }
        Ok(())
    }

    fn requeue_job(&mut self, job: &Job, hold: Option<Hold>, only_incomplete: bool) -> Result<(), Refusal> {
        match job.state {
            state if only_incomplete && !matches!(state, JobState::Running | JobState::Suspended) => {}
            _ if job.request.requeue != Some(true) => {
                return Err(RefusalCode::Disabled.because("it was submitted with --no-requeue, or JobRequeue is 0"));
            }
            JobState::Pending => return Err(RefusalCode::JobPending.into()),
            JobState::Running | JobState::Suspended => {
                // An administrator stopped it, so an administrator has to let it run again.
                let hold = hold.or(job.hold).or((job.state == JobState::Suspended).then_some(Hold::Admin));
                self.end(job, JobState::Requeued, |job| (job.requeuing, job.hold) = (true, hold))
            }
            _ if job.completing => drop(self.edit(job, |job| (job.requeuing, job.hold) = (true, hold))),
            _ => self.requeue(Job { hold, state: JobState::Requeued, ..job.clone() }),
        }
        Ok(())
    }

    fn suspend(&mut self, job: &Job, suspend: bool) -> Result<(), Refusal> {
        match (job.state, suspend) {
            (JobState::Suspended, false) if has_stepped_aside(job) => {
                return Err(RefusalCode::Disabled.because("it was preempted, and goes on once its CPUs are free"));
            }
            (JobState::Running, true) | (JobState::Suspended, false) => self.set_suspended(job, suspend),
            (_, true) => {}
            (_, false) => return Err(RefusalCode::JobNotSuspended.into()),
        }
        Ok(())
    }
}

fn missing_tasks(wanted: &TaskSet, found: &[Match]) -> Option<TaskSet> {
    let known = found.iter().filter_map(|found| found.job.reference().tasks).flat_map(|tasks| tasks.ranges().to_vec());
    Some(wanted.difference(&TaskSet::from_ranges(known.collect()).ok()?)).filter(|missing| !missing.is_empty())
}
