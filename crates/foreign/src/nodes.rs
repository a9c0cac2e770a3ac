//! `scontrol show node`: each node's hardware, its health, and how much of it is taken.

use sluice_model::text::{gres, hostlist};
use sluice_model::{DownCause, Gres, Mib, NodeReason, NodeRecord, Timestamp, Uid};
use std::collections::BTreeSet;

use crate::record::{Record, blocks};
use crate::settings::line;
use crate::values::without_brackets;

/// A node that is powered down is not among these: Slurm gives it jobs, and powers it up.
const UNREACHABLE: [&str; 4] = ["DOWN", "UNKNOWN", "INVALID_REG", "REBOOT_ISSUED"];

#[derive(Clone, Debug, Default)]
pub(crate) struct Node {
    /// Its line of `slurm.conf`.
    pub line: String,
    pub record: NodeRecord,
    pub partitions: Vec<String>,
    pub taken: Taken,
    /// Backfill keeps it for a job that waits.
    pub is_planned: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Taken {
    pub cpus: u64,
    pub memory: Mib,
    pub gres: Vec<Gres>,
}

/// In the cluster's order, with a bare entry for each node `in_use` that is not shown.
pub(crate) fn read(text: &str, in_use: impl Iterator<Item = String>) -> Vec<Node> {
    let mut nodes: Vec<Node> = blocks(text, "NodeName=").into_iter().map(node).collect();
    let mut names: BTreeSet<String> = nodes.iter().map(|node| node.record.name.clone()).collect();
    nodes.extend(in_use.filter(|name| names.insert(name.clone())).map(|name| node(&format!("NodeName={name}"))));
    nodes.sort_by(|one, other| hostlist::compare(&one.record.name, &other.record.name));
    nodes
}

fn node(block: &str) -> Node {
    let record = Record::of_words(block);
    let flags: Vec<&str> = record.text("State").split('+').collect();
    let has = |flag: &str| flags.iter().any(|own| own.trim_end_matches(|mark: char| !mark.is_alphabetic()) == flag);
    let is_silent = has("NOT_RESPONDING") || record.text("State").contains('*');
    let is_down = UNREACHABLE.into_iter().any(has) || (is_silent && !has("POWERING_UP"));
    let [offered, used] = ["Gres", "GresUsed"].map(|key| without_brackets(record.get(key).unwrap_or_default()));
    let same =
        ["NodeName", "Sockets", "CoresPerSocket", "ThreadsPerCore", "RealMemory", "MemSpecLimit", "TmpDisk", "Weight"];
    let kept_cpus = if record.get("CoreSpecCount").is_some() { "CoreSpecCount" } else { "CPUSpecList" };
    let renamed = [("CPUs", record.text("CPUTot")), ("Features", record.text("AvailableFeatures")), ("Gres", &offered)];
    Node {
        line: line(same.into_iter().chain([kept_cpus]).map(|key| (key, record.text(key))).chain(renamed)),
        record: NodeRecord {
            name: record.text("NodeName").into(),
            down: is_down.then_some(DownCause::Administrator),
            drain: has("DRAIN"),
            fail: has("FAIL"),
            future: has("FUTURE"),
            reason: block.lines().find_map(|line| line.trim_start().strip_prefix("Reason=")).map(reason),
            ..NodeRecord::default()
        },
        partitions: record.strings("Partitions"),
        taken: Taken {
            cpus: record.parsed("CPUAlloc").unwrap_or(0),
            memory: Mib(record.parsed("AllocMem").unwrap_or(0)),
            gres: gres::parse(&used).unwrap_or_default(),
        },
        is_planned: has("PLANNED"),
    }
}

/// `new driver [root@1798521033]`.
fn reason(line: &str) -> NodeReason {
    let stamp = |(text, stamp): (_, &str)| Some((text, stamp.strip_suffix(']')?.rsplit_once('@')?.1.parse().ok()?));
    let (text, at) = line.trim_end().rsplit_once(" [").and_then(stamp).unwrap_or((line, 0));
    NodeReason { text: text.into(), by: Uid::ROOT, at: Timestamp(at) }
}

#[test]
fn a_node_that_is_silent_while_it_powers_up_is_not_down() {
    let is_down = |state: &str| node(&format!("NodeName=n1 State={state}")).record.down.is_some();
    assert!(!is_down("MIXED+CLOUD+NOT_RESPONDING+PLANNED+POWERING_UP") && !is_down("IDLE+CLOUD+POWERED_DOWN"));
    assert!(is_down("MIXED+NOT_RESPONDING") && is_down("DOWN+CLOUD+NOT_RESPONDING+POWERING_UP"));
}
