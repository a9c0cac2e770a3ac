//! Which part of its job a step gets, and where its tasks go.

use itertools::Itertools;
use sluice_model::{
    Distribution, GPU, Gres, GresGrant, Job, MAX_TASKS_PER_NODE, Memory, Mib, NodeShare, Refusal, RefusalCode, Step,
    StepRequest, StepShare,
};

use crate::hardware::Layout;
use crate::placement::{largest, level};

/// `others` are the job's steps that hold what they have. While they are in the way, the refusal is `NodesBusy`.
pub(super) fn lay_out(
    job: &Job,
    request: &StepRequest,
    others: &[&Step],
    layout: &Layout,
) -> Result<Vec<StepShare>, Refusal> {
    let shares = job.allocation.as_ref().map_or(&[][..], |allocation| &allocation.nodes);
    if request.interactive {
        let whole = |share: &NodeShare| NodeShare { tasks: 1, ..share.clone() };
        return Ok(Vec::from_iter(shares.first().map(|share| StepShare {
            share: whole(share),
            ranks: vec![0],
            ..Default::default()
        })));
    }
    let wants = &request.resources;
    if let Some(outside) = wants
        .required_nodes
        .iter()
        .chain(&request.task_nodes)
        .find(|name| shares.iter().all(|share| share.node != **name))
    {
        return Err(RefusalCode::NodeConfigUnavailable.because(format!("{outside} is not one of the job's nodes")));
    }
    let usable =
        shares.iter().skip(request.first_node as usize).filter(|share| !wants.excluded_nodes.contains(&share.node));
    let rooms =
        |others: &[&Step]| usable.clone().map(|share| Room::new(job, request, share, others, layout)).collect_vec();
    let when_idle = Deal { request, rooms: rooms(&[]) }.shares()?;
    if others.is_empty() || request.overlap {
        return Ok(when_idle);
    }
    let holders = || format!("steps {} hold what it needs", others.iter().map(|step| step.id).format(", "));
    Deal { request, rooms: rooms(others) }.shares().map_err(|_| RefusalCode::NodesBusy.because(holders()))
}

/// What is left for a step on one of its job's nodes.
struct Room<'a> {
    request: &'a StepRequest,
    job: &'a NodeShare,
    free: NodeShare,
    /// The step's own, or else the job's if that is for each CPU or GPU.
    memory: Option<Memory>,
    /// CPUs are taken in multiples of this.
    granule: u32,
}

impl<'a> Room<'a> {
    fn new(job: &Job, request: &'a StepRequest, share: &'a NodeShare, others: &[&Step], layout: &Layout) -> Self {
        let mut free = share.clone();
        let here = others.iter().flat_map(|step| &step.nodes).filter(|n| n.share.node == share.node && n.end.is_none());
        for other in here {
            free.cpu_ids.retain(|cpu| !other.share.cpu_ids.contains(cpu));
            free.memory -= if other.holds_memory { other.share.memory } else { Mib(0) };
            for (left, taken) in free.gres.iter_mut().flat_map(|left| {
                let taken =
                    other.share.gres.iter().find(|taken| (&taken.name, &taken.kind) == (&left.name, &left.kind));
                taken.map(|taken| (left, taken))
            }) {
                left.count = left.count.saturating_sub(taken.count);
                left.indices.retain(|index| !taken.indices.contains(index));
            }
        }
        let inherited = job.needs.memory.filter(|memory| !matches!(memory, Memory::PerNode(_)));
        let shape = layout.node_id(&share.node).map(|node| &layout.shapes[node]);
        let granule = shape.map_or(1, |shape| shape.granule.min(shape.threads));
        Room { request, job: share, free, memory: request.resources.memory.or(inherited), granule }
    }

    /// What `tasks` would take here, with `portion` of each total such as `--gpus`.
    fn take(&self, tasks: u32, portions: &[u64]) -> Result<StepShare, RefusalCode> {
        let gres = self.take_gres(tasks, portions)?;
        let gpus: u64 = gres.iter().filter(|grant| grant.name == GPU).map(|grant| grant.count).sum();
        let (cpus, cpu_ids) = self.take_cpus(tasks, gpus)?;
        let asked = match self.memory {
            Some(Memory::PerNode(each)) => each,
            Some(Memory::PerCpu(each)) => each.times(cpus),
            Some(Memory::PerGpu(each)) => each.times(gpus),
            None => Mib(0),
        };
        // A job without a memory limit has none to divide.
        let holds_memory = asked > Mib(0) && self.job.memory > Mib(0);
        let inherited = self.request.resources.memory.is_none();
        let asked = if inherited { asked.min(self.job.memory) } else { asked };
        if holds_memory && asked > self.free.memory {
            return Err(RefusalCode::InvalidMemory);
        }
        let memory = if holds_memory { asked } else { self.job.memory };
        let share = NodeShare { node: self.job.node.clone(), cpus, cpu_ids, memory, tasks, gres };
        Ok(StepShare { share, holds_memory, ..Default::default() })
    }

    fn take_cpus(&self, tasks: u32, gpus: u64) -> Result<(u32, Vec<u32>), RefusalCode> {
        let wants = &self.request.resources;
        let for_gpus = u32::try_from(gpus).unwrap_or(u32::MAX).saturating_mul(wants.cpus_per_gpu.unwrap_or(0));
        let needed = tasks.saturating_mul(wants.cpus_per_task.unwrap_or(1)).max(for_gpus);
        // Where the job or the step leaves threads idle, each CPU that it uses holds several.
        let job_spread = (self.job.cpu_ids.len() as u32 / self.job.cpus.max(1)).max(1);
        let spread = wants.threads_per_core.map_or(job_spread, |used| (self.granule / used.max(1)).max(job_spread));
        let all = self.job.cpu_ids.len() as u32 / spread;
        if needed > all && !wants.overcommit {
            return Err(RefusalCode::TooManyCpus);
        }
        let cpus = if self.request.exact { needed.min(all) } else { all };
        let held = (cpus * spread).next_multiple_of(self.granule).min(self.job.cpu_ids.len() as u32);
        Ok((held / spread, self.free.cpu_ids.get(..held as usize).ok_or(RefusalCode::TooManyCpus)?.to_vec()))
    }

    fn take_gres(&self, tasks: u32, portions: &[u64]) -> Result<Vec<GresGrant>, RefusalCode> {
        let wants = &self.request.resources;
        let per_task = wants.gres_per_task.iter().map(|gres| (gres, gres.count.saturating_mul(tasks.into())));
        let per_node = wants.gres_per_node.iter().chain(&wants.gres_per_socket).map(|gres| (gres, gres.count));
        let asked =
            per_task.chain(per_node).chain(wants.gres_per_job.iter().zip(portions.iter().copied())).collect_vec();
        if self.request.no_gres {
            return Ok(Vec::new());
        } else if asked.is_empty() {
            return if self.free.gres == self.job.gres {
                Ok(self.job.gres.clone())
            } else {
                Err(RefusalCode::InvalidGres)
            };
        }
        let mut grants =
            self.free.gres.iter().map(|free| GresGrant { count: 0, indices: Vec::new(), ..free.clone() }).collect_vec();
        // One resource may be asked for in several ways, and the largest counts.
        for (gres, count) in asked {
            let pools = grants.iter_mut().zip(&self.free.gres).filter(|(_, free)| accepts(gres, free)).collect_vec();
            let mut missing = count.saturating_sub(pools.iter().map(|(grant, _)| grant.count).sum());
            for (grant, free) in pools {
                let more = missing.min(free.count - grant.count);
                (grant.count, missing) = (grant.count + more, missing - more);
                grant.indices = free.indices.iter().copied().take(grant.count as usize).collect();
            }
            if missing > 0 {
                return Err(RefusalCode::InvalidGres);
            }
        }
        grants.retain(|grant| grant.count > 0);
        Ok(grants)
    }

    fn free_gres(&self, gres: &Gres) -> u32 {
        let count: u64 = self.free.gres.iter().filter(|free| accepts(gres, free)).map(|free| free.count).sum();
        count.try_into().unwrap_or(u32::MAX)
    }

    /// The most tasks that fit, or why not even one does.
    fn capacity(&self) -> Result<u32, RefusalCode> {
        let wants = &self.request.resources;
        let least = wants.gres_per_job.iter().map(|gres| gres.count.min(1)).collect_vec();
        self.take(1, &least)?;
        let most = wants.tasks_per_node.unwrap_or(u32::MAX).clamp(1, MAX_TASKS_PER_NODE);
        Ok(largest(1, most.into(), |tasks| self.take(tasks as u32, &least).is_ok()) as u32)
    }
}

fn accepts(gres: &Gres, grant: &GresGrant) -> bool {
    // Shards that `slurm.conf` gives no type were chosen by that of their GPU.
    let untyped_shards = grant.name == sluice_model::SHARD && grant.kind.is_none();
    gres.name == grant.name && (gres.kind.is_none() || gres.kind == grant.kind || untyped_shards)
}

struct Deal<'a> {
    request: &'a StepRequest,
    rooms: Vec<Room<'a>>,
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
            self.rooms.iter().map(|room| (room, count(room))).filter(|&(_, tasks)| tasks > 0).unzip();
        let complete = counts.iter().sum::<u32>() as usize == self.request.task_nodes.len();
        if !complete || counts.iter().any(|&tasks| tasks > MAX_TASKS_PER_NODE) {
            return Err(RefusalCode::NodeConfigUnavailable.into());
        }
        Ok((rooms, counts))
    }

    /// The nodes, and how many tasks each gets.
    fn choose(&self) -> Result<(Vec<&Room<'_>>, Vec<u32>), Refusal> {
        let wants = &self.request.resources;
        let is_required = |room: &Room| wants.required_nodes.contains(&room.job.node);
        let required = self.rooms.iter().filter(|room| is_required(room)).count() as u32;
        let (min, max) = wants.nodes.map_or((1, u32::MAX), |nodes| (nodes.min.max(1), nodes.max.max(nodes.min).max(1)));
        let max = max.min(wants.tasks.unwrap_or(u32::MAX).max(1));
        // A list of as many nodes as the step may have, or more, is all that it chooses from.
        let confined = required >= max || (required > 0 && wants.nodes.is_none());
        let rooms = self.rooms.iter().enumerate().filter(|(_, room)| !confined || is_required(room));
        let (mut open, closed): (Vec<_>, Vec<_>) = rooms
            .map(|(place, room)| room.capacity().map(|tasks| (place, room, tasks)).map_err(|why| (room, why)))
            .partition_result();
        let missed = closed.iter().find(|(room, _)| is_required(room) && required <= max);
        if let Some((_, why)) = missed.or(closed.first().filter(|_| open.len() < min as usize)) {
            return Err((*why).into());
        } else if open.len() < min.min(max) as usize || wants.required_nodes.iter().unique().count() > required as usize
        {
            return Err(RefusalCode::NodeConfigUnavailable.into());
        }
        let nodes = open.len().min(max as usize);
        let tasks = wants.tasks.unwrap_or((nodes as u32).saturating_mul(wants.tasks_per_node.unwrap_or(1))).max(1);
        let room_in = |open: &[(usize, &Room, u32)]| open.iter().map(|&(.., tasks)| u64::from(tasks)).sum::<u64>();
        open.sort_by_key(|(_, room, _)| !is_required(room));
        if room_in(&open[..nodes]) < tasks.into() {
            open.sort_by_key(|&(_, room, tasks)| (!is_required(room), !tasks));
        }
        open.truncate(nodes);
        open.sort_by_key(|&(place, ..)| place);
        if room_in(&open) < tasks.into() {
            let fullest = open.iter().find_map(|&(_, room, tasks)| room.take(tasks + 1, &[]).err());
            return Err(fullest.unwrap_or(RefusalCode::TooManyCpus).into());
        }
        let limits = open.iter().map(|&(.., tasks)| tasks).collect_vec();
        Ok((open.into_iter().map(|(_, room, _)| room).collect(), self.count_tasks(tasks, &limits)))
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
