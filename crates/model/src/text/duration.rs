//! Lengths of time: `90`, `1:30:00`, `2-12`.

use std::str::FromStr;

use super::whole_number;
use crate::{Seconds, TimeLimit};

pub const UNLIMITED: &str = "UNLIMITED";

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected minutes, minutes:seconds, hours:minutes:seconds, days-hours[:minutes[:seconds]] or UNLIMITED")]
pub struct DurationError;

/// A finite length, to the second.
pub fn parse_seconds(text: &str) -> Result<Seconds, DurationError> {
    const DAY: u64 = 24 * 3600;
    let units: &[u64] = match (text.split_once('-'), text.matches(':').count()) {
        (None, 0 | 1) => &[60, 1],
        (None, 2) => &[3600, 60, 1],
        (Some((days, clock)), 0..=2) if !days.contains(':') && !clock.contains('-') => &[DAY, 3600, 60, 1],
        _ => return Err(DurationError),
    };
    let text = text.strip_suffix('-').unwrap_or(text);
    let add = |total: u64, (field, unit): (&str, &u64)| total.checked_add(whole_number(field)?.checked_mul(*unit)?);
    text.split(['-', ':']).zip(units).try_fold(0, add).map(Seconds).ok_or(DurationError)
}

/// Seconds round up to a minute. Zero stays zero: what that means is up to the option.
impl FromStr for TimeLimit {
    type Err = DurationError;

    fn from_str(text: &str) -> Result<Self, DurationError> {
        if ["-1", "INFINITE", UNLIMITED].iter().any(|word| word.eq_ignore_ascii_case(text)) {
            return Ok(TimeLimit::Unlimited);
        }
        let minutes = parse_seconds(text)?.0.div_ceil(60);
        minutes.try_into().map(TimeLimit::Minutes).map_err(|_| DurationError)
    }
}

/// As squeue and sinfo write it: `3:00`, `1:30:00`, `2-01:30:00`.
pub fn short(length: Seconds) -> String {
    match fields(length) {
        [0, 0, minutes, seconds] => format!("{minutes}:{seconds:02}"),
        [0, hours, minutes, seconds] => format!("{hours}:{minutes:02}:{seconds:02}"),
        _ => long(length),
    }
}

/// As scontrol and sacct write it: `00:03:00`, `2-01:30:00`.
pub fn long(length: Seconds) -> String {
    match fields(length) {
        [0, hours, minutes, seconds] => format!("{hours:02}:{minutes:02}:{seconds:02}"),
        [days, hours, minutes, seconds] => format!("{days}-{hours:02}:{minutes:02}:{seconds:02}"),
    }
}

pub fn long_limit(limit: TimeLimit) -> String {
    limit.seconds().map_or_else(|| UNLIMITED.into(), long)
}

fn fields(Seconds(total): Seconds) -> [u64; 4] {
    [total / 86_400, total / 3600 % 24, total / 60 % 60, total % 60]
}
