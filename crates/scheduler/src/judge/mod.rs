//! The one judge: every rule that can stop a job, each giving a typed blocker.
//!
//! Rules come in four tiers. *Gates* belong to a job and keep it out of the queue. *Barriers* belong to
//! a class, and hold however idle the cluster is. *Limits* depend on what else its owner, account or QOS runs.
//! What is left is *contention* for hardware. Scheduling stops at the first blocker; an explanation takes them all.

mod barriers;
mod contention;
mod limits;
mod shortage;

use itertools::Itertools;
use sluice_model::{Blocker, Job, JobId, JobRequest, JobState, Measure, Origin, Setting, Timestamp};
use std::sync::Arc;

use crate::Scheduler;
use crate::limits::Against;
use crate::queue::{Class, ClassKey, Spec};

const GATES: [fn(&Scheduler, &Job) -> Option<Blocker>; 4] = [hold, dependency, begin_time, array_throttle];

fn hold(_: &Scheduler, job: &Job) -> Option<Blocker> {
    job.hold.map(Blocker::Held)
}

fn dependency(_: &Scheduler, job: &Job) -> Option<Blocker> {
    (!job.dependency.is_met()).then(|| Blocker::Dependency(job.dependency.clone()))
}

fn begin_time(scheduler: &Scheduler, job: &Job) -> Option<Blocker> {
    let at = job.begin.filter(|&at| at > scheduler.now)?;
    Some(Blocker::BeginTime { at, origin: origin(&job.request, Setting::Begin) })
}

fn array_throttle(scheduler: &Scheduler, job: &Job) -> Option<Blocker> {
    let limit = job.array.as_ref()?.throttle.filter(|_| scheduler.throttle_room(job) == 0)?;
    Some(Blocker::ArrayThrottle { limit, running: scheduler.arrays.running(job.array_id()) })
}

fn origin(request: &JobRequest, setting: Setting) -> Origin {
    request.origin(setting).cloned().unwrap_or(Origin::BuiltIn)
}

impl Scheduler {
    pub(crate) fn gates<'a>(&'a self, job: &'a Job) -> impl Iterator<Item = Blocker> + 'a {
        GATES.iter().filter_map(move |gate| gate(self, job))
    }

    /// `job` is any member, and says where the values came from.
    pub(crate) fn new_class(&self, key: ClassKey, job: &Job) -> Class {
        let key = Arc::new(key);
        let (spec, barrier) = match Spec::new(key.clone(), &self.layout, self.book()) {
            Ok(spec) => {
                let barrier = self.brief_barriers(&spec, &job.request).next();
                (Some(Arc::new(spec)), barrier)
            }
            Err(refusal) => (None, Some(Blocker::Invalid(format!("{refusal}: {}", refusal.detail)))),
        };
        let class = Class {
            key,
            spec,
            barrier: barrier.map(Arc::new),
            standing: Default::default(),
            head: None,
            clock: Arc::default(),
        };
        Class { standing: self.standing(job, &class), ..class }
    }

    /// Everything that keeps a job waiting, in each of its partitions, the decisive cause first.
    pub fn blockers(&mut self, id: JobId, now: Timestamp) -> Vec<Blocker> {
        self.now = now;
        let Some(job) = self.job(id).filter(|job| job.state == JobState::Pending) else { return Vec::new() };
        let in_partitions = (0..job.request.partitions.len()).flat_map(|choice| self.blockers_in(job, choice));
        self.gates(job).chain(in_partitions).collect()
    }

    /// In one of the job's partitions, gates aside.
    pub(crate) fn blockers_in(&self, job: &Job, choice: usize) -> Vec<Blocker> {
        self.judge_in(job, choice, |_| true)
    }

    /// Enough of those to tell whether waiting will do. Contention passes, unless it is for a budget.
    pub(crate) fn outlook_blockers_in(&self, job: &Job, choice: usize) -> Vec<Blocker> {
        self.judge_in(job, choice, |spec| spec.terms.caps_on(Measure::Consumed).next().is_some())
    }

    fn judge_in(&self, job: &Job, choice: usize, with_contention: impl Fn(&Spec) -> bool) -> Vec<Blocker> {
        let (class, request) = (self.class_of(job, choice), &job.request);
        let Some(spec) = &class.spec else { return class.barrier.map(Arc::unwrap_or_clone).into_iter().collect() };
        let mut blockers = self.barriers(spec, request).collect_vec();
        let is_barred = !blockers.is_empty();
        let excesses = self.limits_in_the_way(spec, Against::PresentUse);
        blockers.extend(excesses.iter().map(|&excess| self.limit_blocker(spec, request, excess)));
        if !is_barred && with_contention(spec) {
            blockers.extend(self.contention(spec, request, self.rank_of(job, choice), !excesses.is_empty()));
        }
        blockers
    }
}
