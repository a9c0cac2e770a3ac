//! What is left for a step on one of its job's nodes, and what a number of tasks would take of it.

use itertools::Itertools;
use sluice_model::{
    GPU, Gres, GresGrant, Job, MAX_TASKS_PER_NODE, Memory, Mib, NodeShare, RefusalCode, ResourceRequest, Step,
    StepRequest, StepShare,
};

use crate::hardware::Layout;
use crate::placement::largest;

pub(super) struct Room<'a> {
    request: &'a StepRequest,
    pub job: &'a NodeShare,
    /// Its CPUs are in the order in which they are taken.
    free: NodeShare,
    /// The step's own, or else the job's if that is for each CPU or GPU.
    memory: Option<Memory>,
    /// For a step that names no generic resources.
    inherited_gres: Vec<Gres>,
    /// CPUs are taken in multiples of this.
    granule: u32,
    /// Where the job or the step leaves threads idle, each CPU that it uses holds this many.
    spread: u32,
}

impl<'a> Room<'a> {
    pub fn new(job: &Job, request: &'a StepRequest, share: &'a NodeShare, others: &[&Step], layout: &Layout) -> Self {
        let (wants, mut free) = (&request.resources, left_by(others, share));
        let shape = layout.node_id(&share.node).map(|node| &layout.shapes[node]);
        let granule = shape.map_or(1, |shape| shape.granule.min(shape.threads));
        let job_spread = (share.cpu_ids.len() as u32 / share.cpus.max(1)).max(1);
        let spread = wants.threads_per_core.map_or(job_spread, |used| (granule / used.max(1)).max(job_spread));
        let cores = free.cpu_ids.chunks(granule.max(job_spread) as usize).collect_vec();
        let each = wants.cpus_per_task.unwrap_or(1).saturating_mul(spread).div_ceil(granule.max(job_spread));
        let socket_of = |core: &&[u32]| shape.map_or(0, |shape| core[0] / shape.cpus_per_socket);
        free.cpu_ids = layout.socket_distribution(wants).order(&cores, each as usize, socket_of).concat();
        let memory = wants.memory.or(job.needs.memory.filter(|memory| !matches!(memory, Memory::PerNode(_))));
        let inherited_gres = asked_for(&job.request.resources, share);
        Room { request, job: share, free, memory, inherited_gres, granule, spread }
    }

    fn all_cpus(&self) -> u32 {
        self.job.cpu_ids.len() as u32 / self.spread
    }

    pub fn free_cpus(&self) -> u32 {
        self.free.cpu_ids.len() as u32 / self.spread
    }

    /// How many tasks can have CPUs of their own.
    pub fn seats(&self) -> u32 {
        self.all_cpus() / self.request.resources.cpus_per_task.unwrap_or(1).max(1)
    }

    /// What `tasks` would take here, with `portion` of each total such as `--gpus`. They may have to share CPUs.
    pub fn take(&self, tasks: u32, portions: &[u64]) -> Result<StepShare, RefusalCode> {
        let gres = self.take_gres(tasks, portions)?;
        let gpus: u64 = gres.iter().filter(|grant| grant.name == GPU).map(|grant| grant.count).sum();
        let needed = self.needed_cpus(tasks, gpus)?;
        let cpus = if self.request.exact { needed } else { self.all_cpus() };
        let held = (cpus * self.spread).next_multiple_of(self.granule).min(self.job.cpu_ids.len() as u32);
        let cpu_ids = self.free.cpu_ids.get(..held as usize).ok_or(RefusalCode::TooManyCpus)?;
        let (cpus, cpu_ids) = (held / self.spread, cpu_ids.iter().copied().sorted().collect());
        let own = self.take_memory(needed, cpus, gpus)?;
        let memory = own.unwrap_or(self.job.memory);
        let share = NodeShare { node: self.job.node.clone(), cpus, cpu_ids, memory, tasks, gres };
        Ok(StepShare { share, holds_memory: own.is_some(), ..Default::default() })
    }

    fn needed_cpus(&self, tasks: u32, gpus: u64) -> Result<u32, RefusalCode> {
        let wants = &self.request.resources;
        let each = wants.cpus_per_task.unwrap_or(1);
        let for_gpus = u32::try_from(gpus).unwrap_or(u32::MAX).saturating_mul(wants.cpus_per_gpu.unwrap_or(0));
        if each.max(for_gpus) > self.all_cpus() && !wants.overcommit {
            return Err(RefusalCode::TooManyCpus);
        }
        Ok(tasks.saturating_mul(each).max(for_gpus).min(self.all_cpus()))
    }

    /// Nothing where the step shares the job's. Only the CPUs that its tasks need must be covered in full.
    fn take_memory(&self, needed_cpus: u32, cpus: u32, gpus: u64) -> Result<Option<Mib>, RefusalCode> {
        let amount = |cpus: u32| match self.memory {
            Some(Memory::PerNode(each)) => each,
            Some(Memory::PerCpu(each)) => each.times(cpus),
            Some(Memory::PerGpu(each)) => each.times(gpus),
            None => Mib(0),
        };
        let taken = amount(cpus).min(self.job.memory);
        let exceeds_job = self.request.resources.memory.is_some() && amount(needed_cpus) > self.job.memory;
        match taken {
            // Also in a job without a memory limit, which has none to divide.
            Mib(0) => Ok(None),
            _ if exceeds_job || taken > self.free.memory => Err(RefusalCode::InvalidMemory),
            _ => Ok(Some(taken)),
        }
    }

    fn take_gres(&self, tasks: u32, portions: &[u64]) -> Result<Vec<GresGrant>, RefusalCode> {
        let wants = &self.request.resources;
        let per_task = wants.gres_per_task.iter().map(|gres| (gres, gres.count.saturating_mul(tasks.into())));
        let per_node = wants.gres_per_node.iter().chain(&wants.gres_per_socket).map(|gres| (gres, gres.count));
        let mut asked =
            per_task.chain(per_node).chain(wants.gres_per_job.iter().zip(portions.iter().copied())).collect_vec();
        if self.request.no_gres {
            return Ok(Vec::new());
        } else if asked.is_empty() {
            asked.extend(self.inherited_gres.iter().map(|gres| (gres, gres.count)));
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

    pub fn free_gres(&self, gres: &Gres) -> u32 {
        let count: u64 = self.free.gres.iter().filter(|free| accepts(gres, free)).map(|free| free.count).sum();
        count.try_into().unwrap_or(u32::MAX)
    }

    /// The most tasks that fit if they may share CPUs, or why not even one does.
    pub fn capacity(&self) -> Result<u32, RefusalCode> {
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

fn left_by(others: &[&Step], share: &NodeShare) -> NodeShare {
    let mut free = share.clone();
    let here = others.iter().flat_map(|step| &step.nodes).filter(|n| n.share.node == share.node && n.end.is_none());
    for other in here {
        free.cpu_ids.retain(|cpu| !other.share.cpu_ids.contains(cpu));
        free.memory -= if other.holds_memory { other.share.memory } else { Mib(0) };
        for (left, taken) in free.gres.iter_mut().flat_map(|left| {
            let taken = other.share.gres.iter().find(|taken| (&taken.name, &taken.kind) == (&left.name, &left.kind));
            taken.map(|taken| (left, taken))
        }) {
            left.count = left.count.saturating_sub(taken.count);
            left.indices.retain(|index| !taken.indices.contains(index));
        }
    }
    free
}

/// The part of a job's generic resources that it asked for. With a whole node it holds the others too.
fn asked_for(job: &ResourceRequest, share: &NodeShare) -> Vec<Gres> {
    let by_other_counts = [&job.gres_per_job, &job.gres_per_socket, &job.gres_per_task].into_iter().flatten();
    let names = by_other_counts.map(|gres| gres.name.as_str()).chain(job.tasks_per_gpu.map(|_| GPU)).collect_vec();
    let in_full = share.gres.iter().filter(|grant| names.contains(&grant.name.as_str()));
    let in_full = in_full.map(|grant| Gres { name: grant.name.clone(), kind: grant.kind.clone(), count: grant.count });
    let held = |gres: &Gres| share.gres.iter().filter(|grant| accepts(gres, grant)).map(|grant| grant.count).sum();
    let per_node = job.gres_per_node.iter().map(|gres| Gres { count: gres.count.min(held(gres)), ..gres.clone() });
    in_full.chain(per_node).collect()
}
