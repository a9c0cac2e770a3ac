//! The fields of `sprio`.

use itertools::Itertools;
use sluice_model::PriorityFactor::{self, Age, Association, FairShare, JobSize, Partition, Qos, Tres};
use sluice_model::{JobPriority, KeyValue, PriorityTerm};

use crate::failure::Message;
use crate::listing::{Field, Subject, Value};

const RESOURCE_WEIGHTS: &str = "PriorityWeightTRES";

/// The letter of each weighted field, and the setting that holds its weight.
pub const WEIGHTED: [(char, &str); 7] = [
    ('A', weight_key(&Age)),
    ('B', weight_key(&Association)),
    ('F', weight_key(&FairShare)),
    ('J', weight_key(&JobSize)),
    ('P', weight_key(&Partition)),
    ('Q', weight_key(&Qos)),
    ('T', RESOURCE_WEIGHTS),
];

const fn weight_key(factor: &PriorityFactor) -> &'static str {
    match factor {
        Age => "PriorityWeightAge",
        Association => "PriorityWeightAssoc",
        FairShare => "PriorityWeightFairShare",
        JobSize => "PriorityWeightJobSize",
        Partition => "PriorityWeightPartition",
        Qos => "PriorityWeightQOS",
        Tres(_) => RESOURCE_WEIGHTS,
    }
}

/// The cluster's settings.
pub struct Weights(pub Vec<KeyValue>);

impl Weights {
    pub fn setting(&self, key: &str) -> Option<&str> {
        self.0.iter().find(|setting| setting.key == key && setting.value != "(null)").map(|setting| &*setting.value)
    }

    pub fn counts(&self, key: &str) -> bool {
        self.setting(key).is_some_and(|weight| weight != "0")
    }
}

pub enum Row<'a> {
    Job(&'a JobPriority),
    Weights(&'a Weights),
}

impl<'a> Row<'a> {
    /// In the line of weights, `otherwise`.
    fn of_job<T: Into<Value<'a>>>(&self, otherwise: &'a str, value: impl Fn(&'a JobPriority) -> T) -> Value<'a> {
        match self {
            Row::Job(job) => value(job).into(),
            Row::Weights(_) => otherwise.into(),
        }
    }

    fn weight(&self, key: &str) -> &'a str {
        if let Row::Weights(weights) = self { weights.setting(key).unwrap_or_default() } else { "" }
    }

    fn normalised(&self, factor: PriorityFactor) -> Value<'a> {
        self.of_job(self.weight(weight_key(&factor)), |job| match job.fixed {
            true => "0".into(),
            false => format!("{:.7}", term(job, &factor).map_or(0.0, |term| term.value)),
        })
    }

    fn weighted(&self, factor: PriorityFactor) -> Value<'a> {
        let points = |job| term(job, &factor).map_or(0.0, PriorityTerm::points);
        self.of_job(self.weight(weight_key(&factor)), |job| format!("{:.0}", points(job)))
    }

    fn resources(&self, otherwise: &'a str, figure: fn(&PriorityTerm) -> String) -> Value<'a> {
        let entry = |term: &PriorityTerm| match &term.factor {
            Tres(resource) if term.value != 0.0 => Some(format!("{resource}={}", figure(term))),
            _ => None,
        };
        self.of_job(otherwise, |job| job.terms.iter().filter_map(entry).join(","))
    }

    /// For sorting: the points of the factors that one setting weighs, in millionths.
    fn rank(&self, key: &str) -> Value<'a> {
        self.of_job("", |job| {
            let terms = job.terms.iter().filter(|term| weight_key(&term.factor) == key);
            Value::Number((terms.map(PriorityTerm::points).sum::<f64>() * 1e6) as i64)
        })
    }
}

fn term<'a>(job: &'a JobPriority, factor: &PriorityFactor) -> Option<&'a PriorityTerm> {
    job.terms.iter().find(|term| term.factor == *factor)
}

fn normalised_priority(job: &JobPriority) -> String {
    let highest = f64::from(u32::MAX);
    format!("{:.14}", if job.fixed { job.priority.into() } else { job.points().clamp(1.0, highest) / highest })
}

pub struct Factors;

impl Subject for Factors {
    type Row<'a> = Row<'a>;
    type Tag = ();

    const FIELDS: &'static [Field<Self>] = FIELDS;
    const ALL: &'static str = "%i|%r|%u|%o|%n|%Y|%y|%S|%a|%A|%b|%B|%f|%F|%j|%J|%p|%P|%q|%Q|%N|%t|%T|%c";
    const PRINTS_UNKNOWN: bool = false;

    fn unknown_letter(letter: char) -> Message {
        Self::unknown_name(&letter.to_string())
    }

    fn unknown_name(name: &str) -> Message {
        Message::Error(format!("Invalid job format specification: {name}"))
    }
}

type F = Field<Factors>;

/// `sprio` has no `-O`, so a field has no name.
const fn field(letter: char, header: &'static str, value: for<'r, 'a> fn(&'r Row<'a>) -> Value<'r>) -> F {
    F::new((), "", header, value).letter(letter).sortable()
}

#[rustfmt::skip]
const FIELDS: &[F] = &[
    field('i', "JOBID", |row| row.of_job("Weights", |job| job.job.0)),
    field('r', "PARTITION", |row| row.of_job("", |job| &job.partition)),
    field('u', "USER", |row| row.of_job("", |job| &job.user)),
    field('o', "ACCOUNT", |row| row.of_job("", |job| Value::or_null(job.account.as_ref()))),
    field('n', "QOSNAME", |row| row.of_job("", |job| Value::or_null(job.qos.as_ref()))),
    field('c', "CLUSTER", |row| row.of_job("", |_| Value::Null)),
    field('Y', "PRIORITY", |row| row.of_job("", |job| job.priority)),
    field('y', "PRIORITY", |row| row.of_job("", normalised_priority)).sorted_by(|row| row.of_job("", |job| job.priority)),
    field('S', "SITE", |row| row.of_job("1", |job| job.site)),
    field('N', "NICE", |row| row.of_job("", |job| job.nice)),
    field('a', "AGE", |row| row.normalised(Age)),
    field('A', "AGE", |row| row.weighted(Age)).sorted_by(|row| row.rank(weight_key(&Age))),
    field('b', "ASSOC", |row| row.normalised(Association)).sorted_by(|row| row.rank(weight_key(&Association))),
    field('B', "ASSOC", |row| row.weighted(Association)).sorted_by(|row| row.rank(weight_key(&Association))),
    field('f', "FAIRSHARE", |row| row.normalised(FairShare)),
    field('F', "FAIRSHARE", |row| row.weighted(FairShare)).sorted_by(|row| row.rank(weight_key(&FairShare))),
    field('j', "JOBSIZE", |row| row.normalised(JobSize)),
    field('J', "JOBSIZE", |row| row.weighted(JobSize)).sorted_by(|row| row.rank(weight_key(&JobSize))),
    field('p', "PARTITION", |row| row.normalised(Partition)).sorted_by(|row| row.rank(weight_key(&Partition))),
    field('P', "PARTITION", |row| row.weighted(Partition)).sorted_by(|row| row.rank(weight_key(&Partition))),
    field('q', "QOS", |row| row.normalised(Qos)).sorted_by(|row| row.rank(weight_key(&Qos))),
    field('Q', "QOS", |row| row.weighted(Qos)).sorted_by(|row| row.rank(weight_key(&Qos))),
    field('t', "TRES", |row| row.resources("", |term| format!("{:.2}", term.value)))
        .sorted_by(|row| row.rank(RESOURCE_WEIGHTS)),
    field('T', "TRES", |row| row.resources(row.weight(RESOURCE_WEIGHTS), |term| format!("{:.0}", term.points())))
        .sorted_by(|row| row.rank(RESOURCE_WEIGHTS)),
];
