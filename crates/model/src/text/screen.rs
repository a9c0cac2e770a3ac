//! Laying out text for people. Names and reasons are other people's, and are cleaned here.

use anstyle::Style;
use itertools::Itertools;

#[derive(Clone, Copy)]
pub struct Screen {
    pub columns: usize,
    pub heading: Style,
}

impl Screen {
    pub fn heading(self, text: &str) -> String {
        format!("{0}{1}{0:#}", self.heading, clean(text))
    }

    pub fn paragraph(self, indent: &str, text: &str) -> String {
        self.wrapped(indent, indent, text)
    }

    /// One of a list.
    pub fn item(self, text: &str) -> String {
        self.wrapped("  ", "      ", text)
    }

    fn wrapped(self, first: &str, rest: &str, text: &str) -> String {
        let options = textwrap::Options::new(self.columns).initial_indent(first).subsequent_indent(rest);
        textwrap::fill(&clean(text), options.word_splitter(textwrap::WordSplitter::NoHyphenation).break_words(false))
            + "\n"
    }
}

/// One line, which cannot steer a terminal.
pub fn clean(text: &str) -> String {
    text.replace(['\n', '\t'], " ").replace(char::is_control, "?")
}

/// A row of one cell is a remark, and widens no column.
pub fn table(indent: &str, rows: &[Vec<String>]) -> String {
    let width = |column: usize| {
        let cells = rows.iter().filter(|row| row.len() > 1).filter_map(|row| row.get(column));
        cells.map(|cell| cell.chars().count()).max().unwrap_or(0)
    };
    let widths = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect_vec();
    let line =
        |row: &Vec<String>| row.iter().zip(&widths).map(|(cell, &width)| format!("{:width$}", clean(cell))).join("  ");
    rows.iter().map(|row| format!("{indent}{}\n", line(row).trim_end())).join("")
}

#[test]
fn no_cell_or_paragraph_carries_a_control_code() {
    let (screen, name) = (Screen { columns: 12, heading: Style::new() }, "a\x1b[2J\nb");
    assert_eq!(screen.paragraph(" ", &format!("{name} and a word")), " a?[2J b and\n a word\n");
    assert_eq!(table("", &[vec![name.into(), "x".into()], vec!["y".into(), "z".into()]]), "a?[2J b  x\ny        z\n");
}
