//! A job as it is submitted.

use bstr::BString;
use serde::{Deserialize, Serialize};
use std::sync::Arc;

use crate::{
    ArrayRequest, Dependency, Gid, Gres, JobId, ResourceRequest, Signal, SubmitKey, TimeLimit, Timestamp, Uid,
};

pub const MAX_SCRIPT_BYTES: usize = 4 << 20;
pub const MAX_ENVIRONMENT_BYTES: usize = 4 << 20;
/// For the script's arguments together, and for the command line that is kept of a submission.
pub const MAX_ARGUMENT_BYTES: usize = 1 << 20;
/// For a name, a comment, a path or any other single piece of text.
pub const MAX_TEXT_BYTES: usize = 4096;
/// For the nodes that a job asks for and excludes. With the limits above, a launch fits into one message.
pub const MAX_HOST_LIST_BYTES: usize = 2 << 20;
/// For its other lists together.
pub const MAX_LIST_BYTES: usize = 64 << 10;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Submission {
    pub key: SubmitKey,
    pub request: JobRequest,
    pub array: Option<ArrayRequest>,
    pub dependency: Dependency,
    pub begin: Option<Timestamp>,
    pub hold: bool,
    /// `--priority`, for administrators.
    pub priority: Option<u32>,
    /// `--uid` and `--gid`, for root.
    pub as_user: Option<Uid>,
    pub as_group: Option<Gid>,
    pub script: BString,
    /// `NAME=value` entries, each ended by a NUL.
    pub environment: BString,
    /// Only say when and where it would start.
    pub test_only: bool,
    /// With `test_only`: answer with an explanation, and use up no job id.
    pub explain: bool,
    /// Refuse it unless it starts at once.
    pub immediate: bool,
    /// A person reads the answer, so warnings and advice are worth working out.
    pub with_notes: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Submitted {
    pub job: JobId,
    pub cluster: String,
    /// The answer to `test_only`.
    pub trial: Option<Trial>,
    pub explanation: Option<Box<crate::Explanation>>,
    /// What the site's rules tell the user.
    pub messages: Vec<String>,
    /// The answer to `with_notes`.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Trial {
    pub start: Timestamp,
    pub cpus: u32,
    pub nodes: Vec<String>,
    pub partition: String,
    pub preempts: Vec<JobId>,
}

/// What the tasks of an array share, and what a job keeps when it is requeued.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct JobRequest {
    pub name: String,
    /// Empty at submission for the default partition.
    pub partitions: Vec<String>,
    pub resources: Arc<ResourceRequest>,
    pub time_limit: Option<TimeLimit>,
    pub time_min: Option<TimeLimit>,
    pub deadline: Option<Timestamp>,
    pub nice: i32,
    pub reservation: Option<String>,
    pub account: Option<String>,
    pub qos: Option<String>,
    pub wckey: Option<String>,
    pub comment: Option<String>,
    pub admin_comment: Option<String>,
    pub extra: Option<String>,
    /// `JobRequeue` decides where the user did not.
    pub requeue: Option<bool>,
    pub kill_on_invalid_dependency: Option<bool>,
    /// The job goes on when a node other than its first fails.
    pub no_kill: bool,
    pub warning: Option<EndWarning>,
    pub mail: Vec<MailEvent>,
    pub mail_user: Option<String>,
    pub launch: LaunchRequest,
    /// Where each setting came from, for explanations. One that is absent is a default.
    pub origins: Arc<Vec<SettingOrigin>>,
    /// Lists of generic resources as they were typed, where that is not how they would be written: `gres/gpu`.
    pub gres_spellings: Vec<String>,
    pub kind: JobKind,
    /// `--licenses`, as it was typed.
    pub licenses: Option<String>,
    /// Added to its priority.
    pub site_factor: i32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum JobKind {
    #[default]
    Batch,
    /// No script: it lasts while `srun` or `salloc` holds its lease.
    Attended,
    /// `salloc --no-shell`: it lasts until it is cancelled or its time is up.
    Detached,
}

/// How the script is to be run.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct LaunchRequest {
    /// The script's path, if it came from a file.
    pub command: Option<BString>,
    pub arguments: Vec<BString>,
    pub work_dir: BString,
    /// File name patterns as typed; relative ones start from `work_dir`.
    pub stdin: Option<BString>,
    pub stdout: Option<BString>,
    pub stderr: Option<BString>,
    /// `JobFileAppend` decides where the user did not.
    pub append: Option<bool>,
    pub umask: u32,
    /// The submitter's soft limits.
    pub limits: Arc<Vec<ProcessLimit>>,
    /// The names that `--propagate` gave, in capitals; `PropagateResourceLimits` decides if there are none.
    pub propagate: Vec<String>,
    /// Start from the user's login environment on the node.
    pub login_environment: bool,
    pub submit_host: String,
    pub submit_session: u32,
    pub submit_line: BString,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ProcessLimit {
    /// `NOFILE`, `STACK` and so on.
    pub name: String,
    /// Absent for unlimited.
    pub value: Option<u64>,
}

/// `--signal`: sent some time before the time limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EndWarning {
    pub signal: Signal,
    pub lead_seconds: u32,
    /// To the script itself rather than to the steps.
    pub batch: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum MailEvent {
    InvalidDependency,
    Begin,
    End,
    Fail,
    Requeue,
    StageOut,
    TimeLimit,
    TimeLimit90,
    TimeLimit80,
    TimeLimit50,
    /// One mail for each task rather than for the array.
    ArrayTasks,
    /// It cannot be asked for by name, and comes with `ALL`.
    LongWait,
}

impl MailEvent {
    /// What `--mail-type=ALL` stands for.
    pub const ALL: [MailEvent; 6] =
        [Self::InvalidDependency, Self::Begin, Self::End, Self::Fail, Self::Requeue, Self::StageOut];
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Setting {
    Partition,
    Time,
    Memory,
    Cpus,
    Tasks,
    Nodes,
    Gres,
    Constraint,
    NodeList,
    Sharing,
    Reservation,
    Account,
    Qos,
    Begin,
    Dependency,
    Hold,
    Array,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Origin {
    CommandLine,
    ScriptLine(u32),
    /// The name of an environment variable.
    Variable(String),
    /// `scontrol update` by this user.
    Update(Uid),
    /// The key of the partition's line in `slurm.conf`.
    PartitionDefault(String),
    /// The key in `slurm.conf`.
    ClusterDefault(String),
    BuiltIn,
    /// The user's default account, or that association's default QOS.
    Membership,
    /// A time limit that is the most which this limit allows: `MaxWall of account physics`.
    Limit(String),
    /// One of `JobSubmitPlugins`.
    SiteRule,
    /// Read from Slurm, which does not keep where a value came from.
    Slurm,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SettingOrigin {
    pub setting: Setting,
    pub origin: Origin,
}

impl JobRequest {
    /// One of this request's lists of generic resources as Slurm shows it, which is as it was typed.
    pub fn write_gres(&self, list: &[Gres]) -> Option<String> {
        let means_list = |typed: &&String| {
            typed.split(',').map(|entry| entry.trim().parse().ok()).eq(list.iter().cloned().map(Some))
        };
        let typed = self.gres_spellings.iter().find(means_list).cloned();
        (!list.is_empty()).then(|| typed.unwrap_or_else(|| crate::text::gres::write_prefixed(list)))
    }

    pub fn origin(&self, setting: Setting) -> Option<&Origin> {
        self.origins.iter().find(|entry| entry.setting == setting).map(|entry| &entry.origin)
    }

    pub fn set_origin(&mut self, setting: Setting, origin: Origin) {
        let origins = Arc::make_mut(&mut self.origins);
        origins.retain(|entry| entry.setting != setting);
        origins.push(SettingOrigin { setting, origin });
    }
}
