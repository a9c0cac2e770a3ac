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
use std::borrow::Cow;
use std::ffi::{CStr, CString, OsStr};
use std::fs::{self, File};
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Read};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use super::confinement::{self, Confinement};
use super::job_log::ChildEnd;
use super::variables::Variables;
use super::{login, privileges, task_hooks};
use crate::cgroup::Cgroup;
use crate::plan::{Task, User};
use sluice_model::{ProcessLimit, ScriptResult};

/// What a task's parent has set up for it.
#[derive(Default)]
pub struct Wiring {
    /// These take the places of the standard streams, after the task's files have been opened.
    pub descriptors: [Option<OwnedFd>; 3],
    /// Standard input is to be its controlling terminal.
    pub terminal: bool,
    pub barrier: Option<Barrier>,
    /// Narrower than what the other tasks have.
    pub cgroup: Option<Cgroup>,
    pub affinity: Option<Vec<u32>>,
    /// Its parent's own lines go to this task's standard error.
    pub lends_log: bool,
}

/// Keeps tasks from writing until all have opened their files, which may mean emptying them.
pub struct Barrier(PipeReader, PipeWriter);

impl Barrier {
    pub fn new() -> io::Result<Barrier> {
        io::pipe().map(|(reader, writer)| Barrier(reader, writer))
    }

    /// Returns when every other process has passed it, dropped it or died.
    fn pass(mut self) -> io::Result<usize> {
        drop(self.1);
        self.0.read(&mut [0])
    }
}

/// Replaces the calling process with the task, or returns the status that it should exit with.
pub fn become_task(task: &Task, wiring: Wiring, user: &User, confinement: &Confinement, log: &ChildEnd) -> i32 {
    if let Err(error) = step_down(user, confinement, &wiring) {
        return log.give_up(ScriptResult::NodeFault(format!("{error:#}")));
    }
    // Only from here on are the user's paths opened and their environment used.
    let mut environment = match redirect(task, wiring, log).and_then(|()| settle_in(task, log)) {
        Ok(environment) => environment,
        Err(error) => return log.give_up(ScriptResult::NotStarted(format!("{error:#}"))),
    };
    if let Err((complaint, status)) = task_hooks::run_prologs(task, &mut environment) {
        log.complain(&complaint);
        return status;
    }
    let program = locate(&task.command[0], &environment);
    let Err(error) = execute(&program, task, &environment);
    log.complain(&explain_exec_failure(&program, &error));
    error.raw_os_error().unwrap_or(1)
}

/// The privileged part, in order.
pub fn step_down(user: &User, confinement: &Confinement, wiring: &Wiring) -> Result<()> {
    SigSet::empty().thread_set_mask()?;
    match wiring.descriptors[0].as_ref().filter(|_| wiring.terminal) {
        Some(terminal) => rustix::process::setsid().and_then(|_| rustix::process::ioctl_tiocsctty(terminal))?,
        None => rustix::process::setpgid(None, None)?,
    }
    let groups = privileges::groups(user)?;
    confinement.enter()?;
    wiring.cgroup.as_ref().map_or(Ok(()), Cgroup::join)?;
    wiring.affinity.as_deref().map_or(Ok(()), confinement::bind_to)?;
    // A daemon that is shielded from the out-of-memory killer must not pass that on. Where this is
    // refused, it would have lowered the score, so there was no shield.
    let _ = fs::write("/proc/self/oom_score_adj", "0");
    privileges::drop_to(user, &groups)
}

fn settle_in<'a>(task: &'a Task, log: &ChildEnd) -> Result<Variables<'a>> {
    let mut environment = Variables::new(match task.login {
        true => Cow::Owned(login::environment()?.into_iter().chain(task.environment.clone()).collect()),
        false => Cow::Borrowed(&task.environment),
    });
    environment.set("SLURM_TASK_PID", Pid::this().to_string());
    if let Err(error) = std::env::set_current_dir(os(&task.work_dir)) {
        let complaint = format!("couldn't chdir to `{}': {}: going to /tmp instead", task.work_dir, wording(&error));
        // Slurm says it twice.
        log.complain(&complaint);
        log.complain(&complaint);
        std::env::set_current_dir("/tmp").context("cannot change to /tmp")?;
    }
    let mut scratch = environment.get("TMPDIR").cloned().unwrap_or_else(|| "/tmp".into());
    if let Err(error) = ensure_folder(&scratch) {
        log.complain(&format!("Unable to create TMPDIR [{scratch}]: {}", wording(&error)));
        log.complain("Setting TMPDIR to /tmp");
        scratch = "/tmp".into();
    }
    environment.set("TMPDIR", scratch);
    Ok(environment)
}

/// A stream that is given neither a file nor a descriptor stays `/dev/null`.
fn redirect(task: &Task, wiring: Wiring, log: &ChildEnd) -> Result<()> {
    umask(Mode::from_bits_truncate(task.umask));
    std::env::set_current_dir("/")?;
    let open = |path: &Option<BString>, how: &dyn Fn(&Path) -> io::Result<File>| {
        let opened = |path: &BString| {
            how(Path::new(os(path))).map_err(|error| anyhow::anyhow!("cannot open {path}: {}", wording(&error)))
        };
        path.as_ref().map(|path| opened(path).map(OwnedFd::from)).transpose()
    };
    let stdin = open(&task.stdin, &|path| File::open(path))?;
    let stdout = open(&task.stdout, &|path| open_log(path, task.append))?;
    let stderr = match &stdout {
        Some(stdout) if task.stderr == task.stdout => Some(stdout.try_clone()?),
        _ => open(&task.stderr, &|path| open_log(path, task.append))?,
    };
    wiring.barrier.map(Barrier::pass).transpose()?;
    let [input, output, error] = wiring.descriptors;
    input.or(stdin).map(rustix::stdio::dup2_stdin).transpose()?;
    output.or(stdout).map(rustix::stdio::dup2_stdout).transpose()?;
    error.or(stderr).map(rustix::stdio::dup2_stderr).transpose()?;
    if wiring.lends_log {
        log.hand_over_stderr()?;
    }
    Ok(())
}

/// Searches the task's own `PATH`. A name that is not found there is tried in the working folder.
fn locate(name: &[u8], environment: &Variables) -> PathBuf {
    let is_program = |path: &PathBuf| path.is_file() && unistd::access(path, AccessFlags::X_OK).is_ok();
    let folders =
        environment.get("PATH").filter(|_| !name.contains(&b'/')).into_iter().flat_map(|list| list.split_str(":"));
    let found = folders.map(|folder| Path::new(os(folder)).join(os(name))).find(is_program);
    let from_here = || std::env::current_dir().ok().filter(|_| name.starts_with(b".")).map(|here| here.join(os(name)));
    found.or_else(from_here).unwrap_or_else(|| os(name).into())
}

fn execute(program: &Path, task: &Task, environment: &Variables) -> io::Result<std::convert::Infallible> {
    let program = CString::new(program.to_owned().into_os_string().into_vec())?;
    let arguments = task.command[1..].iter().map(|argument| CString::new(argument.as_slice()));
    let arguments = [Ok(program.clone())].into_iter().chain(arguments).collect::<Result<Vec<_>, _>>()?;
    let block = environment.block().ok_or_else(|| io::Error::other("a variable holds a NUL byte"))?;
    let variables: Vec<_> = block.split_inclusive(|&byte| byte == 0).flat_map(CStr::from_bytes_with_nul).collect();
    task.limits.iter().for_each(apply_limit);
    Ok(unistd::execve(&program, &arguments, &variables)?)
}

/// Always for appending, so that several writers do not overwrite each other. Makes missing folders.
pub fn open_log(path: &Path, keep: bool) -> io::Result<File> {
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
    let mut script = Vec::new();
    let _ = File::open(program).and_then(|file| file.take(256).read_to_end(&mut script));
    match script.lines().next().and_then(|line| line.strip_prefix(b"#!")) {
        Some(interpreter) if error.kind() == ErrorKind::NotFound => {
            format!("execve(): bad interpreter({}): {}", BStr::new(interpreter), wording(error))
        }
        _ => format!("execve(): {}: {}", program.display(), wording(error)),
    }
}

/// Without Rust's `(os error 2)`.
pub fn wording(error: &io::Error) -> String {
    let text = error.to_string();
    text.split(" (os error").next().unwrap_or_default().to_owned()
}

pub fn os(bytes: &[u8]) -> &OsStr {
    OsStr::from_bytes(bytes)
}
