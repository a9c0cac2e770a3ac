//! Judging dependencies. A condition is looked at when the job that it names changes state.

use itertools::Itertools;
use sluice_model::{
    Condition, Dependency, DependencyKind, DependencyStatus, Job, JobId, JobState, MailEvent, Reason, Refusal,
    RefusalCode, Seconds, Timestamp,
};
use std::collections::BTreeSet;

use super::arrays::folded;
use super::records::ids_under;
use crate::Scheduler;

const MAX_CONDITIONS: usize = 20_000;

/// How far a job, or a whole array, has come.
#[derive(Clone, Copy)]
struct Progress {
    /// When it started, or was cancelled instead.
    began: Option<Timestamp>,
    /// Once it is over, whether it succeeded.
    success: Option<bool>,
}

impl Progress {
    fn of<'a>(records: impl Iterator<Item = &'a Job>) -> Option<Self> {
        let one = |job: &Job| Progress {
            began: job.started.or(job.ended),
            success: (!job.is_live()).then_some(job.state == JobState::Completed),
        };
        records.map(one).reduce(|a, b| Progress {
            began: a.began.zip(b.began).map(|(a, b)| a.max(b)),
            success: a.success.zip(b.success).map(|(a, b)| a && b),
        })
    }
}

fn holds_task(job: &Job, task: u32) -> bool {
    job.task() == Some(task) || folded(job).is_some_and(|tasks| tasks.contains(task))
}

impl Scheduler {
    /// The jobs that `dependency` names and that have left memory, or may do so at any moment.
    pub fn forgotten_targets(&self, dependency: &Dependency) -> Vec<JobId> {
        let forgotten = |condition: &&Condition| {
            let progress = self.progress(condition, condition.task, &[]);
            condition.kind == DependencyKind::AfterCorr || progress.is_none_or(|progress| progress.success.is_some())
        };
        dependency.conditions.iter().filter(forgotten).filter_map(|condition| condition.job).sorted().dedup().collect()
    }

    /// `past` holds records from the history, for jobs that have left memory.
    fn progress(&self, condition: &Condition, task: Option<u32>, past: &[Job]) -> Option<Progress> {
        let id = condition.job?;
        let present = match (task, self.arrays.tally(id)) {
            (Some(task), _) => Progress::of(self.task_record(id, task).map(|job| &**job).into_iter()),
            (None, Some(tally)) => Some(Progress {
                began: (tally.pending == 0).then_some(self.now),
                success: tally.is_over().then_some(tally.outcome.failed == 0 && !tally.tasks_dropped),
            }),
            (None, None) => Progress::of(self.job(id).map(|job| &**job).into_iter()),
        };
        let named = |job: &&Job| match task {
            Some(task) => job.array_id() == id && holds_task(job, task),
            None => job.id == id || job.array_id() == id,
        };
        let whole = task.is_some() || !past.iter().any(|job| job.array_id() == id && job.tasks_dropped);
        let spoil =
            |progress: Progress| Progress { success: progress.success.map(|success| success && whole), ..progress };
        present.or_else(|| Progress::of(past.iter().filter(named)).map(spoil))
    }

    /// Checks a dependency that `waiter` is about to get, and marks the arrays in it.
    pub(crate) fn check_dependency(
        &self,
        waiter: JobId,
        dependency: &mut Dependency,
        past: &[Job],
    ) -> Result<(), Refusal> {
        if dependency.conditions.len() > MAX_CONDITIONS {
            let advice = format!("a job can wait for {MAX_CONDITIONS} others; an array counts as one");
            return Err(RefusalCode::DependencyProblem.because(advice));
        }
        for condition in &mut dependency.conditions {
            let Some(target) = condition.job else { continue };
            if self.progress(condition, None, past).is_none() {
                return Err(RefusalCode::DependencyProblem.because(format!("there never was a job {target}")));
            }
            condition.whole_array = condition.task.is_none() && self.arrays.tally(target).is_some();
            (condition.status, condition.due) = (DependencyStatus::Unfulfilled, None);
        }
        let targets: BTreeSet<JobId> = dependency.conditions.iter().filter_map(|condition| condition.job).collect();
        // Follow those that wait for `waiter`: for a new job there are none.
        let (mut seen, mut next) = (BTreeSet::new(), vec![waiter]);
        while let Some(id) = next.pop() {
            let names = [id, self.job(id).map_or(id, |job| job.array_id())];
            if names.iter().any(|name| targets.contains(name)) {
                return Err(RefusalCode::CircularDependency.because(format!("job {id} would wait for itself")));
            }
            let waiters = names.into_iter().dedup().flat_map(|name| ids_under(&self.indexes.dependents, name));
            next.extend(waiters.filter(|&waiter| seen.insert(waiter)));
        }
        Ok(())
    }

    pub(crate) fn wake_dependents(&mut self, job: &Job) {
        let named = [job.id, job.array_id()].into_iter().dedup().flat_map(|id| ids_under(&self.indexes.dependents, id));
        let namesake = |id: &JobId| self.job(*id).is_some_and(|other| other.request.name == job.request.name);
        let singletons = (!job.is_live()).then(|| ids_under(&self.indexes.singletons, job.owner.uid).filter(namesake));
        let waiters = named.chain(singletons.into_iter().flatten()).collect_vec();
        for waiter in waiters {
            if let Some(task) = job.task().filter(|_| !job.is_live()) {
                self.free_corresponding_task(waiter, job.array_id(), task, &[]);
            }
            self.unsettled.insert(waiter);
        }
    }

    /// With `aftercorr`, a task leaves the shared record once its counterpart has ended.
    fn free_corresponding_task(&mut self, waiter: JobId, array: JobId, task: u32, past: &[Job]) {
        let corresponds = |job: &Job| {
            let mut conditions = job.dependency.conditions.iter();
            conditions.any(|condition| condition.kind == DependencyKind::AfterCorr && condition.job == Some(array))
        };
        let shared = self.job(waiter).filter(|job| folded(job).is_some_and(|tasks| tasks.contains(task)));
        if let Some(shared) = shared.filter(|job| corresponds(job)).cloned() {
            let own = self.split_task(&shared, Some(task));
            let own = self.save(own);
            self.review_with(own.id, past);
        }
    }

    /// The first look at a dependency that is new.
    pub(crate) fn review_new_dependency(&mut self, job: &Job, past: &[Job]) {
        let corresponding = job.dependency.conditions.iter().filter(|c| c.kind == DependencyKind::AfterCorr);
        for array in corresponding.filter_map(|condition| condition.job) {
            let present = self.arrays.records(array).filter_map(|id| self.job(id)).map(|job| &**job);
            let ended = present.chain(past).filter(|task| task.array_id() == array && !task.is_live());
            for task in ended.filter_map(Job::task).sorted().dedup() {
                self.free_corresponding_task(job.id, array, task, past);
            }
        }
        self.review_with(job.id, past);
    }

    pub(crate) fn review_dependency(&mut self, id: JobId) {
        self.review_with(id, &[]);
    }

    fn review_with(&mut self, id: JobId, past: &[Job]) {
        let Some(job) = self.job(id).filter(|job| job.state == JobState::Pending).cloned() else { return };
        let mut dependency = job.dependency.clone();
        dependency.conditions.retain_mut(|condition| !self.is_met(&job, condition, past));
        if dependency.any && dependency.conditions.len() < job.dependency.conditions.len() {
            dependency.conditions.clear();
        }
        if dependency == job.dependency {
            return;
        }
        let has_just_failed = dependency.has_failed() && !job.dependency.has_failed();
        let job = self.edit(&job, |job| job.dependency = dependency);
        if has_just_failed {
            self.mail(&job, MailEvent::InvalidDependency);
            if job.request.kill_on_invalid_dependency.unwrap_or(self.config().jobs.kill_invalid_dependency) {
                self.end(&job, JobState::Cancelled, |job| job.end_reason = Reason::Dependency);
            }
        }
    }

    /// Notes in a condition that is not met whether it has failed, or when it will be due.
    fn is_met(&self, waiter: &Job, condition: &mut Condition, past: &[Job]) -> bool {
        if condition.kind == DependencyKind::Singleton {
            return !self.live_jobs_of(waiter.owner.uid).any(|other| {
                let goes_first = other.state != JobState::Pending || other.array_id() < waiter.array_id();
                other.array_id() != waiter.array_id() && other.request.name == waiter.request.name && goes_first
            });
        }
        if let Some(due) = condition.due {
            return due <= self.now;
        }
        let counterpart = waiter.task().filter(|_| condition.kind == DependencyKind::AfterCorr);
        let progress = counterpart.and_then(|task| self.progress(condition, Some(task), past));
        let verdict = match (progress.or_else(|| self.progress(condition, condition.task, past)), condition.kind) {
            (None, _) if condition.status == DependencyStatus::Failed => Some(false),
            // It was cancelled out of a shared record, and has left none of its own.
            (None, kind) => Some(!matches!(kind, DependencyKind::AfterOk | DependencyKind::AfterCorr)),
            (Some(Progress { began: Some(began), .. }), DependencyKind::After) => {
                let due = began + Seconds(60).times(condition.delay_minutes);
                condition.due = Some(due).filter(|&due| due > self.now);
                condition.due.is_none().then_some(true)
            }
            (Some(progress), DependencyKind::AfterOk | DependencyKind::AfterCorr) => progress.success,
            (Some(progress), DependencyKind::AfterNotOk) => progress.success.map(|success| !success),
            (Some(progress), _) => progress.success.map(|_| true),
        };
        condition.status =
            if verdict == Some(false) { DependencyStatus::Failed } else { DependencyStatus::Unfulfilled };
        verdict == Some(true)
    }
}
