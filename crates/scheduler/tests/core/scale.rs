//! Clusters and queues large enough for the shortcuts that they take.

use fastrand::Rng;
use itertools::Itertools;
use sluice_model::text::hostlist;
use sluice_model::*;
use sluice_scheduler::{Effect, Forecast};
use std::collections::BTreeMap;

use crate::harness::{Cluster, START, minutes, user};
use crate::invariants;

const NODES: &str = "SlurmdTimeout=0\nAccountingStorageTRES=gres/gpu\nSchedulerParameters=plan_depth=4
    NodeName=a[1-100] CPUs=16 RealMemory=16000 Gres=gpu:a100:4
    NodeName=h[1-50] CPUs=32 RealMemory=32000 Gres=gpu:h100:4 Features=new
    PartitionName=all Nodes=ALL Default=YES";

fn any_job(random: &mut Rng) -> String {
    let shapes = [
        "--gres gpu:1 -c 4",
        "--gres gpu:1 -c 2 --mem 6000",
        "--gres gpu:2 -c 4",
        "--gres gpu:h100:2",
        "--gpus 4",
        "--gres gpu:4 -N 3",
        "--gres gpu:2 -C new",
        "--gpus 6 -n 6",
    ];
    format!("{} -t {}", random.choice(shapes).unwrap(), random.choice([20, 60, 240]).unwrap())
}

fn starts_in(cluster: &Cluster, forecast: &Forecast) -> BTreeMap<JobId, Option<Timestamp>> {
    let (caller, filter) = (user(0), JobFilter::default());
    cluster.core.job_views(&caller, &filter, false, forecast).unwrap().map(|view| (view.id, view.start)).collect()
}

/// The most at any one time. Each is a start, an end and an amount.
fn peak(stays: impl Iterator<Item = (Timestamp, Timestamp, u64)>) -> i64 {
    let changes = stays.flat_map(|(start, end, amount)| [(start, amount as i64), (end, -(amount as i64))]).sorted();
    changes.fold((0, 0), |(level, most), (_, change)| (level + change, most.max(level + change))).1
}

#[test]
fn among_many_nodes_no_job_that_could_start_is_left_waiting() {
    let (mut cluster, mut random) = (Cluster::new(NODES), Rng::with_seed(1));
    (0..300).for_each(|_| _ = cluster.submit(&any_job(&mut random)));
    for _ in 0..15 {
        cluster.wait(minutes(1));
        cluster.finish(random.choice(&cluster.runs).unwrap().0.job, 0);
        invariants::nothing_is_allocated_twice(&cluster);
        invariants::jobs_get_what_they_asked_for(&cluster);
        invariants::a_full_pass_starts_nothing_more(&cluster);
    }
    // The judge looks at every node, and uses no index.
    invariants::every_waiting_job_has_a_cause(&cluster);
}

#[test]
fn a_booking_finds_the_node_that_is_free_first() {
    let mut cluster = Cluster::new(NODES);
    for (place, node) in hostlist::expand("a[1-100],h[1-50]").unwrap().iter().enumerate() {
        cluster.submit(&format!("-w {node} --exclusive -t {}", 10 + (place * 37 + 11) % 150));
    }
    let jobs = ["--exclusive -t 600", "--exclusive -N 20 -t 600", "-w a1 -t 5"].map(|job| cluster.submit(job));
    assert_eq!(jobs.map(|job| cluster.planned(job)), [Some(10), Some(30), Some(21)]);
}

#[test]
fn like_jobs_are_booked_as_if_each_were_searched_for_afresh() {
    let plan = |options: &dyn Fn(usize) -> String| {
        let (mut cluster, mut random) = (Cluster::new(&NODES.replace("depth=4", "depth=40")), Rng::with_seed(3));
        (0..150).for_each(|_| _ = cluster.submit(&format!("--exclusive -t {}", random.u32(10..200))));
        let jobs = (0..40).map(|number| cluster.submit_as(1001, &options(number))).collect_vec();
        cluster.restart();
        let forecast = cluster.core.forecast();
        jobs.into_iter().map(|job| forecast.start(job).unwrap()).collect_vec()
    };
    let one_class = plan(&|_| "--exclusive -N 7 -t 30 --mem 100".into());
    assert_eq!(one_class, plan(&|number| format!("--exclusive -N 7 -t 30 --mem {}", 100 + number)));
    assert!(one_class.is_sorted() && one_class[0] < one_class[39]);
}

#[test]
fn a_job_finds_its_nodes_behind_many_that_have_too_little() {
    let mut cluster =
        Cluster::new("NodeName=n[1-100] CPUs=16 RealMemory=16000\nPartitionName=all Nodes=ALL Default=YES");
    (1..=100).for_each(|node| _ = cluster.submit(&format!("-w n{node} -c {}", if node < 99 { 15 } else { 1 })));
    let job = cluster.submit("-N 2 -n 30");
    assert_eq!(cluster.place(job), "n[99-100]");
}

#[test]
fn a_start_is_handed_over_before_the_plan_is_laid_anew() {
    let mut cluster = Cluster::new(&ONE.replace("CPUs=1", "CPUs=3"));
    let [_, short, _, filler] = ["-t 60", "-c 2 -t 10", "-c 3 -t 10", "-t 20"].map(|job| cluster.submit(job));
    cluster.wait(minutes(1));
    let (now, run) = (cluster.now, cluster.job(short).run());
    cluster.core.run_ended("n", run, ScriptEnd::bare(now, ScriptResult::Exited(Exit::Code(0))), now);
    let effects = cluster.core.settle_promptly(now);
    assert!(effects.iter().any(|effect| matches!(effect, Effect::Launch(job) if job.id == filler)));
    assert_eq!(cluster.core.next_wake(), Some(now));
    assert_eq!(cluster.core.settle_promptly(now), []);
    assert!(cluster.core.next_wake() > Some(now));
}

#[test]
fn a_deep_forecast_could_be_kept_and_wastes_little() {
    let (mut cluster, mut random) = (Cluster::with_accounts(NODES), Rng::with_seed(2));
    cluster.limit_association("physics", Some(1002), "GrpTRES=gres/gpu:20");
    let owner = |number: usize| if number.is_multiple_of(50) { 1002 } else { 1001 };
    let jobs = (0..5000).map(|number| cluster.submit_as(owner(number), &any_job(&mut random))).collect_vec();
    let after = cluster.submit(&format!("-d afterany:{} --gres gpu:1 -t 5", jobs[4900]));
    let views: BTreeMap<_, _> = cluster.views().into_iter().map(|view| (view.id, view)).collect();
    assert!(views[&after].start.is_none() && cluster.core.forecast().start(after) >= views[&jobs[4900]].end);

    let (mut on_nodes, mut limited, mut work) = (BTreeMap::<_, Vec<_>>::new(), Vec::new(), 0);
    for view in jobs.iter().map(|job| &views[job]) {
        let (start, end, job) = (view.start.unwrap(), view.end.unwrap(), view.record.as_ref().unwrap());
        let nodes = hostlist::expand(&format!("{}{}", view.node_list, view.planned_nodes)).unwrap();
        let gpus = job.needs.tres.gres[0].count;
        work += gpus * end.since(start).0;
        limited.extend((view.uid == Uid(1002)).then_some((start, end, gpus)));
        // A total may be dealt unevenly, but each node has some of it.
        let each = job.request.resources.gres_per_node.first().map_or(1, |gres| gres.count);
        let each = if nodes.len() == 1 { gpus } else { each };
        assert!(job.request.resources.constraint.is_none() || nodes.iter().all(|node| node.starts_with('h')));
        nodes.into_iter().for_each(|node| on_nodes.entry(node).or_default().push((start, end, each)));
    }
    assert_eq!(on_nodes.into_values().map(|stays| peak(stays.into_iter())).max(), Some(4));
    assert_eq!(peak(limited.into_iter()), 20);
    let last = views.values().filter(|view| view.uid == Uid(1001)).filter_map(|view| view.start).max().unwrap();
    let share_used = work as f64 / (600 * last.since(START).0) as f64;
    assert!(share_used > 0.8, "{share_used}");
}

const ONE: &str =
    "SchedulerParameters=plan_depth=1\nNodeName=n CPUs=1 RealMemory=1000\nPartitionName=all Nodes=n Default=YES";

#[test]
fn a_job_that_came_after_the_forecast_starts_with_those_ahead_of_it() {
    let mut cluster = Cluster::new(ONE);
    let last = (0..20).map(|_| cluster.submit("-t 10")).last().unwrap();
    let forecast = cluster.core.forecast();
    let (alike, other, held) = (cluster.submit("-t 10"), cluster.submit("-t 20"), cluster.submit("-H"));
    let starts = starts_in(&cluster, &forecast);
    assert_eq!([starts[&last], starts[&alike], starts[&held]], [Some(START + minutes(190)), starts[&last], None]);
    assert!((START + minutes(160)..=START + minutes(190)).contains(&starts[&other].unwrap()));
    assert_eq!(starts_in(&cluster, &Forecast::default())[&other], Some(START + minutes(10)));
}

#[test]
fn a_job_behind_thousands_is_explained_from_the_last_forecast() {
    let mut cluster = Cluster::new(&format!("MaxArraySize=10001\n{ONE}"));
    cluster.submit("-a 1-6000 -t 1");
    let forecast = &cluster.core.forecast();
    let job = cluster.submit("-t 5");
    let answer = cluster.ask(0, None, |explainer| {
        sluice_scheduler::Explainer { forecast, ..explainer }.explain(&job.into()).unwrap().remove(0)
    });
    assert!((START + minutes(5990)..=START + minutes(6000)).contains(&answer.planned.unwrap()), "{answer:?}");
}

#[test]
fn a_class_keeps_one_missing_node_and_the_queue_shows_all() {
    let mut cluster = Cluster::new(NODES);
    ["a1", "a2", "a3"].into_iter().for_each(|node| cluster.set_node(node, NodeCommand::Down));
    let job = cluster.submit("-w a[1-4]");
    assert_eq!((cluster.view(job).reason, cluster.view(job).node_list.as_str()), (Reason::ReqNodeNotAvail, "a[1-3]"));
}

#[test]
fn a_new_limit_counts_the_jobs_that_are_there() {
    let mut cluster = Cluster::with_accounts(ONE);
    (0..3).for_each(|_| _ = cluster.submit_as(1001, "-t 10"));
    cluster.limit_qos("normal", "MaxSubmitJobsPerUser=3");
    assert!(cluster.try_submit(1001, crate::harness::submission("-t 10")).is_err());
    cluster.limit_qos("normal", "MaxSubmitJobsPerUser=4");
    let answers = [(); 2].map(|()| cluster.try_submit(1001, crate::harness::submission("-t 10")).is_ok());
    assert_eq!(answers, [true, false]);
}
