//! The variables that tell a batch script about its job.

use bstr::{BString, ByteSlice};
use std::collections::BTreeMap;
use std::fmt::Display;
use std::os::unix::ffi::OsStrExt;

use sluice_model::Job;
use sluice_model::config::Config;
use sluice_model::variables::{self, Variable};

pub type Environment = BTreeMap<BString, BString>;

/// Set unless the submitter has a value of their own.
const DEFAULTS: [(&str, &str); 2] = [("SLURM_OOM_KILL_STEP", "0"), ("SLURM_PRIO_PROCESS", "0")];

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

pub fn set(environment: &mut Environment, name: &str, value: impl Display) {
    environment.insert(name.into(), value.to_string().into());
}

pub(super) fn unset(environment: &mut Environment, name: &str) {
    environment.remove(name.as_bytes());
}

fn set_all(environment: &mut Environment, variables: impl IntoIterator<Item = Variable>) {
    environment.extend(variables.into_iter().map(|(name, value)| (name.into(), value.into())));
}

/// What the script and every task on this node are told alike.
pub(super) fn of_job(config: &Config, config_is_file: bool, job: &Job, node: &str) -> Environment {
    let mut environment = Environment::new();
    set_all(&mut environment, variables::of_record(job, &config.cluster_name));
    let own = [
        ("SLURM_JOB_USER", Some(job.owner.user.clone())),
        ("SLURM_JOB_UID", Some(job.owner.uid.to_string())),
        ("SLURM_JOB_GID", Some(job.owner.gid.to_string())),
        ("SLURM_JOB_START_TIME", job.started.map(|time| time.0.to_string())),
        ("SLURM_JOB_END_TIME", job.limit_reached_at().map(|time| time.0.to_string())),
        ("SLURM_RESTART_COUNT", (job.attempt.0 > 0).then(|| job.attempt.to_string())),
        ("SLURMD_NODENAME", Some(node.into())),
        ("SLURM_TOPOLOGY_ADDR", Some(node.into())),
        ("SLURM_TOPOLOGY_ADDR_PATTERN", Some("node".into())),
    ];
    set_all(&mut environment, own.into_iter().filter_map(|(name, value)| Some((name, value?))));
    if config_is_file {
        environment.insert("SLURM_CONF".into(), config.path.as_os_str().as_bytes().into());
    }
    environment
}

/// Lays the job's variables over a user's.
pub fn combine(mut environment: Environment, of_job: &Environment) -> Environment {
    for (name, value) in variables::LAUNCHER_DEFAULTS.into_iter().chain(DEFAULTS) {
        environment.entry(name.into()).or_insert_with(|| value.into());
    }
    environment.extend(of_job.clone());
    environment
}

pub(super) fn of_script(mut submitted: Environment, of_job: &Environment, job: &Job, node: &str) -> Environment {
    if submitted.contains_key(b"SLURM_JOB_ID".as_slice()) {
        submitted.retain(|name, _| !OF_SUBMITTING_JOB.iter().any(|start| name.starts_with_str(start)));
        unset(&mut submitted, "SLURM_NTASKS");
    }
    let mut environment = combine(submitted, of_job);
    set_all(&mut environment, variables::of_size(job));
    describe_array(&mut environment, job);
    let cpus = job.allocation.iter().flat_map(|given| &given.nodes).find(|share| share.node == node);
    set(&mut environment, "SLURM_CPUS_ON_NODE", cpus.map_or(0, |share| share.cpus));
    set(&mut environment, "ENVIRONMENT", "BATCH");
    set(&mut environment, "HOSTNAME", node);
    set_all(
        &mut environment,
        ["SLURM_PROCID", "SLURM_LOCALID", "SLURM_NODEID", "SLURM_GTIDS"].map(|name| (name, "0".into())),
    );
    environment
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

#[cfg(test)]
mod tests {
    use super::*;
    use sluice_model::{Allocation, JobId, JobRequest, Needs, NodeShare, ResourceRequest};

    fn described(inherited: &str, resources: ResourceRequest, cpus: &[u32]) -> impl Fn(&str) -> Option<String> + use<> {
        let share =
            |(index, &cpus)| NodeShare { node: format!("n{}", index + 1), cpus, tasks: 1, ..Default::default() };
        let given = Allocation { nodes: cpus.iter().enumerate().map(share).collect(), ..Default::default() };
        let needs = Needs { cpus_per_task: resources.cpus_per_task.unwrap_or(1), ..Default::default() }.into();
        let request = JobRequest { resources: resources.into(), ..Default::default() };
        let job =
            Job { id: JobId(9), needs, request: request.into(), allocation: Some(given.into()), ..Default::default() };
        let submitted = parse(inherited.replace(' ', "\0").as_bytes());
        let environment = of_script(submitted, &of_job(&Config::default(), false, &job, "n1"), &job, "n1");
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
