//! Nodes and their generic resources.

use itertools::Itertools;

use super::{config, errors, load};
use crate::Mib;
use crate::config::{Config, GresFlag, StartState};

#[test]
fn missing_numbers_are_derived_as_slurm_derives_them() {
    for (keys, cpus, sockets) in [
        ("", 1, 1),
        ("Procs=8", 8, 8),
        ("CPUs=8 CoresPerSocket=2", 8, 4),
        ("CPUs=8 ThreadsPerCore=2", 8, 4),
        ("CPUs=8 Sockets=2", 2, 2),
        ("CPUs=8 Sockets=2 CoresPerSocket=4 ThreadsPerCore=2", 8, 2),
        ("CPUs=7 Sockets=2 CoresPerSocket=4 ThreadsPerCore=2", 16, 2),
        ("CPUs=7 CoresPerSocket=2", 2, 1),
        ("Boards=2 SocketsPerBoard=2 CoresPerSocket=3", 12, 4),
        ("Boards=2 Sockets=4 CoresPerSocket=3", 12, 4),
        ("CPUs=8 Boards=2", 8, 8),
    ] {
        let node = &config(&format!("NodeName=n {keys}")).nodes[0];
        assert_eq!((node.cpus, node.sockets), (cpus, sockets), "{keys}");
    }
}

#[test]
fn whole_cores_are_kept_for_the_system() {
    let config = config(
        "NodeName=DEFAULT Sockets=2 CoresPerSocket=4 ThreadsPerCore=2\nNodeName=a CoreSpecCount=3\nNodeName=b CpuSpecList=1,4-5\n\
         NodeName=c CPUs=8 CpuSpecList=2",
    );
    assert_eq!(config.nodes[0].reserved_cpus, [6, 7, 12, 13, 14, 15]);
    assert_eq!(config.nodes[1].reserved_cpus, [0, 1, 4, 5]);
    assert_eq!(config.nodes[2].reserved_cpus, [2]);
}

#[test]
fn defaults_add_up_and_lists_go_with_the_names() {
    let config = config(
        "NodeName=DEFAULT RealMemory=100\nNodeName=n[10,9] NodeAddr=10.0.0.[1-2] Port=[7001-7002]\n\
         NodeName=default Weight=5\nNodeName=a NodeHostname=h\nDownNodes=n9 State=DRAIN Reason=fan\nSlurmdPort=7000",
    );
    let seen = config.nodes.iter().map(|n| format!("{} {} {}:{} {}", n.name, n.host_name, n.address, n.port, n.weight));
    assert_eq!(seen.collect_vec(), ["a h h:7000 5", "n9 n9 10.0.0.2:7002 1", "n10 n10 10.0.0.1:7001 1"]);
    assert!(config.nodes.iter().all(|node| node.memory == Mib(100)));
    assert_eq!((config.nodes[1].start_state, config.nodes[1].reason.as_deref()), (StartState::Drain, Some("fan")));
}

#[test]
fn impossible_nodes_are_errors() {
    for (text, error) in [
        ("NodeName=n[1-3]\nNodeName=n[2-4]", "n[2-3] is already defined at slurm.conf:1"),
        ("NodeName=n[1-99999999999]", "it names more than 1048576 hosts"),
        ("NodeName=n[1-3] NodeAddr=a[1-2]", "NodeAddr has 2 entries for 3 nodes"),
        ("NodeName=n Sockets=60000 CoresPerSocket=60000 ThreadsPerCore=60000", "a node has at most 65533 CPUs"),
        ("NodeName=\"n CPUs=2\"", "expected a list of names, not further keys"),
        ("NodeName=n ThreadsPerCore=0", "expected a whole number from 1 to 65533"),
        ("NodeName=n RealMemory=10 MemSpecLimit=10", "MemSpecLimit leaves nothing of RealMemory"),
        ("NodeName=n Gres=gpu:1,gpu:t4:1", "either every gpu has a type, or none has"),
    ] {
        assert!(errors(text).ends_with(error), "{}", errors(text));
    }
}

fn with_gres(gres: &str, gres_conf: &str) -> (Config, Vec<String>) {
    load(&[("slurm.conf", &format!("GresTypes=gpu,bw,shard\nNodeName=g[1-2] Gres={gres}")), ("gres.conf", gres_conf)])
}

fn devices(config: &Config, node: usize) -> String {
    config.nodes[node].gres.iter().map(|gres| format!("{}={}", gres.count, gres.files.iter().join("+"))).join(" ")
}

#[test]
fn devices_go_to_their_node_and_type_in_the_order_written() {
    let (config, problems) = with_gres(
        "gpu:t4:1,gpu:a100:2,bw:no_consume:4k",
        "Name=gpu Type=a100 File=/d[1,0] Flags=nvidia_gpu_env\nName=bw Count=4K Flags=CountOnly,explicit\n\
         NodeName=g1 Name=gpu Type=t4 File=/d2\nName=gpu Type=t4 MultipleFiles=/d3,/cap[1-2] NodeName=g2",
    );
    assert_eq!(problems, [""; 0]);
    assert_eq!(devices(&config, 0), "1=/d2 2=/d1+/d0 4096=");
    assert_eq!(devices(&config, 1), "1=/d3,/cap1,/cap2 2=/d1+/d0 4096=");
    let flags = config.nodes[0].gres.iter().map(|gres| gres.flags.clone()).collect_vec();
    assert_eq!(flags, [vec![], vec![GresFlag::NvidiaEnv], vec![GresFlag::NoConsume, GresFlag::Explicit]]);
}

#[test]
fn missing_and_contradictory_devices_are_reported() {
    let short = "File does not name a device for every gpu that slurm.conf gives";
    for (gres_conf, expected) in [
        ("Name=gpu File=/d[0-3]", vec![]),
        ("AutoDetect=nvml", vec![]),
        (
            "NodeName=g[1-3] AutoDetect=nvml",
            vec!["warning: gres.conf:1: NodeName=g[1-3]: slurm.conf does not define g3".into()],
        ),
        ("Name=gpu File=/d0", vec![format!("warning: gres.conf: {short} g[1-2]")]),
        ("AutoDetect=nvml\nNodeName=g2 AutoDetect=off", vec![format!("warning: gres.conf: {short} g2")]),
        ("Name=gpu File=/d[0-1,0]", vec!["error: gres.conf:1: Name=gpu: /d0 is named twice for one node".into()]),
        ("Name=gpu Count=3 File=/d[0-1]", vec!["error: gres.conf:1: Name=gpu: Count is 3, but File names 2".into()]),
    ] {
        assert_eq!(with_gres("gpu:2", gres_conf).1, expected, "{gres_conf}");
    }
    let refusal = format!("error: gres.conf:1: AutoDetect=rsmi: unsupported: {short} g[1-2]");
    assert!(with_gres("gpu:2", "AutoDetect=rsmi").1.contains(&refusal));
}

#[test]
fn shards_are_dealt_to_gpus_as_gres_conf_says() {
    let typed = "Name=gpu Type=a File=/d[0-1]\nName=gpu Type=b File=/d2";
    for (shards, lines, dealt) in [
        ("shard:11", "", [3, 4, 4]),
        ("shard:11", "Name=shard Count=11", [3, 4, 4]),
        ("shard:8", "Name=shard Count=6 File=/d2\nName=shard Count=2 File=/d0", [2, 0, 6]),
        ("shard:9", "Name=shard Count=8 File=/d[0-1]\nName=shard File=/d2", [4, 4, 1]),
        ("shard:b:2,shard:a:8", "", [4, 4, 2]),
        ("shard:b:2,shard:a:8", "Name=shard Type=a Count=8\nName=shard Type=b Count=2", [4, 4, 2]),
        ("shard:3", "Name=shard Count=30", [1, 1, 1]),
    ] {
        let (config, problems) = with_gres(&format!("gpu:a:2,gpu:b:1,{shards}"), &format!("{typed}\n{lines}"));
        assert_eq!((&config.nodes[0].shards_per_gpu[..], problems), (&dealt[..], vec![]), "{shards} {lines}");
    }
    let (_, problems) = with_gres("gpu:1,shard:4", "Name=gpu File=/d0\nName=shard Count=4 File=/d1");
    assert_eq!(
        problems,
        ["warning: gres.conf: File does not name a device for every shard that slurm.conf gives g[1-2]"]
    );
    assert!(errors("GresTypes=gpu,shard\nNodeName=n Gres=gpu:1,shard:1T").ends_with("65536 shards, on 1024 GPUs"));
}
