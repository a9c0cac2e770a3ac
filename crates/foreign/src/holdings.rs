//! What each running job has of each node.
//!
//! `squeue` gives a job's totals, and `scontrol` a node's. Where several jobs share several nodes, a job's totals are
//! dealt as evenly as the nodes' allow. Where jobs are hidden, what is left over becomes a record that nobody sees.

use itertools::Itertools;
use sluice_model::config::Config;
use sluice_model::{
    Allocation, GPU, Gres, GresGrant, Identity, Job, JobId, JobRequest, JobState, Memory, Mib, Needs, NodeConfig,
    NodeShare, SHARD, TimeLimit, Timestamp, Tres,
};
use sluice_scheduler::{UNSEEN_JOB, UNSEEN_OWNER};
use std::collections::BTreeMap;
use std::sync::Arc;

use crate::nodes::Node;

/// What is taken of a node, and not yet laid to any job.
struct Rest<'a> {
    config: &'a NodeConfig,
    cpus: u64,
    memory: Mib,
    /// For each of `config.gres`, with how many have been given out.
    pools: Vec<(u64, u64)>,
    next_cpu: usize,
    /// The jobs on it that have not had their turn.
    tenants: u64,
}

pub(crate) struct Holdings<'a> {
    config: &'a Config,
    nodes: BTreeMap<&'a str, Rest<'a>>,
    hides_jobs: bool,
}

impl<'a> Holdings<'a> {
    pub fn new(config: &'a Config, nodes: &[Node], hides_jobs: bool) -> Self {
        let rest = |node: &Node| {
            let own = &config.nodes[config.node_position(&node.record.name)?];
            let mut pools = vec![(0u64, 0); own.gres.len()];
            for used in &node.taken.gres {
                let named = own
                    .gres
                    .iter()
                    .positions(|pool| pool.name == used.name && (used.kind.is_none() || pool.kind == used.kind));
                named.fold(used.count, |left, pool| {
                    let part = left.min(own.gres[pool].count - pools[pool].0);
                    pools[pool].0 += part;
                    left - part
                });
            }
            let (cpus, memory) = (node.taken.cpus, node.taken.memory);
            Some((own.name.as_str(), Rest { config: own, cpus, memory, pools, next_cpu: 0, tenants: 0 }))
        };
        Holdings { config, nodes: nodes.iter().filter_map(rest).collect(), hides_jobs }
    }

    /// Fills in the allocations of live jobs, and adds the records that stand for hidden ones.
    pub fn settle(mut self, jobs: &mut Vec<Job>, now: Timestamp) {
        let mut holders = jobs.iter_mut().filter(|job| job.is_live() && job.allocation.is_some()).collect_vec();
        for name in holders.iter().flat_map(|job| &job.allocation).flat_map(|given| given.node_names()) {
            self.nodes.get_mut(name).into_iter().for_each(|rest| rest.tenants += 1);
        }
        // Those that leave least to guess go first.
        holders.sort_by_cached_key(|job| {
            let is_vague = self.gres_of(job).iter().any(|gres| gres.kind.is_none());
            (job.allocation.as_ref().map(|given| given.nodes.len()), is_vague)
        });
        holders.into_iter().for_each(|job| self.settle_job(job));
        if self.hides_jobs {
            let (config, ids) = (self.config, (UNSEEN_JOB.0 + 1..).map(JobId));
            jobs.extend(self.nodes.into_values().zip(ids).filter_map(|(rest, id)| rest.into_unseen(id, config, now)));
        }
    }

    fn settle_job(&mut self, job: &mut Job) {
        let (wanted, asked, is_suspended) =
            (self.gres_of(job), job.request.resources.memory, job.state == JobState::Suspended);
        let Some(Allocation { nodes: shares, tres, .. }) = job.allocation.as_mut().map(Arc::make_mut) else { return };
        // A job that is completing lists only the nodes that it has not left.
        let (present, all) = (shares.len() as u64, u64::from(tres.nodes).max(shares.len() as u64));
        let here = |total: u64| (u128::from(total) * u128::from(present) / u128::from(all)) as u64;
        let cpus = self.deal(shares, here(tres.cpus.into()), |rest| rest.cpus.saturating_sub(rest.tenants - 1).max(1));
        for (share, &cpus) in shares.iter_mut().zip(&cpus) {
            let Some(rest) = self.nodes.get_mut(&*share.node) else { continue };
            share.memory = match asked.or(self.config.jobs.default_memory) {
                Some(Memory::PerNode(Mib(1..))) => Mib(tres.memory.0 / all),
                Some(Memory::PerNode(_)) | None if tres.memory.0 / all >= rest.config.memory.0 => rest.config.memory,
                _ => Mib(tres.memory.0.saturating_mul(cpus) / u64::from(tres.cpus.max(1))),
            };
            rest.memory -= share.memory;
            (share.cpus, share.tasks) = (cpus as u32, 1);
            share.cpu_ids = rest.take_cpus(cpus, is_suspended);
        }
        for gres in wanted {
            let is_even = job
                .request
                .resources
                .gres_per_node
                .iter()
                .any(|each| each.name == gres.name && each.count.saturating_mul(all) == gres.count);
            let room = |rest: &Rest| {
                if is_even { gres.count / all } else { rest.pools_of(&gres).map(|pool| rest.pools[pool].0).sum() }
            };
            let counts = self.deal(shares, here(gres.count), room);
            for (share, count) in shares.iter_mut().zip(counts) {
                let Some(rest) = self.nodes.get_mut(&*share.node) else { continue };
                rest.take_gres(&Gres { count, ..gres.clone() }, &self.config.tracked_gres, &mut share.gres);
            }
        }
        for share in shares {
            let Some(rest) = self.nodes.get_mut(&*share.node) else { continue };
            rest.tenants -= 1;
            // Resources that accounting does not count, which a job gets with a whole node, are the last job's.
            if rest.tenants == 0 && !self.hides_jobs && share.cpus as usize >= rest.usable_cpus().count() {
                rest.take_all_gres(&mut share.gres);
            }
        }
    }

    /// Totals of each type as far as accounting counts them, and otherwise as they were asked for.
    fn gres_of(&self, job: &Job) -> Vec<Gres> {
        let (wants, Some(given)) = (&job.request.resources, &job.allocation) else { return Vec::new() };
        let times = |list: &[Gres], times: u32| {
            list.iter()
                .map(|gres| Gres { count: gres.count.saturating_mul(times.into()), ..gres.clone() })
                .collect_vec()
        };
        let lists = [
            (&wants.gres_per_job, 1),
            (&wants.gres_per_node, given.tres.nodes),
            (&wants.gres_per_task, job.needs.tasks),
        ];
        let asked = lists.into_iter().flat_map(|(list, each)| times(list, each));
        let asked = asked.unique_by(|gres| (gres.name.clone(), gres.kind.clone()));
        let mut typed = given.tres.gres.iter().filter(|gres| gres.kind.is_some()).cloned().collect_vec();
        let (with_kind, without): (Vec<_>, Vec<_>) = asked.partition(|gres| gres.kind.is_some());
        let uncounted =
            with_kind.into_iter().filter(|gres| !typed.iter().any(|known| known.label() == gres.label())).collect_vec();
        typed.extend(uncounted);
        let totals = given
            .tres
            .gres
            .iter()
            .filter(|gres| gres.kind.is_none())
            .cloned()
            .chain(without)
            .unique_by(|gres| gres.name.clone());
        let rest = totals.map(|total| {
            let known = typed.iter().filter(|gres| gres.name == total.name);
            Gres { count: known.fold(total.count, |left, gres| left.saturating_sub(gres.count)), ..total }
        });
        let rest = rest.filter(|gres| gres.count > 0).collect_vec();
        [typed, rest].concat()
    }

    /// A node on which the job is the last to have its turn gives it all of its room.
    fn deal(&self, shares: &[NodeShare], total: u64, room: impl Fn(&Rest) -> u64) -> Vec<u64> {
        let rests = shares.iter().map(|share| self.nodes.get(&*share.node));
        let rooms =
            rests.map(|rest| rest.map_or((0, false), |rest| (room(rest), rest.tenants == 1 && !self.hides_jobs)));
        deal(total, &rooms.collect_vec())
    }
}

/// Each of `rooms` says too whether it is known to be filled. What finds no room is spread evenly.
pub(crate) fn deal(total: u64, rooms: &[(u64, bool)]) -> Vec<u64> {
    let known = rooms.iter().filter(|(_, is_full)| *is_full).fold(0u64, |sum, (room, _)| sum.saturating_add(*room));
    let mut dealt = rooms.iter().map(|&(room, is_full)| if is_full && known <= total { room } else { 0 }).collect_vec();
    let mut left = total - dealt.iter().sum::<u64>();
    for is_bounded in [true, false] {
        let free = |place: usize, dealt: &[u64]| if is_bounded { rooms[place].0 - dealt[place] } else { u64::MAX };
        let order = (0..rooms.len()).sorted_by_key(|&place| free(place, &dealt)).collect_vec();
        for (place, to_come) in order.into_iter().zip((1..=rooms.len() as u64).rev()) {
            let part = (left / to_come).min(free(place, &dealt));
            dealt[place] += part;
            left -= part;
        }
    }
    dealt
}

impl Rest<'_> {
    fn usable_cpus(&self) -> impl Iterator<Item = u32> + Clone {
        (0..self.config.cpus).filter(|cpu| !self.config.reserved_cpus.contains(cpu))
    }

    /// Which ones is not shown, so they are given out in order. A suspended job's count as free.
    fn take_cpus(&mut self, count: u64, is_suspended: bool) -> Vec<u32> {
        let count = count.min(self.config.cpus.into());
        let ids = self.usable_cpus().cycle().skip(self.next_cpu).take(count as usize).sorted().collect();
        if !is_suspended {
            self.cpus = self.cpus.saturating_sub(count);
            self.next_cpu += count as usize;
        }
        ids
    }

    fn pools_of(&self, gres: &Gres) -> impl Iterator<Item = usize> {
        self.config
            .gres
            .iter()
            .positions(|pool| pool.name == gres.name && (gres.kind.is_none() || pool.kind == gres.kind))
    }

    /// A job that had any of a `tracked` type would show it, so those come last.
    fn take_gres(&mut self, gres: &Gres, tracked: &[Gres], grants: &mut Vec<GresGrant>) {
        let is_tracked =
            |pool: &usize| tracked.iter().any(|each| each.kind.is_some() && each.kind == self.config.gres[*pool].kind);
        let (pools, mut left) = (self.pools_of(gres).sorted_by_key(is_tracked).collect_vec(), gres.count);
        // Slurm 22.05 does not show `no_consume`, only that none is ever taken.
        if gres.name != GPU && pools.iter().all(|&pool| self.pools[pool] == (0, 0)) {
            return;
        }
        // Beyond what the node shows as taken only if the job has started since.
        for (is_shown, &pool) in [true, false].into_iter().cartesian_product(&pools) {
            let (shown, given) = self.pools[pool];
            let count = left.min(if is_shown { shown } else { self.config.gres[pool].count.saturating_sub(given) });
            self.grant(pool, count, grants);
            left -= count;
        }
    }

    fn take_all_gres(&mut self, grants: &mut Vec<GresGrant>) {
        (0..self.pools.len()).for_each(|pool| self.grant(pool, self.pools[pool].0, grants));
    }

    /// Devices matter only where there are shards. Those fill GPUs from the first, and whole GPUs go from the last.
    fn grant(&mut self, pool: usize, count: u64, grants: &mut Vec<GresGrant>) {
        let (own, (shown, given)) = (&self.config.gres[pool], self.pools[pool]);
        let before: u64 =
            self.config.gres[..pool].iter().filter(|other| other.name == own.name).map(|other| other.count).sum();
        let places = (given..given.saturating_add(count).min(own.count)).take(u16::MAX.into());
        let indices = match own.name.as_str() {
            GPU => places.map(|place| (before + own.count - 1 - place) as u32).sorted().collect(),
            SHARD => places.map(|place| (before + place) as u32).collect(),
            _ => Vec::new(),
        };
        self.pools[pool] = (shown.saturating_sub(count), given.saturating_add(count));
        grants.extend((count > 0).then(|| GresGrant {
            name: own.name.clone(),
            kind: own.kind.clone(),
            count,
            indices,
        }));
    }

    /// It is taken to last as long as any job on the node could.
    fn into_unseen(mut self, id: JobId, config: &Config, now: Timestamp) -> Option<Job> {
        let (node, cpus) = (self.config.name.clone(), self.cpus);
        let partitions = config.partitions.iter().filter(|partition| partition.nodes.contains(&node));
        let time_limit = partitions.map(|partition| partition.max_time).max().unwrap_or(TimeLimit::Unlimited);
        let cpu_ids = self.take_cpus(cpus, false);
        let mut share = NodeShare { node, cpus: cpus as u32, cpu_ids, memory: self.memory, tasks: 1, gres: Vec::new() };
        self.take_all_gres(&mut share.gres);
        let tres = Tres { cpus: share.cpus, memory: share.memory, nodes: 1, ..Tres::default() };
        // An empty name is no account's, QOS's or partition's, so it counts against no limit.
        let request = JobRequest { account: Some(String::new()), qos: Some(String::new()), ..JobRequest::default() };
        (cpus > 0).then(|| Job {
            id,
            owner: Arc::new(Identity { uid: UNSEEN_OWNER, ..Identity::default() }),
            request: Arc::new(request),
            needs: Arc::new(Needs { time_limit, ..Needs::default() }),
            state: JobState::Running,
            base_priority: 1,
            submitted: now,
            started: Some(now),
            allocation: Some(Arc::new(Allocation { partition: String::new(), nodes: vec![share], tres })),
            ..Job::default()
        })
    }
}
