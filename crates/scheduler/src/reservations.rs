//! Reservations as the scheduler meets them: who may use them, and where they are in the way.

use sluice_model::{Hold, Identity, JobState, Reason, Reservation, ReservationFlag, Uid, Write};
use std::sync::Arc;

use crate::hardware::NodeSet;
use crate::queue::ClassKey;
use crate::{Effect, Scheduler, Timer};

#[derive(Clone, Debug)]
pub(crate) struct Reserved {
    pub reservation: Reservation,
    pub nodes: NodeSet,
}

impl Reserved {
    pub fn admits(&self, user: &Identity, account: Option<&str>) -> bool {
        let Reservation { users, groups, accounts, .. } = &self.reservation;
        let uid = user.uid.to_string();
        let is_listed = passes(users, |name| name == user.user || name == uid)
            && passes(groups, |name| name == user.group || user.groups.iter().any(|group| group == name))
            && passes(accounts, |name| Some(name) == account);
        is_listed || user.uid == Uid::ROOT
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
        self.reservations.iter().find(|reserved| reserved.reservation.name == name)
    }

    pub(crate) fn own_reservation(&self, key: &ClassKey) -> Option<&Reserved> {
        self.reservation(key.reservation.as_ref()?)
    }

    /// Those whose nodes a class must keep off. Inside a reservation, only maintenance outranks it.
    pub(crate) fn reservations_against(&self, key: &ClassKey) -> impl Iterator<Item = &Reserved> {
        let is_maintenance = |reserved: &Reserved| reserved.reservation.has(ReservationFlag::Maint);
        let own = self.own_reservation(key).map(is_maintenance);
        self.reservations.iter().filter(move |other| own.is_none_or(|own| !own && is_maintenance(other)))
    }

    pub(crate) fn set_reservations(&mut self, reservations: Vec<Reservation>) {
        let boundaries = reservations.iter().flat_map(|reservation| [reservation.start, reservation.end]);
        self.timers.extend(boundaries.map(|time| (time, Timer::Reservations)));
        let reserved =
            |reservation: Reservation| Reserved { nodes: self.layout.set_of(&reservation.nodes), reservation };
        self.reservations = Arc::new(reservations.into_iter().map(reserved).collect());
        self.queue.disturb();
    }

    pub(crate) fn save_reservation(&mut self, reservation: Reservation) {
        let mut all: Vec<Reservation> = self.reservations.iter().map(|known| known.reservation.clone()).collect();
        match all.iter_mut().find(|known| known.name == reservation.name) {
            Some(known) => *known = reservation.clone(),
            None => all.push(reservation.clone()),
        }
        self.effects.push(Effect::Write(Write::Reservation(reservation.into())));
        self.set_reservations(all);
    }

    /// Its running jobs end with it, and those that wait for it are held.
    pub(crate) fn remove_reservation(&mut self, reservation: &Reservation) {
        for job in self.live_jobs_where(|job| job.request.reservation.as_ref() == Some(&reservation.name)) {
            if job.state == JobState::Pending {
                self.edit(&job, |job| {
                    Arc::make_mut(&mut job.request).reservation = None;
                    if !reservation.has(ReservationFlag::NoHoldJobsAfterEnd) {
                        job.hold = Some(Hold::ReservationGone);
                    }
                });
            } else if !job.completing {
                self.end(&job, JobState::Timeout, |job| job.end_reason = Reason::TimeLimit);
            }
        }
        Arc::make_mut(&mut self.reservations).retain(|known| known.reservation.name != reservation.name);
        self.effects.push(Effect::Write(Write::DeleteReservation(reservation.name.clone())));
        self.queue.disturb();
    }

    pub(crate) fn reservations_due(&mut self) {
        for reserved in self.reservations.clone().iter() {
            if reserved.reservation.end <= self.now {
                self.remove_reservation(&reserved.reservation);
            }
        }
        self.queue.disturb();
    }
}
