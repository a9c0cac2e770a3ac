//! Following a job's dependencies to the job on which they hang.

use itertools::Itertools;
use sluice_model::text::plain;
use sluice_model::{
    Cause, CauseKind, Condition, Dependency, DependencyStatus, Job, JobId, JobRef, JobState, Outlook, TaskSet,
};
use std::collections::BTreeMap;
use std::sync::Arc;

use super::waiting::Verdict;
use super::{Explainer, cause};

/// A chain is followed through this many jobs, and judged in fewer.
const MOST_LINKS: usize = 500;
const MOST_JUDGED: usize = 20;

#[derive(Clone, Debug)]
pub(super) struct Chain {
    pub outlook: Outlook,
    pub snag: Option<Snag>,
}

#[derive(Clone, Debug)]
pub(super) enum Snag {
    /// This condition, of this job, can no longer be met.
    Failed(Condition, JobId),
    /// This job will not start by itself.
    Stuck(Arc<Job>),
}

const CLEAR: Chain = Chain { outlook: Outlook::WillStart, snag: None };

impl Explainer<'_> {
    pub(super) fn follow_chain(&self, job: &Job) -> Chain {
        self.follow(job, &mut BTreeMap::new())
    }

    fn follow(&self, job: &Job, seen: &mut BTreeMap<JobId, Chain>) -> Chain {
        let chains = job.dependency.conditions.iter().map(|condition| {
            if condition.status == DependencyStatus::Failed {
                return Chain { outlook: Outlook::Never, snag: Some(Snag::Failed(condition.clone(), job.id)) };
            }
            let waiting = self.awaited(job, condition).into_iter().filter(|other| other.state == JobState::Pending);
            waiting.map(|other| self.through(other, seen)).max_by_key(|chain| chain.outlook).unwrap_or(CLEAR)
        });
        let outlook = |chain: &Chain| chain.outlook;
        if job.dependency.any { chains.min_by_key(outlook) } else { chains.max_by_key(outlook) }.unwrap_or(CLEAR)
    }

    fn through(&self, job: &Arc<Job>, seen: &mut BTreeMap<JobId, Chain>) -> Chain {
        if seen.contains_key(&job.id) || seen.len() >= MOST_LINKS {
            return seen.get(&job.id).cloned().unwrap_or(CLEAR);
        }
        seen.insert(job.id, CLEAR);
        let is_judged = seen.len() <= MOST_JUDGED || job.dependency.is_met() || job.hold.is_some();
        let own = if is_judged { Verdict::new(self.scheduler, job).outlook() } else { Outlook::WillStart };
        let further = self.follow(job, seen);
        let chain =
            if own > further.outlook { Chain { outlook: own, snag: Some(Snag::Stuck(job.clone())) } } else { further };
        seen.insert(job.id, chain.clone());
        chain
    }

    fn awaited<'s>(&'s self, job: &Job, condition: &Condition) -> Vec<&'s Arc<Job>> {
        self.scheduler.awaited(job, condition).into_iter().filter(|other| other.is_live()).take(MOST_LINKS).collect()
    }

    pub(super) fn dependency_cause(&self, job: &Job, dependency: &Dependency, chain: &Chain) -> Cause {
        let depends = format!("It depends on {dependency}.");
        match &chain.snag {
            Some(Snag::Failed(condition, waiter)) => {
                let failed = condition.job.map(|id| JobRef { id, tasks: condition.task.map(TaskSet::single) });
                let through = if *waiter == job.id {
                    String::new()
                } else {
                    format!(" Further up, {} needs {condition}.", self.mention(*waiter))
                };
                let fate = failed.as_ref().and_then(|failed| self.fate(failed)).unwrap_or_default();
                let text = format!("{depends}{through}{fate}");
                Cause {
                    jobs: Vec::from_iter(failed),
                    ..cause(CauseKind::Dependency, "Its dependency can never be met", text)
                }
            }
            Some(Snag::Stuck(other)) => {
                let verdict = Verdict::new(self.scheduler, other);
                let worst =
                    verdict.all().max_by_key(|blocker| blocker.outlook()).filter(|_| self.visible(other.id).is_some());
                let why = worst.map(|blocker| format!(": {blocker}")).unwrap_or_default();
                let text = format!(
                    "{depends}\n{}",
                    plain::sentence(format_args!("{} will not start by itself{why}", self.mention(other.id)))
                );
                let mut stuck = cause(CauseKind::Dependency, "A job that it depends on is stuck", text);
                self.list_jobs(&mut stuck, &[other.id]);
                stuck
            }
            None => {
                let awaited = dependency.conditions.iter().flat_map(|condition| self.awaited(job, condition));
                let mut waits = cause(CauseKind::Dependency, "It waits for other jobs", depends);
                self.list_jobs(&mut waits, &awaited.map(|other| other.id).unique().collect_vec());
                waits
            }
        }
    }

    /// How the job ended, or one of the array's tasks that did not succeed.
    fn fate(&self, failed: &JobRef) -> Option<String> {
        let present = self.scheduler.named(failed).into_iter().map(|found| (**found.job).clone());
        let runs = self.past.runs(failed.id).into_iter().filter(|run| failed.names_run(run)).chain(present);
        let ended = runs.filter(|run| run.state.has_ended() && run.state != JobState::Requeued);
        let run = ended.max_by_key(|run| run.state != JobState::Completed)?;
        self.scheduler
            .may_see_job(self.caller, &run)
            .then(|| format!("\n{} {}.", super::subject(&run), self.ending(&run)))
    }
}
