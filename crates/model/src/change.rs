//! Every change that a user can ask for, other than a submission.

use bstr::BString;

use crate::{
    AccountEdit, Dependency, Exit, Gres, JobFilter, JobId, JobRef, MailEvent, Memory, Mib, NodeRange, Refusal,
    ReservationChange, Sharing, Signal, StepId, StepRef, StepRequest, TimeLimit, Timestamp,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// Acts on each job in `filter.jobs`, or on every live job that matches if that is empty.
    Jobs {
        filter: Box<JobFilter>,
        action: JobAction,
    },
    Nodes {
        names: Vec<String>,
        changes: Vec<NodeChange>,
    },
    CreatePartition {
        name: String,
        settings: Vec<KeyValue>,
    },
    UpdatePartition {
        name: String,
        settings: Vec<KeyValue>,
    },
    DeletePartition(String),
    CreateReservation {
        name: Option<String>,
        changes: Vec<ReservationChange>,
    },
    UpdateReservation {
        name: String,
        changes: Vec<ReservationChange>,
    },
    DeleteReservation(String),
    /// `RawUsage=N`.
    SetUsage {
        consumers: Vec<crate::Consumer>,
        seconds: u64,
    },
    /// `FairShareDampeningFactor`, until `slurm.conf` is read again.
    Dampening(u32),
    Reconfigure,
    /// Does as much as it can in a short time, and is to be sent again until it purges nothing.
    PurgeHistory {
        ended_before: Timestamp,
        steps_only: bool,
    },
    Shutdown {
        nodes_too: bool,
    },
    /// Refused as `NodesBusy` while the job's other steps hold what it needs.
    CreateStep(Box<StepRequest>),
    /// Without a signal the step is cancelled.
    SignalStep {
        job: JobRef,
        step: StepId,
        signal: Option<Signal>,
    },
    /// The command that held a job without a script is over.
    Finish {
        job: JobId,
        exit: Exit,
        out_of_memory: bool,
    },
    /// All or none. Refused as `Outdated` unless `version` is that of the records in force.
    Accounts {
        version: u64,
        edits: Vec<AccountEdit>,
    },
}

/// A key of `slurm.conf` and its value. A key that ends in `+` or `-` adds to a list or takes from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KeyValue {
    pub key: String,
    pub value: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Changed {
    /// The jobs that were acted on.
    pub jobs: Vec<JobRef>,
    /// The jobs that were not. The others were changed all the same.
    pub failures: Vec<JobFailure>,
    /// The name of a new reservation.
    pub name: Option<String>,
    /// The step that was created.
    pub step: Option<StepRef>,
    /// What the site's rules tell the user.
    pub messages: Vec<String>,
    /// How many jobs or steps left the history.
    pub purged: u64,
    /// The job that was given back has no step whose end is yet to be recorded.
    pub steps_are_over: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobFailure {
    pub job: JobRef,
    pub refusal: Refusal,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum JobAction {
    Cancel,
    Signal {
        signal: Signal,
        scope: SignalScope,
    },
    /// An administrator's hold on another's job is theirs to lift, unless `owner_may_release`.
    Hold {
        owner_may_release: bool,
    },
    Release,
    Requeue {
        hold: bool,
        special_exit: bool,
        only_incomplete: bool,
    },
    Suspend,
    Resume,
    /// Ahead of the same user's other jobs.
    Top,
    /// A line in the job's log.
    Notify(String),
    Update {
        changes: Vec<JobChange>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum SignalScope {
    /// Every step but the script.
    Steps,
    /// The script's own process.
    Batch,
    /// The script, its children and every step.
    Full,
}

/// One setting of `scontrol update job`. Empty text, an empty list or a zero count clears it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum JobChange {
    Name(String),
    Comment(String),
    AdminComment(String),
    Extra(String),
    Account(String),
    Qos(String),
    WcKey(String),
    Reservation(String),
    Partitions {
        names: Vec<String>,
    },
    TimeLimit(TimeLimit),
    /// Minutes more, or fewer.
    TimeLimitBy(i32),
    TimeMin(TimeLimit),
    EndTime(Timestamp),
    Begin(Timestamp),
    Deadline(Timestamp),
    Dependency(Dependency),
    Nice(i32),
    SiteFactor(i32),
    /// Its age starts again from nothing.
    ResetAccrual,
    Priority(u32),
    ArrayThrottle(u32),
    Requeue(bool),
    Mail {
        events: Vec<MailEvent>,
    },
    MailUser(String),
    Nodes(NodeRange),
    Cpus(u32),
    Tasks(u32),
    TasksPerNode(u32),
    CpusPerTask(u32),
    MinCpusPerNode(u32),
    Memory(Memory),
    TmpDisk(Mib),
    GresPerNode {
        gres: Vec<Gres>,
    },
    GresPerJob {
        gres: Vec<Gres>,
    },
    GresPerTask {
        gres: Vec<Gres>,
    },
    SocketsPerNode(u32),
    CoresPerSocket(u32),
    ThreadsPerCore(u32),
    Constraint(String),
    Prefer(String),
    RequiredNodes {
        names: Vec<String>,
    },
    ExcludedNodes {
        names: Vec<String>,
    },
    Sharing(Sharing),
    Contiguous(bool),
    WorkDir(BString),
    Stdin(BString),
    Stdout(BString),
    Stderr(BString),
    /// As typed.
    Licenses(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NodeChange {
    State(NodeCommand),
    Reason(String),
    /// Resume by itself after this many seconds; a negative number calls that off.
    ResumeAfter(i64),
    Comment(String),
    Extra(String),
    Weight(u32),
    Features {
        names: Vec<String>,
    },
    ActiveFeatures {
        names: Vec<String>,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeCommand {
    Drain,
    Undrain,
    Fail,
    Down,
    Resume,
    Idle,
    Future,
}
