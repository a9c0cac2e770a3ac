//! The one way in which a job's record changes. Everything derived from records (classes, what nodes
//! hold, timers, indexes) is kept up here, so live work and recovery cannot disagree.

use imbl::OrdSet;
use sluice_model::{DependencyKind, Job, JobId, JobState, SubmitKey, Timestamp, Uid, Write};
use smallvec::SmallVec;
use std::sync::Arc;

use crate::preemption::has_stepped_aside;
use crate::queue::{ClassId, ClassKey, Seat, Stint};
use crate::{Effect, Scheduler, Timer};

#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub job: Arc<Job>,
    pub wake: Option<Timestamp>,
    /// One for each of its partitions while it is eligible.
    pub classes: SmallVec<[ClassId; 2]>,
    pub stint: Option<Stint>,
}

#[derive(Clone, Default)]
pub(crate) struct Indexes {
    pub live_by_user: OrdSet<(Uid, JobId)>,
    pub by_key: OrdSet<(SubmitKey, JobId)>,
    /// Each job or array that is waited for, with a job that waits for it.
    pub dependents: OrdSet<(JobId, JobId)>,
    pub singletons: OrdSet<(Uid, JobId)>,
    /// Those that wait at a gate, outside the classes.
    pub gated: OrdSet<JobId>,
    /// Those that were suspended to make room.
    pub stepped_aside: OrdSet<JobId>,
}

/// The second halves of the pairs that start with `key`.
pub(crate) fn ids_under<K: Ord + Copy>(index: &OrdSet<(K, JobId)>, key: K) -> impl DoubleEndedIterator<Item = JobId> {
    index.range((key, JobId(0))..=(key, JobId(u32::MAX))).map(|&(_, id)| id)
}

impl Indexes {
    fn update(&mut self, old: Option<&Job>, new: Option<&Job>) {
        fn sync<K: Ord + Clone, I>(index: &mut OrdSet<K>, jobs: [Option<&Job>; 2], keys: impl Fn(&Job) -> I)
        where
            I: IntoIterator<Item = K>,
        {
            let [old, new] = jobs.map(|job| job.into_iter().flat_map(&keys).collect::<SmallVec<[K; 1]>>());
            if old != new {
                old.iter().for_each(|key| drop(index.remove(key)));
                index.extend(new);
            }
        }
        let waits = |job: &Job| if job.state == JobState::Pending { job.dependency.conditions.clone() } else { vec![] };
        sync(&mut self.live_by_user, [old, new], |job| job.is_live().then_some((job.owner.uid, job.id)));
        sync(&mut self.stepped_aside, [old, new], |job| has_stepped_aside(job).then_some(job.id));
        sync(&mut self.by_key, [old, new], |job| (job.id == job.array_id()).then_some((job.key, job.id)));
        sync(&mut self.dependents, [old, new], |job| {
            waits(job).iter().filter_map(|condition| Some((condition.job?, job.id))).collect::<Vec<_>>()
        });
        sync(&mut self.singletons, [old, new], |job| {
            let singleton = waits(job).iter().any(|condition| condition.kind == DependencyKind::Singleton);
            singleton.then_some((job.owner.uid, job.id))
        });
    }
}

impl Scheduler {
    /// Changes a copy of `job`, and saves it.
    pub(crate) fn edit(&mut self, job: &Job, change: impl FnOnce(&mut Job)) -> Arc<Job> {
        let mut job = job.clone();
        change(&mut job);
        self.save(job)
    }

    pub(crate) fn save(&mut self, mut job: Job) -> Arc<Job> {
        job.waited = self.waits_of(&job);
        if job.state == JobState::Pending {
            self.date_eligibility(&mut job);
        }
        let job = Arc::new(job);
        self.effects.push(Effect::Write(Write::Job(job.clone())));
        let old = self.replace(job.id, Some(job.clone()));
        if old.is_none_or(|old| (old.state, old.completing) != (job.state, job.completing)) {
            self.wake_dependents(&job);
        }
        job
    }

    /// Age does not grow under a hold or a dependency.
    fn date_eligibility(&self, job: &mut Job) {
        let gate = self.gates(job).next();
        job.waited_for = gate.map_or(job.waited_for, |gate| gate.reason());
        job.eligible = (job.hold.is_none() && job.dependency.is_met()).then(|| {
            let since = job.eligible.map_or(self.now, |since| since.min(self.now));
            since.max(job.begin.unwrap_or(since))
        });
        job.accrues_since = self.accrual_date(job);
    }

    /// Derives everything anew for a record that has not changed, though the time or its array has.
    pub(crate) fn refresh(&mut self, id: JobId) {
        self.replace(id, self.job(id).map(|job| self.with_waits(job)));
    }

    /// Puts `new` in the place of the record with this id, and returns that.
    pub(crate) fn replace(&mut self, id: JobId, new: Option<Arc<Job>>) -> Option<Arc<Job>> {
        let old = self.jobs.get(&id).cloned();
        let old_job = old.as_ref().map(|old| &*old.job);
        self.indexes.update(old_job, new.as_deref());
        let throttle_moved = self.arrays.update(old_job, new.as_deref());
        self.move_holdings(old_job, new.as_ref());
        self.meter_job(id, new.as_deref());
        let before = old.as_ref().map(|old| self.ledger_entries(&old.job, &old.classes));
        let classes = self.reseat(old.as_ref(), new.as_deref());
        let after = new.as_ref().map(|job| self.ledger_entries(job, &classes));
        self.post_entries(id, before.unwrap_or_default(), after.unwrap_or_default());
        match new.as_ref().is_some_and(|job| job.state == JobState::Pending && classes.is_empty()) {
            true => _ = self.indexes.gated.insert(id),
            false if self.indexes.gated.contains(&id) => _ = self.indexes.gated.remove(&id),
            false => {}
        }
        let wake = new.as_ref().and_then(|job| self.wake_time(job));
        old.as_ref().and_then(|old| self.timers.remove(&(old.wake?, Timer::Job(id))));
        self.timers.extend(wake.map(|time| (time, Timer::Job(id))));
        let entry = new.map(|job| Entry { stint: self.begin_stint(&job, &classes), job, wake, classes });
        self.headcount.update(old.as_ref(), entry.as_ref());
        match entry {
            Some(entry) => self.jobs.insert(id, entry),
            None => self.jobs.remove(&id),
        };
        if let Some(array) = throttle_moved {
            self.arrays.pending(array).into_iter().filter(|&other| other != id).for_each(|other| self.refresh(other));
        }
        old.map(|old| old.job)
    }

    fn reseat(&mut self, old: Option<&Entry>, new: Option<&Job>) -> SmallVec<[ClassId; 2]> {
        let mut seats = SmallVec::<[(ClassId, Seat); 2]>::new();
        if let Some(job) = new.filter(|job| job.state == JobState::Pending && self.gates(job).next().is_none()) {
            for (choice, partition) in job.request.partitions.iter().enumerate() {
                let key = ClassKey::new(job, partition);
                let class = match self.queue.find(&key) {
                    Some((class, _)) => class,
                    None => {
                        let class = self.queue.open(self.new_class(key, job));
                        self.waits.unsampled.push(class);
                        class
                    }
                };
                let seat = self.seat(job, choice);
                self.join_class(class, seat);
                seats.push((class, seat));
            }
        }
        if let Some(old) = old {
            for (choice, &class) in old.classes.iter().enumerate() {
                let seat = self.seat(&old.job, choice);
                if !seats.contains(&(class, seat)) {
                    self.leave_class(class, seat);
                }
            }
            self.queue.news.replan |= self.plan.bookings.contains_key(&old.job.id);
        }
        seats.into_iter().map(|(class, _)| class).collect()
    }

    pub(crate) fn live_jobs(&self) -> impl Iterator<Item = &Arc<Job>> {
        self.jobs.values().map(|entry| &entry.job).filter(|job| job.is_live())
    }

    pub(crate) fn live_jobs_of(&self, user: Uid) -> impl Iterator<Item = &Arc<Job>> {
        ids_under(&self.indexes.live_by_user, user).filter_map(|id| self.job(id))
    }

    pub(crate) fn live_jobs_where(&self, wanted: impl Fn(&Job) -> bool) -> Vec<Arc<Job>> {
        self.live_jobs().filter(|job| wanted(job)).cloned().collect()
    }
}
