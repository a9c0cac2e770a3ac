//! Which of a step's CPUs each of its tasks runs on.

use anyhow::{Result, ensure};
use itertools::Itertools;
use nix::unistd::Pid;
use std::collections::BTreeSet;
use std::rc::Rc;

use crate::host::Place;
use sluice_model::text::binding::{CpuBinding, CpuTarget};
use sluice_model::variables::Variable;

type Cpus = BTreeSet<u32>;
/// Tells which thread, core, socket or domain a CPU belongs to.
type Level = fn(&Place) -> u32;

#[derive(Clone)]
pub struct TaskBinding {
    /// Absent for a task that may use all of the step's.
    pub cpus: Option<Vec<u32>>,
    pub variables: Rc<[Variable]>,
    /// The kind of binding and the mask, if they are to be reported.
    verbose: Option<(&'static str, String)>,
}

impl TaskBinding {
    pub fn report(&self, node: &str, rank: u32, local: usize, task: Pid) -> Option<String> {
        let ((kind, mask), set) = (self.verbose.as_ref()?, if self.cpus.is_some() { " set" } else { "" });
        Some(format!("cpu-bind={kind:4} - {node}, task {rank:2} {local:2} [{task}]: mask {mask}{set}"))
    }
}

pub fn bind(asked: &CpuBinding, places: &[Place], tasks: usize, cpus_per_task: usize) -> Result<Vec<TaskBinding>> {
    let all: Cpus = places.iter().map(|place| place.cpu).collect();
    let chosen = (0..tasks).map(|task| cpus_of(&asked.target, places, task, tasks, cpus_per_task)).collect_vec();
    ensure!(
        chosen.iter().all(|cpus| !cpus.is_empty() && cpus.is_subset(&all)),
        "CPU binding outside of job step allocation, allocated CPUs are: {}.",
        mask(&all)
    );
    let (kind, name, list) = match &asked.target {
        CpuTarget::None => ("NONE", "none", String::new()),
        CpuTarget::DomainByRank => ("LDRANK", "rank_ldom", String::new()),
        CpuTarget::CpuMap(_) => ("MAP", "map_cpu:", asked.list_in_full()),
        CpuTarget::CpuMasks(_) => ("MASK", "mask_cpu:", asked.list_in_full()),
        CpuTarget::DomainMap(_) => ("LDMAP ", "map_ldom:", asked.list_in_full()),
        CpuTarget::DomainMasks(_) => ("LDMASK", "mask_ldom:", asked.list_in_full()),
        _ => ("MASK", "mask_cpu:", chosen.iter().map(mask).join(",")),
    };
    let verbosity = if asked.verbose { "verbose" } else { "quiet" };
    let variables: Rc<[Variable]> = Rc::new([
        ("SLURM_CPU_BIND", format!("{verbosity},{name}{list}")),
        ("SLURM_CPU_BIND_VERBOSE", verbosity.into()),
        ("SLURM_CPU_BIND_TYPE", name.into()),
        ("SLURM_CPU_BIND_LIST", list),
    ]);
    let binding = |cpus: Cpus| TaskBinding {
        verbose: asked.verbose.then(|| (kind, mask(&cpus))),
        cpus: (asked.target != CpuTarget::None).then(|| cpus.into_iter().collect()),
        variables: variables.clone(),
    };
    Ok(chosen.into_iter().map(binding).collect())
}

fn cpus_of(target: &CpuTarget, places: &[Place], task: usize, tasks: usize, width: usize) -> Cpus {
    let groups = |key: Level| places.iter().map(key).unique().collect_vec();
    let those =
        |wanted: &dyn Fn(&Place) -> bool| places.iter().filter(|place| wanted(place)).map(|place| place.cpu).collect();
    // The task's turn among equal groups: enough of them for its CPUs, or one for each CPU.
    let turn = |key: Level, one_each: bool| {
        let groups = groups(key);
        let count = if one_each { width } else { width.div_ceil(places.len() / groups.len()) };
        let own: Cpus =
            (0..count.min(groups.len())).map(|index| groups[(task * count + index) % groups.len()]).collect();
        those(&|place| own.contains(&key(place)))
    };
    let fills = |key| groups(key).len() == tasks * width;
    let [thread, core, socket, domain]: [Level; 4] =
        [|place| place.cpu, |place| place.core, |place| place.socket, |place| place.domain];
    match target {
        CpuTarget::Threads => turn(thread, true),
        CpuTarget::Cores => turn(core, groups(core).len() >= tasks * width),
        CpuTarget::Sockets => turn(socket, false),
        CpuTarget::Domains | CpuTarget::DomainByRank => turn(domain, false),
        CpuTarget::CpuMap(list) | CpuTarget::CpuMasks(list) => list.of_task(task).clone(),
        CpuTarget::DomainMap(list) | CpuTarget::DomainMasks(list) => {
            those(&|place| list.of_task(task).contains(&place.domain))
        }
        CpuTarget::Automatic => [thread, core, socket]
            .into_iter()
            .find(|&key| fills(key))
            .map_or_else(|| those(&|_| true), |key| turn(key, true)),
        CpuTarget::None => those(&|_| true),
    }
}

/// `0x1F`, of any length.
pub fn mask(numbers: &BTreeSet<u32>) -> String {
    let digit = |place: u32| numbers.range(place * 4..place * 4 + 4).map(|number| 1u32 << (number % 4)).sum::<u32>();
    let digits = (0..=numbers.last().map_or(0, |last| last / 4)).rev();
    format!("0x{}", digits.format_with("", |place, write| write(&format_args!("{:X}", digit(place)))))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// On two sockets of two cores of two threads, numbered in that order.
    fn masks(asked: &str, tasks: usize, width: usize) -> Result<String> {
        let places = (0..8).map(|cpu| Place { cpu, core: cpu / 2, socket: cpu / 4, domain: cpu / 4 }).collect_vec();
        let bound = bind(&format!("verbose,{asked}").parse()?, &places, tasks, width)?;
        Ok(bound.into_iter().map(|task| task.verbose.unwrap().1).join(" "))
    }

    #[test]
    fn tasks_that_fill_the_step_are_bound_unasked() {
        assert_eq!(masks("v", 2, 4).unwrap(), "0xF 0xF0");
        assert_eq!(masks("v", 4, 1).unwrap(), "0x3 0xC 0x30 0xC0");
        assert_eq!(masks("v", 2, 1).unwrap(), "0xF 0xF0");
        assert_eq!(masks("v", 3, 1).unwrap(), "0xFF 0xFF 0xFF");
    }

    #[test]
    fn each_form_picks_its_cpus() {
        assert_eq!(masks("threads", 2, 3).unwrap(), "0x7 0x38");
        assert_eq!(masks("cores", 2, 1).unwrap(), "0x3 0xC");
        assert_eq!(masks("cores", 2, 4).unwrap(), "0xF 0xF0");
        assert_eq!(masks("sockets", 3, 1).unwrap(), "0xF 0xF0 0xF");
        assert_eq!(masks("map_cpu:7,0", 3, 1).unwrap(), "0x80 0x1 0x80");
        assert_eq!(masks("map_ldom:1", 1, 1).unwrap(), "0xF0");
    }

    #[test]
    fn cpus_beyond_the_step_are_refused() {
        for asked in ["map_cpu:8", "map_cpu:4000000000", "mask_cpu:0", "mask_ldom:4"] {
            assert!(masks(asked, 1, 1).unwrap_err().to_string().ends_with("allocated CPUs are: 0xFF."), "{asked}");
        }
    }
}
