//! The core, driven through its public calls on a clock that the tests set.

mod accounts;
mod allowances;
mod blockers;
mod dependencies;
mod expectations;
mod explanations;
mod gpus;
mod harness;
mod invariants;
mod life;
mod limits;
mod mail;
mod notes;
mod overview;
mod placement;
mod planning;
mod policy;
mod policy_properties;
mod preemption;
mod priority;
mod properties;
mod reservations;
mod scale;
mod sizing;
mod steps;
mod usage;
