//! Control groups, versions 1 and 2, behind one type. They are made only below the daemon's own.

mod adoption;
mod cpu_time;
mod cpuset;
mod delegation;
mod device_filter;
mod devices;
mod file;
mod freezer;
mod memory;
mod mounts;
mod pids;
mod tree;
mod vacancy;

pub use devices::Device;
pub use memory::MemoryLimit;
pub use tree::Tree;
pub use vacancy::Vacancy;

use anyhow::{Context, Result};
use itertools::Itertools;
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Version {
    V1,
    V2,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Controller {
    Freezer,
    CpuTime,
    Memory,
    Cpuset,
    Devices,
    Pids,
}

impl Controller {
    /// The others are part of every version 2 cgroup.
    fn is_optional(self) -> bool {
        matches!(self, Controller::Memory | Controller::Cpuset | Controller::Pids)
    }

    fn name(self) -> &'static str {
        match self {
            Controller::Freezer => "freezer",
            Controller::CpuTime => "cpuacct",
            Controller::Memory => "memory",
            Controller::Cpuset => "cpuset",
            Controller::Devices => "devices",
            Controller::Pids => "pids",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    pub memory: Option<MemoryLimit>,
    /// By the kernel's numbers.
    pub cpus: Option<Vec<u32>>,
    /// Empty, rather than absent, for a group below which devices may yet be denied.
    pub denied_devices: Option<Vec<Device>>,
    /// Threads count too.
    pub processes: Option<u32>,
}

/// One group of processes: a folder for each controller, which in version 2 is the same for all.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cgroup {
    version: Version,
    folders: Vec<(Controller, PathBuf)>,
}

impl Cgroup {
    /// Names a group below this one, without the controllers that these limits leave idle.
    pub fn child(&self, name: &str, limits: &Limits) -> Cgroup {
        let needed = self.folders.iter().filter(|(controller, _)| match controller {
            Controller::Cpuset => limits.cpus.is_some(),
            Controller::Devices => limits.denied_devices.is_some(),
            Controller::Freezer | Controller::CpuTime | Controller::Memory | Controller::Pids => true,
        });
        let folders = needed.map(|(controller, folder)| (*controller, folder.join(name))).collect();
        Cgroup { version: self.version, folders }
    }

    pub fn create(&self, limits: &Limits) -> Result<()> {
        self.distinct_folders().try_for_each(file::make_folder)?;
        if let Some(limit) = &limits.memory {
            memory::limit(self.version, self.require(Controller::Memory)?, limit)?;
        }
        if let Some(cpus) = &limits.cpus {
            cpuset::limit(self.require(Controller::Cpuset)?, cpus)?;
        }
        if let Some(denied) = limits.denied_devices.as_ref().filter(|denied| !denied.is_empty()) {
            devices::deny(self.version, self.require(Controller::Devices)?, denied)?;
        }
        if let Some(most) = limits.processes {
            pids::limit(self.require(Controller::Pids)?, most)?;
        }
        Ok(())
    }

    /// Lets the groups below have limits of their own. After this, processes can only join a `leaf`.
    pub fn divide(&self) -> Result<()> {
        let mut divisible =
            self.folders.iter().filter(|(controller, _)| self.version == Version::V2 && controller.is_optional());
        divisible.try_for_each(|(controller, folder)| delegation::enable(folder, *controller))
    }

    /// Where in a divided group processes can go that have no further limits. Version 1 allows the group itself.
    pub fn leaf(&self, name: &str) -> Result<Cgroup> {
        if self.version == Version::V1 {
            return Ok(self.clone());
        }
        let leaf = self.child(name, &Limits::default());
        leaf.create(&Limits::default()).map(|()| leaf)
    }

    /// A group that only hides more devices. It is joined after this one.
    pub fn deny_below(&self, name: &str, denied: &[Device]) -> Result<Cgroup> {
        let folders = vec![(Controller::Devices, self.require(Controller::Devices)?.join(name))];
        let below = Cgroup { version: self.version, folders };
        below.create(&Limits { denied_devices: Some(denied.into()), ..Limits::default() }).map(|()| below)
    }

    /// Moves the calling process, which must have a single thread, into the group.
    pub fn join(&self) -> Result<()> {
        // A thread that moves itself spares the kernel a global lock, which takes milliseconds to get.
        let members = if self.version == Version::V1 { "tasks" } else { "cgroup.procs" };
        self.distinct_folders().try_for_each(|folder| file::write(folder, members, 0))
    }

    pub fn processes(&self) -> Vec<Pid> {
        let folders = self.distinct_folders().flat_map(file::deepest_first);
        folders.flat_map(|folder| file::members(&folder)).unique().collect()
    }

    pub fn set_frozen(&self, frozen: bool) -> Result<()> {
        freezer::set(self.version, self.require(Controller::Freezer)?, frozen)
    }

    /// Sends SIGKILL to every member, frozen meanwhile so that none can fork ahead of it.
    pub fn kill(&self) {
        let frozen = self.set_frozen(true).is_ok();
        self.processes().into_iter().for_each(|process| crate::sys::signal(process, libc::SIGKILL));
        if frozen {
            let _ = self.set_frozen(false);
        }
    }

    /// Fails while the group has members.
    pub fn remove(&self) -> Result<()> {
        self.distinct_folders().try_for_each(file::remove_folder)
    }

    pub fn oom_kills(&self) -> u32 {
        self.folder(Controller::Memory).and_then(|folder| memory::oom_kills(self.version, folder)).unwrap_or(0)
    }

    /// The bytes in use now that the kernel cannot simply drop.
    pub fn resident_memory(&self) -> Option<u64> {
        memory::resident(self.version, self.folder(Controller::Memory)?)
    }

    /// The most bytes that were ever charged to it, the page cache included.
    pub fn peak_memory(&self) -> Option<u64> {
        memory::peak(self.version, self.folder(Controller::Memory)?)
    }

    /// The limit on processes, if there ever were that many.
    pub fn reached_process_limit(&self, limits: &Limits) -> Option<u32> {
        let most = limits.processes?;
        (pids::peak(self.folder(Controller::Pids)?)? >= most).then_some(most)
    }

    /// Microseconds in user mode and in the kernel.
    pub fn cpu_time(&self) -> Option<(u64, u64)> {
        cpu_time::used(self.version, self.folder(Controller::CpuTime)?)
    }

    fn folder(&self, wanted: Controller) -> Option<&Path> {
        self.folders.iter().find(|(controller, _)| *controller == wanted).map(|(_, folder)| folder.as_path())
    }

    fn require(&self, wanted: Controller) -> Result<&Path> {
        self.folder(wanted).with_context(|| format!("the {} controller of cgroups is not available", wanted.name()))
    }

    fn distinct_folders(&self) -> impl Iterator<Item = &Path> {
        self.folders.iter().map(|(_, folder)| folder.as_path()).unique()
    }
}
