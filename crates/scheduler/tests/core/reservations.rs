//! Reservations that repeat, float, hold parts of nodes or replace their nodes.

use proptest::prelude::*;
use sluice_model::ReservationChange::{self, CoreCount, NodeCount, PurgeAfter, Tres};
use sluice_model::ReservationFlag::{self, Flex, Hourly, Magnetic, PurgeComp, Replace, TimeFloat};
use sluice_model::text::{gres, hostlist};
use sluice_model::{Change, Hold, JobId, JobState, ListEdit, NodeCommand, RefusalCode, TimeLimit};

use crate::harness::{Cluster, START, minutes, submission, user};
use crate::invariants;
use crate::properties::seeded;

const ONE: &str = "NodeName=n1 CPUs=8 RealMemory=8000 Gres=gpu:4\nPartitionName=all Nodes=ALL Default=YES";
const THREE: &str = "NodeName=n[1-3] CPUs=8 RealMemory=8000\nPartitionName=all Nodes=ALL Default=YES";

fn on(nodes: &str) -> ReservationChange {
    ReservationChange::Nodes { edit: ListEdit::Set, names: hostlist::expand(nodes).unwrap() }
}

/// `r`, for user 1002, in minutes from the start.
fn reserve(cluster: &mut Cluster, from: u64, length: u32, flags: &[ReservationFlag], more: &[ReservationChange]) {
    let changes = [
        ReservationChange::Start(START + minutes(from)),
        ReservationChange::Duration(TimeLimit::Minutes(length)),
        ReservationChange::Users { edit: ListEdit::Set, names: vec![user(1002).user] },
        ReservationChange::Flags { edit: ListEdit::Add, flags: flags.into() },
    ];
    cluster
        .change(0, Change::CreateReservation { name: Some("r".into()), changes: [&changes, more].concat() })
        .unwrap();
}

fn inside(cluster: &mut Cluster, options: &str) -> JobId {
    cluster.try_submit(1002, submission(&format!("--reservation r {options}"))).unwrap().job
}

fn reserved_nodes(cluster: &Cluster) -> String {
    hostlist::fold(cluster.core.known_reservations().flat_map(|reservation| reservation.nodes))
}

#[test]
fn others_fit_between_the_occurrences_or_not_at_all() {
    let mut cluster = Cluster::new(ONE);
    reserve(&mut cluster, 10, 20, &[Hourly], &[on("n1")]);
    let jobs = ["-c 8 -t 40", "-c 8 -t 40", "-t 41"].map(|options| cluster.submit(options));
    assert_eq!(jobs.map(|job| cluster.planned(job)), [Some(30), Some(90), None]);
    assert_eq!(cluster.reserve("n1", 610, 615).unwrap_err().code, RefusalCode::ReservationOverlap);
    cluster.reserve("n1", 630, 635).unwrap();
}

#[test]
fn a_job_that_misses_one_occurrence_gets_the_next() {
    let mut cluster = Cluster::new(ONE);
    reserve(&mut cluster, 0, 20, &[Hourly], &[on("n1")]);
    let [first, second] = [(); 2].map(|()| inside(&mut cluster, "-c 8 -t 30"));
    assert_eq!(cluster.planned(second), Some(60));
    cluster.wait(minutes(30));
    cluster.restart();
    cluster.wait(minutes(30));
    assert_eq!((cluster.job(first).state, cluster.job(first).ended), (JobState::Timeout, Some(START + minutes(20))));
    assert_eq!(cluster.job(second).started, Some(START + minutes(60)));
}

#[test]
fn a_floating_reservation_never_arrives() {
    let mut cluster = Cluster::new(ONE);
    reserve(&mut cluster, 30, 10, &[TimeFloat], &[on("n1")]);
    cluster.wait(minutes(100));
    let [short, long] = ["-t 30", "-t 31"].map(|options| cluster.submit(options));
    assert_eq!(
        (cluster.place(short), cluster.job(long).state, cluster.planned(long)),
        ("n1".into(), JobState::Pending, None)
    );
    assert_eq!(cluster.core.known_reservations().next().unwrap().start, START + minutes(130));
}

#[test]
fn reserved_cores_and_gpus_divide_a_node() {
    let mut cluster = Cluster::new(ONE);
    let gpus = Tres { cpus: 0, gres: gres::parse("gpu:1").unwrap(), per_node: false };
    reserve(&mut cluster, 0, 60, &[], &[CoreCount(3), gpus]);
    let theirs = ["-c 2 --gres gpu:1 -t 10", "-c 2 -t 10", "--gres gpu:1 -t 5"].map(|it| inside(&mut cluster, it));
    let others =
        ["-c 4 --gres gpu:3 -t 30", "--gres gpu:1 -t 5", "-c 1 -t 20", "-c 6 -t 5"].map(|it| cluster.submit(it));
    let runs = |job: JobId| cluster.job(job).state == JobState::Running;
    assert_eq!((theirs.map(runs), others.map(runs)), ([true, false, false], [true, false, true, false]));
    assert_eq!(cluster.planned(others[3]), Some(60));
    assert!([theirs[1], others[1], others[3]].iter().all(|&job| !cluster.blockers(job).is_empty()));
}

#[test]
fn nodes_are_replaced_when_they_fail_but_not_when_the_controller_restarts() {
    let mut cluster = Cluster::new(THREE);
    reserve(&mut cluster, 0, 60, &[], &[NodeCount(1)]);
    cluster.silent.push("n1".into());
    cluster.restart();
    assert_eq!(reserved_nodes(&cluster), "n1");
    cluster.submit("-w n2 -t 30");
    cluster.set_node("n1", NodeCommand::Drain);
    assert_eq!(reserved_nodes(&cluster), "n3");
}

#[test]
fn replace_keeps_idle_nodes_in_stock() {
    let mut cluster = Cluster::new(THREE);
    reserve(&mut cluster, 0, 60, &[Replace], &[NodeCount(1)]);
    let jobs = [(); 2].map(|()| inside(&mut cluster, "-t 10"));
    assert_eq!(
        (jobs.map(|job| cluster.place(job)), reserved_nodes(&cluster)),
        (["n1".into(), "n2".into()], "n3".into())
    );
}

#[test]
fn an_unused_reservation_is_purged() {
    let mut cluster = Cluster::new(ONE);
    reserve(&mut cluster, 0, 600, &[PurgeComp], &[on("n1"), PurgeAfter(TimeLimit::Minutes(10))]);
    cluster.wait(minutes(9));
    inside(&mut cluster, "-t 21");
    let other = cluster.submit("-t 5");
    cluster.wait(minutes(60));
    assert_eq!(cluster.job(other).started, Some(START + minutes(40)));
}

#[test]
fn a_flexible_job_starts_early_and_outlasts_its_reservation() {
    let mut cluster = Cluster::new(THREE);
    reserve(&mut cluster, 10, 10, &[Flex], &[on("n3")]);
    let jobs = [(); 2].map(|()| inside(&mut cluster, "-c 8 -t 60"));
    cluster.wait(minutes(30));
    assert_eq!(jobs.map(|job| cluster.place(job)), ["n3", "n1"]);
}

#[test]
fn a_magnet_draws_only_its_users_and_only_what_fits() {
    let mut cluster = Cluster::new(THREE);
    reserve(&mut cluster, 0, 60, &[Magnetic], &[on("n3")]);
    let stranger = cluster.submit("-t 10");
    let array = cluster.try_submit(1002, submission("-a 1-2 -c 8 -t 10")).unwrap().job;
    assert_eq!(cluster.place(stranger), "n1");
    assert_eq!([1, 2].map(|task| cluster.task(array, task).request.reservation.as_deref()), [Some("r"), None]);
}

#[test]
fn an_overrun_is_granted_to_running_jobs_and_waiting_ones_are_held() {
    let mut cluster = Cluster::new(&format!("ResvOverRun=5\n{ONE}"));
    reserve(&mut cluster, 0, 20, &[], &[on("n1")]);
    let [running, waiting] = [(); 2].map(|()| inside(&mut cluster, "-c 8 -t 60"));
    cluster.wait(minutes(60));
    assert_eq!(cluster.job(running).ended, Some(START + minutes(25)));
    assert_eq!(cluster.job(waiting).hold, Some(Hold::ReservationGone));
}

#[test]
fn reserved_licences_are_for_the_reservations_jobs() {
    let mut cluster = Cluster::new(&format!("Licenses=tool:4\n{ONE}"));
    reserve(&mut cluster, 0, 60, &[ReservationFlag::AnyNodes], &[ReservationChange::Licenses("tool:3".into())]);
    let mut submit = |uid, options: &str, seats: u64| {
        let mut asked = submission(options);
        let licenses = vec![sluice_model::License { name: "tool".into(), count: seats }];
        std::sync::Arc::make_mut(&mut asked.request.resources).licenses = licenses;
        cluster.try_submit(uid, asked).unwrap().job
    };
    let jobs = [submit(1001, "-t 10", 2), submit(1002, "--reservation r -t 10", 3), submit(1001, "-t 10", 1)];
    assert_eq!(jobs.map(|job| cluster.place(job)), ["(Licenses)", "n1", "n1"]);
    assert_eq!(cluster.planned(jobs[0]), Some(60));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn reserved_cores_are_a_bound_for_both_sides(
        (cores, from, length) in (1..=8u32, 0..30u64, 5..50u32),
        hourly: bool,
        jobs in prop::collection::vec((any::<bool>(), 1..=8u32, 1..40u32, 0..8u64), 1..20),
    ) {
        let mut cluster = Cluster::new(ONE);
        reserve(&mut cluster, from, length, if hourly { &[Hourly] } else { &[] }, &[CoreCount(cores)]);
        for (is_member, cpus, limit, pause) in jobs {
            let (uid, option) = if is_member { (1002, "--reservation r") } else { (1001, "") };
            // It is refused once the reservation is over.
            let _ = cluster.try_submit(uid, submission(&format!("-c {cpus} -t {limit} {option}")));
            for _ in 0..pause {
                cluster.wait(minutes(1));
                let held = |uid: u32| -> u32 {
                    let jobs = cluster.records.values().filter(|job| job.state == JobState::Running);
                    jobs.filter(|job| job.owner.uid.0 == uid).map(|job| job.needs.tres.cpus).sum()
                };
                let since = (cluster.now.since(START).0 / 60).checked_sub(from);
                let is_active = since.is_some_and(|since| (if hourly { since % 60 } else { since }) < length.into());
                let reserved = if is_active { cores } else { 0 };
                prop_assert!(held(1002) <= reserved && held(1001) <= 8 - reserved);
            }
            invariants::nothing_is_allocated_twice(&cluster);
            invariants::every_waiting_job_has_a_cause(&cluster);
            invariants::a_full_pass_starts_nothing_more(&cluster);
        }
    }
}
