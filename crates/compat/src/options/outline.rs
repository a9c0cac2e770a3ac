//! A table as its manual page and shell completions need it, without the command's own keys.

use super::{Effect, Table, Takes};

pub struct Outline {
    pub command: &'static str,
    pub about: &'static str,
    pub operands: &'static str,
    pub sections: Vec<(&'static str, Vec<Entry>)>,
    pub epilogue: &'static str,
}

pub struct Entry {
    pub spelling: &'static str,
    /// With their dashes.
    pub names: Vec<&'static str>,
    /// What it does, in the words of `--help`.
    pub description: String,
    pub needs_value: bool,
    pub is_supported: bool,
}

impl<K: Copy> Table<K> {
    pub fn outline(&self) -> Outline {
        let entry = |row: &super::Opt<K>| Entry {
            spelling: row.spelling,
            names: row.names().collect(),
            description: row.description(),
            needs_value: row.takes() == Takes::Value,
            is_supported: !matches!(row.effect, Effect::Warned | Effect::Refused),
        };
        let sections = self.sections.iter().map(|(heading, rows)| (*heading, rows.iter().map(entry).collect()));
        let Table { command, about, operands, epilogue, .. } = *self;
        Outline { command, about, operands, sections: sections.collect(), epilogue }
    }
}
