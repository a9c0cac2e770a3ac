//! Steps: sets of tasks that `srun` starts inside a job. The batch script is not one of these; its
//! figures are in the job's own record.

use bstr::BString;
use serde::{Deserialize, Serialize};
use std::fmt;

use crate::{
    Distribution, Exit, JobId, JobState, NodeShare, ResourceRequest, RunId, ScriptEnd, SocketDistribution, SubmitKey,
    TimeLimit, Timestamp, Tres, Uid,
};

/// The most tasks that one step may have on one node.
pub const MAX_TASKS_PER_NODE: u32 = 4096;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum StepId {
    /// The shell that `salloc` opens on a node. It sees all of the job there, and holds none of it.
    #[default]
    Interactive,
    Numbered(u32),
}

impl fmt::Display for StepId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            StepId::Interactive => f.write_str("interactive"),
            StepId::Numbered(number) => number.fmt(f),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct StepRef {
    pub run: RunId,
    pub step: StepId,
}

impl fmt::Display for StepRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.run.job, self.step)
    }
}

/// What a command keeps alive by watching it: a job without a script, or a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Lease {
    pub job: JobId,
    pub step: Option<StepId>,
}

/// What `srun` asks of a job. Values that it inherits from the job's environment count as asked for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StepRequest {
    /// Asking again with the same key gives the same step.
    pub key: SubmitKey,
    pub job: JobId,
    pub name: String,
    pub interactive: bool,
    /// With no generic resources named, the step gets all that the job has on its nodes.
    pub resources: ResourceRequest,
    /// `--gres=none`.
    pub no_gres: bool,
    /// Only the CPUs that its tasks need, rather than all that the job has on its nodes.
    pub exact: bool,
    /// It shares what it gets with other steps.
    pub overlap: bool,
    /// `--relative`: skip this many of the job's nodes.
    pub first_node: u32,
    /// `--distribution=arbitrary`: the node of each task.
    pub task_nodes: Vec<String>,
    /// Fill each node before using the next.
    pub pack: bool,
    pub time_limit: Option<TimeLimit>,
    pub submit_host: String,
    pub submit_pid: u32,
    pub submit_line: BString,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Step {
    pub id: StepRef,
    pub key: SubmitKey,
    pub name: String,
    /// In the job's order of nodes.
    pub nodes: Vec<StepShare>,
    pub tres: Tres,
    pub cpus_per_task: u32,
    pub distribution: Option<Distribution>,
    pub socket_distribution: SocketDistribution,
    pub overlap: bool,
    pub time_limit: Option<TimeLimit>,
    pub submit_host: String,
    pub submit_pid: u32,
    pub submit_line: BString,

    /// `Running` until every node has reported.
    pub state: JobState,
    pub started: Timestamp,
    pub ended: Option<Timestamp>,
    /// The state that it is being ended for: `Cancelled` or `Timeout`.
    pub ending: Option<JobState>,
    pub cancelled_by: Option<Uid>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct StepShare {
    /// A part of the job's share of the node.
    pub share: NodeShare,
    /// The ranks of its tasks here, ascending.
    pub ranks: Vec<u32>,
    /// Whether its memory is kept from other steps, rather than only a limit.
    pub holds_memory: bool,
    /// The worst end among its tasks here, and their use together.
    pub end: Option<ScriptEnd>,
}

impl Step {
    pub fn tasks(&self) -> u32 {
        self.nodes.iter().map(|node| node.share.tasks).sum()
    }

    pub fn node_names(&self) -> impl Iterator<Item = &str> {
        self.nodes.iter().map(|node| node.share.node.as_str())
    }

    pub fn ends(&self) -> impl Iterator<Item = &ScriptEnd> {
        self.nodes.iter().filter_map(|node| node.end.as_ref())
    }

    /// The worst of its tasks' ends so far.
    pub fn exit(&self) -> Option<Exit> {
        self.ends().filter_map(|end| end.result.exit()).reduce(Exit::worse)
    }
}

impl Exit {
    /// As Slurm ranks them: by wait status, so any failing status outranks a signal.
    pub fn worse(self, other: Exit) -> Exit {
        std::cmp::max_by_key(self, other, |exit| exit.wait_status())
    }

    pub fn wait_status(self) -> i64 {
        match self {
            Exit::Code(code) => i64::from(code) << 8,
            Exit::Signal(signal) => signal.0.into(),
        }
    }
}
