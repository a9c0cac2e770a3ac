//! What the site's submission rules may read.

use sluice_model::{Identity, Job, JobFilter, PartitionConfig, PartitionState, Uid};
use std::sync::Arc;

use crate::Scheduler;

impl Scheduler {
    /// Live jobs, and those that ended within `MinJobAge`.
    pub fn known_jobs(&self) -> impl Iterator<Item = &Arc<Job>> {
        self.jobs.values().map(|entry| &entry.job)
    }

    pub fn jobs_matching<'a>(&'a self, filter: &'a JobFilter) -> impl Iterator<Item = &'a Arc<Job>> {
        self.matching(filter).map(|found| found.job)
    }

    /// Those that are open to the user, each with its number of CPUs.
    pub fn partitions_for<'a>(&'a self, user: &'a Identity) -> impl Iterator<Item = (&'a PartitionConfig, u32)> {
        let all = self.config().partitions.iter().zip(&self.layout.partition_nodes);
        let open = all.filter(|(partition, _)| {
            partition.state != PartitionState::Inactive
                && (!partition.root_only || user.uid == Uid::ROOT)
                && self.is_in_groups(user, partition)
        });
        open.map(|(partition, nodes)| (partition, nodes.ones().map(|node| self.layout.shapes[node].cpus).sum()))
    }
}
