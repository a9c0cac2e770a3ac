//! The table for people.

use itertools::Itertools;
use sluice_model::text::screen::{Screen, table};

use super::standing::{Phase, Room, Standing};
use super::survey::Report;

const HEAD: [&str; 8] = ["HOST", "SYSTEM", "RUNNING", "WAITING", "OTHER", "FREE NODES", "FREE GPUS", "MAIN CAUSE"];

pub fn write(screen: Screen, reports: &[Report]) -> String {
    let answered = reports.iter().filter_map(|report| report.answer.as_ref().ok()).collect_vec();
    let row = |Report { host, answer }: &Report| match answer {
        Ok(standing) => {
            [vec![host.to_string(), standing.system.name().into()], figures(&[standing]), vec![main_cause(standing)]]
                .concat()
        }
        Err(failure) => [host.as_str(), failure.kind.words(), "?", "?", "?", "?", "?"].map(String::from).to_vec(),
    };
    let total = (reports.len() > 1 && !answered.is_empty()).then(|| {
        let part = (answered.len() < reports.len()).then(|| format!("{} of {} hosts", answered.len(), reports.len()));
        [vec!["total".into(), part.unwrap_or_default()], figures(&answered)].concat()
    });
    let rows = [HEAD.map(String::from).to_vec()].into_iter().chain(reports.iter().map(row)).chain(total).collect_vec();
    let remarks = reports.iter().flat_map(remarks).map(|remark| screen.paragraph("", &remark)).join("");
    [table("", &rows), remarks].iter().filter(|part| !part.is_empty()).join("\n")
}

fn figures(standings: &[&Standing]) -> Vec<String> {
    let count = |phase| standings.iter().map(|standing| standing.count(phase)).sum::<u64>().to_string();
    let rooms = standings.iter().filter_map(|standing| standing.room.as_ref().ok().copied()).collect_vec();
    let Room { nodes, free_nodes, gpus, free_gpus } = rooms.iter().copied().sum();
    let room = match gpus {
        _ if rooms.is_empty() => ["?".into(), "?".into()],
        Some(0) => [format!("{free_nodes} of {nodes}"), "-".into()],
        Some(gpus) => [format!("{free_nodes} of {nodes}"), format!("{free_gpus} of {gpus}")],
        None => [format!("{free_nodes} of {nodes}"), free_gpus.to_string()],
    };
    [Phase::Running, Phase::Pending, Phase::Other].map(count).into_iter().chain(room).collect()
}

/// With its number of jobs, unless it is the cause for all.
fn main_cause(standing: &Standing) -> String {
    let worded = |cause| if cause == "None" { "none yet" } else { cause };
    match standing.details(Phase::Pending)[..] {
        [] => String::new(),
        [(cause, _)] => worded(cause).into(),
        [(cause, count), ..] => format!("{} ({count})", worded(cause)),
    }
}

fn remarks(Report { host, answer }: &Report) -> Vec<String> {
    let standing = match answer {
        Ok(standing) => standing,
        Err(failure) => return vec![format!("{host}: {}", failure.cause)],
    };
    let others = standing.details(Phase::Other).iter().map(|(state, count)| format!("{count} {state}")).join(", ");
    let others = (!others.is_empty()).then(|| format!("{host}: other jobs: {others}"));
    others.into_iter().chain(standing.room.as_ref().err().map(|cause| format!("{host}: nodes: {cause}"))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::status::standing::{Entry, System};
    use crate::status::survey::{Failure, Trouble};

    const SCREEN: Screen = Screen { columns: 80, heading: anstyle::Style::new() };

    fn down(host: &str) -> Report {
        let failure = Failure { kind: Trouble::Unreachable, cause: "No route to host".into() };
        Report { host: host.parse().unwrap(), answer: Err(failure) }
    }

    #[test]
    fn what_is_unknown_is_never_zero() {
        let entry = |tasks: &str, detail: &str| Entry {
            id: "1".into(),
            tasks: tasks.parse().ok(),
            phase: Phase::Pending,
            detail: detail.into(),
        };
        let jobs = vec![entry("", "Resources"), entry("1-30", "Held\x1b[2J")];
        let standing = Standing { system: System::Slurm, jobs, room: Err("Access denied".into()) };
        assert_eq!(
            write(SCREEN, &[Report { host: "a".parse().unwrap(), answer: Ok(standing) }, down("b")]),
            "HOST   SYSTEM        RUNNING  WAITING  OTHER  FREE NODES  FREE GPUS  MAIN CAUSE\n\
             a      Slurm         0        31       0      ?           ?          Held?[2J (30)\n\
             b      unreachable   ?        ?        ?      ?           ?\n\
             total  1 of 2 hosts  0        31       0      ?           ?\n\n\
             a: nodes: Access denied\nb: No route to host\n"
        );
        assert!(!write(SCREEN, &[down("a"), down("b")]).contains('0'));
    }
}
