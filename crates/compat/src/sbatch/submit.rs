//! Sends the job, and reports what became of it.

use itertools::Itertools;
use sluice_model::text::{date, hostlist};
use sluice_model::{
    MAX_ARGUMENT_BYTES, MAX_ENVIRONMENT_BYTES, Refusal, RefusalCode, ResourceRequest, Submission, Submitted, Trial,
};
use sluice_rpc::{Client, ClientError};
use std::io::Write;
use std::sync::Arc;

use super::choices::Choices;
use super::draft::Draft;
use super::gres;
use super::table::Command;
use crate::{console::Console, failure::Failure};

pub fn failed(error: impl Into<ClientError>) -> Failure {
    let error = error.into();
    Failure::error(format_args!("Batch job submission failed: {error}")).because(&error)
}

pub fn send(client: &Client, draft: Draft, choices: &Choices) -> Result<Submitted, Failure> {
    let Draft { mut submission, resources, refusal, .. } = draft;
    let resources = Arc::new(resources);
    submission.request.resources = resources.clone();
    submission.test_only = choices.has(Command::TestOnly);
    let error = match refusal.or_else(|| excess(&submission)) {
        Some(refusal) => refusal.into(),
        None => match client.submit(submission) {
            Ok(submitted) => return Ok(submitted),
            Err(error) => error,
        },
    };
    let ClientError::Refused(refusal) = &error else { return Err(verdict(error, choices)) };
    // Slurm's own sbatch has read slurm.conf, and knows these names before it submits. We ask only after a refusal.
    if let Some(failure) = unknown_gres(client, &resources) {
        return Err(failure);
    }
    if refusal.code == RefusalCode::InvalidPartition {
        let cause = Failure::error(format_args!("invalid partition specified: {}", refusal.detail));
        return Err(cause.followed_by(verdict(refusal.code.because("sinfo lists the partitions").into(), choices)));
    }
    let cause = match refusal.code {
        _ if choices.has(Command::TestOnly) => None,
        RefusalCode::MemoryUnsatisfiable => Some("Memory specification can not be satisfied"),
        RefusalCode::CpusUnsatisfiable => Some("CPU count per node can not be satisfied"),
        RefusalCode::TmpDiskUnsatisfiable => Some("Temporary disk specification can not be satisfied"),
        _ => None,
    };
    Err(cause.map_or(Failure::silent(1), Failure::error).followed_by(verdict(error, choices)))
}

fn verdict(error: ClientError, choices: &Choices) -> Failure {
    match choices.has(Command::TestOnly) {
        true => Failure::plain(format_args!("allocation failure: {error}")).because(&error),
        false => failed(error),
    }
}

/// What is too large even to send. The controller checks the rest.
fn excess(submission: &Submission) -> Option<Refusal> {
    let sizes = [
        ("the environment", submission.environment.len(), MAX_ENVIRONMENT_BYTES),
        ("the command line", submission.request.launch.submit_line.len(), MAX_ARGUMENT_BYTES),
    ];
    let (what, size, limit) = sizes.into_iter().find(|(_, size, limit)| size > limit)?;
    Some(RefusalCode::TooLong.because(format!("{what} has {size} bytes, and the limit is {limit}")))
}

/// The cluster's `GresTypes`.
pub fn gres_names(client: &Client) -> Result<Vec<String>, ClientError> {
    let (settings, _) = client.settings()?;
    let lists = settings.iter().filter(|setting| setting.key == "GresTypes" && setting.value != "(null)");
    Ok(lists.flat_map(|setting| setting.value.split(',')).filter(|name| !name.is_empty()).map(Into::into).collect())
}

fn unknown_gres(client: &Client, request: &ResourceRequest) -> Option<Failure> {
    let lists = [&request.gres_per_job, &request.gres_per_node, &request.gres_per_socket, &request.gres_per_task];
    let mut wanted = lists.into_iter().flatten().filter(|gres| gres.count > 0).peekable();
    wanted.peek()?;
    let known = gres_names(client).ok()?;
    let unknown = wanted.find(|gres| !known.contains(&gres.name))?;
    let choices = if known.is_empty() { "none".into() } else { known.iter().join(", ") };
    Some(gres::invalid().note(format_args!("{} is not among this cluster's resources: {choices}", unknown.name)))
}

pub fn announce(submitted: &Submitted, choices: &Choices, console: &mut Console) -> Result<(), Failure> {
    let Submitted { job, cluster, trial } = submitted;
    match (trial, choices.has(Command::Parsable), choices.has(Command::Clusters)) {
        _ if choices.has(Command::Quiet) => {}
        (Some(Trial { start, cpus, nodes, partition }), ..) => console.info(format_args!(
            "Job {job} to start at {} using {cpus} processors on nodes {} in partition {partition}",
            date::write(*start),
            hostlist::fold(nodes)
        )),
        (None, true, false) => writeln!(console, "{job}")?,
        (None, true, true) => writeln!(console, "{job};{cluster}")?,
        (None, false, false) => writeln!(console, "Submitted batch job {job}")?,
        (None, false, true) => writeln!(console, "Submitted batch job {job} on cluster {cluster}")?,
    }
    Ok(console.flush()?)
}
