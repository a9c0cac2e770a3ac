//! The answer for a job that has started.

use sluice_model::text::{hostlist, plain};
use sluice_model::{Cause, CauseKind, Explanation, Job, JobState, Outlook, PreemptMode, Reason};

use super::{Explainer, cause, subject};
use crate::steps::StepShortage;

impl Explainer<'_> {
    pub(super) fn explain_running(&self, job: &Job, mut answer: Explanation) -> Explanation {
        let nodes = hostlist::fold(job.allocation.iter().flat_map(|given| given.node_names()));
        let end = match job.needs.time_limit.seconds().and(job.limit_reached_at()) {
            _ if job.state == JobState::Suspended => "It is suspended".into(),
            Some(end) => format!("Its time is up at {}", self.moment(end)),
            None => "It has no time limit".into(),
        };
        answer.outlook = Outlook::Running;
        answer.summary =
            format!("{} has run for {} on {nodes}. {end}.", subject(job), plain::length(job.run_time(self.now())));
        if let Some(preemption) = job.preemption {
            let (other, due) = (self.mention(preemption.by), self.moment(preemption.due));
            let text = match preemption.mode {
                PreemptMode::Suspend => {
                    format!("It has lent its CPUs to {other}, and goes on by itself, at {due} or sooner.")
                }
                _ => format!("It has to give way to {other}, and has until {due} to save its work."),
            };
            let mut preempted = cause(CauseKind::Preempted, "It was preempted", text);
            self.list_jobs(&mut preempted, &[preemption.by]);
            answer.causes.push(preempted);
        } else if job.state == JobState::Suspended {
            answer.causes.push(cause(
                CauseKind::Hold,
                "An administrator has suspended it",
                "It goes on after scontrol resume.",
            ));
        } else if let Some(from) = self.scheduler.job(job.id).and_then(|job| self.scheduler.preemptable_from(job)) {
            let when = if from > self.now() { format!("from {} on", self.moment(from)) } else { "at any time".into() };
            answer.notes.push(format!("A job that outranks it may preempt it {when}."));
        }
        answer.causes.extend(self.waiting_step_causes(job));
        if job.configuring {
            answer.notes.push("Its script starts once the site's PrologSlurmctld is through.".into());
        }
        if job.stopped {
            answer.notes.push(format!("It was sent SIGSTOP. scancel --signal=CONT {} lets it go on.", job.reference()));
        }
        answer
    }

    /// What is short for the `srun` that has waited longest.
    fn waiting_step_causes(&self, job: &Job) -> Vec<Cause> {
        let waiting = self.scheduler.waiting_steps_of(job);
        let Some(first) = waiting.first() else { return Vec::new() };
        let shortages = self.scheduler.step_shortages(job, &first.request);
        let whose = if job.owner.uid == self.caller.uid { "your own" } else { "its own" };
        let (name, waited) = (&first.request.name, plain::length(self.now().since(first.since)));
        let to_cause = |shortage: &StepShortage| Cause {
            reason: Reason::Resources,
            resource: Some(shortage.resource.clone()),
            limit: Some(shortage.limit),
            used: Some(shortage.used),
            requested: Some(shortage.requested),
            jobs: vec![job.reference()],
            nodes: shortage.nodes.clone(),
            ..cause(
                CauseKind::Resources,
                format!("An srun in it ({name}) has waited {waited} for {}", shortage.noun()),
                plain::sentence(shortage.words(whose)),
            )
        };
        let mut causes: Vec<Cause> = shortages.iter().map(to_cause).collect();
        if let Some(last) = causes.last_mut() {
            let others = if waiting.len() > 1 { "\nOther sruns wait too." } else { "" };
            last.text += &format!("{others}\n{}.", StepShortage::advice(&shortages));
        }
        causes
    }
}
