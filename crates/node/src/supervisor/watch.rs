//! The supervisor's loop: from the start of the script until the job's last process is gone.

use anyhow::{Context, Result};
use nix::sys::signal::{SIGCHLD, SigSet};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use nix::unistd::Pid;
use rustix::process::{WaitOptions, wait};
use std::path::Path;
use std::time::{Duration, Instant};

use super::confinement::Confinement;
use super::door::Door;
use super::job_log::JobLog;
use super::meter::Meter;
use super::{Instruction, launch};
use crate::cgroup::Cgroup;
use crate::host;
use crate::plan::Plan;
use crate::sys::{self, SingleThreaded};
use sluice_model::text::date;
use sluice_model::{Exit, ScriptEnd, ScriptResult, Signal, SignalScope, Termination};

/// Between rounds of SIGKILL.
pub const KILL_INTERVAL: Duration = Duration::from_millis(20);
/// Between SIGTSTP, which a job may act on, and its being stopped for certain.
const SUSPEND_GRACE: Duration = Duration::from_secs(1);

struct Watch<'a> {
    plan: &'a Plan,
    confinement: &'a Confinement<'a>,
    script: Pid,
    exit: Option<Exit>,
    log: JobLog<'a>,
    /// The cause that the log names already.
    announced: Option<Termination>,
    terminating: bool,
    suspended: bool,
    kill_at: Option<Instant>,
    freeze_at: Option<Instant>,
}

pub fn see_through(
    process: SingleThreaded,
    plan: &Plan,
    confinement: &Confinement,
    script: &Path,
    door: &mut Door,
) -> Result<ScriptEnd> {
    let deaths = SignalFd::with_flags(&SigSet::from(SIGCHLD), SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK)?;
    let (log, childs_end) = JobLog::new(process, plan)?;
    let mut meter = Meter::start(confinement.cgroup());
    let script = process.fork(|| {
        // A task that hangs before its exec would otherwise hide the supervisor's death from the daemon.
        door.close();
        launch::become_task(script, &plan.task, &plan.user, confinement, &childs_end)
    });
    let script = script.context("cannot start a process")?;
    let mut watch = Watch {
        plan,
        confinement,
        script,
        exit: None,
        log,
        announced: None,
        terminating: false,
        suspended: false,
        kill_at: None,
        freeze_at: None,
    };
    let exit = loop {
        let wake_at = [watch.kill_at, watch.freeze_at].into_iter().flatten().fold(meter.next_sample, Instant::min);
        door.wait(&deaths, wake_at).into_iter().for_each(|instruction| watch.obey(instruction));
        watch.act_on_deadlines();
        if meter.next_sample <= Instant::now() {
            meter.sample();
        }
        watch.reap();
        if let Some(exit) = watch.exit {
            break exit;
        }
    };
    let at = host::now();
    while watch.reap() {
        confinement.kill();
        door.wait(&deaths, Instant::now() + KILL_INTERVAL);
    }
    let oom_kills = confinement.cgroup().map_or(0, Cgroup::oom_kills);
    let usage = meter.finish();
    watch.announce_oom_kills(oom_kills);
    let result = watch.log.launch_failure().unwrap_or(ScriptResult::Exited(exit));
    Ok(ScriptEnd { at, result, oom_kills, usage, epilog_failed: false })
}

impl Watch<'_> {
    /// Collects the children that have ended. True if others are left.
    fn reap(&mut self) -> bool {
        loop {
            match wait(WaitOptions::NOHANG) {
                Ok(Some((child, status))) if child.as_raw_pid() == self.script.as_raw() => {
                    let killed = status.terminating_signal().map(|number| Exit::Signal(Signal(number)));
                    self.exit = self.exit.or(killed).or(status.exit_status().map(|code| Exit::Code(code as u32)));
                }
                Ok(Some(_)) => {}
                Ok(None) => return true,
                Err(_) => return false,
            }
        }
    }

    fn obey(&mut self, instruction: Instruction) {
        match instruction {
            Instruction::Signal(signal, scope) => self.signal(signal, scope),
            Instruction::Notify(text) => self.log.write(&text),
            _ if self.terminating => {}
            Instruction::Terminate(cause) => self.terminate(cause),
            Instruction::Suspend => {
                self.suspended = true;
                self.confinement.signal(self.script, libc::SIGTSTP);
                self.freeze_at.get_or_insert(Instant::now() + SUSPEND_GRACE);
            }
            Instruction::Resume => self.resume(),
        }
    }

    fn signal(&mut self, Signal(number): Signal, scope: SignalScope) {
        if scope != SignalScope::Steps && [libc::SIGTERM, libc::SIGKILL].contains(&number) {
            self.announce(self.announced.unwrap_or(Termination::Cancelled));
        }
        match scope {
            // The script is the job's only step.
            SignalScope::Steps => {}
            SignalScope::Batch => sys::signal(self.script, number),
            SignalScope::Full => self.confinement.signal(self.script, number),
        }
    }

    fn resume(&mut self) {
        (self.suspended, self.freeze_at) = (false, None);
        self.confinement.set_frozen(self.script, false);
        self.confinement.signal(self.script, libc::SIGCONT);
    }

    fn terminate(&mut self, cause: Termination) {
        self.terminating = true;
        if self.suspended {
            // Its CPUs may be another job's by now, so it gets no time to tidy up.
            (self.kill_at, self.freeze_at) = (Some(Instant::now()), None);
            return;
        }
        self.announce(cause);
        self.resume();
        match self.plan.signal_children {
            true => self.confinement.signal(self.script, libc::SIGTERM),
            false => sys::signal(self.script, libc::SIGTERM),
        }
        self.kill_at = Instant::now().checked_add(Duration::from_secs(self.plan.kill_wait.0));
    }

    fn act_on_deadlines(&mut self) {
        let now = Instant::now();
        if self.freeze_at.take_if(|due| *due <= now).is_some() {
            self.confinement.set_frozen(self.script, true);
        }
        if self.kill_at.take_if(|due| *due <= now).is_some() {
            sys::signal(self.script, libc::SIGKILL);
            self.confinement.kill();
        }
    }

    fn announce(&mut self, cause: Termination) {
        if self.announced.replace(cause) == Some(cause) {
            return;
        }
        let due_to = match cause {
            Termination::Cancelled | Termination::Orphaned => "",
            Termination::TimeLimit => " DUE TO TIME LIMIT",
            Termination::Requeued => " DUE TO JOB REQUEUE",
            Termination::NodeFailure => " DUE TO NODE FAILURE, SEE SLURMCTLD LOG FOR DETAILS",
        };
        let (Plan { job, node, .. }, now) = (self.plan, date::write_standard(host::now()));
        self.log.write(&format!("*** JOB {job} ON {node} CANCELLED AT {now}{due_to} ***"));
    }

    fn announce_oom_kills(&mut self, kills: u32) {
        if kills > 0 {
            let (job, events) = (self.plan.job, if kills == 1 { "event" } else { "events" });
            self.log.write(&format!(
                "Detected {kills} oom_kill {events} in StepId={job}.batch. Some of the step tasks have been OOM Killed."
            ));
        }
    }
}
