//! The keys of `NodeName`, `DownNodes` and `NodeSet` lines.

use super::{BINDING, Key, POWER, always, honoured, options, refused, warned};
use crate::config::value::{self, Parsed, hosts, megabytes, number, numbers, within};
use crate::config::{GresFlag, NodeConfig, NodeGres, StartState};
use crate::{Gres, Mib};

pub const MAX_CPUS: u32 = 65_533;

/// What a line says of its nodes, on top of the `NodeName=DEFAULT` lines before it.
#[derive(Clone)]
pub struct NodeLine {
    /// What all of the nodes have in common.
    pub node: NodeConfig,
    pub names: Vec<String>,
    pub host_names: Vec<String>,
    pub addresses: Vec<String>,
    pub ports: Vec<u32>,
    pub cpus: Option<u32>,
    pub sockets: Option<Sockets>,
    pub reserved_cores: u32,
}

#[derive(Clone, Copy)]
pub enum Sockets {
    InAll(u32),
    PerBoard(u32),
}

impl Default for NodeLine {
    fn default() -> Self {
        NodeLine {
            node: NodeConfig {
                boards: 1,
                cores_per_socket: 1,
                threads_per_core: 1,
                memory: Mib(1),
                weight: 1,
                ..NodeConfig::default()
            },
            names: Vec::new(),
            host_names: Vec::new(),
            addresses: Vec::new(),
            ports: Vec::new(),
            cpus: None,
            sockets: None,
            reserved_cores: 0,
        }
    }
}

pub static KEYS: &[Key<NodeLine>] = &[
    honoured!("NodeName", |line, text| line.names = hosts(text)?),
    honoured!("NodeHostname", |line, text| line.host_names = hosts(text)?),
    honoured!("NodeAddr", |line, text| line.addresses = hosts(text)?),
    honoured!("Port", |line, text| line.ports = numbers(text)?),
    honoured!("CPUs Procs", |line, text| line.cpus = Some(parts(text)?)),
    honoured!("Boards", |line, text| line.node.boards = parts(text)?),
    honoured!("Sockets", |line, text| line.sockets = Some(Sockets::InAll(parts(text)?))),
    honoured!("SocketsPerBoard", |line, text| line.sockets = Some(Sockets::PerBoard(parts(text)?))),
    honoured!("CoresPerSocket", |line, text| line.node.cores_per_socket = parts(text)?),
    honoured!("ThreadsPerCore", |line, text| line.node.threads_per_core = parts(text)?),
    honoured!("CoreSpecCount", |line, text| line.reserved_cores = number(text)?),
    honoured!("CpuSpecList", |line, text| line.node.reserved_cpus = numbers(text)?),
    honoured!("RealMemory", |line, text| line.node.memory = megabytes(text)?),
    honoured!("MemSpecLimit", |line, text| line.node.reserved_memory = megabytes(text)?),
    honoured!("TmpDisk", |line, text| line.node.tmp_disk = megabytes(text)?),
    honoured!("Weight", |line, text| line.node.weight = value::limit(text)?.unwrap_or(u32::MAX)),
    honoured!("Features Feature", |line, text| line.node.features = value::list(text)),
    honoured!("Gres", |line, text| line.node.gres = gres(text)?),
    honoured!("Reason", |line, text| line.node.reason = Some(text.into())),
    options("State", STATES),
    warned("BcastAddr", "files are sent to NodeAddr"),
    warned("CpuBind", BINDING).unless("none"),
    refused("RestrictedCoresPerGPU", "jobs without a GPU would get those cores").unless("0"),
];

pub static DOWN_KEYS: &[Key<NodeLine>] = &[
    honoured!("DownNodes", |line, text| line.names = hosts(text)?),
    honoured!("Reason", |line, text| line.node.reason = Some(text.into())),
    options("State", STATES),
];

pub static SET_KEYS: &[Key<NodeLine>] = &[
    always("NodeSet"),
    honoured!("Nodes", |line, text| line.names = hosts(text)?),
    honoured!("Feature", |line, text| line.node.features = value::list(text)),
];

static STATES: &[Key<NodeLine>] = &[
    honoured!("UNKNOWN IDLE", |line, _| line.node.start_state = StartState::Unknown),
    honoured!("DOWN", |line, _| line.node.start_state = StartState::Down),
    honoured!("DRAIN DRAINED", |line, _| line.node.start_state = StartState::Drain),
    honoured!("FAIL FAILING", |line, _| line.node.start_state = StartState::Fail),
    honoured!("FUTURE", |line, _| line.node.start_state = StartState::Future),
    warned("CLOUD", POWER),
];

fn parts(text: &str) -> Parsed<u32> {
    within(text, 1, MAX_CPUS)
}

/// `name[:type][:no_consume][:count]`; entries of one name and type add up.
fn gres(text: &str) -> Parsed<Vec<NodeGres>> {
    let mut all: Vec<NodeGres> = Vec::new();
    for item in value::items(text) {
        let plain = item.replace(":no_consume", "");
        let Gres { name, kind, count } = value::explained(plain.parse())?;
        let flags = if plain == item { Vec::new() } else { vec![GresFlag::NoConsume] };
        if all.iter().any(|other| other.name == name && other.kind.is_some() != kind.is_some()) {
            return Err(format!("either every {name} has a type, or none has"));
        }
        match all.iter_mut().find(|other| other.name == name && other.kind == kind) {
            Some(same) => same.count = same.count.saturating_add(count),
            None if count == 0 => {}
            None => all.push(NodeGres { name, kind, count, files: Vec::new(), flags }),
        }
    }
    Ok(all)
}
