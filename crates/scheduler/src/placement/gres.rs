//! Taking a node's generic resources.
//!
//! Most are only counted. On a node with shards each GPU is followed singly, since it is either whole or shared.

use itertools::Itertools;
use sluice_model::{GPU, GresFlag, NodeGres, SHARD};

use super::claim::{Claim, Site};
use crate::demand::GresDemand;
use crate::hardware::{Load, WHOLE_GPU};

/// A claim in the course of being met.
#[derive(Clone)]
pub(super) struct Taking<'a> {
    site: Site<'a>,
    claim: &'a Claim,
    used: &'a Load,
    /// What the claim has taken so far.
    pub own: Load,
}

/// A GPU with shards that a request accepts.
#[derive(Clone, Copy)]
struct SharedGpu {
    /// Of the GPU itself, and of the entry that its shards belong to.
    pool: usize,
    entry: usize,
    shards: u64,
}

impl GresDemand {
    fn accepts(&self, gres: &NodeGres) -> bool {
        gres.name == self.name && (self.kind.is_none() || self.kind == gres.kind)
    }
}

impl<'a> Taking<'a> {
    pub fn new(site: Site<'a>, claim: &'a Claim, used: &'a Load) -> Self {
        Taking { site, claim, used, own: Load::default() }
    }

    /// Takes as much of `count` as it can, and returns how much that was. Rations are broken last.
    pub fn take(&mut self, gres: &GresDemand, count: u64) -> u64 {
        let mut left = count;
        if gres.name == SHARD {
            let mut rationed = self.clone();
            if rationed.take_shards(gres, count, true) < count {
                return self.take_shards(gres, count, false);
            }
            *self = rationed;
            return count;
        }
        let entries = self.site.model().gres.iter().enumerate().filter(|(_, entry)| gres.accepts(entry));
        for rationed in [true, false] {
            for (entry, offered) in entries.clone() {
                left -= match offered.flags.contains(&GresFlag::NoConsume) {
                    true if rationed => left.min(offered.count),
                    true => 0,
                    false => self.take_from(entry, left.min(self.ration_left(entry, rationed))),
                };
            }
            if left == 0 {
                break;
            }
        }
        count - left
    }

    /// What comes with a whole node: its shards if the job asks for any, or else its GPUs, and all the rest.
    pub fn take_the_rest(&mut self) {
        let shards = self.site.demand.wants_shards();
        for (entry, gres) in self.site.model().gres.iter().enumerate() {
            let unasked = gres.flags.iter().any(|flag| matches!(flag, GresFlag::NoConsume | GresFlag::Explicit));
            if !(unasked || gres.name == SHARD || (shards && gres.name == GPU)) {
                self.take_from(entry, u64::MAX);
            }
        }
        if shards {
            self.shared_gpus(None).into_iter().for_each(|gpu| self.share(gpu, self.room_on(gpu, false)));
        }
    }

    fn in_use(&self, pool: usize) -> u64 {
        self.used.pool(pool).saturating_add(self.own.pool(pool))
    }

    fn ration_left(&self, entry: usize, rationed: bool) -> u64 {
        let config = self.site.model();
        let rations = self.site.demand.rations.iter().zip(&self.claim.allotted);
        let rations = rations.filter(|(ration, _)| rationed && ration.covers(&config.gres[entry]));
        rations.map(|(ration, most)| most.saturating_sub(ration.part_of(config, &self.own))).fold(u64::MAX, u64::min)
    }

    /// Returns how many it has found, up to `most`.
    fn take_from(&mut self, entry: usize, most: u64) -> u64 {
        let (site, gpu_pools) = (self.site, self.site.shape().pools.gpus.clone());
        let offered = &site.model().gres[entry];
        let mut count = most.min(offered.count.saturating_sub(self.in_use(entry)));
        if offered.name == GPU && !gpu_pools.is_empty() {
            let gpus = gpu_pools.zip(site.model().each_gpu()).filter(|(_, (owner, _))| *owner == entry);
            let idle = gpus.map(|(pool, _)| pool).filter(|&pool| self.in_use(pool) == 0);
            let idle = idle.take(count as usize).collect_vec();
            idle.iter().for_each(|&pool| *self.own.pool_mut(pool) = WHOLE_GPU);
            count = idle.len() as u64;
        }
        *self.own.pool_mut(entry) += count;
        count
    }

    /// Shards go by the type of their GPU, whether or not `slurm.conf` repeats it.
    fn shared_gpus(&self, kind: Option<&str>) -> Vec<SharedGpu> {
        let config = self.site.model();
        let gpus = itertools::izip!(self.site.shape().pools.gpus.clone(), config.each_gpu(), &config.shards_per_gpu);
        let gpus = gpus.filter(|(_, (_, gpu), _)| kind.is_none() || kind == gpu.kind.as_deref());
        let shared = gpus.filter_map(|(pool, (_, gpu), &shards)| {
            let entry = config.gres.iter().position(|entry| entry.divides(gpu.kind.as_deref()))?;
            Some(SharedGpu { pool, entry, shards: shards.into() })
        });
        shared.collect()
    }

    fn room_on(&self, gpu: SharedGpu, rationed: bool) -> u64 {
        gpu.shards.saturating_sub(self.in_use(gpu.pool)).min(self.ration_left(gpu.entry, rationed))
    }

    fn share(&mut self, gpu: SharedGpu, count: u64) {
        *self.own.pool_mut(gpu.pool) += count;
        *self.own.pool_mut(gpu.entry) += count;
    }

    /// All on one GPU, unless the cluster lets them spread. Even then a task's own stay together.
    fn take_shards(&mut self, gres: &GresDemand, count: u64, rationed: bool) -> u64 {
        let policy = &self.site.layout.config.gpus;
        let one_task_each = self.site.demand.request.one_task_per_gpu.unwrap_or(policy.one_task_per_gpu);
        let per_task = gres.per_slot.max(1);
        let most_on_one = if policy.spread_shards && one_task_each && gres.per_slot > 0 { per_task } else { count };
        let spread = policy.spread_shards;
        let mut gpus = self.shared_gpus(gres.kind.as_deref());
        if policy.least_loaded {
            gpus.sort_by_key(|gpu| (self.in_use(gpu.pool).min(gpu.shards) << 20) / gpu.shards.max(1));
        }
        let room = |taking: &Self, gpu: SharedGpu| taking.room_on(gpu, rationed).min(most_on_one);
        let roomiest = gpus.iter().copied().min_by_key(|&gpu| !room(self, gpu));
        if let Some(only) = roomiest.filter(|&gpu| !spread || room(self, gpu) == count) {
            let found = room(self, only);
            self.share(only, found);
            return found;
        }
        let mut left = count;
        for gpu in gpus {
            let room = room(self, gpu);
            let part = if room >= left { left } else { room - room % per_task };
            self.share(gpu, part);
            left -= part;
        }
        count - left
    }
}
