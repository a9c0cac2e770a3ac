//! The spool folder: all that a daemon and its supervisors know of each other.
//!
//! Each run has a folder, from its launch until the controller has its end on disk, and in that one for each
//! of its steps, with the keeper's socket and end. Nothing here is synced: it has to outlast any process, but
//! not the host, whose jobs go down with it.

mod spare;

pub use spare::{SPARE_FOR_STEP, create_folder};

use anyhow::{Context, bail, ensure};
use nix::unistd::{User, geteuid};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::fs::{self, File, Permissions, TryLockError};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use sluice_model::{Attempt, JobId, RunId, ScriptEnd, StepId, StepRef};

/// Where the supervisor takes orders. The daemon makes it, so that no order can come too early.
pub const SOCKET: &str = "socket";
/// Where the job's processes are to be found, should the supervisor die. Written before there are any.
pub const TRACE: &str = "trace";
pub const SCRIPT: &str = "slurm_script";
/// How the job ended. Complete once the supervisor has closed its socket.
const END: &str = "end";
/// What another supervisor needs in order to run the job's epilog. It goes when the epilog starts.
pub const EPILOG_PLAN: &str = "epilog-plan";

/// Room for an end, in a byte that MessagePack never uses.
const NO_END: [u8; 4096] = [0xc1; 4096];
const FULL_DISK_PAUSE: std::time::Duration = std::time::Duration::from_secs(1);

pub struct Spool {
    path: PathBuf,
    /// Locked for as long as this daemon lives.
    folder: File,
    /// Random, and new whenever the folder has been emptied.
    pub identity: String,
}

impl Spool {
    /// The folder may also be `administrator`'s, as packages of Slurm leave it.
    pub fn open(path: &Path, administrator: Option<&str>) -> anyhow::Result<Spool> {
        let context = || format!("cannot use the spool folder {}", path.display());
        create_for_everyone(path).with_context(context)?;
        let path = path.canonicalize().with_context(context)?;
        let folder = File::open(&path).with_context(context)?;
        check_writers(&folder, administrator).with_context(context)?;
        // A daemon that was just killed keeps its lock until its last thread is gone.
        let deadline = std::time::Instant::now() + std::time::Duration::from_secs(2);
        while folder.try_lock().is_err() && std::time::Instant::now() < deadline {
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        match folder.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => bail!("another daemon is using the spool folder {}", path.display()),
            Err(TryLockError::Error(error)) => return Err(error).with_context(context),
        }
        let identity = identity(&path.join("identity")).with_context(context)?;
        let spool = Spool { path, folder, identity };
        for run in spool.folders().with_context(context)? {
            // The last daemon died just after making it, or just before removing it.
            let folder = spool.folder_of(run);
            let is_half_made = folder.join(END).exists() && !folder.join(SOCKET).exists();
            let _ = if is_half_made { spool.remove(run) } else { fs::remove_dir(folder) };
        }
        spool.remove_spares().with_context(context)?;
        Ok(spool)
    }

    /// Folders without a socket are not runs of ours: Slurm leaves ones of the same names behind.
    pub fn runs(&self) -> io::Result<Vec<RunId>> {
        Ok(self.folders()?.into_iter().filter(|&run| self.folder_of(run).join(SOCKET).exists()).collect())
    }

    fn folders(&self) -> io::Result<Vec<RunId>> {
        let names = fs::read_dir(&self.path)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<_>>>()?;
        Ok(names.iter().filter_map(|name| run_named(name.to_str()?)).collect())
    }

    pub fn folder_of(&self, run: RunId) -> PathBuf {
        self.path.join(name_of(run))
    }

    /// A socket's address has room for some hundred bytes, so this is one that is short wherever the spool is.
    pub fn socket_of(&self, run: RunId) -> PathBuf {
        format!("/proc/self/fd/{}/{}/{SOCKET}", self.folder.as_raw_fd(), name_of(run)).into()
    }

    pub fn steps(&self, run: RunId) -> Vec<StepRef> {
        let entries = fs::read_dir(self.folder_of(run)).into_iter().flatten().flatten();
        entries.filter_map(|entry| Some(StepRef { run, step: step_named(entry.file_name().to_str()?)? })).collect()
    }

    pub fn step_folder(&self, step: StepRef) -> PathBuf {
        self.folder_of(step.run).join(step_name(step.step))
    }

    pub fn step_socket(&self, step: StepRef) -> PathBuf {
        self.socket_of(step.run).with_file_name(step_name(step.step)).join(SOCKET)
    }

    pub fn create(&self, run: RunId, spare: Option<&Path>) -> io::Result<()> {
        let create = || create_folder(&self.folder_of(run), spare);
        create().or_else(|_| self.remove(run).and_then(|()| create()))
    }

    /// The socket goes last, so that the next daemon knows what is left for ours.
    pub fn remove(&self, run: RunId) -> io::Result<()> {
        let folder = self.folder_of(run);
        // What stays is tried again below.
        let _ = empty(&folder, &[SOCKET]);
        remove_folder(&folder, &[SOCKET])
    }
}

/// Before a job or step starts, so that a disk which fills up meanwhile cannot make its end look like a loss.
fn reserve_end(folder: &Path) -> io::Result<()> {
    overwrite(&folder.join(END), &NO_END)
}

pub fn read_end(folder: &Path) -> Option<ScriptEnd> {
    read(&folder.join(END))
}

pub fn record_end(folder: &Path, end: &ScriptEnd) -> io::Result<()> {
    overwrite(&folder.join(END), &encode(end)?)
}

/// A file system that copies on write may need room in spite of the reservation.
pub fn record_end_patiently(folder: &Path, end: &ScriptEnd) -> io::Result<()> {
    loop {
        match record_end(folder, end) {
            Err(error) if matches!(error.kind(), ErrorKind::StorageFull | ErrorKind::QuotaExceeded) => {
                std::thread::sleep(FULL_DISK_PAUSE)
            }
            outcome => return outcome,
        }
    }
}

/// In place, and for no user to read.
pub fn overwrite(path: &Path, bytes: &[u8]) -> io::Result<()> {
    File::options().write(true).create(true).truncate(false).mode(0o600).open(path)?.write_all(bytes)
}

pub fn remove_step_folder(path: &Path) -> io::Result<()> {
    remove_folder(path, &[END, SOCKET])
}

/// Goes on past an entry that cannot be removed, and returns the first error.
fn empty(folder: &Path, kept: &[&str]) -> io::Result<()> {
    let mut outcome = Ok(());
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if !kept.iter().any(|name| entry.file_name() == *name) {
            outcome = outcome.and(fs::remove_file(entry.path()).or_else(|_| fs::remove_dir_all(entry.path())));
        }
    }
    outcome
}

/// It is listed only if it holds more than the `expected` files.
fn remove_folder(path: &Path, expected: &[&str]) -> io::Result<()> {
    expected.iter().for_each(|name| _ = fs::remove_file(path.join(name)));
    match fs::remove_dir(path).or_else(|_| fs::remove_dir_all(path)) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        outcome => outcome,
    }
}

/// Root writes there by name, so anyone else who can write there can lead it anywhere with a link.
fn check_writers(folder: &File, administrator: Option<&str>) -> anyhow::Result<()> {
    let found = folder.metadata()?;
    let administrator = || User::from_name(administrator?).ok()?;
    let is_ours = [0, geteuid().as_raw()].contains(&found.uid());
    ensure!(
        is_ours || administrator().is_some_and(|user| user.uid.as_raw() == found.uid()),
        "it belongs to the user with id {}; `chown root` it",
        found.uid()
    );
    let group_is_trusted = || found.gid() == 0 || administrator().is_some_and(|user| user.gid.as_raw() == found.gid());
    ensure!(
        found.mode() & 0o002 == 0 && (found.mode() & 0o020 == 0 || group_is_trusted()),
        "other users can write to it; `chmod go-w` it"
    );
    Ok(())
}

/// Every user has to reach their script, whatever the daemon's umask.
fn create_for_everyone(path: &Path) -> io::Result<()> {
    let missing: Vec<_> = path.ancestors().take_while(|up| !up.as_os_str().is_empty() && !up.exists()).collect();
    fs::create_dir_all(path)?;
    missing.into_iter().try_for_each(|folder| fs::set_permissions(folder, Permissions::from_mode(0o755)))
}

fn identity(path: &Path) -> io::Result<String> {
    if let Some(known) = read(path) {
        return Ok(known);
    }
    let mut random = [0u8; 6];
    rustix::rand::getrandom(&mut random, rustix::rand::GetRandomFlags::empty())?;
    let fresh = hex::encode(random);
    write(path, &fresh)?;
    Ok(fresh)
}

/// The name of a run's folder, and of its cgroups.
pub fn name_of(run: RunId) -> String {
    match run.attempt {
        Attempt(0) => format!("job{:05}", run.job.0),
        attempt => format!("job{:05}.{attempt}", run.job.0),
    }
}

fn run_named(name: &str) -> Option<RunId> {
    let numbers = name.strip_prefix("job")?;
    let (job, attempt) = numbers.split_once('.').unwrap_or((numbers, "0"));
    let run = RunId { job: JobId(job.parse().ok()?), attempt: Attempt(attempt.parse().ok()?) };
    (name_of(run) == name).then_some(run)
}

/// The name of a step's folder, and of its cgroups.
pub fn step_name(step: StepId) -> String {
    format!("step.{step}")
}

fn step_named(name: &str) -> Option<StepId> {
    let number = name.strip_prefix("step.")?.parse().ok();
    Some(number.map_or(StepId::Interactive, StepId::Numbered))
}

/// A message for a socket: its length, then itself.
pub fn frame(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let body = encode(value)?;
    Ok([&u32::try_from(body.len()).map_err(io::Error::other)?.to_le_bytes()[..], &body].concat())
}

/// Nothing, once the other side has gone.
pub fn read_frame<T: DeserializeOwned>(mut socket: impl Read) -> Option<T> {
    let mut length = [0; 4];
    socket.read_exact(&mut length).ok()?;
    let mut body = vec![0; u32::from_le_bytes(length) as usize];
    socket.read_exact(&mut body).ok()?;
    rmp_serde::from_slice(&body).ok()
}

/// With the names of fields, since the reader may be a later version.
pub fn encode(value: &impl Serialize) -> io::Result<Vec<u8>> {
    rmp_serde::to_vec_named(value).map_err(io::Error::other)
}

pub fn write(path: &Path, value: &impl Serialize) -> io::Result<()> {
    fs::write(path, encode(value)?)
}

/// Nothing, if the file is missing or was cut short.
pub fn read<T: DeserializeOwned>(path: &Path) -> Option<T> {
    rmp_serde::from_slice(&fs::read(path).ok()?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::net::UnixListener;

    #[test]
    fn runs_are_found_in_a_deep_folder_and_strangers_are_not() {
        let root = tempfile::tempdir().unwrap();
        let spool = Spool::open(&root.path().join("deep".repeat(50)), None).unwrap();
        let [first, again] = [0, 2].map(|attempt| RunId { job: JobId(7), attempt: Attempt(attempt) });
        spool.create(first, None).unwrap();
        spool.create(again, None).unwrap();
        UnixListener::bind(spool.socket_of(again)).unwrap();
        assert_eq!(spool.runs().unwrap(), [again]);
        spool.remove(again).unwrap();
        assert_eq!(spool.runs().unwrap(), []);
    }

    #[test]
    fn an_end_is_written_into_its_room_and_the_room_alone_is_no_end() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(END);
        reserve_end(folder.path()).unwrap();
        assert_eq!(read::<ScriptEnd>(&path), None);
        let end = crate::supervisor::fault(anyhow::anyhow!("a cause"));
        record_end(folder.path(), &end).unwrap();
        assert_eq!((read(&path), path.metadata().unwrap().len()), (Some(end), NO_END.len() as u64));
    }

    #[test]
    fn a_new_daemon_removes_empty_folders_of_runs_and_no_others() {
        let root = tempfile::tempdir().unwrap();
        let names = ["job00001", "job00002/slurm_script", "other"];
        names.iter().for_each(|name| fs::create_dir_all(root.path().join(name)).unwrap());
        Spool::open(root.path(), None).unwrap();
        assert_eq!(names.map(|name| root.path().join(name).exists()), [false, true, true]);
    }

    #[test]
    fn a_folder_in_which_others_could_plant_links_is_refused() {
        let root = tempfile::tempdir().unwrap();
        fs::set_permissions(&root, Permissions::from_mode(0o1777)).unwrap();
        assert!(Spool::open(root.path(), None).is_err_and(|error| format!("{error:#}").contains("chmod go-w")));
        assert_eq!(fs::read_dir(&root).unwrap().count(), 0);
    }

    #[test]
    fn a_folder_serves_one_daemon_and_keeps_its_identity() {
        let (root, other) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let [root, other] = [&root, &other].map(|folder| folder.path().join("spool"));
        let spool = Spool::open(&root, None).unwrap();
        assert!(Spool::open(&root, None).is_err_and(|error| error.to_string().contains("another daemon")));
        assert_eq!(identity(&root.join("identity")).unwrap(), spool.identity);
        assert_ne!(Spool::open(&other, None).unwrap().identity, spool.identity);
    }
}
