//! The thread that owns the core. Each round takes all the requests that have arrived, applies them,
//! commits once, publishes the snapshot, and only then replies and launches.

use arc_swap::ArcSwap;
use itertools::{Either, Itertools};
use sluice_model::config::Config;
use sluice_model::{
    Change, Changed, Identity, Job, JobId, Lease, NodeTask, Order, Refusal, RefusalCode, Report, RunId, Seconds,
    Submission, Submitted, Timestamp, Write,
};
use sluice_scheduler::{Applicant, Effect, Scheduler, Stored};
use sluice_store::{Blob, Reader, Store};
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use tokio::runtime::Handle;
use tokio::sync::{mpsc, oneshot};

use crate::explanations::Desk;
use crate::forecaster::Forecaster;
use crate::leadership::Deposed;
use crate::links::{LinkId, Links};
use crate::mail::Mailer;
use crate::{Shared, hooks, now};

/// The most requests in one commit, and the most that wait for the next.
const GROUP: usize = 1024;
/// Also how soon a change of the system's clock is noticed.
const LONGEST_SLEEP: Duration = Duration::from_secs(10);
/// A round that comes this much too late means that the machine slept, or its clock jumped.
const STALL: Seconds = Seconds(2);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);
/// How much of the history a new controller reads for its expected starts.
const RUNS_TO_LEARN_FROM: u32 = 10_000;

pub(crate) type Reply<T> = oneshot::Sender<Result<T, Refusal>>;

pub(crate) struct Application {
    pub applicant: Applicant,
    pub submission: Submission,
    pub stored: Stored,
    pub blobs: [Blob; 2],
}

pub(crate) enum Request {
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

pub(crate) struct Engine {
    scheduler: Scheduler,
    store: Store,
    reader: Reader,
    shared: Arc<Shared>,
    requests: mpsc::Receiver<Request>,
    own_requests: mpsc::WeakSender<Request>,
    links: Links,
    desk: Arc<Desk>,
    mailer: Mailer,
    forecaster: Forecaster,
}

impl Engine {
    pub fn start(config: Arc<Config>, store: Store) -> anyhow::Result<(Engine, mpsc::Sender<Request>)> {
        let (sender, requests) = mpsc::channel(GROUP);
        let reader = store.readers().open()?;
        let scheduler = load(config, &store, &reader)?;
        let shared = Arc::new(Shared {
            snapshot: ArcSwap::from_pointee(scheduler.clone()),
            commits: Default::default(),
            forecast: ArcSwap::default(),
            metrics: Default::default(),
            readers: store.readers(),
            lease: store.lease(),
            turns: Default::default(),
            started: now(),
        });
        let desk = Arc::new(Desk::open(shared.clone())?);
        let (links, mailer, forecaster) =
            (Links::new(store.epoch()), Mailer::start(desk.clone()), Forecaster::start(shared.clone())?);
        Ok((
            Engine {
                scheduler,
                store,
                reader,
                shared,
                requests,
                own_requests: sender.downgrade(),
                links,
                desk,
                mailer,
                forecaster,
            },
            sender,
        ))
    }

    pub fn shared(&self) -> Arc<Shared> {
        self.shared.clone()
    }

    pub fn desk(&self) -> Arc<Desk> {
        self.desk.clone()
    }

    pub fn run(mut self) -> anyhow::Result<()> {
        let (mut requests, mut expected_by) = (Vec::new(), now());
        loop {
            let only_heartbeats = requests.iter().all(|r| {
                matches!(r, Request::Report(_, Report::Heartbeat(_)) | Request::Renew(_) | Request::CheckHealth(_))
            });
            let mut round = Round::default();
            let now = now();
            if now.since(expected_by) > STALL {
                self.scheduler.excuse_silence(now);
            }
            requests.drain(..).for_each(|request| self.apply(request, &mut round, now));
            let stop = round.stop;
            if self.finish(round, now)? || !only_heartbeats {
                self.forecaster.refresh();
            }
            if stop {
                return Ok(());
            }
            let sleep = self.sleep();
            expected_by = now + Seconds(sleep.as_secs());
            let _ = Handle::current()
                .block_on(async { tokio::time::timeout(sleep, self.requests.recv_many(&mut requests, GROUP)).await });
        }
    }

    fn sleep(&self) -> Duration {
        let wake = self.scheduler.next_wake().map_or(u64::MAX, |wake| wake.since(Timestamp(0)).0);
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Duration::from_secs(wake).saturating_sub(now).min(LONGEST_SLEEP)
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

    /// Returns whether anything was written.
    fn finish(&mut self, round: Round, now: Timestamp) -> anyhow::Result<bool> {
        let (writes, effects): (Vec<Write>, Vec<Effect>) =
            self.shared.metrics.scheduling(|| self.scheduler.settle(now)).into_iter().partition_map(|effect| {
                match effect {
                    Effect::Write(write) => Either::Left(write),
                    other => Either::Right(other),
                }
            });
        if !writes.is_empty()
            && let Err(error) = self.shared.metrics.committing(|| self.store.commit(&writes, &round.blobs))
        {
            if error.ends_the_lead() {
                // It may have been saved after all, so the callers hear nothing, and ask the next leader.
                return Err(error.into());
            }
            round.promises.into_iter().for_each(|promise| promise(Err(RefusalCode::NotSaved.because(&error))));
            return self.recover(error).map(|()| false);
        }
        anyhow::ensure!(self.shared.is_leading(), Deposed);
        let previous = self.shared.snapshot.swap(Arc::new(self.scheduler.clone()));
        round.promises.into_iter().for_each(|promise| promise(Ok(())));
        if !writes.is_empty() {
            self.shared.commits.send_replace(());
        }
        effects.into_iter().try_for_each(|effect| self.carry_out(effect))?;
        round.broadcasts.iter().for_each(|task| self.links.broadcast(task));
        self.shared.metrics.count_starts(&writes, &previous);
        // Freeing the old snapshot can wait until everybody has been served.
        drop(previous);
        Ok(!writes.is_empty())
    }

    fn carry_out(&mut self, effect: Effect) -> sluice_store::Result<()> {
        match effect {
            Effect::Launch(job) => self.launch(job)?,
            Effect::Order { node, task } => self.links.send(&node, task),
            Effect::Mail(mail) => self.mailer.send(mail, self.scheduler.config().clone()),
            Effect::Prolog(job) => hooks::prolog(job, self.scheduler.config().clone(), self.own_requests.clone()),
            Effect::Epilog(job) => hooks::epilog(job, self.scheduler.config().clone()),
            Effect::Write(_) => {}
        }
        Ok(())
    }

    fn launch(&mut self, job: Arc<Job>) -> sluice_store::Result<()> {
        let Some(node) = job.allocation.as_ref().and_then(|given| given.batch_host()).map(String::from) else {
            return Ok(());
        };
        match (self.store.blob(job.script), self.store.blob(job.environment)) {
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
                self.links
                    .send(&node, NodeTask::Terminate { run: job.run(), cause: sluice_model::Termination::Orphaned });
            }
        }
        Ok(())
    }

    /// After a failed commit the disk is the truth. Nodes connect anew, and repeat what they reported.
    fn recover(&mut self, error: sluice_store::Error) -> anyhow::Result<()> {
        log::error!("a change could not be saved, and is undone: {error}");
        let config = self.shared.snapshot.load().config().clone();
        self.scheduler = load(config, &self.store, &self.reader)?;
        self.shared.snapshot.store(Arc::new(self.scheduler.clone()));
        self.links.drop_all();
        std::thread::sleep(PAUSE_AFTER_FAILURE);
        Ok(())
    }
}

/// Jobs that ended before this have left the queue.
pub(crate) fn remembered_since(config: &Config, now: Timestamp) -> Timestamp {
    if config.jobs.min_job_age == Seconds(0) { Timestamp(0) } else { now - config.jobs.min_job_age }
}

fn load(config: Arc<Config>, store: &Store, reader: &Reader) -> anyhow::Result<Scheduler> {
    let mut saved = store.load(remembered_since(&config, now()))?;
    // A dependency on an array has to know of a task that failed, however long ago that was.
    let arrays: Vec<JobId> = saved.jobs.iter().filter_map(|job| Some(job.array.as_ref()?.id)).unique().collect();
    let mut failures = Vec::new();
    for array in arrays {
        let is_loaded = |task: &Job| saved.jobs.binary_search_by_key(&task.id, |job| job.id).is_ok();
        let failed =
            |task: &Job| (task.state != sluice_model::JobState::Completed || task.tasks_dropped) && !is_loaded(task);
        failures.extend(reader.latest(array)?.into_iter().find(failed));
    }
    saved.jobs.extend(failures);
    let mut scheduler = Scheduler::restore(config, saved, now());
    reader.last_ended(RUNS_TO_LEARN_FROM, |run| scheduler.learn_length(&run))?;
    Ok(scheduler)
}
