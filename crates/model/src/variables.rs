//! The variables that describe a job, which a batch script, `salloc`'s command and `srun`'s tasks all get.

use itertools::Itertools;

use crate::text::hostlist;
use crate::{Allocation, Job, Memory, NodeShare};

pub type Variable = (&'static str, String);

/// These make MPI launchers go through `srun`. They yield to values that the user has set.
pub const LAUNCHER_DEFAULTS: [(&str, &str); 6] = [
    ("HYDRA_BOOTSTRAP", "slurm"),
    ("HYDRA_LAUNCHER_EXTRA_ARGS", "--external-launcher"),
    ("I_MPI_HYDRA_BOOTSTRAP", "slurm"),
    ("I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS", "--external-launcher"),
    ("OMPI_MCA_plm_slurm_args", "--external-launcher"),
    ("PRTE_MCA_plm_slurm_args", "--external-launcher"),
];

/// Both of the below.
pub fn of_allocation(job: &Job, cluster: &str) -> Vec<Variable> {
    [of_record(job, cluster), of_size(job)].concat()
}

/// Which job it is, and where.
pub fn of_record(job: &Job, cluster: &str) -> Vec<Variable> {
    let (request, given) = (&job.request, job.allocation.as_deref());
    let nodes = given.map(|given| hostlist::fold(given.node_names()));
    those_set([
        ("SLURM_CLUSTER_NAME", Some(cluster.into())),
        ("SLURM_JOB_ID", Some(job.id.to_string())),
        ("SLURM_JOBID", Some(job.id.to_string())),
        ("SLURM_JOB_NAME", Some(request.name.clone())),
        ("SLURM_JOB_ACCOUNT", request.account.clone()),
        ("SLURM_JOB_QOS", request.qos.clone().or(Some(crate::DEFAULT_QOS.into()))),
        ("SLURM_JOB_LICENSES", request.licenses.clone()),
        ("SLURM_JOB_RESERVATION", request.reservation.clone()),
        ("SLURM_JOB_PARTITION", given.map(|given| given.partition.clone())),
        ("SLURM_JOB_NODELIST", nodes.clone()),
        ("SLURM_NODELIST", nodes),
        ("SLURM_JOB_NUM_NODES", given.map(|given| given.nodes.len().to_string())),
        ("SLURM_JOB_CPUS_PER_NODE", given.map(|given| with_repeats(given.nodes.iter().map(|share| share.cpus)))),
    ])
}

/// The shape that its steps inherit.
pub fn of_size(job: &Job) -> Vec<Variable> {
    let Some(Allocation { nodes, .. }) = job.allocation.as_deref() else { return Vec::new() };
    let asked = &job.request.resources;
    let counts_tasks = asked.tasks.or(asked.tasks_per_node).or(asked.tasks_per_gpu).is_some();
    // A job that names no number of tasks is told how many would fit.
    let room = |share: &NodeShare| (share.cpus / job.needs.cpus_per_task.max(1)).max(1);
    let tasks = nodes.iter().map(|share| if counts_tasks { share.tasks } else { room(share) });
    let total = counts_tasks.then(|| tasks.clone().map(u64::from).sum::<u64>().to_string());
    let gres = asked.gres_per_task.iter().map(|gres| format!("gres/{}={}", gres.label(), gres.count));
    let per_task = asked.cpus_per_task.map(|cpus| format!("cpu={cpus}")).into_iter().chain(gres).join(",");
    let memory = match job.needs.memory {
        Some(Memory::PerCpu(amount)) if amount.0 > 0 => Some(("SLURM_MEM_PER_CPU", amount.0.to_string())),
        Some(Memory::PerNode(amount)) if amount.0 > 0 => Some(("SLURM_MEM_PER_NODE", amount.0.to_string())),
        _ => None,
    };
    let shape = those_set([
        ("SLURM_NNODES", Some(nodes.len().to_string())),
        ("SLURM_TASKS_PER_NODE", Some(with_repeats(tasks))),
        ("SLURM_NTASKS", total.clone()),
        ("SLURM_NPROCS", total),
        ("SLURM_CPUS_PER_TASK", asked.cpus_per_task.map(|cpus| cpus.to_string())),
        ("SLURM_TRES_PER_TASK", Some(per_task).filter(|text| !text.is_empty())),
    ]);
    shape.into_iter().chain(memory).collect()
}

/// `4(x2),1`.
pub fn with_repeats(counts: impl Iterator<Item = u32>) -> String {
    let run = |(times, count)| if times > 1 { format!("{count}(x{times})") } else { format!("{count}") };
    counts.dedup_with_count().map(run).join(",")
}

fn those_set<const N: usize>(variables: [(&'static str, Option<String>); N]) -> Vec<Variable> {
    variables.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}
