//! Whether the amounts of a resource for the job, each node, each socket and each task agree with one another.

use itertools::Itertools;
use sluice_model::{GPU, Gres, Memory, NodeRange, ResourceRequest, SHARD};

use super::gres::invalid;
use crate::failure::Failure;

/// One name and type. Zero stands for an amount that was not given.
struct Amounts {
    job: u64,
    node: u64,
    socket: u64,
    task: u64,
}

pub fn check(request: &ResourceRequest) -> Result<(), Failure> {
    let lists = [&request.gres_per_job, &request.gres_per_node, &request.gres_per_socket, &request.gres_per_task];
    let wanted = lists.into_iter().flatten().filter(|gres| gres.count > 0);
    let kinds = wanted.map(|gres| (gres.name.as_str(), gres.kind.as_deref())).sorted().dedup().collect_vec();
    let refusal = |line: String| Failure::error(line).followed_by(invalid());
    for &(name, kind) in &kinds {
        let amount = |list: &Vec<Gres>| {
            let same = list.iter().filter(|gres| gres.name == name && gres.kind.as_deref() == kind);
            same.map(|gres| gres.count).max().unwrap_or(0)
        };
        let [job, node, socket, task] = lists.map(amount);
        Amounts { job, node, socket, task }.check(request).map_err(refusal)?;
    }
    if kinds.iter().tuple_windows().any(|(first, next)| first.0 == next.0 && first.1.is_none()) {
        return Err(Failure::error("Invalid GRES specification (with and without type identification)"));
    }
    let has = |wanted: &str| kinds.iter().any(|&(name, _)| name == wanted);
    match has(GPU) {
        true if has(SHARD) => Err(invalid().note("a job has either whole GPUs or shards")),
        true => Ok(()),
        false => check_without_gpus(request).map_err(refusal),
    }
}

fn check_without_gpus(request: &ResourceRequest) -> Result<(), String> {
    let lacking =
        |what: &str, amount: u64| Err(format!("Requested {what}=gres/gpu:{amount} but did not request any GPU."));
    match (request.tasks_per_gpu, request.cpus_per_gpu, request.memory) {
        (Some(each), ..) => match request.tasks {
            Some(tasks) if !tasks.is_multiple_of(each) => {
                Err("Failed to validate job spec, -n/--ntasks has to be a multiple of --ntasks-per-gpu.".into())
            }
            None if request.nodes.is_none() => Err("gres_job_state_validate: --ntasks-per-tres needs either a GRES \
                                                    GPU specification or a node/ntask specification"
                .into()),
            _ => Ok(()),
        },
        (None, Some(cpus), _) => lacking("cpus_per_tres", cpus.into()),
        (None, None, Some(Memory::PerGpu(each))) => lacking("mem_per_tres", each.0),
        _ => Ok(()),
    }
}

/// How many times `part` goes into `whole`, if both were given.
fn parts(whole: u64, part: u64, if_uneven: &str) -> Result<Option<u64>, String> {
    match (whole, part) {
        (0, _) | (_, 0) => Ok(None),
        _ if whole.is_multiple_of(part) => Ok(Some(whole / part)),
        _ => Err(format!("Failed to validate job spec, {if_uneven}")),
    }
}

fn must_equal(implied: Option<u64>, asked: Option<u64>, based_on: &str) -> Result<(), String> {
    match implied.zip(asked) {
        Some((implied, asked)) if implied != asked => Err(format!("Failed to validate job spec. Based on {based_on}.")),
        _ => Ok(()),
    }
}

impl Amounts {
    fn check(&self, request: &ResourceRequest) -> Result<(), String> {
        if self.job > 0 && self.job < self.node.max(self.socket).max(self.task) {
            return Err("Failed to ensure --gpus >= --gres=gpu/--gpus-per-node >= --gpus-per-socket".into());
        }
        if (self.node > 0 && self.node < self.socket.max(self.task)) || (self.socket > 0 && self.socket < self.task) {
            return Err("Failed to ensure --gpus >= --gpus-per-task".into());
        }
        if self.socket > 0 && request.sockets_per_node.is_none() {
            return Err("--gpus-per-socket option requires --sockets-per-node specification".into());
        }
        self.check_nodes(request)?;
        must_equal(
            parts(self.node, self.socket, "--gres=gpu/--gpus-per-node not multiple of --gpus-per-socket.")?,
            request.sockets_per_node.map(u64::from),
            "--gres=gpu/--gpus-per-node and --gpus-per-socket required number of sockets differ from --sockets-per-node",
        )?;
        self.check_tasks(request)
    }

    fn check_nodes(&self, request: &ResourceRequest) -> Result<(), String> {
        let for_tasks = request.tasks.zip(request.tasks_per_node).map_or(1, |(tasks, each)| tasks.div_ceil(each));
        let named = u32::try_from(request.required_nodes.len()).unwrap_or(u32::MAX);
        let NodeRange { min, max } = request.nodes.unwrap_or(NodeRange { min: for_tasks.max(named), max: u32::MAX });
        match parts(self.job, self.node, "--gpus is not multiple of --gres=gpu/--gpus-per-node")? {
            Some(nodes) if !(min.into()..=max.into()).contains(&nodes) => Err(format!(
                "Failed to validate job spec. Based on --gpu and --gres=gpu/--gpus-per-node required nodes ({nodes}) \
                 doesn't fall between min_nodes ({min}) and max_nodes ({max}) boundaries."
            )),
            _ if self.job > 0 && self.job < u64::from(min) => Err("Failed to validate job spec, --gpus < -N".into()),
            _ => Ok(()),
        }
    }

    fn check_tasks(&self, request: &ResourceRequest) -> Result<(), String> {
        let fixed_nodes = request.nodes.filter(|nodes| nodes.min == nodes.max).map(|nodes| u64::from(nodes.min));
        // Slurm assumes one task a node only for a request that does not mention CPUs.
        let per_node = request.tasks_per_node.or(request.cpus_per_task.is_none().then_some(1));
        let by_nodes = fixed_nodes.zip(per_node).map(|(nodes, tasks)| nodes * u64::from(tasks));
        let tasks = request.tasks.map(u64::from).or(by_nodes);
        if self.task > 0 && self.job == 0 && tasks.is_none() {
            return Err("Failed to validate job spec. --gpus-per-task or --tres-per-task used without either --gpus \
                        or -n/--ntasks is not allowed."
                .into());
        }
        must_equal(
            parts(self.job, self.task, "--gpus not multiple of --gpus-per-task")?,
            tasks,
            "--gpus and --gpus-per-task number of requested tasks differ from -n/--ntasks",
        )?;
        must_equal(
            self.node.checked_div(self.task).filter(|&tasks| tasks > 0),
            request.tasks_per_node.map(u64::from),
            "--gres=gpu/--gpus-per-node and --gpus-per-task requested number of tasks per node differ from \
             --ntasks-per-node",
        )?;
        must_equal(
            parts(self.socket, self.task, "--gpus-per-socket not multiple of --gpus-per-task.")?,
            request.tasks_per_socket.map(u64::from),
            "--gpus-per-socket and --gpus-per-task requested number of tasks per sockets differ from \
             --ntasks-per-socket",
        )
    }
}
