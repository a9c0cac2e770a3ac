//! Passwords, second factors and host keys. Several ssh processes cannot share a terminal, so each is given this
//! program as its `SSH_ASKPASS`, which passes the question on to the process that started ssh.

use rustix::process::{Signal, geteuid, getpid, getppid, kill_process};
use rustix::termios::{self, LocalModes, OptionalActions, SpecialCodeIndex};
use sluice_model::text::screen::clean;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::process::{self, Command, ExitCode};
use std::sync::Mutex;
use std::{env, time::Duration};

use crate::script::last_words;
use crate::{Error, Host};

const SOCKET_VARIABLE: &str = "SLUICE_ASKPASS";
const MAX_BYTES: u64 = 16 << 10;

pub struct Prompt<'a> {
    host: &'a Host,
    /// What ssh has written since the last prompt, such as a menu of second factors.
    remarks: &'a str,
    question: &'a str,
    /// False for a notice, such as to touch a key.
    wants_answer: bool,
}

impl Prompt<'_> {
    /// Asks on the controlling terminal, one prompt at a time. `None` without a terminal, or at the end of its input.
    pub fn ask(&self) -> Option<String> {
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock();
        let mut terminal = File::options().read(true).write(true).open("/dev/tty").ok()?;
        let lines = self.remarks.lines().chain(self.question.lines());
        let text = lines.map(|line| format!("[{}] {}", self.host, clean(line))).collect::<Vec<_>>().join("\n");
        if !self.wants_answer {
            return writeln!(terminal, "{text}").ok().map(|()| String::new());
        }
        read_line(&terminal, &text, self.question.contains("(yes/no")).ok().flatten()
    }
}

/// The interrupt key ends the line, so that echo is back on before the signal ends us.
fn read_line(mut terminal: &File, prompt: &str, echo: bool) -> io::Result<Option<String>> {
    let saved = termios::tcgetattr(terminal)?;
    let (mut asking, interrupt) = (saved.clone(), saved.special_codes[SpecialCodeIndex::VINTR]);
    asking.local_modes.set(LocalModes::ECHO, echo);
    asking.local_modes.remove(LocalModes::ISIG);
    asking.special_codes[SpecialCodeIndex::VEOL] = interrupt;
    termios::tcsetattr(terminal, OptionalActions::Flush, &asking)?;
    let mut line = [0; 4096];
    let length = write!(terminal, "{prompt}").and_then(|()| terminal.read(&mut line));
    termios::tcsetattr(terminal, OptionalActions::Now, &saved)?;
    let line = &line[..length?];
    if !echo || !line.ends_with(b"\n") {
        writeln!(terminal)?;
    }
    if line.last() == Some(&interrupt) {
        kill_process(getpid(), Signal::INT)?;
    }
    Ok(line.strip_suffix(b"\n").map(|line| String::from_utf8_lossy(line).into_owned()))
}

/// Where the questions of one ssh, and of its jumps, arrive.
pub(crate) struct Desk<'a> {
    listener: UnixListener,
    host: &'a Host,
    ask: &'a dyn Fn(&Prompt) -> Option<String>,
}

impl<'a> Desk<'a> {
    /// `None` for a user who has told ssh how to ask.
    pub fn open(
        ssh: &mut Command,
        host: &'a Host,
        ask: &'a dyn Fn(&Prompt) -> Option<String>,
    ) -> io::Result<Option<Self>> {
        if env::var_os("SSH_ASKPASS_REQUIRE").is_some() {
            return Ok(None);
        }
        let name = format!("sluice-askpass-{:032x}", fastrand::u128(..));
        let listener = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&name)?)?;
        ssh.env("SSH_ASKPASS", format!("/proc/{}/exe", process::id()));
        ssh.env("SSH_ASKPASS_REQUIRE", "force").env(SOCKET_VARIABLE, name);
        Ok(Some(Self { listener, host, ask }))
    }

    pub fn serve(&self, remarks: &str) -> Result<(), Error> {
        let (mut stream, _) = self.listener.accept()?;
        stream.set_read_timeout(Some(Duration::from_secs(5)))?;
        let Ok(message) = ours(&stream).and_then(|()| read_all(&stream)) else { return Ok(()) };
        let (kind, question) = message.split_once('\n').unwrap_or_default();
        let (confirm, wants_answer) = (kind == "confirm", kind != "none");
        let question = &if confirm { format!("{question} (yes/no) ") } else { question.into() };
        match (self.ask)(&Prompt { host: self.host, remarks, question, wants_answer }) {
            None if wants_answer => return Err(Error::Unanswered(last_words(question).unwrap_or_default())),
            // If ssh has given up meanwhile, it says why.
            answer => drop(writeln!(stream, "{}", answer.unwrap_or_default())),
        }
        Ok(())
    }
}

impl AsFd for Desk<'_> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.listener.as_fd()
    }
}

/// Does the work of `SSH_ASKPASS` if ssh started this process as that. A program that opens a
/// [`Shell`](crate::Shell) on a host calls this before it reads its arguments.
pub fn askpass(arguments: &[OsString]) -> Option<ExitCode> {
    let ([called, question], name) = (arguments, env::var(SOCKET_VARIABLE).ok()?) else { return None };
    if *called != env::var_os("SSH_ASKPASS")? {
        return None;
    }
    let relay = || {
        let mut stream = UnixStream::connect_addr(&SocketAddr::from_abstract_name(&name)?)?;
        ours(&stream)?;
        write!(stream, "{}\n{}", env::var("SSH_ASKPASS_PROMPT").unwrap_or_default(), question.display())?;
        stream.shutdown(Shutdown::Write)?;
        read_all(&stream)
    };
    match relay() {
        Ok(answer) if answer.ends_with('\n') && io::stdout().write_all(answer.as_bytes()).is_ok() => {
            Some(ExitCode::SUCCESS)
        }
        _ => {
            stop_ssh();
            Some(ExitCode::FAILURE)
        }
    }
}

/// Left without an answer, ssh would try empty passwords, and sites lock an account after a few.
fn stop_ssh() {
    let is_ssh = |pid: &rustix::process::Pid| {
        fs::read(format!("/proc/{}/comm", pid.as_raw_nonzero())).is_ok_and(|name| name == b"ssh\n")
    };
    if let Some(parent) = getppid().filter(is_ssh) {
        let _ = kill_process(parent, Signal::TERM);
    }
}

/// Anybody can reach an abstract socket.
fn ours(stream: &UnixStream) -> io::Result<()> {
    let same = rustix::net::sockopt::socket_peercred(stream)?.uid == geteuid();
    if same { Ok(()) } else { Err(io::ErrorKind::PermissionDenied.into()) }
}

fn read_all(stream: &UnixStream) -> io::Result<String> {
    io::read_to_string(stream.take(MAX_BYTES))
}
