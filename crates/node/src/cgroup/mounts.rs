//! Where this process's own cgroups are, from `/proc/self/cgroup` and `/proc/self/mountinfo`.

use anyhow::{Context, Result};
use bstr::ByteSlice;
use std::fs;
use std::path::{Path, PathBuf};

use super::Controller;

pub(super) struct Mounts {
    memberships: String,
    mounts: String,
    /// `CgroupMountpoint`: file systems mounted elsewhere do not count.
    within: PathBuf,
}

impl Mounts {
    pub fn read(within: &Path) -> Result<Mounts> {
        let text = |path| fs::read(path).map(|bytes| bytes.to_str_lossy().into_owned()).context(path);
        Ok(Mounts {
            memberships: text("/proc/self/cgroup")?,
            mounts: text("/proc/self/mountinfo")?,
            within: within.into(),
        })
    }

    pub fn own_v1(&self, controller: Controller) -> Option<PathBuf> {
        let lists = |names: &str| names.split(',').any(|name| name == controller.name());
        self.own(lists, |kind, options| kind == "cgroup" && lists(options))
    }

    pub fn own_v2(&self) -> Option<PathBuf> {
        self.own(str::is_empty, |kind, _| kind == "cgroup2")
    }

    fn own(&self, is_hierarchy: impl Fn(&str) -> bool, is_mount: impl Fn(&str, &str) -> bool) -> Option<PathBuf> {
        let mut memberships = self.memberships.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
        let (_, own) = memberships.find(|(controllers, _)| is_hierarchy(controllers))?;
        // A later mount hides an earlier one.
        self.mounts.lines().rev().find_map(|line| {
            let (place, source) = line.split_once(" - ")?;
            let (mut place, mut source) = (place.split(' ').skip(3), source.split(' '));
            let (root, mounted_at) = (place.next()?, Path::new(place.next()?));
            let below = Path::new(own).strip_prefix(root).ok()?;
            let fits = is_mount(source.next()?, source.nth(1)?) && mounted_at.starts_with(&self.within);
            fits.then(|| mounted_at.iter().chain(below).collect())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mounts(memberships: &str, mounts: &str) -> Mounts {
        Mounts { memberships: memberships.into(), mounts: mounts.into(), within: "/sys/fs/cgroup".into() }
    }

    #[test]
    fn version_1_in_a_container_with_shared_hierarchies() {
        let found = mounts(
            "4:memory:/box/7/a:b\n2:cpu,cpuacct:/box/7\n0::/\n",
            "1 0 0:1 /box/7 /sys/fs/cgroup/cpu,cpuacct rw shared:1 - cgroup cgroup rw,cpu,cpuacct\n\
             2 0 0:2 /box/7 /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n\
             3 0 0:2 / /elsewhere rw - cgroup cgroup rw,memory\n",
        );
        assert_eq!(found.own_v1(Controller::Memory), Some("/sys/fs/cgroup/memory/a:b".into()));
        assert_eq!(found.own_v1(Controller::CpuTime), Some("/sys/fs/cgroup/cpu,cpuacct".into()));
        assert_eq!(found.own_v1(Controller::Cpuset), None);
        assert_eq!(found.own_v2(), None);
    }

    #[test]
    fn version_2_under_systemd() {
        let found =
            mounts("0::/system.slice/s.service\n", "1 0 0:1 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw,nsdelegate\n");
        assert_eq!(found.own_v2(), Some("/sys/fs/cgroup/system.slice/s.service".into()));
        assert_eq!(found.own_v1(Controller::Memory), None);
    }
}
