//! The hardware that a job asks for.

use serde::{Deserialize, Serialize};

use crate::Mib;

pub const GPU: &str = "gpu";
/// A part of a GPU that several jobs share.
pub const SHARD: &str = "shard";

/// An amount of one generic resource: `gpu:2`, or `gpu:a100:2` with a kind.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Gres {
    pub name: String,
    pub kind: Option<String>,
    pub count: u64,
}

/// Some seats of a licence, which is counted across the cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct License {
    pub name: String,
    pub count: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Memory {
    /// Zero asks for all that each node has.
    PerNode(Mib),
    PerCpu(Mib),
    PerGpu(Mib),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NodeRange {
    pub min: u32,
    pub max: u32,
}

/// With whom a job shares its nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Sharing {
    #[default]
    Default,
    Exclusive,
    /// Only with jobs of the same user.
    User,
    /// `--oversubscribe`.
    Willing,
}

impl Sharing {
    /// As a job's `OverSubscribe` field shows it.
    pub fn oversubscribe(self) -> &'static str {
        match self {
            Sharing::Default => "OK",
            Sharing::Exclusive => "NO",
            Sharing::User => "USER",
            Sharing::Willing => "YES",
        }
    }
}

/// How tasks are dealt to the nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Distribution {
    Block,
    Cyclic,
    Plane(u32),
}

/// Only what the user said: defaults are the scheduler's to apply.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct ResourceRequest {
    pub nodes: Option<NodeRange>,
    /// The only node counts that will do, where `--nodes` lists them (`2,4,8`).
    pub node_counts: Vec<u32>,
    pub tasks: Option<u32>,
    pub tasks_per_node: Option<u32>,
    pub tasks_per_socket: Option<u32>,
    pub tasks_per_core: Option<u32>,
    pub tasks_per_gpu: Option<u32>,
    pub cpus_per_task: Option<u32>,
    pub cpus_per_gpu: Option<u32>,
    pub min_cpus_per_node: Option<u32>,
    pub memory: Option<Memory>,
    pub tmp_disk: Option<Mib>,
    pub gres_per_job: Vec<Gres>,
    pub gres_per_node: Vec<Gres>,
    pub gres_per_socket: Vec<Gres>,
    pub gres_per_task: Vec<Gres>,
    /// The least that a node must have.
    pub sockets_per_node: Option<u32>,
    pub cores_per_socket: Option<u32>,
    /// The least that a node must have, and the most of each core that the job uses.
    pub threads_per_core: Option<u32>,
    /// A feature expression, as typed.
    pub constraint: Option<String>,
    /// Features to try for before settling for `constraint`.
    pub prefer: Option<String>,
    pub required_nodes: Vec<String>,
    pub excluded_nodes: Vec<String>,
    pub sharing: Sharing,
    pub distribution: Option<Distribution>,
    pub socket_distribution: Option<crate::SocketDistribution>,
    pub contiguous: bool,
    pub overcommit: bool,
    pub spread: bool,
    pub use_min_nodes: bool,
    /// Sorted, with one entry for each name.
    pub licenses: Vec<License>,
    /// `--gres-flags`: whether each task's shards lie on a GPU that no other of the job's tasks has.
    pub one_task_per_gpu: Option<bool>,
}

/// Totals of the resources that accounting tracks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tres {
    pub cpus: u32,
    pub memory: Mib,
    pub nodes: u32,
    pub billing: u64,
    /// Only those in `AccountingStorageTRES`, sorted: a total without a kind, then each tracked kind.
    pub gres: Vec<Gres>,
    /// Only those in `AccountingStorageTRES`, sorted.
    #[serde(default)]
    pub licenses: Vec<License>,
}
