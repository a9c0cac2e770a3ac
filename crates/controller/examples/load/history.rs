//! What `sacct` asks of the jobs that have ended, and a purge of the oldest.

use anyhow::ensure;
use fastrand::Rng;
use sluice_model::*;
use sluice_rpc::Client;
use std::ops::ControlFlow;
use std::time::{Instant, SystemTime};

use crate::seed::HISTORY;
use crate::site::Site;
use crate::timing::{show, timed};

const DAY: Seconds = Seconds(86_400);
const PURGED_DAYS: u64 = 10;

fn days_into_history(days: u64) -> Timestamp {
    Timestamp::from(SystemTime::now()) - HISTORY + DAY.times(days)
}

/// The jobs from 1 to `ended` are the history.
pub fn time_queries(client: &Client, site: &Site, ended: u32, random: &mut Rng) -> anyhow::Result<()> {
    let any_day = |random: &mut Rng| {
        let since = days_into_history(random.u64(..HISTORY.0 / DAY.0 - 2));
        HistoryFilter { since, until: since + DAY, ..HistoryFilter::default() }
    };
    let of_any_user = |filter, random: &mut Rng| HistoryFilter {
        users: random.choice(&site.users).map(|user| user.uid).into_iter().collect(),
        ..filter
    };
    let job = |_| HistoryFilter { jobs: vec![JobId(random.u32(1..=ended)).into()], ..HistoryFilter::default() };
    time_each(client, "sacct -j", (0..200).map(job))?;
    time_each(client, "sacct of a user's day", (0..50).map(|_| of_any_user(any_day(random), random)))?;
    time_each(client, "sacct of everybody's day", (0..10).map(|_| any_day(random)))?;
    let today = HistoryFilter { since: Timestamp::from(SystemTime::now()) - DAY, ..HistoryFilter::default() };
    time_each(client, "sacct of a user, up to now", (0..20).map(|_| of_any_user(today.clone(), random)))
}

fn time_each(client: &Client, what: &str, filters: impl Iterator<Item = HistoryFilter>) -> anyhow::Result<()> {
    let mut found = 0;
    let mut count = |_, _| {
        found += 1;
        ControlFlow::Continue(())
    };
    let ask = |filter| timed(|| client.history_with_steps(HistoryFilter { with_steps: true, ..filter }, &mut count));
    let times = filters.map(ask).collect::<Result<Vec<_>, _>>()?;
    ensure!(found > 0, "{what} found no job");
    show(&format!("{what} ({:.0} jobs)", f64::from(found) / times.len() as f64), times);
    Ok(())
}

pub fn time_purge(client: &Client) -> anyhow::Result<()> {
    let purge = Change::PurgeHistory { ended_before: days_into_history(PURGED_DAYS), steps_only: false };
    let (began, mut purged) = (Instant::now(), 0);
    while let more @ 1.. = client.change(purge.clone())?.purged {
        purged += more;
    }
    ensure!(purged > 0, "no job was purged");
    show(&format!("purge of {PURGED_DAYS} days ({purged} jobs)"), [began.elapsed()]);
    Ok(())
}
