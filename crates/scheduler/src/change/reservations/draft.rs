//! A reservation while its changes are being applied.

use itertools::Itertools;
use sluice_model::{
    Gres, ListEdit, Refusal, RefusalCode, Reservation, ReservationChange, ReservationFlag, Seconds, Timestamp,
};
use std::collections::BTreeSet;

use crate::change::{check_length, unless_empty};
use crate::reservations::calendar::{REPEATS, repeats};

/// A start that is longer ago than this is taken for a mistake.
const LATEST_START: Seconds = Seconds(600);
const DEFAULT_PURGE_AFTER: Seconds = Seconds(300);

pub(super) struct Draft {
    pub reservation: Reservation,
    /// Its end follows its start by this much, if `keeps_length`.
    length: Seconds,
    /// How many nodes it is to have, where they are to be chosen.
    pub node_count: Option<usize>,
    pub all_nodes: bool,
    pub in_all: Amount,
    pub on_each: Amount,
}

/// Less than whole nodes. Zero asks for nothing.
#[derive(Default, PartialEq)]
pub(super) struct Amount {
    pub cores: u32,
    pub cpus: u32,
    pub gres: Vec<Gres>,
}

/// With the line that Slurm puts ahead of the error.
pub(super) fn explained(code: RefusalCode, line: &str) -> Refusal {
    Refusal { messages: vec![line.into()], ..code.into() }
}

impl Draft {
    pub fn new(reservation: Reservation, changes: &[ReservationChange], now: Timestamp) -> Result<Draft, Refusal> {
        let (length, (in_all, on_each)) = (reservation.end.since(reservation.start), Default::default());
        let mut draft = Draft { reservation, length, node_count: None, all_nodes: false, in_all, on_each };
        changes.iter().try_for_each(|change| draft.apply(change, now))?;
        draft.check_flags()?;
        let reservation = &mut draft.reservation;
        if reservation.keeps_length {
            reservation.end = reservation.start + draft.length;
        }
        if reservation.has(ReservationFlag::TimeFloat) {
            reservation.lead = reservation.start.since(now);
        }
        if reservation.has(ReservationFlag::PurgeComp) && reservation.purge_after == Seconds(0) {
            reservation.purge_after = DEFAULT_PURGE_AFTER;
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

    pub fn wants_parts(&self) -> bool {
        self.in_all != Amount::default() || self.on_each != Amount::default()
    }

    pub fn replaces_nodes(&self) -> bool {
        self.reservation.has(ReservationFlag::Replace) || self.reservation.has(ReservationFlag::ReplaceDown)
    }

    fn check_flags(&self) -> Result<(), Refusal> {
        use ReservationFlag::{AnyNodes, Maint, Static, TimeFloat};
        let has = |flag| self.reservation.has(flag);
        let has_parts = self.wants_parts() || !self.reservation.parts.is_empty();
        let line = if REPEATS.into_iter().filter(|&flag| has(flag)).count() > 1 {
            "Reservation has multiple reoccurring flags. Please specify only one reoccurring flag"
        } else if has(TimeFloat) && repeats(&self.reservation) {
            "Reservation request has mutually exclusive flags. Repeating floating reservations are not supported."
        } else if self.replaces_nodes() && (has(Static) || has(Maint)) {
            "REPLACE and REPLACE_DOWN flags cannot be used with STATIC_ALLOC or MAINT flags"
        } else if has_parts && (self.replaces_nodes() || has(TimeFloat)) {
            "REPLACE, REPLACE_DOWN and TIME_FLOAT are supported only for whole nodes"
        } else if has(ReservationFlag::Replace) && has(AnyNodes) {
            return Err(RefusalCode::InvalidReservation.because("REPLACE and ANY_NODES exclude each other"));
        } else {
            return Ok(());
        };
        Err(explained(RefusalCode::NotSupported, line))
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
            ReservationChange::CoreCount(count) => self.in_all.cores = *count,
            ReservationChange::Tres { cpus, gres, per_node } => {
                let amount = if *per_node { &mut self.on_each } else { &mut self.in_all };
                (amount.cpus, amount.gres) = (*cpus, gres.iter().filter(|gres| gres.count > 0).cloned().collect());
            }
            ReservationChange::Licenses(list) => {
                check_length(list)?;
                reservation.licenses = unless_empty(list);
            }
            ReservationChange::MaxStartDelay(delay) => {
                reservation.max_start_delay = Some(delay.planned()).filter(|delay| delay.0 > 0)
            }
            ReservationChange::PurgeAfter(idle) => reservation.purge_after = idle.planned(),
            ReservationChange::Skip => {}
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
