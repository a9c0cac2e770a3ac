//! Which records a question is about. Jobs that wait or ended alike share one answer.

use itertools::Itertools;
use sluice_model::text::plain;
use sluice_model::{ArrayTasks, Explanation, Job, JobId, JobRef, JobState, Outlook, Reason, Refusal, RefusalCode, Uid};
use std::collections::BTreeMap;
use std::sync::Arc;

use super::Explainer;
use crate::jobs::set_tasks;
use crate::queue::ClassId;

/// So that one question's work is bounded.
const MOST_GROUPS: usize = 20;
const GROUPS_WITH_REMEDIES: usize = 5;

/// In the order in which they are told.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Likeness {
    /// With Slurm's reason, if that is more than a place in the queue.
    Class(ClassId, Option<&'static str>),
    Gate(&'static str),
    Running(JobState),
    Ended(std::cmp::Reverse<JobState>, Option<u32>),
}

impl Explainer<'_> {
    /// One answer for a job. For an array, one for each way in which its tasks wait, run or have ended.
    pub fn explain(&self, reference: &JobRef) -> Result<Vec<Explanation>, Refusal> {
        let present = self.scheduler.named(reference).into_iter().map(|found| match found.part {
            None => found.job.clone(),
            Some(part) => {
                let mut some = (**found.job).clone();
                set_tasks(&mut some, ArrayTasks::Folded(part));
                Arc::new(some)
            }
        });
        let mut jobs: BTreeMap<JobId, Arc<Job>> = present.map(|job| (job.id, job)).collect();
        if jobs.is_empty() || (reference.tasks.is_none() && jobs.values().any(|job| job.array.is_some())) {
            let forgotten = self.past.runs(reference.id).into_iter().rev().filter(|job| job.state.has_ended());
            for job in forgotten.filter(|job| reference.names_run(job) && self.scheduler.job(job.id).is_none()) {
                jobs.entry(job.id).or_insert_with(|| Arc::new(job));
            }
        }
        jobs.retain(|_, job| self.scheduler.may_see_job(self.caller, job));
        match jobs.is_empty() {
            true => Err(RefusalCode::InvalidJobId.because(format!("there is no job {reference}"))),
            false => Ok(self.in_groups(jobs.values())),
        }
    }

    /// All of the user's jobs that wait or run.
    pub fn explain_jobs_of(&self, user: Uid) -> Vec<Explanation> {
        self.in_groups(self.scheduler.live_jobs_of(user).filter(|job| self.scheduler.may_see_job(self.caller, job)))
    }

    fn in_groups<'a>(&self, jobs: impl Iterator<Item = &'a Arc<Job>>) -> Vec<Explanation> {
        let mut groups: BTreeMap<Likeness, Vec<&Arc<Job>>> = BTreeMap::new();
        jobs.for_each(|job| groups.entry(self.likeness(job)).or_default().push(job));
        let mut answers: Vec<Explanation> = Vec::new();
        // The running and the ended are few in kind, and are always told.
        let (waiting, others): (Vec<_>, Vec<_>) =
            groups.into_values().partition(|jobs| jobs[0].state == JobState::Pending);
        let untold: usize = waiting.iter().skip(MOST_GROUPS).map(Vec::len).sum();
        for jobs in waiting.iter().take(MOST_GROUPS).chain(others.iter().take(MOST_GROUPS)) {
            let mut answer = Explainer { with_remedies: false, ..*self }.explain_record(jobs[0]);
            let others = jobs[1..].iter().take(super::MOST_JOBS).map(|job| job.reference()).collect_vec();
            if let Some(same) = answers.iter_mut().find(|earlier| have_one_cause(earlier, &answer)) {
                same.alike.extend([answer.job].into_iter().chain(others));
                continue;
            }
            if self.with_remedies && jobs[0].state == JobState::Pending && answers.len() < GROUPS_WITH_REMEDIES {
                answer = self.explain_record(jobs[0]);
            }
            answers.push(Explanation { alike: others, ..answer });
        }
        if let Some(last) = answers.last_mut().filter(|_| untold > 0) {
            last.notes.push(format!(
                "Left out: {} with other requests. Ask for one by its id.",
                plain::count(untold, "waiting job")
            ));
        }
        answers
    }

    fn likeness(&self, job: &Job) -> Likeness {
        let class = self.scheduler.jobs.get(&job.id).and_then(|entry| entry.classes.first());
        match (job.state, class) {
            (JobState::Pending, Some(&class)) => {
                let said = self.scheduler.opinion_on(job.id).map(|said| said.reason);
                Likeness::Class(
                    class,
                    said.filter(|said| ![Reason::Priority, Reason::Resources].contains(said)).map(Into::into),
                )
            }
            (JobState::Pending, None) => {
                Likeness::Gate(self.scheduler.gates(job).next().map_or(Reason::None, |gate| gate.reason()).into())
            }
            (JobState::Running | JobState::Suspended, _) => Likeness::Running(job.state),
            (state, _) => Likeness::Ended(std::cmp::Reverse(state), job.exit_status()),
        }
    }
}

fn have_one_cause(a: &Explanation, b: &Explanation) -> bool {
    let decisive =
        |answer: &Explanation| answer.causes.first().map(|cause| (cause.reason, cause.resource.clone(), cause.limit));
    a.outlook == b.outlook && a.outlook < Outlook::Running && decisive(a) == decisive(b)
}
