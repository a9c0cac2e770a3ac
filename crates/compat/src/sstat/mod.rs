//! `sstat`: what running steps have used so far, asked of their nodes.

mod fields;

use sluice_model::text::memory::Units;
use sluice_model::{Job, JobFilter, JobRef, NodeUsage, RefusalCode, Step, StepId};
use sluice_rpc::{Client, ClientError};
use std::collections::HashMap;
use std::ffi::OsString;
use std::io::Write;

use crate::console::Console;
use crate::failure::Failure;
use crate::nodes;
use crate::options::{Opt, Order, Table};
use crate::sacct::format::{self, Column};
use crate::sacct::row::{Context, Row};
use crate::sacct::run::{self, Measured};
use crate::sacct::selection::Named;
use crate::sacct::site::Site;
use crate::sacct::table::{self, Layout};
use crate::sacct::values;
use crate::steps::{RunningSteps, StepName};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Key {
    AllSteps,
    Format,
    HelpFormat,
    Jobs,
    NoConvert,
    NoHeader,
    Parsable,
    Parsable2,
    Pids,
}

const OPTIONS: &[Opt<Key>] = &[
    Opt::new(Key::Jobs, "-j, --jobs=LIST", "these steps (7.0, 7.batch), or the lowest numbered step of these jobs"),
    Opt::new(Key::AllSteps, "-a, --allsteps", "every step of a job, its script too"),
    Opt::new(Key::Format, "-o, --format, --fields=LIST", "these fields, each as NAME, NAME%WIDTH or NAME%-WIDTH"),
    Opt::new(Key::Pids, "-i, --pidformat", "the processes of each step, with a line for each node"),
    Opt::new(Key::NoHeader, "-n, --noheader", "no heading"),
    Opt::new(Key::Parsable, "-p, --parsable", "whole values, each followed by |"),
    Opt::new(Key::Parsable2, "-P, --parsable2", "whole values, separated by |"),
    Opt::new(Key::NoConvert, "--noconvert", "sizes in bytes"),
    Opt::new(Key::HelpFormat, "-e, --helpformat", "list the fields"),
    Opt::not_needed("-v, --verbose", "there is nothing more to say"),
    Opt::HELP.spelled("-h, --help"),
    Opt::USAGE,
    Opt::VERSION,
];

const TABLE: Table<Key> = Table {
    command: "sstat",
    about: "Shows what the running steps of your jobs have used so far.",
    operands: "[JOB...]",
    order: Order::Mixed,
    misuse_status: 1,
    points_to_help: false,
    sections: &[("Options", OPTIONS)],
    epilogue: "",
};

pub fn outline() -> crate::options::Outline {
    TABLE.outline()
}

pub fn run(console: &mut Console, args: Vec<OsString>) -> Result<(), Failure> {
    let parsed = TABLE.read(console, args)?;
    let has = |key| parsed.options.iter().any(|given| given.key == key);
    let values_of = |key| parsed.options.iter().filter(move |given| given.key == key).map(|given| given.text());
    let fields = fields::all();
    if has(Key::HelpFormat) {
        return Ok(console.write_all(&table::grid(fields.iter().map(|field| field.name), 4))?);
    }
    let lists: Vec<_> = values_of(Key::Jobs).chain(parsed.operands.iter().map(ToString::to_string)).collect();
    let wanted: Vec<Named> = values::each(&lists.join(","), values::job)?.into_iter().flatten().collect();
    if wanted.is_empty() {
        return Err(Failure::error("You didn't give me any jobs to stat."));
    }
    let formats: Vec<_> = values_of(Key::Format).chain(has(Key::Pids).then(|| fields::PIDS.into())).collect();
    let format = if formats.is_empty() { fields::DEFAULT.into() } else { formats.join(",") };
    let layout = match parsed.options.iter().rfind(|given| matches!(given.key, Key::Parsable | Key::Parsable2)) {
        Some(last) => Layout::Delimited { delimiter: "|".into(), at_line_end: last.key == Key::Parsable },
        None => Layout::Columns,
    };
    let client = Client::new();
    let site = Site::new(&client);
    let units = if has(Key::NoConvert) { Units::Unconverted } else { Units::Exact };
    let report = Report {
        client: &client,
        context: Context::new(&site, units),
        columns: format::parse(&format, &fields, None)?,
        layout,
        all_steps: has(Key::AllSteps),
        by_node: has(Key::Pids),
    };
    if !has(Key::NoHeader) {
        console.write_all(&format::heading(&report.layout, &report.columns))?;
    }
    wanted.iter().try_for_each(|named| report.named(console, named))
}

struct Report<'a> {
    client: &'a Client,
    context: Context<'a>,
    columns: Vec<Column>,
    layout: Layout,
    all_steps: bool,
    by_node: bool,
}

/// By node.
type Answers<'a> = HashMap<&'a str, Result<NodeUsage, ClientError>>;

impl Report<'_> {
    /// As in Slurm, a job that cannot be shown is reported and does not fail the command.
    fn named(&self, console: &mut Console, Named { job, step }: &Named) -> Result<(), Failure> {
        let filter = JobFilter { jobs: vec![job.clone()], ..JobFilter::default() };
        let views = match self.client.jobs(filter.clone(), true) {
            Err(ClientError::Refused(_)) => {
                console.error(format_args!("couldn't get steps for job {}", job.id));
                return Ok(());
            }
            views => views?,
        };
        let running = RunningSteps::load(self.client, filter)?;
        let mut steps: Vec<_> = running.of_all(&views).collect();
        let is_numbered = |step: &Step| step.id.step != StepId::Interactive;
        match step {
            _ if steps.is_empty() => console.error(format_args!("No steps running for job {}", job.id)),
            Some(name) => {
                steps.retain(|&(_, step)| StepName::of(step) == *name);
                if steps.is_empty() {
                    console.error(format_args!("StepId={}.{name} not found running.", job.id));
                }
            }
            None if self.all_steps => {}
            None => {
                steps = Vec::from_iter(steps.into_iter().find(|(_, step)| step.is_some_and(is_numbered)));
                if steps.is_empty() {
                    console.note(script_hint(job));
                }
            }
        }
        steps.chunk_by(|a, b| a.0.id == b.0.id).try_for_each(|steps| self.job(console, steps[0].0, steps))
    }

    fn job(&self, console: &mut Console, job: &Job, steps: &[(&Job, Option<&Step>)]) -> Result<(), Failure> {
        let steps: Vec<_> = steps.iter().filter_map(|(_, step)| run::step(job, *step)).collect();
        let is_used = |node: &str| steps.iter().any(|step| step.nodes.iter().any(|share| share.node == node));
        let access = match self.client.access(job.id, None) {
            Err(ClientError::Refused(refusal)) => Err(refusal.code),
            access => Ok(access?),
        };
        let answers: Answers = match &access {
            Ok(access) => nodes::ask(access, is_used, |_, link| async move { link.usage().await })?.collect(),
            Err(code) => {
                let code = if *code == RefusalCode::AccessDenied { RefusalCode::InvalidUser } else { *code };
                let nodes = job.allocation.iter().flat_map(|given| given.node_names());
                nodes.map(|node| (node, Err(ClientError::Refused(code.into())))).collect()
            }
        };
        for step in steps {
            let parts = match self.by_node {
                true => step.nodes.iter().map(|&share| run::Step { nodes: vec![share], ..step.clone() }).collect(),
                false => vec![step],
            };
            parts.into_iter().try_for_each(|part| self.step(console, job, part, &answers))?;
        }
        Ok(())
    }

    fn step(&self, console: &mut Console, job: &Job, mut step: run::Step, answers: &Answers) -> Result<(), Failure> {
        let mut failure = None;
        step.measured.clear();
        for share in &step.nodes {
            match answers.get(share.node) {
                Some(Ok(answer)) => {
                    let is_this = |id: Option<StepId>| id.map_or(StepName::Batch, StepName::Started) == step.id;
                    for used in answer.steps.iter().filter(|used| is_this(used.step)) {
                        step.measured.push(Measured { usage: used.usage, ..*share });
                        step.pids.extend(&used.pids);
                    }
                }
                Some(Err(error)) => {
                    let node = share.node;
                    console.error(format_args!(
                        "slurm_job_step_stat: there was an error with the request to {node} rc = {error}"
                    ));
                    failure = Some(error);
                }
                None => {}
            }
        }
        if let Some(error) = failure {
            console.error(format_args!("problem getting step_layout for StepId={}.{}: {error}", job.id, step.id));
            return Ok(());
        }
        let row = Row { context: &self.context, job, task: None, step: Some(&step), counted: &[] };
        Ok(console.write_all(&format::line(&self.layout, &self.columns, &row))?)
    }
}

fn script_hint(job: &JobRef) -> String {
    format!("job {job} has no step that srun started: -a shows its script")
}

#[cfg(test)]
mod tests {
    use super::*;
    use itertools::Itertools;

    #[test]
    fn the_tables_are_sound() {
        assert_eq!(TABLE.faulty_names(), [""; 0]);
        let fields = fields::all();
        assert_eq!(fields.len(), 51);
        for names in [fields::DEFAULT, fields::PIDS] {
            let columns = format::parse(names, &fields, None).unwrap();
            assert_eq!(columns.iter().map(|column| column.field.name).join(","), names);
        }
    }
}
