//! GPUs that a node finds for itself, and the shards into which GPUs are divided.

use bstr::{BString, ByteSlice};
use itertools::Itertools;
use std::collections::BTreeMap;
use std::ops::Range;

use super::{Config, GresFlag, NodeConfig, NodeGres};
use crate::{Discovery, GPU, Gres, SHARD};

/// On one node. Each is numbered, and a job's record lists its own.
pub const MAX_SHARDS: u64 = 65_536;
/// On a node with shards.
pub const MAX_SHARED_GPUS: u64 = 1024;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GpuPolicy {
    /// `MULTIPLE_SHARING_GRES_PJ`: a job's shards on a node may lie on several GPUs.
    pub spread_shards: bool,
    /// `LL_SHARED_GRES`: shards come from the least used GPU, rather than the first.
    pub least_loaded: bool,
    /// `ONE_TASK_PER_SHARING_GRES`: the default of `ResourceRequest::one_task_per_gpu`.
    pub one_task_per_gpu: bool,
    /// `DisableGPUAcct`.
    pub unmeasured: bool,
    /// The nodes with `AutoDetect`, each with its lines of `gres.conf` about GPUs and shards.
    pub detecting: BTreeMap<String, Vec<NodeGres>>,
}

impl NodeGres {
    /// Whether these shards may lie on a GPU of that type.
    pub fn divides(&self, gpu_kind: Option<&str>) -> bool {
        self.name == SHARD && (self.kind.is_none() || self.kind.as_deref() == gpu_kind)
    }
}

impl NodeConfig {
    pub fn count_of(&self, name: &str) -> u64 {
        self.gres.iter().filter(|gres| gres.name == name).map(|gres| gres.count).fold(0, u64::saturating_add)
    }

    /// For each GPU in turn, the position of its entry in `gres`, and that entry.
    pub fn each_gpu(&self) -> impl Iterator<Item = (usize, &NodeGres)> {
        let entries = self.gres.iter().enumerate().filter(|(_, gres)| gres.name == GPU);
        entries.flat_map(|entry| std::iter::repeat_n(entry, entry.1.count as usize))
    }

    /// For each GPU, the numbers of its shards. Nothing on a node without shards.
    pub fn shard_ranges(&self) -> impl Iterator<Item = Range<u32>> {
        self.shards_per_gpu.iter().scan(0, |next, &count| Some(std::mem::replace(next, *next + count)..*next))
    }

    /// For each GPU, how many of these shards lie on it.
    pub fn shards_by_gpu(&self, shards: &[u32]) -> Vec<u32> {
        self.shard_ranges().map(|range| shards.iter().filter(|shard| range.contains(shard)).count() as u32).collect()
    }

    /// How many of an entry's shards have a GPU.
    pub fn shards_dealt(&self, entry: &NodeGres) -> u64 {
        let own = self.each_gpu().zip(&self.shards_per_gpu).filter(|((_, gpu), _)| entry.divides(gpu.kind.as_deref()));
        own.map(|(_, &count)| u64::from(count)).sum()
    }

    /// Gives each GPU its shards: as the `lines` of `gres.conf` say, or else evenly.
    pub fn deal_shards(&mut self, lines: &[NodeGres]) {
        self.shards_per_gpu.clear();
        if !(1..=MAX_SHARDS).contains(&self.count_of(SHARD)) || self.count_of(GPU) > MAX_SHARED_GPUS {
            return;
        }
        let entries = self.gres.iter().filter(|gres| gres.name == GPU);
        let gpus = entries.flat_map(|gres| (0..gres.count as usize).map(|nth| (&gres.kind, gres.files.get(nth))));
        let gpus = gpus.collect_vec();
        let lines = lines.iter().filter(|line| line.name == SHARD).collect_vec();
        let mut dealt = vec![0; gpus.len()];
        for entry in self.gres.iter().filter(|gres| gres.name == SHARD) {
            let mut left = entry.count;
            for line in if lines.is_empty() { vec![entry] } else { lines.clone() } {
                let is_meant = |&gpu: &usize| {
                    let (kind, device) = (gpus[gpu].0.as_deref(), gpus[gpu].1);
                    let has = |file: &BString| {
                        device.is_some_and(|all| all == file || all.split_str(",").any(|part| file == part))
                    };
                    let by_kind = line.files.is_empty() && (kind.is_none() || line.divides(kind));
                    entry.divides(kind) && (by_kind || line.files.iter().any(has))
                };
                let meant = (0..gpus.len()).filter(is_meant).collect_vec();
                let mut portion = line.count.min(left);
                // As in Slurm, the last GPUs get the odd ones.
                for (place, &gpu) in meant.iter().enumerate() {
                    let count = portion / (meant.len() - place) as u64;
                    (portion, left) = (portion - count, left - count);
                    dealt[gpu] += count as u32;
                }
            }
        }
        self.shards_per_gpu = dealt;
    }

    /// What the controller cannot know of this node from `slurm.conf`.
    pub fn discovery(&self) -> Discovery {
        let found = self.gres.iter().filter(|gres| gres.flags.contains(&GresFlag::Discovered));
        Discovery { gres: found.map(NodeGres::amount).collect(), shards_per_gpu: self.shards_per_gpu.clone() }
    }

    /// This node with what its daemon has found, in place of any earlier finding. What is declared stands.
    pub fn with_discovery(&self, discovery: &Discovery, config: &Config) -> NodeConfig {
        let mut node = self.clone();
        node.gres.retain(|gres| !gres.flags.contains(&GresFlag::Discovered));
        let news = discovery
            .gres
            .iter()
            .filter(|gres| config.gres_types.contains(&gres.name) && node.count_of(&gres.name) == 0);
        let flags = |gres: &Gres| {
            let lines = config.gpus.detecting.get(&self.name).into_iter().flatten();
            let lines = lines.filter(|line| line.name == gres.name && (line.kind.is_none() || line.kind == gres.kind));
            lines.flat_map(|line| line.flags.iter().copied()).chain([GresFlag::Discovered]).collect()
        };
        let news = news.map(|gres| NodeGres {
            name: gres.name.clone(),
            kind: gres.kind.clone(),
            count: gres.count,
            files: Vec::new(),
            flags: flags(gres),
        });
        node.gres.splice(..0, news.collect_vec());
        let shards = &discovery.shards_per_gpu;
        let total: u64 = shards.iter().copied().map(u64::from).sum();
        if (shards.len() as u64, total) == (node.count_of(GPU), node.count_of(SHARD)) {
            node.shards_per_gpu.clone_from(shards);
        } else if node.gres != self.gres {
            node.deal_shards(&[]);
        }
        node
    }
}
