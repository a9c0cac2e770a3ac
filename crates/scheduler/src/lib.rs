//! The scheduling core: pure logic, with no clock, no I/O and no threads.
//!
//! A [`Scheduler`] takes a command and the time, changes its state, and queues [`Effect`]s for its
//! caller to carry out. Cloning one is cheap, and a clone is a snapshot: queries read it, and what-if
//! questions change it, while the original goes on.

mod accounts;
mod change;
mod demand;
mod discovery;
mod explain;
mod hardware;
mod health;
mod jobs;
mod judge;
mod limits;
mod observation;
mod placement;
mod planning;
mod preemption;
mod priority;
mod queue;
mod reservations;
mod restore;
mod steps;
mod view;

use imbl::{OrdMap, OrdSet, Vector};
use sluice_model::config::Config;
use sluice_model::{Job, JobId, Lease, Mail, NodeTask, SignalScope, Step, StepRef, Timestamp, Write};
use std::sync::Arc;

use accounts::Accounts;
pub use change::amend_request;
pub use explain::{Dialect, Explainer, Past};
use hardware::{Layout, Node, NodeId, NodeSet, Timelines};
pub use jobs::{Applicant, Stored};
use jobs::{Arrays, Entry, Indexes};
use limits::Ledger;
pub use limits::Pool;
pub use observation::{Observation, Opinion, OtherView, PoolUse, UNSEEN_JOB, UNSEEN_OWNER};
pub use planning::Forecast;
use planning::Plan;
use queue::Queue;
use reservations::Reserved;
pub use steps::LEASE;
pub use view::{NodeStock, Stock};

/// Something for the world outside to do. No other effect may be carried out before the writes are on disk.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    Write(Write),
    /// Send the job, with its script and environment, to its first node.
    Launch(Arc<Job>),
    Order {
        node: String,
        task: NodeTask,
    },
    Mail(Mail),
    /// Run `PrologSlurmctld`, and answer with `Scheduler::prolog_ended`.
    Prolog(Arc<Job>),
    Epilog(Arc<Job>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Timer {
    Job(JobId),
    Node(NodeId),
    /// A reservation begins or ends.
    Reservations,
    /// Fair share and age are worked out again, or usage is reset.
    Priorities,
    /// A membership expires, a limit may have room, or a job stops being exempt from preemption.
    Rejudge,
    /// A budget of minutes may have run out.
    Budgets,
    /// The reasons for which classes wait are noted.
    Waits,
    Step(StepRef),
    Lease(Lease),
}

#[derive(Clone)]
pub struct Scheduler {
    now: Timestamp,
    layout: Arc<Layout>,
    nodes: Vector<Arc<Node>>,
    /// The same as those of `nodes`, indexed.
    timelines: Timelines,
    /// The nodes that take jobs.
    available: Arc<NodeSet>,
    reservations: Arc<Vec<Reserved>>,
    accounts: Accounts,
    priorities: priority::Priorities,
    /// Live jobs, and those that ended within `MinJobAge`.
    jobs: OrdMap<JobId, Entry>,
    last_job: JobId,
    indexes: Indexes,
    headcount: view::Headcount,
    arrays: Arrays,
    /// The nodes that a live job has left already.
    vacated: OrdMap<JobId, OrdSet<String>>,
    /// Those that still run.
    steps: OrdMap<StepRef, Arc<Step>>,
    waiting_steps: OrdMap<JobId, Vec<steps::WaitingStep>>,
    leases: OrdMap<Lease, Timestamp>,
    queue: Queue,
    waits: queue::Waits,
    ledger: Ledger,
    plan: Arc<Plan>,
    lengths: planning::Lengths,
    timers: OrdSet<(Timestamp, Timer)>,
    /// Jobs whose dependencies have to be looked at again.
    unsettled: OrdSet<JobId>,
    effects: Vec<Effect>,
    /// Present where another system schedules.
    observed: Option<Arc<observation::Observed>>,
}

impl Scheduler {
    pub fn config(&self) -> &Arc<Config> {
        &self.layout.config
    }

    pub fn job(&self, id: JobId) -> Option<&Arc<Job>> {
        self.jobs.get(&id).map(|entry| &entry.job)
    }

    pub fn last_job_id(&self) -> JobId {
        self.last_job
    }

    /// When `settle` next has something to do of itself.
    pub fn next_wake(&self) -> Option<Timestamp> {
        if self.queue.news.repack { Some(self.now) } else { self.timers.get_min().map(|&(time, _)| time) }
    }

    /// Does what is due, starts what can start, and hands over the effects of all commands since the last call.
    pub fn settle(&mut self, now: Timestamp) -> Vec<Effect> {
        while self.catch_up(now) {}
        self.hand_over()
    }

    /// As `settle`, but jobs that have started do not wait for the plan to be laid anew around them. That is left to
    /// the next call, which is due at once.
    pub fn settle_promptly(&mut self, now: Timestamp) -> Vec<Effect> {
        self.catch_up(now);
        self.hand_over()
    }

    fn hand_over(&mut self) -> Vec<Effect> {
        self.save_usage();
        std::mem::take(&mut self.effects)
    }

    /// Returns whether the plan is worth laying anew.
    fn catch_up(&mut self, now: Timestamp) -> bool {
        self.now = now;
        self.queue.news.replan |= std::mem::take(&mut self.queue.news.repack);
        loop {
            if let Some(job) = self.unsettled.remove_min() {
                self.review_dependency(job);
            } else if let Some(&(time, timer)) = self.timers.get_min().filter(|(time, _)| *time <= now) {
                self.timers.remove(&(time, timer));
                match timer {
                    Timer::Job(job) => self.job_due(job),
                    Timer::Node(node) => self.node_due(node),
                    Timer::Reservations => self.reservations_due(),
                    Timer::Priorities => self.recalculate(),
                    Timer::Rejudge => self.queue.disturb(),
                    Timer::Waits => self.sample_waits(),
                    Timer::Budgets => self.budgets_due(),
                    Timer::Step(step) => self.step_due(step),
                    Timer::Lease(lease) => self.lease_due(lease),
                }
            } else if !self.replenish_reservations() && !self.schedule() {
                return self.queue.news.repack;
            }
        }
    }

    fn order(&mut self, node: &str, task: NodeTask) {
        self.effects.push(Effect::Order { node: node.into(), task });
    }

    /// Gives an order about a job to those of its nodes that it concerns.
    fn order_job_nodes(&mut self, job: &Job, task: NodeTask) {
        let script_only = matches!(task, NodeTask::Notify { .. } | NodeTask::Signal { scope: SignalScope::Batch, .. });
        let nodes = job.allocation.iter().flat_map(|allocation| allocation.node_names());
        nodes.take(if script_only { 1 } else { usize::MAX }).for_each(|node| self.order(node, task.clone()));
    }
}
