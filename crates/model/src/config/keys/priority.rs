//! The values of the keys of multifactor priority.

use super::cluster::Draft;
use super::{Key, always, honoured};
use crate::config::value::{self, Parsed, number};
use crate::config::{PriorityFlag, PriorityPolicy, UsageReset, resource_weights};
use crate::text::date::Period;
use crate::text::duration;
use crate::{PriorityFactor, Seconds};

pub static FLAGS: &[Key<Draft>] = &[
    honoured!("ACCRUE_ALWAYS", |d, _| raise(d, &[PriorityFlag::AccrueAlways])),
    honoured!("CALCULATE_RUNNING", |d, _| raise(d, &[PriorityFlag::CalculateRunning])),
    honoured!("DEPTH_OBLIVIOUS", |d, _| raise(d, &[PriorityFlag::DepthOblivious, PriorityFlag::NoFairTree])),
    honoured!("NO_FAIR_TREE", |d, _| raise(d, &[PriorityFlag::NoFairTree])),
    honoured!("INCR_ONLY", |d, _| raise(d, &[PriorityFlag::IncrOnly])),
    honoured!("MAX_TRES", |d, _| raise(d, &[PriorityFlag::MaxTres])),
    honoured!("NO_NORMAL_ALL", |d, _| raise(d, &PriorityPolicy::UNNORMALISED)),
    honoured!("NO_NORMAL_ASSOC", |d, _| raise(d, &[PriorityFlag::NoNormalAssoc])),
    honoured!("NO_NORMAL_PART", |d, _| raise(d, &[PriorityFlag::NoNormalPart])),
    honoured!("NO_NORMAL_QOS", |d, _| raise(d, &[PriorityFlag::NoNormalQos])),
    honoured!("NO_NORMAL_TRES", |d, _| raise(d, &[PriorityFlag::NoNormalTres])),
    honoured!("SMALL_RELATIVE_TO_TIME", |d, _| raise(d, &[PriorityFlag::SmallRelativeToTime])),
    always("FAIR_TREE"),
];

pub const RESETS: &[(&str, UsageReset)] = &[
    ("NONE", UsageReset::Never),
    ("NOW", UsageReset::Now),
    ("DAILY", UsageReset::Every(Period::Day)),
    ("WEEKLY", UsageReset::Every(Period::Week)),
    ("MONTHLY", UsageReset::Every(Period::Month)),
    ("QUARTERLY", UsageReset::Every(Period::Quarter)),
    ("YEARLY", UsageReset::Every(Period::Year)),
];

fn raise(draft: &mut Draft, flags: &[PriorityFlag]) {
    draft.config.priority.flags.extend(flags);
}

pub fn weigh(draft: &mut Draft, factor: PriorityFactor, text: &str) -> Parsed<()> {
    number::<u32>(text).map(|weight| draft.config.priority.set_weight(factor, weight.into()))
}

pub fn weigh_resources(draft: &mut Draft, text: &str) -> Parsed<()> {
    let policy = &mut draft.config.priority;
    policy.weights.retain(|(factor, _)| !matches!(factor, PriorityFactor::Tres(_)));
    for (resource, weight) in resource_weights(if text == "0" { "" } else { text })? {
        policy.set_weight(PriorityFactor::Tres(resource), weight);
    }
    Ok(())
}

/// Rounded up to minutes.
pub fn length(text: &str) -> Parsed<Seconds> {
    Ok(Seconds(value::explained(duration::parse_seconds(text))?.0.div_ceil(60)).times(60u64))
}

pub fn period(text: &str) -> Parsed<Seconds> {
    Some(length(text)?).filter(|period| period.0 > 0).ok_or_else(|| "expected a minute or more".into())
}
