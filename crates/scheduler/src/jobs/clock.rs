//! What happens to a job as time passes.

use sluice_model::{
    Job, JobId, JobRequest, JobState, MailEvent, NodeTask, Origin, Reason, Seconds, Setting, SignalScope, TimeLimit,
    Timestamp,
};
use std::sync::Arc;

use super::notice::long_wait_at;
use crate::Scheduler;
use crate::hardware::Link;
use crate::preemption::must_go_at;

/// For the ends that follow a node's hello.
const CATCHING_UP: Seconds = Seconds(2);

#[derive(Clone, Copy)]
enum Alarm {
    Signal,
    Mail(MailEvent),
}

impl Scheduler {
    pub(super) fn wake_time(&self, job: &Job) -> Option<Timestamp> {
        match job.state {
            _ if must_go_at(job).is_some() => must_go_at(job),
            JobState::Pending => {
                let delays = job.dependency.conditions.iter().map(|condition| condition.due);
                let begin = job.begin.filter(|&begin| begin > self.now);
                delays.chain([begin, too_late_at(job), long_wait_at(job)]).flatten().min()
            }
            JobState::Running => {
                let next = alarms(job).map(|(time, _)| time).chain(self.killed_at(job)).min()?;
                Some(next.max(self.heard_from_at(job)))
            }
            _ if job.is_live() || self.config().jobs.min_job_age == Seconds(0) => None,
            _ => Some(job.ended? + self.config().jobs.min_job_age),
        }
    }

    /// When the job's first node will have told what it knows. Until then the job may long have ended
    /// in good time, while a daemon was away.
    fn heard_from_at(&self, job: &Job) -> Timestamp {
        let host = job.allocation.as_ref().and_then(|allocation| self.layout.node_id(allocation.batch_host()?));
        match host.map(|host| &self.nodes[host]) {
            Some(node) if node.link == Link::Up => node.greeted + CATCHING_UP,
            _ => self.now + CATCHING_UP,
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
            _ if must_go_at(&job).is_some() => self.give_way(&job),
            JobState::Pending if too_late_at(&job).is_some_and(|time| time <= self.now) => {
                self.end(&job, JobState::Deadline, |job| job.end_reason = Reason::DeadLine)
            }
            JobState::Pending if long_wait_at(&job).is_some_and(|time| time <= self.now) => self.mail_long_wait(&job),
            JobState::Pending => {
                self.review_dependency(id);
                self.refresh(id);
            }
            JobState::Running if self.heard_from_at(&job) > self.now => self.refresh(id),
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
    Some(job.request.deadline? - least_length(&job.request) + Seconds(1))
}

/// The time that must be left before a deadline. A limit that the user did not choose is cut to fit.
pub(crate) fn least_length(request: &JobRequest) -> Seconds {
    let is_default = matches!(request.origin(Setting::Time), Some(Origin::PartitionDefault(_) | Origin::Limit(_)));
    request.time_min.or(request.time_limit.filter(|_| !is_default)).and_then(TimeLimit::seconds).unwrap_or_default()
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
