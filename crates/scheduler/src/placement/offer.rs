//! How much of a job one node could take, and how good a place it would be.

use std::cell::OnceCell;

use super::claim::{Claim, GresCounts, Site};
use crate::hardware::{Load, NodeId};

/// The lower, the better.
type Standing = (u32, bool, bool, u64);

/// The most that one node could take of a job.
pub(super) struct Offer<'a> {
    pub site: Site<'a>,
    pub used: Load,
    pub slots: u32,
    pub portions: GresCounts,
    /// This node's part of each of the job's rations.
    pub allotted: GresCounts,
    standing: OnceCell<Standing>,
}

/// The largest amount up to `most` that `fits`, given that `least` does.
pub(crate) fn largest(mut least: u64, mut most: u64, fits: impl Fn(u64) -> bool) -> u64 {
    while least < most {
        let middle = most - (most - least) / 2;
        if fits(middle) { least = middle } else { most = middle - 1 }
    }
    least
}

impl<'a> Offer<'a> {
    pub fn new(site: Site<'a>, used: Load, allotted: GresCounts) -> Option<Self> {
        let counts = &site.demand.counts;
        let (least_slots, least_portions) = (counts.least_slots_per_node(), site.least_portions());
        let offer =
            Offer { site, used, slots: least_slots, portions: GresCounts::new(), allotted, standing: OnceCell::new() };
        let fits = |slots: u64, portions: &[u64]| site.fits(&offer.claim(slots as u32, portions), &offer.used);
        if !fits(least_slots.into(), &least_portions) {
            return None;
        }
        let most_slots = counts.slots.map_or(least_slots, |slots| slots.min(counts.slots_per_node.unwrap_or(slots)));
        let slots = largest(least_slots.into(), most_slots.into(), |slots| fits(slots, &least_portions)) as u32;
        let mut portions = least_portions;
        for (index, gres) in site.demand.gres.iter().enumerate() {
            portions[index] = largest(portions[index], gres.per_job, |portion| {
                let mut tried = portions.clone();
                tried[index] = portion;
                fits(least_slots.into(), &tried)
            });
        }
        Some(Offer { slots, portions, ..offer })
    }

    pub fn claim(&self, slots: u32, portions: &[u64]) -> Claim {
        Claim { allotted: self.allotted.clone(), ..self.site.claim(slots, portions) }
    }

    pub fn is_required(&self) -> bool {
        self.site.demand.requires(self.site.node)
    }

    pub fn room(&self) -> (u64, u32) {
        (self.portions.iter().sum(), self.slots)
    }

    pub fn idle_cpus(&self) -> i64 {
        i64::from(self.site.shape().cpus) - i64::from(self.used.cpus) - i64::from(self.used.shared_cpus)
    }

    /// Whether this is a GPU node, and the job needs no GPU.
    pub fn is_wasteful(&self) -> bool {
        self.site.shape().gpus > 0 && !self.site.demand.wants_gpus() && !self.site.demand.wants_shards()
    }

    /// How many GPUs the job would strand here with an even part of itself.
    fn strands(&self) -> u64 {
        let (demand, nodes) = (self.site.demand, self.site.demand.counts.min_nodes.max(1));
        let portions = demand.gres.iter().zip(&self.portions);
        let portions: GresCounts =
            portions.map(|(gres, &most)| gres.per_job.div_ceil(nodes.into()).min(most)).collect();
        let slots = demand.counts.slots_on(nodes).div_ceil(nodes).min(self.slots);
        self.site.strands(&self.claim(slots, &portions), &self.used)
    }

    /// Light nodes first, idle CPUs before shared ones, and then whichever takes least from the users of GPUs.
    pub fn standing(&self) -> Standing {
        *self.standing.get_or_init(|| {
            let (demand, config) = (self.site.demand, self.site.model());
            let crowded = demand.oversubscribe.is_some() && self.idle_cpus() < self.site.least_claim().held_cpus.into();
            (config.weight, crowded, self.is_wasteful(), if self.site.shape().gpus > 0 { self.strands() } else { 0 })
        })
    }

    pub fn preference(&self) -> (Standing, i64, NodeId) {
        let spread_out = self.site.demand.least_loaded || self.site.demand.oversubscribe.is_some();
        (self.standing(), if spread_out { -self.idle_cpus() } else { 0 }, self.site.node)
    }
}
