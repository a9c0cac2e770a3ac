//! A job's memory: the default if it names none, and the CPUs that `MaxMemPerCPU` makes it take.

use sluice_model::{Memory, Mib, Origin};

use super::{Demand, counts::narrow};
use crate::hardware::Layout;

impl Demand {
    pub(super) fn settle_memory(&mut self, layout: &Layout) {
        (self.memory, self.memory_default) = match self.request.memory {
            Some(Memory::PerCpu(Mib(0))) => (Some(Memory::PerNode(Mib(0))), None),
            Some(memory) => (Some(memory), None),
            None => self.default_memory(layout).unzip(),
        };
        if let Some(Memory::PerCpu(most @ Mib(1..))) = self.memory_limit(layout) {
            self.take_cpus_for_memory(most, layout);
        }
    }

    pub fn memory_limit(&self, layout: &Layout) -> Option<Memory> {
        layout.partition(self.partition).max_memory.or(layout.config.jobs.max_memory)
    }

    fn default_memory(&self, layout: &Layout) -> Option<(Memory, Origin)> {
        let (partition, cluster) = (layout.partition(self.partition), &layout.config.jobs);
        let per_gpu = |memory: Option<Mib>| memory.filter(|_| self.wants_gpus()).map(Memory::PerGpu);
        let [of_partition, of_cluster] = [Origin::PartitionDefault, Origin::ClusterDefault];
        let sources = [
            (per_gpu(partition.default_memory_per_gpu), "Def", of_partition),
            (per_gpu(cluster.default_memory_per_gpu), "Def", of_cluster),
            (partition.default_memory, "Def", of_partition),
            (cluster.default_memory, "Def", of_cluster),
            (partition.max_memory, "Max", of_partition),
            (cluster.max_memory.filter(|most| matches!(most, Memory::PerNode(_))), "Max", of_cluster),
        ];
        let found = sources.into_iter().find_map(|(memory, prefix, origin)| {
            let unit = match memory? {
                Memory::PerNode(_) => "Node",
                Memory::PerCpu(_) => "CPU",
                Memory::PerGpu(_) => "GPU",
            };
            Some((memory?, origin(format!("{prefix}MemPer{unit}"))))
        });
        found.or(layout.config.selection.memory.then_some((Memory::PerNode(Mib(0)), Origin::BuiltIn)))
    }

    fn take_cpus_for_memory(&mut self, most_per_cpu: Mib, layout: &Layout) {
        match self.memory {
            Some(Memory::PerCpu(asked)) if asked > most_per_cpu => {
                let factor = asked.0.div_ceil(most_per_cpu.0);
                self.cpus_per_task = self.cpus_per_task.saturating_mul(narrow(factor));
                self.memory = Some(Memory::PerCpu(Mib(asked.0.div_ceil(factor))));
            }
            Some(Memory::PerNode(asked)) => {
                let asked = if asked == Mib(0) { self.smallest_memory(layout) } else { asked };
                self.min_cpus_per_node = self.min_cpus_per_node.max(narrow(asked.0.div_ceil(most_per_cpu.0)));
                let counts = &self.counts;
                let tasks = counts.slots_per_node.or(counts.slots.map(|slots| slots.div_ceil(counts.min_nodes)));
                let each = narrow(asked.0.div_ceil(most_per_cpu.0)).div_ceil(tasks.unwrap_or(1).max(1));
                self.cpus_per_task = self.cpus_per_task.max(each);
            }
            _ => {}
        }
    }

    /// What "all of a node" comes to before the node is known.
    pub fn smallest_memory(&self, layout: &Layout) -> Mib {
        layout.one_of_each(&self.candidates).map(|node| layout.shapes[node].memory).min().unwrap_or_default()
    }
}
