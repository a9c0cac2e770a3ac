//! The keeper: one process for each step on a node, which starts its tasks and is their link to `srun`.
//!
//! It is a fork of the job's supervisor, and like it has one thread, stays outside the job's limits, and
//! outlives any daemon. It ends when the tasks have, and `srun` has taken what they wrote.

mod cpu_binding;
mod gres_binding;
mod recipe;
mod scribe;
mod streams;
mod tasks;

use anyhow::Result;
use nix::sys::signalfd::SignalFd;
use rustix::event::{PollFd, PollFlags};
use serde::{Deserialize, Serialize};
use sluice_rpc::StepDoor;
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::{Duration, Instant};

use crate::errand::{self, Errand};
use crate::plan::{Plan, StepPlan};
use crate::spool;
use crate::supervisor::confinement::Confinement;
use crate::supervisor::{child_deaths, door, end_without_usage};
use crate::sys::SingleThreaded;
use sluice_model::{Exit, FromStep, ScriptEnd, ScriptResult, Signal, TaskLaunch, Termination, ToStep};
use tasks::Tasks;

/// How long the last output of a step that was stopped waits for `srun`.
pub const LINGER: Duration = Duration::from_secs(2);

/// What a supervisor asks of a keeper.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StepOrder {
    Signal(Signal),
    /// SIGTERM, then SIGKILL after `KillWait`.
    Terminate(Termination),
    Kill(Termination),
    /// For `srun` to show.
    Notify(String),
    Measure(Errand),
}

/// What stays the same for as long as the keeper lives.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub process: SingleThreaded,
    pub job: &'a Plan,
    pub plan: &'a StepPlan,
    pub confinement: &'a Confinement,
}

struct Keeper<'a> {
    setting: Setting<'a>,
    srun: StepDoor,
    /// Absent once the supervisor has died.
    supervisor: Option<UnixStream>,
    deaths: SignalFd,
    /// Present from `srun`'s first message until the last process is gone.
    tasks: Option<Tasks<'a>>,
    end: Option<ScriptEnd>,
    /// The step is being ended from outside, so `srun` may be gone.
    stopped: bool,
    leave_at: Option<Instant>,
}

/// The keeper's `main`. It leaves the step's cgroup to the supervisor.
pub fn keep(setting: Setting, listener: UnixListener, supervisor: UnixStream) -> Result<ScriptEnd> {
    nix::sys::prctl::set_name(c"sluice-step")?;
    nix::sys::prctl::set_child_subreaper(true)?;
    let (srun, deaths) = (StepDoor::new(listener)?, child_deaths()?);
    let keeper = Keeper {
        setting,
        srun,
        supervisor: Some(supervisor),
        deaths,
        tasks: None,
        end: None,
        stopped: false,
        leave_at: None,
    };
    Ok(keeper.run())
}

impl Keeper<'_> {
    fn run(mut self) -> ScriptEnd {
        loop {
            self.talk_to_srun();
            if self.stopped && self.end.is_some() {
                self.leave_at.get_or_insert(Instant::now() + LINGER);
            }
            let may_leave = self.srun.is_drained() || self.leave_at.is_some_and(|due| due <= Instant::now());
            if let Some(end) = self.end.take_if(|_| may_leave) {
                return end;
            }
            self.wait();
            if let Some(end) = self.tasks.as_mut().and_then(|tasks| tasks.tend(&mut self.srun)) {
                self.finish(end);
            }
        }
    }

    /// Until `srun` has nothing more to say, and all that can be sent has been.
    fn talk_to_srun(&mut self) {
        loop {
            self.srun.turn();
            let mut heard = self.tasks.as_mut().is_some_and(|tasks| tasks.streams.take_input(&mut self.srun));
            while let Some(message) = self.srun.receive() {
                heard = true;
                self.hear(message);
            }
            if !heard {
                return;
            }
        }
    }

    fn hear(&mut self, message: ToStep) {
        match (message, &mut self.tasks) {
            (ToStep::Launch(launch), None) if self.end.is_none() => self.launch(&launch),
            (ToStep::Signal(signal), _) => self.obey(StepOrder::Signal(signal)),
            (ToStep::Resize(size), Some(tasks)) => tasks.streams.resize(size),
            (ToStep::Mpi(bytes), Some(Tasks { mpi: Some(mpi), .. })) => mpi.hear(&bytes),
            _ => {}
        }
    }

    fn launch(&mut self, launch: &TaskLaunch) {
        match Tasks::start(self.setting, launch, &mut self.srun) {
            Ok(tasks) => self.tasks = Some(tasks),
            Err(error) => {
                let why = format!("{error:#}");
                self.srun
                    .send(FromStep::NotLaunched { ranks: self.setting.plan.here().ranks.clone(), why: why.clone() });
                self.finish(end_without_usage(ScriptResult::NotStarted(why)));
            }
        }
    }

    fn obey(&mut self, order: StepOrder) {
        if let StepOrder::Measure(errand) = order {
            let meter = self.tasks.as_mut().map(|tasks| &mut tasks.meter);
            return errand::usage::answer(errand, Some(self.setting.plan.step.id.step), meter, &[]);
        }
        self.stopped |= matches!(order, StepOrder::Terminate(_) | StepOrder::Kill(_));
        let fatal = self.stopped || order == StepOrder::Signal(Signal(libc::SIGKILL));
        match &mut self.tasks {
            Some(tasks) => tasks.obey(order, &mut self.srun),
            None if fatal && self.end.is_none() => {
                let exit = Exit::Signal(Signal(libc::SIGKILL));
                let ranks = self.setting.plan.here().ranks.clone();
                self.srun.send(FromStep::TasksEnded { ranks, exit, out_of_memory: false });
                self.finish(end_without_usage(ScriptResult::Exited(exit)));
            }
            None => {}
        }
    }

    fn finish(&mut self, end: ScriptEnd) {
        self.srun.send(FromStep::Finished);
        (self.tasks, self.end) = (None, Some(end));
    }

    /// Sleeps until something happens, and deals with orders and with the tasks' output.
    fn wait(&mut self) {
        let outputs = self.tasks.iter().filter(|_| self.srun.has_room()).flat_map(|tasks| tasks.streams.outputs());
        let mut polled: Vec<_> = outputs.collect();
        let output_count = polled.len();
        polled.extend(self.supervisor.iter().map(|supervisor| PollFd::new(supervisor, PollFlags::IN)));
        polled.push(PollFd::new(&self.deaths, PollFlags::IN));
        polled.extend(self.tasks.iter().flat_map(|tasks| tasks.streams.blocked_inputs()));
        polled.extend(self.tasks.iter().filter_map(|tasks| tasks.mpi.as_ref()?.interest(&self.srun)));
        polled.extend(self.srun.interest());
        let ready = door::sleep(polled, self.tasks.as_ref().map(Tasks::wake_at).or(self.leave_at));
        let _ = self.deaths.read_signal();
        if let Some(tasks) = &mut self.tasks {
            tasks.streams.relay_output(&ready[..output_count], &mut self.srun);
        }
        if let Some(supervisor) = self.supervisor.as_ref().filter(|_| ready[output_count]) {
            let order = spool::read_frame(supervisor).unwrap_or_else(|| {
                self.supervisor = None;
                StepOrder::Kill(Termination::NodeFailure)
            });
            self.obey(order);
        }
    }
}
