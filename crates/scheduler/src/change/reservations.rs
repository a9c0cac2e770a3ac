//! Creating, changing and deleting reservations of whole nodes.

use itertools::Itertools;
use sluice_model::{
    ListEdit, PartitionConfig, Refusal, RefusalCode, Reservation, ReservationChange, ReservationFlag, Seconds,
    Timestamp,
};
use std::collections::BTreeSet;

use super::{check_length, unless_empty};
use crate::Scheduler;
use crate::demand::Constraint;
use crate::hardware::{NodeId, NodeSet, PartitionId};
use crate::reservations::Reserved;

/// A start that is longer ago than this is taken for a mistake.
const LATEST_START: Seconds = Seconds(600);

/// A reservation while its changes are being applied.
struct Draft {
    reservation: Reservation,
    /// Its end follows its start by this much, if `keeps_length`.
    length: Seconds,
    /// How many nodes it is to have, where they are to be chosen.
    node_count: Option<usize>,
    all_nodes: bool,
}

impl Scheduler {
    pub(super) fn create_reservation(
        &mut self,
        name: Option<String>,
        changes: &[ReservationChange],
    ) -> Result<String, Refusal> {
        let mut draft = Draft::new(Reservation { start: self.now, ..Default::default() }, changes, self.now)?;
        let name = name.unwrap_or_else(|| self.name_for(&draft.reservation));
        check_length(&name)?;
        if self.reservation(&name).is_some() {
            return Err(RefusalCode::DuplicateReservation.into());
        }
        if draft.reservation.end <= self.now {
            return Err(RefusalCode::InvalidTime.because("the reservation would be over already"));
        }
        let named = draft.reservation.nodes.len();
        draft.reservation.name = name.clone();
        draft.node_count = draft.node_count.filter(|&count| count > named);
        draft.all_nodes |= named == 0 && draft.node_count.is_none() && draft.reservation.partition.is_some();
        let reserved = self.place_reservation(draft)?;
        self.check_free(&reserved)?;
        self.save_reservation(reserved.reservation);
        Ok(name)
    }

    /// Its first account, user or group, and a number above those in use.
    fn name_for(&self, reservation: &Reservation) -> String {
        let first = [&reservation.accounts, &reservation.users, &reservation.groups].into_iter().flatten().next();
        let number = |other: &Reserved| other.reservation.name.rsplit_once('_')?.1.parse::<u32>().ok();
        let highest = self.reservations.iter().filter_map(number).max().unwrap_or(0);
        format!("{}_{}", first.map_or("", |name| name.trim_start_matches('-')), u64::from(highest) + 1)
    }

    pub(super) fn update_reservation(&mut self, name: &str, changes: &[ReservationChange]) -> Result<(), Refusal> {
        let old = self.reservation(name).ok_or(RefusalCode::InvalidReservation)?.clone();
        for change in changes {
            match change {
                ReservationChange::Start(_) if old.reservation.start <= self.now => {
                    return Err(RefusalCode::ReservationStarted.into());
                }
                ReservationChange::Features(features) if !features.is_empty() => {
                    return Err(RefusalCode::NotSupported.because("its nodes were chosen when it was created"));
                }
                _ => {}
            }
        }
        let new = self.place_reservation(Draft::new(old.reservation.clone(), changes, self.now)?)?;
        let (before, after) = (&old.reservation, &new.reservation);
        if after.start < before.start || after.end > before.end || !new.nodes.is_subset(&old.nodes) {
            self.check_free(&new)?;
        }
        let mut users = self.live_jobs().filter(|job| job.request.reservation.as_deref() == Some(name));
        if let Some(job) = users.find(|job| !new.admits(&job.owner, job.request.account.as_deref())) {
            return Err(RefusalCode::ReservationInUse.because(format!("job {} would be shut out", job.id)));
        }
        drop(users);
        self.save_reservation(new.reservation);
        Ok(())
    }

    /// A `PART_NODES` reservation has whatever nodes its partition has.
    pub(super) fn follow_partition(&mut self, id: PartitionId) {
        let PartitionConfig { name, nodes, .. } = self.layout.partition(id).clone();
        for Reserved { reservation, .. } in self.reservations.clone().iter() {
            let follows = reservation.has(ReservationFlag::PartNodes) && reservation.partition.as_ref() == Some(&name);
            if follows && reservation.nodes != nodes {
                self.save_reservation(Reservation { nodes: nodes.clone(), ..reservation.clone() });
            }
        }
    }

    pub(super) fn delete_reservation(&mut self, name: &str) -> Result<(), Refusal> {
        let reservation = self.reservation(name).ok_or(RefusalCode::InvalidReservation)?.reservation.clone();
        if self.live_jobs().any(|job| job.request.reservation.as_deref() == Some(name)) {
            return Err(RefusalCode::ReservationInUse.into());
        }
        self.remove_reservation(&reservation);
        Ok(())
    }

    fn place_reservation(&self, draft: Draft) -> Result<Reserved, Refusal> {
        let (Draft { mut reservation, node_count, all_nodes, .. }, layout) = (draft, &self.layout);
        if let Some(unknown) = reservation.nodes.iter().find(|name| layout.node_id(name).is_none()) {
            return Err(RefusalCode::InvalidNodeName.because(unknown));
        }
        let partition = reservation.partition.as_ref().map(|name| self.known_partition(name)).transpose()?;
        let mut nodes = layout.set_of(&reservation.nodes);
        if all_nodes {
            nodes = self.with_features(&reservation)?;
            partition.inspect(|&id| nodes.intersect_with(&layout.partition_nodes[id]));
            reservation.flags.push(ReservationFlag::SpecNodes);
            if reservation.features.is_none() {
                reservation.flags.push(partition.map_or(ReservationFlag::AllNodes, |_| ReservationFlag::PartNodes));
            }
        }
        if let Some(count) = node_count {
            let default = self.config().partitions.iter().position(|partition| partition.default);
            let partition = partition.or(default).ok_or(RefusalCode::NoDefaultPartition)?;
            reservation.partition = Some(layout.partition(partition).name.clone());
            nodes = self.choose_nodes(&reservation, &nodes, partition, count)?;
        }
        if nodes.is_clear() {
            return Err(RefusalCode::InvalidNodeName.because("the reservation would have no nodes"));
        }
        reservation.nodes = layout.names(nodes.ones());
        reservation.flags = reservation.flags.into_iter().sorted().dedup().collect();
        Ok(Reserved { reservation, nodes })
    }

    fn with_features(&self, reservation: &Reservation) -> Result<NodeSet, Refusal> {
        let unknown = |refusal: Refusal| RefusalCode::NodeConfigUnavailable.because(refusal.detail);
        let constraint = Constraint::parse(reservation.features.as_deref(), &self.layout).map_err(unknown)?;
        let mut nodes = self.layout.set_of(&[]);
        constraint.alternatives.iter().for_each(|alternative| nodes.union_with(alternative));
        Ok(nodes)
    }

    /// Those that it has, and as many more as it takes.
    fn choose_nodes(
        &self,
        reservation: &Reservation,
        kept: &NodeSet,
        partition: PartitionId,
        count: usize,
    ) -> Result<NodeSet, Refusal> {
        let mut pool = self.with_features(reservation)?;
        pool.intersect_with(&self.layout.partition_nodes[partition]);
        let is_spare = |&node: &NodeId| !kept.contains(node) && self.objection(reservation, node).is_none();
        let mut chosen = self.layout.set_of(&[]);
        chosen.extend(kept.ones().chain(pool.intersection(&self.available).filter(is_spare)).take(count));
        match chosen.count_ones(..) {
            found if found < count => Err(RefusalCode::NodesBusy.because(format!("{found} of {count} nodes are free"))),
            _ => Ok(chosen),
        }
    }

    fn check_free(&self, reserved: &Reserved) -> Result<(), Refusal> {
        let at = |node| Some(self.objection(&reserved.reservation, node)?.because(&self.nodes[node].record.name));
        reserved.nodes.ones().find_map(at).map_or(Ok(()), Err)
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
        let ignores_jobs = reservation.has(ReservationFlag::IgnoreJobs);
        (!ignores_jobs && outsiders.any(|tenant| tenant.until > reservation.start)).then_some(RefusalCode::NodesBusy)
    }
}

impl Draft {
    fn new(reservation: Reservation, changes: &[ReservationChange], now: Timestamp) -> Result<Draft, Refusal> {
        let length = reservation.end.since(reservation.start);
        let mut draft = Draft { reservation, length, node_count: None, all_nodes: false };
        changes.iter().try_for_each(|change| draft.apply(change, now))?;
        let reservation = &mut draft.reservation;
        if reservation.keeps_length {
            reservation.end = reservation.start + draft.length;
        }
        if reservation.end <= reservation.start {
            return Err(RefusalCode::InvalidTime.because("the reservation would be over before it begins"));
        }
        match [&reservation.users, &reservation.groups, &reservation.accounts].map(Vec::is_empty) {
            [true, true, true] => Err(RefusalCode::ReservationEmpty.into()),
            [false, false, _] => Err(RefusalCode::ReservationUsersAndGroups.into()),
            _ => Ok(draft),
        }
    }

    fn apply(&mut self, change: &ReservationChange, now: Timestamp) -> Result<(), Refusal> {
        let reservation = &mut self.reservation;
        match change {
            ReservationChange::Start(time) if now.since(*time) > LATEST_START => {
                return Err(RefusalCode::InvalidTime.because("the start lies in the past"));
            }
            ReservationChange::Start(time) => reservation.start = *time,
            ReservationChange::End(time) => (reservation.end, reservation.keeps_length) = (*time, false),
            ReservationChange::Duration(length) => (self.length, reservation.keeps_length) = (length.planned(), true),
            ReservationChange::DurationBy(minutes) => {
                self.length = Seconds(self.length.0.saturating_add_signed(i64::from(*minutes) * 60));
                reservation.keeps_length = true;
            }
            ReservationChange::Nodes { edit, names } => self.edit_nodes(*edit, names),
            ReservationChange::AllNodes => self.all_nodes = true,
            ReservationChange::NodeCount(count) => self.node_count = Some(*count as usize),
            ReservationChange::Users { edit, names } => {
                edit_access(&mut reservation.users, *edit, names, RefusalCode::InvalidUser)?
            }
            ReservationChange::Groups { edit, names } => apply_edit(&mut reservation.groups, *edit, names),
            ReservationChange::Accounts { edit, names } => {
                edit_access(&mut reservation.accounts, *edit, names, RefusalCode::InvalidAccount)?
            }
            ReservationChange::Flags { edit, flags } => apply_edit(&mut reservation.flags, *edit, flags),
            ReservationChange::Partition(name) => reservation.partition = unless_empty(name),
            ReservationChange::Features(features) => reservation.features = unless_empty(features),
            ReservationChange::CoreCount(_)
            | ReservationChange::Tres { .. }
            | ReservationChange::Licenses(_)
            | ReservationChange::MaxStartDelay(_)
            | ReservationChange::PurgeAfter(_)
            | ReservationChange::Skip => return Err(RefusalCode::NotSupported.into()),
            ReservationChange::Comment(comment) => {
                check_length(comment)?;
                reservation.comment = unless_empty(comment);
            }
        }
        Ok(())
    }

    /// An empty list asks for as many nodes as it had, chosen anew.
    fn edit_nodes(&mut self, edit: ListEdit, names: &[String]) {
        use ReservationFlag::{AllNodes, PartNodes, SpecNodes};
        let reservation = &mut self.reservation;
        reservation.flags.retain(|flag| !matches!(flag, SpecNodes | AllNodes | PartNodes));
        if names.is_empty() && edit == ListEdit::Set {
            self.node_count = self.node_count.or(Some(reservation.nodes.len()));
        } else {
            reservation.flags.push(SpecNodes);
        }
        apply_edit(&mut reservation.nodes, edit, names);
    }
}

/// A list lets its names in, or, if each starts with `-`, keeps them out. Letting in a name takes it off the latter.
fn edit_access(list: &mut Vec<String>, edit: ListEdit, names: &[String], invalid: RefusalCode) -> Result<(), Refusal> {
    let keeps_out = |name: &String| name.starts_with('-');
    let negated = || names.iter().map(|name| format!("-{name}")).collect_vec();
    match (edit, list.first().is_some_and(keeps_out)) {
        (ListEdit::Add, true) => apply_edit(list, ListEdit::Remove, &negated()),
        (ListEdit::Remove, true) => apply_edit(list, ListEdit::Add, &negated()),
        (ListEdit::Remove, false) if !names.iter().all(|name| list.contains(name)) => {
            return Err(invalid.because(format!("the reservation is for {}", list.join(","))));
        }
        _ => apply_edit(list, edit, names),
    }
    match list.iter().map(keeps_out).all_equal() {
        true => Ok(()),
        false => Err(invalid.because("either every name starts with - or none does")),
    }
}

fn apply_edit<T: Clone + Ord>(list: &mut Vec<T>, edit: ListEdit, items: &[T]) {
    let removed: BTreeSet<&T> = items.iter().filter(|_| edit == ListEdit::Remove).collect();
    list.retain(|present| edit != ListEdit::Set && !removed.contains(present));
    if edit != ListEdit::Remove {
        let mut present: BTreeSet<T> = list.iter().cloned().collect();
        list.extend(items.iter().filter(|&item| present.insert(item.clone())).cloned());
    }
}
