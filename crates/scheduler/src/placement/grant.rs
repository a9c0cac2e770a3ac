//! From amounts to the very CPUs and devices that a job gets, and back.

use itertools::Itertools;
use sluice_model::config::Granule;
use sluice_model::{Allocation, GPU, GresGrant, Job, JobState, NodeShare, SHARD, SocketDistribution, Tres};
use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Claim, Placement, Site};
use crate::demand::{self, Demand};
use crate::hardware::{Layout, Load, Node, NodeId, WHOLE_GPU};

pub(crate) fn allocate(
    demand: &Demand,
    placement: &Placement,
    layout: &Layout,
    nodes: &imbl::Vector<Arc<Node>>,
) -> Allocation {
    let shares = placement.iter().zip(task_counts(demand, placement)).map(|((claim, load), tasks)| {
        let (site, node) = (Site { demand, layout, node: claim.node }, &nodes[claim.node]);
        NodeShare {
            node: site.config().name.clone(),
            cpus: claim.usable_cpus,
            cpu_ids: pick_cpus(site, claim, load, node),
            memory: load.memory,
            tasks,
            gres: pick_gres(site, load, node),
        }
    });
    let shares = shares.collect_vec();
    let tres = layout.billed(layout.tres_of(&shares), demand.partition);
    Allocation { partition: layout.partition(demand.partition).name.clone(), nodes: shares, tres }
}

/// What `allocate` would come to, without the cost of choosing CPUs and devices.
pub(crate) fn totals(demand: &Demand, placement: &Placement, layout: &Layout) -> Tres {
    let gres = placement.iter().flat_map(|(claim, load)| {
        let pools = layout.node(claim.node).gres.iter().enumerate();
        pools.map(move |(pool, gres)| (&*gres.name, gres.kind.as_deref(), load.pool(pool)))
    });
    let cpus = placement.iter().map(|(claim, _)| claim.held_cpus).sum();
    let memory = placement.iter().map(|(_, load)| load.memory).sum();
    layout.billed(layout.tres(cpus, memory, placement.len() as u32, gres), demand.partition)
}

fn task_counts(demand: &Demand, placement: &Placement) -> Vec<u32> {
    let counts = &demand.counts;
    let room = |claim: &Claim| (claim.usable_cpus / demand.cpus_per_task).max(1);
    let claims = placement.iter().map(|(claim, _)| claim);
    match counts.slots {
        None if counts.slots_per_node.is_none() => claims.map(room).collect(),
        // With CPUs to spare, tasks go round the nodes rather than filling the first.
        Some(tasks) if counts.tasks_per_slot == 1 && demand.gres.iter().all(|gres| gres.per_slot == 0) => {
            let most = counts.slots_per_node.unwrap_or(tasks);
            let limit = |claim| if demand.request.overcommit { most } else { room(claim).min(most) };
            level(tasks, &claims.map(limit).collect_vec())
        }
        _ => claims.map(|claim| claim.slots.saturating_mul(counts.tasks_per_slot)).collect(),
    }
}

/// Deals `total` as evenly as `limits` allow, the odd ones to the first.
pub(crate) fn level(mut total: u32, limits: &[u32]) -> Vec<u32> {
    let mut dealt = vec![0; limits.len()];
    while let open @ 1.. = dealt.iter().zip(limits).filter(|(dealt, limit)| dealt < limit).count() as u32
        && total > 0
    {
        let round = (total / open).max(1);
        for (dealt, limit) in dealt.iter_mut().zip(limits) {
            let more = round.min(limit - *dealt).min(total);
            *dealt += more;
            total -= more;
        }
    }
    dealt
}

impl Site<'_> {
    /// Where cores are scheduled, tasks of one CPU go round the sockets. Others fill them in turn.
    pub(super) fn goes_round_sockets(&self) -> bool {
        let request = &self.demand.request;
        let in_blocks = self.layout.socket_distribution(request) == SocketDistribution::Block
            || self.layout.config.selection.granule == Granule::Cpu
            || self.demand.cpus_per_task > 1
            || request.tasks_per_node.is_some();
        !in_blocks && self.shape().granule == self.shape().threads
    }
}

/// CPUs that no other job has come first.
fn pick_cpus(site: Site, claim: &Claim, load: &Load, node: &Node) -> Vec<u32> {
    let (shape, config) = (site.shape(), site.config());
    let mut sharers = vec![0u32; config.cpus as usize];
    let mut note = |cpus: &[u32], weight: u32| {
        for cpu in cpus {
            if let Some(count) = sharers.get_mut(*cpu as usize) {
                *count = count.saturating_add(weight);
            }
        }
    };
    note(&config.reserved_cpus, u32::MAX);
    for tenant in &node.tenants {
        let weight = if tenant.load.cpus > 0 { u32::MAX - 1 } else { u32::from(tenant.load.shared_cpus > 0) };
        let weight = if tenant.job.state == JobState::Suspended { weight.min(1 << 16) } else { weight };
        note(tenant.share().map_or(&[], |share| &share.cpu_ids), weight);
    }
    // How many CPUs a socket gives at its turn.
    let turn = match site.demand.request.tasks_per_socket {
        Some(tasks) => tasks.saturating_mul(site.demand.cpus_per_task).checked_next_multiple_of(shape.threads),
        None => site.goes_round_sockets().then_some(shape.threads),
    };
    let mut dealt = shape.pools.sockets_of(site.demand.oversubscribe.is_some()).map(|pool| load.pool(pool) as usize);
    let sockets = (0..config.cpus).chunk_by(|cpu| cpu / shape.cpus_per_socket);
    let ranked = sockets.into_iter().flat_map(|(_, cpus)| {
        let cpus =
            cpus.map(|cpu| (sharers[cpu as usize], cpu)).sorted().take(dealt.next().unwrap_or(usize::MAX)).zip(0..);
        cpus.map(|((sharers, cpu), place)| (sharers, turn.map_or(0, |turn| place / turn.max(1)), cpu))
    });
    ranked.sorted().take(claim.held_cpus as usize).map(|(.., cpu)| cpu).sorted().collect()
}

fn pick_gres(site: Site, load: &Load, node: &Node) -> Vec<GresGrant> {
    let (config, gpu_pools) = (site.config(), &site.shape().pools.gpus);
    let pools = &config.gres;
    let grants = pools.iter().enumerate().filter(|(pool, _)| load.pool(*pool) > 0).map(|(pool, gres)| {
        let held = node.tenants.iter().filter_map(|tenant| tenant.share()).flat_map(|share| &share.gres);
        let held: BTreeSet<_> = held.filter(|grant| grant.name == gres.name).flat_map(|grant| &grant.indices).collect();
        let indices = if gres.name == SHARD {
            let gpus = itertools::izip!(gpu_pools.clone(), config.each_gpu(), config.shard_ranges());
            let gpus = gpus.filter(|(_, (_, gpu), _)| gres.divides(gpu.kind.as_deref()));
            gpus.flat_map(|(gpu, _, all)| all.filter(|shard| !held.contains(shard)).take(load.pool(gpu) as usize))
                .collect()
        } else {
            let first: u64 =
                pools[..pool].iter().filter(|other| other.name == gres.name).map(|other| other.count).sum();
            let devices = if gres.name == GPU || !gres.files.is_empty() { gres.count } else { 0 };
            let is_free = |index: &u32| match gpu_pools.clone().nth(*index as usize).filter(|_| gres.name == GPU) {
                Some(gpu) => load.pool(gpu) == WHOLE_GPU,
                None => !held.contains(index),
            };
            (first..first + devices).map(|index| index as u32).filter(is_free).take(load.pool(pool) as usize).collect()
        };
        GresGrant { name: gres.name.clone(), kind: gres.kind.clone(), count: load.pool(pool), indices }
    });
    grants.collect()
}

/// What a job that has started holds of one of its nodes. A suspended job gives its CPUs back, but
/// one that was preempted lends them only to those that may preempt it.
pub(crate) fn load_of(job: &Job, allocation: &Allocation, share: &NodeShare, node: NodeId, layout: &Layout) -> Load {
    let partition = layout.partition_id(&allocation.partition);
    let settings = partition.map(|partition| layout.partition(partition));
    let sharing = job.request.resources.sharing;
    let tenancy = demand::tenancy(sharing, settings.is_some_and(|settings| settings.exclusive_user), job.owner.uid);
    let mut load = Load { memory: share.memory, tenancy, ..Load::default() };
    let (config, shape) = (layout.node(node), &layout.shapes[node]);
    let cpus = if job.state == JobState::Suspended && !crate::preemption::has_stepped_aside(job) {
        &[][..]
    } else {
        &share.cpu_ids
    };
    let on_socket = |socket| cpus.iter().filter(|&&cpu| shape.socket_of(cpu) == socket).count() as u32;
    let by_socket = (0..shape.pools.sockets.len()).map(on_socket).collect_vec();
    let shared = settings.and_then(|settings| demand::oversubscription(sharing, settings.oversubscribe)).is_some();
    shape.pools.count_cpus(&mut load, cpus.len() as u32, &by_socket, shared, partition);
    for (pool, gres) in config.gres.iter().enumerate() {
        let grants = share.gres.iter().filter(|grant| grant.name == gres.name && grant.kind == gres.kind);
        *load.pool_mut(pool) = grants.map(|grant| grant.count).sum();
    }
    for grant in &share.gres {
        let taken = shape.pools.gpus.clone().zip(config.shards_by_gpu(&grant.indices)).zip(0..);
        for ((pool, shards), gpu) in taken {
            *load.pool_mut(pool) += match grant.name.as_str() {
                GPU if grant.indices.contains(&gpu) => WHOLE_GPU,
                SHARD => shards.into(),
                _ => 0,
            };
        }
    }
    load
}
