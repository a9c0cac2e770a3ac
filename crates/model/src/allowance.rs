//! What a user can get: the hardware that is free, and the limits that bind them.

use crate::{LimitKind, Mib, Resource, TimeLimit, Timestamp};

/// What is free of one type of GPU on a node, or of the CPUs of a node without a free GPU.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Vacancy {
    pub node: String,
    /// Those through which the user may have it.
    pub partitions: Vec<String>,
    pub resource: Resource,
    pub free: u64,
    pub total: u64,
    /// What is free beside it.
    pub cpus: u64,
    pub memory: Mib,
    /// So many of the free GPUs have too little of `lacking` beside them.
    pub stranded: u64,
    pub lacking: Option<Resource>,
    /// When the plan first needs some of it, and what for.
    pub until: Option<Timestamp>,
    pub kept_for: Option<String>,
    /// What is left of it after that.
    pub lasting: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Entitlements {
    pub limits_enforced: bool,
    pub accounts: Vec<Entitlement>,
    pub partitions: Vec<PartitionTerms>,
}

/// One of a user's associations.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Entitlement {
    pub account: String,
    pub partition: Option<String>,
    pub is_default: bool,
    pub expires: Option<Timestamp>,
    pub qos: Vec<String>,
    pub default_qos: Option<String>,
    pub limits: Vec<LimitUse>,
    /// Fair share, in sentences. Empty where it has no weight.
    pub standing: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LimitUse {
    pub kind: LimitKind,
    pub resource: Resource,
    /// Where it is set: `QOS normal`.
    pub source: String,
    /// The QOS under which it binds, unless it does under all.
    pub under: Vec<String>,
    pub limit: u64,
    /// Absent for a limit on each job by itself.
    pub used: Option<u64>,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PartitionTerms {
    pub name: String,
    pub is_default: bool,
    pub max_time: TimeLimit,
    pub default_time: TimeLimit,
    pub max_nodes: Option<u32>,
    /// For a job that names none: `500M for each CPU`.
    pub default_memory: String,
}
