//! The rows of the list of nodes. In a large cluster, nodes that would be drawn alike share one.

use itertools::Itertools;
use sluice_model::{NodeFlag, NodeState, NodeUse, Span};
use std::cmp::Reverse;
use std::collections::HashMap;

/// Up to so many nodes each have a row of their own.
const MOST_SINGLE: usize = 32;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sorting {
    #[default]
    Name,
    MostFree,
    MostKept,
    OutOfService,
}

impl Sorting {
    pub fn next(self) -> Sorting {
        match self {
            Sorting::Name => Sorting::MostFree,
            Sorting::MostFree => Sorting::MostKept,
            Sorting::MostKept => Sorting::OutOfService,
            Sorting::OutOfService => Sorting::Name,
        }
    }

    pub fn words(self) -> Option<&'static str> {
        match self {
            Sorting::Name => None,
            Sorting::MostFree => Some("most free first"),
            Sorting::MostKept => Some("most kept first"),
            Sorting::OutOfService => Some("out of service first"),
        }
    }

    fn weight(self, node: &NodeUse) -> [u64; 2] {
        let is_out = outage(node).is_some();
        match self {
            Sorting::MostFree if !is_out => [node.gpus.free(), node.cpus.free()],
            Sorting::MostKept => [node.gpus.kept, node.cpus.kept],
            Sorting::OutOfService => [is_out.into(), 0],
            _ => [0, 0],
        }
    }
}

/// Why the node takes no jobs.
pub fn outage(node: &NodeUse) -> Option<&'static str> {
    let has = |flag| node.flags.contains(&flag);
    match node.state {
        NodeState::Down => Some("down"),
        _ if has(NodeFlag::InvalidRegistration) => Some("invalid"),
        _ if has(NodeFlag::Fail) => Some("failing"),
        _ if has(NodeFlag::Drain) => Some(if node.cpus.used > 0 { "draining" } else { "drained" }),
        _ if has(NodeFlag::NotResponding) => Some("not responding"),
        NodeState::Unknown | NodeState::Future => Some("not heard from"),
        _ => None,
    }
}

/// Each row as positions in `nodes`. `search` is in lower case.
pub fn rows(nodes: &[NodeUse], search: &str, sorting: Sorting) -> Vec<Vec<usize>> {
    let (mut rows, mut known) = (Vec::<Vec<usize>>::new(), HashMap::new());
    let found = nodes.iter().enumerate().filter(|(_, node)| matches(node, search)).collect_vec();
    for &(at, node) in &found {
        let looks = (outage(node), &node.remark, [node.cpus, node.memory, node.gpus], &node.spans, node.kept_for);
        let row = if found.len() > MOST_SINGLE { *known.entry(looks).or_insert(rows.len()) } else { rows.len() };
        match rows.get_mut(row) {
            Some(row) => row.push(at),
            None => rows.push(vec![at]),
        }
    }
    rows.sort_by_key(|row| Reverse(sorting.weight(&nodes[row[0]])));
    rows
}

fn matches(node: &NodeUse, search: &str) -> bool {
    let names = node.spans.iter().flat_map(|Span { label, user, .. }| [&**label, user]);
    let mut texts = [&*node.name, &node.remark].into_iter().chain(outage(node)).chain(names);
    search.is_empty() || texts.any(|text| text.to_lowercase().contains(search))
}
