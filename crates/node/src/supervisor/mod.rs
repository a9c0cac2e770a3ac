//! The supervisor: one small process for each job, which starts it, takes orders about it, and records its end.
//!
//! It works in the run's spool folder. It has a session of its own, stays outside the job's limits, and never starts a
//! thread. After a job it takes another, for as long as the daemon that started it wants.

pub mod confinement;
pub mod door;
mod handover;
mod hooks;
pub mod job_log;
mod keepers;
pub mod launch;
mod login;
pub mod meter;
pub mod privileges;
pub mod task_hooks;
mod variables;
mod watch;

pub use confinement::Trace;
pub use handover::Handover;

use anyhow::{Context, Result};
use bstr::ByteSlice;
use nix::sys::signal::{SIGCHLD, SigSet};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use serde::{Deserialize, Serialize};
use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::ExitCode;

use crate::cgroup::Vacancy;
use crate::errand::Errand;
use crate::keeper::StepOrder;
use crate::plan::{Plan, StepPlan};
use crate::sys::SingleThreaded;
use crate::{host, spool, ssh};
use confinement::Confinement;
use door::Door;
use sluice_model::{ScriptEnd, ScriptResult, Signal, SignalScope, StepId, Termination};

/// The name that the binary is called by to become a supervisor.
pub const SUPERVISOR_NAME: &str = "sluice-job";
/// Its argument, which `ps` shows between jobs. A job's id takes its place, so it is as long as the longest.
pub const IDLE_TITLE: &str = "standing-by";

/// What a daemon asks of a supervisor.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Instruction {
    Signal(Signal, SignalScope),
    Terminate(Termination),
    Suspend,
    Resume,
    Notify(String),
    OpenStep(Box<StepPlan>),
    Step(StepId, StepOrder),
    Measure(Errand),
    Copy(Errand),
}

/// The cgroups that the last job and the last step have left for the next.
#[derive(Default)]
struct Vacancies {
    job: Option<Vacancy>,
    step: Option<Vacancy>,
}

/// The supervisor's `main`. Call it before starting any thread or opening any file.
pub fn supervise() -> ExitCode {
    let served = detach().and_then(|(process, daemon)| {
        let mut vacancies = Vacancies::default();
        while let Some(job) = Handover::receive(&daemon)? {
            supervise_one(process, job, &mut vacancies)?;
        }
        Ok(())
    });
    served
        .inspect_err(|error| eprintln!("{SUPERVISOR_NAME}: {error:#}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn supervise_one(process: SingleThreaded, job: Handover, vacancies: &mut Vacancies) -> Result<()> {
    let (plan, listener) = job.open()?;
    std::env::set_current_dir(&plan.folder)?;
    process.rewrite_argument(&plan.job.id.to_string());
    let mut door = Door::new(listener);
    let end =
        hooks::around(process, &plan, &mut door, |door| run(process, &plan, door, vacancies).unwrap_or_else(fault));
    // The door closes after this, which is how the daemon learns that the end is there.
    spool::record_end_patiently(Path::new("."), &end)?;
    process.rewrite_argument(IDLE_TITLE);
    Ok(std::env::set_current_dir("/")?)
}

pub fn end_without_usage(result: ScriptResult) -> ScriptEnd {
    ScriptEnd::bare(host::now(), result)
}

pub fn fault(error: anyhow::Error) -> ScriptEnd {
    end_without_usage(ScriptResult::NodeFault(format!("{error:#}")))
}

/// Readable when a child has ended.
pub fn child_deaths() -> nix::Result<SignalFd> {
    SignalFd::with_flags(&SigSet::from(SIGCHLD), SfdFlags::SFD_CLOEXEC | SfdFlags::SFD_NONBLOCK)
}

/// Returns the socket on which jobs arrive, and cuts every other tie to the daemon.
fn detach() -> Result<(SingleThreaded, UnixStream)> {
    let process = SingleThreaded::claim()?;
    let daemon = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    daemon.local_addr().context("only the node daemon can start this")?;
    // Signals meant for the daemon, by name or by service, must not take its jobs along.
    SigSet::all().thread_block()?;
    nix::unistd::setsid()?;
    nix::sys::prctl::set_name(&std::ffi::CString::new(SUPERVISOR_NAME)?)?;
    // The job's orphans become ours, so that none can slip away and all their use is counted.
    nix::sys::prctl::set_child_subreaper(true)?;
    rustix::stdio::dup2_stdin(File::options().read(true).write(true).open("/dev/null")?)?;
    // `memchr` first asks the processor what it can do, which is slow in a virtual machine. Forks inherit the answer.
    std::hint::black_box(std::hint::black_box(IDLE_TITLE).as_bytes().find_byte(0));
    Ok((process, daemon))
}

fn run(process: SingleThreaded, plan: &Plan, door: &mut Door, vacancies: &mut Vacancies) -> Result<ScriptEnd> {
    if let Err(error) = privileges::check(&plan.user) {
        return Ok(end_without_usage(ScriptResult::NotStarted(error.to_string())));
    }
    if let Some(script) = &plan.script {
        store_script(&script.text, plan).context("cannot write the script to the spool folder")?;
    }
    let confinement = Confinement::of_job(plan, vacancies.job.take())?;
    let end = watch::see_through(process, plan, &confinement, door, &mut vacancies.step);
    ssh::close_lobby(Path::new("."));
    vacancies.job = confinement.vacate(plan);
    end
}

fn store_script(text: &[u8], plan: &Plan) -> io::Result<()> {
    let mut script = File::options().write(true).create_new(true).mode(0o700).open(spool::SCRIPT)?;
    script.write_all(text)?;
    std::os::unix::fs::fchown(&script, Some(plan.user.uid.0), None)?;
    // The user needs a way through this folder to the script, but none to the socket.
    fs::set_permissions(spool::SOCKET, Permissions::from_mode(0o600))?;
    fs::set_permissions(".", Permissions::from_mode(0o711))
}
