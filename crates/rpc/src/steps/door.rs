//! The keeper's end of a step's exchange, for a loop around `poll`. It starts no thread and never blocks.

use bstr::BString;
use rustix::event::{PollFd, PollFlags};
use sluice_model::{FromStep, ToStep};
use std::collections::VecDeque;
use std::io::{self, ErrorKind, Write};
use std::os::unix::net::{UnixListener, UnixStream};

use super::exchange::Exchange;
use super::{CHUNK_BYTES, INPUT_WINDOW};

pub struct StepDoor {
    listener: UnixListener,
    /// The newest, since `srun` makes one only when it has given up on the last.
    connection: Option<UnixStream>,
    exchange: Exchange,
    messages: VecDeque<ToStep>,
    /// Joined, so that its size is all that it costs.
    input: Vec<u8>,
    input_ended: bool,
}

impl StepDoor {
    pub fn new(listener: UnixListener) -> io::Result<StepDoor> {
        listener.set_nonblocking(true)?;
        let (exchange, messages, input) = Default::default();
        Ok(StepDoor { listener, connection: None, exchange, messages, input, input_ended: false })
    }

    /// What to poll before the next `turn`.
    pub fn interest(&self) -> Vec<PollFd<'_>> {
        let writing = if self.exchange.has_outgoing() { PollFlags::OUT } else { PollFlags::empty() };
        let connection = self.connection.iter().map(|connection| PollFd::new(connection, PollFlags::IN | writing));
        connection.chain([PollFd::new(&self.listener, PollFlags::IN)]).collect()
    }

    /// Accepts, reads and writes as far as that goes at once. Drain `receive` before the next turn.
    pub fn turn(&mut self) {
        while let Ok((newer, _)) = self.listener.accept() {
            self.connection = newer.set_nonblocking(true).is_ok().then_some(newer);
            self.exchange.reconnect();
        }
        self.connection = self.connection.take().filter(|connection| {
            let is_sound = |done: io::Result<()>| done.err().is_none_or(|error| error.kind() == ErrorKind::WouldBlock);
            is_sound(self.read(connection)) && is_sound(self.write(connection))
        });
    }

    fn read(&mut self, connection: &UnixStream) -> io::Result<()> {
        let mut bytes = Vec::with_capacity(64 << 10);
        if rustix::io::read(connection, rustix::buffer::spare_capacity(&mut bytes))? == 0 {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        self.exchange.feed(&bytes);
        while let Some(message) = self.exchange.take().map_err(io::Error::other)? {
            match message {
                ToStep::Input(bytes) if self.input.len() + bytes.len() > 2 * INPUT_WINDOW => {
                    return Err(io::Error::other("more input than there was room for"));
                }
                ToStep::Input(bytes) if bytes.is_empty() => self.input_ended = true,
                ToStep::Input(bytes) => self.input.extend_from_slice(&bytes),
                other => self.messages.push_back(other),
            }
        }
        Ok(())
    }

    fn write(&mut self, mut connection: &UnixStream) -> io::Result<()> {
        while self.exchange.has_outgoing() {
            let written = connection.write(self.exchange.outgoing(CHUNK_BYTES))?;
            self.exchange.wrote(written);
        }
        Ok(())
    }

    /// Anything but input.
    pub fn receive(&mut self) -> Option<ToStep> {
        self.messages.pop_front()
    }

    /// Ask when the tasks have taken the last piece: `srun` sends no faster than that. No bytes, once,
    /// are the end of the input.
    pub fn input(&mut self) -> Option<BString> {
        // The receipts, too, must not pile up while nobody acknowledges them.
        if self.input.is_empty() || !self.exchange.has_room_for_receipts() {
            return (self.input.is_empty() && std::mem::take(&mut self.input_ended)).then(BString::default);
        }
        self.send(FromStep::InputTaken(self.input.len() as u32));
        Some(std::mem::take(&mut self.input).into())
    }

    pub fn send(&mut self, message: FromStep) {
        self.exchange.send(message);
    }

    /// Read the tasks' output only while this holds.
    pub fn has_room(&self) -> bool {
        self.exchange.has_room()
    }

    /// `srun` has taken all that was sent.
    pub fn is_drained(&self) -> bool {
        self.exchange.is_drained()
    }
}
