//! A start time for every waiting job, if all jobs use their whole limits. It decides nothing.

use itertools::Itertools;
use sluice_model::{
    ArrayTasks, Blocker, Condition, DependencyKind, DependencyStatus, Job, JobId, JobState, Seconds, TaskRange,
    TaskSet, TimeLimit, Timestamp,
};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::sync::Arc;

use super::expectation::Expectations;
use super::{Booking, Plan};
use crate::Scheduler;
use crate::hardware::{Layout, NodeSet};
use crate::jobs::{folded, set_tasks};
use crate::placement::Placement;
use crate::queue::{ClassKey, Spec};

/// A task further down its array is given the start of this one.
const MOST_TASKS_AHEAD: usize = 100_000;

#[derive(Clone, Debug, Default)]
pub struct Forecast {
    pub(super) bookings: Arc<BTreeMap<JobId, Booking>>,
    pub(super) expectations: Arc<Expectations>,
    /// What the bookings' node numbers refer to.
    pub(super) layout: Option<Arc<Layout>>,
}

impl Forecast {
    pub fn start(&self, job: JobId) -> Option<Timestamp> {
        self.bookings.get(&job).map(|booking| booking.start)
    }

    pub(crate) fn nodes(&self, job: JobId) -> Option<Vec<String>> {
        Some(self.layout.as_ref()?.names(self.bookings.get(&job)?.nodes.iter().copied()))
    }
}

/// For how long a waiting job is booked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pace {
    Limits,
    /// For as long as its like have run.
    Usual,
}

impl Pace {
    /// Absent for the job's own limit.
    fn length(self, scheduler: &Scheduler, job: &Job) -> Option<TimeLimit> {
        (self == Pace::Usual).then(|| scheduler.lengths.usual(job, Seconds(0)))
    }
}

/// A class, and where the search for its last job ended: no later one fits any sooner.
struct Cursor {
    spec: Arc<Spec>,
    /// By its real limit, whatever the pace.
    least_time: Seconds,
    nodes: NodeSet,
    from: Timestamp,
}

struct Forecaster<'a> {
    scheduler: &'a Scheduler,
    pace: Pace,
    plan: Plan,
    /// `None` for a class that cannot run as things are.
    cursors: BTreeMap<(ClassKey, Option<TimeLimit>), Option<Cursor>>,
    /// For each throttled array, when its running and planned tasks end.
    throttles: BTreeMap<JobId, BinaryHeap<Reverse<Timestamp>>>,
}

impl Scheduler {
    pub fn has_waiting_jobs(&self) -> bool {
        !self.queue.heads.is_empty() || !self.indexes.dependents.is_empty()
    }

    /// Continues the binding plan through the whole queue.
    pub fn forecast(&self) -> Forecast {
        self.forecast_until(None, Pace::Limits)
    }

    pub(super) fn forecast_until(&self, last: Option<JobId>, pace: Pace) -> Forecast {
        let plan = (*self.plan).clone();
        let mut forecaster =
            Forecaster { scheduler: self, pace, plan, cursors: BTreeMap::new(), throttles: BTreeMap::new() };
        let mut waiting =
            self.live_jobs().filter(|job| job.state == JobState::Pending && job.hold.is_none()).collect_vec();
        waiting.sort_by_cached_key(|job| self.rank_of(job, 0));
        // A job that depends on one further down is put off to the next round.
        loop {
            let before = waiting.len();
            let is_done = |forecaster: &Forecaster| last.is_some_and(|id| forecaster.plan.bookings.contains_key(&id));
            waiting.retain(|job| !is_done(&forecaster) && !forecaster.place(job));
            if waiting.len() == before {
                return Forecast {
                    bookings: Arc::new(forecaster.plan.bookings),
                    layout: Some(self.layout.clone()),
                    ..Forecast::default()
                };
            }
        }
    }

    pub(super) fn booking_in_forecast(&self, job: JobId) -> Option<Booking> {
        self.forecast_until(Some(job), Pace::Limits).bookings.get(&job).cloned()
    }

    /// A forecast that goes only as far as this job.
    pub(crate) fn forecast_job(&self, job: JobId) -> Option<Timestamp> {
        self.booking_in_forecast(job).map(|booking| booking.start)
    }

    /// For one of the tasks that share `array`, by planning it and those before it.
    pub(crate) fn forecast_task(&self, array: &Job, task: u32) -> Option<Timestamp> {
        self.forecast_task_at(array, task, Pace::Limits)
    }

    pub(super) fn forecast_task_at(&self, array: &Job, task: u32, pace: Pace) -> Option<Timestamp> {
        let tasks = folded(array)?;
        let last_planned = tasks.iter().take_while(|&other| other <= task).take(MOST_TASKS_AHEAD).last()?;
        let up_to_it = TaskSet::from_ranges(vec![TaskRange { first: 0, last: last_planned, step: 1 }]).ok()?;
        let mut copy = self.what_if();
        copy.edit(array, |array| set_tasks(array, ArrayTasks::Folded(tasks.intersection(&up_to_it))));
        copy.plan = Arc::new(copy.bare_plan());
        let length = pace.length(self, array).unwrap_or(array.needs.time_limit).planned();
        copy.forecast_until(Some(array.id), pace).bookings.get(&array.id).map(|booking| booking.end - length)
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

impl Forecaster<'_> {
    /// Books the job's remaining tasks. Returns false if it waits for a job that has no place yet.
    fn place(&mut self, job: &Job) -> bool {
        let Some(ready) = self.ready_at(job) else { return false };
        let booked = self.plan.bookings.get(&job.id).map_or(0, |booking| booking.tasks);
        let length = self.pace.length(self.scheduler, job);
        for _ in booked..job.array.as_ref().map_or(1, |array| array.tasks.count()) {
            let ready = self.throttle_opens(job).map_or(ready, |opens| opens.max(ready));
            let Some(end) = self.place_task(job, length, ready) else { break };
            if let Some(ends) = self.throttles.get_mut(&job.array_id()) {
                ends.push(Reverse(end));
            }
        }
        true
    }

    fn place_task(&mut self, job: &Job, length: Option<TimeLimit>, ready: Timestamp) -> Option<Timestamp> {
        let scheduler = self.scheduler;
        let options = job.request.partitions.iter().enumerate().filter_map(|(choice, partition)| {
            let key = (ClassKey::new(job, partition), length);
            let cursor =
                self.cursors.entry(key).or_insert_with(|| Cursor::new(scheduler, job, choice, length)).as_mut()?;
            let (start, placement) = cursor.earliest(scheduler, &mut self.plan, ready)?;
            if ready <= cursor.from {
                cursor.from = start;
            }
            Some((start, choice, cursor.spec.clone(), placement))
        });
        let (start, choice, spec, placement) = options.min_by_key(|option| (option.0, option.1))?;
        self.plan.book(scheduler, scheduler.rank_of(job, choice), &spec, &placement, start);
        Some(start + spec.time_limit.planned())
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
            let booking = self.plan.bookings.get(&job.id);
            let start = job.started.or(job.ended).or(booking.map(|booking| booking.start));
            match condition.kind {
                DependencyKind::After => Some(start? + Seconds(60).times(condition.delay_minutes)),
                _ => job.ended.or(job.limit_reached_at()).or(booking.map(|booking| booking.end)),
            }
        };
        awaited.into_iter().map(time).fold_options(scheduler.now, Timestamp::max)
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
        Some(Cursor { spec, least_time, nodes, from })
    }

    /// However soon a job would end, it does not start where a reservation leaves no room for its limit.
    fn earliest(&self, scheduler: &Scheduler, plan: &mut Plan, ready: Timestamp) -> Option<(Timestamp, Placement)> {
        let (mut from, closures) = (ready.max(self.from), scheduler.closures(&self.spec.key));
        loop {
            let (start, placement) = plan.earliest(scheduler, &self.spec, &self.nodes, from)?;
            let closed = closures.iter().cartesian_product(&placement);
            match closed.filter_map(|(closure, (claim, _))| closure.until(claim.node, start, self.least_time)).max() {
                Some(end) => from = end,
                None => return Some((start, placement)),
            }
        }
    }
}
