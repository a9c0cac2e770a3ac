//! The weights and flags of multifactor priority, and how past use fades.

use itertools::Itertools;

use super::value::{self, Parsed};
use super::{Config, PartitionConfig};
use crate::text::date::Period;
use crate::{PriorityFactor, Resource, Seconds};

const WEEK: Seconds = Seconds(7 * 24 * 3600);

#[derive(Clone, Debug, PartialEq)]
pub struct PriorityPolicy {
    /// None is zero. In the order in which they are added up.
    pub weights: Vec<(PriorityFactor, f64)>,
    pub flags: Vec<PriorityFlag>,
    pub favor_small: bool,
    pub max_age: Seconds,
    pub calc_period: Seconds,
    /// Zero for no decay.
    pub half_life: Seconds,
    pub reset: UsageReset,
    pub dampening: u32,
}

/// In the order in which `scontrol show config` lists them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum PriorityFlag {
    AccrueAlways,
    SmallRelativeToTime,
    CalculateRunning,
    DepthOblivious,
    NoFairTree,
    IncrOnly,
    MaxTres,
    NoNormalAssoc,
    NoNormalPart,
    NoNormalQos,
    NoNormalTres,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UsageReset {
    Never,
    /// Whenever `slurm.conf` is read.
    Now,
    Every(Period),
}

impl Default for PriorityPolicy {
    fn default() -> Self {
        PriorityPolicy {
            weights: Vec::new(),
            flags: Vec::new(),
            favor_small: false,
            max_age: WEEK,
            calc_period: Seconds(300),
            half_life: WEEK,
            reset: UsageReset::Never,
            dampening: 1,
        }
    }
}

impl PriorityPolicy {
    pub(super) const UNNORMALISED: [PriorityFlag; 4] = [
        PriorityFlag::NoNormalAssoc,
        PriorityFlag::NoNormalPart,
        PriorityFlag::NoNormalQos,
        PriorityFlag::NoNormalTres,
    ];

    pub fn has(&self, flag: PriorityFlag) -> bool {
        self.flags.contains(&flag)
    }

    pub fn weight(&self, factor: &PriorityFactor) -> f64 {
        self.weights.iter().find(|(weighted, _)| weighted == factor).map_or(0.0, |(_, weight)| *weight)
    }

    pub(super) fn set_weight(&mut self, factor: PriorityFactor, weight: f64) {
        self.weights.retain(|(other, _)| *other != factor);
        self.weights.extend((weight != 0.0).then_some((factor, weight)));
        self.weights.sort_by(|(left, _), (right, _)| left.cmp(right));
    }

    pub(super) fn shown_flags(&self) -> String {
        let all = Self::UNNORMALISED.iter().all(|flag| self.has(*flag));
        let single = self.flags.iter().filter(|flag| !all || !Self::UNNORMALISED.contains(flag)).sorted().dedup();
        single.map(PriorityFlag::to_string).chain(all.then(|| "NO_NORMAL_ALL".into())).join(",")
    }
}

/// `CPU=1.0,Mem=0.25G,GRES/gpu=2`, as the weight of one CPU, MiB or device. Billing itself has no weight.
pub fn resource_weights(text: &str) -> Parsed<Vec<(Resource, f64)>> {
    let mut weights: Vec<(Resource, f64)> = Vec::new();
    for item in value::items(text) {
        let (name, amount) = item.split_once('=').ok_or_else(|| format!("expected RESOURCE=WEIGHT, not {item:?}"))?;
        let resource: Resource = value::explained(name.trim().parse())?;
        let weight = weight_of_one(&resource, amount.trim());
        let weight = weight.ok_or_else(|| format!("expected a number, or one with K, M, G, T or P, not {amount:?}"))?;
        weights.retain(|(other, _)| *other != resource);
        weights.extend((resource != Resource::Billing).then_some((resource, weight)));
    }
    Ok(weights)
}

impl Config {
    /// Says which of these resources can never be counted, if any.
    pub(super) fn uncounted<'a>(&self, mut weighted: impl Iterator<Item = &'a Resource>) -> Option<String> {
        let is_untracked = |resource: &&Resource| match resource {
            Resource::Gres { name, kind } => !self.tracked_gres.iter().any(|it| (&it.name, &it.kind) == (name, kind)),
            Resource::License(name) => !self.tracked_licenses.contains(name),
            _ => false,
        };
        Some(format!(
            "the weight of {} has no effect: it is not in AccountingStorageTRES",
            weighted.find(is_untracked)?
        ))
    }

    pub(super) fn uncounted_in(&self, partition: &PartitionConfig) -> Option<String> {
        self.uncounted(resource_weights(&partition.billing_weights).ok()?.iter().map(|(resource, _)| resource))
    }
}

fn weight_of_one(resource: &Resource, text: &str) -> Option<f64> {
    let suffix = text.chars().last().and_then(|last| "KMGTP".find(last.to_ascii_uppercase()));
    let base = if *resource == Resource::Memory { 2 } else { 0 };
    let (number, power) = suffix.map_or((text, 0), |index| (&text[..text.len() - 1], index as i32 + 1 - base));
    let number: f64 = number.parse().ok().filter(|number: &f64| number.abs() <= u32::MAX.into())?;
    Some(number / 1024f64.powi(power))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn a_suffix_says_how_much_the_weight_is_for() {
        let expected = [(Resource::Cpu, -1.5), (Resource::Memory, 0.25 / 1024.0), (Resource::Node, 2.0)];
        assert_eq!(resource_weights("CPU=-1.5, mem=.25g,billing=9,Node=2048K").unwrap(), expected);
        for wrong in ["cpu", "cpu=", "cpu=nan", "cpu=inf", "cpu=1GB", "gpu=1", "cpu=1e99"] {
            assert!(resource_weights(wrong).is_err(), "{wrong}");
        }
    }

    #[test]
    fn a_weight_on_what_is_not_tracked_is_a_warning() {
        let text = "AccountingStorageTRES=gres/gpu\nPriorityWeightTRES=gres/gpu=1,license/x=1\nNodeName=n\n\
                    PartitionName=p Nodes=n TRESBillingWeights=gres/gpu:t4=2";
        let warnings = Config::from_text(text).unwrap().warnings().iter().map(ToString::to_string).collect_vec();
        assert!(warnings[0].starts_with("slurm.conf:2") && warnings[0].contains("of license/x has"), "{warnings:?}");
        assert!(warnings[1].starts_with("slurm.conf:4") && warnings[1].contains("of gres/gpu:t4 has"), "{warnings:?}");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn every_weight_is_finite(text in "((cpu|mem|gres/é|)=?[-0-9.eé]{0,6}[kGP]?,?){0,3}") {
            prop_assert!(resource_weights(&text).iter().flatten().all(|(_, weight)| weight.is_finite()));
        }
    }
}
