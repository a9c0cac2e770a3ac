//! What a step used, as the `Max*`, `Ave*` and `TRESUsage*` fields write it.
//!
//! A step is measured as a whole, so its largest, smallest, mean and total are one figure, that of task 0 on its first node.
//! Energy and virtual memory are not measured, and are zero.

use itertools::Itertools;
use sluice_model::text::duration;
use sluice_model::text::memory::{self, Unit, Units};
use sluice_model::{Seconds, Usage};

use super::row::Row;
use super::table::Cell;

const TAKEN_IN: &[&str] = &["cpu", "energy", "fs/disk", "mem", "pages", "vmem"];
const GIVEN_OUT: &[&str] = &["energy", "fs/disk"];

pub fn total_micros(usage: &Usage) -> u64 {
    usage.user_micros.saturating_add(usage.system_micros)
}

fn cpu_seconds(usage: &Usage) -> String {
    duration::long(Seconds(total_micros(usage) / 1_000_000))
}

/// Always in megabytes, whatever `--units` says.
fn disk(bytes: u64) -> String {
    memory::write_scaled(bytes as f64, Unit::One, Units::Fixed(Unit::M))
}

pub fn cpu(row: &Row) -> Cell {
    row.of_usage(cpu_seconds)
}

pub fn memory(row: &Row) -> Cell {
    row.of_usage(|usage| row.scaled(usage.peak_memory_bytes))
}

pub fn pages(row: &Row) -> Cell {
    row.of_usage(|usage| row.scaled(usage.major_faults))
}

pub fn read(row: &Row) -> Cell {
    row.of_usage(|usage| disk(usage.read_bytes))
}

pub fn written(row: &Row) -> Cell {
    row.of_usage(|usage| disk(usage.written_bytes))
}

pub fn unmeasured(row: &Row) -> Cell {
    row.of_usage(|_| "0")
}

pub fn energy(row: &Row) -> Cell {
    (row.step.is_some() || row.job.started.is_none()).then_some("0").into()
}

fn first_node<'a>(row: &Row<'a>) -> &'a str {
    row.step.and_then(|step| step.nodes.first().copied()).unwrap_or_default()
}

pub fn node(row: &Row) -> Cell {
    row.of_usage(|_| first_node(row))
}

pub fn task(row: &Row) -> Cell {
    row.of_usage(|_| 0_u32)
}

pub fn taken_in(row: &Row) -> Cell {
    row.of_usage(|usage| {
        let [disk, memory, pages] =
            [usage.read_bytes, usage.peak_memory_bytes, usage.major_faults].map(|n| row.scaled(n));
        format!("cpu={},energy=0,fs/disk={disk},mem={memory},pages={pages},vmem=0", cpu_seconds(usage))
    })
}

pub fn given_out(row: &Row) -> Cell {
    row.of_usage(|usage| format!("energy=0,fs/disk={}", row.scaled(usage.written_bytes)))
}

pub fn nodes_in(row: &Row) -> Cell {
    nodes(row, TAKEN_IN)
}

pub fn nodes_out(row: &Row) -> Cell {
    nodes(row, GIVEN_OUT)
}

pub fn tasks_in(row: &Row) -> Cell {
    tasks(row, TAKEN_IN)
}

pub fn tasks_out(row: &Row) -> Cell {
    tasks(row, GIVEN_OUT)
}

fn nodes(row: &Row, resources: &[&str]) -> Cell {
    row.of_usage(|_| resources.iter().map(|name| format!("{name}={}", first_node(row))).join(","))
}

/// Energy belongs to a node, not to a task.
fn tasks(row: &Row, resources: &[&str]) -> Cell {
    row.of_usage(|_| resources.iter().filter(|&&name| name != "energy").map(|name| format!("{name}=0")).join(","))
}
