//! A run of a job as accounting sees it: its steps, its exit code, and how it came to start.

use sluice_model::{
    Exit, Gres, Job, JobState, NodeShare, Reason, ScriptEnd, ScriptResult, Signal, Timestamp, Tres, Usage,
};
use std::fmt;

use crate::wording::job::DEFAULT_QOS;

/// What Slurm gives a job where no accounts are set up.
pub const NO_ASSOCIATION: &str = "0";

/// Slurm's accounting shows it as a signal of this number.
const OUT_OF_MEMORY: Exit = Exit::Signal(Signal(125));

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(ascii_case_insensitive)]
pub enum Flag {
    SchedSubmit,
    SchedMain,
    SchedBackfill,
    StartReceived,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepId {
    Batch,
    Extern,
    Interactive,
    Numbered(u32),
}

impl fmt::Display for StepId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            StepId::Batch => f.write_str("batch"),
            StepId::Extern => f.write_str("extern"),
            StepId::Interactive => f.write_str("interactive"),
            StepId::Numbered(number) => number.fmt(f),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Step<'a> {
    pub id: StepId,
    pub name: &'a str,
    pub state: JobState,
    /// Absent where its node never reported one.
    pub exit: Option<Exit>,
    pub started: Timestamp,
    pub ended: Option<Timestamp>,
    pub nodes: Vec<&'a str>,
    pub tasks: u32,
    pub tres: Tres,
    /// Known once it has run and ended.
    pub usage: Option<Usage>,
}

pub fn steps(job: &Job) -> Vec<Step<'_>> {
    batch_step(job).into_iter().collect()
}

fn batch_step(job: &Job) -> Option<Step<'_>> {
    let given = job.allocation.as_ref()?;
    let share = given.nodes.first()?;
    let (state, exit, ended) = match &job.script_end {
        Some(end) => (script_state(end), script_exit(end), Some(end.at)),
        None if job.state == JobState::Suspended => (JobState::Suspended, Some(Exit::Code(0)), None),
        None if job.is_live() && job.state != JobState::NodeFail => (JobState::Running, Some(Exit::Code(0)), None),
        None => (JobState::Cancelled, None, job.ended),
    };
    Some(Step {
        id: StepId::Batch,
        name: "batch",
        state,
        exit,
        started: job.started?,
        ended,
        nodes: vec![&share.node],
        tasks: 1,
        tres: share_of(&given.tres, share),
        usage: job.script_end.as_ref().filter(|end| matches!(end.result, ScriptResult::Exited(_))).map(|end| end.usage),
    })
}

/// What one node holds of a job's totals.
fn share_of(total: &Tres, share: &NodeShare) -> Tres {
    let held = |tracked: &Gres| {
        let grants = share.gres.iter().filter(|grant| grant.name == tracked.name);
        let grants = grants.filter(|grant| tracked.kind.is_none() || grant.kind == tracked.kind);
        Gres { count: grants.map(|grant| grant.count).sum(), ..tracked.clone() }
    };
    let cpus = if total.nodes == 1 { total.cpus } else { share.cpu_ids.len() as u32 };
    Tres { cpus, memory: share.memory, nodes: 1, billing: 0, gres: total.gres.iter().map(held).collect() }
}

fn script_state(end: &ScriptEnd) -> JobState {
    match end.result {
        _ if end.oom_kills > 0 => JobState::OutOfMemory,
        ScriptResult::Exited(Exit::Code(0)) => JobState::Completed,
        ScriptResult::Exited(Exit::Code(_)) => JobState::Failed,
        _ => JobState::Cancelled,
    }
}

fn script_exit(end: &ScriptEnd) -> Option<Exit> {
    match end.result {
        _ if end.oom_kills > 0 => Some(OUT_OF_MEMORY),
        ScriptResult::Exited(exit) => Some(exit),
        _ => end.result.signal().map(Exit::Signal),
    }
}

/// The script's, unless the scheduler ended the job.
pub fn exit(job: &Job) -> Exit {
    let of_script = || job.script_end.as_ref().and_then(script_exit).unwrap_or(Exit::Code(1));
    match job.state {
        JobState::Failed | JobState::OutOfMemory => of_script(),
        JobState::Requeued if job.end_reason == Reason::NonZeroExitCode => of_script(),
        JobState::NodeFail | JobState::BootFail | JobState::Deadline => Exit::Code(1),
        _ => Exit::Code(0),
    }
}

/// `7:0` or `0:15`. Slurm's accounting drops the 128 that shells add for a signal.
pub fn write_exit(exit: Exit) -> String {
    match exit {
        Exit::Code(code) => format!("{}:0", code % 128),
        Exit::Signal(signal) => format!("0:{signal}"),
    }
}

/// Accounting learns what a job waited for only when that wait is over.
pub fn reason(job: &Job, now: Timestamp) -> Reason {
    let is_over = job.eligible.is_some_and(|eligible| eligible <= job.ended.unwrap_or(now));
    if is_over || job.waited_for == Reason::JobArrayTaskLimit { job.waited_for } else { Reason::None }
}

pub fn flags(job: &Job) -> impl Iterator<Item = Flag> {
    let scheduler = job.started.map(|_| if job.backfilled { Flag::SchedBackfill } else { Flag::SchedMain });
    scheduler.into_iter().chain([Flag::StartReceived])
}

pub fn qos(job: &Job) -> &'static str {
    let is_default = job.request.qos.as_ref().is_none_or(|qos| qos.eq_ignore_ascii_case(DEFAULT_QOS));
    if is_default { DEFAULT_QOS } else { "Unknown" }
}
