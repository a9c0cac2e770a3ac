//! Lays values out in columns, or between delimiters.

use bstr::{BString, ByteSlice};
use sluice_model::Seconds;
use sluice_model::text::duration;
use std::iter::repeat_n;

/// A value, by what becomes of it in a column that is too narrow.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cell {
    /// Cut, and ended with `+`.
    Text(BString),
    /// Shown whole, out of line with its column.
    Figure(String),
    /// Replaced by `#`.
    Date(String),
    /// Stands for a date that is missing. Cut.
    Word(&'static str),
}

impl Cell {
    pub const EMPTY: Cell = Cell::Word("");

    fn bytes(&self) -> &[u8] {
        match self {
            Cell::Text(text) => text,
            Cell::Figure(text) | Cell::Date(text) => text.as_bytes(),
            Cell::Word(word) => word.as_bytes(),
        }
    }

    fn fitted(&self, width: usize) -> Vec<u8> {
        let bytes = self.bytes();
        match self {
            _ if bytes.len() <= width => bytes.into(),
            Cell::Figure(_) => bytes.into(),
            Cell::Text(_) if width > 0 => [cut(bytes, width - 1), b"+"].concat(),
            Cell::Text(_) | Cell::Word(_) => cut(bytes, width).into(),
            Cell::Date(_) => vec![b'#'; width],
        }
    }
}

/// At most `length` bytes, and no part of a character.
fn cut(bytes: &[u8], length: usize) -> &[u8] {
    &bytes[..bytes.char_indices().map(|(_, end, _)| end).take_while(|&end| end <= length).last().unwrap_or(0)]
}

impl From<BString> for Cell {
    fn from(text: BString) -> Cell {
        Cell::Text(text)
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Cell {
        Cell::Text(text.into())
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Cell {
        Cell::Text(text.into())
    }
}

impl From<u64> for Cell {
    fn from(number: u64) -> Cell {
        Cell::Figure(number.to_string())
    }
}

impl From<u32> for Cell {
    fn from(number: u32) -> Cell {
        u64::from(number).into()
    }
}

impl From<Seconds> for Cell {
    fn from(length: Seconds) -> Cell {
        Cell::Figure(duration::long(length))
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Cell {
        value.map_or(Cell::EMPTY, Into::into)
    }
}

/// In bytes. Values stand on the right unless it is negative.
pub type Width = i16;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Layout {
    #[default]
    Columns,
    Delimited {
        delimiter: BString,
        at_line_end: bool,
    },
}

impl Layout {
    pub fn line(&self, cells: impl Iterator<Item = (Cell, Width)>) -> Vec<u8> {
        let mut line = Vec::new();
        let mut cells = cells.peekable();
        while let Some((cell, width)) = cells.next() {
            match self {
                Layout::Columns => push_padded(&mut line, &cell, width),
                Layout::Delimited { delimiter, at_line_end } => {
                    line.extend_from_slice(cell.bytes());
                    if *at_line_end || cells.peek().is_some() {
                        line.extend_from_slice(delimiter);
                    }
                }
            }
        }
        line.push(b'\n');
        line
    }

    pub fn heading(&self, columns: impl Iterator<Item = (&'static str, Width)> + Clone) -> Vec<u8> {
        let mut heading = self.line(columns.clone().map(|(name, width)| (Cell::Word(name), width)));
        if *self == Layout::Columns {
            let rule = |(_, width): (_, Width)| (Cell::Figure("-".repeat(width.unsigned_abs().into())), width);
            heading.extend(self.line(columns.map(rule)));
        }
        heading
    }
}

fn push_padded(line: &mut Vec<u8>, cell: &Cell, width: Width) {
    let room = usize::from(width.unsigned_abs());
    let value = cell.fitted(room);
    let padding = room.saturating_sub(value.len());
    let (before, after) = if width < 0 { (0, padding) } else { (padding, 0) };
    line.extend(repeat_n(b' ', before).chain(value).chain(repeat_n(b' ', after + 1)));
}

/// The lists that `--helpformat` and its like print.
pub fn grid(words: impl Iterator<Item = &'static str>, per_line: usize) -> Vec<u8> {
    let words: Vec<_> = words.map(|word| format!("{word:<0$}", 80 / per_line - 1)).collect();
    words.chunks(per_line).flat_map(|line| (line.join(" ") + "\n").into_bytes()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shown(cell: impl Into<Cell>, width: Width) -> BString {
        Layout::Columns.line([(cell.into(), width)].into_iter()).into()
    }

    #[test]
    fn each_kind_of_value_overflows_in_its_own_way() {
        assert_eq!(shown("name", 6), "  name \n");
        assert_eq!(shown("name", -6), "name   \n");
        assert_eq!(shown("name", 3), "na+ \n");
        assert_eq!(shown("name", 0), " \n");
        assert_eq!(shown(12345_u32, 3), "12345 \n");
        assert_eq!(shown(Cell::Date("2030-01-02".into()), 3), "### \n");
        assert_eq!(shown(Cell::Word("Unknown"), 3), "Unk \n");
    }

    #[test]
    fn text_is_not_cut_inside_a_character() {
        assert_eq!(shown("héllo", 3), " h+ \n");
        assert_eq!(shown("héllo", 4), "hé+ \n");
    }
}
