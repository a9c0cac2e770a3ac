//! Nodes, parts of nodes and licences set aside for some users for a time.

use serde::{Deserialize, Serialize};

use crate::{Gres, Seconds, TimeLimit, Timestamp};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reservation {
    pub name: String,
    pub start: Timestamp,
    pub end: Timestamp,
    /// It was given a duration rather than an end, so its end moves with its start.
    pub keeps_length: bool,
    /// In the cluster's order.
    pub nodes: Vec<String>,
    /// Names. If they start with `-`, everyone else is let in.
    pub users: Vec<String>,
    pub groups: Vec<String>,
    pub accounts: Vec<String>,
    pub partition: Option<String>,
    pub features: Option<String>,
    pub comment: Option<String>,
    /// Sorted.
    pub flags: Vec<ReservationFlag>,
    /// One for each node, or none if it has them whole.
    pub parts: Vec<ReservedPart>,
    /// As typed.
    pub licenses: Option<String>,
    /// With `TIME_FLOAT`: how far ahead its start stays.
    pub lead: Seconds,
    /// With `PURGE_COMP`: how long it may go without jobs.
    pub purge_after: Seconds,
    pub max_start_delay: Option<Seconds>,
}

/// What a reservation has of one node.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReservedPart {
    pub node: String,
    pub cores: Vec<u32>,
    pub gres: Vec<Gres>,
}

/// In the order in which they are shown.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display, strum::EnumString,
)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE", ascii_case_insensitive)]
pub enum ReservationFlag {
    Maint,
    Flex,
    Overlap,
    IgnoreJobs,
    Hourly,
    Daily,
    Weekday,
    Weekend,
    Weekly,
    SpecNodes,
    AllNodes,
    AnyNodes,
    Static,
    PartNodes,
    TimeFloat,
    Replace,
    ReplaceDown,
    PurgeComp,
    NoHoldJobsAfterEnd,
    Magnetic,
    UserDelete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ListEdit {
    Set,
    Add,
    Remove,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ReservationChange {
    Start(Timestamp),
    End(Timestamp),
    Duration(TimeLimit),
    /// Minutes more, or fewer.
    DurationBy(i32),
    Nodes {
        edit: ListEdit,
        names: Vec<String>,
    },
    AllNodes,
    NodeCount(u32),
    Users {
        edit: ListEdit,
        names: Vec<String>,
    },
    Groups {
        edit: ListEdit,
        names: Vec<String>,
    },
    Accounts {
        edit: ListEdit,
        names: Vec<String>,
    },
    Flags {
        edit: ListEdit,
        flags: Vec<ReservationFlag>,
    },
    Partition(String),
    Features(String),
    Comment(String),
    CoreCount(u32),
    /// `TRES=` or `TRESPerNode=`. Zero CPUs says nothing about them.
    Tres {
        cpus: u32,
        gres: Vec<Gres>,
        per_node: bool,
    },
    Licenses(String),
    MaxStartDelay(TimeLimit),
    PurgeAfter(TimeLimit),
    /// On to its next occurrence.
    Skip,
}

impl Reservation {
    pub fn has(&self, flag: ReservationFlag) -> bool {
        self.flags.contains(&flag)
    }

    pub fn is_active(&self, now: Timestamp) -> bool {
        (self.start..self.end).contains(&now)
    }
}
