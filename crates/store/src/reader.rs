//! Questions about history, on connections that never hold up a commit.

use itertools::Itertools;
use rusqlite::{Connection, OpenFlags, named_params};
use sluice_model::{BlobId, HistoryFilter, Job, JobId, Timestamp};
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;

use crate::run::{self, ATTEMPT_BITS, IS_LATEST, RunKey, RunReader};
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
    pub(crate) connection: Connection,
}

impl Reader {
    /// Calls `each` with the runs that match, by time of submission, then array, task and id.
    ///
    /// No snapshot is held during a call, so a slow caller does not keep the log from being folded back.
    pub fn history(&self, filter: &HistoryFilter, mut each: impl FnMut(Job) -> ControlFlow<()>) -> Result<()> {
        let mut runs = RunReader::new(&self.connection);
        for keys in self.search(filter)?.chunks(RUNS_AT_ONCE) {
            let snapshot = self.connection.unchecked_transaction()?;
            let jobs: Vec<Job> = keys.iter().map(|&key| runs.read(key)).try_collect()?;
            snapshot.commit()?;
            if jobs.into_iter().filter(|job| is_named(filter, job)).try_for_each(&mut each).is_break() {
                break;
            }
            runs.limit_memory();
        }
        Ok(())
    }

    fn search(&self, filter: &HistoryFilter) -> Result<Vec<RunKey>> {
        let candidates = if filter.jobs.is_empty() { KEYS_BY_END.to_owned() } else { keys_by_id() };
        let sql = format!(
            "SELECT key FROM ({candidates}) AS found CROSS JOIN run USING (key)
             WHERE found.ended >= :since AND found.submitted <= :until
                 AND (:users = '[]' OR found.uid IN (SELECT value FROM json_each(:users)))
                 AND (:every_run OR {IS_LATEST}) AND :ids NOT NULL
             ORDER BY run.submitted, coalesce(array_id, key >> {ATTEMPT_BITS}), task NULLS LAST, key"
        );
        let parameters = named_params! {
            ":ids": json_list(filter.jobs.iter().map(|job| job.id.0)),
            ":users": json_list(filter.users.iter().map(|user| user.0)),
            ":since": filter.since.map_or(i64::MIN, |since| since.0),
            ":until": filter.until.unwrap_or(Timestamp::NEVER).0,
            ":every_run": filter.every_run,
        };
        run::find(&self.connection, &sql, parameters)
    }

    /// The latest attempt of the job with this id, or of each record of the array with this id, by ascending id.
    pub fn latest(&self, id: JobId) -> Result<Vec<Job>> {
        let snapshot = self.connection.unchecked_transaction()?;
        let sql = format!("SELECT key FROM ({}) AS run WHERE {IS_LATEST}", keys_by_id());
        run::read_all(&snapshot, run::find(&snapshot, &sql, [json_list([id.0])])?)
    }

    /// Absent once it has been dropped.
    pub fn blob(&self, id: BlobId) -> Result<Option<Vec<u8>>> {
        blob::read(&self.connection, id)
    }
}

/// The runs of the jobs and arrays in `:ids`.
fn keys_by_id() -> String {
    format!(
        "SELECT run.key, ended, submitted, uid FROM json_each(:ids) CROSS JOIN run
             ON run.key BETWEEN value << {ATTEMPT_BITS} AND (value << {ATTEMPT_BITS}) | 0x7fffffff
         UNION
         SELECT run.key, ended, submitted, uid FROM json_each(:ids) CROSS JOIN run ON array_id = value"
    )
}

fn is_named(filter: &HistoryFilter, job: &Job) -> bool {
    filter.jobs.is_empty()
        || filter.jobs.iter().any(|wanted| match (&wanted.tasks, &job.array) {
            (None, _) => wanted.id == job.id || wanted.id == job.array_id(),
            (Some(tasks), Some(array)) => wanted.id == array.id && array.tasks.among(tasks).is_some(),
            (Some(_), None) => false,
        })
}

fn json_list(numbers: impl IntoIterator<Item = u32>) -> String {
    format!("[{}]", numbers.into_iter().format(","))
}
