//! What jobs that have started hold of their nodes.

use sluice_model::{Job, JobId, JobState, Seconds, Timestamp};
use std::sync::Arc;

use crate::Scheduler;
use crate::hardware::{NodeId, Tenant};
use crate::placement::load_of;
use crate::preemption::has_stepped_aside;

/// Until when a job is expected to hold its hardware, if it holds any.
pub(crate) fn held_until(job: &Job) -> Option<Timestamp> {
    let limit = job.limit_reached_at().filter(|_| job.is_live())?;
    Some(job.ended.unwrap_or(match job.preemption {
        Some(preemption) if has_stepped_aside(job) => limit + preemption.due.since(preemption.at),
        Some(preemption) => limit.min(preemption.due),
        // Nobody knows when it will go on.
        None if job.state == JobState::Suspended => limit + Seconds::YEAR,
        None => limit,
    }))
}

impl Scheduler {
    /// Each of the job's nodes that it has not left, with its position among them.
    fn held_nodes(&self, job: &Job) -> Vec<(usize, NodeId)> {
        let names = job.allocation.iter().filter(|_| job.is_live()).flat_map(|allocation| allocation.node_names());
        let nodes = names.enumerate().filter_map(|(position, name)| Some((position, self.layout.node_id(name)?)));
        nodes.filter(|&(_, node)| !self.has_left(job.id, node)).collect()
    }

    pub(super) fn move_holdings(&mut self, old: Option<&Job>, new: Option<&Arc<Job>>) {
        let size = |job: &Job| job.allocation.as_ref().map(|allocation| allocation.nodes.len());
        let terms = |job: &Job| (job.run(), held_until(job), size(job), job.state == JobState::Suspended);
        if let Some(new) = new.filter(|new| old.is_some_and(|old| terms(old) == terms(new))) {
            // The plan stands, as it does when a step comes or goes.
            for (_, node) in self.held_nodes(new) {
                let tenants = Arc::make_mut(&mut self.nodes[node]).tenants.iter_mut();
                tenants.filter(|tenant| tenant.job.id == new.id).for_each(|tenant| tenant.job = new.clone());
            }
            return;
        }
        if let Some(old) = old {
            self.held_nodes(old).into_iter().for_each(|(_, node)| self.evict(old.id, node));
            if new.is_none_or(|new| held_until(new).is_none()) {
                self.vacated.remove(&old.id);
            }
        }
        if let Some((job, until)) = new.and_then(|job| Some((job, held_until(job)?)))
            && let Some(allocation) = &job.allocation
        {
            for (position, node) in self.held_nodes(job) {
                let load = load_of(job, allocation, &allocation.nodes[position], node, &self.layout);
                Arc::make_mut(&mut self.nodes[node]).admit(Tenant { job: job.clone(), position, load, until });
                self.timelines.set(node, self.nodes[node].timeline.clone());
            }
        }
    }

    fn evict(&mut self, job: JobId, id: NodeId) {
        let node = Arc::make_mut(&mut self.nodes[id]);
        node.evict(job);
        self.timelines.set(id, node.timeline.clone());
        node.last_busy = Some(self.now);
        self.queue.news.replan = true;
    }

    /// Frees one node while the job may still be on others. This is not stored: after a restart the
    /// node is asked again, and says again that the job is gone.
    pub(super) fn leave_node(&mut self, job: &Job, name: &str) {
        self.abandon_steps(job.run(), name);
        if let Some(node) = self.layout.node_id(name).filter(|&node| !self.has_left(job.id, node)) {
            self.evict(job.id, node);
            self.vacated.entry(job.id).or_default().insert(name.into());
        }
    }

    pub(super) fn has_left(&self, job: JobId, node: NodeId) -> bool {
        self.vacated.get(&job).is_some_and(|nodes| nodes.contains(&self.layout.node(node).name))
    }

    pub(super) fn has_left_all(&self, job: &Job) -> bool {
        let mut names = job.allocation.iter().flat_map(|allocation| allocation.node_names());
        names.all(|name| self.layout.node_id(name).is_none_or(|node| self.has_left(job.id, node)))
    }
}
