//! What is left of a node, and how many of its free GPUs are stranded: of no use, because the CPUs or the memory
//! that a job of the default size needs beside them are gone.

use sluice_model::{GPU, Memory, Mib};

use super::{Layout, Load, NodeId, PartitionId};

/// A GPU with less beside it is stranded, where the site sets no default for each GPU or CPU.
const LEAST_MEMORY: Mib = Mib(1024);

pub(crate) struct Room {
    pub free: u64,
    /// Of those that are free. The others are stranded.
    pub usable: u64,
    pub cpus: u64,
    pub memory: Mib,
}

impl Layout {
    /// Of the node's GPUs in `pool`, or else of its CPUs, for the jobs of `partition`.
    pub fn room(&self, node: NodeId, pool: Option<usize>, partition: PartitionId, load: &Load) -> Room {
        let shape = &self.shapes[node];
        let (cpus, memory) =
            (u64::from(shape.cpus.saturating_sub(load.cpus + load.shared_cpus)), shape.memory - load.memory);
        let Some(pool) = pool else {
            return Room { free: cpus, usable: if memory.0 > 0 { cpus } else { 0 }, cpus, memory };
        };
        let (free, (least_cpus, least_memory)) = (self.free_gpus(node, pool, load), self.needs_of_a_gpu(partition));
        Room { free, usable: free.min(cpus / least_cpus).min(memory.0 / least_memory.0), cpus, memory }
    }

    /// A GPU of which shards are taken is not to be had whole.
    pub fn free_gpus(&self, node: NodeId, pool: usize, load: &Load) -> u64 {
        let (gres, each_gpu) = (&self.node(node).gres, self.shapes[node].pools.gpus.clone());
        if each_gpu.is_empty() {
            return gres[pool].count.saturating_sub(load.pool(pool));
        }
        let before: u64 = gres[..pool].iter().filter(|other| other.name == GPU).map(|other| other.count).sum();
        each_gpu.skip(before as usize).take(gres[pool].count as usize).filter(|&gpu| load.pool(gpu) == 0).count() as u64
    }

    /// The CPUs and memory that a job of one GPU gets unless it says otherwise.
    pub fn needs_of_a_gpu(&self, partition: PartitionId) -> (u64, Mib) {
        let (partition, cluster) = (self.partition(partition), &self.config.jobs);
        let cpus = u64::from(partition.default_cpus_per_gpu.or(cluster.default_cpus_per_gpu).unwrap_or(1).max(1));
        let per_gpu = partition.default_memory_per_gpu.or(cluster.default_memory_per_gpu);
        let per_cpu = match partition.default_memory.or(cluster.default_memory).or(partition.max_memory) {
            Some(Memory::PerCpu(each)) => Some(each.times(cpus)),
            _ => None,
        };
        let least = if self.config.selection.memory { per_gpu.or(per_cpu).unwrap_or(LEAST_MEMORY) } else { Mib(1) };
        (cpus, least.max(Mib(1)))
    }
}
