//! What nodes report, and what follows when they fall silent.

use itertools::Itertools;
use sluice_model::config::ReturnToService;
use sluice_model::{
    DownCause, JobState, NodeFacts, NodeReason, NodeRecord, NodeTask, NodeVitals, Refusal, RefusalCode, RunId, Seconds,
    StepRef, Termination, Timestamp, Uid, Write,
};
use std::sync::Arc;

use crate::hardware::{Link, Node, NodeId, Tenant};
use crate::{Effect, Scheduler, Timer};

impl Scheduler {
    /// A node's daemon has connected, and holds `runs`. What it missed is ordered again.
    pub fn node_hello(
        &mut self,
        name: &str,
        facts: NodeFacts,
        runs: &[RunId],
        steps: &[StepRef],
        now: Timestamp,
    ) -> Result<(), Refusal> {
        self.now = now;
        let id = self.layout.node_id(name).ok_or_else(|| RefusalCode::InvalidNodeName.because(name))?;
        let rebooted = self.nodes[id].record.incarnation.as_ref().is_some_and(|known| *known != facts.incarnation);
        if rebooted {
            self.change_node(id, |node| node.link = Link::Lost);
            self.evacuate(id);
        }
        self.learn_gpus(id, &facts.discovery);
        let missing = self.missing_hardware(id, &facts);
        let policy = self.config().health.return_to_service;
        self.change_node(id, |node| {
            let record = &mut node.record;
            let returns = match (record.down, policy) {
                (None, _) | (_, ReturnToService::Never) => false,
                // Only a new daemon undoes that, not one that connects again.
                (Some(DownCause::Administrator), ReturnToService::Always) => {
                    node.link == Link::Lost && record.reason.as_ref().is_none_or(|why| why.at <= facts.daemon_started)
                }
                (Some(cause), ReturnToService::IfOnlySilent) => cause == DownCause::NotResponding && !rebooted,
                (Some(_), ReturnToService::Always) => true,
            };
            if returns {
                record.down = None;
                record.reason.take_if(|_| !record.drain && !record.fail);
            } else if rebooted && !record.drain && record.down.is_none() && policy != ReturnToService::Always {
                record.down = Some(DownCause::Rebooted);
                give_reason(record, "Node unexpectedly rebooted", now);
            }
            if let Some(missing) = &missing {
                record.drain = true;
                give_reason(record, missing, now);
            }
            record.incarnation = Some(facts.incarnation.clone());
            (node.link, node.last_heard, node.greeted, node.invalid) = (Link::Up, now, now, missing.is_some());
            node.facts = Some(Arc::new(facts));
            node.last_busy.get_or_insert(now);
        });
        self.reconcile(id, name, runs, steps);
        Ok(())
    }

    fn reconcile(&mut self, id: NodeId, name: &str, runs: &[RunId], steps: &[StepRef]) {
        let (node, cause) = (self.nodes[id].clone(), Termination::Orphaned);
        for &step in steps.iter().filter(|step| !self.steps.contains_key(step)).collect_vec() {
            self.order(name, NodeTask::TerminateStep { step, cause });
        }
        for &run in runs.iter().filter(|&&run| node.tenants.iter().all(|tenant| tenant.job.run() != run)) {
            self.order(name, NodeTask::Terminate { run, cause });
        }
        for Tenant { job, position, .. } in node.tenants.iter().filter(|tenant| !tenant.job.configuring) {
            let run = job.run();
            if job.completing {
                self.order(name, NodeTask::Terminate { run, cause: crate::jobs::termination(job) });
                continue;
            }
            if !runs.contains(&run) {
                self.launch_on(job, *position);
            }
            self.reconcile_steps(job, name, steps);
            if job.state == JobState::Suspended {
                self.order(name, NodeTask::Suspend(run));
            } else if job.suspended > Seconds(0) && !job.stopped {
                self.order(name, NodeTask::Resume(run));
            }
        }
    }

    fn missing_hardware(&self, id: NodeId, facts: &NodeFacts) -> Option<String> {
        let config = self.layout.node(id);
        let count = |name: &str| {
            let configured: u64 = config.gres.iter().filter(|gres| gres.name == name).map(|gres| gres.count).sum();
            (facts.gres.iter().filter(|gres| gres.name == name).map(|gres| gres.count).sum::<u64>(), configured)
        };
        let short_gres = config.gres.iter().find_map(|gres| {
            let (found, configured) = count(&gres.name);
            let name = &gres.name;
            (found < configured)
                .then(|| format!("gres/{name} count reported lower than configured ({found} < {configured})"))
        });
        let short = [
            (facts.cpus < config.cpus, "Low CPUs"),
            (facts.memory < config.memory, "Low RealMemory"),
            (facts.tmp_disk < config.tmp_disk, "Low TmpDisk"),
        ];
        let checked = !self.config().health.trust_configuration;
        short.into_iter().find(|&(short, _)| short && checked).map(|(_, reason)| reason.into()).or(short_gres)
    }

    pub fn node_heartbeat(&mut self, name: &str, vitals: NodeVitals, now: Timestamp) {
        self.now = now;
        if let Some(id) = self.layout.node_id(name) {
            let node = Arc::make_mut(&mut self.nodes[id]);
            (node.last_heard, node.vitals) = (now, Some(vitals));
        }
    }

    /// The controller itself has been deaf for a while, so nobody's silence counts against them.
    pub fn excuse_silence(&mut self, now: Timestamp) {
        self.now = now;
        for node in self.nodes.iter_mut().map(Arc::make_mut) {
            (node.last_heard, node.greeted) = (now, now);
        }
        self.grant_all_leases();
    }

    /// The connection has dropped. The node gets no new jobs, and keeps those that it has until `SlurmdTimeout`.
    pub fn node_gone(&mut self, name: &str, now: Timestamp) {
        self.now = now;
        if let Some(id) = self.layout.node_id(name) {
            self.change_node(id, |node| node.link = Link::Lost);
        }
    }

    /// Whether the node's connection is still believed in. If not, it has to say hello again.
    pub fn is_linked(&self, name: &str) -> bool {
        self.layout.node_id(name).is_some_and(|id| self.nodes[id].link == Link::Up)
    }

    pub(crate) fn node_due(&mut self, id: NodeId) {
        let now = self.now;
        if self.nodes[id].record.resume_at.is_some_and(|time| time <= now) {
            self.change_node(id, |node| resume(node, now));
        }
        if self.silence_ends(&self.nodes[id]).is_some_and(|time| time <= now) {
            self.change_node(id, |node| {
                node.link = Link::Lost;
                node.record.down.get_or_insert(DownCause::NotResponding);
                give_reason(&mut node.record, "Not responding", now);
            });
            self.evacuate(id);
        }
        self.watch_node(id);
    }

    /// When the node will have been silent for too long.
    fn silence_ends(&self, node: &Node) -> Option<Timestamp> {
        let timeout = self.config().health.timeout;
        let written_off = node.link == Link::Lost && node.record.down.is_some() && node.tenants.is_empty();
        (timeout > Seconds(0) && !written_off && !node.record.future).then(|| node.last_heard + timeout + Seconds(1))
    }

    fn watch_node(&mut self, id: NodeId) {
        let node = &self.nodes[id];
        let due = [self.silence_ends(node), node.record.resume_at].into_iter().flatten().min();
        self.timers.extend(due.map(|time| (time, Timer::Node(id))));
    }

    /// The one way to change a node's health.
    pub(crate) fn change_node(&mut self, id: NodeId, change: impl FnOnce(&mut Node)) {
        let before = self.nodes[id].clone();
        change(Arc::make_mut(&mut self.nodes[id]));
        let node = &self.nodes[id];
        if node.record != before.record {
            self.effects.push(Effect::Write(Write::Node(node.record.clone())));
        }
        if node.record != before.record || node.link != before.link || node.invalid != before.invalid {
            Arc::make_mut(&mut self.available).set(id, node.takes_jobs());
            match node.takes_jobs() {
                true => (self.queue.news.node_gained, self.queue.news.replan) = (true, true),
                false => self.queue.disturb(),
            }
        }
        self.watch_node(id);
    }

    /// Every job on the node loses it.
    pub(crate) fn evacuate(&mut self, id: NodeId) {
        let node = self.nodes[id].clone();
        for tenant in &node.tenants {
            self.lose_node(tenant.job.id, &node.record.name);
        }
    }
}

/// An earlier reason stays: it is usually an administrator's.
pub(crate) fn give_reason(record: &mut NodeRecord, text: &str, now: Timestamp) {
    record.reason.get_or_insert_with(|| NodeReason { text: text.into(), by: Uid::ROOT, at: now });
}

pub(crate) fn resume(node: &mut Node, now: Timestamp) {
    let record = &mut node.record;
    (record.down, record.reason, record.resume_at) = (None, None, None);
    (record.drain, record.fail, record.future) = (false, false, false);
    node.last_heard = now;
}
