//! Choosing a job's nodes, and dealing its tasks among them.

use itertools::Itertools;
use std::cmp::Reverse;

use super::claim::{Claim, GresCounts, Site};
use super::offer::{Offer, largest};
use super::rations;
use crate::demand::Demand;
use crate::hardware::{Layout, Load, NodeId, NodeSet};

/// A claim on each chosen node with the load that it adds, in the cluster's order.
pub(crate) type Placement = Vec<(Claim, Load)>;

/// Places `demand` among `nodes`, each of which bears the load that `used` gives.
pub(crate) fn select(
    demand: &Demand,
    layout: &Layout,
    nodes: impl Iterator<Item = NodeId>,
    used: impl Fn(NodeId) -> Load,
) -> Option<Placement> {
    let whole = demand.whole_rations();
    let offers = nodes.filter_map(|node| Offer::new(Site { demand, layout, node }, used(node), whole.clone()));
    let mut offers = offers.collect_vec();
    if offers.len() < demand.counts.min_nodes as usize {
        return None;
    }
    offers.sort_by_cached_key(Offer::preference);
    demand.constraints.iter().find_map(|constraint| {
        constraint.alternatives.iter().find_map(|allowed| {
            let offers = offers.iter().filter(|offer| allowed.contains(offer.site.node)).collect_vec();
            let choice = Choice { demand, quotas: &constraint.quotas };
            rations::keep(demand, &offers, |offers| match demand.request.contiguous {
                true => choice.among_neighbours(offers.to_vec()),
                false => choice.sparing_gpu_nodes(offers),
            })
        })
    })
}

/// Places `demand` as if nothing ran on `nodes`.
pub(crate) fn select_idle(demand: &Demand, layout: &Layout, nodes: &NodeSet) -> Option<Placement> {
    select(demand, layout, demand.specimens(nodes, layout).into_iter(), |_| Load::default())
}

struct Choice<'a> {
    demand: &'a Demand,
    quotas: &'a [(NodeSet, u32)],
}

impl Choice<'_> {
    /// A job without GPUs would rather have more nodes than one with GPUs, unless those others are heavier.
    fn sparing_gpu_nodes(&self, offers: &[&Offer]) -> Option<Placement> {
        let placement = self.among(offers)?;
        let is_chosen =
            |offer: &&&Offer| placement.binary_search_by_key(&offer.site.node, |(claim, _)| claim.node).is_ok();
        let wasted = offers.iter().filter(|offer| offer.is_wasteful()).filter(is_chosen);
        let Some(weight) = wasted.map(|offer| offer.site.config().weight).max() else { return Some(placement) };
        let plain = offers.iter().copied().filter(|offer| !offer.is_wasteful() && offer.site.config().weight <= weight);
        let is_as_good = |other: &Placement| !self.demand.counts.most_nodes || other.len() >= placement.len();
        self.among(&plain.collect_vec()).filter(is_as_good).or(Some(placement))
    }

    fn among(&self, offers: &[&Offer]) -> Option<Placement> {
        let counts = &self.demand.counts;
        let allowed = &self.demand.request.node_counts;
        if allowed.is_empty() {
            return self.sized(offers, counts.min_nodes as usize, counts.max_nodes as usize);
        }
        let sizes = allowed.iter().filter(|size| (counts.min_nodes..=counts.max_nodes).contains(size));
        let mut sizes = sizes.sorted_by_key(|&&size| if counts.most_nodes { !size } else { size });
        sizes.find_map(|&size| self.sized(offers, size as usize, size as usize))
    }

    /// The first run of neighbouring nodes that will do.
    fn among_neighbours(&self, mut offers: Vec<&Offer>) -> Option<Placement> {
        offers.sort_by_key(|offer| offer.site.node);
        let unbroken = |placement: &Placement| placement.iter().tuple_windows().all(|(a, b)| a.0.node + 1 == b.0.node);
        let runs = offers.chunk_by(|a, b| a.site.node + 1 == b.site.node);
        runs.flat_map(|run| (0..run.len()).map(move |skip| &run[skip..]))
            .find_map(|run| self.among(&run[..run.len().min(self.demand.counts.max_nodes as usize)]).filter(unbroken))
    }

    fn sized(&self, offers: &[&Offer], min: usize, max: usize) -> Option<Placement> {
        let fixed = self.compulsory(offers)?;
        let wanted = if self.demand.counts.most_nodes { max.min(offers.len()).max(min) } else { min };
        if let (1, [], Some(only)) = (wanted, &fixed[..], self.best_single(offers)) {
            return self.deal(vec![only]);
        }
        let mut others = offers.iter().copied().filter(|offer| !is_among(offer, &fixed)).collect_vec();
        let chosen = self.fill(&fixed, &others, wanted, max).or_else(|| {
            others.sort_by_key(|offer| Reverse(offer.room()));
            self.fill(&fixed, &others, wanted, max)
        });
        self.deal(chosen.or_else(|| {
            others.sort_by_key(|offer| Reverse(offer.slots));
            self.fill(&fixed, &others, wanted, max)
        })?)
    }

    /// The nodes named with `--nodelist`, and enough for each `feature*N`.
    fn compulsory<'o, 's>(&self, offers: &[&'o Offer<'s>]) -> Option<Vec<&'o Offer<'s>>> {
        let mut fixed = offers.iter().copied().filter(|offer| offer.is_required()).collect_vec();
        if fixed.len() < self.demand.required.len() {
            return None;
        }
        for (nodes, count) in self.quotas {
            let present = fixed.iter().filter(|offer| nodes.contains(offer.site.node)).count();
            for _ in present..*count as usize {
                fixed.push(offers.iter().find(|offer| nodes.contains(offer.site.node) && !is_among(offer, &fixed))?);
            }
        }
        Some(fixed)
    }

    /// Of the nodes that hold the whole job, the fullest, so that large gaps stay whole.
    fn best_single<'o, 's>(&self, offers: &[&'o Offer<'s>]) -> Option<&'o Offer<'s>> {
        let spread_out = self.demand.least_loaded;
        let enough = offers.iter().copied().filter(|offer| self.is_enough(&[offer]));
        enough.min_by_key(|offer| (offer.standing(), if spread_out { -offer.idle_cpus() } else { offer.idle_cpus() }))
    }

    fn is_enough(&self, chosen: &[&Offer]) -> bool {
        let slots: u64 = chosen.iter().map(|offer| u64::from(offer.slots)).sum();
        let portion = |index: usize| chosen.iter().map(|offer| offer.portions[index]).sum::<u64>();
        slots >= self.demand.counts.slots.unwrap_or(0).into()
            && self.demand.gres.iter().enumerate().all(|(index, gres)| portion(index) >= gres.per_job)
    }

    /// `fixed`, and as few of `others`, in order, as make at least `wanted` nodes that hold the job.
    fn fill<'o, 's>(
        &self,
        fixed: &[&'o Offer<'s>],
        others: &[&'o Offer<'s>],
        wanted: usize,
        max: usize,
    ) -> Option<Vec<&'o Offer<'s>>> {
        let mut chosen = [fixed, others].concat();
        let (least, most) = (wanted.max(fixed.len()), max.min(chosen.len()));
        if least > most || !self.is_enough(&chosen[..most]) {
            return None;
        }
        let spare = largest(0, (most - least) as u64, |spare| self.is_enough(&chosen[..most - spare as usize]));
        chosen.truncate(most - spare as usize);
        Some(chosen)
    }

    /// Every node gets its least, and the rest fills the nodes in order, or with `--ntasks-per-node` evenly.
    /// A job without GPUs fills GPU nodes last.
    fn deal(&self, mut chosen: Vec<&Offer>) -> Option<Placement> {
        chosen.sort_by_key(|offer| (offer.is_wasteful(), offer.site.node));
        let (counts, nodes) = (&self.demand.counts, chosen.len() as u32);
        let (least_slots, least_portions) = (counts.least_slots_per_node(), chosen.first()?.site.least_portions());
        let mut slots_left = counts.slots_on(nodes).saturating_sub(least_slots.saturating_mul(nodes));
        let left =
            |(index, least): (usize, &u64)| self.demand.gres[index].per_job.saturating_sub(least * u64::from(nodes));
        let mut portions_left: GresCounts = least_portions.iter().enumerate().map(left).collect();
        let mut spare = chosen.iter().map(|offer| offer.slots - least_slots).collect_vec();
        if counts.slots_per_node.is_some() {
            spare = super::level(slots_left, &spare);
        }
        let claims = chosen.into_iter().zip(spare).map(|(offer, spare)| {
            let more_slots = slots_left.min(spare);
            slots_left -= more_slots;
            let mut portions = least_portions.clone();
            for (index, left) in portions_left.iter_mut().enumerate() {
                let more = (*left).min(offer.portions[index] - portions[index]);
                *left -= more;
                portions[index] += more;
            }
            let claim = offer.claim(least_slots + more_slots, &portions);
            let load = offer.site.fits(&claim, &offer.used).then(|| offer.site.load(&claim, &offer.used))?;
            Some((claim, load))
        });
        let mut placement: Placement = claims.collect::<Option<_>>()?;
        placement.sort_by_key(|(claim, _)| claim.node);
        Some(placement)
    }
}

fn is_among(offer: &Offer, offers: &[&Offer]) -> bool {
    offers.iter().any(|other| other.site.node == offer.site.node)
}
