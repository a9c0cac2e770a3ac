//! The one judge: every rule that can stop a job, each giving a typed blocker.
//!
//! Rules come in three tiers. *Gates* belong to a job and keep it out of the queue. *Barriers* belong to
//! a class, and hold however idle the cluster is. What is left is *contention* for hardware. Scheduling
//! stops at the first blocker; an explanation takes them all.

mod barriers;
mod contention;
mod shortage;

use itertools::Itertools;
use sluice_model::{Blocker, Job, JobId, JobRequest, JobState, Origin, Setting, Timestamp};
use std::sync::Arc;

use crate::Scheduler;
use crate::queue::{Class, ClassKey, Rank, Spec};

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

    /// `request` is that of any member, and only says where the values came from.
    pub(crate) fn new_class(&self, key: ClassKey, request: &JobRequest) -> Class {
        let key = Arc::new(key);
        match Spec::new(key.clone(), &self.layout) {
            Ok(spec) => {
                let barrier = self.barriers(&spec, request).next().map(Arc::new);
                Class { key, spec: Some(Arc::new(spec)), barrier }
            }
            Err(refusal) => {
                let barrier = Blocker::Invalid(format!("{refusal}: {}", refusal.detail));
                Class { key, spec: None, barrier: Some(Arc::new(barrier)) }
            }
        }
    }

    /// Everything that keeps a job waiting, in each of its partitions, the decisive cause first.
    pub fn blockers(&mut self, id: JobId, now: Timestamp) -> Vec<Blocker> {
        self.now = now;
        let Some(job) = self.job(id).filter(|job| job.state == JobState::Pending) else { return Vec::new() };
        let in_partitions = job.request.partitions.iter().enumerate().flat_map(|(choice, partition)| {
            let class = self.new_class(ClassKey::new(&job.request, &job.owner, partition), &job.request);
            let Some(spec) = class.spec else { return class.barrier.map(Arc::unwrap_or_clone).into_iter().collect() };
            let barriers = self.barriers(&spec, &job.request).collect_vec();
            match barriers.is_empty() {
                true => self.contention(&spec, &job.request, Rank::new(job, choice, &self.layout)),
                false => barriers,
            }
        });
        self.gates(job).chain(in_partitions).collect()
    }
}
