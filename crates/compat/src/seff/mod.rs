//! `seff`: how much of its request a job used, and what to ask for next time.

mod report;

use bstr::{BString, ByteSlice};
use sluice_model::{Answer, Footprint, HistoryFilter, Job, JobFilter, JobId, JobRef, Query, Sizing};
use sluice_rpc::{Client, ClientError};
use std::ffi::OsString;
use std::io::Write;
use std::ops::ControlFlow;

use crate::console::Console;
use crate::failure::Failure;
use crate::options::{Opt, Order, Table};
use report::Report;

const TABLE: Table<()> = Table {
    command: "seff",
    about: "Shows how much of its CPUs, memory and GPUs a job used, and what to ask for next time.",
    operands: "JOB...",
    order: Order::Mixed,
    misuse_status: 1,
    points_to_help: true,
    sections: &[("Options", &[Opt::HELP.spelled("-h, --help"), Opt::USAGE, Opt::VERSION])],
    epilogue: "JOB is 7, or for tasks of an array 7_3 or 7_[1-4].",
};

type Run = (Job, Option<Footprint>);

pub fn outline() -> crate::options::Outline {
    TABLE.outline()
}

pub fn run(console: &mut Console, args: Vec<OsString>) -> Result<(), Failure> {
    let operands = TABLE.read(console, args)?.operands;
    let wanted = operands.iter().map(reference).collect::<Result<Vec<_>, _>>()?;
    if wanted.is_empty() {
        return Err(Failure::error("name a job: seff JOB"));
    }
    let client = Client::new();
    let (settings, _) = client.settings()?;
    let cluster = settings.iter().find(|setting| setting.key == "ClusterName").map_or("", |setting| &setting.value);
    let (mut outcome, mut gap) = (Ok(()), "");
    for reference in wanted {
        let runs = load(&client, &reference)?;
        for (job, used) in &runs {
            write!(console, "{}{}", std::mem::replace(&mut gap, "\n"), Report { job, used: *used, cluster })?;
        }
        let Some((last, _)) = runs.last() else {
            console.error(format_args!("there is no job {reference}"));
            outcome = Err(Failure::silent(1));
            continue;
        };
        write!(console, "{}", report::advice(&sizing(&client, last.id)?))?;
        if reference.tasks.is_none() && last.array.is_some() {
            console.note(format_args!("this is one task of an array; for another: seff {}_TASK", last.array_id()));
        }
    }
    outcome
}

fn reference(word: &BString) -> Result<JobRef, Failure> {
    let word = word.to_str_lossy();
    word.trim().parse().map_err(|_| Failure::error(format_args!("{word:?} is not a job: expected 7, 7_3 or 7_[1-4]")))
}

/// The latest run of each. An array's own id names the one record that has kept it.
fn load(client: &Client, reference: &JobRef) -> Result<Vec<Run>, ClientError> {
    let mut runs = Vec::new();
    let filter = HistoryFilter { jobs: vec![reference.clone()], with_steps: true, ..HistoryFilter::default() };
    client.history_with_steps(filter, |job, steps| {
        if reference.tasks.is_some() || job.id == reference.id {
            let used = Footprint::of(&job, steps.iter().map(|step| &**step));
            runs.push((job, used));
        }
        ControlFlow::Continue(())
    })?;
    if runs.is_empty() && reference.tasks.is_some() {
        runs.extend(waiting_tasks(client, reference)?.map(|job| (job, None)));
    }
    Ok(runs)
}

/// Until it starts, a task shares a record with others, and accounting does not know it by its number.
fn waiting_tasks(client: &Client, reference: &JobRef) -> Result<Option<Job>, ClientError> {
    let views = match client.jobs(JobFilter { jobs: vec![reference.clone()], ..JobFilter::default() }, true) {
        Err(ClientError::Refused(_)) => Vec::new(),
        views => views?,
    };
    Ok(views.iter().find_map(|view| view.record.as_deref().cloned()))
}

fn sizing(client: &Client, job: JobId) -> Result<Sizing, ClientError> {
    let mut found = Sizing::default();
    client.query(Query::Sizing(job), |answer| {
        if let Answer::Sizing(sizing) = answer {
            found = sizing;
        }
        ControlFlow::Break(())
    })?;
    Ok(found)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_table_is_sound() {
        assert_eq!(super::TABLE.faulty_names(), [""; 0]);
    }
}
