//! All of a job's processes on this node as one thing: to be joined, listed, stopped and killed.
//!
//! They are the members of the job's cgroup or, on a host that gives us none, the supervisor's descendants.

use anyhow::{Context, Result};
use nix::unistd::Pid;
use rustix::thread::{CpuSet, sched_setaffinity};
use serde::{Deserialize, Serialize};
use std::path::Path;

use crate::cgroup::Cgroup;
use crate::plan::{Bounds, Plan};
use crate::{process, spool, sys};
use sluice_model::Uid;

pub struct Confinement<'a> {
    bounds: &'a Bounds,
}

impl<'a> Confinement<'a> {
    pub fn establish(plan: &'a Plan) -> Result<Self> {
        let bounds = &plan.bounds;
        let trace = Trace {
            cgroup: bounds.cgroup.clone(),
            boot_id: plan.boot_id.clone(),
            session: Pid::this().as_raw(),
            user: plan.user.uid,
        };
        spool::write(Path::new(spool::TRACE), &trace).context("cannot write to the spool folder")?;
        let confinement = Confinement { bounds };
        if let Some(cgroup) = &bounds.cgroup {
            cgroup.create(&bounds.limits).inspect_err(|_| confinement.dissolve())?;
        }
        Ok(confinement)
    }

    pub fn cgroup(&self) -> Option<&Cgroup> {
        self.bounds.cgroup.as_ref()
    }

    /// Makes the calling process one of the job's.
    pub fn enter(&self) -> Result<()> {
        self.cgroup().map_or(Ok(()), Cgroup::join)?;
        if let Some(cpus) = &self.bounds.affinity {
            let mut set = CpuSet::new();
            cpus.iter().for_each(|&cpu| set.set(cpu as usize));
            sched_setaffinity(None, &set).with_context(|| format!("cannot bind to the CPUs {cpus:?}"))?;
        }
        Ok(())
    }

    /// `leader` is a child of ours, which may not have entered the cgroup yet.
    pub fn signal(&self, leader: Pid, number: i32) {
        let members = self.cgroup().map_or_else(descendants, Cgroup::processes);
        // The leader first, or a script might see its child die and go on to the next command.
        sys::signal(leader, number);
        members.into_iter().filter(|&member| member != leader).for_each(|member| sys::signal(member, number));
    }

    pub fn set_frozen(&self, leader: Pid, frozen: bool) {
        let in_freezer = self.cgroup().is_some_and(|cgroup| cgroup.set_frozen(frozen).is_ok());
        if frozen && !in_freezer {
            self.signal(leader, libc::SIGSTOP);
        }
    }

    /// Also reaches descendants that are not in the cgroup: some are yet to enter it, and root's can leave.
    pub fn kill(&self) {
        self.cgroup().inspect(|cgroup| cgroup.kill());
        descendants().into_iter().for_each(|process| sys::signal(process, libc::SIGKILL));
    }

    /// Removes the cgroup, and first kills whatever is in it without being a descendant.
    pub fn dissolve(&self) {
        while self.cgroup().is_some_and(|cgroup| !clear(cgroup)) {
            std::thread::sleep(super::watch::KILL_INTERVAL);
        }
    }
}

fn descendants() -> Vec<Pid> {
    process::descendants(Pid::this()).iter().map(|process| process.id).collect()
}

/// One round of emptying and removing a cgroup. True once it has no processes.
fn clear(cgroup: &Cgroup) -> bool {
    if cgroup.remove().is_ok() {
        return true;
    }
    let empty = cgroup.processes().is_empty();
    cgroup.kill();
    // One that is empty and yet stays is untidy, but no reason to keep the job's hardware.
    cgroup.remove().is_ok() || empty
}

/// What a daemon needs in order to clean up after a supervisor that died.
#[derive(Debug, Serialize, Deserialize)]
pub struct Trace {
    cgroup: Option<Cgroup>,
    boot_id: String,
    session: i32,
    user: Uid,
}

impl Trace {
    /// One round of killing what is left of the job. True once there is nothing.
    pub fn clean_up(&self, boot_id: &str) -> bool {
        match &self.cgroup {
            _ if self.boot_id != boot_id => true,
            Some(cgroup) => clear(cgroup),
            None => {
                let left = process::left_in_session(Pid::from_raw(self.session), self.user);
                left.iter().for_each(|process| sys::signal(process.id, libc::SIGKILL));
                left.is_empty()
            }
        }
    }
}
