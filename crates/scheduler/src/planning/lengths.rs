//! How much of their time limits recent jobs really used, and what that says of a job that has not ended.

use imbl::OrdMap;
use itertools::Itertools;
use sluice_model::{Job, JobId, JobState, Seconds, TimeLimit, Uid};
use std::collections::VecDeque;
use std::sync::Arc;

use crate::Scheduler;

const RUNS_OF_A_USER: usize = 32;
const RUNS_OF_THE_CLUSTER: usize = 128;
/// At most twice as many are remembered.
const KINDS_IN_A_GENERATION: usize = 10_000;
const NAME_CHARACTERS: usize = 40;

/// Jobs that are taken to be alike. A share of "no limit" says nothing of a job that has one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    /// The name has lost its digits, so that `fold-1` speaks for `fold-2`.
    Namesakes {
        user: Uid,
        limit: TimeLimit,
        name: String,
    },
    User {
        user: Uid,
        has_limit: bool,
    },
    Cluster {
        has_limit: bool,
    },
}

#[derive(Clone, Copy, Debug)]
struct Run {
    array: JobId,
    share_of_limit: f64,
}

/// A kind that has no run in a whole generation is forgotten.
#[derive(Clone, Debug, Default)]
pub(crate) struct Lengths {
    young: OrdMap<Kind, Arc<VecDeque<Run>>>,
    old: OrdMap<Kind, Arc<VecDeque<Run>>>,
}

impl Kind {
    fn all_of(job: &Job) -> [Kind; 3] {
        let (user, limit) = (job.owner.uid, job.needs.time_limit);
        let name = job.request.name.chars().filter(|each| !each.is_ascii_digit()).take(NAME_CHARACTERS).collect();
        let has_limit = limit != TimeLimit::Unlimited;
        [Kind::Namesakes { user, limit, name }, Kind::User { user, has_limit }, Kind::Cluster { has_limit }]
    }

    /// Of each of so many runs. The wider kinds decide only where namesakes are few, or have all been outlasted.
    fn weight(&self, runs: usize) -> f64 {
        match self {
            Kind::Namesakes { .. } => 1.0,
            Kind::User { .. } => 1.0 / runs as f64,
            Kind::Cluster { .. } => 0.25 / runs as f64,
        }
    }

    fn add(&self, run: Run, runs: &mut VecDeque<Run>) {
        // Or one large array would speak for everybody.
        if !matches!(self, Kind::Namesakes { .. }) {
            runs.retain(|other| other.array != run.array);
        }
        runs.push_front(run);
        runs.truncate(if matches!(self, Kind::Cluster { .. }) { RUNS_OF_THE_CLUSTER } else { RUNS_OF_A_USER });
    }
}

impl Lengths {
    pub fn is_empty(&self) -> bool {
        self.young.is_empty() && self.old.is_empty()
    }

    pub fn has_basis_for(&self, job: &Job) -> bool {
        self.runs(&Kind::Cluster { has_limit: job.needs.time_limit != TimeLimit::Unlimited }).is_some()
    }

    /// The mean share of their limits that everybody's jobs have used.
    pub fn usual_share(&self) -> Option<f64> {
        let runs = self.runs(&Kind::Cluster { has_limit: true })?;
        Some(runs.iter().map(|run| run.share_of_limit).sum::<f64>() / runs.len() as f64)
    }

    fn runs(&self, kind: &Kind) -> Option<&VecDeque<Run>> {
        self.young.get(kind).or_else(|| self.old.get(kind)).map(|runs| &**runs)
    }

    fn add(&mut self, job: &Job, length: Seconds) {
        if self.young.len() >= KINDS_IN_A_GENERATION {
            self.old = std::mem::take(&mut self.young);
        }
        let share_of_limit = (length.0 as f64 / job.needs.time_limit.planned().0.max(1) as f64).min(1.0);
        for kind in Kind::all_of(job) {
            let mut runs = self.runs(&kind).cloned().unwrap_or_default();
            kind.add(Run { array: job.array_id(), share_of_limit }, &mut runs);
            self.young.insert(kind, Arc::new(runs));
        }
    }

    /// The whole lengths that are still open to a job that has run for `so_far`, each with its weight.
    fn prospects(&self, job: &Job, so_far: Seconds) -> Vec<(Seconds, f64)> {
        let (limit, mut prospects) = (job.needs.time_limit.planned().0 as f64, Vec::new());
        for kind in Kind::all_of(job) {
            let Some(runs) = self.runs(&kind) else { continue };
            let lengths = runs.iter().map(|run| Seconds((run.share_of_limit * limit).round().max(1.0) as u64));
            prospects.extend(lengths.filter(|&length| length > so_far).map(|length| (length, kind.weight(runs.len()))));
        }
        prospects
    }

    /// The length within which this `part` of such jobs end. The limit, if none has lasted longer than `so_far`.
    pub fn quantile(&self, job: &Job, so_far: Seconds, part: f64) -> Seconds {
        let prospects = self.prospects(job, so_far);
        let mut left = part * prospects.iter().map(|(_, weight)| weight).sum::<f64>();
        let reached = prospects.into_iter().sorted_by_key(|&(length, _)| length).find(|(_, weight)| {
            left -= weight;
            left <= 0.0
        });
        reached.map_or(job.needs.time_limit.planned(), |(length, _)| length)
    }

    /// The mean length, as a limit that a plan can use in place of the job's own.
    pub fn usual(&self, job: &Job, so_far: Seconds) -> TimeLimit {
        let prospects = self.prospects(job, so_far);
        if prospects.is_empty() {
            return job.needs.time_limit;
        }
        let total: f64 = prospects.iter().map(|(length, weight)| length.0 as f64 * weight).sum();
        let mean = (total / prospects.iter().map(|(_, weight)| weight).sum::<f64>()).round();
        TimeLimit::Minutes((mean / 60.0).ceil() as u32).min(job.needs.time_limit)
    }
}

impl Scheduler {
    /// Takes note of how long a run took, unless the cluster cut it short. After a restart the caller
    /// feeds the latest runs of the history through this, oldest first.
    pub fn learn_length(&mut self, job: &Job) {
        use JobState::{Cancelled, Completed, Failed, OutOfMemory, Timeout};
        if job.started.is_some() && matches!(job.state, Completed | Failed | Cancelled | Timeout | OutOfMemory) {
            self.lengths.add(job, job.run_time(self.now));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use sluice_model::{Identity, Needs};

    fn job(id: u32) -> Job {
        let needs = Arc::new(Needs { time_limit: TimeLimit::Minutes(id), ..Needs::default() });
        Job {
            id: JobId(id),
            owner: Arc::new(Identity { uid: Uid(id), ..Identity::default() }),
            needs,
            ..Job::default()
        }
    }

    #[test]
    fn the_record_is_bounded_and_keeps_what_is_in_use() {
        let (mut lengths, regular) = (Lengths::default(), job(1));
        for id in 2..12_000 {
            lengths.add(&job(id), Seconds(90));
            if id % 3000 == 0 {
                lengths.add(&regular, Seconds(30));
            }
        }
        assert!(lengths.young.len() + lengths.old.len() <= 2 * (KINDS_IN_A_GENERATION + 2));
        let runs = |job: &Job| Kind::all_of(job).map(|kind| lengths.runs(&kind).map(VecDeque::len));
        assert_eq!(runs(&regular), [Some(3), Some(1), Some(RUNS_OF_THE_CLUSTER)]);
        assert_eq!(runs(&job(2)), [None, None, Some(RUNS_OF_THE_CLUSTER)]);
    }
}
