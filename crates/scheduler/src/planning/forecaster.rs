//! Books the waiting jobs in order of rank, each at the first time that hardware, limits and dependencies allow.

use foldhash::fast::FixedState;
use itertools::Itertools;
use sluice_model::{
    Blocker, Condition, DependencyKind, DependencyStatus, Job, JobId, Seconds, TimeLimit, Timestamp, Tres,
};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use super::forecast::Starts;
use super::frontier::{Frontiers, Stencil};
use super::plan::Trail;
use super::{Booking, Forecast, Plan};
use crate::Scheduler;
use crate::hardware::NodeSet;
use crate::jobs::{Entry, ids_under};
use crate::placement::Placement;
use crate::queue::{ClassId, ClassKey, Rank, Spec};

/// For how long a waiting job is booked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pace {
    Limits,
    /// For as long as its like have run.
    Usual,
}

impl Pace {
    /// Absent for the job's own limit.
    pub fn length(self, scheduler: &Scheduler, job: &Job) -> Option<TimeLimit> {
        (self == Pace::Usual).then(|| scheduler.lengths.usual(job, Seconds(0)))
    }
}

/// What is left of the work that a forecast may take.
#[derive(Clone, Copy)]
pub(super) struct Effort {
    /// For searches that miss no gap; frontiers take over from there. The unit is about one job tried on one node.
    exact: usize,
    /// For those on the way to the job that is asked about.
    tasks: usize,
}

impl Effort {
    pub const THOROUGH: Effort = Effort { exact: 400_000, tasks: usize::MAX };
    /// Somebody waits for the answer.
    pub const QUICK: Effort = Effort { exact: 50_000, tasks: 5_000 };
    /// What a booking costs beside its nodes, and how many steps of a timeline cost as much as a node.
    const OF_A_BOOKING: usize = 8;
}

/// More jobs are ahead than the effort allows for.
pub(super) struct TooDeep;

#[derive(PartialEq, Eq, Hash)]
enum Likeness {
    Seated(ClassId),
    Gated(Box<ClassKey>),
}

/// A class, and where the search for its last job ended: no later one fits any sooner.
struct Cursor {
    spec: Arc<Spec>,
    /// By its real limit, whatever the pace.
    least_time: Seconds,
    nodes: NodeSet,
    from: Timestamp,
    /// Absent until exact searches are over. `None` if they are all that serves the class.
    stencil: Option<Option<Stencil>>,
}

struct Offer {
    start: Timestamp,
    spec: Arc<Spec>,
    placement: Placement,
    totals: Option<Rc<Tres>>,
}

pub(super) struct Forecaster<'a> {
    scheduler: &'a Scheduler,
    pace: Pace,
    effort: Effort,
    /// It has bookings only for the jobs that are looked up again. The others go straight to `starts`.
    plan: Plan,
    starts: Starts,
    booked: usize,
    asked_about: Option<JobId>,
    /// Stands in for the bookings that were not made.
    last_forecast: Option<&'a Forecast>,
    /// `None` for a class that cannot run as things are.
    cursors: HashMap<(Likeness, Option<TimeLimit>), Option<Box<Cursor>>, FixedState>,
    frontiers: Frontiers,
    /// For each throttled array, when its running and planned tasks end.
    throttles: BTreeMap<JobId, BinaryHeap<Reverse<Timestamp>>>,
}

impl Scheduler {
    /// The jobs that wait and are not held, by their rank in their first partition.
    fn waiting_in_order(&self) -> impl Iterator<Item = (Rank, &Entry)> {
        let seated = self.queue.classes.iter().map(|(&id, class)| {
            Box::new(
                self.queue.members(id).filter(|seat| seat.is_first_choice()).map(move |seat| self.rank(class, seat)),
            )
        });
        let mut classes = HashMap::with_hasher(FixedState::default());
        let gated = self.indexes.gated.iter().filter_map(|&id| {
            let job = self.job(id).filter(|job| job.hold.is_none())?;
            let key = ClassKey::new(job, job.request.partitions.first()?);
            Some(self.rank(classes.entry(key).or_insert_with(|| self.class_of(job, 0)), self.seat(job, 0)))
        });
        let ranks = seated.kmerge().merge(gated.sorted_unstable());
        ranks.filter_map(|rank| Some((rank, self.jobs.get(&rank.job())?)))
    }

    /// The jobs on which one of `waiter`'s conditions hangs.
    pub(crate) fn awaited(&self, waiter: &Job, condition: &Condition) -> Vec<&Arc<Job>> {
        match (condition.job, condition.task) {
            (Some(array), Some(task)) => self.task_record(array, task).into_iter().collect(),
            (Some(id), None) => self.arrays.records(id).chain([id]).filter_map(|id| self.job(id)).collect(),
            (None, _) => {
                let namesakes = self.live_jobs_of(waiter.owner.uid).filter(|j| j.request.name == waiter.request.name);
                namesakes.filter(|other| other.array_id() < waiter.array_id()).collect()
            }
        }
    }
}

impl<'a> Forecaster<'a> {
    pub fn new(scheduler: &'a Scheduler, pace: Pace, effort: Effort) -> Self {
        Forecaster {
            scheduler,
            pace,
            effort,
            plan: (*scheduler.plan).clone(),
            starts: Starts::new(scheduler),
            booked: 0,
            asked_about: None,
            last_forecast: None,
            cursors: HashMap::default(),
            frontiers: Frontiers::default(),
            throttles: BTreeMap::new(),
        }
    }

    pub fn whole_queue(mut self) -> Forecast {
        let _ = self.work_through(0);
        for (&job, booking) in &self.plan.bookings {
            self.starts.add(job, booking.start, booking.nodes.iter().copied());
        }
        for ((likeness, _), cursor) in &self.cursors {
            if let (Likeness::Seated(class), Some(cursor)) = (likeness, cursor) {
                self.starts
                    .tails
                    .entry(*class)
                    .and_modify(|tail| *tail = cursor.from.max(*tail))
                    .or_insert(cursor.from);
            }
        }
        self.starts.finish()
    }

    /// The booking of a job, or of an array's next task.
    pub fn up_to(self, job: JobId) -> Result<Option<Booking>, TooDeep> {
        self.answer(job, 1)
    }

    /// The booking of all of an array's tasks.
    pub fn through(self, array: JobId) -> Result<Option<Booking>, TooDeep> {
        self.answer(array, u32::MAX)
    }

    fn answer(mut self, job: JobId, its_tasks: u32) -> Result<Option<Booking>, TooDeep> {
        if !self.plan.bookings.contains_key(&job) {
            self.asked_about = Some(job);
            self.check_depth(job)?;
            self.work_through(its_tasks)?;
        }
        Ok(self.plan.bookings.remove(&job))
    }

    fn check_depth(&self, job: JobId) -> Result<(), TooDeep> {
        let mut left = self.effort.tasks;
        let ahead = self.scheduler.waiting_in_order().take_while(|(rank, _)| rank.job() != job);
        for (_, entry) in ahead.take(self.effort.tasks.saturating_add(1)) {
            left = left.checked_sub(entry.job.headcount() as usize).ok_or(TooDeep)?;
        }
        Ok(())
    }

    /// Books a job, or an array's next task, with no other: no sooner than its neighbours in `last`.
    pub fn alone(mut self, job: &Job, last: &'a Forecast) -> Option<Booking> {
        let scheduler = self.scheduler;
        (self.asked_about, self.last_forecast) = (Some(job.id), Some(last));
        let ready = self.ready_at(job)?.max(scheduler.start_by_neighbours(job, last).unwrap_or_default());
        let ready = self.throttle_opens(job).map_or(ready, |opens| opens.max(ready));
        self.place_task(scheduler.rank_of(job, 0), scheduler.jobs.get(&job.id)?, None, ready);
        self.plan.bookings.remove(&job.id)
    }

    /// Ends with the job that is asked about, of which it books `its_tasks`.
    fn work_through(&mut self, its_tasks: u32) -> Result<(), TooDeep> {
        let mut waiting: Box<dyn Iterator<Item = (Rank, &Entry)>> = Box::new(self.scheduler.waiting_in_order());
        loop {
            let (mut put_off, mut has_placed) = (Vec::new(), false);
            for (rank, entry) in waiting {
                let is_last = self.asked_about == Some(rank.job());
                // A job that depends on one further down is put off to the next round.
                let Some(ready) = self.ready_at(&entry.job) else {
                    put_off.push((rank, entry));
                    continue;
                };
                let tasks = entry.job.headcount();
                if is_last {
                    self.place(rank, entry, tasks.min(its_tasks), ready);
                    return Ok(());
                }
                self.effort.tasks = self.effort.tasks.checked_sub(tasks as usize).ok_or(TooDeep)?;
                self.place(rank, entry, tasks, ready);
                has_placed = true;
            }
            if !has_placed {
                return Ok(());
            }
            waiting = Box::new(put_off.into_iter());
        }
    }

    /// Books those of the job's first `tasks` that the binding plan has not.
    fn place(&mut self, rank: Rank, entry: &Entry, tasks: u32, ready: Timestamp) {
        let job = &*entry.job;
        let booked = self.plan.bookings.get(&job.id).map_or(0, |booking| booking.tasks);
        let length = self.pace.length(self.scheduler, job);
        for _ in booked..tasks {
            let ready = self.throttle_opens(job).map_or(ready, |opens| opens.max(ready));
            let Some(end) = self.place_task(rank, entry, length, ready) else { break };
            if let Some(ends) = self.throttles.get_mut(&job.array_id()) {
                ends.push(Reverse(end));
            }
        }
    }

    fn place_task(
        &mut self,
        rank: Rank,
        entry: &Entry,
        length: Option<TimeLimit>,
        ready: Timestamp,
    ) -> Option<Timestamp> {
        let (scheduler, job) = (self.scheduler, &*entry.job);
        let choices = if entry.classes.is_empty() { job.request.partitions.len() } else { entry.classes.len() };
        let offers = (0..choices).filter_map(|choice| Some((choice, self.offer(entry, choice, length, ready)?)));
        let (choice, Offer { start, spec, placement, totals }) = offers.min_by_key(|(_, offer)| offer.start)?;
        let rank = if choice == 0 { rank } else { scheduler.rank_of(job, choice) };
        self.plan.take(scheduler, &spec, &placement, totals.as_deref(), start);
        match self.is_looked_up(entry) {
            true => self.plan.note_booking(rank, &spec, &placement, start),
            false => self.starts.add(job.id, start, placement.iter().map(|(claim, _)| claim.node)),
        }
        self.starts.mark(spec.demand.partition, rank, start);
        self.booked += 1;
        Some(start + spec.time_limit.planned())
    }

    fn is_looked_up(&self, entry: &Entry) -> bool {
        let (indexes, job) = (&self.scheduler.indexes, &entry.job);
        job.array.is_some()
            || self.asked_about == Some(job.id)
            || (!indexes.dependents.is_empty() && ids_under(&indexes.dependents, job.id).next().is_some())
            || (!indexes.singletons.is_empty() && ids_under(&indexes.singletons, job.owner.uid).next().is_some())
    }

    fn offer(&mut self, entry: &Entry, choice: usize, length: Option<TimeLimit>, ready: Timestamp) -> Option<Offer> {
        let (scheduler, job) = (self.scheduler, &*entry.job);
        let gated = || Likeness::Gated(Box::new(ClassKey::new(job, &job.request.partitions[choice])));
        let likeness = entry.classes.get(choice).map_or_else(gated, |&class| Likeness::Seated(class));
        let known = self.cursors.entry((likeness, length)).or_insert_with(|| {
            self.effort.exact = self.effort.exact.saturating_sub(self.booked / Effort::OF_A_BOOKING);
            Cursor::new(scheduler, job, choice, length).map(Box::new)
        });
        let cursor = known.as_mut()?;
        let frontiers = match self.effort.exact {
            0 => Some(&mut self.frontiers),
            left => {
                let work = Effort::OF_A_BOOKING + self.booked.min(cursor.nodes.count_ones(..));
                self.effort.exact = left.saturating_sub(work);
                None
            }
        };
        let offer = cursor.earliest(scheduler, &mut self.plan, frontiers, ready);
        match &offer {
            _ if ready > cursor.from => {}
            Some(offer) => cursor.from = offer.start,
            None => *known = None,
        }
        offer
    }

    /// Takes the throttle's next free place for one more task.
    fn throttle_opens(&mut self, job: &Job) -> Option<Timestamp> {
        let (scheduler, plan, array) = (self.scheduler, &self.plan, job.array.as_ref()?);
        let limit = array.throttle? as usize;
        let ends = self.throttles.entry(array.id).or_insert_with(|| {
            let running = scheduler.arrays.running(array.id).into_iter().filter_map(|id| scheduler.job(id));
            let booked = scheduler.arrays.pending(array.id).into_iter().filter_map(|id| plan.bookings.get(&id));
            let booked = booked.flat_map(|booking| std::iter::repeat_n(booking.end, booking.tasks as usize));
            running.filter_map(|job| job.limit_reached_at()).chain(booked).map(Reverse).collect()
        });
        std::iter::from_fn(|| if ends.len() >= limit { ends.pop() } else { None }).last().map(|Reverse(end)| end)
    }

    fn ready_at(&self, job: &Job) -> Option<Timestamp> {
        let mut open = job.dependency.conditions.iter().map(|condition| self.met_at(job, condition));
        let met = match job.dependency.any && !job.dependency.is_met() {
            true => open.flatten().min()?,
            false => open.fold_options(self.scheduler.now, Timestamp::max)?,
        };
        Some(met.max(job.begin.unwrap_or(met)).max(self.scheduler.now + Seconds(1)))
    }

    fn met_at(&self, waiter: &Job, condition: &Condition) -> Option<Timestamp> {
        let scheduler = self.scheduler;
        if condition.status == DependencyStatus::Failed || condition.due.is_some() {
            return condition.due.filter(|_| condition.status != DependencyStatus::Failed);
        }
        let awaited = scheduler.awaited(waiter, condition);
        let time = |job: &Arc<Job>| {
            let booked = || self.booked_times(job);
            match condition.kind {
                DependencyKind::After => {
                    let start = job.started.or(job.ended).or_else(|| Some(booked()?.0))?;
                    Some(start + Seconds(60).times(condition.delay_minutes))
                }
                _ => job.ended.or(job.limit_reached_at()).or_else(|| Some(booked()?.1)),
            }
        };
        awaited.into_iter().map(time).fold_options(scheduler.now, Timestamp::max)
    }

    /// Its start and its end.
    fn booked_times(&self, job: &Job) -> Option<(Timestamp, Timestamp)> {
        self.plan.bookings.get(&job.id).map(|booking| (booking.start, booking.end)).or_else(|| {
            let last = self.last_forecast.filter(|_| job.hold.is_none())?;
            let start = last.start(job.id).or_else(|| self.scheduler.start_by_neighbours(job, last))?;
            Some((start, start + job.needs.time_limit.planned()))
        })
    }
}

impl Cursor {
    fn new(scheduler: &Scheduler, job: &Job, choice: usize, length: Option<TimeLimit>) -> Option<Self> {
        let class = scheduler.class_of(job, choice);
        let from = match class.barrier.as_deref() {
            None => scheduler.now + Seconds(1),
            Some(Blocker::ReservationAhead { start, .. }) => *start,
            Some(_) => return None,
        };
        let mut spec = class.spec?;
        let (least_time, nodes) = (spec.least_time(), scheduler.usable_nodes(&spec));
        if let Some(length) = length.filter(|&length| length < spec.time_limit) {
            Arc::make_mut(&mut spec).time_limit = length;
        }
        Some(Cursor { spec, least_time, nodes, from, stencil: None })
    }

    /// However soon a job would end, it does not start where a reservation leaves no room for its limit.
    fn earliest(
        &mut self,
        scheduler: &Scheduler,
        plan: &mut Plan,
        mut frontiers: Option<&mut Frontiers>,
        ready: Timestamp,
    ) -> Option<Offer> {
        let (mut from, closures) = (ready.max(self.from), scheduler.closures(&self.spec.key));
        loop {
            let quick = frontiers.as_mut().and_then(|frontiers| self.by_frontier(scheduler, plan, frontiers, from));
            let offer = quick.or_else(|| {
                let (start, placement) = plan.earliest(scheduler, &self.spec, &self.nodes, &mut Trail::new(from))?;
                Some(Offer { start, spec: self.spec.clone(), placement, totals: None })
            })?;
            let closed = closures.iter().cartesian_product(&offer.placement);
            let ends =
                closed.filter_map(|(closure, (claim, _))| closure.until(claim.node, offer.start, self.least_time));
            match ends.max() {
                Some(end) => from = end,
                None => return Some(offer),
            }
        }
    }

    fn by_frontier(
        &mut self,
        scheduler: &Scheduler,
        plan: &mut Plan,
        frontiers: &mut Frontiers,
        from: Timestamp,
    ) -> Option<Offer> {
        let stencil = self.stencil.get_or_insert_with(|| frontiers.stencil(scheduler, &self.spec, &self.nodes));
        let (start, placement, totals) =
            frontiers.early(scheduler, plan, (&self.spec, &self.nodes), stencil.as_mut()?, from)?;
        Some(Offer { start, spec: self.spec.clone(), placement, totals: Some(totals) })
    }
}
