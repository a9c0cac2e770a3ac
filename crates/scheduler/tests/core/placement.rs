use sluice_model::{Mib, RefusalCode};

use crate::harness::{Cluster, submission};

const MIXED: &str = "NodeName=n[1-4] CPUs=8 RealMemory=8000 Features=intel
    NodeName=g1 CPUs=8 RealMemory=8000 Features=amd Gres=gpu:big:2,gpu:small:2
    NodeName=g2 CPUs=8 RealMemory=8000 Features=amd,fast Gres=gpu:big:2
    PartitionName=all Nodes=ALL Default=YES DefaultTime=60";

fn threaded(parameters: &str) -> Cluster {
    Cluster::new(&format!(
        "SelectTypeParameters={parameters}
         NodeName=c1 Sockets=2 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=4000
         PartitionName=main Nodes=c1 Default=YES"
    ))
}

#[test]
fn a_small_job_fills_the_fullest_node_and_keeps_off_gpus() {
    let mut cluster = Cluster::new(MIXED);
    cluster.submit("-w n3 -c 5");
    cluster.submit("-w g1 -c 6");
    let job = cluster.submit("-c 2");
    assert_eq!(cluster.place(job), "n3");
}

#[test]
fn gpus_are_given_by_kind_and_never_twice() {
    let mut cluster = Cluster::new(MIXED);
    let small = cluster.submit("--gres gpu:small:1");
    let any = cluster.submit("--gres gpu:3");
    let indices = |job| {
        let given = &cluster.job(job).allocation.as_ref().unwrap().nodes[0];
        given.gres.iter().flat_map(|grant| grant.indices.clone()).collect::<Vec<_>>()
    };
    assert_eq!((indices(small), indices(any)), (vec![2], vec![0, 1, 3]));
}

#[test]
fn a_total_of_gpus_spreads_over_nodes() {
    let mut cluster = Cluster::new(MIXED);
    let job = cluster.submit("--gpus big:3");
    assert_eq!(cluster.place(job), "g[1-2]");
}

#[test]
fn feature_expressions_choose_nodes() {
    let cases = [
        ("-C amd&fast", "g2"),
        ("-N 3 -C [amd|intel]", "n[1-3]"),
        ("-N 3 -C [fast*1&intel*2]", "g2,n[1-2]"),
        ("-N 2 -C (intel|amd)&amd", "g[1-2]"),
        ("--prefer fast", "g2"),
    ];
    for (options, nodes) in cases {
        let mut cluster = Cluster::new(MIXED);
        let job = cluster.submit(options);
        assert_eq!(cluster.place(job), nodes, "{options}");
    }
    for broken in ["amd&", "(amd", "amd*x", "sparc", &"(".repeat(1000)] {
        let refusal = Cluster::new(MIXED).try_submit(1, submission(&format!("-C {broken}"))).unwrap_err();
        assert_eq!(refusal.code, RefusalCode::InvalidFeature, "{broken}");
    }
}

#[test]
fn contiguous_nodes_skip_a_gap() {
    let mut cluster = Cluster::new(MIXED);
    cluster.submit("-w n2 --exclusive");
    let job = cluster.submit("-N 2 -C intel --contiguous");
    assert_eq!(cluster.place(job), "n[3-4]");
}

#[test]
fn each_selection_hands_out_its_own_granule() {
    let cases = [
        ("CR_CPU", "-n 3", vec![0, 1, 2]),
        ("CR_Core", "-n 3", vec![0, 1, 4, 5]),
        ("CR_Core,CR_CORE_DEFAULT_DIST_BLOCK", "-n 3", vec![0, 1, 2, 3]),
        ("CR_Core", "-c 3", vec![0, 1, 2, 3]),
        ("CR_Core", "-n 2 --threads-per-core 1", vec![0, 1, 4, 5]),
        ("CR_Core,CR_ONE_TASK_PER_CORE", "-n 2", vec![0, 1, 4, 5]),
        ("CR_Socket", "-n 1", vec![0, 1, 2, 3]),
    ];
    for (parameters, options, cpus) in cases {
        let mut cluster = threaded(parameters);
        let job = cluster.submit(options);
        assert_eq!(cluster.job(job).allocation.as_ref().unwrap().nodes[0].cpu_ids, cpus, "{parameters} {options}");
    }
}

#[test]
fn memory_is_counted_only_where_it_is_scheduled() {
    for (parameters, second, limit) in [("CR_Core", "c1", Mib(0)), ("CR_Core_Memory", "(Resources)", Mib(3000))] {
        let mut cluster = threaded(parameters);
        let (first, other) = (cluster.submit("--mem 3000"), cluster.submit("--mem 3000"));
        assert_eq!(cluster.job(first).allocation.as_ref().unwrap().nodes[0].memory, limit);
        assert_eq!(cluster.place(other), second);
    }
}

#[test]
fn a_node_kept_for_one_user_takes_only_theirs() {
    let mut cluster = Cluster::new(MIXED);
    cluster.submit("-w n1 --exclusive=user");
    let other = cluster.try_submit(1002, submission("-w n1")).unwrap().job;
    let own = cluster.submit("-w n1 -t 10");
    assert_eq!((cluster.place(own), cluster.place(other)), ("n1".into(), "(Resources)".into()));
}

#[test]
fn oversubscription_and_a_partition_cap_set_how_many_jobs_run() {
    let cases = [("OverSubscribe=FORCE:3", "", 6), ("OverSubscribe=YES:2", "", 2), ("MaxCPUsPerNode=2", "", 1)];
    for (setting, option, running) in cases.into_iter().chain([("OverSubscribe=YES:2", "--oversubscribe", 4)]) {
        let mut cluster = Cluster::new(&format!(
            "NodeName=n1 CPUs=4 RealMemory=8000\nPartitionName=p Nodes=n1 Default=YES {setting}"
        ));
        cluster.submit(&format!("-c 2 -a 1-9 {option}"));
        assert_eq!(cluster.runs.len(), running, "{setting} {option}");
    }
}
