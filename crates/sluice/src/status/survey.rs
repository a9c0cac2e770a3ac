//! Asking all hosts at once.

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use itertools::Itertools;
use sluice_foreign::OUR_PROGRAMS;
use sluice_remote::{Error, Host, Shell, quote};
use sluice_rpc::Client;
use std::time::Duration;
use std::{env, fmt, thread};

use super::standing::Standing;
use super::{LOCAL, grid_engine, slurm};

/// The first that a host has is asked. A Slurm site may have a `qstat` for old scripts, and any site a copy of sluice.
const PROGRAMS: [&str; 5] = ["squeue", "qstat", OUR_PROGRAMS[0], OUR_PROGRAMS[1], OUR_PROGRAMS[2]];

pub struct Report {
    pub host: Host,
    pub answer: Result<Standing, Failure>,
}

#[derive(Debug)]
pub struct Failure {
    pub kind: Trouble,
    pub cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trouble {
    Unreachable,
    TimedOut,
    NoScheduler,
    /// The host let us in, and its scheduler did not answer as it should.
    Failed,
}

impl Trouble {
    pub fn words(self) -> &'static str {
        match self {
            Trouble::Unreachable => "unreachable",
            Trouble::TimedOut => "timed out",
            Trouble::NoScheduler => "no scheduler",
            Trouble::Failed => "failed",
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}: {}", self.kind.words(), self.cause)
    }
}

/// Shows its progress if standard error is a terminal.
pub fn ask_all(hosts: &[Host], timeout: Duration, with_room: bool) -> Vec<Report> {
    let (board, width) = (MultiProgress::new(), hosts.iter().map(|host| host.as_str().len()).max().unwrap_or(0));
    let style = ProgressStyle::with_template("{spinner} {prefix}  {wide_msg}").expect("the template is sound");
    let line = |host: &Host| ProgressBar::no_length().with_style(style.clone()).with_prefix(format!("{host:width$}"));
    let lines = hosts.iter().map(|host| board.add(line(host))).collect_vec();
    let reports = thread::scope(|scope| {
        let visits = hosts.iter().zip(&lines).map(|(host, line)| {
            let visit = Visit { host, timeout, with_room, board: &board, line };
            scope.spawn(move || visit.report())
        });
        visits.collect_vec().into_iter().map(|visit| visit.join().expect("a visit does not panic")).collect()
    });
    lines.iter().for_each(ProgressBar::finish_and_clear);
    reports
}

struct Visit<'a> {
    host: &'a Host,
    timeout: Duration,
    with_room: bool,
    board: &'a MultiProgress,
    line: &'a ProgressBar,
}

impl Visit<'_> {
    fn report(&self) -> Report {
        self.line.set_message("logging in");
        self.line.enable_steady_tick(Duration::from_millis(120));
        let answer = self.ask();
        self.line.finish_with_message(answer.as_ref().map_or_else(|failure| failure.kind.words(), |_| "answered"));
        Report { host: self.host.clone(), answer }
    }

    fn ask(&self) -> Result<Standing, Failure> {
        let remote = Some(self.host).filter(|host| host.as_str() != LOCAL);
        let ourselves = remote.is_none().then(own_program).flatten();
        let programs = ourselves.as_deref().map_or(PROGRAMS.to_vec(), |path| vec![path]);
        // Here, only a daemon shows that sluice is the scheduler.
        let programs = if remote.is_none() && ourselves.is_none() { &programs[..2] } else { &programs };
        let shell = Shell::open(remote, programs, self.timeout, |prompt| self.board.suspend(|| prompt.ask()));
        let mut shell = shell.map_err(|error| self.failure(error, "ssh"))?;
        let mut run = |commands: &[String], awaited: &str| {
            shell.timeout = self.timeout.saturating_sub(shell.waited());
            shell.run(commands).map_err(|error| self.failure(error, awaited))
        };
        let searches =
            run(&programs.iter().map(|name| format!("command -v {}", quote(name))).collect_vec(), "the shell")?;
        let program = programs[searches.iter().position(|search| search.status == 0).unwrap_or(0)];
        self.line.set_message("asking the scheduler");
        let standing = match program {
            "qstat" => grid_engine::read(&run(&grid_engine::commands(self.with_room), "Grid Engine")?),
            "squeue" => slurm::read(&run(&slurm::commands("", self.with_room), "the scheduler")?),
            path => slurm::read(&run(&slurm::commands(&(quote(path) + " "), self.with_room), "sluice")?),
        };
        standing.map_err(|cause| Failure { kind: Trouble::Failed, cause })
    }

    fn failure(&self, error: Error, awaited: &str) -> Failure {
        let (kind, cause) = match error {
            Error::TimedOut(_) => {
                (Trouble::TimedOut, format!("no answer from {awaited} within {} s", self.timeout.as_secs()))
            }
            Error::Missing(_) => (Trouble::NoScheduler, "it has no squeue, qstat or sluice".into()),
            Error::TooLong(_) => (Trouble::Failed, error.to_string()),
            _ => (Trouble::Unreachable, error.to_string()),
        };
        Failure { kind, cause }
    }
}

/// This program's path, if it has a cluster on this machine.
fn own_program() -> Option<String> {
    Client::new().impatient().ping().ok()?;
    env::current_exe().ok()?.into_os_string().into_string().ok()
}
