//! The keeper's ends of its tasks' pipes and terminals. None of them ever blocks it.

use bstr::BString;
use rustix::event::{PollFd, PollFlags};
use rustix::pty::{OpenptFlags, ioctl_tiocgptpeer, openpt, unlockpt};
use rustix::termios::{OptionalActions, Winsize, tcgetattr, tcsetattr, tcsetwinsize};
use sluice_rpc::StepDoor;
use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::fd::OwnedFd;

use crate::plan::User;
use sluice_model::{FromStep, OutputStream, StreamRoute, TaskStreams, WindowSize};

const READ_BYTES: usize = 64 << 10;
/// The most that a user can make a pipe hold.
const PIPE_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Streams {
    outputs: Vec<Output>,
    inputs: Vec<Input>,
    /// The piece of input that the tasks are being given.
    piece: BString,
    terminal: Option<File>,
}

struct Output {
    rank: u32,
    stream: OutputStream,
    source: File,
}

struct Input {
    rank: u32,
    sink: File,
    /// How much of the piece this task has had.
    taken: usize,
}

impl Streams {
    /// Returns the task's ends: one for each of its standard streams that leads to `srun`.
    pub fn connect(&mut self, rank: u32, asked: &TaskStreams, user: &User) -> io::Result<[Option<OwnedFd>; 3]> {
        match asked.terminal {
            Some(size) if rank == 0 => return self.connect_terminal(size, user),
            Some(_) => return Ok([None, None, None]),
            None => {}
        }
        let relayed = |route: &StreamRoute| *route == StreamRoute::Relayed || *route == StreamRoute::RelayedFor(rank);
        let mut theirs = [None, None, None];
        if relayed(&asked.input) {
            let (reader, writer) = pipe(user)?;
            self.inputs.push(Input { rank, sink: unblocked(writer)?, taken: 0 });
            theirs[0] = Some(reader);
        }
        for (number, stream, route) in
            [(1, OutputStream::Output, &asked.output), (2, OutputStream::Error, &asked.error)]
        {
            if relayed(route) {
                let (reader, writer) = if number == 1 && asked.unbuffered { raw_terminal(user)? } else { pipe(user)? };
                self.outputs.push(Output { rank, stream, source: unblocked(reader)? });
                theirs[number] = Some(writer);
            }
        }
        Ok(theirs)
    }

    fn connect_terminal(&mut self, size: WindowSize, user: &User) -> io::Result<[Option<OwnedFd>; 3]> {
        let (ours, theirs) = terminal(user)?;
        let ours = unblocked(ours)?;
        self.inputs.push(Input { rank: 0, sink: ours.try_clone()?, taken: 0 });
        self.outputs.push(Output { rank: 0, stream: OutputStream::Output, source: ours.try_clone()? });
        self.terminal = Some(ours);
        self.resize(size);
        Ok([Some(theirs.try_clone()?), Some(theirs.try_clone()?), Some(theirs)])
    }

    pub fn resize(&self, size: WindowSize) {
        let [ws_row, ws_col] = [size.rows, size.columns].map(|length| length.try_into().unwrap_or(u16::MAX));
        self.terminal
            .as_ref()
            .map(|terminal| tcsetwinsize(terminal, Winsize { ws_row, ws_col, ws_xpixel: 0, ws_ypixel: 0 }));
    }

    pub fn outputs(&self) -> impl Iterator<Item = PollFd<'_>> {
        self.outputs.iter().map(|output| PollFd::new(&output.source, PollFlags::IN))
    }

    pub fn blocked_inputs(&self) -> impl Iterator<Item = PollFd<'_>> {
        let blocked = self.inputs.iter().filter(|input| input.taken < self.piece.len());
        blocked.map(|input| PollFd::new(&input.sink, PollFlags::OUT))
    }

    /// `ready` is in the order of `outputs`.
    pub fn relay_output(&mut self, ready: &[bool], srun: &mut StepDoor) {
        let mut ready = ready.iter();
        self.outputs.retain_mut(|output| ready.next() != Some(&true) || output.relay(srun).is_some());
    }

    /// Passes on what a task that has ended left in its pipes, or what all did. It takes no more input.
    pub fn drain(&mut self, rank: Option<u32>, srun: &mut StepDoor) {
        self.inputs.retain(|input| Some(input.rank) != rank);
        for output in self.outputs.iter_mut().filter(|output| rank.is_none_or(|rank| rank == output.rank)) {
            // A process that the task left behind could go on writing for ever.
            let mut total = 0;
            while total < PIPE_BYTES
                && let Some(length @ 1..) = output.relay(srun)
            {
                total += length;
            }
        }
    }

    /// Gives the tasks what they will take of `srun`'s input. True if a new piece was fetched.
    pub fn take_input(&mut self, srun: &mut StepDoor) -> bool {
        self.inputs.retain_mut(|input| input.feed(&self.piece));
        if self.blocked_inputs().next().is_some() {
            return false;
        }
        let Some(piece) = srun.input() else { return false };
        if piece.is_empty() {
            self.inputs.clear();
        }
        self.inputs.iter_mut().for_each(|input| input.taken = 0);
        self.piece = piece;
        true
    }
}

impl Output {
    /// How many bytes there were. Nothing at the end of the stream.
    fn relay(&mut self, srun: &mut StepDoor) -> Option<usize> {
        let mut bytes = Vec::with_capacity(READ_BYTES);
        match rustix::io::read(&self.source, rustix::buffer::spare_capacity(&mut bytes)) {
            Ok(length @ 1..) => {
                srun.send(FromStep::Output { rank: self.rank, stream: self.stream, bytes: bytes.into() });
                Some(length)
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => Some(0),
            // A terminal ends with an error.
            Ok(_) | Err(_) => None,
        }
    }
}

impl Input {
    /// False once the task has closed its input.
    fn feed(&mut self, piece: &[u8]) -> bool {
        while self.taken < piece.len() {
            match self.sink.write(&piece[self.taken..]) {
                Ok(length) => self.taken += length,
                Err(error) => return error.kind() == ErrorKind::WouldBlock,
            }
        }
        true
    }
}

fn unblocked(descriptor: OwnedFd) -> io::Result<File> {
    rustix::io::ioctl_fionbio(&descriptor, true)?;
    Ok(descriptor.into())
}

/// The user's, or a task could not open its own `/dev/stdout`.
fn give(descriptor: &OwnedFd, user: &User) -> io::Result<()> {
    std::os::unix::fs::fchown(descriptor, Some(user.uid.0), None)
}

fn pipe(user: &User) -> io::Result<(OwnedFd, OwnedFd)> {
    let (reader, writer) = io::pipe()?;
    let (reader, writer) = (reader.into(), writer.into());
    give(&reader, user)?;
    Ok((reader, writer))
}

/// Our side, and the task's.
fn terminal(user: &User) -> io::Result<(OwnedFd, OwnedFd)> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let ours = openpt(flags)?;
    unlockpt(&ours)?;
    let theirs = ioctl_tiocgptpeer(&ours, flags)?;
    give(&theirs, user)?;
    Ok((ours, theirs))
}

fn raw_terminal(user: &User) -> io::Result<(OwnedFd, OwnedFd)> {
    let (ours, theirs) = terminal(user)?;
    let mut modes = tcgetattr(&theirs)?;
    modes.make_raw();
    tcsetattr(&theirs, OptionalActions::Now, &modes)?;
    Ok((ours, theirs))
}
