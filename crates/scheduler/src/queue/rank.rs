//! The order of the queue. It is derived when needed, so a change of priorities rewrites no job.

use sluice_model::{Job, JobId, JobState, Timestamp};
use std::cmp::Reverse;

use super::{Class, ClassKey};
use crate::Scheduler;

/// A job's place within its class, which time does not change. Lower goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Seat {
    /// Under `priority/basic`.
    base_priority: Reverse<u32>,
    /// The same for all where age does not count.
    accrues_since: Timestamp,
    submitted: Timestamp,
    array: JobId,
    /// The array's first record, which its waiting tasks share, goes after all the others.
    task: u32,
    pub job: JobId,
    /// The partition's position in the job's list.
    choice: u32,
}

impl Seat {
    const EARLIEST: Timestamp = Timestamp(i64::MIN);
    pub(super) const FIRST: Seat = Seat {
        base_priority: Reverse(u32::MAX),
        accrues_since: Seat::EARLIEST,
        submitted: Seat::EARLIEST,
        array: JobId(0),
        task: 0,
        job: JobId(0),
        choice: 0,
    };
    pub(super) const FIRST_AGELESS: Seat =
        Seat { base_priority: Reverse(0), accrues_since: Timestamp::NEVER, ..Seat::FIRST };

    pub fn is_first_choice(&self) -> bool {
        self.choice == 0
    }

    pub(super) fn is_ageless(&self) -> bool {
        self.accrues_since == Timestamp::NEVER
    }
}

/// What all of a class's members have towards their rank.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Standing {
    tier: u32,
    preempting_power: u32,
    has_reservation: bool,
    nice: i32,
    fixed_priority: Option<u32>,
    /// Of multifactor priority, all but age.
    points: f64,
}

/// A job's place in the queue of one partition. Lower goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank {
    preempting_power: Reverse<u32>,
    /// Jobs with a reservation go before all others.
    unreserved: bool,
    tier: Reverse<u32>,
    priority: Reverse<u32>,
    pub seat: Seat,
}

impl Rank {
    pub fn job(&self) -> JobId {
        self.seat.job
    }

    /// What puts it before `other` that no priority could make up for.
    pub fn precedence_over(&self, other: &Rank) -> Option<&'static str> {
        let grounds = [
            (self.preempting_power < other.preempting_power, "its QOS may preempt others"),
            (!self.unreserved && other.unreserved, "it has a reservation"),
            (self.tier < other.tier, "its partition is in a higher tier"),
        ];
        grounds.into_iter().find_map(|(holds, why)| holds.then_some(why))
    }

    pub fn priority(&self) -> u32 {
        self.priority.0
    }
}

impl Scheduler {
    pub(crate) fn seat(&self, job: &Job, choice: usize) -> Seat {
        let ages = self.age_counts() && !job.priority_fixed;
        Seat {
            base_priority: Reverse(if self.ranks_by_record() { job.base_priority } else { 0 }),
            accrues_since: if ages { job.accrues_since.unwrap_or(Timestamp::NEVER) } else { Seat::EARLIEST },
            submitted: job.submitted,
            array: job.array_id(),
            task: job.task().filter(|_| job.id != job.array_id()).unwrap_or(u32::MAX),
            job: job.id,
            choice: choice as u32,
        }
    }

    /// `job` is any member.
    pub(crate) fn standing(&self, job: &Job, class: &Class) -> Standing {
        let ClassKey { nice, fixed_priority, ref reservation, .. } = *class.key;
        let asked = Standing { has_reservation: reservation.is_some(), nice, fixed_priority, ..Standing::default() };
        let Some(spec) = &class.spec else { return asked };
        Standing {
            tier: self.layout.partition(spec.demand.partition).priority_tier,
            preempting_power: self.preempting_power(spec.terms.qos.as_ref()),
            points: if self.is_multifactor() { self.class_points(job, &class.key.partition, &spec.tres) } else { 0.0 },
            ..asked
        }
    }

    pub(crate) fn rank(&self, class: &Class, seat: Seat) -> Rank {
        self.rank_by(&class.key, class.standing, seat)
    }

    pub(crate) fn rank_by(&self, class: &ClassKey, standing: Standing, seat: Seat) -> Rank {
        let points = standing.points + self.kept_points(class, seat.submitted);
        let priority = match standing.fixed_priority {
            Some(fixed) => fixed,
            None if self.ranks_by_record() => {
                seat.base_priority.0.saturating_add_signed(standing.nice.saturating_neg())
            }
            None if !self.age_counts() || seat.is_ageless() => points as u32,
            None => (points + self.age_points(Some(seat.accrues_since))) as u32,
        };
        Rank {
            preempting_power: Reverse(standing.preempting_power),
            unreserved: !standing.has_reservation,
            tier: Reverse(standing.tier),
            priority: Reverse(priority.max(1)),
            seat,
        }
    }

    /// The class that a job is in, or would be in if it were eligible.
    pub(crate) fn class_of(&self, job: &Job, choice: usize) -> Class {
        let key = ClassKey::new(job, &job.request.partitions[choice]);
        self.queue.find(&key).map(|(_, class)| class.clone()).unwrap_or_else(|| self.new_class(key, job))
    }

    pub(crate) fn rank_of(&self, job: &Job, choice: usize) -> Rank {
        let seated = self.jobs.get(&job.id).and_then(|entry| entry.classes.get(choice));
        match seated.and_then(|class| self.queue.classes.get(class)) {
            Some(class) => self.rank(class, self.seat(job, choice)),
            None => self.rank(&self.class_of(job, choice), self.seat(job, choice)),
        }
    }

    /// The highest that a waiting job has in any of its partitions. Zero for a held job.
    pub fn priority_of(&self, job: &Job) -> u32 {
        self.priority_by(job, |choice| self.rank_of(job, choice))
    }

    /// The same, for a caller that has a quicker way to the job's rank in each of its partitions.
    pub(crate) fn priority_by(&self, job: &Job, rank_in: impl FnMut(usize) -> Rank) -> u32 {
        if job.state != JobState::Pending || job.hold.is_some() || !self.is_multifactor() {
            return self.running_priority(job).filter(|_| job.hold.is_none()).unwrap_or(job.priority());
        }
        (0..job.request.partitions.len()).map(rank_in).map(|rank| rank.priority()).max().unwrap_or(1)
    }
}
