//! `scontrol update node`.

use itertools::Itertools;
use sluice_model::{
    DownCause, Identity, NodeChange, NodeCommand, NodeReason, Refusal, RefusalCode, Seconds, Timestamp,
};
use std::sync::Arc;

use super::{check_length, unless_empty};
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
        let nodes: Vec<NodeId> = names.iter().map(id).try_collect()?;
        for change in changes {
            if let NodeChange::Reason(text) | NodeChange::Comment(text) | NodeChange::Extra(text) = change {
                check_length(text)?;
            }
        }
        self.change_node_settings(&nodes, changes)?;
        // A new state comes last, so that resuming a node leaves it no reason.
        let changes = changes.iter().sorted_by_key(|change| matches!(change, NodeChange::State(_))).collect_vec();
        let outcomes = nodes.into_iter().unique().map(|id| self.update_node(caller, id, &changes)).collect_vec();
        outcomes.into_iter().collect()
    }

    fn update_node(&mut self, caller: &Identity, id: NodeId, changes: &[&NodeChange]) -> Result<(), Refusal> {
        let sets = |command| changes.contains(&&NodeChange::State(command));
        let mut node = (*self.nodes[id]).clone();
        if sets(NodeCommand::Down) || sets(NodeCommand::Drain) {
            node.record.resume_at = None;
        }
        changes.iter().try_for_each(|change| apply(&mut node, change, caller, self.now))?;
        self.change_node(id, |old| *old = node);
        if sets(NodeCommand::Down) || sets(NodeCommand::Future) {
            self.evacuate(id);
        }
        Ok(())
    }

    /// Weights and features are configuration, and last until it is read again.
    fn change_node_settings(&mut self, nodes: &[NodeId], changes: &[NodeChange]) -> Result<(), Refusal> {
        let (mut weight, mut available, mut active) = (None, None, None);
        for change in changes {
            match change {
                NodeChange::Weight(new) => weight = Some(*new),
                NodeChange::Features { names } => available = Some(names),
                NodeChange::ActiveFeatures { names } => active = Some(names),
                _ => {}
            }
        }
        if (weight, available, active) == (None, None, None) {
            return Ok(());
        }
        let mut config = (**self.config()).clone();
        for &id in nodes {
            let node = &mut config.nodes[id];
            let features = available.unwrap_or(&node.features);
            if !active.unwrap_or(&node.features).iter().all(|name| features.contains(name)) {
                return Err(RefusalCode::ActiveFeaturesMissing.because("give both lists to take a feature away"));
            }
            if active.is_some_and(|active| !features.iter().all(|name| active.contains(name))) {
                return Err(RefusalCode::NotSupported.because("all of a node's features are always active"));
            }
            (node.features, node.weight) = (features.clone(), weight.unwrap_or(node.weight));
        }
        self.reconfigure(Arc::new(config), self.now);
        Ok(())
    }
}

fn apply(node: &mut Node, change: &NodeChange, caller: &Identity, now: Timestamp) -> Result<(), Refusal> {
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
        NodeChange::State(NodeCommand::Undrain) => {
            (record.drain, record.fail) = (false, false);
            record.reason.take_if(|_| record.down.is_none());
        }
        NodeChange::State(NodeCommand::Resume) if is_out => resume(node, now),
        NodeChange::State(NodeCommand::Idle) => resume(node, now),
        NodeChange::State(NodeCommand::Resume) => return Err(RefusalCode::InvalidNodeState.because("it is in service")),
        NodeChange::Reason(reason) => {
            let given = unless_empty(reason).map(|text| NodeReason { text, by: caller.uid, at: now });
            record.reason = given.or(record.reason.take());
        }
        NodeChange::ResumeAfter(seconds) => record.resume_at = u64::try_from(*seconds).ok().map(|s| now + Seconds(s)),
        NodeChange::Comment(comment) => record.comment = unless_empty(comment),
        NodeChange::Extra(extra) => record.extra = unless_empty(extra),
        NodeChange::Weight(_) | NodeChange::Features { .. } | NodeChange::ActiveFeatures { .. } => {}
    }
    Ok(())
}
