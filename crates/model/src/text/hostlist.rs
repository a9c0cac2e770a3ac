//! Lists of host names, such as `rack[1-2]-node[01-16],login`.

use std::cmp::Ordering;

use itertools::Itertools;

use super::{split_digits, whole_number};

/// The most names that one list may stand for.
pub const MAX_HOSTS: usize = 1 << 20;
/// The most bytes in one name.
pub const MAX_NAME_BYTES: usize = 255;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum HostlistError {
    #[error("its brackets do not match")]
    Brackets,
    #[error("{0:?} is not a number or a rising range of numbers")]
    Range(String),
    #[error("it names more than {MAX_HOSTS} hosts")]
    TooMany,
    #[error("a name in it is longer than {MAX_NAME_BYTES} bytes")]
    NameTooLong,
}

/// Numbers that follow one another, padded with zeros to `width`.
#[derive(Clone, Copy)]
struct Run {
    first: u64,
    last: u64,
    width: usize,
}

impl Run {
    fn parse(text: &str) -> Result<Run, HostlistError> {
        let (low, high) = text.split_once('-').unwrap_or((text, text));
        match (whole_number(low.trim()), whole_number(high.trim())) {
            (Some(first), Some(last)) if first <= last => Ok(Run { first, last, width: low.trim().len() }),
            _ => Err(HostlistError::Range(text.into())),
        }
    }

    fn count(self) -> u64 {
        (self.last - self.first).saturating_add(1)
    }

    fn longest(self) -> usize {
        self.width.max(self.last.to_string().len())
    }

    fn pad(self, number: u64) -> String {
        format!("{number:0width$}", width = self.width)
    }

    fn is_continued_by(self, digits: &str) -> bool {
        self.last.checked_add(1).is_some_and(|next| self.pad(next) == digits)
    }

    fn write(self) -> String {
        match self.count() {
            1 => self.pad(self.first),
            _ => format!("{}-{}", self.pad(self.first), self.pad(self.last)),
        }
    }
}

/// One entry of a list: each pair of brackets with the text before it, then the text after the last.
struct Pattern<'a> {
    groups: Vec<(&'a str, Vec<Run>)>,
    tail: &'a str,
}

impl<'a> Pattern<'a> {
    fn parse(text: &'a str) -> Result<Self, HostlistError> {
        let mut pattern = Pattern { groups: Vec::new(), tail: text };
        while let Some((before, rest)) = pattern.tail.split_once('[') {
            let (runs, after) = rest.split_once(']').ok_or(HostlistError::Brackets)?;
            pattern.groups.push((before, runs.split(',').map(Run::parse).try_collect()?));
            pattern.tail = after;
        }
        if pattern.tail.contains(']') || pattern.groups.iter().any(|(before, _)| before.contains(']')) {
            return Err(HostlistError::Brackets);
        }
        let longest = |runs: &[Run]| runs.iter().map(|run| run.longest()).max().unwrap_or(0);
        let length: usize = pattern.groups.iter().map(|(before, runs)| before.len() + longest(runs)).sum();
        if length + pattern.tail.len() > MAX_NAME_BYTES { Err(HostlistError::NameTooLong) } else { Ok(pattern) }
    }

    fn count(&self) -> u64 {
        let total = |runs: &[Run]| runs.iter().map(|run| run.count()).fold(0, u64::saturating_add);
        self.groups.iter().map(|(_, runs)| total(runs)).fold(1, u64::saturating_mul)
    }

    /// In Slurm's order: the last brackets count fastest, then the first, then those between.
    fn names(&self) -> Vec<String> {
        let mut names = vec![String::new()];
        for (index, (before, runs)) in self.groups.iter().enumerate() {
            let numbers = runs.iter().flat_map(|&run| (run.first..=run.last).map(move |number| run.pad(number)));
            let join = |name: &String, number: String| format!("{name}{before}{number}");
            names = if index + 1 == self.groups.len() {
                names.iter().cartesian_product(numbers).map(|(name, number)| join(name, number)).collect()
            } else {
                numbers.cartesian_product(&names).map(|(number, name)| join(name, number)).collect()
            };
        }
        names.iter_mut().for_each(|name| name.push_str(self.tail));
        names
    }
}

/// The entries of a list, unexpanded: it is cut at commas and white space outside brackets.
pub fn entries(list: &str) -> impl Iterator<Item = &str> {
    let mut inside = false;
    let ends_entry = move |character: char| {
        inside = character == '[' || inside && character != ']';
        !inside && (character == ',' || character.is_whitespace())
    };
    list.split(ends_entry).filter(|entry| !entry.is_empty())
}

/// Every name in the list, in its order and with its repetitions.
pub fn expand(list: &str) -> Result<Vec<String>, HostlistError> {
    let patterns: Vec<Pattern> = entries(list).map(Pattern::parse).try_collect()?;
    if patterns.iter().map(Pattern::count).fold(0, u64::saturating_add) > MAX_HOSTS as u64 {
        return Err(HostlistError::TooMany);
    }
    Ok(patterns.iter().flat_map(Pattern::names).collect())
}

/// Writes names as one list, in the order given: `n3,n1,n2` is `n[3,1-2]`.
pub fn fold(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let mut groups: Vec<(String, Vec<Run>)> = Vec::new();
    for name in names {
        let name = name.as_ref();
        let (prefix, digits) = split_number(name);
        let Some(number) = whole_number(digits).filter(|_| name.len() <= MAX_NAME_BYTES) else {
            groups.push((name.into(), Vec::new()));
            continue;
        };
        let single = Run { first: number, last: number, width: digits.len() };
        match groups.last_mut() {
            Some((previous, runs)) if previous == prefix && !runs.is_empty() => match runs.last_mut() {
                Some(run) if run.is_continued_by(digits) => run.last = number,
                _ => runs.push(single),
            },
            _ => groups.push((prefix.into(), vec![single])),
        }
    }
    let write = |(prefix, runs): (String, Vec<Run>)| match runs[..] {
        [] => prefix,
        [run] if run.count() == 1 => prefix + &run.write(),
        _ => format!("{prefix}[{}]", runs.iter().map(|run| run.write()).join(",")),
    };
    groups.into_iter().map(write).join(",")
}

/// As `scontrol show hostlistsorted` writes them: by what precedes the last number, its width, and its value.
pub fn fold_sorted(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    fold(names.into_iter().sorted_by(|left, right| {
        let [left, right] = [left, right].map(|name| split_number(name.as_ref()));
        compare(left.0, right.0).then_with(|| (left.1.len(), left.1).cmp(&(right.1.len(), right.1)))
    }))
}

/// Splits before the trailing digits.
fn split_number(name: &str) -> (&str, &str) {
    name.split_at(name.trim_end_matches(|c: char| c.is_ascii_digit()).len())
}

/// The cluster's order of nodes: by name, with numbers by value, so that `n2` comes before `n10`.
pub fn compare(left: &str, right: &str) -> Ordering {
    sort_key(left).cmp(sort_key(right))
}

/// Each character or number in turn. Padded numbers come before the others, in the order of their digits.
fn sort_key(mut name: &str) -> impl Iterator<Item = (char, usize, &str)> {
    std::iter::from_fn(move || {
        let first = name.chars().next()?;
        let (digits, _) = split_digits(name);
        name = &name[digits.len().max(first.len_utf8())..];
        Some(if matches!(first, '1'..='9') { ('1', digits.len(), digits) } else { (first, 0, digits) })
    })
}
