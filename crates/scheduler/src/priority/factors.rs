//! The factors of a job's priority.

use sluice_model::config::PriorityFlag;
use sluice_model::{Job, JobPriority, JobState, PriorityFactor, PriorityTerm, Timestamp, Tres};

use crate::hardware::PartitionId;
use crate::{Scheduler, demand};

/// What each factor is measured against.
#[derive(Default)]
pub(super) struct Scales {
    association: u32,
    partition: u32,
    qos: u32,
    cluster: Tres,
    partitions: Vec<Tres>,
}

/// Zero if there is no whole.
pub(super) fn part(amount: f64, whole: f64) -> f64 {
    if whole > 0.0 { amount / whole } else { 0.0 }
}

impl Scheduler {
    /// Everything but age, for a job that asks `tres` of this partition.
    pub fn class_points(&self, job: &Job, partition: &str, tres: &Tres) -> f64 {
        let terms = self.priority_terms(job, partition, tres).filter(|term| term.factor != PriorityFactor::Age);
        terms.map(|term| term.points()).sum::<f64>() + f64::from(job.request.site_factor) - f64::from(job.request.nice)
    }

    /// As of the last calculation. It never rises as `accrues_since` does.
    pub fn age_points(&self, accrues_since: Option<Timestamp>) -> f64 {
        self.age(accrues_since) * self.priority_policy().weight(&PriorityFactor::Age)
    }

    pub fn priority_factors(&self, job: &Job, partition: &str) -> JobPriority {
        let request = &job.request;
        let mut factors = JobPriority {
            job: job.id,
            partition: partition.into(),
            user: job.owner.user.clone(),
            account: request.account.clone(),
            qos: request.qos.clone(),
            priority: job.base_priority,
            fixed: job.priority_fixed,
            ..JobPriority::default()
        };
        if !job.priority_fixed {
            // Defaults differ between partitions, and the record has those of the first.
            let choice = job.partitions().iter().position(|name| name == partition).filter(|&choice| choice > 0);
            let spec = choice.and_then(|choice| self.class_of(job, choice).spec);
            let tres = spec.as_ref().map_or(&job.needs.tres, |spec| &spec.tres);
            factors.terms = self.priority_terms(job, partition, tres).collect();
            let kept = factors.terms.iter_mut().find(|term| term.factor == PriorityFactor::FairShare);
            if let Some((term, association)) = kept.zip(self.charged_association(job, partition)) {
                term.value = self.fair_share_since(association, job.submitted);
            }
            (factors.site, factors.nice) = (request.site_factor, request.nice);
            factors.priority = (factors.points() as u32).max(1);
        }
        factors
    }

    /// For a job that no longer waits, under `CALCULATE_RUNNING`.
    pub(crate) fn running_priority(&self, job: &Job) -> Option<u32> {
        let goes_on = self.is_multifactor() && self.priority_policy().has(PriorityFlag::CalculateRunning);
        let partition = job.partitions().first().filter(|_| goes_on && job.state == JobState::Running)?;
        Some(self.priority_factors(job, partition).priority)
    }

    /// Keeps a new job's priority in its record, for the history to show until it starts.
    pub(crate) fn note_priority(&self, job: &mut Job) {
        if self.is_multifactor() && !job.priority_fixed && !self.priority_policy().weights.is_empty() {
            let each = job.partitions().iter().map(|partition| self.priority_factors(job, partition).priority);
            job.base_priority = each.max().unwrap_or(1).saturating_add_signed(job.request.nice);
        }
    }

    fn priority_terms<'a>(
        &'a self,
        job: &'a Job,
        partition: &'a str,
        tres: &'a Tres,
    ) -> impl Iterator<Item = PriorityTerm> + 'a {
        let weights = self.priority_policy().weights.iter().filter(|_| self.is_multifactor());
        weights.map(move |(factor, weight)| PriorityTerm {
            factor: factor.clone(),
            value: self.factor(factor, job, partition, tres).unwrap_or(0.0),
            weight: *weight,
        })
    }

    fn factor(&self, factor: &PriorityFactor, job: &Job, partition: &str, tres: &Tres) -> Option<f64> {
        let scales = &self.priorities.scales;
        let scaled = |amount: f64, most: f64, unless: PriorityFlag| {
            if self.priority_policy().has(unless) { amount } else { part(amount, most) }
        };
        let partition_id = || self.layout.partition_id(partition);
        Some(match factor {
            PriorityFactor::Age => self.age(job.accrues_since),
            PriorityFactor::Association => {
                let mut levels = self.book().lineage(self.charged_association(job, partition)?);
                let priority = levels.find_map(|level| level.priority)?;
                scaled(priority.into(), scales.association.into(), PriorityFlag::NoNormalAssoc)
            }
            PriorityFactor::FairShare => self.fair_share(self.charged_association(job, partition)?),
            PriorityFactor::JobSize => self.size(job, partition_id()?, tres),
            PriorityFactor::Partition => {
                let priority = self.layout.partition(partition_id()?).priority_job_factor;
                scaled(priority.into(), scales.partition.into(), PriorityFlag::NoNormalPart)
            }
            PriorityFactor::Qos => {
                scaled(self.charged_qos(job)?.priority.into(), scales.qos.into(), PriorityFlag::NoNormalQos)
            }
            PriorityFactor::Tres(resource) => {
                let whole = scales.partitions.get(partition_id()?)?;
                scaled(tres.of(resource) as f64, whole.of(resource) as f64, PriorityFlag::NoNormalTres)
            }
        })
    }

    fn age(&self, accrues_since: Option<Timestamp>) -> f64 {
        let waited = accrues_since.map_or(0, |since| self.priorities.calculated.since(since).0);
        (waited as f64 / self.priority_policy().max_age.0.max(1) as f64).min(1.0)
    }

    fn size(&self, job: &Job, partition: PartitionId, tres: &Tres) -> f64 {
        let (policy, cluster) = (self.priority_policy(), &self.priorities.scales.cluster);
        let nodes = part(tres.nodes.into(), cluster.nodes.into());
        let cpus = part(tres.cpus.into(), cluster.cpus.into());
        let size = if policy.has(PriorityFlag::SmallRelativeToTime) {
            let limit = demand::time_limit(job.request.time_limit, partition, &self.layout).seconds();
            limit.map_or(0.0, |limit| part(nodes.max(cpus), limit.0 as f64 / 60.0))
        } else {
            (nodes + cpus) / 2.0
        };
        if policy.favor_small { 1.0 - size.min(1.0) } else { size.min(1.0) }
    }

    pub(super) fn measure_scales(&self) -> Scales {
        let (book, config) = (self.book(), self.config());
        Scales {
            association: book.associations.values().filter_map(|each| each.priority).max().unwrap_or(0),
            partition: config.partitions.iter().map(|each| each.priority_job_factor).max().unwrap_or(0),
            qos: book.qos.values().map(|qos| qos.priority).max().unwrap_or(0),
            cluster: self.configured(config.nodes.iter(), config.nodes.len() as u32),
            partitions: self.layout.partition_nodes.iter().map(|nodes| self.offered(nodes)).collect(),
        }
    }
}
