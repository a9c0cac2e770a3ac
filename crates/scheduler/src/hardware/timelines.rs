//! Every node's timeline, with an index that finds the few nodes worth trying among thousands.
//!
//! The index knows only the timelines that were `set`. What is `add`ed later can only take room away, so the
//! index then hopes for too much, and misses nothing.

use std::cmp::Reverse;
use std::collections::binary_heap::{BinaryHeap, PeekMut};
use std::ops::Index;
use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use sluice_model::Timestamp;

use super::{Layout, NodeId, NodeSet, Spare, Timeline};

/// A block's nodes are one word of a `NodeSet`.
const BLOCK: usize = usize::BITS as usize;

#[derive(Clone, Debug, Default)]
pub(crate) struct Timelines(Vec<Block>);

#[derive(Clone, Debug)]
struct Block {
    base: Arc<Base>,
    added_to: Option<Arc<[Option<Arc<Timeline>>; BLOCK]>>,
}

#[derive(Debug)]
struct Base {
    timelines: Vec<Arc<Timeline>>,
    chances: OnceLock<Chances>,
}

/// Both in order of time.
#[derive(Debug)]
struct Chances {
    all: Vec<Chance>,
    /// Those that no earlier one covers.
    best: Vec<Chance>,
}

/// One step of one node's timeline.
#[derive(Clone, Copy, Debug)]
struct Chance {
    from: Timestamp,
    spare: Spare,
    place: usize,
}

/// Nodes, each with a time before which it has no room for a job, the earliest first.
///
/// They are drawn from the index as they are needed, so it lasts only while no timeline is `set`.
pub(crate) struct Hopes {
    least: Spare,
    scans: BinaryHeap<Reverse<Scan>>,
    drawn: BinaryHeap<Reverse<(Timestamp, NodeId)>>,
}

/// How far `Hopes` has come in a block.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Scan {
    not_before: Timestamp,
    block: usize,
    next_chance: usize,
    nodes_left: usize,
}

impl FromIterator<Arc<Timeline>> for Timelines {
    fn from_iter<I: IntoIterator<Item = Arc<Timeline>>>(timelines: I) -> Self {
        let blocks = timelines.into_iter().chunks(BLOCK);
        Timelines(blocks.into_iter().map(|block| Block { base: Base::new(block.collect()), added_to: None }).collect())
    }
}

impl Base {
    fn new(timelines: Vec<Arc<Timeline>>) -> Arc<Self> {
        Arc::new(Base { timelines, chances: OnceLock::new() })
    }
}

impl Index<NodeId> for Timelines {
    type Output = Timeline;

    fn index(&self, node: NodeId) -> &Timeline {
        let (block, place) = (&self.0[node / BLOCK], node % BLOCK);
        block.added_to.as_ref().and_then(|added| added[place].as_ref()).unwrap_or_else(|| &block.base.timelines[place])
    }
}

impl Timelines {
    pub fn set(&mut self, node: NodeId, timeline: Arc<Timeline>) {
        let (block, place) = (&mut self.0[node / BLOCK], node % BLOCK);
        if Arc::get_mut(&mut block.base).is_none() {
            block.base = Base::new(block.base.timelines.clone());
        }
        if let Some(base) = Arc::get_mut(&mut block.base) {
            (base.timelines[place], base.chances) = (timeline, OnceLock::new());
        }
        if let Some(added) = &mut block.added_to {
            Arc::make_mut(added)[place] = None;
        }
    }

    /// For adding to it.
    pub fn add(&mut self, node: NodeId) -> &mut Arc<Timeline> {
        let (block, place) = (&mut self.0[node / BLOCK], node % BLOCK);
        let added = Arc::make_mut(block.added_to.get_or_insert_with(|| Arc::new([const { None }; BLOCK])));
        added[place].get_or_insert_with(|| block.base.timelines[place].clone())
    }

    fn chances(&self, block: usize, layout: &Layout) -> &Chances {
        let base = &self.0[block].base;
        base.chances.get_or_init(|| {
            let each = base.timelines.iter().enumerate().flat_map(|(place, timeline)| {
                let shape = &layout.shapes[block * BLOCK + place];
                timeline.steps().map(move |(from, load)| Chance { from, spare: shape.spare(load), place })
            });
            let (all, mut best) = (each.sorted_by_key(|chance| chance.from).collect_vec(), Vec::<Chance>::new());
            for chance in &all {
                if !best.iter().any(|earlier| earlier.spare.covers(chance.spare)) {
                    best.retain(|earlier| earlier.from < chance.from || !chance.spare.covers(earlier.spare));
                    best.push(*chance);
                }
            }
            Chances { all, best }
        })
    }

    /// Each block that has some of `nodes`, with those.
    fn blocks_of(nodes: &NodeSet) -> impl Iterator<Item = (usize, usize)> {
        nodes.as_slice().iter().copied().enumerate().filter(|&(_, word)| word != 0)
    }

    /// Those of `nodes` that may have `least` to spare at present, in order, each with the most that it has.
    pub fn roomy(&self, layout: &Layout, nodes: &NodeSet, least: Spare) -> impl Iterator<Item = (NodeId, Spare)> {
        let is_present = |chance: &&Chance| chance.from == Timeline::PRESENT;
        Timelines::blocks_of(nodes).flat_map(move |(block, word)| {
            let Chances { all, best } = self.chances(block, layout);
            let has_any = best.iter().take_while(is_present).any(|chance| chance.spare.covers(least));
            let present = all[..if has_any { all.len() } else { 0 }].iter().take_while(is_present);
            let roomy = present.filter(move |chance| word >> chance.place & 1 == 1 && chance.spare.covers(least));
            roomy.map(move |chance| (block * BLOCK + chance.place, chance.spare))
        })
    }

    /// For a job that needs `least` of one of `nodes`.
    pub fn hopes(&self, layout: &Layout, nodes: &NodeSet, least: Spare) -> Hopes {
        let scans = Timelines::blocks_of(nodes).filter_map(|(block, nodes_left)| {
            let first = self.chances(block, layout).best.iter().find(|chance| chance.spare.covers(least))?;
            Some(Reverse(Scan { not_before: first.from, block, next_chance: 0, nodes_left }))
        });
        Hopes { least, scans: scans.collect(), drawn: BinaryHeap::new() }
    }

    /// All of those.
    pub fn soonest(&self, layout: &Layout, nodes: &NodeSet, least: Spare) -> impl Iterator<Item = (Timestamp, NodeId)> {
        let mut hopes = self.hopes(layout, nodes, least);
        std::iter::from_fn(move || hopes.take_if(self, layout, |_| true))
    }
}

impl Hopes {
    pub fn earliest(&mut self, timelines: &Timelines, layout: &Layout) -> Option<Timestamp> {
        let first = |drawn: &BinaryHeap<Reverse<(Timestamp, NodeId)>>| drawn.peek().map(|&Reverse((time, _))| time);
        while let Some(mut next) = self.scans.peek_mut()
            && first(&self.drawn).is_none_or(|time| next.0.not_before < time)
        {
            let Scan { block, next_chance, nodes_left, .. } = next.0;
            let serves = |chance: &&Chance| nodes_left >> chance.place & 1 == 1 && chance.spare.covers(self.least);
            match timelines.chances(block, layout).all[next_chance..].iter().find_position(serves) {
                Some((skipped, &Chance { from, place, .. })) => {
                    let (next_chance, nodes_left) = (next_chance + skipped + 1, nodes_left & !(1 << place));
                    next.0 = Scan { not_before: from, block, next_chance, nodes_left };
                    self.drawn.push(Reverse((from, block * BLOCK + place)));
                }
                None => _ = PeekMut::pop(next),
            }
        }
        first(&self.drawn)
    }

    /// The next, if its time is `wanted`.
    pub fn take_if(
        &mut self,
        timelines: &Timelines,
        layout: &Layout,
        wanted: impl Fn(Timestamp) -> bool,
    ) -> Option<(Timestamp, NodeId)> {
        self.earliest(timelines, layout).filter(|&time| wanted(time))?;
        self.drawn.pop().map(|Reverse(hope)| hope)
    }

    /// With what has been learnt of the node.
    pub fn put_back(&mut self, not_before: Timestamp, node: NodeId) {
        self.drawn.push(Reverse((not_before, node)));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config as Cases, RngSeed};
    use sluice_model::{Mib, config::Config};

    use super::*;
    use crate::hardware::Load;

    const NODES: usize = 150;

    proptest! {
        #![proptest_config(Cases { cases: 20, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Cases::default() })]

        #[test]
        fn the_index_finds_what_a_look_at_every_node_does(
            jobs in prop::collection::vec((0..NODES, 1..5u32, 1..500u64, 1..50i64), 0..600),
            wanted in prop::collection::vec(0..NODES, 0..200),
            (cpus, memory) in (1..10u32, 0..1000u64),
        ) {
            let conf = format!("NodeName=n[1-{NODES}] CPUs=8 RealMemory=1000\nPartitionName=all Nodes=ALL");
            let layout = Layout::new(Arc::new(Config::from_text(&conf).unwrap()));
            let (mut nodes, least) = (layout.no_nodes(), Spare::new(cpus, Mib(memory), 0, false));
            nodes.extend(wanted);
            let mut timelines: Timelines = std::iter::repeat_n(Arc::default(), NODES).collect();
            for (node, cpus, memory, until) in jobs {
                timelines.roomy(&layout, &nodes, least).next();
                let mut timeline = timelines[node].clone();
                timeline.add(Timeline::PRESENT, Timestamp(until), &Load { cpus, memory: Mib(memory), ..Load::default() });
                timelines.set(node, Arc::new(timeline));
            }
            let opening = |node: NodeId| {
                let step = timelines[node].steps().find(|(_, load)| layout.shapes[node].spare(load).covers(least));
                step.map(|(from, _)| (from, node))
            };
            let openings = nodes.ones().filter_map(opening).sorted().collect_vec();
            let found = timelines.soonest(&layout, &nodes, least).collect_vec();
            prop_assert!(found.is_sorted_by_key(|&(from, _)| from));
            prop_assert_eq!(&found.into_iter().sorted().collect_vec(), &openings);
            let present = openings.iter().filter(|(from, _)| *from == Timeline::PRESENT).map(|&(_, node)| node);
            prop_assert_eq!(timelines.roomy(&layout, &nodes, least).map(|(node, _)| node).collect_vec(), present.collect_vec());
        }
    }
}
