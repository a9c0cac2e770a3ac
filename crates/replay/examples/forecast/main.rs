//! Replays a generated month of a busy GPU cluster, and prints how far off the planned and the expected starts were.
//! `docs/forecast.md` has the method.

mod report;
mod site;

use sluice_model::{Job, JobId, JobState, Seconds, TimeLimit, Timestamp};
use sluice_replay::workload::{DAY, Workload};
use std::collections::BTreeMap;
use std::error::Error;
use std::sync::Arc;

use report::Answer;

/// It keeps the latest record of every job.
type Cluster = sluice_replay::Cluster<BTreeMap<JobId, Arc<Job>>>;

const USAGE: &str = "usage: forecast SEED [fair-share|arrival] [ASK_ONE_IN]";
const BEGINNING: Timestamp = Timestamp(1_800_000_000);
/// The queue and the history fill up first.
const DAYS_BEFORE: u32 = 7;
const DAYS: u32 = 30;
/// Others go on submitting while the month's last jobs wait.
const DAYS_AFTER: u32 = 5;
const LOAD: f64 = 0.88;
const ASK_ONE_IN: u32 = 40;

fn day(number: u32) -> Timestamp {
    BEGINNING + Seconds(DAY as u64).times(number)
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let seed: u64 = arguments.next().and_then(|seed| seed.parse().ok()).ok_or(USAGE)?;
    let fair_share = match arguments.next().as_deref() {
        None | Some("fair-share") => true,
        Some("arrival") => false,
        Some(_) => return Err(USAGE.into()),
    };
    let one_in = arguments.next().map_or(Some(ASK_ONE_IN), |n| n.parse().ok().filter(|&n| n > 0)).ok_or(USAGE)?;

    let (days, busy_gpus) = (DAYS_BEFORE + DAYS + DAYS_AFTER, LOAD * f64::from(site::GPUS));
    let month = day(DAYS_BEFORE)..day(DAYS_BEFORE + DAYS);
    let mut cluster = Cluster::new(site::config(fair_share)?, site::accounts(), BEGINNING, BTreeMap::new())?;
    let (mut dice, mut answers, mut job) = (fastrand::Rng::with_seed(!seed), Vec::new(), JobId::default());
    let (most_gpus, longest) = (site::GPUS, TimeLimit::Unlimited);
    for order in (Workload { seed, users: site::USERS, days, busy_gpus, most_gpus, longest }).orders() {
        cluster.run_until(BEGINNING + order.at);
        let (applicant, submission) = site::application(&order, job)?;
        job = cluster.submit(&applicant, submission, order.tasks)?;
        let has_to_wait = cluster.watcher[&job].state == JobState::Pending;
        if month.contains(&cluster.now) && has_to_wait && dice.u32(..one_in) == 0 {
            answers.extend(ask(&cluster, job));
        }
    }
    cluster.run_until(day(2 * days));
    report::describe_month(&cluster, month);
    Ok(report::score(&cluster, &answers)?)
}

/// What the owner of each waiting job would be told, now that `newest` has come.
fn ask(cluster: &Cluster, newest: JobId) -> Vec<Answer> {
    let forecast = cluster.core.add_expectations(cluster.core.forecast());
    let waiting = cluster.watcher.values().filter(|job| job.state == JobState::Pending);
    let answers = waiting.map(|job| Answer {
        task: (job.array_id(), job.reference().tasks.and_then(|tasks| tasks.first())),
        is_new: job.id == newest,
        asked: cluster.now,
        planned: forecast.start(job.id),
        expected: forecast.expected(job.id),
    });
    answers.collect()
}
