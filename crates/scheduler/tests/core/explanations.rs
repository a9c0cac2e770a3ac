//! What `why` says, and that its remedies work as they are printed.

use proptest::prelude::*;
use sluice_model::text::gres;
use sluice_model::*;
use sluice_scheduler::{Applicant, Dialect, Explainer, Past, Stored};
use std::sync::Arc;

use crate::harness::{Cluster, START, minutes, submission, user};
use crate::policy_properties::{events, site};
use crate::properties::{play, seeded};

const NODE: &str =
    "NodeName=n1 CPUs=8 RealMemory=8000 Gres=gpu:big:2,gpu:small:1\nPartitionName=all Nodes=ALL Default=YES";

struct Records<'a>(&'a Cluster, Option<Habit>);

impl Past for Records<'_> {
    fn runs(&self, job: JobId) -> Vec<Job> {
        self.0
            .records
            .values()
            .filter(|run| run.id == job || run.array_id() == job)
            .map(|run| (**run).clone())
            .collect()
    }

    fn steps(&self, run: RunId) -> Vec<Step> {
        self.0.steps.values().filter(|step| step.id.run == run).map(|step| (**step).clone()).collect()
    }

    fn habit(&self, _: &Job) -> Option<Habit> {
        self.1
    }

    fn user_name(&self, uid: Uid) -> Option<String> {
        Some(user(uid.0).user)
    }
}

impl Cluster {
    pub fn ask<T>(&self, uid: u32, habit: Option<Habit>, question: impl FnOnce(Explainer) -> T) -> T {
        let scheduler = &self.core.clone().seen_at(self.now);
        let (caller, forecast, past) = (&user(uid), &scheduler.forecast(), &Records(self, habit));
        question(Explainer { scheduler, caller, forecast, past, dialect: Dialect::Sluice, with_remedies: true })
    }

    pub fn why(&self, job: impl ToString) -> Explanation {
        self.ask(0, None, |explainer| explainer.explain(&job.to_string().parse().unwrap()).unwrap().remove(0))
    }

    /// Reads the printed command anew, so that nothing but its words is trusted.
    fn type_in(&mut self, uid: u32, command: &str) {
        if let Some((first, rest)) = command.split_once(" && ") {
            self.type_in(uid, first);
            return self.type_in(uid, rest);
        }
        let words: Vec<&str> = command.split(' ').map(|word| word.trim_matches('\'')).collect();
        let setting = |word: &str| {
            word.split_once('=').map(|(key, value)| (key.to_string(), value.trim_matches('\'').to_string())).unwrap()
        };
        let on_jobs = |jobs: Vec<JobRef>, action| Change::Jobs {
            filter: Box::new(JobFilter { jobs, ..JobFilter::default() }),
            action,
        };
        let list = |text: &str| text::hostlist::entries(text).map(|job| job.parse().unwrap()).collect::<Vec<JobRef>>();
        let change = match words[..] {
            ["scancel", ..] => on_jobs(words[1..].iter().flat_map(|word| list(word)).collect(), JobAction::Cancel),
            ["scontrol", "release", jobs] => on_jobs(list(jobs), JobAction::Release),
            ["scontrol", "hold", jobs] => on_jobs(list(jobs), JobAction::Hold { owner_may_release: true }),
            ["scontrol", "update", nodes, "State=RESUME"] => Change::Nodes {
                names: text::hostlist::expand(&setting(nodes).1).unwrap(),
                changes: vec![NodeChange::State(NodeCommand::Resume)],
            },
            ["scontrol", "update", job, ..] => {
                let changes = words[3..].iter().map(|word| self.job_change(setting(word))).collect();
                on_jobs(list(&setting(job).1), JobAction::Update { changes })
            }
            _ => panic!("no such command: {command}"),
        };
        assert_eq!(self.change(uid, change).unwrap().failures, [], "{command}");
    }

    fn job_change(&self, (key, value): (String, String)) -> JobChange {
        let number = || value.parse::<u32>().unwrap();
        match key.as_str() {
            "TimeLimit" => JobChange::TimeLimit(value.parse().unwrap()),
            "MinMemoryNode" => JobChange::Memory(Memory::PerNode(Mib(number().into()))),
            "CPUsPerTask" => JobChange::CpusPerTask(number()),
            "NumTasks" => JobChange::Tasks(number()),
            "NumNodes" => JobChange::Nodes(NodeRange { min: number(), max: number() }),
            "Gres" => JobChange::GresPerNode { gres: gres::parse(&value).unwrap() },
            "TresPerJob" => JobChange::GresPerJob { gres: gres::parse(&value).unwrap() },
            "Partition" => JobChange::Partitions { names: vec![value] },
            "QOS" => JobChange::Qos(value),
            "ReqNodeList" => JobChange::RequiredNodes { names: Vec::new() },
            "Dependency" => JobChange::Dependency(Dependency::default()),
            "StartTime" => JobChange::Begin(self.now),
            "ArrayTaskThrottle" => JobChange::ArrayThrottle(number()),
            _ => panic!("no setting {key}"),
        }
    }

    fn started(&self, job: &JobRef) -> usize {
        self.records.values().filter(|run| run.started.is_some() && job.names_run(run)).count()
    }
}

fn commands(answer: &Explanation) -> Vec<&str> {
    answer.remedies.iter().map(|remedy| remedy.command.as_str()).collect()
}

fn kinds(answer: &Explanation) -> Vec<CauseKind> {
    answer.causes.iter().map(|cause| cause.kind).collect()
}

#[test]
fn a_full_limit_names_its_holders_and_the_least_harmful_remedies_come_first() {
    let mut cluster = Cluster::with_accounts(NODE);
    cluster.limit_qos("normal", "MaxTRESPerUser=mem:2500");
    cluster.set_qos("large", |_| {});
    let jobs = [(); 3].map(|()| cluster.submit("--mem 1000 -t 60"));
    let answer = cluster.why(jobs[2]);
    let Cause { limit, used, requested, jobs: holders, text, .. } = &answer.causes[0];
    assert_eq!(
        (*limit, *used, *requested, holders),
        (Some(2500), Some(2000), Some(1000), &vec![jobs[0].into(), jobs[1].into()])
    );
    assert!(text.ends_with("The hardware is free: n1 could run it now."), "{text}");
    assert_eq!(answer.planned, Some(START + minutes(60)));
    assert_eq!(
        commands(&answer),
        ["scontrol update JobId=3 MinMemoryNode=500", "scontrol update JobId=3 QOS=large", "scancel 2"]
    );
}

#[test]
fn a_shorter_limit_leaves_a_margin_and_is_held_against_history() {
    let mut cluster = Cluster::new(NODE);
    let [_, wide, ours] = ["-c 4 -t 60", "-c 8 -t 60", "-t 120"].map(|options| cluster.submit(options));
    let habit = Habit { runs: 3, longest: minutes(70), ..Habit::default() };
    let answer = cluster.ask(1001, Some(habit), |explainer| explainer.explain(&ours.into()).unwrap().remove(0));
    assert_eq!((kinds(&answer), &answer.causes[0].jobs), (vec![CauseKind::Priority], &vec![wide.into()]));
    assert_eq!(commands(&answer), ["scontrol update JobId=3 TimeLimit=00:55:00", "scontrol hold 2"]);
    assert_eq!(answer.remedies[0].text, "asks for 55 min; but an earlier run took 1 h 10 min");
}

#[test]
fn a_job_over_two_limits_is_cut_to_both() {
    let mut cluster = Cluster::with_accounts(NODE);
    cluster.limit_qos("normal", "MaxWall=31 MaxTRESPerJob=cpu:3");
    let job = cluster.submit("-c 4 -t 60");
    let answer = cluster.why(job);
    assert_eq!((answer.outlook, answer.planned), (Outlook::Never, None));
    assert_eq!(commands(&answer), ["scontrol update JobId=1 TimeLimit=00:31:00 CPUsPerTask=3"]);
}

#[test]
fn another_gpu_type_is_offered_where_it_is_free() {
    let mut cluster = Cluster::new(NODE);
    cluster.try_submit(1002, submission("--gres gpu:big:2")).unwrap();
    let job = cluster.submit("--gres gpu:big:1");
    assert_eq!(commands(&cluster.why(job)), ["scontrol update JobId=2 Gres=gpu:small:1"]);
}

#[test]
fn a_shortage_speaks_of_nodes_that_could_hold_the_job() {
    let nodes = "NodeName=plain CPUs=8 RealMemory=8000\nNodeName=g[1-2] CPUs=8 RealMemory=8000 Gres=gpu:big:2";
    let mut cluster = Cluster::new(&format!("{nodes}\nPartitionName=all Nodes=ALL Default=YES"));
    let [_, _, job] =
        ["--gres gpu:2 -w g1", "--gres gpu:1 -c 7 -w g2", "--gres gpu:1 -c 4"].map(|options| cluster.submit(options));
    let causes =
        cluster.why(job).causes.into_iter().map(|cause| (cause.resource.unwrap().to_string(), cause.nodes.concat()));
    assert_eq!(causes.collect::<Vec<_>>(), [("gres/gpu".into(), "g1".into()), ("cpu".into(), "g2".into())]);
}

#[test]
fn two_gates_are_opened_together_and_a_licence_is_a_resource() {
    let mut cluster = Cluster::new(&format!("Licenses=solver:1\n{NODE}"));
    let [gated, _, licensed] = ["-H --begin 60", "-L solver", "-L solver"].map(|options| cluster.submit(options));
    let first = cluster.why(gated).remedies.remove(0);
    assert_eq!(
        (first.start, &*first.command),
        (Start::Now, "scontrol release 1 && scontrol update JobId=1 StartTime=now")
    );
    assert_eq!(kinds(&cluster.why(licensed)), [CauseKind::Resources]);
}

#[test]
fn a_chain_is_followed_to_the_job_on_which_it_hangs() {
    let mut cluster = Cluster::new(NODE);
    let [first, _, last] = ["-H", "-d afterok:1", "-d afterok:2"].map(|options| cluster.submit(options));
    let held = cluster.why(last);
    assert_eq!((held.outlook, commands(&held)[1]), (Outlook::NeedsYou, "scontrol release 1"));
    cluster.act(first, JobAction::Release);
    cluster.finish(first, 3);
    cluster.wait(minutes(60));
    let failed = cluster.why(last);
    assert_eq!((failed.outlook, &failed.causes[0].jobs), (Outlook::Never, &vec![first.into()]));
    assert!(failed.causes[0].text.ends_with("failed with status 3."), "{failed:?}");
}

#[test]
fn a_long_chain_is_followed_only_so_far() {
    let mut cluster = Cluster::new(NODE);
    let last = (0..600).fold(cluster.submit("-t 1"), |before, _| cluster.submit(&format!("-t 1 -d afterany:{before}")));
    let ask = || cluster.why(last).planned;
    let planned = std::thread::scope(|scope| {
        std::thread::Builder::new().stack_size(32 << 20).spawn_scoped(scope, ask).unwrap().join()
    });
    assert_eq!(planned.unwrap(), Some(START + minutes(600)));
}

#[test]
fn private_jobs_are_counted_and_not_named() {
    let mut cluster = Cluster::new(&format!("PrivateData=jobs\n{NODE}"));
    let theirs = cluster.try_submit(1002, submission("-c 8 -J secret")).unwrap().job;
    let ours = cluster.submit("");
    let answer = cluster.ask(1001, None, |explainer| explainer.explain(&ours.into()).unwrap().remove(0));
    assert_eq!(
        (&answer.causes[0].jobs, &answer.causes[0].rows[0].cells),
        (&vec![], &vec!["1 job of other users".to_string()])
    );
    assert!(cluster.ask(1001, None, |explainer| explainer.explain(&theirs.into())).is_err());
}

#[test]
fn waits_are_kept_by_reason_and_stored_with_the_job() {
    let mut cluster = Cluster::with_accounts(NODE);
    cluster.limit_qos("normal", "MaxJobsPerUser=1");
    let (own, _) = (cluster.submit("-t 20"), cluster.submit_as(1002, "-c 7 -t 50"));
    let job = cluster.submit("-H -c 4");
    cluster.wait(minutes(5));
    cluster.act(job, JobAction::Release);
    cluster.wait(minutes(60));
    let waited = cluster.job(job).waited.iter().map(|wait| (wait.reason, wait.seconds.0 / 60)).collect::<Vec<_>>();
    assert_eq!(waited, [(Reason::JobHeldUser, 5), (Reason::QosMaxJobsPerUserLimit, 15), (Reason::Resources, 30)]);
    assert_eq!(kinds(&cluster.why(own)), [CauseKind::TimeLimit]);
}

#[test]
fn a_task_far_down_an_array_has_its_own_start() {
    let mut cluster = Cluster::new(NODE);
    cluster.submit("-a 1-100 -c 4 -t 10");
    assert_eq!(
        ["1", "1_4", "1_77"].map(|task| cluster.why(task).planned),
        [10, 10, 380].map(|after| Some(START + minutes(after)))
    );
}

#[test]
fn all_of_a_users_jobs_are_grouped_by_cause() {
    let mut cluster = Cluster::new(NODE);
    let jobs = ["-c 4", "-c 4", "-H", "-c 2", "-c 3", "-c 4", "-H"].map(|options| cluster.submit(options));
    let answers = cluster.ask(1001, None, |explainer| explainer.explain_jobs_of(Uid(1001)));
    let groups = answers.iter().map(|answer| (answer.job.id, answer.alike.len())).collect::<Vec<_>>();
    assert_eq!(groups, [(jobs[3], 0), (jobs[4], 1), (jobs[2], 1), (jobs[0], 1)]);
}

#[test]
fn every_ending_has_its_kind() {
    use CauseKind::*;
    let mut cluster = Cluster::new(&format!(
        "{NODE}\nPartitionName=top Nodes=ALL PriorityTier=2\nPreemptType=partition_prio\nPreemptMode=CANCEL"
    ));
    let jobs = ["", "", "", "", "-t 1", "--no-requeue"].map(|options| cluster.submit(options));
    cluster.finish(jobs[0], 127);
    let not_started = ScriptEnd::bare(cluster.now, ScriptResult::NotStarted("cannot open out".into()));
    let killed =
        ScriptEnd { oom_kills: 1, ..ScriptEnd::bare(cluster.now, ScriptResult::Exited(sluice_model::Exit::Code(0))) };
    for (job, end) in [(jobs[1], not_started), (jobs[2], killed)] {
        cluster.core.run_ended("n1", cluster.job(job).run(), end, cluster.now);
    }
    cluster.act(jobs[3], JobAction::Cancel);
    cluster.wait(minutes(2));
    cluster.set_node("n1", NodeCommand::Down);
    cluster.set_node("n1", NodeCommand::Resume);
    let (victim, _) = (cluster.submit("-c 8"), cluster.submit("-p top"));
    cluster.wait(minutes(60));
    assert_eq!(
        jobs.map(|job| kinds(&cluster.why(job))[0]),
        [Exit, LaunchFailure, OutOfMemory, Cancelled, TimeLimit, NodeFailure]
    );
    assert_eq!(kinds(&cluster.why(victim)), [Preempted]);
    assert!(cluster.why(jobs[2]).causes[0].text.contains("100M of memory (by the cluster's DefMemPerCPU)"));
}

#[test]
fn when_answers_with_options_and_submits_nothing() {
    let mut cluster = Cluster::new(NODE);
    cluster.submit("-c 6 -t 30");
    let applicant = Applicant { caller: Arc::new(user(1002)), owner: Arc::new(user(1002)), favoured: false };
    let when = |options| {
        cluster
            .ask(1002, None, |explainer| explainer.foretell(&applicant, submission(options), &Stored::default()))
            .unwrap()
    };
    assert_eq!(when("-c 2").summary, "It would start now, on n1 in partition all.");
    let later = when("-c 4");
    assert_eq!(
        (later.planned, later.remedies[0].option.as_deref()),
        (Some(START + minutes(30)), Some("--cpus-per-task=2"))
    );
    assert_eq!(cluster.core.last_job_id(), JobId(1));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn every_waiting_job_has_a_cause_and_every_promise_of_now_is_kept(site in site(), events in events()) {
        let mut cluster = site.build();
        events.iter().for_each(|event| play(&mut cluster, event));
        for view in cluster.views().into_iter().filter(|view| view.state == JobState::Pending) {
            let answer = cluster.why(view.record.as_ref().unwrap().reference());
            prop_assert!(!answer.causes.is_empty(), "{:?}", answer);
            prop_assert_eq!(answer.outlook == Outlook::WillStart, answer.planned.is_some(), "{:?}", answer);
            prop_assert_eq!(Wait::total(&answer.waited), cluster.now.since(view.submitted));
            for remedy in answer.remedies.iter().filter(|remedy| remedy.start == Start::Now) {
                let (mut copy, uid) = (cluster.clone(), if remedy.by_administrator { 0 } else { view.uid.0 });
                copy.type_in(uid, &remedy.command);
                prop_assert!(copy.started(&answer.job) > cluster.started(&answer.job), "{:?} in {:?}", remedy, answer);
            }
        }
    }
}
