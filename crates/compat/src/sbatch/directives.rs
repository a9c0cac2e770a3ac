//! `#SBATCH` lines.

use bstr::{BString, ByteSlice};
use sluice_model::Origin;
use sluice_model::text::plain;

use super::TABLE;
use super::script::Script;
use crate::options::{DASHES, Given};
use crate::request::table::Key;
use crate::request::{choices::Choices, draft::Draft, heterogeneous, warnings};
use crate::{console::Console, failure::Failure};

pub type Words = Vec<(BString, Origin)>;

/// The options on the lines before the script's first command. A value may stand on the line after its option.
pub fn read(script: &Script, console: &mut Console) -> Result<Vec<Given<Key>>, Failure> {
    let is_header = |line: &[u8]| unindented(line).first().is_none_or(|&first| first == b'#');
    let mut words = Words::new();
    for (line, number) in script.text.lines().take_while(|line| is_header(line)).zip(1..) {
        if line.starts_with(b"#SLURM") {
            console.error("Change from #SLURM to #SBATCH in your script and verify the options are valid in sbatch");
        }
        match line.strip_prefix(b"#SBATCH").or(line.strip_prefix(b"#SLURM")) {
            Some(rest) => words.extend(line_words(script, rest, number)?),
            None if looks_like_directive(line) => {
                let rule = if line.starts_with(b"#") { "in capitals" } else { "at the very start of its line" };
                console.note(format_args!("line {number} is ignored: a directive has #SBATCH {rule}"));
            }
            None => {}
        }
    }
    let parsed = TABLE.words(console, words.iter().cloned())?;
    let Some(stray) = parsed.operands.first() else {
        if console.shows_notes() {
            let header_lines = script.text.lines().take_while(|line| is_header(line)).count();
            late_directives(&script.text, header_lines).into_iter().for_each(|note| console.note(note));
        }
        return Ok(parsed.options);
    };
    if stray.eq_ignore_ascii_case(b"hetjob") || stray.eq_ignore_ascii_case(b"packjob") {
        return Err(heterogeneous());
    }
    // `$(date +%F)` falls apart at its space.
    parsed.options.iter().filter_map(warnings::unexpanded).for_each(|warning| console.note(warning));
    // A bad value before the stray word is the better clue: `--time = 5`.
    Draft::of_values(&Choices::new(parsed.options))?;
    let failure = Failure::error(format_args!("Invalid directive found in batch script: {stray}"));
    Err(match words.iter().nth_back(parsed.operands.len() - 1) {
        Some((_, Origin::ScriptLine(line))) => failure.note(format!("line {line}: a value with spaces needs quotes")),
        _ => failure,
    }
    .status(TABLE.misuse_status))
}

fn unindented(text: &[u8]) -> &[u8] {
    text.trim_start_with(char::is_whitespace)
}

/// Indented, or in lower case. `##SBATCH` and `# SBATCH` are how people turn a line off, and get no note.
fn looks_like_directive(line: &[u8]) -> bool {
    unindented(line).get(.."#SBATCH".len()).is_some_and(|start| start.eq_ignore_ascii_case(b"#SBATCH"))
}

/// From a here-document on, the lines may be another script's.
fn late_directives(text: &[u8], header_lines: usize) -> Option<String> {
    let body = text.lines().zip(1..).skip(header_lines).take_while(|(line, _)| !line.contains_str("<<"));
    let mut late = body.filter(|(line, _)| looks_like_directive(line));
    let ((_, number), first): ((_, usize), _) = (late.next()?, header_lines + 1);
    let others = match late.count() {
        0 => String::new(),
        count => format!(", like {} below it", plain::count(count, "other")),
    };
    Some(format!("#SBATCH on line {number} is ignored{others}: directives end at the first command, on line {first}"))
}

/// The words of one line, from after its `#SBATCH`, `#PBS` or `#BSUB`.
pub fn line_words(script: &Script, mut rest: &[u8], number: u32) -> Result<Words, Failure> {
    let mut words = Words::new();
    while !matches!(unindented(rest).first(), None | Some(b'#')) {
        let fault = |what: &str| {
            let file = script.path.as_ref().map_or("stdin", |_| &script.name);
            Failure::fatal(format_args!("{file}: line {number}: {what} in [{}]", rest.as_bstr()))
        };
        let (word, after) = first_word(unindented(rest)).map_err(|quote| fault(&format!("Unmatched `{quote}`")))?;
        if word == ":" {
            return Err(fault("Unexpected `:`").note("heterogeneous jobs are not supported"));
        }
        words.push((word, Origin::ScriptLine(number)));
        rest = after;
    }
    Ok(words)
}

/// A word without its quotes and backslashes, and what follows it; or the quote that is never closed.
fn first_word(text: &[u8]) -> Result<(BString, &[u8]), char> {
    let (mut word, mut quote, mut escaped) = (BString::default(), None, false);
    for (start, end, c) in text.char_indices() {
        match (c, quote) {
            _ if std::mem::take(&mut escaped) => word.extend(&text[start..end]),
            ('\\', _) => escaped = true,
            (_, Some(open)) if c == open => quote = None,
            ('"' | '\'', None) => quote = Some(c),
            (_, None) if ends_word(c, &word, &text[end..]) => return Ok((word, &text[start..])),
            _ => word.extend(&text[start..end]),
        }
    }
    quote.map_or(Ok((word, &[])), Err)
}

/// Pasted text has no-break spaces. They part options from one another and from their values; within a value they
/// stay, as in Slurm.
fn ends_word(c: char, word: &[u8], after: &[u8]) -> bool {
    let starts_option = |text: &[u8]| text.chars().next().is_some_and(|first| DASHES.contains(&first));
    let is_option_name = || starts_option(word) && !word.contains(&b'=');
    c == '#' || c.is_whitespace() && (c.is_ascii() || is_option_name() || starts_option(after))
}
