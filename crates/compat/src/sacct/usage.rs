//! What a step used, as the `Max*`, `Min*`, `Ave*` and `TRESUsage*` fields write it.
//!
//! A step is measured on each node as a whole, so a task counts with an equal part of its node's figure.
//! Energy and virtual memory are not measured, and are zero.

use itertools::Itertools;
use sluice_model::text::duration;
use sluice_model::text::memory::{self, Unit, Units};
use sluice_model::{Seconds, Usage};
use std::cmp::Reverse;

use super::row::Row;
use super::run::Measured;
use super::table::Cell;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Resource {
    Cpu,
    Energy,
    #[strum(to_string = "fs/disk")]
    Read,
    #[strum(to_string = "fs/disk")]
    Written,
    #[strum(to_string = "gres/gpumem")]
    GpuMemory,
    #[strum(to_string = "gres/gpuutil")]
    GpuPercent,
    Mem,
    Pages,
    Vmem,
}

/// Over a step's tasks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Figure {
    Max,
    Min,
    Ave,
    Total,
}

pub const IN: &[Resource] = &[
    Resource::Cpu,
    Resource::Energy,
    Resource::Read,
    Resource::GpuMemory,
    Resource::GpuPercent,
    Resource::Mem,
    Resource::Pages,
    Resource::Vmem,
];
pub const OUT: &[Resource] = &[Resource::Energy, Resource::Written];

pub fn total_micros(usage: &Usage) -> u64 {
    usage.user_micros.saturating_add(usage.system_micros)
}

impl Resource {
    fn used(self, usage: &Usage) -> u64 {
        match self {
            Resource::Cpu => total_micros(usage),
            Resource::Read => usage.read_bytes,
            Resource::Written => usage.written_bytes,
            Resource::Mem => usage.peak_memory_bytes,
            Resource::GpuMemory => usage.peak_gpu_memory_bytes.unwrap_or(0),
            Resource::GpuPercent => usage.gpu_percent.unwrap_or(0).into(),
            Resource::Pages => usage.major_faults,
            Resource::Energy | Resource::Vmem => 0,
        }
    }

    /// A figure of the GPUs is listed only where the driver gave it.
    fn is_known(self, nodes: &[Measured]) -> bool {
        match self {
            Resource::GpuMemory => nodes.iter().any(|node| node.usage.peak_gpu_memory_bytes.is_some()),
            Resource::GpuPercent => nodes.iter().any(|node| node.usage.gpu_percent.is_some()),
            _ => true,
        }
    }

    fn per_task(self, node: &Measured) -> u64 {
        self.used(&node.usage) / u64::from(node.tasks.max(1))
    }

    /// The first node with the largest or the smallest figure.
    fn extreme<'m, 'a>(self, nodes: &'m [Measured<'a>], figure: Figure) -> Option<&'m Measured<'a>> {
        match figure {
            Figure::Min => nodes.iter().min_by_key(|node| self.per_task(node)),
            _ => nodes.iter().min_by_key(|node| Reverse(self.per_task(node))),
        }
    }

    fn amount(self, nodes: &[Measured], figure: Figure) -> Option<u64> {
        let total = nodes.iter().map(|node| self.used(&node.usage)).reduce(u64::saturating_add)?;
        let amount = match figure {
            Figure::Total => total,
            Figure::Ave => total / nodes.iter().map(|node| u64::from(node.tasks)).sum::<u64>().max(1),
            Figure::Max | Figure::Min => self.per_task(self.extreme(nodes, figure)?),
        };
        // Tools expect memory to have a unit, which only a whole number of kibibytes gets.
        Some(if matches!(self, Resource::Mem | Resource::GpuMemory) { amount - amount % 1024 } else { amount })
    }

    fn written(self, row: &Row, figure: Figure) -> Option<String> {
        let amount = self.amount(measured(row), figure)?;
        Some(match self {
            Resource::Cpu => duration::long(Seconds(amount / 1_000_000)),
            Resource::GpuPercent => amount.to_string(),
            _ => row.scaled(amount),
        })
    }
}

fn measured<'a>(row: &Row<'a>) -> &'a [Measured<'a>] {
    row.step.map_or(&[], |step| &step.measured)
}

pub fn amount(row: &Row, resource: Resource, figure: Figure) -> Cell {
    resource.written(row, figure).into()
}

/// In megabytes, whatever `--units` says.
pub fn disk(row: &Row, resource: Resource, figure: Figure) -> Cell {
    let write = |bytes| memory::write_scaled(bytes as f64, Unit::One, Units::Fixed(Unit::M));
    resource.amount(measured(row), figure).map(write).into()
}

pub fn node(row: &Row, resource: Resource, figure: Figure) -> Cell {
    resource.extreme(measured(row), figure).map(|node| node.node).into()
}

pub fn task(row: &Row, resource: Resource, figure: Figure) -> Cell {
    resource.extreme(measured(row), figure).map(|node| node.first_rank).into()
}

pub fn amounts(row: &Row, resources: &[Resource], figure: Figure) -> Cell {
    list(row, resources, |resource| resource.written(row, figure))
}

pub fn nodes(row: &Row, resources: &[Resource], figure: Figure) -> Cell {
    list(row, resources, |resource| Some(resource.extreme(measured(row), figure)?.node))
}

/// Energy belongs to a node, not to a task.
pub fn tasks(row: &Row, resources: &[Resource], figure: Figure) -> Cell {
    let rank = |resource: Resource| Some(resource.extreme(measured(row), figure)?.first_rank);
    list(row, resources, |resource| rank(resource).filter(|_| resource != Resource::Energy))
}

fn list<T: std::fmt::Display>(row: &Row, resources: &[Resource], value: impl Fn(Resource) -> Option<T>) -> Cell {
    let known = resources.iter().filter(|resource| resource.is_known(measured(row)));
    known.filter_map(|&resource| Some(format!("{resource}={}", value(resource)?))).join(",").into()
}

/// Slurm has no figure for a job that ran no step.
pub fn energy(row: &Row) -> Cell {
    let has_figure = row.job.derived_exit.is_some() && !row.job.is_live();
    (row.step.is_some() || row.job.started.is_none() || has_figure).then_some("0").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_counts_with_an_equal_part_of_its_node() {
        let node = |node, first_rank, tasks, kib: u64| {
            let usage = Usage { peak_memory_bytes: kib << 10, ..Usage::default() };
            Measured { node, first_rank, tasks, usage }
        };
        let nodes = [node("n1", 0, 3, 1000), node("n2", 3, 1, 600)];
        let kib = |figure| Resource::Mem.amount(&nodes, figure).map(|bytes| bytes as f64 / 1024.0);
        assert_eq!(
            [Figure::Max, Figure::Min, Figure::Ave, Figure::Total].map(kib),
            [600.0, 333.0, 400.0, 1600.0].map(Some)
        );
        assert_eq!(Resource::Mem.extreme(&nodes, Figure::Max).map(|node| node.first_rank), Some(3));
        assert_eq!(Resource::Mem.amount(&[], Figure::Total), None);
    }
}
