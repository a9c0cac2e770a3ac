//! The explanation of the selected job, the plan of the selected node, and the help.

use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use sluice_model::text::page::{Advice, page};
use sluice_model::text::screen::Screen;
use sluice_model::text::{hostlist, plain};
use sluice_model::{NodeUse, Span, SpanKind, Timestamp};

use super::nodes::MEASURES;
use super::pen::{ALARM, BOLD, FAINT, KEPT, PLAIN, Pen, USED, width};
use super::timeline::{Timeline, stroke, title};
use super::{brief, heading, row};
use crate::top::groups::outage;
use crate::top::keys::HELP;
use crate::top::view::{List, Mode, View};

const HEADING: anstyle::Style = anstyle::Style::new().bold();

/// One line of the pane.
#[derive(Clone)]
enum Line {
    Words(Vec<(String, Style)>),
    /// With its description.
    Span(Span, String),
}

fn words(text: impl Into<String>, style: Style) -> Line {
    Line::Words(vec![(text.into(), style)])
}

pub fn draw(buffer: &mut Buffer, area: Rect, view: &mut View) {
    let screen = Screen { columns: usize::from(area.width).saturating_sub(1).clamp(20, 120), heading: HEADING };
    let (name, mut lines) = match (view.mode, view.focus) {
        (Mode::Help, _) => ("Help".into(), help()),
        (_, List::Queue) => explanation(view, screen),
        (_, List::Nodes) => plan(view, screen),
    };
    let (height, is_alone) = (usize::from(area.height).saturating_sub(1), view.mode != Mode::Everything);
    if lines.len() > height && !is_alone {
        lines.retain(|line| !matches!(line, Line::Words(parts) if parts.iter().all(|(text, _)| text.is_empty())));
    }
    view.page = height;
    view.scroll = if is_alone { view.scroll.min(lines.len().saturating_sub(height)) } else { 0 };

    let mut pen = heading(buffer, area, is_alone);
    if let Some(hidden @ 1..) = lines.len().checked_sub(view.scroll + height) {
        let key = if is_alone { "↓" } else { "Enter" };
        pen.write_last(&format!("{key}: {} ", plain::count(hidden, "more line")), PLAIN);
    }
    pen.write(&name, PLAIN);

    let described = lines.iter().map(|line| if let Line::Span(_, text) = line { width(text) } else { 0 });
    let (described, timeline) = (described.max().unwrap_or(0), Timeline::of(view));
    for (at, line) in lines.iter().skip(view.scroll).take(height).enumerate() {
        let mut pen: Pen = row(buffer, area, at, false);
        match line {
            Line::Words(parts) => parts.iter().for_each(|(text, style)| _ = pen.write(text, *style)),
            Line::Span(span, text) => {
                pen.column(described).write(text, PLAIN);
                timeline.spans(pen, &[span], false);
            }
        }
    }
}

/// The page of `sluice why`. Only its headings have escape codes, since all else on it has been cleaned.
fn explanation(view: &View, screen: Screen) -> (String, Vec<Line>) {
    let Some(job) = view.job() else { return ("Why".into(), Vec::new()) };
    let (begin, end) = (format!("{HEADING}"), format!("{HEADING:#}"));
    let styled = |line: &str| match line.strip_prefix(&begin).and_then(|rest| rest.split_once(&end)) {
        Some((heading, rest)) => Line::Words(vec![(heading.into(), BOLD), (rest.into(), PLAIN)]),
        None => words(line, PLAIN),
    };
    let lines = match view.explanation() {
        None => vec![words("…", FAINT)],
        Some(Err(cause)) => paragraph(screen, cause, ALARM),
        Some(Ok(answers)) => {
            let mut pages = answers.iter().map(|answer| page(screen, answer, Advice::Commands, view.overview.now));
            pages.join("\n").lines().map(styled).collect()
        }
    };
    (format!("Why {}", job.job), lines)
}

fn paragraph(screen: Screen, text: &str, style: Style) -> Vec<Line> {
    screen.paragraph("", text).lines().map(|line| words(line, style)).collect()
}

fn plan(view: &View, screen: Screen) -> (String, Vec<Line>) {
    let Some(node) = view.nodes().next() else { return ("Plan".into(), Vec::new()) };
    let (now, count) = (view.overview.now, view.nodes().count());
    let used = MEASURES.iter().filter(|measure| (measure.of)(node).total > 0);
    let mut used =
        used.map(|measure| format!("{} {}", measure.title, brief::fraction((measure.of)(node), measure.write)));
    let each = if count > 1 { format!(" on each of {count} nodes") } else { String::new() };
    let out = outage(node).map(|outage| format!("Out of service ({outage}). {}", node.remark));
    let described = node.spans.iter().map(|span| description(span, now)).collect_vec();
    let described = sluice_model::text::screen::table("", &described);
    let lines = [
        paragraph(screen, &format!("In use{each}: {}.", used.join(", ")), PLAIN),
        out.map(|text| paragraph(screen, &text, ALARM)).unwrap_or_default(),
        kept(node, now).map(|text| paragraph(screen, &text, KEPT)).unwrap_or_default(),
        node.spans.iter().zip(described.lines()).map(|(span, text)| Line::Span(span.clone(), text.into())).collect(),
    ];
    (format!("Plan of {}", hostlist::fold(view.nodes().map(|node| &node.name))), lines.concat())
}

fn size(cpus: u64, memory: u64, gpus: u64) -> String {
    let counted = |amount: u64, noun| (amount > 0).then(|| plain::count(amount as usize, noun));
    let memory = (memory > 0).then(|| format!("{} of memory", brief::memory(memory)));
    [counted(gpus, "GPU"), counted(cpus, "CPU"), memory].into_iter().flatten().join(", ")
}

fn kept(node: &NodeUse, now: Timestamp) -> Option<String> {
    let span = node.keeper()?;
    let whom = match (span.kind, &*span.label) {
        (SpanKind::Reservation, "") => "a reservation".into(),
        (SpanKind::Reservation, name) => format!("reservation {name}"),
        (_, "") => "another user's job".into(),
        (_, id) => format!("job {id} of {}", span.user),
    };
    let rule = match (span.start > now, span.kind) {
        (true, _) => {
            format!(" It starts at {}, and only a job that ends by then can have that.", plain::moment(span.start, now))
        }
        (false, SpanKind::Reservation) => format!(" It lasts until {}.", plain::moment(span.end, now)),
        (false, _) => String::new(),
    };
    Some(format!("Kept idle for {whom}: {}.{rule}", size(node.cpus.kept, node.memory.kept, node.gpus.kept)))
}

fn description(span: &Span, now: Timestamp) -> Vec<String> {
    let (verb, time) = match span.kind {
        SpanKind::Running => ("runs until", span.end),
        SpanKind::Booked => ("booked for", span.start),
        SpanKind::Forecast => ("planned for", span.start),
        SpanKind::Reservation if span.start > now => ("reserved from", span.start),
        SpanKind::Reservation => ("reserved until", span.end),
    };
    let name = if span.label.is_empty() { "(private)".into() } else { title(span) };
    vec![name, size(span.cpus, 0, span.gpus), format!("{verb} {}", plain::moment(time, now))]
}

fn help() -> Vec<Line> {
    let entry =
        |sign: &str, style, meaning: &str| Line::Words(vec![(format!("{sign:10}"), style), (meaning.into(), PLAIN)]);
    let bars = [
        entry("████", USED, "in use"),
        entry("▒▒▒▒", KEPT, "idle, but kept for a waiting job or a reservation"),
        entry("····", FAINT, "free; x if the node is out of service"),
    ];
    let strokes = [
        (SpanKind::Running, "runs, at most until its time limit"),
        (SpanKind::Booked, "booked: no other job may delay it"),
        (SpanKind::Forecast, "planned, but nothing is kept for it yet"),
        (SpanKind::Reservation, "a reservation"),
    ];
    let strokes = strokes.map(|(kind, meaning)| entry(&stroke(kind).0.repeat(4), stroke(kind).1, meaning));
    let keys = HELP.map(|(key, meaning)| entry(key, BOLD, meaning));
    [&keys[..], &[words("", PLAIN)], &bars, &strokes].concat()
}
