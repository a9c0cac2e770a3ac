//! The limit on the number of processes and threads.

use anyhow::Result;
use std::path::Path;

use super::file;

pub(super) fn limit(folder: &Path, most: u32) -> Result<()> {
    file::write(folder, "pids.max", most)
}

/// The most that there ever were, those in the groups below included. Linux has counted that since 6.1.
pub(super) fn peak(folder: &Path) -> Option<u32> {
    file::number(folder, "pids.peak")
}
