//! Which events are mailed.

use sluice_model::{Hold, Job, JobState, Mail, MailEvent, Seconds, Timestamp};
use std::sync::Arc;

use super::arrays::Tally;
use crate::{Effect, Scheduler};

const LONG_WAIT: Seconds = Seconds(3600);
/// Those that the owner has asked for, and so knows of.
const OWN_HOLDS: [Hold; 3] = [Hold::User, Hold::Requeued, Hold::SpecialExit];

/// When the owner of a waiting job is to be told why. Time for which they held or deferred it does not count.
pub(super) fn long_wait_at(job: &Job) -> Option<Timestamp> {
    let wants_all = MailEvent::ALL.iter().all(|event| job.request.mail.contains(event));
    (wants_all && !job.wait_mailed && job.hold.is_none_or(|hold| !OWN_HOLDS.contains(&hold))).then(|| {
        let held = job.waited.iter().filter(|wait| OWN_HOLDS.map(Hold::reason).contains(&wait.reason));
        let since = job.submitted + held.map(|wait| wait.seconds).sum::<Seconds>();
        since.max(job.begin.unwrap_or(since)) + LONG_WAIT
    })
}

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

    /// Every live record of an array is marked, since any of them may be the last that is left.
    pub(super) fn mail_long_wait(&mut self, job: &Arc<Job>) {
        let ids = match &job.array {
            Some(array) => [self.arrays.pending(array.id), self.arrays.running(array.id)].concat(),
            None => vec![job.id],
        };
        for id in ids {
            if let Some(record) = self.job(id).cloned() {
                self.edit(&record, |record| record.wait_mailed = true);
            }
        }
        let array = job.array.as_ref().and_then(|array| self.arrays.tally(array.id)).map(|tally| tally.outcome);
        self.effects.push(Effect::Mail(Mail { job: job.clone(), event: MailEvent::LongWait, at: self.now, array }));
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
