//! A node's main amounts in a form that is quick to compare. It can rule a node out, but never in.

use sluice_model::Mib;

use super::{Load, Shape};

/// What a node has left, or the least that a job needs it to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Spare {
    pub cpus: u32,
    pub memory_mib: u32,
    pub gpus: u32,
    /// No CPU is held by one job alone.
    pub whole: bool,
}

impl Spare {
    #[inline]
    pub fn new(cpus: u32, memory: Mib, gpus: u64, whole: bool) -> Self {
        let narrow = |amount: u64| u32::try_from(amount).unwrap_or(u32::MAX);
        Spare { cpus, memory_mib: narrow(memory.0), gpus: narrow(gpus), whole }
    }

    #[inline]
    pub fn covers(self, other: Spare) -> bool {
        (self.cpus >= other.cpus)
            & (self.memory_mib >= other.memory_mib)
            & (self.gpus >= other.gpus)
            & (self.whole >= other.whole)
    }

    /// The lesser of each amount.
    pub fn meet(self, other: Spare) -> Spare {
        Spare {
            cpus: self.cpus.min(other.cpus),
            memory_mib: self.memory_mib.min(other.memory_mib),
            gpus: self.gpus.min(other.gpus),
            whole: self.whole && other.whole,
        }
    }
}

impl Shape {
    #[inline]
    pub fn spare(&self, used: &Load) -> Spare {
        let taken = |pools: &[usize]| pools.iter().map(|&pool| used.pool(pool)).sum();
        let gpus = self.gpu_entries.as_deref().map_or(u64::MAX, |pools| self.gpus.saturating_sub(taken(pools)));
        Spare::new(self.cpus.saturating_sub(used.cpus), self.memory - used.memory, gpus, used.cpus == 0)
    }
}
