//! How many nodes and tasks a request comes to.

use sluice_model::{GPU, PartitionConfig, Refusal, RefusalCode, ResourceRequest};

use super::GresDemand;

/// Tasks are placed in slots. A slot is one task, or with `--ntasks-per-gpu` the tasks of one GPU.
#[derive(Clone, Debug)]
pub(crate) struct Counts {
    pub min_nodes: u32,
    pub max_nodes: u32,
    /// Take as many nodes as are allowed and free, rather than as few as will do.
    pub most_nodes: bool,
    /// Absent where every node gets `slots_per_node`, however many nodes there are.
    pub slots: Option<u32>,
    /// With `slots`, the most on one node.
    pub slots_per_node: Option<u32>,
    pub tasks_per_slot: u32,
}

impl Counts {
    /// Turns totals in `gres` into amounts for each node or slot, where they fix the number of those.
    pub fn new(
        request: &ResourceRequest,
        required_nodes: u32,
        partition: &PartitionConfig,
        gres: &mut Vec<GresDemand>,
    ) -> Result<Self, Refusal> {
        let asked = request.nodes.map(|nodes| (nodes.min.max(1), nodes.max.max(nodes.min).max(1)));
        let (min_nodes, max_nodes) = asked.unwrap_or((partition.min_nodes.max(1), u32::MAX));
        let mut counts = Counts {
            min_nodes: min_nodes.max(required_nodes),
            max_nodes,
            most_nodes: request.spread || (asked.is_some() && !request.use_min_nodes),
            slots: request.tasks.filter(|&tasks| tasks > 0),
            slots_per_node: request.tasks_per_node.filter(|&tasks| tasks > 0),
            tasks_per_slot: 1,
        };
        if let Some(tasks_per_gpu) = request.tasks_per_gpu.filter(|&tasks| tasks > 0) {
            counts.make_slots_of_gpus(tasks_per_gpu, gres)?;
        }
        for demand in gres.iter_mut().filter(|demand| demand.per_job > 0) {
            counts.absorb_total(demand)?;
        }
        if let Some(slots) = counts.slots {
            counts.min_nodes = counts.min_nodes.max(slots.div_ceil(counts.slots_per_node.unwrap_or(slots)));
            // Each node gets a task, even if that makes more tasks than were asked for.
            counts.slots = Some(slots.max(counts.min_nodes));
            counts.max_nodes = counts.max_nodes.min(slots.max(counts.min_nodes));
        } else if asked.is_none() && gres.iter().all(|demand| demand.per_job == 0) {
            counts.max_nodes = counts.max_nodes.min(counts.min_nodes);
        }
        // More tasks than its nodes may take is no mistake in a held job. The judge finds it too large.
        counts.min_nodes = counts.min_nodes.min(counts.max_nodes);
        counts.max_nodes = counts.max_nodes.min(partition.max_nodes.unwrap_or(u32::MAX)).max(counts.min_nodes);
        Ok(counts)
    }

    fn make_slots_of_gpus(&mut self, tasks_per_gpu: u32, gres: &mut Vec<GresDemand>) -> Result<(), Refusal> {
        if !gres.iter().any(|demand| demand.name == GPU) {
            let tasks = self.slots.ok_or(RefusalCode::InvalidGres.because("--ntasks-per-gpu needs GPUs or tasks"))?;
            let per_job = tasks.div_ceil(tasks_per_gpu).into();
            gres.push(GresDemand { name: GPU.into(), per_job, ..Default::default() });
        }
        if let Some(gpus) = gres.iter_mut().find(|demand| demand.name == GPU) {
            let amount = |count: u64| (count > 0).then(|| narrow(count));
            self.slots = amount(gpus.per_job);
            self.slots_per_node = amount(gpus.per_node).or(self.slots_per_node.map(|n| n.div_ceil(tasks_per_gpu)));
            (gpus.per_job, gpus.per_node, gpus.per_slot) = (0, 0, 1);
        }
        self.tasks_per_slot = tasks_per_gpu;
        Ok(())
    }

    fn absorb_total(&mut self, demand: &mut GresDemand) -> Result<(), Refusal> {
        let (total, name) = (demand.per_job, &demand.name);
        let mismatch = |each: u64, part: &str| {
            RefusalCode::InvalidGres
                .because(format!("{name}:{total} in all is not {each} for each of the job's {part}"))
        };
        let parts = |each: u64| demand.per_job.is_multiple_of(each).then(|| narrow(demand.per_job / each));
        if demand.per_node > 0 {
            let nodes = parts(demand.per_node).filter(|n| (self.min_nodes..=self.max_nodes).contains(n));
            self.min_nodes = nodes.ok_or_else(|| mismatch(demand.per_node, "nodes"))?;
            self.max_nodes = self.min_nodes;
            demand.per_job = 0;
        } else if demand.per_slot > 0 {
            let slots = parts(demand.per_slot).filter(|&slots| self.slots.is_none_or(|asked| asked == slots));
            self.slots = Some(slots.ok_or_else(|| mismatch(demand.per_slot, "tasks"))?);
            demand.per_job = 0;
        } else if u64::from(self.min_nodes) > demand.per_job {
            return Err(RefusalCode::InvalidGres
                .because(format!("{name}:{total} in all is less than one for each of {} nodes", self.min_nodes)));
        } else {
            self.max_nodes = self.max_nodes.min(narrow(demand.per_job));
        }
        Ok(())
    }

    /// The least that a node must take to be of any use.
    pub fn least_slots_per_node(&self) -> u32 {
        match self.slots {
            Some(_) => 1,
            None => self.slots_per_node.unwrap_or(1),
        }
    }

    pub fn slots_on(&self, nodes: u32) -> u32 {
        self.slots.unwrap_or(self.least_slots_per_node().saturating_mul(nodes))
    }
}

pub(crate) fn narrow(count: u64) -> u32 {
    count.try_into().unwrap_or(u32::MAX)
}
