//! Keeping a cgroup away from devices.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::fs::{self, File};
use std::os::fd::AsFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::Path;

use super::{Version, device_filter, file};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum DeviceKind {
    Block,
    Character,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Device {
    pub(super) kind: DeviceKind,
    pub(super) major: u32,
    pub(super) minor: u32,
}

impl Device {
    /// Nothing, if there is no device file at this path.
    pub fn at(path: &Path) -> Option<Device> {
        let status = fs::metadata(path).ok()?;
        let kind = match status.file_type() {
            kind if kind.is_char_device() => DeviceKind::Character,
            kind if kind.is_block_device() => DeviceKind::Block,
            _ => return None,
        };
        Some(Device { kind, major: rustix::fs::major(status.rdev()), minor: rustix::fs::minor(status.rdev()) })
    }
}

pub(super) fn deny(version: Version, folder: &Path, devices: &[Device]) -> Result<()> {
    match version {
        Version::V1 => devices.iter().try_for_each(|Device { kind, major, minor }| {
            let letter = if *kind == DeviceKind::Block { 'b' } else { 'c' };
            file::write(folder, "devices.deny", format_args!("{letter} {major}:{minor} rwm"))
        }),
        Version::V2 => File::open(folder)
            .and_then(|cgroup| crate::sys::attach_device_filter(cgroup.as_fd(), &device_filter::denying(devices)))
            .with_context(|| format!("cannot attach an eBPF device filter to {}", folder.display())),
    }
}
