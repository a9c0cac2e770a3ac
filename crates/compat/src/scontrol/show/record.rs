//! The layout that all records share, and how they write a value that is missing.

use sluice_model::Timestamp;
use sluice_model::text::{date, hostlist};
use std::{fmt::Display, io::Write};

use crate::scontrol::{Outcome, Session};

pub const NULL: &str = "(null)";

#[derive(Default)]
pub struct Record {
    lines: Vec<Vec<u8>>,
}

/// Adds a line to a record, with the arguments of `format!`.
macro_rules! line {
    ($record:expr, $($format:tt)*) => {
        $record.push(format!($($format)*))
    };
}
pub(super) use line as add;

impl Record {
    pub fn push(&mut self, line: impl Into<Vec<u8>>) {
        self.lines.push(line.into());
    }

    /// A line that is left out where there is no value.
    pub fn optional(&mut self, key: &str, value: Option<impl Display>) {
        self.lines.extend(value.map(|value| format!("{key}={value}").into()));
    }

    /// A path keeps its bytes, whatever their encoding.
    pub fn path(&mut self, key: &str, path: &[u8]) {
        self.push([key.as_bytes(), b"=", path].concat());
    }

    pub fn print(&self, session: &mut Session) -> Outcome {
        let (between, after): (&[u8], &[u8]) = if session.one_line { (b" ", b"\n") } else { (b"\n   ", b"\n\n") };
        session.console.write_all(&self.lines.join(between))?;
        Ok(session.console.write_all(after)?)
    }
}

pub fn or(value: Option<impl Display>, missing: &str) -> String {
    value.map_or_else(|| missing.into(), |value| value.to_string())
}

pub fn text_or(text: String, missing: &str) -> String {
    if text.is_empty() { missing.into() } else { text }
}

pub fn list_or(names: &[String], missing: &str) -> String {
    text_or(names.join(","), missing)
}

pub fn hosts_or(names: &[String], missing: &str) -> String {
    text_or(hostlist::fold(names), missing)
}

pub fn time_or(time: Option<Timestamp>, missing: &str) -> String {
    or(time.map(date::write), missing)
}
