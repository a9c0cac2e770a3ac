//! The figures that commands show for a request before it has any nodes.
//!
//! They are Slurm's estimates, oddities included, since scripts read them. Placement uses none of them.

use sluice_model::{GPU, Gres, Memory, Mib, Needs, Refusal, RefusalCode, TimeLimit};

use super::{Demand, GresDemand, counts::narrow};
use crate::hardware::Layout;

struct Size {
    nodes: u32,
    tasks: u32,
    tasks_per_node: Option<u32>,
    cpus: u32,
}

impl Demand {
    pub fn needs(&self, time_limit: TimeLimit, layout: &Layout) -> Needs {
        let size = self.size();
        let total = |gres: &GresDemand| self.total(gres, &size);
        let gpus = self.gres.iter().filter(|gres| gres.name == GPU).map(total).fold(0, u64::saturating_add);
        let cpus_per_gpu = self.request.cpus_per_gpu.unwrap_or(0);
        let cpus = size.cpus.max(narrow(gpus).saturating_mul(cpus_per_gpu));
        let memory = match self.request.memory.or(self.memory) {
            Some(Memory::PerNode(Mib(0)) | Memory::PerCpu(Mib(0))) | None => {
                self.smallest_memory(layout).times(size.nodes)
            }
            Some(Memory::PerCpu(each)) => each.times(cpus),
            Some(Memory::PerGpu(each)) => each.times(gpus),
            Some(Memory::PerNode(each)) => each.times(size.nodes),
        };
        let gres = self.gres.iter().map(|gres| (gres.name.as_str(), gres.kind.as_deref(), total(gres)));
        Needs {
            time_limit,
            memory: self.memory,
            nodes: size.nodes.max(self.nodes_for_tasks(&size, layout)),
            tasks: size.tasks,
            cpus_per_task: self.cpus_per_task.max(self.cpus_for_gpus_of_task()),
            min_cpus_per_node: self.cpus_on_each_node(&size),
            tres: layout.billed(layout.tres(cpus, memory, size.nodes, gres), self.partition),
        }
    }

    fn cpus_on_each_node(&self, size: &Size) -> u32 {
        let together = size.tasks_per_node.filter(|_| size.tasks > 1 && !self.request.overcommit).unwrap_or(1);
        self.min_cpus_per_node.max(together.saturating_mul(self.cpus_per_task)).max(self.cpus_for_gpus_of_task())
    }

    fn cpus_for_gpus_of_task(&self) -> u32 {
        narrow(gpu_count(&self.request.gres_per_task)).saturating_mul(self.request.cpus_per_gpu.unwrap_or(0))
    }

    /// Under `EnforcePartLimits`, Slurm first compares a request with all that its partition has.
    pub fn beyond_the_partition(&self, layout: &Layout) -> Option<Refusal> {
        let (size, nodes) = (self.size(), &layout.partition_nodes[self.partition]);
        let cpus = nodes.ones().map(|node| layout.node(node).cpus).fold(0, u32::saturating_add);
        let totals = [
            (RefusalCode::TooManyCpus, "CPUs", size.cpus, cpus),
            (RefusalCode::InvalidNodeCount, "nodes", size.nodes, narrow(nodes.count_ones(..) as u64)),
        ];
        let (code, what, asked, all) = totals.into_iter().find(|(.., asked, all)| asked > all)?;
        let partition = &layout.partition(self.partition).name;
        Some(code.because(format!("the job asks for {asked} {what}, and partition {partition} has {all}")))
    }

    /// Slurm names the resource where the least that is asked of a node rules out every one of them.
    pub fn beyond_every_node(&self, layout: &Layout) -> Option<RefusalCode> {
        let cpus = self.cpus_on_each_node(&self.size());
        let memory = match self.memory {
            Some(Memory::PerNode(amount)) => amount,
            Some(Memory::PerCpu(amount)) if layout.config.selection.memory => amount,
            _ => Mib(0),
        };
        let mut lack = None;
        for node in layout.one_of_each(&self.candidates) {
            lack = Some(match &layout.shapes[node] {
                shape if shape.cpus < cpus => RefusalCode::CpusUnsatisfiable,
                shape if shape.memory < memory => RefusalCode::MemoryUnsatisfiable,
                _ if Some(layout.config.nodes[node].tmp_disk) < self.request.tmp_disk => {
                    RefusalCode::TmpDiskUnsatisfiable
                }
                _ => return None,
            });
        }
        lack
    }

    fn size(&self) -> Size {
        let request = &self.request;
        // Before `MaxMemPerCPU` adds any.
        let per_task_cpus = request.cpus_per_task.unwrap_or(1).max(1);
        let [per_job, per_node, per_task] =
            [&request.gres_per_job, &request.gres_per_node, &request.gres_per_task].map(|list| gpu_count(list));
        let ratio = |whole: u64, part: u64| whole.checked_div(part).filter(|&times| times > 0).map(narrow);
        let for_tasks = request.tasks.zip(request.tasks_per_node).map(|(tasks, each)| tasks.div_ceil(each.max(1)));
        let named = Some(narrow(self.required.len() as u64)).filter(|&count| count > 0);
        let asked = request.nodes.map(|nodes| nodes.min).or(named.max(for_tasks)).unwrap_or(1).max(1);
        let nodes = ratio(per_job, per_node).unwrap_or(asked);

        let is_range = request.nodes.is_some_and(|nodes| nodes.min != nodes.max);
        let cpus = match (request.tasks, request.tasks_per_node) {
            _ if request.overcommit => asked,
            (Some(tasks), _) => tasks.saturating_mul(per_task_cpus),
            (None, None) if is_range => per_task_cpus,
            (None, each) => asked.saturating_mul(each.unwrap_or(1)).saturating_mul(per_task_cpus),
        };
        let gpus = narrow(if per_job > 0 { per_job } else { per_node.saturating_mul(nodes.into()) });
        let by_gpus = request.tasks_per_gpu.map(|each| each.saturating_mul(gpus.max(1)));
        let by_gpus = by_gpus.filter(|_| gpus > 0 || request.tasks.is_none()).or(ratio(per_job, per_task));
        let tasks_per_node = request.tasks_per_node.or(ratio(per_node, per_task));
        let by_nodes = nodes.saturating_mul(request.tasks_per_node.unwrap_or(1));
        Size {
            nodes,
            tasks: by_gpus.or(request.tasks).unwrap_or(by_nodes),
            tasks_per_node,
            cpus: by_gpus.filter(|&tasks| tasks > cpus).map_or(cpus, |tasks| tasks.saturating_mul(per_task_cpus)),
        }
    }

    fn total(&self, gres: &GresDemand, size: &Size) -> u64 {
        let same = |asked: &&Gres| asked.name == gres.name && asked.kind == gres.kind;
        match self.request.gres_per_job.iter().filter(same).map(|asked| asked.count).max() {
            Some(count @ 1..) => count,
            _ if gres.per_slot == 0 => gres.per_node.saturating_mul(size.nodes.into()),
            _ => gres.per_slot.saturating_mul((size.tasks / self.counts.tasks_per_slot).into()),
        }
    }

    /// Slurm rounds down here, except where each task takes one CPU.
    fn nodes_for_tasks(&self, size: &Size, layout: &Layout) -> u32 {
        let largest =
            layout.one_of_each(&layout.partition_nodes[self.partition]).map(|node| layout.shapes[node].cpus).max();
        match (size.tasks_per_node, largest) {
            (Some(each), _) => size.tasks / each.max(1),
            (None, Some(cpus)) if self.cpus_per_task > 1 => size.tasks / (cpus / self.cpus_per_task).max(1),
            (None, Some(cpus)) => size.tasks.div_ceil(cpus.max(1)),
            (None, None) => 1,
        }
    }
}

fn gpu_count(list: &[Gres]) -> u64 {
    list.iter().filter(|gres| gres.name == GPU).map(|gres| gres.count).max().unwrap_or(0)
}
