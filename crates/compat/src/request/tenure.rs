//! A command's hold on a job without a script: waiting for it to start, keeping its lease, and giving it back.

use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use sluice_model::{Change, Exit, Job, JobAction, JobFilter, JobId, JobKind, JobState, Lease, RefusalCode, variables};
use sluice_rpc::{Client, ClientError};
use std::io::{self, Read, Write};
use std::ops::ControlFlow;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use super::choices::Choices;
use super::commentary::Commentary;
use super::draft::Draft;
use super::environment::{self, Variables};
use super::submit::{self, NOT_ALLOCATED, Wording};
use super::table::{Attend, Command};
use super::values;
use crate::console::Console;
use crate::failure::{Failure, Message};

/// Any of these makes a command give up a job that it is waiting for.
const INTERRUPTS: [Signal; 7] = [
    Signal::SIGHUP,
    Signal::SIGINT,
    Signal::SIGQUIT,
    Signal::SIGPIPE,
    Signal::SIGTERM,
    Signal::SIGUSR1,
    Signal::SIGUSR2,
];

pub enum Event {
    Job(Arc<Job>),
    Signal(Signal),
    TimedOut,
}

/// Follows a job from a thread of its own, which goes on until the job is over or the process ends.
pub struct Watch {
    standings: mpsc::Receiver<Result<Arc<Job>, ClientError>>,
    /// One byte arrives for each standing, so that one `poll` serves for these and for signals.
    bell: UnixStream,
}

impl Watch {
    /// The thread inherits the signal mask: to take signals as events, catch them first.
    pub fn start(client: &Client, job: JobId, keep: bool) -> io::Result<Self> {
        let ((sender, standings), (bell, ringer), client) = (mpsc::channel(), UnixStream::pair()?, client.clone());
        // While nobody listens the bell may fill up, and the lease has to be kept all the same.
        ringer.set_nonblocking(true)?;
        std::thread::Builder::new().spawn(move || {
            let tell = |standing| drop(sender.send(standing).map(|()| (&ringer).write(&[0])));
            let outcome = client.watch(Lease { job, step: None }, keep, |job, _| {
                tell(Ok(job));
                ControlFlow::Continue(())
            });
            outcome.unwrap_or_else(|error| tell(Err(error)));
        })?;
        Ok(Watch { standings, bell })
    }

    pub fn next(&self, signals: Option<&Caught>, deadline: Option<Instant>) -> Result<Event, Failure> {
        let mut listening = true;
        loop {
            if let Ok(standing) = self.standings.try_recv() {
                return Ok(Event::Job(standing?));
            }
            if let Some(signal) = signals.map(Caught::pending).transpose()?.flatten() {
                return Ok(Event::Signal(signal));
            }
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            if left.is_some_and(|left| left.is_zero()) {
                return Ok(Event::TimedOut);
            }
            let mut sources = Vec::from_iter(listening.then(|| PollFd::new(&self.bell, PollFlags::IN)));
            sources.extend(signals.map(|caught| PollFd::new(&caught.source, PollFlags::IN)));
            match poll(&mut sources, left.and_then(|left| Timespec::try_from(left).ok()).as_ref()) {
                Ok(_) | Err(rustix::io::Errno::INTR) => {}
                Err(error) => return Err(io::Error::from(error).into()),
            }
            if listening && !sources[0].revents().is_empty() {
                listening = (&self.bell).read(&mut [0; 64])? > 0;
            }
        }
    }
}

/// Signals that arrive as events, until they are released.
pub struct Caught {
    set: SigSet,
    source: SignalFd,
}

impl Caught {
    pub fn new(more: &[Signal]) -> io::Result<Self> {
        let set = SigSet::from_iter(INTERRUPTS.iter().chain(more).copied());
        set.thread_block()?;
        Ok(Caught { source: SignalFd::with_flags(&set, SfdFlags::SFD_NONBLOCK | SfdFlags::SFD_CLOEXEC)?, set })
    }

    fn pending(&self) -> io::Result<Option<Signal>> {
        Ok(self.source.read_signal()?.and_then(|info| Signal::try_from(info.ssi_signo.cast_signed()).ok()))
    }

    /// A child would inherit the blocked signals.
    pub fn spawn(&self, command: &mut std::process::Command) -> io::Result<std::process::Child> {
        self.set.thread_unblock()?;
        let child = command.spawn();
        self.set.thread_block()?;
        child
    }

    /// Lets them act as usual again. A command that is on its way out keeps them, to get its last words said.
    pub fn release(self) -> io::Result<()> {
        Ok(self.set.thread_unblock()?)
    }
}

/// Where `srun` and `salloc` differ in what they say.
pub struct Manner {
    pub wording: Wording<'static>,
    pub says_pending: bool,
    pub interrupted: fn(JobId) -> [String; 2],
}

/// A job that has started.
pub struct Tenure {
    pub job: Arc<Job>,
    pub cluster: String,
    pub watch: Watch,
}

impl Tenure {
    /// Sets the variables by which `srun` and MPI launchers find the job. A default for memory is left out.
    pub fn describe(&self, all: &mut Variables) {
        let is_default = |name: &str| name.starts_with("SLURM_MEM_PER_") && self.job.request.resources.memory.is_none();
        let described = variables::of_allocation(&self.job, &self.cluster).into_iter();
        environment::set(all, described.filter(|(name, _)| !is_default(name)).map(|(name, value)| (name, Some(value))));
    }
}

/// `--immediate`: how long to wait at most. One second, the default, means not at all.
pub fn patience(choices: &Choices) -> Result<Option<Duration>, Failure> {
    let Some(given) = choices.last(Attend::Immediate) else { return Ok(None) };
    let seconds = if given.word().is_empty() { 1 } else { values::whole(given, "immediate")? };
    Ok((seconds > 0).then(|| Duration::from_secs(if seconds == 1 { 0 } else { seconds.into() })))
}

/// Submits the job and waits for it to start.
pub fn obtain(
    client: &Client,
    draft: &mut Draft,
    choices: &Choices,
    manner: &Manner,
    signals: &Caught,
    console: &mut Console,
) -> Result<Tenure, Failure> {
    let patience = patience(choices)?;
    draft.submission.immediate = patience.is_some_and(|patience| patience.is_zero());
    let is_deferred = draft.submission.begin.is_some_and(|begin| begin > std::time::SystemTime::now().into());
    if draft.submission.immediate && (draft.submission.hold || is_deferred) {
        draft.refuse(RefusalCode::DependencyProblem.because("a held or deferred job cannot start at once"));
    }
    let submitted = submit::send(client, draft, choices, manner.wording, console)?;
    let (id, cluster) = (submitted.job, submitted.cluster);
    let watch = Watch::start(client, id, draft.submission.request.kind == JobKind::Attended)?;
    let deadline = patience.filter(|patience| !patience.is_zero()).map(|patience| Instant::now() + patience);
    let inform = |console: &mut Console, line: String| {
        if !choices.has(Command::Quiet) {
            console.info(line)
        }
    };
    let (mut waiting, mut commentary) = (None, Commentary::new(id));
    let failure = loop {
        match watch.next(Some(signals), deadline.into_iter().chain(commentary.due()).min())? {
            Event::Job(job) if job.state.has_ended() => {
                inform(console, "Job has been cancelled".into());
                return Err(manner.wording.failed(sluice_model::Refusal::from(RefusalCode::AlreadyDone)));
            }
            // No step can start before `PrologSlurmctld` is through. It does not count against `--immediate`.
            Event::Job(job) if job.configuring && deadline.is_none() => {}
            Event::Job(job) if job.state != JobState::Pending => {
                waiting.is_some().then(|| inform(console, format!("job {id} has been allocated resources")));
                return Ok(Tenure { job, cluster, watch });
            }
            Event::Job(job) if waiting.as_ref() != Some(&job) => {
                if waiting.is_none() {
                    job.hold.inspect(|_| inform(console, "Job is in held state, pending scheduler release".into()));
                    manner.says_pending.then(|| inform(console, format!("Pending job allocation {id}")));
                    inform(console, format!("job {id} queued and waiting for resources"));
                }
                waiting = Some(job);
                commentary.begin(console);
            }
            Event::Signal(signal) if INTERRUPTS.contains(&signal) => {
                let lines = (manner.interrupted)(id).into_iter().filter(|_| !choices.has(Command::Quiet));
                break Failure { messages: lines.map(Message::Info).collect(), status: 1 };
            }
            Event::TimedOut if deadline.is_none_or(|deadline| deadline > Instant::now()) => {
                commentary.speak(client, console)
            }
            Event::TimedOut => break NOT_ALLOCATED.failed(RefusalCode::NodesBusy.because("--immediate ran out")),
            Event::Job(_) | Event::Signal(_) => {}
        }
    };
    let filter = Box::new(JobFilter { jobs: vec![id.into()], ..Default::default() });
    client.impatient().change(Change::Jobs { filter, action: JobAction::Cancel })?;
    Err(failure)
}

/// Gives the job back. It may have been taken away meanwhile; and if the controller is away, its lease runs out.
/// True if the ends of its steps are known to be recorded.
pub fn finish(client: &Client, job: JobId, exit: Exit, out_of_memory: bool, console: &mut Console) -> bool {
    let finished = client.change(Change::Finish { job, exit, out_of_memory });
    if let Err(error @ (ClientError::Unreachable(_) | ClientError::Failed(_))) = &finished {
        console.error(format_args!("Unable to clean up job allocation {job}: {error}"));
    }
    finished.is_ok_and(|finished| finished.steps_are_over)
}
