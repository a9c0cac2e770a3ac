//! A node's connections to its controller, one after another.

use anyhow::{Context, Result};
use sluice_rpc::ControllerLink;
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::mpsc::{Receiver, Sender};
use tokio::time::{Interval, MissedTickBehavior};

use super::health;
use super::ledger::{Action, Ledger};
use super::service::Reception;
use super::supervisors::Supervisors;
use crate::plan::StepPlan;
use crate::site::{self, Site};
use crate::spool::Spool;
use crate::supervisor::{Instruction, fault};
use crate::{gpu_use, host};
use sluice_model::config::Config;
use sluice_model::{NodeConfig, Order, Report, RunId, ScriptEnd, ScriptResult, Seconds, Step, Timestamp};

const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_SILENCE: Duration = Duration::from_secs(30);

pub struct Node {
    site: Arc<Site>,
    ledger: Ledger,
    supervisors: Supervisors,
    started: Timestamp,
    reload: bool,
}

/// Why a connection is over.
enum Parting {
    Reconnect,
    Shutdown,
}

impl Node {
    pub fn open(config: Config, own: NodeConfig, reload: bool) -> Result<Node> {
        let spool = Spool::open(&site::spool_path(&config, &own), config.admin_user.as_deref())?;
        let site = Site::new(config, own, &spool.identity)?;
        site.check().inspect_err(|_| site.cgroups.uproot())?;
        let mut supervisors = Supervisors::new(spool, &site.boot_id);
        gpu_use::start_sampling(&supervisors.spool)?;
        let runs = supervisors.adopt()?;
        log::info!("node {} is starting, with {} jobs to take over", site.node.name, runs.len());
        let steps: Vec<_> = runs.iter().flat_map(|&run| supervisors.spool.steps(run)).collect();
        Ok(Node { site: site.into(), ledger: Ledger::adopting(runs, steps), supervisors, started: host::now(), reload })
    }

    pub fn reception(&self) -> Reception {
        Reception { spool: self.supervisors.spool.clone() }
    }

    /// Returns when the controller orders a shutdown.
    pub async fn run(&mut self, link: &ControllerLink) {
        // Before the first greeting, so that a sick node can be drained before it gets a job.
        health::check(self.site.clone()).await;
        let (mut pause, mut last_complaint) = (SHORTEST_PAUSE, None);
        loop {
            match link.attach().await {
                Ok((reports, orders)) => {
                    let connected = Instant::now();
                    if let Parting::Shutdown = self.converse(&reports, orders).await {
                        return;
                    }
                    // One that hangs up at once is not to be hammered either.
                    if connected.elapsed() > LONGEST_PAUSE {
                        log::info!("the connection to the controller has closed");
                        (pause, last_complaint) = (SHORTEST_PAUSE, None);
                    }
                }
                Err(error) => {
                    let complaint = format!("{error:?}");
                    if last_complaint.replace(complaint.clone()).as_ref() != Some(&complaint) {
                        log::warn!("waiting for the controller: {complaint}");
                    }
                }
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    async fn converse(&mut self, reports: &Sender<Report>, mut orders: Receiver<Order>) -> Parting {
        let (mut outbox, mut heartbeat) = self.greet();
        loop {
            for report in outbox.drain(..) {
                if reports.send(report).await.is_err() {
                    return Parting::Reconnect;
                }
            }
            let actions = tokio::select! {
                order = orders.recv() => match order {
                    Some(order) => self.ledger.obey(order, host::now()),
                    None => return Parting::Reconnect,
                },
                (run, end) = self.supervisors.next_news() => self.take_news(run, end),
                _ = heartbeat.tick() => vec![Action::Report(Report::Heartbeat(host::vitals()))],
            };
            for action in actions {
                match action {
                    Action::Start { job, batch } => self.supervisors.start(self.site.clone(), job, batch),
                    Action::OpenStep(step) => outbox.extend(self.open_step(step)),
                    Action::Instruct(run, instruction) => self.supervisors.instruct(run, instruction),
                    Action::Report(report) => outbox.push(report),
                    Action::Discard(run) => self.supervisors.discard(run),
                    Action::DiscardStep(step) => self.supervisors.discard_step(step),
                    Action::Reconfigure => {
                        if let Err(error) = self.reconfigure() {
                            log::error!("keeping the old configuration: {error:#}");
                        }
                        (outbox, heartbeat) = self.greet();
                    }
                    Action::Refuse { highest } => {
                        log::error!(
                            "refusing a controller from before epoch {highest}; restart this daemon to accept it"
                        );
                        return Parting::Reconnect;
                    }
                    Action::CheckHealth => drop(tokio::spawn(health::check(self.site.clone()))),
                    Action::Shutdown => return Parting::Shutdown,
                }
            }
        }
    }

    fn take_news(&mut self, run: RunId, end: Option<ScriptEnd>) -> Vec<Action> {
        let mut actions = Vec::new();
        for step in self.ledger.open_steps(run) {
            let end = self.supervisors.end_of_step(step);
            actions.extend(end.inspect(|end| log_failure(&step, end)).map(|end| self.ledger.step_ended(step, end)));
        }
        actions.extend(
            end.inspect(|end| log_failure(&run.job, end)).into_iter().flat_map(|end| self.ledger.ended(run, end)),
        );
        actions
    }

    /// Returns the report of its failure, if it fails.
    fn open_step(&mut self, step: Arc<Step>) -> Option<Report> {
        let id = step.id;
        let opened = StepPlan::new(&self.site, step)
            .map(|plan| self.supervisors.instruct(id.run, Instruction::OpenStep(plan.into())));
        let end = fault(opened.err()?);
        self.ledger.step_ended(id, end.clone());
        Some(Report::StepEnded { step: id, end })
    }

    fn greet(&self) -> (Vec<Report>, Interval) {
        let mut heartbeat = tokio::time::interval(match self.site.config.health.timeout {
            Seconds(0) => LONGEST_SILENCE,
            Seconds(timeout) => (Duration::from_secs(timeout) / 3).min(LONGEST_SILENCE),
        });
        heartbeat.set_missed_tick_behavior(MissedTickBehavior::Delay);
        (self.ledger.greeting(self.site.node.name.clone(), self.site.facts(self.started)), heartbeat)
    }

    /// Running jobs keep the limits that they started with.
    fn reconfigure(&mut self) -> Result<()> {
        if self.reload {
            let config = Config::load(&self.site.config.path)?;
            let own = site::own_node(&config, Some(&self.site.node.name))?.context("this host is no node any more")?;
            let site = Site::new(config, own, &self.supervisors.spool.identity)?;
            site.check()?;
            self.site = site.into();
        }
        Ok(())
    }
}

fn log_failure(what: &dyn std::fmt::Display, end: &ScriptEnd) {
    if let ScriptResult::NotStarted(why) | ScriptResult::NodeFault(why) = &end.result {
        log::warn!("job {what} did not start: {}", why.escape_debug());
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        if self.ledger.is_idle() {
            self.site.cgroups.uproot();
        }
    }
}
