//! Identifiers.

use serde::{Deserialize, Serialize};
use std::fmt;

use crate::TaskSet;

macro_rules! numeric_id {
    ($(#[$doc:meta])* $name:ident($inner:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(pub $inner);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

numeric_id!(JobId(u32));
numeric_id!(Uid(u32));
numeric_id!(Gid(u32));
numeric_id!(
    /// How often a job had been requeued before this run: 0 for its first.
    Attempt(u32)
);
numeric_id!(
    /// Grows each time a controller takes the lead, so that a former leader's writes and orders can be refused.
    Epoch(u64)
);
numeric_id!(
    /// Chosen at random by the client, so that a repeated submission makes no second job.
    SubmitKey(u64)
);
numeric_id!(
    /// A Linux signal number.
    Signal(i32)
);

impl Uid {
    pub const ROOT: Uid = Uid(0);
}

/// One run of a job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RunId {
    pub job: JobId,
    pub attempt: Attempt,
}

/// The SHA-256 of a stored script or environment.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct BlobId(pub [u8; 32]);

/// A job as users name it: `7` (a job, or a whole array), `7_3` or `7_[1-5]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobRef {
    pub id: JobId,
    pub tasks: Option<TaskSet>,
}

impl From<JobId> for JobRef {
    fn from(id: JobId) -> Self {
        JobRef { id, tasks: None }
    }
}

impl fmt::Display for JobRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.tasks {
            None => write!(f, "{}", self.id),
            Some(tasks) if tasks.len() == 1 => write!(f, "{}_{tasks}", self.id),
            Some(tasks) if f.alternate() => write!(f, "{}_[{tasks:#}]", self.id),
            Some(tasks) => write!(f, "{}_[{tasks}]", self.id),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("not a job id")]
pub struct InvalidJobRef;

impl std::str::FromStr for JobRef {
    type Err = InvalidJobRef;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (id, tasks) = text.split_once('_').unwrap_or((text, "*"));
        let id = id.parse().ok().filter(|&id| id > 0).map(JobId).ok_or(InvalidJobRef)?;
        let list = tasks.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(tasks);
        // squeue prints the throttle inside the brackets, and people paste that back.
        let list = list.split_once('%').map_or(list, |(list, _)| list);
        let tasks = (list != "*").then(|| list.parse()).transpose().map_err(|_| InvalidJobRef)?;
        Ok(JobRef { id, tasks })
    }
}

/// Who is asking, as the kernel told the daemon on their host.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Identity {
    pub uid: Uid,
    pub gid: Gid,
    pub user: String,
    pub group: String,
    /// The names of all the user's groups, for access lists.
    pub groups: Vec<String>,
}
