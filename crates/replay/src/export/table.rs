//! Cuts the text into rows: `sacct`'s columns, its parsable output, or either as a spreadsheet saves it.

use itertools::Itertools;
use std::fmt::Display;
use std::ops::Range;

use super::{COMMAND, Fault};

const DELIMITERS: [u8; 4] = *b"|\t;,";
/// A delimiter that `sacct` leaves unquoted is most likely in one of these.
const FREE_TEXT: [&str; 7] = ["JobName", "Constraints", "Comment", "AdminComment", "Extra", "SubmitLine", "WorkDir"];

pub struct Row<'a> {
    heads: &'a [String],
    cells: Vec<String>,
    /// Whether a value that is too long for its column is cut off.
    is_in_columns: bool,
}

fn position(heads: &[String], column: &str) -> Option<usize> {
    heads.iter().position(|head| head.eq_ignore_ascii_case(column))
}

impl Row<'_> {
    pub fn has(&self, column: &str) -> bool {
        position(self.heads, column).is_some()
    }

    /// Absent if it is empty.
    pub fn get(&self, column: &str) -> Option<&str> {
        Some(self.cells.get(position(self.heads, column)?)?.as_str()).filter(|cell| !cell.is_empty())
    }

    pub fn first(&self, columns: &[&str]) -> Option<&str> {
        columns.iter().find_map(|column| self.get(column))
    }

    /// As `get`, for a value that is of no use in part.
    pub fn whole(&self, column: &str) -> Result<Option<&str>, String> {
        match self.get(column) {
            Some(cut) if self.is_in_columns && cut.ends_with('+') => {
                Err(format!("{column} is cut off at {cut:?}; with -P sacct prints it in full"))
            }
            cell => Ok(cell),
        }
    }

    pub fn parse<T, E: Display>(
        &self,
        column: &str,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Result<Option<T>, String> {
        let parsed = |cell| parse(cell).map_err(|error| format!("{column} is {cell:?}: {error}"));
        self.whole(column)?.map(parsed).transpose()
    }
}

enum Layout {
    /// In characters.
    Columns(Vec<Range<usize>>),
    /// `sacct` quotes nothing, so a quote is then part of a job's name.
    Plain(char),
    Quoted(Box<csv::Reader<std::io::Cursor<Vec<u8>>>>),
}

impl Layout {
    fn of(heading: &str, below: &str) -> Layout {
        match DELIMITERS.into_iter().find(|&delimiter| heading.contains(char::from(delimiter))) {
            Some(b'|') if !heading.contains('"') => Layout::Plain('|'),
            Some(delimiter) => {
                let mut format = csv::ReaderBuilder::new();
                format.delimiter(delimiter).has_headers(false).flexible(true).buffer_capacity(1024);
                Layout::Quoted(Box::new(format.from_reader(Default::default())))
            }
            None => {
                let runs = below.chars().enumerate().chunk_by(|&(_, sign)| sign == '-');
                let dashes = runs.into_iter().filter(|(is_dash, _)| *is_dash);
                Layout::Columns(
                    dashes.filter_map(|(_, mut run)| run.next().map(|(at, _)| at..at + 1 + run.count())).collect(),
                )
            }
        }
    }

    fn cells(&mut self, line: &str) -> Vec<String> {
        match self {
            Layout::Plain(delimiter) => line.split(*delimiter).map(Into::into).collect(),
            Layout::Columns(spans) => {
                let signs = line.chars().collect_vec();
                spans.iter().map(|span| signs.iter().skip(span.start).take(span.len()).collect()).collect()
            }
            Layout::Quoted(reader) => {
                *reader.get_mut() = std::io::Cursor::new(line.into());
                let mut record = csv::StringRecord::new();
                let read = reader.seek_raw(std::io::SeekFrom::Start(0), csv::Position::new());
                let _ = read.and_then(|()| reader.read_record(&mut record));
                record.iter().map(Into::into).collect()
            }
        }
    }
}

fn is_heading(line: &str) -> bool {
    let is_job_id = |word: &str| ["JobID", "JobIDRaw"].iter().any(|name| name.eq_ignore_ascii_case(word));
    // The command itself is often pasted above its output.
    !line.contains("sacct ") && line.split(|sign: char| !sign.is_alphanumeric()).any(is_job_id)
}

/// Passes over whatever stands above the heading, and over the heading if it comes again.
pub fn read(text: &str, required: &[&[&str]], mut each: impl FnMut(&Row) -> Result<(), String>) -> Result<(), Fault> {
    if text.contains('\0') {
        return Err(Fault::of_file("it has NUL bytes, as UTF-16 does; save it as UTF-8"));
    }
    let lines = text.split(if text.contains('\n') { '\n' } else { '\r' });
    let lines = lines.map(|line| line.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\u{1a}']));
    let mut lines = (1..).zip(lines).filter(|(_, line)| !line.trim().is_empty()).peekable();
    let no_heading = || Fault::of_file(format!("no line is a heading with JobID; export the jobs with: {COMMAND}"));
    let (first, heading) = lines.find(|(_, line)| is_heading(line)).ok_or_else(no_heading)?;
    let mut layout = Layout::of(heading, lines.peek().map_or("", |&(_, below)| below));
    let trimmed = |cells: Vec<String>| cells.iter().map(|cell| cell.trim().to_owned()).collect_vec();
    let heads = trimmed(layout.cells(heading));
    if let Some(lacking) = required.iter().find(|any| any.iter().all(|column| position(&heads, column).is_none())) {
        let cause = format!("there is no column {}; export the jobs with: {COMMAND}", lacking.join(" or "));
        return Err(Fault { line: Some(first), cause });
    }
    let named = heads.iter().rposition(|head| !head.is_empty()).map_or(0, |last| last + 1);
    let free_text = FREE_TEXT.iter().filter_map(|column| position(&heads, column)).exactly_one().ok();
    for (number, line) in lines {
        let at_line = |cause| Fault { line: Some(number), cause };
        let mut cells = layout.cells(line);
        if let (Layout::Plain(_), Some(column), true) = (&layout, free_text, cells.len() > heads.len()) {
            let joined = cells.drain(column..=column + cells.len() - heads.len()).join("|");
            cells.insert(column, joined);
        }
        let cells = trimmed(cells);
        let is_blank = |cell: &String| cell.trim_matches('-').is_empty();
        if cells.iter().all(is_blank) || cells == heads {
            continue;
        } else if cells.len() < named || cells.iter().skip(named).any(|cell| !cell.is_empty()) {
            let advice = "a value holds the delimiter or a line end, or the line is cut off";
            return Err(at_line(format!("it has {} values under {named} headings: {advice}", cells.len())));
        }
        each(&Row { heads: &heads, cells, is_in_columns: matches!(layout, Layout::Columns(_)) }).map_err(at_line)?;
    }
    Ok(())
}
