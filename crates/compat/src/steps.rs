//! A job's steps as the commands name them, the batch script among them.

use itertools::Itertools;
use sluice_model::{Distribution, Job, JobFilter, JobKind, JobView, RunId, Step, StepId};
use sluice_rpc::{Client, ClientError};
use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StepName {
    Batch,
    /// Slurm's step for whatever else runs in a job. No job here has one.
    Extern,
    Started(StepId),
}

impl StepName {
    /// Like Slurm, it overlooks what follows a number.
    pub fn read(text: &str) -> Option<StepName> {
        leading_number(text).map(|number| StepName::Started(StepId::Numbered(number))).or(match text {
            "batch" => Some(StepName::Batch),
            "extern" => Some(StepName::Extern),
            "interactive" => Some(StepName::Started(StepId::Interactive)),
            _ => None,
        })
    }

    /// Of a step that `srun` started, or else of the script.
    pub fn of(step: Option<&Step>) -> StepName {
        step.map_or(StepName::Batch, |step| StepName::Started(step.id.step))
    }

    /// `squeue` sorts the numbered steps first.
    pub fn rank(self) -> u32 {
        match self {
            StepName::Started(StepId::Numbered(number)) => number,
            StepName::Started(StepId::Interactive) => u32::MAX - 2,
            StepName::Batch => u32::MAX - 1,
            StepName::Extern => u32::MAX,
        }
    }
}

impl fmt::Display for StepName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            StepName::Batch => f.write_str("batch"),
            StepName::Extern => f.write_str("extern"),
            StepName::Started(step) => step.fmt(f),
        }
    }
}

/// The number that the text starts with, or the largest where it is too long.
pub fn leading_number(text: &str) -> Option<u32> {
    let digits = text.split(|c: char| !c.is_ascii_digit()).next().filter(|digits| !digits.is_empty())?;
    Some(digits.parse().unwrap_or(u32::MAX))
}

/// The steps that `srun` started and that still run.
#[derive(Debug, Default)]
pub struct RunningSteps(BTreeMap<RunId, Vec<Arc<Step>>>);

impl RunningSteps {
    pub fn load(client: &Client, filter: JobFilter) -> Result<Self, ClientError> {
        let mut steps = RunningSteps::default();
        for step in client.steps(filter)? {
            steps.0.entry(step.id.run).or_default().push(step);
        }
        Ok(steps)
    }

    /// The job's steps in the order in which they began. `None` stands for its script.
    pub fn of<'a>(&'a self, job: &Job) -> impl Iterator<Item = Option<&'a Step>> + use<'a> {
        let script_runs =
            job.request.kind == JobKind::Batch && job.is_live() && job.started.is_some() && job.script_end.is_none();
        let started = self.0.get(&job.run()).into_iter().flatten().map(|step| Some(&**step));
        script_runs.then_some(None).into_iter().chain(started)
    }

    /// The steps of jobs that were fetched with their records.
    pub fn of_all<'a>(&'a self, views: &'a [JobView]) -> impl Iterator<Item = (&'a Job, Option<&'a Step>)> {
        let jobs = views.iter().filter_map(|view| view.record.as_deref());
        jobs.flat_map(|job| self.of(job).map(move |step| (job, step)))
    }
}

/// How its tasks were dealt to the nodes. The interactive step has no layout of its own, like the script.
pub fn layout(job: &Job, step: &Step) -> &'static str {
    match step.distribution {
        _ if step.id.step == StepId::Interactive => "Unknown",
        Some(Distribution::Block) => "Block",
        Some(Distribution::Cyclic) => "Cyclic",
        Some(Distribution::Plane(_)) => "Plane",
        // The `srun` that made the job.
        None if step.submit_line == job.request.launch.submit_line => "Block",
        None if step.tasks() as usize > step.nodes.len() => "Block",
        None => "Cyclic",
    }
}

/// `gres/gpu:2`: what it holds on its first node.
pub fn gres_per_node(step: &Step) -> Option<String> {
    let counts = step.nodes.first()?.share.gres.iter().map(|grant| (&grant.name, grant.count));
    let counts = counts.coalesce(|a, b| if a.0 == b.0 { Ok((a.0, a.1 + b.1)) } else { Err((a, b)) });
    Some(counts.map(|(name, count)| format!("gres/{name}:{count}")).join(",")).filter(|list| !list.is_empty())
}
