//! Reads a cluster that runs Slurm, through Slurm's own commands and as an ordinary user, into the scheduler's state.
//!
//! [`Slurm`] makes the calls, none of which changes anything. The rest is pure: their text becomes a [`Snapshot`],
//! which answers with the scheduler's own explainer.

mod accounts;
mod calls;
mod history;
mod holdings;
mod nodes;
mod opinion;
mod queue;
mod record;
mod recorded;
mod request;
mod reservations;
mod settings;
mod snapshot;
#[cfg(test)]
mod tests;
mod values;

pub use calls::{OUR_PROGRAMS, PREAMBLE, PROGRAMS, Slurm, System};
pub use snapshot::Snapshot;
pub use values::without_brackets;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Shell(#[from] sluice_remote::Error),
    /// With the command's own complaint.
    #[error("{command} failed: {complaint}")]
    Failed { command: &'static str, complaint: String },
    #[error("cannot read what {0} printed")]
    Unreadable(&'static str),
}
