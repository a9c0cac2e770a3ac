//! Points in time, as users type them and as commands print them.

mod period;
mod read;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::sync::LazyLock;

use jiff::Zoned;
use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::tz::TimeZone;

use crate::Timestamp;
pub use period::Period;
pub use read::{DateError, Lean};

const STANDARD: &str = "%Y-%m-%dT%H:%M:%S";
const UNKNOWN: &str = "Unknown";

/// `TimeZone::system` lists the whole zone database first, which takes longer than the rest of a command.
static LOCAL_ZONE: LazyLock<TimeZone> = LazyLock::new(|| {
    let setting = std::env::var("TZ").unwrap_or_else(|_| "/etc/localtime".into());
    let name = setting.trim_start_matches(':');
    let file = std::fs::read(Path::new("/usr/share/zoneinfo").join(name));
    file.map_or_else(|_| TimeZone::posix(name), |data| TimeZone::tzif(name, &data)).unwrap_or(TimeZone::UTC)
});

static CHOSEN_FORMAT: LazyLock<String> = LazyLock::new(|| std::env::var("SLURM_TIME_FORMAT").unwrap_or_default());

/// Reads a local time such as `now+1hour`, `teatime`, `12/31` or `2030-01-02T03:04`.
pub fn parse(text: &str, now: Timestamp, lean: Lean) -> Result<Timestamp, DateError> {
    read::read(text, now, lean, &LOCAL_ZONE)
}

/// In local time, as `SLURM_TIME_FORMAT` asks. Zero and `Timestamp::NEVER` are `Unknown`.
pub fn write(time: Timestamp) -> String {
    let written = match CHOSEN_FORMAT.as_str() {
        "relative" => relative(time, std::time::SystemTime::now().into(), &LOCAL_ZONE),
        format if format.contains('%') => formatted(time, format, &LOCAL_ZONE),
        _ => formatted(time, STANDARD, &LOCAL_ZONE),
    };
    written.unwrap_or_else(|| UNKNOWN.into())
}

/// `2030-01-02T03:04:05` in local time, whatever `SLURM_TIME_FORMAT` says.
pub fn write_standard(time: Timestamp) -> String {
    write_as(time, STANDARD)
}

/// In local time, by a `strftime` format.
pub fn write_as(time: Timestamp, format: &str) -> String {
    formatted(time, format, &LOCAL_ZONE).unwrap_or_else(|| UNKNOWN.into())
}

/// This time of day on each later day, in local time, with the day of the week from Monday as 1.
pub fn days_after(time: Timestamp) -> impl Iterator<Item = (Timestamp, i8)> {
    days_in(time, &LOCAL_ZONE)
}

fn days_in(time: Timestamp, zone: &TimeZone) -> impl Iterator<Item = (Timestamp, i8)> + use<> {
    let first = zoned(time, zone);
    (1..).map_while(move |days: i32| {
        let day = first.as_ref()?.checked_add(jiff::Span::new().try_days(days).ok()?).ok()?;
        Some((Timestamp(day.timestamp().as_second()), day.weekday().to_monday_one_offset()))
    })
}

fn zoned(time: Timestamp, zone: &TimeZone) -> Option<Zoned> {
    Some(jiff::Timestamp::from_second(time.0).ok()?.to_zoned(zone.clone()))
}

fn formatted(time: Timestamp, format: &str, zone: &TimeZone) -> Option<String> {
    let time = zoned(time, zone).filter(|_| time.0 != 0)?;
    let like_c = Config::new().custom(PosixCustom::new()).lenient(true);
    BrokenDownTime::from(&time).to_string_with_config(&like_c, format).ok()
}

fn relative(time: Timestamp, now: Timestamp, zone: &TimeZone) -> Option<String> {
    let format = match (zoned(time, zone)?.date() - zoned(now, zone)?.date()).get_days() {
        -1 => "Ystday %H:%M",
        0 => "%H:%M:%S",
        1 => "Tomorr %H:%M",
        2..=6 => "%a %H:%M",
        -365..=365 => "%-d %b %H:%M",
        _ => "%-d %b %Y",
    };
    formatted(time, format, zone)
}
