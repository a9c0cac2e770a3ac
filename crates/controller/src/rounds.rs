//! What the controller does with requests. Each round applies all that it is given, commits once, publishes the
//! snapshot, and only then replies and launches.
//!
//! No I/O happens here, so the fault simulation runs this very code.

use itertools::{Either, Itertools};
use sluice_model::config::Config;
use sluice_model::{
    BlobId, Change, Changed, Epoch, Identity, Job, Lease, NodeTask, Order, Refusal, RefusalCode, Report, RunId,
    Seconds, Submission, Submitted, Termination, Timestamp, Write,
};
use sluice_scheduler::{Applicant, Effect, Scheduler, Stored};
use sluice_store::Blob;
use std::sync::Arc;
use tokio::sync::{mpsc, oneshot};

pub use crate::links::LinkId;
use crate::links::Links;

/// Also how soon a change of the system's clock is noticed.
const LONGEST_SLEEP: Seconds = Seconds(10);
/// A round that comes this much too late means that the machine slept, or its clock jumped.
const STALL: Seconds = Seconds(2);

pub type Reply<T> = oneshot::Sender<Result<T, Refusal>>;

pub struct Application {
    pub applicant: Applicant,
    pub submission: Submission,
    pub stored: Stored,
    pub blobs: [Blob; 2],
}

pub enum Request {
    Submit(Box<Application>, Reply<Submitted>),
    Change {
        caller: Identity,
        change: Change,
        past: Vec<Job>,
        reply: Reply<Changed>,
    },
    Reconfigure(Arc<Config>, Reply<Changed>),
    Attached(LinkId, mpsc::UnboundedSender<Order>),
    Report(LinkId, Report),
    Detached(LinkId),
    Stop,
    /// Slurm uses up an id for `--test-only`.
    SkipJobId(Reply<()>),
    Renew(Lease),
    CheckHealth(Vec<String>),
    PrologEnded {
        run: RunId,
        success: bool,
    },
}

/// A reply that is held back until the commit has succeeded, or failed.
type Promise = Box<dyn FnOnce(Result<(), Refusal>)>;

/// What one round has gathered.
#[derive(Default)]
struct Round {
    blobs: Vec<Blob>,
    promises: Vec<Promise>,
    /// For every node.
    broadcasts: Vec<NodeTask>,
    stop: bool,
}

impl Round {
    fn promise<T: 'static>(&mut self, reply: Reply<T>, answer: Result<T, Refusal>) {
        self.promises.push(Box::new(|saved| drop(reply.send(saved.and(answer)))));
    }
}

/// The store and the rest of the controller, or a simulation of them.
pub trait Surroundings {
    /// The state that is on disk.
    fn load(&mut self, config: Arc<Config>) -> anyhow::Result<Scheduler>;
    fn commit(&mut self, writes: &[Write], blobs: &[Blob]) -> sluice_store::Result<()>;
    fn blob(&self, id: BlobId) -> sluice_store::Result<Option<Vec<u8>>>;
    /// Shows queries a state that is on disk, with the writes that led to it. Fails if another controller may lead.
    fn publish(&mut self, state: &Scheduler, writes: Vec<Write>) -> anyhow::Result<()>;
    /// An effect that is neither a write nor for a node.
    fn hand_on(&mut self, effect: Effect, config: &Arc<Config>);

    /// Where the core's work can be timed.
    fn settle(&mut self, core: &mut Scheduler, now: Timestamp) -> Vec<Effect> {
        core.settle_promptly(now)
    }
}

pub struct Outcome {
    /// Its commit failed, and its callers were told so.
    pub undone: bool,
    pub stop: bool,
}

pub struct Rounds {
    scheduler: Scheduler,
    /// As of the last round that was not undone.
    config: Arc<Config>,
    links: Links,
    latest: Timestamp,
}

impl Rounds {
    pub fn new(scheduler: Scheduler, epoch: Epoch, now: Timestamp) -> Self {
        Rounds { config: scheduler.config().clone(), scheduler, links: Links::new(epoch), latest: now }
    }

    /// When the next round is due, if no request comes first.
    pub fn due(&self) -> Timestamp {
        self.scheduler.next_wake().unwrap_or(Timestamp::NEVER).clamp(self.latest, self.latest + LONGEST_SLEEP)
    }

    /// Whether these are only the first of the requests that the end of a step brings, so that the last is to follow.
    pub fn expects_more_after(&self, requests: &[Request]) -> bool {
        let mut ends = Vec::new();
        for request in requests {
            match request {
                Request::Report(_, Report::StepEnded { step, end }) if end.result.exit().is_some() => ends.push(*step),
                Request::Change { change: Change::Finish { job, .. }, .. } if self.scheduler.has_steps(*job) => {}
                _ => return false,
            }
        }
        ends.into_iter().counts().into_iter().all(|(step, ended)| ended < self.scheduler.nodes_left_in(step))
    }

    /// After an error this controller must end.
    pub fn take(
        &mut self,
        requests: impl IntoIterator<Item = Request>,
        now: Timestamp,
        around: &mut impl Surroundings,
    ) -> anyhow::Result<Outcome> {
        if now.since(self.due()) > STALL {
            self.scheduler.excuse_silence(now);
        }
        self.latest = now;
        let mut round = Round::default();
        requests.into_iter().for_each(|request| self.apply(request, &mut round, now));
        let stop = round.stop;
        Ok(Outcome { undone: !self.finish(round, now, around)?, stop })
    }

    fn apply(&mut self, request: Request, round: &mut Round, now: Timestamp) {
        match request {
            Request::Submit(application, reply) => {
                let Application { applicant, submission, stored, blobs } = *application;
                let answer = self.scheduler.submit(&applicant, submission, &stored, now);
                if answer.is_ok() {
                    round.blobs.extend(blobs);
                }
                round.promise(reply, answer);
            }
            Request::Change { caller, change, past, reply } => {
                let shutdown = if let Change::Shutdown { nodes_too } = change { Some(nodes_too) } else { None };
                let answer = self.scheduler.change(&caller, change, &past, now);
                if let (Some(nodes_too), Ok(_)) = (shutdown, &answer) {
                    round.broadcasts.extend(nodes_too.then_some(NodeTask::Shutdown));
                }
                round.promise(reply, answer);
            }
            Request::Reconfigure(config, reply) => {
                self.scheduler.reconfigure(config, now);
                self.scheduler.note_configuration_read();
                round.broadcasts.push(NodeTask::Reconfigure);
                round.promise(reply, Ok(Changed::default()));
            }
            Request::Attached(link, orders) => self.links.attach(link, orders),
            Request::Report(link, report) => self.links.report(link, report, &mut self.scheduler, now),
            Request::Detached(link) => self.links.detach(link, &mut self.scheduler, now),
            Request::SkipJobId(reply) => {
                self.scheduler.next_job_id();
                round.promise(reply, Ok(()));
            }
            Request::Renew(lease) => self.scheduler.renew(lease, now),
            Request::PrologEnded { run, success } => self.scheduler.prolog_ended(run, success, now),
            Request::CheckHealth(nodes) => nodes.iter().for_each(|node| self.links.send(node, NodeTask::CheckHealth)),
            Request::Stop => round.stop = true,
        }
    }

    /// Returns whether the round stands.
    fn finish(&mut self, round: Round, now: Timestamp, around: &mut impl Surroundings) -> anyhow::Result<bool> {
        let (writes, effects): (Vec<Write>, Vec<Effect>) =
            around.settle(&mut self.scheduler, now).into_iter().partition_map(|effect| match effect {
                Effect::Write(write) => Either::Left(write),
                other => Either::Right(other),
            });
        if !writes.is_empty()
            && let Err(error) = around.commit(&writes, &round.blobs)
        {
            if error.ends_the_lead() {
                // It may have been saved after all, so the callers hear nothing, and ask the next leader.
                return Err(error.into());
            }
            round.promises.into_iter().for_each(|promise| promise(Err(RefusalCode::NotSaved.because(&error))));
            log::error!("a change could not be saved, and is undone: {error}");
            return self.recover(around).map(|()| false);
        }
        self.config = self.scheduler.config().clone();
        around.publish(&self.scheduler, writes)?;
        round.promises.into_iter().for_each(|promise| promise(Ok(())));
        for effect in effects {
            match effect {
                Effect::Launch(job) => self.launch(job, around)?,
                Effect::Order { node, task } => self.links.send(&node, task),
                other => around.hand_on(other, &self.config),
            }
        }
        round.broadcasts.iter().for_each(|task| self.links.broadcast(task));
        Ok(true)
    }

    fn launch(&mut self, job: Arc<Job>, around: &impl Surroundings) -> sluice_store::Result<()> {
        let Some(node) = job.allocation.as_ref().and_then(|given| given.batch_host()).map(String::from) else {
            return Ok(());
        };
        match (around.blob(job.script), around.blob(job.environment)) {
            (Ok(Some(script)), Ok(Some(environment))) => {
                self.links.send(&node, NodeTask::Launch { job, script: script.into(), environment: environment.into() })
            }
            // The next leader launches it.
            (Err(error), _) | (_, Err(error)) if error.ends_the_lead() => return Err(error),
            (script, environment) => {
                let cause =
                    script.err().or(environment.err()).map_or("it is missing".into(), |error| error.to_string());
                log::error!("cannot read the script of job {}: {cause}", job.id);
                // The node reports a run that it never had as lost, and the job is dealt with as such.
                self.links.send(&node, NodeTask::Terminate { run: job.run(), cause: Termination::Orphaned });
            }
        }
        Ok(())
    }

    /// After a failed commit the disk is the truth. Nodes connect anew, and repeat what they reported.
    fn recover(&mut self, around: &mut impl Surroundings) -> anyhow::Result<()> {
        self.scheduler = around.load(self.config.clone())?;
        self.links.drop_all();
        around.publish(&self.scheduler, Vec::new())
    }
}

/// Jobs that ended before this have left the queue.
pub fn remembered_since(config: &Config, now: Timestamp) -> Timestamp {
    if config.jobs.min_job_age == Seconds(0) { Timestamp(0) } else { now - config.jobs.min_job_age }
}

#[cfg(test)]
mod tests {
    use super::*;
    use sluice_model::*;

    /// Root's job of three nodes, with a step on all of them.
    fn with_step() -> (Rounds, StepRef) {
        let config = Config::from_text("NodeName=n[1-3]\nPartitionName=main Nodes=ALL Default=YES").unwrap();
        let (now, root) = (Timestamp(1), Arc::new(Identity::default()));
        let mut core = Scheduler::restore(config.into(), SavedState::default(), now);
        for node in ["n1", "n2", "n3"] {
            let facts = NodeFacts { cpus: 1, memory: Mib(1), ..NodeFacts::default() };
            core.node_hello(node, facts, &[], &[], now).unwrap();
        }
        let resources = ResourceRequest { nodes: Some(NodeRange { min: 3, max: 3 }), ..ResourceRequest::default() };
        let request = JobRequest { resources: resources.into(), ..JobRequest::default() };
        let applicant = Applicant { caller: root.clone(), owner: root.clone(), favoured: false };
        let submission = Submission { request, ..Submission::default() };
        let job = core.submit(&applicant, submission, &Stored::default(), now).unwrap().job;
        core.settle_promptly(now);
        let create = Change::CreateStep(Box::new(StepRequest { job, ..StepRequest::default() }));
        let step = core.change(&root, create, &[], now).unwrap().step.unwrap();
        (Rounds::new(core, Epoch(1), now), step)
    }

    #[test]
    fn a_round_waits_only_while_all_that_it_has_is_part_of_a_steps_end() {
        let (rounds, step) = with_step();
        let request = |letter| {
            let ended = |result| Report::StepEnded { step, end: ScriptEnd::bare(Timestamp(1), result) };
            let finish = |job| Request::Change {
                caller: Identity::default(),
                change: Change::Finish { job, exit: Exit::Code(0), out_of_memory: false },
                past: Vec::new(),
                reply: oneshot::channel().0,
            };
            match letter {
                'e' => Request::Report(LinkId(0), ended(ScriptResult::Exited(Exit::Code(0)))),
                'l' => Request::Report(LinkId(0), ended(ScriptResult::Lost)),
                'f' => finish(step.run.job),
                'o' => finish(JobId(99)),
                _ => Request::Stop,
            }
        };
        let waits = |letters: &str| rounds.expects_more_after(&letters.chars().map(request).collect_vec());
        assert_eq!(["e", "ee", "f", "efe"].map(waits), [true; 4]);
        assert_eq!(["eee", "eefe", "l", "o", "es"].map(waits), [false; 5]);
    }
}
