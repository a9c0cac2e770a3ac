//! The one connection that changes the store.

use itertools::Itertools;
use sluice_model::{BlobId, Epoch, Job, NodeRecord, RunId, SavedState, Step, StepRef, Timestamp, Write};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::encoding::encode;
use crate::run::RunWriter;
use crate::sql::{Sql, Value};
use crate::sqlite::{self, Claim, Sqlite};
use crate::tables::{NODE, RESERVATION};
use crate::{Blob, Janitor, Lease, Readers, Result, Server, blob, book, load, step};

pub struct Store {
    // Before the writer, which folds the log back only if it is the last to close.
    readers: Readers,
    janitor: Janitor,
    pub(crate) writer: SharedWriter,
    epoch: Epoch,
    // Last, so that it outlives the connection.
    right: SoleRight,
}

/// Why nobody else writes.
enum SoleRight {
    Lock { _claim: Claim },
    Lease(Lease),
}

impl Store {
    /// Creates or upgrades the SQLite database in `dir`, and begins a new epoch.
    pub fn open(dir: &Path) -> Result<Store> {
        let claim = sqlite::claim(dir)?;
        let (sql, epoch) = Sqlite::lead(&claim)?;
        let database = claim.database.clone();
        let readers = Readers::new(move || Ok(Box::new(Sqlite::read_only(&database)?)));
        Store::new(Box::new(sql), epoch, readers, SoleRight::Lock { _claim: claim })
    }

    pub(crate) fn leading(server: &Server, lease: Lease) -> Result<Store> {
        let (mut sql, server) = (server.connect()?, server.clone());
        sql.migrate(lease.epoch)?;
        let readers = Readers::new(move || Ok(Box::new(server.connect()?)));
        Store::new(Box::new(sql), lease.epoch, readers, SoleRight::Lease(lease))
    }

    fn new(mut sql: Box<dyn Sql>, epoch: Epoch, readers: Readers, right: SoleRight) -> Result<Store> {
        let runs = RunWriter::open(&mut *sql)?;
        let writer = SharedWriter(Arc::new(Mutex::new(Writer { sql, epoch, runs })));
        Ok(Store { janitor: Janitor::new(writer.clone(), readers.clone()), readers, writer, epoch, right })
    }

    /// A store in a file has none, since nobody can take it over.
    pub fn lease(&self) -> Option<Lease> {
        match &self.right {
            SoleRight::Lock { .. } => None,
            SoleRight::Lease(lease) => Some(lease.clone()),
        }
    }

    pub fn epoch(&self) -> Epoch {
        self.epoch
    }

    pub fn readers(&self) -> Readers {
        self.readers.clone()
    }

    pub fn janitor(&self) -> Janitor {
        self.janitor.clone()
    }

    /// Writes everything or nothing, with one sync, and returns once it is on disk.
    ///
    /// A job's script and environment must be among `blobs`, unless a job that is still in the queue has them too.
    pub fn commit(&mut self, writes: &[Write], blobs: &[Blob]) -> Result<()> {
        self.writer.lock().transact(|sql, runs| {
            for blob in blobs {
                runs.blobs.keep(sql, &blob.id().0, blob.bytes())?;
            }
            write_all(sql, runs, writes)
        })
    }

    /// As `Reader::blob`, but it never waits behind other people's questions.
    pub fn blob(&self, id: BlobId) -> Result<Option<Vec<u8>>> {
        blob::read(&mut *self.writer.lock().sql, id)
    }

    /// The live jobs, those that ended at `ended_since` or later, and all else that a controller starts from.
    pub fn load(&self, ended_since: Timestamp) -> Result<SavedState> {
        self.readers.snapshot(|sql| load::state(sql, ended_since))
    }

    /// The same, but `take` is given the jobs apart from the rest, and as they are read. What it has made of them is
    /// dropped if they could not all be read.
    pub fn load_gradually<T>(
        &self,
        ended_since: Timestamp,
        take: impl FnOnce(SavedState, load::Jobs) -> T,
    ) -> Result<T> {
        self.readers.snapshot(|sql| load::gradually(sql, ended_since, take))
    }

    pub fn drop_unused_blobs(&mut self, ended_before: Timestamp) -> Result<usize> {
        self.janitor.drop_unused_blobs(ended_before)
    }
}

/// The janitor takes turns with the store's owner.
#[derive(Clone)]
pub(crate) struct SharedWriter(Arc<Mutex<Writer>>);

impl SharedWriter {
    pub fn lock(&self) -> MutexGuard<'_, Writer> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) struct Writer {
    sql: Box<dyn Sql>,
    epoch: Epoch,
    pub runs: RunWriter,
}

impl Writer {
    pub fn transact<T>(&mut self, work: impl FnOnce(&mut dyn Sql, &mut RunWriter) -> Result<T>) -> Result<T> {
        let Writer { sql, epoch, runs } = self;
        let done = sql.begin_writing(*epoch).and_then(|()| work(&mut **sql, runs));
        done.and_then(|done| sql.commit().map(|()| done)).inspect_err(|_| {
            sql.abandon();
            runs.parts.forget();
            runs.blobs.forget();
        })
    }
}

/// Of a record that changed several times only the last state is written.
fn write_all(sql: &mut dyn Sql, runs: &mut RunWriter, writes: &[Write]) -> Result<()> {
    let mut jobs: BTreeMap<RunId, &Job> = BTreeMap::new();
    let mut steps: BTreeMap<StepRef, &Step> = BTreeMap::new();
    let mut nodes: BTreeMap<&str, &NodeRecord> = BTreeMap::new();
    for write in writes {
        match write {
            Write::Job(job) => _ = jobs.insert(job.run(), job),
            Write::Step(step) => _ = steps.insert(step.id, step),
            Write::Node(node) => _ = nodes.insert(&node.name, node),
            Write::Account(edit) => book::write(sql, edit)?,
            Write::Consumption(used) => book::write_consumption(sql, used)?,
            Write::Reservation(kept) => {
                sql.put(&RESERVATION, &[Value::Text(&kept.name), Value::Bytes(&encode(kept)?)])?
            }
            Write::DeleteReservation(name) => {
                sql.execute("DELETE FROM reservation WHERE name = ?1", &[Value::Text(name)])?;
            }
        }
    }
    let records: Vec<_> = nodes.values().map(encode).try_collect()?;
    let rows = nodes.keys().zip(&records).flat_map(|(name, record)| [Value::Text(name), Value::Bytes(record)]);
    sql.put(&NODE, &rows.collect_vec())?;
    step::write(sql, steps.into_values())?;
    runs.write(sql, &jobs.into_values().collect_vec())
}
