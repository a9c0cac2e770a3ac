use sluice_model::config::Config;
use sluice_model::{Seconds, Timestamp};

use crate::{Figures, Generator, Hours, export, simulate};

/// One line for each job: its account, the hours after midnight at which it came, for how many it ran, its partition
/// and what it asked for.
fn replay(conf: &str, jobs: &[(&str, i64, i64, &str, &str)]) -> Figures {
    let rows = (1..).zip(jobs).map(|(id, (account, at, hours, partition, tres))| {
        let at = 1_800_000_000 + at * 3600;
        format!("{id}|{account}|{account}|{partition}|{at}|{at}|{}|10:00:00|{tres}\n", hours * 3600)
    });
    let text =
        format!("JobID|User|Account|Partition|Submit|Start|ElapsedRaw|Timelimit|ReqTRES\n{}", String::from_iter(rows));
    let nodes = "GresTypes=gpu\nNodeName=g CPUs=8 RealMemory=8192 Gres=gpu:4\nDefMemPerCPU=1024\n";
    let config = Config::from_text(&format!("{nodes}{conf}")).unwrap();
    simulate(config, None, export::read(&text).unwrap().demand, || {}).unwrap()
}

fn longest_wait(figures: &Figures, account: &str) -> u64 {
    figures.accounts[account].waits.unwrap().longest.0 / 3600
}

#[test]
fn gpus_are_stranded_while_a_job_has_all_the_cpus_beside_them() {
    let jobs = [("a", 0, 2, "p", "cpu=8,gres/gpu=1"), ("b", 0, 4, "p", "cpu=2,gres/gpu=2")];
    let figures = replay("PartitionName=p Nodes=g", &jobs);
    assert_eq!(figures.period.end.since(figures.period.start), Seconds(4 * 3600));
    let rounded = |Hours { allocated, idle, stranded, .. }| [allocated, idle, stranded].map(f64::round);
    assert_eq!((rounded(figures.gpus), rounded(figures.cpus)), ([6.0, 4.0, 6.0], [20.0, 12.0, 0.0]));
    assert_eq!((longest_wait(&figures, "a"), longest_wait(&figures, "b")), (0, 2));
    assert_eq!((figures.accounts["b"].gpu_hours, figures.all.gpu_hours), (8.0, 10.0));
}

#[test]
fn another_policy_moves_the_wait_to_another_account() {
    let jobs = [("a", 0, 2, "p", "cpu=8"), ("a", 0, 2, "p", "cpu=8"), ("b", 1, 3, "p", "cpu=8")];
    let waits = |policy: &str| {
        let figures = replay(&format!("PartitionName=p Nodes=g\n{policy}"), &jobs);
        ["a", "b"].map(|account| longest_wait(&figures, account))
    };
    assert_eq!((waits("PriorityType=priority/basic"), waits("PriorityWeightFairshare=1000")), ([2, 3], [5, 1]));
}

#[test]
fn a_job_that_gives_way_runs_for_its_whole_length_later() {
    let jobs = [("a", 0, 4, "low", "cpu=8,mem=1G"), ("b", 1, 2, "high", "cpu=8,mem=1G")];
    let under = |mode: &str| {
        let partitions = "PartitionName=low Nodes=g\nPartitionName=high Nodes=g PriorityTier=2";
        let figures = replay(&format!("PreemptType=preempt/partition_prio\nPreemptMode={mode}\n{partitions}"), &jobs);
        (longest_wait(&figures, "b"), figures.preempted, figures.accounts["a"].cpu_hours / 8.0)
    };
    assert_eq!(["REQUEUE", "CANCEL", "SUSPEND,GANG"].map(under), [(0, 1, 5.0), (0, 1, 1.0), (0, 0, 4.0)]);
}

#[test]
fn jobs_that_are_refused_or_never_start_are_counted_with_their_cause() {
    let jobs = [("a", 0, 1, "gone", "cpu=1"), ("a", 0, 1, "short", "cpu=1"), ("a", 0, 11, "p", "cpu=1")];
    let figures = replay("PartitionName=p Nodes=g\nPartitionName=short Nodes=g MaxTime=60", &jobs);
    assert_eq!((figures.all.submitted, figures.all.started, figures.timed_out), (3, 1, 1));
    assert_eq!(Vec::from_iter(figures.refused.values().map(|&(jobs, _)| jobs)), [1]);
    assert_eq!(Vec::from_iter(figures.never_started), [("PartitionTimeLimit".into(), 1)]);
}

#[test]
fn a_generated_workload_fits_the_cluster_and_follows_its_seed() {
    let conf = "GresTypes=gpu\nNodeName=g[1-2] CPUs=12 RealMemory=9000 Gres=gpu:3\nNodeName=c CPUs=4 RealMemory=999\n\
                PartitionName=gpu Nodes=g[1-2] MaxTime=12:00:00\nPartitionName=all Nodes=ALL";
    let figures = |seed| {
        let config = Config::from_text(conf).unwrap();
        let demand = Generator { seed, days: 2, load: 0.7, users: 5 }.demand(&config, None).unwrap();
        assert!(demand.arrivals.iter().all(|arrival| demand.period.contains(&arrival.at) && arrival.at > Timestamp(0)));
        simulate(config, None, demand, || {}).unwrap()
    };
    let first = figures(1);
    assert_eq!((first.all.started, first.refused.len()), (first.all.submitted, 0));
    assert_eq!(first.gpus.total().round(), 6.0 * 48.0);
    assert!(first.all.gpu_hours >= 0.7 * 6.0 * 48.0 && first.all.gpu_hours >= first.gpus.allocated);
    assert!(first == figures(1) && first != figures(2));
}
