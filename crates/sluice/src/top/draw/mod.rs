//! The screen: two lines on the whole cluster, the nodes, the queue, the detail, and a line of keys.

mod brief;
mod detail;
mod nodes;
mod pen;
mod queue;
mod timeline;

use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use sluice_model::text::{date, plain};
use sluice_model::{Gauge, ListedJob};

use super::groups::outage;
use super::view::{List, Mode, View};
use pen::{ALARM, BOLD, FAINT, KEPT, PLAIN, Pen, width};
pub use timeline::{HORIZONS, horizon};

/// From this width on, the detail stands beside the queue.
const WIDE: u16 = 170;

pub fn everything(buffer: &mut Buffer, view: &mut View) {
    let [top, body, bottom] = Layout::vertical([Length(2), Fill(1), Length(1)]).areas(buffer.area);
    summary(Pen::on(buffer, top, 0), view);
    totals(Pen::on(buffer, top, 1), view);
    match (view.mode, view.focus) {
        (Mode::Everything, _) => {
            let [nodes, queue, detail] = panes(body, view);
            nodes::draw(buffer, nodes, view);
            queue::draw(buffer, queue, view);
            detail::draw(buffer, detail, view);
        }
        (Mode::List, List::Nodes) => nodes::draw(buffer, body, view),
        (Mode::List, List::Queue) => queue::draw(buffer, body, view),
        (Mode::Detail | Mode::Help, _) => detail::draw(buffer, body, view),
    }
    footer(Pen::on(buffer, bottom, 0), view);
}

/// A list gets no more lines than it has rows. A search does not count, or the panes would jump at each letter.
fn panes(body: Rect, view: &View) -> [Rect; 3] {
    let wanted = |rows: usize| rows.clamp(1, 1000) as u16 + 1;
    let node_rows = if view.search.is_empty() { view.node_rows.len() } else { view.overview.nodes.len() };
    let (nodes, queue) = (wanted(node_rows), wanted(view.overview.jobs.len()));
    if body.width >= WIDE {
        let [nodes, rest] = Layout::vertical([Length(nodes.min(body.height / 2)), Fill(1)]).areas(body);
        let [queue, detail] = Layout::horizontal([Fill(1), Fill(1)]).spacing(1).areas(rest);
        return [nodes, queue, detail];
    }
    let lists = body.height - (body.height / 5 * 2).min(20);
    let nodes = nodes.min((lists - lists / 2).max(lists.saturating_sub(queue)));
    Layout::vertical([Length(nodes), Length(queue.min(lists - nodes)), Fill(1)]).areas(body)
}

/// A pane's first line.
fn heading(buffer: &mut Buffer, pane: Rect, has_focus: bool) -> Pen<'_> {
    let mut pen = Pen::on(buffer, pane, 0);
    pen.shade(if has_focus { BOLD.reversed() } else { FAINT.reversed() }).write(" ", PLAIN);
    pen
}

/// A line below the heading. The mark shows the selection where there are no styles.
fn row(buffer: &mut Buffer, pane: Rect, line: usize, is_selected: bool) -> Pen<'_> {
    let mut pen = Pen::on(buffer, pane, line + 1);
    pen.write(if is_selected { ">" } else { " " }, BOLD);
    pen
}

fn summary(mut pen: Pen, view: &View) {
    let (overview, scope) = (&view.overview, &view.shown_scope);
    pen.write_last(&date::write_as(overview.now, "%H:%M:%S"), if view.trouble.is_some() { ALARM } else { PLAIN });
    pen.write(" ", PLAIN).write(&overview.cluster, BOLD).write(&format!(" ({})", view.system), PLAIN);
    scope.partition.iter().for_each(|name| _ = pen.write(&format!("  partition {name}"), KEPT));
    pen.write(if scope.only_mine { "  mine: " } else { "  " }, KEPT);
    pen.write(&format!("{} running, {} waiting", overview.running, overview.waiting), PLAIN);
    pen.write(&format!("  {}", plain::count(overview.nodes.len(), "node")), PLAIN);
    if let out @ 1.. = overview.nodes.iter().filter_map(outage).count() {
        pen.write(&format!(", {out} out"), ALARM);
    }
}

/// Of a node that is out of service, only what is in use counts.
fn totals(mut pen: Pen, view: &View) {
    let sums = nodes::MEASURES.iter().map(|measure| {
        let sum = view.overview.nodes.iter().fold(Gauge::default(), |sum, node| {
            let Gauge { used, kept, total } = (measure.of)(node);
            let total = sum.total.saturating_add(if outage(node).is_some() { used } else { total });
            Gauge { used: sum.used.saturating_add(used), kept: sum.kept.saturating_add(kept), total }
        });
        (measure.title, sum, brief::fraction(sum, measure.write))
    });
    let sums = sums.filter(|(_, sum, _)| sum.total > 0).collect_vec();
    let words: usize = sums.iter().map(|(title, _, numbers)| title.len() + numbers.len() + 4).sum();
    let cells = (pen.room().saturating_sub(words) / sums.len().max(1)).min(32);
    for (title, sum, numbers) in sums {
        pen.write(&format!(" {title} "), PLAIN).column(cells).bar(sum, true);
        pen.write(&numbers, PLAIN).write(" ", PLAIN);
    }
}

fn footer(mut pen: Pen, view: &View) {
    if let Some(cause) = view.trouble.as_ref().filter(|_| !view.is_typing) {
        pen.write(&format!(" Out of date: {cause}"), ALARM.bold());
        return;
    }
    pen.write_last(&position(view), PLAIN).write(" ", PLAIN);
    if view.is_typing {
        pen.write(&format!("/{}", view.search), BOLD).write(" ", PLAIN.reversed());
        return;
    }
    let search = (!view.search.is_empty()).then(|| format!("/{}", view.search));
    for note in search.as_deref().into_iter().chain(view.sorting.words()) {
        pen.write(note, KEPT).write("  ", PLAIN);
    }
    let other = if view.focus == List::Queue { "nodes" } else { "queue" };
    let keys: &[_] = match view.mode {
        Mode::Everything => &[
            ("Tab", other),
            ("Enter", "more"),
            ("z", "zoom"),
            ("/", "search"),
            ("m", "mine"),
            ("p", "partition"),
            ("s", "sort"),
        ],
        Mode::List => &[("Esc", "back"), ("Tab", other), ("Enter", "more"), ("/", "search"), ("s", "sort")],
        Mode::Detail | Mode::Help => &[("Esc", "back"), ("↑ ↓", "scroll")],
    };
    for (key, meaning) in [("q", "quit"), ("?", "help")].iter().chain(keys) {
        if width(key) + meaning.len() < pen.room() {
            pen.write(key, BOLD).write(&format!(" {meaning}"), FAINT).part(2);
        }
    }
}

/// `3/120`, with a `+` if the queue goes on beyond what is listed.
fn position(view: &View) -> String {
    let listed: u64 = view.overview.jobs.iter().map(ListedJob::tasks).sum();
    let (cursor, rows, has_more) = match view.focus {
        List::Nodes => (view.node_cursor, view.node_rows.len(), false),
        List::Queue => (view.job_cursor, view.job_rows.len(), listed < view.overview.running + view.overview.waiting),
    };
    format!("{}/{rows}{}", rows.min(cursor.at + 1), if has_more { "+" } else { "" })
}

/// Without styles, and without the cells that a wide character covers.
pub fn plain_lines(buffer: &Buffer) -> Vec<String> {
    let line = |cells: &[ratatui::buffer::Cell]| {
        let (mut text, mut covered) = (String::new(), 0_usize);
        for symbol in cells.iter().map(|cell| cell.symbol()) {
            if covered == 0 {
                text += symbol;
                covered = width(symbol);
            }
            covered = covered.saturating_sub(1);
        }
        text.trim_end().to_string()
    };
    buffer.content.chunks(buffer.area.width.max(1).into()).map(line).collect()
}
