//! Commands from standard input.

use bstr::ByteSlice;
use std::io::{self, BufRead, IsTerminal, Read, Write};

use crate::{console::Console, failure::Failure};

const MAX_LINE_BYTES: usize = 1 << 20;

/// A command that takes further commands.
pub trait Dialogue {
    const PROMPT: &'static str;

    fn console(&mut self) -> &mut Console;
    fn execute(&mut self, words: &[&str]) -> Result<(), Failure>;
    fn is_over(&self) -> bool;
}

/// Fails at the end if any command failed.
pub fn converse<D: Dialogue>(dialogue: &mut D) -> Result<(), Failure> {
    let mut previous = Vec::new();
    let mut status = 0;
    while !dialogue.is_over() {
        let Some(line) = ask(dialogue.console(), D::PROMPT)? else { break };
        let outcome = text(&line).and_then(split).and_then(|words| {
            if words != ["!!"] {
                previous = words;
            }
            dialogue.execute(&previous.iter().map(String::as_str).collect::<Vec<_>>())
        });
        if let Err(failure) = outcome {
            failure.messages.iter().for_each(|message| dialogue.console().say(message));
            status = status.max(failure.status);
        }
    }
    if status == 0 { Ok(()) } else { Err(Failure::silent(status)) }
}

pub fn text(bytes: &[u8]) -> Result<&str, Failure> {
    bytes.to_str().map_err(|_| Failure::error(format_args!("{:?} is not UTF-8 text", bytes.as_bstr())))
}

/// Like Slurm's line editor, it repeats a line that no terminal has shown.
fn ask(console: &mut Console, prompt: &str) -> Result<Option<Vec<u8>>, Failure> {
    write!(console, "{prompt}: ")?;
    console.flush()?;
    let mut line = Vec::new();
    if io::stdin().lock().take(MAX_LINE_BYTES as u64 + 1).read_until(b'\n', &mut line)? == 0 {
        writeln!(console)?;
        return Ok(None);
    }
    if line.len() > MAX_LINE_BYTES {
        return Err(Failure::error(format_args!("a command is longer than {MAX_LINE_BYTES} bytes")));
    }
    while line.pop_if(|last| matches!(last, b'\n' | b'\r')).is_some() {}
    if !io::stdin().is_terminal() {
        console.write_all(&line)?;
        writeln!(console)?;
    }
    Ok(Some(line))
}

/// Splits at white space outside quotes, and takes the quotes off.
fn split(line: &str) -> Result<Vec<String>, Failure> {
    let (mut words, mut word, mut open_quote) = (Vec::new(), None::<String>, None);
    for c in line.trim_start_matches('\u{feff}').chars() {
        match open_quote {
            Some(quote) if c == quote => open_quote = None,
            None if c.is_whitespace() => words.extend(word.take()),
            None if matches!(c, '"' | '\'') => {
                open_quote = Some(c);
                word.get_or_insert_default();
            }
            _ => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    open_quote.map_or(Ok(words), |quote| Err(Failure::error(format_args!("a {quote} is not closed in: {line}"))))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_hold_a_value_together() {
        let words = split("\u{feff} update\tReason=\"it's hot\" Comment='' ''").unwrap();
        assert_eq!(words, ["update", "Reason=it's hot", "Comment=", ""]);
    }

    #[test]
    fn an_open_quote_is_refused() {
        assert_eq!(split("a 'b"), Err(Failure::error("a ' is not closed in: a 'b")));
    }
}
