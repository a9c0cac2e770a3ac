//! What happens to a job as time passes.

use sluice_model::{Job, JobId, JobState, MailEvent, NodeTask, Reason, Seconds, SignalScope, Timestamp};
use std::sync::Arc;

use crate::Scheduler;

#[derive(Clone, Copy)]
enum Alarm {
    Signal,
    Mail(MailEvent),
}

impl Scheduler {
    pub(super) fn wake_time(&self, job: &Job) -> Option<Timestamp> {
        match job.state {
            JobState::Pending => {
                let delays = job.dependency.conditions.iter().map(|condition| condition.due);
                let begin = job.begin.filter(|&begin| begin > self.now);
                delays.chain([begin, too_late_at(job)]).flatten().min()
            }
            JobState::Running => alarms(job).map(|(time, _)| time).chain(self.killed_at(job)).min(),
            _ if job.is_live() || self.config().jobs.min_job_age == Seconds(0) => None,
            _ => Some(job.ended? + self.config().jobs.min_job_age),
        }
    }

    fn killed_at(&self, job: &Job) -> Option<Timestamp> {
        job.needs.time_limit.seconds()?;
        let partition = job.partitions().first().and_then(|name| self.layout.partition_id(name));
        let grace = partition.and_then(|partition| self.layout.partition(partition).over_time_limit);
        Some(job.limit_reached_at()? + grace.unwrap_or(self.config().jobs.over_time_limit).seconds()?)
    }

    pub(crate) fn job_due(&mut self, id: JobId) {
        let Some(job) = self.job(id).cloned() else { return };
        match job.state {
            JobState::Pending if too_late_at(&job).is_some_and(|time| time <= self.now) => {
                self.end(&job, JobState::Deadline, |job| job.end_reason = Reason::DeadLine)
            }
            JobState::Pending => {
                self.review_dependency(id);
                self.refresh(id);
            }
            JobState::Running => self.ring(&job),
            _ => drop(self.replace(id, None)),
        }
    }

    fn ring(&mut self, job: &Arc<Job>) {
        let now = self.now;
        for (_, alarm) in alarms(job).filter(|&(time, _)| time <= now) {
            match (alarm, job.request.warning) {
                (Alarm::Mail(event), _) => self.mail(job, event),
                (Alarm::Signal, Some(warning)) => {
                    let scope = if warning.batch { SignalScope::Batch } else { SignalScope::Steps };
                    self.order_job_nodes(job, NodeTask::Signal { run: job.run(), signal: warning.signal, scope });
                }
                (Alarm::Signal, None) => {}
            }
        }
        if self.killed_at(job).is_some_and(|time| time <= now) {
            self.end(job, JobState::Timeout, |job| job.end_reason = Reason::TimeLimit);
        } else {
            self.edit(job, |job| job.warned_until = Some(now));
        }
    }
}

/// From when a job that waits can no longer end by its deadline.
fn too_late_at(job: &Job) -> Option<Timestamp> {
    let length = job.request.time_min.unwrap_or(job.needs.time_limit).seconds().unwrap_or_default();
    Some(job.request.deadline? - length + Seconds(1))
}

/// The warnings and mails before the time limit that are still to come.
fn alarms(job: &Job) -> impl Iterator<Item = (Timestamp, Alarm)> + use<'_> {
    let length = job.needs.time_limit.seconds();
    let signal = job.request.warning.map(|warning| (Seconds(warning.lead_seconds.into()), Alarm::Signal));
    let mails = job.request.mail.iter().filter_map(move |&event| {
        let percent_left = match event {
            MailEvent::TimeLimit50 => 50,
            MailEvent::TimeLimit80 => 20,
            MailEvent::TimeLimit90 => 10,
            MailEvent::TimeLimit => 0,
            _ => return None,
        };
        Some((Seconds(length?.0 * percent_left / 100), Alarm::Mail(event)))
    });
    signal.into_iter().chain(mails).filter_map(move |(lead, alarm)| {
        // A signal at the very start would kill a script that has not set its trap yet.
        let time = (length.and(job.limit_reached_at())? - lead).max(job.started? + Seconds(10));
        job.warned_until.is_none_or(|warned| time > warned).then_some((time, alarm))
    })
}
