//! Where the script runs, with which files, and what it takes over from this process.

use bstr::{BString, ByteSlice};
use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit};
use rustix::{fs::Mode, process};
use sluice_model::{LaunchRequest, ProcessLimit};
use std::os::unix::ffi::OsStringExt;

use super::table::{Key, Script};
use super::values;
use crate::{failure::Failure, options::Given};

const LIMITS: [(&str, Resource); 10] = [
    ("AS", Resource::RLIMIT_AS),
    ("CORE", Resource::RLIMIT_CORE),
    ("CPU", Resource::RLIMIT_CPU),
    ("DATA", Resource::RLIMIT_DATA),
    ("FSIZE", Resource::RLIMIT_FSIZE),
    ("MEMLOCK", Resource::RLIMIT_MEMLOCK),
    ("NOFILE", Resource::RLIMIT_NOFILE),
    ("NPROC", Resource::RLIMIT_NPROC),
    ("RSS", Resource::RLIMIT_RSS),
    ("STACK", Resource::RLIMIT_STACK),
];

pub fn set(launch: &mut LaunchRequest, key: Script, given: &Given<Key>) -> Result<(), Failure> {
    match key {
        Script::Chdir => launch.work_dir = folder(given.bytes())?,
        Script::Input => launch.stdin = given.value.clone(),
        Script::Output => launch.stdout = given.value.clone(),
        Script::Error => launch.stderr = given.value.clone(),
        Script::OpenMode => {
            launch.append = Some(match given.word().chars().next() {
                Some('a' | 'A') => true,
                Some('t' | 'T') => false,
                _ => return Err(values::invalid(given, "expected append or truncate")),
            });
        }
        Script::Propagate => launch.propagate = limit_names(given)?,
        Script::GetUserEnv | Script::Export | Script::ExportFile | Script::MemBind => {}
    }
    Ok(())
}

pub fn current_folder() -> Result<BString, Failure> {
    let path = std::env::current_dir().map_err(|error| Failure::fatal(format_args!("getcwd failed: {error}")))?;
    Ok(path.into_os_string().into_vec().into())
}

/// Absolute, and otherwise as typed.
pub fn folder(typed: &[u8]) -> Result<BString, Failure> {
    Ok(if typed.starts_with(b"/") { typed.into() } else { [&current_folder()?, &b"/"[..], typed].concat().into() })
}

fn limit_names(given: &Given<Key>) -> Result<Vec<String>, Failure> {
    let list = if given.value.is_some() { given.word() } else { "ALL".into() };
    let known = || LIMITS.iter().map(|&(name, _)| name).chain(["ALL", "NONE"]);
    let find = |typed: &str| {
        let name = typed.trim().to_ascii_uppercase();
        known().find(|&known| known == name.trim_start_matches("RLIMIT_")).map(Into::into).ok_or_else(|| {
            Failure::error(format_args!("Bad rlimit name: {typed}"))
                .then_error(format_args!("--propagate={list} is not valid."))
                .note(format_args!("the names are {}", itertools::join(known(), ", ")))
        })
    };
    list.split(',').map(find).collect()
}

/// Fills in what comes from this process rather than from its options.
pub fn inherit(launch: &mut LaunchRequest) -> Result<(), Failure> {
    if launch.work_dir.is_empty() {
        launch.work_dir = current_folder()?;
    }
    launch.umask = umask();
    launch.limits = Vec::from_iter(LIMITS.iter().filter_map(|&(name, resource)| soft_limit(name, resource))).into();
    launch.submit_host = rustix::system::uname().nodename().to_bytes().to_str_lossy().into_owned();
    launch.submit_session = nix::unistd::getsid(None).map_or(0, |session| session.as_raw().unsigned_abs());
    launch.submit_line = bstr::join(" ", std::env::args_os().map(OsStringExt::into_vec)).into();
    Ok(())
}

fn soft_limit(name: &str, resource: Resource) -> Option<ProcessLimit> {
    let (soft, _) = getrlimit(resource).ok()?;
    Some(ProcessLimit { name: name.into(), value: (soft != RLIM_INFINITY).then_some(soft) })
}

fn umask() -> u32 {
    // It can only be read by setting it.
    let own = process::umask(Mode::empty());
    process::umask(own);
    let chosen = std::env::var("SLURM_UMASK").ok().and_then(|octal| u32::from_str_radix(&octal, 8).ok());
    chosen.unwrap_or(own.bits()) & 0o777
}
