//! Fits a generated workload to a cluster's hardware and users.

use fastrand::Rng;
use itertools::Itertools;
use sluice_model::config::{Config, NodeConfig, PartitionConfig, StartState};
use sluice_model::{Book, GPU, Gres, Memory, Mib, NodeRange, PartitionState, ResourceRequest, Seconds, Timestamp};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::workload::{DAY, Order, Workload, weighted};
use crate::{Arrival, Demand};

/// Midnight before a Monday, in UTC.
const BEGINNING: Timestamp = Timestamp(1_799_625_600);
const ACCOUNTS: u32 = 8;
/// A node without GPUs is dealt out in this many parts, as if they were GPUs.
const PARTS_OF_A_NODE: u32 = 8;
/// A user's CPUs and memory for each GPU, in quarters of its even share of the node, with the weight of each.
const APPETITES: [(u32, f64); 3] = [(2, 35.0), (4, 50.0), (8, 15.0)];
/// A day of one GPU is about three jobs, and each takes memory.
const MOST_GPU_DAYS: f64 = 5e6;

pub struct Generator {
    pub seed: u64,
    pub days: u32,
    /// The share of the GPUs, and of the nodes without any, that the jobs would keep busy.
    pub load: f64,
    /// Unless there is a book of accounts.
    pub users: u32,
}

#[derive(Debug, thiserror::Error)]
pub enum Unfit {
    #[error("no partition that is up and open to users has a node in service")]
    NoNodes,
    #[error("the accounts have no user other than root")]
    NoUsers,
    #[error("that would be tens of millions of jobs: simulate fewer days, or a lower load")]
    TooLarge,
}

/// A partition's nodes with GPUs, or those without.
struct Pool<'a> {
    partition: &'a PartitionConfig,
    /// The most common build, which its users think of.
    typical: &'a NodeConfig,
    like_typical: u32,
    parts: u32,
}

fn gpus(node: &NodeConfig) -> u32 {
    node.gres.iter().filter(|gres| gres.name == GPU).map(|gres| gres.count as u32).sum()
}

fn parts(node: &NodeConfig) -> u32 {
    if gpus(node) > 0 { gpus(node) } else { PARTS_OF_A_NODE.min(node.cpus) }
}

/// A node in several partitions counts in the default one, or else in the first.
fn pools(config: &Config) -> Vec<Pool<'_>> {
    let in_service = config.nodes.iter().filter(|node| node.start_state == StartState::Unknown);
    let mut unclaimed: HashMap<&str, &NodeConfig> = in_service.map(|node| (node.name.as_str(), node)).collect();
    let open = config.partitions.iter().filter(|it| it.state == PartitionState::Up && !it.root_only);
    let mut pools = Vec::new();
    for partition in open.sorted_by_key(|partition| !partition.default) {
        let nodes = partition.nodes.iter().filter_map(|name| unclaimed.remove(name.as_str()));
        let (with_gpus, without): (Vec<_>, Vec<_>) = nodes.partition(|node| gpus(node) > 0);
        for nodes in [with_gpus, without] {
            let build = |node: &NodeConfig| (gpus(node), node.cpus, node.memory);
            let counts = nodes.iter().counts_by(|node| build(node));
            if let Some(&typical) = nodes.iter().max_by_key(|node| counts[&build(node)]) {
                let (like_typical, parts) = (counts[&build(typical)] as u32, nodes.iter().map(|it| parts(it)).sum());
                pools.push(Pool { partition, typical, like_typical, parts });
            }
        }
    }
    pools
}

impl Pool<'_> {
    fn most_parts(&self) -> u32 {
        parts(self.typical) * self.like_typical.min(self.partition.max_nodes.unwrap_or(u32::MAX)).max(1)
    }

    fn resources(&self, size: u32, appetite: u32) -> ResourceRequest {
        let (node, whole) = (self.typical, parts(self.typical));
        let (nodes, parts) = (size.div_ceil(whole), size.min(whole));
        let has_gpus = gpus(node) > 0;
        let quarters = u64::from((parts * if has_gpus { appetite } else { 4 }).min(4 * whole));
        let share = |all: u64| (all * quarters / u64::from(4 * whole)).max(1);
        let cpus = u64::from(node.cpus).saturating_sub(node.reserved_cpus.len() as u64);
        let gpus = has_gpus.then(|| Gres { name: GPU.into(), kind: None, count: parts.into() });
        ResourceRequest {
            nodes: Some(NodeRange { min: nodes, max: nodes }),
            cpus_per_task: Some(share(cpus) as u32),
            memory: Some(Memory::PerNode(Mib(share((node.memory - node.reserved_memory).0)))),
            gres_per_node: gpus.into_iter().collect(),
            ..ResourceRequest::default()
        }
    }
}

impl Generator {
    pub fn demand(&self, config: &Config, book: Option<&Book>) -> Result<Demand, Unfit> {
        let (pools, members) = (pools(config), self.members(book));
        if pools.is_empty() {
            return Err(Unfit::NoNodes);
        } else if members.is_empty() {
            return Err(Unfit::NoUsers);
        } else if pools.iter().map(|pool| f64::from(pool.parts)).sum::<f64>() * self.load * f64::from(self.days)
            > MOST_GPU_DAYS
        {
            return Err(Unfit::TooLarge);
        }
        let mut rng = Rng::with_seed(self.seed);
        let appetites = members.iter().map(|_| weighted(&mut rng, &APPETITES)).collect_vec();
        let (mut arrivals, mut shapes) = (Vec::new(), HashSet::<Arc<ResourceRequest>>::new());
        for pool in pools {
            let workload = Workload {
                seed: rng.u64(..),
                users: members.len() as u32,
                days: self.days,
                busy_gpus: self.load * f64::from(pool.parts),
                most_gpus: pool.most_parts(),
                longest: pool.partition.max_time,
            };
            for Order { at, user, name, gpus, limit, follows, tasks } in workload.orders() {
                let shape = Arc::new(pool.resources(gpus, appetites[user as usize]));
                let resources = shapes.get(&shape).cloned().unwrap_or(shape);
                shapes.insert(resources.clone());
                let ((user, account), partitions) = (members[user as usize].clone(), vec![pool.partition.name.clone()]);
                let (at, account, time_limit) = (BEGINNING + at, Some(account), Some(limit));
                arrivals.push(Arrival {
                    at,
                    user,
                    account,
                    partitions,
                    name,
                    resources,
                    time_limit,
                    follows,
                    tasks,
                    ..Arrival::default()
                });
            }
        }
        // Stable, so that a chain stays together.
        arrivals.sort_by_key(|arrival| arrival.at);
        Ok(Demand { arrivals, period: BEGINNING..BEGINNING + Seconds(DAY as u64).times(self.days) })
    }

    /// Each user with an account, the busiest first.
    fn members(&self, book: Option<&Book>) -> Vec<(String, String)> {
        let Some(book) = book else {
            return (0..self.users).map(|user| (format!("user{user}"), format!("group{}", user % ACCOUNTS))).collect();
        };
        let members = book.associations.keys().filter_map(|key| Some((key.user.clone()?, key.account.clone())));
        let mut members = members.filter(|(user, _)| user != "root").dedup().collect_vec();
        Rng::with_seed(self.seed).shuffle(&mut members);
        members
    }
}
