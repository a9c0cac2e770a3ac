//! Starting one of the user's programs: what a child of the supervisor does between fork and exec.
//!
//! The supervisor has a single thread, so its child may allocate and look up users. Whatever can block (a
//! directory service, a file server, a login script) blocks the child, which can be cancelled like any job.

use anyhow::{Context, Result};
use bstr::{BStr, BString, ByteSlice};
use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit, setrlimit};
use nix::sys::signal::SigSet;
use nix::sys::stat::{Mode, umask};
use nix::unistd::{self, AccessFlags, Pid};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use super::confinement::Confinement;
use super::job_log::ChildEnd;
use super::{login, privileges};
use crate::plan::{Environment, Task, User};
use sluice_model::{ProcessLimit, ScriptResult};

/// Replaces the calling process with `program`, or returns the status that it should exit with.
pub fn become_task(program: &Path, task: &Task, user: &User, confinement: &Confinement, log: &ChildEnd) -> i32 {
    if let Err(error) = step_down(user, confinement) {
        return log.give_up(ScriptResult::NodeFault(format!("{error:#}")));
    }
    // Only from here on are the user's paths opened and their environment used.
    let environment = match settle_in(task, log) {
        Ok(environment) => environment,
        Err(error) => return log.give_up(ScriptResult::NotStarted(format!("{error:#}"))),
    };
    let mut command = Command::new(program);
    command.args(task.arguments.iter().map(|argument| os(argument)));
    command.env_clear().envs(environment.iter().map(|(name, value)| (os(name), os(value))));
    task.limits.iter().for_each(apply_limit);
    let error = command.exec();
    log.complain(&explain_exec_failure(program, &error));
    error.raw_os_error().unwrap_or(1)
}

/// The privileged part, in order.
fn step_down(user: &User, confinement: &Confinement) -> Result<()> {
    SigSet::empty().thread_set_mask()?;
    unistd::setpgid(Pid::from_raw(0), Pid::from_raw(0))?;
    let groups = privileges::groups(user)?;
    confinement.enter()?;
    // A daemon that is shielded from the out-of-memory killer must not pass that on. Where this is
    // refused, it would have lowered the score, so there was no shield.
    let _ = fs::write("/proc/self/oom_score_adj", "0");
    privileges::drop_to(user, &groups)
}

fn settle_in(task: &Task, log: &ChildEnd) -> Result<Environment> {
    umask(Mode::from_bits_truncate(task.umask));
    std::env::set_current_dir("/")?;
    redirect(task)?;
    log.hand_over_stderr()?;
    let mut environment = if task.login { login::environment()? } else { Environment::new() };
    environment.extend(task.environment.clone());
    environment.insert("SLURM_TASK_PID".into(), Pid::this().to_string().into());
    if let Err(error) = std::env::set_current_dir(os(&task.work_dir)) {
        let complaint = format!("couldn't chdir to `{}': {}: going to /tmp instead", task.work_dir, wording(&error));
        // Slurm says it twice.
        log.complain(&complaint);
        log.complain(&complaint);
        std::env::set_current_dir("/tmp").context("cannot change to /tmp")?;
    }
    let scratch = environment.entry("TMPDIR".into()).or_insert_with(|| "/tmp".into());
    if let Err(error) = ensure_folder(scratch) {
        log.complain(&format!("Unable to create TMPDIR [{scratch}]: {}", wording(&error)));
        log.complain("Setting TMPDIR to /tmp");
        *scratch = "/tmp".into();
    }
    Ok(environment)
}

fn redirect(task: &Task) -> Result<()> {
    let failed = |path: &BString, error: io::Error| anyhow::anyhow!("cannot open {path}: {}", wording(&error));
    let output = |path: &BString| open_log(Path::new(os(path)), task.append).map_err(|error| failed(path, error));
    rustix::stdio::dup2_stdin(File::open(os(&task.stdin)).map_err(|error| failed(&task.stdin, error))?)?;
    let stdout = output(&task.stdout)?;
    rustix::stdio::dup2_stdout(&stdout)?;
    Ok(rustix::stdio::dup2_stderr(if task.stderr == task.stdout { stdout } else { output(&task.stderr)? })?)
}

/// Always for appending, so that several writers do not overwrite each other. Makes missing folders.
fn open_log(path: &Path, keep: bool) -> io::Result<File> {
    let flags = libc::O_NOCTTY | if keep { 0 } else { libc::O_TRUNC };
    let open = || File::options().append(true).create(true).custom_flags(flags).open(path);
    match (open(), path.parent()) {
        (Err(error), Some(folder)) if error.kind() == ErrorKind::NotFound => {
            fs::create_dir_all(folder).and_then(|()| open())
        }
        (opened, _) => opened,
    }
}

fn ensure_folder(path: &BString) -> io::Result<()> {
    match unistd::access(os(path), AccessFlags::W_OK | AccessFlags::X_OK) {
        Err(nix::Error::ENOENT) => Ok(unistd::mkdir(os(path), Mode::S_IRWXU).or_else(|error| {
            // Another task of the same array may have been quicker.
            if error == nix::Error::EEXIST { Ok(()) } else { Err(error) }
        })?),
        usable => Ok(usable?),
    }
}

/// The node's hard limits stand: a soft limit above one is lowered to it.
fn apply_limit(limit: &ProcessLimit) {
    let resource = match limit.name.as_str() {
        "AS" => Resource::RLIMIT_AS,
        "CORE" => Resource::RLIMIT_CORE,
        "CPU" => Resource::RLIMIT_CPU,
        "DATA" => Resource::RLIMIT_DATA,
        "FSIZE" => Resource::RLIMIT_FSIZE,
        "MEMLOCK" => Resource::RLIMIT_MEMLOCK,
        "NOFILE" => Resource::RLIMIT_NOFILE,
        "NPROC" => Resource::RLIMIT_NPROC,
        "RSS" => Resource::RLIMIT_RSS,
        "STACK" => Resource::RLIMIT_STACK,
        _ => return,
    };
    let soft = limit.value.unwrap_or(RLIM_INFINITY);
    let _ = getrlimit(resource).and_then(|(_, hard)| setrlimit(resource, soft.min(hard), hard));
}

fn explain_exec_failure(program: &Path, error: &io::Error) -> String {
    let script = fs::read(program).unwrap_or_default();
    match script.lines().next().and_then(|line| line.strip_prefix(b"#!")) {
        Some(interpreter) if error.kind() == ErrorKind::NotFound => {
            format!("execve(): bad interpreter({}): {}", BStr::new(interpreter), wording(error))
        }
        _ => format!("execve(): {}: {}", program.display(), wording(error)),
    }
}

/// Without Rust's `(os error 2)`.
fn wording(error: &io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or_default().to_owned()
}

fn os(bytes: &[u8]) -> &OsStr {
    OsStr::from_bytes(bytes)
}
