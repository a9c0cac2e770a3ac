//! Expected starts: what is learned from the jobs that have run, and what follows for those that wait.

use sluice_model::*;
use sluice_scheduler::{Applicant, Stored};
use std::sync::Arc;

use crate::harness::{Cluster, minutes, submission, user};

const ONE: &str = "NodeName=n1 CPUs=8 RealMemory=8000\nPartitionName=all Nodes=ALL Default=YES";

impl Cluster {
    /// User 1001 runs such a job once for each of `lengths`, in minutes.
    fn has_run(&mut self, options: &str, lengths: &[u64]) {
        for &length in lengths {
            let job = self.submit(options);
            self.wait(minutes(length));
            self.finish(job, 0);
        }
    }

    fn minutes_until(&self, time: Option<Timestamp>) -> Option<u64> {
        time.map(|time| time.since(self.now).0 / 60)
    }

    /// In minutes from now. The forecast of the whole queue and the one on demand have to agree.
    fn expected(&self, job: JobId) -> Option<u64> {
        let ahead = self.core.add_expectations(self.core.forecast()).expected(job);
        assert_eq!(ahead, self.why(job).expected);
        self.minutes_until(ahead)
    }
}

/// Where `train` takes 10 of its 100 minutes.
fn seasoned(conf: &str) -> Cluster {
    let mut cluster = Cluster::with_accounts(conf);
    cluster.has_run("-J train -t 100", &[10; 3]);
    cluster
}

#[test]
fn without_a_basis_nothing_is_expected() {
    let mut cluster = Cluster::new(ONE);
    let [first, second] = [(); 2].map(|()| cluster.submit("-c 8 -t 100"));
    assert_eq!((cluster.expected(second), cluster.planned(second)), (None, Some(100)));
    // Nor do jobs with a limit speak for one without.
    let [_, last] = [(); 2].map(|()| cluster.submit("-c 8"));
    [first, second].into_iter().for_each(|job| cluster.finish(job, 0));
    assert_eq!(cluster.expected(last), None);
}

#[test]
fn namesakes_count_first_then_the_user_then_the_cluster() {
    let mut cluster = Cluster::with_accounts(ONE);
    cluster.has_run("-J fold1 -t 100", &[10; 4]);
    cluster.has_run("-J other -t 100", &[50; 9]);
    for _ in 0..3 {
        let job = cluster.submit_as(1002, "-t 100");
        cluster.wait(minutes(20));
        cluster.finish(job, 1);
    }
    let cases =
        [(1001, "-J fold2 -t 100", 10), (1001, "-J new -t 200", 100), (1002, "-t 200", 40), (1003, "-t 60", 30)];
    for (uid, options, length) in cases {
        let mut cluster = cluster.clone();
        cluster.submit_as(uid, &format!("{options} -c 8"));
        let next = cluster.submit("-t 5");
        assert_eq!(cluster.expected(next), Some(length), "{options}");
    }
}

#[test]
fn a_running_job_is_likened_to_those_that_lasted_as_long() {
    let mut cluster = Cluster::new(ONE);
    cluster.has_run("-t 100", &[10, 10, 10, 10, 60]);
    let [_, next] = [(); 2].map(|()| cluster.submit("-c 8 -t 100"));
    let expected = [0, 20, 50].map(|length| {
        cluster.wait(minutes(length));
        cluster.expected(next)
    });
    assert_eq!(expected, [Some(10), Some(40), Some(30)]);
}

#[test]
fn what_was_learned_outlasts_a_new_configuration_and_a_restart() {
    let mut cluster = seasoned(ONE);
    cluster.wait(minutes(60));
    let [_, next] = [(); 2].map(|()| cluster.submit("-J train -c 8 -t 100"));
    cluster.core.reconfigure(cluster.core.config().clone(), cluster.now);
    cluster.settle();
    assert_eq!(cluster.expected(next), Some(10));
    cluster.restart();
    assert_eq!(cluster.expected(next), Some(10));
}

#[test]
fn a_job_is_not_expected_in_a_gap_that_its_limit_does_not_fit() {
    let mut cluster = seasoned(ONE);
    cluster.has_run("-J quick -t 500", &[1; 3]);
    cluster.submit("-J train -c 4 -t 100");
    let (wide, quick) = (cluster.submit("-J train -c 8 -t 100"), cluster.submit("-J quick -c 4 -t 500"));
    assert_eq!([wide, quick].map(|job| cluster.expected(job)), [Some(10), Some(20)]);
}

#[test]
fn limits_dependencies_throttles_and_begin_times_are_honoured() {
    let mut cluster = seasoned(ONE);
    cluster.limit_qos("normal", "MaxJobsPerUser=3");
    let array = cluster.submit("-J train -t 100 -a 1-5%2");
    let [_, limited] = [(); 2].map(|()| cluster.submit("-J train -t 100"));
    let after = cluster.submit(&format!("-J train -t 100 -d afterok:{array}"));
    let (deferred, held) = (cluster.submit("-t 5 --begin 90"), cluster.submit("-t 5 -H"));
    let expected = [array, limited, after, deferred, held].map(|job| cluster.expected(job));
    assert_eq!(expected, [Some(10), Some(10), Some(30), Some(60), None]);
    assert_eq!(cluster.minutes_until(cluster.why(format!("{array}_5")).expected), Some(20));
}

#[test]
fn a_job_that_waits_for_a_failure_is_expected_at_the_other_s_end() {
    let mut cluster = seasoned(ONE);
    let first = cluster.submit("-J train -t 100");
    let rescue = cluster.submit(&format!("-J train -t 100 -d afternotok:{first}"));
    assert_eq!(cluster.expected(rescue), Some(10));
    // Its limit would then reach into this.
    cluster.reserve("n1", 135, 200).unwrap();
    assert_eq!(cluster.expected(rescue), Some(170));
}

#[test]
fn a_queue_too_long_to_rehearse_is_planned_at_the_usual_lengths() {
    let mut cluster = seasoned(ONE);
    let array = cluster.submit("-J train -c 8 -t 100 -a 0-999");
    let last = cluster.submit("-J train -c 8 -t 100");
    let forecast = cluster.core.add_expectations(cluster.core.forecast());
    assert_eq!([array, last].map(|job| cluster.minutes_until(forecast.expected(job))), [Some(10), Some(10_000)]);
}

#[test]
fn a_job_that_is_only_asked_about_is_expected_too() {
    let mut cluster = seasoned(ONE);
    cluster.submit("-J train -c 8 -t 100");
    let (owner, question) = (Arc::new(user(1002)), submission("-t 5"));
    let applicant = Applicant { caller: owner.clone(), owner, favoured: false };
    let answer = cluster.ask(1002, None, |desk| desk.foretell(&applicant, question, &Stored::default()).unwrap());
    assert_eq!([answer.expected, answer.planned].map(|time| cluster.minutes_until(time)), [Some(10), Some(100)]);
}
