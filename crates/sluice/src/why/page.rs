//! An explanation for people: the answer first, then the causes, then what to do.

use anstyle::Style;
use itertools::Itertools;
use sluice_compat::console::printable;
use sluice_model::text::plain;
use sluice_model::{Cause, Explanation, Outlook, Reason, Remedy, Row, Seconds, Start, Timestamp, Wait};
use std::fmt::{self, Formatter};

const WIDTH: usize = 100;
const BOLD: Style = Style::new().bold();
/// So many of the jobs that share an answer are named.
const MOST_ALIKE: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Advice {
    Commands,
    /// For a job that has not been submitted.
    Options,
}

pub struct Page<'a> {
    pub answer: &'a Explanation,
    pub advice: Advice,
    pub now: Timestamp,
}

impl fmt::Display for Page<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let answer = self.answer;
        paragraph(f, "", &answer.summary)?;
        if !answer.alike.is_empty() {
            let named = answer.alike.iter().take(MOST_ALIKE).join(", ");
            let rest = answer.alike.len().saturating_sub(MOST_ALIKE);
            let more = if rest > 0 { format!(" and {rest} more") } else { String::new() };
            let verb = if answer.outlook == Outlook::Running { "Also running" } else { "For the same reason" };
            paragraph(f, "", &format!("{verb}: {named}{more}."))?;
        }
        answer.causes.iter().try_for_each(|each| cause(f, each))?;
        let (theirs, own): (Vec<_>, Vec<_>) = answer.remedies.iter().partition(|remedy| remedy.by_administrator);
        self.remedies(
            f,
            if answer.outlook == Outlook::WillStart { "To start sooner" } else { "What you can do" },
            &own,
        )?;
        self.remedies(f, "What an administrator can do", &theirs)?;
        let notes = self.waits().into_iter().chain(answer.notes.iter().cloned()).collect_vec();
        if !notes.is_empty() {
            writeln!(f)?;
        }
        notes.iter().try_for_each(|note| paragraph(f, "", note))
    }
}

impl Page<'_> {
    fn remedies(&self, f: &mut Formatter<'_>, title: &str, remedies: &[&Remedy]) -> fmt::Result {
        if remedies.is_empty() {
            return Ok(());
        }
        writeln!(f, "\n{BOLD}{title}{BOLD:#}")?;
        let start = |remedy: &Remedy| match remedy.start {
            Start::Now => "now".into(),
            Start::At(time) => plain::moment(time, self.now),
            Start::Open => "later".into(),
        };
        let width = remedies.iter().map(|remedy| start(remedy).len()).max().unwrap_or(0);
        remedies.iter().try_for_each(|remedy| {
            let words = remedy.option.as_ref().filter(|_| self.advice == Advice::Options).unwrap_or(&remedy.command);
            writeln!(f, "  {:width$}  {}", start(remedy), clean(words))?;
            paragraph(f, &" ".repeat(width + 6), &remedy.text)
        })
    }

    /// Unless the summary has said it all.
    fn waits(&self) -> Option<String> {
        let (waited, is_over) = (&self.answer.waited, self.answer.outlook >= Outlook::Running);
        let each = waited.iter().map(|wait| format!("{} for {}", plain::length(wait.seconds), wait.reason)).join(", ");
        let is_news = Wait::total(waited) >= Seconds(10) && (is_over || waited.len() > 1);
        is_news.then(|| format!("{}: {each}.", if is_over { "It waited" } else { "So far" }))
    }
}

fn cause(f: &mut Formatter<'_>, cause: &Cause) -> fmt::Result {
    // Slurm's longest codes are sentences themselves.
    let code = cause.reason.to_string();
    let code = code.split(',').next().filter(|code| cause.reason != Reason::None && !code.contains(' '));
    writeln!(
        f,
        "\n{BOLD}{}{BOLD:#}{}",
        clean(&cause.title),
        code.map(|code| format!(" ({code})")).unwrap_or_default()
    )?;
    cause.text.lines().try_for_each(|line| paragraph(f, "  ", line))?;
    let width = |column: usize| {
        let cells = cause.rows.iter().filter(|row| row.cells.len() > 1).filter_map(|row| row.cells.get(column));
        cells.map(|cell| cell.chars().count()).max().unwrap_or(0)
    };
    cause.rows.iter().try_for_each(|Row { cells }| {
        let line =
            cells.iter().enumerate().map(|(column, cell)| format!("{:1$}", clean(cell), width(column))).join("  ");
        writeln!(f, "    {}", line.trim_end())
    })
}

fn paragraph(f: &mut Formatter<'_>, indent: &str, text: &str) -> fmt::Result {
    let columns = rustix::termios::tcgetwinsize(std::io::stdout()).map_or(WIDTH, |size| size.ws_col.into());
    let options = textwrap::Options::new(if columns < 40 { WIDTH } else { columns.min(WIDTH) });
    let options =
        options.initial_indent(indent).subsequent_indent(indent).word_splitter(textwrap::WordSplitter::NoHyphenation);
    writeln!(f, "{}", textwrap::fill(&clean(text), options))
}

/// Names and reasons are other people's text.
fn clean(text: &str) -> String {
    printable(text.as_bytes()).replace(['\n', '\t'], " ")
}
