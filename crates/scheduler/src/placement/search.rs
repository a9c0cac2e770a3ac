//! When a demand fits, given each node's timeline.

use itertools::Itertools;
use sluice_model::{Seconds, Timestamp};
use std::borrow::Cow;

use super::{Claim, Placement, Site, select};
use crate::demand::{Demand, Specimens};
use crate::hardware::{Layout, Load, NodeId, NodeSet, Spare, Timeline, Timelines};
use crate::reservations::Closure;

/// A booking is chosen among so many more nodes than it needs, if those will do.
const SPARE_CHOICES: usize = 16;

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
        let mut specimens = Specimens::new(demand, self.layout);
        let is_worth_trying = |&node: &NodeId| match self.timelines[node].peak(self.now, length, self.now) {
            used if used == Load::default() => demand.requires(node) || specimens.admits(node),
            used => self.layout.shapes[node].spare(&used).covers(least),
        };
        self.among(self.timelines.roomy(self.layout, &nodes, least).filter(is_worth_trying), self.now, length)
    }

    fn among(&self, nodes: impl Iterator<Item = NodeId>, start: Timestamp, length: Seconds) -> Option<Placement> {
        select(self.demand, self.layout, nodes, |node| self.timelines[node].peak(start, length, self.now))
    }

    /// The first moment, at `from` or later, from which the job fits for `length`.
    pub fn earliest(&self, from: Timestamp, length: Seconds) -> Option<(Timestamp, Placement)> {
        let (demand, counts) = (self.demand, &self.demand.counts);
        let needed = Some(counts.min_nodes as usize).filter(|&needed| needed > 0)?;
        let mut choices = SPARE_CHOICES + if counts.most_nodes { counts.max_nodes as usize } else { needed };
        let first_opening = |node: NodeId, from: Timestamp| {
            let claim = self.site(node).decisive_claim();
            Some((self.opening(node, &claim, from, length)?, claim))
        };
        // Nodes are looked at only as the time comes at which the index has hope for them.
        let others = (demand.required.len() < counts.max_nodes as usize)
            .then(|| self.timelines.soonest(self.layout, self.nodes, demand.least.on_each_node));
        let mut hopes = others.into_iter().flatten().filter(|&(_, node)| !demand.requires(node)).peekable();
        let required = demand.required.iter().filter(|&&node| self.nodes.contains(node));
        let mut openings: Vec<Opening> =
            required.map(|&node| (Timeline::PRESENT, self.site(node).decisive_claim())).collect();
        let mut start = from;
        while start < Timestamp::NEVER {
            openings.retain_mut(|(opens, claim)| {
                *opens >= start || self.opening(claim.node, claim, start, length).map(|time| *opens = time).is_some()
            });
            let mut open = openings.iter().filter(|(opens, _)| *opens == start).count();
            while open < choices
                && let Some((_, node)) = hopes.next_if(|&(hope, _)| hope <= start)
            {
                openings.extend(first_opening(node, start).inspect(|(opens, _)| open += usize::from(*opens == start)));
            }
            let mut enough = self.enough_by(&openings)?;
            while open < needed && hopes.peek().is_some_and(|&(hope, _)| hope < enough) {
                let sooner = hopes.peeking_take_while(|&(hope, _)| hope < enough).take(needed);
                openings.extend(sooner.filter_map(|(hope, node)| first_opening(node, hope)));
                enough = self.enough_by(&openings)?;
            }
            if enough > start {
                start = enough;
                continue;
            }
            let open = openings.iter().filter(|(opens, _)| *opens == start).map(|(_, claim)| claim.node);
            if let Some(placement) = self.among(open, start, length) {
                return Some((start, placement));
            }
            let next = |(opens, claim): &Opening| match *opens > start {
                true => Some(*opens),
                false => self.timelines[claim.node].next_change(start, self.now),
            };
            match hopes.peek().map(|&(hope, _)| hope) {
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

    /// When the node can next take `claim`, which may have been made for another of its build.
    pub fn opening(&self, node: NodeId, claim: &Claim, mut from: Timestamp, length: Seconds) -> Option<Timestamp> {
        let site = self.site(claim.node);
        let least = Spare::new(claim.held_cpus, claim.memory, site.gpus_of(&claim.gres), false);
        let leaves_room = |used: &Load| site.shape().spare(used).covers(least) && site.fits(claim, used);
        loop {
            let start = self.timelines[node].first_gap(from, length, self.now, leaves_room)?;
            match self.closures.iter().filter_map(|closure| closure.until(node, start, length)).max() {
                Some(Timestamp::NEVER) => return None,
                Some(end) => from = end,
                None => return Some(start),
            }
        }
    }
}
