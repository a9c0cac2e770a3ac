//! The state folder of `sluice up`, held by one process at a time.

use anyhow::{Context, bail, ensure};
use nix::unistd::geteuid;
use sluice_rpc::UpFolder;
use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::{env, io, io::Read};

use crate::link;

const PRIVATE: u32 = 0o700;
const KEY_BYTES: u64 = 256;
const OPEN: u32 = 0o755;

pub struct StateFolder {
    pub paths: UpFolder,
    _lock: File,
}

impl StateFolder {
    pub fn claim(named: Option<PathBuf>) -> anyhow::Result<StateFolder> {
        let usual = || UpFolder::usual().map(|folder| folder.0);
        let path = named.or_else(usual).context("you have no home folder; name a state folder with --state")?;
        StateFolder::at(&path).with_context(|| format!("cannot use {} as the state folder", path.display()))
    }

    fn at(path: &Path) -> anyhow::Result<StateFolder> {
        // An ordinary user's cluster runs everything as that user, so nobody else may reach its socket.
        let mode = if geteuid().is_root() { OPEN } else { PRIVATE };
        DirBuilder::new().recursive(true).mode(mode).create(path)?;
        let paths = UpFolder(path.canonicalize()?);
        check(&paths)?;
        make_folder(&paths.0, mode)?;
        let lock = File::options().append(true).create(true).mode(0o600).open(paths.lock())?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => {
                bail!("another `sluice up` is running there; its commands are in {}", paths.bin().display())
            }
            locked => locked?,
        }
        let folder = StateFolder { paths, _lock: lock };
        for shared in [folder.paths.run(), folder.paths.bin(), folder.spool()] {
            make_folder(&shared, mode)?;
        }
        make_folder(&folder.database(), PRIVATE)?;
        folder.install_commands()?;
        folder.make_key()?;
        Ok(folder)
    }

    /// The links lead to a copy, which other users can reach, and whose place tells a command its cluster.
    fn install_commands(&self) -> anyhow::Result<()> {
        let (bin, program) = (self.paths.bin(), Path::new("sluice"));
        let fresh = bin.join(".sluice.new");
        fs::copy(env::current_exe()?, &fresh)?;
        fs::set_permissions(&fresh, Permissions::from_mode(OPEN))?;
        fs::rename(fresh, bin.join(program))?;
        link::commands(&bin, program)
    }

    /// It seals tickets, so it must last as long as a step may: beyond a restart.
    fn make_key(&self) -> io::Result<()> {
        let mut key = File::options().append(true).create(true).mode(0o600).open(self.paths.0.join("slurm.key"))?;
        let missing = KEY_BYTES.saturating_sub(key.metadata()?.len());
        io::copy(&mut File::open("/dev/urandom")?.take(missing), &mut key).map(drop)
    }

    pub fn slurm_conf(&self) -> PathBuf {
        self.paths.0.join("slurm.conf")
    }

    pub fn database(&self) -> PathBuf {
        self.paths.0.join("state")
    }

    pub fn spool(&self) -> PathBuf {
        self.paths.0.join("spool")
    }

    /// What keeps root's cluster from serving every user.
    pub fn obstacle(&self) -> Option<String> {
        let is_closed = |folder: &&Path| folder.metadata().is_ok_and(|found| found.mode() & 0o001 == 0);
        let closed = self.paths.0.ancestors().find(is_closed).filter(|_| geteuid().is_root())?;
        Some(format!("other users cannot enter {}, so this cluster cannot serve them", closed.display()))
    }
}

impl Drop for StateFolder {
    fn drop(&mut self) {
        // With this gone, commands fail at once instead of waiting for a restart.
        let _ = fs::remove_dir_all(self.paths.run());
    }
}

fn check(paths: &UpFolder) -> anyhow::Result<()> {
    ensure!(paths.0.metadata()?.uid() == geteuid().as_raw(), "it belongs to another user");
    let is_empty = paths.0.read_dir()?.flatten().all(|entry| entry.file_name() == "lost+found");
    ensure!(is_empty || paths.lock().exists(), "it holds other files; name a new or empty folder");
    let fits = |text: &str| !text.contains(|c: char| c.is_control() || ":\"#%\\".contains(c));
    ensure!(paths.0.to_str().is_some_and(fits), "PATH and slurm.conf need a name in UTF-8, without : \" # % or \\");
    Ok(())
}

/// Whatever the umask is.
fn make_folder(path: &Path, mode: u32) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(mode).create(path)?;
    fs::set_permissions(path, Permissions::from_mode(mode))
}
