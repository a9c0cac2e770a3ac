//! A start time for every waiting job, if all jobs use their whole limits. It decides nothing.

use foldhash::fast::FixedState;
use sluice_model::{ArrayTasks, Job, JobId, TaskRange, TaskSet, Timestamp};
use std::collections::HashMap;
use std::sync::Arc;

use super::Booking;
use super::expectation::Expectations;
use super::forecaster::{Effort, Forecaster, Pace, TooDeep};
use crate::Scheduler;
use crate::hardware::{Layout, NodeId, PartitionId};
use crate::jobs::{folded, set_tasks};
use crate::queue::{ClassId, Rank};

/// A task further down its array is given the start of this one.
const MOST_TASKS_AHEAD: usize = 100_000;
/// A mark sums up so many starts.
const STARTS_OF_A_MARK: usize = 15;

#[derive(Clone, Debug, Default)]
pub struct Forecast {
    pub(super) starts: Arc<Starts>,
    pub(super) expectations: Arc<Expectations>,
}

/// Kept small, since there may be a million.
#[derive(Debug, Default)]
pub(super) struct Starts {
    /// What the numbers of nodes, partitions and classes refer to.
    layout: Option<Arc<Layout>>,
    made: Timestamp,
    last_job: JobId,
    /// By job, once it is finished.
    slots: Vec<Slot>,
    /// For each slot, how many nodes it has, and then those.
    nodes: Vec<u32>,
    /// For each partition: how far the plan had come at some ranks, in order.
    marks: Vec<Marks>,
    /// The last start in each class.
    pub tails: HashMap<ClassId, Timestamp, FixedState>,
}

#[derive(Debug)]
struct Slot {
    job: JobId,
    nodes: u32,
    start: Timestamp,
}

#[derive(Clone, Debug, Default)]
struct Marks {
    made: Vec<(Rank, Timestamp)>,
    /// The starts that the last mark is the median of.
    latest: Vec<Timestamp>,
}

impl Starts {
    pub fn new(scheduler: &Scheduler) -> Self {
        let marks = vec![Marks::default(); scheduler.config().partitions.len()];
        Starts {
            layout: Some(scheduler.layout.clone()),
            made: scheduler.now,
            last_job: scheduler.last_job,
            marks,
            ..Starts::default()
        }
    }

    pub fn add(&mut self, job: JobId, start: Timestamp, nodes: impl ExactSizeIterator<Item = NodeId>) {
        self.slots.push(Slot { job, nodes: self.nodes.len() as u32, start });
        self.nodes.push(nodes.len() as u32);
        self.nodes.extend(nodes.map(|node| node as u32));
    }

    pub fn mark(&mut self, partition: PartitionId, rank: Rank, start: Timestamp) {
        let Marks { made, latest } = &mut self.marks[partition];
        if made.last().is_some_and(|&(last, _)| rank < last) {
            return;
        }
        if latest.len() == STARTS_OF_A_MARK {
            latest.clear();
        }
        let first = if latest.is_empty() { rank } else { made.pop().map_or(rank, |(first, _)| first) };
        latest.insert(latest.partition_point(|&other| other <= start), start);
        made.push((first, latest[latest.len() / 2]));
    }

    pub fn finish(mut self) -> Forecast {
        self.slots.sort_unstable_by_key(|slot| slot.job);
        self.slots.dedup_by_key(|slot| slot.job);
        Forecast { starts: Arc::new(self), ..Forecast::default() }
    }

    pub fn iter(&self) -> impl Iterator<Item = (JobId, Timestamp)> {
        self.slots.iter().map(|slot| (slot.job, slot.start))
    }

    fn slot(&self, job: JobId) -> Option<&Slot> {
        // Ids are distinct, so the gaps between them bound its place. A listing asks for every one.
        let (first, last) = (self.slots.first()?.job.0, self.slots.last()?.job.0);
        let least = (self.slots.len() - 1).saturating_sub(last.checked_sub(job.0)? as usize);
        let most = (self.slots.len() - 1).min(job.0.checked_sub(first)? as usize);
        let near = self.slots.get(least..=most)?;
        near.binary_search_by_key(&job, |slot| slot.job).ok().map(|found| &near[found])
    }
}

impl Forecast {
    pub fn start(&self, job: JobId) -> Option<Timestamp> {
        self.starts.slot(job).map(|slot| slot.start)
    }

    /// How many have a start.
    pub fn jobs(&self) -> usize {
        self.starts.slots.len()
    }

    pub(crate) fn nodes(&self, job: JobId) -> Option<Vec<String>> {
        let (count, rest) = self.starts.nodes[self.starts.slot(job)?.nodes as usize..].split_first()?;
        Some(self.starts.layout.as_ref()?.names(rest[..*count as usize].iter().map(|&node| node as NodeId)))
    }

    /// Whether the job has joined the queue too late for it.
    pub(crate) fn predates(&self, job: &Job) -> bool {
        job.id > self.starts.last_job || job.eligible > Some(self.starts.made)
    }
}

impl Scheduler {
    pub fn has_waiting_jobs(&self) -> bool {
        !self.queue.heads.is_empty() || !self.indexes.dependents.is_empty()
    }

    /// Continues the binding plan through the whole queue.
    pub fn forecast(&self) -> Forecast {
        self.forecast_at(Pace::Limits)
    }

    pub(super) fn forecast_at(&self, pace: Pace) -> Forecast {
        Forecaster::new(self, pace, Effort::THOROUGH).whole_queue()
    }

    pub(super) fn booking_in_forecast(&self, job: JobId) -> Option<Booking> {
        Forecaster::new(self, Pace::Limits, Effort::THOROUGH).up_to(job).ok()?
    }

    /// A forecast that goes only as far as this job. Where that is too far, the job is fitted into `last`.
    pub(crate) fn forecast_job(&self, job: &Job, last: &Forecast) -> Option<Timestamp> {
        let forecaster = || Forecaster::new(self, Pace::Limits, Effort::QUICK);
        let booking = forecaster().up_to(job.id).unwrap_or_else(|TooDeep| forecaster().alone(job, last));
        booking.map(|booking| booking.start)
    }

    /// For one of the tasks that share `array`, by planning it and those before it.
    pub(crate) fn forecast_task(&self, array: &Job, task: u32, last: &Forecast) -> Option<Timestamp> {
        self.forecast_task_at(array, task, Pace::Limits).unwrap_or_else(|TooDeep| self.forecast_job(array, last))
    }

    pub(super) fn forecast_task_at(&self, array: &Job, task: u32, pace: Pace) -> Result<Option<Timestamp>, TooDeep> {
        let up_to_it = folded(array).and_then(|tasks| {
            let last = tasks.iter().take_while(|&other| other <= task).take(MOST_TASKS_AHEAD).last()?;
            Some(tasks.intersection(&TaskSet::from_ranges(vec![TaskRange { first: 0, last, step: 1 }]).ok()?))
        });
        let (Some(up_to_it), mut copy) = (up_to_it, self.what_if()) else { return Ok(None) };
        copy.edit(array, |array| set_tasks(array, ArrayTasks::Folded(up_to_it)));
        copy.plan = Arc::new(copy.bare_plan());
        let length = pace.length(self, array).unwrap_or(array.needs.time_limit).planned();
        let booking = Forecaster::new(&copy, pace, Effort::QUICK).through(array.id)?;
        Ok(booking.map(|booking| booking.end - length))
    }

    /// For a job that `forecast` lacks: when the jobs just ahead of it start.
    pub(crate) fn start_by_neighbours(&self, job: &Job, forecast: &Forecast) -> Option<Timestamp> {
        let starts = Some(&*forecast.starts);
        let starts = starts.filter(|starts| starts.layout.as_ref().is_some_and(|its| Arc::ptr_eq(its, &self.layout)));
        let classes = self.jobs.get(&job.id).map_or(&[][..], |entry| &entry.classes);
        let in_partition = |(choice, name): (usize, &String)| {
            let (partition, rank) = (self.layout.partition_id(name)?, self.rank_of(job, choice));
            let marks = starts.map_or(&[][..], |starts| &starts.marks[partition].made);
            let mark = marks[..marks.partition_point(|&(first, _)| first <= rank)].last().map(|&(_, start)| start);
            let tail = starts.zip(classes.get(choice)).and_then(|(starts, class)| starts.tails.get(class).copied());
            let ahead = self.plan.bookings.values().filter(|other| other.partition == partition && other.rank < rank);
            mark.or_else(|| ahead.map(|booking| booking.start).max()).max(tail.filter(|_| forecast.predates(job)))
        };
        job.request.partitions.iter().enumerate().filter_map(in_partition).min()
    }
}

#[test]
fn a_start_is_found_whatever_the_gaps_between_ids() {
    for present in 0..1u32 << 8 {
        let start = |id: u32| (present >> id & 1 == 1).then_some(Timestamp(id.into()));
        let mut starts = Starts::default();
        (0..8).rev().for_each(|id| start(id).into_iter().for_each(|at| starts.add(JobId(id), at, [].into_iter())));
        let forecast = starts.finish();
        assert!((0..10).all(|id| forecast.start(JobId(id)) == start(id)), "{present:b}");
    }
}
