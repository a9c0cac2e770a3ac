//! The values of single options, and Slurm's words for a bad one.

use itertools::Itertools;
use sluice_model::text::date::{self, Lean};
use sluice_model::text::{hostlist, memory};
use sluice_model::{EndWarning, MailEvent, Mib, NodeRange, TimeLimit, Timestamp};
use std::fmt::Display;
use std::time::SystemTime;

use super::table::{Key, MISUSE_STATUS};
use crate::failure::Failure;
use crate::{options::Given, signals};

const DEFAULT_WARNING_SECONDS: u16 = 60;
const DEFAULT_NICE: i32 = 100;
const MAX_NICE: u64 = 2_147_483_645;
const TOP_PRIORITY: u32 = u32::MAX - 2;

/// A refused value. Slurm's line does not say where it stands or what would do, so a note adds that.
pub fn misuse(given: &Given<Key>, line: impl Display, expected: impl Display) -> Failure {
    Failure::error(line).status(MISUSE_STATUS).note(format_args!("{}: {expected}", given.citation()))
}

pub fn invalid(given: &Given<Key>, expected: impl Display) -> Failure {
    misuse(given, format_args!("Invalid {} specification", given.name), expected)
}

pub fn count(given: &Given<Key>) -> Result<u32, Failure> {
    positive(given, &given.word(), given.name)
}

/// `what` names the option, or the part of it that `text` is.
pub fn positive(given: &Given<Key>, text: &str, what: &str) -> Result<u32, Failure> {
    let line = match text.parse::<i32>() {
        Ok(number @ 1..) => return Ok(number.unsigned_abs()),
        Err(error) if *error.kind() == std::num::IntErrorKind::PosOverflow => {
            format!("Numeric argument ({text}) too large for {what}.")
        }
        _ => format!("Invalid numeric value \"{text}\" for {what}."),
    };
    Err(misuse(given, line, format_args!("expected a whole number from 1 to {}", i32::MAX)).status(1))
}

pub fn size(given: &Given<Key>) -> Result<Mib, Failure> {
    memory::parse(&given.word()).map_err(|error| invalid(given, error))
}

pub fn time_limit(given: &Given<Key>) -> Result<TimeLimit, Failure> {
    match given.word().parse().map_err(|error| invalid(given, error))? {
        TimeLimit::Minutes(0) => Ok(TimeLimit::Unlimited),
        limit => Ok(limit),
    }
}

pub fn moment(given: &Given<Key>) -> Result<Timestamp, Failure> {
    date::parse(&given.word(), SystemTime::now().into(), Lean::Future).map_err(|error| {
        Failure::plain(error).followed_by(invalid(given, "expected 16:00, tomorrow, now+1hour or 2030-01-02T03:04"))
    })
}

/// One of a few words, in any letter case.
pub fn one_of<T: Copy>(given: &Given<Key>, words: &[(&str, T)]) -> Result<T, Failure> {
    let typed = given.word();
    let found = words.iter().find(|(word, _)| word.eq_ignore_ascii_case(&typed)).map(|&(_, meaning)| meaning);
    let expected = || words.iter().map(|(word, _)| word).filter(|word| !word.is_empty()).join(" or ");
    found.ok_or_else(|| invalid(given, format_args!("expected {}", expected())))
}

pub fn nice(given: &Given<Key>) -> Result<i32, Failure> {
    if given.value.is_none() {
        return Ok(DEFAULT_NICE);
    }
    let number = given.word().parse::<i32>().ok().filter(|nice| u64::from(nice.unsigned_abs()) <= MAX_NICE);
    number.ok_or_else(|| {
        misuse(given, format_args!("Invalid --nice value, out of range (+/- {MAX_NICE})"), "expected a whole number")
    })
}

pub fn priority(given: &Given<Key>) -> Result<u32, Failure> {
    let (word, expected) = (given.word(), "expected a whole number or TOP");
    if word.eq_ignore_ascii_case("top") {
        return Ok(TOP_PRIORITY);
    }
    match word.parse::<i64>().map_err(|_| invalid(given, expected))? {
        ..0 => Err(misuse(given, "Priority must be >= 0", expected)),
        number => u32::try_from(number)
            .ok()
            .filter(|&priority| priority <= TOP_PRIORITY)
            .ok_or_else(|| misuse(given, format_args!("Priority must be < {}", TOP_PRIORITY + 1), expected)),
    }
}

pub fn end_warning(given: &Given<Key>) -> Result<EndWarning, Failure> {
    let word = given.word().to_ascii_uppercase();
    let (scope, rest) = word.split_once(':').unwrap_or(("", &word));
    if matches!(scope, "R" | "BR" | "RB") {
        return Err(Failure::error("--signal=R: is not supported: jobs are never preempted by reservations"));
    }
    let (signal, lead) = match rest.split_once('@') {
        Some((signal, seconds)) => (signal, seconds.parse().ok()),
        None => (rest, Some(DEFAULT_WARNING_SECONDS)),
    };
    match (scope, signals::parse(signal), lead) {
        ("" | "B", Some(signal), Some(lead)) if signal.0 > 0 => {
            Ok(EndWarning { signal, lead_seconds: lead.into(), batch: scope == "B" })
        }
        _ => Err(invalid(given, "expected USR1, USR1@90 or B:USR1@90, with at most 65535 seconds")),
    }
}

/// In the order in which Slurm lists them.
const MAIL_EVENTS: [(&str, MailEvent); 11] = [
    ("ARRAY_TASKS", MailEvent::ArrayTasks),
    ("INVALID_DEPEND", MailEvent::InvalidDependency),
    ("BEGIN", MailEvent::Begin),
    ("END", MailEvent::End),
    ("FAIL", MailEvent::Fail),
    ("REQUEUE", MailEvent::Requeue),
    ("STAGE_OUT", MailEvent::StageOut),
    ("TIME_LIMIT_50", MailEvent::TimeLimit50),
    ("TIME_LIMIT_80", MailEvent::TimeLimit80),
    ("TIME_LIMIT_90", MailEvent::TimeLimit90),
    ("TIME_LIMIT", MailEvent::TimeLimit),
];

/// The events of a `--mail-type` list. Unknown words are passed over, unless there are no others.
pub fn mail_events(list: &str) -> Option<Vec<MailEvent>> {
    let words = list.split(',').map(|word| word.trim().to_ascii_uppercase()).collect_vec();
    let has = |name: &str| words.iter().any(|word| word == name);
    if has("NONE") {
        return Some(Vec::new());
    }
    let wanted =
        MAIL_EVENTS.iter().filter(|&&(name, event)| has(name) || (has("ALL") && MailEvent::ALL.contains(&event)));
    Some(wanted.map(|&(_, event)| event).sorted().collect_vec()).filter(|events| !events.is_empty())
}

pub fn write_mail_events(events: &[MailEvent]) -> String {
    MAIL_EVENTS.iter().filter(|(_, event)| events.contains(event)).map(|(name, _)| name).join(",")
}

/// `2`, `1-4`, `1k`; or `2,4,8` and `1-9:2`, which also give the only counts that will do. An error is Slurm's line.
pub fn node_counts(text: &str) -> Result<(NodeRange, Vec<u32>), String> {
    if !text.contains([',', ':']) {
        return Ok((node_range(text)?, Vec::new()));
    }
    let mut counts = Vec::new();
    for item in text.split(',') {
        let (range, step) = item.split_once(':').unwrap_or((item, "1"));
        let (range, step) = (node_range(range)?, node_count(step)?.max(1));
        if counts.len() + ((range.max - range.min) / step) as usize >= hostlist::MAX_HOSTS {
            return Err(format!("\"{text}\" is not a valid node count"));
        }
        counts.extend((range.min..=range.max).step_by(step as usize));
    }
    let counts = counts.into_iter().sorted().dedup().collect_vec();
    let range = NodeRange { min: counts.first().copied().unwrap_or(0), max: counts.last().copied().unwrap_or(0) };
    let has_gaps = counts.len() <= (range.max - range.min) as usize;
    Ok((range, if has_gaps { counts } else { Vec::new() }))
}

fn node_range(text: &str) -> Result<NodeRange, String> {
    let (min, max) = text.split_once('-').unwrap_or((text, text));
    let (min, max) = (if min.is_empty() && !max.is_empty() { 1 } else { node_count(min)? }, node_count(max)?);
    if max < min {
        return Err(format!("Maximum node count {max} is less than minimum node count {min}"));
    }
    Ok(NodeRange { min, max })
}

fn node_count(text: &str) -> Result<u32, String> {
    let count = sluice_model::text::gres::parse_count(text.trim()).and_then(|count| i32::try_from(count).ok());
    count.map(i32::unsigned_abs).ok_or_else(|| format!("\"{text}\" is not a valid node count"))
}

/// Like `count`, but zero will do.
pub fn whole(given: &Given<Key>, what: &str) -> Result<u32, Failure> {
    if given.word() == "0" { Ok(0) } else { positive(given, &given.word(), what) }
}
