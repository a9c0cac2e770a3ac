//! What became of one entry of a job list, in Slurm's words.

use itertools::Itertools;
use sluice_model::{Changed, JobId, JobRef, Refusal, TaskSet};
use sluice_rpc::ClientError;

use crate::failure::{Failure, Message};

pub const NO_ERROR: &str = "No error";

#[derive(Debug)]
pub enum Verdict {
    /// With what the site's rules said.
    Done(Vec<String>),
    /// With the job as it was typed.
    Refused { job: String, error: ClientError },
    /// Some tasks of an array were refused.
    ByTask(Changed),
}

impl Verdict {
    pub fn new(job: &str, answer: Result<Changed, ClientError>) -> Self {
        let error = match answer {
            Ok(changed) => match changed.failures.first() {
                None => return Verdict::Done(changed.messages),
                Some(failure) if failure.job.tasks.is_some() => return Verdict::ByTask(changed),
                Some(failure) => failure.refusal.clone().into(),
            },
            Err(error) => error,
        };
        Verdict::Refused { job: job.into(), error }
    }

    /// The error of the entry as a whole.
    pub fn error(&self) -> Option<&ClientError> {
        match self {
            Verdict::Refused { error, .. } => Some(error),
            _ => None,
        }
    }

    /// That, or the first of a task's.
    pub fn into_error(self) -> Option<ClientError> {
        match self {
            Verdict::Done(_) => None,
            Verdict::Refused { error, .. } => Some(error),
            Verdict::ByTask(changed) => changed.failures.into_iter().next().map(|failure| failure.refusal.into()),
        }
    }

    /// None if all went well. With `successes_too`, an array's other tasks are listed beside the refused ones.
    pub fn messages(&self, successes_too: bool) -> Vec<Message> {
        match self {
            Verdict::Done(_) => Vec::new(),
            Verdict::Refused { job, error } => {
                let verdict = Failure::plain(format_args!("{error} for job {job}")).because(error);
                Failure::ahead_of(error).followed_by(verdict).messages
            }
            Verdict::ByTask(changed) => {
                let successes = changed.jobs.iter().filter(|_| successes_too).map(|job| (job, None));
                let failures = changed.failures.iter().map(|failure| (&failure.job, Some(&failure.refusal)));
                task_lines(successes.chain(failures))
            }
        }
    }
}

/// One line for all the tasks that fared alike, in the order of their first tasks.
fn task_lines<'a>(results: impl Iterator<Item = (&'a JobRef, Option<&'a Refusal>)>) -> Vec<Message> {
    let wording = |refusal: Option<&Refusal>| match refusal {
        None => NO_ERROR.into(),
        Some(refusal) if refusal.messages.is_empty() => refusal.to_string(),
        Some(refusal) => format!("{refusal} ({})", refusal.messages.join(" ")),
    };
    let groups = results.into_group_map_by(|(job, refusal)| (job.id, wording(*refusal)));
    let merged = groups.into_iter().map(|((id, wording), group): ((JobId, String), _)| {
        let ranges = group.iter().flat_map(|(job, _)| &job.tasks).flat_map(TaskSet::ranges).copied().collect();
        let detail = group.iter().find_map(|(_, refusal)| *refusal).map(|refusal| refusal.detail.clone());
        (id, TaskSet::from_ranges(ranges).unwrap_or_default(), wording, detail)
    });
    let lines =
        merged.sorted_by_key(|(id, tasks, ..)| (*id, tasks.first())).flat_map(|(id, tasks, wording, detail)| {
            [Message::Plain(format!("{id}_{tasks}: {wording}")), Message::Note(detail.unwrap_or_default())]
        });
    lines.collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use sluice_model::{JobFailure, RefusalCode};

    #[test]
    fn tasks_that_fared_alike_share_a_line() {
        let pending = |job: &str| JobFailure { job: job.parse().unwrap(), refusal: RefusalCode::JobPending.into() };
        let jobs = vec!["4_2".parse().unwrap(), "4_1".parse().unwrap()];
        let verdict = Verdict::new(
            "4",
            Ok(Changed { jobs, failures: vec![pending("4_[4-6]"), pending("4_3")], ..Changed::default() }),
        );
        let lines = |successes_too| {
            let plain = |message| if let Message::Plain(line) = message { Some(line) } else { None };
            verdict.messages(successes_too).into_iter().filter_map(plain).collect_vec()
        };
        assert_eq!(lines(true), ["4_1-2: No error", "4_3-6: Job is pending execution"]);
        assert_eq!(lines(false), ["4_3-6: Job is pending execution"]);
    }
}
