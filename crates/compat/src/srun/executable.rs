//! Finds a step's program on the host where `srun` runs.

use bstr::ByteSlice;
use nix::unistd::{AccessFlags, access};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::failure::Failure;

/// On the `PATH`, or else from `folder`.
pub fn find(name: &[u8], folder: &[u8]) -> Result<PathBuf, Failure> {
    let (program, path) = (Path::new(OsStr::from_bytes(name)), std::env::var_os("PATH").unwrap_or_default());
    let searched = std::env::split_paths(&path).filter(|_| !name.contains(&b'/'));
    let mut candidates = searched.chain([OsStr::from_bytes(folder).into()]).map(|folder| folder.join(program));
    let found = candidates.find(|path| path.is_file() && access(path, AccessFlags::X_OK).is_ok());
    found.ok_or_else(|| Failure::fatal(format_args!("Can not execute {}", name.as_bstr())))
}
