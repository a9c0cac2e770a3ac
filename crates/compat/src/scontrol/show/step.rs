//! `show step`.

use sluice_model::text::memory::Units;
use sluice_model::text::{duration, hostlist, tres};
use sluice_model::{Job, JobFilter, JobRef, JobState, Step};

use super::record::{NULL, Record, add, or, time_or};
use crate::failure::Failure;
use crate::scontrol::{Outcome, Session, jobs};
use crate::steps::{self, RunningSteps, StepName};

pub fn show(session: &mut Session, typed: Option<&str>) -> Outcome {
    let label = format!("scontrol_print_step: slurm_get_job_steps({}) failed", typed.unwrap_or(NULL));
    let wanted = typed.map(|typed| typed.split_once('.').unwrap_or((typed, "")));
    let filter = match wanted.map(|(job, _)| job.parse::<JobRef>()) {
        Some(Ok(job)) => jobs::in_any_state(vec![job]),
        Some(Err(_)) => return Err(Failure::error(format_args!("{label}: JobID can not be zero"))),
        None => JobFilter {
            states: vec![JobState::Running, JobState::Suspended],
            visible_only: !session.hidden_too,
            ..Default::default()
        },
    };
    let failed = |error: sluice_rpc::ClientError| Failure::error(format_args!("{label}: {error}")).because(&error);
    let views = session.client.jobs(filter.clone(), true).map_err(failed)?;
    let running = RunningSteps::load(&session.client, filter).map_err(failed)?;
    let is_named =
        |step| wanted.is_none_or(|(_, name)| name.is_empty() || StepName::read(name) == Some(StepName::of(step)));
    let found: Vec<_> = running.of_all(&views).filter(|&(_, step)| is_named(step)).collect();
    match wanted {
        Some((job, step)) if found.is_empty() => session.not_found(format_args!("Job step {job}.{step}")),
        None if found.is_empty() => session.inform("No job steps in the system"),
        _ => found.into_iter().try_for_each(|(job, step)| describe(job, step).print(session)),
    }
}

/// A step that `srun` started, or else the script.
fn describe(job: &Job, step: Option<&Step>) -> Record {
    let mut record = Record::default();
    let (id, name, uid) = (job.reference(), StepName::of(step), job.owner.uid);
    let started = time_or(step.map(|step| step.started).or(job.started), "Unknown");
    let limit = duration::long_limit(step.and_then(|step| step.time_limit).unwrap_or_default());
    add!(record, "StepId={id}.{name} UserId={uid} StartTime={started} TimeLimit={limit}");
    let script_host = || or(job.allocation.as_ref().and_then(|given| given.batch_host()), NULL);
    let hosts = step.map_or_else(script_host, |step| hostlist::fold(step.node_names()));
    add!(record, "State=RUNNING Partition={} NodeList={hosts}", job.partitions().join(","));
    let (nodes, cpus, tasks, name) =
        step.map_or((1, 0, 1, "batch"), |step| (step.nodes.len(), step.tres.cpus, step.tasks(), &step.name));
    add!(record, "Nodes={nodes} CPUs={cpus} Tasks={tasks} Name={name} Network={NULL}");
    add!(record, "TRES={}", or(step.map(|step| tres::write_sorted(&step.tres, Units::Exact)), NULL));
    add!(record, "ResvPorts={NULL}");
    add!(record, "CPUFreqReq=Default{}", or(step.map(|step| format!(" Dist={}", steps::layout(job, step))), ""));
    let (host, pid) = step.map_or((NULL, 0), |step| (&step.submit_host, step.submit_pid));
    add!(record, "SrunHost:Pid={host}:{pid}");
    record.optional("TresPerNode", step.and_then(steps::gres_per_node));
    record
}
