//! The server through which a step's MPI tasks on this node find the others: PMI-1 and PMI-2, or PMIx.
//!
//! It is a child of the keeper that runs as the user and inside the step's limits, since the tasks decide how
//! much it stores, and `libpmix` is foreign code with threads of its own. It is killed with the step's last process.

mod pmi;
mod pmix;
mod relay;
mod world;

pub use relay::Relay;

use anyhow::Result;
use bstr::BString;
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::io::{self, Read, Write};
use std::os::unix::net::UnixStream;

use sluice_model::MpiFrames;

const PIECE_BYTES: usize = 64 << 10;

type Variables = Vec<(BString, BString)>;

/// The server's first message, which is for the keeper: each task's variables, or why there are none.
type Greeting = Result<Vec<Variables>, String>;

fn send(mut socket: &UnixStream, message: &impl Serialize) -> io::Result<()> {
    socket.write_all(&MpiFrames::encode(message))
}

/// Waits for the next message. There is none once the other side has gone.
fn receive<T: DeserializeOwned>(mut socket: impl Read, frames: &mut MpiFrames) -> Result<Option<T>> {
    let mut piece = vec![0; PIECE_BYTES];
    loop {
        if let Some(message) = frames.pop()? {
            return Ok(Some(message));
        }
        match socket.read(&mut piece) {
            Ok(0) => return Ok(None),
            Ok(count) => frames.push(&piece[..count]),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            Err(error) => return Err(error.into()),
        }
    }
}
