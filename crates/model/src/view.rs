//! Jobs, nodes and partitions as a query finds them, with what is derived when read.

use std::sync::Arc;

use crate::{
    ArrayPart, GresGrant, Job, JobId, JobState, Mib, NodeConfig, NodeFacts, NodeRecord, NodeVitals, PartitionConfig,
    Reason, Reservation, Seconds, TimeLimit, Timestamp, Tres, Uid,
};

/// What the usual listings need. The rest is in `record`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct JobView {
    pub id: JobId,
    pub array: Option<ArrayPart>,
    pub name: String,
    pub uid: Uid,
    pub user: String,
    /// Joined by commas, for a job that waits in several.
    pub partition: String,
    /// As shown.
    pub state: JobState,
    pub reason: Reason,
    /// What the script died of, for `RaisedSignal`.
    pub signal: Option<crate::Signal>,
    /// Folded. For `ReqNodeNotAvail`, the nodes that are not; otherwise those that it was given.
    pub node_list: String,
    pub node_count: u32,
    pub cpus: u32,
    pub priority: u32,
    /// What it asked for, or else what its partition imposes.
    pub sharing: crate::Sharing,
    pub time_limit: TimeLimit,
    pub run_time: Seconds,
    pub submitted: Timestamp,
    /// Planned, for a job that waits.
    pub start: Option<Timestamp>,
    /// At the time limit, for a job that has not ended.
    pub end: Option<Timestamp>,
    /// Folded: where the plan puts a job that waits. Only with `record`.
    pub planned_nodes: String,
    pub record: Option<Arc<Job>>,
    /// From when it can be preempted, if it runs and anything may preempt it. Only with `record`.
    pub preemptable_from: Option<Timestamp>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ClusterView {
    pub name: String,
    /// In the cluster's order: by name, numbers by value.
    pub nodes: Vec<NodeView>,
    /// In the order of `slurm.conf`.
    pub partitions: Vec<PartitionView>,
    pub reservations: Vec<ReservationView>,
    /// By name.
    pub licenses: Vec<LicenseView>,
    /// `PrivateData` keeps them from the caller, so their list is empty.
    pub nodes_private: bool,
    pub partitions_private: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum NodeState {
    #[default]
    Unknown,
    Down,
    Idle,
    Allocated,
    Mixed,
    Future,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NodeFlag {
    Completing,
    Drain,
    Fail,
    InvalidRegistration,
    Maintenance,
    Reserved,
    NotResponding,
    /// Idle hardware here is kept for a job that waits.
    Planned,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeView {
    /// With what `scontrol update` changed.
    pub config: NodeConfig,
    pub active_features: Vec<String>,
    pub record: NodeRecord,
    pub state: NodeState,
    pub flags: Vec<NodeFlag>,
    pub partitions: Vec<String>,
    pub reservation: Option<String>,
    /// The user whose `--exclusive=user` jobs have it.
    pub owner: Option<Uid>,
    pub configured: Tres,
    pub allocated: Tres,
    pub allocated_memory: Mib,
    /// One for each entry of `config.gres`.
    pub allocated_gres: Vec<GresGrant>,
    pub last_busy: Option<Timestamp>,
    /// Absent until its daemon has connected.
    pub facts: Option<NodeFacts>,
    pub vitals: Option<NodeVitals>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PartitionView {
    pub config: PartitionConfig,
    pub tres: Tres,
    /// Hidden, or closed to the caller's groups.
    pub concealed: bool,
    /// Its own, or else the cluster's.
    pub preempt_mode: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ReservationView {
    pub reservation: Reservation,
    pub cores: u32,
    pub cpus: u32,
    pub active: bool,
    /// The tracked ones that it names.
    pub gres: Vec<crate::Gres>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LicenseView {
    pub name: String,
    pub total: u64,
    pub used: u64,
    pub reserved: u64,
}
