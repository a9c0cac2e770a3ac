//! Confinement to CPUs.

use anyhow::Result;
use itertools::Itertools;
use std::path::Path;

use super::file;

/// In version 1 a new cgroup has no CPUs and no memory nodes. Gives `folder` and its future children those of `above`.
pub(super) fn inherit(above: &Path, folder: &Path) -> Result<()> {
    for name in ["cpuset.cpus", "cpuset.mems"] {
        file::write(folder, name, file::read(above, name)?.trim())?;
    }
    file::write(folder, "cgroup.clone_children", 1)
}

pub(super) fn limit(folder: &Path, cpus: &[u32]) -> Result<()> {
    file::write(folder, "cpuset.cpus", cpus.iter().join(","))
}
