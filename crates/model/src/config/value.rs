//! The kinds of value that keys take. An error says what was expected.

use std::fmt::Display;
use std::net::SocketAddr;

use itertools::Itertools;

use crate::text::{gres, hostlist, memory};
use crate::{Mib, Seconds, TimeLimit};

pub type Parsed<T> = Result<T, String>;

/// Whether `text` is one of `words`, which spaces separate, in any letter case.
pub fn is_one_of(text: &str, words: &str) -> bool {
    words.split_whitespace().any(|word| word.eq_ignore_ascii_case(text))
}

pub fn choice<T: Copy>(text: &str, choices: &[(&str, T)]) -> Parsed<T> {
    let chosen = choices.iter().find(|(words, _)| is_one_of(text, words)).map(|(_, value)| *value);
    let usual_spellings = || choices.iter().filter_map(|(words, _)| words.split(' ').next()).join(", ");
    chosen.ok_or_else(|| format!("expected one of {}", usual_spellings()))
}

pub fn flag(text: &str) -> Parsed<bool> {
    choice(text, &[("YES true up 1", true), ("NO false down 0", false)])
}

pub fn number<T: TryFrom<u64>>(text: &str) -> Parsed<T> {
    let number = gres::parse_count(text).ok_or("expected a whole number")?;
    T::try_from(number).map_err(|_| "the number is too large".into())
}

pub fn within(text: &str, least: u32, most: u32) -> Parsed<u32> {
    let number = number(text).ok().filter(|number| (least..=most).contains(number));
    number.ok_or_else(|| format!("expected a whole number from {least} to {most}"))
}

fn is_unlimited(text: &str) -> bool {
    is_one_of(text, "UNLIMITED INFINITE -1")
}

/// A number, or none for `UNLIMITED`.
pub fn limit(text: &str) -> Parsed<Option<u32>> {
    if is_unlimited(text) { Ok(None) } else { number(text).map(Some) }
}

pub fn seconds(text: &str) -> Parsed<Seconds> {
    number(text).map(Seconds)
}

pub fn minutes(text: &str) -> Parsed<TimeLimit> {
    Ok(limit(text)?.map_or(TimeLimit::Unlimited, TimeLimit::Minutes))
}

pub fn time_limit(text: &str) -> Parsed<TimeLimit> {
    explained(text.parse())
}

pub fn megabytes(text: &str) -> Parsed<Mib> {
    explained(memory::parse(text))
}

/// Megabytes, or none for zero and `UNLIMITED`.
pub fn memory_limit(text: &str) -> Parsed<Option<Mib>> {
    if is_unlimited(text) { Ok(None) } else { Ok(Some(megabytes(text)?).filter(|amount| amount.0 > 0)) }
}

pub fn percent(text: &str) -> Parsed<f64> {
    let number = text.trim_end_matches('%').parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0);
    number.ok_or_else(|| "expected a percentage".into())
}

pub fn items(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(str::trim).filter(|item| !item.is_empty())
}

pub fn list(text: &str) -> Vec<String> {
    items(text).unique().map(String::from).collect()
}

pub fn hosts(text: &str) -> Parsed<Vec<String>> {
    if text.contains('=') {
        return Err("expected a list of names, not further keys".into());
    }
    explained(hostlist::expand(text))
}

/// `1,4-6`, with or without brackets.
pub fn numbers(text: &str) -> Parsed<Vec<u32>> {
    hosts(&format!("[{}]", text.trim_matches(['[', ']'])))?.iter().map(|item| number(item)).collect()
}

pub fn socket_address(text: &str) -> Parsed<SocketAddr> {
    let address = text.parse().ok().filter(|address: &SocketAddr| address.port() > 0);
    address.ok_or_else(|| "expected an IP address and a port, such as 127.0.0.1:9817 or [::]:9817".into())
}

pub fn explained<T>(result: Result<T, impl Display>) -> Parsed<T> {
    result.map_err(|error| error.to_string())
}

/// A number, or none for zero.
pub fn count_if_any(text: &str) -> Parsed<Option<u32>> {
    Ok(limit(text)?.filter(|count| *count > 0))
}
