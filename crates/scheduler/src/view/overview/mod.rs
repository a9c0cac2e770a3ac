//! The cluster at a glance: the head of the queue, and each node's use now and in the plan.

mod nodes;
mod queue;

use itertools::Itertools;
use sluice_model::{GPU, Gres, Identity, Job, Overview, OverviewScope, Refusal, RefusalCode, Resource};

use crate::{Forecast, Scheduler};

/// One caller's look at one snapshot.
#[derive(Clone, Copy)]
struct Onlooker<'a> {
    scheduler: &'a Scheduler,
    caller: &'a Identity,
    forecast: &'a Forecast,
}

impl Scheduler {
    pub fn overview(&self, caller: &Identity, scope: &OverviewScope, forecast: &Forecast) -> Result<Overview, Refusal> {
        let (config, onlooker) = (self.config(), Onlooker { scheduler: self, caller, forecast });
        let may_see = |is_private: bool| !is_private || self.sees_everything(caller);
        let shown = config.partitions.iter().filter(|partition| !self.conceals(partition, caller));
        let partition = scope.partition.as_ref().map(|name| {
            let unknown = || RefusalCode::InvalidPartition.because(format!("there is no partition {name}"));
            self.layout.partition_id(name).ok_or_else(unknown)
        });
        let nodes = match partition.transpose()? {
            _ if !may_see(config.private_data.nodes) => Vec::new(),
            Some(partition) => self.layout.partition_nodes[partition].ones().collect(),
            None => (0..self.nodes.len()).collect_vec(),
        };
        let listing = onlooker.listing(scope);
        Ok(Overview {
            cluster: config.cluster_name.clone(),
            now: self.now,
            partitions: shown.filter(|_| may_see(config.private_data.partitions)).map(|p| p.name.clone()).collect(),
            nodes: onlooker.node_uses(&nodes, &listing.jobs),
            running: listing.running,
            waiting: listing.waiting,
            jobs: listing.jobs.into_iter().map(onlooker.lister()).collect(),
        })
    }
}

/// Whether or not accounting tracks them.
fn gpus_of(job: &Job) -> u64 {
    if let Some(given) = &job.allocation {
        return given.nodes.iter().map(|share| share.gpus()).sum();
    }
    let (asked, needs) = (&job.request.resources, &job.needs);
    let count = |list: &[Gres], times: u32| {
        let each = list.iter().filter(|gres| gres.name == GPU).map(|gres| gres.count);
        each.fold(0, u64::saturating_add).saturating_mul(times.into())
    };
    let tracked = needs.tres.of(&Resource::Gres { name: GPU.into(), kind: None });
    let per_socket = count(&asked.gres_per_socket, needs.nodes.saturating_mul(asked.sockets_per_node.unwrap_or(1)));
    let each = [count(&asked.gres_per_job, 1), count(&asked.gres_per_node, needs.nodes), per_socket];
    each.into_iter().fold(tracked.max(count(&asked.gres_per_task, needs.tasks)), u64::max)
}
