//! What the command line asks for.

use bstr::BString;
use sluice_model::text::memory::{Unit, Units};
use sluice_model::{Origin, Timestamp};

use super::options::Key;
use super::selection::Selection;
use super::table::Layout;
use super::{format, values};
use crate::failure::Failure;
use crate::options::{Given, Parsed};

#[derive(Debug, Default)]
pub struct Request {
    pub selection: Selection,
    /// The options without a value that were given, in order.
    switches: Vec<Key>,
    formats: Vec<String>,
    format_variable: Option<String>,
    delimiter: Option<BString>,
    unit: Option<Unit>,
}

impl Request {
    pub fn new(parsed: Parsed<Key>, now: Timestamp) -> Result<Request, Failure> {
        let mut request = Request::default();
        parsed.options.iter().try_for_each(|given| request.apply(given, now))?;
        request.check()?;
        if parsed.operands.is_empty() {
            return Ok(request);
        }
        let name = |failure: Failure, operand| failure.then_error(format_args!(" {operand}"));
        Err(parsed.operands.iter().fold(Failure::error("Unknown arguments:"), name).note("name jobs with -j 1,2"))
    }

    fn apply(&mut self, given: &Given<Key>, now: Timestamp) -> Result<(), Failure> {
        match given.key {
            Key::Select(selector) => self.selection.apply(selector, &given.text(), now)?,
            Key::Format if given.origin == Origin::CommandLine => self.formats.push(given.text()),
            Key::Format => self.format_variable = Some(given.text()),
            Key::Delimiter => self.delimiter = Some(given.bytes().into()),
            Key::Units => self.unit = Some(values::unit(&given.text())?),
            switch => self.switches.push(switch),
        }
        Ok(())
    }

    fn check(&self) -> Result<(), Failure> {
        let needs_jobs = |what| {
            Failure::fatal(format_args!(
                "When requesting job {what} you must also request specific jobs with the '-j' option."
            ))
        };
        Err(match (self.has(Key::Script), self.has(Key::Environment)) {
            _ if self.has(Key::Long) && !self.formats.is_empty() => Failure::fatal(
                "Options -o(--format) and -l(--long) are mutually exclusive. Please remove one and retry.",
            ),
            (true, true) => Failure::fatal("Options --batch-script and --env-vars are mutually exclusive"),
            (true, _) if !self.selection.names_jobs() => needs_jobs("scripts"),
            (_, true) if !self.selection.names_jobs() => needs_jobs("environment"),
            _ if self.has(Key::Completion) => Failure::plain("Slurm job completion is disabled"),
            _ => return Ok(()),
        })
    }

    pub fn has(&self, switch: Key) -> bool {
        self.switches.contains(&switch)
    }

    pub fn format(&self) -> String {
        let mut lists: Vec<&str> = self.formats.iter().map(String::as_str).collect();
        lists.extend(self.has(Key::Brief).then_some(format::BRIEF));
        lists.extend(self.has(Key::Long).then_some(format::LONG));
        if lists.is_empty() {
            self.format_variable.as_deref().unwrap_or(format::DEFAULT).into()
        } else {
            lists.join(",")
        }
    }

    pub fn layout(&self) -> Layout {
        let delimiter = self.delimiter.clone().unwrap_or_else(|| "|".into());
        match self.switches.iter().rfind(|switch| matches!(switch, Key::Parsable | Key::Parsable2)) {
            Some(&last) => Layout::Delimited { delimiter, at_line_end: last == Key::Parsable },
            None => Layout::Columns,
        }
    }

    pub fn units(&self) -> Units {
        self.unit.map_or(if self.has(Key::NoConvert) { Units::Unconverted } else { Units::Exact }, Units::Fixed)
    }
}
