//! What this machine is and has.

mod gpus;
mod mig;
mod topology;

pub use gpus::{Gpu, NVML, nvidia_gpus};
pub use topology::{Place, Topology};

use anyhow::{Context, Result};
use std::path::Path;
use std::time::SystemTime;

use sluice_model::{Mib, NodeConfig, NodeVitals, Seconds, Timestamp};

/// This machine as a node: the CPUs that this process may use, its memory and its NVIDIA GPUs.
pub fn detect() -> Result<NodeConfig> {
    let name = short_name();
    let topology = Topology::read()?;
    let (sockets, cores_per_socket, threads_per_core) = topology.shape();
    Ok(NodeConfig {
        host_name: name.clone(),
        address: name.clone(),
        name,
        cpus: topology.cpu_count(),
        boards: 1,
        sockets,
        cores_per_socket,
        threads_per_core,
        memory: memory(),
        tmp_disk: disk_size(Path::new("/tmp")),
        weight: 1,
        gres: crate::inventory::as_gres(&nvidia_gpus(), &[]),
        ..NodeConfig::default()
    })
}

pub fn full_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

pub fn short_name() -> String {
    full_name().split('.').next().unwrap_or_default().to_owned()
}

pub fn architecture() -> String {
    rustix::system::uname().machine().to_string_lossy().into_owned()
}

pub fn operating_system() -> String {
    let system = rustix::system::uname();
    [system.sysname(), system.release(), system.version()].map(|part| part.to_string_lossy()).join(" ")
}

/// Changes with every boot.
pub fn boot_id() -> Result<String> {
    const PATH: &str = "/proc/sys/kernel/random/boot_id";
    Ok(std::fs::read_to_string(PATH).context(PATH)?.trim().to_owned())
}

pub fn now() -> Timestamp {
    SystemTime::now().into()
}

pub fn booted() -> Timestamp {
    now() - Seconds(nix::sys::sysinfo::sysinfo().map_or(0, |system| system.uptime().as_secs()))
}

pub fn memory() -> Mib {
    Mib(nix::sys::sysinfo::sysinfo().map_or(0, |system| system.ram_total() >> 20))
}

pub fn disk_size(path: &Path) -> Mib {
    Mib(rustix::fs::statvfs(path).map_or(0, |disk| disk.f_blocks.saturating_mul(disk.f_frsize) >> 20))
}

pub fn vitals() -> NodeVitals {
    nix::sys::sysinfo::sysinfo().map_or(NodeVitals::default(), |system| NodeVitals {
        load_hundredths: (system.load_average().1 * 100.0) as u32,
        free_memory: Mib(system.ram_unused() >> 20),
    })
}
