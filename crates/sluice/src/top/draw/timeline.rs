//! Spans of the plan, drawn along the time.

use itertools::Itertools;
use ratatui::style::{Color, Style};
use sluice_model::{JobId, NodeUse, Seconds, Span, SpanKind, Timestamp};

use super::brief;
use super::pen::{FAINT, KEPT, MINE, PLAIN, Pen, USED, width};
use crate::top::view::View;

const HOUR: u64 = 3600;
/// Each has quarters that are round numbers.
pub const HORIZONS: [Seconds; 11] = [
    Seconds(HOUR / 3),
    Seconds(HOUR),
    Seconds(2 * HOUR),
    Seconds(4 * HOUR),
    Seconds(8 * HOUR),
    Seconds(12 * HOUR),
    Seconds(24 * HOUR),
    Seconds(48 * HOUR),
    Seconds(96 * HOUR),
    Seconds(192 * HOUR),
    Seconds(384 * HOUR),
];

/// Unless the user has chosen, it has the usual node's next start, or else its last end, in its first half.
pub fn horizon(view: &View) -> Seconds {
    view.horizon.unwrap_or_else(|| {
        let (nodes, now) = (&view.overview.nodes, view.overview.now);
        let median = |time_of: fn(&NodeUse) -> Option<Timestamp>| {
            let ahead = nodes.iter().filter_map(time_of).map(|time| time.since(now));
            let ahead = ahead.filter(|ahead| ahead <= &HORIZONS[HORIZONS.len() - 1]).sorted().collect_vec();
            ahead.get(ahead.len() / 2).copied()
        };
        let next_start =
            median(|node| node.spans.iter().find(|span| span.kind == SpanKind::Booked).map(|span| span.start));
        let last_end = || {
            median(|node| node.spans.iter().filter(|span| span.kind == SpanKind::Running).map(|span| span.end).max())
        };
        let wanted = next_start.or_else(last_end).unwrap_or(Seconds(HOUR)).times(2_u64);
        HORIZONS.into_iter().find(|&horizon| horizon >= wanted).unwrap_or(HORIZONS[HORIZONS.len() - 1])
    })
}

/// `7 alice`, a reservation's name, or nothing for what the user may not see.
pub fn title(span: &Span) -> String {
    format!("{} {}", span.label, span.user).trim().into()
}

pub fn stroke(kind: SpanKind) -> (&'static str, Style) {
    match kind {
        SpanKind::Running => ("━", USED),
        SpanKind::Booked => ("═", KEPT),
        SpanKind::Forecast => ("┄", FAINT),
        SpanKind::Reservation => ("#", PLAIN.fg(Color::Magenta)),
    }
}

#[derive(Clone, Copy)]
pub struct Timeline {
    now: Timestamp,
    horizon: Seconds,
    selected: Option<JobId>,
}

impl Timeline {
    pub fn of(view: &View) -> Timeline {
        Timeline { now: view.overview.now, horizon: horizon(view), selected: view.job().map(|job| job.id) }
    }

    pub fn axis(self, mut pen: Pen) {
        let (cells, marks) = (pen.room(), if pen.room() >= 24 { 4 } else { 2 });
        for mark in 0..marks {
            let ahead = Seconds(self.horizon.0 * mark as u64 / marks as u64);
            let label = if mark == 0 { "now".into() } else { format!("+{}", brief::length(ahead)) };
            pen.part(cells * (mark + 1) / marks - cells * mark / marks).write(&label, PLAIN);
        }
    }

    /// Where spans overlap, the selected job's shows, then the one for which hardware is kept, then the largest.
    pub fn node(self, pen: Pen, node: &NodeUse) {
        let weight = |span: &&Span| {
            let is_keeper = node.keeper().is_some_and(|keeper| std::ptr::eq(keeper, *span));
            let is_backdrop = span.kind == SpanKind::Reservation;
            (self.is_selected(span), !is_backdrop, is_keeper, span.kind != SpanKind::Forecast, span.gpus, span.cpus)
        };
        self.spans(pen, &node.spans.iter().sorted_by_key(weight).collect_vec(), true);
    }

    /// Later ones cover earlier ones. Each that begins in sight has at least a cell.
    pub fn spans(self, mut pen: Pen, spans: &[&Span], with_titles: bool) {
        let mut cells = vec![None; pen.room()];
        let count = cells.len();
        let cell = |time: Timestamp| (time.since(self.now).0 as f64 * count as f64 / self.horizon.0 as f64).round();
        for (at, span) in spans.iter().enumerate() {
            let first = cell(span.start) as usize;
            let length = (cell(span.end) as usize).saturating_sub(first).max(1);
            cells.iter_mut().skip(first).take(length).for_each(|cell| *cell = Some(at));
        }
        for (length, at) in cells.into_iter().dedup_with_count() {
            let (mut part, Some(at)) = (pen.part(length), at) else { continue };
            let (span, (line, style)) = (spans[at], stroke(spans[at].kind));
            let style = if span.mine { style.patch(MINE) } else { style };
            let style = if self.is_selected(span) { style.reversed() } else { style };
            // A part of an id would name another job.
            let title =
                [title(span), span.label.clone()].into_iter().find(|title| with_titles && width(title) < length);
            part.write(&title.unwrap_or_default(), style);
            let rest = part.room();
            part.write(&line.repeat(rest), style);
        }
    }

    fn is_selected(self, span: &Span) -> bool {
        span.job.is_some() && span.job == self.selected
    }
}
