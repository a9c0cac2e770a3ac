//! Finding the jobs that a filter names, through an index where there is one.

use itertools::{Either, Itertools};
use sluice_model::{ArrayTasks, Job, JobFilter, JobRef, JobRequest, JobState, TaskSet};
use std::sync::Arc;

use super::fetch;
use crate::Scheduler;
use crate::jobs::Entry;
use crate::queue::ClassId;

/// A record, or some of the tasks that share it.
#[derive(Clone, Debug)]
pub(crate) struct Match<'a> {
    pub job: &'a Arc<Job>,
    /// Absent if the whole record is meant.
    pub part: Option<TaskSet>,
    /// Its classes, where finding the job has found them too.
    pub classes: Option<&'a [ClassId]>,
}

impl<'a> Match<'a> {
    pub fn whole(job: &'a Arc<Job>) -> Self {
        Match { job, part: None, classes: None }
    }
}

impl Scheduler {
    /// An id alone names the record with that id and every task of the array with that id.
    pub(crate) fn named(&self, reference: &JobRef) -> Vec<Match<'_>> {
        if let Some(task) = reference.tasks.as_ref().filter(|tasks| tasks.len() == 1).and_then(TaskSet::first) {
            return Vec::from_iter(self.task_record(reference.id, task).and_then(|job| narrow(job, reference)));
        }
        let ids = self.arrays.records(reference.id).chain([reference.id]).unique();
        ids.filter_map(|id| narrow(self.job(id)?, reference)).collect()
    }

    /// By ascending id.
    pub(crate) fn matching<'a>(&'a self, filter: &'a JobFilter) -> impl Iterator<Item = Match<'a>> {
        let only_live = filter.states.iter().all(|state| !state.has_ended());
        let found = if !filter.jobs.is_empty() {
            let named = filter.jobs.iter().flat_map(|reference| self.named(reference));
            Either::Left(named.sorted_by_key(|found| found.job.id).coalesce(merge).collect_vec().into_iter())
        } else if only_live && !filter.users.is_empty() {
            let theirs = filter.users.iter().unique().flat_map(|&user| self.live_jobs_of(user));
            Either::Left(theirs.sorted_by_key(|job| job.id).map(Match::whole).collect_vec().into_iter())
        } else {
            let all = fetch::ahead(self.jobs.values(), |batch| {
                fetch::each(batch, |Entry { job, .. }| (job.state, job.allocation.is_some(), Arc::as_ptr(&job.owner)))
            });
            Either::Right(all.map(|entry| Match { classes: Some(&entry.classes), ..Match::whole(&entry.job) }))
        };
        found.filter(|found| has_state(found.job, &filter.states) && passes(found.job, filter))
    }
}

fn narrow<'a>(job: &'a Arc<Job>, reference: &JobRef) -> Option<Match<'a>> {
    let Some(wanted) = &reference.tasks else { return Some(Match::whole(job)) };
    let tasks = &job.array.as_ref().filter(|array| array.id == reference.id)?.tasks;
    match tasks.among(wanted)? {
        ArrayTasks::Folded(part) if part.len() < tasks.count() => Some(Match { part: Some(part), ..Match::whole(job) }),
        _ => Some(Match::whole(job)),
    }
}

fn merge<'a>(a: Match<'a>, b: Match<'a>) -> Result<Match<'a>, (Match<'a>, Match<'a>)> {
    if a.job.id != b.job.id {
        return Err((a, b));
    }
    let both = a.part.zip(b.part).map(|(a, b)| TaskSet::from_ranges([a.ranges(), b.ranges()].concat()));
    Ok(Match { part: both.and_then(Result::ok), ..Match::whole(a.job) })
}

fn has_state(job: &Job, states: &[JobState]) -> bool {
    match states {
        [] => job.is_live(),
        _ => states.contains(&job.shown_state()) || (!job.completing && states.contains(&job.state)),
    }
}

/// Every part of the filter but the ids and the states.
pub(crate) fn passes(job: &Job, filter: &JobFilter) -> bool {
    let request = &job.request;
    // Most lists are empty, and then the request need not be fetched from memory.
    let among = |list: &[String], value: fn(&JobRequest) -> Option<&str>| {
        list.is_empty() || value(request).is_some_and(|own| list.iter().any(|entry| entry.eq_ignore_ascii_case(own)))
    };
    let mut nodes = job.allocation.iter().flat_map(|allocation| allocation.node_names());
    (filter.users.is_empty() || filter.users.contains(&job.owner.uid))
        && (filter.partitions.is_empty() || job.partitions().iter().any(|name| filter.partitions.contains(name)))
        && among(&filter.names, |request| Some(&request.name))
        && among(&filter.accounts, |request| request.account.as_deref())
        && among(&filter.qos, |request| request.qos.as_deref().or(Some(sluice_model::DEFAULT_QOS)))
        && (filter.licenses.is_empty()
            || request.resources.licenses.iter().any(|own| filter.licenses.contains(&own.name)))
        && among(&filter.wckeys, |request| request.wckey.as_deref())
        && among(&filter.reservations, |request| request.reservation.as_deref())
        && (filter.nodes.is_empty() || nodes.any(|node| filter.nodes.iter().any(|wanted| wanted == node)))
}
