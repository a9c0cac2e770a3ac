//! A step's tasks on this node, from their start until the last of their processes is gone.

use anyhow::{Context, Result};
use itertools::Itertools;
use nix::unistd::Pid;
use sluice_rpc::StepDoor;
use std::collections::BTreeMap;
use std::time::Instant;

use super::recipe::{self, Recipe};
use super::streams::Streams;
use super::{Setting, StepOrder, scribe};
use crate::cgroup::Cgroup;
use crate::mpi::Relay;
use crate::supervisor::confinement::KILL_INTERVAL;
use crate::supervisor::job_log::{self, ChildEnd, JobLog};
use crate::supervisor::launch::{self, Barrier, Wiring};
use crate::supervisor::meter::Meter;
use crate::supervisor::task_hooks::{Epilog, Epilogs, Sequel};
use crate::{host, sys};
use sluice_model::{
    Exit, FromStep, OutputStream, ScriptEnd, ScriptResult, Signal, StreamRoute, TaskLaunch, Termination,
};

pub struct Tasks<'a> {
    setting: Setting<'a>,
    /// The rank of each task that has not ended.
    running: BTreeMap<Pid, u32>,
    epilogs: Epilogs,
    scribes: Vec<Pid>,
    pub streams: Streams,
    pub mpi: Option<Relay<'a>>,
    /// Our own lines go where the first task's standard error does.
    log: JobLog<'a>,
    errors_go_to_file: bool,
    pub meter: Meter<'a>,
    result: Option<ScriptResult>,
    announced: bool,
    oom_kills_step: bool,
    kill_at: Option<Instant>,
    /// Killed by order, so not even the scribes are waited for long.
    abandon_at: Option<Instant>,
}

impl<'a> Tasks<'a> {
    /// Starts all of the tasks or none.
    pub fn start(setting: Setting<'a>, launch: &TaskLaunch, srun: &mut StepDoor) -> Result<Tasks<'a>> {
        let mut recipes = recipe::for_each_task(setting.job, setting.plan, launch)?;
        let mut environments = recipes.iter_mut().map(|recipe| &mut recipe.task.environment).collect_vec();
        let mpi = launch.mpi.map(|kind| Relay::start(setting, kind, &mut environments)).transpose();
        let mpi = mpi.inspect_err(|_| setting.confinement.kill(&[]))?;
        let (log, childs_end) = JobLog::new(setting.process, setting.job)?;
        let asked = |recipe: &Recipe| {
            recipe.task.environment.get(b"SLURM_OOM_KILL_STEP".as_slice()).is_some_and(|value| value == "1")
        };
        let mut tasks = Tasks {
            setting,
            running: BTreeMap::new(),
            epilogs: Epilogs::default(),
            scribes: Vec::new(),
            streams: Streams::default(),
            mpi,
            log,
            errors_go_to_file: matches!(launch.streams.error, StreamRoute::File(_)),
            meter: Meter::start(setting.confinement.cgroup()),
            result: None,
            announced: false,
            oom_kills_step: recipes.iter().any(asked),
            kill_at: None,
            abandon_at: None,
        };
        let writes_files = recipes.iter().any(|recipe| recipe.task.stdout.is_some() || recipe.task.stderr.is_some());
        let mut barrier = writes_files.then(Barrier::new).transpose()?;
        for recipe in &recipes {
            tasks
                .spawn(recipe, launch, &mut barrier, &childs_end, srun)
                .inspect_err(|_| setting.confinement.kill(&[]))?;
        }
        tasks.mpi.iter_mut().for_each(Relay::tasks_started);
        srun.send(FromStep::Started);
        Ok(tasks)
    }

    fn spawn(
        &mut self,
        recipe: &Recipe,
        launch: &TaskLaunch,
        barrier: &mut Option<Barrier>,
        log: &ChildEnd,
        srun: &mut StepDoor,
    ) -> Result<()> {
        let Setting { process, job, confinement, .. } = self.setting;
        let Recipe { rank, task, .. } = recipe;
        let mut descriptors =
            self.streams.connect(*rank, &launch.streams, &job.user).context("cannot make a task's pipes")?;
        if launch.streams.label {
            self.scribes.extend(scribe::interpose(self.setting, recipe, &mut descriptors)?);
        }
        let cgroup = confinement.cgroup().filter(|_| !recipe.denied_devices.is_empty());
        let cgroup = cgroup.map(|step| step.deny_below(&format!("task.{rank}"), &recipe.denied_devices)).transpose()?;
        let epilog = Epilog::of(task, descriptors[2].as_ref());
        let child = process.fork(|| {
            // Or the tasks before it would not see the end of their input while this one gets ready.
            self.streams = Streams::default();
            self.mpi.iter().for_each(|mpi| mpi.bequeath(self.running.len()));
            let wiring = Wiring {
                descriptors,
                terminal: launch.streams.terminal.is_some() && *rank == 0,
                barrier: barrier.take(),
                cgroup,
                affinity: recipe.binding.as_ref().and_then(|binding| binding.cpus.clone()),
                lends_log: self.running.is_empty() && self.errors_go_to_file,
            };
            launch::become_task(task, wiring, &job.user, confinement, log)
        });
        let child = child.context("cannot start a process")?;
        let binding =
            recipe.binding.as_ref().and_then(|binding| binding.report(&job.node, *rank, self.running.len(), child));
        for line in binding.iter().chain(&recipe.notices) {
            srun.send(FromStep::Output { rank: *rank, stream: OutputStream::Error, bytes: format!("{line}\n").into() });
        }
        self.running.insert(child, *rank);
        self.epilogs.expect(child, epilog);
        Ok(())
    }

    pub fn wake_at(&self) -> Instant {
        let sweep = self.running.is_empty().then(|| Instant::now() + KILL_INTERVAL);
        self.kill_at.into_iter().chain(sweep).fold(self.meter.next_sample, Instant::min)
    }

    pub fn obey(&mut self, order: StepOrder, srun: &mut StepDoor) {
        let Setting { job, confinement, .. } = self.setting;
        let leaders = self.running.keys().copied().collect_vec();
        match order {
            StepOrder::Signal(Signal(libc::SIGKILL)) => self.obey(StepOrder::Kill(Termination::Cancelled), srun),
            StepOrder::Signal(Signal(number)) => {
                if number == libc::SIGTERM {
                    self.announce(Termination::Cancelled, srun);
                }
                match job.signal_children || [libc::SIGSTOP, libc::SIGCONT].contains(&number) {
                    true => confinement.signal(&leaders, &self.scribes, number),
                    false => leaders.iter().for_each(|&task| sys::signal(task, number)),
                }
            }
            StepOrder::Notify(text) => {
                srun.send(FromStep::Log(format!("srun: {}", text.replace(char::is_control, "?"))))
            }
            StepOrder::Measure(_) => {}
            StepOrder::Terminate(_) if self.abandon_at.is_some() => {}
            StepOrder::Terminate(cause) => {
                self.announce(cause, srun);
                [libc::SIGCONT, libc::SIGTERM]
                    .into_iter()
                    .for_each(|number| self.obey(StepOrder::Signal(Signal(number)), srun));
                self.kill_by(job.end_of_grace());
            }
            StepOrder::Kill(cause) => {
                self.announce(cause, srun);
                self.kill_by(Instant::now());
            }
        }
    }

    fn kill_by(&mut self, due: Instant) {
        (self.kill_at, self.abandon_at) = (Some(due), Some(due + super::LINGER));
    }

    /// Only the step's first node says so, once.
    fn announce(&mut self, cause: Termination, srun: &mut StepDoor) {
        let Setting { job, plan, .. } = self.setting;
        if !std::mem::replace(&mut self.announced, true) && plan.node_index == 0 && !self.running.is_empty() {
            self.say(&job_log::cancellation(&format!("STEP {}", plan.step.id), &job.node, cause), srun);
        }
    }

    fn say(&mut self, text: &str, srun: &mut StepDoor) {
        let (rank, line) = (self.setting.plan.here().ranks[0], job_log::line(&self.setting.job.node, text));
        match self.errors_go_to_file {
            true => self.log.write(text),
            false => srun.send(FromStep::Output { rank, stream: OutputStream::Error, bytes: line.into() }),
        }
    }

    fn oom_kills(&self) -> u32 {
        self.setting.confinement.cgroup().map_or(0, Cgroup::oom_kills)
    }

    /// Does what is due. Returns the step's end here once no process is left.
    pub fn tend(&mut self, srun: &mut StepDoor) -> Option<ScriptEnd> {
        self.mpi.iter_mut().for_each(|mpi| mpi.turn(srun));
        let now = Instant::now();
        if self.meter.next_sample <= now {
            self.meter.sample(&[]);
            if self.oom_kills_step && self.oom_kills() > 0 {
                self.kill_by(now);
            }
        }
        let (ended, others_left) = self.meter.reap(&[]);
        self.scribes.retain(|scribe| !ended.iter().any(|(child, _)| child == scribe));
        self.report(ended, srun);
        if self.kill_at.take_if(|due| *due <= now).is_some() || (self.running.is_empty() && others_left) {
            let patient = self.abandon_at.is_none_or(|due| now < due);
            self.setting.confinement.kill(if patient { &self.scribes } else { &[] });
        }
        if others_left || !self.running.is_empty() {
            return None;
        }
        self.streams.drain(None, srun);
        let result = self.result.take().unwrap_or(ScriptResult::Lost);
        Some(ScriptEnd {
            oom_kills: self.oom_kills(),
            usage: self.meter.totals(),
            ..ScriptEnd::bare(host::now(), result)
        })
    }

    /// The task and its end, unless an epilog takes its place first.
    fn after_epilog(&mut self, child: Pid, rank: u32, exit: Exit) -> Option<(Pid, Exit)> {
        let Setting { process, job, confinement, .. } = self.setting;
        let start = |epilog: Epilog| {
            process.fork(|| {
                self.streams = Streams::default();
                epilog.run(job, confinement)
            })
        };
        match self.epilogs.after(child, exit, start) {
            Sequel::Ended(task, exit) => Some((task, exit)),
            Sequel::Epilog(epilog) => {
                self.running.insert(epilog, rank);
                if self.abandon_at.is_some() {
                    self.kill_by(job.end_of_grace());
                }
                None
            }
        }
    }

    /// Tells `srun` of the tasks among these children.
    fn report(&mut self, children: Vec<(Pid, Exit)>, srun: &mut StepDoor) {
        let mut ended = Vec::new();
        for (child, exit) in children {
            let Some(rank) = self.running.remove(&child) else { continue };
            let Some((child, exit)) = self.after_epilog(child, rank, exit) else { continue };
            self.streams.drain(Some(rank), srun);
            let failure = self.log.launch_failure(child);
            match &failure {
                Some(ScriptResult::NotStarted(why) | ScriptResult::NodeFault(why)) => {
                    srun.send(FromStep::NotLaunched { ranks: vec![rank], why: why.clone() });
                }
                _ => ended.push((rank, exit)),
            }
            self.result = Some(match (self.result.take(), failure) {
                (Some(ScriptResult::Exited(other)), None) => ScriptResult::Exited(worse(other, exit)),
                (earlier, failure) => failure.or(earlier).unwrap_or(ScriptResult::Exited(exit)),
            });
        }
        let kills = if ended.is_empty() { 0 } else { self.oom_kills() };
        let last = self.running.is_empty();
        if last && kills > 0 {
            self.say(&job_log::oom_kills(&self.setting.plan.step.id.to_string(), kills), srun);
        }
        if last {
            // A scribe ends when nobody can write to it.
            self.log.close();
        }
        ended.sort_by_key(|&(rank, _)| rank);
        while let Some(&(_, exit)) = ended.first() {
            let ranks = ended.extract_if(.., |(_, other)| *other == exit).map(|(rank, _)| rank).collect();
            // The kernel does not say whom it killed. As in Slurm, the last to end carry the news.
            let out_of_memory = kills > 0 && (last || exit == Exit::Signal(Signal(libc::SIGKILL)));
            srun.send(FromStep::TasksEnded { ranks, exit, out_of_memory });
        }
    }
}

/// Among the tasks of one node, unlike among nodes, Slurm ranks the first signal above all else.
fn worse(earlier: Exit, later: Exit) -> Exit {
    match (earlier, later) {
        (signal @ Exit::Signal(_), _) | (_, signal @ Exit::Signal(_)) => signal,
        _ => earlier.worse(later),
    }
}
