//! A job's generic resources as device files and variables.

use bstr::{BString, ByteSlice};
use itertools::Itertools;
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::environment::{Environment, set, unset};
use crate::cgroup::Device;
use crate::host::Gpu;
use sluice_model::{GPU, GresFlag, NodeConfig, NodeShare};

const VENDOR_VARIABLES: [(GresFlag, &str); 4] = [
    (GresFlag::NvidiaEnv, "CUDA_VISIBLE_DEVICES"),
    (GresFlag::AmdEnv, "ROCR_VISIBLE_DEVICES"),
    (GresFlag::IntelEnv, "ZE_AFFINITY_MASK"),
    (GresFlag::OpenClEnv, "GPU_DEVICE_ORDINAL"),
];

/// The files of one entry of `NodeGres::files`: several for `MultipleFiles`.
pub fn paths(device: &BString) -> impl Iterator<Item = &Path> {
    device.split_str(",").map(|path| Path::new(OsStr::from_bytes(path)))
}

fn granted(share: &NodeShare, name: &str) -> Vec<u32> {
    share.gres.iter().filter(|grant| grant.name == name).flat_map(|grant| &grant.indices).copied().sorted().collect()
}

/// The node's devices of one name, each with the index that grants know it by.
fn numbered<'a>(node: &'a NodeConfig, name: &str) -> Vec<(u32, &'a BString)> {
    let (mut devices, mut first) = (Vec::new(), 0u32);
    for entry in node.gres.iter().filter(|gres| gres.name == name) {
        devices.extend((first..u32::MAX).zip(&entry.files));
        first = first.saturating_add(entry.count.try_into().unwrap_or(u32::MAX));
    }
    devices
}

/// The node's devices that are not this job's. One that is part of several resources needs only one of them.
pub(super) fn denied(node: &NodeConfig, share: &NodeShare) -> Vec<Device> {
    let (mut ours, mut others) = (Vec::new(), Vec::new());
    for name in node.gres.iter().map(|gres| &gres.name).unique() {
        let indices = granted(share, name);
        for (index, device) in numbered(node, name) {
            if indices.contains(&index) { &mut ours } else { &mut others }.extend(paths(device).filter_map(Device::at));
        }
    }
    others.into_iter().filter(|device| !ours.contains(device)).unique().collect()
}

/// The GPUs that a job's programs will find, and so count from 0.
pub(super) enum InSight<'a> {
    Own,
    /// With NVIDIA's list of them, if there is one.
    All(&'a [Gpu]),
}

pub(super) fn describe_gpus(environment: &mut Environment, node: &NodeConfig, share: &NodeShare, in_sight: InSight) {
    unset(environment, "SLURM_JOB_GPUS");
    unset(environment, "SLURM_GPUS_ON_NODE");
    let count: u64 = share.gres.iter().filter(|grant| grant.name == GPU).map(|grant| grant.count).sum();
    if count > 0 {
        set(environment, "SLURM_GPUS_ON_NODE", count);
    }
    let indices = granted(share, GPU);
    if indices.is_empty() {
        return vendor_variables(node).into_iter().for_each(|name| unset(environment, name));
    }
    set(environment, "SLURM_JOB_GPUS", indices.iter().join(","));
    let visible = match in_sight {
        InSight::Own => (0..indices.len()).join(","),
        InSight::All(gpus) => {
            // Left to itself, CUDA counts the fastest model first.
            if !gpus.iter().map(|gpu| &gpu.kind).all_equal() {
                set(environment, "CUDA_DEVICE_ORDER", "PCI_BUS_ID");
            }
            let files: BTreeMap<_, _> = numbered(node, GPU).into_iter().collect();
            let by_driver = |index| gpus.iter().position(|gpu| files.get(index) == Some(&&gpu.file));
            indices.iter().map(|index| by_driver(index).unwrap_or(*index as usize)).join(",")
        }
    };
    vendor_variables(node).into_iter().for_each(|name| set(environment, name, &visible));
}

/// Those that `gres.conf` names, or all if it names none.
fn vendor_variables(node: &NodeConfig) -> Vec<&'static str> {
    let gpus = node.gres.iter().filter(|gres| gres.name == GPU).collect_vec();
    let flagged = |flag| gpus.iter().any(|gpu| gpu.flags.contains(&flag));
    let all =
        !gpus.is_empty() && !flagged(GresFlag::NoGpuEnv) && !VENDOR_VARIABLES.iter().any(|(flag, _)| flagged(*flag));
    VENDOR_VARIABLES.into_iter().filter(|(flag, _)| all || flagged(*flag)).map(|(_, name)| name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use sluice_model::{GresGrant, NodeGres};

    /// Three GPUs of two types, the last two of which share a file.
    fn node(flags: &[GresFlag]) -> NodeConfig {
        let gpus = |files: &[&str]| NodeGres {
            name: GPU.into(),
            count: files.len() as u64,
            files: files.iter().map(|&file| file.into()).collect(),
            flags: flags.into(),
            ..NodeGres::default()
        };
        let gres = vec![gpus(&["/dev/null"]), gpus(&["/dev/zero,/dev/full", "/dev/zero,/dev/random"])];
        NodeConfig { gres, ..NodeConfig::default() }
    }

    fn share(indices: &[u32]) -> NodeShare {
        let grant = GresGrant { name: GPU.into(), kind: None, count: indices.len() as u64, indices: indices.into() };
        NodeShare { gres: vec![grant], ..NodeShare::default() }
    }

    fn variables(flags: &[GresFlag], indices: &[u32], in_sight: InSight) -> String {
        let mut environment = Environment::from([("CUDA_VISIBLE_DEVICES".into(), "stale".into())]);
        describe_gpus(&mut environment, &node(flags), &share(indices), in_sight);
        environment.iter().map(|(name, value)| format!("{name}={value}")).join(" ")
    }

    #[test]
    fn only_the_files_of_other_gpus_are_denied() {
        let expected = ["/dev/null", "/dev/random"].map(|path| Device::at(Path::new(path)).unwrap());
        assert_eq!(denied(&node(&[]), &share(&[1])), expected);
    }

    #[test]
    fn among_mixed_models_a_gpu_goes_by_the_drivers_number() {
        let gpus = [("t4", "/dev/other"), ("a100", "/dev/null")]
            .map(|(kind, file)| Gpu { kind: kind.into(), file: file.into() });
        let found = variables(&[GresFlag::NvidiaEnv], &[0], InSight::All(&gpus));
        assert_eq!(found, "CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=1 SLURM_GPUS_ON_NODE=1 SLURM_JOB_GPUS=0");
    }

    #[test]
    fn gpus_are_renumbered_only_where_the_others_are_hidden() {
        let nvidia = [GresFlag::NvidiaEnv];
        assert_eq!(
            variables(&nvidia, &[2, 1], InSight::Own),
            "CUDA_VISIBLE_DEVICES=0,1 SLURM_GPUS_ON_NODE=2 SLURM_JOB_GPUS=1,2"
        );
        assert_eq!(
            variables(&nvidia, &[2], InSight::All(&[])),
            "CUDA_VISIBLE_DEVICES=2 SLURM_GPUS_ON_NODE=1 SLURM_JOB_GPUS=2"
        );
        assert_eq!(variables(&[], &[], InSight::Own), "");
        assert_eq!(variables(&[GresFlag::NoGpuEnv], &[], InSight::Own), "CUDA_VISIBLE_DEVICES=stale");
    }
}
