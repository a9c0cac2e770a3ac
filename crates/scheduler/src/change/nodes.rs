//! `scontrol update node`.

use itertools::Itertools;
use sluice_model::{
    DownCause, Identity, NodeChange, NodeCommand, NodeReason, Refusal, RefusalCode, Seconds, Timestamp,
};
use std::sync::Arc;

use crate::Scheduler;
use crate::hardware::{Node, NodeId};
use crate::health::resume;

impl Scheduler {
    pub(super) fn update_nodes(
        &mut self,
        caller: &Identity,
        names: &[String],
        changes: &[NodeChange],
    ) -> Result<(), Refusal> {
        let id = |name: &String| self.layout.node_id(name).ok_or_else(|| RefusalCode::InvalidNodeName.because(name));
        let nodes: Vec<NodeId> = match names {
            [all] if all.eq_ignore_ascii_case("all") => (0..self.nodes.len()).collect(),
            _ => names.iter().map(id).try_collect()?,
        };
        self.change_node_settings(&nodes, changes)?;
        let mut outcome = Ok(());
        for id in nodes {
            let now = self.now;
            let mut node = (*self.nodes[id]).clone();
            match changes.iter().try_for_each(|change| apply(&mut node, change, caller, now)) {
                Ok(()) => self.change_node(id, |old| *old = node),
                Err(refusal) => outcome = Err(refusal),
            }
            if changes.iter().any(|change| matches!(change, NodeChange::State(NodeCommand::Down | NodeCommand::Future)))
            {
                self.evacuate(id);
            }
        }
        outcome
    }

    /// Weights and features are configuration, and last until it is read again.
    fn change_node_settings(&mut self, nodes: &[NodeId], changes: &[NodeChange]) -> Result<(), Refusal> {
        let mut config = self.config().clone();
        for (&id, change) in nodes.iter().cartesian_product(changes) {
            match change {
                NodeChange::Weight(weight) => Arc::make_mut(&mut config).nodes[id].weight = *weight,
                NodeChange::Features { names } => Arc::make_mut(&mut config).nodes[id].features = names.clone(),
                NodeChange::ActiveFeatures { names }
                    if !names.iter().sorted().eq(config.nodes[id].features.iter().sorted()) =>
                {
                    return Err(RefusalCode::InvalidFeature.because("all of a node's features are always active"));
                }
                _ => {}
            }
        }
        if !Arc::ptr_eq(&config, self.config()) {
            self.reconfigure(config, self.now);
        }
        Ok(())
    }
}

fn apply(node: &mut Node, change: &NodeChange, caller: &Identity, now: Timestamp) -> Result<(), Refusal> {
    let text = |text: &String| (!text.is_empty()).then(|| text.clone());
    let record = &mut node.record;
    let is_out = record.down.is_some() || record.drain || record.fail || record.future;
    match change {
        NodeChange::State(NodeCommand::Drain) => (record.drain, record.fail) = (true, false),
        NodeChange::State(NodeCommand::Fail) => (record.drain, record.fail) = (false, true),
        NodeChange::State(NodeCommand::Down) => record.down = Some(DownCause::Administrator),
        NodeChange::State(NodeCommand::Future) => record.future = true,
        NodeChange::State(NodeCommand::Resume | NodeCommand::Undrain | NodeCommand::Idle) if node.invalid => {
            return Err(RefusalCode::InvalidNodeState.because("the node has less hardware than slurm.conf says"));
        }
        NodeChange::State(NodeCommand::Undrain) if record.drain => {
            record.drain = false;
            record.reason.take_if(|_| record.down.is_none());
        }
        NodeChange::State(NodeCommand::Resume) if is_out => resume(node, now),
        NodeChange::State(NodeCommand::Idle) => resume(node, now),
        NodeChange::State(NodeCommand::Resume | NodeCommand::Undrain) => {
            return Err(RefusalCode::InvalidNodeState.into());
        }
        NodeChange::Reason(reason) => {
            record.reason = text(reason).map(|text| NodeReason { text, by: caller.uid, at: now })
        }
        NodeChange::ResumeAfter(seconds) => record.resume_at = u64::try_from(*seconds).ok().map(|s| now + Seconds(s)),
        NodeChange::Comment(comment) => record.comment = text(comment),
        NodeChange::Extra(extra) => record.extra = text(extra),
        NodeChange::Weight(_) | NodeChange::Features { .. } | NodeChange::ActiveFeatures { .. } => {}
    }
    Ok(())
}
