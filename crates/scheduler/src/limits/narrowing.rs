//! Limits bind on what is allocated. Where a placement breaks one, the search is narrowed and made again.

use itertools::Itertools;
use sluice_model::{Allocation, Measure, Resource, Seconds};
use std::borrow::Cow;

use super::{Against, Excess, Size};
use crate::Scheduler;
use crate::demand::{Demand, Ration};
use crate::hardware::{NodeId, NodeSet};
use crate::placement::Placement;
use crate::queue::Spec;

pub(crate) enum Fit<'a, T> {
    Found(T, Placement),
    /// There is no hardware for it, limits aside.
    Nothing,
    /// There is, but all of it breaks a limit. This was the first.
    Barred(Excess<'a>, Box<Narrowed<'a>>),
}

/// A request with what its limits rule out taken away.
pub(crate) struct Narrowed<'a> {
    pub demand: Cow<'a, Demand>,
    pub nodes: NodeSet,
}

impl<T> Fit<'_, T> {
    pub fn found(self) -> Option<(T, Placement)> {
        if let Fit::Found(value, placement) = self { Some((value, placement)) } else { None }
    }
}

impl Scheduler {
    /// What `find` finds among `nodes`, once that keeps the class's limits for `length`.
    pub(crate) fn within_limits<'a, T>(
        &self,
        spec: &'a Spec,
        nodes: &NodeSet,
        length: Seconds,
        against: Against,
        find: impl Fn(&Demand, &NodeSet) -> Option<(T, Placement)>,
    ) -> Fit<'a, T> {
        let (mut narrowed, mut first) = (Narrowed { demand: Cow::Borrowed(&spec.demand), nodes: nodes.clone() }, None);
        while let Some((value, placement)) = find(&narrowed.demand, &narrowed.nodes) {
            if spec.terms.caps.is_empty() {
                return Fit::Found(value, placement);
            }
            let (given, chosen) = (self.totals(spec, &placement), nodes_of(&placement));
            let size = Size { nodes: &chosen, length, ..Size::new(&given, &spec.key.resources) };
            let Some(excess) = self.excesses(spec, size, against).next() else { return Fit::Found(value, placement) };
            first = first.or(Some(excess));
            if !self.narrow(&mut narrowed, excess, &self.allocation(spec, &placement), size, against) {
                break;
            }
        }
        first.map_or(Fit::Nothing, |excess| Fit::Barred(excess, Box::new(narrowed)))
    }

    /// Rules out this placement and those like it. Returns false if no other could do better.
    fn narrow(
        &self,
        narrowed: &mut Narrowed,
        excess: Excess,
        given: &Allocation,
        size: Size,
        against: Against,
    ) -> bool {
        let (meter, chosen) = (&*excess.cap.meter, size.nodes);
        let (room, counts) = (excess.limit.saturating_sub(excess.used), &narrowed.demand.counts);
        let held = self.ledger.reading(meter).filter(|_| against == Against::PresentUse).map(|reading| &reading.nodes);
        let affordable =
            (u128::from(size.of(&meter.resource)) * u128::from(room) / u128::from(excess.requested.max(1))) as u64;
        let on_node = meter.measure == Measure::JobOnNode;
        match &meter.resource {
            Resource::Jobs | Resource::Time | Resource::License(_) => return false,
            _ if meter.measure == Measure::JobAtLeast => return false,
            Resource::Gres { name, kind } if !is_rationed(&narrowed.demand, name, kind, on_node, affordable) => {
                let (per_job, per_node) = if on_node { (u64::MAX, room) } else { (affordable, u64::MAX) };
                narrowed.demand.to_mut().rations.push(Ration {
                    name: name.clone(),
                    kind: kind.clone(),
                    per_job,
                    per_node,
                });
            }
            Resource::Node if held.is_some_and(|held| !held.is_empty()) => {
                let is_held = |node: &NodeId| held.is_some_and(|held| held.contains_key(node));
                let fresh = chosen.iter().copied().filter(|node| !is_held(node)).take(room as usize).collect_vec();
                let kept = narrowed.nodes.ones().filter(|node| is_held(node) || fresh.contains(node)).collect_vec();
                let is_narrower = kept.len() < narrowed.nodes.count_ones(..);
                narrowed.nodes.clear();
                narrowed.nodes.extend(kept);
                return is_narrower;
            }
            _ if !on_node && chosen.len() > counts.min_nodes as usize => {
                let in_proportion = chosen.len() as u64 * room / excess.requested.max(1);
                let most = (in_proportion as u32).clamp(counts.min_nodes, chosen.len() as u32 - 1);
                narrowed.demand.to_mut().counts.max_nodes = most;
            }
            resource => self.drop_fattest(&mut narrowed.nodes, resource, given, chosen),
        }
        true
    }

    /// Takes out the nodes that are built like the one which brought the most.
    fn drop_fattest(&self, nodes: &mut NodeSet, resource: &Resource, given: &Allocation, chosen: &[NodeId]) {
        let brought = |(share, node): (_, &NodeId)| {
            (self.layout.tres_of([share]).of(resource), self.layout.shapes[*node].cpus, *node)
        };
        let Some((.., fattest)) = given.nodes.iter().zip(chosen).map(brought).max() else { return nodes.clear() };
        let build = |node: NodeId| {
            let (shape, gres) = (&self.layout.shapes[node], &self.layout.node(node).gres);
            (shape.cpus, shape.threads, shape.memory, gres.iter().map(|gres| (&gres.kind, gres.count)).collect_vec())
        };
        let alike = nodes.ones().filter(|&node| build(node) == build(fattest)).collect_vec();
        alike.into_iter().for_each(|node| nodes.remove(node));
    }
}

fn is_rationed(demand: &Demand, name: &str, kind: &Option<String>, on_node: bool, amount: u64) -> bool {
    let covers = |ration: &Ration| if on_node { ration.per_node < u64::MAX } else { ration.per_job <= amount };
    demand.rations.iter().any(|ration| ration.name == name && ration.kind == *kind && covers(ration))
}

pub(super) fn nodes_of(placement: &Placement) -> Vec<NodeId> {
    placement.iter().map(|(claim, _)| claim.node).collect()
}
