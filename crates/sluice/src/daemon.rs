//! `sluice controller` and `sluice node`: what a daemon needs before its own crate takes over.

use anyhow::{Context, ensure};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use nix::sys::stat::{Mode, umask};
use nix::sys::{prctl, signal::Signal};
use sluice_controller::leadership::Deposed;
use sluice_model::config::{self, Config};
use sluice_rpc::{CONTROLLER_SOCKET, NODE_SOCKET};
use std::os::unix::process::CommandExt;
use std::process::Command;
use tokio::signal::unix::{self, SignalKind, signal};

use crate::cli::DaemonOptions;

pub fn controller(options: DaemonOptions) -> anyhow::Result<()> {
    let config = prepare(&options)?;
    // A descriptor for each node and each waiting command.
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, most, most).context("cannot raise the limit on open files")?;
    let socket = options.socket.unwrap_or_else(|| CONTROLLER_SOCKET.into());
    // After `start_afresh` it would be `exe`.
    prctl::set_name(c"sluice")?;
    match sluice_controller::run(config, sluice_controller::Options { socket, tcp: options.child_of.is_none() }) {
        Err(error) if error.is::<Deposed>() => {
            log::warn!("{error:#}");
            Err(start_afresh()).context("cannot start again as a standby")
        }
        ended => ended,
    }
}

/// Keeps the process's id, and nothing else of it: no thread, no connection and no belief about the cluster.
fn start_afresh() -> std::io::Error {
    let mut arguments = std::env::args_os();
    Command::new("/proc/self/exe").arg0(arguments.next().unwrap_or_default()).args(arguments).exec()
}

pub fn node(name: Option<String>, options: DaemonOptions) -> anyhow::Result<()> {
    let mut config = prepare(&options)?;
    let (socket, controller) = match options.child_of {
        Some(_) => (None, options.socket),
        None => (options.socket.or_else(|| Some(NODE_SOCKET.into())), None),
    };
    let options = sluice_node::Options { name, socket, controller, reload: true };
    loop {
        // A new runtime each time: the last one's tasks, such as those that serve `srun`, hold the spool folder's lock.
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let Some(next) = runtime.block_on(serve_until_signal(config, options.clone()))? else { return Ok(()) };
        config = next;
    }
}

/// Returns the configuration to go on with, if SIGHUP was what ended it.
async fn serve_until_signal(config: Config, options: sluice_node::Options) -> anyhow::Result<Option<Config>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let (mut hangup, mut reread) = (signal(SignalKind::hangup())?, None);
    let stop = async {
        tokio::select! {
            biased;
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
            config = next_configuration(&mut hangup) => reread = Some(config),
        }
    };
    sluice_node::serve(config, options, stop).await?;
    Ok(reread)
}

/// Waits for a SIGHUP that finds the files in order.
async fn next_configuration(hangup: &mut unix::Signal) -> Config {
    loop {
        hangup.recv().await;
        match load() {
            Ok(config) => return config,
            Err(error) => log::error!("keeping the old configuration: {error:#}"),
        }
    }
}

fn prepare(options: &DaemonOptions) -> anyhow::Result<Config> {
    if let Some(parent) = options.child_of {
        // A daemon loses nothing to SIGKILL, and is then surely gone when the next `sluice up` starts.
        prctl::set_pdeathsig(Signal::SIGKILL)?;
        ensure!(nix::unistd::getppid().as_raw() == parent, "`sluice up` has already ended");
    }
    // Whoever can write to a cgroup's folder can leave a job's, and root acts on what the spool's files say.
    let others_write = Mode::S_IWGRP | Mode::S_IWOTH;
    umask(umask(others_write) | others_write);
    env_logger::Builder::from_env(env_logger::Env::new().filter_or("SLUICE_LOG", "info")).format_target(false).init();
    load()
}

fn load() -> anyhow::Result<Config> {
    let config = Config::load(config::default_path())?;
    for warning in config.warnings() {
        log::warn!("{warning}");
    }
    Ok(config)
}
