//! Runs `PrologSlurmctld` and `EpilogSlurmctld`.

use nix::sys::signal::{Signal, killpg};
use nix::unistd::{Pid, Uid, User};
use sluice_model::config::Config;
use sluice_model::{Exit, Hook, HookVariable, Job, Seconds};
use std::io;
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;
use tokio::process::Command;
use tokio::sync::mpsc::WeakSender;

use crate::rounds::Request;

pub(crate) fn prolog(job: Arc<Job>, config: Arc<Config>, engine: WeakSender<Request>) {
    tokio::spawn(async move {
        let success = run_all(Hook::ControllerProlog, &config.hooks.controller_prolog, &job, &config, Vec::new()).await;
        engine.upgrade()?.send(Request::PrologEnded { run: job.run(), success }).await.ok()
    });
}

pub(crate) fn epilog(job: Arc<Job>, config: Arc<Config>) {
    let exit = job.script_end.as_ref().and_then(|end| end.result.exit()).unwrap_or(Exit::Code(0));
    let mut ending = Hook::end_variables(job.ended.unwrap_or_else(crate::now), Some(exit));
    ending.push(("SLURM_JOB_DERIVED_EC", job.derived_exit.map_or(0, Exit::wait_status).to_string().into()));
    tokio::spawn(async move {
        run_all(Hook::ControllerEpilog, &config.hooks.controller_epilog, &job, &config, ending).await
    });
}

/// Stops at the first program that fails.
async fn run_all(hook: Hook, patterns: &[String], job: &Job, config: &Config, ending: Vec<HookVariable>) -> bool {
    let context = vec![(Hook::CONTEXT, hook.to_string().into())];
    let variables = [Hook::job_variables(job, &config.cluster_name), ending, context].concat();
    for program in tokio::task::block_in_place(|| Hook::programs(patterns)) {
        if let Err(error) = run(&program, &variables, config).await {
            log::warn!("{} failed for job {}: {error}", program.display(), job.id);
            return false;
        }
    }
    true
}

async fn run(program: &Path, variables: &[HookVariable], config: &Config) -> io::Result<()> {
    let mut command = Command::new(program);
    command.env_clear().envs(variables.iter().cloned()).stdin(Stdio::null()).process_group(0).kill_on_drop(true);
    as_slurm_user(&mut command, config)?;
    let mut child = command.spawn()?;
    let limit = config.hooks.time_limit.map_or(Duration::MAX, |Seconds(limit)| Duration::from_secs(limit));
    let Ok(status) = tokio::time::timeout(limit, child.wait()).await else {
        child.id().map(|group| killpg(Pid::from_raw(group.cast_signed()), Signal::SIGKILL)).transpose()?;
        return Err(io::Error::other("PrologEpilogTimeout has passed"));
    };
    status.and_then(|status| if status.success() { Ok(()) } else { Err(io::Error::other(status.to_string())) })
}

/// A site's programs are written to run as `SlurmUser`, and must not gain rights where root starts the controller.
pub(crate) fn as_slurm_user(command: &mut Command, config: &Config) -> io::Result<()> {
    if let Some(name) = config.admin_user.as_deref().filter(|_| Uid::effective().is_root()) {
        let user = tokio::task::block_in_place(|| User::from_name(name))?;
        let user = user.ok_or_else(|| io::Error::other(format!("SlurmUser {name} does not exist")))?;
        command.uid(user.uid.as_raw()).gid(user.gid.as_raw());
    }
    Ok(())
}
