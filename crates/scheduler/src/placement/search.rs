//! When a demand fits, given each node's timeline.

use itertools::Itertools;
use sluice_model::{Seconds, Timestamp};
use std::borrow::Cow;
use std::sync::Arc;

use super::{Claim, Placement, Site, select};
use crate::demand::Demand;
use crate::hardware::{Layout, NodeId, NodeSet, Timeline};
use crate::reservations::Closure;

pub(crate) struct Search<'a> {
    pub demand: &'a Demand,
    pub layout: &'a Layout,
    pub nodes: &'a NodeSet,
    pub closures: Vec<Closure<'a>>,
    pub timelines: Cow<'a, [Arc<Timeline>]>,
    pub now: Timestamp,
}

impl Search<'_> {
    pub fn at(&self, start: Timestamp, length: Seconds) -> Option<Placement> {
        self.among(self.nodes.ones().filter(|&node| self.closed_until(node, start, length).is_none()), start, length)
    }

    fn among(&self, nodes: impl Iterator<Item = NodeId>, start: Timestamp, length: Seconds) -> Option<Placement> {
        select(self.demand, self.layout, nodes, |node| self.timelines[node].peak(start, length, self.now))
    }

    fn closed_until(&self, node: NodeId, start: Timestamp, length: Seconds) -> Option<Timestamp> {
        self.closures.iter().filter_map(|closure| closure.until(node, start, length)).max()
    }

    /// The first moment, at `from` or later, from which the job fits for `length`.
    pub fn earliest(&self, from: Timestamp, length: Seconds) -> Option<(Timestamp, Placement)> {
        // For each node, when it can next take its least part. No start can come before enough of them can.
        let mut openings: Vec<(Timestamp, Claim)> =
            self.nodes.ones().map(|node| (Timeline::PRESENT, self.site(node).least_claim())).collect();
        let mut start = from;
        while start < Timestamp::NEVER {
            openings.retain_mut(|(opens, claim)| {
                *opens >= start || self.opening(claim, start, length).map(|time| *opens = time).is_some()
            });
            let mut times = openings.iter().map(|(opens, _)| *opens).collect_vec();
            let needed = (self.demand.counts.min_nodes as usize).checked_sub(1).filter(|&last| last < times.len())?;
            let enough = *times.select_nth_unstable(needed).1;
            if enough > start {
                start = enough;
                continue;
            }
            let open = openings.iter().filter(|(opens, _)| *opens == start).map(|(_, claim)| claim.node);
            if let Some(placement) = self.among(open, start, length) {
                return Some((start, placement));
            }
            let next = |(opens, claim): &(Timestamp, Claim)| match *opens > start {
                true => Some(*opens),
                false => self.timelines[claim.node].next_change(start, self.now),
            };
            start = openings.iter().filter_map(next).min()?;
        }
        None
    }

    fn site(&self, node: NodeId) -> Site<'_> {
        Site { demand: self.demand, layout: self.layout, node }
    }

    fn opening(&self, claim: &Claim, mut from: Timestamp, length: Seconds) -> Option<Timestamp> {
        let site = self.site(claim.node);
        loop {
            let start = self.timelines[claim.node].first_gap(from, length, self.now, |used| site.fits(claim, used))?;
            match self.closed_until(claim.node, start, length) {
                Some(Timestamp::NEVER) => return None,
                Some(end) => from = end,
                None => return Some(start),
            }
        }
    }
}
