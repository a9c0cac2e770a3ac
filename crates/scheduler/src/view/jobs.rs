//! The queue as `squeue` and `scontrol show job` see it.

use foldhash::fast::FixedState;
use sluice_model::text::hostlist;
use sluice_model::{
    ArrayTasks, Blocker, Hold, Identity, Job, JobFilter, JobRequest, JobState, JobView, OverSubscribe, Reason, Refusal,
    RefusalCode, Sharing, Timestamp,
};
use std::collections::HashMap;
use std::sync::Arc;

use super::{Match, fetch};
use crate::limits::Against;
use crate::preemption::must_go_at;
use crate::queue::{ClassId, ClassKey, Standing};
use crate::{Forecast, Scheduler};

/// The classes that one query has come across.
pub(super) type SeenClasses<'a> = HashMap<ClassId, SeenClass<'a>, FixedState>;

/// Small, so that thousands stay in the processor's cache.
pub(super) struct SeenClass<'a> {
    key: &'a ClassKey,
    standing: Standing,
    /// What stops it, other than the jobs that run or are ahead.
    obstacle: Option<Arc<Blocker>>,
}

/// For a job that does not wait: why it failed, a hold, or what it waited for when it was cancelled.
fn lasting_reason(job: &Job) -> Reason {
    match job.hold {
        _ if job.end_reason != Reason::None => job.end_reason,
        Some(Hold::User) => Reason::JobHeldUser,
        Some(Hold::Admin) => Reason::JobHeldAdmin,
        _ if job.allocation.is_some() => Reason::None,
        _ if job.dependency.has_failed() => Reason::DependencyNeverSatisfied,
        _ if !job.dependency.is_met() => Reason::Dependency,
        _ if job.begin > job.ended => Reason::BeginTime,
        _ => Reason::None,
    }
}

/// Reads something from each place in memory that a view reads, one pointer further each time.
fn fetch_parts(batch: &[Match]) {
    fetch::each(batch, |Match { job, .. }| {
        let times = (job.submitted, job.begin, job.eligible, job.accrues_since, job.started, job.ended);
        let parts = (job.array.is_some(), job.dependency.conditions.len(), job.preemption.is_some());
        (times, parts, Arc::as_ptr(&job.request))
    });
    fetch::each(batch, |Match { job, .. }| {
        let JobRequest { name, partitions, resources, .. } = &*job.request;
        (name.len(), partitions.len(), Arc::as_ptr(resources), job.needs.nodes, job.needs.tres.cpus)
    });
    fetch::each(batch, |Match { job, .. }| {
        (job.request.name.bytes().next(), job.partitions().first().map(String::len), job.request.resources.sharing)
    });
    fetch::each(batch, |Match { job, .. }| job.partitions().first()?.bytes().next());
}

impl Scheduler {
    /// Moves a snapshot's clock on, so that what is derived from it is current.
    pub fn seen_at(mut self, now: Timestamp) -> Self {
        self.now = self.now.max(now);
        self
    }

    pub fn job_views<'a>(
        &'a self,
        caller: &'a Identity,
        filter: &'a JobFilter,
        with_records: bool,
        forecast: &'a Forecast,
    ) -> Result<impl Iterator<Item = JobView> + 'a, Refusal> {
        if let [only] = &filter.jobs[..]
            && self
                .named(&only.id.into())
                .first()
                .map_or_else(|| self.arrays.tally(only.id).is_none(), |found| !self.may_see_job(caller, found.job))
        {
            return Err(RefusalCode::InvalidJobId.into());
        }
        let partitions = self.config().partitions.iter();
        let concealed: Vec<&String> =
            partitions.filter(|p| filter.visible_only && self.conceals(p, caller)).map(|p| &p.name).collect();
        let visible = move |found: &Match| {
            concealed.is_empty() || !found.job.partitions().iter().all(|name| concealed.contains(&name))
        };
        let mut seen = SeenClasses::default();
        let view = move |found| self.job_view(found, with_records, forecast, &mut seen);
        let shown = self.matching(filter).filter(visible).filter(|found| self.may_see_job(caller, found.job));
        Ok(fetch::ahead(shown, fetch_parts).map(view))
    }

    pub(super) fn job_view<'a>(
        &'a self,
        found: Match,
        with_record: bool,
        forecast: &Forecast,
        seen: &mut SeenClasses<'a>,
    ) -> JobView {
        let job = found.job;
        let classes = match job.state {
            JobState::Pending => found.classes.unwrap_or_else(|| &self.jobs[&job.id].classes),
            _ => &[],
        };
        let rank_in = |choice| match classes.get(choice) {
            Some(&class) => {
                let class = self.see_class(class, job, seen);
                self.rank_by(class.key, class.standing, self.seat(job, choice))
            }
            None => self.rank_of(job, choice),
        };
        let mut array = job.array.clone();
        if let (Some(array), Some(part)) = (&mut array, found.part) {
            array.tasks = ArrayTasks::Folded(part);
        }
        let given = job.allocation.as_ref();
        let mut view = JobView {
            id: job.id,
            array,
            name: job.request.name.clone(),
            uid: job.owner.uid,
            user: job.owner.user.clone(),
            partition: job.partitions().join(","),
            state: job.shown_state(),
            reason: lasting_reason(job),
            signal: job.script_end.as_ref().and_then(|end| end.result.signal()),
            node_list: given.map(|given| hostlist::fold(given.node_names())).unwrap_or_default(),
            node_count: given.map_or(job.needs.nodes, |given| given.tres.nodes),
            cpus: given.map_or(job.needs.tres.cpus, |given| given.tres.cpus),
            priority: if job.state == JobState::Suspended { 0 } else { self.priority_by(job, rank_in) },
            sharing: self.shown_sharing(job),
            time_limit: job.needs.time_limit,
            run_time: job.run_time(self.now),
            submitted: job.submitted,
            start: job.started.or(job.ended),
            end: job.ended.or(must_go_at(job)).or(job.limit_reached_at()),
            planned_nodes: String::new(),
            preemptable_from: with_record.then(|| self.preemptable_from(job)).flatten(),
            record: with_record.then(|| job.clone()),
        };
        if job.state == JobState::Pending {
            self.describe_wait(job, classes, &mut view, forecast, seen);
            if let Some(said) = self.opinion_on(job.id) {
                (view.reason, view.start) = (said.reason, said.start.or(view.start));
                view.end = view.start.zip(job.needs.time_limit.seconds()).map(|(start, length)| start + length);
            }
        }
        view
    }

    fn shown_sharing(&self, job: &Job) -> Sharing {
        let partition = job.partitions().first().and_then(|name| self.layout.partition_id(name));
        match (job.request.resources.sharing, partition.map(|id| self.layout.partition(id))) {
            (Sharing::Default, Some(partition)) => match partition.oversubscribe {
                _ if partition.exclusive_user => Sharing::User,
                OverSubscribe::Exclusive => Sharing::Exclusive,
                OverSubscribe::Force(2..) => Sharing::Willing,
                _ => Sharing::Default,
            },
            (asked, _) => asked,
        }
    }

    fn describe_wait<'a>(
        &'a self,
        job: &Job,
        classes: &[ClassId],
        view: &mut JobView,
        forecast: &Forecast,
        seen: &mut SeenClasses<'a>,
    ) {
        let blocker = match classes.is_empty() {
            true => self.gates(job).next().map(Arc::new),
            // Open in one partition is open.
            false => {
                let each = classes.iter().map(|&class| self.see_class(class, job, seen).obstacle.clone());
                each.reduce(|first, other| other.and(first)).flatten()
            }
        };
        let is_first = || self.plan.lines.iter().any(|line| line.first == Some(job.id));
        view.reason = match &blocker {
            Some(blocker) => blocker.reason(),
            // Its begin time has just come, and the next pass will seat it.
            None if classes.is_empty() => Reason::None,
            None if is_first() => Reason::Resources,
            None => Reason::Priority,
        };
        let booking = self.plan.bookings.get(&job.id);
        view.start = match blocker.as_deref() {
            None | Some(Blocker::Reserved { .. } | Blocker::ReservationAhead { .. } | Blocker::Limit(_)) => {
                let is_new = blocker.is_none() && forecast.predates(job);
                let guess = || is_new.then(|| self.start_by_neighbours(job, forecast)).flatten();
                let start = booking.map(|booking| booking.start).or(forecast.start(job.id)).or_else(guess);
                start.map(|start| start.max(self.now))
            }
            Some(Blocker::NodeState { nodes, .. }) if view.reason == Reason::ReqNodeNotAvail => {
                view.node_list = hostlist::fold(nodes.iter().map(|node| &node.name));
                None
            }
            Some(_) => job.begin.filter(|&begin| begin > self.now),
        };
        view.end = view.start.zip(job.needs.time_limit.seconds()).map(|(start, length)| start + length);
        if view.record.is_some() && view.start.is_some() && !classes.is_empty() {
            let booked = booking.map(|booking| self.layout.names(booking.nodes.iter().copied()));
            view.planned_nodes = hostlist::fold(booked.or_else(|| forecast.nodes(job.id)).unwrap_or_default());
        }
    }

    /// `job` is any member.
    fn see_class<'a, 's>(&'a self, id: ClassId, job: &Job, seen: &'s mut SeenClasses<'a>) -> &'s SeenClass<'a> {
        seen.entry(id).or_insert_with(|| {
            let class = &self.queue.classes[&id];
            let barrier = match (class.barrier.as_deref(), &class.spec) {
                // The class has kept only one of the nodes.
                (Some(Blocker::NodeState { specific: true, .. }), Some(spec)) => {
                    self.barriers(spec, &job.request).next().map(Arc::new)
                }
                _ => class.barrier.clone(),
            };
            let obstacle = barrier.or_else(|| {
                let (spec, request) = (class.spec.as_ref()?, &job.request);
                let excess = self.limits_in_the_way(spec, Against::PresentUse).into_iter().next();
                let limit = excess.map(|excess| self.limit_blocker(spec, request, excess));
                limit.or_else(|| self.reserved(spec, request)).map(Arc::new)
            });
            SeenClass { key: &class.key, standing: class.standing, obstacle }
        })
    }
}
