//! The scheduling pass: in order of rank, start a job, promise it a place, or leave its class asleep.

use sluice_model::{Job, Seconds, TimeLimit};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use crate::hardware::{NodeSet, Timeline};
use crate::placement::Placement;
use crate::queue::{ClassId, Rank, Spec};
use crate::{Scheduler, Timer};

enum Outcome {
    /// The job, or one of its tasks, has started.
    Started,
    /// It has its place in the plan.
    Booked,
    /// It cannot start, and so neither can those behind it in its class.
    Asleep,
}

impl Scheduler {
    /// Acts on the news since the last pass. Returns whether there was any.
    pub(crate) fn schedule(&mut self) -> bool {
        let mut news = std::mem::take(&mut self.queue.news);
        if news.rejudge {
            self.rejudge();
        }
        news.arrivals.sort_unstable();
        let first_arrival = news.arrivals.first().map(|&(rank, _)| rank);
        // An arrival behind every booking changes none of them, so it alone has to be looked at.
        let upsets_plan = first_arrival.is_some_and(|first| {
            self.plan.bookings.values().any(|booking| first < booking.rank || booking.start <= self.now)
        });
        if news.replan || upsets_plan {
            self.plan = Arc::new(self.bare_plan());
            self.walk_queue();
        } else {
            news.arrivals.into_iter().for_each(|(rank, class)| self.meet_arrival(rank, class));
        }
        news.replan || first_arrival.is_some()
    }

    fn rejudge(&mut self) {
        for (rank, id) in self.queue.heads.clone() {
            let class = &self.queue.classes[&id];
            let (Some(spec), Some(job)) = (&class.spec, self.job(rank.job)) else { continue };
            let barrier = self.barriers(spec, &job.request).next().map(Arc::new);
            if barrier != class.barrier {
                self.queue.classes[&id].barrier = barrier;
            }
        }
    }

    fn walk_queue(&mut self) {
        let roomy = self.nodes_with_room();
        let mut next: BinaryHeap<Reverse<(Rank, ClassId)>> = BinaryHeap::new();
        let heads = self.queue.heads.clone();
        let mut heads = heads.iter().copied().peekable();
        loop {
            let head = heads.next_if(|head| next.peek().is_none_or(|Reverse(member)| head < member));
            let Some((rank, class)) = head.or_else(|| next.pop().map(|Reverse(member)| member)) else { return };
            let follower = match self.queue.has(class, rank).then(|| self.consider(rank, class, &roomy)) {
                Some(Outcome::Started) if self.queue.has(class, rank) => Some(rank),
                Some(Outcome::Asleep) => None,
                _ => self.queue.after(class, rank),
            };
            next.extend(follower.map(|rank| Reverse((rank, class))));
        }
    }

    fn meet_arrival(&mut self, rank: Rank, class: ClassId) {
        let waits_unbooked = |head: Rank| head != rank && !self.plan.bookings.contains_key(&head.job);
        if self.queue.head(class).is_none_or(waits_unbooked) {
            return;
        }
        let available = self.available.clone();
        while self.queue.has(class, rank) && matches!(self.consider(rank, class, &available), Outcome::Started) {}
    }

    /// Every job takes a CPU, so a class with none of these among its nodes need not be woken.
    fn nodes_with_room(&self) -> NodeSet {
        let mut roomy = self.layout.no_nodes();
        let has_room = |&node: &usize| self.nodes[node].timeline.present().cpus < self.layout.shapes[node].cpus;
        roomy.extend(self.available.ones().filter(has_room));
        roomy
    }

    fn consider(&mut self, rank: Rank, class: ClassId, roomy: &NodeSet) -> Outcome {
        let class = &self.queue.classes[&class];
        let (Some(spec), None) = (&class.spec, &class.barrier) else { return Outcome::Asleep };
        let (line, policy) = (self.plan.lines[spec.demand.partition], &self.config().scheduling);
        let places = if policy.backfill { policy.plan_depth.max(1) } else { 1 }.saturating_sub(line.booked);
        let may_start = (policy.backfill || line.first.is_none()) && !spec.demand.candidates.is_disjoint(roomy);
        let is_awake = may_start || places > 0 || line.first.is_none();
        let Some(job) = self.job(rank.job).filter(|_| is_awake) else { return Outcome::Asleep };
        let (spec, job, nodes) = (spec.clone(), job.clone(), self.usable_nodes(spec));

        if let Some((placement, limit)) = may_start.then(|| self.fit_now(&job, &spec, &(&nodes & roomy))).flatten() {
            self.start(&job, &spec, &placement, limit, line.first.is_some());
            Arc::make_mut(&mut self.plan).occupy(&placement, Timeline::PRESENT, self.now + limit.planned());
            // The bookings still stand, but may now lie better elsewhere and so let another job in.
            self.queue.news.replan |= !self.plan.bookings.is_empty();
            return Outcome::Started;
        }
        if line.first.is_none() && self.reserved(&spec, &job.request).is_none() {
            self.head_line(&job, &spec);
        }
        if places == 0 { Outcome::Asleep } else { self.promise(rank, &job, &spec, &nodes, places) }
    }

    /// The job is the first in its partition that lacks only hardware, until its limit reaches into a reservation.
    fn head_line(&mut self, job: &Job, spec: &Spec) {
        Arc::make_mut(&mut self.plan).lines[spec.demand.partition].first = Some(job.id);
        let reached = self.reservations_against(&spec.key).map(|other| other.reservation.start - spec.least_time());
        let next = reached.filter(|&time| time >= self.now).min();
        self.timers.extend(next.map(|time| (time + Seconds(1), Timer::Reservations)));
    }

    fn promise(&mut self, rank: Rank, job: &Job, spec: &Spec, nodes: &NodeSet, places: u32) -> Outcome {
        // A job that waits in several partitions is booked in the first alone.
        let tasks = if self.plan.bookings.contains_key(&job.id) { 0 } else { self.throttle_room(job).min(places) };
        let (mut from, length) = (self.now + Seconds(1), spec.time_limit.planned());
        for _ in 0..tasks {
            let Some((start, placement)) = self.search(spec, nodes, &self.plan).earliest(from, length) else {
                return Outcome::Asleep;
            };
            Arc::make_mut(&mut self.plan).book(rank, spec.demand.partition, &placement, start, start + length);
            from = start;
        }
        Outcome::Booked
    }

    /// A placement that moves no booking, for the job's whole limit or, with `--time-min`, as much as fits.
    fn fit_now(&self, job: &Job, spec: &Spec, nodes: &NodeSet) -> Option<(Placement, TimeLimit)> {
        let search = self.search(spec, nodes, &self.plan);
        let minutes = |length: Seconds| u32::try_from(length.0 / 60).unwrap_or(u32::MAX);
        let until_deadline = job.request.deadline.map(|end| TimeLimit::Minutes(minutes(end.since(self.now)).max(1)));
        let limit = spec.time_limit.min(until_deadline.unwrap_or(TimeLimit::Unlimited));
        if let Some(placement) = search.at(self.now, limit.planned()) {
            return Some((placement, limit));
        }
        let fit = |minutes: u32| search.at(self.now, TimeLimit::Minutes(minutes).planned());
        let least = minutes(spec.key.time_min?.planned()).max(1);
        fit(least)?;
        let longest =
            crate::placement::largest(least.into(), minutes(limit.planned()).into(), |m| fit(m as u32).is_some());
        Some((fit(longest as u32)?, TimeLimit::Minutes(longest as u32)))
    }
}
