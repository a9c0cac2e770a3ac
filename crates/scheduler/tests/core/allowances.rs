//! What `free` and `limits` say.

use sluice_model::*;
use sluice_scheduler::Stock;

use crate::harness::{Cluster, START, minutes};

const NODES: &str =
    "DefCpuPerGPU=2\nNodeName=g1 CPUs=8 RealMemory=8000 Gres=gpu:big:4\nNodeName=n1 CPUs=8 RealMemory=8000
    PartitionName=all Nodes=ALL Default=YES\nPartitionName=club Nodes=n1 AllowGroups=user1002";

fn free(cluster: &Cluster, uid: u32) -> Vec<Vacancy> {
    cluster.ask(uid, None, |explainer| explainer.vacancies())
}

#[test]
fn a_gpu_without_cpus_beside_it_is_stranded() {
    let mut cluster = Cluster::new(NODES);
    cluster.submit("--gres gpu:1 -c 5 --mem 1000");
    let Vacancy { free, total, cpus, memory, stranded, lacking, until, .. } = free(&cluster, 1001).remove(0);
    assert_eq!((free, total, cpus, memory), (3, 4, 3, Mib(7000)));
    assert_eq!((stranded, lacking, until), (2, Some(Resource::Cpu), None));

    let gpus = |cluster: &Cluster| cluster.core.stock("g1").unwrap().gpus[0].1;
    assert_eq!(gpus(&cluster), Stock { allocated: 1, idle: 1, stranded: 2, unavailable: 0 });
    cluster.set_node("g1", NodeCommand::Drain);
    assert_eq!(gpus(&cluster), Stock { allocated: 1, idle: 0, stranded: 0, unavailable: 3 });
}

#[test]
fn hardware_is_free_until_the_plan_or_a_reservation_needs_it() {
    let mut cluster = Cluster::new(NODES);
    let [_, wide] = ["--gres gpu:2 -t 30", "--gres gpu:3 -t 30"].map(|options| cluster.submit(options));
    cluster.reserve("n1", 90, 120).unwrap();
    let ends = free(&cluster, 1001).into_iter().map(|each| (each.until, each.kept_for.unwrap(), each.lasting));
    let expected =
        [(Some(START + minutes(30)), format!("job {wide}"), 1), (Some(START + minutes(90)), "a reservation".into(), 0)];
    assert_eq!(ends.collect::<Vec<_>>(), expected);
    let fits = cluster.submit("--gres gpu:2 -t 30");
    assert_eq!(cluster.place(fits), "g1");
}

#[test]
fn only_what_the_user_may_use_is_offered() {
    let mut cluster = Cluster::new(NODES);
    cluster.set_node("g1", NodeCommand::Drain);
    let partitions = |uid| free(&cluster, uid).into_iter().map(|each| each.partitions.join(",")).collect::<Vec<_>>();
    assert_eq!([partitions(1001), partitions(1002)], [["all"], ["all,club"]]);
}

#[test]
fn each_limit_that_binds_is_listed_with_its_use_and_its_qos() {
    let mut cluster = Cluster::with_accounts(NODES);
    cluster.limit_association("science", None, "GrpTRES=cpu:10 MaxWall=60");
    cluster.limit_qos("long", "MaxWall=600");
    cluster.submit_as(1003, "-c 3");
    let account = cluster.ask(1001, None, |explainer| explainer.entitlements()).accounts.remove(0);
    let limits = account.limits.iter().map(|each| (&*each.source, each.limit, each.used, each.under.join(",")));
    let expected = [
        ("QOS long", 36_000, None, "long".into()),
        ("account science", 10, Some(3), String::new()),
        ("account science", 3600, None, "normal".into()),
    ];
    assert_eq!(limits.collect::<Vec<_>>(), expected);
    assert_eq!((account.is_default, account.default_qos.as_deref()), (true, Some("normal")));
}
