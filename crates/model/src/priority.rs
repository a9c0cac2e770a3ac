//! What a job's priority is made of, and where an association stands in fair share.

use crate::{AssociationKey, JobId, Resource, Shares};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PriorityFactor {
    Age,
    Association,
    FairShare,
    JobSize,
    Partition,
    Qos,
    Tres(Resource),
}

#[derive(Clone, Debug, PartialEq)]
pub struct PriorityTerm {
    pub factor: PriorityFactor,
    /// From 0 to 1, unless `PriorityFlags` says not to normalise it.
    pub value: f64,
    pub weight: f64,
}

impl PriorityTerm {
    pub fn points(&self) -> f64 {
        self.value * self.weight
    }
}

/// A job's priority in one of its partitions.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct JobPriority {
    pub job: JobId,
    pub partition: String,
    pub user: String,
    pub account: Option<String>,
    pub qos: Option<String>,
    pub priority: u32,
    /// It was set by hand, and has no terms.
    pub fixed: bool,
    /// One for each factor that has a weight.
    pub terms: Vec<PriorityTerm>,
    pub site: i32,
    pub nice: i32,
}

impl JobPriority {
    /// Before it is rounded down and kept within bounds.
    pub fn points(&self) -> f64 {
        self.terms.iter().map(PriorityTerm::points).sum::<f64>() + f64::from(self.site) - f64::from(self.nice)
    }
}

/// The figures of fair share, as they were last worked out.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct FairShare {
    /// Its part of its siblings' shares under Fair Tree, and otherwise of the cluster's.
    pub shares: f64,
    /// Its part of the cluster's usage.
    pub usage: f64,
    /// Its part of its siblings' usage under Fair Tree, and otherwise `usage` drawn towards that of its account.
    pub effective_usage: f64,
    /// Fair Tree's `shares` over `effective_usage`: the higher of two siblings goes first.
    pub level: f64,
    /// From 0 to 1. Under Fair Tree an account has none.
    pub factor: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResourceMinutes {
    pub resource: Resource,
    pub minutes: u64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ShareView {
    pub id: u32,
    pub key: AssociationKey,
    /// The account that it lies in, unless it is the root.
    pub above: Option<String>,
    pub shares: Shares,
    /// Billing times seconds, decayed, up to this moment.
    pub raw_usage: f64,
    pub fair_share: FairShare,
    /// `GrpTRESMins`.
    pub allowed: Vec<ResourceMinutes>,
    pub used: Vec<ResourceMinutes>,
    /// What its running jobs have left until their time limits.
    pub committed: Vec<ResourceMinutes>,
}
