//! One node's health and the jobs on it.

use sluice_model::{Job, JobId, NodeFacts, NodeRecord, NodeShare, NodeVitals, Timestamp};
use std::sync::Arc;

use super::{Load, Timeline};

/// A job that holds part of a node.
#[derive(Clone, Debug)]
pub(crate) struct Tenant {
    pub job: Arc<Job>,
    /// Its position among the job's nodes.
    pub position: usize,
    pub load: Load,
    pub until: Timestamp,
}

impl Tenant {
    pub fn share(&self) -> Option<&NodeShare> {
        self.job.allocation.as_ref()?.nodes.get(self.position)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Link {
    /// Its daemon has not been heard from since this controller started.
    Unheard,
    Up,
    Lost,
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub record: NodeRecord,
    pub link: Link,
    pub last_heard: Timestamp,
    /// When its daemon last said hello.
    pub greeted: Timestamp,
    /// It has less hardware than the configuration says.
    pub invalid: bool,
    pub facts: Option<Arc<NodeFacts>>,
    pub vitals: Option<NodeVitals>,
    pub last_busy: Option<Timestamp>,
    pub tenants: Vec<Tenant>,
    pub timeline: Arc<Timeline>,
}

impl Node {
    pub fn new(record: NodeRecord, now: Timestamp) -> Self {
        Node {
            record,
            link: Link::Unheard,
            last_heard: now,
            greeted: now,
            invalid: false,
            facts: None,
            vitals: None,
            last_busy: None,
            tenants: Vec::new(),
            timeline: Arc::default(),
        }
    }

    pub fn is_reachable(&self) -> bool {
        self.link == Link::Up && self.record.down.is_none()
    }

    pub fn takes_jobs(&self) -> bool {
        self.is_reachable() && !(self.record.drain || self.record.fail || self.record.future || self.invalid)
    }

    pub fn admit(&mut self, tenant: Tenant) {
        Arc::make_mut(&mut self.timeline).add(Timeline::PRESENT, tenant.until, &tenant.load);
        self.tenants.push(tenant);
    }

    pub fn evict(&mut self, job: JobId) {
        self.tenants.retain(|tenant| tenant.job.id != job);
        let mut timeline = Timeline::default();
        for tenant in &self.tenants {
            timeline.add(Timeline::PRESENT, tenant.until, &tenant.load);
        }
        self.timeline = Arc::new(timeline);
    }
}
