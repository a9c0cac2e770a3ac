//! Priorities and shares as `sprio`, `sshare` and explanations see them.

use itertools::Itertools;
use sluice_model::config::PriorityFlag;
use sluice_model::{
    Association, AssociationKey, Consumer, Identity, Job, JobFilter, JobPriority, JobState, LimitKind, Resource,
    ResourceMinutes, Seconds, ShareView, Shares,
};
use std::collections::BTreeMap;
use std::sync::Arc;

use super::meter::{Measure, WHOLE};
use super::tree::{self, Tree};
use crate::Scheduler;

/// The seconds that running jobs have left, times what they hold.
type Commitments<'a> = BTreeMap<&'a Consumer, BTreeMap<&'a Resource, f64>>;

impl Scheduler {
    /// A line for each partition of each job whose priority is being worked out.
    pub fn job_priorities<'a>(
        &'a self,
        caller: &'a Identity,
        filter: &'a JobFilter,
    ) -> impl Iterator<Item = JobPriority> + 'a {
        let running_too = self.priority_policy().has(PriorityFlag::CalculateRunning);
        let is_listed = move |job: &&Arc<Job>| match job.state {
            _ if job.hold.is_some() || !self.is_multifactor() => false,
            JobState::Pending => self.accrues_always() || job.eligible.is_some_and(|since| since <= self.now),
            state => running_too && state == JobState::Running,
        };
        let is_wanted = |job: &&Arc<Job>| {
            (filter.jobs.is_empty() || filter.jobs.iter().any(|wanted| wanted.id == job.id))
                && (filter.users.is_empty() || filter.users.contains(&job.owner.uid))
                && self.may_see_job(caller, job)
        };
        self.live_jobs().filter(is_wanted).filter(is_listed).flat_map(move |job| {
            let wanted = |name: &&String| filter.partitions.is_empty() || filter.partitions.contains(name);
            job.partitions().iter().filter(wanted).map(move |partition| self.priority_factors(job, partition))
        })
    }

    /// From the root down. Under `PrivateData=usage`, the caller's own and all in the accounts that they coordinate.
    pub fn share_views(&self, caller: &Identity) -> Vec<ShareView> {
        let sees_all = !self.config().private_data.usage || self.sees_everything(caller);
        let is_visible = |key: &AssociationKey| {
            sees_all || key.user.as_ref() == Some(&caller.user) || self.coordinates(caller, &key.account)
        };
        let all = tree::branches(self.book()).into_iter().map(|branch| branch.association);
        self.views_of(all.filter(|association| is_visible(&association.key)))
    }

    /// The levels that decide an association's fair share: itself, then each account above that has shares.
    pub fn share_standing(&self, association: &Association) -> Vec<ShareView> {
        let above = self.book().lineage(association).skip(1).filter(|level| level.shares != Shares::Parent);
        self.views_of([association].into_iter().chain(above).filter(|level| self.book().above(level).is_some()))
    }

    /// Where fair share sets two jobs apart, each in a partition: their levels at the first depth at which those
    /// differ in standing. Absent if the jobs have the same fair share.
    pub fn deciding_level(&self, jobs: [(&Job, &str); 2]) -> Option<[ShareView; 2]> {
        let [one, other] = jobs.map(|(job, partition)| self.charged_association(job, partition));
        let (one, other) = one.zip(other).filter(|(one, other)| self.fair_share(one) != self.fair_share(other))?;
        let [one, other] = [one, other].map(|association| self.share_standing(association));
        let standing = |view: &ShareView| (view.fair_share.level, view.fair_share.factor);
        let mut pairs = one.iter().rev().zip(other.iter().rev());
        let (one, other) = pairs.find(|(one, other)| standing(one) != standing(other))?;
        Some([one.clone(), other.clone()])
    }

    fn views_of<'a>(&'a self, associations: impl Iterator<Item = &'a Association>) -> Vec<ShareView> {
        let tree = if self.changes_with_time() { self.priorities.tree.clone() } else { Arc::new(self.grow_tree()) };
        let commitments = self.commitments();
        associations.map(|association| self.share_view(association, &tree, &commitments)).collect()
    }

    fn share_view(&self, association: &Association, tree: &Tree, commitments: &Commitments) -> ShareView {
        let (key, consumer) = (&association.key, Consumer::Association(association.key.clone()));
        let minutes = |resource: &Resource, seconds: f64| ResourceMinutes {
            resource: resource.clone(),
            minutes: (seconds / 60.0) as u64,
        };
        let allowed = association.limits.iter().filter(|limit| limit.kind == LimitKind::GrpTresMins);
        let readings =
            self.priorities.ledger.meters.get(&consumer).into_iter().flat_map(|each| each.readings(self.now));
        let used = readings.filter_map(|(measure, seconds)| match measure {
            Measure::Of(resource) => Some(minutes(resource, seconds)),
            Measure::Raw => None,
        });
        let committed = commitments.get(&consumer).into_iter().flatten();
        ShareView {
            id: association.id,
            key: key.clone(),
            above: self.book().above(association).map(|above| above.key.account.clone()),
            shares: association.shares,
            raw_usage: self.raw_usage(key),
            fair_share: tree.get(key).copied().unwrap_or_default(),
            allowed: allowed
                .map(|limit| ResourceMinutes { resource: limit.resource.clone(), minutes: limit.value })
                .collect(),
            used: used.collect_vec(),
            committed: committed.map(|(resource, &seconds)| minutes(resource, seconds)).collect(),
        }
    }

    /// As in Slurm, they fall once in each `PriorityCalcPeriod`.
    fn commitments(&self) -> Commitments<'_> {
        let period = self.priority_policy().calc_period.0.max(1);
        let as_of = self.now - Seconds(self.now.since(self.priorities.calculated).0 % period);
        let mut commitments = Commitments::new();
        for (&id, (bill, _)) in &self.priorities.ledger.bills {
            let Some(job) = self.job(id) else { continue };
            let left = (job.needs.time_limit.planned() - job.run_time(as_of)).0 as f64;
            for (payer, (measure, rate)) in bill.payers.iter().cartesian_product(&bill.rates) {
                if let Measure::Of(resource) = measure {
                    *commitments.entry(payer).or_default().entry(resource).or_default() += *rate as f64 / WHOLE * left;
                }
            }
        }
        commitments
    }
}
