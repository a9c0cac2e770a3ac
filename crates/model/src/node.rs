//! What is known of a node beyond its configuration.

use serde::{Deserialize, Serialize};

use crate::{Gres, Mib, Timestamp, Uid};

/// The part of a node's state that outlasts a restart of the controller.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct NodeRecord {
    pub name: String,
    pub down: Option<DownCause>,
    pub drain: bool,
    pub fail: bool,
    pub future: bool,
    pub reason: Option<NodeReason>,
    pub resume_at: Option<Timestamp>,
    pub comment: Option<String>,
    pub extra: Option<String>,
    /// As its daemon last reported it: see `NodeFacts::incarnation`.
    pub incarnation: Option<String>,
    pub discovery: Discovery,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DownCause {
    Administrator,
    NotResponding,
    Rebooted,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NodeReason {
    pub text: String,
    pub by: Uid,
    pub at: Timestamp,
}

/// What only a node itself can know of its GPUs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Discovery {
    /// What `AutoDetect` has found, of the resources that the node's line in `slurm.conf` does not name.
    pub gres: Vec<Gres>,
    pub shards_per_gpu: Vec<u32>,
}

/// What a node's daemon finds when it starts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeFacts {
    /// Changes when the host reboots or its spool folder is emptied: whatever ran there is then gone.
    pub incarnation: String,
    pub cpus: u32,
    pub memory: Mib,
    pub tmp_disk: Mib,
    /// The configured generic resources that are really there.
    pub gres: Vec<Gres>,
    pub arch: String,
    pub os: String,
    pub version: String,
    pub booted: Timestamp,
    pub daemon_started: Timestamp,
    pub discovery: Discovery,
}

impl NodeFacts {
    /// Of a simulated node, which has just what it is configured with.
    pub fn as_configured(node: &crate::NodeConfig) -> NodeFacts {
        let (cpus, memory, tmp_disk, discovery) = (node.cpus, node.memory, node.tmp_disk, node.discovery());
        let gres = node.gres.iter().map(|gres| gres.amount()).collect();
        NodeFacts { cpus, memory, tmp_disk, gres, discovery, ..NodeFacts::default() }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct NodeVitals {
    pub load_hundredths: u32,
    pub free_memory: Mib,
}
