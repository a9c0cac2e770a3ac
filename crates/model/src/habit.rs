//! What a user's earlier jobs of the same name really used, and what that suggests asking for.

use crate::{Footprint, Job, JobState, Mib, Seconds};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Habit {
    /// How many runs the figures come from.
    pub runs: u32,
    /// How many of them got to their end. The others show only the least that the job needs.
    pub completed: u32,
    /// The most on any one node, without page cache.
    pub peak_memory: Option<Mib>,
    pub longest: Seconds,
    /// The most CPUs that a run kept busy on average, rounded up.
    pub busy_cpus: Option<u32>,
    /// The job needs more than this, and no run has shown how much.
    pub killed_at_memory: Option<Mib>,
    pub killed_at_time: Option<Seconds>,
}

/// What to ask for next time.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sizing {
    /// `the last 3 "train" jobs`.
    pub basis: String,
    pub suggestions: Vec<Suggestion>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Suggestion {
    /// As `sbatch` takes it: `--mem=50G`.
    pub option: String,
    pub reason: String,
}

impl Habit {
    /// A habit is made of this many runs at most.
    pub const RUNS: usize = 20;

    /// A run that failed or was cancelled may have stopped anywhere, and so says nothing of what the job needs.
    pub fn learns_from(job: &Job, used: &Footprint) -> bool {
        job.state == JobState::Completed || used.killed_at_memory.is_some() || stopped_at_limit(job, used).is_some()
    }

    pub fn of<'a>(runs: impl IntoIterator<Item = (&'a Job, Footprint)>) -> Option<Habit> {
        let mut habit = Habit::default();
        // The most that a run used without being killed for it.
        let (mut ample_memory, mut ample_time) = (None, None);
        for (job, used) in runs.into_iter().filter(|(job, used)| Habit::learns_from(job, used)) {
            habit.runs += 1;
            habit.busy_cpus = habit.busy_cpus.max(Some(used.busy_cpus()));
            habit.longest = habit.longest.max(used.elapsed);
            habit.killed_at_time = habit.killed_at_time.max(stopped_at_limit(job, &used));
            habit.killed_at_memory = habit.killed_at_memory.max(used.killed_at_memory);
            if used.killed_at_memory.is_none() {
                habit.peak_memory = habit.peak_memory.max(Some(used.peak_memory()).filter(|&peak| peak > Mib(0)));
            }
            if used.killed_at_memory.is_none() && job.state == JobState::Completed {
                habit.completed += 1;
                ample_memory = ample_memory.max(Some(used.peak_memory()));
                ample_time = ample_time.max(Some(used.elapsed));
            }
        }
        habit.killed_at_memory.take_if(|limit| ample_memory > Some(*limit));
        habit.killed_at_time.take_if(|limit| ample_time > Some(*limit));
        (habit.runs > 0).then_some(habit)
    }
}

/// Its own time limit, rather than the end of a reservation or of a budget.
fn stopped_at_limit(job: &Job, used: &Footprint) -> Option<Seconds> {
    job.needs.time_limit.seconds().filter(|&limit| job.state == JobState::Timeout && used.elapsed >= limit)
}
