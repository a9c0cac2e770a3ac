//! The terms on which the caller may use the cluster.

use itertools::Itertools;
use sluice_model::text::memory;
use sluice_model::{
    Association, Blocker, Entitlement, Entitlements, Job, JobRequest, LimitUse, Memory, Mib, PartitionTerms,
    PriorityFactor, ResourceRequest, ShareView,
};
use std::sync::Arc;

use super::Explainer;
use crate::limits::Cap;
use crate::queue::{ClassKey, Spec};

impl Explainer<'_> {
    pub fn entitlements(&self) -> Entitlements {
        let scheduler = self.scheduler;
        let terms = |spec: Spec| {
            let partition = scheduler.layout.partition(spec.demand.partition);
            PartitionTerms {
                name: partition.name.clone(),
                is_default: partition.default,
                max_time: partition.max_time,
                default_time: spec.time_limit,
                max_nodes: partition.max_nodes,
                default_memory: match spec.demand.memory {
                    None => "not counted".into(),
                    Some(Memory::PerNode(Mib(0))) => "all of a node's".into(),
                    Some(Memory::PerNode(each)) => format!("{} for each node", memory::write(each)),
                    Some(Memory::PerCpu(each)) => format!("{} for each CPU", memory::write(each)),
                    Some(Memory::PerGpu(each)) => format!("{} for each GPU", memory::write(each)),
                },
            }
        };
        Entitlements {
            limits_enforced: scheduler.config().enforce.limits,
            accounts: scheduler.book().memberships(&self.caller.user).map(|own| self.entitlement(own)).collect(),
            partitions: self.open_partitions().into_iter().map(terms).collect(),
        }
    }

    /// A job of one CPU in each partition that the caller may use, with some account and QOS.
    pub(super) fn open_partitions(&self) -> Vec<Spec> {
        let (scheduler, book) = (self.scheduler, self.scheduler.book());
        if scheduler.config().private_data.partitions && !scheduler.sees_everything(self.caller) {
            return Vec::new();
        }
        let ways = book
            .memberships(&self.caller.user)
            .flat_map(|own| book.allowed_qos(own).into_iter().map(move |qos| (Some(own), Some(qos))));
        let ways = ways.chain([(None, None)]).collect_vec();
        let visible =
            scheduler.config().partitions.iter().filter(|partition| !scheduler.conceals(partition, self.caller));
        visible
            .filter_map(|partition| ways.iter().find_map(|&(own, qos)| self.least_job(own, qos, &partition.name)))
            .collect()
    }

    /// Absent if such a job has no access.
    fn least_job(&self, membership: Option<&Association>, qos: Option<&str>, partition: &str) -> Option<Spec> {
        let (account, qos) = (membership.map(|own| own.key.account.clone()), qos.map(Into::into));
        let request = Arc::new(JobRequest {
            account,
            qos,
            resources: Arc::new(ResourceRequest::default()),
            ..JobRequest::default()
        });
        let job = Job { owner: Arc::new(self.caller.clone()), request, ..Job::default() };
        let spec =
            Spec::new(Arc::new(ClassKey::new(&job, partition)), &self.scheduler.layout, self.scheduler.book()).ok()?;
        let is_closed = |blocker| {
            matches!(blocker, Blocker::NoMembership { .. } | Blocker::QosClosed { .. } | Blocker::NotAllowed { .. })
        };
        let is_open = !self.scheduler.barriers(&spec, &job.request).any(is_closed);
        is_open.then_some(spec)
    }

    fn entitlement(&self, own: &Association) -> Entitlement {
        let (scheduler, book) = (self.scheduler, self.scheduler.book());
        let allowed = book.allowed_qos(own);
        let partitions = scheduler.config().partitions.iter().filter(|partition| {
            book.membership(&self.caller.user, &own.key.account, &partition.name) == Some(own)
                && !scheduler.conceals(partition, self.caller)
        });
        let mut limits: Vec<LimitUse> = Vec::new();
        let mut usable = Vec::new();
        for (&qos, partition) in allowed.iter().cartesian_product(partitions.collect_vec()) {
            let Some(spec) = self.least_job(Some(own), Some(qos), &partition.name) else { continue };
            usable.push(qos);
            for limit in spec.terms.caps.iter().map(|cap| self.limit_use(cap)) {
                let known = limits.iter().position(|known| known.text == limit.text).unwrap_or_else(|| {
                    limits.push(limit);
                    limits.len() - 1
                });
                if !limits[known].under.iter().any(|name| name == qos) {
                    limits[known].under.push(qos.into());
                }
            }
        }
        usable.dedup();
        limits.iter_mut().filter(|limit| limit.under.len() == usable.len()).for_each(|limit| limit.under.clear());
        let only = allowed.iter().copied().exactly_one().ok();
        Entitlement {
            account: own.key.account.clone(),
            partition: own.key.partition.clone(),
            is_default: book.users.get(&self.caller.user).is_some_and(|user| user.default_account == own.key.account),
            expires: own.expires,
            default_qos: book
                .default_qos(own)
                .or(only)
                .or(allowed.get(sluice_model::DEFAULT_QOS).copied())
                .map(Into::into),
            qos: allowed.iter().map(ToString::to_string).collect(),
            limits,
            standing: self.standing_in_words(own),
        }
    }

    fn limit_use(&self, cap: &Cap) -> LimitUse {
        let resource = cap.meter.resource.clone();
        LimitUse {
            kind: cap.kind,
            source: cap.source.to_string(),
            under: Vec::new(),
            limit: cap.value,
            used: cap.meter.measure.is_pooled().then(|| self.scheduler.used(&cap.meter).div_ceil(cap.unit())),
            text: cap.kind.rule(&cap.source, &resource, cap.value),
            resource,
        }
    }

    fn standing_in_words(&self, own: &Association) -> Vec<String> {
        let scheduler = self.scheduler;
        let weight = scheduler.config().priority.weight(&PriorityFactor::FairShare);
        if !scheduler.is_multifactor() || weight == 0.0 {
            return Vec::new();
        }
        let level = |view: &ShareView| {
            let (due, used) = (100.0 * view.fair_share.shares, 100.0 * view.fair_share.effective_usage);
            let verdict = match used - due {
                ..-2.0 => "less than that, which moves jobs up",
                2.0.. => "more than that, which moves jobs down",
                _ => "about that",
            };
            let within =
                view.above.as_deref().filter(|&above| above != sluice_model::ROOT_ACCOUNT).unwrap_or("the cluster");
            match view.key.user {
                Some(_) => format!("You are due {due:.0}% of {within}, and have lately used {used:.0}%: {verdict}."),
                None => format!(
                    "Account {} is due {due:.0}% of {within}, and has lately used {used:.0}%: {verdict}.",
                    view.key.account
                ),
            }
        };
        let points = format!(
            "Fair share gives your jobs {:.0} of {weight:.0} possible points.",
            scheduler.fair_share(own) * weight
        );
        [points].into_iter().chain(scheduler.share_standing(own).iter().rev().map(level)).collect()
    }
}
