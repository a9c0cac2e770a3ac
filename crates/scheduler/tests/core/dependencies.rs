use sluice_model::{JobAction, JobChange, JobState, RefusalCode};

use crate::harness::{Cluster, START, minutes, submission};

const ONE: &str = "NodeName=n1 CPUs=16 RealMemory=8000\nPartitionName=main Nodes=n1 Default=YES DefaultTime=600";

#[test]
fn a_job_that_ended_long_ago_is_judged_from_history() {
    let mut cluster = Cluster::new(ONE);
    let (good, bad) = (cluster.submit(""), cluster.submit(""));
    cluster.finish(good, 0);
    cluster.finish(bad, 1);
    cluster.wait(minutes(60));
    assert!(cluster.core.job(good).is_none());
    let places = [good, bad].map(|job| cluster.submit(&format!("-d afterok:{job}"))).map(|job| cluster.place(job));
    assert_eq!(places, ["n1", "(DependencyNeverSatisfied)"]);
    assert_eq!(cluster.try_submit(1, submission("-d afterok:99")).unwrap_err().code, RefusalCode::DependencyProblem);
}

#[test]
fn an_array_fails_its_dependents_even_if_the_failed_task_is_forgotten() {
    let mut cluster = Cluster::new(ONE);
    let array = cluster.submit("-a 1-2");
    let waiters = ["afterok", "afternotok"].map(|kind| cluster.submit(&format!("-d {kind}:{array}")));
    cluster.finish(cluster.task(array, 1).id, 1);
    cluster.wait(minutes(60));
    cluster.finish(cluster.task(array, 2).id, 0);
    assert_eq!(waiters.map(|job| cluster.place(job)), ["(DependencyNeverSatisfied)", "n1"]);
}

#[test]
fn corresponding_tasks_follow_one_by_one() {
    let mut cluster = Cluster::new(ONE);
    let first = cluster.submit("-a 1-3");
    cluster.finish(cluster.task(first, 3).id, 0);
    let second = cluster.submit(&format!("-a 1-3 -d aftercorr:{first}"));
    cluster.finish(cluster.task(first, 1).id, 1);
    let places = [cluster.task(second, 1).id, second, cluster.task(second, 3).id].map(|job| cluster.place(job));
    assert_eq!(places, ["(DependencyNeverSatisfied)", "(Dependency)", "n1"]);
}

#[test]
fn a_delay_outlasts_its_job_and_a_restart() {
    let mut cluster = Cluster::new(ONE);
    let first = cluster.submit("");
    let second = cluster.submit(&format!("-d after:{first}+30"));
    cluster.finish(first, 0);
    cluster.wait(minutes(20));
    cluster.restart();
    cluster.wait(minutes(20));
    assert_eq!(cluster.job(second).started, Some(START + minutes(30)));
}

#[test]
fn singletons_run_in_turn() {
    let mut cluster = Cluster::new(ONE);
    let jobs = [0; 3].map(|_| cluster.submit("-J only -d singleton"));
    cluster.finish(jobs[0], 0);
    assert_eq!(jobs.map(|job| cluster.job(job).state), [JobState::Completed, JobState::Running, JobState::Pending]);
}

#[test]
fn a_circle_is_refused() {
    let mut cluster = Cluster::new(ONE);
    let first = cluster.submit("-H");
    let second = cluster.submit(&format!("-d afterok:{first}"));
    let changes = vec![JobChange::Dependency(format!("afterany:{second}").parse().unwrap())];
    let failures = cluster.act(first, JobAction::Update { changes }).failures;
    assert_eq!(failures[0].refusal.code, RefusalCode::CircularDependency);
}

#[test]
fn an_array_with_a_cancelled_task_has_not_succeeded() {
    let mut cluster = Cluster::new(ONE);
    let array = cluster.submit("-H -a 1-2");
    let early = cluster.submit(&format!("-d afterok:{array}"));
    cluster.act(format!("{array}_1"), JobAction::Cancel);
    cluster.restart();
    cluster.act(array, JobAction::Release);
    cluster.finish(array, 0);
    cluster.wait(minutes(60));
    let late = ["", "_2"].map(|task| cluster.submit(&format!("-d afterok:{array}{task}")));
    let never = "(DependencyNeverSatisfied)";
    assert_eq!([early, late[0], late[1]].map(|job| cluster.place(job)), [never, never, "n1"]);
}
