//! The command's side. It fails with `Unavailable` if the request never arrived, and with `Aborted` if it may have
//! been carried out.

use prost::Message;
use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::Duration;
use tonic::{Code, Status};

use super::{Failure, HEADER_BYTES, Tag, decode, read_header};
use crate::discovery;

pub struct Call {
    daemon: BufReader<UnixStream>,
    body: Vec<u8>,
}

impl Call {
    /// The daemon may stay silent for as long as `patience`, at any time.
    pub fn send(sockets: &[PathBuf], request: &[u8], patience: Duration) -> Result<Call, Status> {
        let unsent = |error| timed_out(&error).unwrap_or_else(|| Status::unavailable(error.to_string()));
        let mut daemon = discovery::connect(sockets, patience).map_err(unsent)?;
        let sent = daemon.write_all(request);
        let mut call = Call { daemon: BufReader::new(daemon), body: Vec::new() };
        match sent {
            Ok(()) => Ok(call),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Err(unsent(error)),
            // A daemon that hangs up on a request may have said why.
            Err(error) => {
                Err(call.reply::<()>().err().filter(|why| why.code() != Code::Aborted).unwrap_or_else(|| unsent(error)))
            }
        }
    }

    /// Nothing, after the last.
    pub fn reply<M: Message + Default>(&mut self) -> Result<Option<M>, Status> {
        let mut header = [0; HEADER_BYTES];
        self.daemon.read_exact(&mut header).map_err(broken)?;
        let (Some(tag), length) = read_header(header) else {
            // That was a greeting in HTTP/2.
            return Err(Status::unavailable("the daemon on this host is older than this command, and needs a restart"));
        };
        self.body.resize(length?, 0);
        self.daemon.read_exact(&mut self.body).map_err(broken)?;
        match tag {
            Tag::End => Ok(None),
            Tag::Failure => Err(decode::<Failure>(&self.body)?.into()),
            _ => decode(&self.body).map(Some),
        }
    }
}

fn timed_out(error: &io::Error) -> Option<Status> {
    (error.kind() == ErrorKind::WouldBlock)
        .then(|| Status::deadline_exceeded("Socket timed out on send/recv operation"))
}

fn broken(error: io::Error) -> Status {
    timed_out(&error).unwrap_or_else(|| Status::aborted(format!("the connection broke: {error}")))
}
