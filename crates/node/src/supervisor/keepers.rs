//! The supervisor's side of the keepers of its job's steps.

use anyhow::{Context, Result};
use nix::unistd::Pid;
use std::collections::BTreeMap;
use std::io::{ErrorKind, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use super::confinement::{self, Confinement};
use super::door::Door;
use super::{end_without_usage, fault};
use crate::cgroup::{Cgroup, Limits, Vacancy};
use crate::keeper::{self, Setting, StepOrder};
use crate::plan::{Plan, StepPlan};
use crate::spool;
use crate::sys::SingleThreaded;
use sluice_model::{Exit, ScriptResult, StepId};

#[derive(Default)]
pub struct Keepers(BTreeMap<Pid, Keeper>);

struct Keeper {
    step: StepId,
    channel: UnixStream,
    cgroup: Option<Cgroup>,
    limits: Limits,
}

/// A supervisor works in its run's folder.
fn folder_of(step: StepId) -> PathBuf {
    spool::step_name(step).into()
}

impl Keepers {
    pub fn processes(&self) -> Vec<Pid> {
        self.0.keys().copied().collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A step that is open already is left as it is.
    pub fn open(
        &mut self,
        process: SingleThreaded,
        job: &Plan,
        plan: &StepPlan,
        door: &mut Door,
        vacancy: &mut Option<Vacancy>,
    ) {
        let step = plan.step.id.step;
        let folder = folder_of(step);
        let opened = match spool::create_folder(&folder, Some(Path::new(spool::SPARE_FOR_STEP))) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => return,
            made => made.map_err(Into::into).and_then(|()| self.fork(process, job, plan, door, vacancy.take())),
        };
        if let Err(error) = opened {
            // Without a folder, a daemon that does not hear this has the step opened again.
            let _ = spool::remove_step_folder(&folder);
            door.tell_step_end(step, &fault(error.context("cannot open the step")));
        }
    }

    fn fork(
        &mut self,
        process: SingleThreaded,
        job: &Plan,
        plan: &StepPlan,
        door: &mut Door,
        vacancy: Option<Vacancy>,
    ) -> Result<()> {
        let step = plan.step.id.step;
        let folder = folder_of(step);
        let listener = UnixListener::bind(folder.join(spool::SOCKET))?;
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        let mut ours = Some(ours);
        let confinement = Confinement::of_step(job, plan, vacancy)?;
        let keeper = process.fork(|| {
            // Our death is to be seen by the daemon and by each keeper.
            door.close();
            self.0.clear();
            ours = None;
            let setting = Setting { process, job, plan, confinement: &confinement };
            let end = keeper::keep(setting, listener, theirs).unwrap_or_else(fault);
            i32::from(spool::record_end_patiently(&folder, &end).is_err())
        });
        let keeper = keeper.context("cannot start a process")?;
        let (cgroup, limits) = (confinement.cgroup().cloned(), plan.limits.clone());
        self.0.extend(ours.map(|channel| (keeper, Keeper { step, channel, cgroup, limits })));
        Ok(())
    }

    /// To one step, or to all.
    pub fn tell(&self, only: Option<StepId>, order: StepOrder) {
        for Keeper { channel, .. } in self.0.values().filter(|keeper| only.is_none_or(|only| only == keeper.step)) {
            // A keeper that has just ended needs no more orders.
            let _ = spool::frame(&order).and_then(|frame| (&*channel).write_all(&frame));
        }
    }

    /// Takes note of a child's end, if it was a keeper.
    pub fn ended(&mut self, child: Pid, exit: Exit, door: &mut Door, vacancy: &mut Option<Vacancy>) {
        let Some(Keeper { step, cgroup, limits, .. }) = self.0.remove(&child) else { return };
        let cgroup = cgroup.as_ref();
        // What this leaves of the cgroup goes with the job's.
        let clear = || _ = cgroup.map(confinement::clear);
        if exit != Exit::Code(0) {
            clear();
            let end = end_without_usage(ScriptResult::Lost);
            if spool::record_end(&folder_of(step), &end).is_err() {
                door.tell_step_end(step, &end);
            }
        }
        door.announce_step_end();
        // `srun` need not wait for this. A vacancy with CPUs would keep the job's group from getting others.
        let keepable = cgroup.filter(|_| vacancy.is_none() && limits.cpus.is_none());
        match keepable.and_then(|cgroup| cgroup.vacate(&limits)) {
            None => clear(),
            kept => *vacancy = kept,
        }
    }
}
