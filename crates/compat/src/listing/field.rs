//! A row in a command's table of fields.

use super::Value;
use crate::failure::Message;

/// What a listing has a line for: jobs, steps or groups of nodes.
pub trait Subject: Sized + 'static {
    type Row<'a>;
    /// What else the command has to know of each field.
    type Tag: Copy;

    const FIELDS: &'static [Field<Self>];
    /// What `%all` stands for.
    const ALL: &'static str;
    /// Whether an unknown letter of `-o`, with the text after it, is printed as it was typed.
    const PRINTS_UNKNOWN: bool = true;

    fn unknown_letter(letter: char) -> Message;
    fn unknown_name(name: &str) -> Message;
}

pub type Getter<S> = for<'r, 'a> fn(&'r <S as Subject>::Row<'a>) -> Value<'r>;

pub struct Field<S: Subject> {
    /// Its name for `-O`.
    pub name: &'static str,
    /// Its letter for `-o` and `-S`.
    pub letter: Option<char>,
    pub header: &'static str,
    pub value: Getter<S>,
    /// What `-S` compares, if it can sort by this field.
    pub sort_key: Option<Getter<S>>,
    /// A right-justified length of time or list of nodes is never cut.
    pub overflows: bool,
    pub tag: S::Tag,
}

impl<S: Subject> Field<S> {
    pub const fn new(tag: S::Tag, name: &'static str, header: &'static str, value: Getter<S>) -> Self {
        Field { name, letter: None, header, value, sort_key: None, overflows: false, tag }
    }

    pub const fn letter(self, letter: char) -> Self {
        Field { letter: Some(letter), ..self }
    }

    /// Sorts by the value that is shown.
    pub const fn sortable(self) -> Self {
        Field { sort_key: Some(self.value), ..self }
    }

    pub const fn sorted_by(self, key: Getter<S>) -> Self {
        Field { sort_key: Some(key), ..self }
    }

    pub const fn overflowing(self) -> Self {
        Field { overflows: true, ..self }
    }

    pub fn with_letter(letter: char) -> Option<&'static Self> {
        S::FIELDS.iter().find(|field| field.letter == Some(letter))
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        S::FIELDS.iter().find(|field| field.name.eq_ignore_ascii_case(name))
    }
}

/// Letters and names that stand in two rows, and letters of `%all` that stand in none.
#[cfg(test)]
pub fn faulty_fields<S: Subject>() -> Vec<String> {
    use itertools::Itertools;
    let letters = S::FIELDS.iter().filter_map(|field| field.letter).duplicates();
    let missing = S::ALL.chars().filter(|&c| c.is_alphabetic() && Field::<S>::with_letter(c).is_none());
    let names = S::FIELDS.iter().map(|field| field.name.to_lowercase()).filter(|name| !name.is_empty()).duplicates();
    letters.chain(missing).map(String::from).chain(names).collect()
}
