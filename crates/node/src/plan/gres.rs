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
use sluice_model::{GPU, GresFlag, NodeConfig, NodeShare, SHARD};

const CUDA_VARIABLE: &str = "CUDA_VISIBLE_DEVICES";
const VENDOR_VARIABLES: [(GresFlag, &str); 4] = [
    (GresFlag::NvidiaEnv, CUDA_VARIABLE),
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

/// The GPU that a shard lies on.
fn gpu_of(node: &NodeConfig, shard: u32) -> Option<u32> {
    node.shard_ranges().zip(0..).find(|(range, _)| range.contains(&shard)).map(|(_, gpu)| gpu)
}

/// The node's devices that are not this job's. One that is part of several resources needs only one of them.
pub(super) fn denied(node: &NodeConfig, gpus: &[Gpu], share: &NodeShare) -> Vec<Device> {
    let ours = Holdings::on(node, gpus, share, true).units.into_iter().flat_map(|unit| unit.devices).collect_vec();
    // A slice that nobody has declared would be open to every job on its GPU.
    let slices = gpus.iter().filter(|gpu| gpu.profile.is_some()).flat_map(|slice| &slice.files[1..]);
    let all = node.gres.iter().flat_map(|gres| &gres.files).chain(slices).flat_map(paths).filter_map(Device::at);
    all.filter(|device| !ours.contains(device)).unique().collect()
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
    /// CUDA's numbers cannot be told here, as among MIG slices.
    #[serde(default)]
    pub by_uuid: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Unit {
    pub name: String,
    /// A shard has the index, the number and the devices of its GPU.
    pub index: u32,
    /// The driver's number for it.
    pub number: u32,
    pub devices: Vec<Device>,
    /// Where the driver knows it.
    pub uuid: Option<String>,
}

impl Unit {
    fn is_on_gpu(&self) -> bool {
        self.name == GPU || self.name == SHARD
    }
}

/// One unit for each device: several shards may lie on one GPU.
pub fn distinct<'a>(units: impl IntoIterator<Item = &'a Unit>) -> Vec<&'a Unit> {
    units.into_iter().unique_by(|unit| (&unit.name, unit.index)).collect()
}

impl Holdings {
    pub fn of(site: &Site, share: &NodeShare) -> Holdings {
        Holdings::on(&site.node, &site.gpus, share, site.config.cgroup.constrain_devices)
    }

    fn on(node: &NodeConfig, gpus: &[Gpu], share: &NodeShare, confined: bool) -> Holdings {
        let (mut units, mut has_slice) = (Vec::new(), false);
        for name in share.gres.iter().map(|grant| &grant.name).unique() {
            let files: BTreeMap<_, _> = numbered(node, if name == SHARD { GPU } else { name }).into_iter().collect();
            let indices = granted(share, name).into_iter();
            for index in indices.filter_map(|index| if name == SHARD { gpu_of(node, index) } else { Some(index) }) {
                let file = files.get(&index).copied();
                let known = gpus.iter().zip(0..).find(|(gpu, _)| file.is_some_and(|file| gpu.is(file)));
                has_slice |= known.is_some_and(|(gpu, _)| gpu.profile.is_some());
                // `gres.conf` may name a slice by just one of its files.
                let files = file.into_iter().chain(known.into_iter().flat_map(|(gpu, _)| &gpu.files));
                units.push(Unit {
                    name: name.clone(),
                    index,
                    number: known.map_or(index, |(_, number)| number),
                    devices: files.flat_map(paths).filter_map(Device::at).unique().collect(),
                    uuid: known.map(|(gpu, _)| gpu.uuid.clone()),
                });
            }
        }
        Holdings {
            gpu_count: distinct(&units).iter().filter(|unit| unit.is_on_gpu()).count() as u64,
            units,
            confined,
            mixed_models: !gpus.iter().map(|gpu| &gpu.model).all_equal(),
            vendor_variables: vendor_variables(node).into_iter().map(Into::into).collect(),
            by_uuid: has_slice || (!confined && gpus.iter().any(|gpu| gpu.profile.is_some())),
        }
    }

    pub fn uuids(&self) -> Vec<String> {
        self.units.iter().filter_map(|unit| unit.uuid.clone()).unique().collect()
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
        let alike =
            distinct(&self.units).into_iter().filter(|unit| own.first().is_some_and(|first| first.name == unit.name));
        alike.filter(|unit| self.confined || own.contains(unit)).take(own.len()).map(|unit| unit.index).collect()
    }

    /// Tells a program of its GPUs. `listing` is the variable for their numbers on the node.
    pub fn describe(&self, environment: &mut Environment, own: &[&Unit], listing: &str) {
        let stale = self.vendor_variables.iter().map(String::as_str).chain([
            listing,
            "SLURM_GPUS_ON_NODE",
            "SLURM_SHARDS_ON_NODE",
        ]);
        stale.for_each(|name| unset(environment, name));
        if self.gpu_count > 0 {
            set(environment, "SLURM_GPUS_ON_NODE", self.gpu_count);
        }
        if let shards @ 1.. = self.units.iter().filter(|unit| unit.name == SHARD).count() {
            set(environment, "SLURM_SHARDS_ON_NODE", shards);
        }
        let own = distinct(own.iter().copied().filter(|unit| unit.is_on_gpu()));
        if own.is_empty() {
            return;
        }
        set(environment, listing, self.as_listed(&own).iter().join(","));
        self.vendor_variables.iter().for_each(|name| set(environment, name, self.as_seen(&own)));
        let uuids: Option<Vec<_>> = own.iter().map(|unit| unit.uuid.as_deref()).collect();
        if let Some(uuids) =
            uuids.filter(|_| self.by_uuid && self.vendor_variables.iter().any(|name| name == CUDA_VARIABLE))
        {
            set(environment, CUDA_VARIABLE, uuids.join(","));
        }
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
        assert_eq!(denied(&node(&[]), &[], &share(&[1])), expected);
    }

    #[test]
    fn a_slice_goes_by_its_uuid_and_an_undeclared_one_is_denied() {
        let slice = |uuid: &str, own: &str| Gpu {
            profile: Some("1g.5gb".into()),
            uuid: uuid.into(),
            files: vec!["/dev/zero".into(), own.into()],
            ..Gpu::default()
        };
        let gpus = [slice("MIG-a", "/dev/full"), slice("MIG-b", "/dev/random"), slice("MIG-c", "/dev/urandom")];
        let found = variables(&[GresFlag::NvidiaEnv], &[2], Some(&gpus));
        assert_eq!(found, "CUDA_VISIBLE_DEVICES=MIG-b SLURM_GPUS_ON_NODE=1 SLURM_JOB_GPUS=2");
        let expected = ["/dev/null", "/dev/full", "/dev/urandom"].map(|path| Device::at(Path::new(path)).unwrap());
        assert_eq!(denied(&node(&[]), &gpus, &share(&[2])), expected);
    }

    #[test]
    fn among_mixed_models_a_gpu_goes_by_the_drivers_number() {
        let gpus = [("t4", "/dev/other"), ("a100", "/dev/null")].map(|(kind, file)| Gpu {
            model: kind.into(),
            files: vec![file.into()],
            ..Gpu::default()
        });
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
