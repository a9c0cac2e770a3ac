//! What a job waits for: `afterok:1:2,singleton`.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

use crate::{JobId, Timestamp};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum DependencyKind {
    After,
    AfterAny,
    AfterOk,
    AfterNotOk,
    AfterCorr,
    AfterBurstBuffer,
    Singleton,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum DependencyStatus {
    #[default]
    Unfulfilled,
    Failed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Condition {
    pub kind: DependencyKind,
    /// Absent for `singleton`.
    pub job: Option<JobId>,
    pub task: Option<u32>,
    /// Set by the scheduler where `job` names a whole array: shown as `7_*`.
    pub whole_array: bool,
    /// The `+10` of `after:7+10`.
    pub delay_minutes: u32,
    /// When that delay is over, once the job has started.
    pub due: Option<Timestamp>,
    pub status: DependencyStatus,
}

/// The conditions that are not met yet. None are left once the job is free to go.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dependency {
    pub conditions: Vec<Condition>,
    /// One condition is enough (`?`), rather than all (`,`).
    pub any: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("not a dependency such as afterok:7")]
pub struct InvalidDependency;

impl Dependency {
    pub fn is_met(&self) -> bool {
        self.conditions.is_empty()
    }

    pub fn has_failed(&self) -> bool {
        let failed = self.conditions.iter().filter(|condition| condition.status == DependencyStatus::Failed).count();
        failed > 0 && (!self.any || failed == self.conditions.len())
    }
}

impl Condition {
    pub fn new(kind: DependencyKind) -> Self {
        Condition {
            kind,
            job: None,
            task: None,
            whole_array: false,
            delay_minutes: 0,
            due: None,
            status: Default::default(),
        }
    }

    fn on(kind: DependencyKind, target: &str) -> Option<Self> {
        // What squeue prints may be given back: `7(unfulfilled)`.
        let target = target.split_once('(').map_or(target, |(target, _)| target);
        let (target, delay) = target.split_once('+').unwrap_or((target, "0"));
        let (job, task) = target.split_once('_').unwrap_or((target, "*"));
        Some(Condition {
            job: Some(JobId(job.parse().ok().filter(|&id| id > 0)?)),
            task: (task != "*").then(|| task.parse()).transpose().ok()?,
            delay_minutes: delay.parse().ok()?,
            ..Condition::new(kind)
        })
    }
}

impl FromStr for Dependency {
    type Err = InvalidDependency;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        let mut dependency = Dependency { conditions: Vec::new(), any: text.contains('?') };
        if text.is_empty() || text == "0" {
            return Ok(dependency);
        }
        if dependency.any && text.contains(',') {
            return Err(InvalidDependency);
        }
        // A bare id is `afterany`, or continues the kind before it.
        let mut kind = DependencyKind::AfterAny;
        for term in text.split([',', '?']).map(str::trim) {
            let mut words = term.split(':').peekable();
            if let Some(name) = words.next_if(|word| !word.starts_with(|c: char| c.is_ascii_digit())) {
                kind = name.trim_end_matches("(unfulfilled)").parse().map_err(|_| InvalidDependency)?;
            }
            match (kind, words.peek()) {
                (DependencyKind::Singleton, None) => dependency.conditions.push(Condition::new(kind)),
                (DependencyKind::Singleton, Some(_)) | (_, None) => return Err(InvalidDependency),
                (_, Some(_)) => {
                    for target in words {
                        dependency.conditions.push(Condition::on(kind, target).ok_or(InvalidDependency)?);
                    }
                }
            }
        }
        Ok(dependency)
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.kind)?;
        match (self.job, self.task) {
            (Some(job), Some(task)) => write!(f, ":{job}_{task}")?,
            (Some(job), None) if self.whole_array => write!(f, ":{job}_*")?,
            (Some(job), None) => write!(f, ":{job}")?,
            (None, _) => {}
        }
        if self.delay_minutes > 0 {
            write!(f, "+{}", self.delay_minutes)?;
        }
        write!(f, "({})", self.status)
    }
}

impl fmt::Display for Dependency {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.conditions.iter().format(if self.any { "?" } else { "," }).fmt(f)
    }
}
