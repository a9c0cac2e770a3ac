//! Lines, quotes, includes and the ways in which people save files.

use proptest::prelude::*;

use super::{config, errors, load, warnings};
use crate::Seconds;
use crate::config::Config;
use crate::text::tests::seeded;

const CLEAN: &str = "KillWait=7\nNodeName=n[1-2] CPUs=4 Features=a,b Reason=\"disk #2\"\nPartitionName=p Nodes=ALL\n";

#[test]
fn a_file_means_the_same_however_it_was_saved() {
    for variant in [
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        CLEAN.replace('=', " = ").replace('\n', "\t# a \"comment\n\n  "),
        CLEAN.replace("KillWait", "KILLWAIT").replace("NodeName", "nodename").replace("ALL", "all"),
        CLEAN.replace(" CPUs", " \\ # more\n\tCPUs").replace("a,b", "a,\\\n    b"),
        CLEAN.replace(" CPUs", "\u{a0}CPUs").replacen('"', "\u{201c}", 1).replace('"', "\u{201d}"),
        CLEAN.replace('#', "\\#").trim_end().into(),
    ] {
        assert_eq!(config(&variant), config(CLEAN), "{variant:?}");
    }
    assert_eq!(config(CLEAN).nodes[1].reason.as_deref(), Some("disk #2"));
}

#[test]
fn every_mistake_is_reported_with_its_line() {
    let text =
        "KillWait=soon\nMaxArraySise=5\nNodeName=n1 \\\n Features=a, b\nPartitionName=p Nodes=n[1-3]\nMailProg=\"x";
    let expected = "\
slurm.conf:1: KillWait=soon: expected a whole number
slurm.conf:2: MaxArraySise: not known here; did you mean MaxArraySize?
slurm.conf:3: expected Key=Value at \"b\"; a value with spaces needs double quotes
slurm.conf:5: PartitionName=p: no NodeName line defines n[2-3]
slurm.conf:6: MailProg: the quote is not closed";
    assert_eq!(errors(text), expected);
}

#[test]
fn the_last_of_a_repeated_key_counts() {
    let text = "PreemptMode=REQUEUE\nKillWait=1\nkillwait=2\nPreemptMode=off";
    assert_eq!(config(text).launch.kill_wait, Seconds(2));
    assert_eq!(warnings(text)[1], "slurm.conf:2: KillWait=1: replaced by killwait=2 at slurm.conf:3");
}

#[test]
fn a_key_without_a_value_is_left_out_and_named() {
    assert_eq!(warnings("Prolog="), ["slurm.conf:1: Prolog: left out, since it has no value"]);
}

#[test]
fn includes_take_patterns_and_the_clusters_name() {
    let (config, problems) = load(&[
        ("slurm.conf", "ClusterName=test\ninclude %c.conf\nInclude nodes/*.conf\nInclude none/*.conf"),
        ("test.conf", "NodeName=DEFAULT CPUs=2"),
        ("nodes/a.conf", "NodeName=a\nNodeName=DEFAULT CPUs=4"),
        ("nodes/b.conf", "NodeName=b"),
    ]);
    assert_eq!(problems, [""; 0]);
    assert_eq!(config.nodes.iter().map(|node| node.cpus).collect::<Vec<_>>(), [2, 4]);
}

#[test]
fn an_include_that_cannot_be_read_is_an_error() {
    let (_, problems) =
        load(&[("slurm.conf", "Include a\nInclude gone\nInclude b"), ("a", "Include slurm.conf"), ("b", "K\0")]);
    let expected = [
        "error: a:1: cannot include slurm.conf: it includes itself",
        "error: slurm.conf:2: cannot include gone: No such file or directory (os error 2)",
        "error: slurm.conf:3: cannot include b: it has NUL bytes, as UTF-16 does; save it as UTF-8",
    ];
    assert_eq!(problems, expected);
}

#[test]
fn a_message_carries_no_control_codes() {
    assert_eq!(errors("KillWait=\x1b[2J"), "slurm.conf:1: KillWait=?[2J: expected a whole number");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn whatever_is_accepted_is_consistent(
        text in "((NodeName=n\\[1-2\\]|NodeName=DEFAULT|PartitionName=p Nodes=ALL|DownNodes=n1)\
            ( (CPUs|Boards|Sockets|SocketsPerBoard|CoresPerSocket|ThreadsPerCore|CoreSpecCount|CpuSpecList)\
            =([0-4]|[1-4]|65533|9{20}|é|\"|\\\\)){0,3}\n){1,2}"
    ) {
        for node in Config::from_text(&text).map(|config| config.nodes).unwrap_or_default() {
            prop_assert!(node.cpus > 0 && (node.sockets * node.cores_per_socket * node.threads_per_core) % node.cpus == 0);
        }
    }
}
