//! The connections of the nodes' daemons. An order for a node that has none is dropped: the core gives
//! it again when the node next says hello.

use sluice_model::{Epoch, NodeTask, Order, Report, Timestamp};
use sluice_scheduler::Scheduler;
use std::collections::HashMap;
use tokio::sync::mpsc::UnboundedSender;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LinkId(pub u64);

struct Link {
    orders: UnboundedSender<Order>,
    /// Known once it has said hello.
    node: Option<String>,
}

pub(crate) struct Links {
    epoch: Epoch,
    links: HashMap<LinkId, Link>,
    by_node: HashMap<String, LinkId>,
}

impl Links {
    pub fn new(epoch: Epoch) -> Self {
        Links { epoch, links: HashMap::new(), by_node: HashMap::new() }
    }

    pub fn attach(&mut self, id: LinkId, orders: UnboundedSender<Order>) {
        self.links.insert(id, Link { orders, node: None });
    }

    pub fn detach(&mut self, id: LinkId, scheduler: &mut Scheduler, now: Timestamp) {
        if let Some(node) = self.links.remove(&id).and_then(|link| link.node) {
            log::info!("node {node} has disconnected");
            self.by_node.remove(&node);
            scheduler.node_gone(&node, now);
        }
    }

    pub fn drop_all(&mut self) {
        *self = Links::new(self.epoch);
    }

    pub fn report(&mut self, id: LinkId, report: Report, scheduler: &mut Scheduler, now: Timestamp) {
        let Some(link) = self.links.get_mut(&id) else { return };
        match (report, link.node.as_deref().filter(|node| scheduler.is_linked(node))) {
            (Report::Hello { node, facts, runs, steps }, _) => {
                if let Err(refusal) = scheduler.node_hello(&node, *facts, &runs, &steps, now) {
                    log::warn!("refused the node {node:?}: {refusal}");
                    return self.detach(id, scheduler, now);
                }
                log::info!("node {node} has connected");
                link.node = Some(node.clone());
                if let Some(former) = self.by_node.insert(node, id).filter(|&former| former != id) {
                    self.links.remove(&former);
                }
            }
            (Report::Ended { run, end }, Some(node)) => scheduler.run_ended(node, run, end, now),
            (Report::StepEnded { step, end }, Some(node)) => scheduler.step_ended(node, step, end, now),
            (Report::Heartbeat(vitals), Some(node)) => scheduler.node_heartbeat(node, vitals, now),
            // It was given up on meanwhile. Hanging up makes it say hello again.
            (_, None) => self.detach(id, scheduler, now),
        }
    }

    pub fn send(&self, node: &str, task: NodeTask) {
        if let Some(link) = self.by_node.get(node).and_then(|id| self.links.get(id)) {
            let _ = link.orders.send(Order { epoch: self.epoch, task });
        }
    }

    pub fn broadcast(&self, task: &NodeTask) {
        self.by_node.keys().for_each(|node| self.send(node, task.clone()));
    }
}
