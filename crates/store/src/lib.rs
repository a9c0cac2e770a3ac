//! Durable state and job history.
//!
//! One thread owns the [`Store`] and commits; any number of others ask questions through a [`Reader`], and a
//! [`Janitor`] removes what is old. What they do is written once, against `sql::Sql`.

mod blob;
mod book;
mod encoding;
mod error;
mod janitor;
mod load;
mod reader;
mod run;
mod search;
mod shelf;
mod sql;
mod sqlite;
mod step;
mod tables;
mod writer;

pub use blob::Blob;
pub use error::{Error, Result};
pub use janitor::Janitor;
pub use reader::{Reader, Readers};
pub use writer::Store;

#[cfg(test)]
mod tests;
