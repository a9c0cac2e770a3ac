//! What a controller starts from.

use serde::de::DeserializeOwned;
use sluice_model::{Job, JobId, SavedState, Timestamp};
use std::iter::Flatten;
use std::sync::{Arc, mpsc};

use crate::encoding::decode;
use crate::run::{RUNS_AT_ONCE, RunKey, RunReader};
use crate::sql::{Sql, Value};
use crate::tables::{CONSUMPTION, NODE, RESERVATION, Table};
use crate::{Result, book, search, step};

/// How many batches of jobs may be read before they are wanted.
const READ_AHEAD: usize = 16;

pub type Jobs = Flatten<mpsc::IntoIter<Vec<Arc<Job>>>>;

pub fn state(sql: &mut dyn Sql, ended_since: Timestamp) -> Result<SavedState> {
    let keys = queue_keys(sql, ended_since)?;
    Ok(SavedState { jobs: RunReader::default().read_all(sql, &keys)?, ..all_but_jobs(sql)? })
}

/// Another thread reads the jobs while `take` goes through them.
pub fn gradually<T>(sql: &mut dyn Sql, ended_since: Timestamp, take: impl FnOnce(SavedState, Jobs) -> T) -> Result<T> {
    let (rest, (sender, batches)) = (all_but_jobs(sql)?, mpsc::sync_channel(READ_AHEAD));
    let mut read = move || -> Result<()> {
        let mut runs = RunReader::default();
        for keys in queue_keys(sql, ended_since)?.chunks(RUNS_AT_ONCE) {
            if sender.send(runs.read_all(sql, keys)?.into_iter().map(Arc::new).collect()).is_err() {
                break;
            }
        }
        Ok(())
    };
    let mut outcome = Ok(());
    let taken = std::thread::scope(|scope| {
        let outcome = &mut outcome;
        scope.spawn(move || *outcome = read());
        take(rest, batches.into_iter().flatten())
    });
    outcome.map(|()| taken)
}

fn queue_keys(sql: &mut dyn Sql, ended_since: Timestamp) -> Result<Vec<i64>> {
    // A clock that was set back can make a later attempt end before an earlier one.
    let in_queue = "SELECT key FROM run INDEXED BY run_by_end WHERE ended >= ?1 AND (ended = 0x7fffffffffffffff OR
        NOT EXISTS (SELECT 1 FROM run AS later WHERE later.key > run.key AND later.key <= (run.key | 2147483647)))";
    Ok(search::latest(sql.numbers(in_queue, &[Value::Int(ended_since.0)])?.into_iter().map(RunKey)))
}

fn all_but_jobs(sql: &mut dyn Sql) -> Result<SavedState> {
    Ok(SavedState {
        jobs: Vec::new(),
        last_job: last_job(sql)?,
        steps: step::running(sql)?,
        accounts: book::edits(sql)?,
        consumption: records(sql, &CONSUMPTION)?,
        nodes: records(sql, &NODE)?,
        reservations: records(sql, &RESERVATION)?,
    })
}

/// The highest id that was ever given. `cluster` keeps it for when that job has been purged.
pub fn last_job(sql: &mut dyn Sql) -> Result<JobId> {
    let kept = sql.number("SELECT last_job FROM cluster", &[])?.unwrap_or(0);
    let last_run = sql.number("SELECT max(key) FROM run", &[])?.unwrap_or(0);
    Ok(JobId(kept as u32).max(RunKey(last_run).job()))
}

/// In the order in which they were first written.
fn records<T: DeserializeOwned>(sql: &mut dyn Sql, table: &Table) -> Result<Vec<T>> {
    sql.all(&format!("SELECT record FROM {} ORDER BY rowid", table.name), &[], |row| decode(row.bytes(0)?))
}
