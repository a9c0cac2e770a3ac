//! Reads `-o '%.8i %j'` and `-O jobid:.8,name` into columns.

use bstr::{BString, ByteSlice};

use super::layout::{Cell, Layout};
use super::{Field, Subject};
use crate::failure::{Failure, Message};

/// The widest column that can be asked for.
pub const MAX_WIDTH: usize = 1 << 16;
const NAMED_WIDTH: usize = 20;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Format {
    /// `-o`
    Letters(BString),
    /// `-O`
    Names(BString),
}

impl Format {
    pub fn letters(text: &str) -> Self {
        Format::Letters(text.into())
    }

    /// An unknown field is complained of, and the listing goes on without it.
    pub fn layout<S: Subject>(&self, mut complain: impl FnMut(Message)) -> Result<Layout<S>, Failure> {
        match self {
            Format::Letters(text) if text.eq_ignore_ascii_case(b"%all") => by_letter(S::ALL.as_bytes(), &mut complain),
            Format::Letters(text) => by_letter(text, &mut complain),
            Format::Names(text) => by_name(text, &mut complain),
        }
    }
}

/// `%[.][WIDTH]LETTER[SUFFIX]`. There is no escape for a percent sign: several in a row count as one.
fn by_letter<S: Subject>(text: &[u8], complain: &mut impl FnMut(Message)) -> Result<Layout<S>, Failure> {
    let mut layout = Layout::default();
    let mut pieces = text.split_str("%");
    layout.push_text(pieces.next().unwrap_or_default());
    for piece in pieces.filter(|piece| !piece.is_empty()) {
        let (right, rest) = dot(piece);
        let (width, rest) = width(rest)?;
        let letter = rest.chars().next().unwrap_or('%');
        match Field::<S>::with_letter(letter) {
            Some(field) => {
                layout.push_cell(Cell { field, width, right });
                layout.push_text(&rest[letter.len_utf8()..]);
            }
            None => {
                complain(S::unknown_letter(letter));
                if S::PRINTS_UNKNOWN {
                    layout.push_text(&[b"%", piece].concat());
                }
            }
        }
    }
    Ok(layout)
}

/// `NAME[:[.][WIDTH][SUFFIX]]`, joined by commas.
fn by_name<S: Subject>(text: &[u8], complain: &mut impl FnMut(Message)) -> Result<Layout<S>, Failure> {
    let mut layout = Layout::default();
    for entry in text.split_str(",").filter(|entry| !entry.is_empty()) {
        let (name, (right, width, suffix)) = match entry.split_once_str(":") {
            Some((name, size)) => (name, named_size(size)?),
            None => (entry, (false, Some(NAMED_WIDTH), BString::default())),
        };
        let name = name.to_str_lossy();
        match Field::<S>::named(&name) {
            Some(field) => layout.push_cell(Cell { field, width, right }),
            None => complain(S::unknown_name(&name)),
        }
        layout.push_text(&suffix);
    }
    Ok(layout)
}

/// Here a width may have spaces and a sign before it. A negative one stands for the whole value and a space.
fn named_size(size: &[u8]) -> Result<(bool, Option<usize>, BString), Failure> {
    let (right, rest) = dot(size);
    let signed = rest.trim_ascii_start();
    let digits = signed.strip_prefix(b"-").or(signed.strip_prefix(b"+")).unwrap_or(signed);
    if !digits.first().is_some_and(u8::is_ascii_digit) {
        return Ok((right, None, rest.into()));
    }
    Ok(match width(digits)? {
        (Some(_), suffix) if signed.starts_with(b"-") => (right, None, [b" ", suffix].concat().into()),
        (width, suffix) => (right, width, suffix.into()),
    })
}

fn dot(text: &[u8]) -> (bool, &[u8]) {
    text.strip_prefix(b".").map_or((false, text), |rest| (true, rest))
}

/// Zero is no width.
fn width(text: &[u8]) -> Result<(Option<usize>, &[u8]), Failure> {
    let (digits, rest) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
    let append =
        |width: usize, digit: &u8| Some(width * 10 + usize::from(digit - b'0')).filter(|&sum| sum <= MAX_WIDTH);
    match digits.iter().try_fold(0, append) {
        Some(width) => Ok(((width > 0).then_some(width), rest)),
        None => Err(Failure::error(format_args!("a field is at most {MAX_WIDTH} wide, not {}", digits.as_bstr()))),
    }
}
