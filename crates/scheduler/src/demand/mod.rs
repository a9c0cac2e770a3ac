//! A request with its partition's defaults applied, in the terms that placement works in.

mod counts;
mod features;
mod figures;
mod least;
mod memory;

use sluice_model::config::Granule;
use sluice_model::{
    GPU, Gres, Memory, Origin, OverSubscribe, Refusal, RefusalCode, ResourceRequest, SHARD, Sharing, TimeLimit, Uid,
};
use std::sync::Arc;

use crate::hardware::{Layout, NodeId, NodeSet, PartitionId, Tenancy};
pub(crate) use counts::Counts;
pub(crate) use features::Constraint;
pub(crate) use least::{Least, Specimens};

/// One generic resource, in all the ways in which it was asked for.
#[derive(Clone, Debug, Default)]
pub(crate) struct GresDemand {
    pub name: String,
    pub kind: Option<String>,
    pub per_node: u64,
    pub per_slot: u64,
    pub per_job: u64,
}

/// The most that a job may be given of a generic resource, whatever it has asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Ration {
    pub name: String,
    /// Absent for all kinds together.
    pub kind: Option<String>,
    pub per_job: u64,
    pub per_node: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct Demand {
    pub request: Arc<ResourceRequest>,
    pub partition: PartitionId,
    pub counts: Counts,
    /// Those with a kind come first, so that they get first pick.
    pub gres: Vec<GresDemand>,
    /// What limits leave the job. They steer a request that names no kind to the kinds that it may have.
    pub rations: Vec<Ration>,
    pub cpus_per_task: u32,
    pub cpus_per_gpu: u32,
    pub min_cpus_per_node: u32,
    pub tasks_per_core: Option<u32>,
    /// Absent where memory is not counted and nothing sets a limit.
    pub memory: Option<Memory>,
    /// Absent where the user chose it.
    pub memory_default: Option<Origin>,
    pub whole_node: bool,
    /// How many jobs may share each of its CPUs, if more than one.
    pub oversubscribe: Option<u32>,
    pub tenancy: Tenancy,
    pub least_loaded: bool,
    /// Every node that could take part.
    pub candidates: NodeSet,
    pub required: Vec<NodeId>,
    /// Ways to meet `--prefer`, then ways to meet `--constraint`.
    pub constraints: Vec<Constraint>,
    pub least: Least,
}

impl Demand {
    pub fn new(
        request: &Arc<ResourceRequest>,
        owner: Uid,
        partition: PartitionId,
        layout: &Layout,
    ) -> Result<Self, Refusal> {
        let (settings, selection) = (layout.partition(partition), layout.config.selection);
        let mut gres = gres_demands(request, layout)?;
        let mut required = known_nodes(&request.required_nodes, layout)?;
        let mut candidates = layout.partition_nodes[partition].clone();
        let excluded = known_nodes(&request.excluded_nodes, layout)?;
        if !required.is_disjoint(&excluded) {
            return Err(RefusalCode::InvalidNodeName.because("a node is both asked for and excluded"));
        }
        candidates.difference_with(&excluded);
        // A list of more nodes than the job may have is a list to choose from.
        if request.nodes.is_some_and(|nodes| (nodes.max as usize) < required.count_ones(..)) {
            candidates.intersect_with(&required);
            required.clear();
        }
        let counts = Counts::new(request, required.count_ones(..) as u32, settings, &mut gres)?;

        let mut constraints = vec![Constraint::parse(request.constraint.as_deref(), layout)?];
        if let Some(prefer) = &request.prefer {
            constraints.insert(0, Constraint::parse(Some(prefer), layout)?);
        }
        let featured = constraints.iter().flat_map(|constraint| &constraint.alternatives);
        candidates.intersect_with(&featured.fold(layout.no_nodes(), |all, nodes| &all | nodes));

        let default_cpus_per_gpu = settings.default_cpus_per_gpu.or(layout.config.jobs.default_cpus_per_gpu);
        let mut demand = Demand {
            request: request.clone(),
            partition,
            counts,
            gres,
            rations: Vec::new(),
            cpus_per_task: request.cpus_per_task.unwrap_or(1).max(1),
            cpus_per_gpu: request
                .cpus_per_gpu
                .or(default_cpus_per_gpu.filter(|_| request.cpus_per_task.is_none()))
                .unwrap_or(0),
            min_cpus_per_node: request.min_cpus_per_node.unwrap_or(1),
            tasks_per_core: request.tasks_per_core.or(selection.one_task_per_core.then_some(1)).filter(|&n| n > 0),
            memory: None,
            memory_default: None,
            whole_node: request.sharing == Sharing::Exclusive
                || settings.oversubscribe == OverSubscribe::Exclusive
                || selection.granule == Granule::Node,
            oversubscribe: oversubscription(request.sharing, settings.oversubscribe),
            tenancy: tenancy(request.sharing, settings.exclusive_user, owner),
            least_loaded: selection.least_loaded || settings.least_loaded,
            candidates,
            required: required.ones().collect(),
            constraints,
            least: Least::default(),
        };
        if demand.wants_gpus() && demand.wants_shards() {
            return Err(RefusalCode::InvalidGres.because("a job has either GPUs or shards"));
        }
        demand.settle_memory(layout);
        demand.least = demand.find_least(layout);
        Ok(demand)
    }

    pub fn wants_gpus(&self) -> bool {
        self.gres.iter().any(|gres| gres.name == GPU)
    }

    pub fn wants_shards(&self) -> bool {
        self.gres.iter().any(|gres| gres.name == SHARD)
    }
}

pub(crate) fn oversubscription(sharing: Sharing, partition: OverSubscribe) -> Option<u32> {
    match (partition, sharing) {
        (_, Sharing::Exclusive) => None,
        (OverSubscribe::Force(jobs), _) | (OverSubscribe::Yes(jobs), Sharing::Willing) => (jobs > 1).then_some(jobs),
        _ => None,
    }
}

pub(crate) fn tenancy(sharing: Sharing, exclusive_user: bool, owner: Uid) -> Tenancy {
    if exclusive_user || sharing == Sharing::User { Tenancy::Owned(owner) } else { Tenancy::One(owner) }
}

/// A job that names no limit takes the partition's default, or else the most that it allows.
pub(crate) fn time_limit(asked: Option<TimeLimit>, partition: PartitionId, layout: &Layout) -> TimeLimit {
    let settings = layout.partition(partition);
    asked.or(settings.default_time).unwrap_or(settings.max_time)
}

fn known_nodes(names: &[String], layout: &Layout) -> Result<NodeSet, Refusal> {
    match names.iter().find(|name| layout.node_id(name).is_none()) {
        Some(name) => Err(RefusalCode::InvalidNodeName.because(format!("there is no node {name}"))),
        None => Ok(layout.set_of(names)),
    }
}

fn gres_demands(request: &ResourceRequest, layout: &Layout) -> Result<Vec<GresDemand>, Refusal> {
    let mut demands: Vec<GresDemand> = Vec::new();
    let mut add = |list: &[Gres], amount: &dyn Fn(&mut GresDemand, u64)| {
        for gres in list.iter().filter(|gres| gres.count > 0) {
            if !layout.config.gres_types.contains(&gres.name) {
                let known = layout.config.gres_types.join(", ");
                return Err(RefusalCode::InvalidGres.because(format!("{} is not among GresTypes ({known})", gres.name)));
            }
            let known = demands.iter().position(|demand| demand.name == gres.name && demand.kind == gres.kind);
            let position = known.unwrap_or_else(|| {
                demands.push(GresDemand { name: gres.name.clone(), kind: gres.kind.clone(), ..Default::default() });
                demands.len() - 1
            });
            amount(&mut demands[position], gres.count);
        }
        Ok(())
    };
    let sockets = u64::from(request.sockets_per_node.unwrap_or(1));
    add(&request.gres_per_socket, &|demand, count| demand.per_node = count.saturating_mul(sockets))?;
    add(&request.gres_per_node, &|demand, count| demand.per_node = count.max(demand.per_node))?;
    add(&request.gres_per_task, &|demand, count| demand.per_slot = count)?;
    add(&request.gres_per_job, &|demand, count| demand.per_job = count)?;
    demands.sort_by_key(|demand| demand.kind.is_none());
    Ok(demands)
}
