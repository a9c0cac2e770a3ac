//! The one connection that changes the store.

use rusqlite::{Connection, Transaction, TransactionBehavior};
use serde::de::DeserializeOwned;
use sluice_model::{Epoch, Job, JobId, RunId, SavedState, Timestamp, Write};
use std::collections::BTreeMap;
use std::path::Path;

use crate::encoding::{SparseEncoder, decode, encode};
use crate::folder::{self, Claim};
use crate::run::{self, IS_LATEST, RunWriter};
use crate::{Blob, Error, Readers, Result, blob, book, format};

pub struct Store {
    connection: Connection,
    encoder: SparseEncoder<Job>,
    epoch: Epoch,
    // Last, so that the lock outlives the connection.
    claim: Claim,
}

impl Store {
    /// Creates or upgrades the database in `dir`, and begins a new epoch.
    pub fn open(dir: &Path) -> Result<Store> {
        let claim = folder::claim(dir)?;
        let mut connection =
            connect(&claim.database).map_err(|cause| Error::Unreadable { path: claim.database.clone(), cause })?;
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        format::migrate(&transaction)?;
        // Never behind the clock, so that nodes also accept a controller whose state was wiped.
        let raise = "UPDATE cluster SET epoch = max(epoch + 1, unixepoch()) RETURNING epoch";
        let epoch = transaction.query_row(raise, [], |row| row.get(0))?;
        transaction.commit()?;
        Ok(Store { connection, encoder: SparseEncoder::new()?, epoch: Epoch(epoch), claim })
    }

    pub fn epoch(&self) -> Epoch {
        self.epoch
    }

    pub fn readers(&self) -> Readers {
        Readers::of(&self.claim.database)
    }

    /// Writes everything or nothing, with one sync, and returns once it is on disk.
    ///
    /// A job's script and environment must be among `blobs`, unless a job that is still in the queue has them too.
    pub fn commit(&mut self, writes: &[Write], blobs: &[Blob]) -> Result<()> {
        let transaction = begin(&mut self.connection, self.epoch)?;
        for blob in blobs {
            blob::write(&transaction, blob)?;
        }
        let mut jobs: BTreeMap<RunId, &Job> = BTreeMap::new();
        for write in writes {
            match write {
                Write::Job(job) => _ = jobs.insert(job.run(), job),
                Write::Step(step) => crate::step::write(&transaction, step)?,
                Write::Account(edit) => book::write(&transaction, edit)?,
                Write::Consumption(used) => book::write_consumption(&transaction, used)?,
                Write::Node(node) => put_named(&transaction, "node", &node.name, encode(node)?)?,
                Write::Reservation(kept) => put_named(&transaction, "reservation", &kept.name, encode(kept)?)?,
                Write::DeleteReservation(name) => {
                    transaction.execute("DELETE FROM reservation WHERE name = ?", [name])?;
                }
            }
        }
        write_jobs(&transaction, &self.encoder, &jobs)?;
        Ok(transaction.commit()?)
    }

    /// The live jobs, those that ended at `ended_since` or later, and all else that a controller starts from.
    pub fn load(&self, ended_since: Timestamp) -> Result<SavedState> {
        let snapshot = self.connection.unchecked_transaction()?;
        let search = format!("SELECT key FROM run INDEXED BY run_by_end WHERE ended >= ? AND {IS_LATEST}");
        Ok(SavedState {
            jobs: run::read_all(&snapshot, run::find(&snapshot, &search, [ended_since.0])?)?,
            last_job: JobId(snapshot.query_row("SELECT last_job FROM cluster", [], |row| row.get(0))?),
            steps: crate::step::running(&snapshot)?,
            accounts: book::edits(&snapshot)?,
            consumption: all_named(&snapshot, "consumption")?,
            nodes: all_named(&snapshot, "node")?,
            reservations: all_named(&snapshot, "reservation")?,
        })
    }

    /// Removes the scripts and environments that only jobs which ended before `ended_before` have, and says how many.
    pub fn drop_unused_blobs(&mut self, ended_before: Timestamp) -> Result<usize> {
        let transaction = begin(&mut self.connection, self.epoch)?;
        let dropped = blob::drop_unused(&transaction, ended_before)?;
        transaction.commit()?;
        Ok(dropped)
    }
}

fn connect(database: &Path) -> rusqlite::Result<Connection> {
    let connection = Connection::open(database)?;
    connection.execute_batch(
        "PRAGMA journal_mode = WAL;
         PRAGMA synchronous = FULL;
         PRAGMA journal_size_limit = 16777216;",
    )?;
    connection.set_prepared_statement_cache_capacity(32);
    Ok(connection)
}

fn begin(connection: &mut Connection, epoch: Epoch) -> Result<Transaction<'_>> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let current = transaction.prepare_cached("SELECT epoch FROM cluster")?.query_row([], |row| row.get(0))?;
    if Epoch(current) == epoch { Ok(transaction) } else { Err(Error::Superseded(epoch)) }
}

fn write_jobs(transaction: &Transaction, encoder: &SparseEncoder<Job>, jobs: &BTreeMap<RunId, &Job>) -> Result<()> {
    let mut runs = RunWriter::new(transaction, encoder);
    for job in jobs.values() {
        runs.write(job)?;
    }
    let last_job = jobs.keys().next_back().map_or(0, |run| run.job.0);
    let stays = jobs.values().filter_map(|job| Some(run::left_queue(job)?.since(job.submitted).0));
    transaction
        .prepare_cached("UPDATE cluster SET last_job = max(last_job, ?), longest_stay = max(longest_stay, ?)")?
        .execute((last_job, stays.max().unwrap_or(0)))?;
    Ok(())
}

fn put_named(transaction: &Transaction, table: &'static str, name: &str, record: Vec<u8>) -> Result<()> {
    let upsert = format!("INSERT INTO {table} VALUES (?1, ?2) ON CONFLICT DO UPDATE SET record = ?2");
    transaction.prepare_cached(&upsert)?.execute((name, record))?;
    Ok(())
}

/// In the order in which they were first written.
fn all_named<T: DeserializeOwned>(connection: &Connection, table: &'static str) -> Result<Vec<T>> {
    let mut select = connection.prepare(&format!("SELECT record FROM {table} ORDER BY rowid"))?;
    select.query_and_then([], |row| decode(&row.get::<_, Vec<u8>>(0)?))?.collect()
}
