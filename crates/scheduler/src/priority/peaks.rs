//! `INCR_ONLY`: a waiting job keeps the best fair-share factor that it has had.

use sluice_model::config::PriorityFlag;
use sluice_model::{Association, AssociationKey, JobState, PriorityFactor, Timestamp};
use std::collections::BTreeMap;

use crate::Scheduler;
use crate::queue::ClassKey;

/// Each past factor that was above all later ones, oldest first, with the time at which it ended.
pub(super) type Peaks = BTreeMap<AssociationKey, Vec<(Timestamp, f64)>>;

impl Scheduler {
    /// With the factors that are about to be replaced.
    pub(super) fn extended_peaks(&self) -> Peaks {
        if !self.priority_policy().has(PriorityFlag::IncrOnly) {
            return Peaks::new();
        }
        let oldest = self.live_jobs().filter(|job| job.state == JobState::Pending).map(|job| job.submitted).min();
        let factors = self.priorities.tree.iter().filter_map(|(key, figures)| Some((key, figures.factor?)));
        let extend = |(key, factor): (&AssociationKey, f64)| {
            let earlier = self.priorities.peaks.get(key).into_iter().flatten().filter(|(_, peak)| *peak > factor);
            let peaks = earlier.copied().chain([(self.now, factor)]);
            (key.clone(), peaks.filter(|&(until, _)| oldest.is_some_and(|oldest| oldest < until)).collect())
        };
        factors.map(extend).collect()
    }

    pub(super) fn fair_share_since(&self, association: &Association, submitted: Timestamp) -> f64 {
        let mut peaks = self.priorities.peaks.get(&association.key).into_iter().flatten();
        peaks.find(|&&(until, _)| submitted < until).map_or(0.0, |&(_, peak)| peak).max(self.fair_share(association))
    }

    /// What a member of the class has over a job that is submitted now.
    pub(crate) fn kept_points(&self, class: &ClassKey, submitted: Timestamp) -> f64 {
        if self.priorities.peaks.is_empty() {
            return 0.0;
        }
        let association = (class.account.as_ref())
            .and_then(|account| self.book().membership(&class.owner.user, account, &class.partition));
        let kept = association.map_or(0.0, |own| self.fair_share_since(own, submitted) - self.fair_share(own));
        kept * self.priority_policy().weight(&PriorityFactor::FairShare)
    }
}
