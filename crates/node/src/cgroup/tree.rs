//! The cgroup that holds all of one node's jobs.

use anyhow::{Context, Result};
use std::fs;
use std::path::{Path, PathBuf};

use super::mounts::Mounts;
use super::{Cgroup, Controller, Device, Limits, MemoryLimit, Version, cpuset, delegation, file};
use sluice_model::Mib;
use sluice_model::config::CgroupConfig;

pub struct Tree {
    root: Cgroup,
    /// The version 2 cgroup that was divided.
    base: Option<PathBuf>,
    /// Why each controller that is not in `root` could not be had.
    missing: Vec<(Controller, String)>,
}

impl Tree {
    /// Sets up as much as this host allows, which may be nothing. `name` must be unique on the machine.
    pub fn plant(name: &str, config: &CgroupConfig) -> Result<Tree> {
        let mounts = Mounts::read(&config.mountpoint)?;
        let mut wanted = vec![Controller::Freezer, Controller::CpuTime, Controller::Memory];
        wanted.extend(config.constrain_cores.then_some(Controller::Cpuset));
        wanted.extend(config.constrain_devices.then_some(Controller::Devices));
        wanted.extend(config.max_processes.map(|_| Controller::Pids));
        // A host with both versions keeps its controllers in the first.
        let has_v1 = wanted.iter().any(|&controller| mounts.own_v1(controller).is_some());
        let base = mounts.own_v2().filter(|_| config.enabled && !has_v1).map(delegation::base_of);
        let version = if base.is_some() { Version::V2 } else { Version::V1 };
        let mut tree = Tree { root: Cgroup { version, folders: Vec::new() }, base, missing: Vec::new() };
        for controller in wanted {
            let folder = match &tree.base {
                _ if !config.enabled => Err(anyhow::anyhow!("CgroupPlugin is disabled")),
                Some(base) => plant_v2(base, name, controller),
                None => plant_v1(&mounts, name, controller),
            };
            match folder {
                Ok(folder) => tree.root.folders.push((controller, folder)),
                Err(error) => tree.missing.push((controller, format!("{error:#}"))),
            }
        }
        tree.root.remove_vacancies();
        Ok(tree)
    }

    pub fn root(&self) -> Option<&Cgroup> {
        Some(&self.root).filter(|root| !root.folders.is_empty())
    }

    pub fn check_memory(&self, config: &CgroupConfig) -> Result<()> {
        let memory = MemoryLimit::of(Mib(100), Mib(100), config);
        self.try_out(Controller::Memory, &Limits { memory, ..Limits::default() })
    }

    pub fn check_cores(&self, cpus: Vec<u32>) -> Result<()> {
        self.try_out(Controller::Cpuset, &Limits { cpus: Some(cpus), ..Limits::default() })
    }

    pub fn check_devices(&self) -> Result<()> {
        let denied_devices = Device::at(Path::new("/dev/null")).map(|device| vec![device]);
        self.try_out(Controller::Devices, &Limits { denied_devices, ..Limits::default() })
    }

    pub fn check_processes(&self, most: u32) -> Result<()> {
        self.try_out(Controller::Pids, &Limits { processes: Some(most), ..Limits::default() })
    }

    /// Makes an empty cgroup with these limits, just as for a job.
    fn try_out(&self, controller: Controller, limits: &Limits) -> Result<()> {
        if let Some((_, why)) = self.missing.iter().find(|(missing, _)| *missing == controller) {
            anyhow::bail!("{why}");
        }
        let trial = self.root.child("trial", limits);
        trial.create(limits).and(trial.remove())
    }

    /// Removes the tree. It stays where it still holds jobs.
    pub fn uproot(&self) {
        self.root.remove_vacancies();
        for folder in self.root.distinct_folders() {
            let _ = fs::remove_dir(folder);
        }
        if let Some(Err(error)) = self.base.as_deref().map(delegation::take_back) {
            log::warn!("{error:#}");
        }
    }
}

fn plant_v1(mounts: &Mounts, name: &str, controller: Controller) -> Result<PathBuf> {
    let own = mounts.own_v1(controller).with_context(|| format!("no {} cgroup is mounted", controller.name()))?;
    let folder = own.join(name);
    file::make_folder(&folder)?;
    if controller == Controller::Cpuset {
        cpuset::inherit(&own, &folder)?;
    }
    Ok(folder)
}

fn plant_v2(base: &Path, name: &str, controller: Controller) -> Result<PathBuf> {
    let folder = base.join(name);
    file::make_folder(&folder)?;
    if controller.is_optional() {
        delegation::hand_down(base, &folder, controller)?;
    }
    Ok(folder)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Write;
    use std::process::Command;

    /// Which of `/dev/null`, `/dev/zero` and `/dev/full` a member of a group that is denied the last two can open.
    fn openable(version: Version, own: Option<PathBuf>) -> Option<String> {
        let denied_devices = ["/dev/full", "/dev/zero"].iter().map(|path| Device::at(Path::new(path))).collect();
        let limits = Limits { denied_devices, ..Limits::default() };
        let own = Cgroup { version, folders: vec![(Controller::Devices, own?)] };
        let group = own.child(&format!("sluice-test-{}", std::process::id()), &limits);
        let folder = group.folder(Controller::Devices)?;
        file::make_folder(folder).ok()?;
        let outcome = group.create(&limits).map(|()| {
            let script = r#"echo $$ >"$0/cgroup.procs"; for d in null zero full; do (: </dev/$d) && echo $d; done"#;
            Command::new("sh").args(["-c", script]).arg(folder).output().unwrap()
        });
        group.remove().unwrap();
        match outcome {
            Err(error) if format!("{error:#}").contains("not permitted") => None,
            outcome => Some(String::from_utf8(outcome.unwrap().stdout).unwrap()),
        }
    }

    #[test]
    fn denied_devices_cannot_be_opened() {
        let mounts = Mounts::read(Path::new("/sys/fs/cgroup")).unwrap();
        for (version, own) in [(Version::V1, mounts.own_v1(Controller::Devices)), (Version::V2, mounts.own_v2())] {
            match openable(version, own) {
                Some(opened) => assert_eq!(opened, "null\n", "{version:?}"),
                // Not `eprintln!`, which the test harness hides.
                None => writeln!(std::io::stderr(), "NOT RUN: this user cannot filter devices in cgroup {version:?}")
                    .unwrap(),
            }
        }
    }
}
