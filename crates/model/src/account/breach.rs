//! A limit that a job would break, with its numbers.

use std::fmt;

use super::{AssociationKey, LimitKind, Measure, Reach};
use crate::{JobId, Origin, Reason, Resource};

/// Where a limit is set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LimitSource {
    /// The number of licences that there are.
    Cluster,
    Qos {
        name: String,
        /// Present where it binds as a partition's QOS.
        partition: Option<String>,
    },
    Association(AssociationKey),
}

/// For a limit on minutes, the amounts are times minutes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Breach {
    pub kind: LimitKind,
    pub source: LimitSource,
    pub resource: Resource,
    pub limit: u64,
    pub used: u64,
    pub requested: u64,
    pub origin: Origin,
    /// The jobs that make up `used`.
    pub jobs: Vec<JobId>,
    /// It rules out only the hardware that is free at the moment.
    pub avoidable: bool,
}

impl LimitSource {
    pub fn reason(&self, kind: LimitKind, resource: &Resource) -> Reason {
        if *self == LimitSource::Cluster { Reason::Licenses } else { kind.reason(resource, self.is_qos()) }
    }

    pub fn is_qos(&self) -> bool {
        matches!(self, LimitSource::Qos { .. })
    }
}

impl Breach {
    pub fn reason(&self) -> Reason {
        self.source.reason(self.kind, &self.resource)
    }

    /// The job would break it even if nothing else ran.
    pub fn is_lasting(&self) -> bool {
        !self.avoidable && (self.requested > self.limit || self.kind.measure() == Measure::JobAtLeast)
    }

    pub fn amount(&self, amount: u64) -> String {
        self.kind.amount(&self.resource, amount)
    }
}

impl LimitKind {
    /// `4 CPUs`, or `240 cpu-minutes`.
    pub fn amount(self, resource: &Resource, amount: u64) -> String {
        match self.measure() {
            Measure::JobMinutes | Measure::MinutesLeft | Measure::Consumed if *resource != Resource::Time => {
                format!("{amount} {resource}-minutes")
            }
            Measure::Priority => format!("priority {amount}"),
            _ => resource.amount(amount),
        }
    }

    /// `QOS gpu gives each user 4 CPUs at a time (MaxTRESPerUser)`.
    pub fn rule(self, source: &LimitSource, resource: &Resource, limit: u64) -> String {
        let amount = self.amount(resource, limit);
        let whom = match (self.reach(), source) {
            (_, LimitSource::Cluster) => return format!("the cluster has {amount} for it"),
            (_, LimitSource::Association(AssociationKey { user: Some(_), .. })) => "you",
            (Reach::Group, _) => "all its jobs together",
            (Reach::Account, _) => "each account",
            (Reach::User, _) => "each user",
        };
        let terms = match self.measure() {
            Measure::Job | Measure::JobMinutes => format!("allows a job at most {amount}"),
            Measure::JobAtLeast => format!("wants a job to take at least {amount}"),
            Measure::JobOnNode => format!("allows a job at most {amount} on each node"),
            Measure::Held if *resource == Resource::Jobs => format!("lets {whom} run {amount} at a time"),
            Measure::Held => format!("gives {whom} {amount} at a time"),
            Measure::MinutesLeft => format!("lets {whom} have {amount} still to run"),
            Measure::Consumed => format!("gives {whom} a budget of {amount}"),
            Measure::Submitted => format!("lets {whom} have {amount} waiting or running"),
            Measure::Accruing => format!("lets {whom} have {amount} gain priority by waiting"),
            Measure::Priority => format!("keeps hardware only for jobs of {amount} or more"),
        };
        format!("{source} {terms} ({self})")
    }
}

impl fmt::Display for LimitSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            LimitSource::Cluster => f.write_str("the cluster"),
            LimitSource::Qos { name, partition: None } => write!(f, "QOS {name}"),
            LimitSource::Qos { name, partition: Some(partition) } => write!(f, "QOS {name} of partition {partition}"),
            LimitSource::Association(AssociationKey { account, user: None, .. }) => write!(f, "account {account}"),
            LimitSource::Association(key) => write!(f, "your membership of account {}", key.account),
        }
    }
}

impl fmt::Display for Breach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.kind.rule(&self.source, &self.resource, self.limit))?;
        if self.used > 0 {
            write!(f, ", with {} taken", self.amount(self.used))?;
        }
        match self.resource {
            Resource::Jobs if self.requested <= 1 => Ok(()),
            Resource::Jobs => write!(f, ", and this is {}", self.amount(self.requested)),
            _ if self.avoidable => write!(f, ", and what is free would give it {}", self.amount(self.requested)),
            _ => write!(f, ", and this job takes {} ({})", self.amount(self.requested), self.origin),
        }
    }
}
