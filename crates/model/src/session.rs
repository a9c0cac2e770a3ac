//! What a command and a job's nodes tell each other directly, and what entitles the command to that.

use bstr::BString;
use std::sync::Arc;

use crate::{Exit, Job, ProcessLimit, RunId, Seconds, Signal, Step, StepId, Timestamp, Uid, Usage};

/// The controller's word that a user owns a job. One without a step serves `sbcast` and `sstat`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Ticket {
    pub run: RunId,
    pub step: Option<StepId>,
    pub uid: Uid,
    /// An HMAC of the rest, from the cluster's key.
    pub seal: BString,
}

/// All that a command needs to reach the nodes of a job, or of one of its steps.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Access {
    pub job: Arc<Job>,
    pub step: Option<Arc<Step>>,
    /// In the order of the step's nodes, or without a step of the job's.
    pub nodes: Vec<NodeContact>,
    /// The certificate that the nodes' daemons show.
    pub certificate: BString,
    pub ticket: Ticket,
    pub kill_wait: Seconds,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeContact {
    pub name: String,
    pub address: NodeAddress,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NodeAddress {
    Tcp {
        host: String,
        port: u32,
    },
    /// The path of a unix socket, under `sluice up`.
    Local(BString),
}

/// How a step's tasks are to be run. It comes from the user, who may have written anything into it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TaskLaunch {
    /// The program and its arguments.
    pub command: Vec<BString>,
    /// `NAME=value` entries, each ended by a NUL, with `--export` applied. The node adds its own.
    pub environment: BString,
    pub work_dir: BString,
    pub umask: u32,
    /// As in `LaunchRequest`.
    pub limits: Vec<ProcessLimit>,
    pub propagate: Vec<String>,
    pub streams: TaskStreams,
    pub mpi: Option<crate::MpiKind>,
    /// As typed: see `text::binding`.
    pub cpu_bind: Option<String>,
    pub tres_bind: Option<String>,
    /// `--multi-prog`: one for each rank, in place of `command`.
    pub programs: Vec<TaskProgram>,
    /// The host that `srun` runs on.
    pub launch_address: String,
    /// `--preserve-env`: the numbers of tasks and nodes stay those in `environment`.
    pub preserve_size: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TaskProgram {
    pub command: Vec<BString>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TaskStreams {
    pub input: StreamRoute,
    pub output: StreamRoute,
    /// Where this is the same file as `output`, the two share one opening of it.
    pub error: StreamRoute,
    /// For the node's files. `JobFileAppend` decides where the user did not.
    pub append: Option<bool>,
    /// Lines in the node's files start with their task's rank. `srun` labels what is relayed.
    pub label: bool,
    /// Standard output is a pseudo-terminal that translates nothing, so that programs do not hold it back.
    pub unbuffered: bool,
    /// Task 0 gets a controlling terminal of this size for all three streams, and the others `/dev/null`.
    pub terminal: Option<WindowSize>,
}

/// Where one of a task's standard streams leads.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum StreamRoute {
    /// To or from `srun`.
    #[default]
    Relayed,
    /// Relayed for the task of this rank, and `/dev/null` for the others.
    RelayedFor(u32),
    Null,
    /// A pattern for a file that the node opens. A relative one starts from `work_dir`.
    File(BString),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WindowSize {
    pub rows: u32,
    pub columns: u32,
}

/// From `srun` to the keeper of its step on one node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ToStep {
    /// The first message.
    Launch(Box<TaskLaunch>),
    /// For each task whose input is relayed. No bytes mean the end of the input.
    Input(BString),
    Signal(Signal),
    Resize(WindowSize),
    /// More of the hub's `MpiFrames`, for the node's MPI server.
    Mpi(BString),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum OutputStream {
    Output,
    Error,
}

/// From the keeper of a step on one node to `srun`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FromStep {
    /// The node's tasks have been started.
    Started,
    /// Bytes as they were read: `srun` makes lines of them.
    Output { rank: u32, stream: OutputStream, bytes: BString },
    /// A whole line for `srun`'s standard error, without its line feed: `slurmstepd: error: ...`.
    Log(String),
    /// Tasks that ended together and alike. It follows what they had written by then.
    TasksEnded { ranks: Vec<u32>, exit: Exit, out_of_memory: bool },
    /// In place of `TasksEnded`, for tasks that could not be started.
    NotLaunched { ranks: Vec<u32>, why: String },
    /// So many more bytes of input have been passed on.
    InputTaken(u32),
    /// More of the `MpiFrames` of the node's MPI server, for the hub.
    Mpi(BString),
    /// The last message.
    Finished,
}

/// A file that `sbcast` puts on a node comes as `Start`, any number of `Data`, and `End`.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum CopyPart {
    Start(FileCopy),
    Data(BString),
    End,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct FileCopy {
    pub path: BString,
    pub mode: u32,
    pub replace: bool,
    pub modified: Option<Timestamp>,
    pub accessed: Option<Timestamp>,
    /// The folder that it lies in is made if need be, for its owner alone.
    pub make_folder: bool,
}

/// What a job's running steps have used on one node so far.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NodeUsage {
    pub steps: Vec<StepUsage>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StepUsage {
    /// Absent for the batch script.
    pub step: Option<StepId>,
    pub usage: Usage,
    pub pids: Vec<u32>,
}
