//! A store with a full cluster and a deep queue, made by running the core through some hours on a virtual clock.

use fastrand::Rng;
use itertools::Itertools;
use sluice_model::*;
use sluice_scheduler::{Applicant, Effect, Scheduler, Stored};
use sluice_store::{Blob, Store};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use crate::site::{self, Site};

const STEP: Seconds = Seconds(300);
const STEPS: usize = 48;
/// One job in so many has arguments of its own, and so shares no request with another.
const DISTINCT: u64 = 5;
/// A user submits so many jobs of a kind in a row.
const BURST: u64 = 10;
pub const HISTORY: Seconds = Seconds::YEAR;
const JOBS_IN_A_COMMIT: usize = 50_000;

struct Past<'a> {
    site: &'a Site,
    core: Scheduler,
    now: Timestamp,
    stored: Stored,
    random: Rng,
    submitted: u64,
    started: u64,
    ends: BTreeSet<(Timestamp, RunId)>,
    /// What else was written, and the last record of each live job.
    writes: Vec<Write>,
    live: BTreeMap<JobId, Arc<Job>>,
    /// The history is made of copies of these.
    ended: Vec<Arc<Job>>,
}

pub fn generate(site: &Site, waiting: usize, ended: u32, folder: &Path) -> anyhow::Result<()> {
    let blobs = [site::SCRIPT, site::ENVIRONMENT].map(Blob::new);
    let now = Timestamp::from(SystemTime::now()) - STEP.times(STEPS as u64 + 1);
    let saved = SavedState { accounts: site.accounts(), last_job: JobId(ended), ..SavedState::default() };
    let mut past = Past {
        site,
        core: Scheduler::restore(site.config.clone(), saved, now),
        now,
        stored: Stored { script: blobs[0].id(), environment: blobs[1].id(), past: Vec::new() },
        random: Rng::with_seed(2),
        submitted: 0,
        started: 0,
        ends: BTreeSet::new(),
        writes: site.accounts().into_iter().map(Write::Account).collect(),
        live: BTreeMap::new(),
        ended: Vec::new(),
    };
    for node in &site.config.nodes {
        past.core.node_hello(&node.name, site::facts(node), &[], &[], now)?;
    }
    for step in 1..=STEPS {
        past.advance();
        let wanted = (waiting * step / STEPS).max(waiting.min(5 * site.config.nodes.len()));
        past.submit_until(wanted as u64)?;
        past.settle();
    }
    past.submit_until(waiting as u64)?;
    past.settle();

    std::fs::create_dir_all(folder)?;
    let mut store = Store::open(folder)?;
    store.commit(&past.writes, &blobs)?;
    let bursts = past.ended.iter().cycle().zip(0..).flat_map(|(job, burst)| {
        let mut job = (**job).clone();
        give_arguments(Arc::make_mut(&mut job.request), burst);
        std::iter::repeat_n(job, BURST as usize)
    });
    let history = (1..=ended).zip(bursts).map(|(id, job)| {
        let ago = STEP.times(STEPS as u64) + Seconds(HISTORY.0 * u64::from(ended - id) / u64::from(ended));
        let [eligible, started, ended] = [job.eligible, job.started, job.ended].map(|time| Some(time? - ago));
        Job { id: JobId(id), submitted: job.submitted - ago, eligible, started, ended, ..job }
    });
    // Real jobs do not start on a grid of five minutes, and plans would be simpler if they did.
    let live = past.live.values().map(|job| Job {
        started: job.started.map(|time| time + Seconds(past.random.u64(..STEP.0))),
        ..(**job).clone()
    });
    for jobs in &history.chain(live).chunks(JOBS_IN_A_COMMIT) {
        store.commit(&jobs.map(|job| Write::Job(Arc::new(job))).collect_vec(), &blobs)?;
    }
    Ok(())
}

fn give_arguments(request: &mut JobRequest, seed: u64) {
    request.launch.arguments = vec!["--seed".into(), seed.to_string().into()];
    request.launch.submit_line = format!("sbatch train.sh --seed {seed}").into();
}

impl Past<'_> {
    fn advance(&mut self) {
        self.now = self.now + STEP;
        self.core.excuse_silence(self.now);
        while let Some((_, run)) = self.ends.first().copied().filter(|&(end, _)| end <= self.now) {
            self.ends.pop_first();
            let Some(given) = self.live.get(&run.job).and_then(|job| job.allocation.clone()) else { continue };
            let end = ScriptEnd::bare(self.now, ScriptResult::Exited(Exit::Code(0)));
            given.node_names().for_each(|node| self.core.run_ended(node, run, end.clone(), self.now));
        }
    }

    fn submit_until(&mut self, waiting: u64) -> anyhow::Result<()> {
        while self.submitted - self.started < waiting {
            let (owner, request) = &self.site.classes[(self.submitted / BURST) as usize % self.site.classes.len()];
            self.submitted += 1;
            let mut submission = Submission { request: request.clone(), ..Submission::default() };
            submission.key = SubmitKey(self.random.u64(..));
            if self.submitted % (DISTINCT * BURST * 7) < BURST * 7 {
                give_arguments(&mut submission.request, self.submitted);
            }
            let applicant = Applicant { caller: owner.clone(), owner: owner.clone(), favoured: false };
            self.core.submit(&applicant, submission, &self.stored, self.now)?;
        }
        Ok(())
    }

    fn settle(&mut self) {
        for effect in self.core.settle(self.now) {
            match effect {
                Effect::Write(Write::Job(job)) if job.is_live() => _ = self.live.insert(job.id, job),
                Effect::Write(Write::Job(job)) => {
                    self.live.remove(&job.id);
                    self.ended.push(job);
                }
                Effect::Write(other) => self.writes.push(other),
                Effect::Launch(job) => {
                    let limit = job.needs.time_limit.planned().0;
                    self.ends.insert((self.now + Seconds(self.random.u64(limit / 10..limit - STEP.0)), job.run()));
                    self.started += 1;
                }
                _ => {}
            }
        }
    }
}
