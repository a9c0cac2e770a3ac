//! What is measured while a simulation runs, and its sums.

use itertools::Itertools;
use sluice_model::config::Config;
use sluice_model::{Job, JobState, JobView, Refusal, Seconds, Timestamp};
use sluice_scheduler::{Scheduler, Stock};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;

use crate::{Arrival, Watcher};

const HOUR: f64 = 3600.0;

#[derive(Debug, Default, PartialEq)]
pub struct Figures {
    pub period: Range<Timestamp>,
    pub cpus: Hours,
    /// In gibibytes.
    pub memory: Hours,
    pub gpus: Hours,
    /// Runs that ended for another job's sake.
    pub preempted: u64,
    pub timed_out: u64,
    pub all: AccountFigures,
    /// Jobs without an account are under the empty name.
    pub accounts: BTreeMap<String, AccountFigures>,
    /// How many jobs each kind of refusal met, and what was said of the first.
    pub refused: BTreeMap<String, (u64, String)>,
    /// By their reason at the end.
    pub never_started: BTreeMap<String, u64>,
}

/// What became of a kind of hardware within the period: see `Stock`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Hours {
    pub allocated: f64,
    pub idle: f64,
    pub stranded: f64,
    pub unavailable: f64,
}

impl Hours {
    pub fn total(&self) -> f64 {
        self.allocated + self.idle + self.stranded + self.unavailable
    }

    /// From 0 to 1.
    pub fn utilisation(&self) -> f64 {
        if self.allocated > 0.0 { self.allocated / self.total() } else { 0.0 }
    }

    fn add(&mut self, stock: Stock, hours: f64) {
        self.allocated += stock.allocated as f64 * hours;
        self.idle += stock.idle as f64 * hours;
        self.stranded += stock.stranded as f64 * hours;
        self.unavailable += stock.unavailable as f64 * hours;
    }
}

/// Each task of an array is a job.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AccountFigures {
    pub submitted: u64,
    pub started: u64,
    /// From when a job was eligible to its first start.
    pub waits: Option<Waits>,
    pub recorded_waits: Option<Waits>,
    pub cpu_hours: f64,
    pub gpu_hours: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Waits {
    pub mean: Seconds,
    pub median: Seconds,
    pub percentile_90: Seconds,
    pub longest: Seconds,
}

impl Waits {
    fn of(waits: &[Seconds]) -> Option<Waits> {
        let sorted = waits.iter().copied().sorted().collect_vec();
        let (median, percentile_90, longest) = (percentile(&sorted, 50)?, percentile(&sorted, 90)?, *sorted.last()?);
        let mean = Seconds(waits.iter().copied().sum::<Seconds>().0 / waits.len() as u64);
        Some(Waits { mean, median, percentile_90, longest })
    }
}

pub fn percentile<T: Copy>(sorted: &[T], percent: usize) -> Option<T> {
    sorted.get(sorted.len() * percent / 100).copied()
}

#[derive(Default)]
struct Share {
    submitted: u64,
    waits: Vec<Seconds>,
    recorded_waits: Vec<Seconds>,
    cpu_hours: f64,
    gpu_hours: f64,
}

impl Share {
    fn figures(&self) -> AccountFigures {
        let Share { submitted, cpu_hours, gpu_hours, .. } = *self;
        let (waits, recorded_waits) = (Waits::of(&self.waits), Waits::of(&self.recorded_waits));
        AccountFigures { submitted, started: self.waits.len() as u64, waits, recorded_waits, cpu_hours, gpu_hours }
    }
}

/// CPUs, memory and GPUs.
type Stocks = [Stock; 3];

#[derive(Default)]
pub struct Tally {
    figures: Figures,
    all: Share,
    accounts: BTreeMap<String, Share>,
    /// The runs that have started and are still in the queue.
    running: BTreeSet<sluice_model::RunId>,
    starts: u64,
    nodes: HashMap<String, Stocks>,
    /// Those whose jobs have changed since they were last counted.
    stale_nodes: BTreeSet<String>,
    stocks: Stocks,
    counted_until: Timestamp,
}

impl Tally {
    pub fn new(config: &Config, period: Range<Timestamp>) -> Tally {
        let stale_nodes = config.nodes.iter().map(|node| node.name.clone()).collect();
        Tally {
            stale_nodes,
            counted_until: period.start,
            figures: Figures { period, ..Figures::default() },
            ..Tally::default()
        }
    }

    pub fn starts(&self) -> u64 {
        self.starts
    }

    fn charge(&mut self, account: Option<&String>, add: impl Fn(&mut Share)) {
        add(&mut self.all);
        add(self.accounts.entry(account.map(|name| name.to_lowercase()).unwrap_or_default()).or_default());
    }

    pub fn arrived(&mut self, arrival: &Arrival, job: Option<&Job>, refusal: Option<Refusal>) {
        let jobs = arrival.tasks.len() as u64;
        self.charge(job.map_or(&arrival.account, |job| &job.request.account).as_ref(), |share| {
            share.submitted += jobs;
            share.recorded_waits.extend(arrival.recorded_wait);
        });
        if let Some(refusal) = refusal {
            self.figures.refused.entry(refusal.to_string()).or_insert((0, refusal.detail)).0 += jobs;
        }
    }

    pub fn figures(self, waiting: &[JobView]) -> Figures {
        let mut figures = self.figures;
        for job in waiting {
            let jobs = job.array.as_ref().map_or(1, |array| array.tasks.count());
            *figures.never_started.entry(job.reason.to_string()).or_default() += u64::from(jobs);
        }
        let accounts = self.accounts.iter().map(|(name, share)| (name.clone(), share.figures())).collect();
        Figures { all: self.all.figures(), accounts, ..figures }
    }
}

impl Watcher for Tally {
    fn saved(&mut self, job: Arc<Job>) {
        let (Some(allocation), Some(started)) = (&job.allocation, job.started) else { return };
        self.stale_nodes.extend(allocation.node_names().map(String::from));
        let account = job.request.account.as_ref();
        if job.is_live() && self.running.insert(job.run()) {
            self.starts += 1;
            let wait = job.wait().filter(|_| job.attempt.0 == 0);
            self.charge(account, |share| share.waits.extend(wait));
        } else if !job.is_live() && self.running.remove(&job.run()) {
            let hours = job.run_time(started).0 as f64 / HOUR;
            let gpus: u64 = allocation.nodes.iter().map(|share| share.gpus()).sum();
            self.charge(account, |share| {
                share.cpu_hours += hours * f64::from(allocation.tres.cpus);
                share.gpu_hours += hours * gpus as f64;
            });
            self.figures.timed_out += u64::from(job.state == JobState::Timeout);
            self.figures.preempted += u64::from(matches!(job.state, JobState::Preempted | JobState::Requeued));
        }
    }

    fn settled(&mut self, core: &Scheduler, now: Timestamp) {
        let until = now.min(self.figures.period.end);
        let hours = until.since(std::mem::replace(&mut self.counted_until, until)).0 as f64 / HOUR;
        let [cpus, memory, gpus] = self.stocks;
        self.figures.cpus.add(cpus, hours);
        self.figures.memory.add(memory, hours / 1024.0);
        self.figures.gpus.add(gpus, hours);
        for name in std::mem::take(&mut self.stale_nodes) {
            let Some(node) = core.stock(&name) else { continue };
            let mut new = [node.cpus, node.memory, Stock::default()];
            node.gpus.iter().for_each(|&(_, stock)| new[2] += stock);
            let old = self.nodes.insert(name, new).unwrap_or_default();
            for (kind, total) in self.stocks.iter_mut().enumerate() {
                *total += new[kind];
                *total -= old[kind];
            }
        }
    }
}
