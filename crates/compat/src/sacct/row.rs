//! One line of the listing, for a job or one of its steps, and the values that take some working out.

use itertools::Itertools;
use sluice_model::text::memory::{self, Unit, Units};
use sluice_model::text::pattern::{self, Expansion, Stream};
use sluice_model::text::{date, duration, hostlist, tres};
use sluice_model::{ArrayTasks, Job, JobKind, JobState, Seconds, TimeLimit, Timestamp, Tres, Usage};

use super::run::{self, Step};
use super::site::Site;
use super::table::Cell;
use crate::users;
use crate::wording::job::task_list;

/// What all the rows of a listing share.
pub struct Context<'a> {
    pub site: &'a Site<'a>,
    pub now: Timestamp,
    pub units: Units,
    /// The window, where times are to be cut to it.
    pub truncate: Option<(Timestamp, Timestamp)>,
    pub expand_patterns: bool,
    pub local_uids: bool,
}

impl<'a> Context<'a> {
    pub fn new(site: &'a Site<'a>, units: Units) -> Self {
        let now = std::time::SystemTime::now().into();
        Context { site, now, units, truncate: None, expand_patterns: false, local_uids: false }
    }
}

pub struct Row<'a> {
    pub context: &'a Context<'a>,
    pub job: &'a Job,
    /// With `--array`, the task of a folded record that this row stands for.
    pub task: Option<u32>,
    /// Absent on the job's own line.
    pub step: Option<&'a Step<'a>>,
    /// The steps whose usage this row adds up.
    pub counted: &'a [Step<'a>],
}

impl Row<'_> {
    /// A value of the job's that its steps do not repeat.
    pub fn of_job<T: Into<Cell>>(&self, value: impl FnOnce(&Job) -> T) -> Cell {
        if self.step.is_none() { value(self.job).into() } else { Cell::EMPTY }
    }

    pub fn of_step<T: Into<Cell>>(&self, value: impl FnOnce(&Step) -> T) -> Cell {
        self.step.map(value).into()
    }

    /// Text of the job's that is shown only where `AccountingStoreFlags` has `flag`.
    pub fn stored(&self, flag: &str, text: &Option<String>) -> Cell {
        self.of_job(|_| text.as_deref().filter(|_| self.context.site.stores(flag)))
    }

    pub fn id(&self) -> String {
        let Some(array) = &self.job.array else { return self.raw_id() };
        let tasks = match (&array.tasks, self.task) {
            (&ArrayTasks::One(task), _) | (_, Some(task)) => task.to_string(),
            (ArrayTasks::Folded(_), None) => format!("[{}]", task_list(array)),
        };
        self.with_step(format!("{}_{tasks}", array.id))
    }

    pub fn raw_id(&self) -> String {
        self.with_step(self.job.id.to_string())
    }

    fn with_step(&self, job: String) -> String {
        match self.step {
            Some(step) => format!("{job}.{}", step.id),
            None => job,
        }
    }

    /// A number that no other run has.
    pub fn index(&self) -> u64 {
        u64::from(self.job.id.0) << 32 | u64::from(self.job.attempt.0)
    }

    /// The index in Crockford's base 32.
    pub fn sluid(&self) -> String {
        let digit = |place: u32| b"0123456789ABCDEFGHJKMNPQRSTVWXYZ"[(self.index() >> (5 * place) & 31) as usize];
        std::iter::once('s').chain((0..13).rev().map(digit).map(char::from)).collect()
    }

    pub fn uid(&self) -> Cell {
        let local = |job: &Job| self.context.local_uids.then(|| users::user_id(&job.owner.user)).flatten();
        self.of_job(|job| local(job).unwrap_or(job.owner.uid).0)
    }

    pub fn state(&self) -> String {
        match self.step.map_or((self.job.state, self.job.cancelled_by), |step| (step.state, step.cancelled_by)) {
            (JobState::Cancelled, Some(uid)) => format!("CANCELLED by {uid}"),
            (state, _) => state.to_string(),
        }
    }

    pub fn exit_code(&self) -> Option<String> {
        self.step.map_or(Some(run::exit(self.job)), |step| step.exit).map(run::write_exit)
    }

    pub fn submit_line(&self) -> Option<&bstr::BString> {
        self.step.map_or(Some(&self.job.request.launch.submit_line), |step| step.submit_line)
    }

    pub fn flags(&self) -> Cell {
        self.of_job(|job| run::flags(job).join(","))
    }

    pub fn path(&self, stream: Stream) -> Cell {
        let host = self.counted.first().and_then(|step| step.node_names().next()).unwrap_or("(null)");
        let expansion = if self.context.expand_patterns { Expansion::OnHost(host) } else { Expansion::None };
        let request = &self.job.request;
        let is_set = request.kind == JobKind::Batch && (stream != Stream::Error || request.launch.stderr.is_some());
        self.of_job(|job| is_set.then(|| pattern::path(job, stream, expansion)))
    }

    // Hardware

    fn given(&self) -> Option<&Tres> {
        self.step.map(|step| &step.tres).or(self.job.allocation.as_ref().map(|given| &given.tres))
    }

    /// A step asks for just what it is given.
    pub fn requested(&self) -> &Tres {
        self.step.map_or(&self.job.needs.tres, |step| &step.tres)
    }

    pub fn cpus(&self) -> u32 {
        self.given().map_or(0, |tres| tres.cpus)
    }

    pub fn given_nodes(&self) -> Option<u32> {
        self.given().map(|tres| tres.nodes)
    }

    pub fn given_tres(&self) -> Option<String> {
        self.given().map(|given| tres::write_sorted(given, self.context.units))
    }

    pub fn node_list(&self) -> String {
        match (self.step, &self.job.allocation) {
            (Some(step), _) => hostlist::fold(step.node_names()),
            (None, Some(given)) => hostlist::fold(given.node_names()),
            (None, None) => "None assigned".into(),
        }
    }

    /// A number of bytes or of things, with a unit where it is round.
    pub fn scaled(&self, amount: impl Into<u64>) -> String {
        memory::write_scaled(amount.into() as f64, Unit::One, self.context.units)
    }

    pub fn requested_memory(&self) -> Cell {
        self.of_job(|job| memory::write_in(job.needs.tres.memory, self.context.units))
    }

    // Times

    /// The start and the end.
    fn span(&self) -> (Option<Timestamp>, Option<Timestamp>) {
        let (start, end) =
            self.step.map_or((self.job.started, self.job.ended), |step| (Some(step.started), step.ended));
        let Some((since, until)) = self.context.truncate else { return (start, end) };
        let end = end.unwrap_or(self.context.now).min(until);
        (Some(start.map_or(end, |start| start.max(since).min(end))), Some(end))
    }

    pub fn start(&self) -> Cell {
        match self.span() {
            (None, Some(_)) => Cell::Word("None"),
            (start, _) => moment(start),
        }
    }

    pub fn end(&self) -> Cell {
        moment(self.span().1)
    }

    /// A time of the job's, in whose place a step has its start.
    pub fn before_start(&self, time: Option<Timestamp>) -> Cell {
        if self.step.is_some() { self.start() } else { moment(time) }
    }

    /// Only the job's total is known. A step is taken to have had none of it if it is too short for that.
    pub fn suspended(&self) -> Seconds {
        let (start, end) = self.span();
        let until = end.unwrap_or(self.context.now);
        let over = Some(self.job.suspended)
            .filter(|&over| self.step.is_none() || start.is_some_and(|at| until.since(at) >= over));
        over.unwrap_or_default() + self.job.suspended_since.map_or(Seconds(0), |since| until.since(since))
    }

    pub fn elapsed(&self) -> Seconds {
        let (start, end) = self.span();
        start.map_or(Seconds(0), |start| end.unwrap_or(self.context.now).since(start) - self.suspended())
    }

    pub fn cpu_time(&self) -> Seconds {
        self.elapsed().times(self.cpus())
    }

    /// How long it was eligible and waiting, times `factor`. Absent for a job whose begin time has not come.
    pub fn planned(&self, factor: u32) -> Option<Seconds> {
        let (start, end) = self.span();
        let until = start.or(end).unwrap_or(self.context.now);
        let eligible = self.job.eligible.unwrap_or(until);
        (eligible <= until).then(|| until.since(eligible).times(factor))
    }

    pub fn planned_time(&self, factor: u32) -> Cell {
        self.of_job(|_| self.planned(factor).map_or(Cell::Word("INVALID"), Cell::from))
    }

    pub fn time_limit(&self, write: impl FnOnce(Seconds) -> String) -> Cell {
        self.of_job(|job| {
            let is_open = job.request.time_limit.is_none() && job.started.is_none();
            match job.needs.time_limit {
                _ if is_open && !job.partitions().iter().any(|name| self.context.site.has_default_time(name)) => {
                    "Partition_Limit".into()
                }
                TimeLimit::Unlimited => duration::UNLIMITED.into(),
                limit => write(limit.planned()),
            }
        })
    }

    /// `01:02.345` below an hour, and to the second above it.
    pub fn cpu_used(&self, micros: impl Fn(&Usage) -> u64) -> String {
        let total = self
            .counted
            .iter()
            .flat_map(|step| &step.measured)
            .map(|node| micros(&node.usage))
            .fold(0, u64::saturating_add);
        match total / 1_000_000 {
            seconds @ ..3600 if total > 0 => {
                format!("{:02}:{:02}.{:03}", seconds / 60, seconds % 60, total / 1000 % 1000)
            }
            seconds => duration::long(Seconds(seconds)),
        }
    }
}

fn moment(time: Option<Timestamp>) -> Cell {
    time.map_or(Cell::Word("Unknown"), |time| Cell::Date(date::write(time)))
}
