//! The supervisor's socket. A daemon holds a connection to it, both to send instructions and to see it close.

use nix::sys::signalfd::SignalFd;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::net::SendFlags;
use std::os::fd::AsFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::time::Instant;

use super::Instruction;
use crate::spool;
use sluice_model::{ScriptEnd, StepId};

/// Asks the daemon to look for steps' ends in the spool folder.
const STEP_END_SPOOLED: u8 = 0;
/// Comes before a frame with a step and its end, for which the spool folder had no room.
pub const STEP_END_FOLLOWS: u8 = 1;

pub struct Door {
    listener: Option<UnixListener>,
    /// Several while those of a daemon that died still have instructions to be read.
    connections: Vec<UnixStream>,
    steps_have_ended: bool,
    /// Those that came while a prolog ran.
    unread: Vec<Instruction>,
}

impl Door {
    pub fn new(listener: UnixListener) -> Door {
        Door { listener: Some(listener), connections: Vec::new(), steps_have_ended: false, unread: Vec::new() }
    }

    pub fn close(&mut self) {
        self.listener = None;
        self.connections.clear();
    }

    pub fn announce_step_end(&mut self) {
        self.steps_have_ended = true;
        self.send(&[STEP_END_SPOOLED]);
    }

    pub fn tell_step_end(&self, step: StepId, end: &ScriptEnd) {
        let _ = spool::frame(&(step, end)).map(|frame| self.send(&[&[STEP_END_FOLLOWS], &frame[..]].concat()));
    }

    fn send(&self, news: &[u8]) {
        for connection in &self.connections {
            // One that is full has news waiting already.
            let _ = rustix::net::send(connection, news, SendFlags::DONTWAIT);
        }
    }

    /// The next `wait` returns these.
    pub fn put_back(&mut self, instructions: Vec<Instruction>) {
        self.unread.splice(0..0, instructions);
    }

    pub fn holds_termination(&self) -> bool {
        self.unread.iter().any(|instruction| matches!(instruction, Instruction::Terminate(_)))
    }

    /// Sleeps until there are instructions, a signal arrives, or the deadline passes.
    pub fn wait(&mut self, signals: &SignalFd, deadline: Option<Instant>) -> Vec<Instruction> {
        if !self.unread.is_empty() {
            return std::mem::take(&mut self.unread);
        }
        let sources = self.connections.iter().map(AsFd::as_fd).chain(self.listener.iter().map(AsFd::as_fd));
        let polled: Vec<_> =
            sources.chain([signals.as_fd()]).map(|fd| PollFd::from_borrowed_fd(fd, PollFlags::IN)).collect();
        let mut ready = sleep(polled, deadline).into_iter();
        let mut instructions = Vec::new();
        self.connections.retain(|connection| {
            ready.next() != Some(true) || spool::read_frame(connection).map(|read| instructions.push(read)).is_some()
        });
        if let Some(listener) = &self.listener
            && ready.next() == Some(true)
        {
            self.connections.extend(listener.accept().map(|(connection, _)| connection));
            if self.steps_have_ended {
                self.announce_step_end();
            }
        }
        if ready.next() == Some(true) {
            let _ = signals.read_signal();
        }
        instructions
    }
}

/// Which of these are ready, once any is or the deadline has passed.
pub fn sleep(mut polled: Vec<PollFd>, deadline: Option<Instant>) -> Vec<bool> {
    let timeout = deadline.and_then(|due| Timespec::try_from(due.saturating_duration_since(Instant::now())).ok());
    // After an interruption nothing is ready, and the caller comes back.
    let _ = poll(&mut polled, timeout.as_ref());
    polled.iter().map(|source| !source.revents().is_empty()).collect()
}
