//! A node's and a partition's values, in Slurm's words.

use itertools::Itertools;
use sluice_model::text::memory::{self, Unit, Units};
use sluice_model::{GPU, Gres, GresGrant, NodeFlag, NodeGres, NodeState, NodeView, OverSubscribe};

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

fn label(gres: &NodeGres) -> String {
    Gres { name: gres.name.clone(), kind: gres.kind.clone(), count: gres.count }.label()
}

/// `gpu:a100:4,scratch:4G`, if it has any.
pub fn gres(node: &NodeView) -> Option<String> {
    let entry = |gres: &NodeGres| match gres.count.is_multiple_of(1024) {
        true => format!("{}:{}", label(gres), memory::write_scaled(gres.count as f64, Unit::One, Units::Exact)),
        false => format!("{}:{}", label(gres), gres.count),
    };
    Some(node.config.gres.iter().map(entry).join(",")).filter(|list| !list.is_empty())
}

/// `gpu:a100:2(IDX:0-1),scratch:1024`, if it has any.
pub fn gres_used(node: &NodeView) -> Option<String> {
    let entry = |(gres, used): (&NodeGres, &GresGrant)| match gres.kind {
        Some(_) if gres.name == GPU || !gres.files.is_empty() => {
            format!("{}:{}(IDX:{})", label(gres), used.count, index_list(&used.indices))
        }
        _ => format!("{}:{}", label(gres), used.count),
    };
    Some(node.config.gres.iter().zip(&node.allocated_gres).map(entry).join(",")).filter(|list| !list.is_empty())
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
