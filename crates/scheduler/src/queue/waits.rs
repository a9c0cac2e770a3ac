//! For how long each job has waited for each reason.
//!
//! A class keeps one clock for all its members, and a job's share is read off it when the job's record
//! next changes. What a restart finds unaccounted for goes to the reason that holds then.

use sluice_model::{Job, JobId, JobState, Reason, Seconds, Timestamp, Wait};
use std::sync::Arc;

use super::{Class, ClassId};
use crate::jobs::Entry;
use crate::limits::Against;
use crate::{Scheduler, Timer};

/// Reasons are looked at no more often than this.
const RESOLUTION: Seconds = Seconds(10);

#[derive(Clone, Debug, Default)]
pub(crate) struct WaitClock {
    totals: Vec<Wait>,
    /// Absent until the class has met a pass.
    running: Option<(Reason, Timestamp)>,
}

/// What a waiting job's time goes to.
#[derive(Clone, Debug)]
pub(crate) enum Stint {
    Gate(Reason),
    /// With the class's clock as the job found it.
    Class(ClassId, Arc<WaitClock>),
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Waits {
    /// The jobs that head a line, and so wait for `Resources` while their class waits for `Priority`.
    firsts: Vec<JobId>,
    sampled: Timestamp,
    pub unsampled: Vec<ClassId>,
}

impl WaitClock {
    fn at(&self, time: Timestamp) -> Vec<Wait> {
        let mut totals = self.totals.clone();
        self.running.into_iter().for_each(|(reason, since)| Wait::add(&mut totals, reason, time.since(since)));
        totals
    }
}

impl Scheduler {
    /// Up to now.
    pub(crate) fn waits_of(&self, job: &Job) -> Vec<Wait> {
        let entry = self.jobs.get(&job.id).filter(|entry| entry.job.attempt == job.attempt);
        let Some((saved, stint)) = entry.and_then(|entry| Some((&entry.job, entry.stint.as_ref()?))) else {
            return job.waited.clone();
        };
        let mut waits = saved.waited.clone();
        let since = saved.submitted + Wait::total(&waits);
        let is_first = self.waits.firsts.contains(&job.id);
        let own = |reason| if is_first && reason == Reason::Priority { Reason::Resources } else { reason };
        let present = match stint {
            Stint::Gate(reason) => *reason,
            Stint::Class(class, found) => {
                let (clock, before) = (&self.queue.classes[class].clock, found.at(since));
                for Wait { reason, seconds } in clock.at(self.now) {
                    let earlier = before.iter().find(|wait| wait.reason == reason).map(|wait| wait.seconds);
                    Wait::add(&mut waits, own(reason), seconds - earlier.unwrap_or_default());
                }
                own(clock.running.map_or(Reason::Priority, |(reason, _)| reason))
            }
        };
        let unaccounted = self.now.since(saved.submitted) - Wait::total(&waits);
        Wait::add(&mut waits, present, unaccounted);
        waits
    }

    pub(crate) fn begin_stint(&self, job: &Job, classes: &[ClassId]) -> Option<Stint> {
        let open = classes.iter().min_by_key(|class| self.queue.classes[class].barrier.is_some());
        match open {
            _ if job.state != JobState::Pending => None,
            Some(class) => Some(Stint::Class(*class, self.queue.classes[class].clock.clone())),
            None => self.gates(job).next().map(|gate| Stint::Gate(gate.reason())),
        }
    }

    /// Brings a record's waits up to now. It is written with the job's next change.
    pub(crate) fn with_waits(&self, job: &Arc<Job>) -> Arc<Job> {
        match self.waits_of(job) {
            waited if waited == job.waited => job.clone(),
            waited => Arc::new(Job { waited, ..(**job).clone() }),
        }
    }

    /// After a pass.
    pub(crate) fn note_waits(&mut self) {
        let firsts: Vec<JobId> = self.plan.lines.iter().filter_map(|line| line.first).collect();
        let old = self.waits.firsts.clone();
        for &id in firsts.iter().filter(|id| !old.contains(id)).chain(old.iter().filter(|id| !firsts.contains(id))) {
            if let Some(entry) = self.jobs.get(&id).filter(|entry| !entry.classes.is_empty()) {
                let stint = self.begin_stint(&entry.job, &entry.classes);
                self.jobs.insert(id, Entry { job: self.with_waits(&entry.job), stint, ..entry.clone() });
            }
        }
        self.waits.firsts = firsts;
        std::mem::take(&mut self.waits.unsampled).into_iter().for_each(|class| self.sample_class(class));
        if !self.queue.heads.is_empty() {
            self.timers.insert((self.now.max(self.waits.sampled + RESOLUTION), Timer::Waits));
        }
    }

    pub(crate) fn sample_waits(&mut self) {
        self.waits.sampled = self.now;
        self.queue.heads.clone().into_iter().for_each(|(_, class)| self.sample_class(class));
    }

    fn sample_class(&mut self, id: ClassId) {
        let Some(class) = self.queue.classes.get(&id) else { return };
        let reason = self.rough_reason(class);
        if class.clock.running.is_none_or(|(running, _)| running != reason) {
            let clock = WaitClock { totals: class.clock.at(self.now), running: Some((reason, self.now)) };
            self.queue.class_mut(id).clock = Arc::new(clock);
        }
    }

    /// As `squeue` has it, but for limits that only a placement would show.
    pub(crate) fn rough_reason(&self, class: &Class) -> Reason {
        let open = || {
            let spec = class.spec.as_ref()?;
            let excess = self.excesses(spec, spec.least_size(), Against::PresentUse).next();
            let head = class.head.filter(|_| !self.reservations.is_empty());
            let reserved = || Some(self.reserved(spec, &self.job(head?.job())?.request)?.reason());
            excess.map(|excess| excess.cap.reason()).or_else(reserved)
        };
        class.barrier.as_ref().map(|barrier| barrier.reason()).or_else(open).unwrap_or(Reason::Priority)
    }
}
