//! The store's files. The folder may be shared with other programs, so nothing else in it is touched.

use rustix::fs::{NFS_SUPER_MAGIC, OFlags};
use std::fs::{DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::{Error, Result};

/// A controller that was just killed keeps its lock until its last thread is out of a sync.
const DYING_TIME: Duration = Duration::from_secs(2);

/// The sole right to write a folder's database, until it is dropped.
pub struct Claim {
    pub database: PathBuf,
    _lock: File,
}

pub fn database_in(dir: &Path) -> PathBuf {
    dir.join("sluice.db")
}

/// What the database is called once its contents are in PostgreSQL.
pub fn moved_in(dir: &Path) -> PathBuf {
    dir.join("sluice.db.moved")
}

pub fn claim(dir: &Path) -> Result<Claim> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir).map_err(failed_on(dir))?;
    let dir = &dir.canonicalize().map_err(failed_on(dir))?;
    if rustix::fs::statfs(dir).map_err(io::Error::from).map_err(failed_on(dir))?.f_type == NFS_SUPER_MAGIC {
        return Err(Error::OnNfs(dir.clone()));
    }
    // A file of its own, because closing any descriptor of the database would drop SQLite's locks on it.
    let lock_path = dir.join("sluice.lock");
    let lock = open_private(&lock_path)?;
    let deadline = Instant::now() + DYING_TIME;
    while lock.try_lock().is_err() && Instant::now() < deadline {
        std::thread::sleep(DYING_TIME / 100);
    }
    lock.try_lock().map_err(|error| match error {
        TryLockError::WouldBlock => Error::InUse(dir.clone()),
        TryLockError::Error(cause) => failed_on(&lock_path)(cause),
    })?;
    let database = database_in(dir);
    if !database.exists() && moved_in(dir).exists() {
        return Err(Error::Moved(moved_in(dir)));
    }
    // SQLite gives its log the same permissions.
    open_private(&database)?;
    Ok(Claim { database, _lock: lock })
}

fn open_private(path: &Path) -> Result<File> {
    let no_follow = OFlags::NOFOLLOW.bits().cast_signed();
    let mut options = File::options();
    options.write(true).create(true).truncate(false).mode(0o600).custom_flags(no_follow);
    options.open(path).map_err(failed_on(path))
}

pub fn failed_on(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::File { path: path.to_owned(), cause }
}
