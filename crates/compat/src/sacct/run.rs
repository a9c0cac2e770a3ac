//! A run of a job as accounting sees it: its steps, its exit code, and how it came to start.

use bstr::BString;
use sluice_model::{
    Exit, Gres, Job, JobKind, JobState, NodeShare, Reason, ScriptEnd, ScriptResult, Signal, StepId, StepShare,
    Timestamp, Tres, Uid, Usage,
};
use std::sync::Arc;

use crate::steps::StepName;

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

/// A step's tasks on one node, and what they used together.
#[derive(Clone, Copy, Debug)]
pub struct Measured<'a> {
    pub node: &'a str,
    pub first_rank: u32,
    pub tasks: u32,
    pub usage: Usage,
}

#[derive(Clone, Debug)]
pub struct Step<'a> {
    pub id: StepName,
    pub name: &'a str,
    pub state: JobState,
    pub cancelled_by: Option<Uid>,
    /// Absent where no node reported one.
    pub exit: Option<Exit>,
    pub started: Timestamp,
    pub ended: Option<Timestamp>,
    pub tres: Tres,
    pub layout: &'static str,
    pub submit_line: Option<&'a BString>,
    /// All of them, with nothing used.
    pub nodes: Vec<Measured<'a>>,
    /// The nodes that have said what it used.
    pub measured: Vec<Measured<'a>>,
    /// Known only to `sstat`.
    pub pids: Vec<u32>,
}

impl Step<'_> {
    pub fn node_names(&self) -> impl Iterator<Item = &str> {
        self.nodes.iter().map(|share| share.node)
    }

    pub fn tasks(&self) -> u32 {
        self.nodes.iter().map(|share| share.tasks).sum()
    }

    /// Whether it is a set of tasks, rather than a script or a shell.
    pub fn is_numbered(&self) -> bool {
        matches!(self.id, StepName::Started(StepId::Numbered(_)))
    }
}

/// The script's, if the job has one, and then those that `srun` started.
pub fn steps<'a>(job: &'a Job, started: &'a [Arc<sluice_model::Step>]) -> Vec<Step<'a>> {
    batch_step(job).into_iter().chain(started.iter().map(|step| started_step(job, step))).collect()
}

/// A step that `srun` started, or else the script.
pub fn step<'a>(job: &'a Job, started: Option<&'a sluice_model::Step>) -> Option<Step<'a>> {
    started.map_or_else(|| batch_step(job), |step| Some(started_step(job, step)))
}

fn measure<'a>(node: Measured<'a>, end: Option<&ScriptEnd>) -> Option<Measured<'a>> {
    end.filter(|end| matches!(end.result, ScriptResult::Exited(_))).map(|end| Measured { usage: end.usage, ..node })
}

fn started_step<'a>(job: &Job, step: &'a sluice_model::Step) -> Step<'a> {
    let node = |part: &'a StepShare| Measured {
        node: &part.share.node,
        first_rank: part.ranks.first().copied().unwrap_or(0),
        tasks: part.share.tasks,
        usage: Usage::default(),
    };
    let has_ended = step.state.has_ended();
    let exit = match step.state {
        JobState::OutOfMemory => Some(OUT_OF_MEMORY),
        _ if has_ended => step.exit(),
        _ => Some(Exit::Code(0)),
    };
    Step {
        id: StepName::Started(step.id.step),
        name: &step.name,
        state: if !has_ended && job.state == JobState::Suspended { job.state } else { step.state },
        cancelled_by: step.cancelled_by,
        exit,
        started: step.started,
        ended: step.ended,
        tres: step.tres.clone(),
        layout: crate::steps::layout(job, step),
        submit_line: Some(&step.submit_line),
        nodes: step.nodes.iter().map(node).collect(),
        measured: step
            .nodes
            .iter()
            .filter_map(|part| measure(node(part), part.end.as_ref().filter(|_| has_ended)))
            .collect(),
        pids: Vec::new(),
    }
}

fn batch_step(job: &Job) -> Option<Step<'_>> {
    let given = job.allocation.as_ref().filter(|_| job.request.kind == JobKind::Batch && !job.configuring)?;
    let share = given.nodes.first()?;
    let (state, exit, ended) = match &job.script_end {
        Some(end) => (script_state(end), script_exit(end), Some(end.at)),
        None if job.state == JobState::Suspended => (JobState::Suspended, Some(Exit::Code(0)), None),
        None if job.is_live() && job.state != JobState::NodeFail => (JobState::Running, Some(Exit::Code(0)), None),
        None => (JobState::Cancelled, None, job.ended),
    };
    let node = Measured { node: &share.node, first_rank: 0, tasks: 1, usage: Usage::default() };
    Some(Step {
        id: StepName::Batch,
        name: "batch",
        state,
        cancelled_by: None,
        exit,
        started: job.started?,
        ended,
        tres: share_of(&given.tres, share),
        layout: "Unknown",
        submit_line: None,
        nodes: vec![node],
        measured: Vec::from_iter(measure(node, job.script_end.as_deref())),
        pids: Vec::new(),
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
    Tres {
        cpus,
        memory: share.memory,
        nodes: 1,
        billing: 0,
        gres: total.gres.iter().map(held).collect(),
        licenses: Vec::new(),
    }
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
    if end.oom_kills > 0 { Some(OUT_OF_MEMORY) } else { end.result.exit() }
}

/// The script's, unless the scheduler ended the job.
pub fn exit(job: &Job) -> Exit {
    let of_script = || job.script_end.as_deref().and_then(script_exit).unwrap_or(Exit::Code(1));
    match job.state {
        JobState::OutOfMemory => OUT_OF_MEMORY,
        JobState::Failed => of_script(),
        JobState::Requeued if job.end_reason == Reason::NonZeroExitCode => of_script(),
        JobState::NodeFail | JobState::BootFail | JobState::Deadline => Exit::Code(1),
        _ => Exit::Code(0),
    }
}

/// The worst end among the steps that `srun` started.
pub fn derived_exit(job: &Job) -> String {
    match job.derived_exit {
        Some(_) if job.state == JobState::OutOfMemory && job.request.kind != JobKind::Batch => {
            write_exit(OUT_OF_MEMORY)
        }
        _ => crate::wording::job::derived_exit(job),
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
    let scheduler = job.started.map(|started| match job.backfilled {
        true => Flag::SchedBackfill,
        false if job.request.kind != JobKind::Batch && started == job.submitted => Flag::SchedSubmit,
        false => Flag::SchedMain,
    });
    scheduler.into_iter().chain([Flag::StartReceived])
}
