//! The CPU time that a cgroup has used.

use std::path::Path;

use super::{Version, file};

/// Linux shows times in hundredths of a second, whatever its real tick.
const MICROS_PER_TICK: u64 = 10_000;

pub(super) fn used(version: Version, folder: &Path) -> Option<(u64, u64)> {
    let micros = match version {
        Version::V1 => file::counters(folder, "cpuacct.stat", ["user", "system"])?.map(|ticks| ticks * MICROS_PER_TICK),
        Version::V2 => file::counters(folder, "cpu.stat", ["user_usec", "system_usec"])?,
    };
    Some(micros.into())
}

/// In version 1. `cpuacct.stat` never shows less than it once has, so this serves only below one tick.
pub(super) fn forget(folder: &Path) -> bool {
    file::write(folder, "cpuacct.usage", 0).is_ok()
}
