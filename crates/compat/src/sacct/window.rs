//! The window of time that is searched.

use itertools::Itertools;
use sluice_model::text::date::{self, Lean};
use sluice_model::{HistoryFilter, Seconds, Timestamp};

use crate::failure::Failure;

/// The window's first second, and the first one after it.
pub fn resolve(
    start: Option<Timestamp>,
    end: Option<Timestamp>,
    by_id: bool,
    by_state: bool,
    now: Timestamp,
) -> Result<(Timestamp, Timestamp), Failure> {
    let since = match start {
        Some(start) => start,
        None if by_id => Timestamp(0),
        None if by_state => now,
        None => date::parse("today", now, Lean::Past).map_err(Failure::plain)?,
    };
    let until = end.or(start.filter(|_| by_state)).unwrap_or(now);
    // A moment is a whole second long, and so is the present: a job may come and go within it.
    let until = if until == since || until == now { until + Seconds(1) } else { until };
    if since > until {
        let (since, until) = (date::write(since), date::write(until));
        return Err(Failure::error(format_args!("Start time ({since}) requested is after end time ({until}).")));
    }
    Ok((since, until))
}

/// What `-v` says.
pub fn describe(filter: &HistoryFilter) -> String {
    let moment = |time| if time == Timestamp(0) { "Epoch 0".into() } else { date::write_as(time, "%a %b %e %T %Y") };
    let states = if filter.states.is_empty() { "Eligible".into() } else { filter.states.iter().join(",") };
    format!("Jobs {states} in the time window from {} to {}", moment(filter.since), moment(filter.until))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_defaults_depend_on_what_is_asked_for() {
        let now = Timestamp(1_000_000);
        let window = |start: Option<i64>, end: Option<i64>, by_id, by_state| {
            resolve(start.map(Timestamp), end.map(Timestamp), by_id, by_state, now).ok().map(|(a, b)| (a.0, b.0))
        };
        assert_eq!(window(None, None, true, false), Some((0, 1_000_001)));
        assert_eq!(window(None, None, true, true), Some((0, 1_000_001)));
        assert_eq!(window(None, None, false, true), Some((1_000_000, 1_000_001)));
        assert_eq!(window(Some(5), None, false, true), Some((5, 6)));
        assert_eq!(window(Some(5), None, false, false), Some((5, 1_000_001)));
        assert_eq!(window(Some(5), Some(9), false, true), Some((5, 9)));
        assert_eq!(window(None, Some(9), false, false), None);
    }
}
