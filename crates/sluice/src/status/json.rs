//! The table for programs. Fields may be added, and never changed. What is unknown is null.

use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::standing::{Phase, Room, Standing};
use super::survey::Report;

pub fn write(reports: &[Report]) -> String {
    let answered = reports.iter().filter_map(|report| report.answer.as_ref().ok()).collect_vec();
    let mut total = figures(&answered);
    total["complete"] = (answered.len() == reports.len()).into();
    format!("{}\n", json!({"clusters": reports.iter().map(cluster).collect::<Value>(), "total": total}))
}

fn cluster(Report { host, answer }: &Report) -> Value {
    let (standing, failure) = (answer.as_ref().ok(), answer.as_ref().err());
    let tally = |phase| {
        let details = standing?.details(phase);
        Some(details.into_iter().map(|(detail, count)| (detail.into(), count.into())).collect::<Map<_, _>>())
    };
    let word = |words: &str| words.to_lowercase().replace(' ', "_");
    let mut cluster = figures(standing.as_slice());
    cluster["host"] = host.as_str().into();
    cluster["status"] = word(failure.map_or("ok", |failure| failure.kind.words())).into();
    cluster["error"] = json!(failure.map(|failure| &failure.cause));
    cluster["system"] = json!(standing.map(|standing| word(standing.system.name())));
    cluster["main_cause"] = json!(standing.and_then(|standing| Some(standing.details(Phase::Pending).first()?.0)));
    cluster["causes"] = json!(tally(Phase::Pending));
    cluster["other_states"] = json!(tally(Phase::Other));
    cluster
}

fn figures(standings: &[&Standing]) -> Value {
    let count = |phase| standings.iter().map(|standing| standing.count(phase)).sum1::<u64>();
    let room = standings.iter().filter_map(|standing| standing.room.as_ref().ok().copied()).sum1::<Room>();
    json!({
        "running": count(Phase::Running),
        "pending": count(Phase::Pending),
        "other": count(Phase::Other),
        "nodes": room.map(|room| room.nodes),
        "free_nodes": room.map(|room| room.free_nodes),
        "gpus": room.and_then(|room| room.gpus),
        "free_gpus": room.map(|room| room.free_gpus),
    })
}
