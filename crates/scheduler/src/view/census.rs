//! How many jobs are in each state and wait for each reason, at a cost that follows classes and not jobs.

use imbl::OrdMap;
use sluice_model::{JobState, Reason, Seconds};
use smallvec::SmallVec;
use std::collections::BTreeMap;

use crate::Scheduler;
use crate::jobs::Entry;
use crate::queue::{ClassId, Stint};

/// Jobs that have one state and reason, whatever those are when they are read.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Cohort {
    Eligible(SmallVec<[ClassId; 2]>),
    Fixed(JobState, Reason),
}

/// The live jobs. An array counts by its tasks.
#[derive(Clone, Default)]
pub(crate) struct Headcount(OrdMap<Cohort, u64>);

fn cohort(entry: &Entry) -> Option<(Cohort, u64)> {
    let cohort = match entry.stint {
        _ if !entry.job.is_live() => return None,
        _ if !entry.classes.is_empty() => Cohort::Eligible(entry.classes.clone()),
        Some(Stint::Gate(reason)) => Cohort::Fixed(entry.job.shown_state(), reason),
        _ => Cohort::Fixed(entry.job.shown_state(), Reason::None),
    };
    Some((cohort, entry.job.headcount().into()))
}

impl Headcount {
    pub fn update(&mut self, old: Option<&Entry>, new: Option<&Entry>) {
        if let Some((cohort, heads)) = old.and_then(cohort) {
            match self.0.get_mut(&cohort) {
                Some(count) if *count > heads => *count -= heads,
                _ => drop(self.0.remove(&cohort)),
            }
        }
        if let Some((cohort, heads)) = new.and_then(cohort) {
            *self.0.entry(cohort).or_default() += heads;
        }
    }
}

impl Scheduler {
    /// The live jobs by state and reason. Only those that wait have a reason.
    pub fn census(&self) -> BTreeMap<(JobState, Reason), u64> {
        let mut firsts = BTreeMap::<Cohort, u64>::new();
        let mut ids: Vec<_> = self.plan.lines.iter().filter_map(|line| line.first).collect();
        ids.sort_unstable();
        ids.dedup();
        for (cohort, heads) in ids.iter().filter_map(|id| cohort(self.jobs.get(id)?)) {
            *firsts.entry(cohort).or_default() += heads;
        }
        let mut census = BTreeMap::new();
        let mut count = |key, heads| *census.entry(key).or_default() += heads;
        for (cohort, &heads) in &self.headcount.0 {
            match cohort {
                Cohort::Fixed(state, reason) => count((*state, *reason), heads),
                Cohort::Eligible(classes) => match self.obstacle_to_all(classes) {
                    Some(reason) => count((JobState::Pending, reason), heads),
                    None => {
                        let first = firsts.get(cohort).copied().unwrap_or(0);
                        count((JobState::Pending, Reason::Resources), first);
                        count((JobState::Pending, Reason::Priority), heads.saturating_sub(first));
                    }
                },
            }
        }
        census.retain(|_, heads| *heads > 0);
        census
    }

    /// Open in one partition is open.
    fn obstacle_to_all(&self, classes: &[ClassId]) -> Option<Reason> {
        let reasons = classes.iter().filter_map(|id| self.queue.classes.get(id)).map(|class| self.rough_reason(class));
        reasons.map(|reason| (reason != Reason::Priority).then_some(reason)).reduce(|first, other| other.and(first))?
    }

    /// For each partition, the longest that the next job of any of its classes has been eligible.
    pub fn longest_waits(&self) -> BTreeMap<&str, Seconds> {
        let mut longest: BTreeMap<_, _> =
            self.config().partitions.iter().map(|partition| (&*partition.name, Seconds(0))).collect();
        for class in self.queue.classes.values() {
            let since = class.head.and_then(|head| self.job(head.job())?.eligible);
            if let (Some(since), Some(longest)) = (since, longest.get_mut(&*class.key.partition)) {
                *longest = self.now.since(since).max(*longest);
            }
        }
        longest
    }
}
