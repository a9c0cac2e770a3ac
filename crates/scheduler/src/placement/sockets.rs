//! A job's CPUs socket by socket, on a node where a partition has `MaxCPUsPerSocket`.

use itertools::Itertools;

use super::claim::{Claim, Site};
use super::level;
use crate::hardware::Load;

impl Site<'_> {
    fn socket_cap(&self) -> Option<u32> {
        self.layout.partition(self.demand.partition).max_cpus_per_socket
    }

    /// How many CPUs the job could have on each socket. Empty where sockets are not followed.
    pub(super) fn socket_room(&self, used: &Load) -> Vec<u32> {
        let (shape, config) = (self.shape(), self.config());
        let count = |pool: usize| u32::try_from(used.pool(pool)).unwrap_or(u32::MAX);
        let cap = self.socket_cap().zip(shape.pools.cap(self.demand.partition));
        let room = |(socket, (held, shared)): (usize, (usize, usize))| {
            let reserved = config.reserved_cpus.iter().filter(|&&cpu| shape.socket_of(cpu) == socket).count() as u32;
            let open = shape.cpus_per_socket.saturating_sub(reserved).saturating_sub(count(held));
            let places = open.saturating_mul(self.demand.oversubscribe.unwrap_or(1));
            let allowed = cap.map_or(open, |(most, cap)| {
                let left = most.saturating_sub(count(cap.sockets.start + socket));
                left - left % shape.granule.min(shape.threads)
            });
            open.min(places.saturating_sub(count(shared))).min(allowed)
        };
        shape.pools.sockets.clone().zip(shape.pools.shared_sockets.clone()).enumerate().map(room).collect()
    }

    /// How many of a claim's CPUs lie on each socket.
    pub(super) fn deal_to_sockets(&self, claim: &Claim, used: &Load) -> Vec<u32> {
        let (room, core) = (self.socket_room(used), self.shape().threads);
        let mut dealt = vec![0; room.len()];
        if self.goes_round_sockets() && self.socket_cap().is_none() {
            let cores = level(claim.held_cpus / core, &room.iter().map(|cpus| cpus / core).collect_vec());
            dealt = cores.into_iter().map(|cores| cores * core).collect();
        }
        let mut left = claim.held_cpus - dealt.iter().sum::<u32>();
        for (dealt, room) in dealt.iter_mut().zip(room) {
            let more = left.min(room - *dealt);
            (*dealt, left) = (*dealt + more, left - more);
        }
        dealt
    }
}
