//! Who may preempt whom, in which way, and from when.

use sluice_model::config::PreemptBy;
use sluice_model::{DEFAULT_QOS, Job, JobId, PartitionConfig, PreemptMode, Qos, Seconds, Timestamp};
use std::collections::BTreeSet;

use super::Victim;
use crate::Scheduler;
use crate::queue::Spec;

impl Scheduler {
    fn qos_of(&self, job: &Job) -> Option<&Qos> {
        self.book().qos.get(job.request.qos.as_deref().unwrap_or(DEFAULT_QOS))
    }

    fn partition_of(&self, job: &Job) -> Option<&PartitionConfig> {
        self.layout.partition_id(job.partitions().first()?).map(|id| self.layout.partition(id))
    }

    /// How many QOS this one may preempt, directly or through others. A job goes before those that it may preempt.
    pub(crate) fn preempting_power(&self, qos: Option<&Qos>) -> u32 {
        let mut open = Vec::from_iter(qos.filter(|_| self.config().preemption.by == Some(PreemptBy::Qos)));
        let mut reached = BTreeSet::new();
        while let Some(qos) = open.pop() {
            open.extend(
                qos.preempts.iter().filter(|&name| reached.insert(name)).filter_map(|name| self.book().qos.get(name)),
            );
        }
        reached.len() as u32
    }

    pub(crate) fn may_preempt_any(&self, spec: &Spec) -> bool {
        let (policy, tier) = (self.config().preemption, self.layout.partition(spec.demand.partition).priority_tier);
        match policy.by {
            None => false,
            Some(PreemptBy::PartitionTier) => self.config().partitions.iter().any(|other| other.priority_tier < tier),
            Some(PreemptBy::Qos) => spec
                .terms
                .qos
                .as_ref()
                .is_some_and(|qos| !qos.preempts.is_empty() || qos.preempts_within || policy.within),
        }
    }

    /// Whether a job of this class and priority may preempt `job`, exemptions aside.
    pub(super) fn outranks(&self, spec: &Spec, priority: u32, job: &Job) -> bool {
        let policy = self.config().preemption;
        match (policy.by, &spec.terms.qos, self.qos_of(job)) {
            (Some(PreemptBy::PartitionTier), ..) => self.partition_of(job).is_some_and(|theirs| {
                theirs.priority_tier < self.layout.partition(spec.demand.partition).priority_tier
            }),
            (Some(PreemptBy::Qos), Some(ours), Some(theirs)) if ours.name == theirs.name => {
                (ours.preempts_within || policy.within) && priority > job.priority()
            }
            (Some(PreemptBy::Qos), Some(ours), Some(theirs)) => ours.preempts.contains(&theirs.name),
            _ => false,
        }
    }

    /// How a job that has started would give way. Absent if it never does.
    pub(super) fn as_victim(&self, job: &std::sync::Arc<Job>) -> Option<Victim> {
        let policy = self.config().preemption;
        let (mode, grace) = match policy.by? {
            PreemptBy::PartitionTier => self.partition_of(job).map(|own| (own.preempt_mode, own.grace_time))?,
            PreemptBy::Qos => self.qos_of(job).map(|own| (own.preempt_mode, own.grace_time))?,
        };
        let is_exempt = policy.exempt_priority.is_some_and(|least| job.priority() >= least);
        let mode = Some(mode.unwrap_or(policy.mode)).filter(|&mode| mode != PreemptMode::Off && !is_exempt)?;
        Some(Victim { job: job.clone(), mode, grace })
    }

    /// From when a running job can be preempted.
    pub(crate) fn preemptable_from(&self, job: &std::sync::Arc<Job>) -> Option<Timestamp> {
        if self.as_victim(job)?.mode == PreemptMode::Suspend {
            return job.started;
        }
        let of_partition = self.partition_of(job).and_then(|partition| self.book().qos.get(partition.qos.as_ref()?));
        let mut levels = [of_partition, self.qos_of(job)];
        if self.qos_of(job).is_some_and(|qos| qos.has(sluice_model::QosFlag::OverPartQos)) {
            levels.reverse();
        }
        let exempt: Option<Seconds> = levels.into_iter().flatten().find_map(|qos| qos.preempt_exempt_time);
        Some(job.started? + exempt.unwrap_or(self.config().preemption.exempt_time))
    }

    /// Those that are lower here give way first.
    pub(super) fn reluctance(&self, job: &Job) -> (u64, u32, u32, JobId) {
        let policy = self.config().preemption;
        let standing = match policy.by {
            Some(PreemptBy::Qos) => self.qos_of(job).map_or(0, |qos| qos.priority),
            _ => self.partition_of(job).map_or(0, |partition| partition.priority_tier),
        };
        let age = if policy.youngest_first { job.run_time(self.now).0 } else { 0 };
        (age, standing, job.allocation.as_ref().map_or(0, |allocation| allocation.tres.nodes), job.array_id())
    }
}
