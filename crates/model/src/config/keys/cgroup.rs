//! The keys of `cgroup.conf`.

use super::{Key, REMOVED, honoured, not_needed};
use crate::config::CgroupConfig;
use crate::config::value::{choice, flag, megabytes, percent, within};

const PLUGINS: &[(&str, bool)] = &[("autodetect", true), ("cgroup/v1", true), ("cgroup/v2", true), ("disabled", false)];

pub static KEYS: &[Key<CgroupConfig>] = &[
    honoured!("CgroupPlugin", |cgroup, text| cgroup.enabled = choice(text, PLUGINS)?),
    honoured!("CgroupMountpoint", |cgroup, text| cgroup.mountpoint = text.into()),
    honoured!("ConstrainCores", |cgroup, text| cgroup.constrain_cores = flag(text)?),
    honoured!("ConstrainDevices", |cgroup, text| cgroup.constrain_devices = flag(text)?),
    honoured!("ConstrainRAMSpace", |cgroup, text| cgroup.constrain_ram = flag(text)?),
    honoured!("ConstrainSwapSpace", |cgroup, text| cgroup.constrain_swap = flag(text)?),
    honoured!("AllowedRAMSpace", |cgroup, text| cgroup.allowed_ram_percent = percent(text)?),
    honoured!("AllowedSwapSpace", |cgroup, text| cgroup.allowed_swap_percent = percent(text)?),
    honoured!("MaxRAMPercent", |cgroup, text| cgroup.max_ram_percent = percent(text)?),
    honoured!("MaxSwapPercent", |cgroup, text| cgroup.max_swap_percent = percent(text)?),
    honoured!("MinRAMSpace", |cgroup, text| cgroup.min_ram = megabytes(text)?),
    honoured!("MemorySwappiness", |cgroup, text| cgroup.swappiness = Some(within(text, 0, 100)?)),
    honoured!("SignalChildrenProcesses", |cgroup, text| cgroup.signal_children |= flag(text)?),
    not_needed(
        "SystemdTimeout IgnoreSystemd IgnoreSystemdOnFailure EnableControllers",
        "jobs' cgroups are made below the one that the daemon is started in",
    ),
    not_needed(
        "CgroupAutomount CgroupReleaseAgentDir AllowedDevicesFile TaskAffinity ConstrainKmemSpace AllowedKmemSpace
         MaxKmemPercent MinKmemSpace",
        REMOVED,
    ),
];
