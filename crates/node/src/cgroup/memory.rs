//! Memory: its limits, its use, and kills for the lack of it.

use anyhow::Result;
use serde::{Deserialize, Serialize};
use std::path::Path;

use super::{Version, file};
use sluice_model::Mib;
use sluice_model::config::CgroupConfig;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MemoryLimit {
    ram_bytes: u64,
    /// On top of the RAM. Absent for no limit.
    swap_bytes: Option<u64>,
    swappiness: Option<u32>,
}

impl MemoryLimit {
    /// What `cgroup.conf` makes of a job's share of a node. A share of zero is the whole node.
    pub fn of(share: Mib, node: Mib, config: &CgroupConfig) -> Option<MemoryLimit> {
        let part = |amount: Mib, percent: f64| (amount.0 as f64 * f64::from(1 << 20) * percent / 100.0) as u64;
        let bounded =
            |wanted: u64, most: f64| if share.0 == 0 { part(node, most) } else { wanted.min(part(node, most)) };
        let allowed = if config.constrain_ram { config.allowed_ram_percent } else { 100.0 };
        let ram_bytes = bounded(part(share, allowed), config.max_ram_percent).max(part(config.min_ram, 100.0));
        let both = bounded(ram_bytes.saturating_add(part(share, config.allowed_swap_percent)), config.max_swap_percent);
        (config.constrain_ram || config.constrain_swap).then_some(MemoryLimit {
            ram_bytes,
            swap_bytes: config.constrain_swap.then_some(both.saturating_sub(ram_bytes)),
            swappiness: config.swappiness.filter(|_| config.constrain_swap),
        })
    }
}

pub(super) fn limit(version: Version, folder: &Path, limit: &MemoryLimit) -> Result<()> {
    let (ram_file, swap_file, counted_with_swap) = match version {
        Version::V1 => ("memory.limit_in_bytes", "memory.memsw.limit_in_bytes", limit.ram_bytes),
        Version::V2 => ("memory.max", "memory.swap.max", 0),
    };
    file::write(folder, ram_file, limit.ram_bytes)?;
    if let Some(swap) = limit.swap_bytes {
        // A kernel that does not count swap has no such file, which matters only if there is any swap.
        let harmless = || rustix::system::sysinfo().totalswap == 0;
        file::write(folder, swap_file, swap.saturating_add(counted_with_swap))
            .or_else(|error| if harmless() { Ok(()) } else { Err(error) })?;
    }
    match (version, limit.swappiness) {
        (Version::V1, Some(swappiness)) => file::write(folder, "memory.swappiness", swappiness),
        _ => Ok(()),
    }
}

pub(super) fn oom_kills(version: Version, folder: &Path) -> Option<u32> {
    let events = if version == Version::V1 { "memory.oom_control" } else { "memory.events" };
    let [kills] = file::counters(folder, events, ["oom_kill"])?;
    Some(kills.try_into().unwrap_or(u32::MAX))
}

pub(super) fn peak(version: Version, folder: &Path) -> Option<u64> {
    let name = if version == Version::V1 { "memory.max_usage_in_bytes" } else { "memory.peak" };
    file::number(folder, name)
}

/// In version 1. Fails if more than `most` bytes are still charged, swap included where it is counted.
pub(super) fn forget_peak(folder: &Path, most: u64) -> bool {
    let charged =
        file::number(folder, "memory.memsw.usage_in_bytes").or_else(|| file::number(folder, "memory.usage_in_bytes"));
    charged.is_some_and(|bytes: u64| bytes <= most) && file::write(folder, "memory.max_usage_in_bytes", 0).is_ok()
}

pub(super) fn resident(version: Version, folder: &Path) -> Option<u64> {
    let keys = if version == Version::V1 { ["rss", "shmem"] } else { ["anon", "shmem"] };
    Some(file::counters(folder, "memory.stat", keys)?.iter().sum())
}

#[cfg(test)]
mod tests {
    use super::*;
    use sluice_model::config::Config;

    /// RAM and swap in MiB, on a node of 1000.
    fn limits(share: u64, change: impl FnOnce(&mut CgroupConfig)) -> Option<(u64, Option<u64>)> {
        let mut config = CgroupConfig { constrain_ram: true, constrain_swap: true, ..Config::default().cgroup };
        change(&mut config);
        let limit = MemoryLimit::of(Mib(share), Mib(1000), &config)?;
        Some((limit.ram_bytes >> 20, limit.swap_bytes.map(|bytes| bytes >> 20)))
    }

    #[test]
    fn percentages_and_bounds_apply() {
        assert_eq!(limits(200, |_| {}), Some((200, Some(0))));
        assert_eq!(limits(1, |_| {}), Some((30, Some(0))));
        assert_eq!(limits(u64::MAX, |_| {}), Some((1000, Some(0))));
        assert_eq!(limits(0, |c| c.max_ram_percent = 90.0), Some((900, Some(100))));
        assert_eq!(
            limits(200, |c| (c.allowed_ram_percent, c.allowed_swap_percent) = (110.0, 50.0)),
            Some((220, Some(100)))
        );
        assert_eq!(limits(200, |c| (c.allowed_swap_percent, c.max_swap_percent) = (50.0, 25.0)), Some((200, Some(50))));
    }

    #[test]
    fn a_limit_on_swap_alone_limits_ram_to_the_share() {
        assert_eq!(limits(200, |c| (c.constrain_ram, c.allowed_ram_percent) = (false, 50.0)), Some((200, Some(0))));
        assert_eq!(limits(200, |c| c.constrain_swap = false), Some((200, None)));
        assert_eq!(limits(200, |c| (c.constrain_ram, c.constrain_swap) = (false, false)), None);
    }
}
