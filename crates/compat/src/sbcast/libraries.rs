//! `--send-libs`: the shared libraries that a program needs.

use bstr::{BString, ByteSlice};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::transfer::{Source, Transfer};
use crate::console::Console;
use crate::failure::Failure;

/// Every node has the system's own.
const DEFAULT_EXCLUDED: &str = "/lib,/usr/lib,/lib64,/usr/lib64";

/// The value of `--send-libs`, which may be empty.
pub fn are_wanted(answer: &str) -> bool {
    !answer.starts_with(['n', 'N'])
}

/// Where the libraries of the program at `path` go.
pub fn folder(path: &[u8]) -> BString {
    [path, b"_libs"].concat().into()
}

/// Sends those that lie in none of the `excluded` folders to beside the program's copy.
pub fn send(
    console: &mut Console,
    transfer: &Transfer,
    program: &Path,
    excluded: Option<&str>,
    path: impl Fn(&str) -> BString,
) -> Result<(), Failure> {
    let listing = Command::new("ldd").arg("--").arg(program).output().ok().filter(|ldd| ldd.status.success());
    let Some(listing) = listing else {
        let name = program.display();
        console.error(format_args!(
            "Cannot autodetect libraries for '{name}' with ldd command; still sending the file but ignoring send_libs"
        ));
        return Ok(());
    };
    for library in needed(&listing.stdout, excluded.unwrap_or(DEFAULT_EXCLUDED)) {
        let name = library.file_name().unwrap_or_default().as_bytes();
        transfer.send(
            &Source::open(&library)?,
            |node| [&folder(&path(node)), &b"/"[..], name].concat().into(),
            true,
        )?;
    }
    Ok(())
}

/// From lines such as `libz.so.1 => /opt/lib/libz.so.1 (0x7f00)`.
fn needed(listing: &[u8], excluded: &str) -> Vec<PathBuf> {
    let path = |line: &[u8]| {
        let (found, _address) = line.rsplit_once_str(" (")?;
        let found = found.split_once_str(" => ").map_or(found, |(_, path)| path).trim_ascii_start();
        found.contains(&b'/').then(|| PathBuf::from(std::ffi::OsStr::from_bytes(found)))
    };
    let folders = || excluded.split(',').filter(|folder| folder.starts_with('/'));
    listing.lines().filter_map(path).filter(|path| !folders().any(|folder| path.starts_with(folder))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_systems_own_libraries_stay_behind() {
        let listing = b"\tlinux-vdso.so.1 (0x1)\n\tlibz.so.1 => /lib-own/my (old)/libz.so.1 (0x2)\n\
            \tlibgone.so => not found\n\tlibc.so.6 => /lib/libc.so.6 (0x3)\n\t/lib64/ld.so.2 (0x4)\n";
        assert_eq!(needed(listing, DEFAULT_EXCLUDED), [Path::new("/lib-own/my (old)/libz.so.1")]);
        assert_eq!(needed(listing, "NONE").len(), 3);
    }
}
