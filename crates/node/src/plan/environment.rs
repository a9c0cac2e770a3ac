//! The variables that tell a batch script about its job.

use bstr::{BString, ByteSlice};
use itertools::Itertools;
use std::collections::BTreeMap;
use std::fmt::Display;
use std::os::unix::ffi::OsStrExt;

use sluice_model::config::Config;
use sluice_model::text::hostlist;
use sluice_model::{Allocation, Job, Memory, NodeShare, ResourceRequest};

pub type Environment = BTreeMap<BString, BString>;

/// Set unless the submitter has a value of their own. Most make MPI launchers go through `srun`.
const DEFAULTS: [(&str, &str); 8] = [
    ("HYDRA_BOOTSTRAP", "slurm"),
    ("HYDRA_LAUNCHER_EXTRA_ARGS", "--external-launcher"),
    ("I_MPI_HYDRA_BOOTSTRAP", "slurm"),
    ("I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS", "--external-launcher"),
    ("OMPI_MCA_plm_slurm_args", "--external-launcher"),
    ("PRTE_MCA_plm_slurm_args", "--external-launcher"),
    ("SLURM_OOM_KILL_STEP", "0"),
    ("SLURM_PRIO_PROCESS", "0"),
];

/// How the names begin that describe a submitting job's size or step. `SLURM_ARRAY_TASK_*` are not among
/// them: scripts count on a task's number reaching the jobs that it submits.
const OF_SUBMITTING_JOB: [&str; 12] = [
    "SLURM_CPU_BIND",
    "SLURM_CPUS_PER_TASK",
    "SLURM_JOB_ACCOUNT",
    "SLURM_JOB_RESERVATION",
    "SLURM_LAUNCH_NODE_IPADDR",
    "SLURM_MEM_PER_CPU",
    "SLURM_MEM_PER_NODE",
    "SLURM_NPROCS",
    "SLURM_RESTART_COUNT",
    "SLURM_SRUN_COMM_",
    "SLURM_STEP",
    "SLURM_TRES_PER_TASK",
];

/// Reads `NAME=value` entries that each end in a NUL.
pub fn parse(block: &[u8]) -> Environment {
    let entries = block.split_str("\0").filter_map(|entry| entry.split_once_str("="));
    entries.filter(|(name, _)| !name.is_empty()).map(|(name, value)| (name.into(), value.into())).collect()
}

pub(super) fn set(environment: &mut Environment, name: &str, value: impl Display) {
    environment.insert(name.into(), value.to_string().into());
}

pub(super) fn unset(environment: &mut Environment, name: &str) {
    environment.remove(name.as_bytes());
}

pub(super) fn describe_job(environment: &mut Environment, config: &Config, job: &Job, given: &Allocation, node: &str) {
    if environment.contains_key(b"SLURM_JOB_ID".as_slice()) {
        environment.retain(|name, _| !OF_SUBMITTING_JOB.iter().any(|start| name.starts_with_str(start)));
        unset(environment, "SLURM_NTASKS");
    }
    for (name, value) in DEFAULTS {
        environment.entry(name.into()).or_insert_with(|| value.into());
    }
    if config.path.is_file() {
        environment.insert("SLURM_CONF".into(), config.path.as_os_str().as_bytes().into());
    }
    set(environment, "SLURM_CLUSTER_NAME", &config.cluster_name);
    describe_record(environment, job);
    describe_array(environment, job);
    describe_size(environment, job, given);
    describe_place(environment, given, node);
}

fn describe_record(environment: &mut Environment, job: &Job) {
    let request = &job.request;
    let variables = [
        ("ENVIRONMENT", Some("BATCH".into())),
        ("SLURM_JOB_ID", Some(job.id.to_string())),
        ("SLURM_JOBID", Some(job.id.to_string())),
        ("SLURM_JOB_NAME", Some(request.name.clone())),
        ("SLURM_JOB_USER", Some(job.owner.user.clone())),
        ("SLURM_JOB_UID", Some(job.owner.uid.to_string())),
        ("SLURM_JOB_GID", Some(job.owner.gid.to_string())),
        ("SLURM_JOB_ACCOUNT", request.account.clone()),
        ("SLURM_JOB_QOS", request.qos.clone().or(Some("normal".into()))),
        ("SLURM_JOB_RESERVATION", request.reservation.clone()),
        ("SLURM_JOB_START_TIME", job.started.map(|time| time.0.to_string())),
        ("SLURM_JOB_END_TIME", job.limit_reached_at().map(|time| time.0.to_string())),
        ("SLURM_RESTART_COUNT", (job.attempt.0 > 0).then(|| job.attempt.to_string())),
    ];
    environment.extend(variables.into_iter().filter_map(|(name, value)| Some((name.into(), value?.into()))));
}

fn describe_array(environment: &mut Environment, job: &Job) {
    let (Some(array), Some(task)) = (&job.array, job.task()) else {
        return unset(environment, "SLURM_ARRAY_JOB_ID");
    };
    set(environment, "SLURM_ARRAY_JOB_ID", array.id);
    set(environment, "SLURM_ARRAY_TASK_ID", task);
    set(environment, "SLURM_ARRAY_TASK_COUNT", array.extent.count);
    set(environment, "SLURM_ARRAY_TASK_MIN", array.extent.min);
    set(environment, "SLURM_ARRAY_TASK_MAX", array.extent.max);
    set(environment, "SLURM_ARRAY_TASK_STEP", array.extent.step);
}

fn describe_size(environment: &mut Environment, job: &Job, given: &Allocation) {
    let asked = &job.request.resources;
    let counts_tasks = asked.tasks.or(asked.tasks_per_node).or(asked.tasks_per_gpu).is_some();
    let tasks = |share: &NodeShare| if counts_tasks { share.tasks } else { room_for_tasks(share, asked) };
    set(environment, "SLURM_TASKS_PER_NODE", with_repeats(given.nodes.iter().map(tasks)));
    set(environment, "SLURM_JOB_CPUS_PER_NODE", with_repeats(given.nodes.iter().map(|share| share.cpus)));
    if counts_tasks {
        let total: u64 = given.nodes.iter().map(|share| u64::from(share.tasks)).sum();
        set(environment, "SLURM_NTASKS", total);
        set(environment, "SLURM_NPROCS", total);
    }
    if let Some(cpus) = asked.cpus_per_task {
        set(environment, "SLURM_CPUS_PER_TASK", cpus);
    }
    let gres = asked.gres_per_task.iter().map(|gres| format!("gres/{}={}", gres.label(), gres.count));
    let per_task = asked.cpus_per_task.map(|cpus| format!("cpu={cpus}")).into_iter().chain(gres).join(",");
    if !per_task.is_empty() {
        set(environment, "SLURM_TRES_PER_TASK", per_task);
    }
    match job.needs.memory {
        Some(Memory::PerCpu(amount)) if amount.0 > 0 => set(environment, "SLURM_MEM_PER_CPU", amount.0),
        Some(Memory::PerNode(amount)) if amount.0 > 0 => set(environment, "SLURM_MEM_PER_NODE", amount.0),
        _ => {}
    }
}

/// A job that names no number of tasks is told how many would fit.
fn room_for_tasks(share: &NodeShare, asked: &ResourceRequest) -> u32 {
    (share.cpus / asked.cpus_per_task.unwrap_or(1).max(1)).max(1)
}

fn describe_place(environment: &mut Environment, given: &Allocation, node: &str) {
    let mut set_all = |names: &[&str], value: &dyn Display| names.iter().for_each(|name| set(environment, name, value));
    set_all(&["SLURM_JOB_PARTITION"], &given.partition);
    set_all(&["SLURM_JOB_NODELIST", "SLURM_NODELIST"], &hostlist::fold(given.node_names()));
    set_all(&["SLURM_JOB_NUM_NODES", "SLURM_NNODES"], &given.nodes.len());
    set_all(
        &["SLURM_CPUS_ON_NODE"],
        &given.nodes.iter().find(|share| share.node == node).map_or(0, |share| share.cpus),
    );
    set_all(&["SLURMD_NODENAME", "HOSTNAME", "SLURM_TOPOLOGY_ADDR"], &node);
    set_all(&["SLURM_TOPOLOGY_ADDR_PATTERN"], &"node");
    set_all(&["SLURM_PROCID", "SLURM_LOCALID", "SLURM_NODEID", "SLURM_GTIDS"], &0);
}

/// `4(x2),1`.
fn with_repeats(counts: impl Iterator<Item = u32>) -> String {
    let run = |(times, count)| if times > 1 { format!("{count}(x{times})") } else { format!("{count}") };
    counts.dedup_with_count().map(run).join(",")
}

#[cfg(test)]
mod tests {
    use super::*;
    use sluice_model::{JobId, JobRequest};

    fn described(inherited: &str, resources: ResourceRequest, cpus: &[u32]) -> impl Fn(&str) -> Option<String> + use<> {
        let share =
            |(index, &cpus)| NodeShare { node: format!("n{}", index + 1), cpus, tasks: 1, ..Default::default() };
        let given = Allocation { nodes: cpus.iter().enumerate().map(share).collect(), ..Default::default() };
        let request = JobRequest { resources: resources.into(), ..Default::default() };
        let job = Job { id: JobId(9), request: request.into(), ..Default::default() };
        let mut environment = parse(inherited.replace(' ', "\0").as_bytes());
        describe_job(&mut environment, &Config::default(), &job, &given, "n1");
        move |name| environment.get(name.as_bytes()).map(BString::to_string)
    }

    #[test]
    fn a_job_without_a_task_count_is_told_how_many_fit() {
        let value = described("", ResourceRequest { cpus_per_task: Some(3), ..Default::default() }, &[8, 8, 3]);
        assert_eq!(value("SLURM_JOB_CPUS_PER_NODE").unwrap(), "8(x2),3");
        assert_eq!(value("SLURM_TASKS_PER_NODE").unwrap(), "2(x2),1");
        assert_eq!(value("SLURM_TRES_PER_TASK").unwrap(), "cpu=3");
        assert_eq!(value("SLURM_NTASKS"), None);
    }

    #[test]
    fn the_size_of_a_submitting_job_is_dropped_but_a_value_set_by_hand_is_not() {
        let inherited = "SLURM_NTASKS=7 SLURM_STEP_ID=3 SLURM_NTASKS_PER_NODE=1 SLURM_ARRAY_TASK_ID=4";
        let names = ["SLURM_NTASKS", "SLURM_STEP_ID", "SLURM_NTASKS_PER_NODE", "SLURM_ARRAY_TASK_ID"];
        let nested = described(&format!("{inherited} SLURM_JOB_ID=5"), ResourceRequest::default(), &[1]);
        assert_eq!(names.map(|name| nested(name).is_some()), [false, false, true, true]);
        assert_eq!(nested("SLURM_JOB_ID").unwrap(), "9");
        assert_eq!(described(inherited, ResourceRequest::default(), &[1])("SLURM_NTASKS").unwrap(), "7");
    }

    #[test]
    fn values_arrive_whole_and_malformed_entries_are_skipped() {
        let parsed = parse(b"BASH_FUNC_f%%=() { a=\xff\n}\0junk\0=x\0\0");
        assert_eq!(parsed, Environment::from([("BASH_FUNC_f%%".into(), b"() { a=\xff\n}".into())]));
    }
}
