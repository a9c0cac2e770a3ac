//! `--help`, `--usage` and `--version`.

use itertools::Itertools;

use super::{Effect, Opt, Table};

/// MPI launchers read the first two words to learn which options `srun` has.
pub const VERSION_LINE: &str = concat!("slurm 24.11.5 (sluice ", env!("CARGO_PKG_VERSION"), ")");

const LINE_WIDTH: usize = 100;
const HELP_COLUMN: usize = 34;

impl<K: Copy> Table<K> {
    pub fn help(&self) -> String {
        let mut text = format!("Usage: {} [OPTIONS] {}", self.command, self.operands).trim_end().to_owned();
        text += &format!("\n{}\n", self.about);
        for (heading, rows) in self.sections {
            text += &format!("\n{heading}:\n");
            text.extend(rows.iter().map(entry));
        }
        if !self.epilogue.is_empty() {
            text += &format!("\n{}\n", self.epilogue.trim_end());
        }
        text
    }

    pub fn usage(&self) -> String {
        let start = format!("Usage: {}", self.command);
        let supported = self.rows().filter(|row| !matches!(row.effect, Effect::Warned | Effect::Refused));
        let options = supported.map(|row| format!("[{}]", row.spelling.replace(", ", "|"))).collect_vec();
        let indent = start.len();
        fill(start, indent, options.iter().map(String::as_str).chain(self.operands.split_whitespace()))
    }
}

impl<K: Copy> Opt<K> {
    pub(super) fn description(&self) -> String {
        let mut help = match self.effect {
            Effect::NotNeeded => format!("not needed: {}", self.help),
            Effect::Warned => format!("unsupported, ignored with a warning: {}", self.help),
            Effect::Refused => format!("unsupported, refused: {}", self.help),
            _ => self.help.to_owned(),
        };
        if !self.variables.is_empty() {
            help += &format!(" [{}]", self.variables.join(", "));
        }
        help
    }
}

fn entry<K: Copy>(row: &Opt<K>) -> String {
    let names = format!("{}{}", if row.spelling.starts_with("--") { "      " } else { "  " }, row.spelling);
    let (above, start) = if names.len() < HELP_COLUMN { (String::new(), names) } else { (names + "\n", String::new()) };
    above + &fill(format!("{start:HELP_COLUMN$}"), HELP_COLUMN, row.description().split_whitespace())
}

/// Adds words to a line, and goes on in indented lines when it is full.
fn fill<'a>(mut text: String, indent: usize, words: impl Iterator<Item = &'a str>) -> String {
    let mut width = text.len();
    for word in words {
        if width > indent && width + 1 + word.len() > LINE_WIDTH {
            text += &format!("\n{:indent$}", "");
            width = indent;
        }
        text += &format!(" {word}");
        width += 1 + word.len();
    }
    text + "\n"
}
