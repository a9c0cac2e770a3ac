//! The figures of a replay.

use itertools::Itertools;
use sluice_model::{GPU, Job, JobId, JobState, Resource, Timestamp};
use sluice_replay::workload::HOUR;
use std::collections::BTreeMap;
use std::ops::Range;

use crate::{Cluster, site};

/// What was said of a job, or of an array's next task, while it waited.
pub struct Answer {
    pub task: (JobId, Option<u32>),
    /// It had just been submitted.
    pub is_new: bool,
    pub asked: Timestamp,
    pub planned: Option<Timestamp>,
    pub expected: Option<Timestamp>,
}

/// In hours. An error above zero is a job that started sooner than was said.
struct Sample {
    is_new: bool,
    wait: f64,
    planned_error: f64,
    expected_error: f64,
}

fn hours(from: Timestamp, until: Timestamp) -> f64 {
    (until.0 - from.0) as f64 / HOUR
}

fn percentile(values: impl Iterator<Item = f64>, percent: usize) -> f64 {
    sluice_replay::percentile(&values.sorted_by(f64::total_cmp).collect_vec(), percent).unwrap_or(f64::NAN)
}

pub fn describe_month(cluster: &Cluster, month: Range<Timestamp>) {
    let gpus = Resource::Gres { name: GPU.into(), kind: None };
    let gpu_hours = |job: &Job| {
        let within = hours(job.started?.max(month.start), job.ended?.min(month.end)).max(0.0);
        Some(within * job.allocation.as_ref()?.tres.of(&gpus) as f64)
    };
    let used: f64 = cluster.watcher.values().filter_map(|job| gpu_hours(job)).sum();
    let busy = 100.0 * used / (hours(month.start, month.end) * f64::from(site::GPUS));
    let jobs = cluster.watcher.values().filter(|job| month.contains(&job.submitted)).collect_vec();
    let percent = |holds: fn(&Job) -> bool| 100 * jobs.iter().filter(|job| holds(job)).count() / jobs.len().max(1);
    let shares = jobs.iter().map(|job| job.run_time(cluster.now).0 as f64 / job.needs.time_limit.planned().0 as f64);
    println!(
        "{} jobs kept {busy:.0}% of the GPUs busy. {}% waited, {}% failed, {}% timed out. The median used {:.0}% of its limit.",
        jobs.len(),
        percent(|job| job.started != Some(job.submitted)),
        percent(|job| job.state == JobState::Failed),
        percent(|job| job.state == JobState::Timeout),
        100.0 * percentile(shares, 50),
    );
}

/// Every answer counts: one without a start is an error of the program, and so is a job that never started.
pub fn score(cluster: &Cluster, answers: &[Answer]) -> Result<(), String> {
    let starts = cluster.watcher.values().filter_map(|job| Some(((job.array_id(), job.task()), job.started?)));
    let starts: BTreeMap<_, _> = starts.collect();
    let sample = |answer: &Answer| {
        let start = *starts.get(&answer.task)?;
        let (planned_error, expected_error) = (hours(start, answer.planned?), hours(start, answer.expected?));
        Some(Sample { is_new: answer.is_new, wait: hours(answer.asked, start), planned_error, expected_error })
    };
    let lacking = |answer: &Answer| format!("job {} lacks a planned, expected or real start", answer.task.0);
    let samples: Vec<_> = answers.iter().map(|answer| sample(answer).ok_or_else(|| lacking(answer))).try_collect()?;
    println!("{:>35} {:>22} {:>22}", "", "planned, error in h", "expected, error in h");
    println!("{:<18} answers   wait h{} ratio", "", "   median    90%   bias".repeat(2));
    print_row("just submitted", &samples.iter().filter(|sample| sample.is_new).collect_vec());
    print_row("all that waited", &samples.iter().collect_vec());
    Ok(())
}

fn print_row(title: &str, samples: &[&Sample]) {
    let figures = |error: fn(&Sample) -> f64| {
        let errors = || samples.iter().map(|sample| error(sample));
        let [median, most] = [50, 90].map(|percent| percentile(errors().map(f64::abs), percent));
        (median, format!("{median:>9.2}{most:>7.1}{:>+7.1}", percentile(errors(), 50)))
    };
    let (planned, expected) = (figures(|sample| sample.planned_error), figures(|sample| sample.expected_error));
    let (wait, ratio) = (percentile(samples.iter().map(|sample| sample.wait), 50), expected.0 / planned.0);
    println!("{title:<18}{:>8}{wait:>9.2}{}{}{ratio:>6.2}", samples.len(), planned.1, expected.1);
}
