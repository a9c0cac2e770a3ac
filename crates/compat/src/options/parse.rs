//! Reads words as glibc's `getopt_long` does, and complains in its words.

use bstr::{BString, ByteSlice};
use itertools::Itertools;
use lexopt::Arg;
use sluice_model::Origin;
use std::ffi::OsString;
use std::io::Write;
use std::os::unix::ffi::OsStringExt;

use super::{Effect, Given, Opt, Order, Parsed, Table, Takes, VERSION_LINE};
use crate::console::Console;
use crate::failure::{Failure, Message};

/// The hyphen, and what word processors and web pages make of `-` and `--`.
pub const DASHES: [char; 8] = ['-', '\u{2010}', '\u{2011}', '\u{2012}', '\u{2013}', '\u{2014}', '\u{2015}', '\u{2212}'];

type RowWithValue<K> = (&'static Opt<K>, Option<BString>);

/// Whether a flag's variable says no.
fn turns_off(value: &str) -> bool {
    value.parse() == Ok(0) || ["no", "n", "off", "false", "f"].iter().any(|word| word.eq_ignore_ascii_case(value))
}

impl<K: Copy> Table<K> {
    /// The environment's settings, followed by the command line's.
    pub fn read(&self, console: &mut Console, args: Vec<OsString>) -> Result<Parsed<K>, Failure> {
        let mut parsed = self.command_line(console, args)?;
        parsed.options.splice(0..0, self.environment(console)?);
        Ok(parsed)
    }

    pub fn command_line(&self, console: &mut Console, args: Vec<OsString>) -> Result<Parsed<K>, Failure> {
        self.words(console, args.into_iter().map(|arg| (arg.into_vec().into(), Origin::CommandLine)))
    }

    pub fn environment(&self, console: &mut Console) -> Result<Vec<Given<K>>, Failure> {
        let mut options = Vec::new();
        for row in self.rows() {
            for &variable in row.variables {
                let Some(value) = console.variable(variable) else { continue };
                if row.takes() == Takes::Nothing && turns_off(&value.to_string_lossy()) {
                    continue;
                }
                let origin = Origin::Variable(variable.to_owned());
                options.extend(self.apply(console, row, Some(value.into_vec().into()), origin)?);
            }
        }
        Ok(options)
    }

    /// `--help` and its like are answered here, and end the command with a `Failure` of status 0.
    pub fn words(
        &self,
        console: &mut Console,
        words: impl IntoIterator<Item = (BString, Origin)>,
    ) -> Result<Parsed<K>, Failure> {
        let mut parsed = Parsed { options: Vec::new(), operands: Vec::new() };
        let mut words = words.into_iter();
        while let Some((word, origin)) = words.next() {
            let word = self.with_plain_dashes(word);
            if word == "--" {
                break;
            }
            if word.len() < 2 || !word.starts_with(b"-") {
                parsed.operands.push(word);
                match self.order {
                    Order::Mixed => continue,
                    Order::OptionsFirst => break,
                }
            }
            for (row, value) in self.unpack(&word, || words.next().map(|(word, _)| word))? {
                parsed.options.extend(self.apply(console, row, value, origin.clone())?);
            }
        }
        parsed.operands.extend(words.map(|(word, _)| word));
        Ok(parsed)
    }

    /// The options in one word, with their values. The last of them may take the next word.
    fn unpack(
        &self,
        word: &BString,
        mut next_word: impl FnMut() -> Option<BString>,
    ) -> Result<Vec<RowWithValue<K>>, Failure> {
        let mut parser = lexopt::Parser::from_args([OsString::from_vec(word.to_vec())]);
        parser.set_short_equals(false);
        let mut found = Vec::new();
        while let Some(arg) = parser.next().map_err(|error| self.misuse(error.to_string()))? {
            let (row, name) = match arg {
                Arg::Short(letter) => self.short(letter)?,
                Arg::Long(prefix) => self.long(prefix, word)?,
                Arg::Value(_) => break,
            };
            let is_long = name.starts_with("--");
            let attached = (is_long || row.takes() != Takes::Nothing).then(|| parser.optional_value()).flatten();
            let value = match (row.takes(), attached) {
                (Takes::Nothing, Some(_)) => Err(format!("option '{name}' doesn't allow an argument")),
                (Takes::Value, None) => next_word().map(Some).ok_or_else(|| match is_long {
                    true => format!("option '{name}' requires an argument"),
                    false => format!("option requires an argument -- '{}'", name.trim_start_matches('-')),
                }),
                (_, attached) => Ok(attached.map(|value| value.into_vec().into())),
            };
            found.push((row, value.map_err(|complaint| self.misuse(complaint))?));
        }
        Ok(found)
    }

    fn named(&self) -> impl Iterator<Item = (&'static Opt<K>, &'static str)> + use<K> {
        self.rows().flat_map(|row| row.names().map(move |name| (row, name)))
    }

    fn short(&self, letter: char) -> Result<(&'static Opt<K>, &'static str), Failure> {
        let found = self.named().find(|(_, name)| name.chars().eq(['-', letter]));
        found.ok_or_else(|| self.misuse(format!("invalid option -- '{letter}'")))
    }

    fn long(&self, prefix: &str, word: &BString) -> Result<(&'static Opt<K>, &'static str), Failure> {
        let typed = format!("--{prefix}");
        let matches = self.named().filter(|(_, name)| name.starts_with(&typed)).collect_vec();
        let Some(&first) = matches.first() else { return Err(self.misuse(format!("unrecognized option '{word}'"))) };
        if let Some(&exact) = matches.iter().find(|(_, name)| *name == typed) {
            return Ok(exact);
        }
        if matches.iter().all(|(row, _)| row.spelling == first.0.spelling) {
            return Ok(first);
        }
        let names = matches.iter().map(|(_, name)| name).sorted().map(|name| format!("'{name}'")).join(" ");
        Err(self.misuse(format!("option '{word}' is ambiguous; possibilities: {names}")))
    }

    /// One typographic dash stands for `--` before the name of a long option, and for `-` otherwise.
    fn with_plain_dashes(&self, word: BString) -> BString {
        let rest = word.trim_start_with(|c| DASHES.contains(&c));
        let dashes = &word[..word.len() - rest.len()];
        if dashes.is_ascii() || rest.is_empty() {
            return word;
        }
        let name = format!("--{}", rest.split_str("=").next().unwrap_or(rest).as_bstr());
        let is_long = name.len() > "--x".len() && self.named().any(|(_, known)| known.starts_with(&name));
        let plain: &[u8] = if is_long || dashes.chars().count() > 1 { b"--" } else { b"-" };
        [plain, rest].concat().into()
    }

    fn misuse(&self, complaint: String) -> Failure {
        let failure = Failure::silent(self.misuse_status).then(Message::Info(complaint));
        match self.points_to_help {
            true => failure.then(Message::Plain(format!("Try \"{} --help\" for more information", self.command))),
            false => failure,
        }
    }

    fn apply(
        &self,
        console: &mut Console,
        row: &Opt<K>,
        value: Option<BString>,
        origin: Origin,
    ) -> Result<Option<Given<K>>, Failure> {
        let (name, why) = (row.name(), row.help);
        let subject = || super::cite(name, &origin);
        let answer = match row.effect {
            Effect::Honoured(key) => return Ok(Some(Given { key, name, value, origin })),
            Effect::NotNeeded => return Ok(None),
            Effect::Warned => {
                console.warning(format_args!("{} is not supported and has no effect: {why}", subject()));
                return Ok(None);
            }
            Effect::Refused => return Err(Failure::error(format_args!("{} is not supported: {why}", subject()))),
            _ if matches!(origin, Origin::ScriptLine(_)) => {
                console.note(format_args!("{} has no effect inside a script", subject()));
                return Ok(None);
            }
            Effect::Help => self.help(),
            Effect::Usage => self.usage(),
            Effect::Version => format!("{VERSION_LINE}\n"),
        };
        console.write_all(answer.as_bytes())?;
        console.flush()?;
        Err(Failure::silent(0))
    }
}
