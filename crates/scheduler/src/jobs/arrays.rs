//! Job arrays: one record for all the tasks that wait, and one more for each task that needs its own.

use imbl::{OrdMap, OrdSet};
use sluice_model::{ArrayOutcome, ArrayTasks, Job, JobId, JobState, TaskSet};
use std::sync::Arc;

use super::records::ids_under;
use crate::Scheduler;

/// Counts of an array's records.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tally {
    pub records: u32,
    pub pending: u32,
    /// Those that hold hardware.
    pub running: u32,
    /// Of all that have ended, whether or not they are still in memory.
    pub outcome: ArrayOutcome,
    pub tasks_dropped: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Arrays {
    tallies: OrdMap<JobId, Tally>,
    /// Each array, task and record. Tasks that share a record are under `FOLDED`.
    members: OrdSet<(JobId, u32, JobId)>,
    pending: OrdSet<(JobId, JobId)>,
    running: OrdSet<(JobId, JobId)>,
}

const FOLDED: u32 = u32::MAX;

impl Tally {
    pub fn is_over(&self) -> bool {
        self.pending == 0 && self.running == 0
    }

    fn count(&mut self, job: &Job, change: i32) {
        let counter = match job.state {
            JobState::Pending => &mut self.pending,
            _ if job.is_live() => &mut self.running,
            JobState::Completed => &mut self.outcome.completed,
            _ => &mut self.outcome.failed,
        };
        *counter = counter.saturating_add_signed(change);
    }
}

impl Arrays {
    /// Returns the array if its throttle has just closed or opened.
    pub fn update(&mut self, old: Option<&Job>, new: Option<&Job>) -> Option<JobId> {
        let array = new.or(old)?.array.as_ref()?;
        let member = |job: &Job| (array.id, job.task().unwrap_or(FOLDED), job.id);
        let mut tally = self.tally(array.id).unwrap_or_default();
        let was_full = array.throttle.is_some_and(|limit| tally.running >= limit);
        if let Some(old) = old {
            tally.records -= 1;
            self.members.remove(&member(old));
            self.pending.remove(&(array.id, old.id));
            self.running.remove(&(array.id, old.id));
            // A record that is only being forgotten stays in the outcome.
            if new.is_some() || old.is_live() {
                tally.count(old, -1);
            }
        }
        if let Some(new) = new {
            tally.records += 1;
            tally.tasks_dropped |= new.tasks_dropped;
            tally.count(new, 1);
            self.members.insert(member(new));
            self.pending.extend((new.state == JobState::Pending).then_some((array.id, new.id)));
            self.running.extend((new.state != JobState::Pending && new.is_live()).then_some((array.id, new.id)));
            if let Some(status) = new.exit_status() {
                let (least, greatest) = tally.outcome.statuses.unwrap_or((status, status));
                tally.outcome.statuses = Some((least.min(status), greatest.max(status)));
            }
        }
        match tally.records {
            0 => self.tallies.remove(&array.id),
            _ => self.tallies.insert(array.id, tally),
        };
        (was_full != array.throttle.is_some_and(|limit| tally.running >= limit)).then_some(array.id)
    }

    /// Only what is known of records that have been forgotten, for the others to be counted in again.
    pub fn without<'a>(mut self, jobs: impl Iterator<Item = &'a Job>) -> Arrays {
        for job in jobs {
            if let Some(tally) = job.array.as_ref().and_then(|array| self.tallies.get_mut(&array.id)) {
                tally.records -= 1;
                tally.count(job, -1);
            }
        }
        Arrays { tallies: self.tallies, ..Arrays::default() }
    }

    pub fn tally(&self, array: JobId) -> Option<Tally> {
        self.tallies.get(&array).copied()
    }

    pub fn records(&self, array: JobId) -> impl Iterator<Item = JobId> {
        self.members.range((array, 0, JobId(0))..=(array, FOLDED, JobId(u32::MAX))).map(|&(_, _, id)| id)
    }

    pub fn pending(&self, array: JobId) -> Vec<JobId> {
        ids_under(&self.pending, array).collect()
    }

    pub fn running(&self, array: JobId) -> Vec<JobId> {
        ids_under(&self.running, array).collect()
    }

    fn record_of(&self, array: JobId, task: u32) -> Option<JobId> {
        self.members.range((array, task, JobId(0))..=(array, task, JobId(u32::MAX))).next().map(|&(_, _, id)| id)
    }
}

impl Scheduler {
    /// The record that holds a task, be it the task's own or the shared one.
    pub(crate) fn task_record(&self, array: JobId, task: u32) -> Option<&Arc<Job>> {
        let shared = || self.job(array).filter(|job| folded(job).is_some_and(|tasks| tasks.contains(task)));
        self.arrays.record_of(array, task).and_then(|id| self.job(id)).or_else(shared)
    }

    /// How many more of the job's tasks may run now.
    pub(crate) fn throttle_room(&self, job: &Job) -> u32 {
        let Some(array) = &job.array else { return 1 };
        let running = self.arrays.tally(array.id).map_or(0, |tally| tally.running);
        array.tasks.count().min(array.throttle.map_or(u32::MAX, |limit| limit.saturating_sub(running)))
    }

    /// A record of its own, not yet saved, for one of the tasks that share `job`: the first, unless one
    /// is named. The last task keeps the shared record, and with it the array's id.
    pub(crate) fn split_task(&mut self, job: &Job, task: Option<u32>) -> Job {
        let (mut own, Some(tasks)) = (job.clone(), folded(job)) else { return job.clone() };
        let (task, mut rest) = (task.or(tasks.first()).unwrap_or_default(), tasks.clone());
        rest.remove(task);
        own.waited = self.waits_of(job);
        if !rest.is_empty() {
            own.id = self.next_job_id();
            let last = rest.first().filter(|_| rest.len() == 1);
            self.edit(job, |shared| set_tasks(shared, last.map_or(ArrayTasks::Folded(rest), ArrayTasks::One)));
        }
        set_tasks(&mut own, ArrayTasks::One(task));
        own
    }
}

pub(crate) fn folded(job: &Job) -> Option<&TaskSet> {
    match &job.array.as_ref()?.tasks {
        ArrayTasks::Folded(tasks) => Some(tasks),
        ArrayTasks::One(_) => None,
    }
}

pub(crate) fn set_tasks(job: &mut Job, tasks: ArrayTasks) {
    if let Some(array) = &mut job.array {
        array.tasks = tasks;
    }
}
