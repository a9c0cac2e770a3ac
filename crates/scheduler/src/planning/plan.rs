//! The hardware that running jobs hold and waiting jobs have been promised.

use itertools::Itertools;
use sluice_model::{JobId, Seconds, Timestamp, Tres};
use smallvec::SmallVec;
use std::cell::Cell;
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::Scheduler;
use crate::hardware::{Hopes, Load, NodeId, NodeSet, PartitionId, Tenancy, Timelines};
use crate::limits::{Against, Quotas};
use crate::placement::{Placement, Search};
use crate::queue::{Rank, Spec};

/// Where and when a waiting job is to run. For an array, `start` and `nodes` are those of its next task.
#[derive(Clone, Debug)]
pub(crate) struct Booking {
    pub rank: Rank,
    pub partition: PartitionId,
    pub start: Timestamp,
    /// When the last of the booked tasks ends.
    pub end: Timestamp,
    pub tasks: u32,
    pub nodes: SmallVec<[NodeId; 2]>,
}

/// The jobs that wait for hardware in one partition.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Line {
    pub first: Option<JobId>,
    pub booked: u32,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Plan {
    pub timelines: Timelines,
    pub bookings: BTreeMap<JobId, Booking>,
    pub lines: Vec<Line>,
    pub quotas: Quotas,
    pub booked_parts: crate::reservations::BookedParts,
    /// What the binding plan has promised, and for when. A preemption must leave that alone.
    promises: Vec<(JobId, Timestamp, Timestamp, Arc<Placement>)>,
}

/// Where the search for a class's last booking in one plan ended. No later member fits any sooner.
pub(crate) struct Trail {
    from: Timestamp,
    hopes: Option<Hopes>,
}

impl Trail {
    pub fn new(from: Timestamp) -> Self {
        Trail { from, hopes: None }
    }
}

impl Plan {
    pub fn occupy(&mut self, placement: &Placement, from: Timestamp, until: Timestamp) {
        for (claim, load) in placement {
            Arc::make_mut(self.timelines.add(claim.node)).add(from, until, load);
        }
    }

    pub fn keep_whole_nodes(&mut self, scheduler: &Scheduler, placement: &Placement, start: Timestamp) {
        if scheduler.keeps_whole_nodes_until(start) {
            let closed = Load { tenancy: Tenancy::Closed, ..Load::default() };
            for (claim, _) in placement {
                Arc::make_mut(self.timelines.add(claim.node)).add(start - Seconds(1), start, &closed);
            }
        }
    }

    pub fn promise(&mut self, job: JobId, placement: Placement, from: Timestamp, until: Timestamp) {
        self.promises.push((job, from, until, Arc::new(placement)));
    }

    pub fn promises(&self) -> impl Iterator<Item = (JobId, Timestamp, Timestamp, &Placement)> {
        self.promises.iter().map(|(job, from, until, placement)| (*job, *from, *until, &**placement))
    }

    pub fn promises_on(&self, node: NodeId) -> impl Iterator<Item = (Timestamp, Timestamp, &Load)> {
        self.promises.iter().filter_map(move |(_, from, until, placement)| {
            let position = placement.binary_search_by_key(&node, |(claim, _)| claim.node).ok()?;
            Some((*from, *until, &placement[position].1))
        })
    }

    pub fn book(&mut self, scheduler: &Scheduler, rank: Rank, spec: &Spec, placement: &Placement, start: Timestamp) {
        self.take(scheduler, spec, placement, None, start);
        self.note_booking(rank, spec, placement, start);
    }

    /// Keeps the hardware and the room under limits. `totals` are the placement's, if they are known.
    pub fn take(
        &mut self,
        scheduler: &Scheduler,
        spec: &Spec,
        placement: &Placement,
        totals: Option<&Tres>,
        start: Timestamp,
    ) {
        let end = start + spec.time_limit.planned();
        self.occupy(placement, start, end);
        self.booked_parts.note(scheduler, spec, placement, start);
        self.quotas.charge(scheduler, spec, (placement, totals), start, end);
    }

    pub fn note_booking(&mut self, rank: Rank, spec: &Spec, placement: &Placement, start: Timestamp) {
        let (partition, end) = (spec.demand.partition, start + spec.time_limit.planned());
        self.lines[partition].booked += 1;
        let booking = self.bookings.entry(rank.job()).or_insert_with(|| {
            let nodes = placement.iter().map(|(claim, _)| claim.node).collect();
            Booking { rank, partition, start, end, tasks: 0, nodes }
        });
        (booking.tasks, booking.end) = (booking.tasks + 1, booking.end.max(end));
    }

    /// The first moment, from the trail's on, at which both the hardware and the limits have room for the class.
    pub fn earliest(
        &mut self,
        scheduler: &Scheduler,
        spec: &Spec,
        nodes: &NodeSet,
        Trail { from, hopes }: &mut Trail,
    ) -> Option<(Timestamp, Placement)> {
        let (length, too_late) = (spec.time_limit.planned(), scheduler.too_late_for(spec));
        loop {
            *from = self.quotas.opening(scheduler, spec, spec.full_size(), *from)?;
            // Only the first search is for the request as it is. Limits narrow the others.
            let unnarrowed = Cell::new(Some(&mut *hopes));
            let fit = scheduler.within_limits(spec, nodes, length, Against::Nothing, |demand, nodes| {
                let search = Search { demand, ..scheduler.search(spec, nodes, self) };
                search.earliest(
                    unnarrowed.take().unwrap_or(&mut None).get_or_insert_with(|| search.hopes()),
                    *from,
                    length,
                )
            });
            let (start, placement) = fit.found().filter(|(start, _)| *start < too_late)?;
            *from = self.quotas.opening_for(scheduler, spec, &placement, start)?;
            if *from == start {
                return Some((start, placement));
            }
        }
    }

    /// The jobs before `rank` for which some of `nodes` may be kept before `until`.
    pub fn ahead_of(&self, rank: Rank, nodes: &NodeSet, until: Timestamp) -> Vec<JobId> {
        let in_the_way = |booking: &&Booking| {
            let shares_nodes = booking.tasks > 1 || booking.nodes.iter().any(|&node| nodes.contains(node));
            booking.rank < rank && booking.start < until && shares_nodes
        };
        self.bookings.values().filter(in_the_way).map(|booking| booking.rank).sorted().map(|rank| rank.job()).collect()
    }
}

impl Scheduler {
    /// A plan of the running jobs alone.
    pub(crate) fn bare_plan(&self) -> Plan {
        Plan {
            timelines: self.timelines.clone(),
            lines: vec![Line::default(); self.config().partitions.len()],
            ..Plan::default()
        }
    }

    /// Slurm lets no job run on a node across the start that it plans there for another, however small both are.
    pub(crate) fn keeps_whole_nodes_until(&self, start: Timestamp) -> bool {
        let ahead = start.since(self.now);
        self.observed.as_ref().is_some_and(|observed| ahead > Seconds(1) && ahead <= observed.view.window)
    }

    /// When the class's membership expires.
    pub(super) fn too_late_for(&self, spec: &Spec) -> Timestamp {
        let expires = spec.terms.membership.as_ref().and_then(|membership| membership.expires);
        expires.filter(|_| self.config().enforce.associations).unwrap_or(Timestamp::NEVER)
    }

    pub(crate) fn usable_nodes(&self, spec: &Spec) -> NodeSet {
        let mut nodes = self.candidates(spec);
        nodes.intersect_with(&self.available);
        nodes
    }

    pub(crate) fn search<'a>(&'a self, spec: &'a Spec, nodes: &'a NodeSet, plan: &'a Plan) -> Search<'a> {
        let timelines = self.with_reserved_parts(&spec.key, &plan.timelines, &plan.booked_parts);
        let (demand, layout, now) = (&spec.demand, &*self.layout, self.now);
        Search { demand, layout, nodes, closures: self.closures(&spec.key), timelines, now }
    }
}
