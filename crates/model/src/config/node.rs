//! A `NodeName` line, with what `gres.conf` adds to it.

use bstr::BString;

use crate::{Gres, Mib};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeConfig {
    pub name: String,
    pub host_name: String,
    pub address: String,
    pub port: u32,
    /// Sockets times cores times threads; or sockets times cores, where only cores are scheduled.
    pub cpus: u32,
    pub boards: u32,
    /// On all boards together.
    pub sockets: u32,
    pub cores_per_socket: u32,
    pub threads_per_core: u32,
    pub memory: Mib,
    /// `MemSpecLimit`: kept for the system.
    pub reserved_memory: Mib,
    /// `CoreSpecCount` or `CpuSpecList`, numbered as in `NodeShare::cpu_ids`: kept for the system.
    pub reserved_cpus: Vec<u32>,
    pub tmp_disk: Mib,
    pub weight: u32,
    pub features: Vec<String>,
    /// One entry for each name and kind. The devices of one name are numbered in this order.
    pub gres: Vec<NodeGres>,
    pub start_state: StartState,
    pub reason: Option<String>,
    /// One count for each GPU, or none on a node without shards. Shards are numbered GPU by GPU.
    pub shards_per_gpu: Vec<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum StartState {
    #[default]
    Unknown,
    Down,
    Drain,
    Fail,
    Future,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeGres {
    pub name: String,
    pub kind: Option<String>,
    pub count: u64,
    /// At most `count`: fewer if `gres.conf` names too few. That file may differ between hosts, so only the
    /// node's own reading of this counts. The `MultipleFiles` of one device are joined with commas.
    pub files: Vec<BString>,
    pub flags: Vec<GresFlag>,
}

impl NodeGres {
    pub fn amount(&self) -> Gres {
        Gres { name: self.name.clone(), kind: self.kind.clone(), count: self.count }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GresFlag {
    /// `no_consume`: jobs must find it, and do not use it up.
    NoConsume,
    /// An exclusive job gets it only by asking.
    Explicit,
    NvidiaEnv,
    AmdEnv,
    IntelEnv,
    OpenClEnv,
    NoGpuEnv,
    /// Found by the node, not declared in `slurm.conf`.
    Discovered,
}
