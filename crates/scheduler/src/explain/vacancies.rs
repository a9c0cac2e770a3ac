//! What the caller could have now, and for how long.

use itertools::Itertools;
use sluice_model::{GPU, PartitionState, Resource, Seconds, Timestamp, Vacancy};
use std::cmp::Reverse;

use super::Explainer;
use crate::hardware::{NodeId, Room};
use crate::placement::{Search, largest};
use crate::planning::Booking;
use crate::queue::Spec;

/// A shorter gap is of no use, and what lies beyond the longer one is of no interest.
const LEAST_GAP: Seconds = Seconds(60);
const HORIZON: Seconds = Seconds(14 * 86_400);

/// One node, as a job of one partition finds it.
struct Spot<'a> {
    spec: &'a Spec,
    search: &'a Search<'a>,
    node: NodeId,
}

impl Explainer<'_> {
    /// By node. Empty where the caller may not see nodes.
    pub fn vacancies(&self) -> Vec<Vacancy> {
        let scheduler = self.scheduler;
        let mut found: Vec<(NodeId, Vacancy)> = Vec::new();
        let may_see = !scheduler.config().private_data.nodes || scheduler.sees_everything(self.caller);
        let is_up =
            |spec: &&Spec| may_see && scheduler.layout.partition(spec.demand.partition).state == PartitionState::Up;
        for spec in self.open_partitions().iter().filter(is_up) {
            let nodes = scheduler.usable_nodes(spec);
            let search = scheduler.search(spec, &nodes, &scheduler.plan);
            for node in nodes.ones() {
                found.extend(
                    self.vacancies_at(&Spot { spec, search: &search, node }).into_iter().map(|vacancy| (node, vacancy)),
                );
            }
        }
        found.sort_by(|a, b| (a.0, &a.1.resource).cmp(&(b.0, &b.1.resource)));
        found.dedup_by(|(node, second), (same, first)| {
            let is_repeated = node == same && first.resource == second.resource;
            first.partitions.extend(second.partitions.iter().filter(|_| is_repeated).cloned());
            is_repeated
        });
        found.into_iter().map(|(_, vacancy)| vacancy).collect()
    }

    fn vacancies_at(&self, spot: &Spot) -> Vec<Vacancy> {
        let pools = self.scheduler.layout.node(spot.node).gres.iter().positions(|pool| pool.name == GPU);
        let gpus = pools.filter_map(|pool| self.vacancy(spot, Some(pool))).collect_vec();
        if gpus.is_empty() { Vec::from_iter(self.vacancy(spot, None)) } else { gpus }
    }

    /// Of the node's gres in `pool`, or else of its CPUs.
    fn vacancy(&self, spot: &Spot, pool: Option<usize>) -> Option<Vacancy> {
        let (layout, now) = (&self.scheduler.layout, self.now());
        let room = spot.room(pool, LEAST_GAP).filter(|room| room.free > 0 && (pool.is_some() || room.usable > 0))?;
        let usable = |length: u64| spot.room(pool, Seconds(length)).map_or(0, |room| room.usable);
        let lasting = usable(HORIZON.0);
        let until = (lasting < room.usable)
            .then(|| now + Seconds(largest(LEAST_GAP.0, HORIZON.0, |length| usable(length) == room.usable)));
        let (config, gres) = (layout.node(spot.node), pool.map(|pool| &layout.node(spot.node).gres[pool]));
        let stranded = if pool.is_some() { room.free - room.usable } else { 0 };
        Some(Vacancy {
            node: config.name.clone(),
            partitions: vec![spot.spec.key.partition.clone()],
            resource: gres
                .map_or(Resource::Cpu, |gres| Resource::Gres { name: gres.name.clone(), kind: gres.kind.clone() }),
            free: room.free,
            total: gres.map_or(layout.shapes[spot.node].cpus.into(), |gres| gres.count),
            cpus: room.cpus,
            memory: room.memory,
            stranded,
            lacking: (stranded > 0).then(|| {
                let (cpus, _) = layout.needs_of_a_gpu(spot.spec.demand.partition);
                if room.cpus / cpus == room.usable { Resource::Cpu } else { Resource::Memory }
            }),
            until,
            kept_for: until.map(|until| self.claimant(spot.node, until)),
            lasting,
        })
    }

    fn claimant(&self, node: NodeId, from: Timestamp) -> String {
        // Under Slurm a node closes a moment before the start that it is kept for.
        let is_due = |booking: &Booking| booking.start <= from + Seconds(1) && from < booking.end;
        let bookings = self.scheduler.plan.bookings.iter().filter(|(_, booking)| is_due(booking));
        let there = bookings.filter(|(_, booking)| booking.tasks > 1 || booking.nodes.contains(&node));
        there
            .max_by_key(|(_, booking)| (booking.start, Reverse(booking.rank)))
            .map_or("a reservation".into(), |(&job, _)| self.mention(job))
    }
}

impl Spot<'_> {
    /// What stays free from now for `length`. Absent if the node is reserved within that time.
    fn room(&self, pool: Option<usize>, length: Seconds) -> Option<Room> {
        let Search { layout, now, .. } = *self.search;
        if self.search.closures.iter().any(|closure| closure.until(self.node, now, length).is_some()) {
            return None;
        }
        let (demand, load) = (&self.spec.demand, self.search.timelines[self.node].peak(now, length, now));
        load.tenancy.admits(demand.tenancy).then(|| layout.room(self.node, pool, demand.partition, &load))
    }
}
