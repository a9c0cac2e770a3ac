//! How a daemon gives a supervisor a job: one message on the supervisor's standard input, with two descriptors.
//! It arrives whole or not at all, even if the daemon dies meanwhile.

use rustix::fs::{MemfdFlags, memfd_create};
use rustix::net::{self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};
use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut, Read, Seek, Write};
use std::mem::MaybeUninit;
use std::os::fd::AsFd;
use std::os::unix::net::UnixListener;

use crate::plan::Plan;

pub struct Handover {
    plan: File,
    /// The run's socket.
    listener: UnixListener,
}

impl Handover {
    pub fn new(plan: &Plan, listener: UnixListener) -> io::Result<Handover> {
        let mut file = File::from(memfd_create("plan", MemfdFlags::CLOEXEC)?);
        // Without the names of fields: the reader is this very program.
        file.write_all(&rmp_serde::to_vec(plan).map_err(io::Error::other)?)?;
        file.rewind()?;
        Ok(Handover { plan: file, listener })
    }

    pub fn send(&self, supervisor: impl AsFd) -> io::Result<()> {
        let descriptors = [self.plan.as_fd(), self.listener.as_fd()];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
        let mut attached = SendAncillaryBuffer::new(&mut space);
        attached.push(SendAncillaryMessage::ScmRights(&descriptors));
        net::sendmsg(supervisor, &[IoSlice::new(&[0])], &mut attached, SendFlags::NOSIGNAL)?;
        Ok(())
    }

    /// Waits for the next. Nothing, once the daemon has let go.
    pub fn receive(daemon: impl AsFd) -> io::Result<Option<Handover>> {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(2))];
        let mut attached = RecvAncillaryBuffer::new(&mut space);
        net::recvmsg(daemon, &mut [IoSliceMut::new(&mut [0])], &mut attached, RecvFlags::CMSG_CLOEXEC)?;
        let Some(RecvAncillaryMessage::ScmRights(mut descriptors)) = attached.drain().next() else { return Ok(None) };
        let both = descriptors.next().zip(descriptors.next());
        Ok(both.map(|(plan, listener)| Handover { plan: plan.into(), listener: listener.into() }))
    }

    pub fn open(mut self) -> io::Result<(Plan, UnixListener)> {
        let mut encoded = Vec::new();
        self.plan.read_to_end(&mut encoded)?;
        Ok((rmp_serde::from_slice(&encoded).map_err(io::Error::other)?, self.listener))
    }
}
