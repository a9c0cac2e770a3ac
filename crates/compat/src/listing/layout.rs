//! Writes rows as lines of columns.

use std::io::{self, Write};

use super::{Field, Subject, Value};

pub struct Cell<S: Subject> {
    pub field: &'static Field<S>,
    /// In bytes, as in Slurm. Longer values are cut.
    pub width: Option<usize>,
    pub right: bool,
}

pub struct Layout<S: Subject> {
    prefix: Vec<u8>,
    /// Each with the text that follows it.
    columns: Vec<(Cell<S>, Vec<u8>)>,
}

impl<S: Subject> Default for Layout<S> {
    fn default() -> Self {
        Layout { prefix: Vec::new(), columns: Vec::new() }
    }
}

impl<S: Subject> Cell<S> {
    fn write(&self, value: &Value, out: &mut Vec<u8>) -> io::Result<()> {
        out.clear();
        value.write(out)?;
        let Some(width) = self.width else { return Ok(()) };
        if out.len() > width && matches!(value, Value::Starred(_)) {
            out[width - 1] = b'*';
        }
        if let Some(padding) = width.checked_sub(out.len()).filter(|_| self.right) {
            out.resize(width, b' ');
            out.rotate_right(padding);
        }
        if !(self.right && self.field.overflows && matches!(value, Value::Duration(_) | Value::Host(_))) {
            out.resize(width, b' ');
        }
        Ok(())
    }
}

impl<S: Subject> Layout<S> {
    pub(super) fn push_cell(&mut self, cell: Cell<S>) {
        self.columns.push((cell, Vec::new()));
    }

    pub(super) fn push_text(&mut self, text: &[u8]) {
        self.columns.last_mut().map_or(&mut self.prefix, |(_, suffix)| suffix).extend_from_slice(text);
    }

    pub fn fields(&self) -> impl Iterator<Item = &'static Field<S>> + '_ {
        self.columns.iter().map(|(cell, _)| cell.field)
    }

    /// Widens the columns with these letters to the longest of their values. Columns without a width stay so.
    pub fn widen<'r, 'a: 'r>(&mut self, letters: &[char], rows: &[&'r S::Row<'a>]) -> io::Result<()> {
        let mut text = Vec::new();
        for (cell, _) in &mut self.columns {
            let wanted = cell.field.letter.is_some_and(|letter| letters.contains(&letter));
            let Some(width) = cell.width.as_mut().filter(|_| wanted) else { continue };
            for row in rows {
                text.clear();
                (cell.field.value)(row).write(&mut text)?;
                *width = text.len().max(*width);
            }
        }
        Ok(())
    }

    pub fn write_header(&self, out: &mut impl Write) -> io::Result<()> {
        let mut text = Vec::new();
        out.write_all(&self.prefix)?;
        for (cell, suffix) in &self.columns {
            cell.write(&cell.field.header.into(), &mut text)?;
            out.write_all(&text)?;
            out.write_all(suffix)?;
        }
        out.write_all(b"\n")
    }

    pub fn write_rows<'r, 'a: 'r>(&self, out: &mut impl Write, rows: &[&'r S::Row<'a>]) -> io::Result<()> {
        // Most cells are the same as the one above, and are not formatted again.
        let mut above: Vec<(Option<Value>, Vec<u8>)> = vec![(None, Vec::new()); self.columns.len()];
        let mut line = Vec::new();
        for row in rows {
            line.clone_from(&self.prefix);
            for ((cell, suffix), (known, text)) in self.columns.iter().zip(&mut above) {
                let value = (cell.field.value)(row);
                if known.as_ref() != Some(&value) {
                    cell.write(&value, text)?;
                    text.extend_from_slice(suffix);
                    *known = Some(value);
                }
                line.extend_from_slice(text);
            }
            line.push(b'\n');
            out.write_all(&line)?;
        }
        Ok(())
    }
}
