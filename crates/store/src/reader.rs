//! Questions about history, on connections that never hold up a commit.

use itertools::Itertools;
use serde::Deserialize;
use sluice_model::{BlobId, HistoryFilter, Job, JobId, RunId, Step, Uid};
use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use crate::run::{self, RUNS_AT_ONCE, RunKey, RunReader};
use crate::sql::{Sql, Value};
use crate::{Result, blob, search, step};

/// Further questions wait for a connection. None is held while a caller is being answered.
const MOST_CONNECTIONS: usize = 16;
/// A search by name goes back this far in its owner's history.
const RUNS_SEARCHED_BY_NAME: i64 = 2000;

type Connect = dyn Fn() -> Result<Box<dyn Sql>> + Send + Sync;

struct Pool {
    connect: Box<Connect>,
    /// A place for each connection that is not in use, which is empty until one is needed.
    idle: Mutex<Vec<Option<Box<dyn Sql>>>>,
    returned: Condvar,
}

/// Makes readers. Cheap to clone.
#[derive(Clone)]
pub struct Readers(Arc<Pool>);

impl std::fmt::Debug for Readers {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Readers").finish_non_exhaustive()
    }
}

/// Gives its place back even if its user panics.
struct Loan<'a> {
    pool: &'a Pool,
    connection: Option<Box<dyn Sql>>,
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let connection = self.connection.take().and_then(|mut sql| sql.abandon().then_some(sql));
        self.pool.idle.lock().unwrap_or_else(PoisonError::into_inner).push(connection);
        self.pool.returned.notify_one();
    }
}

impl Readers {
    pub(crate) fn new(connect: impl Fn() -> Result<Box<dyn Sql>> + Send + Sync + 'static) -> Self {
        let idle = Mutex::new((0..MOST_CONNECTIONS).map(|_| None).collect());
        Readers(Arc::new(Pool { connect: Box::new(connect), idle, returned: Condvar::new() }))
    }

    pub fn open(&self) -> Result<Reader> {
        Ok(Reader(self.clone()))
    }

    /// For work that is one statement, or whose statements need not see the same state.
    pub(crate) fn lend<T>(&self, work: impl FnOnce(&mut dyn Sql) -> Result<T>) -> Result<T> {
        let pool = &*self.0;
        let idle = pool.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let idle = pool.returned.wait_while(idle, |idle| idle.is_empty());
        let mut loan = Loan { pool, connection: idle.unwrap_or_else(PoisonError::into_inner).pop().flatten() };
        let connection = loan.connection.take().map_or_else(&pool.connect, Ok)?;
        work(&mut **loan.connection.insert(connection))
    }

    pub(crate) fn snapshot<T>(&self, work: impl FnOnce(&mut dyn Sql) -> Result<T>) -> Result<T> {
        self.lend(|sql| sql.begin_reading().and_then(|()| work(sql)))
    }
}

/// Sees every commit that has returned.
pub struct Reader(Readers);

impl Reader {
    /// Calls `each` with the runs that match, by time of submission. Within a second plain jobs come first, then arrays.
    ///
    /// No snapshot is held during a call, so a slow caller does not keep the log from being folded back.
    pub fn history(&self, filter: &HistoryFilter, mut each: impl FnMut(Job) -> ControlFlow<()>) -> Result<()> {
        let keys = self.0.snapshot(|sql| search::candidates(sql, filter))?;
        let requeued = requeued_among(&keys);
        let mut runs = RunReader::default();
        for keys in keys.chunks(RUNS_AT_ONCE) {
            let jobs = self.0.snapshot(|sql| {
                let mut jobs = runs.read_all(sql, keys)?;
                jobs.retain(|job| filter.admits(job));
                let mut outdone = Vec::new();
                for run in jobs.iter().map(Job::run).filter(|run| !filter.every_run && requeued.contains(&run.job)) {
                    let later = search::later_attempts(sql, run.into())?;
                    outdone.extend(runs.read_all(sql, &later)?.iter().any(|job| filter.admits(job)).then_some(run));
                }
                jobs.retain(|job| !outdone.contains(&job.run()));
                Ok(jobs)
            })?;
            if jobs.into_iter().try_for_each(&mut each).is_break() {
                break;
            }
            runs.limit_memory();
        }
        Ok(())
    }

    /// The latest attempt of the job with this id, or of each record of the array with this id, by ascending id.
    pub fn latest(&self, id: JobId) -> Result<Vec<Job>> {
        self.0.snapshot(|sql| {
            let keys = search::latest(search::named(sql, &[id.into()])?.into_iter().map(|run| run.key));
            RunReader::default().read_all(sql, &keys)
        })
    }

    /// Calls `each` with the last `count` runs that have left the queue, in the order in which they did.
    pub fn last_ended(&self, count: u32, mut each: impl FnMut(Job)) -> Result<()> {
        let select =
            "SELECT key FROM run INDEXED BY run_by_end WHERE ended < 0x7fffffffffffffff ORDER BY ended DESC LIMIT ?1";
        let mut keys = self.0.lend(|sql| sql.numbers(select, &[Value::Int(count.into())]))?;
        keys.reverse();
        for keys in keys.chunks(RUNS_AT_ONCE) {
            self.0.snapshot(|sql| RunReader::default().read_all(sql, keys))?.into_iter().for_each(&mut each);
        }
        Ok(())
    }

    /// The latest attempt of the one record with this id.
    pub fn job(&self, id: JobId) -> Result<Option<Job>> {
        let (select, key) = ("SELECT max(key) FROM run WHERE key BETWEEN ?1 AND ?2", RunKey::first_of(id));
        self.0.snapshot(|sql| {
            let last = sql.number(select, &[key.0, key.last().0].map(Value::Int))?;
            Ok(RunReader::default().read_all(sql, last.as_slice())?.pop())
        })
    }

    /// At most `most` of the owner's recent runs with this name that have left the queue, the latest first.
    pub fn namesakes(&self, owner: Uid, name: &str, most: usize) -> Result<Vec<Job>> {
        /// A request, without decoding the rest.
        #[derive(Deserialize)]
        struct Named {
            #[serde(default)]
            name: String,
        }
        let select = "SELECT key, request FROM run WHERE uid = ?1 AND ended < 0x7fffffffffffffff
                      ORDER BY ended DESC, key DESC LIMIT ?2";
        self.0.snapshot(|sql| {
            let values = [owner.0.into(), RUNS_SEARCHED_BY_NAME].map(Value::Int);
            let runs = sql.all(select, &values, |row| Ok((row.int(0)?, row.int(1)?)))?;
            let mut names: HashMap<i64, Arc<Named>> = HashMap::new();
            run::fetch_parts(sql, &mut names, runs.iter().map(|&(_, request)| request), |named| named)?;
            let named = runs.iter().filter(|(_, request)| names.get(request).is_some_and(|known| known.name == name));
            RunReader::default().read_all(sql, &named.map(|&(key, _)| key).take(most).collect_vec())
        })
    }

    pub fn steps(&self, run: RunId) -> Result<Vec<Step>> {
        self.0.lend(|sql| step::of_run(sql, run))
    }

    /// Absent once it has been dropped.
    pub fn blob(&self, id: BlobId) -> Result<Option<Vec<u8>>> {
        self.0.lend(|sql| blob::read(sql, id))
    }
}

/// The jobs of which more than a first attempt is among `keys`.
fn requeued_among(keys: &[i64]) -> HashSet<JobId> {
    keys.iter().map(|&key| RunKey(key)).filter(|&key| key != RunKey::first_of(key.job())).map(RunKey::job).collect()
}
