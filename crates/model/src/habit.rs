//! What a user's earlier jobs of the same name really used.

use crate::{Mib, Seconds};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Habit {
    /// How many runs the figures come from.
    pub runs: u32,
    /// The most on any one node, without page cache.
    pub peak_memory: Option<Mib>,
    pub longest: Seconds,
    /// The most CPUs that a run kept busy on average, rounded up.
    pub busy_cpus: Option<u32>,
}
