//! Fills a store with made-up jobs, and times it. `docs/performance.md` has the method.

use sluice_model::*;
use sluice_store::{Blob, Store};
use std::error::Error;
use std::ops::{ControlFlow, Range};
use std::path::Path;
use std::sync::Arc;
use std::time::{Instant, SystemTime};

const USAGE: &str = "usage: history finished|waiting FOLDER JOBS    (adds jobs until there are that many)\n       \
                     history time|purge FOLDER";
const DAY: i64 = 86_400;
/// So that ten million are a year's.
const JOBS_OF_A_DAY: i64 = 27_400;
const USERS: u64 = 1000;
/// So many finished jobs in a row have the same request, as in a sweep.
const ALIKE: u32 = 10;
const SAMPLES: u32 = 300;

type Outcome = Result<(), Box<dyn Error>>;

fn main() -> Outcome {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let open = |folder: &str| Store::open(Path::new(folder));
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["finished", folder, jobs] => fill(&mut open(folder)?, jobs.parse()?, true),
        ["waiting", folder, jobs] => fill(&mut open(folder)?, jobs.parse()?, false),
        ["time", folder] => time(&mut open(folder)?),
        ["purge", folder] => purge(&mut open(folder)?),
        _ => Err(USAGE.into()),
    }
}

fn scramble(number: u32) -> u64 {
    u64::from(number).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 24
}

/// Job 1 came two years ago.
fn submitted(id: u32) -> Timestamp {
    let today = Timestamp::from(SystemTime::now()).0 / DAY;
    Timestamp((today - 730) * DAY + i64::from(id) * DAY / JOBS_OF_A_DAY)
}

fn blobs() -> [Blob; 2] {
    ["#!/bin/sh\ntrue\n", "PATH=/usr/bin\0"].map(Blob::new)
}

/// With a request that no other job has.
fn waiting(id: u32) -> Job {
    let user = (scramble(id) % USERS) as u32;
    let (name, uid) = (format!("user{user}"), 10_000 + user);
    let owner = Identity { uid: Uid(uid), gid: Gid(uid), user: name.clone(), group: name.clone(), groups: Vec::new() };
    let limits = ["AS", "CORE", "CPU", "DATA", "FSIZE", "MEMLOCK", "NOFILE", "NPROC", "RSS", "STACK"];
    let launch = LaunchRequest {
        work_dir: format!("/home/{name}/project").into(),
        limits: Arc::new(limits.map(|name| ProcessLimit { name: name.into(), value: None }).into()),
        submit_host: "login".into(),
        submit_line: format!("sbatch train.sh --seed {id}").into(),
        ..LaunchRequest::default()
    };
    let resources = Arc::new(ResourceRequest { cpus_per_task: Some(1 + id % 5), ..ResourceRequest::default() });
    let (name, partitions, time_limit) = ("train".into(), vec!["main".into()], Some(TimeLimit::Minutes(600)));
    let request = JobRequest { name, partitions, time_limit, resources, launch, ..JobRequest::default() };
    let ([script, environment], submitted) = (blobs().map(|blob| blob.id()), submitted(id));
    let (owner, request, eligible) = (Arc::new(owner), Arc::new(request), Some(submitted));
    Job {
        id: JobId(id),
        key: SubmitKey(scramble(id)),
        owner,
        request,
        script,
        environment,
        submitted,
        eligible,
        ..Job::default()
    }
}

fn started(job: Job) -> Job {
    let share = NodeShare { node: "n1".into(), cpus: 1, cpu_ids: vec![0], tasks: 1, ..NodeShare::default() };
    let tres = Tres { cpus: 1, nodes: 1, ..Tres::default() };
    let allocation = Some(Arc::new(Allocation { partition: "main".into(), nodes: vec![share], tres }));
    Job { state: JobState::Running, started: Some(job.submitted), allocation, ..job }
}

/// One in twenty stays for up to a month, and the others for up to four hours.
fn ended(job: Job) -> Job {
    let lot = scramble(job.id.0);
    let at = job.submitted + Seconds(lot / 20 % if lot.is_multiple_of(20) { 30 * DAY as u64 } else { 4 * 3600 });
    let script_end = Some(ScriptEnd::bare(at, ScriptResult::Exited(Exit::Code(0))).into());
    Job { state: JobState::Completed, ended: Some(at), script_end, ..job }
}

fn save(store: &mut Store, jobs: impl IntoIterator<Item = Job>) -> sluice_store::Result<()> {
    store.commit(&Vec::from_iter(jobs.into_iter().map(|job| Write::Job(job.into()))), &blobs())
}

fn last_job(store: &Store) -> sluice_store::Result<u32> {
    Ok(store.load(Timestamp::NEVER)?.last_job.0)
}

fn fill(store: &mut Store, total: u32, is_finished: bool) -> Outcome {
    let mut like = Job::default();
    for first in (last_job(store)? + 1..=total).step_by(20_000) {
        let jobs = (first..=total.min(first + 19_999)).map(|id| {
            if !is_finished {
                return waiting(id);
            } else if id == first || id % ALIKE == 0 {
                like = waiting(id);
            }
            let submitted = submitted(id);
            ended(started(Job { id: JobId(id), submitted, eligible: Some(submitted), ..like.clone() }))
        });
        save(store, jobs)?;
    }
    Ok(())
}

fn report(what: &str, rounds: Range<u32>, mut work: impl FnMut(u32) -> sluice_store::Result<usize>) -> Outcome {
    let (mut times, mut found) = (Vec::new(), 0);
    for round in rounds {
        let began = Instant::now();
        found = work(round)?;
        times.push(began.elapsed());
    }
    times.sort();
    let [median, worst] = [50, 99].map(|percent| times[times.len() * percent / 100]);
    println!("{what:<34} median {median:>10.2?}   99% {worst:>10.2?}   jobs {found}");
    Ok(())
}

fn time(store: &mut Store) -> Outcome {
    let mut last = 0;
    report("loading the queue", 0..1, |_| {
        let mut state = store.load(Timestamp::NEVER)?;
        last = state.last_job.0;
        // Freeing them is no part of a restart.
        Ok(std::mem::take(&mut state.jobs).leak().len())
    })?;
    let new = last + 1..last + 1 + SAMPLES;
    report("committing a submission", new.clone(), |id| save(store, [waiting(id)]).map(|()| 1))?;
    report("committing a start", new.clone(), |id| save(store, [started(waiting(id))]).map(|()| 1))?;
    report("committing an end", new, |id| save(store, [ended(started(waiting(id)))]).map(|()| 1))?;

    let reader = store.readers().open()?;
    let count = |filter: HistoryFilter| {
        let mut found = 0;
        let each = |_| {
            found += 1;
            ControlFlow::Continue(())
        };
        reader.history(&filter, each).map(|()| found)
    };
    let any_job = |round: u32| 1 + (scramble(round) % u64::from(last)) as u32;
    let day = |round| {
        let since = submitted(any_job(round));
        HistoryFilter { since, until: since + Seconds(DAY as u64), ..HistoryFilter::default() }
    };
    report("one job", 1..SAMPLES, |round| {
        count(HistoryFilter { jobs: vec![JobId(any_job(round)).into()], ..Default::default() })
    })?;
    report("one day of one user", 1..30, |round| {
        count(HistoryFilter { users: vec![Uid(10_000 + round)], ..day(round) })
    })?;
    report("one day of everybody", 1..6, |round| count(day(round)))
}

/// Removes the oldest ten days while jobs are being submitted.
fn purge(store: &mut Store) -> Outcome {
    let (janitor, last) = (store.janitor(), last_job(store)?);
    let purging = std::thread::spawn(move || {
        let before = submitted(0) + Seconds(10 * DAY as u64);
        report("purging ten days", 0..1, |_| janitor.purge_runs(before, || ControlFlow::Continue(()))).is_ok()
    });
    report("a submission meanwhile", last + 1..last + 1 + 10 * SAMPLES, |id| {
        save(store, [ended(waiting(id))]).map(|()| 1)
    })?;
    if purging.join().unwrap_or(false) { Ok(()) } else { Err("the purge failed".into()) }
}
