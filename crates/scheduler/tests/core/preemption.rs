//! Jobs that give way to others.

use sluice_model::*;

use crate::harness::{Cluster, START, minutes};

fn tiers(mode: &str, low: &str) -> Cluster {
    Cluster::new(&format!(
        "PreemptType=preempt/partition_prio\nPreemptMode={mode}\nLicenses=matlab:1\nNodeName=n[1-2] CPUs=8 RealMemory=8000
         PartitionName=low Nodes=ALL Default=YES {low}\nPartitionName=high Nodes=ALL PriorityTier=5"
    ))
}

fn states<const N: usize>(cluster: &Cluster, jobs: [JobId; N]) -> [&'static str; N] {
    jobs.map(|job| cluster.job(job).state.code())
}

#[test]
fn no_job_is_preempted_that_could_be_spared() {
    let mut cluster = tiers("CANCEL", "");
    let low = ["-c 2", "-c 4", "-c 2", "-c 8"].map(|size| cluster.submit(size));
    let high = cluster.submit("-p high -c 4 -w n1");
    assert_eq!((states(&cluster, low), cluster.place(high)), (["R", "PR", "R", "R"], "n1".into()));
    assert_eq!(cluster.job(low[1]).preemption.unwrap().by, high);
}

#[test]
fn nobody_is_preempted_in_vain() {
    let mut cluster = tiers("CANCEL", "");
    let jobs = ["-c 4 -w n1", "-p high -c 4 -w n1", "-p high -c 8 -w n1"].map(|options| cluster.submit(options));
    assert_eq!(states(&cluster, jobs), ["R", "R", "PD"]);
}

#[test]
fn a_job_has_its_grace_time_and_the_place_is_kept_meanwhile() {
    let mut cluster = tiers("REQUEUE", "GraceTime=120");
    let (_, low) = (cluster.submit("-p high -c 8"), cluster.submit("-c 4"));
    let (high, late) = (cluster.submit("-p high -c 8 -t 60"), cluster.submit("-c 4 -t 60"));
    assert_eq!(states(&cluster, [low, high, late]), ["R", "PD", "PD"]);
    assert_eq!((cluster.signals.last(), cluster.planned(high)), (Some(&(START, Signal(15))), Some(2)));
    cluster.restart();
    cluster.wait(minutes(3));
    assert_eq!(states(&cluster, [low, high, late]), ["PD", "R", "PD"]);
    assert_eq!((cluster.job(high).started, cluster.job(low).attempt), (Some(START + minutes(2)), Attempt(1)));
}

#[test]
fn an_array_makes_room_for_all_its_tasks_within_one_grace_time() {
    let mut cluster = tiers("CANCEL", "GraceTime=120");
    let low = [(); 4].map(|()| cluster.submit("-c 4"));
    let array = cluster.submit("-p high -c 4 -a 1-3");
    cluster.wait(minutes(3));
    assert_eq!(states(&cluster, low), ["PR", "PR", "PR", "R"]);
    assert_eq!(cluster.task(array, 3).started, Some(START + minutes(2)));
}

#[test]
fn a_young_job_is_exempt() {
    let mut cluster = tiers("CANCEL\nPreemptExemptTime=10:00", "");
    let (low, high) = (cluster.submit("-N 2 --exclusive"), cluster.submit("-p high"));
    cluster.wait(minutes(11));
    assert_eq!([cluster.job(low).ended, cluster.job(high).started], [Some(START + minutes(10)); 2]);
}

#[test]
fn a_suspended_job_keeps_its_memory_and_gets_its_cpus_back() {
    let mut cluster = tiers("SUSPEND,GANG", "");
    cluster.submit("-p high -c 8");
    let low = cluster.submit("-c 8 --mem 5000 -t 60");
    let greedy = cluster.submit("-p high --mem 5000 -w n2 -t 10");
    assert_eq!(states(&cluster, [low, greedy]), ["R", "PD"]);
    cluster.act(greedy, JobAction::Cancel);
    let (high, other) = (cluster.submit("-p high -c 2 -t 10"), cluster.submit("-c 2 -t 500"));
    assert_eq!(states(&cluster, [low, high, other]), ["S", "R", "PD"]);
    cluster.wait(minutes(11));
    assert_eq!((states(&cluster, [low, other]), cluster.job(low).suspended), (["R", "PD"], minutes(10)));
}

#[test]
fn licences_are_reclaimed_only_where_that_is_asked_for() {
    for (parameters, expected) in [("", ["R", "PD"]), ("\nPreemptParameters=reclaim_licenses", ["PR", "R"])] {
        let mut cluster = tiers(&format!("CANCEL{parameters}"), "");
        let jobs = ["-L matlab", "-p high -L matlab"].map(|options| cluster.submit(options));
        assert_eq!(states(&cluster, jobs), expected);
    }
}

#[test]
fn a_qos_preempts_those_on_its_list_and_goes_before_them() {
    let conf = "PreemptType=preempt/qos\nPreemptMode=REQUEUE\nNodeName=n1 CPUs=8 RealMemory=8000\nPartitionName=all Nodes=ALL Default=YES";
    let mut cluster = Cluster::with_accounts(conf);
    cluster.set_qos("spare", |_| {});
    cluster.set_qos("urgent", |qos| qos.preempts = vec!["spare".into()]);
    let options = ["-c 4", "-q spare -c 4", "-q spare -c 4", "-q urgent -c 4", "-q urgent -c 4"];
    let jobs = options.map(|options| cluster.submit(options));
    assert_eq!(states(&cluster, jobs), ["R", "PD", "PD", "R", "PD"]);
}
