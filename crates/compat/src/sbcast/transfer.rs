//! Sends one file to many nodes.

use bstr::BString;
use nix::errno::Errno;
use sluice_model::{Access, CopyPart, FileCopy, RefusalCode, Timestamp};
use sluice_rpc::{ClientError, NodeLink};
use std::fs::File;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::mpsc;

use crate::failure::Failure;
use crate::nodes;

const PART_BYTES: usize = 256 << 10;
/// Slurm's status for a failure that is not a node's.
pub const FAILED: u8 = 255;

#[derive(Clone)]
pub struct Source {
    file: Arc<File>,
    metadata: std::fs::Metadata,
}

impl Source {
    pub fn open(path: &Path) -> Result<Source, Failure> {
        let name = path.display();
        let unreadable =
            |error| Failure::error(format_args!("Can't open `{name}`: {}", crate::input::cause(&error))).status(FAILED);
        // Opening a named pipe would wait for its writer.
        let metadata = path.metadata().map_err(unreadable)?;
        if metadata.is_file() || path == Path::new("/dev/null") {
            return Ok(Source { file: Arc::new(File::open(path).map_err(unreadable)?), metadata });
        }
        let failure = Failure::error(format_args!("Can't mmap file `{name}`, No such device."));
        Err(failure.note("only a plain file can be sent").status(FAILED))
    }

    pub fn is_empty(&self) -> bool {
        self.metadata.len() == 0
    }
}

/// What is the same for each file of a broadcast.
pub struct Transfer<'a> {
    pub access: &'a Access,
    pub is_wanted: &'a dyn Fn(&str) -> bool,
    pub replace: bool,
    pub keep_times: bool,
    /// How long a node may take over each part.
    pub patience: Duration,
}

impl Transfer<'_> {
    /// To `path(node)` on each node. With `make_folder`, the folder that it lies in is made if need be.
    pub fn send(&self, source: &Source, path: impl Fn(&str) -> BString, make_folder: bool) -> Result<(), Failure> {
        let kept = |seconds| self.keep_times.then_some(Timestamp(seconds));
        let call = |node: &str, link| {
            let start = FileCopy {
                path: path(node),
                mode: source.metadata.mode() & 0o777,
                replace: self.replace,
                modified: kept(source.metadata.mtime()),
                accessed: kept(source.metadata.atime()),
                make_folder,
            };
            copy(link, start, source.file.clone(), self.patience)
        };
        let mut failure = Failure::silent(0);
        for (node, answer) in nodes::ask(self.access, self.is_wanted, call)? {
            let Err(error) = answer else { continue };
            let (text, status) = match &error {
                ClientError::Refused(refusal) if refusal.code == RefusalCode::NotCopied => {
                    (refusal.detail.clone(), error_number(&refusal.detail).unwrap_or(FAILED))
                }
                _ => (error.to_string(), FAILED),
            };
            failure = failure.then_error(format_args!("REQUEST_FILE_BCAST({node}): {text}")).status(status);
        }
        if failure.messages.is_empty() { Ok(()) } else { Err(failure) }
    }
}

async fn copy(link: NodeLink, start: FileCopy, file: Arc<File>, patience: Duration) -> Result<(), ClientError> {
    let (parts, receiver) = mpsc::channel(1);
    let timed_out = || ClientError::Failed("Socket timed out on send/recv operation".into());
    // Never succeeds: the node's answer ends the call.
    let feed = async move {
        let (mut part, mut offset) = (CopyPart::Start(start), 0);
        loop {
            let is_last = part == CopyPart::End;
            let taken = tokio::time::timeout(patience, parts.send(part)).await.map_err(|_| timed_out())?;
            if is_last || taken.is_err() {
                drop(parts);
                tokio::time::sleep(patience).await;
                return Err(timed_out());
            }
            let mut data = vec![0; PART_BYTES];
            let length =
                file.read_at(&mut data, offset).map_err(|error| ClientError::Failed(crate::input::cause(&error)))?;
            data.truncate(length);
            offset += length as u64;
            part = if length == 0 { CopyPart::End } else { CopyPart::Data(data.into()) };
        }
    };
    tokio::select! {
        answer = link.copy(receiver) => answer,
        failure = feed => failure,
    }
}

/// Slurm exits with the number of the node's error.
fn error_number(description: &str) -> Option<u8> {
    (1..=133).find(|&number| Errno::from_raw(number.into()).desc() == description)
}
