//! A start time for every waiting job, if all jobs use their whole limits. It decides nothing.

use itertools::Itertools;
use sluice_model::{
    Blocker, Condition, DependencyKind, DependencyStatus, Job, JobId, JobState, Refusal, RefusalCode, Seconds,
    Timestamp, Trial,
};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::sync::Arc;

use super::{Booking, Plan};
use crate::Scheduler;
use crate::hardware::{Layout, NodeSet};
use crate::queue::{ClassKey, Spec};

#[derive(Clone, Debug, Default)]
pub struct Forecast {
    bookings: BTreeMap<JobId, Booking>,
    /// What the bookings' node numbers refer to.
    layout: Option<Arc<Layout>>,
}

impl Forecast {
    pub fn start(&self, job: JobId) -> Option<Timestamp> {
        self.bookings.get(&job).map(|booking| booking.start)
    }

    pub(crate) fn nodes(&self, job: JobId) -> Option<Vec<String>> {
        Some(self.layout.as_ref()?.names(self.bookings.get(&job)?.nodes.iter().copied()))
    }
}

/// A class, and where the search for its last job ended: no later one fits any sooner.
struct Cursor {
    spec: Arc<Spec>,
    nodes: NodeSet,
    from: Timestamp,
}

struct Forecaster<'a> {
    scheduler: &'a Scheduler,
    plan: Plan,
    /// `None` for a class that cannot run as things are.
    cursors: BTreeMap<ClassKey, Option<Cursor>>,
    /// For each throttled array, when its running and planned tasks end.
    throttles: BTreeMap<JobId, BinaryHeap<Reverse<Timestamp>>>,
}

impl Scheduler {
    pub fn has_waiting_jobs(&self) -> bool {
        !self.queue.heads.is_empty() || !self.indexes.dependents.is_empty()
    }

    /// Continues the binding plan through the whole queue.
    pub fn forecast(&self) -> Forecast {
        self.forecast_until(None)
    }

    fn forecast_until(&self, last: Option<JobId>) -> Forecast {
        let plan = (*self.plan).clone();
        let mut forecaster = Forecaster { scheduler: self, plan, cursors: BTreeMap::new(), throttles: BTreeMap::new() };
        let mut waiting =
            self.live_jobs().filter(|job| job.state == JobState::Pending && job.hold.is_none()).collect_vec();
        waiting.sort_by_cached_key(|job| self.rank_of(job, 0));
        // A job that depends on one further down is put off to the next round.
        loop {
            let before = waiting.len();
            let is_done = |forecaster: &Forecaster| last.is_some_and(|id| forecaster.plan.bookings.contains_key(&id));
            waiting.retain(|job| !is_done(&forecaster) && !forecaster.place(job));
            if waiting.len() == before {
                return Forecast { bookings: forecaster.plan.bookings, layout: Some(self.layout.clone()) };
            }
        }
    }

    /// A copy of the state in which `job` has been submitted and a pass has run.
    pub(crate) fn with_job(&self, job: &Job, past: &[Job]) -> Scheduler {
        let mut copy = self.clone();
        let job = copy.save(Job { hold: None, array: None, ..job.clone() });
        copy.review_new_dependency(&job, past);
        copy.settle(self.now);
        copy
    }

    /// When and where a job would start, found by submitting it to a copy of the state.
    pub(crate) fn trial(&self, job: &Job, past: &[Job]) -> Result<Trial, Refusal> {
        let mut copy = self.with_job(job, past);
        if let Some(allocation) = copy.job(job.id).and_then(|job| job.allocation.as_ref()) {
            let (nodes, partition) = (allocation.node_names().map_into().collect(), allocation.partition.clone());
            return Ok(Trial { start: self.now, cpus: allocation.tres.cpus, nodes, partition });
        }
        let Some(booking) = copy.forecast_until(Some(job.id)).bookings.remove(&job.id) else {
            let blockers = copy.blockers(job.id, self.now);
            let code = match blockers.first() {
                Some(Blocker::Dependency(_)) => RefusalCode::DependencyProblem,
                Some(Blocker::Limit(_)) => RefusalCode::AccountingPolicy,
                Some(Blocker::TooLarge { .. } | Blocker::NodeState { .. }) => RefusalCode::NodeConfigUnavailable,
                _ => RefusalCode::PartitionConfigUnavailable,
            };
            return Err(code.because(blockers.iter().format("; ")));
        };
        let (nodes, partition) = (self.layout.names(booking.nodes), self.layout.partition(booking.partition));
        Ok(Trial { start: booking.start, cpus: job.needs.tres.cpus, nodes, partition: partition.name.clone() })
    }
}

impl Forecaster<'_> {
    /// Books the job's remaining tasks. Returns false if it waits for a job that has no place yet.
    fn place(&mut self, job: &Job) -> bool {
        let Some(ready) = self.ready_at(job) else { return false };
        let booked = self.plan.bookings.get(&job.id).map_or(0, |booking| booking.tasks);
        for _ in booked..job.array.as_ref().map_or(1, |array| array.tasks.count()) {
            let ready = self.throttle_opens(job).map_or(ready, |opens| opens.max(ready));
            let Some(end) = self.place_task(job, ready) else { break };
            if let Some(ends) = self.throttles.get_mut(&job.array_id()) {
                ends.push(Reverse(end));
            }
        }
        true
    }

    fn place_task(&mut self, job: &Job, ready: Timestamp) -> Option<Timestamp> {
        let scheduler = self.scheduler;
        let options = job.request.partitions.iter().enumerate().filter_map(|(choice, partition)| {
            let key = ClassKey::new(job, partition);
            let cursor = self.cursors.entry(key).or_insert_with(|| cursor(scheduler, job, choice)).as_mut()?;
            let (start, placement) =
                self.plan.earliest(scheduler, &cursor.spec, &cursor.nodes, ready.max(cursor.from))?;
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
        let awaited: Vec<&Arc<Job>> = match (condition.job, condition.task) {
            _ if condition.status == DependencyStatus::Failed => return None,
            _ if condition.due.is_some() => return condition.due,
            (Some(array), Some(task)) => scheduler.task_record(array, task).into_iter().collect(),
            (Some(id), None) => scheduler.arrays.records(id).chain([id]).filter_map(|id| scheduler.job(id)).collect(),
            (None, _) => {
                let namesakes =
                    scheduler.live_jobs_of(waiter.owner.uid).filter(|j| j.request.name == waiter.request.name);
                namesakes.filter(|other| other.array_id() < waiter.array_id()).collect()
            }
        };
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

fn cursor(scheduler: &Scheduler, job: &Job, choice: usize) -> Option<Cursor> {
    let class = scheduler.class_of(job, choice);
    let from = match class.barrier.as_deref() {
        None => scheduler.now + Seconds(1),
        Some(Blocker::ReservationAhead { start, .. }) => *start,
        Some(_) => return None,
    };
    let spec = class.spec?;
    Some(Cursor { nodes: scheduler.usable_nodes(&spec), spec, from })
}
