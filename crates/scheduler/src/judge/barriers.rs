//! What stops a class however idle the cluster is.

use itertools::Itertools;
use sluice_model::{
    AccessRule, Blocker, JobRequest, Memory, Origin, PartitionConfig, PartitionState, Resource, Setting, Uid,
    UnavailableNode,
};

use super::origin;
use crate::Scheduler;
use crate::hardware::{Load, NodeSet};
use crate::placement::{Site, select};
use crate::queue::Spec;

/// A class before the judge.
pub(super) struct Case<'a> {
    pub scheduler: &'a Scheduler,
    pub spec: &'a Spec,
    pub request: &'a JobRequest,
}

const BARRIERS: [fn(&Case) -> Option<Blocker>; 7] =
    [partition_state, access, node_limit, time_limit, memory_limit, own_reservation, nodes];

impl Scheduler {
    pub(crate) fn barriers<'a>(
        &'a self,
        spec: &'a Spec,
        request: &'a JobRequest,
    ) -> impl Iterator<Item = Blocker> + 'a {
        let case = Case { scheduler: self, spec, request };
        BARRIERS.iter().filter_map(move |barrier| barrier(&case))
    }

    /// The nodes that a class could use if all were in service.
    pub(crate) fn candidates(&self, spec: &Spec) -> NodeSet {
        match self.own_reservation(&spec.key) {
            Some(reserved) => &spec.demand.candidates & &reserved.nodes,
            None => spec.demand.candidates.clone(),
        }
    }
}

impl Case<'_> {
    fn partition(&self) -> &PartitionConfig {
        self.scheduler.layout.partition(self.spec.demand.partition)
    }

    fn over_limit(&self, resource: Resource, limit: u64, requested: u64) -> Blocker {
        let origin = self.origin_of(&resource);
        Blocker::PartitionLimit { partition: self.partition().name.clone(), resource, limit, requested, origin }
    }

    pub fn origin_of(&self, resource: &Resource) -> Origin {
        let either = |first, second| self.request.origin(first).cloned().unwrap_or(origin(self.request, second));
        match resource {
            Resource::Cpu => either(Setting::Cpus, Setting::Tasks),
            Resource::Memory => {
                self.spec.demand.memory_default.clone().unwrap_or(origin(self.request, Setting::Memory))
            }
            Resource::Node => either(Setting::Nodes, Setting::NodeList),
            Resource::Gres { .. } => origin(self.request, Setting::Gres),
            Resource::Time if self.request.time_limit.is_some() => origin(self.request, Setting::Time),
            Resource::Time if self.partition().default_time.is_some() => Origin::PartitionDefault("DefaultTime".into()),
            Resource::Time => Origin::PartitionDefault("MaxTime".into()),
            _ => Origin::CommandLine,
        }
    }

    pub fn fits_when_idle(&self, nodes: &NodeSet) -> bool {
        select(&self.spec.demand, &self.scheduler.layout, nodes.ones(), |_| Load::default()).is_some()
    }
}

fn partition_state(case: &Case) -> Option<Blocker> {
    let PartitionConfig { name, state, .. } = case.partition();
    matches!(state, PartitionState::Down | PartitionState::Inactive)
        .then(|| Blocker::PartitionState { partition: name.clone(), state: *state })
}

fn access(case: &Case) -> Option<Blocker> {
    let (partition, key) = (case.partition(), &case.spec.key);
    let is_root = key.owner.uid == Uid::ROOT;
    let no_root = partition.disable_root_jobs.unwrap_or(case.scheduler.config().jobs.disable_root_jobs);
    let kept_out = |allow: &[String], deny: &[String], name: Option<&str>| {
        let has = |list: &[String]| list.iter().any(|entry| name.is_some_and(|name| entry.eq_ignore_ascii_case(name)));
        if allow.is_empty() { has(deny) } else { !has(allow) }
    };
    let rules = [
        (AccessRule::RootOnly, partition.root_only && !is_root),
        (AccessRule::NoRoot, no_root && is_root),
        (AccessRule::NeedsReservation, partition.requires_reservation && key.reservation.is_none()),
        (AccessRule::Groups, !case.scheduler.is_in_groups(&key.owner, partition)),
        (AccessRule::Accounts, kept_out(&partition.allow_accounts, &partition.deny_accounts, key.account.as_deref())),
        (AccessRule::Qos, kept_out(&partition.allow_qos, &partition.deny_qos, key.qos.as_deref().or(Some("normal")))),
    ];
    let (rule, _) = rules.into_iter().find(|&(_, broken)| broken)?;
    Some(Blocker::NotAllowed { partition: partition.name.clone(), rule })
}

fn node_limit(case: &Case) -> Option<Blocker> {
    let (partition, counts) = (case.partition(), &case.spec.demand.counts);
    let too_many = partition.max_nodes.filter(|&most| counts.min_nodes > most);
    let limit = too_many.or((counts.min_nodes < partition.min_nodes).then_some(partition.min_nodes))?;
    Some(case.over_limit(Resource::Node, limit.into(), counts.min_nodes.into()))
}

fn time_limit(case: &Case) -> Option<Blocker> {
    let (most, asked) = (case.partition().max_time, case.spec.time_limit);
    (asked > most).then(|| case.over_limit(Resource::Time, most.planned().0, asked.planned().0))
}

fn memory_limit(case: &Case) -> Option<Blocker> {
    let (demand, layout) = (&case.spec.demand, &*case.scheduler.layout);
    let Some(Memory::PerNode(most)) = demand.memory_limit(layout) else { return None };
    let least = demand.candidates.ones().map(|node| Site { demand, layout, node }.least_claim().memory).min()?;
    (most.0 > 0 && least > most).then(|| case.over_limit(Resource::Memory, most.0, least.0))
}

fn own_reservation(case: &Case) -> Option<Blocker> {
    let name = case.spec.key.reservation.clone()?;
    match case.scheduler.reservation(&name).map(|reserved| reserved.reservation.start) {
        Some(start) => (start > case.scheduler.now).then_some(Blocker::ReservationAhead { name, start }),
        None => Some(Blocker::Invalid(format!("there is no reservation {name}"))),
    }
}

/// The hardware does not exist, or is out of service.
fn nodes(case: &Case) -> Option<Blocker> {
    let (scheduler, demand) = (case.scheduler, &case.spec.demand);
    let candidates = scheduler.candidates(case.spec);
    if case.fits_when_idle(&(&candidates & &scheduler.available)) {
        return None;
    }
    if !case.fits_when_idle(&candidates) {
        let shortage = case.shortages(&candidates, |_| Load::default()).swap_remove(0);
        return Some(Blocker::TooLarge { partition: case.partition().name.clone(), shortage });
    }
    let is_required = |node: &usize| demand.required.contains(node);
    let (required, others): (Vec<_>, Vec<_>) = candidates.difference(&scheduler.available).partition(is_required);
    let left = scheduler.layout.partition_nodes[demand.partition].intersection_count(&scheduler.available);
    let specific = !demand.required.is_empty() || left >= demand.counts.min_nodes as usize;
    let nodes = if required.is_empty() { others } else { required }.into_iter().map(|id| {
        let (node, record) = (&scheduler.nodes[id], &scheduler.nodes[id].record);
        let reason = record.reason.as_ref().map(|reason| reason.text.clone());
        UnavailableNode { name: record.name.clone(), down: !node.is_reachable(), reason }
    });
    Some(Blocker::NodeState { nodes: nodes.collect_vec(), specific })
}

impl Scheduler {
    pub(crate) fn is_in_groups(&self, user: &sluice_model::Identity, partition: &PartitionConfig) -> bool {
        let member = |group: &String| *group == user.group || user.groups.contains(group);
        partition.allow_groups.is_empty() || self.is_administrator(user) || partition.allow_groups.iter().any(member)
    }
}
