//! The answer for a job that has ended.

use itertools::Itertools;
use sluice_model::text::{hostlist, plain};
use sluice_model::{
    Cause, CauseKind, Exit, Explanation, Job, JobState, Origin, Reason, Resource, ScriptEnd, ScriptResult, Setting,
    Step,
};

use super::causes::{counted, time_limit};
use super::{Explainer, cause, subject};

const MIB: u64 = 1 << 20;

impl Explainer<'_> {
    pub(super) fn explain_ended(&self, job: &Job, mut answer: Explanation) -> Explanation {
        let steps = job.started.map(|_| self.past.steps(job.run())).unwrap_or_default();
        let place = job.allocation.as_ref().map(|given| {
            format!(", after {} on {}", plain::length(job.run_time(self.now())), hostlist::fold(given.node_names()))
        });
        let when = job.ended.map(|ended| format!(" at {}", self.moment(ended))).unwrap_or_default();
        answer.summary =
            format!("{} {}{when}{}.", subject(job), self.ending(job), place.unwrap_or(", before it started".into()));
        // A step that is killed fails its script, and that alone would not say why.
        let killed = steps.iter().find(|step| step.state == JobState::OutOfMemory);
        answer.causes.extend(killed.map(|step| self.memory_cause(job, Some(step))));
        if killed.is_none() || job.state != JobState::OutOfMemory {
            answer.causes.push(Cause { reason: job.end_reason, ..self.end_cause(job) });
        }
        let failed = steps.iter().filter(|step| matches!(step.state, JobState::Failed | JobState::Timeout));
        answer.notes.extend(
            failed
                .take(super::MOST_ROWS)
                .map(|step| format!("Its step {} ({}) ended as {}.", step.id, step.name, step.state)),
        );
        if job.completing {
            answer.notes.push("Its nodes are still clearing up after it.".into());
        }
        answer
    }

    /// `ran out of memory`.
    pub(super) fn ending(&self, job: &Job) -> String {
        match (job.state, job.script_end.as_ref().map(|end| &end.result)) {
            (JobState::Completed, _) => "completed".into(),
            (JobState::Cancelled, _) => "was cancelled".into(),
            (JobState::Timeout, _) => "ran out of time".into(),
            (JobState::OutOfMemory, _) => "ran out of memory".into(),
            (JobState::NodeFail | JobState::BootFail, _) => "lost a node".into(),
            (JobState::Preempted, _) => "was preempted".into(),
            (JobState::Deadline, _) => "missed its deadline".into(),
            (JobState::Requeued, _) => "was put back into the queue".into(),
            (_, Some(ScriptResult::Exited(Exit::Code(status)))) => format!("failed with status {status}"),
            (_, Some(ScriptResult::Exited(Exit::Signal(signal)))) => format!("was killed by signal {signal}"),
            _ => "could not be launched".into(),
        }
    }

    pub(super) fn earlier_attempt(&self, job: &Job) -> Option<String> {
        let before = job.attempt.0.checked_sub(1)?;
        let run = self.past.runs(job.id).into_iter().find(|run| run.id == job.id && run.attempt.0 == before)?;
        let ran = plain::length(run.run_time(self.now()));
        Some(format!(
            "This is attempt {}. The last one ended after {ran}. {}",
            before + 2,
            self.end_cause(&run).text.lines().join(" ")
        ))
    }

    fn end_cause(&self, job: &Job) -> Cause {
        let (result, node) =
            (job.script_end.as_ref().map(|end| &end.result), job.failed_node.as_deref().unwrap_or("its node"));
        let not_launched = |text: String| cause(CauseKind::LaunchFailure, "Its script never ran", text);
        let at_node = |cause| Cause { nodes: Vec::from_iter(job.failed_node.clone()), ..cause };
        match (job.state, result) {
            (JobState::OutOfMemory, _) => self.memory_cause(job, None),
            (JobState::Timeout, _) => self.timeout_cause(job),
            (JobState::Preempted, _) => {
                let by = job.preemption.map(|preemption| preemption.by);
                let text = format!(
                    "It had to give way to {}.",
                    by.map_or("a job that outranks it".into(), |by| self.mention(by))
                );
                let may_name = |by: &_| self.scheduler.job(*by).is_none() || self.visible(*by).is_some();
                Cause {
                    jobs: by.into_iter().filter(may_name).map_into().collect(),
                    ..cause(CauseKind::Preempted, "It was preempted", text)
                }
            }
            (JobState::Deadline, _) => {
                let deadline = job.request.deadline.map(|deadline| self.moment(deadline)).unwrap_or_default();
                let text = format!("With its {}, it could no longer end by its deadline, {deadline}.", time_limit(job));
                cause(CauseKind::TimeLimit, "Its deadline came too near", text)
            }
            (_, Some(ScriptResult::NotStarted(why))) => not_launched(plain::sentence(why)),
            (_, Some(ScriptResult::PrologFailed)) => {
                at_node(not_launched(format!("The site's Prolog failed on {node}. That is not the job's doing.")))
            }
            (_, Some(ScriptResult::NodeFault(fault))) => at_node(not_launched(format!(
                "It could not be set up on {node}: {fault}. That is not the job's doing."
            ))),
            _ if job.end_reason == Reason::JobLaunchFailure => {
                not_launched("The site's PrologSlurmctld failed. That is not the job's doing.".into())
            }
            (JobState::NodeFail | JobState::BootFail, _) => {
                let text =
                    format!("It lost {node}, which went down, fell silent or rebooted. That is not the job's doing.");
                at_node(cause(CauseKind::NodeFailure, "A node failed", text))
            }
            (JobState::Cancelled, _) => self.cancel_cause(job),
            (JobState::Requeued, _) if self.scheduler.observed.is_some() => {
                cause(CauseKind::Cancelled, "It was requeued", "It was requeued, and Slurm does not keep why.")
            }
            (JobState::Requeued, _) if job.end_reason == Reason::None => {
                cause(CauseKind::Cancelled, "It was requeued", "It was requeued with scontrol.")
            }
            (_, Some(ScriptResult::Exited(exit))) => exit_cause(*exit),
            _ => cause(CauseKind::Exit, "It has ended", format!("It is recorded as {}.", job.state)),
        }
    }

    fn cancel_cause(&self, job: &Job) -> Cause {
        let text = match job.cancelled_by {
            Some(uid) if uid == self.caller.uid => "You cancelled it, or a program of yours did.".into(),
            Some(uid) if uid == job.owner.uid => format!("Its owner, {}, cancelled it.", job.owner.user),
            Some(sluice_model::Uid::ROOT) => "An administrator (root) cancelled it.".into(),
            Some(uid) => format!("{} cancelled it.", self.past.user_name(uid).unwrap_or_else(|| format!("User {uid}"))),
            None if job.dependency.has_failed() => {
                format!("Its dependency could no longer be met: {}.", job.dependency)
            }
            None if self.scheduler.observed.is_some() => "Slurm does not say by whom.".into(),
            None if job.request.kind != sluice_model::JobKind::Batch => {
                "The srun or salloc that held it went away.".into()
            }
            None => "The scheduler cancelled it.".into(),
        };
        cause(CauseKind::Cancelled, "It was cancelled", text)
    }

    fn timeout_cause(&self, job: &Job) -> Cause {
        let (limit, ran) = (job.needs.time_limit.planned(), job.run_time(self.now()));
        let text = match (&job.request.reservation, job.end_reason) {
            (_, reason) if !matches!(reason, Reason::TimeLimit | Reason::None) => {
                format!("A budget of its account or QOS ran out ({reason}).")
            }
            (Some(name), _) if ran < limit => format!("Its reservation, {name}, ended."),
            _ => format!("It was stopped at its {}.", time_limit(job)),
        };
        Cause {
            used: Some(ran.0),
            ..counted(cause(CauseKind::TimeLimit, "It ran out of time", text), Resource::Time, limit.0, limit.0)
        }
    }

    fn memory_cause(&self, job: &Job, step: Option<&Step>) -> Cause {
        let of_job = |node: Option<&String>| {
            let mut shares = job.allocation.iter().flat_map(|given| &given.nodes);
            shares.find(|share| node.is_none_or(|node| share.node == *node))
        };
        let is_killed = |end: &ScriptEnd| end.oom_kills > 0;
        let part = step.and_then(|step| step.nodes.iter().find(|node| node.end.as_ref().is_some_and(is_killed)));
        let whole = of_job(part.map(|part| &part.share.node));
        let given = whole.map(|share| share.memory.0).filter(|&memory| memory > 0);
        let given = given.unwrap_or(job.needs.tres.memory.0 / u64::from(job.needs.tres.nodes.max(1)));
        let own = part.map(|part| part.share.memory.0).filter(|&memory| memory > 0 && memory < given);
        let (limit, origin) = own
            .map_or((given, self.memory_origin(job).to_string()), |own| (own, "the step's part of the job's".into()));
        let who =
            step.map_or("A process of the job".into(), |step| format!("A process of step {} ({})", step.id, step.name));
        let mut text = format!("{who} was killed at the limit of {} ({origin}).", Resource::Memory.amount(limit));
        if job.script_end.as_ref().is_some_and(|end| end.result == ScriptResult::Exited(Exit::Code(0))) {
            text += "\nThe script went on and ended with status 0, so its results may be incomplete.";
        }
        text += "\nAsk for more with --mem.";
        let end = part.map_or(job.script_end.as_deref(), |part| part.end.as_ref());
        Cause {
            reason: Reason::OutOfMemory,
            used: end.map(|end| end.usage.peak_memory_bytes.div_ceil(MIB)).filter(|&peak| peak > 0),
            nodes: Vec::from_iter(whole.map(|share| share.node.clone())),
            ..counted(cause(CauseKind::OutOfMemory, "It ran out of memory", text), Resource::Memory, limit, limit)
        }
    }

    fn memory_origin(&self, job: &Job) -> Origin {
        let choice = job.request.partitions.iter().position(|name| job.partitions().contains(name));
        let default =
            choice.and_then(|choice| self.scheduler.class_of(job, choice).spec?.demand.memory_default.clone());
        let asked = job
            .request
            .resources
            .memory
            .map(|_| job.request.origin(Setting::Memory).cloned().unwrap_or(Origin::CommandLine));
        asked.or(default).unwrap_or(Origin::BuiltIn)
    }
}

fn exit_cause(exit: Exit) -> Cause {
    let text = match exit {
        Exit::Code(0) => return cause(CauseKind::Exit, "It ended by itself", "Its last command ended with status 0."),
        Exit::Code(126) => "It ended with status 126, which a shell gives for a file that it may not execute.".into(),
        Exit::Code(127) => "It ended with status 127, which a shell gives for a command that it cannot find.".into(),
        Exit::Code(status @ 129..=159) => format!(
            "It ended with status {status}, which a shell gives for a command killed by signal {}.",
            status - 128
        ),
        Exit::Code(status) => format!("It ended with status {status}."),
        Exit::Signal(signal) => format!("It was killed by signal {signal}."),
    };
    cause(CauseKind::Exit, "Its own program failed", text + " Its output should say more.")
}
