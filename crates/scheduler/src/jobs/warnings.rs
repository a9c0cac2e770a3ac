//! What a person should hear about a job at submission. None of it is worked out for a script.

use itertools::Itertools;
use sluice_model::{Blocker, Job, JobKind, Memory, Origin, Outlook, Refusal, Resource, Setting};
use std::sync::Arc;

use super::choices::listed;
use crate::Scheduler;
use crate::limits::Against;
use crate::queue::Spec;

/// So many other partitions are tried for a job that its own cannot run.
const MOST_TRIED: usize = 32;

impl Scheduler {
    /// For a job that has been taken. `srun` and `salloc` say for themselves why they wait.
    pub(super) fn warnings(&self, job: &Job) -> Vec<String> {
        let stuck = (job.request.kind == JobKind::Batch).then(|| self.dead_end(job)).flatten();
        stuck.into_iter().chain(self.whole_memory_warning(job)).collect()
    }

    pub(super) fn with_other_partitions(&self, mut refusal: Refusal, job: &Job) -> Refusal {
        refusal.detail.extend(self.other_partitions(job));
        refusal
    }

    fn dead_end(&self, job: &Job) -> Option<String> {
        if job.dependency.has_failed() {
            return Some(format!("this job can never start: its dependency has failed already, {}", job.dependency));
        }
        let specs = self.specs(job).ok()?;
        // Open in one partition is open.
        let worst: Vec<Blocker> = specs.iter().map(|spec| self.worst_blocker(spec, job)).collect::<Option<_>>()?;
        let verdict = match worst.iter().map(Blocker::outlook).min()? {
            Outlook::Never => "can never start as it is",
            _ => "waits until an administrator acts",
        };
        let grounds = worst.iter().zip(&specs).map(|(blocker, spec)| self.grounds(blocker, spec, job));
        Some(format!(
            "this job {verdict}: {}{}",
            grounds.unique().join("; "),
            self.other_partitions(job).unwrap_or_default()
        ))
    }

    /// Nothing if waiting is enough.
    fn worst_blocker(&self, spec: &Spec, job: &Job) -> Option<Blocker> {
        let excesses = self.limits_in_the_way(spec, Against::PresentUse).into_iter();
        let limits = excesses.map(|excess| self.limit_blocker(spec, &job.request, excess));
        let lasting = self.barriers(spec, &job.request).chain(limits).filter(|b| b.outlook() > Outlook::WillStart);
        lasting.min_by_key(|blocker| std::cmp::Reverse(blocker.outlook()))
    }

    /// The end of a note.
    fn other_partitions(&self, job: &Job) -> Option<String> {
        let others = self.partitions_on_offer(&job.owner).map(|partition| &partition.name);
        let others = others.filter(|name| !job.request.partitions.contains(name)).take(MOST_TRIED);
        listed(others.filter(|name| self.could_run_in(job, name)))
            .map(|names| format!("; it could run in {names} (-p)"))
    }

    fn could_run_in(&self, job: &Job, partition: &str) -> bool {
        let mut moved = job.clone();
        let request = Arc::make_mut(&mut moved.request);
        request.partitions = vec![partition.into()];
        if matches!(request.origin(Setting::Time), Some(Origin::PartitionDefault(_) | Origin::Limit(_))) {
            request.time_limit = None;
        }
        self.settle_time_limit(&mut moved);
        let is_open = |spec: &Arc<Spec>| self.worst_blocker(spec, &moved).is_none();
        self.check_request(&moved).is_ok() && self.specs(&moved).is_ok_and(|specs| specs.iter().all(is_open))
    }

    /// Not for a job that leaves no CPU to others anyway.
    pub(crate) fn whole_memory_warning(&self, job: &Job) -> Option<String> {
        let specs = self.specs(job).ok()?;
        let demand = &specs.first()?.demand;
        let (Some(Memory::PerNode(amount)), Some(_)) = (demand.memory, &demand.memory_default) else { return None };
        let shapes = || demand.candidates.ones().map(|node| &self.layout.shapes[node]);
        let (least, most) = shapes().map(|shape| shape.memory).minmax().into_option()?;
        let cpus_on_each = job.needs.tres.cpus / job.needs.tres.nodes.max(1);
        let leaves_cpus = !demand.whole_node && shapes().any(|shape| shape.cpus > cpus_on_each);
        let takes_all = self.config().selection.memory && (amount.0 == 0 || amount >= most);
        (takes_all && leaves_cpus).then(|| {
            let size = format!("{}{}", Resource::Memory.figure(least.0), if least < most { " or more" } else { "" });
            format!(
                "without --mem this job takes a node's whole memory ({size}), so it waits for an empty node and \
                 shares it with no other job"
            )
        })
    }
}
