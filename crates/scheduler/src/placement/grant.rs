//! From amounts to the very CPUs and devices that a job gets, and back.

use itertools::Itertools;
use sluice_model::{Allocation, Distribution, GresGrant, Job, JobState, NodeShare};
use std::sync::Arc;

use super::{Claim, Placement, Site};
use crate::demand::{self, Demand};
use crate::hardware::{Layout, Load, Node, NodeId};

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
            cpu_ids: pick_cpus(site, claim, node),
            memory: load.memory,
            tasks,
            gres: pick_gres(site, load, node),
        }
    });
    let shares = shares.collect_vec();
    let tres = layout.billed(layout.tres_of(&shares), demand.partition);
    Allocation { partition: layout.partition(demand.partition).name.clone(), nodes: shares, tres }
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

/// Tasks of one CPU go round the sockets, and larger ones fill them in turn. CPUs that no other job has come first.
fn pick_cpus(site: Site, claim: &Claim, node: &Node) -> Vec<u32> {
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
        note(tenant.share().map_or(&[], |share| &share.cpu_ids), weight);
    }
    let request = &site.demand.request;
    let in_blocks = site.layout.config.selection.block_cores
        || site.demand.cpus_per_task > 1
        || request.tasks_per_node.is_some()
        || matches!(request.distribution, Some(Distribution::Plane(_)));
    let round_robin = !in_blocks && shape.granule == shape.threads;
    let sockets = (0..config.cpus).chunk_by(|cpu| cpu / shape.cpus_per_socket);
    let ranked = sockets.into_iter().flat_map(|(_, cpus)| {
        let cpus = cpus.map(|cpu| (sharers[cpu as usize], cpu)).sorted().zip(0..);
        cpus.map(|((sharers, cpu), place)| (sharers, if round_robin { place / shape.threads } else { 0 }, cpu))
    });
    ranked.sorted().take(claim.held_cpus as usize).map(|(.., cpu)| cpu).sorted().collect()
}

fn pick_gres(site: Site, load: &Load, node: &Node) -> Vec<GresGrant> {
    let pools = &site.config().gres;
    let grants = pools.iter().enumerate().filter(|(pool, _)| load.pool(*pool) > 0).map(|(pool, gres)| {
        let held = node.tenants.iter().filter_map(|tenant| tenant.share()).flat_map(|share| &share.gres);
        let held = held.filter(|grant| grant.name == gres.name).flat_map(|grant| &grant.indices).collect_vec();
        let first: u64 = pools[..pool].iter().filter(|other| other.name == gres.name).map(|other| other.count).sum();
        let devices = if gres.name == sluice_model::GPU || !gres.files.is_empty() { gres.count } else { 0 };
        let free = (first..first + devices).map(|index| index as u32).filter(|index| !held.contains(&index));
        let indices = free.take(load.pool(pool) as usize).collect();
        GresGrant { name: gres.name.clone(), kind: gres.kind.clone(), count: load.pool(pool), indices }
    });
    grants.collect()
}

/// What a job that has started holds of one of its nodes. A suspended job gives its CPUs back.
pub(crate) fn load_of(job: &Job, allocation: &Allocation, share: &NodeShare, node: NodeId, layout: &Layout) -> Load {
    let partition = layout.partition_id(&allocation.partition);
    let settings = partition.map(|partition| layout.partition(partition));
    let sharing = job.request.resources.sharing;
    let tenancy = demand::tenancy(sharing, settings.is_some_and(|settings| settings.exclusive_user), job.owner.uid);
    let mut load = Load { memory: share.memory, tenancy, ..Load::default() };
    let cpus = if job.state == JobState::Suspended { 0 } else { share.cpu_ids.len() as u32 };
    match settings.and_then(|settings| demand::oversubscription(sharing, settings.oversubscribe)) {
        Some(_) => load.shared_cpus = cpus,
        None => load.cpus = cpus,
    }
    for (pool, gres) in layout.node(node).gres.iter().enumerate() {
        let grants = share.gres.iter().filter(|grant| grant.name == gres.name && grant.kind == gres.kind);
        *load.pool_mut(pool) = grants.map(|grant| grant.count).sum();
    }
    if let Some(pool) = partition.and_then(|partition| layout.cap_pool(node, partition)) {
        *load.pool_mut(pool) = cpus.into();
    }
    load
}
