//! The hardware that a job was given.

use serde::{Deserialize, Serialize};

use crate::{Mib, Tres};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Allocation {
    pub partition: String,
    /// In the cluster's order of nodes. The script runs on the first.
    pub nodes: Vec<NodeShare>,
    pub tres: Tres,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeShare {
    pub node: String,
    /// The CPUs that the job may use: fewer than `cpu_ids` where it leaves a core's other threads idle.
    pub cpus: u32,
    /// The CPUs that it holds, numbered socket by socket, core by core, thread by thread. The node maps
    /// these to the kernel's numbers.
    pub cpu_ids: Vec<u32>,
    /// The job's limit here. Zero sets none.
    pub memory: Mib,
    pub tasks: u32,
    pub gres: Vec<GresGrant>,
}

impl NodeShare {
    pub fn gpus(&self) -> u64 {
        self.gres.iter().filter(|grant| grant.name == crate::GPU).map(|grant| grant.count).sum()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct GresGrant {
    pub name: String,
    pub kind: Option<String>,
    pub count: u64,
    /// Positions among all the node's devices of this name, through `NodeConfig::gres` in order. Empty
    /// for a resource that is only counted. For shards see `NodeConfig::shards_per_gpu`.
    pub indices: Vec<u32>,
}

impl Allocation {
    pub fn node_names(&self) -> impl Iterator<Item = &str> {
        self.nodes.iter().map(|share| share.node.as_str())
    }

    pub fn batch_host(&self) -> Option<&str> {
        self.node_names().next()
    }
}
