use sluice_model::NodeFlag::{self, *};
use sluice_model::NodeState::{self, *};
use sluice_model::{Mib, NodeConfig, NodeView, PartitionConfig, PartitionView};

use super::*;
use crate::listing::{Format, faulty_fields};

fn node(name: &str, memory: u64, state: NodeState, flags: &[NodeFlag]) -> NodeView {
    let config = NodeConfig { name: name.into(), cpus: 4, memory: Mib(memory), ..NodeConfig::default() };
    NodeView { config, state, flags: flags.into(), ..NodeView::default() }
}

fn partition(name: &str, nodes: &[&str]) -> PartitionView {
    let nodes = nodes.iter().map(|&name| name.into()).collect();
    PartitionView { config: PartitionConfig { name: name.into(), nodes, ..Default::default() }, ..Default::default() }
}

fn listed(settings: Settings, format: &str) -> String {
    let cluster = ClusterView {
        nodes: vec![node("n2", 10, Idle, &[]), node("n9", 20, Idle, &[]), node("n10", 20, Idle, &[Drain])],
        partitions: vec![partition("b", &["n9", "n10"]), partition("a", &["n2", "n9"]), partition("none", &[])],
        ..ClusterView::default()
    };
    let settings = Settings { format: Some(Format::letters(format)), ..settings };
    let mut out = Vec::new();
    let layout = settings.format().layout(|complaint| panic!("{complaint:?}")).unwrap();
    write_nodes(&mut out, &cluster, &settings, layout).unwrap();
    itertools::join(String::from_utf8(out).unwrap().lines().skip(1), " ")
}

#[test]
fn the_tables_name_nothing_twice() {
    assert_eq!(options::TABLE.faulty_names(), [""; 0]);
    assert_eq!(faulty_fields::<Nodes>(), [""; 0]);
}

#[test]
fn the_columns_decide_which_nodes_share_a_line() {
    assert_eq!(listed(Settings::default(), "%R:%t:%N"), "b:drain:n10 b:idle:n9 a:idle:n[2,9] none:n/a:");
    assert_eq!(listed(Settings::default(), "%m:%C:%N"), "10+:0/8/4/12:n[2,9-10]");
    assert_eq!(listed(Settings { exact: true, ..Settings::default() }, "%m:%N"), "20:n[9-10] 10:n2");
    assert_eq!(listed(Settings { per_node: true, ..Settings::default() }, "%N:%R"), "n2:a n9:b n9:a n10:b");
}

/// States that a transcript cannot hold still for long enough.
#[test]
fn flags_change_the_word_or_add_a_suffix() {
    let cases: [(NodeState, &[NodeFlag], &str); 10] = [
        (Mixed, &[Planned], "mix-"),
        (Idle, &[Planned], "plnd"),
        (Unknown, &[NotResponding], "unk*"),
        (Unknown, &[Drain, NotResponding], "drain*"),
        (Idle, &[Maintenance, Reserved, NotResponding], "maint*"),
        (Down, &[Maintenance, Reserved, NotResponding], "down$"),
        (Mixed, &[Completing, Maintenance], "comp$"),
        (Idle, &[Completing, Drain], "drng"),
        (Mixed, &[Fail, Maintenance], "fail"),
        (Idle, &[Drain, InvalidRegistration], "inval"),
    ];
    for (state, flags, expected) in cases {
        let words = state::wording(&node("n1", 1, state, flags));
        assert_eq!([words.short, words.suffix].concat(), expected);
    }
}
