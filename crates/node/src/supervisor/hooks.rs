//! `Prolog` and `Epilog`. The supervisor runs them, so a daemon's restart neither repeats nor skips one.

use anyhow::{Result, bail};
use nix::sys::prctl::set_child_subreaper;
use nix::sys::signal::{SIGKILL, SigSet, killpg};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use super::door::Door;
use super::launch::os;
use super::{child_deaths, end_without_usage};
use crate::plan::Plan;
use crate::sys::SingleThreaded;
use crate::{host, spool};
use sluice_model::text::date;
use sluice_model::{Exit, Hook, HookVariable, ScriptEnd, ScriptResult, Seconds, Signal};

/// In the node's spool folder. It says why programs failed, and is what `PrologFlags=Serial` locks.
const LOG: &str = "../hooks.log";
/// As shells report a program that cannot be run.
const NOT_RUN: i32 = 127;

/// Runs `job` between the two. The epilog runs however the prolog and the job ended.
pub fn around(
    process: SingleThreaded,
    plan: &Plan,
    door: &mut Door,
    job: impl FnOnce(&mut Door) -> ScriptEnd,
) -> ScriptEnd {
    let mut runner = Runner { process, plan, door };
    let mut end = if plan.epilog_only {
        end_without_usage(ScriptResult::Lost)
    } else if !runner.succeed(Hook::NodeProlog, &plan.hooks.prolog, &[]) {
        end_without_usage(ScriptResult::PrologFailed)
    } else if runner.door.holds_termination() && plan.script.is_some() {
        end_without_usage(ScriptResult::Exited(Exit::Signal(Signal(libc::SIGTERM))))
    } else {
        job(runner.door)
    };
    // Only the node that ran the script knows how it ended.
    let ending = Hook::end_variables(end.at, end.result.exit().filter(|_| plan.script.is_some()));
    if !plan.hooks.epilog.is_empty() {
        // Should we die now, the epilog goes on without us.
        let _ = std::fs::remove_file(spool::EPILOG_PLAN);
    }
    end.epilog_failed = !runner.succeed(Hook::NodeEpilog, &plan.hooks.epilog, &ending);
    end
}

struct Runner<'a> {
    process: SingleThreaded,
    plan: &'a Plan,
    door: &'a mut Door,
}

impl Runner<'_> {
    /// Stops at the first program that fails.
    fn succeed(&mut self, hook: Hook, patterns: &[String], more: &[HookVariable]) -> bool {
        if patterns.is_empty() {
            return true;
        }
        // Closing it ends our turn. A full disk must not keep a prolog from cleaning it up.
        let _turn = self.plan.hooks.serial.then(|| open_log().inspect(|log| drop(log.lock())));
        // What they leave running is the site's, and must not count as the job's.
        let _ = set_child_subreaper(false);
        let succeeded = Hook::programs(patterns)
            .iter()
            .all(|program| self.run(hook, program, more).inspect_err(|error| note(self.plan, program, error)).is_ok());
        let _ = set_child_subreaper(true);
        succeeded
    }

    fn run(&mut self, hook: Hook, program: &Path, more: &[HookVariable]) -> Result<()> {
        let mut command = Command::new(program);
        command.env_clear().envs(self.plan.hooks.environment.iter().map(|(name, value)| (os(name), os(value))));
        command.envs(more.iter().cloned()).env(Hook::CONTEXT, hook.to_string()).current_dir("/").process_group(0);
        let child = self.process.fork(|| {
            let _ = SigSet::empty().thread_set_mask();
            let _ = command.exec();
            NOT_RUN
        })?;
        match self.wait_for(child)? {
            WaitStatus::Exited(_, 0) => Ok(()),
            WaitStatus::Exited(_, NOT_RUN) => bail!("status {NOT_RUN}: it, or a command in it, could not be run"),
            WaitStatus::Exited(_, status) => bail!("status {status}"),
            WaitStatus::Signaled(_, signal, _) => bail!("killed by {signal}"),
            _ => {
                let _ = killpg(child, SIGKILL);
                bail!("PrologEpilogTimeout has passed")
            }
        }
    }

    /// `StillAlive` once the time limit has passed. Instructions are kept for whoever reads them next.
    fn wait_for(&mut self, child: Pid) -> Result<WaitStatus> {
        let deaths = child_deaths()?;
        let deadline = self.plan.hooks.time_limit.map(|Seconds(limit)| Instant::now() + Duration::from_secs(limit));
        let mut heard = Vec::new();
        loop {
            let status = waitpid(child, Some(WaitPidFlag::WNOHANG))?;
            if status != WaitStatus::StillAlive || deadline.is_some_and(|due| due <= Instant::now()) {
                self.door.put_back(heard);
                return Ok(status);
            }
            heard.extend(self.door.wait(&deaths, deadline));
        }
    }
}

fn open_log() -> io::Result<File> {
    File::options().append(true).create(true).mode(0o600).open(LOG)
}

fn note(plan: &Plan, program: &Path, error: &anyhow::Error) {
    let line = format!("{} job {}: {}: {error}\n", date::write_standard(host::now()), plan.job.id, program.display());
    let _ = open_log().and_then(|mut log| log.write_all(line.as_bytes()));
}
