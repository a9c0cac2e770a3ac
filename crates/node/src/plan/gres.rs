//! A job's generic resources as device files and variables.

use bstr::{BString, ByteSlice};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::environment::{Environment, set, unset};
use crate::cgroup::Device;
use crate::host::Gpu;
use crate::site::Site;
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

/// The devices that a job or a step has on this node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Holdings {
    pub units: Vec<Unit>,
    pub gpu_count: u64,
    /// The others are hidden, so programs count these from 0.
    pub confined: bool,
    pub mixed_models: bool,
    pub vendor_variables: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unit {
    pub name: String,
    pub index: u32,
    /// The driver's number for it.
    pub number: u32,
    pub devices: Vec<Device>,
}

impl Holdings {
    pub fn of(site: &Site, share: &NodeShare) -> Holdings {
        Holdings::on(&site.node, &site.gpus, share, site.config.cgroup.constrain_devices)
    }

    fn on(node: &NodeConfig, gpus: &[Gpu], share: &NodeShare, confined: bool) -> Holdings {
        let mut units = Vec::new();
        for name in share.gres.iter().map(|grant| &grant.name).unique() {
            let files: BTreeMap<_, _> = numbered(node, name).into_iter().collect();
            units.extend(granted(share, name).into_iter().map(|index| {
                let file = files.get(&index).copied();
                let number = gpus.iter().position(|gpu| file == Some(&gpu.file)).map_or(index, |number| number as u32);
                Unit {
                    name: name.clone(),
                    index,
                    number,
                    devices: file.into_iter().flat_map(paths).filter_map(Device::at).collect(),
                }
            }));
        }
        Holdings {
            units,
            gpu_count: share.gres.iter().filter(|grant| grant.name == GPU).map(|grant| grant.count).sum(),
            confined,
            mixed_models: !gpus.iter().map(|gpu| &gpu.kind).all_equal(),
            vendor_variables: vendor_variables(node).into_iter().map(Into::into).collect(),
        }
    }

    /// What has to be hidden from a task that gets only `own`.
    pub fn devices_beyond(&self, own: &[&Unit]) -> Vec<Device> {
        let hidden = |device: &&Device| self.confined && !own.iter().any(|unit| unit.devices.contains(device));
        self.units.iter().flat_map(|unit| &unit.devices).filter(hidden).copied().unique().collect()
    }

    /// The numbers by which a program that gets only `own` knows them.
    pub fn as_seen(&self, own: &[&Unit]) -> String {
        if self.confined { (0..own.len()).join(",") } else { own.iter().map(|unit| unit.number).join(",") }
    }

    /// The indices that Slurm shows for `own`. Where the others are hidden, those are the step's first so many.
    pub fn as_listed(&self, own: &[&Unit]) -> Vec<u32> {
        let alike = self.units.iter().filter(|unit| own.first().is_some_and(|first| first.name == unit.name));
        alike.filter(|unit| self.confined || own.contains(unit)).take(own.len()).map(|unit| unit.index).collect()
    }

    /// Tells a program of its GPUs. `listing` is the variable for their numbers on the node.
    pub fn describe(&self, environment: &mut Environment, own: &[&Unit], listing: &str) {
        let stale = self.vendor_variables.iter().map(String::as_str).chain([listing, "SLURM_GPUS_ON_NODE"]);
        stale.for_each(|name| unset(environment, name));
        if self.gpu_count > 0 {
            set(environment, "SLURM_GPUS_ON_NODE", self.gpu_count);
        }
        let own = own.iter().copied().filter(|unit| unit.name == GPU).collect_vec();
        if own.is_empty() {
            return;
        }
        set(environment, listing, self.as_listed(&own).iter().join(","));
        self.vendor_variables.iter().for_each(|name| set(environment, name, self.as_seen(&own)));
        // Left to itself, CUDA counts the fastest model first.
        if self.mixed_models && !self.confined {
            set(environment, "CUDA_DEVICE_ORDER", "PCI_BUS_ID");
        }
    }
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

    fn variables(flags: &[GresFlag], indices: &[u32], unconfined_among: Option<&[Gpu]>) -> String {
        let mut environment = Environment::from([("CUDA_VISIBLE_DEVICES".into(), "stale".into())]);
        let holdings = Holdings::on(
            &node(flags),
            unconfined_among.unwrap_or_default(),
            &share(indices),
            unconfined_among.is_none(),
        );
        holdings.describe(&mut environment, &holdings.units.iter().collect_vec(), "SLURM_JOB_GPUS");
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
        let found = variables(&[GresFlag::NvidiaEnv], &[0], Some(&gpus));
        assert_eq!(found, "CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=1 SLURM_GPUS_ON_NODE=1 SLURM_JOB_GPUS=0");
    }

    #[test]
    fn gpus_are_renumbered_only_where_the_others_are_hidden() {
        let nvidia = [GresFlag::NvidiaEnv];
        assert_eq!(
            variables(&nvidia, &[2, 1], None),
            "CUDA_VISIBLE_DEVICES=0,1 SLURM_GPUS_ON_NODE=2 SLURM_JOB_GPUS=1,2"
        );
        assert_eq!(variables(&nvidia, &[2], Some(&[])), "CUDA_VISIBLE_DEVICES=2 SLURM_GPUS_ON_NODE=1 SLURM_JOB_GPUS=2");
        assert_eq!(variables(&[], &[], None), "");
        assert_eq!(variables(&[GresFlag::NoGpuEnv], &[], None), "CUDA_VISIBLE_DEVICES=stale");
    }
}
