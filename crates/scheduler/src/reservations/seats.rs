//! The seats of a licence that reservations keep for their own jobs.

use sluice_model::{LimitSource, Resource, Seconds, Timestamp};

use super::Reserved;
use crate::Scheduler;
use crate::limits::Cap;
use crate::queue::ClassKey;

#[derive(Clone, Copy, Default)]
pub(crate) struct ReservedSeats {
    pub count: u64,
    /// When the first of those reservations is out of the way.
    pub until: Option<Timestamp>,
}

impl Reserved {
    fn seats(&self, name: &str) -> u64 {
        self.licenses.iter().find(|license| license.name == name).map_or(0, |license| license.count)
    }
}

impl Scheduler {
    /// Those that a run of the class would find reserved for others. None, unless `cap` is a licence's total.
    pub(crate) fn reserved_seats(&self, key: &ClassKey, cap: &Cap, start: Timestamp, length: Seconds) -> ReservedSeats {
        let mut seats = ReservedSeats::default();
        let (LimitSource::Cluster, Resource::License(name)) = (&cap.source, &cap.meter.resource) else { return seats };
        let others = self.reservations.iter().filter(|other| Some(other.name()) != key.reservation.as_ref());
        for other in others.filter(|other| other.seats(name) > 0) {
            let Some(until) = other.calendar.closed_until(start, length) else { continue };
            // What its jobs hold at present is counted as use.
            let holdings = self.ledger.reading(&cap.meter).filter(|_| start <= self.now);
            let is_member = |id| self.job(id).is_some_and(|job| job.request.reservation.as_ref() == Some(other.name()));
            let held = holdings.into_iter().flat_map(|reading| &reading.holdings).filter(|(id, _)| is_member(**id));
            let unused = held.map(|(_, holding)| holding.amount).fold(other.seats(name), u64::saturating_sub);
            seats.count = seats.count.saturating_add(unused);
            seats.until = seats.until.into_iter().chain((until < Timestamp::NEVER).then_some(until)).min();
        }
        seats
    }

    pub(crate) fn seats_reserved_now(&self, name: &str) -> u64 {
        let active = self.reservations.iter().filter(|reserved| reserved.is_active(self.now));
        active.map(|reserved| reserved.seats(name)).fold(0, u64::saturating_add)
    }
}
