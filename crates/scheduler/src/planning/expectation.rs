//! When waiting jobs should start, if jobs run as long as their like have. It decides nothing.

use itertools::Itertools;
use sluice_model::{Job, JobId, JobState, Seconds, Timestamp};
use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::Forecast;
use super::forecaster::{Effort, Forecaster, Pace, TooDeep};
use super::rehearsal::{Round, Task};
use crate::Scheduler;

/// A job that runs on changes what to expect, though no record changes.
const FRESH_FOR: Seconds = Seconds(60);
/// With more jobs waiting, expected starts are worked out only when they are asked for.
const MOST_KEPT: usize = 50_000;
/// With more jobs running, the queue is not planned again at the usual lengths.
const MOST_TENANTS: usize = 5_000;

#[derive(Debug, Default)]
pub(super) struct Expectations {
    made: Timestamp,
    starts: BTreeMap<JobId, (Task, Timestamp)>,
}

impl Forecast {
    pub fn expected(&self, job: JobId) -> Option<Timestamp> {
        self.expectations.starts.get(&job).map(|&(_, start)| start)
    }

    /// To go on with until its own expected starts are worked out.
    pub fn expecting_as(self, earlier: &Forecast) -> Forecast {
        Forecast { expectations: earlier.expectations.clone(), ..self }
    }
}

impl Scheduler {
    /// Gives each job that `forecast` plans an expected start too, which is never the later of the two.
    pub fn add_expectations(&self, forecast: Forecast) -> Forecast {
        let mut expectations = Expectations { made: self.now, starts: BTreeMap::new() };
        if (1..=MOST_KEPT).contains(&forecast.jobs()) && !self.is_crowded() && self.has_basis() {
            let planned = |(id, start)| Some((id, Task::first_of(self.job(id)?), start));
            let planned = forecast.starts.iter().filter_map(planned).collect_vec();
            let rounds = self.rehearse(&planned.iter().map(|&(_, task, _)| task).collect());
            let sketch = LazyCell::new(|| self.at_usual_lengths().forecast_at(Pace::Usual));
            for (id, task, planned) in planned {
                let start = middle_start(&rounds, task, || sketch.start(id)).unwrap_or(planned);
                expectations.starts.insert(id, (task, start.min(planned)));
            }
        }
        Forecast { expectations: Arc::new(expectations), ..forecast }
    }

    /// From `forecast`, or worked out now if that lacks it. `job` may stand for tasks further down its array.
    pub(crate) fn expected_start(&self, job: &Job, planned: Timestamp, forecast: &Forecast) -> Option<Timestamp> {
        let (task, Expectations { made, starts }) = (Task::first_of(job), &*forecast.expectations);
        let still_holds = |&&(of, start): &&(Task, Timestamp)| of == task && start > self.now;
        let start = match starts.get(&job.id).filter(still_holds).filter(|_| self.now.since(*made) <= FRESH_FOR) {
            Some(&(_, start)) => start,
            None if self.has_basis() => {
                let sketch =
                    LazyCell::new(|| self.sketch_start(job).unwrap_or_else(|TooDeep| self.hastened(job, planned)));
                middle_start(&self.rehearse(&BTreeSet::from([task])), task, || *sketch).unwrap_or(planned)
            }
            None => return None,
        };
        Some(start.min(planned))
    }

    /// Whether history has anything to say of the jobs that hold the hardware.
    fn has_basis(&self) -> bool {
        let mut tenants = self.nodes.iter().flat_map(|node| &node.tenants).peekable();
        match tenants.peek() {
            None => !self.lengths.is_empty(),
            Some(_) => tenants.any(|tenant| self.lengths.has_basis_for(&tenant.job)),
        }
    }

    fn is_crowded(&self) -> bool {
        self.nodes.iter().map(|node| node.tenants.len()).sum::<usize>() > MOST_TENANTS
    }

    fn sketch_start(&self, job: &Job) -> Result<Option<Timestamp>, TooDeep> {
        let Some(whole) = self.job(job.id) else { return Ok(None) };
        let copy = if self.is_crowded() { return Err(TooDeep) } else { self.at_usual_lengths() };
        match job.reference().tasks.and_then(|tasks| tasks.first()) {
            Some(task) if Task::first_of(whole) != Task::first_of(job) => {
                copy.forecast_task_at(whole, task, Pace::Usual)
            }
            _ => Ok(Forecaster::new(&copy, Pace::Usual, Effort::QUICK).up_to(job.id)?.map(|booking| booking.start)),
        }
    }

    /// A planned start, if all jobs take the usual share of their limits.
    fn hastened(&self, job: &Job, planned: Timestamp) -> Option<Timestamp> {
        let ready = job.begin.unwrap_or(self.now).max(self.now);
        Some(ready + Seconds((planned.since(ready).0 as f64 * self.lengths.usual_share()?).ceil() as u64))
    }

    /// A copy in which nothing is booked, and each running job's limit is the length to expect of it.
    fn at_usual_lengths(&self) -> Scheduler {
        let mut copy = self.what_if();
        for job in self.live_jobs().filter(|job| job.state == JobState::Running) {
            let usual = self.lengths.usual(job, job.run_time(self.now));
            copy.edit(job, |job| Arc::make_mut(&mut job.needs).time_limit = usual);
        }
        copy.plan = Arc::new(copy.bare_plan());
        copy
    }
}

/// The median of the rounds. `sketch` stands in where one did not come to the task, because the queue is long or
/// the task waits for a failure.
fn middle_start(rounds: &[Round], task: Task, sketch: impl Fn() -> Option<Timestamp>) -> Option<Timestamp> {
    let start = |round: &Round| round.starts.get(&task).copied().or_else(|| Some(sketch()?).max(round.broke_off));
    let starts = rounds.iter().map(|round| start(round).unwrap_or(Timestamp::NEVER));
    starts.sorted().nth(rounds.len() / 2).filter(|&start| start < Timestamp::NEVER)
}
