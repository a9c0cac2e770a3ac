//! The scheduling pass: in order of rank, start a job, promise it a place, or leave its class asleep.

use sluice_model::{Blocker, Job, LimitSource, Measure, QosFlag, Seconds, TimeLimit, Timestamp};
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::Arc;

use super::plan::{Line, Plan};
use super::sieve::Sieve;
use crate::demand::Demand;
use crate::hardware::{NodeSet, Timeline};
use crate::limits::Against;
use crate::placement::{Placement, Search, largest};
use crate::queue::{Class, ClassId, Rank, Seat, Spec};
use crate::{Scheduler, Timer};

enum Outcome {
    /// The job, or one of its tasks, has started.
    Started,
    /// It has its place in the plan.
    Booked,
    /// It cannot start, and so neither can those behind it in its class.
    Asleep,
    /// Others have been told to give way to it.
    Preempted,
}

impl Scheduler {
    /// Acts on the news since the last pass. Returns whether there was any.
    pub(crate) fn schedule(&mut self) -> bool {
        let mut news = std::mem::take(&mut self.queue.news);
        if news.rejudge {
            self.rejudge(|_| true);
        } else if news.node_gained {
            self.rejudge(|class| matches!(class.barrier.as_deref(), Some(Blocker::NodeState { .. })));
        }
        news.arrivals.sort_unstable();
        let first_arrival = news.arrivals.first().map(|&(rank, _)| rank);
        // An arrival behind every booking changes none of them, so it alone has to be looked at.
        let upsets_plan = first_arrival.is_some_and(|first| {
            self.plan.bookings.values().any(|booking| first < booking.rank || booking.start <= self.now)
        });
        if news.replan || upsets_plan {
            self.resume_preempted();
            self.plan = Arc::new(self.bare_plan());
            self.walk_queue();
        } else {
            for (rank, class) in news.arrivals {
                if !self.queue.news.replan {
                    self.meet_arrival(rank, class);
                }
            }
        }
        let had_news = news.replan || first_arrival.is_some();
        if had_news {
            self.note_waits();
        }
        had_news
    }

    fn rejudge(&mut self, is_in_doubt: impl Fn(&Class) -> bool) {
        let classes = self.queue.classes.clone();
        for (&id, class) in classes.iter().filter(|(_, class)| is_in_doubt(class)) {
            let head = class.head.and_then(|head| self.job(head.job()));
            let (Some(spec), Some(job)) = (&class.spec, head) else { continue };
            let barrier = self.brief_barriers(spec, &job.request).next().map(Arc::new);
            if barrier != class.barrier {
                self.queue.classes[&id].barrier = barrier;
            }
        }
    }

    fn walk_queue(&mut self) {
        let mut sieve = Sieve::new(self);
        let mut next: BinaryHeap<Reverse<(Rank, ClassId)>> = BinaryHeap::new();
        let heads = self.queue.heads.clone();
        let mut heads = heads.iter().copied().peekable();
        loop {
            let head = heads.next_if(|head| next.peek().is_none_or(|Reverse(member)| head < member));
            let Some((rank, class)) = head.or_else(|| next.pop().map(|Reverse(member)| member)) else { return };
            if self.queue.classes.get(&class).is_none_or(|class| self.sleeps(class, &sieve)) {
                continue;
            }
            let seat = rank.seat;
            let follower = match self.queue.has(class, seat).then(|| self.consider(rank, class, &mut sieve)) {
                Some(Outcome::Started) if self.queue.has(class, seat) => Some(seat),
                Some(Outcome::Asleep) => None,
                // What is free has changed under the pass, and another follows.
                Some(Outcome::Preempted) => return,
                _ => self.queue.after(class, seat),
            };
            next.extend(follower.map(|seat| Reverse((self.rank(&self.queue.classes[&class], seat), class))));
        }
    }

    fn meet_arrival(&mut self, rank: Rank, class: ClassId) {
        let waits_unbooked = |head: Seat| head != rank.seat && !self.plan.bookings.contains_key(&head.job);
        if self.queue.head(class).is_none_or(waits_unbooked) {
            return;
        }
        let mut sieve = Sieve::new(self);
        while self.queue.has(class, rank.seat) && matches!(self.consider(rank, class, &mut sieve), Outcome::Started) {}
    }

    /// How many more jobs of a partition may be booked.
    fn places_in(&self, line: Line) -> u32 {
        let policy = &self.config().scheduling;
        let places = if policy.backfill { policy.plan_depth.max(1) } else { 1 };
        places.saturating_sub(line.booked)
    }

    /// What holds for most classes in most passes, and is quick to tell.
    fn sleeps(&self, class: &Class, sieve: &Sieve) -> bool {
        let (Some(spec), None) = (&class.spec, &class.barrier) else { return true };
        let line = self.plan.lines[spec.want.partition];
        let may_pass = || !sieve.rules_out(&spec.want) || self.may_preempt_any(spec);
        self.places_in(line) == 0 && line.first.is_some() && !(self.config().scheduling.backfill && may_pass())
    }

    fn consider(&mut self, rank: Rank, class: ClassId, sieve: &mut Sieve) -> Outcome {
        let class = &self.queue.classes[&class];
        let (Some(spec), None) = (&class.spec, &class.barrier) else { return Outcome::Asleep };
        let line = self.plan.lines[spec.demand.partition];
        let (places, may_pass) = (self.places_in(line), self.config().scheduling.backfill || line.first.is_none());
        let may_start = may_pass && sieve.passes(&spec.want, self);
        let may_preempt = may_pass && self.may_preempt_any(spec);
        if !(may_start || may_preempt || places > 0 || line.first.is_none()) {
            return Outcome::Asleep;
        }
        let first_choices = if may_start { self.first_choices(spec) } else { Vec::new() };
        let excess = self.excesses(spec, spec.least_size(), Against::PresentUse).next();
        if let Some(excess) = excess.filter(|_| !may_preempt && first_choices.is_empty()) {
            self.look_again_at(self.relief_at(&excess));
            return Outcome::Asleep;
        }
        let Some(job) = self.job(rank.job()) else { return Outcome::Asleep };
        let (spec, job, nodes) = (spec.clone(), job.clone(), self.usable_nodes(spec));
        for (inside, its_nodes) in first_choices {
            if let Some((limit, placement)) = self.fit_now(&job, &inside, &its_nodes) {
                return self.start_in_plan(&job, &inside, &placement, limit);
            }
        }
        if let Some((limit, placement)) = may_start.then(|| self.fit_now(&job, &spec, &nodes)).flatten() {
            return self.start_in_plan(&job, &spec, &placement, limit);
        }
        let excesses = self.limits_in_the_way(&spec, Against::PresentUse);
        let reclaims = self.config().preemption.reclaim_licenses;
        if may_preempt
            && excesses.iter().all(|excess| reclaims && excess.cap.source == LimitSource::Cluster)
            && let Some(outcome) = self.make_room(rank, &job, &spec, &nodes)
        {
            return outcome;
        }
        // A job that waits for a limit keeps no hardware from others.
        if let Some(excess) = excesses.first() {
            self.look_again_at(self.relief_at(excess));
            return Outcome::Asleep;
        }
        if line.first.is_none() && self.reserved(&spec, &job.request).is_none() {
            self.head_line(&job, &spec);
        }
        let is_below = spec.terms.caps_on(Measure::Priority).any(|cap| u64::from(rank.priority()) < cap.value);
        match places == 0 || is_below || spec.terms.has(QosFlag::NoReserve) {
            true => Outcome::Asleep,
            false => self.promise(rank, &job, &spec, &nodes, places),
        }
    }

    fn start_in_plan(&mut self, job: &Job, spec: &Spec, placement: &Placement, limit: TimeLimit) -> Outcome {
        let (now, end) = (self.now, self.now + limit.planned());
        self.change_plan(|plan, scheduler| {
            plan.occupy(placement, Timeline::PRESENT, end);
            plan.quotas.charge(scheduler, spec, (placement, None), now, end);
        });
        self.start(job, spec, placement, limit, self.plan.lines[spec.demand.partition].first.is_some());
        // The bookings still stand, but may now lie better elsewhere and so let another job in.
        self.queue.news.replan |= !self.plan.bookings.is_empty();
        Outcome::Started
    }

    /// Only the earliest such wish is kept: the pass that it brings finds the others again.
    fn look_again_at(&mut self, time: Option<Timestamp>) {
        let pending = self.queue.next_look.filter(|&pending| pending > self.now);
        if let Some(time) = time.filter(|&time| pending.is_none_or(|pending| time < pending)) {
            self.queue.next_look = Some(time);
            self.timers.insert((time, Timer::Rejudge));
        }
    }

    fn change_plan<T>(&mut self, change: impl FnOnce(&mut Plan, &Scheduler) -> T) -> T {
        let mut plan = std::mem::take(Arc::make_mut(&mut self.plan));
        let result = change(&mut plan, self);
        *Arc::make_mut(&mut self.plan) = plan;
        result
    }

    /// Preempts for the job, or keeps its place while those that were preempted leave. Absent if that cannot help.
    fn make_room(&mut self, rank: Rank, job: &Job, spec: &Spec, nodes: &NodeSet) -> Option<Outcome> {
        let mut outcome = None;
        // Limits do not see the tasks that have been made room for, so under one a single task goes first.
        let is_limited = spec
            .terms
            .caps
            .iter()
            .any(|cap| matches!(cap.meter.measure, Measure::Held | Measure::MinutesLeft | Measure::Consumed));
        let most = if is_limited { 1 } else { self.config().scheduling.plan_depth.max(1) };
        for _ in 0..self.throttle_room(job).min(most) {
            match self.make_room_for_one(rank, job, spec, nodes) {
                Some(Outcome::Booked) => outcome = Some(Outcome::Booked),
                last => return last.or(outcome),
            }
        }
        outcome
    }

    fn make_room_for_one(&mut self, rank: Rank, job: &Job, spec: &Spec, nodes: &NodeSet) -> Option<Outcome> {
        let (eviction, next_chance) = self.eviction(spec, rank, nodes);
        self.look_again_at(next_chance);
        let eviction = eviction?;
        let has_preempted = self.evict_for(&eviction, job.id, spec.time_limit.planned());
        match eviction.free_at {
            None => drop(self.start_in_plan(job, spec, &eviction.placement, spec.time_limit)),
            Some(free_at) if !has_preempted => {
                let (soon, start) = (self.now + Seconds(1), free_at.max(self.now + Seconds(1)));
                self.change_plan(|plan, scheduler| {
                    plan.occupy(&eviction.placement, soon, start);
                    plan.book(scheduler, rank, spec, &eviction.placement, start);
                    plan.promise(job.id, eviction.placement, soon, start + spec.time_limit.planned());
                    plan.lines[spec.demand.partition].first.get_or_insert(job.id);
                });
                return Some(Outcome::Booked);
            }
            Some(_) => {}
        }
        self.queue.news.replan = true;
        Some(Outcome::Preempted)
    }

    /// The job is the first in its partition that lacks only hardware, until its limit reaches into a reservation.
    fn head_line(&mut self, job: &Job, spec: &Spec) {
        Arc::make_mut(&mut self.plan).lines[spec.demand.partition].first = Some(job.id);
        let reached = self.reservations_against(&spec.key).filter_map(|other| other.calendar.windows(self.now).next());
        let reached = reached.map(|window| window.start - spec.least_time());
        let next = reached.filter(|&time| time >= self.now).min();
        self.timers.extend(next.map(|time| (time + Seconds(1), Timer::Reservations)));
    }

    fn promise(&mut self, rank: Rank, job: &Job, spec: &Spec, nodes: &NodeSet, places: u32) -> Outcome {
        // A job that waits in several partitions is booked in the first alone.
        let tasks = if self.plan.bookings.contains_key(&job.id) { 0 } else { self.throttle_room(job).min(places) };
        self.change_plan(|plan, scheduler| {
            let mut from = scheduler.now + Seconds(1);
            for _ in 0..tasks {
                let Some((start, placement)) = plan.earliest(scheduler, spec, nodes, from) else {
                    return Outcome::Asleep;
                };
                plan.book(scheduler, rank, spec, &placement, start);
                plan.keep_whole_nodes(scheduler, &placement, start);
                plan.promise(job.id, placement, start, start + spec.time_limit.planned());
                from = start;
            }
            Outcome::Booked
        })
    }

    /// A placement that moves no booking, for the job's whole limit or, with `--time-min`, as much as fits.
    fn fit_now(&self, job: &Job, spec: &Spec, nodes: &NodeSet) -> Option<(TimeLimit, Placement)> {
        if self.excesses(spec, spec.least_size(), Against::PresentUse).next().is_some() {
            return None;
        }
        let fit = |limit: TimeLimit| {
            let find = |demand: &Demand, nodes: &NodeSet| {
                Some((limit, Search { demand, ..self.search(spec, nodes, &self.plan) }.at_once(limit.planned())?))
            };
            self.within_limits(spec, nodes, limit.planned(), Against::PresentUse, find).found()
        };
        let minutes = |length: Seconds| u32::try_from(length.0 / 60).unwrap_or(u32::MAX);
        let until_deadline = job.request.deadline.map(|end| TimeLimit::Minutes(minutes(end.since(self.now)).max(1)));
        let limit = spec.time_limit.min(until_deadline.unwrap_or(TimeLimit::Unlimited));
        fit(limit).or_else(|| {
            let least = minutes(spec.key.time_min?.planned()).max(1);
            fit(TimeLimit::Minutes(least))?;
            let fits = |minutes: u64| fit(TimeLimit::Minutes(minutes as u32)).is_some();
            fit(TimeLimit::Minutes(largest(least.into(), minutes(limit.planned()).into(), fits) as u32))
        })
    }
}
