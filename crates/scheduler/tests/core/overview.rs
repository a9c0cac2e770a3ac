//! What `sluice top` is told.

use sluice_model::*;

use crate::harness::{Cluster, START, minutes, submission, user};

const TWO_NODES: &str = "NodeName=g[1-2] CPUs=8 RealMemory=8000 Gres=gpu:4\n\
    PartitionName=all Nodes=g[1-2] Default=YES\nPartitionName=second Nodes=g2";

fn seen_by(cluster: &Cluster, uid: u32, scope: OverviewScope) -> Overview {
    cluster.core.overview(&user(uid), &scope, &cluster.core.forecast()).unwrap()
}

fn submit(cluster: &mut Cluster, uid: u32, options: &str) {
    cluster.try_submit(uid, submission(options)).unwrap();
}

fn ids(overview: &Overview) -> Vec<String> {
    overview.jobs.iter().map(|job| job.job.to_string()).collect()
}

#[test]
fn idle_hardware_is_kept_only_for_a_booking_that_needs_it() {
    let mut cluster = Cluster::new(TWO_NODES);
    submit(&mut cluster, 1, "-w g1 -c 2 --gres gpu:3 -t 60");
    submit(&mut cluster, 1, "-w g2 -c 2 --gres gpu:3 -t 60");
    submit(&mut cluster, 2, "-w g1 -c 6 --gres gpu:4 -t 30");
    submit(&mut cluster, 2, "-w g2 -c 2 --gres gpu:3 -t 30");
    let overview = seen_by(&cluster, 2, OverviewScope::default());
    let [g1, g2] = &overview.nodes[..] else { panic!() };
    assert_eq!((g1.cpus, g1.gpus), (Gauge { used: 2, kept: 4, total: 8 }, Gauge { used: 3, kept: 1, total: 4 }));
    let span = g1.keeper().unwrap();
    assert_eq!((span.kind, &*span.label, &*span.user, span.mine), (SpanKind::Booked, "3", "user2", true));
    assert_eq!((span.start, span.end), (START + minutes(60), START + minutes(90)));
    assert_eq!((g2.keeper(), g2.gpus.kept, g2.spans[1].kind), (None, 0, SpanKind::Booked));
    assert_eq!(overview.jobs.iter().map(|job| job.gpus).collect::<Vec<_>>(), [4, 3, 3, 3]);
}

#[test]
fn a_reservation_keeps_nodes_once_it_is_near() {
    let mut cluster = Cluster::new(TWO_NODES);
    cluster.reserve("g1", 60, 120).unwrap();
    cluster.reserve("g2", 3000, 3060).unwrap();
    let overview = seen_by(&cluster, 1, OverviewScope::default());
    assert_eq!(overview.nodes[0].keeper().map(|span| span.kind), Some(SpanKind::Reservation));
    assert_eq!((overview.nodes[1].keeper(), overview.nodes[1].spans.len()), (None, 1));
}

#[test]
fn the_queue_is_in_its_order_and_counts_tasks() {
    let mut cluster = Cluster::new(&format!("PriorityType=priority/basic\n{TWO_NODES}"));
    for (uid, options) in [(1, "-N 2 -n 16"), (1, "-H"), (1, "--nice 50"), (2, "-a 1-20"), (1, "-p second,all")] {
        submit(&mut cluster, uid, &format!("-t 10 {options}"));
    }
    let all = seen_by(&cluster, 1, OverviewScope::default());
    assert_eq!(ids(&all), ["4_[1-20]", "5", "3", "2", "1"]);
    assert_eq!((all.running, all.waiting), (1, 23));
    assert_eq!(ids(&seen_by(&cluster, 2, OverviewScope { only_mine: true, partition: None })), ["4_[1-20]"]);
    let second = seen_by(&cluster, 1, OverviewScope { only_mine: false, partition: Some("second".into()) });
    assert_eq!((ids(&second), second.nodes.len()), (vec!["5".into()], 1));
    let unknown = OverviewScope { only_mine: false, partition: Some("third".into()) };
    assert!(cluster.core.overview(&user(1), &unknown, &Default::default()).is_err());
}

#[test]
fn a_deep_queue_and_a_crowded_node_are_bounded() {
    let mut cluster = Cluster::new("NodeName=n1 CPUs=100 RealMemory=80000\nPartitionName=all Nodes=n1 Default=YES");
    (0..700).for_each(|_| submit(&mut cluster, 1, "-t 10"));
    submit(&mut cluster, 2, "-t 10");
    let overview = seen_by(&cluster, 2, OverviewScope::default());
    assert_eq!((overview.running, overview.waiting, overview.jobs.len()), (100, 601, 600));
    let spans = &overview.nodes[0].spans;
    assert!(spans.len() <= 24);
    assert_eq!(spans.iter().filter(|span| span.kind == SpanKind::Running).map(|span| span.cpus).sum::<u64>(), 100);
    assert_eq!(ids(&seen_by(&cluster, 2, OverviewScope { only_mine: true, partition: None })), ["701"]);
}

#[test]
fn private_jobs_take_room_but_have_no_names() {
    for (private, nodes) in [("jobs", 2), ("jobs,nodes", 0)] {
        let mut cluster = Cluster::new(&format!("PrivateData={private}\n{TWO_NODES}"));
        submit(&mut cluster, 1, "-c 2 -t 60 -J secret");
        submit(&mut cluster, 1, "-N 2 -n 16 -t 60 -J secret");
        submit(&mut cluster, 2, "-t 600");
        let overview = seen_by(&cluster, 2, OverviewScope::default());
        assert_eq!((ids(&overview), overview.running, overview.nodes.len()), (vec!["3".into()], 0, nodes));
        assert!(overview.nodes.iter().all(|node| node.keeper().is_some_and(|s| s.job.is_none() && s.label.is_empty())));
        let told = format!("{overview:?}");
        assert!(!told.contains("user1") && !told.contains("secret"), "{told}");
    }
}
