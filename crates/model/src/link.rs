//! What the controller and a node's daemon tell each other.
//!
//! A node keeps every run in its spool folder from `Launch` until `Forget`. So a run that is missing
//! from `Hello` never arrived and is launched again, and any message may be repeated without harm.

use bstr::BString;
use std::sync::Arc;

use crate::{Epoch, Job, NodeFacts, NodeVitals, RunId, ScriptEnd, Signal, SignalScope, Step, StepRef};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Order {
    /// A node refuses orders from before the highest epoch that it has seen.
    pub epoch: Epoch,
    pub task: NodeTask,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum NodeTask {
    /// Sent to the job's first node.
    Launch {
        job: Arc<Job>,
        script: BString,
        environment: BString,
    },
    Signal {
        run: RunId,
        signal: Signal,
        scope: SignalScope,
    },
    /// SIGCONT and SIGTERM, then SIGKILL after `KillWait`. A run that the node does not know is reported `Lost`.
    Terminate {
        run: RunId,
        cause: Termination,
    },
    Suspend(RunId),
    Resume(RunId),
    Notify {
        run: RunId,
        message: String,
    },
    /// The run's end is on the controller's disk.
    Forget(RunId),
    /// Read the configuration again, and say `Hello` anew.
    Reconfigure,
    Shutdown,
    /// Sent to each of the job's nodes that runs no script. The run lasts there until `Terminate`.
    Join(Arc<Job>),
    /// Wait for `srun` to bring the step's tasks. Like a run, a step is kept until it is forgotten.
    OpenStep(Arc<Step>),
    SignalStep {
        step: StepRef,
        signal: Signal,
    },
    /// A step that the node does not know is reported `Lost`.
    TerminateStep {
        step: StepRef,
        cause: Termination,
    },
    ForgetStep(StepRef),
    /// Run `HealthCheckProgram`.
    CheckHealth,
}

/// Why a job is being ended, for the last line of its log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Termination {
    Cancelled,
    TimeLimit,
    Requeued,
    NodeFailure,
    /// The controller does not know of this run.
    Orphaned,
    Preempted,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Report {
    /// The first message on every connection: all the runs in the spool folder. An `Ended` follows for
    /// each of them that is over.
    Hello {
        node: String,
        facts: Box<NodeFacts>,
        runs: Vec<RunId>,
        steps: Vec<StepRef>,
    },
    Ended {
        run: RunId,
        end: ScriptEnd,
    },
    /// Sent at once after `Hello`, then every third of `SlurmdTimeout`, and at least every 30 seconds.
    Heartbeat(NodeVitals),
    /// Comes before the `Ended` of its run.
    StepEnded {
        step: StepRef,
        end: ScriptEnd,
    },
}
