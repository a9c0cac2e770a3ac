//! Durable state and job history, in one SQLite file.
//!
//! One thread owns the [`Store`] and commits; any number of others ask questions through a [`Reader`] each.

mod blob;
mod book;
mod encoding;
mod error;
mod folder;
mod format;
mod reader;
mod run;
mod step;
mod writer;

pub use blob::Blob;
pub use error::{Error, Result};
pub use reader::{Reader, Readers};
pub use writer::Store;

#[cfg(test)]
mod tests;
