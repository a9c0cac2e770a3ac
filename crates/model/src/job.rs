//! The record of a job: what the scheduler works on, the store keeps, and `sacct` prints.

use serde::{Deserialize, Serialize};
use std::sync::{Arc, LazyLock};

use crate::{
    Allocation, ArrayPart, ArrayTasks, Attempt, BlobId, Dependency, Identity, JobId, JobRef, JobRequest, Memory,
    PreemptMode, Reason, RunId, Seconds, Signal, SubmitKey, TimeLimit, Timestamp, Tres, Uid,
};

/// In the order in which Slurm's commands sort them.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumIter,
    strum::IntoStaticStr,
)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum JobState {
    #[default]
    Pending,
    Running,
    Suspended,
    Completed,
    Cancelled,
    Failed,
    Timeout,
    NodeFail,
    Preempted,
    BootFail,
    Deadline,
    OutOfMemory,
    /// An earlier run of a job that was put back into the queue.
    Requeued,
    // The rest are only shown, in place of the record's own state: see `Job::shown_state`.
    Completing,
    Stopped,
    RequeueHold,
    SpecialExit,
    Configuring,
}

impl JobState {
    pub fn code(self) -> &'static str {
        match self {
            JobState::Pending => "PD",
            JobState::Running => "R",
            JobState::Suspended => "S",
            JobState::Completed => "CD",
            JobState::Cancelled => "CA",
            JobState::Failed => "F",
            JobState::Timeout => "TO",
            JobState::NodeFail => "NF",
            JobState::Preempted => "PR",
            JobState::BootFail => "BF",
            JobState::Deadline => "DL",
            JobState::OutOfMemory => "OOM",
            JobState::Requeued => "RQ",
            JobState::Completing => "CG",
            JobState::Stopped => "ST",
            JobState::RequeueHold => "RH",
            JobState::SpecialExit => "SE",
            JobState::Configuring => "CF",
        }
    }

    /// By name or by code, in any letter case.
    pub fn named(text: &str) -> Option<JobState> {
        <Self as strum::IntoEnumIterator>::iter()
            .find(|&state| text.eq_ignore_ascii_case(state.into()) || text.eq_ignore_ascii_case(state.code()))
    }

    pub fn has_ended(self) -> bool {
        (JobState::Completed..=JobState::Requeued).contains(&self)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Hold {
    /// The owner may release it.
    User,
    Admin,
    /// `scontrol requeuehold`, or an exit status in `RequeueExitHold`.
    Requeued,
    SpecialExit,
    /// Requeued more often than `MaxBatchRequeue` allows.
    MaxRequeue,
    /// The node could not start it.
    LaunchFailed,
    /// Its reservation was deleted or is over.
    ReservationGone,
}

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    Code(u32),
    Signal(Signal),
}

/// What a job's processes used on one node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub user_micros: u64,
    pub system_micros: u64,
    pub peak_memory_bytes: u64,
    pub major_faults: u64,
    pub read_bytes: u64,
    pub written_bytes: u64,
    /// The mean of how busy it kept its GPUs, summed over them: 200 is two in full use. Absent where that was not
    /// measured, as on MIG slices.
    pub gpu_percent: Option<u32>,
    /// On all of its GPUs together.
    pub peak_gpu_memory_bytes: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ScriptResult {
    Exited(Exit),
    /// The script never ran, for a reason that lies with the job: a log that cannot be opened, say.
    NotStarted(String),
    /// The script never ran, for a reason that lies with the node: a cgroup that cannot be made, say.
    NodeFault(String),
    /// The supervisor vanished without leaving a result.
    Lost,
    /// `Prolog` failed, so nothing of the job ran here.
    PrologFailed,
}

impl ScriptResult {
    /// Slurm records a script that could not be started as killed by this signal.
    const NOT_STARTED: Signal = Signal(53);

    pub fn exit(&self) -> Option<Exit> {
        match self {
            ScriptResult::Exited(exit) => Some(*exit),
            _ => self.signal().map(Exit::Signal),
        }
    }

    pub fn signal(&self) -> Option<Signal> {
        match self {
            ScriptResult::Exited(Exit::Signal(signal)) => Some(*signal),
            ScriptResult::NotStarted(_) => Some(Self::NOT_STARTED),
            _ => None,
        }
    }
}

/// The end of a batch script, or of a job or step on one node. Where no script runs, a job ends with status 0.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ScriptEnd {
    pub at: Timestamp,
    pub result: ScriptResult,
    pub oom_kills: u32,
    pub usage: Usage,
    #[serde(default)]
    pub epilog_failed: bool,
}

impl ScriptEnd {
    /// An end of which nothing was measured.
    pub fn bare(at: Timestamp, result: ScriptResult) -> Self {
        ScriptEnd { at, result, oom_kills: 0, usage: Usage::default(), epilog_failed: false }
    }
}

/// A job is giving way to another, or has done so.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Preemption {
    pub by: JobId,
    pub at: Timestamp,
    pub mode: PreemptMode,
    /// The end of its grace time.
    pub due: Timestamp,
}

/// A request's figures with the defaults of its partition applied, as commands show them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Needs {
    pub time_limit: TimeLimit,
    /// Absent where nothing sets a limit.
    pub memory: Option<Memory>,
    /// The fewest nodes that could hold it, which may be more than `tres` counts.
    pub nodes: u32,
    pub tasks: u32,
    pub cpus_per_task: u32,
    pub min_cpus_per_node: u32,
    pub tres: Tres,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default = "blank")]
pub struct Job {
    pub id: JobId,
    pub attempt: Attempt,
    pub key: SubmitKey,
    pub owner: Arc<Identity>,
    /// With the default partition and `requeue` filled in.
    pub request: Arc<JobRequest>,
    pub needs: Arc<Needs>,
    pub script: BlobId,
    pub environment: BlobId,
    pub array: Option<ArrayPart>,

    pub state: JobState,
    pub hold: Option<Hold>,
    pub dependency: Dependency,
    pub begin: Option<Timestamp>,
    /// Before `nice`, unless an administrator fixed it.
    pub base_priority: u32,
    pub priority_fixed: bool,
    /// The last thing that kept it from being eligible.
    pub waited_for: Reason,

    pub submitted: Timestamp,
    /// Lies ahead for a deferred job; absent under a hold or a dependency.
    pub eligible: Option<Timestamp>,
    pub started: Option<Timestamp>,
    pub ended: Option<Timestamp>,
    /// Time spent in suspensions that are over.
    pub suspended: Seconds,
    pub suspended_since: Option<Timestamp>,

    /// Stays after the job has ended.
    pub allocation: Option<Arc<Allocation>>,
    pub backfilled: bool,
    /// The state is final, but the job's processes may not all be gone, so it still holds its hardware.
    pub completing: bool,
    /// Once it has completed, the next attempt takes its place.
    pub requeuing: bool,
    /// It was sent SIGSTOP, and keeps its hardware.
    pub stopped: bool,
    /// The last of its warnings and mails before the time limit that was due and dealt with.
    pub warned_until: Option<Timestamp>,
    /// For a job without a script, the end of the command that held it.
    pub script_end: Option<Box<ScriptEnd>>,
    pub end_reason: Reason,
    pub cancelled_by: Option<Uid>,
    pub failed_node: Option<String>,
    /// It has its hardware, and is launched once `PrologSlurmctld` is through.
    pub configuring: bool,
    /// How many numbered steps it has had.
    pub steps: u32,
    /// Its steps go round its nodes. This is the place among them where the next begins to look.
    pub next_step_node: u32,
    /// The worst end among its steps.
    pub derived_exit: Option<Exit>,
    /// Some of its array's tasks were cancelled before they had records, so the array cannot succeed.
    pub tasks_dropped: bool,
    /// From when its age counts. Absent until it is eligible, and while a limit on accruing jobs is full.
    pub accrues_since: Option<Timestamp>,
    pub preemption: Option<Preemption>,
    /// From its submission until it started, or until the record last changed.
    pub waited: Vec<crate::Wait>,
    /// The one mail about a long wait has been sent, for this job or for its array.
    pub wait_mailed: bool,
}

/// As `Job::default`, which allocates each of its parts. A restart may read a million records.
fn blank() -> Job {
    static BLANK: LazyLock<Job> = LazyLock::new(Job::default);
    BLANK.clone()
}

impl Job {
    pub fn run(&self) -> RunId {
        RunId { job: self.id, attempt: self.attempt }
    }

    /// The id that users know: that of the array, for a task.
    pub fn array_id(&self) -> JobId {
        self.array.as_ref().map_or(self.id, |array| array.id)
    }

    /// How many jobs this record stands for.
    pub fn headcount(&self) -> u32 {
        self.array.as_ref().map_or(1, |array| array.tasks.count())
    }

    pub fn task(&self) -> Option<u32> {
        match self.array.as_ref()?.tasks {
            ArrayTasks::One(task) => Some(task),
            ArrayTasks::Folded(_) => None,
        }
    }

    pub fn reference(&self) -> JobRef {
        let tasks = self.array.as_ref().map(|array| array.tasks.to_set());
        JobRef { id: self.array_id(), tasks }
    }

    /// Still in the queue: not ended, or not yet cleaned up.
    pub fn is_live(&self) -> bool {
        !self.state.has_ended() || self.completing
    }

    /// The state that `squeue` and `scontrol` show.
    pub fn shown_state(&self) -> JobState {
        match (self.state, self.hold) {
            _ if self.completing => JobState::Completing,
            (JobState::Running, _) if self.configuring => JobState::Configuring,
            (JobState::Running, _) if self.stopped => JobState::Stopped,
            (JobState::Pending, Some(Hold::SpecialExit)) => JobState::SpecialExit,
            (state, _) => state,
        }
    }

    /// Zero for a held job. Higher goes first.
    pub fn priority(&self) -> u32 {
        match self.hold {
            Some(_) => 0,
            None if self.priority_fixed => self.base_priority,
            None => self.base_priority.saturating_add_signed(self.request.nice.saturating_neg()).max(1),
        }
    }

    /// The time spent running, suspensions left out.
    pub fn run_time(&self, now: Timestamp) -> Seconds {
        let until = self.ended.or(self.suspended_since).unwrap_or(now);
        self.started.map_or(Seconds(0), |started| until.since(started) - self.suspended)
    }

    /// From when a job that has started became eligible, to its start.
    pub fn wait(&self) -> Option<Seconds> {
        Some(self.started?.since(self.eligible.unwrap_or(self.submitted)))
    }

    /// When a job that has started reaches its time limit.
    pub fn limit_reached_at(&self) -> Option<Timestamp> {
        Some(self.started? + self.suspended + self.needs.time_limit.planned())
    }

    /// The partition that it runs in, or all that it may run in.
    pub fn partitions(&self) -> &[String] {
        self.allocation.as_ref().map_or(&self.request.partitions, |given| std::slice::from_ref(&given.partition))
    }
}
