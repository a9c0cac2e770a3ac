//! Nodes, partitions and reservations as `sinfo` and `scontrol` see them.

use itertools::Itertools;
use sluice_model::{
    ClusterView, GresGrant, Identity, License, LicenseView, Measure, NodeConfig, NodeFlag, NodeState, NodeView,
    PartitionConfig, PartitionView, ReservationFlag, ReservationView, Resource, Tres,
};

use crate::Scheduler;
use crate::hardware::{Link, Load, NodeId, NodeSet, Tenancy, Tenant};
use crate::limits::{Meter, Pool};
use crate::reservations::Reserved;

impl Scheduler {
    pub fn cluster_view(&self, caller: &Identity) -> ClusterView {
        let mut planned = self.layout.no_nodes();
        planned.extend(self.plan.bookings.values().flat_map(|booking| booking.nodes.iter().copied()));
        let partition = |(id, (config, nodes)): (usize, (&PartitionConfig, &NodeSet))| PartitionView {
            config: config.clone(),
            tres: self.layout.billed(self.offered(nodes), id),
            preempt_mode: self.config().preemption.shown(config.preempt_mode),
            concealed: self.conceals(config, caller),
        };
        let shown = self.reservations.iter().filter(|reserved| self.may_see_reservation(caller, reserved));
        let mut view = ClusterView {
            name: self.config().cluster_name.clone(),
            nodes: (0..self.nodes.len()).map(|id| self.node_view(id, planned.contains(id))).collect(),
            partitions: self
                .config()
                .partitions
                .iter()
                .zip(&self.layout.partition_nodes)
                .enumerate()
                .map(partition)
                .collect(),
            licenses: self.config().licenses.iter().map(|license| self.license_view(license)).collect(),
            reservations: shown.map(|reserved| self.reservation_view(reserved)).collect(),
            nodes_private: self.config().private_data.nodes && !self.sees_everything(caller),
            partitions_private: self.config().private_data.partitions && !self.sees_everything(caller),
        };
        view.nodes.retain(|_| !view.nodes_private);
        view.partitions.retain(|_| !view.partitions_private);
        for node in &mut view.nodes {
            node.reservation.take_if(|name| !view.reservations.iter().any(|shown| shown.reservation.name == *name));
        }
        view
    }

    fn license_view(&self, License { name, count }: &License) -> LicenseView {
        let meter = Meter::new(Pool::Cluster, Measure::Held, Resource::License(name.clone()));
        LicenseView {
            name: name.clone(),
            total: *count,
            used: self.ledger.total(&meter),
            reserved: self.seats_reserved_now(name),
        }
    }

    pub(crate) fn conceals(&self, partition: &PartitionConfig, caller: &Identity) -> bool {
        !self.is_operator(caller) && (partition.hidden || !self.is_in_groups(caller, partition))
    }

    /// What these nodes have, and the cluster's tracked licences.
    pub(crate) fn offered(&self, nodes: &NodeSet) -> Tres {
        let config = self.config();
        let licenses = config.licenses.iter().filter(|license| config.tracked_licenses.contains(&license.name));
        let hardware = self.configured(nodes.ones().map(|node| self.layout.node(node)), nodes.count_ones(..) as u32);
        Tres { licenses: licenses.cloned().collect(), ..hardware }
    }

    pub(crate) fn configured<'a>(&self, nodes: impl Iterator<Item = &'a NodeConfig>, count: u32) -> Tres {
        let nodes = nodes.collect_vec();
        let cpus = nodes.iter().map(|node| node.cpus.saturating_sub(node.reserved_cpus.len() as u32)).sum();
        let gres = nodes.iter().flat_map(|node| &node.gres).map(|gres| (&*gres.name, gres.kind.as_deref(), gres.count));
        self.layout.tres(cpus, nodes.iter().map(|node| node.memory).sum(), count, gres)
    }

    pub(super) fn node_view(&self, id: NodeId, planned: bool) -> NodeView {
        let (node, config) = (&self.nodes[id], self.layout.node(id));
        // A job that is completing still holds its share, but Slurm no longer counts it.
        let tenants = node.tenants.iter().filter(|tenant| !tenant.job.completing).collect_vec();
        let mut load = Load::default();
        tenants.iter().for_each(|tenant| load.add(&tenant.load));
        let cpus = (load.cpus + load.shared_cpus).min(self.layout.shapes[id].cpus);
        let allocated_gres = allocated_gres(&tenants, config);
        let gres = allocated_gres.iter().map(|gres| (&*gres.name, gres.kind.as_deref(), gres.count));
        let reservations =
            self.reservations.iter().filter(|reserved| reserved.is_whole() && reserved.nodes.contains(id));
        let active = reservations.filter(|reserved| reserved.is_active(self.now)).collect_vec();
        let state = match cpus {
            _ if node.record.future => NodeState::Future,
            _ if node.record.down.is_some() => NodeState::Down,
            0 if !tenants.is_empty() => NodeState::Mixed,
            0 if node.link == Link::Unheard => NodeState::Unknown,
            0 => NodeState::Idle,
            _ if cpus == self.layout.shapes[id].cpus => NodeState::Allocated,
            _ => NodeState::Mixed,
        };
        let flags = [
            (NodeFlag::Completing, node.tenants.iter().any(|tenant| tenant.job.completing)),
            (NodeFlag::Drain, node.record.drain),
            (NodeFlag::Fail, node.record.fail),
            (NodeFlag::InvalidRegistration, node.invalid),
            (NodeFlag::Maintenance, active.iter().any(|reservation| reservation.has(ReservationFlag::Maint))),
            (NodeFlag::Reserved, !active.is_empty()),
            (NodeFlag::NotResponding, node.link == Link::Lost),
            (NodeFlag::Planned, planned && active.is_empty() && matches!(state, NodeState::Idle | NodeState::Mixed)),
        ];
        let partitions = self.config().partitions.iter().zip(&self.layout.partition_nodes);
        NodeView {
            config: config.clone(),
            active_features: config.features.clone(),
            record: node.record.clone(),
            state,
            flags: flags.into_iter().filter(|&(_, set)| set).map(|(flag, _)| flag).collect(),
            partitions: partitions.filter(|(_, nodes)| nodes.contains(id)).map(|(p, _)| p.name.clone()).collect(),
            reservation: active.first().map(|reservation| reservation.name().clone()),
            owner: if let Tenancy::Owned(owner) = node.timeline.present().tenancy { Some(owner) } else { None },
            configured: self.layout.billed_at_most(self.configured([config].into_iter(), 0), id),
            allocated: Tres { billing: 0, ..self.layout.tres(cpus, load.memory, 0, gres) },
            allocated_memory: load.memory,
            last_busy: node.last_busy,
            facts: node.facts.as_deref().cloned(),
            vitals: node.vitals,
            allocated_gres,
        }
    }

    fn reservation_view(&self, reserved: &Reserved) -> ReservationView {
        let reservation = reserved.as_of(self.now);
        let nodes = reserved.nodes.ones().map(|node| self.layout.node(node));
        let (cores, cpus) = match reserved.is_whole() {
            true => nodes.fold((0, 0), |sum, node| (sum.0 + node.sockets * node.cores_per_socket, sum.1 + node.cpus)),
            false => {
                let cores = reservation.parts.iter().map(|part| part.cores.len() as u32).sum();
                (cores, reserved.parts.values().map(|part| part.cpus).sum())
            }
        };
        let gres = reservation.parts.iter().flat_map(|part| &part.gres);
        let gres = gres.map(|gres| (&*gres.name, gres.kind.as_deref(), gres.count));
        let gres = self.layout.tres(0, Default::default(), 0, gres).gres;
        ReservationView { active: reservation.is_active(self.now), reservation, cores, cpus, gres }
    }
}

fn allocated_gres(tenants: &[&Tenant], config: &NodeConfig) -> Vec<GresGrant> {
    let granted = config.gres.iter().map(|gres| {
        let grants = tenants.iter().filter_map(|tenant| tenant.share()).flat_map(|share| &share.gres);
        let grants = grants.filter(|grant| grant.name == gres.name && grant.kind == gres.kind).collect_vec();
        GresGrant {
            name: gres.name.clone(),
            kind: gres.kind.clone(),
            count: grants.iter().map(|grant| grant.count).sum(),
            indices: grants.iter().flat_map(|grant| &grant.indices).copied().sorted().collect(),
        }
    });
    granted.collect()
}
