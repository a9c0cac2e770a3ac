//! Runs `HealthCheckProgram`. What follows from a bad result is the program's business.

use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use std::io;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;
use tokio::process::Command;
use tokio::sync::Mutex;

use crate::site::Site;

const TIME_LIMIT: Duration = Duration::from_secs(60);

/// Held while it runs: a check that falls due meanwhile is left out.
static RUNNING: Mutex<()> = Mutex::const_new(());

pub async fn check(site: Arc<Site>) {
    let (Some(program), Ok(_running)) = (&site.config.hooks.health_check.program, RUNNING.try_lock()) else { return };
    if let Err(error) = run(program, &site).await {
        log::warn!("the health check {} failed: {error}", program.display());
    }
}

async fn run(program: &Path, site: &Site) -> io::Result<()> {
    let mut command = Command::new(program);
    command.env_clear().env("SLURMD_NODENAME", &site.node.name).stdin(Stdio::null());
    let mut child = command.process_group(0).kill_on_drop(true).spawn()?;
    match tokio::time::timeout(TIME_LIMIT, child.wait()).await {
        Ok(Ok(status)) if status.success() => Ok(()),
        Ok(status) => Err(io::Error::other(status?.to_string())),
        Err(elapsed) => {
            child.id().map(|group| killpg(Pid::from_raw(group.cast_signed()), Signal::SIGKILL)).transpose()?;
            Err(elapsed.into())
        }
    }
}
