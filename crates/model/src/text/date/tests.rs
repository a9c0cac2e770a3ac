//! The fixed answers for `Lean::Future` are those of Slurm 24.11.

use proptest::prelude::*;

use super::*;
use crate::text::tests::seeded;

/// Friday, 2026-12-25T13:13:40 in UTC.
const NOW: Timestamp = Timestamp(1_798_204_420);

fn answer(text: &str, lean: Lean, zone: &TimeZone) -> Result<String, usize> {
    let time = read::read(text, NOW, lean, zone).map_err(|error| error.position)?;
    Ok(formatted(time, STANDARD, zone).unwrap())
}

#[test]
fn a_begin_time_is_the_next_such_time() {
    for (text, time) in [
        ("now+1hour", "2026-12-25T14:13:40"),
        ("now + 5", "2026-12-25T13:13:45"),
        ("now+1weeks", "2027-01-01T13:13:40"),
        ("tomorrow", "2026-12-26T00:00:00"),
        ("NOON", "2026-12-26T12:00:00"),
        ("teatime", "2026-12-25T16:00:00"),
        ("1:00 PM", "2026-12-26T13:00:00"),
        ("12:30AM", "2026-12-26T00:30:00"),
        ("123130", "2030-12-31T00:00:00"),
        ("1/2", "2027-01-02T00:00:00"),
        ("01.02.30", "2030-01-02T00:00:00"),
        ("02/31", "2027-03-03T00:00:00"),
        ("12/25", "2027-12-25T00:00:00"),
        ("12/25-23:00", "2026-12-25T23:00:00"),
        ("10:00tomorrow", "2026-12-26T10:00:00"),
        ("2030-01-02T03:04", "2030-01-02T03:04:00"),
        ("2030-01-02 03:04:05", "2030-01-02T03:04:05"),
        ("uts1900000000", "2030-03-17T17:46:40"),
    ] {
        assert_eq!(answer(text, Lean::Future, &TimeZone::UTC), Ok(time.into()), "{text}");
    }
}

#[test]
fn history_looks_back() {
    for (text, time) in
        [("noon", "2026-12-25T12:00:00"), ("1/2", "2026-01-02T00:00:00"), ("now-1day", "2026-12-24T13:13:40")]
    {
        assert_eq!(answer(text, Lean::Past, &TimeZone::UTC), Ok(time.into()), "{text}");
    }
}

#[test]
fn an_error_says_where() {
    for (text, position) in [
        ("someday", 0),
        ("now+5min", 4),
        ("now+10min", 5),
        ("now+1hourx", 9),
        ("now+", 3),
        ("nowx", 3),
        ("1:5", 3),
        ("13:00PM", 5),
        ("24:00", 0),
        ("10:00:60", 6),
        ("123:00", 3),
        ("5", 1),
        ("12/32", 3),
        ("12/31/2030", 8),
        ("2030-1-2", 0),
        ("2030-13-01", 5),
        ("2030-01-02T03", 13),
        ("2030-01-02T03:04:05Z", 19),
    ] {
        assert_eq!(answer(text, Lean::Future, &TimeZone::UTC), Err(position), "{text}");
    }
}

#[test]
fn days_begin_in_the_local_zone() {
    let auckland = TimeZone::posix("NZST-12NZDT,M9.5.0,M4.1.0/3").unwrap();
    assert_eq!(answer("now", Lean::Future, &auckland), Ok("2026-12-26T02:13:40".into()));
    assert_eq!(read::read("today", NOW, Lean::Past, &auckland), Ok(Timestamp(NOW.0 - (2 * 60 + 13) * 60 - 40)));
}

#[test]
fn relative_times_are_shorter_the_nearer_they_are() {
    let forms = [
        (-1, "Ystday 13:13"),
        (0, "13:13:40"),
        (1, "Tomorr 13:13"),
        (3, "Mon 13:13"),
        (9, "3 Jan 13:13"),
        (400, "29 Jan 2028"),
    ];
    for (days, text) in forms {
        assert_eq!(relative(Timestamp(NOW.0 + days * 86_400), NOW, &TimeZone::UTC).unwrap(), text);
    }
}

#[test]
fn a_time_that_is_not_set_is_unknown() {
    assert_eq!([write_standard(Timestamp(0)), write_standard(Timestamp::NEVER)], [UNKNOWN; 2]);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn written_times_read_back(seconds in 1..100_000_000_000_i64) {
        let text = formatted(Timestamp(seconds), STANDARD, &TimeZone::UTC).unwrap();
        prop_assert_eq!(read::read(&text, NOW, Lean::Future, &TimeZone::UTC), Ok(Timestamp(seconds)));
    }

    #[test]
    fn an_error_lies_within_the_text(text in "(now|uts|weeks|pm|9{18}|[0-3]{1,2}|[T:/é+ -]){0,7}") {
        if let Err(error) = read::read(&text, NOW, Lean::Future, &TimeZone::UTC) {
            prop_assert!(text.is_char_boundary(error.position));
        }
    }
}

#[test]
fn a_time_of_day_holds_when_the_clocks_change() {
    let zone = jiff::tz::TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
    let saturday_noon = Timestamp(1_806_145_200);
    let hours = |(time, weekday): (Timestamp, i8)| (time.since(saturday_noon).0 / 3600, weekday);
    assert_eq!(super::days_in(saturday_noon, &zone).map(hours).take(2).collect::<Vec<_>>(), [(23, 7), (47, 1)]);
}
