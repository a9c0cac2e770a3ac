//! What a controller starts from.

use serde::de::DeserializeOwned;
use sluice_model::{JobId, SavedState, Timestamp};

use crate::encoding::decode;
use crate::run::{RunKey, RunReader};
use crate::sql::{Sql, Value};
use crate::tables::{CONSUMPTION, NODE, RESERVATION, Table};
use crate::{Result, book, search, step};

pub fn state(sql: &mut dyn Sql, ended_since: Timestamp) -> Result<SavedState> {
    // A clock that was set back can make a later attempt end before an earlier one.
    let in_queue = "SELECT key FROM run INDEXED BY run_by_end WHERE ended >= ?1 AND (ended = 0x7fffffffffffffff OR
        NOT EXISTS (SELECT 1 FROM run AS later WHERE later.key > run.key AND later.key <= (run.key | 2147483647)))";
    let keys = search::latest(sql.numbers(in_queue, &[Value::Int(ended_since.0)])?.into_iter().map(RunKey));
    Ok(SavedState {
        jobs: RunReader::default().read_all(sql, &keys)?,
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
