//! The scheduling core on a virtual clock.
//!
//! A [`Demand`] is what users submit: read from an [`export`] of `sacct`, or generated from a [`workload`].
//! [`simulate`] puts it to a [`Cluster`], and sums up what became of it.

mod accounts;
mod cluster;
mod demand;
pub mod export;
mod figures;
mod generated;
mod simulation;
pub mod workload;

pub use cluster::{Cluster, Watcher};
pub use demand::{Arrival, Demand, Fate};
pub use figures::{AccountFigures, Figures, Hours, Waits, percentile};
pub use generated::{Generator, Unfit};
pub use simulation::simulate;

#[cfg(test)]
mod tests;
