//! The core, driven through its public calls on a clock that the tests set.

mod blockers;
mod dependencies;
mod gpus;
mod harness;
mod invariants;
mod life;
mod placement;
mod planning;
mod properties;
mod steps;
mod usage;
