//! The cluster at a glance, as `sluice top` draws it. Its size follows the number of nodes, not of jobs.

use crate::{JobId, JobRef, JobState, Mib, NodeFlag, NodeState, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OverviewScope {
    /// Only its nodes and its jobs.
    pub partition: Option<String>,
    /// Only the caller's jobs are listed and counted. Nodes still show everybody's.
    pub only_mine: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Overview {
    pub cluster: String,
    pub now: Timestamp,
    /// Those that the caller may see.
    pub partitions: Vec<String>,
    /// In the cluster's order. Empty where `PrivateData` keeps them from the caller.
    pub nodes: Vec<NodeUse>,
    /// Of the jobs in scope that the caller may see. An array counts by its tasks.
    pub running: u64,
    pub waiting: u64,
    /// The head of the queue in its order, then jobs that are not eligible, then the running jobs that end first.
    pub jobs: Vec<ListedJob>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeUse {
    pub name: String,
    pub state: NodeState,
    pub flags: Vec<NodeFlag>,
    /// Why it is out of service.
    pub remark: String,
    pub cpus: Gauge,
    /// In MiB.
    pub memory: Gauge,
    pub gpus: Gauge,
    /// What holds it now, then what is to come by its start.
    pub spans: Vec<Span>,
    /// The position among `spans` of the one for which idle hardware is kept.
    pub kept_for: Option<u32>,
}

impl NodeUse {
    /// What its idle hardware is kept for.
    pub fn keeper(&self) -> Option<&Span> {
        self.spans.get(self.kept_for? as usize)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Gauge {
    pub used: u64,
    /// Idle, but only for a job that ends before the span in `NodeUse::kept_for` starts.
    pub kept: u64,
    pub total: u64,
}

impl Gauge {
    pub fn free(self) -> u64 {
        self.total.saturating_sub(self.used).saturating_sub(self.kept)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum SpanKind {
    #[default]
    Running,
    /// In the binding plan.
    Booked,
    /// In the forecast, which keeps nothing from anybody.
    Forecast,
    Reservation,
}

/// A part of one node, for a time.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Span {
    pub kind: SpanKind,
    /// Absent for a reservation, for several jobs together, and for a job that the caller may not see.
    pub job: Option<JobId>,
    /// `7`, `7_3`, `12 jobs` or a reservation's name. Empty for what the caller may not see.
    pub label: String,
    pub user: String,
    pub mine: bool,
    pub start: Timestamp,
    pub end: Timestamp,
    pub cpus: u64,
    pub gpus: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ListedJob {
    /// The record's.
    pub id: JobId,
    pub job: JobRef,
    pub name: String,
    pub user: String,
    pub mine: bool,
    pub partition: String,
    pub state: JobState,
    /// Slurm's code.
    pub reason: String,
    /// For each task of an array.
    pub cpus: u32,
    pub memory: Mib,
    pub gpus: u64,
    /// Folded. Planned, for a job that waits.
    pub nodes: String,
    /// Planned, for a job that waits.
    pub start: Option<Timestamp>,
    /// At its time limit.
    pub end: Option<Timestamp>,
}

impl ListedJob {
    pub fn tasks(&self) -> u64 {
        self.job.tasks.as_ref().map_or(1, |tasks| tasks.len().into())
    }
}
