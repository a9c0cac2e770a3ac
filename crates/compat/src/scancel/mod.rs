//! `scancel`: ends or signals jobs.

mod order;

use itertools::Itertools;
use sluice_model::{
    Change, Changed, JobAction, JobFailure, JobFilter, JobId, JobRef, JobState, JobView, RefusalCode, StepId,
};
use sluice_rpc::{Client, ClientError};
use std::ffi::OsString;
use std::io::{self, Write};
use std::time::{Duration, Instant};

use crate::{cluster, console::Console, failure::Failure};
use order::{Flag, Order, SIGKILL, TABLE};

/// The low bytes of Slurm's own numbers for these errors.
const ACCESS_DENIED_STATUS: u8 = 210;
const FOREIGN_STEP_STATUS: u8 = 218;
const NO_SUCH_STEP_STATUS: u8 = 225;
/// How long a signal waits for its job to start, and how often it is tried.
const START_WAIT: Duration = Duration::from_secs(60);
const START_POLL: Duration = Duration::from_millis(250);

pub fn outline() -> crate::options::Outline {
    order::TABLE.outline()
}

pub fn run(console: &mut Console, args: Vec<OsString>) -> Result<(), Failure> {
    let order = Order::new(TABLE.read(console, args)?, console)?;
    console.set_quiet(order.has(Flag::Quiet));
    let client = Client::new();
    if let Some(names) = &order.clusters {
        cluster::require(console, names, &client.cluster()?.name)?;
    }
    let mut run = Run { order: &order, client, console, status: 0 };
    for (job, step) in &order.steps {
        run.step(job, *step)?;
    }
    if order.steps.is_empty() || !order.filter.jobs.is_empty() {
        run.jobs()?;
    }
    if run.status == 0 { Ok(()) } else { Err(Failure::silent(run.status)) }
}

struct Run<'a> {
    order: &'a Order,
    client: Client,
    console: &'a mut Console,
    status: u8,
}

impl Run<'_> {
    fn jobs(&mut self) -> Result<(), Failure> {
        let mut filter = self.order.filter.clone();
        if self.order.has(Flag::Interactive) {
            filter.jobs = self.confirmed()?;
            if filter.jobs.is_empty() {
                return Ok(());
            }
        }
        let Changed { jobs, failures, .. } = self.act(filter)?;
        if self.order.has(Flag::Verbose) {
            self.list(jobs.iter().chain(failures.iter().map(|failure| &failure.job)).collect());
        }
        let failures = failures.into_iter().map(|failure| (self.name(&failure.job), failure)).collect_vec();
        for (name, JobFailure { refusal, .. }) in failures.iter().unique_by(|(name, _)| name) {
            if self.complain(&format!("job id {name}"), refusal.code) {
                self.console.note(&refusal.detail);
            }
        }
        Ok(())
    }

    /// A signal for a job that has not started is kept back for a while, as in Slurm.
    fn act(&mut self, mut filter: JobFilter) -> Result<Changed, ClientError> {
        let (mut outcome, started) = (Changed::default(), Instant::now());
        loop {
            let changed = self.client.change(Change::Jobs { filter: Box::new(filter), action: self.order.action() })?;
            let is_early = |failure: &JobFailure| {
                failure.refusal.code == RefusalCode::JobPending && started.elapsed() < START_WAIT
            };
            let (early, failures): (Vec<_>, Vec<_>) = changed.failures.into_iter().partition(is_early);
            outcome.jobs.extend(changed.jobs);
            outcome.failures.extend(failures);
            let Some(first) = early.first() else { return Ok(outcome) };
            if started.elapsed() < START_POLL {
                self.console.note(format_args!("job {} has not started: the signal waits for that", first.job));
            }
            std::thread::sleep(START_POLL);
            filter = JobFilter { jobs: early.into_iter().map(|failure| failure.job).collect(), ..Default::default() };
        }
    }

    fn list(&mut self, jobs: Vec<&JobRef>) {
        if jobs.is_empty() && !self.order.criteria.is_empty() {
            let criteria = self.order.criteria.values().join(" ");
            self.console.error(format_args!("No active jobs match ALL job filters, including: {criteria} "));
        }
        if self.order.has(Flag::Ctld) {
            return;
        }
        let deed = self.order.signal.map_or("Terminating".into(), |signal| format!("Signal {signal} to"));
        let scope = match (self.order.has(Flag::Full), self.order.has(Flag::Batch)) {
            (true, _) => "full ",
            (_, true) => "batch ",
            _ => "",
        };
        for name in jobs.into_iter().map(|job| self.name(job)).unique().collect_vec() {
            self.console.info(format_args!("{deed} {scope}job {name}"));
        }
    }

    /// Whether Slurm would look the jobs up first, and so count a missing one as a mistake.
    fn is_strict(&self) -> bool {
        let order = self.order;
        let is_more_than_ids = !order.criteria.is_empty() || order.signal.is_some();
        order.has(Flag::Interactive) || !order.steps.is_empty() || (is_more_than_ids && !order.has(Flag::Ctld))
    }

    /// A job as it was typed, rather than the part of it that is concerned.
    fn name(&self, job: &JobRef) -> String {
        let covers = |typed: &&JobRef| {
            let both = typed.tasks.as_ref().zip(job.tasks.as_ref());
            typed.id == job.id
                && both.is_none_or(|(typed, tasks)| tasks.first().is_some_and(|task| typed.contains(task)))
        };
        self.order.filter.jobs.iter().filter(|_| !self.is_strict()).find(covers).unwrap_or(job).to_string()
    }

    /// Reports a refusal as loudly as Slurm does, and says whether it printed anything.
    fn complain(&mut self, subject: &str, code: RefusalCode) -> bool {
        let is_gone = matches!(code, RefusalCode::InvalidJobId | RefusalCode::AlreadyDone);
        let was_named = !self.order.filter.jobs.is_empty() || !self.order.steps.is_empty();
        let (code, shown, status) = match code {
            _ if is_gone && was_named && self.is_strict() => {
                (RefusalCode::InvalidJobId, !self.order.has(Flag::Quiet), 1)
            }
            _ if is_gone => (code, self.order.has(Flag::Verbose), 0),
            _ if self.order.has(Flag::Ctld) => (code, true, 0),
            RefusalCode::AccessDenied => (code, true, ACCESS_DENIED_STATUS),
            _ => (code, true, 1),
        };
        if shown {
            self.console.error(format_args!("Kill job error on {subject}: {code}"));
        }
        self.status = self.status.max(status);
        shown
    }

    fn live(&self, filter: JobFilter) -> Result<Vec<JobView>, ClientError> {
        match self.client.jobs(filter, false) {
            Err(ClientError::Refused(refusal)) if refusal.code == RefusalCode::InvalidJobId => Ok(Vec::new()),
            jobs => jobs,
        }
    }

    fn step(&mut self, job: &JobRef, step: u32) -> Result<(), Failure> {
        let named = JobFilter { jobs: vec![job.clone()], ..Default::default() };
        if self.live(named.clone())?.is_empty() {
            self.complain(&format!("job step id {job}.{step}"), RefusalCode::InvalidJobId);
        }
        for found in self.live(JobFilter { jobs: named.jobs, ..self.order.filter.clone() })? {
            let tasks = found.array.as_ref().map(|array| JobRef { id: array.id, tasks: Some(array.tasks.to_set()) });
            let own = tasks.unwrap_or(found.id.into());
            if found.state != JobState::Pending
                && (!self.order.has(Flag::Interactive) || self.ask(&own, &found)? == Some(true))
            {
                self.signal_step(own, found.id, step)?;
            }
        }
        Ok(())
    }

    fn signal_step(&mut self, job: JobRef, id: JobId, number: u32) -> Result<(), Failure> {
        let signal = self.order.signal.filter(|&signal| signal != SIGKILL);
        if self.order.has(Flag::Verbose) {
            let deed = signal.map_or("Terminating".into(), |signal| format!("Signal {signal} to"));
            self.console.info(format_args!("{deed} step {id}.{number}"));
        }
        let refusal = match self.client.change(Change::SignalStep { job, step: StepId::Numbered(number), signal }) {
            Err(ClientError::Refused(refusal)) => refusal,
            outcome => return Ok(outcome.map(drop)?),
        };
        let (code, status) = match refusal.code {
            // A signal for a step that is over is no mistake to Slurm.
            RefusalCode::InvalidJobId if signal.is_some() => return Ok(()),
            RefusalCode::InvalidJobId => (refusal.code, NO_SUCH_STEP_STATUS),
            RefusalCode::AccessDenied => (RefusalCode::InvalidUser, FOREIGN_STEP_STATUS),
            code => (code, 1),
        };
        self.console.error(format_args!("Kill job error on job step id {id}: {code}"));
        self.status = self.status.max(status);
        Ok(())
    }

    /// Asks about each job. The end of the input is a no for all that are left.
    fn confirmed(&mut self) -> Result<Vec<JobRef>, Failure> {
        for job in &self.order.filter.jobs {
            if self.live(JobFilter { jobs: vec![job.clone()], ..Default::default() })?.is_empty() {
                self.complain(&format!("job id {job}"), RefusalCode::InvalidJobId);
            }
        }
        let mut chosen = Vec::new();
        for job in self.live(self.order.filter.clone())? {
            let reference = self.part_meant(&job);
            match self.ask(&reference, &job)? {
                Some(wanted) => chosen.extend(wanted.then_some(reference)),
                None => break,
            }
        }
        Ok(chosen)
    }

    fn part_meant(&self, job: &JobView) -> JobRef {
        let Some(array) = &job.array else { return job.id.into() };
        let typed = |id: JobId| self.order.filter.jobs.iter().filter(move |typed| typed.id == id);
        let mut tasks = array.tasks.to_set();
        if typed(array.id).next().is_some() && typed(array.id).all(|typed| typed.tasks.is_some()) {
            let others = typed(array.id)
                .flat_map(|typed| &typed.tasks)
                .fold(tasks.clone(), |rest, meant| rest.difference(meant));
            tasks = tasks.difference(&others);
        }
        JobRef { id: array.id, tasks: Some(tasks) }
    }

    fn ask(&mut self, reference: &JobRef, job: &JobView) -> Result<Option<bool>, Failure> {
        let verb = if self.order.action() == JobAction::Cancel { "Cancel" } else { "Signal" };
        loop {
            write!(self.console, "{verb} job_id={reference} name={} partition={} [y/n]? ", job.name, job.partition)?;
            self.console.flush()?;
            let Some(answer) = io::stdin().lines().next().transpose()? else { return Ok(None) };
            match answer.trim_start().chars().next() {
                Some('y' | 'Y') => return Ok(Some(true)),
                Some('n' | 'N') => return Ok(Some(false)),
                _ => {}
            }
        }
    }
}
