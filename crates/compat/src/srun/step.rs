//! Asks a job for a step.

use sluice_model::text::hostlist;
use sluice_model::{
    Change, GPU, Job, JobFilter, JobId, JobState, NodeRange, NodeShare, Refusal, RefusalCode, ResourceRequest, StepRef,
    StepRequest,
};
use sluice_rpc::{Client, ClientError};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::console::Console;
use crate::failure::{Failure, Message};
use crate::request::submit::Wording;
use crate::request::table::{Command, GresKey, Place, Shape, Step};
use crate::request::tenure::{self, Watch};
use crate::request::{choices::Choices, draft::Draft, values};

/// The running job with that id.
pub fn confirm(client: &Client, id: JobId) -> Result<Arc<Job>, Failure> {
    let states = vec![JobState::Pending, JobState::Running, JobState::Suspended];
    let found = client.jobs(JobFilter { jobs: vec![id.into()], states, ..Default::default() }, true);
    let unable = |error: ClientError| {
        Failure::error(format_args!("Unable to confirm allocation for job {id}: {error}")).because(&error)
    };
    let failure = match found.map(|jobs| jobs.into_iter().find(|job| job.id == id).and_then(|job| job.record)) {
        Ok(Some(job)) if job.state == JobState::Pending => unable(Refusal::from(RefusalCode::JobPending).into()),
        Ok(Some(job)) if !job.state.has_ended() => return Ok(job),
        Ok(_) => Failure::error(format_args!("Slurm job {id} has expired")),
        Err(error) => unable(error),
    };
    Err(failure.then(Message::Info(format!("Check SLURM_JOB_ID environment variable. Expired or invalid job {id}"))))
}

/// `owns_job` if this command made the job for the step, which then fills it.
pub fn request(
    job: &Job,
    owns_job: bool,
    draft: &Draft,
    choices: &Choices,
    pack_nodes: bool,
) -> Result<StepRequest, Failure> {
    let shares = job.allocation.as_ref().map_or(&[][..], |given| &given.nodes);
    let mut resources = draft.resources.clone();
    let first_node = choices.last(Step::Relative).map_or(Ok(0), |given| values::whole(given, given.name))?;
    if owns_job {
        let nodes = count(shares.len());
        resources.nodes = Some(NodeRange { min: nodes, max: nodes });
        (resources.required_nodes, resources.excluded_nodes) = (Vec::new(), Vec::new());
        resources.constraint = None;
    } else {
        check_nodes(shares, &resources, first_node, choices)?;
    }
    let sees_all = choices.has(Step::ExternalLauncher);
    resources.tasks = resources.tasks.or_else(|| implied_tasks(shares, &resources));
    resources.overcommit |= sees_all;
    let names_cpus = resources.cpus_per_task.or(resources.cpus_per_gpu).is_some() || choices.has(Shape::Threads);
    let is_exact = choices.has(Step::Exact)
        || (names_cpus && !resources.overcommit)
        || (choices.has(Place::Exclusive) && !owns_job);
    let dealing = draft.dealing.as_ref().map_or("", |dealing| &dealing.text);
    let (job_request, launch) = (&draft.submission.request, &draft.submission.request.launch);
    Ok(StepRequest {
        job: job.id,
        name: job_request.name.clone(),
        interactive: choices.has(Step::Interactive),
        resources,
        no_gres: choices.word(GresKey::Gres).is_some_and(|list| list.eq_ignore_ascii_case("none")),
        exact: is_exact && !choices.has(Step::Whole),
        overlap: choices.has(Step::Overlap) || sees_all,
        first_node,
        task_nodes: draft.task_hosts.iter().flat_map(|hosts| hostlist::expand(hosts)).flatten().collect(),
        pack: dealing.rsplit(',').next().is_some_and(|last| last == "pack" || (pack_nodes && last != "nopack")),
        time_limit: job_request.time_limit.filter(|_| !owns_job),
        submit_host: launch.submit_host.clone(),
        submit_pid: std::process::id(),
        submit_line: launch.submit_line.clone(),
        ..Default::default()
    })
}

fn count(length: usize) -> u32 {
    length.try_into().unwrap_or(u32::MAX)
}

fn check_nodes(shares: &[NodeShare], wants: &ResourceRequest, first: u32, choices: &Choices) -> Result<(), Failure> {
    let (asked, all) = (wants.nodes.map_or(1, |nodes| nodes.min), count(shares.len()));
    let left = count(shares.iter().filter(|share| !wants.excluded_nodes.contains(&share.node)).count());
    if asked > left {
        let failure = Failure::error(format_args!("Only allocated {left} nodes asked for {asked}"));
        return Err(if left < all { failure.then_error("Are required nodes explicitly excluded?") } else { failure });
    }
    if first.saturating_add(asked) > all {
        let option = if choices.has_option(Shape::Nodes) { "--nodes" } else { "SLURM_JOB_NUM_NODES" };
        return Err(Failure::error(format_args!(
            "--relative and {option} option incompatible with count of allocated nodes ({first}+{asked}>{all})"
        )));
    }
    Ok(())
}

/// Without `-n`, as many tasks as the GPUs or CPUs of the step's nodes come to. Otherwise it goes by nodes.
fn implied_tasks(shares: &[NodeShare], wants: &ResourceRequest) -> Option<u32> {
    let nodes = wants.nodes.map_or(usize::MAX, |nodes| nodes.max.max(1) as usize);
    let usable = shares.iter().filter(|share| !wants.excluded_nodes.contains(&share.node));
    let (named, others): (Vec<_>, Vec<_>) = usable.partition(|share| wants.required_nodes.contains(&share.node));
    let others = others.into_iter().filter(|_| wants.nodes.is_some() || wants.required_nodes.is_empty());
    let shares = named.into_iter().chain(others).take(nodes);
    let gpus = |list: &[sluice_model::Gres]| list.iter().find(|gres| gres.name == GPU).map(|gres| gres.count);
    let held = shares.clone().flat_map(|share| &share.gres).filter(|grant| grant.name == GPU).map(|grant| grant.count);
    let in_all = gpus(&wants.gres_per_job);
    let tasks = match (wants.tasks_per_node, wants.tasks_per_gpu, in_all.zip(gpus(&wants.gres_per_task))) {
        (Some(_), ..) => return None,
        (None, Some(each), _) => in_all.unwrap_or_else(|| held.sum()).saturating_mul(each.into()),
        (None, None, Some((all, each))) => all.checked_div(each)?,
        (None, None, None) => {
            let each = wants.cpus_per_task?;
            shares.map(|share| u64::from((share.cpus / each).max(1))).sum()
        }
    };
    u32::try_from(tasks).ok().filter(|&tasks| tasks > 0)
}

/// Waits while the job's other steps hold what this one needs.
pub fn create(
    client: &Client,
    request: StepRequest,
    choices: &Choices,
    console: &mut Console,
) -> Result<StepRef, Failure> {
    /// Should word of a step's end go missing, it is asked for again after this long.
    const RETRY: Duration = Duration::from_secs(5);
    let (job, deadline) = (request.job, tenure::patience(choices)?.map(|patience| Instant::now() + patience));
    let unable = |error: ClientError| Wording(&format!("Unable to create step for job {job}")).failed(error);
    let mut watch = None;
    loop {
        let busy = match client.change(Change::CreateStep(Box::new(request.clone()))) {
            Ok(changed) => {
                let step = changed.step.ok_or_else(|| unable(ClientError::Failed("no step was named".into())))?;
                if watch.is_some() && !choices.has(Command::Quiet) {
                    console.info(format_args!("Step created for StepId={step}"));
                }
                return Ok(step);
            }
            Err(ClientError::Refused(refusal)) if refusal.code == RefusalCode::NodesBusy => refusal,
            Err(error) => return Err(unable(error)),
        };
        if deadline.is_some_and(|deadline| deadline <= Instant::now()) {
            return Err(unable(busy.into()));
        }
        let watch = match &mut watch {
            Some(watch) => watch,
            unset => {
                console.note(format_args!("this step waits: {}", busy.detail));
                unset.insert(Watch::start(client, job, false)?)
            }
        };
        let retry = Instant::now() + RETRY;
        watch.next(None, Some(deadline.map_or(retry, |deadline| deadline.min(retry))))?;
    }
}
