use itertools::Itertools;
use proptest::prelude::*;
use sluice_model::text::gres;
use sluice_model::{Blocker, Discovery, JobId, JobState, NodeFacts, NodeShare, RefusalCode};
use std::collections::BTreeSet;

use crate::harness::{Cluster, minutes, submission};

const PARTITION: &str = "PartitionName=all Nodes=ALL Default=YES DefaultTime=60";

fn shared(parameters: &str) -> Cluster {
    Cluster::new(&format!(
        "GresTypes=gpu,shard
         SelectTypeParameters=CR_CPU_Memory{parameters}
         NodeName=g1 Sockets=2 CoresPerSocket=8 RealMemory=8000 Gres=gpu:a:2,gpu:b:1,shard:12
         {PARTITION}
         PartitionName=half Nodes=ALL DefaultTime=60 MaxCPUsPerSocket=4"
    ))
}

fn share(cluster: &Cluster, job: JobId) -> &NodeShare {
    &cluster.job(job).allocation.as_ref().unwrap().nodes[0]
}

/// The GPUs that a job touches, of a node with four shards on each.
fn gpus(share: &NodeShare) -> Vec<u32> {
    let each = share.gres.iter().flat_map(|g| g.indices.iter().map(|i| if g.name == "shard" { i / 4 } else { *i }));
    each.dedup().collect()
}

#[test]
fn a_gpu_is_either_whole_or_shared() {
    let mut cluster = shared("");
    let jobs = ["shard:3", "gpu:1", "shard:2", "shard:1"].map(|gres| cluster.submit(&format!("--gres {gres}")));
    assert_eq!(jobs.map(|job| gpus(share(&cluster, job))), [[0], [1], [2], [0]]);
    let whole = cluster.submit("--gres gpu:b:1");
    let [Blocker::Resources(shortage)] = &cluster.blockers(whole)[..] else { panic!("it should lack a GPU") };
    assert_eq!((shortage.limit, shortage.used, &shortage.jobs[..]), (1, 1, &jobs[2..3]));
    cluster.restart();
    cluster.finish(jobs[2], 0);
    assert_eq!(gpus(share(&cluster, whole)), [2]);
}

#[test]
fn shards_leave_alone_a_gpu_that_is_booked_whole() {
    let mut cluster = shared("");
    cluster.submit("--gres shard:1 -t 30");
    let whole = cluster.submit("--gres gpu:3");
    let (long, short) = (cluster.submit("--gres shard:1 -t 31"), cluster.submit("--gres shard:1 -t 30"));
    assert_eq!([whole, long, short].map(|job| cluster.place(job)), ["(Resources)", "(Priority)", "g1"]);
}

#[test]
fn shards_spread_only_where_the_cluster_allows_it() {
    let refusal = |options| shared("").try_submit(1, submission(options)).unwrap_err().code;
    assert_eq!(refusal("--gres shard:5"), RefusalCode::NodeConfigUnavailable);
    assert_eq!(refusal("--gres shard:1,gpu:1"), RefusalCode::InvalidGres);
    let mut cluster = shared(",MULTIPLE_SHARING_GRES_PJ,LL_SHARED_GRES");
    let jobs = ["1", "2", "6"].map(|count| cluster.submit(&format!("--gres shard:{count}")));
    assert_eq!(jobs.map(|job| gpus(share(&cluster, job))), [vec![0], vec![1], vec![0, 2]]);
}

#[test]
fn a_whole_node_comes_with_its_gpus_or_its_shards() {
    for (options, given) in [("", "gpu:2 gpu:1"), ("--gres shard:1", "shard:12")] {
        let mut cluster = shared("");
        let job = cluster.submit(&format!("--exclusive {options}"));
        assert_eq!(share(&cluster, job).gres.iter().map(|g| format!("{}:{}", g.name, g.count)).join(" "), given);
    }
}

#[test]
fn what_is_not_consumed_must_still_be_there() {
    let mut cluster =
        Cluster::new(&format!("GresTypes=bw\nNodeName=n CPUs=4 RealMemory=8000 Gres=bw:no_consume:2\n{PARTITION}"));
    let jobs = [2, 2].map(|count| cluster.submit(&format!("--gres bw:{count}")));
    assert_eq!(jobs.map(|job| cluster.place(job)), ["n", "n"]);
    assert_eq!(cluster.try_submit(1, submission("--gres bw:3")).unwrap_err().code, RefusalCode::NodeConfigUnavailable);
}

#[test]
fn a_partition_keeps_to_its_part_of_each_socket() {
    let mut cluster = shared("");
    let other = cluster.submit("-c 7");
    let (first, second) = (cluster.submit("-p half -n 5"), cluster.submit("-p half -n 3"));
    assert_eq!(share(&cluster, first).cpu_ids, [7, 8, 9, 10, 11]);
    assert_eq!(cluster.place(second), "(Resources)");
    cluster.finish(other, 0);
    assert_eq!(share(&cluster, second).cpu_ids, [0, 1, 2]);
}

proptest! {
    #![proptest_config(crate::properties::seeded())]

    #[test]
    fn no_gpu_shard_or_socket_is_overdrawn(
        parameters in "(,MULTIPLE_SHARING_GRES_PJ)?(,LL_SHARED_GRES)?",
        jobs in prop::collection::vec("-p (all|half) -[cn] [1-6] -t [1-4] --gres (gpu:[12]|gpu:b:1|shard:[1-4]|shard:a:[1-4])", 1..16),
    ) {
        let mut cluster = shared(&parameters);
        let jobs = jobs.iter().map(|options| cluster.submit(options)).collect_vec();
        for _ in 0..=5 * jobs.len() {
            let running = jobs.iter().filter(|&&job| cluster.job(job).state == JobState::Running);
            let (mut shards, mut cpus, mut capped) = (BTreeSet::new(), BTreeSet::new(), [0, 0]);
            for &job in running {
                let (share, request) = (share(&cluster, job), &cluster.job(job).request);
                let given = share.gres.iter().flat_map(|grant| grant.indices.iter().map(|&index| (&grant.name, index)));
                prop_assert_eq!(given.clone().count() as u64, request.resources.gres_per_node[0].count);
                for shard in given.flat_map(|(name, i)| if name == "gpu" { 4 * i..4 * i + 4 } else { i..i + 1 }) {
                    prop_assert!(shards.insert(shard));
                }
                prop_assert!(parameters.contains("MULTIPLE") || share.gres[0].name == "gpu" || gpus(share).len() == 1);
                prop_assert_eq!(share.cpu_ids.len() as u32, share.cpus);
                for &cpu in &share.cpu_ids {
                    prop_assert!(cpus.insert(cpu));
                    capped[cpu as usize / 8] += u32::from(request.partitions == ["half"]);
                }
            }
            prop_assert!(capped.iter().all(|&cpus| cpus <= 4));
            cluster.wait(minutes(1));
        }
        prop_assert!(jobs.iter().all(|&job| cluster.job(job).started.is_some()));
    }
}

#[test]
fn a_job_goes_where_it_strands_no_gpu() {
    for (filler, job) in [("-c 8", "-c 8"), ("--mem 8000", "--mem 7900"), ("-c 8", "-N 2 -c 8")] {
        let mut cluster = Cluster::new(&format!("NodeName=g[1-3] CPUs=16 RealMemory=16000 Gres=gpu:3\n{PARTITION}"));
        cluster.submit(&format!("--gres gpu:1 {filler}"));
        let placed = cluster.submit(&format!("--gres gpu:1 {job}"));
        assert_eq!(share(&cluster, placed).node, "g2", "{job}");
        let small = cluster.submit("--gres gpu:1");
        assert_eq!(cluster.place(small), "g1", "the fullest node still comes first");
    }
}

#[test]
fn jobs_without_gpus_keep_off_gpu_nodes_while_others_have_room() {
    let nodes = "NodeName=g[1-2] CPUs=32 RealMemory=8000 Gres=gpu:2\nNodeName=n[1-2] CPUs=8 RealMemory=8000";
    for (options, place) in [("-n 12", "n[1-2]"), ("-N 2", "n[1-2]"), ("-N 3", "g1,n[1-2]"), ("-c 12", "g1")] {
        let mut cluster = Cluster::new(&format!("{nodes}\n{PARTITION}"));
        let job = cluster.submit(options);
        assert_eq!(cluster.place(job), place, "{options}");
    }
    let mut cluster = Cluster::new(&format!("{nodes}\n{PARTITION}"));
    let job = cluster.submit("-n 40");
    assert_eq!(share(&cluster, job).cpus, 24, "the others are filled first");
    let mut cluster = Cluster::new(&format!("{nodes} Weight=2\n{PARTITION}"));
    let job = cluster.submit("-n 12");
    assert_eq!(cluster.place(job), "g1", "weights come first");
}

#[test]
fn a_wide_job_that_waits_holds_back_only_its_own_gpus_cpus_and_memory() {
    let mut cluster = Cluster::new(&format!("NodeName=g[1-2] CPUs=16 RealMemory=16000 Gres=gpu:4\n{PARTITION}"));
    let holder = cluster.submit("-w g1 --gres gpu:4 -t 30");
    let wide = cluster.submit("-N 2 --gres gpu:3 -c 8 --mem 8000");
    for excess in ["--gres gpu:2", "-c 9", "--mem 8001"] {
        let mut cluster = cluster.clone();
        let job = cluster.submit(&format!("-w g2 -t 600 {excess}"));
        assert_eq!(cluster.place(job), "(Priority)", "{excess}");
    }
    let beside = cluster.submit("-w g2 -t 600 --gres gpu:1 -c 8 --mem 8000");
    assert_eq!((cluster.place(beside), cluster.planned(wide)), ("g2".into(), Some(30)));
    cluster.finish(holder, 0);
    assert_eq!(cluster.place(wide), "g[1-2]");
}

#[test]
fn found_gpus_are_scheduled_and_remembered_and_a_loss_drains_the_node() {
    let mut cluster = Cluster::new(&format!("NodeName=g1 CPUs=8 RealMemory=8000\n{PARTITION}"));
    let report = |cluster: &mut Cluster, found: &str| {
        let (gres, node) = (gres::parse(found).unwrap(), &cluster.core.config().nodes[0]);
        let discovery = Discovery { gres: gres.clone(), ..Discovery::default() };
        let (incarnation, cpus, memory) = ("first boot".into(), node.cpus, node.memory);
        let facts = NodeFacts { incarnation, cpus, memory, gres, discovery, ..NodeFacts::default() };
        cluster.core.node_hello("g1", facts, &[], &[], cluster.now).unwrap();
        cluster.settle();
    };
    report(&mut cluster, "gpu:3g.20gb:2,gpu:1g.5gb:1");
    cluster.silent.push("g1".into());
    cluster.restart();
    let job = cluster.submit("--gres gpu:1g.5gb:1");
    cluster.hello("g1", "first boot");
    cluster.settle();
    assert_eq!(share(&cluster, job).gres[0].indices, [2]);
    cluster.finish(job, 0);
    report(&mut cluster, "gpu:3g.20gb:2");
    let record = &cluster.core.cluster_view(&crate::harness::user(0)).nodes[0].record;
    let reason = record.reason.as_ref().map(|reason| reason.text.as_str());
    assert_eq!((record.drain, reason), (true, Some("gres/gpu count reported lower than before (2 < 3)")));
}
