//! Our own lines in a job's log, and the channel from a starting task to its supervisor.
//!
//! Only the user may open the log, so the task opens it and passes the descriptor back.

use nix::sys::signal::SigSet;
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;
use rustix::net::{self, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, IoSlice, IoSliceMut, Write};
use std::mem::MaybeUninit;
use std::os::unix::net::UnixDatagram;

use super::privileges;
use crate::plan::Plan;
use crate::spool;
use crate::sys::{self, SingleThreaded};
use sluice_model::text::date;
use sluice_model::{ScriptResult, Termination};

/// How long a line may wait for a full pipe or a dead file server.
const WRITE_SECONDS: u32 = 2;

pub struct JobLog<'a> {
    process: SingleThreaded,
    plan: &'a Plan,
    channel: UnixDatagram,
    file: Option<File>,
    failures: BTreeMap<i32, ScriptResult>,
}

pub struct ChildEnd<'a> {
    node: &'a str,
    channel: UnixDatagram,
}

/// Scripts and people search logs for Slurm's prefix.
pub fn line(node: &str, text: &str) -> String {
    format!("slurmstepd-{node}: error: {}\n", text.replace(char::is_control, "?"))
}

/// `subject` is `JOB 7` or `STEP 7.0`.
pub fn cancellation(subject: &str, node: &str, cause: Termination) -> String {
    let due_to = match cause {
        Termination::Cancelled | Termination::Orphaned => "",
        Termination::TimeLimit => " DUE TO TIME LIMIT",
        Termination::Preempted => " DUE TO PREEMPTION",
        Termination::Requeued => " DUE TO JOB REQUEUE",
        Termination::NodeFailure => " DUE TO NODE FAILURE, SEE SLURMCTLD LOG FOR DETAILS",
    };
    format!("*** {subject} ON {node} CANCELLED AT {}{due_to} ***", date::write_standard(crate::host::now()))
}

pub fn oom_kills(step: &str, kills: u32) -> String {
    let events = if kills == 1 { "event" } else { "events" };
    format!("Detected {kills} oom_kill {events} in StepId={step}. Some of the step tasks have been OOM Killed.")
}

impl<'a> JobLog<'a> {
    pub fn new(process: SingleThreaded, plan: &'a Plan) -> io::Result<(JobLog<'a>, ChildEnd<'a>)> {
        let (channel, childs) = UnixDatagram::pair()?;
        let log = JobLog { process, plan, channel, file: None, failures: BTreeMap::new() };
        Ok((log, ChildEnd { node: &plan.node, channel: childs }))
    }

    /// Why the task never ran, if it has exited without.
    pub fn launch_failure(&mut self, task: Pid) -> Option<ScriptResult> {
        self.receive();
        self.failures.remove(&task.as_raw())
    }

    pub fn close(&mut self) {
        self.receive();
        self.file = None;
    }

    /// A child does the writing, as the user: their file gets no write of root's, and cannot make us hang.
    pub fn write(&mut self, text: &str) {
        self.receive();
        let Some(mut file) = self.file.as_ref() else { return };
        let writer = self.process.fork(|| {
            let _ = SigSet::from(nix::sys::signal::SIGALRM).thread_unblock();
            nix::unistd::alarm::set(WRITE_SECONDS);
            let written = privileges::drop_to(&self.plan.user, &[])
                .and_then(|()| Ok(file.write_all(line(&self.plan.node, text).as_bytes())?));
            written.map_or(1, |()| 0)
        });
        if let Ok(Ok(WaitStatus::Stopped(writer, _))) = writer.map(|id| waitpid(id, Some(WaitPidFlag::WUNTRACED))) {
            sys::signal(writer, libc::SIGKILL);
        }
    }

    fn receive(&mut self) {
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        while let Ok(length @ 1..) = rustix::io::ioctl_fionread(&self.channel) {
            let mut message = vec![0; length as usize];
            let mut attached = RecvAncillaryBuffer::new(&mut space);
            let flags = RecvFlags::DONTWAIT | RecvFlags::CMSG_CLOEXEC;
            let Ok(received) = net::recvmsg(&self.channel, &mut [IoSliceMut::new(&mut message)], &mut attached, flags)
            else {
                return;
            };
            match attached.drain().next() {
                Some(RecvAncillaryMessage::ScmRights(mut descriptors)) => {
                    self.file = descriptors.next().map(File::from)
                }
                _ => self.failures.extend(rmp_serde::from_slice::<(i32, ScriptResult)>(&message[..received.bytes])),
            }
        }
    }
}

impl ChildEnd<'_> {
    pub fn hand_over_stderr(&self) -> io::Result<()> {
        let descriptors = [rustix::stdio::stderr()];
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut attached = SendAncillaryBuffer::new(&mut space);
        attached.push(SendAncillaryMessage::ScmRights(&descriptors));
        net::sendmsg(&self.channel, &[IoSlice::new(&[0])], &mut attached, SendFlags::empty())?;
        Ok(())
    }

    pub fn complain(&self, text: &str) {
        let _ = io::stderr().write_all(line(self.node, text).as_bytes());
    }

    /// Says why the task will not run, in the log too if that is open, and returns a status to exit with.
    pub fn give_up(&self, result: ScriptResult) -> i32 {
        if let ScriptResult::NotStarted(why) | ScriptResult::NodeFault(why) = &result {
            self.complain(why);
        }
        let _ = spool::encode(&(Pid::this().as_raw(), result)).and_then(|message| self.channel.send(&message));
        1
    }
}
