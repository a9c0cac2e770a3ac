//! What each of the counts in `Load::pools` stands for, on one node.
//!
//! First comes one for each of the node's gres. The others exist only where the configuration needs them.

use sluice_model::{NodeConfig, PartitionConfig};
use std::ops::Range;

use super::{Load, PartitionId};

/// In a GPU's own pool: one job has all of it. It is more than any number of shards.
pub(crate) const WHOLE_GPU: u64 = 1 << 32;

#[derive(Debug)]
pub(crate) struct Pools {
    /// On a node with shards, one for each GPU: how many of its shards are taken, or `WHOLE_GPU`.
    pub gpus: Range<usize>,
    /// Where a partition has `MaxCPUsPerSocket`, one for each socket: the CPUs that are held by one job each.
    pub sockets: Range<usize>,
    /// Likewise, summed over the jobs that may share them.
    pub shared_sockets: Range<usize>,
    caps: Vec<Cap>,
}

/// The CPUs of a partition with `MaxCPUsPerNode` or `MaxCPUsPerSocket`.
#[derive(Debug)]
pub(crate) struct Cap {
    partition: PartitionId,
    pub node: usize,
    pub sockets: Range<usize>,
}

impl Pools {
    /// `partitions` are those that hold the node.
    pub fn new(node: &NodeConfig, partitions: &[(PartitionId, &PartitionConfig)]) -> Self {
        let mut end = node.gres.len();
        let mut next = |count: usize| {
            end += count;
            end - count..end
        };
        let by_socket = partitions.iter().any(|(_, config)| config.max_cpus_per_socket.is_some());
        let sockets = if by_socket { node.sockets.max(1) as usize } else { 0 };
        let capped = partitions.iter().filter(|(_, p)| p.max_cpus_per_node.or(p.max_cpus_per_socket).is_some());
        Pools {
            gpus: next(node.shards_per_gpu.len()),
            sockets: next(sockets),
            shared_sockets: next(sockets),
            caps: capped
                .map(|&(partition, _)| Cap { partition, node: next(1).start, sockets: next(sockets) })
                .collect(),
        }
    }

    /// How many GPUs have some of their shards taken.
    pub fn sharded(&self, load: &Load) -> u64 {
        self.gpus.clone().filter(|&pool| (1..WHOLE_GPU).contains(&load.pool(pool))).count() as u64
    }

    pub fn cap(&self, partition: PartitionId) -> Option<&Cap> {
        self.caps.iter().find(|cap| cap.partition == partition)
    }

    /// Enters a job's CPUs in its `load`, wherever they count.
    pub fn count_cpus(
        &self,
        load: &mut Load,
        cpus: u32,
        by_socket: &[u32],
        shared: bool,
        partition: Option<PartitionId>,
    ) {
        *if shared { &mut load.shared_cpus } else { &mut load.cpus } = cpus;
        let cap = partition.and_then(|partition| self.cap(partition));
        for pools in [self.sockets_of(shared)].into_iter().chain(cap.map(|cap| cap.sockets.clone())) {
            pools.zip(by_socket).for_each(|(pool, &cpus)| *load.pool_mut(pool) = cpus.into());
        }
        if let Some(cap) = cap {
            *load.pool_mut(cap.node) = cpus.into();
        }
    }

    /// Where a job's CPUs on each socket are counted.
    pub fn sockets_of(&self, shared: bool) -> Range<usize> {
        if shared { &self.shared_sockets } else { &self.sockets }.clone()
    }
}
