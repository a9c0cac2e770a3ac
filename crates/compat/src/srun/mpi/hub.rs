//! Joins the MPI servers of a step's nodes. No I/O.

use bstr::BString;
use itertools::Itertools;
use sluice_model::{Exit, FromHub, MpiFrames, ToHub};
use std::collections::{BTreeMap, BTreeSet, VecDeque};

/// Well within what one message to a node may hold.
const PIECE_BYTES: usize = 1 << 20;

/// The step cannot go on, and is to be killed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Abort {
    /// What `srun` ends with, rather than its tasks' status.
    pub status: Option<i32>,
}

#[derive(Debug, Default)]
pub struct Hub {
    node_of_rank: BTreeMap<u32, usize>,
    incoming: Vec<MpiFrames>,
    outgoing: Vec<(usize, BString)>,
    barriers: BTreeMap<Vec<u32>, Barrier>,
    /// The nodes that wait for each rank's data.
    fetching: BTreeMap<u32, BTreeSet<usize>>,
    names: BTreeMap<BString, BString>,
    /// The tasks that the others depend on.
    joined: BTreeSet<u32>,
    finished_nodes: BTreeSet<usize>,
}

#[derive(Debug)]
struct Barrier {
    nodes: BTreeSet<usize>,
    /// Only the nodes that have come. One may be at the next barrier already.
    arrived: BTreeMap<usize, VecDeque<BString>>,
}

impl Hub {
    /// From the ranks on each node.
    pub fn new<'a>(nodes: impl IntoIterator<Item = &'a [u32]>) -> Self {
        let mut hub = Hub::default();
        for (node, ranks) in nodes.into_iter().enumerate() {
            hub.node_of_rank.extend(ranks.iter().map(|&rank| (rank, node)));
            hub.incoming.push(MpiFrames::default());
        }
        hub
    }

    /// What is to be sent, each piece with its node.
    pub fn outgoing(&mut self) -> Vec<(usize, BString)> {
        std::mem::take(&mut self.outgoing)
    }

    pub fn hear(&mut self, node: usize, bytes: &[u8]) -> Result<(), Abort> {
        self.incoming[node].push(bytes);
        while let Some(message) = self.incoming[node].pop().map_err(|_| Abort { status: None })? {
            self.take(node, message)?;
        }
        Ok(())
    }

    /// A task that fails before it has left would keep the others waiting for ever.
    pub fn tasks_ended(&self, ranks: &[u32], exit: Exit) -> Result<(), Abort> {
        let is_missed = exit != Exit::Code(0) && ranks.iter().any(|rank| self.joined.contains(rank));
        if is_missed { Err(Abort { status: None }) } else { Ok(()) }
    }

    /// Its server can give no more answers.
    pub fn node_finished(&mut self, node: usize) {
        self.finished_nodes.insert(node);
        let unanswered = self.fetching.keys().copied().filter(|rank| self.node_of_rank.get(rank) == Some(&node));
        unanswered.collect_vec().into_iter().for_each(|rank| self.provide(rank, None));
    }

    fn take(&mut self, node: usize, message: ToHub) -> Result<(), Abort> {
        match message {
            ToHub::Gather { ranks, payload } => self.gather(node, ranks, payload),
            ToHub::Fetch { rank } => self.fetch(node, rank),
            ToHub::Provide { rank, payload } => self.provide(rank, payload),
            ToHub::Publish { name, port: Some(port) } => drop(self.names.insert(name, port)),
            ToHub::Publish { name, port: None } => drop(self.names.remove(&name)),
            ToHub::Lookup { rank, name } => {
                self.send([node], &FromHub::Found { rank, port: self.names.get(&name).cloned() })
            }
            ToHub::Joined { rank } => self.joined.extend([rank]),
            ToHub::Left { rank } => drop(self.joined.take(&rank)),
            ToHub::Abort { status } => return Err(Abort { status }),
        }
        Ok(())
    }

    fn gather(&mut self, node: usize, ranks: Vec<u32>, payload: BString) {
        let barrier = self.barriers.entry(ranks.clone()).or_insert_with(|| {
            let nodes = match ranks.is_empty() {
                true => (0..self.incoming.len()).collect(),
                false => ranks.iter().filter_map(|rank| self.node_of_rank.get(rank).copied()).chain([node]).collect(),
            };
            Barrier { nodes, arrived: BTreeMap::new() }
        });
        barrier.arrived.entry(node).or_default().push_back(payload);
        if barrier.arrived.len() >= barrier.nodes.len() {
            let nodes = barrier.arrived.keys().copied().collect_vec();
            let payloads = barrier.arrived.values_mut().filter_map(VecDeque::pop_front).collect();
            barrier.arrived.retain(|_, queue| !queue.is_empty());
            self.send(nodes, &FromHub::Gathered { ranks, payloads });
        }
    }

    fn fetch(&mut self, node: usize, rank: u32) {
        let waiting = self.fetching.entry(rank).or_default();
        let is_asked_for = !waiting.is_empty();
        waiting.insert(node);
        match self.node_of_rank.get(&rank).copied().filter(|home| !self.finished_nodes.contains(home)) {
            Some(_) if is_asked_for => {}
            Some(home) => self.send([home], &FromHub::Wanted { rank }),
            None => self.provide(rank, None),
        }
    }

    fn provide(&mut self, rank: u32, payload: Option<BString>) {
        let waiting = self.fetching.remove(&rank).unwrap_or_default();
        self.send(waiting, &FromHub::Fetched { rank, payload });
    }

    fn send(&mut self, nodes: impl IntoIterator<Item = usize>, message: &FromHub) {
        let frame = MpiFrames::encode(message);
        for node in nodes {
            self.outgoing.extend(frame.chunks(PIECE_BYTES).map(|piece| (node, piece.into())));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hub() -> Hub {
        Hub::new([&[0, 1][..], &[2], &[3]])
    }

    fn sent(hub: &mut Hub) -> Vec<(usize, FromHub)> {
        let decode = |(node, bytes): (usize, BString)| {
            let mut frames = MpiFrames::default();
            frames.push(&bytes);
            (node, frames.pop().unwrap().unwrap())
        };
        hub.outgoing().into_iter().map(decode).collect()
    }

    fn tell(hub: &mut Hub, node: usize, message: ToHub) -> Vec<(usize, FromHub)> {
        hub.hear(node, &MpiFrames::encode(&message)).unwrap();
        sent(hub)
    }

    #[test]
    fn a_barrier_waits_for_the_nodes_of_its_ranks_and_keeps_rounds_apart() {
        let mut hub = hub();
        let mut arrive =
            |node, text: &str| tell(&mut hub, node, ToHub::Gather { ranks: vec![1, 3], payload: text.into() });
        let gathered = |texts: [&str; 2]| {
            [0, 2].map(|node| (node, FromHub::Gathered { ranks: vec![1, 3], payloads: texts.map(Into::into).into() }))
        };
        assert_eq!([arrive(2, "c1"), arrive(2, "c2")].concat(), []);
        assert_eq!(arrive(0, "a1"), gathered(["a1", "c1"]));
        assert_eq!(arrive(0, "a2"), gathered(["a2", "c2"]));
    }

    #[test]
    fn a_rank_is_asked_once_for_all_who_wait_and_not_after_its_node_has_finished() {
        let mut hub = hub();
        let fetched =
            |node, rank, payload: Option<&str>| (node, FromHub::Fetched { rank, payload: payload.map(Into::into) });
        assert_eq!(tell(&mut hub, 1, ToHub::Fetch { rank: 0 }), [(0, FromHub::Wanted { rank: 0 })]);
        assert_eq!(tell(&mut hub, 2, ToHub::Fetch { rank: 0 }), []);
        let answers = tell(&mut hub, 0, ToHub::Provide { rank: 0, payload: Some("x".into()) });
        assert_eq!(answers, [fetched(1, 0, Some("x")), fetched(2, 0, Some("x"))]);

        tell(&mut hub, 1, ToHub::Fetch { rank: 1 });
        hub.node_finished(0);
        assert_eq!(sent(&mut hub), [fetched(1, 1, None)]);
        assert_eq!(tell(&mut hub, 2, ToHub::Fetch { rank: 1 }), [fetched(2, 1, None)]);
        assert_eq!(tell(&mut hub, 2, ToHub::Fetch { rank: 99 }), [fetched(2, 99, None)]);
    }

    #[test]
    fn only_a_failure_between_joining_and_leaving_aborts_the_step() {
        let mut hub = hub();
        assert_eq!(hub.tasks_ended(&[2], Exit::Code(1)), Ok(()));
        tell(&mut hub, 1, ToHub::Joined { rank: 2 });
        assert_eq!(hub.tasks_ended(&[2], Exit::Code(0)), Ok(()));
        assert_eq!(hub.tasks_ended(&[2], Exit::Code(1)), Err(Abort { status: None }));
        tell(&mut hub, 1, ToHub::Left { rank: 2 });
        assert_eq!(hub.tasks_ended(&[2], Exit::Code(1)), Ok(()));
    }
}
