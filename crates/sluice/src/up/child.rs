//! A daemon that `sluice up` has started.

use anyhow::{Context, bail};
use nix::sys::signal::Signal;
use std::fs::{self, File};
use std::{env, os::unix::fs::OpenOptionsExt, path::PathBuf, process::Stdio, time::Duration};
use tokio::process::{Child, Command};

use super::folder::StateFolder;

const STOP_LIMIT: Duration = Duration::from_secs(10);
const LOG_LINES_SHOWN: usize = 10;

pub struct Daemon {
    role: &'static str,
    process: Child,
    log: PathBuf,
}

impl Daemon {
    pub fn start(folder: &StateFolder, role: &'static str, options: &[&str]) -> anyhow::Result<Daemon> {
        let log = folder.paths.0.join(format!("{role}.log"));
        if log.exists() {
            fs::rename(&log, log.with_extension("log.old"))?;
        }
        let output = File::options().append(true).create(true).mode(0o600).open(&log)?;
        let process = Command::new(env::current_exe()?)
            .args([role, "--child-of", &std::process::id().to_string(), "--socket"])
            .arg(folder.paths.socket())
            .args(options)
            .env("SLURM_CONF", folder.slurm_conf())
            .current_dir("/")
            .stdin(Stdio::null())
            .stdout(output.try_clone()?)
            .stderr(output)
            // Ctrl-C is for `up` and its command, which may still need the cluster.
            .process_group(0)
            .kill_on_drop(true)
            .spawn()
            .with_context(|| format!("cannot start the {role}"))?;
        Ok(Daemon { role, process, log })
    }

    /// Waits for its end, which is an error unless it was asked to stop, as by `scontrol shutdown`.
    pub async fn ended(&mut self) -> anyhow::Result<()> {
        let status = self.process.wait().await?;
        if status.success() {
            return Ok(());
        }
        let log = fs::read(&self.log).unwrap_or_default();
        let log = String::from_utf8_lossy(&log);
        let lines: Vec<_> = log.lines().collect();
        let last = lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..].join("\n");
        bail!("the {} ended with {status}. The end of {}:\n{last}", self.role, self.log.display())
    }

    /// One that does not heed SIGTERM is killed as it is dropped.
    pub async fn stop(mut self) {
        let was_reported = self.process.id().is_none();
        super::send(&self.process, Signal::SIGTERM);
        if let Ok(Err(error)) = tokio::time::timeout(STOP_LIMIT, self.ended()).await
            && !was_reported
        {
            eprintln!("sluice: warning: {error}");
        }
    }
}
