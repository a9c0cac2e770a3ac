//! A job's request, worked back from what Slurm has made of it.
//!
//! Slurm fills in defaults and estimates, and does not mark them. A value that equals its default is taken for it.

use sluice_model::config::Config;
use sluice_model::text::{licenses, memory};
use sluice_model::{
    GPU, JobKind, JobRequest, LaunchRequest, Memory, Mib, NodeRange, Origin, OverSubscribe, PartitionConfig,
    ResourceRequest, Setting, SettingOrigin, Sharing, TimeLimit, Tres,
};
use std::sync::Arc;

use crate::record::Record;

/// Jobs that agree in this are taken to agree in what only `scontrol show job` tells.
pub(crate) fn likeness<'a>(row: &Record<'a>) -> [&'a str; 7] {
    ["UserID", "Name", "Partition", "TimeLimit", "tres-alloc", "NumTasks", "MaxNodes"].map(|key| row.text(key))
}

/// The fields of `scontrol show job` that follow the job's name, which is known and may look like anything.
pub(crate) fn details<'a>(text: &'a str, name: &str) -> Option<Record<'a>> {
    let (_, named) = text.split_once("JobName=")?;
    Some(Record::of_words(named.strip_prefix(name)?))
}

pub(crate) fn request(row: &Record, details: Option<&Record>, config: &Config) -> JobRequest {
    let partitions = row.strings("Partition");
    let partition = config.partitions.iter().find(|known| Some(&known.name) == partitions.first());
    let (tres, time_limit) = (row.tres("tres-alloc"), row.parsed::<TimeLimit>("TimeLimit"));
    let mut resources = resources(row, details, &tres, partition);
    resources.memory = asked_memory(row, details, &tres, default_memory(partition, config));
    let mut origins = origins(&resources, time_limit, partition);
    // After a requeue the begin time is Slurm's own doing.
    let begin = SettingOrigin { setting: Setting::Begin, origin: Origin::Slurm };
    origins.extend(row.count("RestartCnt").is_none().then_some(begin));
    JobRequest {
        name: row.text("Name").into(),
        partitions,
        origins: origins.into(),
        resources: Arc::new(resources),
        time_limit,
        time_min: details.and_then(|details| details.parsed("TimeMin")),
        deadline: row.time("Deadline"),
        nice: row.parsed("Nice").unwrap_or(0),
        reservation: row.string("Reservation"),
        account: row.get("Account").map(str::to_lowercase),
        qos: row.get("QOS").map(str::to_lowercase),
        requeue: Some(row.count("Requeue").is_some()),
        kind: if row.text("BatchFlag") == "0" { JobKind::Detached } else { JobKind::Batch },
        licenses: row.string("Licenses"),
        launch: LaunchRequest { work_dir: row.text("WorkDir").into(), ..LaunchRequest::default() },
        ..JobRequest::default()
    }
}

pub(crate) fn origins(
    resources: &ResourceRequest,
    time_limit: Option<TimeLimit>,
    partition: Option<&PartitionConfig>,
) -> Vec<SettingOrigin> {
    let default_time = partition.and_then(|partition| partition.default_time);
    let time = if time_limit == default_time { Origin::PartitionDefault("DefaultTime".into()) } else { Origin::Slurm };
    let others = [Setting::Cpus, Setting::Nodes, Setting::Gres].into_iter();
    let others = others.chain(resources.memory.map(|_| Setting::Memory)).map(|setting| (setting, Origin::Slurm));
    others.chain([(Setting::Time, time)]).map(|(setting, origin)| SettingOrigin { setting, origin }).collect()
}

pub(crate) fn default_memory(partition: Option<&PartitionConfig>, config: &Config) -> Option<Memory> {
    partition.and_then(|partition| partition.default_memory).or(config.jobs.default_memory)
}

fn resources(
    row: &Record,
    details: Option<&Record>,
    tres: &Tres,
    partition: Option<&PartitionConfig>,
) -> ResourceRequest {
    let (tasks_per_node, gres_per_task) = (row.count("NTPerNode"), row.gres("tres-per-task"));
    let tasks = row.count("NumTasks").unwrap_or(1);
    let nodes = node_range(row, details, tres, tasks);
    let implied_tasks = nodes.map_or(1, |nodes| nodes.min).saturating_mul(tasks_per_node.unwrap_or(1));
    let cpus_per_gpu = per_gpu(row, "cpus-per-tres").and_then(|cpus| cpus.try_into().ok());
    let cpus_per_task = row.count("cpus-per-task").unwrap_or(1);
    let implied_cpus = cpus_per_task.saturating_mul(tasks_per_node.unwrap_or(1));
    let shown = partition.map(|partition| (partition.oversubscribe, partition.exclusive_user));
    ResourceRequest {
        nodes,
        tasks: Some(tasks).filter(|&tasks| tasks != implied_tasks || !gres_per_task.is_empty()),
        tasks_per_node,
        tasks_per_core: row.count("NTPerCore"),
        tasks_per_socket: row.count("NTPerSocket"),
        cpus_per_task: Some(cpus_per_task).filter(|&cpus| cpus > 1 && cpus_per_gpu.is_none()),
        cpus_per_gpu,
        min_cpus_per_node: row.count("MinCpus").filter(|&cpus| cpus > implied_cpus),
        tmp_disk: row.get("MinTmpDisk").and_then(|size| memory::parse(size).ok()).filter(|size| size.0 > 0),
        gres_per_job: row.gres("tres-per-job"),
        gres_per_node: row.gres("tres-per-node"),
        gres_per_socket: row.gres("tres-per-socket"),
        gres_per_task,
        sockets_per_node: row.count("Sockets"),
        cores_per_socket: row.count("Cores"),
        threads_per_core: row.count("Threads"),
        constraint: row.string("Feature"),
        prefer: row.string("Prefer"),
        required_nodes: row.hosts("ReqNodes"),
        excluded_nodes: details.map(|details| details.hosts("ExcNodeList")).unwrap_or_default(),
        // What the partition imposes is shown as the job's own.
        sharing: match (row.text("OverSubscribe"), shown) {
            ("NO", Some((OverSubscribe::Exclusive, _))) | ("USER", Some((_, true))) => Sharing::Default,
            ("NO", _) => Sharing::Exclusive,
            ("USER", _) => Sharing::User,
            ("YES", _) => Sharing::Willing,
            _ => Sharing::Default,
        },
        contiguous: row.count("Contiguous").is_some(),
        licenses: row.get("Licenses").and_then(|list| licenses::parse(list).ok()).unwrap_or_default(),
        ..ResourceRequest::default()
    }
}

/// The totals count the nodes that were asked for, or one. `NumNodes` may be an estimate.
fn node_range(row: &Record, details: Option<&Record>, tres: &Tres, tasks: u32) -> Option<NodeRange> {
    let (asked, most) = (tres.nodes.max(1), row.count("MaxNodes").unwrap_or(1));
    let is_spread = || row.hosts("SchedNodes").len() > most.max(asked) as usize;
    let is_estimate = match details.map(|details| details.text("NumNodes")) {
        Some(shown) if asked == 1 && !shown.contains('-') => true,
        _ => row.count("NumNodes").is_some_and(|least| least > asked && most >= least) || is_spread(),
    };
    // Where nothing tells `-n6` from `-N1 -n6`, one node is the reading that promises less.
    let is_moot = most == 1 && tasks == 1 && row.get("tres-per-job").is_none();
    (!is_estimate && !is_moot).then_some(NodeRange { min: asked, max: most.max(asked) })
}

/// Slurm shows `-n6` as it does `-N1 -n6`.
pub(crate) fn may_spread(row: &Record) -> bool {
    row.text("MaxNodes") == "1" && (row.count("NumTasks") > Some(1) || row.get("tres-per-job").is_some())
}

/// Whether a command line and its script's `#SBATCH` lines leave the number of nodes open. Doubt counts as no.
pub(crate) fn names_no_nodes(line: &str, directives: Option<&str>) -> bool {
    let is_wrapped = line.split_whitespace().any(|word| word.starts_with("--wrap"));
    let is_count = |word: &str| match word.strip_prefix("--") {
        Some(long) => long.split('=').next() == Some("nodes"),
        None => word.starts_with('-') && word.contains('N') || word.contains("nodes="),
    };
    let directives = directives.or(is_wrapped.then_some("")).filter(|_| !line.trim().is_empty());
    directives.is_some_and(|directives| !line.split_whitespace().chain(directives.split_whitespace()).any(is_count))
}

/// Only what was asked for has the prefix: a partition's default is shown as a bare `gpu:2`.
fn per_gpu(row: &Record, key: &str) -> Option<u64> {
    let asked = row.gres(key).into_iter().filter(|_| row.text(key).starts_with("gres"));
    asked.into_iter().find(|gres| gres.name == GPU).map(|gres| gres.count)
}

/// Absent for the default.
fn asked_memory(row: &Record, details: Option<&Record>, tres: &Tres, default: Option<Memory>) -> Option<Memory> {
    if let Some(each) = per_gpu(row, "mem-per-tres") {
        return Some(Memory::PerGpu(Mib(each)));
    }
    let size = |record: &Record, key| memory::parse(record.get(key)?).ok();
    let (cpus, nodes) = (tres.cpus.max(1), tres.nodes.max(1));
    let is_default = |amount: Mib| matches!(default, Some(Memory::PerCpu(each)) if each == amount);
    let asked = match size(row, "MinMemory")? {
        // Slurm 24.11 shows a partition's default for each GPU here, whatever was asked for, so only the total tells.
        _ if row.get("mem-per-tres").is_some() => {
            let by_gpus = row
                .gres("mem-per-tres")
                .first()
                .zip(tres.gres.first())
                .map(|(each, gpus)| each.count.saturating_mul(gpus.count));
            let is_unasked = is_default(Mib(tres.memory.0 / u64::from(cpus))) || by_gpus == Some(tres.memory.0);
            return (!is_unasked).then_some(Memory::PerNode(Mib(tres.memory.0 / u64::from(nodes))));
        }
        each if details.is_some_and(|details| details.get("MinMemoryNode").is_some()) => Memory::PerNode(each),
        each if details.is_some_and(|details| details.get("MinMemoryCPU").is_some()) => Memory::PerCpu(each),
        each if each.0 > 0 && (each.times(nodes) != tres.memory || (cpus == nodes && is_default(each))) => {
            Memory::PerCpu(each)
        }
        each => Memory::PerNode(each),
    };
    Some(asked).filter(|&asked| asked != default.unwrap_or(Memory::PerNode(Mib(0))))
}
