//! Reads what `sacct` printed as a demand.

mod request;
mod table;
#[cfg(test)]
mod tests;

use itertools::Itertools;
use sluice_model::text::date::{self, Lean};
use sluice_model::text::duration;
use sluice_model::{JobState, ResourceRequest, Seconds, TimeLimit, Timestamp};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::{Arrival, Demand, Fate};
use table::Row;

/// What makes a file that has all there is to use.
pub const COMMAND: &str = "sacct -aXP -S START -E END -o JobID,JobName,User,Account,Partition,QOS,Submit,Eligible,Start,End,Timelimit,State,ReqTRES,NNodes";

/// One of each row is needed.
const REQUIRED: [&[&str]; 5] = [
    &["JobID", "JobIDRaw"],
    &["Submit"],
    &["Start"],
    &["End", "Elapsed", "ElapsedRaw"],
    &["ReqTRES", "AllocTRES", "ReqCPUS", "NCPUS", "AllocCPUS"],
];

/// No job runs, and no history reaches back, for longer: it is a mistake in the file, and would take ages to simulate.
const LONGEST: Seconds = Seconds(20 * Seconds::YEAR.0);

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{}{cause}", line.map(|line| format!("line {line}: ")).unwrap_or_default())]
pub struct Fault {
    pub line: Option<usize>,
    pub cause: String,
}

impl Fault {
    fn of_file(cause: impl Into<String>) -> Fault {
        Fault { line: None, cause: cause.into() }
    }
}

pub struct Export {
    pub demand: Demand,
    /// The rows of jobs that had not started, of which nobody knows for how long they would have run.
    pub left_out: u64,
}

/// A job that has started.
struct Run {
    arrival: Arrival,
    started: Timestamp,
    /// Absent if it was still running, and the file does not say for how long.
    length: Option<Seconds>,
}

pub fn read(text: &str) -> Result<Export, Fault> {
    let (mut runs, mut left_out) = (Vec::<Run>::new(), 0);
    let (mut seen, mut shapes) = (HashMap::new(), HashSet::new());
    table::read(text, &REQUIRED, |row| {
        let id = row.first(&["JobID", "JobIDRaw"]).unwrap_or_default();
        // A spreadsheet makes 7 of the step 7.0.
        let belongs_to_nobody = ["User", "Partition"].iter().all(|column| row.has(column) && row.get(column).is_none());
        if id.contains('.') || belongs_to_nobody {
            return Ok(());
        }
        let Some(run) = run(row, &mut shapes)? else {
            left_out += 1;
            return Ok(());
        };
        // Exports that were joined repeat the jobs at their borders, and the later row knows more.
        let is_whole = !id.is_empty() && !id.ends_with('+');
        match is_whole.then(|| *seen.entry((id.to_owned(), run.started)).or_insert(runs.len())) {
            Some(earlier) if earlier < runs.len() => runs[earlier] = run,
            _ => runs.push(run),
        }
        Ok(())
    })?;
    let first = runs.iter().map(|run| run.arrival.at).min().ok_or(Fault::of_file("it has no job that has started"))?;
    let last = runs.iter().map(|run| run.started + run.length.unwrap_or_default()).fold(first, Timestamp::max);
    if last.since(first) > LONGEST {
        let [first, last] = [first, last].map(date::write_standard);
        return Err(Fault::of_file(format!("its jobs reach from {first} to {last}, which is more than 20 years")));
    }
    let arrivals = runs.into_iter().map(|Run { mut arrival, started, length }| {
        arrival.tasks[0].needs = length.unwrap_or(last.since(started));
        arrival
    });
    let arrivals = arrivals.sorted_by_key(|arrival| arrival.at).collect();
    Ok(Export { demand: Demand { arrivals, period: first..last }, left_out })
}

fn run(row: &Row, shapes: &mut HashSet<Arc<ResourceRequest>>) -> Result<Option<Run>, String> {
    let submitted = row.parse("Submit", time)?.flatten().ok_or("the job has no Submit time")?;
    let Some(started) = row.parse("Start", time)?.flatten() else { return Ok(None) };
    let elapsed = match row.parse("ElapsedRaw", |text| text.parse().map(Seconds))? {
        Some(elapsed) => Some(elapsed),
        None => row.parse("Elapsed", duration::parse_seconds)?,
    };
    let length = elapsed.or(row.parse("End", time)?.flatten().map(|ended| ended.since(started)));
    let state = row.get("State").and_then(|state| JobState::named(state.split([' ', '+']).next()?));
    // Before Slurm 22.05, a job that is cancelled while it waits starts and ends at that moment.
    if state == Some(JobState::Cancelled) && length == Some(Seconds(0)) {
        return Ok(None);
    }
    let at = row.parse("Eligible", time)?.flatten().map_or(submitted, |eligible| eligible.min(started).max(submitted));
    let shape = Arc::new(request::resources(row)?);
    let resources = shapes.get(&shape).cloned().unwrap_or(shape);
    shapes.insert(resources.clone());
    let arrival = Arrival {
        at,
        user: row.whole("User")?.or(row.get("UID")).unwrap_or("nobody").into(),
        account: row.whole("Account")?.map(Into::into),
        qos: row.whole("QOS")?.map(Into::into),
        partitions: row.whole("Partition")?.iter().flat_map(|list| list.split(',')).map(Into::into).collect(),
        name: row.get("JobName").unwrap_or_default().into(),
        resources,
        time_limit: time_limit(row)?,
        follows: false,
        tasks: vec![Fate { needs: Seconds(0), succeeds: state.is_none_or(|state| state == JobState::Completed) }],
        recorded_wait: Some(started.since(at)),
    };
    Ok(Some(Run { arrival, started, length }))
}

fn time_limit(row: &Row) -> Result<Option<TimeLimit>, String> {
    let column = if row.has("TimelimitRaw") { "TimelimitRaw" } else { "Timelimit" };
    let is_default = |text: &str| ["partition", "invalid"].iter().any(|word| text.to_lowercase().starts_with(word));
    Ok(row.parse(column, |text| if is_default(text) { Ok(None) } else { text.parse().map(Some) })?.flatten())
}

/// In local time unless it says otherwise. Forms that put the day or the month first cannot be told apart.
fn time(text: &str) -> Result<Option<Timestamp>, &'static str> {
    if ["None", "Unknown"].iter().any(|word| word.eq_ignore_ascii_case(text)) {
        return Ok(None);
    }
    let local = || {
        let civil: jiff::civil::DateTime = text.parse().ok().filter(|_| text.contains(':'))?;
        date::parse(&civil.strftime("%Y-%m-%dT%H:%M:%S").to_string(), Timestamp(0), Lean::Past).ok()
    };
    let counted = text.parse().ok().filter(|_| text.len() == 10).map(Timestamp);
    let zoned = || text.parse::<jiff::Timestamp>().ok().map(|time| Timestamp(time.as_second()));
    counted.or_else(zoned).or_else(local).map(Some).ok_or("expected a time such as 2026-01-31T14:05:00")
}
