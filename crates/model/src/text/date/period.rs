//! The periods of the calendar.

use jiff::tz::TimeZone;
use jiff::{ToSpan, civil::Weekday};

use super::{LOCAL_ZONE, zoned};
use crate::Timestamp;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Period {
    Day,
    /// From Sunday.
    Week,
    Month,
    Quarter,
    Year,
}

impl Period {
    /// The first local midnight after `time` at which such a period begins.
    pub fn next_after(self, time: Timestamp) -> Timestamp {
        self.next_in(time, &LOCAL_ZONE).unwrap_or(Timestamp::NEVER)
    }

    fn next_in(self, time: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
        let today = zoned(time, zone)?.date();
        let months = |length: i8| today.first_of_month().checked_add((length - (today.month() - 1) % length).months());
        let day = match self {
            Period::Day => today.tomorrow(),
            Period::Week => today.nth_weekday(1, Weekday::Sunday),
            Period::Month => months(1),
            Period::Quarter => months(3),
            Period::Year => months(12),
        };
        Some(Timestamp(day.ok()?.to_zoned(zone.clone()).ok()?.timestamp().as_second()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn periods_begin_at_local_midnight() {
        let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let sunday = Timestamp("2027-02-07T00:00+01".parse::<jiff::Timestamp>().unwrap().as_second());
        let next = |period: Period| super::super::formatted(period.next_in(sunday, &zone)?, "%F %H", &zone);
        assert_eq!(
            [Period::Day, Period::Week, Period::Month, Period::Quarter, Period::Year].map(|each| next(each).unwrap()),
            ["2027-02-08 00", "2027-02-14 00", "2027-03-01 00", "2027-04-01 00", "2028-01-01 00"]
        );
    }
}
