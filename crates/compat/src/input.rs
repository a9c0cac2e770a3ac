//! Files that users hand to a command.

use bstr::{BString, ByteSlice};
use std::io::{self, Read};

/// Stops as soon as there is more than `limit`, so that `/dev/zero` is refused as quickly as anything.
pub fn read(source: impl Read, limit: usize) -> io::Result<BString> {
    let mut bytes = Vec::new();
    source.take(limit as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > limit {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, format!("it is larger than {} MiB", limit >> 20)));
    }
    Ok(bytes.into())
}

/// As `strerror` words it.
pub fn cause(error: &io::Error) -> String {
    error.raw_os_error().map_or_else(|| error.to_string(), |code| nix::errno::Errno::from_raw(code).desc().into())
}

/// Text without a byte-order mark, and with line feeds for line ends.
pub fn clean(text: BString) -> BString {
    let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text);
    if text.contains(&b'\n') { text.replace("\r\n", "\n").into() } else { text.replace("\r", "\n").into() }
}
