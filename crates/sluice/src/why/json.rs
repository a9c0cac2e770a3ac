//! An explanation for programs. Fields may be added, and never changed.

use serde_json::{Value, json};
use sluice_foreign::Snapshot;
use sluice_model::{Cause, Explanation, JobRef, Outlook, Remedy, Start};

use crate::screen::rfc_3339 as time;

/// An array's tasks may need several answers. The first is that for those which wait, and holds the `others`.
pub fn of_one(answers: &[Explanation], slurm: Option<&Snapshot>) -> String {
    let mut each = answers.iter().map(|answer| with_opinion(answer, slurm));
    let mut whole = each.next().unwrap_or_default();
    whole["others"] = each.collect();
    format!("{whole}\n")
}

pub fn of_many(answers: &[Explanation], slurm: Option<&Snapshot>) -> String {
    format!("{}\n", answers.iter().map(|answer| with_opinion(answer, slurm)).collect::<Value>())
}

fn with_opinion(answer: &Explanation, slurm: Option<&Snapshot>) -> Value {
    let mut whole = explanation(answer);
    if let Some(slurm) = slurm {
        let said = slurm.opinion_on(&answer.job).filter(|_| answer.outlook < Outlook::Running);
        let (reason, start) = (said.map(|said| &said.words), said.and_then(|said| time(said.start?)));
        whole["slurm"] = json!({"version": slurm.version(), "reason": reason, "start": start});
    }
    whole
}

fn explanation(answer: &Explanation) -> Value {
    let waited = answer.waited.iter().map(|wait| json!({"reason": wait.reason.to_string(), "seconds": wait.seconds.0}));
    json!({
        "job": answer.job.to_string(),
        "name": answer.name,
        "state": answer.state.to_string(),
        "outlook": answer.outlook.to_string(),
        "summary": answer.summary,
        "start": {"expected": answer.expected.and_then(time), "planned": answer.planned.and_then(time)},
        "causes": answer.causes.iter().map(cause).collect::<Value>(),
        "remedies": answer.remedies.iter().map(remedy).collect::<Value>(),
        "waited": waited.collect::<Value>(),
        "notes": answer.notes,
        "alike": ids(&answer.alike),
    })
}

fn cause(cause: &Cause) -> Value {
    json!({
        "kind": cause.kind.to_string(),
        "reason": cause.reason.to_string(),
        "resource": cause.resource.as_ref().map(ToString::to_string),
        "limit": cause.limit,
        "used": cause.used,
        "requested": cause.requested,
        "jobs": ids(&cause.jobs),
        "nodes": cause.nodes,
        "text": format!("{}. {}", cause.title, cause.text.replace('\n', " ")),
    })
}

fn remedy(remedy: &Remedy) -> Value {
    let start = match remedy.start {
        Start::Now => Some("now".into()),
        Start::At(at) => time(at),
        Start::Open => None,
    };
    let by = if remedy.by_administrator { "admin" } else { "user" };
    json!({"command": remedy.command, "option": remedy.option, "by": by, "start": start, "text": remedy.text})
}

fn ids(jobs: &[JobRef]) -> Value {
    jobs.iter().map(ToString::to_string).collect()
}
