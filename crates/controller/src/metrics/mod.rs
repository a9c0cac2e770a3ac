//! What Prometheus is told: what the engine has measured, and counts that are read off a snapshot.

mod server;

use itertools::Itertools;
use prometheus_client::encoding::text;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::metrics::{counter::Counter, family::Family, gauge::Gauge};
use prometheus_client::registry::Registry;
use sluice_model::{Job, JobState, Reason, Write};
use sluice_scheduler::{Scheduler, Stock};
use std::collections::BTreeMap;
use std::time::Instant;

pub(crate) use server::listen;

const WAIT_BUCKETS: [f64; 11] =
    [0.0, 10.0, 60.0, 300.0, 900.0, 3600.0, 14_400.0, 43_200.0, 86_400.0, 259_200.0, 604_800.0];

pub(crate) struct Metrics {
    scheduling: Histogram,
    commits: Histogram,
    failed_commits: Counter,
    waits: Histogram,
    server: server::Slot,
}

impl Default for Metrics {
    fn default() -> Self {
        // From 62.5 µs to 16 s.
        let latencies = || Histogram::new(exponential_buckets(1.0 / 16_000.0, 2.0, 19));
        Metrics {
            scheduling: latencies(),
            commits: latencies(),
            failed_commits: Counter::default(),
            waits: Histogram::new(WAIT_BUCKETS),
            server: Default::default(),
        }
    }
}

fn timed<T>(histogram: &Histogram, work: impl FnOnce() -> T) -> T {
    let began = Instant::now();
    let outcome = work();
    histogram.observe(began.elapsed().as_secs_f64());
    outcome
}

impl Metrics {
    pub fn scheduling<T>(&self, settle: impl FnOnce() -> T) -> T {
        timed(&self.scheduling, settle)
    }

    pub fn committing<T, E>(&self, commit: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
        timed(&self.commits, commit).inspect_err(|_| _ = self.failed_commits.inc())
    }

    /// Takes note of the runs that `writes` start, which were made on the state `before`.
    pub fn count_starts(&self, writes: &[Write], before: &Scheduler) {
        let jobs = writes.iter().filter_map(|write| if let Write::Job(job) = write { Some(job) } else { None });
        let had_started =
            |job: &Job| before.job(job.id).is_some_and(|old| old.attempt == job.attempt && old.started.is_some());
        for job in jobs.filter(|job| job.state == JobState::Running && !had_started(job)).unique_by(|job| job.run()) {
            job.wait().into_iter().for_each(|wait| self.waits.observe(wait.0 as f64));
        }
    }

    /// In the OpenMetrics text format.
    fn page(&self, snapshot: &Scheduler) -> String {
        let mut registry = Registry::with_prefix("sluice");
        describe_queue(&mut registry, snapshot);
        describe_hardware(&mut registry, snapshot);
        let histograms = [
            ("job_wait_seconds", "From when a job became eligible to its start", &self.waits),
            ("scheduling_duration_seconds", "What the core took to act on one round's changes", &self.scheduling),
            ("commit_duration_seconds", "What the store took to make one round's changes durable", &self.commits),
        ];
        histograms.into_iter().for_each(|(name, help, histogram)| registry.register(name, help, histogram.clone()));
        registry.register("commit_failures", "Commits that failed and were undone", self.failed_commits.clone());
        let mut page = String::new();
        text::encode(&mut page, &registry).expect("a string takes any text");
        page
    }
}

type Labels = Vec<(&'static str, String)>;

fn gauges(registry: &mut Registry, name: &str, help: &str, values: impl IntoIterator<Item = (Labels, u64)>) {
    let family = Family::<Labels, Gauge>::default();
    for (labels, value) in values {
        family.get_or_create(&labels).set(value.try_into().unwrap_or(i64::MAX));
    }
    registry.register(name, help, family);
}

fn describe_queue(registry: &mut Registry, snapshot: &Scheduler) {
    let mut census = snapshot.census();
    // A graph of an idle cluster shows zero, and not a gap.
    for usual in [
        (JobState::Running, Reason::None),
        (JobState::Pending, Reason::Resources),
        (JobState::Pending, Reason::Priority),
    ] {
        census.entry(usual).or_default();
    }
    let jobs = census
        .into_iter()
        .map(|((state, reason), count)| (vec![("state", state.to_string()), ("reason", reason.to_string())], count));
    gauges(registry, "jobs", "Jobs in the queue, an array by its tasks", jobs);
    let waits = snapshot.longest_waits().into_iter().map(|(name, wait)| (vec![("partition", name.into())], wait.0));
    gauges(registry, "longest_wait_seconds", "How long the oldest job that is next in its class has waited", waits);
}

fn describe_hardware(registry: &mut Registry, snapshot: &Scheduler) {
    let (mut cpus, mut gpus) = (Stock::default(), BTreeMap::<&str, Stock>::new());
    for stock in snapshot.config().nodes.iter().filter_map(|node| snapshot.stock(&node.name)) {
        cpus += stock.cpus;
        stock.gpus.into_iter().for_each(|(kind, stock)| *gpus.entry(kind.unwrap_or_default()).or_default() += stock);
    }
    let parts = |Stock { allocated, idle, unavailable, stranded }| {
        [("allocated", allocated), ("idle", idle), ("unavailable", unavailable), ("stranded", stranded)]
    };
    let cpus = parts(cpus).into_iter().take(3).map(|(state, count)| (vec![("state", state.into())], count));
    gauges(registry, "cpus", "CPUs that jobs can have", cpus);
    let gpus = gpus.into_iter().flat_map(|(kind, stock)| {
        parts(stock).map(|(state, count)| (vec![("type", kind.into()), ("state", state.into())], count))
    });
    gauges(registry, "gpus", "GPUs. A stranded one is free, but lacks the CPUs or memory to go with it", gpus);
}
