//! What stops a class however idle the cluster is.

use itertools::{Either, Itertools};
use sluice_model::{
    AccessRule, Blocker, DEFAULT_QOS, Factor, JobRequest, Memory, Origin, PartitionConfig, PartitionState, QosFlag,
    Resource, Setting, Uid, UnavailableNode,
};

use super::origin;
use crate::Scheduler;
use crate::hardware::{Load, NodeSet};
use crate::placement::{Site, select_idle};
use crate::queue::Spec;

/// A class before the judge.
#[derive(Clone, Copy)]
pub(super) struct Case<'a> {
    pub scheduler: &'a Scheduler,
    pub spec: &'a Spec,
    pub request: &'a JobRequest,
}

const BARRIERS: [fn(&Case) -> Option<Blocker>; 9] =
    [membership, qos, usage_threshold, partition_state, access, node_limit, time_limit, memory_limit, own_reservation];

impl Scheduler {
    pub(crate) fn barriers<'a>(
        &'a self,
        spec: &'a Spec,
        request: &'a JobRequest,
    ) -> impl Iterator<Item = Blocker> + 'a {
        let case = Case { scheduler: self, spec, request };
        case.barriers(Detail::Full)
    }

    /// The same, but of the nodes that are out of service it names only one. Every class may keep this.
    pub(crate) fn brief_barriers<'a>(
        &'a self,
        spec: &'a Spec,
        request: &'a JobRequest,
    ) -> impl Iterator<Item = Blocker> {
        Case { scheduler: self, spec, request }.barriers(Detail::Brief)
    }

    /// The nodes that a class could use if all were in service.
    pub(crate) fn candidates(&self, spec: &Spec) -> NodeSet {
        match self.own_reservation(&spec.key).filter(|own| !own.roams()) {
            Some(reserved) => &spec.demand.candidates & &reserved.nodes,
            None => spec.demand.candidates.clone(),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Detail {
    Full,
    Brief,
}

impl Case<'_> {
    fn barriers(self, detail: Detail) -> impl Iterator<Item = Blocker> {
        let last = std::iter::once_with(move || nodes(&self, detail));
        BARRIERS.iter().map(move |barrier| barrier(&self)).chain(last).flatten()
    }

    fn partition(&self) -> &PartitionConfig {
        self.scheduler.layout.partition(self.spec.demand.partition)
    }

    fn over_limit(&self, resource: Resource, limit: u64, requested: u64) -> Blocker {
        let origin = self.origin_of(&resource);
        Blocker::PartitionLimit { partition: self.partition().name.clone(), resource, limit, requested, origin }
    }

    pub fn origin_of(&self, resource: &Resource) -> Origin {
        let demand = &self.spec.demand;
        let either = |first, second| self.request.origin(first).cloned().unwrap_or(origin(self.request, second));
        match resource {
            Resource::Cpu if self.spec.demand.whole_node => match self.request.resources.sharing {
                sluice_model::Sharing::Exclusive => either(Setting::Sharing, Setting::Cpus),
                _ => Origin::PartitionDefault("rule of whole nodes".into()),
            },
            Resource::Cpu
                if demand.wants_gpus() && demand.cpus_per_gpu > 0 && demand.request.cpus_per_gpu.is_none() =>
            {
                let level = if self.partition().default_cpus_per_gpu.is_some() {
                    Origin::PartitionDefault
                } else {
                    Origin::ClusterDefault
                };
                level("DefCpuPerGPU".into())
            }
            Resource::Cpu => either(Setting::Cpus, Setting::Tasks),
            Resource::Memory => {
                self.spec.demand.memory_default.clone().unwrap_or(origin(self.request, Setting::Memory))
            }
            Resource::Node => either(Setting::Nodes, Setting::NodeList),
            Resource::Gres { .. } => origin(self.request, Setting::Gres),
            Resource::Time if self.request.time_limit.is_some() => origin(self.request, Setting::Time),
            Resource::Time if self.partition().default_time.is_some() => Origin::PartitionDefault("DefaultTime".into()),
            Resource::Time => Origin::PartitionDefault("MaxTime".into()),
            _ if self.request.origins.iter().any(|each| each.origin == Origin::Slurm) => Origin::Slurm,
            _ => Origin::CommandLine,
        }
    }

    pub fn fits_when_idle(&self, nodes: &NodeSet) -> bool {
        select_idle(&self.spec.demand, &self.scheduler.layout, nodes).is_some()
    }
}

fn membership(case: &Case) -> Option<Blocker> {
    let (key, membership) = (&case.spec.key, case.spec.terms.membership.as_ref());
    let expired = membership.and_then(|membership| membership.expires).filter(|&end| end <= case.scheduler.now);
    let is_missing = case.scheduler.config().enforce.associations && (membership.is_none() || expired.is_some());
    is_missing.then(|| Blocker::NoMembership {
        account: key.account.clone(),
        partition: key.partition.clone(),
        expired,
    })
}

fn qos(case: &Case) -> Option<Blocker> {
    let (key, terms, book) = (&case.spec.key, &case.spec.terms, case.scheduler.book());
    let name = key.qos.as_deref().unwrap_or(DEFAULT_QOS);
    let is_closed = case.scheduler.config().enforce.qos
        && terms.membership.as_ref().is_some_and(|membership| !book.allowed_qos(membership).contains(name));
    let needs_reservation = terms.has(QosFlag::RequiresReservation) && key.reservation.is_none();
    (is_closed || needs_reservation).then(|| Blocker::QosClosed { qos: name.into(), needs_reservation })
}

fn usage_threshold(case: &Case) -> Option<Blocker> {
    let qos = case.spec.terms.qos.as_ref().filter(|qos| qos.has(QosFlag::EnforceUsageThreshold))?;
    let share = case.scheduler.fair_share(case.spec.terms.membership.as_ref()?);
    let (threshold, fair_share) = (qos.usage_threshold?, Factor((share * Factor::ONE.0 as f64) as u64));
    (fair_share < threshold).then(|| Blocker::UsageThreshold { qos: qos.name.clone(), threshold, fair_share })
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
    let kept_out = |allow: &[String], deny: &[String], matches: &dyn Fn(&String) -> bool| match allow {
        [] => deny.iter().any(matches),
        _ => !allow.iter().any(matches),
    };
    // An account stands for all that lie below it.
    let is_account =
        |entry: &String| key.account.as_ref().is_some_and(|own| case.scheduler.book().is_within(own, entry));
    let is_qos = |entry: &String| entry.eq_ignore_ascii_case(key.qos.as_deref().unwrap_or(DEFAULT_QOS));
    let rules = [
        (AccessRule::RootOnly, partition.root_only && !is_root),
        (AccessRule::NoRoot, no_root && is_root),
        (AccessRule::NeedsReservation, partition.requires_reservation && key.reservation.is_none()),
        (AccessRule::Groups, !case.scheduler.is_in_groups(&key.owner, partition)),
        (AccessRule::Accounts, kept_out(&partition.allow_accounts, &partition.deny_accounts, &is_account)),
        (AccessRule::Qos, kept_out(&partition.allow_qos, &partition.deny_qos, &is_qos)),
    ];
    let (rule, _) = rules.into_iter().find(|&(_, broken)| broken)?;
    Some(Blocker::NotAllowed { partition: partition.name.clone(), rule })
}

fn node_limit(case: &Case) -> Option<Blocker> {
    let (partition, counts) = (case.partition(), &case.spec.demand.counts);
    let binds = |waiver| !case.spec.terms.has(waiver);
    let too_many = partition.max_nodes.filter(|&most| counts.min_nodes > most && binds(QosFlag::PartitionMaxNodes));
    let too_few = counts.min_nodes < partition.min_nodes && binds(QosFlag::PartitionMinNodes);
    let limit = too_many.or(too_few.then_some(partition.min_nodes))?;
    Some(case.over_limit(Resource::Node, limit.into(), counts.min_nodes.into()))
}

fn time_limit(case: &Case) -> Option<Blocker> {
    let (most, asked) = (case.partition().max_time, case.spec.time_limit);
    (asked > most && !case.spec.terms.has(QosFlag::PartitionTimeLimit))
        .then(|| case.over_limit(Resource::Time, most.planned().0, asked.planned().0))
}

fn memory_limit(case: &Case) -> Option<Blocker> {
    let (demand, layout) = (&case.spec.demand, &*case.scheduler.layout);
    let Some(Memory::PerNode(most)) = demand.memory_limit(layout) else { return None };
    let least =
        layout.one_of_each(&demand.candidates).map(|node| Site { demand, layout, node }.least_claim().memory).min()?;
    (most.0 > 0 && least > most).then(|| case.over_limit(Resource::Memory, most.0, least.0))
}

fn own_reservation(case: &Case) -> Option<Blocker> {
    let name = case.spec.key.reservation.clone()?;
    match case.scheduler.reservation(&name) {
        Some(own) if own.has(sluice_model::ReservationFlag::Flex) => None,
        Some(own) => Some(own.reservation.start)
            .filter(|&start| start > case.scheduler.now)
            .map(|start| Blocker::ReservationAhead { name, start }),
        None => Some(Blocker::Invalid(format!("there is no reservation {name}"))),
    }
}

/// The hardware does not exist, or is out of service.
fn nodes(case: &Case, detail: Detail) -> Option<Blocker> {
    let (scheduler, demand) = (case.scheduler, &case.spec.demand);
    let candidates = scheduler.candidates(case.spec);
    if case.fits_when_idle(&(&candidates & &scheduler.available)) {
        return None;
    }
    if !case.fits_when_idle(&candidates) {
        let shortage = case.shortages(&candidates, |_| Load::default(), &[]).swap_remove(0);
        return Some(Blocker::TooLarge { partition: case.partition().name.clone(), shortage });
    }
    let missing = || candidates.difference(&scheduler.available);
    let required = demand.required.iter().copied().filter(|&node| candidates[node] && !scheduler.available[node]);
    let missing = || match required.clone().next() {
        Some(_) => Either::Left(required.clone()),
        None => Either::Right(missing()),
    };
    let named = match detail {
        Detail::Full => missing().collect_vec(),
        Detail::Brief => Vec::from_iter(missing().find_or_first(|&node| !scheduler.nodes[node].is_reachable())),
    };
    let left = scheduler.layout.partition_nodes[demand.partition].intersection_count(&scheduler.available);
    let specific = !demand.required.is_empty() || left >= demand.counts.min_nodes as usize;
    let nodes = named.into_iter().map(|id| {
        let (node, record) = (&scheduler.nodes[id], &scheduler.nodes[id].record);
        let reason = record.reason.as_ref().map(|reason| reason.text.clone());
        UnavailableNode { name: record.name.clone(), down: !node.is_reachable(), reason }
    });
    Some(Blocker::NodeState { nodes: nodes.collect_vec(), specific })
}

impl Scheduler {
    pub(crate) fn is_in_groups(&self, user: &sluice_model::Identity, partition: &PartitionConfig) -> bool {
        let member = |group: &String| *group == user.group || user.groups.contains(group);
        partition.allow_groups.is_empty()
            || self.is_root_or_slurm_user(user)
            || partition.allow_groups.iter().any(member)
    }
}
