//! Which events are mailed.

use sluice_model::{Job, JobState, Mail, MailEvent};
use std::sync::Arc;

use super::arrays::Tally;
use crate::{Effect, Scheduler};

impl Scheduler {
    /// The array's counts, if it gets one mail for all its tasks.
    fn mailed_as_array(&self, job: &Job) -> Option<Tally> {
        let array = job.array.as_ref().filter(|_| !job.request.mail.contains(&MailEvent::ArrayTasks))?;
        self.arrays.tally(array.id)
    }

    pub(crate) fn mail(&mut self, job: &Arc<Job>, event: MailEvent) {
        if !job.request.mail.contains(&event) {
            return;
        }
        let tally = self.mailed_as_array(job);
        let due = tally.is_none_or(|tally| match event {
            MailEvent::Begin => tally.running + tally.outcome.completed + tally.outcome.failed == 1,
            MailEvent::End | MailEvent::Fail => tally.is_over(),
            _ => true,
        });
        if due {
            let array = tally.map(|tally| tally.outcome);
            self.effects.push(Effect::Mail(Mail { job: job.clone(), event, at: self.now, array }));
        }
    }

    pub(crate) fn mail_end(&mut self, job: &Arc<Job>) {
        let failed = match self.mailed_as_array(job) {
            _ if job.state == JobState::Cancelled => false,
            Some(tally) => tally.outcome.failed > 0,
            None => job.state != JobState::Completed,
        };
        let as_failure = failed && job.request.mail.contains(&MailEvent::Fail);
        self.mail(job, if as_failure { MailEvent::Fail } else { MailEvent::End });
    }
}
