//! Which of a step's CPUs each of its tasks runs on.

use anyhow::{Result, ensure};
use itertools::Itertools;
use nix::unistd::Pid;
use std::collections::BTreeSet;
use std::rc::Rc;

use crate::host::Place;
use sluice_model::SocketDistribution;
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

/// A step's tasks on this node.
#[derive(Clone, Copy)]
pub struct Crew {
    pub tasks: usize,
    pub cpus_per_task: usize,
    pub sockets: SocketDistribution,
}

pub fn bind(asked: &CpuBinding, places: &[Place], crew: Crew) -> Result<Vec<TaskBinding>> {
    let all: Cpus = places.iter().map(|place| place.cpu).collect();
    let chosen = (0..crew.tasks).map(|task| cpus_of(&asked.target, places, task, crew)).collect_vec();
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

fn cpus_of(target: &CpuTarget, places: &[Place], task: usize, crew: Crew) -> Cpus {
    let Crew { tasks, cpus_per_task: width, sockets } = crew;
    let groups = |key: Level| places.iter().unique_by(|place| key(place)).collect_vec();
    let those =
        |wanted: &dyn Fn(&Place) -> bool| places.iter().filter(|place| wanted(place)).map(|place| place.cpu).collect();
    // The task's turn among equal groups: enough of them for its CPUs, or one for each CPU.
    let turn = |key: Level, one_each: bool| {
        let groups = groups(key);
        let count = if one_each { width } else { width.div_ceil(places.len() / groups.len()) };
        let groups = sockets.order(&groups, count, |place| place.socket);
        let own: Cpus =
            (0..count.min(groups.len())).map(|index| key(groups[(task * count + index) % groups.len()])).collect();
        those(&|place| own.contains(&key(place)))
    };
    let fills = |key| groups(key).len() == tasks * width;
    let [thread, core, socket, domain]: [Level; 4] =
        [|place| place.cpu, |place| place.core, |place| place.socket, |place| place.domain];
    match target {
        CpuTarget::Threads => turn(thread, true),
        CpuTarget::Cores => turn(core, groups(core).len() >= tasks * width),
        CpuTarget::Sockets => {
            let threads: Cpus = turn(thread, true);
            let own: Cpus = places.iter().filter(|place| threads.contains(&place.cpu)).map(socket).collect();
            those(&|place| own.contains(&place.socket))
        }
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
    fn masks(asked: &str, tasks: usize, cpus_per_task: usize) -> Result<String> {
        masks_of(asked, Crew { tasks, cpus_per_task, sockets: SocketDistribution::Cyclic })
    }

    fn masks_of(asked: &str, crew: Crew) -> Result<String> {
        let places = (0..8).map(|cpu| Place { cpu, core: cpu / 2, socket: cpu / 4, domain: cpu / 4 }).collect_vec();
        let bound = bind(&format!("verbose,{asked}").parse()?, &places, crew)?;
        Ok(bound.into_iter().map(|task| task.verbose.unwrap().1).join(" "))
    }

    #[test]
    fn tasks_that_fill_the_step_are_bound_unasked() {
        assert_eq!(masks("v", 2, 4).unwrap(), "0xF 0xF0");
        assert_eq!(masks("v", 4, 1).unwrap(), "0x3 0x30 0xC 0xC0");
        assert_eq!(masks("v", 2, 1).unwrap(), "0xF 0xF0");
        assert_eq!(masks("v", 3, 1).unwrap(), "0xFF 0xFF 0xFF");
    }

    #[test]
    fn each_form_picks_its_cpus() {
        assert_eq!(masks("threads", 2, 3).unwrap(), "0x7 0x70");
        assert_eq!(masks("cores", 2, 1).unwrap(), "0x3 0x30");
        assert_eq!(masks("cores", 2, 4).unwrap(), "0xF 0xF0");
        assert_eq!(masks("sockets", 3, 1).unwrap(), "0xF 0xF0 0xF");
        assert_eq!(masks("map_cpu:7,0", 3, 1).unwrap(), "0x80 0x1 0x80");
        assert_eq!(masks("map_ldom:1", 1, 1).unwrap(), "0xF0");
    }

    #[test]
    fn the_distribution_says_how_sockets_take_turns() {
        let masks = |asked, sockets| masks_of(asked, Crew { tasks: 4, cpus_per_task: 2, sockets }).unwrap();
        assert_eq!(masks("threads", SocketDistribution::Block), "0x3 0xC 0x30 0xC0");
        assert_eq!(masks("threads", SocketDistribution::FullCyclic), "0x11 0x22 0x44 0x88");
        assert_eq!(masks("sockets", SocketDistribution::Block), "0xF 0xF 0xF0 0xF0");
    }

    #[test]
    fn cpus_beyond_the_step_are_refused() {
        for asked in ["map_cpu:8", "map_cpu:4000000000", "mask_cpu:0", "mask_ldom:4"] {
            assert!(masks(asked, 1, 1).unwrap_err().to_string().ends_with("allocated CPUs are: 0xFF."), "{asked}");
        }
    }
}
