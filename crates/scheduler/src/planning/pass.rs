//! The scheduling pass: in order of rank, start a job, promise it a place, or leave its class asleep.

use sluice_model::{Blocker, Job, LimitSource, Measure, QosFlag, Seconds, TimeLimit, Timestamp};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::sync::Arc;

use super::plan::{Line, Plan, Trail};
use super::sieve::{Sieve, Want};
use crate::demand::Demand;
use crate::hardware::{NodeSet, Timeline};
use crate::limits::Against;
use crate::placement::{Placement, Search, largest};
use crate::queue::{Class, ClassId, Rank, Spec};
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

/// What a pass has found out. It holds until the pass ends, since room only shrinks.
struct Findings {
    sieve: Sieve,
    /// Of the classes that have a booking.
    trails: BTreeMap<ClassId, Trail>,
}

impl Findings {
    fn new(scheduler: &Scheduler) -> Self {
        Findings { sieve: Sieve::new(scheduler), trails: BTreeMap::new() }
    }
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
        let has_arrivals = !news.arrivals.is_empty();
        let is_stale = || self.plan.bookings.values().any(|booking| booking.start <= self.now);
        let upsets_plan = || has_arrivals && (is_stale() || news.arrivals.iter().any(|&each| self.may_displace(each)));
        if news.replan || upsets_plan() {
            self.resume_preempted();
            self.plan = Arc::new(self.bare_plan());
            self.walk_queue();
        } else {
            self.queue.news.repack = news.repack;
            for (rank, class) in news.arrivals {
                if !self.queue.news.replan {
                    self.meet_arrival(rank, class);
                }
            }
        }
        let had_news = news.replan || has_arrivals;
        if had_news {
            self.note_waits();
        }
        had_news
    }

    /// Whether an arrival could change a booking. If not, it alone has to be looked at.
    fn may_displace(&self, (rank, class): (Rank, ClassId)) -> bool {
        let mut behind = self.plan.bookings.values().filter(|booking| rank < booking.rank).peekable();
        if behind.peek().is_none() || self.follows_a_sleeper(rank, class) {
            return false;
        }
        let Some(spec) = self.queue.classes.get(&class).and_then(|class| class.spec.as_ref()) else { return false };
        // Those of other partitions it can displace only by starting, or by being booked itself.
        let line = self.plan.lines[spec.want.partition];
        behind.any(|booking| booking.partition == spec.want.partition)
            || !self.is_full(line)
            || self.may_preempt_any(spec)
            || self.has_room_for(&spec.want, &self.timelines)
    }

    /// Also true if the class has gone.
    fn follows_a_sleeper(&self, rank: Rank, class: ClassId) -> bool {
        self.queue.head(class).is_none_or(|head| head != rank.seat && !self.plan.bookings.contains_key(&head.job))
    }

    fn rejudge(&mut self, is_in_doubt: impl Fn(&Class) -> bool) {
        let classes = self.queue.classes.clone();
        for (&id, class) in classes.iter().filter(|(_, class)| is_in_doubt(class)) {
            let head = class.head.and_then(|head| self.job(head.job()));
            let (Some(spec), Some(job)) = (&class.spec, head) else { continue };
            let barrier = self.brief_barriers(spec, &job.request).next().map(Arc::new);
            if barrier != class.barrier {
                self.queue.class_mut(id).barrier = barrier;
            }
        }
    }

    fn walk_queue(&mut self) {
        let mut findings = Findings::new(self);
        let mut next: BinaryHeap<Reverse<(Rank, ClassId)>> = BinaryHeap::new();
        let (heads, preempts) = (self.queue.wants.clone(), self.config().preemption.by.is_some());
        let mut heads = heads.iter().peekable();
        loop {
            let (rank, class) =
                match heads.next_if(|(head, _)| next.peek().is_none_or(|Reverse(member)| *head < member)) {
                    Some((_, want)) if !preempts && self.sleeps(want, &findings.sieve) => continue,
                    Some((&head, _)) => head,
                    None => match next.pop() {
                        Some(Reverse(member)) => member,
                        None => return,
                    },
                };
            let (Some(found), seat) = (self.queue.classes.get(&class), rank.seat) else { continue };
            let still_waits = found.head == Some(rank) || self.queue.has(class, seat);
            let follower = match still_waits.then(|| self.consider(rank, class, &mut findings)) {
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
        if self.follows_a_sleeper(rank, class) {
            return;
        }
        let mut findings = Findings::new(self);
        while self.queue.has(class, rank.seat) && matches!(self.consider(rank, class, &mut findings), Outcome::Started)
        {
        }
    }

    /// How many more jobs of a partition may be booked.
    fn places_in(&self, line: Line) -> u32 {
        let policy = &self.config().scheduling;
        let places = if policy.backfill { policy.plan_depth.max(1) } else { 1 };
        places.saturating_sub(line.booked)
    }

    /// Whether a job that joins the line gets neither a booking nor its head.
    fn is_full(&self, line: Line) -> bool {
        self.places_in(line) == 0 && line.first.is_some()
    }

    /// What holds for most classes in most passes, and is quick to tell. It leaves preemption aside.
    fn sleeps(&self, want: &Want, sieve: &Sieve) -> bool {
        self.is_full(self.plan.lines[want.partition]) && (!self.config().scheduling.backfill || sieve.rules_out(want))
    }

    fn consider(&mut self, rank: Rank, id: ClassId, Findings { sieve, trails }: &mut Findings) -> Outcome {
        let class = &self.queue.classes[&id];
        let (Some(spec), None) = (&class.spec, &class.barrier) else { return Outcome::Asleep };
        let line = self.plan.lines[spec.demand.partition];
        let (places, may_pass) = (self.places_in(line), self.config().scheduling.backfill || line.first.is_none());
        let may_preempt = may_pass && self.may_preempt_any(spec);
        let can_only_start = !may_preempt && self.is_full(line);
        if can_only_start && self.sleeps(&spec.want, sieve) {
            return Outcome::Asleep;
        }
        let mut first_choices = if may_pass { self.first_choices(spec) } else { Vec::new() };
        let excess = self.excesses(spec, spec.least_size(), Against::PresentUse).next();
        if let Some(excess) = excess.filter(|_| !may_preempt && first_choices.is_empty()) {
            self.look_again_at(self.relief_at(&excess));
            return Outcome::Asleep;
        }
        // It is no better off than the member before it, unless a deadline shortens it.
        let follows_a_booking = trails.contains_key(&id) && !may_preempt && !spec.key.has_deadline;
        let may_start = may_pass && !follows_a_booking && sieve.passes(&spec.want, self);
        if !may_start && can_only_start {
            return Outcome::Asleep;
        }
        first_choices.retain(|_| may_start);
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
        if can_only_start && !spec.terms.eases_with_time() {
            return Outcome::Asleep;
        }
        let excesses = if follows_a_booking { Vec::new() } else { self.limits_in_the_way(&spec, Against::PresentUse) };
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
            false => {
                let trail = trails.entry(id).or_insert_with(|| Trail::new(self.now + Seconds(1)));
                self.promise(rank, &job, &spec, &nodes, trail)
            }
        }
    }

    fn start_in_plan(&mut self, job: &Job, spec: &Spec, placement: &Placement, limit: TimeLimit) -> Outcome {
        let (now, end) = (self.now, self.now + limit.planned());
        self.change_plan(|plan, scheduler| {
            plan.occupy(placement, Timeline::PRESENT, end);
            plan.quotas.charge(scheduler, spec, (placement, None), now, end);
        });
        self.start(job, spec, placement, limit, self.plan.lines[spec.demand.partition].first.is_some());
        self.queue.news.repack |= !self.plan.bookings.is_empty();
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

    fn promise(&mut self, rank: Rank, job: &Job, spec: &Spec, nodes: &NodeSet, trail: &mut Trail) -> Outcome {
        let places = self.places_in(self.plan.lines[spec.demand.partition]);
        // A job that waits in several partitions is booked in the first alone.
        let tasks = if self.plan.bookings.contains_key(&job.id) { 0 } else { self.throttle_room(job).min(places) };
        self.change_plan(|plan, scheduler| {
            for _ in 0..tasks {
                let Some((start, placement)) = plan.earliest(scheduler, spec, nodes, trail) else {
                    return Outcome::Asleep;
                };
                plan.book(scheduler, rank, spec, &placement, start);
                plan.keep_whole_nodes(scheduler, &placement, start);
                plan.promise(job.id, placement, start, start + spec.time_limit.planned());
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
