//! `squeue`: lists jobs, or their steps.

mod fields;
mod options;
mod row;
mod selection;
mod states;
mod steps;
#[cfg(test)]
mod tests;

use itertools::Itertools;
use sluice_model::{JobFilter, JobState, JobView, RefusalCode};
use sluice_rpc::{Client, ClientError};
use std::ffi::OsString;
use std::io::{self, Write};
use std::time::SystemTime;

use crate::console::Console;
use crate::failure::{Failure, Message};
use crate::listing::{Field, Layout, SortKey, Subject, growth, sort_letters, sorted};
use crate::steps::RunningSteps;
use crate::users;
use fields::{Jobs, Source};
use options::Settings;
use row::{Context, JobRow};
use selection::Selection;
use steps::Steps;

/// Slurm takes these sort letters and does nothing with them.
const INERT_SORT_LETTERS: &str = "cfhnO";

pub fn outline() -> crate::options::Outline {
    options::TABLE.outline()
}

pub fn run(console: &mut Console, args: Vec<OsString>) -> Result<(), Failure> {
    let settings = Settings::read(console, args)?;
    let client = Client::new();
    match settings.steps {
        true => list::<Steps>(console, &client, &settings),
        false => list::<Jobs>(console, &client, &settings),
    }
}

/// Jobs or steps: both are listed from the controller's jobs.
trait Queue: for<'a> Subject<Row<'a> = JobRow<'a>, Tag = Source> {
    /// Whether a letter that cannot be sorted by is an error, rather than passed over.
    const CHECKS_SORT: bool;

    /// In the order that rows keep where all sort keys tie.
    fn rows<'a>(jobs: &'a [JobView], selection: &Selection, context: &'a Context) -> Vec<JobRow<'a>>;
}

fn list<Q: Queue>(console: &mut Console, client: &Client, settings: &Settings) -> Result<(), Failure> {
    let layout: Layout<Q> = settings.format().layout(|complaint| console.say(&complaint))?;
    let sort = settings.sort();
    let sort_fields = sort_letters(sort).filter_map(|(letter, _)| Field::<Q>::with_letter(letter));
    let sources: Vec<Source> = layout.fields().chain(sort_fields).map(|field| field.tag).collect();

    let mut selection = Selection::read(console, settings)?;
    let mut context = Context::new(settings);
    let needs_cluster = settings.reporting.clusters.is_some() || settings.nodes.is_some() || settings.per_partition;
    if needs_cluster || sources.contains(&Source::Cluster) {
        context.cluster = client.cluster().map_err(load_failure)?;
        settings.reporting.check_cluster(console, &context.cluster.name)?;
        selection.find_nodes(settings, &context.cluster)?;
    }
    let with_records = sources.contains(&Source::Record) || settings.steps || sort.contains('N');

    let cluster = context.cluster.name.clone();
    settings.reporting.repeat(console, &cluster, |console| {
        let jobs = load(client, &selection, settings, with_records)?;
        if settings.steps && !jobs.is_empty() {
            context.steps = RunningSteps::load(client, selection.filter.clone()).map_err(load_failure)?;
        }
        let has_choices = |job: &JobView| job.partition.contains(',') && job.priority > 0;
        if settings.per_partition && jobs.iter().any(has_choices) {
            let filter = JobFilter { users: selection.filter.users.clone(), ..JobFilter::default() };
            let factors = crate::sprio::load(client, filter).map_err(load_failure)?;
            context.priorities = factors.into_iter().into_group_map_by(|factors| factors.job);
        }
        context.now = SystemTime::now().into();
        if !settings.reporting.no_header {
            layout.write_header(console)?;
        }
        let keys = sort_keys::<Q>(console, sort)?;
        write_rows(console, &layout, &keys, &Q::rows(&jobs, &selection, &context), settings)?;
        if console.shows_notes() && !settings.steps && !settings.only_state {
            point_to_why(console, &jobs);
        }
        // The exit frees a long list all at once.
        if settings.reporting.interval.is_none() {
            std::mem::forget(jobs);
        }
        Ok(())
    })
}

fn point_to_why(console: &mut Console, jobs: &[JobView]) {
    let me = users::me();
    let waiting = jobs.iter().filter(|job| job.uid == me && job.state == JobState::Pending);
    match waiting.map(|job| job.array.as_ref().map_or(job.id, |array| array.id)).all_equal_value() {
        Ok(job) => console.note(format_args!("to see why your job waits, and until when: sluice why {job}")),
        Err(Some(_)) => console.note("to see why your jobs wait, and until when: sluice why"),
        Err(None) => {}
    }
}

fn write_rows<Q: Queue>(
    out: &mut impl Write,
    layout: &Layout<Q>,
    keys: &[SortKey<Q>],
    rows: &[JobRow],
    settings: &Settings,
) -> io::Result<()> {
    let rows = sorted(rows, keys);
    match settings.per_task {
        true => layout.write_rows(out, &Vec::from_iter(&row::per_task(&rows))),
        false => layout.write_rows(out, &rows),
    }
}

fn load(
    client: &Client,
    selection: &Selection,
    settings: &Settings,
    with_records: bool,
) -> Result<Vec<JobView>, Failure> {
    if selection.matches_nothing {
        return Ok(Vec::new());
    }
    let tolerates_unknown_job = settings.only_state || settings.steps;
    let mut jobs = Vec::new();
    let take = |mut job| {
        if selection.narrow(&mut job) {
            growth::push(&mut jobs, job);
        }
    };
    match client.each_job(selection.filter.clone(), with_records, take) {
        Err(ClientError::Refused(refusal)) if refusal.code == RefusalCode::InvalidJobId && tolerates_unknown_job => {}
        outcome => outcome.map_err(load_failure)?,
    }
    if settings.only_state && !settings.steps {
        jobs.iter_mut().for_each(row::keep_only_state);
    }
    Ok(jobs)
}

fn load_failure(error: ClientError) -> Failure {
    Failure::plain(format_args!("slurm_load_jobs error: {error}")).because(&error)
}

fn sort_keys<Q: Queue>(console: &mut Console, list: &str) -> Result<Vec<SortKey<Q>>, Failure> {
    // There is one cluster, so its name decides nothing.
    let list = list.replace("cluster", "");
    let letters: Vec<_> = sort_letters(&list).collect();
    let mut keys = Vec::new();
    // Slurm complains of the last letter first.
    for &(letter, descending) in letters.iter().rev() {
        let complaint = || format!("Invalid sort specification: {letter}");
        match Field::<Q>::with_letter(letter).and_then(|field| field.sort_key) {
            Some(value) => keys.push(SortKey::<Q> { value, descending }),
            None if letter == 'b' => console.say(&Message::Info(complaint())),
            None if Q::CHECKS_SORT && !INERT_SORT_LETTERS.contains(letter) => return Err(Failure::error(complaint())),
            None => {}
        }
    }
    keys.reverse();
    Ok(keys)
}
