//! What some of a job's tasks take of one node, and whether that is free. Scheduling and
//! explaining both ask here.

use sluice_model::{GPU, Memory, Mib, NodeConfig, Resource};
use smallvec::SmallVec;
use std::ops::ControlFlow;

use super::gres::Taking;
use crate::demand::{Demand, GresDemand};
use crate::hardware::{Layout, Load, NodeId, Shape};

/// One count for each of `Demand::gres`.
pub(crate) type GresCounts = SmallVec<[u64; 2]>;

/// A demand, seen from one node.
#[derive(Clone, Copy)]
pub(crate) struct Site<'a> {
    pub demand: &'a Demand,
    pub layout: &'a Layout,
    pub node: NodeId,
}

#[derive(Clone, Debug)]
pub(crate) struct Claim {
    pub node: NodeId,
    pub slots: u32,
    /// The CPUs that the job may use, and those that it keeps from others.
    pub usable_cpus: u32,
    pub held_cpus: u32,
    pub memory: Mib,
    pub gres: GresCounts,
    /// This node's part of each of `Demand::rations`.
    pub allotted: GresCounts,
}

/// One thing that a claim finds too little of.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Lack {
    what: Short,
    pub requested: u64,
    pub limit: u64,
    pub used: u64,
}

#[derive(Clone, Copy, Debug)]
enum Short {
    Cpus,
    Memory,
    /// A position in `Demand::gres`.
    Gres(usize),
    /// A position in `Demand::rations`.
    Ration(usize),
    TmpDisk,
    /// The node itself: its sockets or cores, or whose it is.
    Node,
}

impl Lack {
    pub fn resource(&self, demand: &Demand) -> Resource {
        match self.what {
            Short::Cpus => Resource::Cpu,
            Short::Memory => Resource::Memory,
            Short::TmpDisk => Resource::TmpDisk,
            Short::Node => Resource::Node,
            Short::Gres(index) => {
                Resource::Gres { name: demand.gres[index].name.clone(), kind: demand.gres[index].kind.clone() }
            }
            Short::Ration(index) => {
                Resource::Gres { name: demand.rations[index].name.clone(), kind: demand.rations[index].kind.clone() }
            }
        }
    }
}

impl<'a> Site<'a> {
    pub fn config(&self) -> &'a NodeConfig {
        self.layout.node(self.node)
    }

    /// The first node of its build. It has the same amounts, but a name and devices of its own.
    pub fn model(&self) -> &'a NodeConfig {
        self.layout.node(self.layout.series[self.shape().build].start)
    }

    pub fn shape(&self) -> &'a Shape {
        &self.layout.shapes[self.node]
    }

    /// The least that the job would take if it came here.
    pub fn least_claim(&self) -> Claim {
        self.claim(self.demand.counts.least_slots_per_node(), &self.least_portions())
    }

    /// No placement has this node unless it can take this.
    pub fn decisive_claim(&self) -> Claim {
        if self.demand.counts.max_nodes == 1 { self.even_claim(1) } else { self.least_claim() }
    }

    /// Its part of a job on so many nodes, rounded up.
    pub fn even_claim(&self, nodes: u32) -> Claim {
        let portions: GresCounts = self.demand.gres.iter().map(|gres| gres.per_job.div_ceil(nodes.into())).collect();
        self.claim(self.demand.counts.slots_on(nodes).div_ceil(nodes), &portions)
    }

    pub fn gpus_of(&self, counts: &[u64]) -> u64 {
        let gpus = self.demand.gres.iter().zip(counts).filter(|(gres, _)| gres.name == GPU);
        gpus.fold(0, |sum, (_, &count)| sum.saturating_add(count))
    }

    /// Every node has some of a total such as `--gpus`, unless there are several totals to spread.
    pub fn least_portions(&self) -> GresCounts {
        let totals = self.demand.gres.iter().filter(|gres| gres.per_job > 0).count();
        self.demand.gres.iter().map(|gres| u64::from(gres.per_job > 0 && totals == 1)).collect()
    }

    /// `portions` are this node's parts of the job's totals.
    pub fn claim(&self, slots: u32, portions: &[u64]) -> Claim {
        let (demand, shape) = (self.demand, self.shape());
        let amount = |(gres, &portion): (&GresDemand, &u64)| {
            gres.per_node.max(gres.per_slot.saturating_mul(slots.into())).max(portion)
        };
        let gres: GresCounts = demand.gres.iter().zip(portions).map(amount).collect();
        let gpus = self.gpus_of(&gres);
        let (usable_cpus, held_cpus) = self.cpus_for(slots, gpus);
        let memory = match demand.memory {
            None => Mib(0),
            Some(Memory::PerNode(Mib(0))) => shape.memory,
            Some(Memory::PerNode(each)) => each,
            Some(Memory::PerGpu(each)) => each.times(gpus),
            // A default must not put a whole node out of reach.
            Some(Memory::PerCpu(each)) if demand.whole_node && demand.memory_default.is_some() => {
                each.times(usable_cpus).min(shape.memory)
            }
            Some(Memory::PerCpu(each)) => each.times(usable_cpus),
        };
        let allotted = demand.whole_rations();
        Claim { node: self.node, slots, usable_cpus, held_cpus, memory, gres, allotted }
    }

    fn cpus_for(&self, slots: u32, gpus: u64) -> (u32, u32) {
        let (demand, shape) = (self.demand, self.shape());
        let tasks = if demand.request.overcommit { 1 } else { slots.saturating_mul(demand.counts.tasks_per_slot) };
        let for_gpus = u32::try_from(gpus).unwrap_or(u32::MAX).saturating_mul(demand.cpus_per_gpu);
        let cpus = tasks.saturating_mul(demand.cpus_per_task).max(for_gpus).max(demand.min_cpus_per_node);
        let threads_used = demand.request.threads_per_core.unwrap_or(shape.threads).clamp(1, shape.threads);
        let cores = match demand.tasks_per_core {
            Some(tasks_per_core) => cpus.div_ceil(threads_used).max(tasks.div_ceil(tasks_per_core)),
            None => cpus.div_ceil(threads_used),
        };
        let single_threads = shape.granule == 1 && threads_used == shape.threads && demand.tasks_per_core.is_none();
        let needed = if single_threads { cpus } else { cores.saturating_mul(shape.threads) };
        let rounded = needed.div_ceil(shape.granule).saturating_mul(shape.granule);
        // Rounding stops at the node's size, where CPUs kept for the system leave a part of a socket.
        let held = if demand.whole_node { shape.cpus } else { rounded.min(shape.cpus) }.max(needed);
        (if single_threads { held } else { held / shape.threads * threads_used }, held)
    }

    pub fn fits(&self, claim: &Claim, used: &Load) -> bool {
        self.check(claim, used, |_| ControlFlow::Break(())).is_continue()
    }

    pub fn lacks(&self, claim: &Claim, used: &Load) -> Vec<Lack> {
        let mut lacks = Vec::new();
        let _: ControlFlow<()> = self.check(claim, used, |lack| {
            lacks.push(lack);
            ControlFlow::Continue(())
        });
        lacks
    }

    /// Every rule of a node, in one place.
    fn check(&self, claim: &Claim, used: &Load, mut found: impl FnMut(Lack) -> ControlFlow<()>) -> ControlFlow<()> {
        let (demand, shape, config) = (self.demand, self.shape(), self.model());
        let mut within = |what, requested: u64, used: u64, limit: u64| match requested.saturating_add(used) <= limit {
            true => ControlFlow::Continue(()),
            false => found(Lack { what, requested, limit, used }),
        };
        let (held, cpus) = (u64::from(claim.held_cpus), u64::from(shape.cpus));
        match demand.oversubscribe {
            None => within(Short::Cpus, held, cpus.min(u64::from(used.cpus) + u64::from(used.shared_cpus)), cpus)?,
            Some(_) if held + u64::from(used.cpus) > cpus => within(Short::Cpus, held, used.cpus.into(), cpus)?,
            Some(jobs) => {
                within(Short::Cpus, held, used.shared_cpus.into(), (cpus - u64::from(used.cpus)) * u64::from(jobs))?
            }
        }
        within(Short::Memory, claim.memory.0, used.memory.0, shape.memory.0)?;
        if let Some(cap) = shape.pools.cap(demand.partition)
            && let Some(most) = self.layout.partition(demand.partition).max_cpus_per_node
        {
            within(Short::Cpus, held, used.pool(cap.node), most.into())?;
        }
        if !shape.pools.sockets.is_empty() && held + u64::from(used.cpus) <= cpus {
            let [room, most] = [used, &Load::default()].map(|used| self.socket_room(used).iter().sum::<u32>());
            within(Short::Cpus, held, most.saturating_sub(room).into(), most.into())?;
        }
        let mut taking = Taking::new(*self, claim, used);
        for (index, (gres, &count)) in demand.gres.iter().zip(&claim.gres).enumerate() {
            let found = taking.take(gres, count);
            if found < count {
                let most = Taking::new(*self, claim, &Load::default()).take(gres, u64::MAX).max(found);
                within(Short::Gres(index), count, most - found, most)?;
            }
        }
        if !demand.rations.is_empty() {
            let load = self.load(claim, used);
            for (index, (ration, &allotted)) in demand.rations.iter().zip(&claim.allotted).enumerate() {
                within(Short::Ration(index), ration.part_of(config, &load), 0, allotted)?;
            }
        }
        within(Short::TmpDisk, demand.request.tmp_disk.unwrap_or_default().0, 0, config.tmp_disk.0)?;
        within(Short::Node, 1, u64::from(!used.tenancy.admits(demand.tenancy)), self.is_built_right(claim).into())
    }

    fn is_built_right(&self, claim: &Claim) -> bool {
        let (request, config) = (&self.demand.request, self.model());
        let tasks = claim.slots.saturating_mul(self.demand.counts.tasks_per_slot);
        request.sockets_per_node.is_none_or(|least| config.sockets >= least)
            && request.cores_per_socket.is_none_or(|least| config.cores_per_socket >= least)
            && request.threads_per_core.is_none_or(|least| config.threads_per_core >= least)
            && request.tasks_per_socket.is_none_or(|most| tasks <= most.saturating_mul(config.sockets))
    }

    /// The load that a claim which fits adds to `used`.
    pub fn load(&self, claim: &Claim, used: &Load) -> Load {
        let (demand, pools) = (self.demand, &self.shape().pools);
        let mut taking = Taking::new(*self, claim, used);
        for (gres, &count) in demand.gres.iter().zip(&claim.gres) {
            taking.take(gres, count);
        }
        let shared = demand.oversubscribe.is_some();
        if demand.whole_node && !shared {
            taking.take_the_rest();
        }
        let mut load = Load { tenancy: demand.tenancy, ..taking.own };
        if self.layout.config.selection.memory {
            load.memory = claim.memory;
        }
        let by_socket = if pools.sockets.is_empty() { Vec::new() } else { self.deal_to_sockets(claim, used) };
        pools.count_cpus(&mut load, claim.held_cpus, &by_socket, shared, Some(demand.partition));
        load
    }
}
