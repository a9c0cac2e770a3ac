//! The list of nodes: three bars, the timeline, and whom idle hardware is kept for.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use sluice_model::{Gauge, NodeUse, SpanKind, Timestamp};

use super::pen::{ALARM, FAINT, KEPT, PLAIN, width};
use super::timeline::{Timeline, title};
use super::{brief, heading, row};
use crate::top::groups::outage;
use crate::top::view::{List, View};

/// From this width on, each bar has its numbers.
const ROOMY: usize = 110;

/// The CPUs, the memory or the GPUs.
pub struct Measure {
    pub title: &'static str,
    pub of: fn(&NodeUse) -> Gauge,
    pub write: fn(u64) -> String,
}

pub const MEASURES: [Measure; 3] = [
    Measure { title: "CPUs", of: |node| node.cpus, write: brief::number },
    Measure { title: "Memory", of: |node| node.memory, write: brief::memory },
    Measure { title: "GPUs", of: |node| node.gpus, write: brief::number },
];

struct Widths {
    name: usize,
    /// Of each bar, and of its numbers.
    measures: [(usize, usize); 3],
    timeline: usize,
}

impl Widths {
    fn of(view: &View, screen: usize) -> Widths {
        let (rows, nodes) = (&view.node_rows, &view.overview.nodes);
        let name = rows.iter().map(|row| width(&name(nodes, row))).max().unwrap_or(0).clamp(4, (screen / 5).max(4));
        let measures = MEASURES.each_ref().map(|measure| {
            let numbers = rows.iter().map(|row| brief::fraction((measure.of)(&nodes[row[0]]), measure.write).len());
            match numbers.max().unwrap_or(0) {
                0 => (0, 0),
                numbers if screen >= ROOMY => (if screen >= 160 { 16 } else { 8 }, numbers),
                _ => (if name <= 8 && screen >= 80 { 8 } else { 6 }, 0),
            }
        });
        let columns = measures.iter().flat_map(|&(bar, numbers)| [bar, numbers]).chain([name]);
        let taken: usize = columns.filter(|&cells| cells > 0).map(|cells| cells + 1).sum();
        Widths { name, measures, timeline: screen.saturating_sub(2 + taken + (screen / 6).clamp(18, 32)) }
    }
}

pub fn draw(buffer: &mut Buffer, area: Rect, view: &mut View) {
    let window = view.node_cursor.window(usize::from(area.height).saturating_sub(1), view.node_rows.len());
    let (widths, timeline, nodes) = (Widths::of(view, area.width.into()), Timeline::of(view), &view.overview.nodes);
    let has_focus = view.focus == List::Nodes;

    let mut pen = heading(buffer, area, has_focus);
    pen.column(widths.name).write("Node", PLAIN);
    for (measure, (bar, numbers)) in MEASURES.iter().zip(widths.measures) {
        pen.column(bar).write(measure.title, PLAIN);
        pen.column(numbers);
    }
    timeline.axis(pen.column(widths.timeline));
    pen.write("Kept idle for", PLAIN);

    if view.node_rows.is_empty() {
        let words = if nodes.is_empty() { "The cluster shows you no nodes." } else { "No node matches." };
        row(buffer, area, 0, false).write(words, FAINT);
    }
    for (line, at) in window.enumerate() {
        let (members, is_selected) = (&view.node_rows[at], has_focus && at == view.node_cursor.at);
        let (node, mut pen) = (&nodes[members[0]], row(buffer, area, line, is_selected));
        pen.column(widths.name).write(&name(nodes, members), if is_selected { PLAIN.reversed() } else { PLAIN });
        for (measure, (bar, numbers)) in MEASURES.iter().zip(widths.measures) {
            pen.column(bar).bar((measure.of)(node), outage(node).is_none());
            pen.column(numbers).write(&brief::fraction((measure.of)(node), measure.write), PLAIN);
        }
        timeline.node(pen.column(widths.timeline), node);
        let (remark, style) = remark(node, view.overview.now, pen.room());
        pen.write(&remark, style);
    }
}

/// `n7`, or `n7 +11` for it and eleven like it.
fn name(nodes: &[NodeUse], members: &[usize]) -> String {
    match members.len() {
        1 => nodes[members[0]].name.clone(),
        all => format!("{} +{}", nodes[members[0]].name, all - 1),
    }
}

fn remark(node: &NodeUse, now: Timestamp, room: usize) -> (String, Style) {
    match (outage(node), node.keeper()) {
        (Some(outage), _) if node.remark.is_empty() => (outage.into(), ALARM),
        (Some(outage), _) => (format!("{outage}: {}", node.remark), ALARM),
        (None, Some(span)) => {
            let whom = match span.kind {
                _ if !span.label.is_empty() => title(span),
                SpanKind::Reservation => "a reservation".into(),
                _ => "a job".into(),
            };
            let timed = format!("{whom} in {}", brief::length(span.start.since(now)));
            (if span.start > now && width(&timed) <= room { timed } else { whom }, KEPT)
        }
        (None, None) => (String::new(), PLAIN),
    }
}
