//! What is measured, in order.

use anyhow::{Context, ensure};
use fastrand::Rng;
use sluice_model::*;
use sluice_rpc::Client;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use crate::controller::{Controller, PATIENCE};
use crate::history;
use crate::nodes::{Answered, Nodes};
use crate::site::{self, Site};
use crate::timing::{show, timed};

const ENDS: usize = 1000;
const SUBMISSIONS: usize = 200;
const QUESTIONS: usize = 20;
const POLLERS: usize = 500;
/// These list the whole queue, and the others one user's jobs.
const POLLERS_OF_ALL: usize = 2;
const POLL_EVERY: Duration = Duration::from_secs(2);

struct Rig<'a> {
    site: &'a Site,
    nodes: Nodes,
    random: Rng,
}

pub fn run(site: &Site, waiting: usize, ended: u32) -> anyhow::Result<()> {
    let mut rig = Rig { site, nodes: Nodes::new(site)?, random: Rng::with_seed(3) };
    // The first controller hands the nodes their jobs, and is then killed.
    let first = Controller::start(&site.folder)?;
    rig.nodes.connect()?;
    rig.nodes.settle();
    drop(first);

    let began = Instant::now();
    let controller = Controller::start(&site.folder)?;
    show("restart, until it answers", [began.elapsed()]);
    rig.nodes.connect()?;
    rig.nodes.end_a_job(&mut rig.random)?;
    show("restart, until all nodes are back", [began.elapsed()]);

    let (client, connected) = (&controller.client, Instant::now());
    rig.nodes.end_a_job(&mut rig.random)?;
    let mut forecasts = std::iter::from_fn(|| controller.forecasts.recv_timeout(PATIENCE).ok());
    let forecast = forecasts.find(|forecast| forecast.began >= connected).context("no forecast was made")?;
    show(&format!("forecast of {} jobs", forecast.jobs), [forecast.took]);
    let queue = count_queue(client)?;
    ensure!(queue.len() * 10 >= waiting * 9, "only {} jobs wait", queue.len());

    rig.time_ends("")?;
    rig.time_questions(client, &queue)?;
    rig.time_submissions(client)?;
    rig.time_accounts(client)?;
    rig.time_polling(client)?;
    if ended > 0 {
        history::time_queries(client, site, ended, &mut rig.random)?;
        rig.time_purge(client)?;
    }
    println!("{:44}{} MiB", "the controller's peak memory", controller.peak_mib()?);
    Ok(())
}

fn list(client: &Client, user: Option<Uid>, each: impl FnMut(JobView)) -> anyhow::Result<()> {
    let filter = JobFilter { users: Vec::from_iter(user), ..JobFilter::default() };
    Ok(client.each_job(filter, false, each)?)
}

/// Returns the jobs that wait.
fn count_queue(client: &Client) -> anyhow::Result<Vec<JobId>> {
    let (mut waiting, mut starts, mut running) = (Vec::new(), Vec::<Timestamp>::new(), 0);
    let took = timed(|| {
        list(client, None, |job| match job.state {
            JobState::Pending => {
                waiting.push(job.id);
                starts.extend(job.start);
            }
            _ => running += 1,
        })
    })?;
    starts.sort_unstable();
    let middle = starts.get(starts.len() / 2).map(|start| start.since(std::time::SystemTime::now().into()).0 / 3600);
    println!(
        "{running} jobs run and {} wait; {} have a start time, half of them within {} h",
        waiting.len(),
        starts.len(),
        middle.unwrap_or(0) + 1
    );
    show("squeue of all", [took]);
    Ok(waiting)
}

fn show_ends(circumstance: &str, ends: &[Answered]) {
    show(&format!("end to acknowledgement{circumstance}"), ends.iter().map(|end| end.acknowledged));
    show(&format!("end to next start{circumstance}"), ends.iter().filter_map(|end| end.next_start));
}

impl Rig<'_> {
    fn time_ends(&mut self, circumstance: &str) -> anyhow::Result<()> {
        let ends = (0..ENDS).map(|_| self.nodes.end_a_job(&mut self.random)).collect::<Result<Vec<_>, _>>()?;
        show_ends(circumstance, &ends);
        Ok(())
    }

    fn time_questions(&mut self, client: &Client, queue: &[JobId]) -> anyhow::Result<()> {
        let why = |_| timed(|| client.why(self.random.choice(queue).map(|&job| job.into()), true));
        show("why, with remedies", (0..QUESTIONS).map(why).collect::<Result<Vec<_>, _>>()?);
        let users = self.site.users.iter().take(QUESTIONS);
        let theirs = users.map(|user| timed(|| list(client, Some(user.uid), drop)));
        show("squeue of a user", theirs.collect::<Result<Vec<_>, _>>()?);
        Ok(())
    }

    fn time_submissions(&mut self, client: &Client) -> anyhow::Result<()> {
        let operator = &self.site.operator;
        let mut submit = |array: Option<ArrayRequest>| {
            let (script, environment) = (site::SCRIPT.into(), site::ENVIRONMENT.into());
            let request = site::request(&operator.user, &mut Rng::with_seed(self.random.u64(..5)));
            let request = JobRequest { nice: 20_000, ..request };
            timed(|| client.submit(Submission { request, array, script, environment, ..Submission::default() }))
        };
        show("submission", (0..SUBMISSIONS).map(|_| submit(None)).collect::<Result<Vec<_>, _>>()?);
        show("submission of 1,000,000 tasks", [submit(Some("1-1000000".parse().ok().context("no array")?))?]);
        let own = (0..QUESTIONS).map(|_| timed(|| list(client, Some(operator.uid), drop)));
        show(&format!("squeue of a user with {} jobs", SUBMISSIONS + 1), own.collect::<Result<Vec<_>, _>>()?);
        let filter = Box::new(JobFilter { users: vec![operator.uid], ..JobFilter::default() });
        client.change(Change::Jobs { filter, action: JobAction::Cancel })?;
        Ok(())
    }

    fn time_accounts(&self, client: &Client) -> anyhow::Result<()> {
        let (account, name) = ("group0".to_string(), "newcomer".to_string());
        let key = AssociationKey { account: account.clone(), user: Some(name.clone()), partition: None };
        let edits = vec![
            AccountEdit::PutUser(User { name, default_account: account, ..User::default() }),
            AccountEdit::PutAssociation(Association { key, ..Association::default() }),
        ];
        let (_, version) = client.accounts()?;
        show("sacctmgr add user", [timed(|| client.change(Change::Accounts { version, edits }))?]);
        Ok(())
    }

    fn time_purge(&mut self, client: &Client) -> anyhow::Result<()> {
        std::thread::scope(|scope| {
            let (purge, mut ends) = (scope.spawn(|| history::time_purge(client)), Vec::new());
            while !purge.is_finished() {
                ends.push(self.nodes.end_a_job(&mut self.random)?);
            }
            show_ends(", meanwhile", &ends);
            purge.join().ok().context("the purge panicked")?
        })
    }

    fn time_polling(&mut self, client: &Client) -> anyhow::Result<()> {
        let (is_over, users, began) = (&AtomicBool::new(false), &self.site.users, Instant::now());
        let poll = |number: usize| {
            // They stand for commands on other hosts, which take no processor from the controller.
            let _ = rustix::process::setpriority_process(None, 19);
            let (user, mut polls) = ((number >= POLLERS_OF_ALL).then(|| users[number % users.len()].uid), Vec::new());
            std::thread::sleep(POLL_EVERY.mul_f64(number as f64 / POLLERS as f64));
            while !is_over.load(Ordering::Relaxed) && began.elapsed() < PATIENCE {
                polls.push((user, timed(|| list(client, user, drop))));
                std::thread::sleep(POLL_EVERY);
            }
            polls
        };
        let (ends, polls) = std::thread::scope(|scope| {
            let pollers: Vec<_> = (0..POLLERS).map(|number| scope.spawn(move || poll(number))).collect();
            std::thread::sleep(POLL_EVERY);
            let ends = self.time_ends(&format!(", {POLLERS} polling"));
            is_over.store(true, Ordering::Relaxed);
            (ends, pollers.into_iter().flat_map(|poller| poller.join().unwrap_or_default()).collect::<Vec<_>>())
        });
        for (what, of_a_user) in [("their squeue of a user", true), ("their squeue of all", false)] {
            let theirs = polls.iter().filter(|(user, _)| user.is_some() == of_a_user);
            show(what, theirs.filter_map(|(_, took)| took.as_ref().ok().copied()));
        }
        println!("{:44}{}", "their failures and time-outs", polls.iter().filter(|(_, took)| took.is_err()).count());
        ends
    }
}
