//! Reads a date, a time of day, or both, in any order.

use jiff::ToSpan;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::TimeZone;

use crate::Timestamp;
use crate::text::split_digits;

/// Which way to look when the day or the year is left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lean {
    /// The next such time, as for `--begin`.
    Future,
    /// Today, or the last such month, as for sacct.
    Past,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("Invalid time specification (pos={position}): {text}")]
pub struct DateError {
    pub position: usize,
    pub text: String,
}

const NAMED_HOURS: [(&str, i8); 5] = [("midnight", 0), ("elevenses", 11), ("noon", 12), ("fika", 15), ("teatime", 16)];
const UNITS: [(&str, i64); 5] = [("second", 1), ("minute", 60), ("hour", 3600), ("day", 86_400), ("week", 604_800)];

#[derive(Clone, Copy)]
struct Day {
    year: Option<i16>,
    month: i8,
    day: i8,
}

impl From<Date> for Day {
    fn from(date: Date) -> Day {
        Day { year: Some(date.year()), month: date.month(), day: date.day() }
    }
}

impl Day {
    /// A day past the month's end falls in the next month.
    fn in_year(self, year: i16) -> Option<Date> {
        Date::new(year, self.month, 1).ok()?.checked_add((self.day - 1).days()).ok()
    }
}

/// Stops where the text stops making sense, so that `rest` tells the position.
struct Reader<'a> {
    rest: &'a str,
    now: Timestamp,
    zone: &'a TimeZone,
    day: Option<Day>,
    time: Option<Time>,
    /// Set by `now` until something overrides a part of it, since a local time can be ambiguous.
    instant: Option<Timestamp>,
}

pub fn read(text: &str, now: Timestamp, lean: Lean, zone: &TimeZone) -> Result<Timestamp, DateError> {
    let mut reader = Reader { rest: text, now, zone, day: None, time: None, instant: None };
    let time = reader.items().and_then(|()| reader.instant.or_else(|| reader.resolve(lean)));
    time.ok_or_else(|| DateError { position: text.len() - reader.rest.len(), text: text.into() })
}

impl Reader<'_> {
    fn items(&mut self) -> Option<()> {
        if self.word("uts") {
            self.instant = Some(Timestamp(self.number(1..=18, 0..=i64::MAX)?));
            return self.rest.is_empty().then_some(());
        }
        loop {
            self.rest = self.rest.trim_start_matches([' ', '\t', '-', 'T']);
            if self.rest.is_empty() {
                return Some(());
            }
            self.item()?;
        }
    }

    fn item(&mut self) -> Option<()> {
        self.instant = None;
        if self.word("today") {
            self.day = Some(self.local(self.now)?.date().into());
        } else if self.word("tomorrow") {
            self.day = Some(self.local(self.now)?.date().tomorrow().ok()?.into());
        } else if let Some((_, hour)) = NAMED_HOURS.into_iter().find(|(name, _)| self.word(name)) {
            self.time = Time::new(hour, 0, 0, 0).ok();
        } else if self.word("now") {
            let instant = Timestamp(self.now.0.checked_add(self.offset()?)?);
            let local = self.local(instant)?;
            (self.day, self.time, self.instant) = (Some(local.date().into()), Some(local.time()), Some(instant));
        } else {
            match split_digits(self.rest) {
                (digits, after) if digits.len() <= 2 && after.starts_with(':') => self.time = Some(self.clock()?),
                _ if matches!(self.rest.as_bytes(), [_, _, _, _, b'-', _, _, b'-', ..]) => {
                    self.day = Some(self.iso_day()?)
                }
                _ => self.day = Some(self.american_day()?),
            }
        }
        Some(())
    }

    /// What follows `now`, in seconds.
    fn offset(&mut self) -> Option<i64> {
        self.rest = self.rest.trim_start();
        let Some(unsigned) = self.rest.strip_prefix(['+', '-']) else {
            return self.rest.is_empty().then_some(0);
        };
        let sign = if self.rest.starts_with('-') { -1 } else { 1 };
        let (digits, after) = split_digits(unsigned.trim_start());
        let count: i64 = digits.parse().ok()?;
        let after = after.trim_start();
        let before_unit = self.rest.get(self.rest.len() - after.len() - 1..)?;
        self.rest = after;
        if self.rest.is_empty() {
            return Some(sign * count);
        }
        let Some((_, seconds)) = UNITS.into_iter().find(|(unit, _)| self.word(unit)) else {
            self.rest = before_unit;
            return None;
        };
        self.word("s");
        count.checked_mul(sign * seconds)
    }

    fn clock(&mut self) -> Option<Time> {
        let hour = self.number(1..=2, 0..=23)?;
        self.word(":").then_some(())?;
        let minute = self.number(2..=2, 0..=59)?;
        let second = if self.word(":") { self.number(2..=2, 0..=59)? } else { 0 };
        self.rest = self.rest.trim_start();
        let half = [("am", 0), ("pm", 12)].into_iter().find(|(half, _)| hour <= 12 && self.word(half));
        let hour = half.map_or(hour, |(_, start)| hour % 12 + start);
        Time::new(hour, minute, second, 0).ok()
    }

    fn iso_day(&mut self) -> Option<Day> {
        let year = self.number(4..=4, 1900..=9998)?;
        self.word("-").then_some(())?;
        let month = self.number(1..=2, 1..=12)?;
        self.word("-").then_some(())?;
        Some(Day { year: Some(year), month, day: self.number(1..=2, 1..=31)? })
    }

    /// `MMDD[YY]`, with or without `/` or `.` between the parts.
    fn american_day(&mut self) -> Option<Day> {
        let month = self.number(1..=2, 1..=12)?;
        self.rest = self.rest.strip_prefix(['/', '.']).unwrap_or(self.rest);
        let day = self.number(1..=2, 1..=31)?;
        self.rest = self.rest.strip_prefix(['/', '.']).unwrap_or(self.rest);
        let has_year = self.rest.starts_with(|c: char| c.is_ascii_digit());
        let year = if has_year { Some(2000 + self.number::<i16>(2..=2, 0..=99)?) } else { None };
        Some(Day { year, month, day })
    }

    fn word(&mut self, word: &str) -> bool {
        let found = self.rest.split_at_checked(word.len()).filter(|(start, _)| start.eq_ignore_ascii_case(word));
        found.inspect(|(_, rest)| self.rest = rest).is_some()
    }

    fn number<T>(&mut self, digits: std::ops::RangeInclusive<usize>, values: std::ops::RangeInclusive<T>) -> Option<T>
    where
        T: std::str::FromStr + PartialOrd,
    {
        let (number, rest) = self.rest.split_at(split_digits(self.rest).0.len().min(*digits.end()));
        let value = number.parse().ok().filter(|value| values.contains(value))?;
        self.rest = rest;
        digits.contains(&number.len()).then_some(value)
    }

    fn local(&self, time: Timestamp) -> Option<DateTime> {
        Some(super::zoned(time, self.zone)?.datetime())
    }

    fn resolve(&self, lean: Lean) -> Option<Timestamp> {
        let now = self.local(self.now)?;
        let time = self.time.unwrap_or(Time::midnight());
        let date = match (self.day, lean) {
            (None, _) if self.time.is_none() => return None,
            (None, Lean::Future) if time <= now.time() => now.date().tomorrow().ok()?,
            (None, _) => now.date(),
            (Some(day @ Day { year: Some(year), .. }), _) => day.in_year(year)?,
            (Some(day), Lean::Past) => day.in_year(now.year() - i16::from(day.month > now.month()))?,
            (Some(day), Lean::Future) => {
                let has_passed = day.in_year(now.year())?.to_datetime(time) <= now;
                day.in_year(now.year() + i16::from(has_passed))?
            }
        };
        Some(Timestamp(self.zone.to_timestamp(date.to_datetime(time)).ok()?.as_second()))
    }
}
