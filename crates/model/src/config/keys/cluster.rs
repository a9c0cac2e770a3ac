//! The keys of `slurm.conf` that concern the whole cluster.

use itertools::Itertools;

use super::options as of;
use super::{Key, POWER, REMOVED, X11, honoured, not_needed, options, policy, priority, refused, warned};
use crate::config::value::{self, Parsed, choice, flag, memory_limit, minutes, number, numbers, seconds, within};
use crate::config::{Age, Config, ControllerHost, EnforcePartLimits, Granule, ReturnToService};
use crate::text::{duration, licenses};
use crate::{Gres, JobId, Memory, PriorityFactor, Seconds};

/// Keys of which every line counts, rather than the last.
pub const REPEATABLE: &str = "SlurmctldHost Prolog Epilog PrologSlurmctld EpilogSlurmctld";
pub const LARGEST_JOB_ID: u32 = 67_043_328;

/// A configuration, with the keys whose meaning depends on others.
#[derive(Default)]
pub struct Draft {
    pub config: Config,
    pub node_port: Option<u16>,
    pub whole_nodes: bool,
    pub granule: Option<Granule>,
    pub counts_memory: bool,
    pub confines_jobs: bool,
    /// The primary and the backup, as the keys before `SlurmctldHost` gave them.
    pub old_controllers: [OldController; 2],
    pub shared_address: Option<String>,
}

impl Draft {
    /// Daemons change their working directory, so a program's path is made absolute.
    fn beside_the_file(&self, program: &str) -> String {
        let path = self.config.path.with_file_name("").join(program);
        std::path::absolute(&path).unwrap_or(path).to_string_lossy().into()
    }
}

#[derive(Default)]
pub struct OldController {
    pub names: Vec<String>,
    pub address: Option<String>,
}

const TRANSPORT: &str = "sluice has its own protocol, secured by slurm.key";
const ACCOUNTING: &str = "the controller keeps job history itself";
const FOREGROUND: &str = "the daemons run in the foreground and log to standard error";
const MEASURED: &str = "jobs are measured through their cgroups";
const NO_GATHERING: &str = "energy, network, file system and profile data are not collected";

pub static KEYS: &[Key<Draft>] = &[
    honoured!("ClusterName", |d, text| d.config.cluster_name = text.to_lowercase()),
    honoured!("SlurmctldHost", |d, text| d.config.controllers.extend(controllers(text)?)),
    honoured!("ControlMachine", |d, text| d.old_controllers[0].names = value::list(text)),
    honoured!("ControlAddr", |d, text| d.old_controllers[0].address = Some(text.into())),
    honoured!("BackupController", |d, text| d.old_controllers[1].names = value::list(text)),
    honoured!("BackupAddr", |d, text| d.old_controllers[1].address = Some(text.into())),
    honoured!("SlurmctldAddr", |d, text| d.shared_address = Some(text.into())),
    honoured!("SlurmctldPort", |d, text| d.config.controller_port = first_port(text)?),
    honoured!("SlurmdPort", |d, text| d.node_port = Some(first_port(text)?)),
    honoured!("MetricsAddr", |d, text| d.config.metrics_address = Some(value::socket_address(text)?)),
    honoured!("SlurmUser", |d, text| d.config.admin_user = Some(text.into())),
    honoured!("StateSaveLocation", |d, text| d.config.state_dir = text.into()),
    honoured!("StateStore", |d, text| d.config.state_store.url = database(text)?),
    honoured!("StateStorePasswordFile", |d, text| d.config.state_store.password_file =
        Some(d.beside_the_file(text).into())),
    honoured!("PurgeJobAfter", |d, text| d.config.retention.jobs = Age::parse(text)?),
    honoured!("PurgeStepAfter", |d, text| d.config.retention.steps = Age::parse(text)?),
    honoured!("SlurmdSpoolDir", |d, text| d.config.spool_dir = text.into()),
    options("PrivateData", super::site::PRIVATE),
    options("JobSubmitPlugins", super::site::SUBMIT),
    honoured!("ResvOverRun", |d, text| d.config.reservation_overrun = minutes(text)?),
    honoured!("MailProg", |d, text| d.config.mail_program = text.into()),
    honoured!("MailDomain", |d, text| d.config.mail_domain = Some(text.into())),
    honoured!("GresTypes", |d, text| d.config.gres_types = value::list(text)),
    honoured!("AccountingStorageTRES", |d, text| {
        d.config.tracked_gres = tracked_gres(text)?;
        d.config.tracked_licenses = tracked(text, "license").map(String::from).collect();
    }),
    honoured!("Licenses", |d, text| d.config.licenses = value::explained(licenses::parse(text))?),
    honoured!("PreemptExemptTime", |d, text| d.config.preemption.exempt_time = exempt_time(text)?),
    options("AccountingStorageEnforce", policy::ENFORCE),
    options("PreemptType", policy::PREEMPT_TYPE),
    options("PreemptMode", policy::PREEMPT_MODE),
    options("PreemptParameters", policy::PREEMPT),
    honoured!("DefMemPerCPU", |d, text| d.config.jobs.default_memory = memory_limit(text)?.map(Memory::PerCpu)),
    honoured!("DefMemPerNode", |d, text| d.config.jobs.default_memory = memory_limit(text)?.map(Memory::PerNode)),
    honoured!("MaxMemPerCPU", |d, text| d.config.jobs.max_memory = memory_limit(text)?.map(Memory::PerCpu)),
    honoured!("MaxMemPerNode", |d, text| d.config.jobs.max_memory = memory_limit(text)?.map(Memory::PerNode)),
    honoured!("DefMemPerGPU", |d, text| d.config.jobs.default_memory_per_gpu = memory_limit(text)?),
    honoured!("DefCpuPerGPU", |d, text| d.config.jobs.default_cpus_per_gpu = value::count_if_any(text)?),
    honoured!("FirstJobId", |d, text| d.config.jobs.first_job_id = JobId(within(text, 1, LARGEST_JOB_ID)?)),
    honoured!("MaxJobCount", |d, text| d.config.jobs.max_job_count = within(text, 1, u32::MAX)?),
    honoured!("MaxArraySize", |d, text| d.config.jobs.max_array_size = within(text, 0, 4_000_001)?),
    honoured!("MinJobAge", |d, text| d.config.jobs.min_job_age = seconds(text)?),
    honoured!("JobRequeue", |d, text| d.config.jobs.requeue = flag(text)?),
    honoured!("MaxBatchRequeue", |d, text| d.config.jobs.max_requeues = number(text)?),
    honoured!("RequeueExit", |d, text| d.config.jobs.requeue_exit = numbers(text)?),
    honoured!("RequeueExitHold", |d, text| d.config.jobs.requeue_exit_hold = numbers(text)?),
    honoured!("OverTimeLimit", |d, text| d.config.jobs.over_time_limit = minutes(text)?),
    honoured!("EnforcePartLimits", |d, text| d.config.jobs.enforce_partition_limits = choice(text, ENFORCEMENT)?),
    honoured!("DisableRootJobs", |d, text| d.config.jobs.disable_root_jobs = flag(text)?),
    honoured!("SlurmdTimeout", |d, text| d.config.health.timeout = seconds(text)?),
    honoured!("ReturnToService", |d, text| d.config.health.return_to_service = choice(text, RETURN)?),
    honoured!("FastSchedule", |d, text| d.config.health.trust_configuration |= within(text, 0, 2)? == 2),
    honoured!("KillWait", |d, text| d.config.launch.kill_wait = seconds(text)?),
    honoured!("JobFileAppend", |d, text| d.config.launch.append_output = flag(text)?),
    honoured!("TmpFS", |d, text| d.config.launch.tmp_fs = text.into()),
    honoured!("PropagateResourceLimits", |d, text| d.config.launch.propagate_limits = limits(text, true)?),
    honoured!("PropagateResourceLimitsExcept", |d, text| d.config.launch.propagate_limits = limits(text, false)?),
    honoured!("AccountingStoreJobComment", |d, text| d.config.store_flags.comment |= flag(text)?),
    honoured!("Prolog", |d, text| d.config.hooks.prolog.push(d.beside_the_file(text))),
    honoured!("Epilog", |d, text| d.config.hooks.epilog.push(d.beside_the_file(text))),
    honoured!("PrologSlurmctld", |d, text| d.config.hooks.controller_prolog.push(d.beside_the_file(text))),
    honoured!("EpilogSlurmctld", |d, text| d.config.hooks.controller_epilog.push(d.beside_the_file(text))),
    honoured!("PrologEpilogTimeout", |d, text| d.config.hooks.time_limit = hook_time_limit(text)?),
    honoured!("TaskProlog", |d, text| d.config.hooks.task_prolog = Some(d.beside_the_file(text))),
    honoured!("TaskEpilog", |d, text| d.config.hooks.task_epilog = Some(d.beside_the_file(text))),
    honoured!("HealthCheckProgram", |d, text| d.config.hooks.health_check.program =
        Some(d.beside_the_file(text).into())),
    honoured!("HealthCheckInterval", |d, text| d.config.hooks.health_check.interval =
        Seconds(number::<u32>(text)?.into())),
    honoured!("SrunProlog", |d, text| d.config.steps.srun_prolog = Some(text.into())),
    honoured!("SrunEpilog", |d, text| d.config.steps.srun_epilog = Some(text.into())),
    honoured!("MpiDefault", |d, text| d.config.steps.mpi = mpi(text)?),
    honoured!("InteractiveStepOptions", |d, text| d.config.steps.interactive_options = text.into()),
    honoured!("KillOnBadExit", |d, text| d.config.steps.kill_on_bad_exit =
        flag(text).or_else(|_| number(text).map(|n: u32| n > 0))?),
    honoured!("WaitTime", |d, text| d.config.steps.wait_time = seconds(text)?),
    honoured!("MaxTasksPerNode", |d, text| d.config.steps.max_tasks_per_node = within(text, 1, 65_533)?),
    honoured!("MaxStepCount", |d, text| d.config.jobs.max_steps = within(text, 1, u32::MAX)?),
    options("HealthCheckNodeState", of::HEALTH_CHECK),
    options("BcastParameters", of::BCAST),
    options("SelectType", of::SELECT_TYPE),
    options("SelectTypeParameters", of::SELECT),
    options("SchedulerType", of::SCHEDULER_TYPE),
    options("SchedulerParameters", of::SCHEDULER),
    options("PriorityType", of::PRIORITY_TYPE),
    options("PriorityFlags", priority::FLAGS),
    honoured!("PriorityWeightAge", |d, text| priority::weigh(d, PriorityFactor::Age, text)?),
    honoured!("PriorityWeightAssoc", |d, text| priority::weigh(d, PriorityFactor::Association, text)?),
    honoured!("PriorityWeightFairshare", |d, text| priority::weigh(d, PriorityFactor::FairShare, text)?),
    honoured!("PriorityWeightJobSize", |d, text| priority::weigh(d, PriorityFactor::JobSize, text)?),
    honoured!("PriorityWeightPartition", |d, text| priority::weigh(d, PriorityFactor::Partition, text)?),
    honoured!("PriorityWeightQOS", |d, text| priority::weigh(d, PriorityFactor::Qos, text)?),
    honoured!("PriorityWeightTRES", |d, text| priority::weigh_resources(d, text)?),
    honoured!("PriorityFavorSmall", |d, text| d.config.priority.favor_small = flag(text)?),
    honoured!("PriorityMaxAge", |d, text| d.config.priority.max_age = priority::length(text)?),
    honoured!("PriorityCalcPeriod", |d, text| d.config.priority.calc_period = priority::period(text)?),
    honoured!("PriorityDecayHalfLife", |d, text| d.config.priority.half_life = priority::length(text)?),
    honoured!("PriorityUsageResetPeriod", |d, text| d.config.priority.reset = choice(text, priority::RESETS)?),
    honoured!("FairShareDampeningFactor", |d, text| d.config.priority.dampening = within(text, 1, u16::MAX.into())?),
    options("DependencyParameters", of::DEPENDENCY),
    options("TaskPlugin", of::TASK_PLUGIN),
    options("TaskPluginParam", of::TASK),
    options("LaunchParameters", of::LAUNCH),
    options("SlurmdParameters", of::NODE_DAEMON),
    options("SlurmctldParameters", of::CONTROLLER),
    options("AuthInfo", of::AUTH),
    options("AccountingStoreFlags", of::STORE),
    options("JobAcctGatherParams", of::GATHER),
    options("PrologFlags", of::PROLOG),
    options("ProctrackType", of::PROCESS_TRACKING),
    not_needed("AuthType CredType HashPlugin TLSType TLSParameters CertmgrType CertmgrParameters", TRANSPORT),
    not_needed("CommunicationParameters MessageTimeout TCPTimeout TreeWidth EioTimeout EpilogMsgTime", TRANSPORT),
    not_needed("BatchStartTimeout SlurmctldTimeout KeepAliveTime", TRANSPORT),
    not_needed("AccountingStorageType AccountingStorageHost AccountingStorageBackupHost MaxDBDMsgs", ACCOUNTING),
    not_needed("AccountingStoragePort AccountingStorageUser AccountingStoragePass", ACCOUNTING),
    not_needed("AccountingStorageParameters AccountingStorageLoc", ACCOUNTING),
    not_needed(
        "PurgeEventAfter PurgeResvAfter PurgeSuspendAfter PurgeTXNAfter PurgeUsageAfter",
        "the history has no such records",
    ),
    not_needed("SlurmctldPidFile SlurmctldLogFile SlurmctldDebug SlurmctldSyslogDebug DebugFlags", FOREGROUND),
    not_needed("SlurmdPidFile SlurmdLogFile SlurmdDebug SlurmdSyslogDebug LogTimeFormat", FOREGROUND),
    not_needed("SlurmSchedLogFile SlurmSchedLogLevel", FOREGROUND),
    not_needed("JobAcctGatherType JobAcctGatherFrequency", MEASURED),
    not_needed("SlurmdUser", "a daemon runs as whoever starts it"),
    not_needed("PluginDir PrEpPlugins PrEpParameters DataParserParameters", "sluice has no plug-ins"),
    not_needed("GroupUpdateForce GroupUpdateTime", "there is no cache of groups to refresh"),
    not_needed("MaxNodeCount", "there is no table of nodes to size"),
    not_needed("CompleteWait", "a job's resources are reused as soon as its processes are gone"),
    not_needed("GetEnvTimeout", "a job always carries its environment with it"),
    not_needed(
        "CacheGroups CheckpointType ChosLoc CoreSpecPlugin CryptoType DefaultStorageHost DefaultStorageLoc
         DefaultStoragePass DefaultStoragePort DefaultStorageType DefaultStorageUser ExtSensorsFreq ExtSensorsType
         JobCheckpointDir JobCredentialPrivateKey JobCredentialPublicCertificate LaunchType Layouts MemLimitEnforce
         MsgAggregationParams PowerParameters PowerPlugin RoutePlugin SallocDefaultCommand SbcastParameters
         SchedulerAuth SchedulerPort SchedulerRootFilter SlurmctldPlugstack SlurmdPlugstack",
        REMOVED,
    ),
    not_needed("PriorityParameters PrioritySiteFactorParameters", "sluice has no plug-ins"),
    not_needed("SchedulerTimeSlice", "jobs do not take turns"),
    not_needed("SrunPortRange", "srun connects to the nodes, and listens on no port"),
    not_needed("InactiveLimit", "the job of a killed srun or salloc is freed after 30 seconds"),
    not_needed("BcastExclude", "it only tunes send_libs"),
    not_needed("UnkillableStepTimeout", "a job is completing until its last process is gone"),
    not_needed("JobCompHost JobCompLoc JobCompParams JobCompPass JobCompPort JobCompUser", "it only tunes JobCompType"),
    not_needed("MCSParameters", "it only tunes MCSPlugin"),
    not_needed("SwitchParameters", "it only tunes SwitchType"),
    not_needed("TopologyParam", "it only tunes TopologyPlugin"),
    not_needed("AuthAltParameters", "it only tunes AuthAltTypes"),
    not_needed(
        "ResumeRate ResumeTimeout SuspendRate SuspendTime SuspendTimeout SuspendExcNodes SuspendExcParts
         SuspendExcStates",
        "it only tunes SuspendProgram and ResumeProgram",
    ),
    warned("PrioritySiteFactorPlugin", "a job's site factor stays as it was set").unless("site_factor/none"),
    warned("MpiParams", "no ports are reserved, and Hydra's variables are set"),
    warned("X11Parameters", X11),
    warned("SuspendProgram ResumeProgram ResumeFailProgram RebootProgram", POWER),
    warned("UnkillableStepProgram ResvProlog ResvEpilog", "the program is not run"),
    warned("SlurmctldPrimaryOnProg SlurmctldPrimaryOffProg", "the program is not run"),
    warned("AcctGatherNodeFreq", NO_GATHERING).unless("0"),
    warned("AcctGatherEnergyType", NO_GATHERING).unless("acct_gather_energy/none"),
    warned("AcctGatherFilesystemType", NO_GATHERING).unless("acct_gather_filesystem/none"),
    warned("AcctGatherProfileType", NO_GATHERING).unless("acct_gather_profile/none"),
    warned("AcctGatherInterconnectType AcctGatherInfinibandType", NO_GATHERING)
        .unless("acct_gather_interconnect/none acct_gather_infiniband/none"),
    warned("JobCompType AccountingStorageExternalHost", "ended jobs are recorded for sacct only")
        .unless("jobcomp/none"),
    warned("TopologyPlugin", "nodes are chosen without regard to the network").unless("topology/default topology/none"),
    warned("BurstBufferType", "no job can ask for a burst buffer").unless("burst_buffer/none"),
    warned("AuthAltTypes", "tokens are neither issued nor accepted"),
    warned("FederationParameters", "a cluster stands alone"),
    warned("ScronParameters", "there is no scrontab"),
    warned("TrackWCKey", "there are no default or enforced WCKeys").unless("no 0"),
    warned("CpuFreqDef CpuFreqGovernors GpuFreqDef", "clock rates are left as they are"),
    warned("NodeFeaturesPlugins", "nodes have the features in slurm.conf, and are not rebooted to change them"),
    warned("PropagatePrioProcess", "a job's processes have the nice value of the node's daemon").unless("0"),
    warned("AllowSpecResourcesUsage", "no job gets the cores that are kept for the system").unless("no 0"),
    warned("ReconfigFlags", "it does not change what scontrol reconfigure keeps"),
    warned("MaxJobId", "job ids keep rising").unless("67043328"),
    refused("ArchiveJobs ArchiveSteps", "what is purged would be gone, not archived").unless("no 0"),
    refused("CliFilterPlugins", "jobs would be accepted without the site's rules"),
    refused("PlugStackConfig", "jobs would run without the SPANK plug-ins"),
    refused("JobContainerType", "jobs would share /tmp and /dev/shm").unless("job_container/none"),
    refused("MCSPlugin", "jobs of different groups would share nodes").unless("mcs/none"),
    refused("SwitchType", "jobs would get no network resources of their own").unless("switch/none"),
    refused("UsePAM", "jobs would run without PAM's limits").unless("0 no"),
    refused("VSizeFactor", "virtual memory would not be limited").unless("0"),
];

const ENFORCEMENT: &[(&str, EnforcePartLimits)] = &[
    ("NO false 0", EnforcePartLimits::No),
    ("ANY yes true 1", EnforcePartLimits::Any),
    ("ALL", EnforcePartLimits::All),
];

const RETURN: &[(&str, ReturnToService)] =
    &[("0", ReturnToService::Never), ("1", ReturnToService::IfOnlySilent), ("2", ReturnToService::Always)];

/// `name` or `name(address)`, or several with commas between.
fn controllers(text: &str) -> Parsed<Vec<ControllerHost>> {
    let host = |item: &str| {
        let (name, address) = item.strip_suffix(')').and_then(|item| item.split_once('(')).unwrap_or((item, item));
        if [name, address].iter().any(|part| part.is_empty() || part.contains(['(', ')'])) {
            return Err("expected NAME or NAME(ADDRESS)".into());
        }
        Ok(ControllerHost { name: name.into(), address: address.into() })
    };
    value::items(text).map(host).collect()
}

fn database(text: &str) -> Parsed<Option<String>> {
    let Some((_, rest)) = text.split_once("://").filter(|(scheme, _)| value::is_one_of(scheme, "postgresql postgres"))
    else {
        return choice(text, &[("sqlite", ())])
            .map(|()| None)
            .map_err(|_| "expected sqlite, or postgresql://USER@HOST/DATABASE".into());
    };
    if rest.split_once('@').is_some_and(|(user, _)| user.contains(':')) || rest.contains("password=") {
        return Err(
            "every user can read this file: put the password into the one that StateStorePasswordFile names".into()
        );
    }
    Ok(Some(format!("postgresql://{rest}")))
}

/// Slurm shows "no limit" as 65534, and files that were written from that say so too.
fn hook_time_limit(text: &str) -> Parsed<Option<Seconds>> {
    Ok(value::count_if_any(text)?.filter(|limit| *limit != 65_534).map(|limit| Seconds(limit.into())))
}

fn mpi(text: &str) -> Parsed<Option<String>> {
    match text.strip_prefix("mpi/").unwrap_or(text).to_ascii_lowercase() {
        name if value::is_one_of(&name, "none openmpi") => Ok(None),
        name if name == "pmi2" || name.starts_with("pmix") => Ok(Some(name)),
        _ => Err("expected one of none, pmi2, pmix".into()),
    }
}

fn first_port(text: &str) -> Parsed<u16> {
    let port = numbers(text).ok().and_then(|ports| u16::try_from(*ports.first()?).ok()).filter(|port| *port > 0);
    port.ok_or_else(|| "expected a port from 1 to 65535".into())
}

/// The other resources in the list are tracked in any case, or do not exist here.
fn tracked_gres(text: &str) -> Parsed<Vec<Gres>> {
    tracked(text, "gres").map(|label| value::explained(format!("{label}:0").parse())).collect()
}

fn tracked<'a>(text: &'a str, wanted: &str) -> impl Iterator<Item = &'a str> {
    let classed = value::items(text).filter_map(|item| item.split_once('/'));
    classed.filter(|(class, _)| value::is_one_of(class, wanted)).map(|(_, label)| label).sorted().dedup()
}

fn exempt_time(text: &str) -> Parsed<Seconds> {
    if text == "-1" { Ok(Seconds(0)) } else { value::explained(duration::parse_seconds(text)) }
}

/// The resource limits that are in the list, or those that are not.
fn limits(text: &str, listed: bool) -> Parsed<Vec<String>> {
    let all = Config::default().launch.propagate_limits;
    let named = value::list(&text.to_ascii_uppercase().replace("RLIMIT_", ""));
    if let Some(unknown) = named.iter().find(|name| !all.contains(name) && !value::is_one_of(name, "ALL NONE")) {
        return Err(format!("{unknown} is not ALL, NONE or one of {}", all.join(", ")));
    }
    Ok(all.into_iter().filter(|limit| named.iter().any(|name| name == limit || name == "ALL") == listed).collect())
}
