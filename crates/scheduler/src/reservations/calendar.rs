//! When a reservation holds what it holds.

use sluice_model::text::date;
use sluice_model::{Reservation, ReservationFlag, Seconds, Timestamp};
use std::iter;

pub(crate) const REPEATS: [ReservationFlag; 5] = {
    use ReservationFlag::{Daily, Hourly, Weekday, Weekend, Weekly};
    [Hourly, Daily, Weekday, Weekend, Weekly]
};

/// How many occurrences are planned around. After them no start is promised.
const FORESEEN: usize = 800;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Window {
    pub start: Timestamp,
    pub end: Timestamp,
}

#[derive(Clone, Debug)]
pub(crate) enum Calendar {
    /// In order of time.
    Fixed(Vec<Window>),
    /// It starts `lead` after the present, whenever that is.
    Floating { lead: Seconds, end: Timestamp },
}

pub(crate) fn repeats(reservation: &Reservation) -> bool {
    REPEATS.iter().any(|&flag| reservation.has(flag))
}

/// Those after the present one.
pub(crate) fn later_occurrences(reservation: &Reservation) -> impl Iterator<Item = Window> {
    let (first, length) = (reservation.start, reservation.end.since(reservation.start));
    let days = date::days_after(first);
    let starts: Box<dyn Iterator<Item = Timestamp>> = match REPEATS.into_iter().find(|&flag| reservation.has(flag)) {
        None => Box::new(iter::empty()),
        Some(ReservationFlag::Hourly) => Box::new((1u64..).map(move |hours| first + Seconds(3600).times(hours))),
        Some(ReservationFlag::Weekly) => Box::new(days.skip(6).step_by(7).map(|(start, _)| start)),
        Some(ReservationFlag::Weekday) => Box::new(days.filter(|&(_, day)| day <= 5).map(|(start, _)| start)),
        Some(ReservationFlag::Weekend) => Box::new(days.filter(|&(_, day)| day > 5).map(|(start, _)| start)),
        Some(_) => Box::new(days.map(|(start, _)| start)),
    };
    starts.map(move |start| Window { start, end: start + length })
}

impl Calendar {
    pub fn of(reservation: &Reservation) -> Calendar {
        let Reservation { start, end, lead, keeps_length, .. } = *reservation;
        if reservation.has(ReservationFlag::TimeFloat) {
            return Calendar::Floating { lead, end: if keeps_length { Timestamp::NEVER } else { end } };
        }
        Calendar::Fixed(
            iter::once(Window { start, end }).chain(later_occurrences(reservation)).take(FORESEEN).collect(),
        )
    }

    /// A floating reservation as it lies at `now`.
    pub fn windows(&self, now: Timestamp) -> impl Iterator<Item = Window> {
        let (fixed, floating) = match *self {
            Calendar::Fixed(ref windows) => (&windows[windows.partition_point(|window| window.end <= now)..], None),
            Calendar::Floating { lead, end } => (&[][..], Some(Window { start: now + lead, end })),
        };
        fixed.iter().copied().chain(floating.filter(|window| window.start < window.end))
    }

    /// The first window that a run from `start` would reach into.
    pub fn first_within(&self, start: Timestamp, length: Seconds) -> Option<Window> {
        self.windows(start).next().filter(|window| window.start < start + length)
    }

    /// If a run from `start` would reach into it: when to try again.
    pub fn closed_until(&self, start: Timestamp, length: Seconds) -> Option<Timestamp> {
        match (self, self.first_within(start, length)) {
            (Calendar::Floating { lead, end }, Some(_)) if *end < Timestamp::NEVER => Some(*end - *lead),
            (Calendar::Fixed(windows), None) if windows.get(FORESEEN - 1).is_some_and(|last| last.end <= start) => {
                Some(Timestamp::NEVER)
            }
            (_, window) => Some(window?.end),
        }
    }

    /// If `start` lies outside its windows: when the next begins.
    pub fn opens_after(&self, start: Timestamp) -> Option<Timestamp> {
        Some(self.windows(start).next().map_or(Timestamp::NEVER, |window| window.start)).filter(|&next| next > start)
    }

    pub fn meets(&self, other: &Calendar, now: Timestamp) -> bool {
        self.windows(now).any(|Window { start, end }| match other {
            Calendar::Fixed(_) => other.first_within(start, end.since(start)).is_some(),
            Calendar::Floating { .. } => other.windows(now).any(|theirs| theirs.start < end && start < theirs.end),
        })
    }
}
