//! The files and folders of a cgroup file system, with errors that name the path and the value.

use anyhow::{Context, Result};
use nix::unistd::Pid;
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use crate::pseudo_file;

pub fn write(folder: &Path, name: &str, value: impl Display) -> Result<()> {
    let (path, value) = (folder.join(name), value.to_string());
    let written = File::options().write(true).open(&path).and_then(|mut file| file.write_all(value.as_bytes()));
    written.with_context(|| format!("cannot write \"{value}\" to {}", path.display()))
}

pub fn read(folder: &Path, name: &str) -> Result<String> {
    let path = folder.join(name);
    pseudo_file::read(&path).with_context(|| format!("cannot read {}", path.display()))
}

pub fn number<T: FromStr>(folder: &Path, name: &str) -> Option<T> {
    read(folder, name).ok()?.trim().parse().ok()
}

/// The numbers behind some keys, in a file with a key and a number on each line.
pub fn counters<const N: usize>(folder: &Path, name: &str, keys: [&str; N]) -> Option<[u64; N]> {
    let text = read(folder, name).ok()?;
    let counter = |key| text.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(' ')?.parse().ok());
    Some(keys.map(|key| counter(key).unwrap_or(0)))
}

pub fn members(folder: &Path) -> Vec<Pid> {
    let list = read(folder, "cgroup.procs").unwrap_or_default();
    // Processes of another pid namespace are listed as 0.
    list.lines().filter_map(|line| line.parse().ok()).filter(|&id| id > 0).map(Pid::from_raw).collect()
}

pub fn make_folder(folder: &Path) -> Result<()> {
    match fs::create_dir(folder) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        outcome => outcome.with_context(|| format!("cannot create {}", folder.display())),
    }
}

pub fn subfolders(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path())
}

/// A folder and all below it: a job that runs containers makes cgroups of its own.
pub fn deepest_first(folder: &Path) -> Vec<PathBuf> {
    subfolders(folder).flat_map(|below| deepest_first(&below)).chain([folder.to_owned()]).collect()
}

pub fn remove_folder(folder: &Path) -> Result<()> {
    let removed = fs::remove_dir(folder).or_else(|error| match error.kind() {
        ErrorKind::NotFound => Ok(()),
        _ => deepest_first(folder).iter().try_for_each(fs::remove_dir),
    });
    removed.with_context(|| format!("cannot remove {}", folder.display()))
}
