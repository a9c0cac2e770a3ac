//! The list of jobs.

use itertools::Itertools;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use sluice_model::{JobState, ListedJob, Seconds, Timestamp};

use super::pen::{FAINT, MINE, PLAIN, width};
use super::{brief, heading, row};
use crate::top::view::{List, View, standing};

struct Column {
    title: &'static str,
    /// It is left out rather than made narrower, unless all that it holds is.
    least: usize,
    most: usize,
    /// The columns of the lowest rank get their room first.
    rank: u8,
    is_number: bool,
    cell: fn(&ListedJob, Timestamp) -> String,
}

const fn column(
    title: &'static str,
    [least, most]: [usize; 2],
    rank: u8,
    cell: fn(&ListedJob, Timestamp) -> String,
) -> Column {
    Column { title, least, most, rank, is_number: least == most, cell }
}

const COLUMNS: [Column; 10] = [
    column("Job", [12, 20], 0, |job, _| job.job.to_string()),
    column("User", [8, 16], 2, |job, _| job.user.clone()),
    column("Name", [8, 40], 4, |job, _| job.name.clone()),
    column("Partition", [9, 16], 8, |job, _| job.partition.clone()),
    column("CPUs", [7, 7], 5, |job, _| job.cpus.to_string()),
    column("Mem", [6, 6], 7, |job, _| if job.memory.0 > 0 { brief::memory(job.memory.0) } else { String::new() }),
    column("GPUs", [6, 6], 6, |job, _| if job.gpus > 0 { job.gpus.to_string() } else { String::new() }),
    column("State or reason", [17, 32], 1, |job, _| standing(job)),
    column("Time", [11, 12], 3, time),
    column("Nodes", [8, 40], 9, |job, _| job.nodes.clone()),
];

/// To its planned start, or to its limit. The plan counts a job without a limit as a year.
fn time(job: &ListedJob, now: Timestamp) -> String {
    let ahead = if job.state == JobState::Pending { job.start } else { job.end }.map(|time| time.since(now));
    let is_far = |ahead: Seconds| ahead > Seconds(Seconds::YEAR.0 / 2);
    match (job.state, ahead) {
        (JobState::Pending, Some(Seconds(0))) => "now".into(),
        (JobState::Pending, Some(ahead)) if is_far(ahead) => "far off".into(),
        (JobState::Pending, Some(ahead)) => format!("in {}", brief::length(ahead)),
        (JobState::Running, Some(ahead)) if is_far(ahead) => "no limit".into(),
        (JobState::Running, Some(ahead)) => format!("{} left", brief::length(ahead)),
        _ => String::new(),
    }
}

/// Each column gets its least while there is room, and then what is left goes round.
fn widths(jobs: &[ListedJob], now: Timestamp, mut room: usize) -> [usize; COLUMNS.len()] {
    let wanted = COLUMNS.each_ref().map(|column| {
        let longest = jobs.iter().map(|job| width(&(column.cell)(job, now))).max().unwrap_or(0);
        if longest == 0 && column.is_number { 0 } else { longest.max(column.title.len()).min(column.most) }
    });
    let (mut given, ranked) = ([0; COLUMNS.len()], (0..COLUMNS.len()).sorted_by_key(|&at| COLUMNS[at].rank));
    for at in ranked.clone().filter(|&at| wanted[at] > 0) {
        let least = wanted[at].min(COLUMNS[at].least);
        if let Some(left) = room.checked_sub(least + 1) {
            (given[at], room) = (least, left);
        }
    }
    for at in ranked {
        let more = if given[at] > 0 { (wanted[at] - given[at]).min(room) } else { 0 };
        (given[at], room) = (given[at] + more, room - more);
    }
    given
}

pub fn draw(buffer: &mut Buffer, area: Rect, view: &mut View) {
    let window = view.job_cursor.window(usize::from(area.height).saturating_sub(1), view.job_rows.len());
    let (jobs, now, has_focus) = (&view.overview.jobs, view.overview.now, view.focus == List::Queue);
    let widths = widths(jobs, now, area.width.into());
    let cells = |pen: &mut super::Pen, text: &dyn Fn(&Column) -> String| {
        for (column, cells) in COLUMNS.iter().zip(widths) {
            let mut part = pen.column(cells);
            if column.is_number {
                part.write_last(&text(column), PLAIN)
            } else {
                part.write(&text(column), PLAIN)
            };
        }
    };
    cells(&mut heading(buffer, area, has_focus), &|column| column.title.into());
    if view.job_rows.is_empty() {
        row(buffer, area, 0, false)
            .write(if jobs.is_empty() { "No job runs or waits." } else { "No job matches." }, FAINT);
    }
    for (line, at) in window.enumerate() {
        let (job, is_selected) = (&jobs[view.job_rows[at]], at == view.job_cursor.at);
        let style = if job.mine { MINE } else { PLAIN };
        let mut pen = row(buffer, area, line, is_selected && has_focus);
        pen.shade(if is_selected { style.reversed() } else { style });
        cells(&mut pen, &|column| (column.cell)(job, now));
    }
}
