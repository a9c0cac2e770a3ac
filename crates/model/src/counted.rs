//! The things that are counted: what limits bind, and what a job can be short of.

use serde::{Deserialize, Serialize};
use std::fmt;
use std::str::FromStr;

use crate::text::{memory, plain};
use crate::{GPU, Mib, Seconds, Tres};

/// Memory and disk count in MiB, time in seconds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Resource {
    Cpu,
    Memory,
    Node,
    Billing,
    Gres {
        name: String,
        kind: Option<String>,
    },
    License(String),
    TmpDisk,
    Time,
    Jobs,
    /// One that Slurm tracks and no job asks for, such as `energy`.
    Unmeasured(String),
}

const UNMEASURED: [&str; 4] = ["energy", "fs/disk", "vmem", "pages"];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not cpu, mem, node, billing, gres/NAME or license/NAME")]
pub struct UnknownResource(pub String);

/// As in a list of TRES: `cpu`, `gres/gpu:a100`.
impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Resource::Cpu => f.write_str("cpu"),
            Resource::Memory => f.write_str("mem"),
            Resource::Node => f.write_str("node"),
            Resource::Billing => f.write_str("billing"),
            Resource::Gres { name, kind: None } => write!(f, "gres/{name}"),
            Resource::Gres { name, kind: Some(kind) } => write!(f, "gres/{name}:{kind}"),
            Resource::License(name) => write!(f, "license/{name}"),
            Resource::TmpDisk => f.write_str("tmp"),
            Resource::Time => f.write_str("time"),
            Resource::Jobs => f.write_str("jobs"),
            Resource::Unmeasured(name) => f.write_str(name),
        }
    }
}

/// Only those that can stand in a list of TRES.
impl FromStr for Resource {
    type Err = UnknownResource;

    fn from_str(text: &str) -> Result<Self, UnknownResource> {
        let (class, label) = text.split_once('/').unwrap_or((text, ""));
        Ok(match (class.to_ascii_lowercase().as_str(), label) {
            ("cpu", "") => Resource::Cpu,
            ("mem", "") => Resource::Memory,
            ("node", "") => Resource::Node,
            ("billing", "") => Resource::Billing,
            ("gres", label) if !label.is_empty() => {
                let (name, kind) = label.split_once(':').map_or((label, None), |(name, kind)| (name, Some(kind)));
                Resource::Gres { name: name.into(), kind: kind.map(Into::into) }
            }
            ("license", name) if !name.is_empty() => Resource::License(name.into()),
            _ => {
                let known = UNMEASURED.into_iter().find(|name| name.eq_ignore_ascii_case(text));
                Resource::Unmeasured(known.ok_or_else(|| UnknownResource(text.into()))?.into())
            }
        })
    }
}

impl Resource {
    /// The amount without its noun: `4`, `128G`.
    pub fn figure(&self, amount: u64) -> String {
        match self {
            Resource::Memory | Resource::TmpDisk => memory::write(Mib(amount)),
            Resource::Time => plain::length(Seconds(amount)),
            _ => amount.to_string(),
        }
    }

    /// `4 CPUs`, `128G of memory`.
    pub fn amount(&self, amount: u64) -> String {
        let plural = if amount == 1 { "" } else { "s" };
        match self {
            Resource::Cpu => format!("{amount} CPU{plural}"),
            Resource::Node => format!("{amount} node{plural}"),
            Resource::Jobs => format!("{amount} job{plural}"),
            Resource::Billing => format!("{amount} billing unit{plural}"),
            Resource::Memory => format!("{} of memory", memory::write(Mib(amount))),
            Resource::TmpDisk => format!("{} of temporary disk", memory::write(Mib(amount))),
            Resource::Gres { name, kind: None } if name == GPU => format!("{amount} GPU{plural}"),
            Resource::Gres { name, kind: Some(kind) } if name == GPU => format!("{amount} {kind} GPU{plural}"),
            Resource::Gres { name, kind: None } => format!("{amount} {name}"),
            Resource::Gres { name, kind: Some(kind) } => format!("{amount} {name}:{kind}"),
            Resource::License(name) => format!("{amount} {name} licence{plural}"),
            Resource::Time => plain::length(Seconds(amount)),
            Resource::Unmeasured(name) => format!("{amount} {name}"),
        }
    }
}

impl Tres {
    /// Zero for what is not tracked.
    pub fn of(&self, resource: &Resource) -> u64 {
        match resource {
            Resource::Cpu => self.cpus.into(),
            Resource::Memory => self.memory.0,
            Resource::Node => self.nodes.into(),
            Resource::Billing => self.billing,
            Resource::Gres { name, kind } => {
                self.gres.iter().find(|gres| gres.name == *name && gres.kind == *kind).map_or(0, |gres| gres.count)
            }
            Resource::License(name) => {
                self.licenses.iter().find(|license| license.name == *name).map_or(0, |license| license.count)
            }
            Resource::TmpDisk | Resource::Time | Resource::Jobs | Resource::Unmeasured(_) => 0,
        }
    }
}
