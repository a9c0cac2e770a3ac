//! Setting Slurm's own word on a job beside the judge's, where it is Slurm that schedules.

use itertools::Itertools;
use sluice_model::{Blocker, Cause, CauseKind, Explanation, Job, Outlook, Reason, Seconds};

use super::waiting::Verdict;
use super::{Explainer, cause};

/// Slurm rounds its plans to minutes.
const SAME_START: Seconds = Seconds(120);

impl Explainer<'_> {
    /// Returns whether the causes are fully known. Unless they are, no remedy can be tried.
    pub(super) fn weigh_opinion(&self, job: &Job, verdict: &Verdict, answer: &mut Explanation) -> bool {
        let Some((observed, said)) = self.scheduler.observed.as_ref().zip(self.scheduler.opinion_on(job.id)) else {
            return true;
        };
        // Slurm has taken the request, so the fault is not the job's if it means nothing here, or finds no node.
        let is_void = |blocker: &&Blocker| match blocker {
            Blocker::Invalid(_) => true,
            Blocker::TooLarge { .. } => observed.view.hides_nodes,
            _ => false,
        };
        let void = verdict.all().filter(is_void).map(Blocker::reason).collect_vec();
        let is_unreadable = !void.is_empty();
        if is_unreadable {
            answer.causes.retain(|cause| cause.kind != CauseKind::Resources || !void.contains(&cause.reason));
            let others = verdict.all().filter(|blocker| !is_void(blocker)).map(Blocker::outlook);
            answer.outlook = others.fold(self.follow_chain(job).outlook, Outlook::max);
        }
        if observed.due.contains(&job.id) {
            answer.causes.clear();
        }
        let sees = |kind| answer.causes.iter().any(|cause| cause.kind == kind);
        let is_hidden = match said.kind {
            Some(kind) if is_unreadable => !sees(kind),
            Some(CauseKind::Limit) => {
                !sees(CauseKind::Limit) && (observed.view.hides_limits || said.reason == Reason::None)
            }
            Some(CauseKind::Priority) => {
                !sees(CauseKind::Priority) && !sees(CauseKind::Limit) && observed.view.hides_jobs
            }
            _ => false,
        };
        let is_known = !is_hidden && !answer.causes.is_empty();
        match said.kind {
            Some(kind) if !is_known => {
                let title = match kind {
                    CauseKind::Priority if is_hidden && observed.view.hides_jobs => {
                        "Jobs that you cannot see are ahead of it"
                    }
                    _ if is_hidden => "Slurm gives a reason that cannot be checked from here",
                    _ => "Slurm gives a reason that its state does not show",
                };
                let doubt = if is_hidden {
                    ""
                } else {
                    " That may be from its last pass, or by a rule that is not known here."
                };
                let text = format!("Slurm says \"{}\".{doubt}", said.words);
                answer.causes.insert(0, Cause { reason: said.reason, ..cause(kind, title, text) });
                answer.outlook = answer.outlook.max(said.outlook);
                answer.planned = None;
            }
            None if !is_known => {
                answer.notes.push("Slurm has given no reason yet. It starts jobs at its next pass.".into())
            }
            Some(_) if !answer.causes.iter().any(|cause| code(&cause.reason.to_string()) == code(&said.words)) => {
                answer.notes.push(format!("Slurm gives the reason \"{}\".", said.words));
            }
            _ => {}
        }
        // A time that has come is left over from before the job was stuck.
        let start = said.start.filter(|&start| start > self.now() || answer.outlook == Outlook::WillStart);
        if let Some(start) = start.map(|start| start.max(self.now())) {
            let is_better = answer.planned.is_none() || (observed.view.hides_jobs && answer.planned > Some(start));
            if is_better && answer.outlook == Outlook::WillStart {
                answer.planned = Some(start);
                answer.notes.push("The start time is Slurm's own.".into());
            } else if answer.planned.is_none_or(|ours| ours.since(start).max(start.since(ours)) > SAME_START) {
                answer.notes.push(format!("Slurm expects it to start at {}.", self.moment(start)));
            }
        }
        is_known && !is_unreadable
    }
}

/// Without the details that follow a comma.
fn code(reason: &str) -> &str {
    reason.split(',').next().unwrap_or(reason)
}
