//! The supervisor's socket. A daemon holds a connection to it, both to send instructions and to see it close.

use nix::sys::signalfd::SignalFd;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use std::os::fd::AsFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::Instant;

use super::Instruction;

pub struct Door {
    listener: Option<UnixListener>,
    /// Several while those of a daemon that died still have instructions to be read.
    connections: Vec<UnixStream>,
}

impl Door {
    pub fn new(listener: UnixListener) -> Door {
        Door { listener: Some(listener), connections: Vec::new() }
    }

    pub fn close(&mut self) {
        self.listener = None;
        self.connections.clear();
    }

    /// Sleeps until there are instructions, a signal arrives, or the deadline passes.
    pub fn wait(&mut self, signals: &SignalFd, deadline: Instant) -> Vec<Instruction> {
        let sources = self.connections.iter().map(AsFd::as_fd).chain(self.listener.iter().map(AsFd::as_fd));
        let mut polled: Vec<_> =
            sources.chain([signals.as_fd()]).map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
        let timeout = Timespec::try_from(deadline.saturating_duration_since(Instant::now())).unwrap_or_default();
        // After an interruption nothing is ready, and the caller comes back.
        let _ = poll(&mut polled, Some(&timeout));
        let ready: Vec<_> = polled.iter().map(|source| !source.revents().is_empty()).collect();
        let mut ready = ready.into_iter();
        let mut instructions = Vec::new();
        self.connections.retain(|connection| {
            ready.next() != Some(true) || rmp_serde::from_read(connection).map(|read| instructions.push(read)).is_ok()
        });
        if let Some(listener) = &self.listener
            && ready.next() == Some(true)
        {
            self.connections.extend(listener.accept().map(|(connection, _)| connection));
        }
        if ready.next() == Some(true) {
            let _ = signals.read_signal();
        }
        instructions
    }
}
