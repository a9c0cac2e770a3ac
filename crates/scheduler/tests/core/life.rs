use sluice_model::{EndWarning, JobAction, JobState, MailEvent, Seconds, Signal, SubmitKey};

use crate::harness::{Cluster, START, minutes, submission};

const TWO: &str = "SlurmdTimeout=60\nNodeName=n[1-2] CPUs=4 RealMemory=8000
    PartitionName=main Nodes=ALL Default=YES DefaultTime=60";

#[test]
fn a_repeated_key_makes_no_second_job_even_after_a_restart() {
    let mut cluster = Cluster::new(TWO);
    let mut request = submission("");
    request.key = SubmitKey(7);
    let first = cluster.try_submit(1001, request.clone()).unwrap().job;
    cluster.restart();
    assert_eq!(cluster.try_submit(1001, request.clone()).unwrap().job, first);
    assert_ne!(cluster.try_submit(1002, request).unwrap().job, first);
}

#[test]
fn a_warning_comes_once_and_suspension_stops_the_clock() {
    let mut cluster = Cluster::new(TWO);
    let mut request = submission("-t 10");
    request.request.warning = Some(EndWarning { signal: Signal(10), lead_seconds: 120, batch: true });
    let job = cluster.try_submit(1001, request).unwrap().job;
    cluster.act(job, JobAction::Suspend);
    cluster.wait(minutes(30));
    cluster.act(job, JobAction::Resume);
    cluster.wait(minutes(9));
    cluster.restart();
    cluster.wait(minutes(2));
    assert_eq!(cluster.signals, [(START + minutes(38), Signal(10))]);
    assert_eq!((cluster.job(job).state, cluster.job(job).run_time(cluster.now)), (JobState::Timeout, minutes(10)));
}

#[test]
fn a_silent_node_loses_its_jobs_and_is_cleared_when_it_returns() {
    let mut cluster = Cluster::new(TWO);
    let (again, once) = (cluster.submit("-w n1"), cluster.submit("-w n1 --no-requeue"));
    cluster.silent.push("n1".into());
    cluster.wait(Seconds(59));
    assert_eq!(cluster.job(once).state, JobState::Running);
    cluster.wait(Seconds(3));
    assert_eq!([again, once].map(|job| cluster.job(job).state), [JobState::Pending, JobState::NodeFail]);
    cluster.hello("n1", "first boot");
    cluster.settle();
    assert!(cluster.runs.is_empty());
    cluster.wait(minutes(3));
    assert_eq!((cluster.job(again).state, cluster.job(again).attempt.0), (JobState::Running, 1));
}

#[test]
fn a_launch_that_never_arrived_is_repeated_but_a_reboot_ends_the_run() {
    let mut cluster = Cluster::new(TWO);
    cluster.silent.push("n1".into());
    let job = cluster.submit("-w n1 --no-requeue");
    cluster.hello("n1", "first boot");
    cluster.restart();
    assert_eq!(cluster.launches, [cluster.job(job).run()]);
    cluster.runs.clear();
    cluster.hello("n1", "second boot");
    cluster.settle();
    assert_eq!((cluster.job(job).state, cluster.launches.len()), (JobState::NodeFail, 1));
}

#[test]
fn a_job_that_cannot_meet_its_deadline_is_removed() {
    let mut cluster = Cluster::new(TWO);
    cluster.submit("-N 2 --exclusive");
    let job = cluster.submit("-t 10 --deadline 30");
    cluster.wait(minutes(20));
    assert_eq!(cluster.job(job).state, JobState::Pending);
    cluster.wait(Seconds(1));
    assert_eq!(cluster.job(job).state, JobState::Deadline);
}

#[test]
fn an_array_gets_one_mail_at_each_end() {
    let mut cluster = Cluster::new(TWO);
    let mut request = submission("-J sweep -a 1-2");
    request.request.mail = vec![MailEvent::Begin, MailEvent::End, MailEvent::Fail];
    let array = cluster.try_submit(1001, request).unwrap().job;
    [(1, 2), (2, 0)].into_iter().for_each(|(task, status)| cluster.finish(cluster.task(array, task).id, status));
    let summary = "Slurm Array Summary Job_id=1_* (1) Name=sweep";
    assert_eq!(cluster.subjects(), [format!("{summary} Began"), format!("{summary} Failed, Mixed, ExitCode [0-2]")]);
}

#[test]
fn a_mail_address_cannot_be_an_option() {
    let mut request = submission("");
    request.request.mail_user = Some("-oQ/tmp".into());
    assert!(Cluster::new(TWO).try_submit(1001, request).is_err());
}

#[test]
fn a_job_that_ended_in_time_during_an_outage_is_not_timed_out() {
    let mut cluster = Cluster::new(TWO);
    let (punctual, late) = (cluster.submit("-t 1"), cluster.submit("-t 1"));
    cluster.now = START + minutes(5);
    cluster.restart();
    cluster.finish(punctual, 0);
    cluster.wait(Seconds(3));
    assert_eq!([punctual, late].map(|job| cluster.job(job).state), [JobState::Completed, JobState::Timeout]);
}

#[test]
fn a_default_limit_is_cut_to_a_deadline() {
    let mut cluster = Cluster::new(TWO);
    let job = cluster.submit("--deadline 30");
    assert_eq!(cluster.view(job).end, Some(START + minutes(30)));
}

#[test]
fn with_no_kill_a_job_goes_on_without_a_failed_node() {
    let mut cluster = Cluster::new(TWO);
    let mut request = submission("-N 2");
    request.request.no_kill = true;
    let job = cluster.try_submit(1001, request).unwrap().job;
    cluster.set_node("n2", sluice_model::NodeCommand::Down);
    assert_eq!((cluster.view(job).state, cluster.place(job), cluster.runs.len()), (JobState::Running, "n1".into(), 1));
}

#[test]
fn a_pause_of_the_controller_is_not_held_against_the_nodes() {
    let mut cluster = Cluster::new(TWO);
    let job = cluster.submit("--no-requeue");
    cluster.now = START + minutes(10);
    cluster.core.excuse_silence(cluster.now);
    cluster.settle();
    assert_eq!(cluster.job(job).state, JobState::Running);
}
