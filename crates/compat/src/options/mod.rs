//! One table for each command drives its command line, its environment variables, `#SBATCH` lines, `--help`,
//! its manual page and its completions.

mod help;
mod outline;
mod parse;
#[cfg(test)]
mod tests;

use bstr::{BString, ByteSlice};
use sluice_model::Origin;

pub use help::VERSION_LINE;
pub use outline::{Entry, Outline};
pub use parse::DASHES;

/// A command's options. `K` is the command's own enum of what can be set.
pub struct Table<K: 'static> {
    pub command: &'static str,
    /// One sentence on what the command does.
    pub about: &'static str,
    /// What follows the options, as `--help` shows it.
    pub operands: &'static str,
    pub order: Order,
    /// The exit status for an option that cannot be read.
    pub misuse_status: u8,
    /// Whether that complaint ends in `Try "squeue --help" for more information`.
    pub points_to_help: bool,
    /// Headings and their rows. Commands may share a section.
    pub sections: &'static [(&'static str, &'static [Opt<K>])],
    /// Ends `--help`.
    pub epilogue: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Options may stand anywhere among the operands.
    Mixed,
    /// The first operand ends the options.
    OptionsFirst,
}

/// A row of a table.
#[derive(Clone, Copy, Debug)]
pub struct Opt<K> {
    /// All its names, and on the last of them its value: `-H, --hold`, `-t, --time=TIME`, `--nice[=N]` or
    /// `-M, --clusters, --cluster=NAMES`. A value in brackets is optional, and has to be attached.
    pub spelling: &'static str,
    pub effect: Effect<K>,
    /// What it does; or why it is not needed or not supported.
    pub help: &'static str,
    /// Environment variables that set it. The last that is present wins.
    pub variables: &'static [&'static str],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect<K> {
    Honoured(K),
    /// It has no meaning here, and is accepted without a word.
    NotNeeded,
    /// Unsupported, but the result is right without it.
    Warned,
    /// Unsupported, and leaving it out would change the result.
    Refused,
    Help,
    Usage,
    Version,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Takes {
    Nothing,
    Value,
    AttachedValue,
}

impl<K: Copy> Opt<K> {
    pub const HELP: Self = Self::row(Effect::Help, "--help", "show this help");
    pub const USAGE: Self = Self::row(Effect::Usage, "--usage", "list the options briefly");
    pub const VERSION: Self = Self::row(Effect::Version, "-V, --version", "show the version");
    pub const JSON: Self = Self::refused("--json[=PARSER]", "there is no JSON output yet");
    pub const YAML: Self = Self::refused("--yaml[=PARSER]", "there is no YAML output yet");

    const fn row(effect: Effect<K>, spelling: &'static str, help: &'static str) -> Self {
        Opt { spelling, effect, help, variables: &[] }
    }

    pub const fn new(key: K, spelling: &'static str, help: &'static str) -> Self {
        Self::row(Effect::Honoured(key), spelling, help)
    }

    pub const fn not_needed(spelling: &'static str, why: &'static str) -> Self {
        Self::row(Effect::NotNeeded, spelling, why)
    }

    pub const fn warned(spelling: &'static str, why: &'static str) -> Self {
        Self::row(Effect::Warned, spelling, why)
    }

    pub const fn refused(spelling: &'static str, why: &'static str) -> Self {
        Self::row(Effect::Refused, spelling, why)
    }

    pub const fn env(self, variables: &'static [&'static str]) -> Self {
        Opt { variables, ..self }
    }

    /// The same row under other names: `Opt::HELP.spelled("-h, --help")`.
    pub const fn spelled(self, spelling: &'static str) -> Self {
        Opt { spelling, ..self }
    }

    /// With their dashes.
    fn names(&self) -> impl Iterator<Item = &'static str> + use<K> {
        let end = self.spelling.bytes().position(|byte| matches!(byte, b'=' | b'[')).unwrap_or(self.spelling.len());
        self.spelling[..end].split(',').map(str::trim_ascii_start)
    }

    /// The name that messages use: its first long one.
    pub fn name(&self) -> &'static str {
        self.names().find(|name| name.starts_with("--")).or_else(|| self.names().next()).unwrap_or_default()
    }

    fn takes(&self) -> Takes {
        match self.spelling.chars().find(|c| matches!(c, '=' | '[')) {
            None => Takes::Nothing,
            Some('=') => Takes::Value,
            Some(_) => Takes::AttachedValue,
        }
    }
}

impl<K: Copy> Table<K> {
    pub fn rows(&self) -> impl Iterator<Item = &'static Opt<K>> + use<K> {
        self.sections.iter().flat_map(|(_, rows)| *rows)
    }

    /// Names that stand in two rows or are not spelled as options. Each command's tests assert that there are none.
    pub fn faulty_names(&self) -> Vec<&'static str> {
        use itertools::Itertools;
        let names = || self.rows().flat_map(Opt::names);
        let is_sound = |name: &str| name.starts_with('-') && name.starts_with("--") != (name.len() == 2);
        names().duplicates().chain(names().filter(|name| !is_sound(name) || name.contains([' ', ',']))).collect()
    }
}

/// One use of an honoured option.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Given<K> {
    pub key: K,
    /// `--time`, however it was typed.
    pub name: &'static str,
    /// A flag has one only where a variable set it.
    pub value: Option<BString>,
    pub origin: Origin,
}

impl<K> Given<K> {
    /// The value, or nothing.
    pub fn bytes(&self) -> &[u8] {
        self.value.as_ref().map_or(&[], |value| value)
    }

    pub fn text(&self) -> String {
        self.bytes().to_str_lossy().into_owned()
    }

    /// The value without the spaces around it.
    pub fn word(&self) -> String {
        self.text().trim().to_owned()
    }

    /// The option and where it stands, for messages: `--time (line 3)`.
    pub fn citation(&self) -> String {
        cite(self.name, &self.origin)
    }
}

fn cite(name: &str, origin: &Origin) -> String {
    match origin {
        Origin::Variable(variable) => format!("{name} (from {variable})"),
        Origin::ScriptLine(line) => format!("{name} (line {line})"),
        _ => name.to_owned(),
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parsed<K> {
    /// In rising order of precedence.
    pub options: Vec<Given<K>>,
    pub operands: Vec<BString>,
}
