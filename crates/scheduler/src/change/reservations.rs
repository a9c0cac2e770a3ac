//! Creating, changing and deleting reservations of whole nodes.

use itertools::Itertools;
use sluice_model::{
    ListEdit, Refusal, RefusalCode, Reservation, ReservationChange, ReservationFlag, Seconds, Timestamp,
};

use crate::Scheduler;
use crate::demand::Constraint;
use crate::hardware::{NodeId, NodeSet};

/// A reservation while its changes are being applied.
struct Draft {
    reservation: Reservation,
    /// Its end follows its start, unless the end is given.
    length: Option<Seconds>,
    /// How many nodes are to be chosen for it.
    node_count: Option<u32>,
    all_nodes: bool,
}

impl Scheduler {
    pub(super) fn create_reservation(
        &mut self,
        name: Option<String>,
        changes: &[ReservationChange],
    ) -> Result<String, Refusal> {
        let mut reservation = self.draft_reservation(Reservation { start: self.now, ..Default::default() }, changes)?;
        let first = [&reservation.accounts, &reservation.users, &reservation.groups].into_iter().flatten().next();
        let stem = first.map_or("", |name| name.trim_start_matches('-'));
        let generated = (1..).map(|number| format!("{stem}_{number}")).find(|name| self.reservation(name).is_none());
        let name = name.or(generated).unwrap_or_default();
        if self.reservation(&name).is_some() {
            return Err(RefusalCode::DuplicateReservation.into());
        }
        reservation.name = name.clone();
        self.save_reservation(reservation);
        Ok(name)
    }

    pub(super) fn update_reservation(&mut self, name: &str, changes: &[ReservationChange]) -> Result<(), Refusal> {
        let old = self.reservation(name).ok_or(RefusalCode::InvalidReservation)?.reservation.clone();
        let reservation = self.draft_reservation(old, changes)?;
        self.save_reservation(reservation);
        Ok(())
    }

    pub(super) fn delete_reservation(&mut self, name: &str) -> Result<(), Refusal> {
        let reservation = self.reservation(name).ok_or(RefusalCode::InvalidReservation)?.reservation.clone();
        if self.live_jobs().any(|job| job.request.reservation.as_deref() == Some(name)) {
            return Err(RefusalCode::ReservationInUse.into());
        }
        self.remove_reservation(&reservation);
        Ok(())
    }

    fn draft_reservation(&self, old: Reservation, changes: &[ReservationChange]) -> Result<Reservation, Refusal> {
        let length = (old.end > old.start).then(|| old.end.since(old.start));
        let mut draft = Draft { reservation: old, length, node_count: None, all_nodes: false };
        changes.iter().for_each(|change| draft.apply(change, self.now));
        let reservation = &mut draft.reservation;
        reservation.end = draft.length.map_or(reservation.end, |length| reservation.start + length);
        if reservation.end <= reservation.start.max(self.now) {
            return Err(RefusalCode::InvalidTime.because("the reservation would be over before it begins"));
        }
        if reservation.users.is_empty() && reservation.groups.is_empty() && reservation.accounts.is_empty() {
            return Err(RefusalCode::ReservationEmpty.into());
        }
        let nodes = self.reserved_nodes(&draft)?;
        let mut reservation = draft.reservation;
        reservation.nodes = self.layout.names(nodes.ones());
        reservation.flags = reservation.flags.into_iter().sorted().dedup().collect();
        Ok(reservation)
    }

    fn reserved_nodes(&self, draft: &Draft) -> Result<NodeSet, Refusal> {
        let (reservation, layout) = (&draft.reservation, &self.layout);
        if let Some(unknown) = reservation.nodes.iter().find(|name| layout.node_id(name).is_none()) {
            return Err(RefusalCode::InvalidNodeName.because(unknown));
        }
        let partition =
            reservation.partition.as_ref().map(|name| layout.partition_id(name).ok_or(RefusalCode::InvalidPartition));
        let partition = partition.transpose()?;
        let mut nodes = layout.set_of(&reservation.nodes);
        match (draft.all_nodes, partition) {
            (true, Some(partition)) => nodes.union_with(&layout.partition_nodes[partition]),
            (true, None) => nodes.insert_range(..),
            (false, _) => {}
        }
        if let Some(count) = draft.node_count {
            let default = self.config().partitions.iter().position(|partition| partition.default);
            let pool = &layout.partition_nodes[partition.or(default).ok_or(RefusalCode::NoDefaultPartition)?];
            let featured = Constraint::parse(reservation.features.as_deref(), layout)?.alternatives;
            let suits = |&node: &NodeId| {
                featured.iter().any(|nodes| nodes.contains(node)) && self.objection(reservation, node).is_none()
            };
            let spare = pool.intersection(&self.available).filter(|&node| !nodes.contains(node)).filter(suits);
            let chosen = nodes.ones().chain(spare).take(count as usize).collect_vec();
            if chosen.len() < count as usize {
                return Err(RefusalCode::NodesBusy.into());
            }
            nodes.clear();
            nodes.extend(chosen);
        }
        if nodes.is_clear() {
            return Err(RefusalCode::InvalidNodeName.because("a reservation needs Nodes or NodeCnt"));
        }
        let objection = nodes.ones().find_map(|node| self.objection(reservation, node));
        objection.map_or(Ok(nodes), |code| Err(code.into()))
    }

    fn objection(&self, reservation: &Reservation, node: NodeId) -> Option<RefusalCode> {
        let may_overlap = |one: &Reservation| one.has(ReservationFlag::Maint) || one.has(ReservationFlag::Overlap);
        let mut others = self.reservations.iter().filter(|other| other.nodes.contains(node)).map(|o| &o.reservation);
        let clashes = |other: &Reservation| {
            other.name != reservation.name
                && other.start < reservation.end
                && reservation.start < other.end
                && !may_overlap(other)
        };
        if !may_overlap(reservation) && others.any(clashes) {
            return Some(RefusalCode::ReservationOverlap);
        }
        let mut outsiders =
            self.nodes[node].tenants.iter().filter(|t| t.job.request.reservation.as_ref() != Some(&reservation.name));
        let ignores_jobs = reservation.has(ReservationFlag::IgnoreJobs) || reservation.has(ReservationFlag::Maint);
        (!ignores_jobs && outsiders.any(|tenant| tenant.until > reservation.start)).then_some(RefusalCode::NodesBusy)
    }
}

impl Draft {
    fn apply(&mut self, change: &ReservationChange, now: Timestamp) {
        let reservation = &mut self.reservation;
        let text = |text: &String| (!text.is_empty()).then(|| text.clone());
        match change {
            ReservationChange::Start(time) => reservation.start = (*time).max(now),
            ReservationChange::End(time) => (reservation.end, self.length) = (*time, None),
            ReservationChange::Duration(length) => self.length = Some(length.planned()),
            ReservationChange::DurationBy(minutes) => {
                let length = self.length.unwrap_or(reservation.end.since(reservation.start));
                self.length = Some(Seconds(length.0.saturating_add_signed(i64::from(*minutes) * 60)));
            }
            ReservationChange::Nodes { edit, names } => {
                apply_edit(&mut reservation.nodes, *edit, names);
                reservation.flags.retain(|flag| *flag != ReservationFlag::AllNodes);
                reservation.flags.push(ReservationFlag::SpecNodes);
            }
            ReservationChange::AllNodes => {
                self.all_nodes = true;
                reservation.flags.extend([ReservationFlag::SpecNodes, ReservationFlag::AllNodes]);
            }
            ReservationChange::NodeCount(count) => self.node_count = Some(*count),
            ReservationChange::Users { edit, names } => apply_edit(&mut reservation.users, *edit, names),
            ReservationChange::Groups { edit, names } => apply_edit(&mut reservation.groups, *edit, names),
            ReservationChange::Accounts { edit, names } => apply_edit(&mut reservation.accounts, *edit, names),
            // Naming flags adds them: those that are there stay.
            ReservationChange::Flags { edit: ListEdit::Set, flags } => reservation.flags.extend(flags),
            ReservationChange::Flags { edit, flags } => apply_edit(&mut reservation.flags, *edit, flags),
            ReservationChange::Partition(name) => reservation.partition = text(name),
            ReservationChange::Features(features) => reservation.features = text(features),
            ReservationChange::Comment(comment) => reservation.comment = text(comment),
        }
    }
}

fn apply_edit<T: Clone + PartialEq>(list: &mut Vec<T>, edit: ListEdit, items: &[T]) {
    list.retain(|present| edit != ListEdit::Set && !items.contains(present));
    if edit != ListEdit::Remove {
        list.extend_from_slice(items);
    }
}
