//! The one way in which text reaches the screen. It is cleaned, and cut to fit.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::{Color, Style};
use ratatui::text::Span;
use sluice_model::Gauge;
use sluice_model::text::screen::clean;

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const FAINT: Style = Style::new().dim();
pub const USED: Style = Style::new().fg(Color::Blue);
pub const KEPT: Style = Style::new().fg(Color::Yellow);
pub const MINE: Style = Style::new().fg(Color::Green);
pub const ALARM: Style = Style::new().fg(Color::Red);

pub fn width(text: &str) -> usize {
    Span::raw(clean(text)).width()
}

/// Writes along one line, from left to right.
pub struct Pen<'a> {
    buffer: &'a mut Buffer,
    x: u16,
    y: u16,
    end: u16,
}

impl<'a> Pen<'a> {
    /// On a line that `area` does not have, it writes nothing.
    pub fn on(buffer: &'a mut Buffer, area: Rect, line: usize) -> Pen<'a> {
        match area.intersection(buffer.area).rows().nth(line) {
            Some(row) => Pen { buffer, x: row.x, y: row.y, end: row.right() },
            None => Pen { buffer, x: 0, y: 0, end: 0 },
        }
    }

    pub fn room(&self) -> usize {
        (self.end - self.x).into()
    }

    /// For the rest of the line, under whatever is written there.
    pub fn shade(&mut self, style: Style) -> &mut Self {
        self.buffer.set_style(Rect::new(self.x, self.y, self.end - self.x, 1), style);
        self
    }

    pub fn write(&mut self, text: &str, style: Style) -> &mut Self {
        let (room, is_cut) = (self.room(), width(text) > self.room());
        if room > 0 {
            self.x = self.buffer.set_stringn(self.x, self.y, clean(text), room - usize::from(is_cut), style).0;
            if is_cut {
                self.buffer.set_stringn(self.x, self.y, "…", 1, style);
                self.x = self.end;
            }
        }
        self
    }

    /// At the line's end, which then comes earlier.
    pub fn write_last(&mut self, text: &str, style: Style) -> &mut Self {
        let start = self.end - width(text).min(self.room()) as u16;
        Pen { buffer: self.buffer, x: start, y: self.y, end: self.end }.write(text, style);
        self.end = start.saturating_sub(1).max(self.x);
        self
    }

    /// Takes so many cells for a pen of their own.
    pub fn part(&mut self, cells: usize) -> Pen<'_> {
        let start = self.x;
        self.x += cells.min(self.room()) as u16;
        Pen { buffer: self.buffer, x: start, y: self.y, end: self.x }
    }

    /// A part with a gap after it, unless it has no cells.
    pub fn column(&mut self, cells: usize) -> Pen<'_> {
        let mut part = self.part(cells + usize::from(cells > 0));
        part.end = part.x + cells.min(part.room()) as u16;
        part
    }

    /// Fills the rest of the line.
    pub fn bar(&mut self, gauge: Gauge, in_service: bool) {
        let [used, kept, free] = shares(gauge, self.room());
        let (blank, style) = if in_service { ("·", FAINT) } else { ("x", ALARM) };
        self.write(&"█".repeat(used), USED).write(&"▒".repeat(kept), KEPT).write(&blank.repeat(free), style);
    }
}

/// The cells that are used, kept and free. A part that is not nothing gets at least one.
fn shares(gauge: Gauge, cells: usize) -> [usize; 3] {
    let parts = [gauge.used, gauge.kept, gauge.free()];
    let total = parts.iter().map(|&part| part as f64).sum::<f64>();
    if total == 0.0 {
        return [0; 3];
    }
    let (due, mut given) = (parts.map(|part| part as f64 * cells as f64 / total), [0; 3]);
    for _ in 0..cells {
        let claim = |at: usize| (given[at] == 0 && parts[at] > 0, due[at] - given[at] as f64);
        given[(1..3).fold(0, |best, at| if claim(at) > claim(best) { at } else { best })] += 1;
    }
    given
}

#[test]
fn a_bar_is_full_or_empty_only_if_the_node_is() {
    let of = |used, kept, total| shares(Gauge { used, kept, total }, 8);
    assert_eq!([of(1, 0, 128), of(127, 0, 128), of(126, 1, 128)], [[1, 0, 7], [7, 0, 1], [6, 1, 1]]);
    assert_eq!([of(0, 0, 4), of(4, 0, 4), of(1, 2, 4), of(0, 0, 0)], [[0, 0, 8], [8, 0, 0], [2, 4, 2], [0, 0, 0]]);
}
