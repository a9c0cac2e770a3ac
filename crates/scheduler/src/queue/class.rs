//! What the jobs of a class have in common.

use foldhash::fast::FixedState;
use sluice_model::{
    Blocker, Book, Identity, Job, Needs, Origin, QosFlag, Refusal, RefusalCode, ResourceRequest, Seconds, Setting,
    TimeLimit, Tres, Uid,
};
use std::hash::BuildHasher;
use std::sync::Arc;

use super::rank::{Rank, Standing};
use crate::demand::{self, Demand};
use crate::hardware::Layout;
use crate::limits::Terms;
use crate::planning::Want;

/// Every input to placement, limits and priority, but for a job's age.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ClassKey {
    pub partition: String,
    pub time_limit: Option<TimeLimit>,
    pub time_min: Option<TimeLimit>,
    pub resources: Arc<ResourceRequest>,
    pub owner: Arc<Identity>,
    pub reservation: Option<String>,
    pub account: Option<String>,
    pub qos: Option<String>,
    /// Root has set its time limit, which `MaxWall` then does not bind.
    pub time_granted: bool,
    pub has_deadline: bool,
    pub nice: i32,
    pub site_factor: i32,
    pub fixed_priority: Option<u32>,
}

impl ClassKey {
    pub fn new(job: &Job, partition: &str) -> Self {
        let request = &job.request;
        ClassKey {
            partition: partition.into(),
            time_limit: request.time_limit,
            time_min: request.time_min,
            resources: request.resources.clone(),
            owner: job.owner.clone(),
            reservation: request.reservation.clone(),
            account: request.account.clone(),
            qos: request.qos.clone(),
            time_granted: request.origin(Setting::Time) == Some(&Origin::Update(Uid::ROOT)),
            has_deadline: request.deadline.is_some(),
            nice: request.nice,
            site_factor: request.site_factor,
            fixed_priority: job.priority_fixed.then_some(job.base_priority),
        }
    }

    pub(super) fn digest(&self) -> u64 {
        FixedState::default().hash_one(self)
    }
}

/// A class's request under the configuration and the accounts in force.
#[derive(Clone, Debug)]
pub(crate) struct Spec {
    pub key: Arc<ClassKey>,
    pub demand: Demand,
    pub terms: Terms,
    /// As asked for, or by default. With `--time-min`, no more than the partition allows.
    pub time_limit: TimeLimit,
    /// What it is estimated to take.
    pub tres: Tres,
    pub want: Want,
}

impl Spec {
    pub fn new(key: Arc<ClassKey>, layout: &Layout, book: &Book) -> Result<Self, Refusal> {
        let unknown = || RefusalCode::InvalidPartition.because(&key.partition);
        let partition = layout.partition_id(&key.partition).ok_or_else(unknown)?;
        let demand = Demand::new(&key.resources, key.owner.uid, partition, layout)?;
        let (terms, asked) = (Terms::new(&key, layout, book), demand::time_limit(key.time_limit, partition, layout));
        let least = key.time_min.filter(|_| !terms.has(QosFlag::PartitionTimeLimit));
        let time_limit = least.map_or(asked, |least| asked.min(layout.partition(partition).max_time.max(least)));
        // A deadline may cut the limit down to a minute.
        let shortest = key.time_min.into_iter().chain(key.has_deadline.then_some(TimeLimit::Minutes(1)));
        let want = Want { partition, least: demand.least, length: shortest.fold(time_limit, TimeLimit::min).planned() };
        let mut spec = Spec { key, demand, terms, time_limit, tres: Tres::default(), want };
        spec.tres = spec.needs(time_limit, layout).tres;
        Ok(spec)
    }

    pub fn needs(&self, time_limit: TimeLimit, layout: &Layout) -> Needs {
        let mut needs = self.demand.needs(time_limit, layout);
        self.add_licenses(&mut needs.tres, layout);
        needs
    }

    pub fn add_licenses(&self, tres: &mut Tres, layout: &Layout) {
        let licenses = self.key.resources.licenses.iter().filter(|license| license.count > 0);
        tres.licenses =
            licenses.filter(|license| layout.config.tracked_licenses.contains(&license.name)).cloned().collect();
        tres.billing = layout.billing(tres, self.demand.partition) as u64;
    }

    /// The shortest time that it would start for.
    pub fn least_time(&self) -> Seconds {
        self.key.time_min.unwrap_or(self.time_limit).planned()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ClassId(u64);

impl ClassId {
    pub(super) fn next(self) -> ClassId {
        ClassId(self.0 + 1)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Class {
    pub key: Arc<ClassKey>,
    /// Absent if the request means nothing under today's configuration.
    pub spec: Option<Arc<Spec>>,
    /// What stops the class however idle the cluster is. It sleeps until nodes or reservations change.
    pub barrier: Option<Arc<Blocker>>,
    pub standing: Standing,
    /// As it is entered in `Queue::heads`.
    pub head: Option<Rank>,
    pub clock: Arc<super::waits::WaitClock>,
}
