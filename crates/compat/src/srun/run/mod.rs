//! `srun` while its step runs: it launches the tasks, carries their streams, and sees them end.

mod input;
mod lines;
mod output;
mod record;
mod signals;
mod streams;
mod tasks;
mod terminal;
mod vigil;

pub use record::Record;
pub use streams::StreamOptions;

use sluice_model::{Access, Exit, JobId, Seconds, StepId, TaskLaunch};
use sluice_rpc::Client;

use crate::failure::Failure;
use streams::Streams;
use vigil::Vigil;

/// Starting a thread takes longer than finding a node's name in `/etc/hosts`.
const LOOK_UPS_A_THREAD: usize = 4;
const MOST_LOOK_UP_THREADS: usize = 512;

/// A step that has been created, and how to run it.
#[derive(Clone, Debug, Default)]
pub struct Running {
    pub job: JobId,
    pub step: StepId,
    /// Its `streams` are filled in from the next field.
    pub launch: TaskLaunch,
    pub streams: StreamOptions,
    pub kill_on_bad_exit: bool,
    /// `--wait`: how long the other tasks may outlive the first that ends.
    pub wait: Option<Seconds>,
    pub interrupts: Interrupts,
    /// This `srun` made the job.
    pub owns_job: bool,
    pub quiet: bool,
    pub verbose: bool,
}

/// What Ctrl-C does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Interrupts {
    /// Lists the tasks. A second within a second ends the step.
    #[default]
    Report,
    /// `--disable-status`.
    Forward,
    /// `--quit-on-interrupt`.
    Quit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ending {
    pub exit: Exit,
    pub out_of_memory: bool,
}

impl Ending {
    pub fn status(&self) -> u8 {
        match self.exit {
            _ if self.out_of_memory => 1,
            Exit::Code(code) => code as u8,
            Exit::Signal(signal) => (128 + signal.0) as u8,
        }
    }
}

/// Keeps the step's lease, and returns once its tasks are gone. No signal may be blocked.
pub fn run(client: &Client, running: Running, record: &mut Record) -> Result<Ending, Failure> {
    let unable = |error| Failure::error(format!("Application launch failed: {error}")).because(&error);
    let access = client.access(running.job, Some(running.step)).map_err(unable)?;
    let step = running.step;
    let outcome = launch(client, running, &access, record);
    if outcome.is_err() {
        // A step whose tasks have ended is to be recorded as they ended.
        record.wait();
        // Otherwise it would hold its hardware until its lease ran out.
        let _ = client.impatient().change(vigil::cancellation(&access.job, step));
    }
    outcome
}

fn launch(client: &Client, running: Running, access: &Access, record: &mut Record) -> Result<Ending, Failure> {
    let step = access.step.clone().ok_or_else(|| Failure::error("the controller did not describe the step"))?;
    let streams = Streams::open(&running.streams, &access.job, &step)?;
    let threads = step.nodes.len().div_ceil(LOOK_UPS_A_THREAD).clamp(1, MOST_LOOK_UP_THREADS);
    let runtime = tokio::runtime::Builder::new_current_thread().max_blocking_threads(threads).enable_all().build()?;
    let ending = runtime.block_on(async { Vigil::begin(client, running, access, step, streams)?.keep(record).await });
    // A call to a controller that is away must not hold up the exit, and idle threads need not be woken for it.
    std::mem::forget(runtime);
    ending
}
