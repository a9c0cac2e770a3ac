//! The options inside the values of `slurm.conf`'s keys.

use super::cluster::Draft;
use super::{Key, POWER, REMOVED, TIME_SLICES, X11, always, honoured, not_needed, others_ignored, refused, warned};
use crate::config::value::{Parsed, seconds, within};
use crate::config::{CheckedState, Granule};

type Table = &'static [Key<Draft>];

const TUNING: &str = "it tunes Slurm's scheduling passes, and sluice schedules whenever something changes";
const PLUMBING: &str = "it tunes the insides of Slurm's daemons";
const CONNECTIONS: &str = "conmgr_max_connections conmgr_threads conmgr_use_poll conmgr_connect_timeout
    conmgr_read_timeout conmgr_wait_write_delay conmgr_write_timeout";

pub static SELECT_TYPE: Table = &[
    honoured!("select/cons_tres select/cons_res cons_tres cons_res", |d, _| d.whole_nodes = false),
    honoured!("select/linear linear", |d, _| d.whole_nodes = true),
];

pub static SELECT: Table = &[
    honoured!("CR_CPU", |d, _| select(d, Granule::Cpu, false)?),
    honoured!("CR_CPU_Memory", |d, _| select(d, Granule::Cpu, true)?),
    honoured!("CR_Core", |d, _| select(d, Granule::Core, false)?),
    honoured!("CR_Core_Memory", |d, _| select(d, Granule::Core, true)?),
    honoured!("CR_Socket", |d, _| select(d, Granule::Socket, false)?),
    honoured!("CR_Socket_Memory", |d, _| select(d, Granule::Socket, true)?),
    honoured!("CR_Memory", |d, _| d.counts_memory = true),
    honoured!("CR_ONE_TASK_PER_CORE", |d, _| d.config.selection.one_task_per_core = true),
    honoured!("CR_CORE_DEFAULT_DIST_BLOCK", |d, _| d.config.selection.block_cores = true),
    honoured!("CR_LLN", |d, _| d.config.selection.least_loaded = true),
    honoured!("CR_Pack_Nodes", |d, _| d.config.steps.pack_nodes = true),
    honoured!("LL_SHARED_GRES", |d, _| d.config.gpus.least_loaded = true),
    honoured!("MULTIPLE_SHARING_GRES_PJ", |d, _| d.config.gpus.spread_shards = true),
    honoured!("ONE_TASK_PER_SHARING_GRES", |d, _| d.config.gpus.one_task_per_gpu = true),
    not_needed("CR_ALLOCATE_FULL_SOCKET", REMOVED),
    refused("ENFORCE_BINDING_GRES", "jobs would get cores that are not next to their GPUs"),
];

fn select(draft: &mut Draft, granule: Granule, memory: bool) -> Parsed<()> {
    draft.counts_memory |= memory;
    match draft.granule.replace(granule) {
        Some(other) if other != granule => Err("choose one of CR_CPU, CR_Core and CR_Socket".into()),
        _ => Ok(()),
    }
}

pub static SCHEDULER_TYPE: Table = &[
    honoured!("sched/backfill backfill", |d, _| d.config.scheduling.backfill = true),
    honoured!("sched/builtin builtin", |d, _| d.config.scheduling.backfill = false),
];

pub static PRIORITY_TYPE: Table = &[
    honoured!("priority/basic basic", |d, _| d.config.scheduling.priority_by_arrival = true),
    always("priority/multifactor multifactor"),
];

pub static SCHEDULER: Table = &[
    honoured!("plan_depth", |d, text| d.config.scheduling.plan_depth = within(text, 1, 100_000)?),
    honoured!("enable_user_top", |d, _| d.config.jobs.users_may_top = true),
    honoured!("kill_invalid_depend", |d, _| d.config.jobs.kill_invalid_dependency = true),
    honoured!("nohold_on_prolog_fail", |d, _| d.config.hooks.hold_after_failed_prolog = false),
    honoured!("requeue_delay", |d, text| d.config.jobs.requeue_delay = seconds(text)?),
    not_needed(
        "batch_sched_delay bf_continue bf_interval bf_max_job_array_resv bf_max_job_assoc bf_max_job_part
         bf_max_job_start bf_max_job_test bf_max_job_user bf_max_job_user_part bf_max_time bf_node_space_size
         bf_one_resv_per_job bf_resolution bf_running_job_reserve bf_window bf_window_linear bf_yield_interval
         bf_yield_sleep build_queue_timeout correspond_after_task_cnt default_queue_depth defer defer_batch
         enable_job_state_cache max_depend_depth max_rpc_cnt max_sched_time no_backup_scheduling no_env_cache
         partition_job_depth reduce_completing_frag sched_interval sched_max_job_start sched_min_interval",
        TUNING,
    ),
    not_needed(
        "assoc_limit_continue bb_array_stage_cnt bf_allow_magnetic_slot
         bf_hetjob_immediate bf_hetjob_prio bf_topopt_enable bf_topopt_iterations delay_boot
         disable_hetjob_steps enable_hetjob_steps max_switch_wait requeue_setup_env_fail
         salloc_wait_nodes sbatch_wait_nodes step_retry_count step_retry_time whole_hetjob",
        "it only tunes a feature that sluice lacks",
    ),
    honoured!("preempt_youngest_first", |d, _| d.config.preemption.youngest_first = true),
    not_needed("preempt_reorder_count preempt_strict_order", super::policy::FEWEST),
    warned("assoc_limit_stop bf_licenses", "a job that waits for a limit or a licence holds no other job back"),
    warned("allow_zero_lic", "a job may name only licences that exist"),
    not_needed("disable_user_top", REMOVED),
    warned("bf_job_part_count_reserve bf_min_age_reserve bf_min_prio_reserve", "plan_depth alone says who reserves"),
    warned("bf_busy_nodes pack_serial_at_end spec_cores_first Ignore_NUMA", "nodes and cores are chosen as usual"),
    warned("ignore_constraint_validation ignore_prefer_validation", "a job may name only features that exist"),
    warned("max_script_size max_submit_line_size", "sluice's own limit on size applies"),
    warned("time_min_as_soft_limit", "plans use a job's whole time limit"),
    warned("disable_job_shrink permit_job_expansion", "running jobs keep their size"),
    refused("extra_constraints", "jobs would run on nodes that do not match their --extra"),
    refused("max_array_tasks", "only MaxArraySize would limit an array"),
    refused("gang", TIME_SLICES),
    others_ignored(),
];

pub static DEPENDENCY: Table = &[
    honoured!("kill_invalid_depend", |d, _| d.config.jobs.kill_invalid_dependency = true),
    not_needed("disable_remote_singleton", "a cluster stands alone"),
    not_needed("max_depend_depth", PLUMBING),
    others_ignored(),
];

pub static PROCESS_TRACKING: Table = &[
    always("proctrack/cgroup cgroup"),
    honoured!("proctrack/linuxproc proctrack/pgid linuxproc pgid", |d, _| d.config.cgroup.signal_children = true),
];

pub static TASK_PLUGIN: Table = &[
    honoured!("task/affinity affinity", |d, _| d.config.launch.bind_cpus = true),
    honoured!("task/cgroup cgroup", |d, _| d.confines_jobs = true),
    always("task/none none"),
];

pub static TASK: Table = &[
    honoured!("None", |d, _| d.config.steps.cpu_bind = Some("none".into())),
    honoured!("Cores", |d, _| d.config.steps.cpu_bind = Some("cores".into())),
    honoured!("Sockets", |d, _| d.config.steps.cpu_bind = Some("sockets".into())),
    honoured!("Threads", |d, _| d.config.steps.cpu_bind = Some("threads".into())),
    honoured!("Verbose", |d, _| d.config.steps.verbose_binding = true),
    honoured!("OOMKillStep", |d, _| d.config.steps.oom_kills_step = true),
    not_needed("Sched Cpusets Boards", REMOVED),
    warned("Autobind", "tasks that match no socket, core or thread are bound to all of their step's CPUs"),
    warned("SlurmdOffSpec", "the node's daemon runs on any core"),
];

pub static LAUNCH: Table = &[
    not_needed("slurmstepd_memlock slurmstepd_memlock_all disable_send_gids send_gids", PLUMBING),
    not_needed("lustre_no_flush", "sluice flushes no caches"),
    honoured!("use_interactive_step", |d, _| d.config.steps.interactive_step = true),
    honoured!("test_exec", |d, _| d.config.steps.test_exec = true),
    warned("mpir_use_nodeaddr", "debuggers cannot attach through srun"),
    warned("ulimit_pam_adopt", "an ssh login keeps the limits that PAM gives it"),
    warned("batch_step_set_cpu_freq", "clock rates are left as they are"),
    warned("enable_nss_slurm", "each node must know the users by itself"),
    warned("mem_sort", "memory is not sorted before a job starts"),
    refused("cray_net_exclusive", "jobs would get no network resources of their own"),
    others_ignored(),
];

pub static NODE_DAEMON: Table = &[
    honoured!("config_overrides", |d, _| d.config.health.trust_configuration = true),
    honoured!("max_job_processes", |d, text| d.config.cgroup.max_processes = Some(within(text, 1, 1 << 22)?)),
    always("allow_ecores"),
    not_needed(CONNECTIONS, PLUMBING),
    not_needed("contain_spank", "sluice has no plug-ins"),
    warned("l3cache_as_socket numa_node_as_socket", "a node's sockets are those on its NodeName line"),
    warned("shutdown_on_reboot", POWER),
    others_ignored(),
];

pub static CONTROLLER: Table = &[
    not_needed(CONNECTIONS, PLUMBING),
    not_needed("no_quick_restart max_dbd_msg_action enable_stepmgr validate_nodeaddr_threads", PLUMBING),
    not_needed("cloud_dns cloud_reg_addrs", "nodes connect to the controller, so it needs no address of theirs"),
    not_needed("disable_triggers", "there is no strigger"),
    warned("allow_user_triggers", "there is no strigger"),
    warned("enable_configless", "each host that runs a daemon needs its own copy of these files"),
    warned("idle_on_node_suspend power_save_interval power_save_min_interval reboot_from_controller", POWER),
    warned("max_powered_nodes", POWER),
    warned("node_reg_mem_percent", "a node must have all of its RealMemory"),
    warned("rl_enable", "requests are not rate-limited"),
    not_needed("rl_bucket_size rl_log_freq rl_refill_period rl_refill_rate rl_table_size", "it only tunes rl_enable"),
    warned("user_resv_delete", "only administrators delete reservations"),
    others_ignored(),
];

pub static AUTH: Table = &[
    // Slurm defers a requeued job until its old credential has expired.
    honoured!("cred_expire", |d, text| d.config.jobs.requeue_delay = seconds(text)?),
    warned("use_client_ids", "each host must know the users by itself"),
    not_needed("socket ttl *", "sluice does not use MUNGE"),
];

pub static STORE: Table = &[
    honoured!("job_comment", |d, _| d.config.store_flags.comment = true),
    honoured!("job_env", |d, _| d.config.store_flags.environment = true),
    honoured!("job_extra", |d, _| d.config.store_flags.extra = true),
    honoured!("job_script", |d, _| d.config.store_flags.script = true),
    warned("no_stdio", "the names of a job's files are recorded"),
];

pub static GATHER: Table = &[
    honoured!("DisableGPUAcct", |d, _| d.config.gpus.unmeasured = true),
    not_needed("NoOverMemoryKill", "the value asks for nothing"),
    warned("NoShared NoShare UsePss", "a job's memory is what its cgroup counts"),
    refused("OverMemoryKill", "memory is not polled; limit it with ConstrainRAMSpace=yes in cgroup.conf"),
    others_ignored(),
];

pub static PROLOG: Table = &[
    always("Alloc Contain NoHold"),
    honoured!("Serial", |d, _| d.config.hooks.serial = true),
    honoured!("ForceRequeueOnFail", |d, _| d.config.hooks.requeue_after_failed_prolog = true),
    warned("DeferBatch", "a script waits for the Prolog of its own node, and each step for those of its nodes"),
    warned("RunInJob", "Prolog and Epilog run outside the job's limits"),
    warned("X11", X11),
];

pub static HEALTH_CHECK: Table = &[
    honoured!("ANY", |d, _| d.config.hooks.health_check.states.push(CheckedState::Any)),
    honoured!("ALLOC", |d, _| d.config.hooks.health_check.states.push(CheckedState::Allocated)),
    honoured!("MIXED", |d, _| d.config.hooks.health_check.states.push(CheckedState::Mixed)),
    honoured!("IDLE", |d, _| d.config.hooks.health_check.states.push(CheckedState::Idle)),
    honoured!("NONDRAINED_IDLE", |d, _| d.config.hooks.health_check.states.push(CheckedState::IdleAndNotDrained)),
    honoured!("CYCLE", |d, _| d.config.hooks.health_check.staggered = true),
];

pub static BCAST: Table = &[
    honoured!("DestDir", |d, text| d.config.steps.bcast_folder = Some(text.into())),
    not_needed("Compression", "a file arrives the same without it"),
    warned("send_libs", "a program's libraries are sent only where the command asks for them"),
    others_ignored(),
];
