use sluice_model::{JobState, TimeLimit};

use crate::harness::{Cluster, START, minutes, submission};

const TWO: &str = "NodeName=n[1-2] CPUs=8 RealMemory=8000\nPartitionName=main Nodes=ALL Default=YES DefaultTime=60";

#[test]
fn a_job_passes_only_if_it_moves_no_booking() {
    let mut cluster = Cluster::new(TWO);
    cluster.submit("-w n1 --exclusive -t 30");
    let wide = cluster.submit("-N 2 --exclusive");
    let (long, short) = (cluster.submit("-t 31"), cluster.submit("-t 30"));
    assert_eq!([wide, long, short].map(|job| cluster.place(job)), ["(Resources)", "(Priority)", "n2"]);
    assert_eq!([wide, long].map(|job| cluster.planned(job)), [Some(30), Some(90)]);
}

#[test]
fn a_booking_holds_back_only_what_it_needs() {
    let mut cluster = Cluster::new(TWO);
    cluster.submit("-w n1 --exclusive -t 30");
    cluster.submit("-N 2 -c 6");
    let (beside, too_wide) = (cluster.submit("-c 2 -t 600"), cluster.submit("-c 3 -t 600"));
    assert_eq!([beside, too_wide].map(|job| cluster.place(job)), ["n2", "(Priority)"]);
}

#[test]
fn without_backfill_nothing_passes() {
    let mut cluster = Cluster::new(&format!("SchedulerType=sched/builtin\n{TWO}"));
    cluster.submit("-w n1 --exclusive -t 30");
    cluster.submit("-N 2 --exclusive");
    let short = cluster.submit("-t 5");
    assert_eq!(cluster.place(short), "(Priority)");
}

#[test]
fn an_elastic_limit_is_cut_to_the_gap() {
    let mut cluster = Cluster::new(TWO);
    cluster.submit("-w n1 --exclusive -t 30");
    cluster.submit("-N 2 --exclusive");
    let elastic = cluster.submit("-t 120 --time-min 5");
    assert_eq!(cluster.view(elastic).time_limit, TimeLimit::Minutes(30));
}

#[test]
fn a_higher_tier_goes_first() {
    let mut cluster = Cluster::new(&format!("{TWO}\nPartitionName=urgent Nodes=ALL PriorityTier=5"));
    let holder = cluster.submit("-N 2 --exclusive");
    let (early, urgent) = (cluster.submit("-N 2 --exclusive"), cluster.submit("-p urgent -N 2 --exclusive"));
    cluster.finish(holder, 0);
    assert_eq!([urgent, early].map(|job| cluster.job(job).state), [JobState::Running, JobState::Pending]);
}

#[test]
fn the_forecast_goes_beyond_the_binding_plan() {
    let mut cluster = Cluster::new(&format!("SchedulerParameters=plan_depth=1\n{TWO}"));
    let jobs: Vec<_> = (0..6).map(|_| cluster.submit("-c 8 -t 10")).collect();
    let planned: Vec<_> = jobs.iter().map(|&job| cluster.planned(job)).collect();
    assert_eq!(planned, [None, None, Some(10), Some(10), Some(20), Some(20)]);
}

#[test]
fn the_forecast_honours_dependencies_throttles_begin_times_and_reservations() {
    let mut cluster = Cluster::new(TWO);
    let array = cluster.submit("-a 1-5%2 -t 10");
    let after = cluster.submit(&format!("-d afterok:{array} -t 10"));
    let deferred = cluster.submit("--begin 45 -t 10");
    cluster.reserve("n[1-2]", 100, 200).unwrap();
    let (long, held) = (cluster.submit("-t 101"), cluster.submit("-H"));
    let planned = [array, after, deferred, long, held].map(|job| cluster.planned(job));
    assert_eq!(planned, [Some(10), Some(30), Some(45), Some(200), None]);
    cluster.wait(minutes(200));
    assert_eq!(cluster.job(long).started, Some(START + minutes(200)));
}

#[test]
fn a_trial_says_when_and_submits_nothing() {
    let mut cluster = Cluster::new(TWO);
    cluster.submit("-w n2 --exclusive -t 30");
    let mut question = submission("-w n2");
    question.test_only = true;
    let trial = cluster.try_submit(1001, question).unwrap().trial.unwrap();
    assert_eq!((trial.start, trial.nodes), (START + minutes(30), vec!["n2".to_string()]));
    assert_eq!(cluster.views().len(), 1);
}

#[test]
fn a_million_tasks_are_one_record() {
    let mut cluster = Cluster::new(&format!("MaxArraySize=1000001\n{TWO}"));
    cluster.submit("-a 1-1000000 -c 8");
    assert_eq!(cluster.records.len(), 3);
}
