//! Removes what is old or unused. It searches on a reader's connection, and deletes in small transactions with
//! pauses between them, so that a commit waits for one of those at most.

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use sluice_model::Timestamp;
use std::collections::HashSet;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use crate::run::RunWriter;
use crate::shelf::Shelf;
use crate::sql::{Row, Sql, Value};
use crate::writer::SharedWriter;
use crate::{Readers, Result, load};

const DELETED_AT_ONCE: usize = 128;
/// Under one snapshot. While it is open, SQLite's log can only grow.
const SEARCHED_AT_ONCE: i64 = if cfg!(test) { 200 } else { 20_000 };

/// Cheap to clone.
#[derive(Clone)]
pub struct Janitor {
    writer: SharedWriter,
    readers: Readers,
    /// A shelf follows one sweep at a time.
    sweeping: Arc<Mutex<()>>,
}

impl Janitor {
    pub(crate) fn new(writer: SharedWriter, readers: Readers) -> Self {
        Janitor { writer, readers, sweeping: Arc::default() }
    }

    /// Removes the runs that ended before the time, the oldest first, with their steps, and says how many. It stops
    /// early once `progress` breaks. An array that is still in the queue keeps its tasks, since dependencies on it
    /// need them.
    pub fn purge_runs(&self, ended_before: Timestamp, mut progress: impl FnMut() -> ControlFlow<()>) -> Result<usize> {
        let select = "SELECT ended, key, array_id FROM run INDEXED BY run_by_end WHERE ended BETWEEN ?1 AND ?2";
        let (mut purged, mut arrays) = (0, None);
        let mut pages = self.pages("run INDEXED BY run_by_end", "ended", i64::MIN, ended_before.0.saturating_sub(1));
        while let Some(runs) = pages.next(select, |row| Ok((row.int(1)?, row.optional(2))))? {
            let live = match &mut arrays {
                Some(arrays) => arrays,
                None => arrays.insert(self.live_arrays()?),
            };
            let runs = runs.into_iter().filter(|(_, array)| array.is_none_or(|array| !live.contains(&array)));
            for keys in runs.map(|(key, _)| key).collect_vec().chunks(DELETED_AT_ONCE) {
                purged += self.take_turn(|sql, _| {
                    let last_job = Value::Int(load::last_job(sql)?.0.into());
                    sql.execute("UPDATE cluster SET last_job = ?1", &[last_job])?;
                    delete_steps(sql, keys)?;
                    sql.execute("DELETE FROM run WHERE key IN (SELECT value FROM json_each(?1))", &[Value::List(keys)])
                })?;
                if progress().is_break() {
                    return Ok(purged);
                }
            }
        }
        Ok(purged)
    }

    fn live_arrays(&self) -> Result<HashSet<i64>> {
        let select = "SELECT DISTINCT array_id FROM run INDEXED BY run_by_end
                      WHERE ended = 0x7fffffffffffffff AND array_id IS NOT NULL";
        Ok(self.readers.lend(|sql| sql.numbers(select, &[]))?.into_iter().collect())
    }

    /// As `purge_runs`, but the runs themselves stay, and it is steps that are counted.
    pub fn purge_steps(&self, ended_before: Timestamp, mut progress: impl FnMut() -> ControlFlow<()>) -> Result<usize> {
        let select = "SELECT key, ended FROM step CROSS JOIN run WHERE key = step.run AND step.run BETWEEN ?1 AND ?2";
        let (mut purged, mut pages) = (0, self.pages("step", "run", i64::MIN, i64::MAX));
        while let Some(steps) = pages.next(select, |row| Ok((row.int(0)?, row.int(1)?)))? {
            let runs = steps.into_iter().filter(|&(_, ended)| ended < ended_before.0).map(|(key, _)| key);
            for keys in runs.collect_vec().chunks(DELETED_AT_ONCE) {
                purged += self.take_turn(|sql, _| delete_steps(sql, keys))?;
                if progress().is_break() {
                    return Ok(purged);
                }
            }
        }
        Ok(purged)
    }

    /// Removes the scripts and environments that only jobs which ended before `ended_before` have, and says how many.
    /// It reads every run that has not.
    pub fn drop_unused_blobs(&self, ended_before: Timestamp) -> Result<usize> {
        // The runs in the queue are one page, since they all end at the same time.
        let pages = self.pages("run INDEXED BY run_by_end", "ended", ended_before.0, i64::MAX);
        let select = "SELECT DISTINCT script, environment FROM run INDEXED BY run_by_end WHERE ended BETWEEN ?1 AND ?2";
        self.sweep(|runs| &mut runs.blobs, pages, select)
    }

    /// Removes the requests and other parts that purged runs have left behind, and says how many. It reads every run.
    pub fn drop_unused_parts(&self) -> Result<usize> {
        let select = "SELECT owner, request, needs FROM run WHERE key BETWEEN ?1 AND ?2";
        self.sweep(|runs| &mut runs.parts, self.pages("run", "key", i64::MIN, i64::MAX), select)
    }

    /// `select` gives the ids that are in use.
    fn sweep(&self, shelf: fn(&mut RunWriter) -> &mut Shelf, mut users: Pages, select: &str) -> Result<usize> {
        let _alone = self.sweeping.lock().unwrap_or_else(PoisonError::into_inner);
        shelf(&mut self.writer.lock().runs).begin_sweep();
        let table = shelf(&mut self.writer.lock().runs).table.name;
        let mut sweep = || {
            let mut used = FixedBitSet::new();
            let mut mark = |row: Row| {
                (0..row.0.len())
                    .filter_map(|column| row.optional(column))
                    .for_each(|id| used.grow_and_insert(id as usize));
                Ok(())
            };
            while users.visit(select, &mut mark)? {}
            let (mut removed, mut stock) = (0, self.pages(table, "id", i64::MIN, i64::MAX));
            let select = format!("SELECT id FROM {table} WHERE id BETWEEN ?1 AND ?2");
            while let Some(mut ids) = stock.next(&select, |row| row.int(0))? {
                ids.retain(|&id| !used.contains(id as usize));
                for ids in ids.chunks(DELETED_AT_ONCE) {
                    removed += self.take_turn(|sql, runs| shelf(runs).remove(sql, ids))?;
                }
            }
            Ok(removed)
        };
        let removed = sweep();
        shelf(&mut self.writer.lock().runs).end_sweep();
        removed
    }

    /// Leaves the writer to others for as long as it has held it.
    fn take_turn<T>(&self, work: impl FnOnce(&mut dyn Sql, &mut RunWriter) -> Result<T>) -> Result<T> {
        let mut writer = self.writer.lock();
        let began = Instant::now();
        let done = writer.transact(work);
        drop(writer);
        std::thread::sleep(began.elapsed());
        done
    }

    fn pages(&self, source: &str, column: &str, first: i64, last: i64) -> Pages<'_> {
        let boundary = format!(
            "SELECT {column} FROM {source} WHERE {column} BETWEEN ?1 AND ?2
             ORDER BY {column} LIMIT 1 OFFSET {SEARCHED_AT_ONCE}"
        );
        Pages { readers: &self.readers, boundary, first: Some(first), last }
    }
}

fn delete_steps(sql: &mut dyn Sql, runs: &[i64]) -> Result<usize> {
    sql.execute("DELETE FROM step WHERE run IN (SELECT value FROM json_each(?1))", &[Value::List(runs)])
}

/// Goes through a range of an indexed column in pieces. Rows that agree in it are in the same piece.
struct Pages<'a> {
    readers: &'a Readers,
    boundary: String,
    first: Option<i64>,
    last: i64,
}

impl Pages<'_> {
    /// `select` takes the first and the last value of a piece. Says whether there was one.
    fn visit(&mut self, select: &str, each: &mut dyn FnMut(Row) -> Result<()>) -> Result<bool> {
        let Some(first) = self.first else { return Ok(false) };
        self.readers.snapshot(|sql| {
            let last = sql.number(&self.boundary, &[first, self.last].map(Value::Int))?.unwrap_or(self.last);
            self.first = (last < self.last).then(|| last + 1);
            sql.query(select, &[first, last].map(Value::Int), each).map(|()| true)
        })
    }

    fn next<T>(&mut self, select: &str, read: impl Fn(Row) -> Result<T>) -> Result<Option<Vec<T>>> {
        let mut items = Vec::new();
        Ok(self.visit(select, &mut |row| read(row).map(|item| items.push(item)))?.then_some(items))
    }
}
