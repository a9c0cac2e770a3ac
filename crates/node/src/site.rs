//! This host as the node that the configuration describes.

use anyhow::{Context, Result, bail};
use std::path::{Path, PathBuf};

use crate::cgroup::Tree;
use crate::host::{self, Gpu, Topology};
use crate::inventory;
use crate::plan::gres;
use sluice_model::config::{CgroupConfig, Config};
use sluice_model::{GPU, Gres, NodeConfig, NodeFacts, NodeGres, SHARD, Timestamp};

pub struct Site {
    pub config: Config,
    pub node: NodeConfig,
    pub topology: Topology,
    pub gpus: Vec<Gpu>,
    pub cgroups: Tree,
    pub boot_id: String,
    /// Found out once, since it may lie on a file server that can hang.
    pub config_is_file: bool,
    spool_identity: String,
}

impl Site {
    pub fn new(config: Config, mut node: NodeConfig, spool_identity: &str) -> Result<Site> {
        let (topology, boot_id) = (Topology::read()?, host::boot_id()?);
        let detecting = config.gpus.detecting.get(&node.name).map(Vec::as_slice);
        let gpus = if detecting.is_some() || node.count_of(GPU) > 0 { host::nvidia_gpus() } else { Vec::new() };
        inventory::complete(&mut node, &gpus, detecting);
        let cgroups = Tree::plant(&format!("sluice-{spool_identity}"), &config.cgroup)?;
        let config_is_file = config.path.is_file();
        Ok(Site {
            config,
            node,
            topology,
            gpus,
            cgroups,
            boot_id,
            config_is_file,
            spool_identity: spool_identity.into(),
        })
    }

    /// Fails if any confinement that the configuration asks for cannot be had.
    pub fn check(&self) -> Result<()> {
        match shortcomings(&self.cgroups, &self.config.cgroup, &self.topology).first() {
            Some((lacking, error)) => {
                bail!("{}, which cannot be enforced: {error:#}", lacking.request())
            }
            None => Ok(()),
        }
    }

    pub fn facts(&self, daemon_started: Timestamp) -> NodeFacts {
        NodeFacts {
            incarnation: format!("{}-{}", self.boot_id, self.spool_identity),
            cpus: self.topology.cpu_count(),
            memory: host::memory(),
            tmp_disk: host::disk_size(&self.config.launch.tmp_fs),
            gres: self.node.gres.iter().map(|entry| present(&self.node, entry)).collect(),
            discovery: self.node.discovery(),
            arch: host::architecture(),
            os: host::operating_system(),
            version: env!("CARGO_PKG_VERSION").into(),
            booted: host::booted(),
            daemon_started,
        }
    }
}

/// As much of a configured resource as has its device files.
fn present(node: &NodeConfig, entry: &NodeGres) -> Gres {
    let (found, missing): (Vec<_>, Vec<_>) =
        entry.files.iter().partition(|device| gres::paths(device).all(Path::exists));
    missing.iter().for_each(|device| log::warn!("the device {device} is missing"));
    let count = match entry.files.is_empty() {
        _ if entry.name == SHARD => node.shards_dealt(entry),
        true => entry.count,
        false => found.len() as u64,
    };
    Gres { count, ..entry.amount() }
}

/// The node of this name, or else the one that this host is. Nothing, on a host that is no node.
pub fn own_node(config: &Config, name: Option<&str>) -> Result<Option<NodeConfig>> {
    if let Some(name) = name {
        let node = config.nodes.iter().find(|node| node.name == name);
        return node.cloned().map(Some).with_context(|| format!("{} has no node {name}", config.path.display()));
    }
    let names = [host::short_name(), host::full_name()];
    let is_ours = |name: &str| names.iter().any(|ours| ours.eq_ignore_ascii_case(name));
    let by_host = config.nodes.iter().find(|node| is_ours(&node.host_name));
    Ok(by_host.or_else(|| config.nodes.iter().find(|node| is_ours(&node.name))).cloned())
}

pub fn spool_path(config: &Config, node: &NodeConfig) -> PathBuf {
    config.spool_dir.replace("%n", &node.name).replace("%h", &node.host_name).into()
}

#[derive(Clone, Copy)]
enum Confinement {
    Memory,
    Cores,
    Devices,
    Processes,
}

impl Confinement {
    fn request(self) -> &'static str {
        match self {
            Confinement::Memory => "cgroup.conf asks for ConstrainRAMSpace or ConstrainSwapSpace",
            Confinement::Cores => "cgroup.conf asks for ConstrainCores",
            Confinement::Devices => "cgroup.conf asks for ConstrainDevices",
            Confinement::Processes => "SlurmdParameters asks for max_job_processes",
        }
    }
}

/// Tries each confinement that is asked for, and lists those that fail.
fn shortcomings(tree: &Tree, asked: &CgroupConfig, topology: &Topology) -> Vec<(Confinement, anyhow::Error)> {
    let outcomes = [
        (asked.constrain_ram || asked.constrain_swap).then(|| (Confinement::Memory, tree.check_memory(asked))),
        asked.constrain_cores.then(|| (Confinement::Cores, tree.check_cores(topology.cpus()))),
        asked.constrain_devices.then(|| (Confinement::Devices, tree.check_devices())),
        asked.max_processes.map(|most| (Confinement::Processes, tree.check_processes(most))),
    ];
    outcomes.into_iter().flatten().filter_map(|(confinement, outcome)| Some((confinement, outcome.err()?))).collect()
}

/// Switches off each confinement that this user cannot have on this machine, and says so in a sentence.
pub fn relax(config: &mut Config) -> Vec<String> {
    let failed = Topology::read().and_then(|topology| {
        let tree = Tree::plant(&format!("sluice-trial-{}", std::process::id()), &config.cgroup)?;
        let failed = shortcomings(&tree, &config.cgroup, &topology);
        tree.uproot();
        Ok(failed)
    });
    let everything = |error: anyhow::Error| {
        let all = [Confinement::Memory, Confinement::Cores, Confinement::Devices, Confinement::Processes];
        all.map(|each| (each, anyhow::anyhow!("{error:#}")))
    };
    let has_devices = config.nodes.iter().flat_map(|node| &node.gres).any(|gres| !gres.files.is_empty());
    let give_up = |(confinement, error): (Confinement, anyhow::Error)| {
        log::debug!("{error:#}");
        let (cgroup, cause) = (&mut config.cgroup, error.root_cause());
        match confinement {
            Confinement::Memory => {
                (cgroup.constrain_ram, cgroup.constrain_swap) = (false, false);
                Some(format!("memory limits are not enforced (no memory cgroup: {cause})"))
            }
            Confinement::Cores => {
                cgroup.constrain_cores = false;
                Some(format!(
                    "CPU limits are not enforced: a job can leave the CPUs it starts on (no cpuset cgroup: {cause})"
                ))
            }
            Confinement::Devices => {
                cgroup.constrain_devices = false;
                has_devices.then(|| {
                    format!(
                        "GPU limits are not enforced: a job can use GPUs it was not given (no device cgroup: {cause})"
                    )
                })
            }
            Confinement::Processes => cgroup
                .max_processes
                .take()
                .map(|_| format!("max_job_processes is not enforced (no pids cgroup: {cause})")),
        }
    };
    failed.unwrap_or_else(|error| everything(error).into()).into_iter().filter_map(give_up).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_whose_file_is_missing_is_not_reported() {
        let files = vec!["/dev/null".into(), "/dev/zero,/no/such/device".into()];
        assert_eq!(present(&NodeConfig::default(), &NodeGres { count: 3, files, ..NodeGres::default() }).count, 1);
    }

    #[test]
    fn what_cannot_be_enforced_is_refused_until_it_is_given_up() {
        let mut config = Config::default();
        config.cgroup = CgroupConfig { mountpoint: "/no/cgroups".into(), constrain_ram: true, ..config.cgroup };
        let check = |config: &Config| Site::new(config.clone(), NodeConfig::default(), "test").unwrap().check();
        assert!(check(&config).unwrap_err().to_string().starts_with("cgroup.conf asks for ConstrainRAMSpace"));
        assert!(matches!(&relax(&mut config)[..], [only] if only.starts_with("memory limits are not enforced")));
        check(&config).unwrap();
        config.cgroup.max_processes = Some(100);
        assert!(check(&config).unwrap_err().to_string().starts_with("SlurmdParameters asks for max_job_processes"));
        assert!(matches!(&relax(&mut config)[..], [only] if only.starts_with("max_job_processes is not enforced")));
        check(&config).unwrap();
    }
}
