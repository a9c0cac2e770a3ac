//! The pipes to a shell or to ssh, with bounds on time and size.

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use crate::Error;
use crate::prompt::Desk;
use crate::script::last_words;

const MAX_REMARK_BYTES: usize = 16 << 10;
const GRACE: Duration = Duration::from_millis(300);

pub struct Link {
    child: Child,
    stdin: Option<ChildStdin>,
    stdout: ChildStdout,
    stderr: Option<ChildStderr>,
    /// The end of what ssh has said.
    remarks: Vec<u8>,
    /// Not counting the time that prompts stood open.
    pub waited: Duration,
}

impl Link {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        let (stdin, stderr) = (child.stdin.take(), child.stderr.take());
        let stdout = child.stdout.take().expect("piped above");
        rustix::io::ioctl_fionbio(stdin.as_ref().expect("piped above"), true)?;
        Ok(Self { child, stdin, stdout, stderr, remarks: Vec::new(), waited: Duration::ZERO })
    }

    /// Sends `script`, and returns what comes before `end`. A failure closes the link, whose stream is out of step.
    pub fn exchange(&mut self, script: &str, end: &str, bounds: Bounds, desk: Option<&Desk>) -> Result<String, Error> {
        let answer = self.converse(script.as_bytes(), end.as_bytes(), bounds, desk);
        if answer.is_err() {
            self.stdin = None;
            self.stop();
        }
        answer.map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    }

    pub fn is_closed(&self) -> bool {
        self.stdin.is_none()
    }

    fn converse(
        &mut self,
        mut unsent: &[u8],
        end: &[u8],
        bounds: Bounds,
        desk: Option<&Desk>,
    ) -> Result<Vec<u8>, Error> {
        let (mut answer, mut chunk, before) = (Vec::new(), vec![0; 64 << 10], self.waited);
        loop {
            let left = bounds.time.checked_sub(self.waited - before).ok_or(Error::TimedOut(bounds.time))?;
            let stdin = self.stdin.as_ref().ok_or_else(|| self.lost())?;
            let began = Instant::now();
            let [writable, readable, remarked, asked] = ready(
                [
                    (!unsent.is_empty()).then(|| (stdin.as_fd(), PollFlags::OUT)),
                    Some((self.stdout.as_fd(), PollFlags::IN)),
                    self.stderr.as_ref().map(|stderr| (stderr.as_fd(), PollFlags::IN)),
                    desk.map(|desk| (desk.as_fd(), PollFlags::IN)),
                ],
                left,
            )?;
            if writable {
                match (&*stdin).write(unsent) {
                    Ok(sent) => unsent = &unsent[sent..],
                    Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                    // Standard error will say why.
                    Err(_) => unsent = &[],
                }
            }
            if remarked {
                self.read_remarks()?;
            }
            let (searched, mut closed) = (answer.len().saturating_sub(end.len()), false);
            if readable {
                let length = self.stdout.read(&mut chunk)?;
                answer.extend(&chunk[..length]);
                closed = length == 0;
            }
            let found = answer[searched..].windows(end.len()).position(|window| window[0] == end[0] && window == end);
            self.waited += began.elapsed();
            if let Some(at) = found {
                answer.truncate(searched + at);
                self.remarks.clear();
                return Ok(answer);
            } else if answer.len() > bounds.bytes {
                return Err(Error::TooLong(bounds.bytes));
            } else if closed {
                self.await_remarks()?;
                return Err(self.lost());
            } else if let Some(desk) = desk.filter(|_| asked && !remarked) {
                desk.serve(&String::from_utf8_lossy(&std::mem::take(&mut self.remarks)))?;
            }
        }
    }

    fn read_remarks(&mut self) -> io::Result<()> {
        let mut chunk = [0; 4096];
        match self.stderr.as_mut().map_or(Ok(0), |stderr| stderr.read(&mut chunk))? {
            0 => self.stderr = None,
            length => self.remarks.extend(&chunk[..length]),
        }
        self.remarks.drain(..self.remarks.len().saturating_sub(MAX_REMARK_BYTES));
        Ok(())
    }

    /// Briefly, since a connection that is kept for later holds standard error open.
    fn await_remarks(&mut self) -> io::Result<()> {
        let began = Instant::now();
        while let (Some(stderr), Some(left)) = (&self.stderr, GRACE.checked_sub(began.elapsed())) {
            if ready([Some((stderr.as_fd(), PollFlags::IN))], left)? == [true] {
                self.read_remarks()?;
            }
        }
        Ok(())
    }

    fn lost(&self) -> Error {
        let remarks = String::from_utf8_lossy(&self.remarks);
        // What a failed jump ends with; the cause stands before it.
        let noise = ["Connection closed by UNKNOWN", "kex_exchange_identification", "stdio forwarding failed"];
        let telling = remarks.lines().filter(|line| !noise.iter().any(|start| line.starts_with(start)));
        let words = last_words(&telling.collect::<Vec<_>>().join("\n")).or_else(|| last_words(&remarks));
        Error::Lost(words.unwrap_or_else(|| "the connection closed without an answer".into()))
    }

    /// A local shell leads a process group, which takes its commands with it.
    fn stop(&mut self) {
        if let Ok(None) = self.child.try_wait() {
            let pid = Pid::from_child(&self.child);
            let _ = kill_process_group(pid, Signal::KILL).or_else(|_| kill_process(pid, Signal::TERM));
        }
    }

    fn await_exit(&mut self) -> bool {
        let began = Instant::now();
        while let Ok(None) = self.child.try_wait() {
            if began.elapsed() > GRACE {
                return false;
            }
            thread::sleep(Duration::from_millis(1));
        }
        true
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.stdin = None;
        if !self.await_exit() {
            self.stop();
            self.await_exit();
        }
    }
}

#[derive(Clone, Copy)]
pub struct Bounds {
    pub time: Duration,
    pub bytes: usize,
}

fn ready<const N: usize>(wanted: [Option<(BorrowedFd, PollFlags)>; N], within: Duration) -> io::Result<[bool; N]> {
    let mut polled: Vec<_> = wanted.iter().flatten().map(|&(fd, flags)| PollFd::from_borrowed_fd(fd, flags)).collect();
    match poll(&mut polled, Timespec::try_from(within).ok().as_ref()) {
        Ok(_) | Err(Errno::INTR) => {}
        Err(error) => return Err(error.into()),
    }
    let mut events = polled.iter().map(|fd| !fd.revents().is_empty());
    Ok(wanted.map(|fd| fd.is_some() && events.next() == Some(true)))
}
