//! Reads the tasks' input on a thread of its own, no faster than they take it.

use bstr::BString;
use nix::sys::signal::{SIGTTIN, SigSet};
use rustix::buffer::spare_capacity;
use std::io::{ErrorKind, IsTerminal};
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::{fs::File, thread, time::Duration};
use tokio::sync::mpsc;

const PIECE_BYTES: usize = 64 << 10;
const NULL_DEVICE: u64 = nix::sys::stat::makedev(1, 3);
const RETRY_AFTER: Duration = Duration::from_millis(50);

/// The last piece is empty.
pub fn read(source: File) -> mpsc::Receiver<BString> {
    let (pieces, receiver) = mpsc::channel(1);
    // As in every batch script. Its end then travels with the launch.
    if is_null(&source) {
        let _ = pieces.try_send(BString::default());
        return receiver;
    }
    thread::spawn(move || {
        // `srun ... &` must not be stopped for reading the terminal. It gets EIO until it is in the foreground.
        let _ = SigSet::from(SIGTTIN).thread_block();
        loop {
            let mut piece = Vec::with_capacity(PIECE_BYTES);
            let length = match rustix::io::read(&source, spare_capacity(&mut piece)).map_err(std::io::Error::from) {
                Ok(length) => length,
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Err(error) if error.kind() == ErrorKind::WouldBlock || is_in_background(&error, &source) => {
                    thread::sleep(RETRY_AFTER);
                    continue;
                }
                // As under nohup, which leaves an input that cannot be read.
                Err(_) => 0,
            };
            if pieces.blocking_send(piece.as_slice().into()).is_err() || length == 0 {
                return;
            }
        }
    });
    receiver
}

fn is_null(source: &File) -> bool {
    source.metadata().is_ok_and(|found| found.file_type().is_char_device() && found.rdev() == NULL_DEVICE)
}

fn is_in_background(error: &std::io::Error, source: &File) -> bool {
    error.raw_os_error() == Some(nix::libc::EIO) && source.is_terminal()
}
