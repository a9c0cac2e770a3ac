//! Nodes that hold what they are told to, each over a TLS connection of its own. They run nothing.

use anyhow::Context;
use fastrand::Rng;
use sluice_model::*;
use sluice_rpc::{ClusterKey, ControllerLink};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, mpsc};
use std::time::{Duration, Instant, SystemTime};
use tokio::runtime::Runtime;
use tokio::sync::mpsc::{Receiver, Sender};

use crate::controller::PATIENCE;
use crate::site::{self, Site};

const HEARTBEAT: Duration = Duration::from_secs(30);
const CONNECTING_AT_ONCE: usize = 64;
/// The launches of one commit arrive within this time of each other.
const SETTLING: Duration = Duration::from_millis(20);

pub struct Nodes {
    runtime: Runtime,
    link: ControllerLink,
    all: Vec<Arc<Node>>,
    heard: mpsc::Receiver<(Instant, Heard)>,
}

struct Node {
    config: NodeConfig,
    heard: mpsc::Sender<(Instant, Heard)>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// With whether the run is on this node alone.
    runs: BTreeMap<RunId, bool>,
    reports: Option<Sender<Report>>,
}

#[derive(PartialEq)]
enum Heard {
    Launch,
    Forget(RunId),
}

/// From the report of an end.
pub struct Answered {
    pub acknowledged: Duration,
    pub next_start: Option<Duration>,
}

fn ended(run: RunId) -> Report {
    Report::Ended { run, end: ScriptEnd::bare(SystemTime::now().into(), ScriptResult::Exited(Exit::Code(0))) }
}

impl Nodes {
    pub fn new(site: &Site) -> anyhow::Result<Nodes> {
        let (config, (sender, heard)) = (&site.config, mpsc::channel());
        let link =
            ControllerLink::tls(vec!["127.0.0.1".into()], config.controller_port, &ClusterKey::beside(&config.path)?);
        let node = |config: &NodeConfig| {
            Arc::new(Node { config: config.clone(), heard: sender.clone(), state: Mutex::default() })
        };
        Ok(Nodes { runtime: Runtime::new()?, link, all: config.nodes.iter().map(node).collect(), heard })
    }

    /// Returns once each has sent its hello.
    pub fn connect(&self) -> anyhow::Result<()> {
        let shares = self.all.chunks(self.all.len().div_ceil(CONNECTING_AT_ONCE));
        let connecting = shares.map(|nodes| {
            let (nodes, link) = (nodes.to_vec(), self.link.clone());
            self.runtime.spawn(async move {
                for node in nodes {
                    let (reports, orders) = link.attach().await?;
                    node.state().reports = Some(reports.clone());
                    reports.send(node.hello()).await.ok().context("the controller hung up")?;
                    tokio::spawn(node.serve(reports, orders));
                }
                anyhow::Ok(())
            })
        });
        connecting.collect::<Vec<_>>().into_iter().try_for_each(|task| self.runtime.block_on(task)?)
    }

    /// Waits until no order has come for a second.
    pub fn settle(&self) {
        let began = Instant::now();
        while self.heard.recv_timeout(Duration::from_secs(1)).is_ok() && began.elapsed() < PATIENCE {}
    }

    /// Ends a job that has one node.
    pub fn end_a_job(&self, random: &mut Rng) -> anyhow::Result<Answered> {
        let mut nodes = self.all.iter().cycle().skip(random.usize(..self.all.len())).take(self.all.len());
        let found = nodes.find_map(|node| {
            let state = node.state();
            let runs: Vec<_> = state.runs.iter().filter(|(_, alone)| **alone).collect();
            Some((*random.choice(runs)?.0, state.reports.clone()?))
        });
        let (run, reports) = found.context("no job runs")?;
        self.heard.try_iter().for_each(drop);
        let (sent, mut heard) = (Instant::now(), Vec::new());
        reports.blocking_send(ended(run)).ok().context("the controller hung up")?;
        let acknowledged = loop {
            match self.heard.recv_timeout(PATIENCE)? {
                (at, Heard::Forget(its)) if its == run => break at - sent,
                other => heard.push(other),
            }
        };
        std::thread::sleep(SETTLING);
        let launch = heard.into_iter().chain(self.heard.try_iter()).find(|(_, what)| *what == Heard::Launch);
        Ok(Answered { acknowledged, next_start: launch.map(|(at, _)| at - sent) })
    }
}

impl Node {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    fn hello(&self) -> Report {
        let (node, facts) = (self.config.name.clone(), Box::new(site::facts(&self.config)));
        Report::Hello { node, facts, runs: self.state().runs.keys().copied().collect(), steps: Vec::new() }
    }

    async fn serve(self: Arc<Self>, reports: Sender<Report>, mut orders: Receiver<Order>) -> Option<()> {
        let mut beats =
            tokio::time::interval_at(tokio::time::Instant::now() + HEARTBEAT.mul_f64(fastrand::f64()), HEARTBEAT);
        loop {
            let report = tokio::select! {
                order = orders.recv() => self.obey(order?.task),
                _ = beats.tick() => Some(Report::Heartbeat(NodeVitals::default())),
            };
            if let Some(report) = report {
                reports.send(report).await.ok()?;
            }
        }
    }

    fn obey(&self, task: NodeTask) -> Option<Report> {
        let (now, runs) = (Instant::now(), &mut self.state().runs);
        match task {
            NodeTask::Launch { job, .. } => {
                runs.insert(job.run(), job.allocation.as_ref().is_some_and(|given| given.nodes.len() == 1));
                let _ = self.heard.send((now, Heard::Launch));
            }
            NodeTask::Join(job) => _ = runs.insert(job.run(), false),
            NodeTask::Terminate { run, .. } => return Some(ended(run)),
            NodeTask::Forget(run) => {
                runs.remove(&run);
                let _ = self.heard.send((now, Heard::Forget(run)));
            }
            _ => {}
        }
        None
    }
}
