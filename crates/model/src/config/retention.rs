//! How long the history is kept.

use jiff::{ToSpan, tz::TimeZone};

use super::value::{Parsed, is_one_of};
use crate::{Seconds, Timestamp};

/// Without an age, records stay for ever.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Retention {
    pub jobs: Option<Age>,
    pub steps: Option<Age>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Age {
    Hours(u32),
    Months(u16),
}

impl Age {
    /// As in `slurmdbd.conf`: `12hours`, `90days`, or months with or without the word.
    pub(super) fn parse(text: &str) -> Parsed<Option<Age>> {
        if is_one_of(text, "none") {
            return Ok(None);
        }
        let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
        let is = |word: &str| word.starts_with(&unit.trim().to_ascii_lowercase());
        match number.parse::<u16>() {
            Ok(count @ 1..) if is("months") => Ok(Some(Age::Months(count))),
            Ok(count @ 1..) if is("days") => Ok(Some(Age::Hours(u32::from(count) * 24))),
            Ok(count @ 1..) if is("hours") => Ok(Some(Age::Hours(count.into()))),
            _ => Err("expected NONE, or an age such as 12months, 90days or 48hours".into()),
        }
    }

    /// What ended before the result is older than this.
    pub fn before(self, now: Timestamp) -> Timestamp {
        let by_calendar = |months: u16| {
            let today = jiff::Timestamp::from_second(now.0).ok()?.to_zoned(TimeZone::UTC);
            Some(Timestamp(today.checked_sub(i32::from(months).months()).ok()?.timestamp().as_second()))
        };
        match self {
            Age::Hours(hours) => now - Seconds(3600).times(hours),
            Age::Months(months) => by_calendar(months).unwrap_or(Timestamp(0)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ages_are_months_unless_they_say_otherwise() {
        let at = |text: &str| Timestamp(text.parse::<jiff::Timestamp>().unwrap().as_second());
        let before = |age| Age::parse(age).unwrap().map(|age| age.before(at("2027-03-31T12:00Z")));
        let expected = ["2027-02-28T12:00Z", "2026-03-31T12:00Z", "2027-03-29T12:00Z", "2027-03-31T07:00Z"];
        assert_eq!(["1", "12Month", "2days", "5HOURS"].map(before), expected.map(|time| Some(at(time))));
        assert_eq!(before("None"), None);
        assert!(["0", "", "1year", "5minutes", "-1", "days", "99999"].iter().all(|age| Age::parse(age).is_err()));
    }
}
