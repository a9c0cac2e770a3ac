//! Partitions, in the file and as `scontrol` changes them.

use super::{config, warnings};
use crate::TimeLimit;
use crate::config::OverSubscribe;

const NODES: &str = "NodeName=n[1-3]\nNodeName=g1 Features=gpu\nNodeSet=some Feature=gpu Nodes=n3\n";

#[test]
fn nodes_are_spelled_out_wherever_they_are_defined() {
    for (nodes, expected) in [("ALL", "g1 n1 n2 n3"), ("n[3,1],some", "g1 n1 n3"), ("feature{gpu}", "g1"), ("\"\"", "")]
    {
        let text = format!("PartitionName=DEFAULT Nodes=n2\nPartitionName=p Nodes={nodes}\n{NODES}");
        assert_eq!(config(&text).partitions[0].nodes.join(" "), expected);
    }
}

#[test]
fn old_keys_and_defaults_apply() {
    let config =
        config("PartitionName=DEFAULT MaxTime=1-0\nPartitionName=p Shared=YES Priority=7 MaxNodes=1k AllowGroups=all");
    let p = &config.partitions[0];
    assert_eq!(
        (p.max_time, p.oversubscribe, p.max_nodes),
        (TimeLimit::Minutes(1440), OverSubscribe::Yes(4), Some(1024))
    );
    assert_eq!((p.priority_tier, p.priority_job_factor, p.allow_groups.len()), (7, 7, 0));
}

#[test]
fn contradictions_are_settled_as_in_slurm_and_named() {
    let text = "PartitionName=a Default=YES\nPartitionName=b Default=YES MaxTime=5 DefaultTime=9";
    let partitions = config(text).partitions;
    assert_eq!((partitions[0].default, partitions[1].default, partitions[1].default_time), (false, true, None));
    assert_eq!(warnings(text).len(), 2);
}

#[test]
fn lists_can_be_added_to_and_taken_from() {
    let config = config(&format!("{NODES}PartitionName=p Nodes=n[1-2] AllowGroups=a"));
    let mut partition = config.partitions[0].clone();
    for (key, value, nodes) in [
        ("Nodes+", "some", "g1 n1 n2 n3"),
        ("nodes-", "n[1,3]", "g1 n2"),
        ("Nodes", "+n1,-g1", "n1 n2"),
        ("Nodes", "", ""),
    ] {
        config.set_partition_key(&mut partition, key, value).unwrap();
        assert_eq!(partition.nodes.join(" "), nodes, "{key}={value}");
    }
    config.set_partition_key(&mut partition, "AllowGroups+", "b").unwrap();
    assert_eq!(partition.allow_groups, ["a", "b"]);
}

#[test]
fn a_refused_change_changes_nothing() {
    let config = config(&format!("{NODES}PartitionName=p Nodes=n1"));
    let mut partition = config.partitions[0].clone();
    for (key, value) in
        [("Nodes", "+n2,+x"), ("MaxTime", "soon"), ("MaxTime+", "5"), ("PreemptMode", "gently"), ("é", ""), ("", "")]
    {
        assert!(config.set_partition_key(&mut partition, key, value).is_err(), "{key}={value}");
        assert_eq!(partition, config.partitions[0]);
    }
}
