//! Scripts and environments, stored once each under their hash.

use rusqlite::{Connection, OptionalExtension, Transaction};
use sluice_model::{BlobId, Timestamp};

use crate::Result;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blob {
    id: BlobId,
    bytes: Vec<u8>,
}

impl Blob {
    /// Hashes on the caller's thread, to keep that work away from commits.
    pub fn new(bytes: impl Into<Vec<u8>>) -> Blob {
        let bytes = bytes.into();
        Blob { id: BlobId(sha256(&bytes)), bytes }
    }

    pub fn id(&self) -> BlobId {
        self.id
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}

pub fn sha256(bytes: &[u8]) -> [u8; 32] {
    let mut hash = [0; 32];
    hash.copy_from_slice(ring::digest::digest(&ring::digest::SHA256, bytes).as_ref());
    hash
}

pub fn write(transaction: &Transaction, blob: &Blob) -> Result<()> {
    let mut name = transaction.prepare_cached("INSERT OR IGNORE INTO blob (hash, users) VALUES (?, 0)")?;
    if name.execute([blob.id.0])? > 0 {
        transaction.prepare_cached("INSERT INTO blob_body VALUES (last_insert_rowid(), ?)")?.execute([&blob.bytes])?;
    }
    Ok(())
}

pub fn read(connection: &Connection, id: BlobId) -> Result<Option<Vec<u8>>> {
    let mut body = connection.prepare_cached("SELECT body FROM blob JOIN blob_body USING (id) WHERE hash = ?")?;
    Ok(body.query_row([id.0], |row| row.get(0)).optional()?)
}

/// Looks only at the runs that ended since the last call. The triggers on `run` do the counting up.
pub fn drop_unused(transaction: &Transaction, ended_before: Timestamp) -> Result<usize> {
    transaction.execute(
        "WITH gone AS (SELECT key, script, environment FROM run
                       WHERE ended >= (SELECT blobs_needed_since FROM cluster) AND ended < ?),
              uses (key, id) AS (SELECT key, script FROM gone UNION SELECT key, environment FROM gone)
         UPDATE blob SET users = users - lost.count
         FROM (SELECT id, count(*) AS count FROM uses GROUP BY id) AS lost WHERE blob.id = lost.id",
        [ended_before.0],
    )?;
    transaction.execute("UPDATE cluster SET blobs_needed_since = max(blobs_needed_since, ?)", [ended_before.0])?;
    transaction.execute("DELETE FROM blob_body WHERE id IN (SELECT id FROM blob WHERE users = 0)", [])?;
    Ok(transaction.execute("DELETE FROM blob WHERE users = 0", [])?)
}
