//! Choosing a reservation's nodes, and checking that they are free for it.

use itertools::Itertools;
use sluice_model::{Refusal, RefusalCode, Reservation, ReservationFlag};

use super::draft::Draft;
use crate::Scheduler;
use crate::demand::Constraint;
use crate::hardware::{NodeId, NodeSet, PartitionId, Tenant};
use crate::reservations::Reserved;

impl Scheduler {
    pub(super) fn place_reservation(&self, mut draft: Draft) -> Result<Reserved, Refusal> {
        let (layout, reservation) = (&self.layout, &mut draft.reservation);
        if let Some(unknown) = reservation.nodes.iter().find(|name| layout.node_id(name).is_none()) {
            return Err(RefusalCode::InvalidNodeName.because(unknown));
        }
        let partition = reservation.partition.as_ref().map(|name| self.known_partition(name)).transpose()?;
        let mut nodes = layout.set_of(&reservation.nodes);
        if draft.all_nodes {
            nodes = self.with_features(reservation)?;
            partition.inspect(|&id| nodes.intersect_with(&layout.partition_nodes[id]));
            reservation.flags.push(ReservationFlag::SpecNodes);
            if reservation.features.is_none() {
                reservation.flags.push(partition.map_or(ReservationFlag::AllNodes, |_| ReservationFlag::PartNodes));
            }
        }
        reservation.nodes = layout.names(nodes.ones());
        reservation.flags = reservation.flags.iter().copied().sorted().dedup().collect();
        let mut reserved = Reserved::new(reservation.clone(), layout, self.now);
        let partition = partition.or(self.config().partitions.iter().position(|partition| partition.default));
        if draft.wants_parts() {
            reserved.reservation.parts = self.choose_parts(&reserved, &draft, partition)?;
            nodes = layout.set_of(&reserved.reservation.parts.iter().map(|part| part.node.clone()).collect_vec());
        } else if let Some(count) = draft.node_count {
            nodes = self.choose_nodes(&reserved, partition.ok_or(RefusalCode::NoDefaultPartition)?, count)?;
        }
        let mut reservation = reserved.reservation;
        let holds_them = |&id: &PartitionId| nodes.is_subset(&layout.partition_nodes[id]);
        if let Some(id) = partition.filter(|id| draft.node_count.is_some() || draft.wants_parts() && holds_them(id)) {
            reservation.partition = Some(layout.partition(id).name.clone());
        }
        if nodes.is_clear() && !(reservation.has(ReservationFlag::AnyNodes) && reservation.licenses.is_some()) {
            let why = "the reservation would have no nodes; one of licences alone takes Flags=LICENSE_ONLY";
            return Err(RefusalCode::InvalidNodeName.because(why));
        }
        reservation.nodes = layout.names(nodes.ones());
        Ok(Reserved::new(reservation, layout, self.now))
    }

    fn with_features(&self, reservation: &Reservation) -> Result<NodeSet, Refusal> {
        let unknown = |refusal: Refusal| RefusalCode::NodeConfigUnavailable.because(refusal.detail);
        let constraint = Constraint::parse(reservation.features.as_deref(), &self.layout).map_err(unknown)?;
        let mut nodes = self.layout.no_nodes();
        constraint.alternatives.iter().for_each(|alternative| nodes.union_with(alternative));
        Ok(nodes)
    }

    /// The nodes in service that suit it, other than its own.
    pub(super) fn suitable_nodes(&self, reserved: &Reserved, partition: PartitionId) -> Result<NodeSet, Refusal> {
        let mut nodes = self.with_features(&reserved.reservation)?;
        nodes.intersect_with(&self.layout.partition_nodes[partition]);
        nodes.intersect_with(&self.available);
        nodes.difference_with(&reserved.nodes);
        Ok(nodes)
    }

    /// Those of them that no other reservation has at its times.
    pub(crate) fn spare_nodes(&self, reserved: &Reserved, partition: PartitionId) -> Result<NodeSet, Refusal> {
        let mut nodes = self.suitable_nodes(reserved, partition)?;
        self.clashing(reserved).iter().for_each(|other| nodes.difference_with(&other.nodes));
        Ok(nodes)
    }

    /// Those that it has, and as many more as it takes.
    fn choose_nodes(&self, reserved: &Reserved, partition: PartitionId, count: usize) -> Result<NodeSet, Refusal> {
        let spare = self.spare_nodes(reserved, partition)?;
        let spare = spare.ones().filter(|&node| self.outstayers(reserved, node).next().is_none());
        let mut chosen = self.layout.no_nodes();
        chosen.extend(reserved.nodes.ones().chain(spare).take(count));
        match chosen.count_ones(..) {
            found if found < count => Err(RefusalCode::NodesBusy.because(format!("{found} of {count} nodes are free"))),
            _ => Ok(chosen),
        }
    }

    pub(super) fn check_free(&self, reserved: &Reserved) -> Result<(), Refusal> {
        let rivals = self.clashing(reserved);
        for node in reserved.nodes.ones() {
            let name = &self.nodes[node].record.name;
            if let Some(other) =
                rivals.iter().find(|other| other.nodes.contains(node) && !self.fit_beside(reserved, other, node))
            {
                return Err(RefusalCode::ReservationOverlap.because(format!("{name} is in {}", other.name())));
            }
            if let Some(tenant) = self.outstayers(reserved, node).find(|_| !self.leave_room(reserved, node)) {
                return Err(RefusalCode::NodesBusy.because(format!("job {} may still run on {name}", tenant.job.id)));
            }
        }
        Ok(())
    }

    /// The other reservations with which it may share nothing.
    pub(super) fn clashing(&self, reserved: &Reserved) -> Vec<&Reserved> {
        let clashes = |other: &&Reserved| {
            other.name() != reserved.name()
                && !(reserved.overlays() || other.overlays())
                && reserved.calendar.meets(&other.calendar, self.now)
        };
        self.reservations.iter().filter(clashes).collect()
    }

    /// The jobs of others that may still be there when it begins.
    pub(super) fn outstayers(&self, reserved: &Reserved, node: NodeId) -> impl Iterator<Item = &Tenant> {
        self.nodes[node].tenants.iter().filter(move |tenant| {
            !reserved.has(ReservationFlag::IgnoreJobs)
                && tenant.job.request.reservation.as_ref() != Some(reserved.name())
                && tenant.until > reserved.reservation.start
        })
    }
}
