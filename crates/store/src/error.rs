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
    #[error("StateStore: {0}")]
    Address(String),
    #[error("cannot reach PostgreSQL: {0}")]
    Unreachable(String),
    #[error("PostgreSQL: {0}")]
    Postgres(String),
    #[error("the database holds the state of another cluster, {0}")]
    OtherCluster(String),
    #[error("the state cannot be moved into that database: {0}")]
    Occupied(&'static str),
    #[error("the state has been moved to PostgreSQL, and StateStore should say where; {} is what it was before", .0.display())]
    Moved(PathBuf),
    #[error("the saved state has format {found}, not {known}: start this release's controller first")]
    OlderFormat { found: usize, known: usize },
    #[error("the saved state is damaged: {0}")]
    Damaged(&'static str),
    #[error("cannot encode a record: {0}")]
    Encode(#[from] rmp_serde::encode::Error),
    #[error("a saved record is damaged: {0}")]
    Decode(#[from] rmp_serde::decode::Error),
}

impl Error {
    /// Whether another controller may lead by now. A commit that fails in this way may have been made all the same.
    pub fn ends_the_lead(&self) -> bool {
        matches!(self, Error::Superseded(_) | Error::Unreachable(_))
    }
}

impl From<postgres::Error> for Error {
    fn from(error: postgres::Error) -> Self {
        let is_broken = std::error::Error::source(&error).is_some_and(|cause| cause.is::<io::Error>());
        let is_fatal =
            error.as_db_error().is_some_and(|told| told.parsed_severity() != Some(postgres::error::Severity::Error));
        match error.is_closed() || is_broken || is_fatal {
            true => Error::Unreachable(causes(&error)),
            false => Error::Postgres(causes(&error)),
        }
    }
}

/// The client's own words say only what it was doing.
pub fn causes(error: &postgres::Error) -> String {
    match (error.as_db_error(), std::error::Error::source(error)) {
        (Some(told), _) => told.message().into(),
        (None, Some(cause)) => format!("{error}: {cause}"),
        (None, None) => error.to_string(),
    }
}
