//! Each task's command, variables, files and bindings, from what the daemon and `srun` have said. No I/O.

use anyhow::{Context, Result, ensure};
use bstr::BString;
use itertools::Itertools;

use super::cpu_binding::{self, Crew, TaskBinding};
use super::gres_binding;
use crate::cgroup::Device;
use crate::plan::environment::{self, set};
use crate::plan::{Environment, Plan, StepPlan, Task, process_limits};
use crate::supervisor::job_log;
use sluice_model::text::binding::{CpuBinding, CpuTarget, gres_bindings};
use sluice_model::text::hostlist;
use sluice_model::text::pattern::{self, Expansion};
use sluice_model::variables::with_repeats;
use sluice_model::{StepId, StreamRoute, TaskLaunch};

/// What `SLURM_STEP_ID` holds in `salloc`'s shell.
const INTERACTIVE_STEP: u32 = 0xffff_fffa;
/// For what the tasks are started with, all together. The keeper holds it, outside the job's limits.
const MAX_RECIPE_BYTES: usize = 512 << 20;
/// What a variable or an argument takes besides its text.
const ENTRY_BYTES: usize = 48;

pub struct Recipe {
    pub rank: u32,
    pub task: Task,
    pub binding: Option<TaskBinding>,
    /// Those of the step's devices that are for other tasks.
    pub denied_devices: Vec<Device>,
    /// Lines for its standard error.
    pub notices: Vec<String>,
}

pub fn for_each_task(job: &Plan, plan: &StepPlan, launch: &TaskLaunch) -> Result<Vec<Recipe>> {
    ensure!(!plan.here().ranks.is_empty(), "the step has no task on {}", job.node);
    let shared = shared_variables(job, plan, launch);
    let bindings = cpu_bindings(plan, launch)?;
    // As in Slurm, a task that is alone on its node has all of the step's devices.
    let tres_bind = launch.tres_bind.as_deref().filter(|_| plan.here().ranks.len() > 1);
    let gres_bindings = tres_bind.map(gres_bindings).transpose()?.unwrap_or_default();
    let recipe = |(local, (&rank, mut environment)): (usize, (&u32, Environment))| {
        set(&mut environment, "SLURM_PROCID", rank);
        set(&mut environment, "SLURM_LOCALID", local);
        let binding = bindings.get(local).cloned();
        binding
            .iter()
            .flat_map(|binding| binding.variables.iter())
            .for_each(|(name, value)| set(&mut environment, name, value));
        let gres = gres_binding::of_task(&plan.gres, &gres_bindings, local);
        plan.gres.describe(&mut environment, &gres.units, gpu_variable(plan));
        let complaints = gres.complaints.iter().map(|text| job_log::line(&job.node, text).trim_end().to_owned());
        Ok(Recipe {
            rank,
            task: task(job, plan, launch, rank, environment)?,
            binding,
            denied_devices: plan.gres.devices_beyond(&gres.units),
            notices: complaints.chain(gres.reports).collect(),
        })
    };
    let mut total = 0;
    let counted = |recipe: Recipe| {
        total += bytes_of(&recipe.task);
        ensure!(total <= MAX_RECIPE_BYTES, "the tasks' environments and arguments exceed {MAX_RECIPE_BYTES} bytes");
        Ok(recipe)
    };
    let ranks = &plan.here().ranks;
    ranks
        .iter()
        .zip(std::iter::repeat_n(shared, ranks.len()))
        .enumerate()
        .map(recipe)
        .map_ok(counted)
        .map(Result::flatten)
        .collect()
}

fn bytes_of(task: &Task) -> usize {
    let variables = task.environment.iter().flat_map(|(name, value)| [name, value]);
    let paths = [&task.stdin, &task.stdout, &task.stderr].into_iter().flatten().chain([&task.work_dir]);
    let texts = variables.chain(&task.command).chain(paths).map(|text| text.len());
    texts.chain(task.limits.iter().map(|limit| limit.name.len())).map(|bytes| bytes + ENTRY_BYTES).sum()
}

fn gpu_variable(plan: &StepPlan) -> &'static str {
    if plan.step.id.step == StepId::Interactive { "SLURM_JOB_GPUS" } else { "SLURM_STEP_GPUS" }
}

/// One for each task, or none at all.
fn cpu_bindings(plan: &StepPlan, launch: &TaskLaunch) -> Result<Vec<TaskBinding>> {
    let Some(places) = plan.places.as_ref().filter(|_| plan.step.id.step != StepId::Interactive) else {
        return Ok(Vec::new());
    };
    let parse = |text: &Option<String>| text.as_deref().map_or(Ok(CpuBinding::default()), str::parse);
    let mut asked = parse(&launch.cpu_bind)?;
    asked.verbose |= plan.verbose_binding;
    if asked.target == CpuTarget::Automatic {
        asked.target = parse(&plan.cpu_bind)?.target;
    }
    let share = &plan.here().share;
    let one_thread_a_core = (share.cpus as usize) < share.cpu_ids.len();
    let places = places.iter().copied().dedup_by(|a, b| one_thread_a_core && a.core == b.core).collect_vec();
    let (tasks, cpus_per_task) = (plan.here().ranks.len(), plan.step.cpus_per_task.max(1) as usize);
    cpu_binding::bind(&asked, &places, Crew { tasks, cpus_per_task, sockets: plan.step.socket_distribution })
}

fn shared_variables(job: &Plan, plan: &StepPlan, launch: &TaskLaunch) -> Environment {
    let (step, here) = (&plan.step, plan.here());
    let given = environment::parse(&launch.environment);
    // `srun -J` names the step, and its tasks see that name.
    let name = given.get_key_value(b"SLURM_JOB_NAME".as_slice()).map(|(key, name)| (key.clone(), name.clone()));
    let mut environment = environment::combine(given, &job.variables);
    environment.extend(name);
    let mut set_all = |names: &[&str], value: &dyn std::fmt::Display| {
        names.iter().for_each(|name| set(&mut environment, name, value))
    };
    let tasks_per_node = with_repeats(step.nodes.iter().map(|node| node.share.tasks));
    set_all(
        &["SLURM_STEP_ID", "SLURM_STEPID"],
        &if let StepId::Numbered(number) = step.id.step { number } else { INTERACTIVE_STEP },
    );
    set_all(&["SLURM_STEP_NODELIST"], &hostlist::fold(step.node_names()));
    set_all(&["SLURM_STEP_NUM_NODES"], &step.nodes.len());
    set_all(&["SLURM_STEP_NUM_TASKS"], &step.tasks());
    set_all(&["SLURM_STEP_TASKS_PER_NODE"], &tasks_per_node);
    set_all(&["SLURM_NODEID"], &plan.node_index);
    set_all(&["SLURM_GTIDS"], &here.ranks.iter().join(","));
    set_all(&["SLURM_CPUS_ON_NODE"], &here.share.cpus);
    set_all(&["SLURM_LAUNCH_NODE_IPADDR", "SLURM_SRUN_COMM_HOST"], &launch.launch_address);
    // The steps that are started from `salloc`'s shell inherit the job's shape, not the shell's.
    if step.id.step != StepId::Interactive && !launch.preserve_size {
        set_all(&["SLURM_NNODES"], &step.nodes.len());
        set_all(&["SLURM_NTASKS", "SLURM_NPROCS"], &step.tasks());
        set_all(&["SLURM_TASKS_PER_NODE"], &tasks_per_node);
    }
    environment
}

fn task(job: &Plan, plan: &StepPlan, launch: &TaskLaunch, rank: u32, environment: Environment) -> Result<Task> {
    let command = match launch.programs.is_empty() {
        true => Some(&launch.command),
        false => launch.programs.get(rank as usize).map(|program| &program.command),
    };
    let command =
        command.filter(|command| !command.is_empty()).context("No executable program specified for this task")?;
    let expansion =
        Expansion::InStep { step: plan.step.id.step, host: &job.host, node_index: plan.node_index as u32, rank };
    let file = |route: &StreamRoute| -> Option<BString> {
        let StreamRoute::File(name) = route else { return None };
        launch.streams.terminal.is_none().then(|| pattern::from_folder(&launch.work_dir, name, &job.job, expansion))
    };
    Ok(Task {
        command: command.clone(),
        hooks: job.task_hooks.with_users(&environment),
        environment,
        login: false,
        work_dir: launch.work_dir.clone(),
        stdin: file(&launch.streams.input),
        stdout: file(&launch.streams.output),
        stderr: file(&launch.streams.error),
        append: launch.streams.append.unwrap_or(plan.append_output),
        umask: launch.umask,
        limits: process_limits(&launch.limits, [&launch.propagate, &plan.propagate_limits], plan.here().share.memory),
    })
}
