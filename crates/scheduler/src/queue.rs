//! Eligible jobs, in classes. Jobs that agree in all that decides where they may run are judged once.

use imbl::{OrdMap, OrdSet};
use sluice_model::{Blocker, Identity, Job, JobId, JobRequest, Refusal, ResourceRequest, TimeLimit, Timestamp};
use std::cmp::Reverse;
use std::ops::Bound;
use std::sync::Arc;

use crate::demand::{self, Demand};
use crate::hardware::Layout;

/// A job's place in the queue of one partition. Lower goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Rank {
    /// Jobs with a reservation go before all others.
    unreserved: bool,
    tier: Reverse<u32>,
    priority: Reverse<u32>,
    submitted: Timestamp,
    array: JobId,
    /// The array's first record, which its waiting tasks share, goes after all the others.
    task: u32,
    pub job: JobId,
    /// The partition's position in the job's list.
    choice: u32,
}

impl Rank {
    const FIRST: Rank = Rank {
        unreserved: false,
        tier: Reverse(u32::MAX),
        priority: Reverse(u32::MAX),
        submitted: Timestamp(i64::MIN),
        array: JobId(0),
        task: 0,
        job: JobId(0),
        choice: 0,
    };

    pub fn new(job: &Job, choice: usize, layout: &Layout) -> Self {
        let partition = job.request.partitions.get(choice).and_then(|name| layout.partition_id(name));
        Rank {
            unreserved: job.request.reservation.is_none(),
            tier: Reverse(partition.map_or(0, |partition| layout.partition(partition).priority_tier)),
            priority: Reverse(job.priority()),
            submitted: job.submitted,
            array: job.array_id(),
            task: job.task().filter(|_| job.id != job.array_id()).unwrap_or(u32::MAX),
            job: job.id,
            choice: choice as u32,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ClassKey {
    pub partition: String,
    pub time_limit: Option<TimeLimit>,
    pub time_min: Option<TimeLimit>,
    pub resources: Arc<ResourceRequest>,
    pub owner: Arc<Identity>,
    pub reservation: Option<String>,
    pub account: Option<String>,
    pub qos: Option<String>,
}

impl ClassKey {
    pub fn new(request: &JobRequest, owner: &Arc<Identity>, partition: &str) -> Self {
        ClassKey {
            partition: partition.into(),
            time_limit: request.time_limit,
            time_min: request.time_min,
            resources: request.resources.clone(),
            owner: owner.clone(),
            reservation: request.reservation.clone(),
            account: request.account.clone(),
            qos: request.qos.clone(),
        }
    }
}

/// A class's request under the configuration in force.
#[derive(Debug)]
pub(crate) struct Spec {
    pub key: Arc<ClassKey>,
    pub demand: Demand,
    /// As asked for, or by default. With `--time-min`, no more than the partition allows.
    pub time_limit: TimeLimit,
}

impl Spec {
    pub fn new(key: Arc<ClassKey>, layout: &Layout) -> Result<Self, Refusal> {
        let unknown = || sluice_model::RefusalCode::InvalidPartition.because(&key.partition);
        let partition = layout.partition_id(&key.partition).ok_or_else(unknown)?;
        let demand = Demand::new(&key.resources, key.owner.uid, partition, layout)?;
        let time_limit = demand::time_limit(key.time_limit, partition, layout);
        let trimmed = key.time_min.map(|least| time_limit.min(layout.partition(partition).max_time.max(least)));
        Ok(Spec { time_limit: trimmed.unwrap_or(time_limit), demand, key })
    }

    /// The shortest time that it would start for.
    pub fn least_time(&self) -> sluice_model::Seconds {
        self.key.time_min.unwrap_or(self.time_limit).planned()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ClassId(u64);

#[derive(Clone, Debug)]
pub(crate) struct Class {
    pub key: Arc<ClassKey>,
    /// Absent if the request means nothing under today's configuration.
    pub spec: Option<Arc<Spec>>,
    /// What stops the class however idle the cluster is. It sleeps until nodes or reservations change.
    pub barrier: Option<Arc<Blocker>>,
}

/// What has happened since the last scheduling pass.
#[derive(Clone, Debug, Default)]
pub(crate) struct News {
    /// Nodes or reservations changed, so every barrier is in doubt.
    pub rejudge: bool,
    /// Hardware or a place in the plan came free.
    pub replan: bool,
    pub arrivals: Vec<(Rank, ClassId)>,
}

#[derive(Clone, Default)]
pub(crate) struct Queue {
    ids: OrdMap<Arc<ClassKey>, ClassId>,
    pub classes: OrdMap<ClassId, Class>,
    members: OrdSet<(ClassId, Rank)>,
    /// The first member of each class.
    pub heads: OrdSet<(Rank, ClassId)>,
    last_id: ClassId,
    pub news: News,
}

impl Queue {
    pub fn disturb(&mut self) {
        (self.news.rejudge, self.news.replan) = (true, true);
    }

    pub fn find(&self, key: &ClassKey) -> Option<(ClassId, &Class)> {
        self.ids.get(key).map(|&id| (id, &self.classes[&id]))
    }

    /// The class goes again with its last member.
    pub fn open(&mut self, class: Class) -> ClassId {
        self.last_id.0 += 1;
        self.ids.insert(class.key.clone(), self.last_id);
        self.classes.insert(self.last_id, class);
        self.last_id
    }

    pub fn join(&mut self, class: ClassId, rank: Rank) {
        let head = self.head(class);
        if head.is_none_or(|head| rank < head) {
            head.and_then(|head| self.heads.remove(&(head, class)));
            self.heads.insert((rank, class));
        }
        self.members.insert((class, rank));
        self.news.arrivals.push((rank, class));
    }

    pub fn leave(&mut self, class: ClassId, rank: Rank) {
        self.members.remove(&(class, rank));
        if self.heads.remove(&(rank, class)).is_none() {
            return;
        }
        if let Some(head) = self.head(class) {
            self.heads.insert((head, class));
        } else if let Some(empty) = self.classes.remove(&class) {
            self.ids.remove(&empty.key);
        }
    }

    pub fn has(&self, class: ClassId, rank: Rank) -> bool {
        self.members.contains(&(class, rank))
    }

    pub fn head(&self, class: ClassId) -> Option<Rank> {
        self.first_from(class, Bound::Included((class, Rank::FIRST)))
    }

    pub fn after(&self, class: ClassId, rank: Rank) -> Option<Rank> {
        self.first_from(class, Bound::Excluded((class, rank)))
    }

    fn first_from(&self, class: ClassId, from: Bound<(ClassId, Rank)>) -> Option<Rank> {
        let next = self.members.range((from, Bound::Unbounded)).next();
        next.filter(|(found, _)| *found == class).map(|&(_, rank)| rank)
    }
}
