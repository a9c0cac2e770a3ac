//! `slurm.conf`, `gres.conf` and `cgroup.conf` as typed values.
//!
//! `read` cuts the files into lines and assembles a [`Config`]; `keys` says what becomes of each key.

mod cluster;
mod finding;
mod gpus;
mod hooks;
mod keys;
mod node;
mod partition;
mod policy;
mod priority;
mod read;
mod retention;
mod settings;
mod site;
mod steps;
#[cfg(test)]
mod tests;
mod value;

pub use cluster::*;
pub use finding::*;
pub use gpus::*;
pub use hooks::*;
pub use node::*;
pub use partition::*;
pub use policy::*;
pub use priority::*;
pub use read::{Report, default_path};
pub use retention::*;
pub use site::*;
pub use steps::*;
