//! Putting numbers to a placement that has failed.

use itertools::Itertools;
use sluice_model::{Resource, Shortage};

use super::barriers::Case;
use crate::hardware::{Load, NodeId, NodeSet, Tenant};
use crate::placement::{Lack, Site};

impl Case<'_> {
    /// What is short among `nodes`, which cannot hold the job while each bears `used`. Never empty.
    /// Of nodes that come equally close, it speaks of those that are `planned` for the job.
    pub fn shortages(&self, nodes: &NodeSet, used: impl Fn(NodeId) -> Load, planned: &[NodeId]) -> Vec<Shortage> {
        let (demand, layout) = (&self.spec.demand, &*self.scheduler.layout);
        let lacks = |node| {
            let site = Site { demand, layout, node };
            (node, site.lacks(&site.least_claim(), &used(node)))
        };
        let (fit, mut unfit): (Vec<_>, Vec<_>) = nodes.ones().map(lacks).partition(|(_, lacks)| lacks.is_empty());
        let is_required = |node: &NodeId| demand.required.contains(node);
        let required_unfit = unfit.iter().filter(|(node, _)| is_required(node)).count();
        let missing = (demand.counts.min_nodes as usize).saturating_sub(fit.len()).max(required_unfit);
        let exists = demand.required.iter().all(|&node| nodes.contains(node)) && missing <= unfit.len();
        let found = match missing {
            _ if !exists => Vec::new(),
            0 => self.short_in_total(&fit.iter().map(|(node, _)| *node).collect_vec(), &used),
            _ => {
                let gap = |lack: &Lack| lack.requested.saturating_add(lack.used).saturating_sub(lack.limit);
                let is_hopeless = |lacks: &[Lack]| lacks.iter().any(|lack| lack.requested > lack.limit);
                let is_empty = |node: &NodeId| self.scheduler.nodes[*node].tenants.is_empty();
                unfit.sort_by_key(|(node, lacks)| {
                    (
                        !is_required(node),
                        is_hopeless(lacks),
                        is_empty(node),
                        lacks.len(),
                        !planned.contains(node),
                        lacks.first().map(gap),
                    )
                });
                let mut found = self.short_on(&unfit[..missing]);
                // One node may lack GPUs while another has them and lacks CPUs. Both are worth knowing.
                let near_misses = unfit.iter().filter(|(_, lacks)| lacks.len() == 1 && !is_hopeless(lacks));
                for other in near_misses.filter(|_| missing == 1 && demand.required.is_empty()) {
                    if !found.iter().any(|known| known.resource == other.1[0].resource(demand)) {
                        found.extend(self.short_on(std::slice::from_ref(other)));
                    }
                }
                // The least that a node has to take may be only a part of what the job wants.
                for short in found.iter_mut().filter(|short| fit.is_empty() && short.requested <= short.limit) {
                    short.requested = short.requested.max(self.total_of(&short.resource));
                }
                found
            }
        };
        if !found.is_empty() {
            return found;
        }
        // What is left is the shape of the job: its features, its neighbours, or simply too few nodes.
        let requested = demand.counts.min_nodes.max(1).into();
        let usable = fit.iter().map(|(node, _)| *node).collect_vec();
        let mut shortage = self.shortage(Resource::Node, requested, (usable.len() as u64).min(requested - 1), 0, &[]);
        shortage.jobs = self.holders(&Resource::Node, nodes.ones().filter(|&node| used(node) != Load::default()));
        vec![shortage]
    }

    /// Of what can be dealt unevenly among nodes.
    fn total_of(&self, resource: &Resource) -> u64 {
        let (tres, gpus) = (&self.spec.tres, Resource::Gres { name: sluice_model::GPU.into(), kind: None });
        match resource {
            Resource::Cpu => tres.of(resource).max(tres.of(&gpus).saturating_mul(self.spec.demand.cpus_per_gpu.into())),
            Resource::Gres { .. } => tres.of(resource),
            _ => 0,
        }
    }

    /// One shortage for each resource that the closest nodes lack.
    fn short_on(&self, closest: &[(NodeId, Vec<Lack>)]) -> Vec<Shortage> {
        let each = closest.iter().flat_map(|(node, lacks)| lacks.iter().map(move |lack| (*node, lack)));
        let each = each.map(|(node, lack)| (lack.resource(&self.spec.demand), node, lack));
        let each = each.sorted_by(|a, b| a.0.cmp(&b.0)).collect_vec();
        let shortages = each.chunk_by(|a, b| a.0 == b.0).map(|same| {
            let sum =
                |figure: fn(&Lack) -> u64| same.iter().map(|(.., lack)| figure(lack)).fold(0, u64::saturating_add);
            let nodes = same.iter().map(|(_, node, _)| *node).collect_vec();
            self.shortage(same[0].0.clone(), sum(|l| l.requested), sum(|l| l.limit), sum(|l| l.used), &nodes)
        });
        shortages.collect()
    }

    /// Enough nodes could each take a part, but the roomiest of them cannot take it all.
    fn short_in_total(&self, fit: &[NodeId], used: impl Fn(NodeId) -> Load) -> Vec<Shortage> {
        let (demand, layout) = (&self.spec.demand, &*self.scheduler.layout);
        let idle_cpus = |&node: &NodeId| layout.shapes[node].cpus.saturating_sub(used(node).cpus);
        let roomiest = fit.iter().copied().sorted_by_key(|node| !idle_cpus(node));
        let nodes = roomiest.take(demand.counts.max_nodes as usize).sorted().collect_vec();
        let parts = nodes.len() as u32;
        let share =
            |total: u64, position: u64| total / u64::from(parts) + u64::from(position < total % u64::from(parts));
        let even_lacks = nodes.iter().zip(0..).map(|(&node, position)| {
            let site = Site { demand, layout, node };
            let portions = demand.gres.iter().map(|gres| share(gres.per_job, position)).collect_vec();
            let slots = share(demand.counts.slots_on(parts).into(), position) as u32;
            (node, site.lacks(&site.claim(slots, &portions), &used(node)))
        });
        self.short_on(&even_lacks.collect_vec())
    }

    fn shortage(&self, resource: Resource, requested: u64, limit: u64, used: u64, nodes: &[NodeId]) -> Shortage {
        Shortage {
            origin: self.origin_of(&resource),
            jobs: if used > 0 { self.holders(&resource, nodes.iter().copied()) } else { Vec::new() },
            nodes: self.scheduler.layout.names(nodes.iter().copied()),
            resource,
            requested,
            limit,
            used,
        }
    }

    fn holders(&self, resource: &Resource, nodes: impl Iterator<Item = NodeId>) -> Vec<sluice_model::JobId> {
        let holds = |tenant: &&Tenant| match resource {
            Resource::Cpu => tenant.load.cpus + tenant.load.shared_cpus > 0,
            Resource::Memory => tenant.load.memory.0 > 0,
            Resource::Gres { name, kind } => {
                tenant.share().is_some_and(|share| self.scheduler.layout.holds_gres(share, name, kind.as_deref()))
            }
            _ => true,
        };
        let tenants = nodes.flat_map(|node| &self.scheduler.nodes[node].tenants);
        tenants.filter(holds).map(|tenant| tenant.job.id).sorted().dedup().collect()
    }
}
