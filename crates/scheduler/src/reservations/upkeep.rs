//! What reservations do of themselves: end, come round again, go for lack of use, and replace nodes.

use itertools::Itertools;
use sluice_model::{Hold, Job, JobState, Reason, Reservation, ReservationFlag, Seconds, TimeLimit, Timestamp, Write};
use std::sync::Arc;

use super::Reserved;
use super::calendar::{Calendar, Window, later_occurrences};
use crate::hardware::NodeId;
use crate::{Effect, Scheduler, Timer};

/// How often a reservation with `PURGE_COMP` is looked at for jobs.
const USE_CHECKED_EVERY: i64 = 60;

impl Scheduler {
    pub(crate) fn reservations_due(&mut self) {
        for reserved in self.reservations.clone().iter() {
            let floats_on = matches!(reserved.calendar, Calendar::Floating { end: Timestamp::NEVER, .. });
            if !floats_on && reserved.reservation.end <= self.now || self.has_gone_unused(reserved) {
                self.end_occurrence(&reserved.reservation);
            }
        }
        self.queue.disturb();
    }

    /// Also sets the timer for the next look.
    fn has_gone_unused(&mut self, reserved: &Reserved) -> bool {
        let Reservation { name, start, purge_after, .. } = &reserved.reservation;
        if !reserved.has(ReservationFlag::PurgeComp) || reserved.has(ReservationFlag::TimeFloat) || *start > self.now {
            return false;
        }
        let its_jobs = self.known_jobs().filter(|job| job.request.reservation.as_ref() == Some(name));
        let uses = its_jobs.map(|job| job.ended.filter(|_| !job.is_live()).unwrap_or(self.now));
        let last_used = uses.fold(reserved.last_used.max(*start), Timestamp::max);
        let mut all = Arc::make_mut(&mut self.reservations).iter_mut();
        all.find(|known| known.name() == name).into_iter().for_each(|known| known.last_used = last_used);
        // On the minute, so that the timers of several looks fall together.
        let next_look = Timestamp((self.now.0 / USE_CHECKED_EVERY + 1) * USE_CHECKED_EVERY);
        let due = last_used + (*purge_after).max(Seconds(1));
        self.timers.extend((due > self.now).then_some((due.min(next_look), Timer::Reservations)));
        due <= self.now
    }

    /// Its running jobs end with it. Those that wait are kept for the next occurrence, if there is one.
    pub(crate) fn end_occurrence(&mut self, reservation: &Reservation) {
        let jobs = self.live_jobs_where(|job| job.request.reservation.as_ref() == Some(&reservation.name));
        let (waiting, started): (Vec<_>, Vec<_>) = jobs.into_iter().partition(|job| job.state == JobState::Pending);
        if !reservation.has(ReservationFlag::Flex) {
            let end = reservation.end.min(self.now);
            started.iter().filter(|job| !job.completing).for_each(|job| self.cut_short(job, end));
        }
        if let Some(Window { start, end }) = later_occurrences(reservation).find(|next| next.end > self.now) {
            return self.save_reservation(Reservation { start, end, ..reservation.clone() });
        }
        for job in waiting {
            self.edit(&job, |job| {
                Arc::make_mut(&mut job.request).reservation = None;
                if !reservation.has(ReservationFlag::NoHoldJobsAfterEnd) {
                    job.hold = Some(Hold::ReservationGone);
                }
            });
        }
        self.remove_reservation(&reservation.name);
    }

    /// `ResvOverRun` becomes the job's own limit, which then outlasts the reservation and a restart.
    fn cut_short(&mut self, job: &Arc<Job>, end: Timestamp) {
        let Some(last_moment) = self.config().reservation_overrun.seconds().map(|overrun| end + overrun) else {
            return;
        };
        if last_moment <= self.now {
            return self.end(job, JobState::Timeout, |job| job.end_reason = Reason::TimeLimit);
        }
        let length = last_moment.since(job.started.unwrap_or(self.now)) - job.suspended;
        let limit = TimeLimit::Minutes(u32::try_from(length.0.div_ceil(60)).unwrap_or(u32::MAX));
        if limit < job.needs.time_limit {
            self.edit(job, |job| Arc::make_mut(&mut job.needs).time_limit = limit);
        }
    }

    pub(crate) fn remove_reservation(&mut self, name: &str) {
        Arc::make_mut(&mut self.reservations).retain(|known| known.name() != name);
        self.effects.push(Effect::Write(Write::DeleteReservation(name.into())));
        self.queue.disturb();
    }

    /// Swaps nodes that a reservation has lost for idle ones. Returns whether any was swapped.
    pub(crate) fn replenish_reservations(&mut self) -> bool {
        let Some(replenished) = self.reservations.iter().find_map(|reserved| self.replenished(reserved)) else {
            return false;
        };
        self.save_reservation(replenished);
        true
    }

    fn replenished(&self, reserved: &Reserved) -> Option<Reservation> {
        use ReservationFlag::{Maint, Replace, SpecNodes, Static};
        if !reserved.is_whole() || [Maint, SpecNodes, Static].into_iter().any(|flag| reserved.has(flag)) {
            return None;
        }
        let gives_away = reserved.has(Replace) && reserved.reservation.is_active(self.now);
        // Not `available`: after a restart every node is silent for a moment.
        let is_lost = |&node: &NodeId| {
            let (record, tenants) = (&self.nodes[node].record, &self.nodes[node].tenants);
            record.down.is_some() || record.drain || record.fail || gives_away && !tenants.is_empty()
        };
        let lost = reserved.nodes.ones().filter(is_lost).collect_vec();
        lost.first()?;
        let partition = self.layout.partition_id(reserved.reservation.partition.as_ref()?)?;
        let is_idle = |&node: &NodeId| {
            self.nodes[node].tenants.iter().all(|tenant| !gives_away && tenant.until <= reserved.reservation.start)
        };
        let mut nodes = reserved.nodes.clone();
        for (lost, spare) in lost.into_iter().zip(self.spare_nodes(reserved, partition).ok()?.ones().filter(is_idle)) {
            nodes.remove(lost);
            nodes.insert(spare);
        }
        let replenished = || Reservation { nodes: self.layout.names(nodes.ones()), ..reserved.reservation.clone() };
        (nodes != reserved.nodes).then(replenished)
    }
}
