//! Questions about history, on connections that never hold up a commit.

use itertools::Itertools;
use rusqlite::{Connection, OpenFlags, named_params};
use sluice_model::{BlobId, HistoryFilter, Job, JobId, JobRef, RunId, Step, Uid};
use std::collections::HashMap;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use crate::run::{self, IS_LATEST, RunKey, RunReader};
use crate::{Error, Result, blob};

/// How many runs are read under one snapshot.
const RUNS_AT_ONCE: usize = 256;

/// The runs that ended inside the window or after it, or are live. Such a run was submitted before the window's end,
/// so it cannot have ended later than the longest stay after that.
const KEYS_BY_END: &str = "
    SELECT key, ended, submitted, uid FROM run
    WHERE ended BETWEEN :since AND (SELECT min(:until + longest_stay, 0x7ffffffffffffffe) FROM cluster)
    UNION ALL
    SELECT key, ended, submitted, uid FROM run WHERE ended = 0x7fffffffffffffff";

/// The runs of the jobs, arrays and tasks in a `job_list`.
const KEYS_BY_ID: &str = "
    WITH wanted (id, first, last) AS MATERIALIZED (SELECT value ->> 0, value ->> 1, value ->> 2 FROM json_each(:jobs))
    SELECT key, ended, submitted, uid FROM wanted CROSS JOIN run
        ON first IS NULL AND key BETWEEN id << 31 AND (id << 31) | 0x7fffffff
    UNION
    SELECT key, ended, submitted, uid FROM wanted CROSS JOIN run ON first IS NULL AND array_id = id
    UNION
    SELECT key, ended, submitted, uid FROM wanted CROSS JOIN run ON array_id = id AND task BETWEEN first AND last";

/// A search by name goes back this far in its owner's history.
const RUNS_SEARCHED_BY_NAME: u32 = 2000;

/// The runs of one user that have left the queue, the latest first.
const LATEST_OF_OWNER: &str = "
    SELECT key, request FROM run WHERE uid = ? AND ended < 0x7fffffffffffffff ORDER BY ended DESC, key DESC LIMIT ?";

/// Makes readers. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Readers {
    database: Arc<Path>,
}

impl Readers {
    pub(crate) fn of(database: &Path) -> Self {
        Readers { database: database.into() }
    }

    pub fn open(&self) -> Result<Reader> {
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        match Connection::open_with_flags(&self.database, flags) {
            Ok(connection) => Ok(Reader { connection }),
            Err(cause) => Err(Error::Unreadable { path: self.database.to_path_buf(), cause }),
        }
    }
}

/// Sees every commit that has returned.
pub struct Reader {
    connection: Connection,
}

impl Reader {
    /// Calls `each` with the runs that match, by time of submission. Within a second plain jobs come first, then arrays.
    ///
    /// No snapshot is held during a call, so a slow caller does not keep the log from being folded back.
    pub fn history(&self, filter: &HistoryFilter, mut each: impl FnMut(Job) -> ControlFlow<()>) -> Result<()> {
        let mut runs = RunReader::new(&self.connection);
        for keys in self.search(filter)?.chunks(RUNS_AT_ONCE) {
            let snapshot = self.connection.unchecked_transaction()?;
            let mut jobs = Vec::new();
            for &key in keys {
                let job = runs.read(key)?;
                if filter.admits(&job) && (filter.every_run || !self.admits_later_run(filter, key, &mut runs)?) {
                    jobs.push(job);
                }
            }
            snapshot.commit()?;
            if jobs.into_iter().try_for_each(&mut each).is_break() {
                break;
            }
            runs.limit_memory();
        }
        Ok(())
    }

    /// Every run that the filter admits, and few others.
    fn search(&self, filter: &HistoryFilter) -> Result<Vec<RunKey>> {
        let sql = search_among(if filter.jobs.is_empty() { KEYS_BY_END } else { KEYS_BY_ID });
        let parameters = named_params! {
            ":jobs": job_list(&filter.jobs),
            ":users": format!("[{}]", filter.users.iter().format(",")),
            ":since": filter.since.0,
            ":until": filter.until.0,
        };
        run::find(&self.connection, &sql, parameters)
    }

    fn admits_later_run(&self, filter: &HistoryFilter, key: RunKey, runs: &mut RunReader) -> Result<bool> {
        let sql = "SELECT key FROM run WHERE key > ?1 AND key <= ?1 | 0x7fffffff";
        let later = run::find(&self.connection, sql, [key.0])?.into_iter().map(|later| runs.read(later));
        later.process_results(|mut later| later.any(|job| filter.admits(&job)))
    }

    /// The latest attempt of the job with this id, or of each record of the array with this id, by ascending id.
    pub fn latest(&self, id: JobId) -> Result<Vec<Job>> {
        let snapshot = self.connection.unchecked_transaction()?;
        let sql = format!("SELECT key FROM ({KEYS_BY_ID}) AS run WHERE {IS_LATEST}");
        run::read_all(&snapshot, run::find(&snapshot, &sql, [job_list(&[id.into()])])?)
    }

    /// Calls `each` with the last `count` runs that have left the queue, in the order in which they did.
    pub fn last_ended(&self, count: u32, mut each: impl FnMut(Job)) -> Result<()> {
        let snapshot = self.connection.unchecked_transaction()?;
        let sql = "SELECT key FROM run INDEXED BY run_by_end WHERE ended < 0x7fffffffffffffff
                   ORDER BY ended DESC LIMIT ?";
        let mut runs = RunReader::new(&snapshot);
        for key in run::find(&snapshot, sql, [count])?.into_iter().rev() {
            each(runs.read(key)?);
            runs.limit_memory();
        }
        Ok(())
    }

    /// The latest attempt of the one record with this id.
    pub fn job(&self, id: JobId) -> Result<Option<Job>> {
        let sql =
            "SELECT key FROM run WHERE key BETWEEN ?1 << 31 AND (?1 << 31) | 0x7fffffff ORDER BY key DESC LIMIT 1";
        Ok(run::read_all(&self.connection, run::find(&self.connection, sql, [id.0])?)?.pop())
    }

    /// At most `most` of the owner's recent runs with this name that have left the queue, the latest first.
    pub fn namesakes(&self, owner: Uid, name: &str, most: usize) -> Result<Vec<Job>> {
        let snapshot = self.connection.unchecked_transaction()?;
        let mut search = snapshot.prepare_cached(LATEST_OF_OWNER)?;
        let mut rows = search.query((owner.0, RUNS_SEARCHED_BY_NAME))?;
        let (mut runs, mut found) = (RunReader::new(&snapshot), Vec::new());
        let mut has_name: HashMap<i64, bool> = HashMap::new();
        while found.len() < most
            && let Some(row) = rows.next()?
        {
            let (key, request) = (RunKey(row.get(0)?), row.get(1)?);
            let matches = match has_name.get(&request) {
                Some(&known) => known,
                None => run::request_name(&snapshot, request)? == name,
            };
            has_name.insert(request, matches);
            if matches {
                found.push(runs.read(key)?);
            }
        }
        Ok(found)
    }

    pub fn steps(&self, run: RunId) -> Result<Vec<Step>> {
        crate::step::of_run(&self.connection, run)
    }

    /// Absent once it has been dropped.
    pub fn blob(&self, id: BlobId) -> Result<Option<Vec<u8>>> {
        blob::read(&self.connection, id)
    }
}

fn search_among(candidates: &str) -> String {
    // `:jobs` is named once more so that both kinds of search take the same parameters.
    format!(
        "SELECT key FROM ({candidates}) AS found CROSS JOIN run USING (key)
         WHERE found.ended >= :since AND found.submitted <= :until AND :jobs NOT NULL
             AND (:users = '[]' OR found.uid IN (SELECT value FROM json_each(:users)))
         ORDER BY run.submitted, array_id NULLS FIRST, task NULLS LAST, key"
    )
}

/// As JSON: `[id]` for a job or a whole array, `[id, first, last]` for tasks.
fn job_list(jobs: &[JobRef]) -> String {
    let entries = jobs.iter().map(|job| match job.tasks.as_ref().and_then(|tasks| tasks.first().zip(tasks.last())) {
        Some((first, last)) => format!("[{},{first},{last}]", job.id),
        None => format!("[{}]", job.id),
    });
    format!("[{}]", entries.format(","))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_search_scans_the_whole_history() {
        let dir = tempfile::tempdir().unwrap();
        let store = crate::Store::open(dir.path()).unwrap();
        let reader = store.readers().open().unwrap();
        for candidates in [KEYS_BY_END, KEYS_BY_ID] {
            let mut explain =
                reader.connection.prepare(&format!("EXPLAIN QUERY PLAN {}", search_among(candidates))).unwrap();
            let plan: Vec<String> = explain.raw_query().mapped(|row| row.get("detail")).try_collect().unwrap();
            let mut on_runs = plan.iter().filter(|step| step.contains(" run ") || step.ends_with(" run")).peekable();
            assert!(on_runs.peek().is_some() && on_runs.all(|step| step.starts_with("SEARCH")), "{plan:#?}");
        }
    }
}
