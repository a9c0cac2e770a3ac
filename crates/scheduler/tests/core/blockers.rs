use sluice_model::{Blocker, Hold, NodeCommand, Origin, Outlook, RefusalCode, Resource, Setting, Shortage};

use crate::harness::{Cluster, submission};

const TIGHT: &str = "NodeName=t1 CPUs=8 RealMemory=8000 Gres=gpu:big:2,gpu:small:2
    PartitionName=main Nodes=t1 Default=YES DefaultTime=60 MaxTime=600";

#[test]
fn each_short_resource_comes_with_its_numbers_and_holders() {
    let mut cluster = Cluster::new(TIGHT);
    let (cpus, gpus) = (cluster.submit("-c 5"), cluster.submit("--gres gpu:big:2"));
    let mut request = submission("-c 4 --gres gpu:big:1");
    request.request.set_origin(Setting::Cpus, Origin::ScriptLine(7));
    let job = cluster.try_submit(1001, request).unwrap().job;
    let nodes = vec!["t1".to_string()];
    let big = Resource::Gres { name: "gpu".into(), kind: Some("big".into()) };
    let (line, jobs) = (Origin::ScriptLine(7), vec![cpus, gpus]);
    let expected = [
        Shortage { resource: Resource::Cpu, requested: 4, origin: line, limit: 8, used: 6, nodes: nodes.clone(), jobs },
        Shortage { resource: big, requested: 1, origin: Origin::BuiltIn, limit: 2, used: 2, nodes, jobs: vec![gpus] },
    ];
    assert_eq!(cluster.blockers(job), expected.map(Blocker::Resources));
}

#[test]
fn a_default_says_where_it_came_from() {
    let mut cluster = Cluster::new(TIGHT);
    cluster.submit("--mem 7950");
    let job = cluster.submit("");
    let text = cluster.blockers(job)[0].to_string();
    assert_eq!(text, "it needs 100M of memory (by the cluster's DefMemPerCPU), with 50M of memory free on t1");
}

#[test]
fn idle_hardware_names_the_job_that_it_is_kept_for() {
    let mut cluster = Cluster::new(TIGHT);
    cluster.submit("-c 4");
    let wide = cluster.submit("-c 8");
    let job = cluster.submit("-c 2 -t 120");
    assert_eq!(cluster.blockers(job), [Blocker::Priority { ahead: vec![wide] }]);
}

#[test]
fn all_causes_are_collected_and_say_whether_waiting_helps() {
    let mut cluster = Cluster::new(TIGHT);
    cluster.set_node("t1", NodeCommand::Drain);
    let job = cluster.submit("-H -t 601 --begin 5");
    let blockers = cluster.blockers(job);
    assert_eq!(blockers[0], Blocker::Held(Hold::User));
    let outlooks: Vec<_> = blockers.iter().map(Blocker::outlook).collect();
    assert_eq!(outlooks, [Outlook::NeedsYou, Outlook::WillStart, Outlook::Never, Outlook::NeedsAdmin]);
}

#[test]
fn a_refusal_carries_the_same_numbers() {
    let refusal = Cluster::new(TIGHT).try_submit(1001, submission("-c 9")).unwrap_err();
    assert_eq!(refusal.code, RefusalCode::CpusUnsatisfiable);
    assert!(refusal.detail.contains("9 CPUs") && refusal.detail.contains("8 CPUs"), "{}", refusal.detail);
}
