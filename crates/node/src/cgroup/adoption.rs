//! Taking in a process that the job did not start.

use anyhow::Result;
use nix::unistd::Pid;

use super::{Cgroup, Controller, Limits, Version, file};

impl Cgroup {
    /// Into a group below this one, so that its use and its out-of-memory kills are not taken for the script's.
    pub fn adopt(&self, process: Pid) -> Result<()> {
        let own = self.child("ssh", &Limits::default());
        own.create(&Limits::default())?;
        // In version 1 that group has no folder for the CPUs and devices.
        let whole = self.distinct_folders().filter(|_| self.version == Version::V1);
        whole.chain(own.distinct_folders()).try_for_each(|folder| file::write(folder, "cgroup.procs", process))
    }

    pub fn is_frozen(&self) -> bool {
        let (name, thawed) = match self.version {
            Version::V1 => ("freezer.state", "THAWED"),
            Version::V2 => ("cgroup.freeze", "0"),
        };
        let state = self.folder(Controller::Freezer).and_then(|folder| file::read(folder, name).ok());
        state.is_some_and(|state| state.trim() != thawed)
    }
}
