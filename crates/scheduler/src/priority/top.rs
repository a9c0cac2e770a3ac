//! `scontrol top`: a job takes points from its owner's other jobs, so that nobody else is passed.

use itertools::Itertools;
use sluice_model::{Job, JobState, Refusal, RefusalCode};
use std::sync::Arc;

use crate::Scheduler;

impl Scheduler {
    pub(crate) fn move_to_top(&mut self, job: &Job) -> Result<(), Refusal> {
        if job.state != JobState::Pending {
            return Err(RefusalCode::JobNotPending.into());
        }
        if job.hold.is_some() {
            return Err(RefusalCode::JobHeld.into());
        }
        if job.priority_fixed {
            return Err(RefusalCode::Disabled.because("its priority was set by hand; hold and release it first"));
        }
        let is_peer = |other: &&Arc<Job>| {
            let (theirs, ours) = (&other.request, &job.request);
            other.id != job.id
                && (other.state, other.hold, other.priority_fixed) == (JobState::Pending, None, false)
                && (&theirs.partitions, &theirs.account, &theirs.qos) == (&ours.partitions, &ours.account, &ours.qos)
        };
        let peers = self.live_jobs_of(job.owner.uid).filter(is_peer).map(|other| (self.score(other), other.clone()));
        let peers = peers.sorted_by_key(|(score, _)| -score).collect_vec();
        let own = self.score(job);
        // There is no priority below 1 for the others to step down to, and one above would pass other users.
        let Some(&(top, _)) = peers.first().filter(|&&(top, _)| top >= own.max(2)) else { return Ok(()) };
        let mut owed = top - own;
        self.add_nice(job, -owed);
        for (index, (score, other)) in peers.iter().enumerate() {
            let payers = (peers.len() - index) as i64;
            let paid = ((owed + payers - 1) / payers).max(score - top + 1).max(0);
            self.add_nice(other, paid);
            owed -= paid;
        }
        Ok(())
    }

    /// Its priority, before that is raised to 1.
    fn score(&self, job: &Job) -> i64 {
        if !self.is_multifactor() {
            return i64::from(job.base_priority) - i64::from(job.request.nice);
        }
        let each =
            job.partitions().iter().map(|partition| self.priority_factors(job, partition).points().floor() as i64);
        each.max().unwrap_or(0).min(u32::MAX.into())
    }

    fn add_nice(&mut self, job: &Job, more: i64) {
        let nice = (i64::from(job.request.nice) + more).clamp((-i32::MAX).into(), i32::MAX.into()) as i32;
        if nice != job.request.nice {
            self.edit(job, |job| Arc::make_mut(&mut job.request).nice = nice);
        }
    }
}
