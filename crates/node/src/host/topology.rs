//! The machine's sockets, cores and threads, and how the scheduler's CPU numbers map onto them.

use anyhow::{Context, Result};
use itertools::Itertools;
use rustix::thread::{CpuSet, sched_getaffinity};
use std::collections::BTreeMap;

use sluice_model::NodeConfig;

/// The CPUs that this process may use.
pub struct Topology {
    /// Socket by socket. Never empty.
    cores: Vec<Core>,
    /// By CPU. Empty where the kernel knows nothing of NUMA.
    domains: BTreeMap<u32, u32>,
}

/// Where in the machine a CPU is. A domain is a NUMA node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Place {
    pub cpu: u32,
    pub core: u32,
    pub socket: u32,
    pub domain: u32,
}

struct Core {
    socket: i64,
    /// By the kernel's numbers.
    threads: Vec<u32>,
}

impl Topology {
    pub fn read() -> Result<Topology> {
        let allowed = sched_getaffinity(None).context("cannot find out which CPUs this process may use")?;
        let cpus = (0..CpuSet::MAX_CPU).filter(|&cpu| allowed.is_set(cpu));
        let domain = |cpu| {
            let mut entries = std::fs::read_dir(format!("/sys/devices/system/cpu/cpu{cpu}")).ok()?.flatten();
            entries
                .find_map(|entry| Some((cpu as u32, entry.file_name().to_str()?.strip_prefix("node")?.parse().ok()?)))
        };
        let domains = cpus.clone().filter_map(domain).collect();
        let layout = Topology::of(cpus.map(|cpu| {
            let first_number = |name| {
                let text = std::fs::read_to_string(format!("/sys/devices/system/cpu/cpu{cpu}/topology/{name}")).ok()?;
                text.trim().split([',', '-']).next()?.parse().ok()
            };
            // A core goes by its first thread, since `core_id` can repeat within a socket.
            let core = first_number("thread_siblings_list").unwrap_or(cpu as i64);
            (cpu as u32, first_number("physical_package_id").unwrap_or(0), core)
        }));
        Ok(Topology { domains, ..layout })
    }

    /// From each CPU's number, socket and core.
    pub fn of(cpus: impl IntoIterator<Item = (u32, i64, i64)>) -> Topology {
        let mut cores = BTreeMap::<_, Vec<u32>>::new();
        for (cpu, socket, core) in cpus {
            cores.entry((socket, core)).or_default().push(cpu);
        }
        Topology {
            cores: cores.into_iter().map(|((socket, _), threads)| Core { socket, threads }).collect(),
            domains: BTreeMap::new(),
        }
    }

    pub fn cpus(&self) -> Vec<u32> {
        self.cores.iter().flat_map(|core| &core.threads).copied().collect()
    }

    /// These CPUs, socket by socket and core by core.
    pub fn places(&self, cpus: &[u32]) -> Vec<Place> {
        let threads = self
            .cores
            .iter()
            .zip(0..)
            .flat_map(|(core, index)| core.threads.iter().map(move |&cpu| (cpu, index, core.socket as u32)));
        let place = |(cpu, core, socket)| Place {
            cpu,
            core,
            socket,
            domain: self.domains.get(&cpu).copied().unwrap_or(socket),
        };
        threads.filter(|(cpu, ..)| cpus.contains(cpu)).map(place).collect()
    }

    pub fn cpu_count(&self) -> u32 {
        self.cpus().len() as u32
    }

    /// Sockets, cores in each and threads in each. An uneven machine is described as a flatter one.
    pub fn shape(&self) -> (u32, u32, u32) {
        let Ok(threads) = self.cores.iter().map(|core| core.threads.len() as u32).all_equal_value() else {
            return (1, self.cpu_count(), 1);
        };
        let sizes = self.cores.iter().map(|core| core.socket).dedup_with_count().map(|(cores, _)| cores);
        let per_socket = { sizes }.all_equal_value().unwrap_or(self.cores.len());
        ((self.cores.len() / per_socket) as u32, per_socket as u32, threads)
    }

    /// The kernel's numbers for some of a node's CPUs. Those that the node only claims to have wrap around.
    pub fn kernel_numbers(&self, node: &NodeConfig, ids: &[u32]) -> Vec<u32> {
        let counts_cores = node.cpus <= node.sockets * node.cores_per_socket && node.cpus as usize <= self.cores.len();
        let threads = self.cpus();
        let numbers = ids.iter().flat_map(|&id| match counts_cores {
            true => self.cores[id as usize % self.cores.len()].threads.as_slice(),
            false => std::slice::from_ref(&threads[id as usize % threads.len()]),
        });
        numbers.copied().sorted().dedup().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two sockets of two cores of two threads, numbered as Linux does: all first threads come first.
    fn machine() -> Topology {
        Topology::of((0..8).map(|cpu| (cpu, i64::from(cpu % 4 / 2), i64::from(cpu % 4))))
    }

    fn node(cpus: u32, sockets: u32, cores_per_socket: u32) -> NodeConfig {
        NodeConfig { cpus, sockets, cores_per_socket, ..NodeConfig::default() }
    }

    #[test]
    fn neighbouring_numbers_are_threads_of_one_core() {
        assert_eq!(machine().shape(), (2, 2, 2));
        assert_eq!(machine().kernel_numbers(&node(8, 2, 2), &[2, 3]), [1, 5]);
    }

    #[test]
    fn a_node_that_counts_cores_gives_all_their_threads() {
        assert_eq!(machine().kernel_numbers(&node(4, 2, 2), &[3]), [3, 7]);
    }

    #[test]
    fn claimed_cpus_wrap_around() {
        assert_eq!(machine().kernel_numbers(&node(32, 1, 32), &[0, 8, 31]), [0, 7]);
    }

    #[test]
    fn uneven_machines_are_flattened() {
        assert_eq!(Topology::of([(0, 0, 0), (1, 0, 0), (2, 0, 2)]).shape(), (1, 3, 1));
        assert_eq!(Topology::of([(0, 0, 0), (1, 0, 1), (2, 1, 2)]).shape(), (1, 3, 1));
    }
}
