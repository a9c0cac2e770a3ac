//! GPUs that a node has found for itself. They are stored with its record, and count as if `slurm.conf` had them.

use sluice_model::config::Config;
use sluice_model::{Discovery, GPU, NodeRecord};
use std::sync::Arc;

use crate::Scheduler;
use crate::hardware::NodeId;
use crate::health::give_reason;

/// Adds to `config` what its nodes last reported.
pub(crate) fn apply<'a>(config: &mut Arc<Config>, records: impl Iterator<Item = &'a NodeRecord>) {
    for record in records {
        let Some(position) = config.node_position(&record.name) else { continue };
        let node = config.nodes[position].with_discovery(&record.discovery, config);
        if node != config.nodes[position] {
            Arc::make_mut(config).nodes[position] = node;
        }
    }
}

impl Scheduler {
    /// A loss, or a change under a running job, is for an administrator to look at.
    pub(crate) fn learn_gpus(&mut self, id: NodeId, discovery: &Discovery) {
        if self.nodes[id].record.discovery == *discovery {
            return;
        }
        let (old, now) = (self.layout.node(id), self.now);
        let new = old.with_discovery(discovery, self.config());
        let (had, has, changed) = (old.count_of(GPU), new.count_of(GPU), new != *old);
        let mut shares = self.nodes[id].tenants.iter().filter_map(|tenant| tenant.share());
        let trouble = match changed {
            true if has < had => Some(format!("gres/gpu count reported lower than before ({has} < {had})")),
            true if shares.any(|share| !share.gres.is_empty()) => Some("GPUs changed while jobs held them".into()),
            _ => None,
        };
        self.change_node(id, |node| {
            node.record.discovery = discovery.clone();
            if let Some(trouble) = trouble {
                node.record.drain = true;
                give_reason(&mut node.record, &trouble, now);
            }
        });
        if changed {
            self.reconfigure(self.config().clone(), now);
        }
    }
}
