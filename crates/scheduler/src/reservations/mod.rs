//! Reservations as the scheduler meets them: who may use them, where they are in the way, and how they age.

mod bounds;
pub(crate) mod calendar;
mod seats;
mod upkeep;

use sluice_model::text::licenses;
use sluice_model::{Identity, License, Reservation, ReservationFlag, Timestamp, Write};
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::hardware::{Layout, Load, NodeId, NodeSet};
use crate::{Effect, Scheduler, Timer};
pub(crate) use bounds::{BookedParts, Closure};
use calendar::Calendar;

#[derive(Clone, Debug)]
pub(crate) struct Reserved {
    pub reservation: Reservation,
    pub nodes: NodeSet,
    /// What it has of each node. Empty if it has them whole.
    pub parts: BTreeMap<NodeId, Load>,
    pub licenses: Vec<License>,
    pub calendar: Calendar,
    /// When it last had a job, as far as this controller knows.
    last_used: Timestamp,
}

impl Reserved {
    pub fn new(reservation: Reservation, layout: &Layout, now: Timestamp) -> Self {
        let parts = reservation.parts.iter().filter_map(|part| {
            let node = layout.node_id(&part.node)?;
            let mut load = Load { cpus: part.cores.len() as u32 * layout.shapes[node].threads, ..Load::default() };
            for (pool, gres) in layout.node(node).gres.iter().enumerate() {
                let held = part.gres.iter().find(|held| held.name == gres.name && held.kind == gres.kind);
                *load.pool_mut(pool) = held.map_or(0, |held| held.count);
            }
            Some((node, load))
        });
        Reserved {
            nodes: layout.set_of(&reservation.nodes),
            parts: parts.collect(),
            licenses: reservation.licenses.as_deref().and_then(|list| licenses::parse(list).ok()).unwrap_or_default(),
            calendar: Calendar::of(&reservation),
            last_used: now,
            reservation,
        }
    }

    pub fn name(&self) -> &String {
        &self.reservation.name
    }

    pub fn has(&self, flag: ReservationFlag) -> bool {
        self.reservation.has(flag)
    }

    pub fn is_active(&self, now: Timestamp) -> bool {
        self.calendar.windows(now).next().is_some_and(|window| window.start <= now)
    }

    pub fn is_whole(&self) -> bool {
        self.reservation.parts.is_empty()
    }

    /// It may be laid over others.
    pub fn overlays(&self) -> bool {
        self.has(ReservationFlag::Maint) || self.has(ReservationFlag::Overlap)
    }

    /// Its jobs may run on other nodes too.
    pub fn roams(&self) -> bool {
        self.has(ReservationFlag::Flex) || self.has(ReservationFlag::AnyNodes)
    }

    /// With a floating start moved to where it lies now.
    pub fn as_of(&self, now: Timestamp) -> Reservation {
        let mut reservation = self.reservation.clone();
        if self.has(ReservationFlag::TimeFloat) {
            let length = reservation.end.since(reservation.start);
            reservation.start = now + reservation.lead;
            if reservation.keeps_length {
                reservation.end = reservation.start + length;
            }
            reservation.start = reservation.start.min(reservation.end);
        }
        reservation
    }
}

/// An empty list lets everyone through, and one of `-names` everyone else.
fn passes(list: &[String], matches: impl Fn(&str) -> bool) -> bool {
    match list.first() {
        None => true,
        Some(first) if first.starts_with('-') => !list.iter().any(|name| matches(name.trim_start_matches('-'))),
        Some(_) => list.iter().any(|name| matches(name)),
    }
}

impl Scheduler {
    pub(crate) fn reservation(&self, name: &str) -> Option<&Reserved> {
        self.reservations.iter().find(|reserved| reserved.name() == name)
    }

    pub fn known_reservations(&self) -> impl Iterator<Item = Reservation> {
        self.reservations.iter().map(|reserved| reserved.as_of(self.now))
    }

    /// An account stands for those below it too.
    pub(crate) fn is_listed(&self, reserved: &Reserved, user: &Identity, account: Option<&str>) -> bool {
        let Reservation { users, groups, accounts, .. } = &reserved.reservation;
        let uid = user.uid.to_string();
        let is_within = |name: &str| account.is_some_and(|own| own == name || self.book().is_within(own, name));
        passes(users, |name| name == user.user || name == uid)
            && passes(groups, |name| name == user.group || user.groups.iter().any(|group| group == name))
            && passes(accounts, is_within)
    }

    /// A floating reservation only keeps long jobs away, and takes none itself.
    pub(crate) fn may_enter(&self, reserved: &Reserved, user: &Identity, account: Option<&str>) -> bool {
        let is_slurm_user =
            user.uid == sluice_model::Uid::ROOT || self.config().admin_user.as_ref() == Some(&user.user);
        !reserved.has(ReservationFlag::TimeFloat) && (is_slurm_user || self.is_listed(reserved, user, account))
    }

    pub(crate) fn set_reservations(&mut self, reservations: Vec<Reservation>) {
        self.reservations = Arc::default();
        reservations.into_iter().for_each(|reservation| self.enter_reservation(reservation));
        self.queue.disturb();
    }

    pub(crate) fn save_reservation(&mut self, reservation: Reservation) {
        self.effects.push(Effect::Write(Write::Reservation(Box::new(reservation.clone()))));
        self.enter_reservation(reservation);
        self.queue.disturb();
    }

    fn enter_reservation(&mut self, reservation: Reservation) {
        let reserved = Reserved::new(reservation, &self.layout, self.now);
        let Reservation { start, end, lead, .. } = reserved.reservation;
        let boundaries = [start.max(self.now), (end - lead).max(self.now), end];
        self.timers.extend(boundaries.map(|time| (time, Timer::Reservations)));
        let all = Arc::make_mut(&mut self.reservations);
        match all.iter_mut().find(|known| known.name() == reserved.name()) {
            Some(known) => *known = reserved,
            None => all.push(reserved),
        }
    }
}
