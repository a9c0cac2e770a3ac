//! Puts a demand to a cluster.

use itertools::Itertools;
use sluice_model::config::Config;
use sluice_model::{Book, Gid, Identity, JobFilter, JobId, JobRequest, Refusal, Seconds, Submission, Uid};
use sluice_scheduler::{Applicant, Forecast};
use std::collections::HashMap;
use std::sync::Arc;

use crate::figures::{Figures, Tally};
use crate::{Arrival, Cluster, Demand, accounts};

/// A job that still waits when nothing has run for this long is taken never to start.
const PATIENCE: Seconds = Seconds(7 * 86_400);
const FIRST_UID: u32 = 10_000;

/// Without a book, the accounts are those that the jobs name. `progress` is called for each arrival.
pub fn simulate(
    mut config: Config,
    book: Option<Book>,
    demand: Demand,
    mut progress: impl FnMut(),
) -> Result<Figures, Refusal> {
    // Neither a user's groups nor the host that they submitted from are known.
    for partition in &mut config.partitions {
        (partition.allow_groups, partition.submit_hosts) = (Vec::new(), Vec::new());
    }
    config.jobs.min_job_age = Seconds(1);
    let book = book.unwrap_or_else(|| accounts::implied_by(&demand.arrivals));
    let tally = Tally::new(&config, demand.period.clone());
    let mut cluster = Cluster::new(config, book.into_edits(), demand.period.start, tally)?;
    let (mut applicants, mut previous) = (HashMap::new(), None);
    for arrival in demand.arrivals {
        cluster.run_until(arrival.at);
        let uid = if arrival.user == "root" { 0 } else { FIRST_UID + applicants.len() as u32 };
        let applicant = applicants.entry(arrival.user.clone()).or_insert_with(|| applicant(&arrival.user, uid));
        let submitted = cluster.submit(applicant, submission(&arrival, previous), arrival.tasks.clone());
        previous = submitted.as_ref().ok().copied();
        let job = previous.and_then(|id| cluster.core.job(id));
        cluster.watcher.arrived(&arrival, job.map(|job| &**job), submitted.err());
        progress();
    }
    cluster.run_until(demand.period.end);
    loop {
        while let Some(end) = cluster.next_end() {
            cluster.run_until(end.max(cluster.now + Seconds(1)));
        }
        let started = cluster.watcher.starts();
        cluster.run_until(cluster.now + PATIENCE);
        if cluster.watcher.starts() == started {
            break;
        }
    }
    let (root, all, forecast) = (Identity::default(), JobFilter::default(), Forecast::default());
    let waiting = cluster.core.job_views(&root, &all, false, &forecast)?.collect_vec();
    Ok(cluster.watcher.figures(&waiting))
}

fn applicant(user: &str, id: u32) -> Applicant {
    let owner =
        Arc::new(Identity { uid: Uid(id), gid: Gid(id), user: user.into(), group: user.into(), groups: vec![] });
    Applicant { caller: owner.clone(), owner, favoured: false }
}

fn submission(arrival: &Arrival, previous: Option<JobId>) -> Submission {
    let Arrival { name, account, qos, partitions, resources, time_limit, follows, tasks, .. } = arrival.clone();
    let dependency = previous.filter(|_| follows).and_then(|job| format!("afterany:{job}").parse().ok());
    Submission {
        request: JobRequest { name, account, qos, partitions, resources, time_limit, ..JobRequest::default() },
        array: (tasks.len() > 1).then(|| format!("0-{}", tasks.len() - 1).parse().ok()).flatten(),
        dependency: dependency.unwrap_or_default(),
        ..Submission::default()
    }
}
