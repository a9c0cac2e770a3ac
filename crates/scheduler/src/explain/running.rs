//! The answer for a job that has started.

use sluice_model::text::{hostlist, plain};
use sluice_model::{CauseKind, Explanation, Job, JobState, Outlook, PreemptMode};

use super::{Explainer, cause, subject};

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
        if job.configuring {
            answer.notes.push("Its script starts once the site's PrologSlurmctld is through.".into());
        }
        if job.stopped {
            answer.notes.push(format!("It was sent SIGSTOP. scancel --signal=CONT {} lets it go on.", job.reference()));
        }
        answer
    }
}
