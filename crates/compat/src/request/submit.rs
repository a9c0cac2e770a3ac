//! Sends a job, and words a refusal as Slurm does.

use itertools::Itertools;
use sluice_model::text::{date, hostlist};
use sluice_model::{
    Dependency, MAX_ARGUMENT_BYTES, MAX_ENVIRONMENT_BYTES, Refusal, RefusalCode, ResourceRequest, Submission,
    Submitted, Trial,
};
use sluice_rpc::{Client, ClientError};
use std::io::Write;
use std::sync::Arc;

use super::choices::Choices;
use super::draft::Draft;
use super::table::{Command, GresKey, Queue};
use super::{gres, warnings};
use crate::{cluster, console::Console, failure::Failure};

/// How a command words a submission that failed: `Batch job submission failed`.
#[derive(Clone, Copy)]
pub struct Wording<'a>(pub &'a str);

pub const NOT_ALLOCATED: Wording = Wording("Unable to allocate resources");

impl Wording<'_> {
    pub fn failed(self, error: impl Into<ClientError>) -> Failure {
        let error = error.into();
        let failure = Failure::error(format_args!("{}: {error}", self.0)).because(&error);
        let is_busy = matches!(&error, ClientError::Refused(refusal) if refusal.code == RefusalCode::NodesBusy);
        failure.status(super::status_in("SLURM_EXIT_IMMEDIATE").filter(|_| is_busy).unwrap_or(1))
    }
}

/// The checks of a command's options that need nothing but those options, and `--gres=help`.
pub fn preliminaries(client: &Client, choices: &Choices, console: &mut Console) -> Result<(), Failure> {
    if choices.has(Command::Quiet) && choices.has(Command::Verbose) {
        return Err(Failure::error("don't specify both --verbose (-v) and --quiet (-Q)"));
    }
    if choices.word(GresKey::Gres).is_some_and(|list| matches!(list.as_str(), "help" | "list")) {
        writeln!(console, "Valid gres options are:")?;
        gres_names(client)?.iter().try_for_each(|name| writeln!(console, "{name}[[:type]:count]"))?;
        console.flush()?;
        return Err(Failure::silent(0));
    }
    Ok(())
}

/// With `--test-only` it reports the forecast, and ends the command with a `Failure` of status 0.
pub fn send(
    client: &Client,
    draft: &Draft,
    choices: &Choices,
    wording: Wording,
    console: &mut Console,
) -> Result<Submitted, Failure> {
    if let Some(names) = choices.word(Command::Clusters) {
        cluster::check(console, &names, &client.cluster().map_err(|error| wording.failed(error))?.name)?;
    }
    gres::check_sharing(client, &draft.resources)?;
    let mut submission = draft.submission.clone();
    submission.test_only |= choices.has(Command::TestOnly);
    submission.request.resources = Arc::new(draft.resources.clone());
    submission.with_notes = console.shows_notes();
    if submission.with_notes {
        warnings::of_submission(&submission, choices).iter().for_each(|warning| console.note(warning));
    }
    let answer = match draft.refusal.clone().or_else(|| excess(&submission)) {
        Some(refusal) => Err(refusal.into()),
        None => client.submit(submission),
    };
    let submitted = answer.map_err(|error| {
        Failure::ahead_of(&error).followed_by(explain(client, error, &draft.resources, choices, wording))
    })?;
    submitted.messages.iter().filter(|_| !choices.has(Command::Quiet)).for_each(|line| console.info(line));
    submitted.notes.iter().for_each(|note| console.note(note));
    let Some(Trial { start, cpus, nodes, partition, preempts }) = &submitted.trial else { return Ok(submitted) };
    if !choices.has(Command::Quiet) {
        let (job, start, nodes) = (submitted.job, date::write(*start), hostlist::fold(nodes));
        console.info(format_args!(
            "Job {job} to start at {start} using {cpus} processors on nodes {nodes} in partition {partition}"
        ));
        if !preempts.is_empty() {
            console.info(format_args!("  Preempts: {}", preempts.iter().format(",")));
        }
    }
    Err(Failure::silent(0))
}

fn explain(
    client: &Client,
    error: ClientError,
    resources: &ResourceRequest,
    choices: &Choices,
    wording: Wording,
) -> Failure {
    let verdict = |error: ClientError| match choices.has(Command::TestOnly) {
        true => Failure::plain(format_args!("allocation failure: {error}")).because(&error),
        false => wording.failed(error),
    };
    let ClientError::Refused(refusal) = &error else { return verdict(error) };
    // Slurm's own commands have read slurm.conf, and know these names before they submit. We ask only after a refusal.
    if let Some(failure) = unknown_gres(client, resources) {
        return failure;
    }
    let cause = match refusal.code {
        RefusalCode::InvalidPartition => {
            let name = refusal.detail.rsplit_once(": ").map_or(refusal.detail.as_str(), |(name, _)| name);
            return Failure::error(format_args!("invalid partition specified: {name}")).followed_by(verdict(error));
        }
        RefusalCode::DependencyProblem => match choices.word(Queue::Dependency) {
            Some(list) if list.parse::<Dependency>().is_err() => {
                let forms = "after, afterok, afternotok, afterany or aftercorr with :JOB, or singleton";
                return verdict(refusal.code.because(format!("\"{list}\" cannot be read: expected {forms}")).into());
            }
            _ => None,
        },
        RefusalCode::NodesBusy | RefusalCode::LicensesBusy => return NOT_ALLOCATED.failed(error),
        RefusalCode::AccountingPolicy => {
            refusal.detail.split_once(": ").map(|(reason, _)| reason).filter(|word| !word.contains(' '))
        }
        _ if choices.has(Command::TestOnly) => None,
        RefusalCode::MemoryUnsatisfiable => Some("Memory specification can not be satisfied"),
        RefusalCode::CpusUnsatisfiable => Some("CPU count per node can not be satisfied"),
        RefusalCode::TmpDiskUnsatisfiable => Some("Temporary disk specification can not be satisfied"),
        _ => None,
    };
    cause.map_or(Failure::silent(1), Failure::error).followed_by(verdict(error))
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
fn gres_names(client: &Client) -> Result<Vec<String>, ClientError> {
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
