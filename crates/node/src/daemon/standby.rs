//! Supervisors between two jobs. Starting one costs more than a short job does, so each waits a little for another.

use std::collections::VecDeque;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::time::Duration;
use tokio::process::Command;
use tokio::time::{Instant, sleep_until};

use crate::supervisor::{Handover, IDLE_TITLE, SUPERVISOR_NAME};
use sluice_model::Uid;

const LONGEST_WAIT: Duration = Duration::from_secs(5);

/// The way to give a supervisor jobs. Once this is dropped, it finishes the one that it has and exits.
pub struct Supervisor {
    line: UnixStream,
    /// It serves one user only, since its memory holds what is left of their scripts and environments.
    user: Uid,
}

impl Supervisor {
    /// To `waiting` unless that has been killed, or else to a new one.
    pub fn entrust(waiting: Option<Supervisor>, job: &Handover, user: Uid) -> io::Result<Supervisor> {
        if let Some(supervisor) = waiting.filter(|supervisor| job.send(&supervisor.line).is_ok()) {
            return Ok(supervisor);
        }
        let (line, theirs) = UnixStream::pair()?;
        job.send(&line)?;
        // This very program, even if an upgrade has replaced its file. The runtime reaps it.
        let mut command = Command::new("/proc/self/exe");
        command.arg0(SUPERVISOR_NAME).arg(IDLE_TITLE).current_dir("/");
        command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        Ok(Supervisor { line, user })
    }
}

/// The longest waiting first.
#[derive(Default)]
pub struct Standby(VecDeque<(Instant, Supervisor)>);

impl Standby {
    pub fn add(&mut self, supervisor: Supervisor) {
        self.0.push_back((Instant::now() + LONGEST_WAIT, supervisor));
    }

    pub fn take(&mut self, user: Uid) -> Option<Supervisor> {
        let latest = self.0.iter().rposition(|(_, supervisor)| supervisor.user == user)?;
        self.0.remove(latest).map(|(_, supervisor)| supervisor)
    }

    /// Lets each go when its time is up. It never returns.
    pub async fn dismiss<T>(&mut self) -> T {
        while let Some(&(due, _)) = self.0.front() {
            sleep_until(due).await;
            self.0.pop_front();
        }
        std::future::pending().await
    }
}
