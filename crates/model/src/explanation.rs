//! The answer to "why": what keeps a job waiting or what ended it, when it starts, and what would help.

use serde::{Deserialize, Serialize};

use crate::{JobRef, JobState, Outlook, Reason, Resource, Seconds, Timestamp};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Explanation {
    pub job: JobRef,
    pub name: String,
    pub state: JobState,
    pub outlook: Outlook,
    /// The answer in a sentence or two.
    pub summary: String,
    /// If jobs run as long as their like have.
    pub expected: Option<Timestamp>,
    /// If every job runs to its limit.
    pub planned: Option<Timestamp>,
    /// The decisive one first.
    pub causes: Vec<Cause>,
    /// Those that destroy nothing first.
    pub remedies: Vec<Remedy>,
    pub waited: Vec<Wait>,
    pub notes: Vec<String>,
    /// Other jobs that the same answer stands for.
    pub alike: Vec<JobRef>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum CauseKind {
    #[default]
    Limit,
    Resources,
    Priority,
    Reservation,
    NodeState,
    PartitionState,
    Dependency,
    Hold,
    BeginTime,
    OutOfMemory,
    TimeLimit,
    LaunchFailure,
    NodeFailure,
    Preempted,
    Cancelled,
    Exit,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cause {
    pub kind: CauseKind,
    pub reason: Reason,
    pub resource: Option<Resource>,
    pub limit: Option<u64>,
    pub used: Option<u64>,
    pub requested: Option<u64>,
    /// Those that hold the resource, are ahead, or are depended on, as far as the caller may see them.
    pub jobs: Vec<JobRef>,
    pub nodes: Vec<String>,
    /// A few words.
    pub title: String,
    /// Sentences, one to a line.
    pub text: String,
    /// The first few of `jobs`, described in cells.
    pub rows: Vec<Row>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Row {
    pub cells: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Start {
    Now,
    At(Timestamp),
    /// It takes one obstacle away, and no time can be promised.
    Open,
}

/// A change that was tried on a copy of the state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remedy {
    pub command: String,
    /// The same for a job that is yet to be submitted: `--time=55`.
    pub option: Option<String>,
    pub by_administrator: bool,
    pub start: Start,
    /// What it does, and what it costs.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wait {
    pub reason: Reason,
    pub seconds: Seconds,
}

impl Wait {
    /// Keeps one entry for each reason, in the order in which they first came.
    pub fn add(waits: &mut Vec<Wait>, reason: Reason, seconds: Seconds) {
        match waits.iter_mut().find(|wait| wait.reason == reason) {
            Some(wait) => wait.seconds += seconds,
            None if seconds > Seconds(0) => waits.push(Wait { reason, seconds }),
            None => {}
        }
    }

    pub fn total(waits: &[Wait]) -> Seconds {
        Seconds(waits.iter().map(|wait| wait.seconds.0).sum())
    }
}
