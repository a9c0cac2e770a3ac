//! `sluice up`: a controller and one node on this machine, joined by a unix socket.

mod child;
mod configuration;
mod folder;

use anyhow::{Context, bail};
use nix::sys::signal::{Signal, kill};
use nix::unistd::{Pid, geteuid};
use sluice_model::{JobFilter, JobState, NodeConfig, text::memory};
use sluice_rpc::{Client, SOCKET_VARIABLE};
use std::io::{self, IsTerminal, Write};
use std::process::{ExitCode, ExitStatus};
use std::{env, ffi::OsString, os::unix::process::ExitStatusExt, path::PathBuf, time::Duration};
use tokio::signal::unix::{self, SignalKind};
use tokio::{process::Command, task::spawn_blocking, time};

use child::Daemon;
use folder::StateFolder;

const START_LIMIT: Duration = Duration::from_secs(120);
const COMPLETION_LIMIT: Duration = Duration::from_secs(5);

pub fn run(state: Option<PathBuf>, command: &[OsString]) -> anyhow::Result<ExitCode> {
    let folder = StateFolder::claim(state)?;
    let node = sluice_node::detect().context("cannot detect this machine's hardware")?;
    for limit in configuration::write(&folder, &node)?.into_iter().chain(folder.obstacle()) {
        eprintln!("sluice: warning: {limit}");
    }
    // On this thread, because the kernel ties a child's life to the thread that started it.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        let mut stops = Stops::listen()?;
        let mut controller = Daemon::start(&folder, "controller", &[])?;
        let outcome = with_controller(&folder, &node, command, &mut controller, &mut stops).await;
        controller.stop().await;
        outcome
    })
}

async fn with_controller(
    folder: &StateFolder,
    node: &NodeConfig,
    command: &[OsString],
    controller: &mut Daemon,
    stops: &mut Stops,
) -> anyhow::Result<ExitCode> {
    let client = Client::at(folder.paths.socket()).impatient();
    tokio::select! {
        answered = until(&client, |client| client.ping().is_ok()) => answered?,
        ended = controller.ended() => return ended.map(|()| ExitCode::FAILURE),
        signal = stops.next() => return Ok(killed_by(signal as i32)),
    }
    let mut daemon = Daemon::start(folder, "node", &["--name", &node.name])?;
    let has_joined = |client: &Client| client.cluster().is_ok_and(|all| all.nodes.iter().any(|it| it.facts.is_some()));
    tokio::select! {
        joined = until(&client, has_joined) => joined?,
        ended = either(controller, &mut daemon) => return ended.map(|()| ExitCode::FAILURE),
        signal = stops.next() => return Ok(killed_by(signal as i32)),
    }
    let outcome = match command.split_first() {
        Some((program, arguments)) => run_command(folder, Command::new(program).args(arguments), stops).await,
        None => {
            // The cluster is of use even if nobody reads this.
            let _ = io::stdout().write_all(greeting(folder, node).as_bytes());
            tokio::select! {
                ended = either(controller, &mut daemon) => ended.map(|()| ExitCode::SUCCESS),
                _ = stops.next() => Ok(ExitCode::SUCCESS),
            }
        }
    };
    spawn_blocking(move || settle_queue(&client)).await?;
    daemon.stop().await;
    outcome
}

async fn either(one: &mut Daemon, other: &mut Daemon) -> anyhow::Result<()> {
    tokio::select! {
        ended = one.ended() => ended,
        ended = other.ended() => ended,
    }
}

async fn until(client: &Client, holds: fn(&Client) -> bool) -> anyhow::Result<()> {
    let started = time::Instant::now();
    loop {
        let client = client.clone();
        if spawn_blocking(move || holds(&client)).await? {
            return Ok(());
        }
        if started.elapsed() > START_LIMIT {
            bail!("the cluster did not come up in {} seconds; its logs are in the state folder", START_LIMIT.as_secs());
        }
        time::sleep(Duration::from_millis(10)).await;
    }
}

/// The status is the command's, as a shell would give it.
async fn run_command(folder: &StateFolder, command: &mut Command, stops: &mut Stops) -> anyhow::Result<ExitCode> {
    let inherited = env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into());
    let path = env::join_paths([folder.paths.bin()].into_iter().chain(env::split_paths(&inherited)))?;
    command.env("PATH", path).env(SOCKET_VARIABLE, folder.paths.socket()).env("SLURM_CONF", folder.slurm_conf());
    let mut child = match command.spawn() {
        Ok(child) => child,
        Err(error) => {
            eprintln!("sluice: error: cannot run {}: {error}", command.as_std().get_program().display());
            return Ok(ExitCode::from(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }));
        }
    };
    loop {
        tokio::select! {
            status = child.wait() => return Ok(shell_status(status?)),
            signal = stops.next() => {
                let terminal_sent_it_too = signal == Signal::SIGINT && io::stdin().is_terminal();
                if !terminal_sent_it_too {
                    send(&child, signal);
                }
            }
        }
    }
}

/// A child that has already ended needs no signal.
fn send(child: &tokio::process::Child, signal: Signal) {
    if let Some(id) = child.id() {
        let _ = kill(Pid::from_raw(id.cast_signed()), signal);
    }
}

fn shell_status(status: ExitStatus) -> ExitCode {
    status.code().map_or_else(|| killed_by(status.signal().unwrap_or_default()), |code| ExitCode::from(code as u8))
}

fn killed_by(signal: i32) -> ExitCode {
    ExitCode::from((128 + signal) as u8)
}

fn greeting(folder: &StateFolder, node: &NodeConfig) -> String {
    let gpus: u64 = node.gres.iter().map(|gres| gres.count).sum();
    let users = if geteuid().is_root() { "every user" } else { "you alone" };
    let bin = folder.paths.bin().display().to_string().replace('\'', r"'\''");
    format!(
        "sluice is up on {} for {users}. CPUs: {}, memory: {}, GPUs: {gpus}.\n\
         For sbatch, squeue and the others, run this in another terminal:\n\n    export PATH='{bin}':\"$PATH\"\n\n\
         Ctrl-C stops the cluster. Jobs that are running go on, and the next start finds them.\n",
        node.name,
        node.cpus,
        memory::write(node.memory),
    )
}

fn settle_queue(client: &Client) {
    let started = std::time::Instant::now();
    let queue = || client.jobs(JobFilter::default(), false).unwrap_or_default();
    let mut jobs = queue();
    // A job that was just given back or cancelled needs the daemons a moment longer, to leave nothing behind.
    while jobs.iter().any(|job| job.state == JobState::Completing) && started.elapsed() < COMPLETION_LIMIT {
        std::thread::sleep(Duration::from_millis(20));
        jobs = queue();
    }
    let waiting = jobs.iter().filter(|job| job.state == JobState::Pending).count();
    if !jobs.is_empty() {
        let running = jobs.len() - waiting;
        eprintln!("sluice: the queue is kept for the next `sluice up` (running: {running}, waiting: {waiting})");
    }
}

/// The signals that ask `sluice up` to stop.
struct Stops {
    interrupt: unix::Signal,
    terminate: unix::Signal,
}

impl Stops {
    fn listen() -> io::Result<Stops> {
        Ok(Stops {
            interrupt: unix::signal(SignalKind::interrupt())?,
            terminate: unix::signal(SignalKind::terminate())?,
        })
    }

    async fn next(&mut self) -> Signal {
        tokio::select! {
            _ = self.interrupt.recv() => Signal::SIGINT,
            _ = self.terminate.recv() => Signal::SIGTERM,
        }
    }
}
