//! All of a job's or a step's processes on this node as one thing: to be joined, signalled and killed.
//!
//! They are the members of its cgroup or, on a host that gives us none, our own descendants. `spared`
//! descendants are helpers of ours rather than the user's processes.

use anyhow::{Context, Result};
use nix::unistd::Pid;
use rustix::thread::{CpuSet, sched_setaffinity};
use serde::{Deserialize, Serialize};
use std::path::Path;
use std::time::Duration;

use crate::cgroup::{Cgroup, Vacancy};
use crate::plan::{Plan, StepPlan};
use crate::{process, spool, sys};
use sluice_model::Uid;

/// Between rounds of SIGKILL.
pub const KILL_INTERVAL: Duration = Duration::from_millis(20);

pub struct Confinement {
    cgroup: Option<Cgroup>,
    affinity: Option<Vec<u32>>,
}

impl Confinement {
    pub fn of_job(plan: &Plan, vacancy: Option<Vacancy>) -> Result<Self> {
        let bounds = &plan.bounds;
        let trace = Trace {
            cgroup: bounds.cgroup.clone(),
            boot_id: plan.boot_id.clone(),
            session: Pid::this().as_raw(),
            user: plan.user.uid,
        };
        spool::write(Path::new(spool::TRACE), &trace).context("cannot write to the spool folder")?;
        let job = Confinement { cgroup: bounds.cgroup.clone(), affinity: bounds.affinity.clone() };
        job.prepared(|job| job.take_over_or_create(vacancy, &bounds.limits).and_then(|()| job.divide()))
    }

    pub fn of_step(job: &Plan, plan: &StepPlan, vacancy: Option<Vacancy>) -> Result<Self> {
        let affinity = plan.places.as_ref().map(|places| places.iter().map(|place| place.cpu).collect());
        let cgroup =
            job.bounds.cgroup.as_ref().map(|job| job.child(&spool::step_name(plan.step.id.step), &plan.limits));
        Confinement { cgroup, affinity }.prepared(|step| step.take_over_or_create(vacancy, &plan.limits))
    }

    fn prepared(self, prepare: impl FnOnce(&Cgroup) -> Result<()>) -> Result<Self> {
        self.cgroup().map_or(Ok(()), prepare).inspect_err(|_| self.dissolve())?;
        Ok(self)
    }

    /// A job is entered by one of its cgroup's leaves.
    pub fn entered_by(&self, leaf: Option<Cgroup>) -> Confinement {
        Confinement { cgroup: leaf, affinity: self.affinity.clone() }
    }

    pub fn cgroup(&self) -> Option<&Cgroup> {
        self.cgroup.as_ref()
    }

    /// Makes the calling process a member.
    pub fn enter(&self) -> Result<()> {
        self.cgroup().map_or(Ok(()), Cgroup::join)?;
        self.affinity.as_deref().map_or(Ok(()), bind_to)
    }

    /// `leaders` are children of ours, which may not have entered the cgroup yet.
    pub fn signal(&self, leaders: &[Pid], spared: &[Pid], number: i32) {
        let members = self.cgroup().map_or_else(|| descendants(&[]), Cgroup::processes);
        let others = members.into_iter().filter(|member| !leaders.contains(member) && !spared.contains(member));
        // The leaders first, or a script might see its child die and go on to the next command.
        leaders.iter().copied().chain(others).for_each(|member| sys::signal(member, number));
    }

    pub fn set_frozen(&self, leaders: &[Pid], spared: &[Pid], frozen: bool) {
        let in_freezer = self.cgroup().is_some_and(|cgroup| cgroup.set_frozen(frozen).is_ok());
        if frozen && !in_freezer {
            self.signal(leaders, spared, libc::SIGSTOP);
        }
    }

    /// Also reaches descendants that are not in the cgroup: some are yet to enter it, and root's can leave.
    pub fn kill(&self, spared: &[Pid]) {
        self.cgroup().inspect(|cgroup| cgroup.kill());
        let doomed = descendants(&[]).into_iter().filter(|process| !spared.contains(process));
        doomed.for_each(|process| sys::signal(process, libc::SIGKILL));
    }

    /// Dissolves a job's, unless the next job could have its cgroup.
    pub fn vacate(self, plan: &Plan) -> Option<Vacancy> {
        let vacancy = self.cgroup()?.vacate(&plan.bounds.limits);
        if vacancy.is_none() {
            self.dissolve();
        }
        vacancy
    }

    /// Removes the cgroup, and first kills whatever is in it without being a descendant.
    fn dissolve(&self) {
        while self.cgroup().is_some_and(|cgroup| !clear(cgroup)) {
            std::thread::sleep(KILL_INTERVAL);
        }
    }
}

pub fn bind_to(cpus: &[u32]) -> Result<()> {
    let mut set = CpuSet::new();
    cpus.iter().for_each(|&cpu| set.set(cpu as usize));
    sched_setaffinity(None, &set).with_context(|| format!("cannot bind to the CPUs {cpus:?}"))
}

/// Reaches the script and what it started, parents first, and leaves the steps alone.
pub fn signal_script_tree(keepers: &[Pid], number: i32) {
    descendants(keepers).into_iter().for_each(|process| sys::signal(process, number));
}

fn descendants(cut_off: &[Pid]) -> Vec<Pid> {
    process::descendants(Pid::this(), cut_off).iter().map(|process| process.id).collect()
}

/// One round of emptying and removing a cgroup. True once it has no processes.
pub fn clear(cgroup: &Cgroup) -> bool {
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
    pub user: Uid,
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
