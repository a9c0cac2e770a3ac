//! Counts of nodes, tasks and CPUs, and memory.

use sluice_model::{Memory, NodeRange, ResourceRequest};
use std::io::Write;

use super::choices::Choices;
use super::table::{Key, Shape};
use super::values::{self, count, size};
use crate::{console::Console, failure::Failure, options::Given};

const HINTS: &str = "\
--hint takes one or more of:
    compute_bound   one thread of every core
    memory_bound    one thread of one core in each socket
    nomultithread   one thread of each core that the job gets
    multithread     every thread of each core that the job gets
";

pub fn set(request: &mut ResourceRequest, key: Shape, given: &Given<Key>) -> Result<(), Failure> {
    match key {
        Shape::Nodes => {
            let parsed = values::node_counts(&given.word());
            let (range, counts) = parsed.map_err(|line| values::misuse(given, line, "expected 2, 1-4 or 2,4,8"))?;
            (request.nodes, request.node_counts) = (Some(range), counts);
        }
        Shape::Tasks => request.tasks = Some(count(given)?),
        Shape::TasksPerNode => request.tasks_per_node = Some(count(given)?),
        Shape::TasksPerSocket => request.tasks_per_socket = Some(count(given)?),
        Shape::TasksPerCore => request.tasks_per_core = Some(count(given)?),
        Shape::TasksPerGpu => request.tasks_per_gpu = Some(count(given)?),
        Shape::CpusPerTask => request.cpus_per_task = Some(count(given)?),
        Shape::CpusPerGpu => request.cpus_per_gpu = Some(count(given)?),
        Shape::MinCpus => request.min_cpus_per_node = Some(count(given)?),
        Shape::Sockets => request.sockets_per_node = Some(count(given)?),
        Shape::Cores => request.cores_per_socket = Some(count(given)?),
        Shape::Threads => request.threads_per_core = Some(count(given)?),
        Shape::Topology => set_topology(request, given)?,
        Shape::Mem => request.memory = Some(Memory::PerNode(size(given)?)),
        Shape::MemPerCpu => request.memory = Some(Memory::PerCpu(size(given)?)),
        Shape::MemPerGpu => request.memory = Some(Memory::PerGpu(size(given)?)),
        Shape::Tmp => request.tmp_disk = Some(size(given)?),
        Shape::Overcommit => request.overcommit = true,
        // Only the last one counts, and it overrides options after it too: see `settle`.
        Shape::Hint => {}
    }
    Ok(())
}

fn set_topology(request: &mut ResourceRequest, given: &Given<Key>) -> Result<(), Failure> {
    let levels = [
        (&mut request.sockets_per_node, "first arg of -B"),
        (&mut request.cores_per_socket, "second arg of -B"),
        (&mut request.threads_per_core, "third arg of -B"),
    ];
    for ((level, what), text) in levels.into_iter().zip(given.word().split(':')) {
        let least = text.split_once('-').map_or(text, |(least, _)| least);
        if !matches!(text, "" | "*") {
            *level = Some(values::positive(given, least, what)?);
        }
    }
    Ok(())
}

/// Works out what the options imply together. The nodes that are asked for by name must be known by now.
pub fn settle(request: &mut ResourceRequest, choices: &Choices, console: &mut Console) -> Result<(), Failure> {
    for hint in choices.word(Shape::Hint).iter().flat_map(|hints| hints.split(',')) {
        apply_hint(request, hint, console)?;
    }
    if let (Some(tasks), Some(threads)) = (request.tasks_per_core, request.threads_per_core)
        && tasks > threads
    {
        let line = format!("--ntasks-per-core ({tasks}) can not be bigger than --threads-per-core ({threads})");
        return Err(Failure::error(line));
    }
    let named = u32::try_from(request.required_nodes.len()).ok().filter(|&count| count > 0);
    let nodes = request.nodes.map(|nodes| nodes.min).or(named).or(choices.has(Shape::Topology).then_some(1));
    match (request.tasks, nodes) {
        (Some(tasks), Some(nodes)) if tasks < nodes => {
            console.warning(format_args!("can't run {tasks} processes on {nodes} nodes, setting nnodes to {tasks}"));
            request.nodes = Some(NodeRange { min: tasks, max: tasks });
            request.node_counts.clear();
        }
        (None, Some(nodes))
            if request.tasks_per_node.is_none() && request.nodes.is_none_or(|range| range.max == nodes) =>
        {
            let levels = [request.sockets_per_node, request.cores_per_socket, request.threads_per_core];
            let threads = levels.into_iter().flatten().reduce(u32::saturating_mul);
            request.tasks = threads.map(|threads| threads.saturating_mul(nodes.max(1)));
        }
        _ => {}
    }
    Ok(())
}

fn apply_hint(request: &mut ResourceRequest, hint: &str, console: &mut Console) -> Result<(), Failure> {
    match hint.to_ascii_lowercase().as_str() {
        "compute_bound" => {
            (request.sockets_per_node, request.cores_per_socket, request.threads_per_core) = (None, None, Some(1));
        }
        "memory_bound" => (request.cores_per_socket, request.threads_per_core) = (Some(1), Some(1)),
        "nomultithread" => request.threads_per_core = Some(1),
        "multithread" => request.threads_per_core = None,
        "help" => {
            console.write_all(HINTS.as_bytes())?;
            return Err(Failure::silent(1));
        }
        _ => return Err(Failure::error(format_args!("unrecognized --hint argument \"{hint}\", see --hint=help"))),
    }
    Ok(())
}
