//! What can go wrong with the store.

use sluice_model::Epoch;
use std::{io, path::PathBuf};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot use {}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("another controller is already keeping its state in {}", .0.display())]
    InUse(PathBuf),
    #[error("{} is on NFS, where SQLite's log is not safe: keep the state on a local disk", .0.display())]
    OnNfs(PathBuf),
    #[error("cannot open {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: rusqlite::Error },
    #[error("the saved state has format {found}, and this release reads up to {known}: use a newer sluice")]
    NewerFormat { found: usize, known: usize },
    #[error("another controller has taken over the saved state since this one (epoch {0}) started")]
    Superseded(Epoch),
    #[error("database: {0}")]
    Database(#[from] rusqlite::Error),
    #[error("the saved state is damaged: {0}")]
    Damaged(&'static str),
    #[error("cannot encode a record: {0}")]
    Encode(#[from] rmp_serde::encode::Error),
    #[error("a saved record is damaged: {0}")]
    Decode(#[from] rmp_serde::decode::Error),
}
