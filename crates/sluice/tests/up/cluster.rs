//! A cluster in a temporary folder, and a user's shell on it.

use nix::sys::signal::{Signal, kill};
use nix::sys::socket::{getsockopt, sockopt::PeerCredentials};
use nix::unistd::{Pid, geteuid};
use sluice_rpc::{Client, UpFolder};
use std::fs::{self, Permissions};
use std::io::{BufRead, BufReader};
use std::os::unix::{fs::PermissionsExt, net::UnixStream, process::CommandExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use tempfile::TempDir;

pub const SLUICE: &str = env!("CARGO_BIN_EXE_sluice");

#[derive(Debug)]
pub struct Outcome {
    pub status: Option<i32>,
    pub out: String,
    pub err: String,
}

pub fn outcome(command: &mut Command) -> Outcome {
    let output = command.stdin(Stdio::null()).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Outcome { status: output.status.code(), out: text(output.stdout), err: text(output.stderr) }
}

#[track_caller]
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(120), "it never came true");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A working folder that every user may write to, with the state folder in it.
pub struct Site {
    folder: TempDir,
    pub state: UpFolder,
}

impl Site {
    pub fn new() -> Site {
        Site::with_state("state")
    }

    pub fn with_state(name: &str) -> Site {
        let folder = TempDir::new().unwrap();
        fs::set_permissions(&folder, Permissions::from_mode(0o1777)).unwrap();
        Site { state: UpFolder(folder.path().canonicalize().unwrap().join(name)), folder }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// With none of the variables of a real cluster that the tests may be run on.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().env("PATH", "/usr/bin:/bin").current_dir(&self.folder);
        command
    }

    pub fn up_from(&self, program: impl AsRef<Path>) -> Command {
        let mut command = self.command(program);
        command.arg("up").arg("--state").arg(&self.state.0);
        command
    }

    pub fn up(&self) -> Command {
        self.up_from(SLUICE)
    }

    pub fn start(&self) -> Up {
        self.start_with(&mut self.up())
    }

    /// Returns once it has said how to use it.
    pub fn start_with(&self, up: &mut Command) -> Up {
        let messages = fs::File::create(self.path("messages")).unwrap();
        let mut up = Up(up.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(messages).spawn().unwrap());
        let mut lines = BufReader::new(up.0.stdout.as_mut().unwrap()).lines();
        assert!(lines.any(|line| line.unwrap().contains("export PATH=")), "it did not come up: {}", self.messages());
        up
    }

    /// The standard error of the last `sluice up` that was started.
    pub fn messages(&self) -> String {
        fs::read_to_string(self.path("messages")).unwrap()
    }

    /// As from another terminal: nothing but the PATH says which cluster is meant.
    pub fn shell(&self, script: &str) -> Command {
        let mut command = self.command("/bin/sh");
        command.args(["-ec", script]).env("PATH", format!("{}:/usr/bin:/bin", self.state.bin().display()));
        command
    }

    #[track_caller]
    pub fn sh(&self, script: &str) -> String {
        let outcome = outcome(&mut self.shell(script));
        assert_eq!(outcome.status, Some(0), "{outcome:?}");
        outcome.out
    }

    pub fn sh_as(&self, id: u32, script: &str) -> Outcome {
        outcome(self.shell(script).uid(id).gid(id))
    }

    pub fn client(&self) -> Client {
        Client::at(self.state.socket())
    }

    pub fn controller(&self) -> Pid {
        let stream = UnixStream::connect(self.state.socket()).unwrap();
        Pid::from_raw(getsockopt(&stream, PeerCredentials).unwrap().pid())
    }
}

/// A running `sluice up`.
pub struct Up(Child);

impl Up {
    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.0.id().cast_signed())
    }

    pub fn daemons(&self) -> Vec<u32> {
        let is_child = |status: String| status.lines().any(|line| line == format!("PPid:\t{}", self.pid()));
        let processes =
            fs::read_dir("/proc").unwrap().filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok());
        let found: Vec<_> =
            processes.filter(|id| fs::read_to_string(format!("/proc/{id}/status")).is_ok_and(is_child)).collect();
        assert_eq!(found.len(), 2, "{found:?}");
        found
    }

    pub fn stop(self, signal: Signal) -> ExitStatus {
        kill(self.pid(), signal).unwrap();
        self.wait()
    }

    pub fn wait(mut self) -> ExitStatus {
        self.0.wait().unwrap()
    }
}

impl Drop for Up {
    fn drop(&mut self) {
        if self.0.try_wait().unwrap().is_none() {
            kill(self.pid(), Signal::SIGTERM).unwrap();
            self.0.wait().unwrap();
        }
    }
}

/// Says so where the test harness does not swallow it.
pub fn lacks_root(test: &str) -> bool {
    let lacks = !geteuid().is_root();
    if lacks {
        std::io::Write::write_all(&mut std::io::stderr(), format!("not run, needs root: {test}\n").as_bytes()).unwrap();
    }
    lacks
}
