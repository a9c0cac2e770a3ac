//! What users submit, and what their jobs will do.

use sluice_model::config::Config;
use sluice_model::{ResourceRequest, Seconds, TimeLimit, Timestamp};
use std::ops::Range;
use std::sync::Arc;

pub struct Demand {
    /// In order of time.
    pub arrivals: Vec<Arrival>,
    /// Over which the use of the hardware is measured.
    pub period: Range<Timestamp>,
}

/// One call of `sbatch`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Arrival {
    pub at: Timestamp,
    pub user: String,
    pub account: Option<String>,
    pub qos: Option<String>,
    pub partitions: Vec<String>,
    pub name: String,
    pub resources: Arc<ResourceRequest>,
    pub time_limit: Option<TimeLimit>,
    /// It waits for the end of the arrival before it.
    pub follows: bool,
    /// More than one make an array.
    pub tasks: Vec<Fate>,
    /// For how long it waited on the cluster that it was recorded on.
    pub recorded_wait: Option<Seconds>,
}

/// What a job will do once it runs. One that needs more than its limit is killed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fate {
    pub needs: Seconds,
    pub succeeds: bool,
}

impl Demand {
    /// Leaves it to the default partition to take the jobs of those that `config` lacks.
    pub fn keep_to_partitions_of(&mut self, config: &Config) {
        for arrival in &mut self.arrivals {
            arrival.partitions.retain(|name| config.partitions.iter().any(|partition| partition.name == *name));
        }
    }
}
