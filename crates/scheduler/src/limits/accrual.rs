//! Which waiting jobs gain priority with age. An array counts as one job.

use itertools::Itertools;
use sluice_model::{Job, Measure, Timestamp};

use crate::Scheduler;

impl Scheduler {
    /// From when a waiting job's age counts. One that has a place among those that accrue keeps it.
    pub(crate) fn accrual_date(&self, job: &Job) -> Option<Timestamp> {
        if self.accrues_always() {
            return Some(job.accrues_since.filter(|&since| since <= self.now).unwrap_or(job.submitted));
        }
        let eligible = job.eligible?;
        if let Some(since) = job.accrues_since.filter(|&since| since <= self.now && eligible <= self.now) {
            return Some(since);
        }
        let partitions = job.partitions().iter().filter(|_| self.config().enforce.limits);
        let terms = partitions.map(|partition| self.terms_of(job, partition)).collect_vec();
        let mut caps = terms.iter().flat_map(|terms| terms.caps_on(Measure::Accruing)).peekable();
        if caps.peek().is_none() {
            return Some(eligible);
        }
        (eligible <= self.now && caps.all(|cap| self.ledger.total(&cap.meter) < cap.value)).then_some(self.now)
    }

    /// Hands the places that have come free to the first jobs without one, class by class in order of rank.
    pub(crate) fn grant_accrual(&mut self) {
        for (_, class) in self.queue.heads.clone() {
            while let Some(job) = self.queue.first_ageless(class).and_then(|seat| self.job(seat.job)).cloned() {
                if self.accrual_date(&job).is_none() {
                    break;
                }
                self.save((*job).clone());
            }
        }
    }
}
