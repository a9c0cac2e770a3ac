//! GPUs that are free but of no use, because the CPUs or the memory beside them are gone.

use sluice_model::{GPU, Memory, Mib};

use super::claim::{Claim, Site};
use crate::hardware::Load;

/// A GPU is taken to need at least its even share of the node divided by this.
const LEANEST: u64 = 4;

impl Site<'_> {
    /// How many more GPUs would be stranded with `claim` than without it, on a node that has any.
    pub(super) fn strands(&self, claim: &Claim, used: &Load) -> u64 {
        let mut after = self.load(claim, used);
        after.add(used);
        self.stranded(&after).saturating_sub(self.stranded(used))
    }

    fn stranded(&self, load: &Load) -> u64 {
        let (shape, entries) = (self.shape(), self.model().gres.iter().enumerate());
        let taken: u64 = match shape.pools.gpus.is_empty() {
            true => entries.filter(|(_, gres)| gres.name == GPU).map(|(pool, _)| load.pool(pool)).sum(),
            false => shape.pools.gpus.clone().filter(|&pool| load.pool(pool) > 0).count() as u64,
        };
        let (cpus, memory) = self.needs_of_a_gpu();
        let idle_cpus = shape.cpus.saturating_sub(load.cpus).saturating_sub(load.shared_cpus);
        let served = (u64::from(idle_cpus) / cpus).min(shape.memory.0.saturating_sub(load.memory.0) / memory.0);
        shape.gpus.saturating_sub(taken).saturating_sub(served)
    }

    /// What the partition's defaults give a job with one GPU, unless that is very little.
    fn needs_of_a_gpu(&self) -> (u64, Mib) {
        let (shape, cluster) = (self.shape(), &self.layout.config.jobs);
        let partition = self.layout.partition(self.demand.partition);
        let cpus = partition.default_cpus_per_gpu.or(cluster.default_cpus_per_gpu).unwrap_or(1).max(shape.granule);
        let by_default = match partition.default_memory.or(cluster.default_memory) {
            Some(Memory::PerCpu(each)) => each.times(cpus),
            Some(Memory::PerNode(all) | Memory::PerGpu(all)) => all,
            None => Mib(0),
        };
        let memory = partition.default_memory_per_gpu.or(cluster.default_memory_per_gpu).unwrap_or(by_default);
        let lean = |all: u64| (all / shape.gpus / LEANEST).max(1);
        (lean(shape.cpus.into()).max(cpus.into()), Mib(lean(shape.memory.0)).max(memory))
    }
}
