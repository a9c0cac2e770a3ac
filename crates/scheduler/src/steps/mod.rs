//! The steps of running jobs, and the leases by which commands keep them and their jobs alive.

mod layout;
mod lease;
mod life;
mod room;
mod waiting;

use sluice_model::{JobFilter, JobId, RunId, Step, StepId, StepRef};
use std::sync::Arc;

use crate::Scheduler;
pub use lease::LEASE;
pub(crate) use waiting::{StepShortage, WaitingStep};

impl Scheduler {
    /// A step that still runs.
    pub fn step(&self, job: JobId, step: StepId) -> Option<&Arc<Step>> {
        self.steps.get(&StepRef { run: self.job(job)?.run(), step })
    }

    pub fn has_steps(&self, job: JobId) -> bool {
        self.job(job).is_some_and(|job| self.steps_of(job.run()).next().is_some())
    }

    /// How many have yet to report its end.
    pub fn nodes_left_in(&self, step: StepRef) -> usize {
        self.steps.get(&step).map_or(0, |step| step.nodes.len() - step.ends().count())
    }

    pub(crate) fn steps_of(&self, run: RunId) -> impl Iterator<Item = &Arc<Step>> {
        let (first, last) = (StepId::Interactive, StepId::Numbered(u32::MAX));
        self.steps.range(StepRef { run, step: first }..=StepRef { run, step: last }).map(|(_, step)| step)
    }

    pub fn steps_in<'a>(&'a self, filter: &'a JobFilter) -> impl Iterator<Item = &'a Arc<Step>> {
        self.matching(filter).flat_map(|found| self.steps_of(found.job.run()))
    }
}
