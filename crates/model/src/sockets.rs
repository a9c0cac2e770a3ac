//! The second level of `--distribution`: how a node's CPUs are dealt to tasks across its sockets.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum SocketDistribution {
    /// One socket is used up before the next.
    Block,
    /// Tasks go round the sockets, and each stays on one if it can.
    #[default]
    Cyclic,
    /// The CPUs of each task go round the sockets.
    FullCyclic,
}

impl SocketDistribution {
    /// `items`, which come socket by socket, in the order in which tasks take them, `each` at a time.
    pub fn order<T: Copy>(self, items: &[T], each: usize, socket_of: impl Fn(&T) -> u32) -> Vec<T> {
        let run = match self {
            SocketDistribution::Block => return items.to_vec(),
            SocketDistribution::Cyclic => each.max(1),
            SocketDistribution::FullCyclic => 1,
        };
        let mut sockets = items.chunk_by(|one, other| socket_of(one) == socket_of(other)).collect_vec();
        let mut ordered = Vec::with_capacity(items.len());
        while sockets.iter().any(|socket| socket.len() >= run) {
            ordered.extend(sockets.iter_mut().filter_map(|socket| socket.split_off(..run)).flatten());
        }
        ordered.extend(sockets.concat());
        ordered
    }
}

#[test]
fn each_way_orders_two_sockets() {
    let order = |how: SocketDistribution, each| how.order(&[0, 1, 2, 3, 4, 10, 11, 12], each, |cpu| cpu / 10);
    assert_eq!(order(SocketDistribution::Block, 2), [0, 1, 2, 3, 4, 10, 11, 12]);
    assert_eq!(order(SocketDistribution::Cyclic, 2), [0, 1, 10, 11, 2, 3, 4, 12]);
    assert_eq!(order(SocketDistribution::Cyclic, 6), [0, 1, 2, 3, 4, 10, 11, 12]);
    assert_eq!(order(SocketDistribution::FullCyclic, 2), [0, 10, 1, 11, 2, 12, 3, 4]);
}
