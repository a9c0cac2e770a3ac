//! What mail says, and the one mail about a long wait.

use itertools::Itertools;
use sluice_model::*;

use crate::harness::{Cluster, START, minutes, submission};

const NODE: &str = "NodeName=n1 CPUs=4 RealMemory=8000\nPartitionName=all Nodes=ALL Default=YES DefaultTime=600";

impl Cluster {
    fn submit_mailing(&mut self, events: &[MailEvent], options: &str) -> JobId {
        let mut request = submission(options);
        request.request.mail = events.into();
        self.try_submit(1001, request).unwrap().job
    }

    /// Each job that was told of a long wait, with the minute of the mail.
    fn told(&self) -> Vec<(JobId, u64)> {
        let mails = self.mails.iter().filter(|mail| mail.event == MailEvent::LongWait);
        mails.map(|mail| (mail.job.array_id(), mail.at.since(START).0 / 60)).collect()
    }

    fn last_answers(&self) -> Vec<Explanation> {
        self.ask(1001, self.habit(), |explainer| explainer.explain_mail(self.mails.last().unwrap()))
    }

    fn last_body(&self) -> String {
        self.mails.last().unwrap().body(&self.last_answers())
    }

    #[track_caller]
    fn assert_last_mail_says(&self, phrases: &[&str]) {
        let body = self.last_body().split_whitespace().join(" ");
        assert!(phrases.iter().all(|phrase| body.contains(phrase)), "{body}");
    }
}

/// With another user's job on all of it for ten hours.
fn full(conf: &str) -> (Cluster, JobId) {
    let mut cluster = Cluster::new(&format!("{conf}\n{NODE}"));
    let job = cluster.try_submit(1002, submission("-J theirs -c 4")).unwrap().job;
    (cluster, job)
}

#[test]
fn who_asked_for_all_is_told_once_why_a_job_has_waited_an_hour() {
    let (mut cluster, _) = full("");
    let job = cluster.submit_mailing(&MailEvent::ALL, "-J train");
    cluster.submit_mailing(&[MailEvent::Begin, MailEvent::End, MailEvent::Fail], "");
    cluster.wait(minutes(30));
    cluster.restart();
    cluster.wait(minutes(30));
    assert_eq!(cluster.subjects(), ["Slurm Job_id=2 Name=train Still waiting, Queued time 01:00:00"]);
    cluster.assert_last_mail_says(&["Job 2 (train) has waited 1 h.", "(Resources)", "job 1 theirs"]);
    cluster.restart();
    cluster.wait(minutes(180));
    assert_eq!(cluster.told(), [(job, 60)]);
}

#[test]
fn the_hour_counts_from_the_end_of_the_owners_hold_or_delay() {
    let (mut cluster, _) = full("");
    let held = cluster.submit_mailing(&MailEvent::ALL, "-H");
    let deferred = cluster.submit_mailing(&MailEvent::ALL, "--begin 100");
    cluster.wait(minutes(130));
    cluster.restart();
    cluster.act(held, JobAction::Release);
    cluster.restart();
    cluster.wait(minutes(180));
    assert_eq!(cluster.told(), [(deferred, 160), (held, 190)]);
}

#[test]
fn an_array_is_told_once_whatever_becomes_of_its_tasks() {
    let (mut cluster, theirs) = full("");
    let array = cluster.submit_mailing(&[&MailEvent::ALL[..], &[MailEvent::ArrayTasks]].concat(), "-a 1-5 -c 4");
    cluster.act(format!("{array}_2"), JobAction::Update { changes: vec![JobChange::Name("apart".into())] });
    cluster.wait(minutes(70));
    cluster.finish(theirs, 0);
    cluster.restart();
    cluster.wait(minutes(180));
    assert_eq!(cluster.told(), [(array, 60)]);
}

#[test]
fn a_mail_keeps_others_jobs_private_and_is_dropped_once_the_wait_is_over() {
    let (mut cluster, theirs) = full("PrivateData=jobs");
    cluster.submit_mailing(&MailEvent::ALL, "");
    cluster.wait(minutes(60));
    cluster.assert_last_mail_says(&["1 job of other users"]);
    assert!(!cluster.last_body().contains("theirs"));
    cluster.finish(theirs, 0);
    cluster.mails.retain(|mail| mail.event == MailEvent::LongWait);
    assert_eq!(cluster.last_answers(), []);
}

#[test]
fn the_last_mail_says_why_the_job_ended_and_what_it_used() {
    let mut cluster = Cluster::new(NODE);
    let job = cluster.submit_mailing(&MailEvent::ALL, "-J train -c 4 --mem 4096 -t 120");
    cluster.spend(job, 30, 1024, 2, 0);
    cluster.assert_last_mail_says(&[
        "It used 30 min of its 2 h, and on average 2.0 of its 4 CPUs. Its memory peaked at 1G of its 4G.",
        "--mem=1300M",
    ]);
    let job = cluster.submit_mailing(&MailEvent::ALL, "-J train --mem 2048");
    cluster.spend(job, 5, 2000, 1, 137);
    cluster.assert_last_mail_says(&["ran out of memory", "It needed more than 2G", "--mem=4G"]);
}

#[test]
fn an_arrays_last_mail_tells_each_way_in_which_tasks_ended() {
    let mut cluster = Cluster::new(NODE);
    let array = cluster.submit_mailing(&MailEvent::ALL, "-J sweep -a 1-3");
    [(1, 0), (2, 127), (3, 0)]
        .into_iter()
        .for_each(|(task, status)| cluster.finish(cluster.task(array, task).id, status));
    cluster.assert_last_mail_says(&["1_2 (sweep) failed with status 127", "(sweep) completed", "Task 1_3 used"]);
}

#[test]
fn no_line_of_a_body_is_a_command_to_the_mail_program() {
    let mut cluster = Cluster::new(NODE);
    let mut request = submission("");
    request.request.mail = vec![MailEvent::End];
    request.request.name = format!("a\n~!id\r.\x1b[2J {}", "~!id . ".repeat(40));
    let job = cluster.try_submit(1001, request).unwrap().job;
    cluster.finish(job, 0);
    let body = cluster.last_body();
    assert!(body.contains("\n ~!id") || body.contains("\n . "), "{body}");
    assert!(body.split('\n').all(|line| !line.starts_with(['~', '.']) && !line.contains(char::is_control)), "{body}");
}
