//! Lengths, moments and counts as one would say them.

use super::date;
use crate::{Seconds, Timestamp};

/// `45 s`, `12 min`, `2 h 14 min`, `3 d 4 h`.
pub fn length(Seconds(total): Seconds) -> String {
    let both = |large, large_unit, small, small_unit| match small {
        0 => format!("{large} {large_unit}"),
        _ => format!("{large} {large_unit} {small} {small_unit}"),
    };
    match total {
        0..60 => format!("{total} s"),
        60..3600 => format!("{} min", total / 60),
        3600..172_800 => both(total / 3600, "h", total / 60 % 60, "min"),
        _ => both(total / 86_400, "d", total / 3600 % 24, "h"),
    }
}

/// `18:40` for today, `Tue 09:00` within the week ahead, and else with its date.
pub fn moment(time: Timestamp, now: Timestamp) -> String {
    let same = |format| date::write_as(time, format) == date::write_as(now, format);
    let format = match time.0.saturating_sub(now.0) {
        _ if same("%F") => "%H:%M",
        0..518_400 => "%a %H:%M",
        _ if same("%Y") => "%-d %b %H:%M",
        _ => "%-d %b %Y",
    };
    date::write_as(time, format)
}

/// `1 job`, `3 jobs`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// With a capital and a full stop.
pub fn sentence(text: impl ToString) -> String {
    let text = text.to_string();
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).chain(['.']).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_length_has_its_two_largest_units() {
        let said = [0, 59, 60, 3599, 3600, 8040, 129_600, 273_600].map(|total| length(Seconds(total)));
        assert_eq!(said, ["0 s", "59 s", "1 min", "59 min", "1 h", "2 h 14 min", "36 h", "3 d 4 h"]);
    }
}
