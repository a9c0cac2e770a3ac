//! The order that the factors of priority give.

use sluice_model::*;

use crate::harness::*;
use crate::usage::{campus, run_for};

const FAIR: &str = "PriorityWeightFairshare=1000\nPriorityCalcPeriod=1";

fn submit_as(cluster: &mut Cluster, uid: u32, options: &str) -> JobId {
    cluster.try_submit(uid, submission(options)).unwrap().job
}

#[test]
fn a_sibling_accounts_use_counts_against_a_user() {
    let mut cluster = campus(FAIR);
    let hog = submit_as(&mut cluster, 1001, "-c 16");
    let jobs = [1001, 1002, 1003].map(|uid| submit_as(&mut cluster, uid, "-c 16"));
    assert_eq!(jobs.map(|job| cluster.view(job).priority), [1000; 3]);
    cluster.wait(minutes(1));
    assert_eq!(jobs.map(|job| cluster.view(job).priority), [250, 500, 1000]);

    let deciding = |one, other| {
        let levels = cluster.core.deciding_level([(cluster.job(one), "p"), (cluster.job(other), "p")]);
        levels.map(|levels| levels.map(|level| level.key.account).join(" "))
    };
    assert_eq!(deciding(jobs[0], jobs[1]).unwrap(), "physics biology");
    assert_eq!(deciding(jobs[1], jobs[2]).unwrap(), "science arts");
    assert_eq!(deciding(jobs[0], hog), None);

    cluster.finish(hog, 0);
    assert_eq!(jobs.map(|job| cluster.place(job)), ["(Priority)", "(Resources)", "n"]);
}

#[test]
fn age_grows_at_each_calculation_up_to_its_limit_and_not_under_a_hold() {
    for (flags, after_hold) in [("FAIR_TREE", 1), ("ACCRUE_ALWAYS", 500)] {
        let mut cluster = campus(&format!("PriorityWeightAge=1000\nPriorityMaxAge=10\nPriorityFlags={flags}"));
        cluster.submit("-c 16");
        let [waiting, held] = ["-c 1", "-H"].map(|options| cluster.submit(options));
        cluster.wait(minutes(6));
        cluster.act(held, JobAction::Release);
        assert_eq!([waiting, held].map(|job| cluster.view(job).priority), [500, after_hold]);
        cluster.wait(minutes(60));
        assert_eq!(cluster.view(waiting).priority, 1000);
        cluster.act(waiting, JobAction::Update { changes: vec![JobChange::ResetAccrual, JobChange::SiteFactor(7)] });
        assert_eq!(cluster.view(waiting).priority, 7, "{flags}");
    }
}

#[test]
fn flags_say_whose_priority_follows_fair_share_down() {
    for (flags, expected) in
        [("FAIR_TREE", [1000, 250, 250]), ("CALCULATE_RUNNING", [250, 250, 250]), ("INCR_ONLY", [1000, 1000, 250])]
    {
        let mut cluster = campus(&format!("{FAIR}\nPriorityFlags={flags}"));
        let [running, early] = ["-c 16"; 2].map(|options| cluster.submit(options));
        cluster.wait(minutes(3));
        let late = cluster.submit("-c 16");
        assert_eq!([running, early, late].map(|job| cluster.view(job).priority), expected, "{flags}");
        assert_eq!(cluster.core.priority_factors(cluster.job(early), "p").priority, expected[1]);
    }
}

#[test]
fn top_takes_its_points_from_the_same_users_jobs() {
    for conf in [FAIR, "PriorityType=priority/basic"] {
        let mut cluster = campus(conf);
        let blocker = cluster.submit("-c 16");
        let jobs = ["-c 16", "-c 16 --nice 10", "-c 16 --nice 5000"].map(|options| cluster.submit(options));
        let best = cluster.view(jobs[0]).priority;
        cluster.act(jobs[2], JobAction::Top);
        assert_eq!(cluster.view(jobs[2]).priority, best);
        assert_eq!(jobs.iter().map(|&job| cluster.job(job).request.nice).sum::<i32>(), 5010);
        cluster.finish(blocker, 0);
        assert_eq!(cluster.place(jobs[2]), "n");
    }
}

#[test]
fn private_usage_is_shown_to_its_owner() {
    let mut cluster = campus("PrivateData=usage");
    run_for(&mut cluster, 1001, "-c 1", Seconds(10));
    let seen = |uid| cluster.core.share_views(&user(uid)).into_iter().map(|view| view.key.account).collect::<Vec<_>>();
    assert_eq!(seen(1002), ["biology"]);
    assert_eq!(seen(0).len(), 9);
}
