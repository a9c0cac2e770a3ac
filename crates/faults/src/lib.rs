//! A small cluster in one thread, where a seed decides what goes wrong.
//!
//! The controller's `Rounds` with the core in them, and each node's `Ledger`, are the real ones. The network, the
//! disk, the clocks and the jobs' processes are simulated. The `checker` sees only what users are told, what is on
//! the disk, and what runs on the nodes.

mod chance;
mod checker;
mod controller;
mod disk;
mod network;
mod node;
mod script;
mod users;
mod world;

pub use chance::Fault;
pub use checker::{Breach, Promise, Tally};
pub use world::play;

#[cfg(test)]
mod tests;
