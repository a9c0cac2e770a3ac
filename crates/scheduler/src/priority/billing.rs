//! `TRESBillingWeights`: one figure for all that a job holds.

use sluice_model::config::PriorityFlag;
use sluice_model::{Resource, Tres};

use crate::hardware::{Layout, NodeId, PartitionId};

impl Layout {
    /// With its fraction, as fair share counts it.
    pub fn billing(&self, tres: &Tres, partition: PartitionId) -> f64 {
        let weights = &self.billing_weights[partition];
        if weights.is_empty() {
            return tres.cpus.into();
        }
        let largest_counts = self.config.priority.has(PriorityFlag::MaxTres);
        let (mut summed, mut largest) = (0.0, 0.0f64);
        for (resource, weight) in weights {
            let cost = tres.of(resource) as f64 * weight;
            match largest_counts && !matches!(resource, Resource::License(_)) {
                true => largest = largest.max(cost),
                false => summed += cost,
            }
        }
        (summed + largest).max(0.0)
    }

    /// The same totals with their `billing`, which is rounded down.
    pub fn billed(&self, tres: Tres, partition: PartitionId) -> Tres {
        Tres { billing: self.billing(&tres, partition) as u64, ..tres }
    }

    /// A node's totals, billed as in the dearest of its partitions.
    pub fn billed_at_most(&self, tres: Tres, node: NodeId) -> Tres {
        let partitions = (0..self.partition_nodes.len()).filter(|&id| self.partition_nodes[id].contains(node));
        let billing = partitions.map(|partition| self.billing(&tres, partition) as u64).max();
        Tres { billing: billing.unwrap_or(tres.billing), ..tres }
    }
}
