//! Random clusters under random work.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};
use sluice_model::{JobAction, JobId, JobState, NodeCommand, Seconds};

use crate::harness::{Cluster, minutes, submission};
use crate::invariants;

#[derive(Clone, Debug)]
pub enum Event {
    Submit(u32, String),
    SubmitAfter(&'static str, Index, String),
    Finish(Index, u32),
    Act(Index, JobAction),
    Node(Index, NodeCommand),
    Reserve(Index, u64, u64),
    Wait(u64),
    Restart,
}

pub fn configuration() -> impl Strategy<Value = String> {
    let node = (1..3u32, 1..5u32, 1..3u32, select(&["", "Gres=gpu:big:2", "Gres=gpu:big:1,gpu:small:2"][..]));
    let selection = select(&["CR_CPU_Memory", "CR_Core_Memory", "CR_Core", "CR_Socket_Memory", "CR_Core,CR_LLN"][..]);
    let scheduler = select(&["backfill", "backfill", "builtin"][..]);
    (prop::collection::vec(node, 2..5), selection, scheduler, 1..4).prop_map(|(nodes, selection, scheduler, depth)| {
        let nodes = nodes.iter().enumerate().map(|(number, (sockets, cores, threads, gres))| {
            format!("NodeName=n{number} Sockets={sockets} CoresPerSocket={cores} ThreadsPerCore={threads} RealMemory=4000 {gres}\n")
        });
        format!(
            "SelectTypeParameters={selection}\nSchedulerType=sched/{scheduler}\nSchedulerParameters=plan_depth={depth}
             SlurmdTimeout=0\n{}PartitionName=all Nodes=ALL Default=YES\nPartitionName=top Nodes=n[0-1] PriorityTier=2",
            nodes.collect::<String>()
        )
    })
}

fn options() -> impl Strategy<Value = String> {
    let choices: [&'static [&str]; 7] = [
        &["", "-c 2", "-c 3", "-n 5", "-N 2", "-N 2 -n 4", "-n 2 -c 2"],
        &["", "", "--mem 1500", "--mem 3000"],
        &["", "", "", "--gres gpu:1", "--gres gpu:small:1", "--gpus 3"],
        &["", "", "", "", "--exclusive", "--exclusive=user", "-w n1"],
        &["", "", "-p top", "-p all,top"],
        &["", "", "", "-a 1-4", "-a 1-5%2", "--begin 20", "-H"],
        &["-t 5", "-t 20", "-t 60", "-t 60 --time-min 5"],
    ];
    choices.map(select).prop_map(|words| words.join(" "))
}

pub fn event() -> impl Strategy<Value = Event> {
    let requeue = JobAction::Requeue { hold: false, special_exit: false, only_incomplete: false };
    let actions = vec![JobAction::Cancel, JobAction::Release, JobAction::Hold { owner_may_release: true }, requeue];
    let states = vec![NodeCommand::Drain, NodeCommand::Down, NodeCommand::Resume, NodeCommand::Resume];
    let kinds = select(&["afterany", "after", "afterok", "aftercorr"][..]);
    prop_oneof![
        10 => (1001..1003u32, options()).prop_map(|(user, options)| Event::Submit(user, options)),
        2 => (kinds, any::<Index>(), options()).prop_map(|(kind, job, options)| Event::SubmitAfter(kind, job, options)),
        4 => (any::<Index>(), 0..2u32).prop_map(|(job, status)| Event::Finish(job, status)),
        3 => (any::<Index>(), select(actions)).prop_map(|(job, action)| Event::Act(job, action)),
        1 => (any::<Index>(), select(states)).prop_map(|(node, state)| Event::Node(node, state)),
        1 => (any::<Index>(), 0..90u64, 1..60u64).prop_map(|(node, from, length)| Event::Reserve(node, from, length)),
        2 => (1..900u64).prop_map(Event::Wait),
        1 => Just(Event::Restart),
    ]
}

fn pick<T: Clone>(index: &Index, items: &[T]) -> Option<T> {
    (!items.is_empty()).then(|| index.get(items).clone())
}

pub fn play(cluster: &mut Cluster, event: &Event) {
    let live: Vec<JobId> = cluster.views().iter().map(|view| view.id).collect();
    let running: Vec<JobId> = cluster.runs.iter().map(|(run, _)| run.job).collect();
    let nodes: Vec<String> = cluster.core.config().nodes.iter().map(|node| node.name.clone()).collect();
    match event {
        Event::Submit(user, options) => drop(cluster.try_submit(*user, submission(options))),
        Event::SubmitAfter(kind, job, options) => {
            let after = pick(job, &live).map(|job| submission(&format!("-d {kind}:{job} {options}")));
            after.map(|after| cluster.try_submit(1001, after));
        }
        Event::Finish(job, status) => pick(job, &running).into_iter().for_each(|job| cluster.finish(job, *status)),
        Event::Act(job, action) => drop(pick(job, &live).map(|job| cluster.act(job, action.clone()))),
        Event::Node(node, state) => cluster.set_node(&nodes[node.index(nodes.len())], *state),
        Event::Reserve(node, from, length) => {
            drop(cluster.reserve(&nodes[node.index(nodes.len())], *from, from + length))
        }
        Event::Wait(seconds) => cluster.wait(Seconds(*seconds)),
        Event::Restart => cluster.restart(),
    }
}

pub fn seeded() -> Config {
    let cases = std::env::var("PROPTEST_CASES").map_or(40, |cases| cases.parse().unwrap());
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_invariants_hold_after_every_event(conf in configuration(), events in prop::collection::vec(event(), 1..40)) {
        let mut cluster = Cluster::new(&conf);
        for event in &events {
            play(&mut cluster, event);
            invariants::nothing_is_allocated_twice(&cluster);
            invariants::jobs_get_what_they_asked_for(&cluster);
            invariants::throttles_hold(&cluster);
            invariants::no_attempt_is_launched_twice(&cluster);
            invariants::every_waiting_job_has_a_cause(&cluster);
            invariants::a_full_pass_starts_nothing_more(&cluster);
            invariants::the_census_is_that_of_squeue(&cluster);
            invariants::the_forecast_fits(&cluster);
        }
    }

    #[test]
    fn every_job_that_waiting_helps_runs_in_the_end(conf in configuration(), events in prop::collection::vec(event(), 1..40)) {
        let mut cluster = Cluster::new(&conf);
        events.iter().for_each(|event| play(&mut cluster, event));
        cluster.wait(minutes(60 * 24 * 30));
        for view in cluster.views() {
            prop_assert_eq!(view.state, JobState::Pending);
            let blockers = cluster.blockers(view.id);
            let is_stuck = |blocker: &sluice_model::Blocker| {
                blocker.outlook() != sluice_model::Outlook::WillStart || matches!(blocker, sluice_model::Blocker::Dependency(_))
            };
            prop_assert!(blockers.iter().any(is_stuck), "job {} still waits for {:?}", view.id, blockers);
        }
    }

    #[test]
    fn the_first_job_starts_when_it_was_promised(conf in configuration(), jobs in prop::collection::vec(options(), 2..25)) {
        let mut cluster = Cluster::new(&conf);
        let plain = |options: &&String| ["-p", "-a", "--begin", "-H"].iter().all(|word| !options.contains(word));
        let mut promised = None;
        for options in jobs.iter().filter(plain) {
            let _ = cluster.try_submit(1001, submission(options));
            let first = cluster.views().into_iter().find(|view| view.state == JobState::Pending);
            promised = promised.or(first.map(|view| (view.id, view.start.unwrap())));
        }
        cluster.wait(minutes(60 * 24));
        if let Some((job, start)) = promised {
            prop_assert!(cluster.job(job).started.unwrap() <= start);
        }
    }

    #[test]
    fn a_job_that_passes_others_moves_no_booking(conf in configuration(), jobs in prop::collection::vec(options(), 2..25)) {
        let mut cluster = Cluster::new(&conf);
        let depth = cluster.core.config().scheduling.plan_depth as usize;
        let depth = if cluster.core.config().scheduling.backfill { depth } else { 1 };
        let plain = |options: &&String| ["-p", "-a", "--begin", "-H"].iter().all(|word| !options.contains(word));
        for options in jobs.iter().filter(plain) {
            let waiting = cluster.views().into_iter().filter(|view| view.state == JobState::Pending);
            let booked: Vec<_> = waiting.take(depth).map(|view| (view.id, view.start)).collect();
            let _ = cluster.try_submit(1001, submission(options));
            for (job, start) in booked {
                prop_assert!(cluster.view(job).start <= start, "job {} was put off", job);
            }
        }
    }
}
