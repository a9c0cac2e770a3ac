//! Durable state and job history, in a SQLite file or in PostgreSQL.
//!
//! One thread owns the [`Store`] and commits; any number of others ask questions through a [`Reader`], and a
//! [`Janitor`] removes what is old. What they do is written once, against `sql::Sql`.

mod blob;
mod book;
mod encoding;
mod error;
mod janitor;
mod load;
mod postgres;
mod reader;
mod run;
mod search;
mod shelf;
mod sql;
mod sqlite;
mod step;
mod tables;
mod transfer;
mod writer;

pub use crate::postgres::{Candidate, Lease, Server, Standing};
pub use blob::Blob;
pub use error::{Error, Result};
pub use janitor::Janitor;
pub use reader::{Reader, Readers};
pub use sqlite::database_in;
pub use transfer::{Source, back_up, move_to_postgres};
pub use writer::Store;

/// What this release writes. Both kinds of database count alike.
const FORMAT: usize = 3;

#[cfg(test)]
mod tests;
