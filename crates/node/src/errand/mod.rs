//! Errands: what `sstat` and `sbcast` need done inside a job, by its supervisor or its keepers.
//!
//! The daemon listens on a socket in the run's spool folder and names it in an instruction. Whoever runs the
//! errand connects to it, so an answer never has to pass through the supervisor.

pub mod copy;
pub mod usage;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};

use crate::spool::{self, Spool};
use crate::supervisor::Instruction;
use sluice_model::RunId;

const MAX_ANSWER_BYTES: u32 = 16 << 20;

/// Names the socket of one errand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Errand {
    daemon: u32,
    number: u64,
}

impl Errand {
    fn socket(self) -> String {
        format!("errand.{}.{}", self.daemon, self.number)
    }

    /// From within the run's spool folder.
    fn connect(self) -> io::Result<std::os::unix::net::UnixStream> {
        std::os::unix::net::UnixStream::connect(self.socket())
    }
}

/// The daemon's end.
struct Meeting {
    listener: UnixListener,
    path: PathBuf,
}

impl Meeting {
    async fn call(spool: &Spool, run: RunId, instruction: fn(Errand) -> Instruction) -> io::Result<Meeting> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let errand = Errand { daemon: std::process::id(), number: NEXT.fetch_add(1, Ordering::Relaxed) };
        let path = spool.socket_of(run).with_file_name(errand.socket());
        let meeting = Meeting { listener: UnixListener::bind(&path)?, path };
        std::fs::set_permissions(&meeting.path, PermissionsExt::from_mode(0o600))?;
        UnixStream::connect(spool.socket_of(run)).await?.write_all(&spool::frame(&instruction(errand))?).await?;
        Ok(meeting)
    }

    /// Users can reach into the folder, so a caller is heard only if it is of our own kind.
    async fn next(&self) -> io::Result<UnixStream> {
        loop {
            let (connection, _) = self.listener.accept().await?;
            if connection.peer_cred()?.uid() == nix::unistd::geteuid().as_raw() {
                return Ok(connection);
            }
        }
    }
}

impl Drop for Meeting {
    fn drop(&mut self) {
        // It may have gone with the run's folder.
        let _ = std::fs::remove_file(&self.path);
    }
}

pub async fn read_answer<T: DeserializeOwned>(mut connection: impl AsyncReadExt + Unpin) -> io::Result<T> {
    let mut body = vec![0; connection.read_u32_le().await?.min(MAX_ANSWER_BYTES) as usize];
    connection.read_exact(&mut body).await?;
    rmp_serde::from_slice(&body).map_err(io::Error::other)
}
