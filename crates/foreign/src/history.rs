//! Jobs that have ended: from `sacct`, and from `squeue` for as long as the controller keeps them.

use itertools::Itertools;
use sluice_model::config::Config;
use sluice_model::text::{duration, memory};
use sluice_model::{
    Attempt, Exit, Footprint, Habit, Identity, Job, JobId, JobRequest, JobState, Memory, Mib, Needs, NodeShare, Reason,
    ResourceRequest, RunId, ScriptEnd, ScriptResult, Signal, Step, StepId, StepRef, StepShare, Timestamp, Uid, Usage,
};
use sluice_scheduler::Past;
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::calls::{Extras, Moment, Site};
use crate::record::Record;
use crate::settings::Settings;
use crate::{queue, request};

/// How Slurm records a script that it could not start: as a signal, and in 22.05's `squeue` as an error's number.
const NOT_STARTED: [&str; 2] = ["0:53", "4021"];

pub(crate) fn columns(settings: &Settings) -> Vec<&'static str> {
    let all = "JobIDRaw JobID JobName UID User Account QOS Partition State ExitCode Submit Start End Timelimit NodeList
               NTasks ReqTRES AllocTRES MaxRSS TotalCPU WorkDir";
    all.split_whitespace().chain((!settings.is_before(24)).then_some("StdOut")).collect()
}

/// `exit` is `3:0`, or in 22.05's `squeue` the status that `wait` gives.
pub(crate) fn note_end(job: &mut Job, exit: &str) {
    let (code, signal) = match exit.split_once(':') {
        Some((code, signal)) => (code.parse().unwrap_or(0), signal.parse().unwrap_or(0)),
        None => exit.parse().map_or((0, 0), |status: u32| (status >> 8, (status & 0x7f) as i32)),
    };
    if job.state == JobState::Completing {
        job.state = if (code, signal) == (0, 0) { JobState::Completed } else { JobState::Failed };
    }
    let result = match signal {
        _ if NOT_STARTED.contains(&exit) => ScriptResult::NotStarted(not_started(None, None)),
        0 => ScriptResult::Exited(Exit::Code(code)),
        _ => ScriptResult::Exited(Exit::Signal(Signal(signal))),
    };
    // These states say more than the signal with which Slurm ended the script.
    let is_told = matches!(job.state, JobState::Requeued | JobState::NodeFail | JobState::BootFail);
    let is_launched = job.started.is_some() || NOT_STARTED.contains(&exit);
    job.script_end = job.ended.filter(|_| is_launched && !is_told).map(|at| ScriptEnd::bare(at, result).into());
    job.failed_node = job
        .allocation
        .as_ref()
        .filter(|given| is_told && given.nodes.len() == 1)
        .map(|given| given.nodes[0].node.clone());
    if job.state == JobState::Timeout && job.end_reason == Reason::None {
        job.end_reason = Reason::TimeLimit;
    }
}

fn not_started(log: Option<&str>, fault: Option<&String>) -> String {
    let guess = "Slurm does not keep the cause. Most often the output file cannot be opened";
    match (log, fault) {
        (Some(log), Some(fault)) => format!("Slurm does not keep the cause, but its output file is {log}, and {fault}"),
        (Some(log), None) => format!("{guess}, which here is {log}"),
        (None, _) => guess.into(),
    }
}

/// Of a job that never started, the output file, with the parts of its pattern that can be known filled in.
fn unopened_log(record: &Record) -> Option<(JobId, String)> {
    let either = |one, other| record.get(one).or(record.get(other));
    either("exit_code", "ExitCode").filter(|exit| NOT_STARTED.contains(exit))?;
    let id = either("JobIDRaw", "JobID")?;
    let parts = [("%j", Some(id)), ("%u", either("UserName", "User")), ("%x", either("Name", "JobName"))];
    let known = parts.into_iter().filter_map(|(part, value)| Some((part, value?)));
    let path = known.fold(either("STDOUT", "StdOut")?.to_owned(), |path, (part, value)| path.replace(part, value));
    let path = if path.starts_with('/') { path } else { format!("{}/{path}", record.text("WorkDir")) };
    Some((JobId(id.parse().ok()?), path))
}

/// Those of the caller's own jobs whose folder is known.
pub(crate) fn unopened_logs(queued: &[&Record], extras: &Extras, moment: &Moment, site: &Site) -> Vec<(JobId, String)> {
    let past = rows(extras.runs.as_deref().unwrap_or_default(), moment, site);
    let is_own = |record: &&Record| record.parsed("UserID").or(record.parsed("UID")) == Some(site.caller.uid.0);
    let logs = queued.iter().copied().chain(&past).filter(is_own).filter_map(unopened_log);
    logs.filter(|(_, path)| path.rsplit_once('/').is_some_and(|(folder, _)| !folder.contains('%')))
        .unique_by(|(id, _)| *id)
        .collect()
}

fn rows<'a>(text: &'a str, moment: &Moment, site: &Site) -> Vec<Record<'a>> {
    moment.separator.rows(text, &columns(&Settings::new(&site.settings))).unwrap_or_default()
}

struct Run {
    job: Job,
    steps: Vec<Step>,
}

#[derive(Default)]
pub(crate) struct History {
    runs: BTreeMap<RunId, Run>,
    pub user_names: BTreeMap<Uid, String>,
}

impl History {
    /// `queued` has a job for each of `queue`. Those that are still completing learn how they have ended.
    pub fn read(
        site: &Site,
        moment: &Moment,
        extras: &Extras,
        config: &Config,
        queue: &[Record],
        queued: &mut [Job],
    ) -> Self {
        let mut history = History::default();
        let accounted =
            [&extras.namesakes, extras.runs.as_deref().unwrap_or_default()].map(|text| rows(text, moment, site));
        accounted.iter().for_each(|rows| history.add_accounted(rows, config));
        for job in queued.iter_mut().filter(|job| job.state.has_ended()) {
            let run = history.runs.entry(job.run()).or_insert_with(|| Run { job: job.clone(), steps: Vec::new() });
            // The controller has more of the request, and accounting has more of the end.
            (run.job.request, run.job.end_reason) = (job.request.clone(), job.end_reason);
            (job.state, job.cancelled_by) = (run.job.state, run.job.cancelled_by);
        }
        for (id, log) in accounted.iter().flatten().chain(queue).filter_map(unopened_log) {
            let runs =
                history.runs.range_mut(RunId { job: id, attempt: Attempt(0) }..).take_while(|(run, _)| run.job == id);
            for end in runs.filter_map(|(_, run)| run.job.script_end.as_mut()) {
                if let ScriptResult::NotStarted(why) = &mut end.result {
                    *why = not_started(Some(&log), extras.log_faults.get(&id));
                }
            }
        }
        history
    }

    /// Each run is followed by its steps.
    fn add_accounted(&mut self, rows: &[Record], config: &Config) {
        let mut attempts: BTreeMap<JobId, Attempt> = BTreeMap::new();
        for group in rows.chunk_by(|_, next| next.text("JobIDRaw").contains('.')) {
            let Some(mut job) = accounted_job(&group[0], config) else { continue };
            let next = attempts.entry(job.id).or_default();
            // An id that has come round again starts anew.
            let is_interrupted = matches!(job.state, JobState::Requeued | JobState::NodeFail | JobState::Preempted);
            job.attempt = std::mem::replace(next, Attempt(if is_interrupted { next.0 + 1 } else { 0 }));
            let steps = group[1..].iter().filter_map(|row| add_step(&mut job, row)).collect();
            self.runs.insert(job.run(), Run { job, steps });
        }
    }
}

/// Absent unless it has ended.
fn accounted_job(row: &Record, config: &Config) -> Option<Job> {
    let (state, by) = row.text("State").split_once(" by ").unwrap_or((row.text("State"), ""));
    let (id, state) = (JobId(row.count("JobIDRaw")?), JobState::named(state).filter(|state| state.has_ended())?);
    let (tres, time_limit) = (row.tres("ReqTRES"), row.parsed("Timelimit"));
    let partition = config.partitions.iter().find(|known| known.name == row.text("Partition"));
    let by_default = request::default_memory(partition, config).map(|default| match default {
        Memory::PerCpu(each) => each.times(tres.cpus),
        Memory::PerNode(each) | Memory::PerGpu(each) => each.times(tres.nodes),
    });
    let memory =
        (by_default != Some(tres.memory)).then(|| Memory::PerNode(Mib(tres.memory.0 / u64::from(tres.nodes.max(1)))));
    let resources = ResourceRequest { memory, ..ResourceRequest::default() };
    let request = JobRequest {
        name: row.text("JobName").into(),
        partitions: row.strings("Partition"),
        origins: request::origins(&resources, time_limit, partition).into(),
        resources: Arc::new(resources),
        time_limit,
        account: row.string("Account"),
        qos: row.string("QOS"),
        ..JobRequest::default()
    };
    let mut allocation = queue::bare_allocation(row, "AllocTRES");
    if let Some(given) = allocation.as_mut().map(Arc::make_mut) {
        let each = Mib(given.tres.memory.0 / given.nodes.len() as u64);
        given.nodes.iter_mut().for_each(|share| share.memory = each);
    }
    let array = row
        .text("JobID")
        .split_once('_')
        .and_then(|(id, tasks)| queue::array_part(JobId(id.parse().ok()?), tasks.trim_matches(['[', ']'])));
    let mut job = Job {
        id,
        owner: Arc::new(Identity {
            uid: Uid(row.parsed("UID")?),
            user: row.text("User").into(),
            ..Identity::default()
        }),
        request: Arc::new(request),
        needs: Arc::new(Needs { time_limit: time_limit.unwrap_or_default(), tres, ..Needs::default() }),
        array,
        state,
        submitted: row.time("Submit")?,
        started: row.time("Start").filter(|_| allocation.is_some()),
        ended: row.time("End"),
        allocation,
        cancelled_by: by.parse().ok().map(Uid),
        ..Job::default()
    };
    note_end(&mut job, row.text("ExitCode"));
    Some(job)
}

/// What the batch step used goes into the job's own record.
fn add_step(job: &mut Job, row: &Record) -> Option<Step> {
    let (_, id) = row.text("JobIDRaw").split_once('.')?;
    let state = JobState::named(row.text("State").split(' ').next()?)?;
    let (nodes, tres) = (row.hosts("NodeList"), row.tres("AllocTRES"));
    // Slurm samples the largest task, and a node may hold several.
    let tasks = u64::from(row.count("NTasks").unwrap_or(1)).div_ceil(nodes.len().max(1) as u64);
    let peak = row
        .get("MaxRSS")
        .map(|size| size.parse().ok().or_else(|| Some(memory::parse(size).ok()?.0.saturating_mul(1 << 20))));
    let busy = duration::parse_seconds(row.text("TotalCPU").split('.').next()?).unwrap_or_default();
    let usage = Usage {
        user_micros: busy.0.saturating_mul(1_000_000),
        peak_memory_bytes: peak.flatten().unwrap_or(0u64).saturating_mul(tasks),
        ..Usage::default()
    };
    let oom_kills = u32::from(state == JobState::OutOfMemory);
    if id == "batch" {
        job.script_end.iter_mut().for_each(|end| (end.usage, end.oom_kills) = (usage, oom_kills));
        return None;
    }
    let ended: Timestamp = row.time("End")?;
    let share = NodeShare {
        memory: Mib(tres.memory.0 / nodes.len().max(1) as u64),
        node: nodes.into_iter().next()?,
        ..NodeShare::default()
    };
    let end = ScriptEnd { usage, oom_kills, ..ScriptEnd::bare(ended, ScriptResult::Exited(Exit::Code(0))) };
    Some(Step {
        id: StepRef { run: job.run(), step: StepId::Numbered(id.parse().ok()?) },
        name: row.text("JobName").into(),
        nodes: vec![StepShare { share, end: Some(end), ..StepShare::default() }],
        tres,
        state,
        started: row.time("Start")?,
        ended: Some(ended),
        ..Step::default()
    })
}

impl Past for History {
    fn runs(&self, id: JobId) -> Vec<Job> {
        self.runs.values().map(|run| &run.job).filter(|job| job.id == id || job.array_id() == id).cloned().collect()
    }

    fn steps(&self, run: RunId) -> Vec<Step> {
        self.runs.get(&run).map(|run| run.steps.clone()).unwrap_or_default()
    }

    fn habit(&self, job: &Job) -> Option<Habit> {
        let is_namesake = |run: &&Run| run.job.owner.uid == job.owner.uid && run.job.request.name == job.request.name;
        let measured = self
            .runs
            .values()
            .rev()
            .filter(is_namesake)
            .filter_map(|run| Some((&run.job, Footprint::of(&run.job, &run.steps)?)));
        Habit::of(measured.filter(|(run, used)| Habit::learns_from(run, used)).take(Habit::RUNS))
    }

    fn user_name(&self, user: Uid) -> Option<String> {
        self.user_names.get(&user).cloned()
    }
}
