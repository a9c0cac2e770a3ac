//! The supervisor's loop: from the start of the job on this node until its last process is gone.

use anyhow::{Context, Result};
use nix::sys::signalfd::SignalFd;
use nix::unistd::Pid;
use std::path::Path;
use std::time::{Duration, Instant};

use super::confinement::{Confinement, KILL_INTERVAL, signal_script_tree};
use super::door::Door;
use super::job_log::{self, JobLog};
use super::keepers::Keepers;
use super::launch::{self, Wiring};
use super::meter::Meter;
use super::task_hooks::{Epilog, Epilogs, Sequel};
use super::{Instruction, child_deaths};
use crate::cgroup::{Cgroup, Vacancy};
use crate::errand::{self, Errand};
use crate::keeper::{self, StepOrder};
use crate::plan::Plan;
use crate::sys::{self, SingleThreaded};
use crate::{host, ssh};
use sluice_model::{Exit, ScriptEnd, ScriptResult, Signal, SignalScope, Termination};

/// Between SIGTSTP, which a job may act on, and its being stopped for certain.
const SUSPEND_GRACE: Duration = Duration::from_secs(1);

struct Watch<'a> {
    process: SingleThreaded,
    plan: &'a Plan,
    confinement: &'a Confinement,
    door: &'a mut Door,
    /// While it runs.
    script: Option<Pid>,
    /// Known once the script has ended or, where there is none, the job is terminated.
    result: Option<ScriptResult>,
    epilogs: Epilogs,
    /// As the script entered it.
    scripts_confinement: Confinement,
    keepers: Keepers,
    step_vacancy: &'a mut Option<Vacancy>,
    log: JobLog<'a>,
    /// Of the script. Steps have their own.
    meter: Option<Meter<'a>>,
    /// The cause that the log names already.
    announced: Option<Termination>,
    terminating: bool,
    suspended: bool,
    kill_at: Option<Instant>,
    freeze_at: Option<Instant>,
    open_lobby_at: Option<Instant>,
}

pub fn see_through(
    process: SingleThreaded,
    plan: &Plan,
    confinement: &Confinement,
    door: &mut Door,
    step_vacancy: &mut Option<Vacancy>,
) -> Result<ScriptEnd> {
    let deaths = child_deaths()?;
    let (log, childs_end) = JobLog::new(process, plan)?;
    let home = plan.script.as_ref().and(confinement.cgroup()).map(|job| job.leaf("batch")).transpose()?;
    let meter = plan.script.as_ref().map(|_| Meter::start_after_others(home.as_ref()));
    let script = plan.script.as_ref().map(|script| {
        process.fork(|| {
            // A task that hangs before its exec would otherwise hide the supervisor's death from the daemon.
            door.close();
            let wiring = Wiring { lends_log: true, ..Wiring::default() };
            launch::become_task(&script.task, wiring, &plan.user, &confinement.entered_by(home.clone()), &childs_end)
        })
    });
    let mut watch = Watch {
        process,
        plan,
        confinement,
        door,
        script: script.transpose().context("cannot start a process")?,
        result: None,
        epilogs: Epilogs::default(),
        scripts_confinement: confinement.entered_by(home.clone()),
        keepers: Keepers::default(),
        step_vacancy,
        log,
        meter,
        announced: None,
        terminating: false,
        suspended: false,
        kill_at: None,
        freeze_at: None,
        open_lobby_at: Some(Instant::now() + ssh::LOBBY_DELAY),
    };
    if let Some((process, script)) = watch.script.zip(plan.script.as_ref()) {
        watch.epilogs.expect(process, Epilog::of(&script.task, None));
    }
    while watch.result.is_none() {
        watch.turn(&deaths);
    }
    let at = host::now();
    watch.wind_up(&deaths);
    let oom_kills = home.as_ref().map_or(0, Cgroup::oom_kills);
    let usage = watch.meter.as_ref().map(Meter::totals).unwrap_or_default();
    if oom_kills > 0 {
        watch.log.write(&job_log::oom_kills(&format!("{}.batch", plan.job.id), oom_kills));
    }
    if let Some(most) = confinement.cgroup().and_then(|job| job.reached_process_limit(&plan.bounds.limits)) {
        watch.log.write(&format!("Job {} reached its limit of {most} processes and threads.", plan.job.id));
    }
    Ok(ScriptEnd { oom_kills, usage, ..ScriptEnd::bare(at, watch.result.unwrap_or(ScriptResult::Lost)) })
}

impl Watch<'_> {
    /// Waits for something to happen, and deals with it.
    fn turn(&mut self, deaths: &SignalFd) {
        let sample_at = self.script.and(self.meter.as_ref()).map(|meter| meter.next_sample);
        let wake_at = [self.kill_at, self.freeze_at, self.open_lobby_at, sample_at].into_iter().flatten().min();
        self.door.wait(deaths, wake_at).into_iter().for_each(|instruction| self.obey(instruction));
        let (now, keepers) = (Instant::now(), self.keepers.processes());
        if self.freeze_at.take_if(|due| *due <= now).is_some() {
            self.confinement.set_frozen(self.script.as_slice(), &keepers, true);
        }
        if self.kill_at.take_if(|due| *due <= now).is_some() {
            self.script.inspect(|&script| sys::signal(script, libc::SIGKILL));
            self.confinement.kill(if self.script.is_some() { &keepers } else { &[] });
        }
        if self.open_lobby_at.take_if(|due| *due <= now).is_some()
            && let Err(error) = ssh::open_lobby(Path::new("."), self.plan)
        {
            self.log.write(&format!("nobody can log in to this job: cannot write to the spool folder: {error}"));
        }
        if let Some(meter) = self.meter.as_mut().filter(|_| sample_at.is_some_and(|due| due <= now)) {
            meter.sample(&keepers);
        }
        self.reap();
    }

    /// The script's own processes go at once. Steps get their time to end, and to say so to `srun`.
    fn wind_up(&mut self, deaths: &SignalFd) {
        if !self.keepers.is_empty() {
            signal_script_tree(&self.keepers.processes(), libc::SIGKILL);
            self.obey(Instruction::Terminate(Termination::Cancelled));
            // A keeper that has not ended by then never will.
            self.kill_at = Some(self.plan.end_of_grace() + keeper::LINGER * 3);
        }
        while !self.keepers.is_empty() {
            self.turn(deaths);
        }
        while self.reap() {
            self.confinement.kill(&[]);
            self.door.wait(deaths, Some(Instant::now() + KILL_INTERVAL));
        }
    }

    /// Collects the children that have ended. True if others are left.
    fn reap(&mut self) -> bool {
        let (ended, others_left) = match &mut self.meter {
            Some(meter) => meter.reap(&self.keepers.processes()),
            None => Meter::start(None).reap(&[]),
        };
        for (child, exit) in ended {
            if self.script.take_if(|script| *script == child).is_some() {
                self.script_ended(child, exit);
            }
            self.keepers.ended(child, exit, self.door, self.step_vacancy);
        }
        others_left
    }

    /// Its epilog, if it has one, takes its place first.
    fn script_ended(&mut self, child: Pid, exit: Exit) {
        let start = |epilog: Epilog| {
            self.process.fork(|| {
                self.door.close();
                epilog.run(self.plan, &self.scripts_confinement)
            })
        };
        match self.epilogs.after(child, exit, start) {
            Sequel::Epilog(epilog) => {
                self.script = Some(epilog);
                self.kill_at = self.terminating.then(|| self.plan.end_of_grace());
            }
            Sequel::Ended(script, exit) => {
                self.result = Some(self.log.launch_failure(script).unwrap_or(ScriptResult::Exited(exit)));
            }
        }
    }

    fn obey(&mut self, instruction: Instruction) {
        match instruction {
            Instruction::Signal(signal, scope) => self.signal(signal, scope),
            Instruction::Notify(text) if self.plan.script.is_some() => self.log.write(&text),
            Instruction::Notify(text) => self.keepers.tell(None, StepOrder::Notify(text)),
            Instruction::Step(step, order) => self.keepers.tell(Some(step), order),
            Instruction::OpenStep(step) if self.result.is_none() => {
                self.keepers.open(self.process, self.plan, &step, self.door, self.step_vacancy)
            }
            Instruction::OpenStep(_) => {}
            Instruction::Measure(errand) => {
                self.keepers.tell(None, StepOrder::Measure(errand));
                let meter = self.meter.as_mut().filter(|_| self.script.is_some());
                errand::usage::answer(errand, None, meter, &self.keepers.processes());
            }
            Instruction::Copy(errand) => self.copy(errand),
            Instruction::Terminate(cause @ Termination::Orphaned) => self.terminate(cause),
            _ if self.terminating => {}
            Instruction::Terminate(cause) => self.terminate(cause),
            Instruction::Suspend => {
                self.suspended = true;
                self.signal_all(libc::SIGTSTP);
                self.freeze_at.get_or_insert(Instant::now() + SUSPEND_GRACE);
            }
            Instruction::Resume => self.resume(),
        }
    }

    /// If there is no process to be had, the daemon waits in vain and says so.
    fn copy(&mut self, errand: Errand) {
        let _ = self.process.fork(|| {
            self.door.close();
            self.keepers = Keepers::default();
            errand::copy::receive(errand, self.plan, self.confinement)
        });
    }

    fn signal_all(&self, number: i32) {
        self.confinement.signal(self.script.as_slice(), &self.keepers.processes(), number);
    }

    fn signal(&mut self, signal: Signal, scope: SignalScope) {
        if scope != SignalScope::Steps && [libc::SIGTERM, libc::SIGKILL].contains(&signal.0) {
            self.announce(self.announced.unwrap_or(Termination::Cancelled));
        }
        match scope {
            SignalScope::Steps => self.keepers.tell(None, StepOrder::Signal(signal)),
            SignalScope::Batch => self.script.into_iter().for_each(|script| sys::signal(script, signal.0)),
            SignalScope::Full => self.signal_all(signal.0),
        }
    }

    fn resume(&mut self) {
        (self.suspended, self.freeze_at) = (false, None);
        self.confinement.set_frozen(&[], &[], false);
        self.signal_all(libc::SIGCONT);
    }

    fn terminate(&mut self, cause: Termination) {
        (self.terminating, self.open_lobby_at) = (true, None);
        ssh::close_lobby(Path::new("."));
        if self.plan.script.is_none() {
            self.result = Some(ScriptResult::Exited(Exit::Code(0)));
        }
        if self.suspended || cause == Termination::Orphaned {
            // Its CPUs may be another job's by now, and an orphan's files its next attempt's. So no tidying up.
            self.freeze_at = None;
            self.keepers.tell(None, StepOrder::Kill(cause));
            return self.confinement.kill(&self.keepers.processes());
        }
        self.keepers.tell(None, StepOrder::Terminate(cause));
        let Some(script) = self.script else { return };
        self.announce(cause);
        let keepers = self.keepers.processes();
        signal_script_tree(&keepers, libc::SIGCONT);
        match self.plan.signal_children {
            true => signal_script_tree(&keepers, libc::SIGTERM),
            false => sys::signal(script, libc::SIGTERM),
        }
        self.kill_at = Some(self.plan.end_of_grace());
    }

    fn announce(&mut self, cause: Termination) {
        if self.announced.replace(cause) != Some(cause) {
            self.log.write(&job_log::cancellation(&format!("JOB {}", self.plan.job.id), &self.plan.node, cause));
        }
    }
}
