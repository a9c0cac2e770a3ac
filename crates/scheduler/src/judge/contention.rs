//! What stops a job that an idle cluster could run: reservations, running jobs, and jobs ahead of it.

use itertools::Itertools;
use sluice_model::{Blocker, Breach, JobId, JobRequest, ReservationFlag};

use super::barriers::Case;
use crate::Scheduler;
use crate::demand::Demand;
use crate::hardware::NodeSet;
use crate::limits::{Against, Fit};
use crate::placement::select;
use crate::queue::{Rank, Spec};

impl Scheduler {
    /// The reservation that the job would run into if it started now, where it cannot go elsewhere.
    pub(crate) fn reserved(&self, spec: &Spec, request: &JobRequest) -> Option<Blocker> {
        let in_the_way =
            self.reservations_against(&spec.key).filter(|other| !other.nodes.is_disjoint(&spec.demand.candidates));
        let in_the_way = in_the_way
            .filter_map(|other| Some((other, other.calendar.first_within(self.now, spec.least_time())?)))
            .collect_vec();
        let (first, window) =
            in_the_way.iter().min_by_key(|(other, window)| (!other.has(ReservationFlag::Maint), window.start))?;
        let mut nodes = self.usable_nodes(spec);
        in_the_way.iter().for_each(|(other, _)| nodes.difference_with(&other.nodes));
        (!Case { scheduler: self, spec, request }.fits_when_idle(&nodes)).then(|| Blocker::Reserved {
            name: first.name().clone(),
            start: window.start,
            end: if first.has(ReservationFlag::TimeFloat) { first.as_of(self.now).end } else { window.end },
            maintenance: first.has(ReservationFlag::Maint),
        })
    }

    /// For a class that `is_limited`, it tells what the hardware would say without limits.
    pub(super) fn contention(&self, spec: &Spec, request: &JobRequest, rank: Rank, is_limited: bool) -> Vec<Blocker> {
        let mut blockers = Vec::from_iter(self.reserved(spec, request));
        let mut nodes = self.usable_nodes(spec);
        let until = self.now + spec.time_limit.planned();
        if blockers.is_empty() {
            let in_the_way = self
                .reservations_against(&spec.key)
                .filter(|other| other.calendar.first_within(self.now, spec.time_limit.planned()).is_some());
            in_the_way.for_each(|other| nodes.difference_with(&other.nodes));
        }
        let held = |node: usize| self.held_against(&spec.key, node, spec.least_time());
        let find = |demand: &Demand, nodes: &NodeSet| Some(((), select(demand, &self.layout, nodes.ones(), held)?));
        let fit = match is_limited {
            true => find(&spec.demand, &nodes).map_or(Fit::Nothing, |((), placement)| Fit::Found((), placement)),
            false => self.within_limits(spec, &nodes, spec.least_time(), Against::PresentUse, find),
        };
        let case = Case { scheduler: self, spec, request };
        let planned = self.plan.bookings.get(&rank.job()).map_or(&[][..], |booking| &booking.nodes);
        if let Fit::Barred(excess, narrowed) = fit {
            // To the job, the devices that it may not have are as good as taken.
            let with_barred = |node: usize| {
                let mut load = held(node);
                for (pool, gres) in self.layout.node(node).gres.iter().enumerate() {
                    let rations = narrowed
                        .demand
                        .rations
                        .iter()
                        .filter(|ration| ration.name == gres.name && ration.kind == gres.kind);
                    let most = rations.map(|ration| ration.per_job.min(ration.per_node)).min().unwrap_or(gres.count);
                    *load.pool_mut(pool) = load.pool(pool).max(gres.count.saturating_sub(most));
                }
                load
            };
            let shortages = case.shortages(&narrowed.nodes, with_barred, planned);
            blockers.extend(shortages.into_iter().map(Blocker::Resources));
            blockers.push(Blocker::Limit(Box::new(Breach { avoidable: true, ..case.breach(excess) })));
        } else if let Fit::Nothing = fit {
            blockers.extend(case.shortages(&nodes, held, planned).into_iter().map(Blocker::Resources));
        } else if blockers.is_empty() {
            let mut ahead = self.plan.ahead_of(rank, &nodes, until);
            let first = self.plan.lines.get(spec.demand.partition).and_then(|line| line.first);
            let impassable = |first: &JobId| !self.config().scheduling.backfill && *first != rank.job();
            ahead.extend(first.filter(impassable).filter(|first| !ahead.contains(first)));
            blockers.extend((!ahead.is_empty()).then_some(Blocker::Priority { ahead }));
        }
        blockers
    }
}
