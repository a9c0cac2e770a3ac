//! A `PartitionName` line.

use crate::{Memory, Mib, PreemptMode, Seconds, TimeLimit};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PartitionConfig {
    pub name: String,
    /// In the cluster's order, with `ALL` and node sets spelled out.
    pub nodes: Vec<String>,
    pub default: bool,
    pub state: PartitionState,
    pub hidden: bool,
    pub root_only: bool,
    pub disable_root_jobs: Option<bool>,
    pub requires_reservation: bool,
    pub max_time: TimeLimit,
    pub default_time: Option<TimeLimit>,
    pub over_time_limit: Option<TimeLimit>,
    pub min_nodes: u32,
    pub max_nodes: Option<u32>,
    pub max_cpus_per_node: Option<u32>,
    pub default_memory: Option<Memory>,
    pub max_memory: Option<Memory>,
    pub default_memory_per_gpu: Option<Mib>,
    pub default_cpus_per_gpu: Option<u32>,
    /// Jobs of a higher tier go first, whatever their priority.
    pub priority_tier: u32,
    pub priority_job_factor: u32,
    /// `TRESBillingWeights` as written, for `resource_weights` to read.
    pub billing_weights: String,
    pub oversubscribe: OverSubscribe,
    pub exclusive_user: bool,
    pub least_loaded: bool,
    /// For each of these an empty list sets no rule.
    pub allow_groups: Vec<String>,
    pub allow_accounts: Vec<String>,
    pub deny_accounts: Vec<String>,
    pub allow_qos: Vec<String>,
    pub deny_qos: Vec<String>,
    /// `AllocNodes`: the hosts that may submit to it.
    pub submit_hosts: Vec<String>,
    pub alternate: Option<String>,
    /// The QOS whose limits bind its jobs.
    pub qos: Option<String>,
    pub preempt_mode: Option<PreemptMode>,
    pub grace_time: Seconds,
    pub max_cpus_per_socket: Option<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "UPPERCASE", ascii_case_insensitive)]
pub enum PartitionState {
    #[default]
    Up,
    /// Takes jobs, and starts none.
    Down,
    /// Starts the jobs that it has, and takes no more.
    Drain,
    Inactive,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OverSubscribe {
    #[default]
    No,
    Exclusive,
    /// Up to this many jobs on each CPU, among those that ask for it.
    Yes(u32),
    /// Up to this many jobs on each CPU.
    Force(u32),
}

impl Default for PartitionConfig {
    fn default() -> Self {
        PartitionConfig {
            name: String::new(),
            nodes: Vec::new(),
            default: false,
            state: PartitionState::Up,
            hidden: false,
            root_only: false,
            disable_root_jobs: None,
            requires_reservation: false,
            max_time: TimeLimit::Unlimited,
            default_time: None,
            over_time_limit: None,
            min_nodes: 0,
            max_nodes: None,
            max_cpus_per_node: None,
            max_cpus_per_socket: None,
            default_memory: None,
            max_memory: None,
            default_memory_per_gpu: None,
            default_cpus_per_gpu: None,
            priority_tier: 1,
            priority_job_factor: 1,
            billing_weights: String::new(),
            oversubscribe: OverSubscribe::No,
            exclusive_user: false,
            least_loaded: false,
            allow_groups: Vec::new(),
            allow_accounts: Vec::new(),
            deny_accounts: Vec::new(),
            allow_qos: Vec::new(),
            deny_qos: Vec::new(),
            submit_hosts: Vec::new(),
            alternate: None,
            qos: None,
            preempt_mode: None,
            grace_time: Seconds(0),
        }
    }
}
