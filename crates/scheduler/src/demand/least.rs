//! What spares a search from trying every node: the least that will do, and nodes that stand for their like.

use itertools::Itertools;
use sluice_model::GPU;
use smallvec::SmallVec;

use super::Demand;
use crate::hardware::{Layout, NodeId, NodeSet, Spare};
use crate::placement::Site;

/// No placement takes less.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Least {
    pub on_each_node: Spare,
    pub nodes: u32,
    pub cpus: u64,
    pub gpus: u64,
}

impl Least {
    pub fn covers(&self, other: &Least) -> bool {
        self.on_each_node.covers(other.on_each_node)
            && self.nodes >= other.nodes
            && self.cpus >= other.cpus
            && self.gpus >= other.gpus
    }
}

/// Counts nodes that are alike. Among idle ones a job takes the first, so more than it could take change nothing.
pub(crate) struct Specimens<'a> {
    demand: &'a Demand,
    layout: &'a Layout,
    enough: u32,
    seen: SmallVec<[u32; 16]>,
}

impl<'a> Specimens<'a> {
    /// Of each kind it wants as many as the job could take, and `more`.
    pub fn new(demand: &'a Demand, layout: &'a Layout, more: u32) -> Self {
        let enough = if demand.request.contiguous { u32::MAX } else { demand.counts.max_nodes.saturating_add(more) };
        Specimens { demand, layout, enough, seen: SmallVec::from_elem(0, layout.series.len()) }
    }

    fn kind(&self, node: NodeId) -> usize {
        let (request, shape) = (&self.demand.request, &self.layout.shapes[node]);
        if request.constraint.is_some() || request.prefer.is_some() { shape.series } else { shape.build }
    }

    pub fn has_enough_like(&self, node: NodeId) -> bool {
        self.seen[self.kind(node)] >= self.enough
    }

    pub fn count(&mut self, node: NodeId) {
        let kind = self.kind(node);
        self.seen[kind] += 1;
    }

    /// Whether the node is one of the first of its kind.
    pub fn admits(&mut self, node: NodeId) -> bool {
        let is_wanted = !self.has_enough_like(node);
        self.count(node);
        is_wanted
    }
}

impl Demand {
    /// Those of `nodes` among which the job would choose if all were idle.
    pub fn specimens(&self, nodes: &NodeSet, layout: &Layout) -> Vec<NodeId> {
        let mut specimens = Specimens::new(self, layout, 0);
        let mut found = self.required.iter().copied().filter(|&node| nodes.contains(node)).collect_vec();
        for series in layout.series.iter().filter(|&series| nodes.contains_any_in_range(series.clone())) {
            let members = series.clone().filter(|&node| nodes.contains(node) && !self.requires(node));
            found.extend(members.take_while(|&node| specimens.admits(node)));
        }
        found
    }

    pub fn requires(&self, node: NodeId) -> bool {
        self.required.binary_search(&node).is_ok()
    }

    pub(super) fn find_least(&self, layout: &Layout) -> Least {
        let on_node = |node| {
            let site = Site { demand: self, layout, node };
            let claim = site.decisive_claim();
            Spare::new(claim.held_cpus, claim.memory, site.gpus_of(&claim.gres), self.whole_node)
        };
        let (nodes, slots) = (self.counts.min_nodes, self.counts.slots_on(self.counts.min_nodes));
        let gpus = self.gres.iter().filter(|gres| gres.name == GPU).map(|gres| {
            gres.per_job.max(gres.per_node.saturating_mul(nodes.into())).max(gres.per_slot.saturating_mul(slots.into()))
        });
        let tasks = if self.request.overcommit { 1 } else { slots.saturating_mul(self.counts.tasks_per_slot) };
        Least {
            on_each_node: layout.one_of_each(&self.candidates).map(on_node).reduce(Spare::meet).unwrap_or_default(),
            nodes,
            cpus: tasks.saturating_mul(self.cpus_per_task).into(),
            gpus: gpus.fold(0, u64::saturating_add),
        }
    }
}
