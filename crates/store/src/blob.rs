//! Scripts and environments, stored once each under their hash.

use sluice_model::BlobId;

use crate::Result;
use crate::sql::{Sql, Value};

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

pub fn read(sql: &mut dyn Sql, id: BlobId) -> Result<Option<Vec<u8>>> {
    let select = "SELECT record FROM blob WHERE hash = ?1";
    Ok(sql.all(select, &[Value::Bytes(&id.0)], |row| Ok(row.bytes(0)?.to_vec()))?.pop())
}
