//! The files that the kernel makes up as they are read, in `/proc` and in cgroups.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

const USUAL_BYTES: usize = 1024;

/// They all claim to be empty, so `fs::read_to_string` would ask for the size in vain and then read 32 bytes at a time.
pub fn read(path: impl AsRef<Path>) -> io::Result<String> {
    let mut text = String::with_capacity(USUAL_BYTES);
    File::open(path)?.take(u64::MAX).read_to_string(&mut text)?;
    Ok(text)
}
