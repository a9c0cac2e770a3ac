//! The settings of a whole cluster.

use std::collections::BTreeMap;
use std::net::SocketAddr;
use std::path::PathBuf;

use super::{Enforcement, Finding, GpuPolicy, Hooks, NodeConfig, PartitionConfig, PreemptPolicy, StepPolicy};
use crate::{Gres, JobId, License, Memory, Mib, Seconds, TimeLimit};

#[derive(Clone, Debug, PartialEq)]
pub struct Config {
    /// Where `slurm.conf` was read from. `slurm.key` lies beside it.
    pub path: PathBuf,
    pub cluster_name: String,
    pub controllers: Vec<ControllerHost>,
    pub controller_port: u16,
    /// `SlurmUser`: an administrator besides root.
    pub admin_user: Option<String>,
    pub state_dir: PathBuf,
    pub state_store: StateStore,
    /// With `%n` and `%h` still in it.
    pub spool_dir: String,
    pub mail_program: PathBuf,
    pub mail_domain: Option<String>,
    /// In the cluster's order: by name, numbers by value.
    pub nodes: Vec<NodeConfig>,
    pub node_sets: BTreeMap<String, Vec<String>>,
    pub partitions: Vec<PartitionConfig>,
    pub gres_types: Vec<String>,
    /// The generic resources in `AccountingStorageTRES`; their counts mean nothing.
    pub tracked_gres: Vec<Gres>,
    pub store_flags: StoreFlags,
    pub retention: super::Retention,
    pub selection: Selection,
    pub jobs: JobPolicy,
    pub scheduling: Scheduling,
    pub priority: super::PriorityPolicy,
    pub health: NodeHealth,
    pub launch: LaunchPolicy,
    pub cgroup: CgroupConfig,
    pub source: Source,
    pub private_data: super::PrivateData,
    /// In the order in which they are applied.
    pub submit_rules: Vec<super::SubmitRule>,
    /// `ResvOverRun`: how long a job may outlast its reservation.
    pub reservation_overrun: TimeLimit,
    pub hooks: Hooks,
    pub steps: StepPolicy,
    pub enforce: Enforcement,
    pub preemption: PreemptPolicy,
    /// By name.
    pub licenses: Vec<License>,
    /// The licences in `AccountingStorageTRES`.
    pub tracked_licenses: Vec<String>,
    pub gpus: GpuPolicy,
    /// `MetricsAddr`: where the controller answers Prometheus.
    pub metrics_address: Option<SocketAddr>,
}

/// What is kept of the files themselves.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Source {
    /// The value of each cluster-wide key, by its name in lower case.
    pub(super) written: BTreeMap<String, String>,
    pub(super) warnings: Vec<Finding>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ControllerHost {
    pub name: String,
    pub address: String,
}

/// Without an address, the state is a file in `state_dir`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StateStore {
    /// `postgresql://...`
    pub url: Option<String>,
    pub password_file: Option<PathBuf>,
}

/// `AccountingStoreFlags`: what sacct can show of a job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StoreFlags {
    pub comment: bool,
    pub environment: bool,
    pub extra: bool,
    pub script: bool,
}

/// The smallest piece of a node that a job is given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Granule {
    Cpu,
    #[default]
    Core,
    Socket,
    /// `select/linear`.
    Node,
}

/// `SelectType` and `SelectTypeParameters`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    pub granule: Granule,
    /// Memory is counted, rather than only checked against a node's size.
    pub memory: bool,
    pub one_task_per_core: bool,
    /// `CR_CORE_DEFAULT_DIST_BLOCK`: fill one socket before the next.
    pub block_cores: bool,
    pub least_loaded: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum EnforcePartLimits {
    #[default]
    No,
    Any,
    All,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobPolicy {
    /// `DefMemPerCPU` or `DefMemPerNode`.
    pub default_memory: Option<Memory>,
    pub max_memory: Option<Memory>,
    pub default_memory_per_gpu: Option<Mib>,
    pub default_cpus_per_gpu: Option<u32>,
    pub first_job_id: JobId,
    pub max_job_count: u32,
    pub max_array_size: u32,
    /// Zero keeps ended jobs in the queue for ever.
    pub min_job_age: Seconds,
    pub requeue: bool,
    pub max_requeues: u32,
    /// How long a requeued job is deferred.
    pub requeue_delay: Seconds,
    pub requeue_exit: Vec<u32>,
    pub requeue_exit_hold: Vec<u32>,
    pub over_time_limit: TimeLimit,
    pub kill_invalid_dependency: bool,
    pub enforce_partition_limits: EnforcePartLimits,
    pub disable_root_jobs: bool,
    pub users_may_top: bool,
    pub max_steps: u32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scheduling {
    /// False for `sched/builtin`: nothing passes a job that waits in the same partition.
    pub backfill: bool,
    /// How many waiting jobs hold a binding place in the plan: `SchedulerParameters=plan_depth=N`.
    pub plan_depth: u32,
    /// `priority/basic`: each job gets a lower priority than the one before. Otherwise all get the same.
    pub priority_by_arrival: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ReturnToService {
    #[default]
    Never,
    IfOnlySilent,
    Always,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeHealth {
    /// `SlurmdTimeout`. Zero never sets a silent node down.
    pub timeout: Seconds,
    pub return_to_service: ReturnToService,
    /// `config_overrides`: a node may have less than it is said to.
    pub trust_configuration: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LaunchPolicy {
    pub kill_wait: Seconds,
    pub append_output: bool,
    /// The names of the limits that follow a job from its submitter, in capitals.
    pub propagate_limits: Vec<String>,
    pub tmp_fs: PathBuf,
    /// `task/affinity`: a job is bound to its CPUs even without `ConstrainCores`.
    pub bind_cpus: bool,
}

/// `cgroup.conf`.
#[derive(Clone, Debug, PartialEq)]
pub struct CgroupConfig {
    /// False for `CgroupPlugin=disabled`.
    pub enabled: bool,
    pub mountpoint: PathBuf,
    pub constrain_cores: bool,
    pub constrain_devices: bool,
    pub constrain_ram: bool,
    pub constrain_swap: bool,
    pub allowed_ram_percent: f64,
    pub allowed_swap_percent: f64,
    pub max_ram_percent: f64,
    pub max_swap_percent: f64,
    pub min_ram: Mib,
    pub swappiness: Option<u32>,
    /// The signal that ends a job goes to all of its processes, rather than to its script alone.
    pub signal_children: bool,
    /// `SlurmdParameters=max_job_processes=N`: processes and threads, for each job on each node.
    pub max_processes: Option<u32>,
}

/// Slurm's defaults, and no nodes.
impl Default for Config {
    fn default() -> Self {
        const LIMITS: [&str; 10] = ["AS", "CORE", "CPU", "DATA", "FSIZE", "MEMLOCK", "NOFILE", "NPROC", "RSS", "STACK"];
        Config {
            path: "/etc/slurm/slurm.conf".into(),
            cluster_name: String::new(),
            controllers: Vec::new(),
            controller_port: 6817,
            admin_user: None,
            state_dir: "/var/spool".into(),
            state_store: StateStore::default(),
            spool_dir: "/var/spool/slurmd".into(),
            mail_program: "/bin/mail".into(),
            mail_domain: None,
            nodes: Vec::new(),
            node_sets: BTreeMap::new(),
            source: Source::default(),
            private_data: Default::default(),
            submit_rules: Vec::new(),
            reservation_overrun: TimeLimit::Minutes(0),
            partitions: Vec::new(),
            gres_types: Vec::new(),
            tracked_gres: Vec::new(),
            store_flags: StoreFlags::default(),
            retention: Default::default(),
            selection: Selection { memory: true, ..Selection::default() },
            jobs: JobPolicy {
                default_memory: None,
                max_memory: None,
                default_memory_per_gpu: None,
                default_cpus_per_gpu: None,
                first_job_id: JobId(1),
                max_job_count: 10_000,
                max_array_size: 1001,
                min_job_age: Seconds(300),
                requeue: true,
                max_requeues: 5,
                requeue_delay: Seconds(120),
                requeue_exit: Vec::new(),
                requeue_exit_hold: Vec::new(),
                over_time_limit: TimeLimit::Minutes(0),
                kill_invalid_dependency: false,
                enforce_partition_limits: EnforcePartLimits::No,
                disable_root_jobs: false,
                users_may_top: false,
                max_steps: 40_000,
            },
            scheduling: Scheduling { backfill: true, plan_depth: 32, priority_by_arrival: false },
            priority: Default::default(),
            health: NodeHealth {
                timeout: Seconds(300),
                return_to_service: ReturnToService::Never,
                trust_configuration: false,
            },
            launch: LaunchPolicy {
                kill_wait: Seconds(30),
                append_output: false,
                propagate_limits: LIMITS.map(String::from).into(),
                tmp_fs: "/tmp".into(),
                bind_cpus: false,
            },
            hooks: Hooks::default(),
            gpus: GpuPolicy::default(),
            metrics_address: None,
            steps: StepPolicy::default(),
            enforce: Enforcement::default(),
            preemption: PreemptPolicy::default(),
            licenses: Vec::new(),
            tracked_licenses: Vec::new(),
            cgroup: CgroupConfig {
                enabled: true,
                mountpoint: "/sys/fs/cgroup".into(),
                constrain_cores: false,
                constrain_devices: false,
                constrain_ram: false,
                constrain_swap: false,
                allowed_ram_percent: 100.0,
                allowed_swap_percent: 0.0,
                max_ram_percent: 100.0,
                max_swap_percent: 100.0,
                min_ram: Mib(30),
                swappiness: None,
                signal_children: false,
                max_processes: None,
            },
        }
    }
}
