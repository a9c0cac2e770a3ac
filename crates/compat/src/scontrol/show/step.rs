//! `show step`. A running job has one step: its script.

use sluice_model::{Job, JobFilter, JobRef, JobState};

use super::record::{NULL, Record, add, or, time_or};
use crate::failure::Failure;
use crate::scontrol::{Outcome, Session, jobs};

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
    let views = session.client.jobs(filter, true);
    let views = views.map_err(|error| Failure::error(format_args!("{label}: {error}")).because(&error))?;
    let mut jobs: Vec<_> = views.into_iter().filter_map(|view| view.record).collect();
    let names_script = wanted.is_none_or(|(_, step)| matches!(step, "" | "batch"));
    jobs.retain(|job| names_script && matches!(job.state, JobState::Running | JobState::Suspended));
    match wanted {
        Some((job, step)) if jobs.is_empty() => session.inform(format_args!("Job step {job}.{step} not found")),
        None if jobs.is_empty() => session.inform("No job steps in the system"),
        _ => jobs.iter().try_for_each(|job| describe(job).print(session)),
    }
}

fn describe(job: &Job) -> Record {
    let mut record = Record::default();
    let started = time_or(job.started, "Unknown");
    add!(record, "StepId={}.batch UserId={} StartTime={started} TimeLimit=UNLIMITED", job.reference(), job.owner.uid);
    let host = or(job.allocation.as_ref().and_then(|given| given.batch_host()), NULL);
    add!(record, "State=RUNNING Partition={} NodeList={host}", job.partitions().join(","));
    add!(record, "Nodes=1 CPUs=0 Tasks=1 Name=batch Network={NULL}");
    add!(record, "TRES={NULL}");
    add!(record, "ResvPorts={NULL}");
    add!(record, "CPUFreqReq=Default");
    add!(record, "SrunHost:Pid={NULL}:0");
    record
}
