//! Multifactor priority: a weighted sum of factors, one of which is fair share of past use.
//!
//! Use is metered without a break. Fair share and age are worked out at each `PriorityCalcPeriod`, and
//! stay as they are in between.

mod billing;
mod factors;
mod meter;
mod peaks;
mod top;
mod tree;
mod usage;
mod view;

use sluice_model::config::{PriorityFlag, PriorityPolicy, UsageReset};
use sluice_model::{Association, DEFAULT_QOS, Job, PriorityFactor, Qos, Timestamp};
use std::sync::Arc;

use crate::{Scheduler, Timer};
use factors::Scales;
use tree::Tree;
use usage::Ledger;

#[derive(Clone, Default)]
pub(crate) struct Priorities {
    ledger: Ledger,
    scales: Arc<Scales>,
    tree: Arc<Tree>,
    peaks: Arc<peaks::Peaks>,
    calculated: Timestamp,
    wake: Option<Timestamp>,
}

impl Scheduler {
    fn priority_policy(&self) -> &PriorityPolicy {
        &self.config().priority
    }

    pub fn is_multifactor(&self) -> bool {
        !self.config().scheduling.priority_by_arrival
    }

    /// Whether a job's priority is that in its record, rather than worked out when it is needed.
    pub(crate) fn ranks_by_record(&self) -> bool {
        !self.is_multifactor() || self.observed.is_some()
    }

    pub fn age_counts(&self) -> bool {
        !self.ranks_by_record() && self.counts(&PriorityFactor::Age)
    }

    /// Whether age grows from submission on, whatever holds the job back.
    pub fn accrues_always(&self) -> bool {
        self.is_multifactor() && self.priority_policy().has(PriorityFlag::AccrueAlways)
    }

    fn counts(&self, factor: &PriorityFactor) -> bool {
        self.is_multifactor() && self.priority_policy().weight(factor) != 0.0
    }

    /// From 0 to 1, as it was last worked out.
    pub fn fair_share(&self, association: &Association) -> f64 {
        self.priorities.tree.get(&association.key).and_then(|figures| figures.factor).unwrap_or(0.0)
    }

    fn charged_association(&self, job: &Job, partition: &str) -> Option<&Association> {
        let default = || self.book().users.get(&job.owner.user).map(|user| &user.default_account);
        self.book().membership(&job.owner.user, job.request.account.as_ref().or_else(default)?, partition)
    }

    fn charged_qos(&self, job: &Job) -> Option<&Qos> {
        self.book().qos.get(job.request.qos.as_deref().unwrap_or(DEFAULT_QOS))
    }

    /// Brings the factors into line with the configuration and the book of accounts.
    pub(crate) fn follow_policy(&mut self) {
        self.review_meters();
        self.priorities.scales = Arc::new(self.measure_scales());
        self.recalculate();
    }

    /// For `PriorityUsageResetPeriod=NOW`: `slurm.conf` was read just now.
    pub fn note_configuration_read(&mut self) {
        if self.priority_policy().reset == UsageReset::Now {
            self.reset_usage(self.now);
            self.recalculate();
        }
    }

    pub(crate) fn set_dampening(&mut self, factor: u32) {
        let mut config = (**self.config()).clone();
        config.priority.dampening = factor.max(1);
        self.reconfigure(Arc::new(config), self.now);
    }

    pub(crate) fn recalculate(&mut self) {
        let next_reset = self.reset_if_due();
        self.priorities.peaks = Arc::new(self.extended_peaks());
        self.priorities.tree = Arc::new(self.grow_tree());
        self.priorities.calculated = self.now;
        let next = self.changes_with_time().then(|| self.now + self.priority_policy().calc_period);
        let wake = next.into_iter().chain(next_reset).min();
        if let Some(old) = std::mem::replace(&mut self.priorities.wake, wake) {
            self.timers.remove(&(old, Timer::Priorities));
        }
        self.timers.extend(wake.map(|time| (time, Timer::Priorities)));
        self.rerank();
    }

    fn changes_with_time(&self) -> bool {
        let has_threshold = || self.book().qos.values().any(|qos| qos.usage_threshold.is_some());
        self.age_counts() || self.counts(&PriorityFactor::FairShare) || has_threshold()
    }

    fn grow_tree(&self) -> Tree {
        tree::grow(self.book(), self.priority_policy(), |key| self.raw_usage(key))
    }
}
