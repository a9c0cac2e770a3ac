//! The figures that commands show for a request before it has any nodes.

use sluice_model::{GPU, Memory, Mib, Needs, TimeLimit};

use super::{Demand, GresDemand};
use crate::hardware::Layout;

impl Demand {
    pub fn needs(&self, time_limit: TimeLimit, layout: &Layout) -> Needs {
        let nodes = self.counts.min_nodes;
        let slots = self.counts.slots_on(nodes);
        let tasks = slots.saturating_mul(self.counts.tasks_per_slot);
        let total = |gres: &GresDemand| {
            let by_place = gres.per_node.saturating_mul(nodes.into()).max(gres.per_slot.saturating_mul(slots.into()));
            by_place.max(gres.per_job)
        };
        let gpus = self.gres.iter().filter(|gres| gres.name == GPU).map(total).fold(0, u64::saturating_add);
        let busy_tasks = if self.request.overcommit { 1 } else { tasks };
        let cpus = busy_tasks.saturating_mul(self.cpus_per_task).max(nodes);
        let memory = match self.memory {
            Some(Memory::PerCpu(each)) => each.times(cpus),
            Some(Memory::PerGpu(each)) => each.times(gpus),
            Some(Memory::PerNode(Mib(0))) | None => self.smallest_memory(layout).times(nodes),
            Some(Memory::PerNode(each)) => each.times(nodes),
        };
        let gres = self.gres.iter().map(|gres| (gres.name.as_str(), gres.kind.as_deref(), total(gres)));
        let largest_node = layout.partition_nodes[self.partition].ones().map(|node| layout.shapes[node].cpus).max();
        let tasks_per_node = self.request.tasks_per_node.unwrap_or(1);
        Needs {
            time_limit,
            memory: self.memory,
            nodes: nodes.max(cpus.div_ceil(largest_node.unwrap_or(cpus).max(1))),
            tasks,
            cpus_per_task: self.cpus_per_task,
            min_cpus_per_node: self.min_cpus_per_node.max(tasks_per_node.saturating_mul(self.cpus_per_task)),
            tres: layout.tres(cpus, memory, nodes, gres),
        }
    }
}
