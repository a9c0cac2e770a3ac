//! The thread that owns the core: the clock, the store and the other threads around its `rounds`.

use arc_swap::ArcSwap;
use itertools::Itertools;
use sluice_model::config::Config;
use sluice_model::{BlobId, Job, JobId, Report, Timestamp, Write};
use sluice_scheduler::{Effect, Scheduler};
use sluice_store::{Blob, Reader, Store};
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};
use tokio::runtime::Handle;
use tokio::sync::mpsc;
use tokio::time::timeout;

use crate::explanations::Desk;
use crate::forecaster::Forecaster;
use crate::leadership::Deposed;
use crate::mail::Mailer;
use crate::rounds::{Request, Rounds, Surroundings, remembered_since};
use crate::{Shared, hooks, now};

/// The most requests in one commit, and the most that wait for the next.
const GROUP: usize = 1024;
const WAIT_FOR_REST_OF_STEP: Duration = Duration::from_millis(20);
const PAUSE_AFTER_FAILURE: Duration = Duration::from_secs(1);
/// How much of the history a new controller reads for its expected starts.
const RUNS_TO_LEARN_FROM: u32 = 10_000;

pub(crate) struct Engine {
    rounds: Rounds,
    premises: Premises,
    requests: mpsc::Receiver<Request>,
    forecaster: Forecaster,
}

/// The surroundings of a real controller.
struct Premises {
    store: Store,
    reader: Reader,
    shared: Arc<Shared>,
    own_requests: mpsc::WeakSender<Request>,
    desk: Arc<Desk>,
    mailer: Mailer,
    /// The snapshot that the round has replaced, and what it wrote. They can wait until everybody has been served.
    replaced: Option<(Arc<Scheduler>, Vec<Write>)>,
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
        let (mailer, forecaster) = (Mailer::start(desk.clone()), Forecaster::start(shared.clone())?);
        let (rounds, own_requests) = (Rounds::new(scheduler, store.epoch(), now()), sender.downgrade());
        let premises = Premises { store, reader, shared, own_requests, desk, mailer, replaced: None };
        Ok((Engine { rounds, premises, requests, forecaster }, sender))
    }

    pub fn shared(&self) -> Arc<Shared> {
        self.premises.shared.clone()
    }

    pub fn desk(&self) -> Arc<Desk> {
        self.premises.desk.clone()
    }

    pub fn run(mut self) -> anyhow::Result<()> {
        let mut requests = Vec::new();
        loop {
            let only_heartbeats = requests.iter().all(|r| {
                matches!(r, Request::Report(_, Report::Heartbeat(_)) | Request::Renew(_) | Request::CheckHealth(_))
            });
            let (now, began) = (now(), Instant::now());
            let outcome = self.rounds.take(requests.drain(..), now, &mut self.premises)?;
            if self.premises.conclude() || !only_heartbeats {
                self.forecaster.refresh();
            }
            if outcome.stop {
                return Ok(());
            } else if outcome.undone {
                std::thread::sleep(PAUSE_AFTER_FAILURE);
            }
            // The clock may have been set back meanwhile.
            let longest = Duration::from_secs(self.rounds.due().since(now).0).saturating_sub(began.elapsed());
            let sleep = time_until(self.rounds.due()).min(longest);
            Handle::current().block_on(self.gather(&mut requests, sleep));
        }
    }

    /// Waits for the next round's requests. Those that the end of a step brings come one by one, and share a commit.
    async fn gather(&mut self, requests: &mut Vec<Request>, longest: Duration) {
        let _ = timeout(longest, self.requests.recv_many(requests, GROUP)).await;
        let companions = async {
            while (1..GROUP).contains(&requests.len()) && self.rounds.expects_more_after(requests) {
                let room = GROUP - requests.len();
                if self.requests.recv_many(requests, room).await == 0 {
                    return;
                }
            }
        };
        let _ = timeout(WAIT_FOR_REST_OF_STEP, companions).await;
    }
}

fn time_until(moment: Timestamp) -> Duration {
    Duration::from_secs(moment.since(Timestamp(0)).0)
        .saturating_sub(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
}

impl Surroundings for Premises {
    fn load(&mut self, config: Arc<Config>) -> anyhow::Result<Scheduler> {
        load(config, &self.store, &self.reader)
    }

    fn commit(&mut self, writes: &[Write], blobs: &[Blob]) -> sluice_store::Result<()> {
        self.shared.metrics.committing(|| self.store.commit(writes, blobs))
    }

    fn blob(&self, id: BlobId) -> sluice_store::Result<Option<Vec<u8>>> {
        self.store.blob(id)
    }

    fn publish(&mut self, state: &Scheduler, writes: Vec<Write>) -> anyhow::Result<()> {
        anyhow::ensure!(self.shared.is_leading(), Deposed);
        self.replaced = Some((self.shared.snapshot.swap(Arc::new(state.clone())), writes));
        Ok(())
    }

    fn hand_on(&mut self, effect: Effect, config: &Arc<Config>) {
        match effect {
            Effect::Mail(mail) => self.mailer.send(mail, config.clone()),
            Effect::Prolog(job) => hooks::prolog(job, config.clone(), self.own_requests.clone()),
            Effect::Epilog(job) => hooks::epilog(job, config.clone()),
            Effect::Write(_) | Effect::Launch(_) | Effect::Order { .. } => {}
        }
    }

    fn settle(&mut self, core: &mut Scheduler, now: Timestamp) -> Vec<Effect> {
        self.shared.metrics.scheduling(|| core.settle_promptly(now))
    }
}

impl Premises {
    /// Returns whether the round wrote anything.
    fn conclude(&mut self) -> bool {
        let Some((before, writes)) = self.replaced.take().filter(|(_, writes)| !writes.is_empty()) else {
            return false;
        };
        self.shared.commits.send_replace(());
        self.shared.metrics.count_starts(&writes, &before);
        true
    }
}

fn load(config: Arc<Config>, store: &Store, reader: &Reader) -> anyhow::Result<Scheduler> {
    let mut scheduler = store.load_gradually(remembered_since(&config, now()), |saved, jobs| {
        let tasks = RefCell::new(BTreeSet::new());
        let jobs = jobs.inspect(|job| tasks.borrow_mut().extend(job.array.as_ref().map(|array| (array.id, job.id))));
        let failures = std::iter::once_with(|| forgotten_failures(&tasks.take(), reader)).flatten_ok();
        jobs.map(Ok).chain(failures).process_results(|jobs| Scheduler::restore_with(config, saved, jobs, now()))
    })??;
    reader.last_ended(RUNS_TO_LEARN_FROM, |run| scheduler.learn_length(&run))?;
    Ok(scheduler)
}

/// A dependency on an array has to know of a task that failed, however long ago that was. `loaded` has each task's
/// array and id.
fn forgotten_failures(loaded: &BTreeSet<(JobId, JobId)>, reader: &Reader) -> sluice_store::Result<Vec<Arc<Job>>> {
    let mut failures = Vec::new();
    for array in loaded.iter().map(|&(array, _)| array).dedup() {
        let has_failed = |task: &Job| task.state != sluice_model::JobState::Completed || task.tasks_dropped;
        let mut tasks = reader.latest(array)?.into_iter();
        failures.extend(tasks.find(|task| has_failed(task) && !loaded.contains(&(array, task.id))).map(Arc::new));
    }
    Ok(failures)
}
