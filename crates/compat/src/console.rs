//! A command's standard output and standard error.

use bstr::ByteSlice;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use crate::failure::{Failure, Message};

/// Half of what a pipe holds, so that the next lot is made while the reader takes the last.
const BUFFER_BYTES: usize = 32 << 10;

/// Writing to it is writing to standard output. A pipe gets the exact bytes; a terminal gets no control codes.
pub struct Console {
    command: String,
    pending: Vec<u8>,
    output_is_terminal: bool,
    quiet: bool,
    insists_on_notes: bool,
    /// Another host's, which stand in for this one's as defaults of options.
    variables: Option<BTreeMap<String, String>>,
}

impl Console {
    pub fn new(command: &str) -> Self {
        let output_is_terminal = io::stdout().is_terminal();
        Console {
            command: command.to_owned(),
            pending: Vec::new(),
            output_is_terminal,
            quiet: false,
            insists_on_notes: false,
            variables: None,
        }
    }

    /// For sluice's own commands, whose output need not be Slurm's.
    pub fn insisting_on_notes(self) -> Self {
        Console { insists_on_notes: true, ..self }
    }

    pub fn with_variables(self, variables: BTreeMap<String, String>) -> Self {
        Console { variables: Some(variables), ..self }
    }

    pub(crate) fn variable(&self, name: &str) -> Option<OsString> {
        self.variables.as_ref().map_or_else(|| std::env::var_os(name), |theirs| theirs.get(name).map(Into::into))
    }

    /// `-Q`: no warnings, and no notes unless `SLUICE_NOTES` insists.
    pub fn set_quiet(&mut self, quiet: bool) {
        self.quiet = quiet;
    }

    pub fn plain(&mut self, text: impl Display) {
        self.say(&Message::Plain(text.to_string()));
    }

    pub fn info(&mut self, text: impl Display) {
        self.say(&Message::Info(text.to_string()));
    }

    pub fn warning(&mut self, text: impl Display) {
        self.say(&Message::Warning(text.to_string()));
    }

    pub fn error(&mut self, text: impl Display) {
        self.say(&Message::Error(text.to_string()));
    }

    pub fn note(&mut self, text: impl Display) {
        self.say(&Message::Note(text.to_string()));
    }

    /// Writes a line to standard error, after what standard output has been given so far.
    pub fn say(&mut self, message: &Message) {
        let command = &self.command;
        let line = match message {
            Message::Plain(text) => format!("{text}\n"),
            Message::Info(text) => format!("{command}: {text}\n"),
            Message::Warning(_) if self.quiet => return,
            Message::Warning(text) => format!("{command}: warning: {text}\n"),
            Message::Error(text) => format!("{command}: error: {text}\n"),
            Message::Fatal(text) => format!("{command}: fatal: {text}\n"),
            Message::Note(text) if !text.is_empty() && self.shows_notes() => format!("note: {text}\n"),
            Message::Note(_) => return,
        };
        // Output that cannot be written stays pending and fails the command at its end.
        // Trouble with standard error itself has nowhere to go.
        let _ = self.flush();
        let _ = emit(io::stderr(), line.as_bytes(), io::stderr().is_terminal());
    }

    /// Where it does not, nothing is worked out or asked for their sake.
    pub fn shows_notes(&self) -> bool {
        match std::env::var("SLUICE_NOTES").as_deref() {
            _ if self.insists_on_notes => true,
            Ok("always") => true,
            Ok("never") => false,
            _ => !self.quiet && self.output_is_terminal && io::stderr().is_terminal(),
        }
    }

    pub(crate) fn finish(mut self, outcome: Result<(), Failure>) -> ExitCode {
        let flushed = self.flush().map_err(Failure::from);
        let Err(failure) = outcome.and(flushed) else { return ExitCode::SUCCESS };
        failure.messages.iter().for_each(|message| self.say(message));
        ExitCode::from(failure.status)
    }
}

impl Write for Console {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.pending.len() + bytes.len() > BUFFER_BYTES {
            self.flush()?;
        }
        self.pending.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        emit(io::stdout(), &self.pending, self.output_is_terminal)?;
        self.pending.clear();
        Ok(())
    }
}

fn emit(mut stream: impl Write, bytes: &[u8], is_terminal: bool) -> io::Result<()> {
    match is_terminal {
        true => stream.write_all(printable(bytes).as_bytes())?,
        false => stream.write_all(bytes)?,
    }
    stream.flush()
}

/// Text that cannot steer a terminal: each control code but line feed and tab becomes `?`, so columns keep their width.
pub fn printable(bytes: &[u8]) -> String {
    bytes.chars().map(|c| if c.is_control() && !matches!(c, '\n' | '\t') { '?' } else { c }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_terminal_gets_no_control_codes_and_a_pipe_gets_every_byte() {
        let text = b"a\x1b[2J\r\xc2\x9b\x9b\xc3\xa9\tb\n";
        let (mut terminal, mut pipe) = (Vec::new(), Vec::new());
        emit(&mut terminal, text, true).unwrap();
        emit(&mut pipe, text, false).unwrap();
        assert_eq!(terminal.as_bstr(), "a?[2J??\u{fffd}é\tb\n");
        assert_eq!(pipe, text);
    }
}
