//! The state of a cluster that another system schedules. It is explained, and nothing in it starts.

use imbl::OrdSet;
use itertools::Itertools;
use sluice_model::config::Config;
use sluice_model::{
    CauseKind, Hold, Job, JobId, JobState, Outlook, Reason, Resource, SavedState, Seconds, Timestamp, Uid,
};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::Scheduler;
use crate::hardware::Link;
use crate::limits::Pool;
use crate::planning::Booking;

/// The owner of records that stand for use whose jobs are hidden. Nobody sees them.
pub const UNSEEN_OWNER: Uid = Uid(u32::MAX);
/// The ids of those records lie above this one, which stands for hidden use of a limit.
pub const UNSEEN_JOB: JobId = JobId(1 << 31);
/// How often the plan is made again without jobs that the other system keeps back.
const MOST_PLANS: usize = 4;

pub struct Observation {
    /// Live jobs with the priorities that they were given, or with zero for one that is to be estimated.
    pub state: SavedState,
    /// What the other system counts against limits, whoever holds it.
    pub pools: Vec<PoolUse>,
    /// By when use whose owner is unknown has ended.
    pub unseen_until: Timestamp,
    pub view: OtherView,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PoolUse {
    pub pool: Pool,
    pub resource: Resource,
    pub held: u64,
}

/// What the other system says, and how it differs.
#[derive(Clone, Debug, Default)]
pub struct OtherView {
    pub opinions: BTreeMap<JobId, Opinion>,
    /// For a job that it plans to start within this time, it keeps whole nodes.
    pub window: Seconds,
    pub hides_jobs: bool,
    pub hides_limits: bool,
    pub hides_nodes: bool,
}

/// The other system's word on a job that waits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Opinion {
    /// As it prints it.
    pub words: String,
    /// `None` for words that are not known here.
    pub reason: Reason,
    /// Absent while it gives no reason.
    pub kind: Option<CauseKind>,
    pub outlook: Outlook,
    pub start: Option<Timestamp>,
}

#[derive(Clone, Debug)]
pub(crate) struct Observed {
    pub view: OtherView,
    /// Jobs that this scheduler would have started.
    pub due: BTreeSet<JobId>,
}

impl Scheduler {
    /// The result is for questions only: `settle` would start what the other system has not.
    pub fn observe(config: Arc<Config>, observation: Observation, now: Timestamp) -> Self {
        let Observation { mut state, pools, unseen_until, view } = observation;
        let mut jobs = std::mem::take(&mut state.jobs);
        let mut scheduler = Scheduler::restore(config, state, now);
        scheduler.observed = Some(Arc::new(Observed { view, due: BTreeSet::new() }));
        (0..scheduler.nodes.len()).for_each(|node| scheduler.change_node(node, |node| node.link = Link::Up));
        jobs.iter_mut().filter(|job| job.base_priority == 0).for_each(|job| scheduler.note_priority(job));
        scheduler.adopt(jobs.into_iter().map(Arc::new), std::iter::empty());
        pools.into_iter().for_each(|each| scheduler.count_unseen(each, unseen_until));
        // Ends, dependencies and the like are the other system's to decide.
        (scheduler.timers, scheduler.unsettled, scheduler.effects) = (OrdSet::new(), OrdSet::new(), Vec::new());
        scheduler.plan_without_starting();
        scheduler
    }

    pub fn opinion_on(&self, job: JobId) -> Option<&Opinion> {
        self.observed.as_ref()?.view.opinions.get(&job)
    }

    /// Takes the plan of a copy, in which whatever starts is booked for now.
    fn plan_without_starting(&mut self) {
        for plans in 1.. {
            self.queue.news = Default::default();
            self.queue.news.replan = true;
            let mut copy = self.clone();
            copy.settle(self.now);
            let started = copy.live_jobs().filter_map(|job| self.booking_for_now(job)).collect_vec();
            let is_kept_back =
                |id: &JobId| self.opinion_on(*id).is_some_and(|said| said.kind == Some(CauseKind::Limit));
            let kept_back = started.iter().map(|(id, _)| *id).filter(is_kept_back).unique().collect_vec();
            if kept_back.is_empty() || plans == MOST_PLANS {
                self.plan = copy.plan;
                if let Some(observed) = &mut self.observed {
                    Arc::make_mut(observed).due = started.iter().map(|(id, _)| *id).collect();
                }
                Arc::make_mut(&mut self.plan).bookings.extend(started);
                return;
            }
            kept_back.into_iter().for_each(|id| self.set_aside(id));
        }
    }

    /// For a job that waits here and has started in a copy, perhaps as a task with a new id.
    fn booking_for_now(&self, started: &Job) -> Option<(JobId, Booking)> {
        let given = started.allocation.as_ref()?;
        let job = self.job(started.id).or(self.job(started.array_id())).filter(|job| job.state == JobState::Pending)?;
        let choice = job.request.partitions.iter().position(|name| *name == given.partition)?;
        let booking = Booking {
            rank: self.rank_of(job, choice),
            partition: self.layout.partition_id(&given.partition)?,
            start: self.now,
            end: started.limit_reached_at()?,
            tasks: 1,
            nodes: given.node_names().filter_map(|name| self.layout.node_id(name)).collect(),
        };
        Some((job.id, booking))
    }

    /// Takes a job out of the queue and leaves its record alone: a limit that is hidden keeps no hardware from others.
    fn set_aside(&mut self, id: JobId) {
        let Some(job) = self.job(id).cloned() else { return };
        self.replace(id, Some(Arc::new(Job { hold: Some(Hold::Admin), ..(*job).clone() })));
        if let Some(entry) = self.jobs.get_mut(&id) {
            entry.job = job;
        }
    }

    /// A given priority moves by as much as an update moves the job's factors.
    pub(crate) fn carry_priority(&self, old: &Job, new: &mut Job) {
        if self.observed.is_some() {
            let points = |job: &Job| {
                let each = job.partitions().iter().map(|name| self.class_points(job, name, &job.needs.tres));
                each.fold(f64::MIN, f64::max) + f64::from(job.request.nice)
            };
            new.base_priority = new.base_priority.saturating_add_signed((points(new) - points(old)) as i32);
        }
    }
}
