//! Which runs accounting is asked for.

use crate::{Job, JobRef, JobState, Seconds, Timestamp, Uid};

/// A run matches if it touches the window, and matches one entry of every list that is not empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HistoryFilter {
    /// An id names the job with that id, and every record of the array with that id.
    pub jobs: Vec<JobRef>,
    pub users: Vec<Uid>,
    /// States that it was in at some time within the window.
    pub states: Vec<JobState>,
    pub since: Timestamp,
    /// The first second after the window.
    pub until: Timestamp,
    /// Every run of a requeued job that matches, rather than the last that does.
    pub every_run: bool,
    /// The steps of each run too, as answers of their own that come before the run's.
    pub with_steps: bool,
}

impl Default for HistoryFilter {
    fn default() -> Self {
        let (jobs, users, states) = Default::default();
        HistoryFilter {
            jobs,
            users,
            states,
            since: Timestamp(0),
            until: Timestamp::NEVER,
            every_run: false,
            with_steps: false,
        }
    }
}

impl HistoryFilter {
    pub fn admits(&self, job: &Job) -> bool {
        (self.jobs.is_empty() || self.jobs.iter().any(|wanted| wanted.names_run(job)))
            && (self.users.is_empty() || self.users.contains(&job.owner.uid))
            && match self.states.is_empty() {
                true => self.touches(job),
                false => self.states.iter().any(|&state| self.finds_in_state(job, state)),
            }
    }

    /// A job that was never eligible is found only by its id.
    fn touches(&self, job: &Job) -> bool {
        let from = if self.jobs.is_empty() { job.eligible } else { Some(job.submitted) };
        from.is_some_and(|from| from < self.until) && job.ended.is_none_or(|ended| ended >= self.since)
    }

    fn finds_in_state(&self, job: &Job, state: JobState) -> bool {
        let overlaps = |from: Option<Timestamp>, to: Option<Timestamp>| {
            from.is_some_and(|from| from < self.until) && to.is_none_or(|to| to > self.since)
        };
        match state {
            JobState::Pending => overlaps(job.eligible, job.started.or(job.ended)),
            JobState::Running => job.state != JobState::Suspended && overlaps(job.started, job.ended),
            JobState::Suspended => {
                // Of the suspensions that are over only the total is kept, so they count from the job's start.
                let earlier = job.started.filter(|_| job.suspended > Seconds(0));
                overlaps(job.suspended_since, job.ended) || overlaps(earlier, earlier.map(|at| at + job.suspended))
            }
            _ => job.state == state && job.ended.is_some_and(|ended| (self.since..=self.until).contains(&ended)),
        }
    }
}

impl JobRef {
    /// Accounting knows a task by its number only once it has a record of its own.
    pub fn names_run(&self, job: &Job) -> bool {
        match &self.tasks {
            None => self.id == job.id || self.id == job.array_id(),
            Some(tasks) => self.id == job.array_id() && job.task().is_some_and(|task| tasks.contains(task)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use JobState::*;

    fn states_within(job: &Job, since: i64, until: i64) -> Vec<JobState> {
        let (since, until) = (Timestamp(since), Timestamp(until));
        let found = |&state: &_| HistoryFilter { states: vec![state], since, until, ..Default::default() }.admits(job);
        [Pending, Running, Suspended, Completed, Failed].into_iter().filter(found).collect()
    }

    #[test]
    fn a_job_is_found_in_the_states_that_it_had_within_the_window() {
        let [eligible, started, ended] = [10, 20, 30].map(|time| Some(Timestamp(time)));
        let job = Job { state: Completed, eligible, started, ended, ..Default::default() };
        assert_eq!(states_within(&job, 0, 10), []);
        assert_eq!(states_within(&job, 0, 20), [Pending]);
        assert_eq!(states_within(&job, 20, 21), [Running]);
        assert_eq!(states_within(&job, 19, 40), [Pending, Running, Completed]);
        assert_eq!(states_within(&job, 30, 31), [Completed]);
        assert_eq!(states_within(&job, 31, 40), []);
        let suspended = Job { state: Suspended, ended: None, suspended_since: ended, ..job };
        assert_eq!(states_within(&suspended, 50, 51), [Suspended]);
    }

    #[test]
    fn a_held_job_is_found_only_by_its_id() {
        let held = Job::default();
        assert!(!HistoryFilter::default().admits(&held));
        assert!(HistoryFilter { jobs: vec![held.id.into()], ..Default::default() }.admits(&held));
    }
}
