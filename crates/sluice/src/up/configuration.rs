//! The `slurm.conf`, `gres.conf` and `cgroup.conf` of a cluster that is this machine.

use anyhow::Context;
use sluice_model::{NodeConfig, NodeGres, config::Config};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::{fs, io::Write, path::Path};

use super::folder::StateFolder;

/// Asks for every confinement that works here, and returns a sentence for each that does not.
pub fn write(folder: &StateFolder, node: &NodeConfig) -> anyhow::Result<Vec<String>> {
    let mut config = Config { spool_dir: folder.spool().display().to_string(), ..Config::default() };
    config.nodes = vec![node.clone()];
    config.launch.bind_cpus = true;
    let cgroup = &mut config.cgroup;
    (cgroup.constrain_cores, cgroup.constrain_ram, cgroup.constrain_swap) = (true, true, true);
    cgroup.constrain_devices = !node.gres.is_empty();
    let unenforced = sluice_node::relax(&mut config);
    config.state_dir = folder.database();

    let path = folder.slurm_conf();
    save(&path, &slurm_conf(&config, node))?;
    save(&path.with_file_name("gres.conf"), &gres_conf(node))?;
    save(&path.with_file_name("cgroup.conf"), &cgroup_conf(&config))?;
    Ok(unenforced)
}

fn save(path: &Path, text: &str) -> anyhow::Result<()> {
    // Not writable by others even for a moment, whatever the umask: it can name programs for root to run.
    let file = fs::File::options().write(true).create(true).truncate(true).mode(0o644).open(path);
    file.and_then(|mut file| write!(file, "# `sluice up` writes this file anew at each start.\n{text}"))
        .and_then(|()| fs::set_permissions(path, fs::Permissions::from_mode(0o644)))
        .with_context(|| format!("cannot write {}", path.display()))
}

fn slurm_conf(config: &Config, node: &NodeConfig) -> String {
    let NodeConfig { name, cpus, sockets, cores_per_socket, threads_per_core, memory, tmp_disk, .. } = node;
    let amount = |gres: &NodeGres| match &gres.kind {
        Some(kind) => format!("{}:{kind}:{}", gres.name, gres.count),
        None => format!("{}:{}", gres.name, gres.count),
    };
    let gres = match node.gres.iter().map(amount).collect::<Vec<_>>().join(",") {
        none if none.is_empty() => none,
        list => format!(" Gres={list}"),
    };
    format!(
        "ClusterName=sluice
SlurmctldHost={name}
StateSaveLocation=\"{state}\"
SlurmdSpoolDir=\"{spool}\"
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU={share}
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup{affinity}
GresTypes=gpu
AccountingStorageTRES=gres/gpu
AccountingStoreFlags=job_comment,job_extra
EnforcePartLimits=ALL
ReturnToService=2
MaxJobCount=1000000
MaxArraySize=100001
NodeName={name} CPUs={cpus} Sockets={sockets} CoresPerSocket={cores_per_socket} ThreadsPerCore={threads_per_core} \
RealMemory={memory} TmpDisk={tmp_disk}{gres}
PartitionName=main Nodes=ALL Default=YES MaxTime=UNLIMITED State=UP
",
        state = config.state_dir.display(),
        spool = config.spool_dir,
        share = (memory.0 / u64::from(*cpus).max(1)).max(1),
        affinity = if config.launch.bind_cpus { ",task/affinity" } else { "" },
        memory = memory.0,
        tmp_disk = tmp_disk.0,
    )
}

fn gres_conf(node: &NodeConfig) -> String {
    let lines = node.gres.iter().flat_map(|gres| {
        let kind = gres.kind.as_ref().map(|kind| format!(" Type={kind}")).unwrap_or_default();
        gres.files.iter().map(move |file| {
            let key = if file.contains(&b',') { "MultipleFiles" } else { "File" };
            format!("Name={}{kind} {key}={file}\n", gres.name)
        })
    });
    lines.collect()
}

fn cgroup_conf(config: &Config) -> String {
    let cgroup = &config.cgroup;
    let switches = [
        ("ConstrainCores", cgroup.constrain_cores),
        ("ConstrainRAMSpace", cgroup.constrain_ram),
        ("ConstrainSwapSpace", cgroup.constrain_swap),
        ("ConstrainDevices", cgroup.constrain_devices),
    ];
    let switches = switches.map(|(key, on)| format!("{key}={}\n", if on { "yes" } else { "no" })).concat();
    format!("CgroupPlugin={}\n{switches}", if cgroup.enabled { "autodetect" } else { "disabled" })
}

#[cfg(test)]
mod tests {
    use super::*;
    use sluice_model::{Memory, Mib};

    #[test]
    fn a_workstation_with_two_kinds_of_gpu_and_a_slice_is_read_back_as_detected() {
        let gpus = |kind: &str, numbers: &[u32]| NodeGres {
            name: "gpu".into(),
            kind: Some(kind.into()),
            count: numbers.len() as u64,
            files: numbers.iter().map(|number| format!("/dev/nvidia{number}").into()).collect(),
            flags: Vec::new(),
        };
        let node = NodeConfig {
            name: "desk".into(),
            cpus: 16,
            sockets: 1,
            cores_per_socket: 8,
            threads_per_core: 2,
            memory: Mib(64_000),
            gres: vec![
                gpus("a100", &[0, 2]),
                gpus("t4", &[1]),
                NodeGres { files: vec!["/dev/nvidia3,/dev/cap1,/dev/cap2".into()], ..gpus("3g.20gb", &[3]) },
            ],
            ..Default::default()
        };
        let mut config = Config { state_dir: "/my state/größe".into(), ..Config::default() };
        config.cgroup.constrain_ram = true;
        let folder = tempfile::tempdir().unwrap();
        save(&folder.path().join("slurm.conf"), &slurm_conf(&config, &node)).unwrap();
        save(&folder.path().join("gres.conf"), &gres_conf(&node)).unwrap();
        save(&folder.path().join("cgroup.conf"), &cgroup_conf(&config)).unwrap();

        let read = Config::load(folder.path().join("slurm.conf")).unwrap();
        let devices =
            |node: &NodeConfig| node.gres.iter().map(|it| (it.kind.clone(), it.files.clone())).collect::<Vec<_>>();
        assert_eq!(devices(&read.nodes[0]), devices(&node));
        assert_eq!((read.nodes[0].cpus, read.nodes[0].memory), (16, Mib(64_000)));
        assert_eq!(read.jobs.default_memory, Some(Memory::PerCpu(Mib(4000))));
        assert_eq!((read.state_dir, read.cgroup), (config.state_dir, config.cgroup));
    }
}
