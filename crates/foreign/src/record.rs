//! The three forms in which Slurm's commands print, cut into named values.

use itertools::Itertools;

/// Slurm's ways to say that there is no value.
const ABSENT: [&str; 7] = ["", "(null)", "N/A", "None", "NONE", "Unknown", "*"];

/// Of a name that occurs twice the first counts: free text, which may look like anything, comes late in a record.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Record<'a>(pub Vec<(&'a str, &'a str)>);

impl<'a> Record<'a> {
    /// Words of the form `Key=Value`, as `scontrol` prints them.
    pub fn of_words(text: &'a str) -> Self {
        Record(text.split_whitespace().filter_map(|word| word.split_once('=')).collect())
    }

    /// Lines of the form `Key = Value`.
    pub fn of_lines(text: &'a str) -> Self {
        Record(
            text.lines()
                .filter_map(|line| line.split_once('='))
                .map(|(key, value)| (key.trim(), value.trim()))
                .collect(),
        )
    }

    /// As it was printed.
    pub fn text(&self, key: &str) -> &'a str {
        self.0.iter().find(|(name, _)| *name == key).map_or("", |(_, value)| value)
    }

    pub fn get(&self, key: &str) -> Option<&'a str> {
        Some(self.text(key)).filter(|value| is_given(value))
    }

    pub fn string(&self, key: &str) -> Option<String> {
        self.get(key).map(Into::into)
    }

    pub fn parsed<T: std::str::FromStr>(&self, key: &str) -> Option<T> {
        self.get(key)?.parse().ok()
    }

    /// A count for which Slurm prints zero where there is none.
    pub fn count(&self, key: &str) -> Option<u32> {
        self.parsed(key).filter(|&count| count > 0)
    }

    pub fn list(&self, key: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        self.get(key).into_iter().flat_map(|list| list.split(',')).filter(|item| !item.is_empty())
    }

    pub fn strings(&self, key: &str) -> Vec<String> {
        self.list(key).map_into().collect()
    }
}

pub(crate) fn is_given(value: &str) -> bool {
    !ABSENT.contains(&value)
}

/// Each line that starts with `opening`, with the indented and empty lines that follow it.
pub(crate) fn blocks<'a>(text: &'a str, opening: &str) -> Vec<&'a str> {
    let line_starts = [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1));
    let heads = line_starts.filter(|&at| text[at..].starts_with(|first: char| !first.is_whitespace()));
    let each = heads.chain([text.len()]).tuple_windows().map(|(from, to)| &text[from..to]);
    each.filter(|block| block.starts_with(opening)).collect()
}

/// Lines of cells with `|` between them, where no cell is free text.
pub(crate) fn plain_rows<'a>(text: &'a str, columns: &[&'a str]) -> Vec<Record<'a>> {
    let whole = text.lines().filter(|line| line.split('|').count() == columns.len());
    whole.map(|line| Record(columns.iter().copied().zip(line.split('|')).collect())).collect()
}

/// What ends each cell where some are users' text. It is drawn anew for each reading, so no job's name holds it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Separator(pub String);

impl Separator {
    /// Its first character occurs nowhere else in it, so no text before it can move where it is found.
    pub fn new() -> Self {
        Separator(['^'].into_iter().chain(std::iter::repeat_with(fastrand::alphanumeric).take(7)).collect())
    }

    /// Absent unless the text is whole rows. The first column must be one without line breaks.
    pub fn rows<'a>(&self, text: &'a str, columns: &[&'a str]) -> Option<Vec<Record<'a>>> {
        let mut cells = text.split(&self.0).collect_vec();
        cells.pop();
        let row = |cells: &[&'a str]| {
            let mut record = Record(columns.iter().copied().zip(cells.iter().copied()).collect());
            // Before it come the end of the last line and perhaps a heading.
            record.0[0].1 = cells[0].rsplit('\n').next().unwrap_or_default();
            record
        };
        cells.len().is_multiple_of(columns.len()).then(|| cells.chunks(columns.len()).map(row).collect())
    }
}
