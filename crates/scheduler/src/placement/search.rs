//! When a demand fits, given each node's timeline.

use itertools::Itertools;
use sluice_model::{Seconds, Timestamp};
use std::borrow::Cow;
use std::cell::Cell;

use super::{Claim, Placement, Site, select};
use crate::demand::{Demand, Specimens};
use crate::hardware::{Hopes, Layout, Load, NodeId, NodeSet, Spare, Timeline, Timelines};
use crate::reservations::Closure;

/// A booking is chosen among so many more nodes than it needs, if those will do.
const SPARE_CHOICES: usize = 16;
/// A start is chosen among so many more of each kind of node that is partly in use, if those will do.
const BUSY_CHOICES: u32 = 64;

pub(crate) struct Search<'a> {
    pub demand: &'a Demand,
    pub layout: &'a Layout,
    pub nodes: &'a NodeSet,
    pub closures: Vec<Closure<'a>>,
    pub timelines: Cow<'a, Timelines>,
    pub now: Timestamp,
}

/// A node's least part of the job, and when it can next take that.
type Opening = (Timestamp, Claim);

impl Search<'_> {
    pub fn at_once(&self, length: Seconds) -> Option<Placement> {
        let (demand, least, mut nodes) = (self.demand, self.demand.least.on_each_node, Cow::Borrowed(self.nodes));
        self.closures.iter().for_each(|closure| closure.shut(nodes.to_mut(), self.now, length));
        let has_left_out = Cell::new(false);
        let among = |more: u32| {
            let [mut idle, mut busy] = [0, more].map(|more| Specimens::new(demand, self.layout, more));
            let is_worth_trying = |&(node, spare): &(NodeId, Spare)| {
                if busy.has_enough_like(node) && (!spare.whole || idle.has_enough_like(node)) && !demand.requires(node)
                {
                    has_left_out.set(true);
                    return false;
                }
                match self.timelines[node].peak(self.now, length, self.now) {
                    used if used == Load::default() => demand.requires(node) || idle.admits(node),
                    used if self.layout.shapes[node].spare(&used).covers(least) => {
                        busy.count(node);
                        true
                    }
                    _ => false,
                }
            };
            let roomy = self.timelines.roomy(self.layout, &nodes, least).filter(is_worth_trying);
            self.among(roomy.map(|(node, _)| node), self.now, length)
        };
        // The emptiest node may be anywhere.
        let spreads_out = demand.least_loaded || demand.oversubscribe.is_some();
        let first_try = among(if spreads_out { u32::MAX } else { BUSY_CHOICES });
        first_try.or_else(|| has_left_out.get().then(|| among(u32::MAX))?)
    }

    fn among(&self, nodes: impl Iterator<Item = NodeId>, start: Timestamp, length: Seconds) -> Option<Placement> {
        select(self.demand, self.layout, nodes, |node| self.timelines[node].peak(start, length, self.now))
    }

    /// For `earliest`. They leave out the nodes that the job must have.
    pub fn hopes(&self) -> Hopes {
        let (demand, mut others) = (self.demand, Cow::Borrowed(self.nodes));
        match demand.required.len() < demand.counts.max_nodes as usize {
            true => demand.required.iter().for_each(|&node| others.to_mut().remove(node)),
            false => others.to_mut().clear(),
        }
        self.timelines.hopes(self.layout, &others, demand.least.on_each_node)
    }

    /// The first moment, at `from` or later, from which the job fits for `length`. If there is one, `hopes` serves
    /// again for a like job from then on, which need not try the nodes that were no good to this one.
    pub fn earliest(&self, hopes: &mut Hopes, from: Timestamp, length: Seconds) -> Option<(Timestamp, Placement)> {
        let (demand, counts, timelines, layout) = (self.demand, &self.demand.counts, &*self.timelines, self.layout);
        let needed = Some(counts.min_nodes as usize).filter(|&needed| needed > 0)?;
        let mut choices = SPARE_CHOICES + if counts.most_nodes { counts.max_nodes as usize } else { needed };
        let first_opening = |node: NodeId, from: Timestamp| {
            let claim = self.site(node).decisive_claim();
            Some((self.opening(node, &claim, from, length)?, claim))
        };
        let required = demand.required.iter().filter(|&&node| self.nodes.contains(node));
        let mut openings: Vec<Opening> =
            required.map(|&node| (Timeline::PRESENT, self.site(node).decisive_claim())).collect();
        let mut start = from;
        while start < Timestamp::NEVER {
            openings.retain_mut(|(opens, claim)| {
                *opens >= start || self.opening(claim.node, claim, start, length).map(|time| *opens = time).is_some()
            });
            // Nodes are looked at only as the time comes at which there is hope for them.
            let mut open = openings.iter().filter(|(opens, _)| *opens == start).count();
            while open < choices
                && let Some((_, node)) = hopes.take_if(timelines, layout, |hope| hope <= start)
            {
                openings.extend(first_opening(node, start).inspect(|(opens, _)| open += usize::from(*opens == start)));
            }
            let mut enough = self.enough_by(&openings)?;
            while open < needed && hopes.earliest(timelines, layout).is_some_and(|hope| hope < enough) {
                let sooner = std::iter::from_fn(|| hopes.take_if(timelines, layout, |hope| hope < enough));
                let sooner = sooner.take(needed.max(openings.len() / 4));
                openings.extend(sooner.filter_map(|(hope, node)| first_opening(node, hope)));
                enough = self.enough_by(&openings)?;
            }
            if enough > start {
                start = enough;
                continue;
            }
            let open = openings.iter().filter(|(opens, _)| *opens == start).map(|(_, claim)| claim.node);
            if let Some(placement) = self.among(open, start, length) {
                openings[demand.required.len()..].iter().for_each(|(opens, claim)| hopes.put_back(*opens, claim.node));
                return Some((start, placement));
            }
            let next = |(opens, claim): &Opening| match *opens > start {
                true => Some(*opens),
                false => self.timelines[claim.node].next_change(start, self.now),
            };
            match hopes.earliest(timelines, layout) {
                Some(hope) if hope <= start => choices = choices.saturating_mul(2),
                hope => start = openings.iter().filter_map(next).chain(hope).min()?,
            }
        }
        None
    }

    /// No start on these nodes can come before enough of them are open. Absent if one that is required never is.
    fn enough_by(&self, openings: &[Opening]) -> Option<Timestamp> {
        let required = openings.get(..self.demand.required.len())?;
        let last_required = required.iter().map(|(opens, claim)| self.demand.requires(claim.node).then_some(*opens));
        let last_required = { last_required }.fold_options(Timeline::PRESENT, Timestamp::max)?;
        let (mut times, last) =
            (openings.iter().map(|(opens, _)| *opens).collect_vec(), self.demand.counts.min_nodes - 1);
        Some(match times.len() > last as usize {
            true => last_required.max(*times.select_nth_unstable(last as usize).1),
            false => Timestamp::NEVER,
        })
    }

    fn site(&self, node: NodeId) -> Site<'_> {
        Site { demand: self.demand, layout: self.layout, node }
    }

    /// No sooner than this can the node take `claim`. It is quick to tell, since it goes by the main amounts alone.
    pub fn opening_at_best(&self, node: NodeId, claim: &Claim, from: Timestamp, length: Seconds) -> Option<Timestamp> {
        let start = self.gap_for_amounts(node, claim, from, length)?;
        let closed_until = self.closures.iter().filter_map(|closure| closure.until(node, start, length)).max();
        Some(closed_until.unwrap_or(start)).filter(|&start| start < Timestamp::NEVER)
    }

    fn gap_for_amounts(&self, node: NodeId, claim: &Claim, from: Timestamp, length: Seconds) -> Option<Timestamp> {
        let site = self.site(claim.node);
        let (shape, least) =
            (site.shape(), Spare::new(claim.held_cpus, claim.memory, site.gpus_of(&claim.gres), false));
        self.timelines[node].first_gap(from, length, self.now, |used| shape.spare(used).covers(least))
    }

    fn fits_from(&self, node: NodeId, claim: &Claim, start: Timestamp, length: Seconds) -> bool {
        self.site(claim.node).fits(claim, &self.timelines[node].peak(start, length, self.now))
    }

    /// When the node can next take `claim`, which may have been made for another of its build.
    pub fn opening(&self, node: NodeId, claim: &Claim, mut from: Timestamp, length: Seconds) -> Option<Timestamp> {
        loop {
            let mut start = self.gap_for_amounts(node, claim, from, length)?;
            if !self.fits_from(node, claim, start, length) {
                let leaves_room = |used: &Load| self.site(claim.node).fits(claim, used);
                start = self.timelines[node].first_gap(start, length, self.now, leaves_room)?;
            }
            match self.closures.iter().filter_map(|closure| closure.until(node, start, length)).max() {
                Some(Timestamp::NEVER) => return None,
                Some(end) => from = end,
                None => return Some(start),
            }
        }
    }
}
