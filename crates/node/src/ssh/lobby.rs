//! The folder, within a run's own, through which logins enter the job.
//!
//! A login signs in there after it has moved into the job, and the job's end renames the folder before it reads
//! the names. So each login is either refused or ended.

use anyhow::{Context, Result};
use bstr::ByteSlice;
use nix::unistd::Pid;
use rustix::thread::{CpuSet, sched_setaffinity};
use serde::{Deserialize, Serialize};
use std::fs::{self, DirBuilder};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use crate::cgroup::Cgroup;
use crate::plan::Plan;
use crate::supervisor::Trace;
use crate::{host, process, spool, sys};
use sluice_model::{JobId, Uid};

/// A job that ends sooner is spared the cost of a lobby. A login that comes sooner waits for it.
pub const LOBBY_DELAY: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(2);

const OPEN: &str = "logins";
const CLOSED: &str = "logins.closed";
const TERMS: &str = "terms";

#[derive(Serialize, Deserialize)]
struct Terms {
    job: JobId,
    owner: Uid,
    opened: SystemTime,
    cgroup: Option<Cgroup>,
    affinity: Option<Vec<u32>>,
}

pub struct Lobby {
    folder: PathBuf,
    terms: Terms,
}

/// For the supervisor, `LOBBY_DELAY` after the job's cgroup is there.
pub fn open_lobby(run_folder: &Path, plan: &Plan) -> std::io::Result<()> {
    let (cgroup, affinity) = (plan.bounds.cgroup.clone(), plan.bounds.affinity.clone());
    let terms = Terms { job: plan.job.id, owner: plan.user.uid, opened: SystemTime::now(), cgroup, affinity };
    Lobby::open(run_folder, &terms)
}

/// The lobbies of a user's jobs among these runs.
pub fn lobbies_of(user: Uid, run_folders: &[PathBuf]) -> Vec<Lobby> {
    let is_to_come = |folder: &PathBuf| {
        spool::read(&folder.join(spool::TRACE)).is_some_and(|trace: Trace| trace.user == user)
            && Lobby::find(folder).is_none()
            && !folder.join(CLOSED).exists()
            && spool::read_end(folder).is_none()
    };
    let deadline = Instant::now() + LONGEST_WAIT;
    while run_folders.iter().any(is_to_come) && Instant::now() < deadline {
        std::thread::sleep(LOBBY_DELAY / 10);
    }
    run_folders.iter().filter_map(|folder| Lobby::find(folder)).filter(|lobby| lobby.terms.owner == user).collect()
}

/// Lets nobody else in, and kills the logins that there are. It may be called again.
pub fn close_lobby(run_folder: &Path) {
    let closed = run_folder.join(CLOSED);
    let _ = fs::rename(run_folder.join(OPEN), &closed);
    for entry in fs::read_dir(closed).into_iter().flatten().flatten() {
        let Some(login) = entry.file_name().to_str().and_then(|name| name.parse().ok()).map(Pid::from_raw) else {
            continue;
        };
        if identity(login).is_some_and(|now| fs::read_to_string(entry.path()).is_ok_and(|then| then == now)) {
            // The children first: without a cgroup, nothing else would tell that they were the login's.
            process::descendants(login, &[]).iter().for_each(|child| sys::signal(child.id, libc::SIGKILL));
            sys::signal(login, libc::SIGKILL);
        }
    }
}

impl Lobby {
    fn open(run_folder: &Path, terms: &Terms) -> std::io::Result<()> {
        let folder = run_folder.join(OPEN);
        DirBuilder::new().mode(0o700).create(&folder)?;
        spool::write(&folder.join(TERMS), terms)
    }

    fn find(run_folder: &Path) -> Option<Lobby> {
        let folder = run_folder.join(OPEN);
        Some(Lobby { terms: spool::read(&folder.join(TERMS))?, folder })
    }

    pub fn job(&self) -> JobId {
        self.terms.job
    }

    pub fn opened(&self) -> SystemTime {
        self.terms.opened
    }

    pub fn is_suspended(&self) -> bool {
        self.terms.cgroup.as_ref().is_some_and(Cgroup::is_frozen)
    }

    /// Makes a process, and all that it starts from now on, the job's.
    pub fn adopt(&self, login: Pid) -> Result<()> {
        let context = || format!("cannot enter job {}", self.job());
        if let Some(cgroup) = &self.terms.cgroup {
            cgroup.adopt(login).with_context(context)?;
        }
        if let Some(cpus) = &self.terms.affinity {
            let mut set = CpuSet::new();
            cpus.iter().for_each(|&cpu| set.set(cpu as usize));
            sched_setaffinity(rustix::process::Pid::from_raw(login.as_raw()), &set).with_context(context)?;
        }
        let identity = identity(login).with_context(context)?;
        let signed = fs::write(self.folder.join(login.to_string()), identity);
        signed.ok().filter(|()| self.folder.exists()).with_context(|| format!("job {} has just ended", self.job()))
    }
}

/// What tells a process from a later one with its number: the boot, and the moment of its start.
fn identity(process: Pid) -> Option<String> {
    const START_AFTER_NAME: usize = 19;
    let stat = fs::read(format!("/proc/{process}/stat")).ok()?;
    let started = stat.rsplit_once_str(") ")?.1.split_str(" ").nth(START_AFTER_NAME)?;
    Some(format!("{} {}", host::boot_id().ok()?, started.as_bstr()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Child, Command, Stdio};

    fn lobby_in(folder: &Path) -> Lobby {
        let terms = Terms { job: JobId(7), owner: Uid(1), opened: SystemTime::now(), cgroup: None, affinity: None };
        Lobby::open(folder, &terms).unwrap();
        Lobby::find(folder).unwrap()
    }

    /// It ends by itself, with status 0, once it is waited for.
    fn login() -> (Child, Pid) {
        let child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        let id = Pid::from_raw(child.id() as i32);
        (child, id)
    }

    #[test]
    fn a_login_ends_with_the_job_and_a_later_one_is_refused() {
        let folder = tempfile::tempdir().unwrap();
        let lobby = lobby_in(folder.path());
        let [(mut early, early_id), (mut late, late_id)] = [login(), login()];
        lobby.adopt(early_id).unwrap();
        close_lobby(folder.path());
        assert_eq!(lobby.adopt(late_id).unwrap_err().to_string(), "job 7 has just ended");
        assert!(Lobby::find(folder.path()).is_none());
        assert_eq!([early.wait().unwrap().signal(), late.wait().unwrap().signal()], [Some(libc::SIGKILL), None]);
    }

    #[test]
    fn a_login_waits_for_the_lobby_of_a_job_that_has_just_started() {
        let folder = tempfile::tempdir().unwrap();
        spool::write(&folder.path().join(spool::TRACE), &(None::<Cgroup>, "boot", 1, Uid(1))).unwrap();
        let folders = [folder.path().to_owned()];
        std::thread::scope(|scope| {
            let login = scope.spawn(|| lobbies_of(Uid(1), &folders).len());
            std::thread::sleep(LOBBY_DELAY);
            lobby_in(folder.path());
            assert_eq!(login.join().unwrap(), 1);
        });
        assert!(lobbies_of(Uid(2), &folders).is_empty());
    }

    #[test]
    fn a_stranger_with_a_past_logins_number_is_spared() {
        let folder = tempfile::tempdir().unwrap();
        let (lobby, (mut stranger, id)) = (lobby_in(folder.path()), login());
        fs::write(lobby.folder.join(id.to_string()), identity(id).unwrap() + "0").unwrap();
        close_lobby(folder.path());
        assert!(stranger.wait().unwrap().success());
    }
}
