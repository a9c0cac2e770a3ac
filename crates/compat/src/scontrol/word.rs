//! Keywords that may be shortened, and `Key=Value` words.

use sluice_model::text::date::{self, Lean};
use sluice_model::{ListEdit, TimeLimit, Timestamp};

use crate::failure::Failure;

/// A keyword's full spelling, the fewest letters that stand for it, and its meaning.
pub type Keyword<T> = (&'static str, usize, T);

pub fn abbreviates(typed: &str, full: &str, shortest: usize) -> bool {
    typed.len() >= shortest && full.get(..typed.len()).is_some_and(|start| start.eq_ignore_ascii_case(typed))
}

/// The first keyword that `typed` may stand for, with its full spelling.
pub fn look_up<T: Copy>(table: &[Keyword<T>], typed: &str) -> Option<(&'static str, T)> {
    let found = table.iter().find(|(full, shortest, _)| abbreviates(typed, full, *shortest));
    found.map(|&(full, _, meaning)| (full, meaning))
}

/// Keywords that an earlier row captures even when they are spelled out.
#[cfg(test)]
pub fn shadowed<T: Copy>(table: &[Keyword<T>]) -> Vec<&'static str> {
    let is_shadowed = |full: &&str| look_up(table, full).is_none_or(|(found, _)| found != *full);
    table.iter().map(|row| row.0).filter(is_shadowed).collect()
}

/// `Key=Value`, `Key+=Value` or `Key-=Value`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Assignment<'a> {
    /// All of it, for messages.
    pub word: &'a str,
    pub key: &'a str,
    pub edit: ListEdit,
    pub value: &'a str,
}

impl<'a> Assignment<'a> {
    pub fn parse(word: &'a str) -> Option<Self> {
        let (key, value) = word.split_once('=')?;
        let (key, edit) = match (key.strip_suffix('+'), key.strip_suffix('-')) {
            (Some(key), _) => (key, ListEdit::Add),
            (_, Some(key)) => (key, ListEdit::Remove),
            _ => (key, ListEdit::Set),
        };
        Some(Assignment { word, key, edit, value })
    }

    /// For nodes and partitions, which take nothing else.
    pub fn require(word: &'a str) -> Result<Self, Failure> {
        Self::parse(word).ok_or_else(|| Failure::error(format_args!("Invalid input: {word}  Request aborted")))
    }

    /// Refuses `+=` and `-=`.
    pub fn require_plain(&self, name: &str) -> Result<(), Failure> {
        match self.edit {
            ListEdit::Set => Ok(()),
            _ => Err(Failure::error(format_args!("Invalid syntax, {name} can not be added/subtracted from."))),
        }
    }

    /// The edits in `Nodes=+a,-b[1-2]`, or the one edit of the whole list.
    pub fn node_edits(&self) -> Vec<(ListEdit, &'a str)> {
        if self.edit != ListEdit::Set || !self.value.starts_with(['+', '-']) {
            return vec![(self.edit, self.value)];
        }
        let mut edit = ListEdit::Add;
        let entries = sluice_model::text::hostlist::entries(self.value).map(|entry| {
            let (sign, list) = signed(entry);
            edit = sign.unwrap_or(edit);
            (edit, list)
        });
        entries.collect()
    }
}

/// Takes a leading `+` or `-` off.
pub fn signed(text: &str) -> (Option<ListEdit>, &str) {
    match (text.strip_prefix('+'), text.strip_prefix('-')) {
        (Some(rest), _) => (Some(ListEdit::Add), rest),
        (_, Some(rest)) => (Some(ListEdit::Remove), rest),
        _ => (None, text),
    }
}

/// The change that `+=` or `-=` asks of a length.
pub fn minutes_by(edit: ListEdit, length: TimeLimit) -> Option<i32> {
    let TimeLimit::Minutes(minutes) = length else { return None };
    i32::try_from(minutes).ok().map(|minutes| if edit == ListEdit::Remove { -minutes } else { minutes })
}

pub fn yes_or_no(text: &str) -> Option<bool> {
    look_up(&[("YES", 1, true), ("NO", 1, false)], text).map(|(_, answer)| answer)
}

pub fn comma_list(text: &str) -> Vec<String> {
    text.split(',').map(str::trim).filter(|name| !name.is_empty()).map(String::from).collect()
}

pub fn invalid_value(name: &str, value: &str) -> Failure {
    Failure::error(format_args!("Invalid {name} value: {value}"))
}

pub fn unknown_key(word: &str) -> Failure {
    Failure::plain(format_args!("Update of this parameter is not supported: {word}\nRequest aborted"))
}

pub fn time(text: &str) -> Result<Timestamp, Failure> {
    date::parse(text, super::now(), Lean::Future).map_err(Failure::plain)
}

/// A count that may end in `k` or `m`.
pub fn node_count(text: &str) -> Result<u32, Failure> {
    let count = sluice_model::text::gres::parse_count(text).and_then(|count| count.try_into().ok());
    count.ok_or_else(|| Failure::error(format_args!("\"{text}\" is not a valid node count")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn a_keyword_needs_its_fewest_letters_and_no_more_than_it_has() {
        let table = [("TimeLimit", 5, 'l'), ("TimeMin", 5, 'm')];
        let found = ["timel", "TIMEMIN", "time", "timelimits", "", "timé"].map(|typed| look_up(&table, typed));
        assert_eq!(found, [Some(("TimeLimit", 'l')), Some(("TimeMin", 'm')), None, None, None, None]);
    }

    #[test]
    fn a_sign_in_a_node_list_lasts_until_the_next() {
        let edits = Assignment::parse("nodes=+a,b,-c[1,2]").unwrap().node_edits();
        assert_eq!(edits, [(ListEdit::Add, "a"), (ListEdit::Add, "b"), (ListEdit::Remove, "c[1,2]")]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]
        #[test]
        fn the_value_is_all_after_the_first_equals_sign(key in "[a-zé]{1,8}", sign in "[+-]?", value in ".*") {
            let word = format!("{key}{sign}={value}");
            let parsed = Assignment::parse(&word).unwrap();
            prop_assert_eq!((parsed.key, parsed.value, parsed.edit == ListEdit::Set), (&*key, &*value, sign.is_empty()));
        }
    }
}
