//! An explanation for people: the answer first, then the causes, then what to do.

use itertools::Itertools;

use super::plain;
use super::screen::{Screen, clean, table};
use crate::{Cause, Explanation, Outlook, Reason, Remedy, Seconds, Start, Timestamp, Wait};

/// So many of the jobs that share an answer are named.
const MOST_ALIKE: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Advice {
    Commands,
    /// For a job that has not been submitted.
    Options,
}

pub fn page(screen: Screen, answer: &Explanation, advice: Advice, now: Timestamp) -> String {
    let (theirs, own): (Vec<_>, Vec<_>) = answer.remedies.iter().partition(|remedy| remedy.by_administrator);
    let title = if answer.outlook == Outlook::WillStart { "To start sooner" } else { "What you can do" };
    let notes =
        waits(answer).into_iter().chain(answer.notes.iter().cloned()).map(|note| screen.paragraph("", &note)).join("");
    let ending = [
        remedies(screen, title, &own, advice, now),
        remedies(screen, "What an administrator can do", &theirs, advice, now),
        notes,
    ];
    let parts = [screen.paragraph("", &answer.summary) + &alike(screen, answer)]
        .into_iter()
        .chain(answer.causes.iter().map(|each| cause(screen, each)))
        .chain(ending);
    parts.filter(|part| !part.is_empty()).join("\n")
}

fn alike(screen: Screen, answer: &Explanation) -> String {
    let named = answer.alike.iter().take(MOST_ALIKE).join(", ");
    let also = if answer.outlook == Outlook::Running { "Also running" } else { "For the same reason" };
    match answer.alike.len() {
        0 => String::new(),
        1..=MOST_ALIKE => screen.paragraph("", &format!("{also}: {named}.")),
        all => screen.paragraph("", &format!("{also}: {named} and {} more.", all - MOST_ALIKE)),
    }
}

fn cause(screen: Screen, cause: &Cause) -> String {
    // Slurm's longest codes are sentences themselves.
    let code = cause.reason.to_string();
    let code = code.split(',').next().filter(|code| cause.reason != Reason::None && !code.contains(' '));
    let code = code.map(|code| format!(" ({code})")).unwrap_or_default();
    let text = cause.text.lines().map(|line| screen.paragraph("  ", line)).join("");
    let rows = table("    ", &cause.rows.iter().map(|row| row.cells.clone()).collect_vec());
    format!("{}{code}\n{text}{rows}", screen.heading(&cause.title))
}

fn remedies(screen: Screen, title: &str, remedies: &[&Remedy], advice: Advice, now: Timestamp) -> String {
    let start = |remedy: &Remedy| match remedy.start {
        Start::Now => "now".into(),
        Start::At(time) => plain::moment(time, now),
        Start::Open => "later".into(),
    };
    let Some(width) = remedies.iter().map(|remedy| start(remedy).len()).max() else { return String::new() };
    let lines = remedies.iter().map(|remedy| {
        let words = remedy.option.as_ref().filter(|_| advice == Advice::Options).unwrap_or(&remedy.command);
        let line = format!("  {:width$}  {}", start(remedy), clean(words));
        // As a comment, the remark does no harm if it is pasted with the command.
        match format!("{line}  # {}\n", clean(&remedy.text)) {
            short if short.chars().count() <= screen.columns => short,
            _ => format!("{line}\n{}", screen.paragraph(&format!("{}# ", " ".repeat(width + 6)), &remedy.text)),
        }
    });
    format!("{}\n{}", screen.heading(title), lines.format(""))
}

/// Unless the summary has said it all.
fn waits(answer: &Explanation) -> Option<String> {
    let (waited, is_over) = (&answer.waited, answer.outlook >= Outlook::Running);
    let each = waited.iter().map(|wait| format!("{} for {}", plain::length(wait.seconds), wait.reason)).join(", ");
    let is_news = Wait::total(waited) >= Seconds(10) && (is_over || waited.len() > 1);
    is_news.then(|| format!("{}: {each}.", if is_over { "It waited" } else { "So far" }))
}
