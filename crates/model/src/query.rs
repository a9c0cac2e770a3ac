//! Questions to the controller, and its answers.

use bstr::BString;
use std::sync::Arc;

use crate::{
    Access, AccountRecords, ClusterView, HistoryFilter, Job, JobId, JobRef, JobState, JobView, KeyValue, Lease, Step,
    StepId, Timestamp, Uid,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Query {
    /// The queue, by ascending job id. Refused if `filter.jobs` is one job that is not known.
    Jobs {
        filter: JobFilter,
        with_records: bool,
        /// The caller reads `JobTable` as well as `Jobs`. An older daemon passes over this.
        reads_tables: bool,
    },
    History(HistoryFilter),
    /// What the caller could have now.
    Vacancies,
    Entitlements,
    /// About a job or an array, or else about all of the caller's. Remedies cost the most.
    Why {
        job: Option<JobRef>,
        with_remedies: bool,
    },
    /// What the history of the record with this id suggests asking for.
    Sizing(JobId),
    Cluster,
    Overview(crate::OverviewScope),
    /// The settings in force, as `scontrol show config` lists them.
    Settings,
    /// The factors of waiting jobs. Only the ids, users and partitions of the filter count.
    Priorities(JobFilter),
    /// Every association, from the root down.
    Shares,
    Script(JobId),
    Environment(JobId),
    Ping,
    /// The steps that run in these jobs.
    Steps(JobFilter),
    /// An answer now, at each change to the job or step, and twice a minute, until it is over. For the
    /// job's owner, `keep` renews the lease for as long as the call is open.
    Watch {
        lease: Lease,
        keep: bool,
    },
    /// For the owner, and without a step for root too: the way to the nodes of a job that runs, or of one of its steps.
    Access {
        job: JobId,
        step: Option<StepId>,
    },
    Accounts,
}

/// Lists of jobs come as any number of answers, one after the other.
#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    Jobs {
        jobs: Vec<JobView>,
    },
    JobTable(crate::JobTable),
    History {
        jobs: Vec<Job>,
    },
    Vacancies {
        vacancies: Vec<crate::Vacancy>,
    },
    Entitlements(crate::Entitlements),
    Explanations {
        explanations: Vec<crate::Explanation>,
    },
    Sizing(crate::Sizing),
    Cluster(ClusterView),
    Overview(crate::Overview),
    Priorities {
        jobs: Vec<crate::JobPriority>,
    },
    Shares {
        associations: Vec<crate::ShareView>,
    },
    Settings {
        settings: Vec<KeyValue>,
        started: Timestamp,
    },
    Text(BString),
    Pong {
        cluster: String,
        host: String,
        /// The other hosts whose controllers are up.
        standing_by: Vec<String>,
    },
    Steps {
        steps: Vec<Arc<Step>>,
    },
    /// `step` is absent once it is over.
    Standing {
        job: Arc<Job>,
        step: Option<Arc<Step>>,
    },
    Access(Access),
    Accounts {
        version: u64,
        records: AccountRecords,
    },
}

/// A job matches if it matches one entry of every list that is not empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct JobFilter {
    /// An id names the job with that id, and every task of the array with that id.
    pub jobs: Vec<JobRef>,
    pub users: Vec<Uid>,
    /// The record's own state or the one shown. If empty: every job that is still live.
    pub states: Vec<JobState>,
    pub partitions: Vec<String>,
    pub names: Vec<String>,
    pub accounts: Vec<String>,
    pub qos: Vec<String>,
    pub wckeys: Vec<String>,
    pub reservations: Vec<String>,
    pub nodes: Vec<String>,
    /// Leave out jobs in partitions that are hidden from the caller.
    pub visible_only: bool,
    pub licenses: Vec<String>,
}
