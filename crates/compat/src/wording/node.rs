//! A node's and a partition's values, in Slurm's words.

use itertools::Itertools;
use sluice_model::text::memory::{self, Unit, Units};
use sluice_model::{GPU, Gres, GresGrant, NodeConfig, NodeFlag, NodeGres, NodeState, NodeView, OverSubscribe, SHARD};

/// In the order in which they are shown.
const FLAG_WORDS: [(NodeFlag, &str); 8] = [
    (NodeFlag::Completing, "COMPLETING"),
    (NodeFlag::Drain, "DRAIN"),
    (NodeFlag::Fail, "FAIL"),
    (NodeFlag::InvalidRegistration, "INVALID_REG"),
    (NodeFlag::Maintenance, "MAINTENANCE"),
    (NodeFlag::Reserved, "RESERVED"),
    (NodeFlag::NotResponding, "NOT_RESPONDING"),
    (NodeFlag::Planned, "PLANNED"),
];

/// `MIXED+DRAIN`
pub fn complete_state(node: &NodeView) -> String {
    let state = match node.state {
        NodeState::Unknown => "UNKNOWN",
        NodeState::Down => "DOWN",
        NodeState::Idle => "IDLE",
        NodeState::Allocated => "ALLOCATED",
        NodeState::Mixed => "MIXED",
        NodeState::Future => "FUTURE",
    };
    let flags = FLAG_WORDS.iter().filter(|(flag, _)| node.flags.contains(flag)).map(|&(_, word)| word);
    std::iter::once(state).chain(flags).join("+")
}

/// The shards on GPUs of one type. Slurm lists them so, whether or not `slurm.conf` gives them that type.
struct Shards {
    kind: Option<String>,
    gpus: Vec<usize>,
}

fn shards_of(node: &NodeConfig, entry: &NodeGres) -> Vec<Shards> {
    let gpus = node.each_gpu().take(node.shards_per_gpu.len()).map(|(_, gpu)| &gpu.kind).enumerate();
    let gpus = gpus.filter(|(_, kind)| entry.divides(kind.as_deref())).chunk_by(|&(_, kind)| kind);
    gpus.into_iter()
        .map(|(kind, gpus)| Shards { kind: kind.clone(), gpus: gpus.map(|(gpu, _)| gpu).collect() })
        .collect()
}

/// `gpu:a100:4,scratch:4G`, if it has any.
pub fn gres(node: &NodeView) -> Option<String> {
    let config = &node.config;
    let amounts = config.gres.iter().flat_map(|entry| {
        let amount = |Shards { kind, gpus }| {
            let count = gpus.iter().map(|&gpu| u64::from(config.shards_per_gpu[gpu])).sum();
            Gres { name: SHARD.into(), kind, count }
        };
        let shards = shards_of(config, entry).into_iter().map(amount).filter(|gres| gres.count > 0).collect_vec();
        if shards.is_empty() { vec![entry.amount()] } else { shards }
    });
    let entry = |gres: Gres| match gres.count.is_multiple_of(1024) {
        true => format!("{}:{}", gres.label(), memory::write_scaled(gres.count as f64, Unit::One, Units::Exact)),
        false => format!("{}:{}", gres.label(), gres.count),
    };
    Some(amounts.map(entry).join(",")).filter(|list| !list.is_empty())
}

/// `gpu:a100:2(IDX:0-1),shard:a100:3(0/4,0/4,3/4),scratch:1024`, if it has any.
pub fn gres_used(node: &NodeView) -> Option<String> {
    let config = &node.config;
    let entry = |(gres, used): (&NodeGres, &GresGrant)| {
        let (shards, taken) = (shards_of(config, gres), config.shards_by_gpu(&used.indices));
        let typed = |kind: &Option<String>| format!("{}:{}", gres.name, kind.as_deref().unwrap_or("(null)"));
        let has_devices = gres.name == GPU || !gres.files.is_empty();
        if !shards.is_empty() {
            let shards = shards.iter().filter(|shards| shards.gpus.iter().any(|&gpu| config.shards_per_gpu[gpu] > 0));
            let mut each = shards.map(|Shards { kind, gpus }| {
                let count: u32 = gpus.iter().map(|&gpu| taken[gpu]).sum();
                format!("{}:{count}({})", typed(kind), shard_list(config, &used.indices, gpus.iter().copied()))
            });
            each.join(",")
        } else if has_devices && (gres.kind.is_some() || (gres.name == GPU && !taken.is_empty())) {
            format!("{}:{}(IDX:{})", typed(&gres.kind), used.count, index_list(&used.indices))
        } else {
            format!("{}:{}", gres.amount().label(), used.count)
        }
    };
    Some(config.gres.iter().zip(&node.allocated_gres).map(entry).join(",")).filter(|list| !list.is_empty())
}

/// `3/4,0/4`: for each of `gpus`, how many of its shards are among `shards`.
pub fn shard_list(node: &NodeConfig, shards: &[u32], gpus: impl Iterator<Item = usize>) -> String {
    let taken = node.shards_by_gpu(shards);
    gpus.map(|gpu| format!("{}/{}", taken[gpu], node.shards_per_gpu[gpu])).join(",")
}

/// `0-2,5`, or `N/A` for none.
pub fn index_list(indices: &[u32]) -> String {
    let singles = indices.iter().sorted().map(|&index| (index, index));
    let runs = singles.coalesce(|run, next| if next.0 - run.1 <= 1 { Ok((run.0, next.1)) } else { Err((run, next)) });
    let mut written =
        runs.map(|(first, last)| if first == last { first.to_string() } else { format!("{first}-{last}") });
    if indices.is_empty() { "N/A".into() } else { written.join(",") }
}

pub fn partition_oversubscribe(setting: OverSubscribe) -> String {
    match setting {
        OverSubscribe::No => "NO".into(),
        OverSubscribe::Exclusive => "EXCLUSIVE".into(),
        OverSubscribe::Yes(jobs) => format!("YES:{jobs}"),
        OverSubscribe::Force(jobs) => format!("FORCE:{jobs}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn device_numbers_fold_into_ranges() {
        assert_eq!([&[][..], &[3], &[5, 0, 1, 2, 7, 8]].map(index_list), ["N/A", "3", "0-2,5,7-8"]);
    }
}
