//! Where a step's tasks are.

use itertools::Itertools;

use sluice_model::Step;

/// The longest value that a PMI client takes.
pub const MAX_VALUE_BYTES: usize = 1024;

#[derive(Clone, Debug)]
pub struct World {
    /// `7.0`
    pub name: String,
    /// Each node's name and ranks.
    pub nodes: Vec<(String, Vec<u32>)>,
    /// This node's place among them.
    pub here: usize,
}

impl World {
    pub fn of(step: &Step, here: usize) -> World {
        let nodes = step.nodes.iter().map(|node| (node.share.node.clone(), node.ranks.clone())).collect();
        World { name: step.id.to_string(), nodes, here }
    }

    pub fn size(&self) -> u32 {
        self.nodes.iter().map(|(_, ranks)| ranks.len() as u32).sum()
    }

    pub fn local_ranks(&self) -> &[u32] {
        &self.nodes[self.here].1
    }

    /// Each rank with its node, and its place among that node's tasks. By ascending rank.
    pub fn seats(&self) -> impl Iterator<Item = (u32, usize, usize)> {
        let of_node = self
            .nodes
            .iter()
            .enumerate()
            .flat_map(|(node, (_, ranks))| ranks.iter().enumerate().map(move |(place, &rank)| (rank, node, place)));
        of_node.sorted()
    }

    /// `PMI_process_mapping`: blocks of a first node, a number of nodes, and the ranks that each gets in turn.
    pub fn mapping(&self) -> String {
        let runs = self.seats().map(|(_, node, _)| node).dedup_with_count().map(|(tasks, node)| (node, 1, tasks));
        let join = |block: (usize, usize, usize), next: (usize, usize, usize)| match block {
            (first, nodes, tasks) if (first + nodes, tasks) == (next.0, next.2) => Ok((first, nodes + 1, tasks)),
            _ => Err((block, next)),
        };
        let blocks =
            runs.coalesce(join).map(|(first, nodes, tasks)| format!("({first},{nodes},{tasks})")).collect_vec();
        let whole = format!("(vector,{})", blocks.join(","));
        // Clients repeat a mapping that covers too few ranks.
        match blocks.iter().all_equal_value() {
            Ok(block) if whole.len() >= MAX_VALUE_BYTES => format!("(vector,{block})"),
            _ => whole,
        }
    }
}

#[cfg(test)]
pub mod tests {
    use super::*;

    pub fn world(ranks: &[&[u32]], here: usize) -> World {
        let nodes = ranks.iter().zip(1..).map(|(ranks, number)| (format!("n{number}"), ranks.to_vec())).collect();
        World { name: "7.0".into(), nodes, here }
    }

    #[test]
    fn the_mapping_follows_the_layout() {
        assert_eq!(world(&[&[0, 1], &[2, 3]], 0).mapping(), "(vector,(0,2,2))");
        assert_eq!(world(&[&[0, 1], &[2]], 0).mapping(), "(vector,(0,1,2),(1,1,1))");
        assert_eq!(world(&[&[0, 2], &[1, 3]], 0).mapping(), "(vector,(0,2,1),(0,2,1))");
        assert_eq!(world(&[&[1], &[0]], 0).mapping(), "(vector,(1,1,1),(0,1,1))");
    }

    #[test]
    fn a_long_cyclic_mapping_is_given_once() {
        let [even, odd] = [0, 1].map(|first| (first..400).step_by(2).collect_vec());
        assert_eq!(world(&[&even, &odd], 0).mapping(), "(vector,(0,2,1))");
    }
}
