//! `slurm.conf`, `gres.conf` and `cgroup.conf` as typed values.

mod cluster;
mod node;
mod partition;

pub use cluster::*;
pub use node::*;
pub use partition::*;
