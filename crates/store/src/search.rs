//! Finds the keys of runs, by index.

use itertools::Itertools;
use sluice_model::{HistoryFilter, JobRef, Timestamp};

use crate::Result;
use crate::run::RunKey;
use crate::sql::{Sql, Value};

const DAY: i64 = 86_400;
/// The condition and the first column of the index `run_by_stay`.
const STAYED_LONG: &str = "ended - submitted BETWEEN 86400 AND 4294967295";
const DAYS_STAYED: &str = "(ended - submitted) / 86400";

/// Ordered as `sacct` lists them: by submission, plain jobs before arrays, and tasks before what is left of theirs.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Found {
    submitted: i64,
    array: Option<u32>,
    task: u32,
    pub key: RunKey,
}

/// `source` is the table, with an index and a condition.
fn select(sql: &mut dyn Sql, source: &str, values: &[Value], found: &mut Vec<Found>) -> Result<()> {
    sql.query(&format!("SELECT key, submitted, array_id, task FROM {source}"), values, &mut |row| {
        let [array, task] = [2, 3].map(|column| row.optional(column).map(|number| number as u32));
        found.push(Found { key: RunKey(row.int(0)?), submitted: row.int(1)?, array, task: task.unwrap_or(u32::MAX) });
        Ok(())
    })
}

/// Every run that the filter admits, and few others, in order.
pub fn candidates(sql: &mut dyn Sql, filter: &HistoryFilter) -> Result<Vec<i64>> {
    let mut found = if filter.jobs.is_empty() { in_window(sql, filter)? } else { named(sql, &filter.jobs)? };
    found.sort_unstable();
    Ok(found.into_iter().map(|run| run.key.0).dedup().collect())
}

/// All runs of these jobs, arrays and tasks. Some may come twice.
pub fn named(sql: &mut dyn Sql, jobs: &[JobRef]) -> Result<Vec<Found>> {
    let mut found = Vec::new();
    for job in jobs {
        let id = Value::Int(job.id.0.into());
        if let Some((first, last)) = job.tasks.as_ref().and_then(|tasks| tasks.first().zip(tasks.last())) {
            let values = [id, Value::Int(first.into()), Value::Int(last.into())];
            select(sql, "run WHERE array_id = ?1 AND task BETWEEN ?2 AND ?3", &values, &mut found)?;
        } else {
            let key = RunKey::first_of(job.id);
            select(sql, "run WHERE key BETWEEN ?1 AND ?2", &[key.0, key.last().0].map(Value::Int), &mut found)?;
            select(sql, "run WHERE array_id = ?1", &[id], &mut found)?;
        }
    }
    Ok(found)
}

/// A run that touches the window was submitted before its end, so it is live, or has ended no later than its own
/// stay after that.
fn in_window(sql: &mut dyn Sql, filter: &HistoryFilter) -> Result<Vec<Found>> {
    let users = filter.users.iter().map(|uid| i64::from(uid.0)).collect_vec();
    let (until, never) = (filter.until.0, Timestamp::NEVER.0);
    let days_after = |days: i64| until.saturating_add(days * DAY).min(never - 1);
    let mut found = Vec::new();
    let mut search = |sql: &mut dyn Sql, index: &str, condition: &str, ends: [i64; 2], days: Option<i64>| {
        let mut source = format!("run INDEXED BY {index} WHERE ended BETWEEN ?1 AND ?2 AND submitted <= ?3{condition}");
        let mut values = [ends[0], ends[1], until].into_iter().chain(days).map(Value::Int).collect_vec();
        if !users.is_empty() {
            values.push(Value::List(&users));
            source += &format!(" AND uid IN (SELECT value FROM json_each(?{}))", values.len());
        }
        select(sql, &source, &values, &mut found)
    };
    let index = if users.is_empty() { "run_by_end" } else { "run_by_owner" };
    search(sql, index, " AND ended < 0x7fffffffffffffff", [filter.since.0, days_after(1)], None)?;
    // Only an equality lets the index go on to the time of submission.
    search(sql, "run_by_end", " AND ended = ?1", [never, never], None)?;
    let longer =
        format!("SELECT min({DAYS_STAYED}) FROM run INDEXED BY run_by_stay WHERE {STAYED_LONG} AND {DAYS_STAYED} > ?1");
    let mut stay = 0;
    while let Some(days) = sql.number(&longer, &[Value::Int(stay)])? {
        let ends = [filter.since.0.max(days_after(1) + 1), days_after(days + 1)];
        search(sql, "run_by_stay", &format!(" AND {STAYED_LONG} AND {DAYS_STAYED} = ?4"), ends, Some(days))?;
        stay = days;
    }
    Ok(found)
}

/// Of each job's runs only the last, by ascending id.
pub fn latest(keys: impl Iterator<Item = RunKey>) -> Vec<i64> {
    let later = |one: RunKey, next: RunKey| if one.job() == next.job() { Ok(next) } else { Err((one, next)) };
    keys.sorted_unstable().coalesce(later).map(|key| key.0).collect()
}

pub fn later_attempts(sql: &mut dyn Sql, run: RunKey) -> Result<Vec<i64>> {
    sql.numbers("SELECT key FROM run WHERE key > ?1 AND key <= ?2", &[run.0, run.last().0].map(Value::Int))
}
