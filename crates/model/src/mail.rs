//! Mail about a job.

use itertools::Itertools;
use std::sync::Arc;

use crate::text::duration;
use crate::text::page::{Advice, page};
use crate::text::screen::Screen;
use crate::{Exit, Explanation, Job, JobState, MailEvent, ScriptResult, Timestamp};

const SCREEN: Screen = Screen { columns: 76, heading: anstyle::Style::new() };

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mail {
    pub job: Arc<Job>,
    pub event: MailEvent,
    pub at: Timestamp,
    /// Present where one mail stands for a whole array.
    pub array: Option<ArrayOutcome>,
}

/// How the tasks of an array have ended so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ArrayOutcome {
    pub completed: u32,
    pub failed: u32,
    /// The least and the greatest exit status.
    pub statuses: Option<(u32, u32)>,
}

impl Job {
    /// Absent if the script has not ended, or died of a signal.
    pub fn exit_status(&self) -> Option<u32> {
        match self.script_end.as_ref()?.result {
            ScriptResult::Exited(Exit::Code(code)) => Some(code),
            _ => None,
        }
    }
}

impl Mail {
    /// Joined by commas. Absent if a mail program could take one of them for a command, a file or an option.
    pub fn recipients(&self, domain: Option<&str>) -> Option<String> {
        let is_plain = |name: &str| {
            name.starts_with(char::is_alphanumeric)
                && name.chars().all(|c| c.is_alphanumeric() || "@._+-=%'".contains(c))
        };
        let address = |name: &str| match domain {
            Some(domain) if !name.contains('@') => format!("{name}@{domain}"),
            _ => name.into(),
        };
        let names = self.job.request.mail_user.as_deref().unwrap_or(&self.job.owner.user).split(',').map(str::trim);
        Some(names.map(|name| is_plain(name).then(|| address(name))).collect::<Option<Vec<_>>>()?.join(","))
    }

    pub fn event_name(&self) -> &'static str {
        match self.event {
            MailEvent::InvalidDependency => "Invalid dependency",
            MailEvent::Begin => "Began",
            MailEvent::End | MailEvent::ArrayTasks => "Ended",
            MailEvent::Fail => "Failed",
            MailEvent::Requeue => "Requeued",
            MailEvent::StageOut => "StageOut/Teardown",
            MailEvent::TimeLimit => "Reached time limit",
            MailEvent::TimeLimit90 => "Reached 90% of time limit",
            MailEvent::TimeLimit80 => "Reached 80% of time limit",
            MailEvent::TimeLimit50 => "Reached 50% of time limit",
            MailEvent::LongWait => "Still waiting",
        }
    }

    /// Slurm's subject line, since people's mail filters match on it. It is always one line.
    pub fn subject(&self) -> String {
        let job = &self.job;
        let (id, array_id, event) = (job.id, job.array_id(), self.event_name());
        let name = job.request.name.replace(char::is_control, " ");
        match (self.array, job.task()) {
            (Some(outcome), _) => {
                format!(
                    "Slurm Array Summary Job_id={array_id}_* ({array_id}) Name={name} {event}{}",
                    self.tally(outcome)
                )
            }
            (None, Some(task)) => {
                format!("Slurm Array Task Job_id={array_id}_{task} ({id}) Name={name} {event}{}", self.figures())
            }
            (None, None) => format!("Slurm Job_id={id} Name={name} {event}{}", self.figures()),
        }
    }

    /// Some mail programs run a line that starts with `~` as a command, and stop at a `.`, so no line starts so.
    pub fn body(&self, answers: &[Explanation]) -> String {
        let pages = answers.iter().map(|answer| page(SCREEN, answer, Advice::Commands, self.at));
        let job = if self.array.is_some() { self.job.array_id().into() } else { self.job.reference() };
        let more = match self.job.state.has_ended() && self.job.started.is_some() {
            true => format!("More: sluice why {job}, seff {}", self.job.reference()),
            false => format!("For the latest: sluice why {}", self.job.array_id()),
        };
        let is_inert = |line: &str| line.chars().next().is_none_or(|first| first == ' ' || first.is_alphanumeric());
        let text = pages.chain([more]).join("\n");
        text.lines().map(|line| [if is_inert(line) { "" } else { " " }, line, "\n"].concat()).collect()
    }

    fn figures(&self) -> String {
        let job = &self.job;
        let run_time = duration::long(job.run_time(self.at));
        match self.event {
            MailEvent::InvalidDependency => String::new(),
            MailEvent::Begin | MailEvent::LongWait => {
                format!(", Queued time {}", duration::long(self.at.since(job.submitted)))
            }
            MailEvent::End | MailEvent::Fail => match (job.state, job.exit_status()) {
                (JobState::OutOfMemory, _) | (JobState::Failed, None) => {
                    format!(", Run time {run_time}, {}", job.state)
                }
                (state, status) => format!(", Run time {run_time}, {state}, ExitCode {}", status.unwrap_or(0)),
            },
            _ => format!(", Run time {run_time}"),
        }
    }

    fn tally(&self, outcome: ArrayOutcome) -> String {
        if !matches!(self.event, MailEvent::End | MailEvent::Fail) {
            return String::new();
        }
        let state = if outcome.completed > 0 && outcome.failed > 0 { "Mixed" } else { self.job.state.into() };
        let (least, greatest) = outcome.statuses.unwrap_or_default();
        format!(", {state}, ExitCode [{least}-{greatest}]")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::JobRequest;

    fn mail(name: &str, to: &str) -> Mail {
        let request = JobRequest { name: name.into(), mail_user: Some(to.into()), ..JobRequest::default() };
        let job = Arc::new(Job { request: Arc::new(request), ..Job::default() });
        Mail { job, event: MailEvent::InvalidDependency, at: Timestamp(0), array: None }
    }

    #[test]
    fn users_text_stays_text() {
        assert_eq!(mail("", "ann, o'neil@b.org").recipients(Some("a.org")).unwrap(), "ann@a.org,o'neil@b.org");
        for to in ["|touch x", "/etc/passwd", "a,-oQ", "a b", "+folder", "$(id)", ""] {
            assert_eq!(mail("", to).recipients(None), None, "{to}");
        }
        assert_eq!(mail("a\nBcc: b", "").subject(), "Slurm Job_id=0 Name=a Bcc: b Invalid dependency");
    }
}
