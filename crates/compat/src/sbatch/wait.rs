//! `--wait`.

use sluice_model::{Exit, HistoryFilter, Job, JobFilter, JobId, RefusalCode, ScriptResult};
use sluice_rpc::{Client, ClientError};
use std::time::Duration;

use crate::failure::Failure;

const FIRST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

/// Returns once the job, or every task of the array, has ended, with the highest of their statuses.
pub fn until_ended(client: &Client, job: JobId) -> Result<(), Failure> {
    let mut pause = FIRST_PAUSE;
    loop {
        std::thread::sleep(pause);
        match final_status(client, job) {
            Ok(Some(0)) => return Ok(()),
            Ok(Some(status)) => return Err(Failure::silent(status)),
            // The job outlives a controller that is away for a while, and so does the wait.
            Ok(None) | Err(ClientError::Unreachable(_)) => pause = LONGEST_PAUSE.min(pause + pause / 4),
            Err(error) => return Err(Failure::error(format_args!("Unable to follow job {job}: {error}"))),
        }
    }
}

fn final_status(client: &Client, job: JobId) -> Result<Option<u8>, ClientError> {
    match client.jobs(JobFilter { jobs: vec![job.into()], ..Default::default() }, false) {
        Ok(live) if !live.is_empty() => return Ok(None),
        Err(ClientError::Refused(refusal)) if refusal.code == RefusalCode::InvalidJobId => {}
        answer => drop(answer?),
    }
    let mut highest = 0;
    let filter = HistoryFilter { jobs: vec![job.into()], ..Default::default() };
    client.history(filter, |job| {
        highest = highest.max(status(&job));
        std::ops::ControlFlow::Continue(())
    })?;
    Ok(Some(highest))
}

/// As in Slurm, a job that was cancelled before it started has status 0.
fn status(job: &Job) -> u8 {
    match job.script_end.as_ref().map(|end| (&end.result, end.oom_kills)) {
        Some((ScriptResult::Exited(Exit::Code(code)), 0)) => u8::try_from(*code).unwrap_or(1),
        Some(_) => 1,
        None => u8::from(job.allocation.is_some()),
    }
}
