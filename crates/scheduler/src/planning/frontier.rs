//! The quick search for the depths of a forecast.
//!
//! Jobs of about one size and length share a frontier: for each node, the time before which one of them has found
//! no room there. A gap that one has passed by is lost to the others, and a job is spread evenly over as few nodes
//! as hold it. So a plan is still one that could be kept, and errs towards later.

use foldhash::fast::FixedState;
use itertools::Itertools;
use sluice_model::{Timestamp, Tres, Uid};
use smallvec::SmallVec;
use std::cmp::Reverse;
use std::collections::binary_heap::PeekMut;
use std::collections::{BinaryHeap, HashMap};
use std::rc::Rc;

use super::Plan;
use crate::Scheduler;
use crate::hardware::{Load, NodeId, NodeSet, Tenancy};
use crate::limits::{Against, Size};
use crate::placement::{Claim, Placement, Site, largest};
use crate::queue::Spec;

/// Jobs share a frontier if their sizes are within a factor of 2, and their lengths of 2 to this power.
const LENGTH_OCTAVES: u32 = 3;
/// Jobs that take less than this part of a node all count as one size.
const FINEST_SHARE: u64 = 16;
/// For each node that it needs, a job that comes after the frontier tries so many.
const TRIES: usize = 8;

type Nodes = SmallVec<[NodeId; 4]>;

#[derive(Default)]
pub(super) struct Frontiers {
    ids: HashMap<Kind, usize, FixedState>,
    all: Vec<Frontier>,
}

#[derive(PartialEq, Eq, Hash)]
struct Kind {
    nodes: NodeSet,
    reservation: Option<String>,
    gres: Vec<(String, Option<String>)>,
    owner: Option<Uid>,
    /// Logarithms: of the share of each node, the number of nodes, and the length.
    size: [u32; 3],
}

struct Frontier {
    openings: BinaryHeap<Reverse<(Timestamp, NodeId)>>,
    /// Goes round the openings.
    rover: usize,
}

/// How each job of one class is laid on nodes.
pub(super) struct Stencil {
    frontier: usize,
    width: usize,
    /// By build, for those that can take it.
    claims: Vec<(usize, Claim)>,
    /// Until a node that has enough of the main amounts turns out not to do.
    goes_by_amounts: bool,
    last_node: Option<NodeId>,
    /// The last placement and what it came to, which is nearly always what the next does.
    counted: Option<(Placement, Rc<Tres>)>,
}

impl Frontiers {
    /// Absent for a class that cares which nodes it gets together.
    pub fn stencil(&mut self, scheduler: &Scheduler, spec: &Spec, usable: &NodeSet) -> Option<Stencil> {
        let (demand, layout) = (&spec.demand, &*scheduler.layout);
        let is_plain = demand.constraints.iter().all(|each| each.alternatives.len() == 1 && each.quotas.is_empty());
        if !is_plain
            || !demand.required.is_empty()
            || demand.request.contiguous
            || !demand.request.node_counts.is_empty()
        {
            return None;
        }
        let claims = |width: u32| {
            let sites = layout.one_of_each(usable).map(|node| Site { demand, layout, node });
            let claims = sites.unique_by(|site| site.shape().build).map(|site| (site, site.even_claim(width)));
            let fitting = claims.filter(|(site, claim)| site.fits(claim, &Load::default()));
            fitting.map(|(site, claim)| (site.shape().build, claim)).collect_vec()
        };
        let takers = |claims: &[(usize, Claim)]| {
            let mut nodes = usable.clone();
            let is_taker = |first: NodeId| claims.iter().any(|(build, _)| *build == layout.shapes[first].build);
            layout.series.iter().filter(|each| !is_taker(each.start)).for_each(|each| nodes.remove_range(each.clone()));
            nodes
        };
        let (counts, all) = (&demand.counts, usable.count_ones(..));
        let suits_most = |fewer: u64| 2 * takers(&claims(counts.max_nodes - fewer as u32)).count_ones(..) >= all;
        let width = counts.max_nodes - largest(0, (counts.max_nodes - counts.min_nodes).into(), suits_most) as u32;
        let claims = claims(width);
        let (nodes, (_, claim)) = (takers(&claims), claims.first()?);

        let site = Site { demand, layout, node: claim.node };
        let share = |part: u64, whole: u64| part.saturating_mul(FINEST_SHARE).div_ceil(whole.max(1)).max(1);
        let share = share(claim.held_cpus.into(), site.shape().cpus.into())
            .max(share(claim.memory.0, site.shape().memory.0))
            .max(share(site.gpus_of(&claim.gres), site.shape().gpus));
        let length = spec.time_limit.planned().0.max(1).ilog2() / LENGTH_OCTAVES;
        let kind = Kind {
            nodes,
            reservation: spec.key.reservation.clone(),
            gres: demand.gres.iter().map(|gres| (gres.name.clone(), gres.kind.clone())).collect(),
            owner: if let Tenancy::Owned(owner) = demand.tenancy { Some(owner) } else { None },
            size: [share.next_power_of_two().ilog2(), width.next_power_of_two().ilog2().div_ceil(2), length],
        };
        let frontier = *self.ids.entry(kind).or_insert_with_key(|kind| {
            let hopes = scheduler.timelines.soonest(layout, &kind.nodes, demand.least.on_each_node);
            let first = scheduler.now + sluice_model::Seconds(1);
            let openings = hopes.map(|(hope, node)| Reverse((hope.max(first), node))).collect();
            self.all.push(Frontier { openings, rover: 0 });
            self.all.len() - 1
        });
        Some(Stencil { frontier, width: width as usize, claims, goes_by_amounts: true, last_node: None, counted: None })
    }

    /// A moment from `from` on at which hardware and limits have room. Absent if the stencil does not serve.
    pub fn early(
        &mut self,
        scheduler: &Scheduler,
        plan: &mut Plan,
        (spec, usable): (&Spec, &NodeSet),
        stencil: &mut Stencil,
        mut from: Timestamp,
    ) -> Option<(Timestamp, Placement, Rc<Tres>)> {
        let (layout, length) = (&*scheduler.layout, spec.time_limit.planned());
        from = plan.quotas.opening(scheduler, spec, spec.full_size(), from)?;
        loop {
            let search = scheduler.search(spec, usable, plan);
            let claim = |node: NodeId| {
                stencil.claims.iter().find(|(build, _)| *build == layout.shapes[node].build).map(|(_, claim)| claim)
            };
            let opening = |node, from| match stencil.goes_by_amounts {
                true => search.opening_at_best(node, claim(node)?, from, length),
                false => search.opening(node, claim(node)?, from, length),
            };
            // Like jobs fill a node, and leave others whole.
            let last = stencil.last_node.filter(|&node| opening(node, from) == Some(from));
            let (start, nodes) = match last {
                Some(node) => (from, Nodes::from_elem(node, 1)),
                None => self.all[stencil.frontier].find(stencil.width, from, opening)?,
            };
            let placed = nodes.iter().map(|&node| {
                let (site, claim) = (Site { demand: &spec.demand, layout, node }, claim(node)?);
                let used = search.timelines[node].peak(start, length, scheduler.now);
                site.fits(claim, &used).then(|| (Claim { node, ..claim.clone() }, site.load(claim, &used)))
            });
            let placement: Option<Placement> = placed.collect();
            drop(search);
            let Some(placement) = placement else {
                std::mem::take(&mut stencil.goes_by_amounts).then_some(())?;
                continue;
            };
            stencil.last_node = nodes.first().copied().filter(|_| stencil.width == 1);
            let tres = stencil.count(scheduler, spec, &placement, &nodes)?;
            from =
                plan.quotas.opening(scheduler, spec, Size { tres: &tres, nodes: &nodes, ..spec.full_size() }, start)?;
            if from == start {
                return (start < scheduler.too_late_for(spec)).then_some((start, placement, tres));
            }
        }
    }
}

impl Stencil {
    /// Absent if the placement breaks a limit by itself.
    fn count(
        &mut self,
        scheduler: &Scheduler,
        spec: &Spec,
        placement: &Placement,
        nodes: &[NodeId],
    ) -> Option<Rc<Tres>> {
        let build = |claim: &Claim| scheduler.layout.shapes[claim.node].build;
        let is_alike = |(old, new): (&(Claim, Load), &(Claim, Load))| build(&old.0) == build(&new.0) && old.1 == new.1;
        if let Some((_, tres)) = self.counted.as_ref().filter(|(last, _)| last.iter().zip(placement).all(is_alike)) {
            return Some(tres.clone());
        }
        let tres = Rc::new(scheduler.totals(spec, placement));
        if scheduler.excesses(spec, Size { tres: &tres, nodes, ..spec.full_size() }, Against::Nothing).next().is_some()
        {
            return None;
        }
        self.counted = Some((placement.clone(), tres.clone()));
        Some(tres)
    }
}

impl Frontier {
    /// A time from `from` on, and `width` nodes in order that are open then. `opening` gives the time that it is asked
    /// about if a node is open then, or else a later one before which it is not.
    fn find(
        &mut self,
        width: usize,
        from: Timestamp,
        opening: impl Fn(NodeId, Timestamp) -> Option<Timestamp>,
    ) -> Option<(Timestamp, Nodes)> {
        let (mut start, mut nodes) = self.advance(width, &opening)?;
        if start < from {
            (start, nodes) = self.look_beyond(nodes, from, &opening)?;
        }
        nodes.sort_unstable();
        Some((start, nodes))
    }

    /// Moves on to the first time at which `width` nodes are open.
    fn advance(
        &mut self,
        width: usize,
        opening: impl Fn(NodeId, Timestamp) -> Option<Timestamp>,
    ) -> Option<(Timestamp, Nodes)> {
        let (mut start, mut open) = (Timestamp(i64::MIN), SmallVec::<[(Timestamp, NodeId); 4]>::new());
        while open.len() < width
            && let Some((time, node)) = self.next_open(start, &opening)
        {
            if width == 1 {
                return Some((time, Nodes::from_elem(node, 1)));
            }
            self.openings.pop();
            start = time;
            open.push((time, node));
            if open.len() < width {
                continue;
            }
            open.retain(|(time, node)| {
                let opens = if *time == start { Some(start) } else { opening(*node, start) };
                self.openings.extend(opens.filter(|&opens| opens > start).map(|opens| Reverse((opens, *node))));
                *time = start;
                opens == Some(start)
            });
        }
        self.openings.extend(open.iter().copied().map(Reverse));
        (open.len() == width).then(|| (start, open.into_iter().map(|(_, node)| node).collect()))
    }

    /// Brings the node that opens first, from `from` on, to the top.
    fn next_open(
        &mut self,
        from: Timestamp,
        opening: impl Fn(NodeId, Timestamp) -> Option<Timestamp>,
    ) -> Option<(Timestamp, NodeId)> {
        loop {
            let mut next = self.openings.peek_mut()?;
            let Reverse((hope, node)) = *next;
            match opening(node, hope.max(from)) {
                Some(time) if time > hope.max(from) => *next = Reverse((time, node)),
                Some(time) => return Some((time, node)),
                None => _ = PeekMut::pop(next),
            }
        }
    }

    /// For a job that is not ready at the frontier. Most nodes are open beyond it, so a few are enough to try.
    fn look_beyond(
        &mut self,
        first: Nodes,
        mut from: Timestamp,
        opening: impl Fn(NodeId, Timestamp) -> Option<Timestamp>,
    ) -> Option<(Timestamp, Nodes)> {
        let (width, all, rover) = (first.len(), self.openings.as_slice(), self.rover);
        let others = (0..all.len()).map(|step| all[(rover + step) % all.len()].0.1);
        let tried = first.iter().copied().chain(others.filter(|node| !first.contains(node)).take(TRIES * width));
        let mut times = SmallVec::<[Timestamp; 2 * TRIES]>::new();
        while from < Timestamp::NEVER {
            let mut open = Nodes::new();
            for (tries, node) in tried.clone().enumerate() {
                times.extend((tries == times.len()).then_some(from));
                if times[tries] <= from {
                    times[tries] = opening(node, from).unwrap_or(Timestamp::NEVER);
                }
                open.extend((times[tries] == from).then_some(node));
                if open.len() == width {
                    self.rover += tries.saturating_sub(width);
                    return Some((from, open));
                }
            }
            from = *times.clone().select_nth_unstable(width - 1).1;
        }
        None
    }
}
