//! The thread that removes old scripts and, where the site asks for that, old history.

use sluice_model::config::Config;
use sluice_model::{Refusal, RefusalCode, Seconds, Timestamp};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};
use tokio::sync::oneshot;

use crate::rounds::remembered_since;
use crate::{Shared, now};

/// Scripts outlast their jobs' stay in the queue by this much, so that one which is being requeued keeps its own.
const GRACE: Seconds = Seconds(60);
const ROUND: Duration = Duration::from_secs(60);
/// A sweep reads all that could use what it looks for, so it rests this many times as long as it took.
const REST_FACTOR: u32 = 100;
/// Of one turn at purging. Whoever asked for it is answered then, and asks again.
const LONGEST_PURGE: Duration = Duration::from_secs(20);
const STEPS_EVERY: Duration = Duration::from_secs(3600);

struct Purge {
    ended_before: Timestamp,
    steps_only: bool,
    reply: oneshot::Sender<sluice_store::Result<usize>>,
}

pub(crate) struct Janitor {
    purges: mpsc::Sender<Purge>,
}

impl Janitor {
    pub fn start(shared: Arc<Shared>, store: sluice_store::Janitor) -> std::io::Result<Janitor> {
        let (purges, asked) = mpsc::channel();
        let [blobs_due, parts_due, steps_due] = [Instant::now(); 3];
        // An earlier controller may have stopped between a purge and its sweep.
        let has_purged = shared.snapshot.load().config().retention.jobs.is_some();
        let rounds = Rounds { shared, store, blobs_due, parts_due, steps_due, has_purged };
        // At the usual priority: the engine may have to wait for it.
        std::thread::Builder::new().name("janitor".into()).spawn(move || rounds.run(&asked))?;
        Ok(Janitor { purges })
    }

    /// Returns how many records went. More may be left, unless that is none.
    pub async fn purge(&self, ended_before: Timestamp, steps_only: bool) -> Result<u64, Refusal> {
        let (reply, purged) = oneshot::channel();
        let _ = self.purges.send(Purge { ended_before, steps_only, reply });
        let purged = purged.await.map_err(|error| RefusalCode::NotSaved.because(error))?;
        Ok(purged.map_err(|error| RefusalCode::NotSaved.because(error))? as u64)
    }
}

struct Rounds {
    shared: Arc<Shared>,
    store: sluice_store::Janitor,
    blobs_due: Instant,
    parts_due: Instant,
    steps_due: Instant,
    /// Since the last sweep of parts.
    has_purged: bool,
}

impl Rounds {
    fn run(mut self, asked: &mpsc::Receiver<Purge>) {
        // A controller that has just started has other things to do, and the first round is soon enough.
        let mut pause = ROUND / 12;
        loop {
            match asked.recv_timeout(std::mem::replace(&mut pause, ROUND)) {
                Ok(Purge { ended_before, steps_only, reply }) => drop(reply.send(self.purge(ended_before, steps_only))),
                Err(RecvTimeoutError::Timeout) => {
                    self.round().unwrap_or_else(|error| log::warn!("cannot remove old records: {error}"));
                }
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    fn config(&self) -> Arc<Config> {
        self.shared.snapshot.load().config().clone()
    }

    fn round(&mut self) -> sluice_store::Result<()> {
        let config = self.config();
        if let Some(age) = config.retention.jobs {
            self.purge(age.before(now()), false)?;
        }
        if let Some(age) = config.retention.steps.filter(|_| Instant::now() >= self.steps_due) {
            let is_done = self.purge(age.before(now()), true)? == 0;
            self.steps_due = Instant::now() + if is_done { STEPS_EVERY } else { Duration::ZERO };
        }
        let keeps_scripts = config.store_flags.script || config.store_flags.environment;
        if !keeps_scripts && Instant::now() >= self.blobs_due {
            self.blobs_due = rest_after(|| self.store.drop_unused_blobs(remembered_since(&config, now()) - GRACE))?;
        }
        if self.has_purged && Instant::now() >= self.parts_due {
            self.parts_due = rest_after(|| {
                let blobs = if keeps_scripts { self.store.drop_unused_blobs(Timestamp(0))? } else { 0 };
                Ok(blobs + self.store.drop_unused_parts()?)
            })?;
            self.has_purged = false;
        }
        Ok(())
    }

    /// What the queue still shows stays.
    fn purge(&mut self, ended_before: Timestamp, steps_only: bool) -> sluice_store::Result<usize> {
        let (before, began) = (ended_before.min(remembered_since(&self.config(), now())), Instant::now());
        let progress =
            || if began.elapsed() < LONGEST_PURGE { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
        let (purged, what) = match steps_only {
            true => (self.store.purge_steps(before, progress)?, "steps"),
            false => (self.store.purge_runs(before, progress)?, "jobs"),
        };
        if purged > 0 {
            log::debug!("purged {purged} {what} from the history");
            self.has_purged |= !steps_only;
        }
        Ok(purged)
    }
}

/// When the sweep may be made again.
fn rest_after(sweep: impl FnOnce() -> sluice_store::Result<usize>) -> sluice_store::Result<Instant> {
    let began = Instant::now();
    sweep().map(|_| Instant::now() + began.elapsed() * REST_FACTOR)
}
