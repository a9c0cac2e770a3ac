//! Inside a job its variables stand for options. This decides which of them still count for a step.

use crate::console::Console;
use crate::request::choices::{Choices, is_variable};
use crate::request::table::{GresKey, Key, Place, Shape, Step};

pub fn sift(choices: &mut Choices, console: &mut Console) {
    note_larger_tasks(choices, console);
    let sees_all = choices.has(Step::ExternalLauncher) || choices.has(Step::Interactive);
    let no_gres = choices.word(GresKey::Gres).is_some_and(|list| list.eq_ignore_ascii_case("none"));
    let asks = |key: Key| choices.has_option(key);
    let (gres, gpus) = (asks(GresKey::Gres.into()), asks(GresKey::Gpus.into()));
    let counts_by_node = asks(Shape::Nodes.into()) && choices.has(Shape::TasksPerNode);
    let rivals_tasks_per_gpu = asks(Shape::TasksPerNode.into()) || asks(GresKey::GpusPerTask.into()) || no_gres;
    let (tasks_per_gpu, interactive) = (asks(Shape::TasksPerGpu.into()), choices.has(Step::Interactive));
    let packs = choices.word(Place::Distribution).is_some_and(|how| packs(&how));
    choices.retain(|given| match given.key {
        Key::Shape(Shape::Nodes | Shape::Tasks) | Key::Place(_) if interactive => false,
        Key::Shape(Shape::Nodes | Shape::Tasks) if sees_all => true,
        Key::Shape(_) | Key::Gres(_) if sees_all => false,
        _ if !is_variable(given) => true,
        Key::Shape(Shape::Nodes) => !packs,
        Key::Shape(Shape::Tasks) => !counts_by_node,
        Key::Shape(Shape::TasksPerNode) => !tasks_per_gpu,
        Key::Shape(Shape::TasksPerGpu) => !rivals_tasks_per_gpu,
        Key::Shape(Shape::MemPerGpu | Shape::CpusPerGpu) | Key::Gres(GresKey::TresBind | GresKey::TresPerTask) => {
            !no_gres
        }
        Key::Gres(GresKey::GpusPerNode | GresKey::GpusPerSocket) => !gres && !gpus,
        Key::Gres(GresKey::Gpus) => !gres,
        // The job's list of hosts is not handed down with it.
        Key::Place(Place::Distribution) => given.word() != "arbitrary" || std::env::var_os("SLURM_HOSTFILE").is_some(),
        _ => true,
    });
}

pub fn packs(distribution: &str) -> bool {
    distribution.rsplit(',').next().is_some_and(|last| last.eq_ignore_ascii_case("pack"))
}

fn note_larger_tasks(choices: &Choices, console: &mut Console) {
    let uses = choices.iter().filter(|given| given.key == Shape::CpusPerTask.into());
    let cpus = |inherited| uses.clone().rfind(|given| is_variable(given) == inherited)?.word().parse::<u32>().ok();
    if let Some((step, job)) = cpus(false).zip(cpus(true)).filter(|(step, job)| step > job) {
        console.info(format_args!(
            "Job step's --cpus-per-task value exceeds that of job ({step} > {job}). Job step may never run."
        ));
    }
}
