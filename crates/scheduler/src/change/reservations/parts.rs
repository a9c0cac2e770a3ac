//! Choosing the cores and devices of a reservation of less than whole nodes.

use itertools::Itertools;
use sluice_model::{Gres, Refusal, RefusalCode, ReservedPart};
use std::cmp::Reverse;

use super::draft::{Amount, Draft};
use crate::Scheduler;
use crate::hardware::{Load, NodeId, PartitionId};
use crate::reservations::Reserved;

impl Scheduler {
    /// Each node gives a core at least, and the first give as much more as they can.
    pub(super) fn choose_parts(
        &self,
        reserved: &Reserved,
        draft: &Draft,
        partition: Option<PartitionId>,
    ) -> Result<Vec<ReservedPart>, Refusal> {
        let named = reserved.nodes.count_ones(..);
        let count = draft.node_count.or(Some(named).filter(|&named| named > 0));
        let others = match count == Some(named) {
            true => self.layout.no_nodes(),
            false => self.suitable_nodes(reserved, partition.ok_or(RefusalCode::NoDefaultPartition)?)?,
        };
        let rivals = self.clashing(reserved);
        let offer = |node: NodeId| {
            let threads = self.layout.shapes[node].threads;
            Offer::new(node, self.free_part(reserved, node, &rivals), threads, draft)
        };
        let mut offers = reserved.nodes.ones().filter_map(offer).collect_vec();
        let short = || RefusalCode::NodesBusy.because("too few cores or devices are free for that time");
        if offers.len() < named {
            return Err(short());
        }
        let mut wanted = Amount { gres: draft.in_all.gres.clone(), ..draft.in_all };
        let more = others.ones().filter_map(offer).sorted_by_key(|offer| Reverse(offer.worth(&wanted)));
        offers.extend(more.take(count.map_or(usize::MAX, |count| count - named)));
        if offers.len() < count.unwrap_or(1) {
            return Err(short());
        }
        // Devices without a word on cores come with all of them.
        let all_cores = !wanted.gres.is_empty() && wanted.cores + wanted.cpus == 0 && !names_cores(&draft.on_each);
        let (mut parts, in_all) = (Vec::new(), offers.len());
        for (position, offer) in offers.into_iter().enumerate() {
            let still_to_come = count.map_or(0, |_| in_all - position - 1);
            parts.push((offer.node, offer.contribute(&mut wanted, still_to_come as u32, all_cores)));
            if count.is_none() && wanted == Amount::default() {
                break;
            }
        }
        match wanted == Amount::default() {
            true => Ok(parts.into_iter().sorted_by_key(|(node, _)| *node).map(|(_, part)| part).collect()),
            false => Err(short()),
        }
    }

    /// What neither other reservations nor running jobs have of a node at its times.
    fn free_part(&self, reserved: &Reserved, node: NodeId, rivals: &[&Reserved]) -> ReservedPart {
        let (config, shape) = (self.layout.node(node), &self.layout.shapes[node]);
        let (mut taken, mut load) =
            (config.reserved_cpus.iter().map(|cpu| cpu / shape.threads).collect_vec(), Load::default());
        for other in rivals.iter().filter(|other| other.nodes.contains(node)) {
            let Some(part) = other.parts.get(&node) else { return ReservedPart::default() };
            taken.extend(cores_of(other, &config.name));
            load.add(part);
        }
        let mut busy = 0;
        for tenant in self.outstayers(reserved, node) {
            let reservation = tenant.job.request.reservation.as_ref();
            if !rivals.iter().any(|other| reservation == Some(other.name())) {
                busy += tenant.load.cpus + tenant.load.shared_cpus;
                load.add(&tenant.load);
            }
        }
        // Jobs are held to a number of cores rather than to these very ones, so the first are left to them.
        let cores = (0..config.cpus / shape.threads).filter(|core| !taken.contains(core));
        let gres = config.gres.iter().enumerate().map(|(pool, gres)| Gres {
            name: gres.name.clone(),
            kind: gres.kind.clone(),
            count: gres.count.saturating_sub(load.pool(pool)),
        });
        let cores = cores.skip(busy.div_ceil(shape.threads) as usize).collect();
        ReservedPart { node: config.name.clone(), cores, gres: gres.collect() }
    }

    /// Whether two reservations of one node have different parts of it.
    pub(super) fn fit_beside(&self, one: &Reserved, other: &Reserved, node: NodeId) -> bool {
        let name = &self.layout.node(node).name;
        let Some((own, theirs)) = one.parts.get(&node).zip(other.parts.get(&node)) else { return false };
        !cores_of(one, name).any(|core| cores_of(other, name).contains(&core)) && self.holds(node, [own, theirs])
    }

    /// Whether the jobs that may still run on the node leave it its part.
    pub(super) fn leave_room(&self, reserved: &Reserved, node: NodeId) -> bool {
        let jobs = self.outstayers(reserved, node).map(|tenant| &tenant.load);
        reserved.parts.get(&node).is_some_and(|part| self.holds(node, jobs.chain([part])))
    }

    fn holds<'a>(&self, node: NodeId, loads: impl IntoIterator<Item = &'a Load>) -> bool {
        let mut sum = Load::default();
        loads.into_iter().for_each(|load| sum.add(load));
        let mut pools = self.layout.node(node).gres.iter().enumerate();
        sum.cpus <= self.layout.shapes[node].cpus && pools.all(|(pool, gres)| sum.pool(pool) <= gres.count)
    }
}

fn cores_of<'a>(reserved: &'a Reserved, node: &'a str) -> impl Iterator<Item = u32> {
    reserved.reservation.parts.iter().filter(move |part| part.node == node).flat_map(|part| part.cores.iter().copied())
}

fn names_cores(amount: &Amount) -> bool {
    amount.cores > 0 || amount.cpus > 0
}

fn serves(had: &Gres, wanted: &Gres) -> bool {
    had.name == wanted.name && (wanted.kind.is_none() || wanted.kind == had.kind)
}

/// A node that can give what each has to.
struct Offer {
    node: NodeId,
    threads: u32,
    /// With the devices in `taken` gone.
    free: ReservedPart,
    least_cores: u32,
    taken: Vec<Gres>,
}

impl Offer {
    fn new(node: NodeId, free: ReservedPart, threads: u32, draft: &Draft) -> Option<Offer> {
        let least_cores = draft.on_each.cpus.div_ceil(threads).max(1);
        let taken = free.gres.iter().map(|gres| Gres { count: 0, ..gres.clone() }).collect();
        let mut offer = Offer { node, threads, free, least_cores, taken };
        let mut wanted = draft.on_each.gres.clone();
        offer.take_gres(&mut wanted);
        (wanted.is_empty() && offer.free.cores.len() >= least_cores as usize).then_some(offer)
    }

    /// How many of the wanted devices it has, and then how many of the wanted cores.
    fn worth(&self, wanted: &Amount) -> (u64, u32) {
        let of = |wanted: &Gres| {
            self.free.gres.iter().filter(|had| serves(had, wanted)).map(|had| had.count).sum::<u64>().min(wanted.count)
        };
        (wanted.gres.iter().map(of).sum(), self.cores_for(wanted).min(self.free.cores.len() as u32))
    }

    fn cores_for(&self, wanted: &Amount) -> u32 {
        wanted.cores.max(wanted.cpus.div_ceil(self.threads))
    }

    /// Leaves in `wanted` what is still missing.
    fn take_gres(&mut self, wanted: &mut Vec<Gres>) {
        wanted.sort_by_key(|gres| gres.kind.is_none());
        for wanted in wanted.iter_mut() {
            for (had, taken) in self.free.gres.iter_mut().zip(&mut self.taken) {
                let count = if serves(had, wanted) { had.count.min(wanted.count) } else { 0 };
                (had.count, wanted.count, taken.count) = (had.count - count, wanted.count - count, taken.count + count);
            }
        }
        wanted.retain(|gres| gres.count > 0);
    }

    fn contribute(mut self, wanted: &mut Amount, nodes_to_come: u32, all_cores: bool) -> ReservedPart {
        self.take_gres(&mut wanted.gres);
        let for_the_total = self.cores_for(wanted).saturating_sub(nodes_to_come.saturating_mul(self.least_cores));
        if !all_cores {
            self.free.cores.truncate(for_the_total.max(self.least_cores) as usize);
        }
        let cores = self.free.cores.len() as u32;
        (wanted.cores, wanted.cpus) =
            (wanted.cores.saturating_sub(cores), wanted.cpus.saturating_sub(cores * self.threads));
        self.taken.retain(|gres| gres.count > 0);
        ReservedPart { gres: self.taken, ..self.free }
    }
}
