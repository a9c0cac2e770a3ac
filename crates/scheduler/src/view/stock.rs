//! What each node's hardware is doing.

use sluice_model::{GPU, PartitionState};
use std::ops::{AddAssign, SubAssign};

use crate::Scheduler;

/// An amount of hardware, in parts that do not overlap.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stock {
    pub allocated: u64,
    pub idle: u64,
    /// GPUs that are free, but lack the CPUs or the memory to go with them.
    pub stranded: u64,
    /// Free, on a node that takes no jobs or is in no partition that is up.
    pub unavailable: u64,
}

impl Stock {
    pub fn total(&self) -> u64 {
        self.allocated + self.idle + self.stranded + self.unavailable
    }

    fn combine(&mut self, other: Stock, with: fn(&mut u64, u64)) {
        with(&mut self.allocated, other.allocated);
        with(&mut self.idle, other.idle);
        with(&mut self.stranded, other.stranded);
        with(&mut self.unavailable, other.unavailable);
    }
}

impl AddAssign for Stock {
    fn add_assign(&mut self, other: Stock) {
        self.combine(other, u64::add_assign);
    }
}

impl SubAssign for Stock {
    fn sub_assign(&mut self, other: Stock) {
        self.combine(other, u64::sub_assign);
    }
}

pub struct NodeStock<'a> {
    pub cpus: Stock,
    /// In mebibytes.
    pub memory: Stock,
    /// By type.
    pub gpus: Vec<(Option<&'a str>, Stock)>,
}

impl Scheduler {
    /// The defaults of the node's first partition that is up say what a GPU needs beside it.
    pub fn stock(&self, name: &str) -> Option<NodeStock<'_>> {
        let (layout, node) = (&self.layout, self.layout.node_id(name)?);
        let (shape, load) = (&layout.shapes[node], self.nodes[node].timeline.present());
        let mut partitions = layout.config.partitions.iter().zip(&layout.partition_nodes);
        let partition = partitions
            .position(|(partition, nodes)| partition.state == PartitionState::Up && nodes.contains(node))
            .filter(|_| self.available.contains(node));
        let divide = |total: u64, free: u64, usable: u64| match partition {
            Some(_) => Stock { allocated: total - free, idle: usable, stranded: free - usable, unavailable: 0 },
            None => Stock { allocated: total - free, unavailable: free, ..Stock::default() },
        };
        let pools = layout.node(node).gres.iter().enumerate().filter(|(_, gres)| gres.name == GPU);
        let gpus = pools.map(|(pool, gres)| {
            let usable = partition.map_or(0, |partition| layout.room(node, Some(pool), partition, load).usable);
            (gres.kind.as_deref(), divide(gres.count, layout.free_gpus(node, pool, load), usable))
        });
        let (cpus, memory) = (shape.cpus.saturating_sub(load.cpus + load.shared_cpus), shape.memory - load.memory);
        Some(NodeStock {
            cpus: divide(shape.cpus.into(), cpus.into(), cpus.into()),
            memory: divide(shape.memory.0, memory.0, memory.0),
            gpus: gpus.collect(),
        })
    }
}
