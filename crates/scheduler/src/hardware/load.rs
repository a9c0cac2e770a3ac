//! An amount of one node.

use sluice_model::{Mib, Uid};
use smallvec::SmallVec;

/// Whose jobs are on a node, for `--exclusive=user`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Tenancy {
    #[default]
    Empty,
    One(Uid),
    /// One user, who keeps the others out.
    Owned(Uid),
    Several,
    /// Nobody more may come. A window in which a node changes owners is like this.
    Closed,
}

impl Tenancy {
    fn with(self, other: Tenancy) -> Tenancy {
        use Tenancy::{Closed, Empty, One, Owned, Several};
        match (self, other) {
            (Empty, only) | (only, Empty) => only,
            (One(a), One(b)) if a == b => One(a),
            (One(a) | Owned(a), One(b) | Owned(b)) if a == b => Owned(a),
            (Closed | Owned(_), _) | (_, Closed | Owned(_)) => Closed,
            _ => Several,
        }
    }

    pub fn admits(self, newcomer: Tenancy) -> bool {
        self.with(newcomer) != Tenancy::Closed
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Load {
    /// Held by one job each.
    pub cpus: u32,
    /// Summed over jobs that may share them (`OverSubscribe`), so possibly more than the node has.
    pub shared_cpus: u32,
    pub memory: Mib,
    /// See `Pools`. Missing ones are zero.
    pub pools: SmallVec<[u64; 2]>,
    pub tenancy: Tenancy,
}

impl Load {
    #[inline]
    pub fn pool(&self, pool: usize) -> u64 {
        self.pools.get(pool).copied().unwrap_or(0)
    }

    pub fn pool_mut(&mut self, pool: usize) -> &mut u64 {
        if self.pools.len() <= pool {
            self.pools.resize(pool + 1, 0);
        }
        &mut self.pools[pool]
    }

    pub fn add(&mut self, other: &Load) {
        self.combine(other, u32::saturating_add, u64::saturating_add);
    }

    /// The larger of each amount: what a job has to reckon with if it lasts through both loads.
    pub fn raise_to(&mut self, other: &Load) {
        self.combine(other, u32::max, u64::max);
    }

    fn combine(&mut self, other: &Load, narrow: impl Fn(u32, u32) -> u32, wide: impl Fn(u64, u64) -> u64) {
        self.cpus = narrow(self.cpus, other.cpus);
        self.shared_cpus = narrow(self.shared_cpus, other.shared_cpus);
        self.memory = Mib(wide(self.memory.0, other.memory.0));
        for (pool, &amount) in other.pools.iter().enumerate() {
            *self.pool_mut(pool) = wide(self.pool(pool), amount);
        }
        self.tenancy = self.tenancy.with(other.tenancy);
    }
}
