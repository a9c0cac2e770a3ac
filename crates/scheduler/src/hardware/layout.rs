//! The configuration, indexed for placement.

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use sluice_model::config::{Config, Granule, resource_weights};
use sluice_model::{
    Distribution, GPU, Gres, GresFlag, Mib, NodeConfig, NodeShare, PartitionConfig, ResourceRequest, SHARD,
    SocketDistribution, Tres,
};
use std::collections::BTreeMap;
use std::ops::{Index, Range};
use std::sync::Arc;

use super::Pools;

/// A position in `Config::nodes`. It doubles as the bit in a `NodeSet`.
pub(crate) type NodeId = usize;
/// A position in `Config::partitions`.
pub(crate) type PartitionId = usize;
pub(crate) type NodeSet = FixedBitSet;

/// What jobs can have of a node.
#[derive(Debug)]
pub(crate) struct Shape {
    pub cpus: u32,
    /// CPUs on each core: one where only cores are scheduled.
    pub threads: u32,
    pub cpus_per_socket: u32,
    /// CPUs are handed out in multiples of this.
    pub granule: u32,
    pub memory: Mib,
    pub gpus: u64,
    pub pools: Pools,
    /// Those of its gres that are GPUs. Absent if jobs do not use some of them up.
    pub gpu_entries: Option<Vec<usize>>,
    /// Its position in `Layout::series`.
    pub series: usize,
    /// The first series whose nodes differ from it in their features at most.
    pub build: usize,
}

impl Shape {
    pub fn socket_of(&self, cpu: u32) -> usize {
        (cpu / self.cpus_per_socket) as usize
    }
}

/// By node. A series shares one, so that a search among thousands of nodes finds them all in the processor's cache.
#[derive(Debug, Default)]
pub(crate) struct Shapes {
    series_of_node: Vec<u32>,
    of_series: Vec<Shape>,
}

impl Index<NodeId> for Shapes {
    type Output = Shape;

    fn index(&self, node: NodeId) -> &Shape {
        &self.of_series[self.series_of_node[node] as usize]
    }
}

#[derive(Debug)]
pub(crate) struct Layout {
    pub config: Arc<Config>,
    pub shapes: Shapes,
    /// Neighbouring nodes that no job could tell apart but by name.
    pub series: Vec<Range<NodeId>>,
    pub partition_nodes: Vec<NodeSet>,
    /// For each partition.
    pub billing_weights: Vec<Vec<(sluice_model::Resource, f64)>>,
    features: BTreeMap<String, NodeSet>,
    node_ids: BTreeMap<String, NodeId>,
}

impl Layout {
    pub fn new(config: Arc<Config>) -> Self {
        let node_ids = config.nodes.iter().enumerate().map(|(id, node)| (node.name.clone(), id)).collect();
        let weights = |partition: &PartitionConfig| resource_weights(&partition.billing_weights).unwrap_or_default();
        let billing_weights = config.partitions.iter().map(weights).collect();
        let mut layout = Layout {
            config,
            billing_weights,
            shapes: Shapes::default(),
            series: Vec::new(),
            partition_nodes: Vec::new(),
            features: BTreeMap::new(),
            node_ids,
        };
        let config = layout.config.clone();
        layout.partition_nodes = config.partitions.iter().map(|partition| layout.set_of(&partition.nodes)).collect();
        for (id, node) in config.nodes.iter().enumerate() {
            for feature in &node.features {
                let nodes = layout.features.entry(feature.clone());
                nodes.or_insert_with(|| NodeSet::with_capacity(config.nodes.len())).insert(id);
            }
        }
        layout.find_series();
        layout
    }

    fn find_series(&mut self) {
        let (config, mut builds) = (self.config.clone(), BTreeMap::new());
        for (id, node) in config.nodes.iter().enumerate() {
            let gres = node.gres.iter().map(|gres| {
                (&gres.name, &gres.kind, gres.count, gres.flags.iter().map(|&flag| flag as u8).collect_vec())
            });
            let hardware = (
                [node.cpus, node.sockets, node.cores_per_socket, node.threads_per_core, node.weight],
                [node.memory, node.reserved_memory, node.tmp_disk],
                (&node.reserved_cpus, &node.shards_per_gpu, gres.collect_vec()),
                self.partition_nodes.iter().positions(|nodes| nodes.contains(id)).collect_vec(),
            );
            let build = *builds.entry(hardware).or_insert(self.series.len());
            let is_like =
                |last: NodeId| self.shapes[last].build == build && config.nodes[last].features == node.features;
            match self.series.last_mut().filter(|series| is_like(series.start)) {
                Some(series) => series.end += 1,
                None => {
                    self.shapes.of_series.push(self.shape_of(id, node, build));
                    self.series.push(id..id + 1);
                }
            }
            self.shapes.series_of_node.push(self.series.len() as u32 - 1);
        }
    }

    /// For each series that has any of `nodes`, a node that is built like them.
    pub fn one_of_each(&self, nodes: &NodeSet) -> impl Iterator<Item = NodeId> {
        self.series.iter().filter(|&series| nodes.contains_any_in_range(series.clone())).map(|series| series.start)
    }

    /// For the first node of the next series.
    fn shape_of(&self, id: NodeId, node: &NodeConfig, build: usize) -> Shape {
        let threads = (node.cpus / (node.sockets * node.cores_per_socket).max(1)).max(1);
        let cpus_per_socket = (node.cpus / node.sockets.max(1)).max(1);
        let cpus = node.cpus.saturating_sub(node.reserved_cpus.len() as u32);
        let granule = match self.config.selection.granule {
            Granule::Cpu => 1,
            Granule::Core => threads,
            Granule::Socket => cpus_per_socket,
            Granule::Node => cpus.max(1),
        };
        let partitions = self.config.partitions.iter().enumerate();
        let partitions: Vec<_> = partitions.filter(|&(at, _)| self.partition_nodes[at].contains(id)).collect();
        let (memory, gpus) = (node.memory - node.reserved_memory, node.count_of(GPU));
        let (pools, entries) = (Pools::new(node, &partitions), node.gres.iter().positions(|gres| gres.name == GPU));
        let gpu_entries =
            entries.map(|entry| (!node.gres[entry].flags.contains(&GresFlag::NoConsume)).then_some(entry)).collect();
        Shape {
            cpus,
            threads,
            cpus_per_socket,
            granule,
            memory,
            gpus,
            pools,
            gpu_entries,
            series: self.series.len(),
            build,
        }
    }

    pub fn node(&self, id: NodeId) -> &NodeConfig {
        &self.config.nodes[id]
    }

    pub fn node_id(&self, name: &str) -> Option<NodeId> {
        self.node_ids.get(name).copied()
    }

    pub fn partition(&self, id: PartitionId) -> &PartitionConfig {
        &self.config.partitions[id]
    }

    pub fn partition_id(&self, name: &str) -> Option<PartitionId> {
        self.config.partitions.iter().position(|partition| partition.name == name)
    }

    pub fn socket_distribution(&self, wants: &ResourceRequest) -> SocketDistribution {
        let in_blocks = self.config.selection.block_cores || matches!(wants.distribution, Some(Distribution::Plane(_)));
        wants.socket_distribution.or(in_blocks.then_some(SocketDistribution::Block)).unwrap_or_default()
    }

    pub fn nodes_with(&self, feature: &str) -> Option<&NodeSet> {
        self.features.get(feature)
    }

    pub fn no_nodes(&self) -> NodeSet {
        NodeSet::with_capacity(self.config.nodes.len())
    }

    /// Names that are not configured are left out.
    pub fn set_of(&self, names: &[String]) -> NodeSet {
        let mut set = self.no_nodes();
        set.extend(names.iter().filter_map(|name| self.node_id(name)));
        set
    }

    pub fn names(&self, nodes: impl IntoIterator<Item = NodeId>) -> Vec<String> {
        nodes.into_iter().map(|id| self.node(id).name.clone()).collect()
    }

    /// Whether a job's share keeps any of this resource from others. GPUs and their shards do so for each other.
    pub fn holds_gres(&self, share: &NodeShare, name: &str, kind: Option<&str>) -> bool {
        let is_kind = |own: &Option<String>| kind.is_none() || own.as_deref() == kind;
        let on_gpus = name == GPU || name == SHARD;
        share.gres.iter().any(|grant| match self.node_id(&share.node).map(|node| self.node(node)) {
            Some(node) if on_gpus && grant.name == SHARD => {
                let mut gpus = node.each_gpu().zip(node.shards_by_gpu(&grant.indices));
                gpus.any(|((_, gpu), shards)| shards > 0 && is_kind(&gpu.kind))
            }
            _ => (grant.name == name || (on_gpus && grant.name == GPU)) && is_kind(&grant.kind),
        })
    }

    pub fn tres_of<'a>(&self, shares: impl IntoIterator<Item = &'a NodeShare, IntoIter: Clone>) -> Tres {
        let shares = shares.into_iter();
        let gres = shares.clone().flat_map(|share| &share.gres).map(|g| (&*g.name, g.kind.as_deref(), g.count));
        let cpus = shares.clone().map(|share| share.cpu_ids.len() as u32).sum();
        self.tres(cpus, shares.clone().map(|share| share.memory).sum(), shares.count() as u32, gres)
    }

    /// Totals for accounting. `gres` yields each name, kind and count.
    pub fn tres<'a, G>(&self, cpus: u32, memory: Mib, nodes: u32, gres: G) -> Tres
    where
        G: Iterator<Item = (&'a str, Option<&'a str>, u64)> + Clone,
    {
        let total = |tracked: &Gres| {
            let matching = gres.clone().filter(|&(name, kind, _)| {
                name == tracked.name && (tracked.kind.is_none() || kind == tracked.kind.as_deref())
            });
            Gres { count: matching.fold(0, |sum, (_, _, count)| sum.saturating_add(count)), ..tracked.clone() }
        };
        let mut gres: Vec<Gres> = self.config.tracked_gres.iter().map(total).filter(|gres| gres.count > 0).collect();
        gres.sort();
        Tres { cpus, memory, nodes, billing: cpus.into(), gres, licenses: Vec::new() }
    }
}
