//! Choosing whom to preempt: the least reluctant, and none that could be spared.

use itertools::Itertools;
use sluice_model::{Job, JobId, JobState, LimitSource, PreemptMode, Seconds, Timestamp};
use std::collections::BTreeSet;
use std::sync::Arc;

use super::{has_stepped_aside, must_go_at};
use crate::Scheduler;
use crate::hardware::{Load, NodeId, NodeSet, Tenant, Timeline};
use crate::limits::{Against, Size};
use crate::placement::{Placement, Search, largest, load_of};
use crate::queue::{Rank, Spec};

#[derive(Clone, Debug)]
pub(crate) struct Victim {
    pub job: Arc<Job>,
    pub mode: PreemptMode,
    pub grace: Seconds,
}

pub(crate) struct Eviction {
    pub placement: Placement,
    pub victims: Vec<Victim>,
    /// When the last job that has to end will have been told to. Absent if suspending is enough.
    pub free_at: Option<Timestamp>,
}

struct Attempt<'a> {
    scheduler: &'a Scheduler,
    spec: &'a Spec,
    /// Jobs that are on their way out or stand still already, and cost nothing more.
    leaving: Vec<Victim>,
}

impl Scheduler {
    /// Also tells when the next job that it could preempt stops being exempt.
    pub(crate) fn eviction(&self, spec: &Spec, rank: Rank, nodes: &NodeSet) -> (Option<Eviction>, Option<Timestamp>) {
        let tenants = nodes.ones().flat_map(|node| &self.nodes[node].tenants).map(|tenant| tenant.job.id);
        let holders = self.license_holders(spec).filter(|_| self.config().preemption.reclaim_licenses);
        let jobs = tenants.chain(holders).sorted().dedup().filter_map(|id| self.job(id));
        let (mut leaving, mut candidates, mut next) = (Vec::new(), Vec::new(), None::<Timestamp>);
        for job in jobs {
            let victim = self.as_victim(job).filter(|_| self.outranks(spec, rank.priority(), job));
            if job.completing || must_go_at(job).is_some() {
                let grace = must_go_at(job).map_or(Seconds(0), |due| due.since(self.now));
                leaving.push(Victim { job: job.clone(), mode: PreemptMode::Cancel, grace });
            } else if let Some(victim) = victim {
                match self.preemptable_from(job).filter(|&from| from > self.now) {
                    Some(from) => next = Some(next.map_or(from, |next| next.min(from))),
                    None if victim.mode != PreemptMode::Suspend => candidates.push(victim),
                    None if has_stepped_aside(job) => leaving.push(victim),
                    None if job.state == JobState::Running && !job.configuring => candidates.push(victim),
                    None => {}
                }
            }
        }
        candidates.sort_by_key(|victim| (self.reluctance(&victim.job), victim.job.task()));
        (Attempt { scheduler: self, spec, leaving }.choose(candidates, nodes), next)
    }

    fn license_holders(&self, spec: &Spec) -> impl Iterator<Item = JobId> {
        let licenses = spec.terms.caps.iter().filter(|cap| cap.source == LimitSource::Cluster);
        licenses.filter_map(|cap| self.ledger.reading(&cap.meter)).flat_map(|reading| reading.holdings.keys().copied())
    }
}

impl Attempt<'_> {
    fn choose(&self, mut victims: Vec<Victim>, nodes: &NodeSet) -> Option<Eviction> {
        if victims.is_empty() && self.leaving.is_empty() {
            return None;
        }
        self.place(&victims, nodes)?;
        let all = victims.len();
        let spared = largest(0, all as u64, |spared| self.place(&victims[..all - spared as usize], nodes).is_some());
        victims.truncate(all - spared as usize);
        let mut placement = self.place(&victims, nodes)?;
        let mut chosen = self.scheduler.layout.no_nodes();
        chosen.extend(placement.iter().map(|(claim, _)| claim.node));
        victims.retain(|victim| self.is_involved(victim, &chosen));
        for position in (0..victims.len()).rev() {
            let spared = victims.remove(position);
            match self.place(&victims, &chosen) {
                Some(other) => placement = other,
                None => victims.insert(position, spared),
            }
        }
        let ending = |victim: &&Victim| victim.mode != PreemptMode::Suspend;
        let leaving = self.leaving.iter().filter(|victim| self.is_involved(victim, &chosen));
        let grace = victims.iter().chain(leaving).filter(ending).map(|victim| victim.grace).max();
        Some(Eviction { placement, victims, free_at: grace.map(|grace| self.scheduler.now + grace) })
    }

    /// A job that stands still keeps its memory and devices.
    fn load_at_rest(&self, tenant: &Tenant, node: NodeId) -> Option<Load> {
        let job = Job { state: JobState::Suspended, preemption: None, ..(*tenant.job).clone() };
        Some(load_of(&job, job.allocation.as_ref()?, tenant.share()?, node, &self.scheduler.layout))
    }

    fn is_involved(&self, victim: &Victim, nodes: &NodeSet) -> bool {
        let (scheduler, id) = (self.scheduler, victim.job.id);
        nodes.ones().any(|node| scheduler.nodes[node].tenants.iter().any(|tenant| tenant.job.id == id))
            || scheduler.license_holders(self.spec).contains(&id)
    }

    /// Where the job could start now if these gave way, with no booking moved.
    fn place(&self, victims: &[Victim], nodes: &NodeSet) -> Option<Placement> {
        let (scheduler, spec) = (self.scheduler, self.spec);
        let (paused, ended): (Vec<_>, Vec<_>) =
            victims.iter().chain(&self.leaving).partition(|victim| victim.mode == PreemptMode::Suspend);
        let [paused, ended] =
            [paused, ended].map(|victims| BTreeSet::from_iter(victims.iter().map(|victim| victim.job.id)));
        let mut timelines = scheduler.plan.timelines.clone();
        for node in nodes.ones() {
            let tenants = &scheduler.nodes[node].tenants;
            if !tenants.iter().any(|tenant| paused.contains(&tenant.job.id) || ended.contains(&tenant.job.id)) {
                continue;
            }
            let mut timeline = Timeline::default();
            for tenant in tenants.iter().filter(|tenant| !ended.contains(&tenant.job.id)) {
                let still = paused.contains(&tenant.job.id).then(|| self.load_at_rest(tenant, node)).flatten();
                timeline.add(Timeline::PRESENT, tenant.until, still.as_ref().unwrap_or(&tenant.load));
            }
            scheduler.plan.promises_on(node).for_each(|(from, until, load)| timeline.add(from, until, load));
            timelines.set(node, Arc::new(timeline));
        }
        let mut relieved = scheduler.clone();
        ended.iter().filter_map(|&id| scheduler.job(id)).for_each(|job| relieved.post_to_ledger(Some(job), None));
        let length = spec.time_limit.planned();
        if relieved.excesses(spec, Size { length, ..spec.least_size() }, Against::PresentUse).next().is_some() {
            return None;
        }
        let fit = relieved.within_limits(spec, nodes, length, Against::PresentUse, |demand, nodes| {
            let timelines = scheduler.with_reserved_parts(&spec.key, &timelines, &scheduler.plan.booked_parts);
            let search = Search { demand, timelines, ..scheduler.search(spec, nodes, &scheduler.plan) };
            Some(((), search.at_once(length)?))
        });
        fit.found().map(|((), placement)| placement)
    }
}
