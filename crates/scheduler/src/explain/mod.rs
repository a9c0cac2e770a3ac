//! Why a job waits or ended, and what would help. It reads a snapshot, and tries remedies on copies of it.

mod ahead;
mod causes;
mod chain;
mod ended;
mod entitlements;
mod groups;
mod mail;
mod opinion;
mod remedies;
mod running;
mod sizing;
mod vacancies;
mod waiting;

use itertools::Itertools;
use sluice_model::text::{hostlist, plain};
use sluice_model::{
    Cause, Explanation, Habit, Identity, Job, JobId, JobState, Outlook, Resource, Row, RunId, Step, Timestamp,
};
use std::sync::Arc;

use crate::limits::Size;
use crate::{Forecast, Scheduler};

/// A cause lists this many jobs, and describes fewer still.
const MOST_JOBS: usize = 1000;
const MOST_ROWS: usize = 4;

/// What the store knows and the core does not.
pub trait Past {
    /// Every run of the job, or of each task of the array, by job and attempt.
    fn runs(&self, job: JobId) -> Vec<Job>;
    fn steps(&self, run: RunId) -> Vec<Step>;
    fn habit(&self, job: &Job) -> Option<Habit>;
    fn user_name(&self, user: sluice_model::Uid) -> Option<String>;
}

/// Whose commands the remedies are written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Sluice,
    Slurm,
    /// Slurm 22.05, which adds a new type of GPU to a job without taking the old one away.
    OldSlurm,
}

impl Dialect {
    fn id(self, job: &sluice_model::JobRef) -> String {
        if self == Dialect::Sluice { job.to_string() } else { format!("{job:#}") }
    }
}

/// One user's questions to one snapshot.
#[derive(Clone, Copy)]
pub struct Explainer<'a> {
    pub scheduler: &'a Scheduler,
    pub caller: &'a Identity,
    /// It may be a little behind the snapshot.
    pub forecast: &'a Forecast,
    pub past: &'a dyn Past,
    pub dialect: Dialect,
    pub with_remedies: bool,
}

impl Explainer<'_> {
    /// `job` may stand for only some of its record's tasks.
    fn explain_record(&self, job: &Job) -> Explanation {
        let blank = Explanation {
            job: job.reference(),
            name: job.request.name.clone(),
            state: job.shown_state(),
            outlook: Outlook::Ended,
            summary: String::new(),
            expected: None,
            planned: None,
            causes: Vec::new(),
            remedies: Vec::new(),
            waited: self.scheduler.waits_of(job),
            notes: Vec::new(),
            alike: Vec::new(),
        };
        let mut explanation = match job.state {
            JobState::Pending => self.explain_waiting(job, blank),
            JobState::Running | JobState::Suspended => self.explain_running(job, blank),
            _ => self.explain_ended(job, blank),
        };
        explanation.notes.extend(self.earlier_attempt(job));
        // Slurm keeps only the present reason.
        explanation.waited.retain(|_| self.scheduler.observed.is_none());
        explanation
    }

    fn now(&self) -> Timestamp {
        self.scheduler.now
    }

    fn moment(&self, time: Timestamp) -> String {
        plain::moment(time, self.now())
    }

    fn visible(&self, id: JobId) -> Option<&Arc<Job>> {
        self.scheduler.job(id).filter(|job| self.scheduler.may_see_job(self.caller, job))
    }

    /// `job 7`, or less where the caller may not see it.
    fn mention(&self, id: JobId) -> String {
        match self.scheduler.job(id) {
            Some(_) => self.visible(id).map_or("another user's job".into(), |job| format!("job {}", job.reference())),
            None => format!("job {id}"),
        }
    }

    /// Names the jobs in the cause, each with what it has of the cause's resource.
    fn list_jobs(&self, cause: &mut Cause, ids: &[JobId]) {
        let soonest = |job: &&Arc<Job>| job.limit_reached_at();
        let seen = ids.iter().take(MOST_JOBS).filter_map(|&id| self.visible(id)).collect_vec();
        cause.jobs = seen.iter().map(|job| job.reference()).collect();
        let described = seen.iter().copied().sorted_by_key(soonest).take(MOST_ROWS);
        cause.rows = described.map(|job| self.row(job, cause.resource.as_ref())).collect();
        let hidden = ids.iter().filter(|&&id| id >= crate::UNSEEN_JOB).count();
        let more = match ids.len() - hidden - cause.rows.len() {
            0 => None,
            rest if seen.is_empty() => Some(format!("{} of other users", plain::count(rest, "job"))),
            rest => Some(format!("and {rest} more")),
        };
        let hidden = (hidden > 0).then(|| "jobs that Slurm does not show you".into());
        cause.rows.extend(more.into_iter().chain(hidden).map(|words| Row { cells: vec![words] }));
    }

    fn row(&self, job: &Job, resource: Option<&Resource>) -> Row {
        let tres = job.allocation.as_ref().map_or(&job.needs.tres, |given| &given.tres);
        let counted = resource.filter(|resource| !matches!(resource, Resource::Jobs | Resource::Time));
        let amount = match counted.map(|resource| (resource, Size::new(tres, &job.request.resources).of(resource))) {
            Some((resource, amount @ 1..)) => resource.amount(amount),
            _ => size_in_brief(tres),
        };
        let time = match (&job.allocation, self.planned_start(job.id)) {
            (Some(_), _) if job.state.has_ended() => "ending".into(),
            (Some(given), _) => match job.needs.time_limit.seconds().and(job.limit_reached_at()) {
                Some(end) => format!("on {} until {}", hostlist::fold(given.node_names()), self.moment(end)),
                None => format!("on {} with no time limit", hostlist::fold(given.node_names())),
            },
            (None, Some(start)) => format!("planned for {}", self.moment(start)),
            (None, None) => "waiting".into(),
        };
        let name = job.request.name.chars().take(20).collect();
        Row { cells: vec![format!("job {}", job.reference()), name, job.owner.user.clone(), amount, time] }
    }

    /// As far as it is known without a new forecast.
    fn planned_start(&self, id: JobId) -> Option<Timestamp> {
        let booked = self.scheduler.plan.bookings.get(&id).map(|booking| booking.start);
        booked.or(self.forecast.start(id)).map(|start| start.max(self.now()))
    }
}

/// `2 GPUs`, or for a job without any, `8 CPUs`.
fn size_in_brief(tres: &sluice_model::Tres) -> String {
    let gpus = Resource::Gres { name: sluice_model::GPU.into(), kind: None };
    let resource = if tres.of(&gpus) > 0 { gpus } else { Resource::Cpu };
    resource.amount(tres.of(&resource))
}

/// `Job 7 (train)`.
fn subject(job: &Job) -> String {
    let several = job.array.as_ref().is_some_and(|array| array.tasks.count() > 1);
    format!("{} {} ({})", if several { "Array" } else { "Job" }, job.reference(), job.request.name)
}

fn cause(kind: sluice_model::CauseKind, title: impl Into<String>, text: impl Into<String>) -> Cause {
    Cause { kind, title: title.into(), text: text.into(), ..Cause::default() }
}
