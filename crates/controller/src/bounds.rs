//! Refuses a request that is small on the wire and would keep the controller from all else for minutes.

use itertools::Itertools;
use sluice_model::{Change, JobAction, JobFilter, JobRef, MAX_TASK_ID, Query, Refusal, RefusalCode, TaskSet};

/// Each entry is held against each job.
const ENTRIES: usize = 4096;
const NODES: usize = 65_536;
/// Each naming of an array, other than of one task, goes through all of its records.
const NAMINGS: usize = 100;
const TASKS: usize = 2 * MAX_TASK_ID as usize;
const SETTINGS: usize = 256;

pub(crate) fn check_change(change: &Change) -> Result<(), Refusal> {
    let Change::Jobs { filter, action } = change else { return Ok(()) };
    if let JobAction::Update { changes } = action {
        at_most(SETTINGS, "settings", changes.len())?;
    }
    check_filter(filter)
}

pub(crate) fn check_query(query: &Query) -> Result<(), Refusal> {
    match query {
        Query::Jobs { filter, .. } | Query::Steps(filter) | Query::Priorities(filter) => check_filter(filter),
        Query::History(filter) => {
            check_entries([filter.users.len(), filter.states.len()]).and_then(|()| check_jobs(&filter.jobs))
        }
        _ => Ok(()),
    }
}

fn check_filter(filter: &JobFilter) -> Result<(), Refusal> {
    let JobFilter { partitions, names, accounts, qos, wckeys, reservations, licenses, .. } = filter;
    let texts = [partitions, names, accounts, qos, wckeys, reservations, licenses].map(Vec::len);
    check_entries(texts.into_iter().chain([filter.users.len(), filter.states.len()]))?;
    at_most(NODES, "nodes", filter.nodes.len())?;
    check_jobs(&filter.jobs)
}

fn check_entries(lengths: impl IntoIterator<Item = usize>) -> Result<(), Refusal> {
    at_most(ENTRIES, "entries in a list", lengths.into_iter().max().unwrap_or(0))
}

fn check_jobs(jobs: &[JobRef]) -> Result<(), Refusal> {
    let tasks = |job: &JobRef| job.tasks.as_ref().map_or(0, TaskSet::len) as usize;
    let namings = jobs.iter().filter(|job| tasks(job) != 1).counts_by(|job| job.id);
    at_most(NAMINGS, "mentions of one job", namings.into_values().max().unwrap_or(0))?;
    at_most(TASKS, "array tasks", jobs.iter().map(tasks).sum())
}

fn at_most(limit: usize, what: &str, count: usize) -> Result<(), Refusal> {
    match count <= limit {
        true => Ok(()),
        false => Err(RefusalCode::TooLong.because(format!("a request may have {limit} {what}, and this has {count}"))),
    }
}

#[test]
fn many_jobs_may_be_named_but_not_one_over_and_over() {
    let naming = |count: u32, name: fn(u32) -> String| {
        let filter = JobFilter { jobs: (1..=count).map(|n| name(n).parse().unwrap()).collect(), ..Default::default() };
        check_change(&Change::Jobs { filter: filter.into(), action: JobAction::Cancel }).is_ok()
    };
    assert!(naming(50_000, |n| n.to_string()) && naming(50_000, |n| format!("7_{n}")) && naming(100, |_| "7".into()));
    assert!(!naming(101, |_| "7".into()) && !naming(101, |_| "7_[1-2]".into()));
    assert!(!naming(3, |n| format!("{n}_[1-4000000]")));
}
