//! Runs `PrologSlurmctld` and `EpilogSlurmctld`.

use sluice_model::Job;
use sluice_model::config::Config;
use std::process::Stdio;
use std::sync::Arc;
use tokio::process::Command;
use tokio::sync::mpsc::WeakSender;

use crate::engine::Request;
use crate::mail::job_variables;

pub(crate) fn prolog(job: Arc<Job>, config: Arc<Config>, engine: WeakSender<Request>) {
    tokio::spawn(async move {
        let success = run(&config.hooks.controller_prolog, &job, &config).await;
        engine.upgrade()?.send(Request::PrologEnded { run: job.run(), success }).await.ok()
    });
}

pub(crate) fn epilog(job: Arc<Job>, config: Arc<Config>) {
    tokio::spawn(async move { run(&config.hooks.controller_epilog, &job, &config).await });
}

/// Stops at the first program that fails.
async fn run(programs: &[String], job: &Job, config: &Config) -> bool {
    for program in programs {
        let mut command = Command::new(program);
        match command.env_clear().envs(job_variables(job, config)).stdin(Stdio::null()).status().await {
            Ok(status) if status.success() => continue,
            Ok(status) => log::warn!("{program} failed for job {}: {status}", job.id),
            Err(error) => log::warn!("cannot run {program} for job {}: {error}", job.id),
        }
        return false;
    }
    true
}
