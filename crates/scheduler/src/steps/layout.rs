//! Which of its job's nodes a step gets, and where its tasks go.

use itertools::Itertools;
use sluice_model::{
    Distribution, Job, MAX_TASKS_PER_NODE, NodeShare, Refusal, RefusalCode, Step, StepId, StepRequest, StepShare,
};
use std::collections::BTreeSet;

use super::room::Room;
use crate::hardware::Layout;
use crate::placement::level;

/// `others` are the job's running steps. While they are in the way, the refusal is `NodesBusy`.
pub(super) fn lay_out(
    job: &Job,
    request: &StepRequest,
    others: &[&Step],
    layout: &Layout,
) -> Result<Vec<StepShare>, Refusal> {
    let shares = shares_of(job);
    if request.interactive {
        let whole = |share: &NodeShare| NodeShare { tasks: 1, ..share.clone() };
        return Ok(Vec::from_iter(shares.first().map(|share| StepShare {
            share: whole(share),
            ranks: vec![0],
            ..Default::default()
        })));
    }
    let usable = usable_nodes(shares, request, layout)?;
    let numbered = others.iter().filter(|step| step.id.step != StepId::Interactive).flat_map(|step| &step.nodes);
    let busy: BTreeSet<_> = numbered.filter(|node| node.end.is_none()).map(|node| &node.share.node).collect();
    let deal = |holders: &[&Step]| {
        let stops = usable.iter().map(|&(place, share)| Stop {
            room: Room::new(job, request, share, holders, layout),
            is_required: request.resources.required_nodes.contains(&share.node),
            turn: (busy.contains(&share.node), place < job.next_step_node as usize),
            place,
        });
        Deal { request, stops: stops.collect() }.shares()
    };
    let when_idle = deal(&[])?;
    let holders = others.iter().copied().filter(|step| !step.overlap).collect_vec();
    if holders.is_empty() || request.overlap {
        return Ok(when_idle);
    }
    let held = || format!("steps {} hold what it needs", holders.iter().map(|step| step.id).format(", "));
    deal(&holders).map_err(|_| RefusalCode::NodesBusy.because(held()))
}

/// Where the step after this one begins to look.
pub(super) fn next_node(job: &Job, step: &Step) -> u32 {
    let last = shares_of(job).iter().position(|share| Some(share.node.as_str()) == step.node_names().last());
    last.map_or(0, |place| place as u32 + 1)
}

fn shares_of(job: &Job) -> &[NodeShare] {
    job.allocation.as_ref().map_or(&[], |allocation| &allocation.nodes)
}

/// Each with its place among the job's.
fn usable_nodes<'a>(
    shares: &'a [NodeShare],
    request: &StepRequest,
    layout: &Layout,
) -> Result<Vec<(usize, &'a NodeShare)>, Refusal> {
    let wants = &request.resources;
    let mut named = wants.required_nodes.iter().chain(&request.task_nodes);
    if let Some(outside) = named.find(|name| shares.iter().all(|share| share.node != **name)) {
        return Err(RefusalCode::NodeConfigUnavailable.because(format!("{outside} is not one of the job's nodes")));
    }
    let with_feature = |feature: &String| {
        let unknown = || format!("a step's constraint is one feature, and no node has \"{feature}\"");
        layout.nodes_with(feature).ok_or_else(|| RefusalCode::InvalidFeature.because(unknown()))
    };
    let featured = wants.constraint.as_ref().map(with_feature).transpose()?;
    let is_usable = |share: &NodeShare| {
        !wants.excluded_nodes.contains(&share.node)
            && featured.is_none_or(|nodes| layout.node_id(&share.node).is_some_and(|node| nodes.contains(node)))
    };
    Ok(shares.iter().enumerate().skip(request.first_node as usize).filter(|(_, share)| is_usable(share)).collect())
}

/// A node that the step may use.
struct Stop<'a> {
    room: Room<'a>,
    is_required: bool,
    /// Nodes without a step come first, and then those after the last step's.
    turn: (bool, bool),
    place: usize,
}

impl Stop<'_> {
    fn offer(&self) -> Result<Offer<'_>, (&Self, RefusalCode)> {
        let most = self.room.capacity().map_err(|why| (self, why))?;
        Ok(Offer { stop: self, seats: self.room.seats().clamp(1, most), most })
    }
}

/// How many tasks a node has room for.
#[derive(Clone, Copy)]
struct Offer<'a> {
    stop: &'a Stop<'a>,
    /// With CPUs of their own.
    seats: u32,
    most: u32,
}

fn total(offers: &[Offer], count: impl Fn(&Offer) -> u32) -> u64 {
    offers.iter().map(|offer| u64::from(count(offer))).sum()
}

struct Deal<'a> {
    request: &'a StepRequest,
    stops: Vec<Stop<'a>>,
}

impl Deal<'_> {
    fn shares(&self) -> Result<Vec<StepShare>, Refusal> {
        let (rooms, counts) = if self.request.task_nodes.is_empty() { self.choose()? } else { self.as_listed()? };
        let totals = self.request.resources.gres_per_job.iter().map(|gres| {
            let portions = level(
                gres.count.try_into().unwrap_or(u32::MAX),
                &rooms.iter().map(|room| room.free_gres(gres)).collect_vec(),
            );
            let enough = portions.iter().map(|&portion| u64::from(portion)).sum::<u64>() >= gres.count;
            enough.then_some(portions).ok_or(RefusalCode::InvalidGres)
        });
        let totals: Vec<Vec<u32>> = totals.try_collect()?;
        let share = |(place, (room, &tasks)): (usize, (&&Room, &u32))| {
            room.take(tasks, &totals.iter().map(|portions| portions[place].into()).collect_vec())
        };
        let mut shares: Vec<StepShare> = rooms.iter().zip(&counts).enumerate().map(share).try_collect()?;
        for (rank, place) in (0..).zip(self.places(&shares)) {
            shares[place].ranks.push(rank);
        }
        Ok(shares)
    }

    fn as_listed(&self) -> Result<(Vec<&Room<'_>>, Vec<u32>), Refusal> {
        let count = |room: &Room| self.request.task_nodes.iter().filter(|name| **name == room.job.node).count() as u32;
        let (rooms, counts): (Vec<_>, Vec<_>) =
            self.stops.iter().map(|stop| (&stop.room, count(&stop.room))).filter(|&(_, tasks)| tasks > 0).unzip();
        let complete = counts.iter().sum::<u32>() as usize == self.request.task_nodes.len();
        if !complete || counts.iter().any(|&tasks| tasks > MAX_TASKS_PER_NODE) {
            return Err(RefusalCode::NodeConfigUnavailable.into());
        }
        self.check_cpus(rooms.iter().copied(), counts.iter().sum())?;
        Ok((rooms, counts))
    }

    /// As in Slurm, tasks may share the CPUs of one node so long as all the nodes together have enough.
    fn check_cpus<'a>(&self, rooms: impl Iterator<Item = &'a Room<'a>>, tasks: u32) -> Result<(), RefusalCode> {
        let wants = &self.request.resources;
        let needed = u64::from(tasks) * u64::from(wants.cpus_per_task.unwrap_or(1));
        let enough = wants.overcommit || rooms.map(|room| u64::from(room.free_cpus())).sum::<u64>() >= needed;
        enough.then_some(()).ok_or(RefusalCode::TooManyCpus)
    }

    /// The nodes, and how many tasks each gets.
    fn choose(&self) -> Result<(Vec<&Room<'_>>, Vec<u32>), Refusal> {
        let wants = &self.request.resources;
        let (mut offers, nodes) = self.offers()?;
        let tasks = wants.tasks.unwrap_or((nodes as u32).saturating_mul(wants.tasks_per_node.unwrap_or(1))).max(1);
        offers.sort_by_key(|offer| (!offer.stop.is_required, offer.stop.turn));
        let spares = offers.split_off(nodes);
        let size = |offer: &Offer| if wants.overcommit { offer.most } else { offer.seats };
        for spare in spares {
            if total(&offers, size) >= tasks.into() {
                break;
            }
            let optional = offers.iter_mut().rev().filter(|offer| !offer.stop.is_required);
            if let Some(least) = optional.min_by_key(|offer| size(offer)).filter(|least| size(least) < size(&spare)) {
                *least = spare;
            }
        }
        offers.sort_by_key(|offer| offer.stop.place);
        let rooms = offers.iter().map(|offer| &offer.stop.room).collect_vec();
        self.check_cpus(rooms.iter().copied(), tasks)?;
        if total(&offers, |offer| offer.most) < tasks.into() {
            let fullest = offers.iter().find_map(|offer| offer.stop.room.take(offer.most + 1, &[]).err());
            return Err(match fullest {
                Some(RefusalCode::InvalidMemory) => {
                    RefusalCode::TooManyCpus.because("the job has too little memory for them")
                }
                why => why.unwrap_or(RefusalCode::TooManyCpus).into(),
            });
        }
        let seated = total(&offers, |offer| offer.seats).min(tasks.into()) as u32;
        let counts = self.count_tasks(seated, &offers.iter().map(|offer| offer.seats).collect_vec());
        let standing_room = offers.iter().zip(&counts).map(|(offer, count)| offer.most - count).collect_vec();
        Ok((rooms, counts.iter().zip(level(tasks - seated, &standing_room)).map(|(some, more)| some + more).collect()))
    }

    /// The nodes that could take a task, and how many of them the step uses.
    fn offers(&self) -> Result<(Vec<Offer<'_>>, usize), Refusal> {
        let wants = &self.request.resources;
        let (min, max) = wants.nodes.map_or((1, u32::MAX), |nodes| (nodes.min.max(1), nodes.max.max(nodes.min).max(1)));
        let max = max.min(wants.tasks.unwrap_or(u32::MAX).max(1)) as usize;
        let required = wants.required_nodes.iter().unique().count();
        if required > max {
            let excess = format!("{required} nodes are named, and the step can use {max}");
            return Err(RefusalCode::NodeConfigUnavailable.because(excess));
        }
        let confined = required == max || (required > 0 && wants.nodes.is_none());
        let stops = self.stops.iter().filter(|stop| !confined || stop.is_required);
        let (open, closed): (Vec<Offer>, Vec<(&Stop, _)>) = stops.map(Stop::offer).partition_result();
        let missed = closed.iter().find(|(stop, _)| stop.is_required);
        if let Some((_, why)) = missed.or(closed.first().filter(|_| open.len() < min as usize)) {
            return Err((*why).into());
        }
        if open.len() < max.min(min as usize) || open.iter().filter(|offer| offer.stop.is_required).count() < required {
            let few = format!("only {} of the job's nodes meet the step's options", open.len());
            return Err(RefusalCode::NodeConfigUnavailable.because(few));
        }
        let nodes = open.len().min(max);
        Ok((open, nodes))
    }

    fn count_tasks(&self, tasks: u32, limits: &[u32]) -> Vec<u32> {
        let block = match self.request.resources.distribution {
            Some(Distribution::Plane(size)) => size.max(1),
            _ if self.request.pack => u32::MAX,
            _ => return level(tasks, limits),
        };
        // Every node has a task; after that each takes up to a block at its turn.
        let (mut counts, mut left) = (vec![1; limits.len()], tasks.saturating_sub(limits.len() as u32));
        for turn in 1u32.. {
            for (count, limit) in counts.iter_mut().zip(limits) {
                let more = (block.saturating_mul(turn).min(*limit) - *count).min(left);
                (*count, left) = (*count + more, left - more);
            }
            if left == 0 {
                break;
            }
        }
        counts
    }

    /// For each rank in turn, its position in `shares`.
    fn places(&self, shares: &[StepShare]) -> Vec<usize> {
        if !self.request.task_nodes.is_empty() {
            let place = |name: &String| shares.iter().position(|share| share.share.node == *name);
            return self.request.task_nodes.iter().filter_map(place).collect();
        }
        let block = match self.request.resources.distribution {
            Some(Distribution::Cyclic) => 1,
            Some(Distribution::Plane(size)) => size.max(1),
            Some(Distribution::Block) | None => u32::MAX,
        };
        let turns = shares
            .iter()
            .enumerate()
            .flat_map(|(place, share)| (0..share.share.tasks).map(move |task| (task / block, place)));
        turns.sorted().map(|(_, place)| place).collect()
    }
}
