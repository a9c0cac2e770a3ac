//! Host lists that are kept in files.

use bstr::ByteSlice;
use itertools::Itertools;
use nix::errno::Errno;

use crate::{failure::Failure, input};

const MAX_FILE_BYTES: usize = 16 << 20;

/// A value with a slash in it names a file.
pub fn list_or_file(value: &str) -> Result<String, Failure> {
    if value.contains('/') { file(value) } else { Ok(value.to_owned()) }
}

/// The file's lines as one list, without comments.
pub fn file(path: &str) -> Result<String, Failure> {
    let text = std::fs::File::open(path).and_then(|file| input::read(file, MAX_FILE_BYTES)).map_err(|error| {
        let cause = error.raw_os_error().map_or_else(|| error.to_string(), |code| Errno::from_raw(code).desc().into());
        Failure::error(format_args!("slurm_allocate_resources error opening file {path}, {cause}"))
    })?;
    let text = input::clean(text);
    Ok(text.to_str_lossy().lines().filter_map(|line| line.split('#').next()).join(","))
}
