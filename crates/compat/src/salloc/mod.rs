//! `salloc`: holds a job while a command runs on this host.

mod table;

use bstr::BString;
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, User, getuid};
use rustix::termios::{self, OptionalActions};
use sluice_model::config::StepPolicy;
use sluice_model::text::hostlist;
use sluice_model::{Exit, Job, JobKind, JobState, variables};
use sluice_rpc::Client;
use std::ffi::{OsStr, OsString};
use std::io::{self, IsTerminal, Write};
use std::os::unix::{ffi::OsStrExt, process::ExitStatusExt};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use crate::options::Parsed;
use crate::request::submit::{self, Wording};
use crate::request::table::{Attend, Command as Own, Label};
use crate::request::tenure::{self, Caught, Event, Manner, Tenure};
use crate::request::{self, choices::Choices, draft::Draft, environment, values, verbose};
use crate::{console::Console, failure::Failure, signals};

/// After a wait this long the user has probably looked away.
const LONG_WAIT: Duration = Duration::from_secs(10);

const MANNER: Manner = Manner {
    wording: Wording("Job submit/allocate failed"),
    says_pending: true,
    interrupted: |job| [format!("Job allocation {job} has been revoked."), "Job aborted due to signal".into()],
};

pub fn outline() -> crate::options::Outline {
    table::table().outline()
}

pub fn run(console: &mut Console, args: Vec<OsString>) -> Result<(), Failure> {
    let client = Client::new();
    match hold(&client, console, args).map_err(request::with_chosen_status)? {
        0 => Ok(()),
        status => Err(Failure::silent(status)),
    }
}

fn hold(client: &Client, console: &mut Console, args: Vec<OsString>) -> Result<u8, Failure> {
    let Parsed { options, operands } = table::table().read(console, args)?;
    if operands.first().is_some_and(|word| word == ":") {
        return Err(request::heterogeneous());
    }
    let mut choices = Choices::new(options);
    submit::preliminaries(client, &choices, console)?;
    choices.settle_rivals()?;
    let mut draft = prepare(&choices, &operands, console)?;
    console.set_quiet(choices.has(Own::Quiet));
    let on_revocation = kill_signal(&choices)?;
    let mut command = (!choices.has(Attend::NoShell)).then(|| command(client, &operands, &draft)).transpose()?;

    let (caught, asked_at) = (Caught::new(&[Signal::SIGCHLD, Signal::SIGTTOU])?, Instant::now());
    let tenure = tenure::obtain(client, &mut draft, &choices, &MANNER, &caught, console)?;
    let mut holder = Holder { tenure, caught, on_revocation, quiet: choices.has(Own::Quiet), console };
    holder.announce(&choices, asked_at.elapsed());
    let Some(command) = &mut command else { return Ok(0) };
    let outcome = job_variables(&holder.tenure, &draft, &choices).and_then(|variables| {
        command.envs(variables.iter().map(|(name, value)| (OsStr::from_bytes(name), OsStr::from_bytes(value))));
        holder.see_through(command)
    });
    let exit = outcome.unwrap_or_else(|failure| {
        failure.messages.iter().for_each(|message| holder.console.say(message));
        Exit::Code(1)
    });
    holder.relinquish(client, exit);
    Ok(status(exit))
}

fn prepare(choices: &Choices, operands: &[BString], console: &mut Console) -> Result<Draft, Failure> {
    let mut draft = Draft::new(choices, console)?;
    request::place::check_planes(&draft.resources)?;
    if choices.has(Own::Verbose) {
        verbose::list(&draft, choices, console);
    }
    let request = &mut draft.submission.request;
    let (kind, name) = match choices.has(Attend::NoShell) {
        true => (JobKind::Detached, "no-shell"),
        false => (JobKind::Attended, "interactive"),
    };
    request.kind = kind;
    if !choices.has(Label::Name) {
        request.name = name.into();
    }
    request.launch.command = operands.first().cloned();
    Ok(draft)
}

fn kill_signal(choices: &Choices) -> Result<Option<Signal>, Failure> {
    let Some(given) = choices.last(Attend::KillCommand) else { return Ok(None) };
    if given.word().is_empty() {
        // An interactive shell ignores SIGTERM.
        return Ok(Some(if io::stdin().is_terminal() { Signal::SIGHUP } else { Signal::SIGTERM }));
    }
    let signal = signals::parse(&given.word()).and_then(|signal| Signal::try_from(signal.0).ok());
    signal.map(Some).ok_or_else(|| values::invalid(given, "expected a signal such as TERM"))
}

/// What was asked for, or else a shell: here, or with `use_interactive_step` on the job's first node.
fn command(client: &Client, operands: &[BString], draft: &Draft) -> Result<Command, Failure> {
    let mut words: Vec<OsString> = operands.iter().map(|word| OsStr::from_bytes(word).into()).collect();
    let login_shell = || User::from_uid(getuid()).ok().flatten().map_or("/bin/sh".into(), |user| user.shell.into());
    let shell = std::env::var_os("SHELL").unwrap_or_else(login_shell);
    if words.is_empty() {
        let policy = StepPolicy::from_settings(&client.settings().map_err(|error| MANNER.wording.failed(error))?.0);
        // These options are the administrator's, and are meant for a shell to expand.
        let step = format!("SHELL=$1; exec \"$0\" srun {}", policy.interactive_options);
        words = match policy.interactive_step {
            true => vec!["/bin/sh".into(), "-c".into(), step.into(), std::env::current_exe()?.into(), shell],
            false => vec![shell],
        };
    }
    let folder = OsStr::from_bytes(&draft.submission.request.launch.work_dir);
    if let Err(error) = std::fs::metadata(folder) {
        return Err(Failure::error(format_args!("chdir({}): {error}", folder.display())));
    }
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).current_dir(folder);
    Ok(command)
}

fn job_variables(tenure: &Tenure, draft: &Draft, choices: &Choices) -> Result<environment::Variables, Failure> {
    let mut all = environment::of_options(draft, choices)?;
    environment::add_submitter(&mut all, draft)?;
    tenure.describe(&mut all);
    for (name, value) in variables::LAUNCHER_DEFAULTS {
        all.entry(name.into()).or_insert(value.into());
    }
    Ok(all)
}

/// As in Slurm, a command that was interrupted or killed from outside is no failure of `salloc`.
fn status(exit: Exit) -> u8 {
    match exit {
        Exit::Code(code) => code.try_into().unwrap_or(1),
        Exit::Signal(signal) => {
            let is_harmless =
                |signal| matches!(signal, Signal::SIGHUP | Signal::SIGINT | Signal::SIGQUIT | Signal::SIGKILL);
            u8::from(!Signal::try_from(signal.0).is_ok_and(is_harmless))
        }
    }
}

struct Holder<'a> {
    tenure: Tenure,
    caught: Caught,
    on_revocation: Option<Signal>,
    quiet: bool,
    console: &'a mut Console,
}

impl Holder<'_> {
    fn inform(&mut self, line: String) {
        if !self.quiet {
            self.console.info(line);
        }
    }

    fn announce(&mut self, choices: &Choices, waited: Duration) {
        let job = self.tenure.job.clone();
        self.inform(format!("Granted job allocation {}", job.id));
        let nodes = hostlist::fold(job.allocation.iter().flat_map(|given| given.node_names()));
        self.inform(format!("Nodes {nodes} are ready for job"));
        let rings = !choices.has(Attend::NoBell) && (choices.has(Attend::Bell) || waited > LONG_WAIT);
        if rings && io::stdout().is_terminal() {
            // Past the console, which lets no control code through. A bell that cannot ring is no reason to stop.
            let _ = io::stdout().write_all(b"\x07").and_then(|()| io::stdout().flush());
        }
    }

    /// Runs the command, and leaves the terminal as it was found.
    fn see_through(&mut self, command: &mut Command) -> Result<Exit, Failure> {
        let terminal = termios::tcgetattr(io::stdin()).ok().zip(termios::tcgetpgrp(io::stdin()).ok());
        let terminal = terminal.filter(|(_, group)| group.as_raw_pid() == nix::unistd::getpgrp().as_raw());
        let program = command.get_program().to_string_lossy().into_owned();
        let unable =
            |error| Failure::error(format_args!("_fork_command: Unable to find command \"{program}\"")).note(error);
        let exit = self.follow(self.caught.spawn(command).map_err(unable)?);
        if let Some((settings, group)) = terminal {
            // The terminal may be gone by now.
            let _ = termios::tcsetpgrp(io::stdin(), group);
            let _ = termios::tcsetattr(io::stdin(), OptionalActions::Drain, &settings);
        }
        exit
    }

    fn follow(&mut self, mut child: Child) -> Result<Exit, Failure> {
        let pid = Pid::from_raw(child.id().cast_signed());
        // The child has not been waited for, so its id is still its own.
        let pass_on = |signal: Option<Signal>| signal.map(|signal| kill(pid, signal));
        loop {
            if let Some(status) = child.try_wait()? {
                let signal = status.signal().map(|signal| Exit::Signal(sluice_model::Signal(signal)));
                return Ok(signal.unwrap_or(Exit::Code(status.code().map_or(1, i32::unsigned_abs))));
            }
            match self.tenure.watch.next(Some(&self.caught), None)? {
                Event::Job(job) if job.state.has_ended() && !self.tenure.job.state.has_ended() => {
                    self.inform(revocation(&job));
                    self.tenure.job = job;
                    pass_on(self.on_revocation);
                }
                Event::Signal(Signal::SIGTERM) => drop(pass_on(Some(Signal::SIGTERM))),
                Event::Signal(Signal::SIGHUP) => {
                    pass_on(Some(Signal::SIGHUP));
                    return Ok(Exit::Code(0));
                }
                Event::Job(_) | Event::Signal(_) | Event::TimedOut => {}
            }
        }
    }

    fn relinquish(&mut self, client: &Client, exit: Exit) {
        if !self.tenure.job.state.has_ended() {
            self.inform(format!("Relinquishing job allocation {}", self.tenure.job.id));
            tenure::finish(client, self.tenure.job.id, exit, false, self.console);
        }
    }
}

fn revocation(job: &Job) -> String {
    match job.state {
        JobState::Timeout => format!("Job {} has exceeded its time limit and its allocation has been revoked.", job.id),
        _ => format!("Job allocation {} has been revoked.", job.id),
    }
}
