//! Limits of associations and QOS, and licences.

use sluice_model::*;

use crate::harness::{Cluster, START, minutes, submission};
use crate::policy::{key, limits};

const NODES: &str = "NodeName=n[1-4] CPUs=8 RealMemory=8000\nPartitionName=all Nodes=ALL Default=YES";
const GPUS: &str = "AccountingStorageTRES=gres/gpu,gres/gpu:h200,gres/gpu:l4
    NodeName=big CPUs=8 RealMemory=8000 Gres=gpu:h200:4\nNodeName=small CPUs=8 RealMemory=8000 Gres=gpu:l4:4
    PartitionName=all Nodes=ALL Default=YES";

fn breach(cluster: &Cluster, job: JobId) -> Breach {
    let is_limit = |blocker| if let Blocker::Limit(breach) = blocker { Some(*breach) } else { None };
    cluster.blockers(job).into_iter().find_map(is_limit).unwrap()
}

#[test]
fn a_group_limit_binds_all_below_it_and_carries_its_numbers() {
    let mut cluster = Cluster::with_accounts(NODES);
    cluster.limit_association("science", None, "GrpTRES=cpu:6");
    let (first, second) = (cluster.submit_as(1001, "-c 2 -t 10"), cluster.submit_as(1002, "-c 2 -t 30"));
    let third = cluster.submit_as(1003, "-c 5 -t 10");
    assert_eq!(cluster.place(third), "(AssocGrpCpuLimit)");
    let Breach { limit, used, requested, jobs, source, .. } = breach(&cluster, third);
    assert_eq!((limit, used, requested, jobs), (6, 4, 5, vec![first, second]));
    assert_eq!(source, LimitSource::Association(key("science", None)));
    assert_eq!(cluster.planned(third), Some(30));
}

#[test]
fn the_first_level_that_sets_a_limit_wins() {
    let mut cluster = Cluster::with_accounts(&format!("{NODES}\nPartitionName=tight Nodes=ALL QOS=part"));
    cluster.limit_qos("part", "MaxTRESPerJob=cpu:1");
    cluster.limit_qos("roomy", "MaxTRESPerJob=cpu:6");
    cluster.limit_association("science", None, "MaxTRESPerJob=cpu:2");
    cluster.limit_association("physics", Some(1002), "MaxTRESPerJob=cpu:4");
    let mut limit = |uid, options: &str| {
        let job = cluster.submit_as(uid, &format!("-c 8 {options}"));
        breach(&cluster, job).limit
    };
    assert_eq!(
        [limit(1001, ""), limit(1002, ""), limit(1002, "-q roomy"), limit(1002, "-q roomy -p tight")],
        [2, 4, 6, 1]
    );
}

#[test]
fn a_job_that_waits_for_a_limit_keeps_no_hardware() {
    let mut cluster = Cluster::with_accounts(NODES);
    cluster.limit_qos("normal", "MaxJobsPerUser=1");
    cluster.submit_as(1001, "-t 10");
    let wide = cluster.submit_as(1001, "-N 4 --exclusive -t 10");
    let long = cluster.submit_as(1002, "-c 8 -t 600");
    assert_eq!([cluster.place(wide), cluster.place(long)], ["(QOSMaxJobsPerUserLimit)", "n2"]);
}

#[test]
fn the_forecast_queues_jobs_behind_their_limit() {
    let mut cluster = Cluster::with_accounts(NODES);
    cluster.limit_qos("normal", "MaxTRESPerUser=cpu:4");
    let jobs = [(); 6].map(|()| cluster.submit("-c 2 -t 10"));
    assert_eq!(jobs.map(|job| cluster.planned(job)), [None, None, Some(10), Some(10), Some(20), Some(20)]);
    let never = cluster.submit("-c 5 -t 10");
    assert_eq!((cluster.planned(never), cluster.blockers(never)[0].outlook()), (None, Outlook::Never));
}

#[test]
fn a_limit_on_a_gpu_type_binds_on_what_is_allocated() {
    let mut cluster = Cluster::with_accounts(GPUS);
    cluster.limit_qos("normal", "MaxTRESPerUser=gres/gpu:h200:0");
    let (first, second) = (cluster.submit("--gpus 4 -t 10"), cluster.submit("--gpus 4 -t 10"));
    assert_eq!([cluster.place(first), cluster.place(second)], ["small", "(Resources)"]);
    assert!(breach(&cluster, second).avoidable);
    let Blocker::Resources(short) = cluster.blockers(second).remove(0) else { panic!("no shortage") };
    assert_eq!((&*short.resource.to_string(), short.requested, short.jobs), ("gres/gpu", 4, vec![first]));
    assert_eq!(cluster.planned(second), Some(10));
    let whole = cluster.submit("-w big --exclusive");
    assert_eq!(cluster.place(whole), "(QOSMaxGRESPerUser)");
}

#[test]
fn a_node_counts_once_and_is_used_again() {
    let mut cluster = Cluster::with_accounts(NODES);
    cluster.limit_qos("normal", "MaxTRESPerUser=node:1");
    cluster.submit_as(1002, "-c 6 -t 60");
    let jobs = ["-c 4 -t 10", "-c 2 -t 10", "-c 4 -t 10"].map(|options| cluster.submit(options));
    assert_eq!(jobs.map(|job| cluster.place(job)), ["n2", "n2", "(QOSMaxNodePerUserLimit)"]);
}

#[test]
fn a_range_of_nodes_shrinks_to_the_limit() {
    let mut cluster = Cluster::with_accounts(NODES);
    cluster.limit_qos("normal", "MaxTRESPerJob=cpu:20");
    let mut wide = submission("--exclusive");
    std::sync::Arc::make_mut(&mut wide.request.resources).nodes = Some(NodeRange { min: 1, max: 4 });
    let job = cluster.try_submit(1001, wide).unwrap().job;
    assert_eq!(cluster.place(job), "n[1-2]");
}

#[test]
fn minutes_still_to_run_let_a_job_in_as_they_pass() {
    let mut cluster = Cluster::with_accounts(NODES);
    cluster.limit_association("physics", None, "GrpTRESRunMins=cpu:150");
    let [_, second] = [(); 2].map(|()| cluster.submit("-t 100"));
    assert_eq!(cluster.place(second), "(AssocGrpCPURunMinutesLimit)");
    cluster.wait(minutes(60));
    assert_eq!(cluster.job(second).started, Some(START + minutes(50)));
}

#[test]
fn a_spent_budget_ends_a_job_unless_it_was_safe() {
    for (enforce, state) in [("limits", JobState::Timeout), ("safe", JobState::Pending)] {
        let mut cluster = Cluster::with_accounts(&format!(
            "AccountingStorageEnforce={enforce}\nPriorityDecayHalfLife=0\nPriorityUsageResetPeriod=NONE\n{NODES}"
        ));
        cluster.limit_association("physics", None, "GrpTRESMins=cpu:40");
        let job = cluster.submit("-c 4 -t 60");
        cluster.wait(minutes(11));
        assert_eq!(cluster.job(job).state, state);
    }
}

#[test]
fn submit_limits_count_tasks_and_name_their_numbers() {
    let mut cluster = Cluster::with_accounts(NODES);
    cluster.limit_association("physics", None, "MaxSubmitJobs=3");
    cluster.submit("-H -a 1-2");
    let refusal = cluster.try_submit(1001, submission("-a 1-2")).unwrap_err();
    let expected = "AssocMaxSubmitJobLimit: account physics lets each user have 3 jobs waiting or running (MaxSubmitJobs), \
                    with 2 jobs taken, and this is 2 jobs";
    assert_eq!((refusal.code, &*refusal.detail), (RefusalCode::AccountingPolicy, expected));
    cluster.submit_as(1002, "-a 1-3");
}

#[test]
fn no_second_partition_or_later_update_gets_round_a_limit() {
    let weights = "PriorityType=priority/multifactor\nPriorityWeightQOS=1000";
    let mut cluster = Cluster::with_accounts(&format!("{weights}\n{NODES}\nPartitionName=few Nodes=ALL QOS=part"));
    cluster.limit_qos("part", "MaxSubmitJobsPerUser=1");
    cluster.set_qos("high", |qos| qos.priority = 1);
    cluster
        .set_qos("strict", |qos| (qos.flags, qos.limits) = (vec![QosFlag::DenyOnLimit], limits("MaxTRESPerJob=cpu:1")));
    let job = cluster.submit("-p all,few -q high -c 2 --begin 60");
    assert_eq!(cluster.try_submit(1001, submission("-p all,few")).unwrap_err().code, RefusalCode::AccountingPolicy);
    let mut update = |change| {
        let filter = Box::new(JobFilter { jobs: vec![job.into()], ..JobFilter::default() });
        let changed =
            cluster.change(1001, Change::Jobs { filter, action: JobAction::Update { changes: vec![change] } });
        (changed.unwrap().failures.len(), cluster.view(job).priority)
    };
    let changes = [JobChange::Qos("strict".into()), JobChange::Priority(999), JobChange::Qos("normal".into())];
    assert_eq!(changes.map(&mut update), [(1, 1000), (0, 999), (0, 1)]);
}

#[test]
fn factors_and_percentages_scale_limits() {
    let mut cluster = Cluster::with_accounts(NODES);
    cluster.limit_association("physics", None, "GrpTRES=cpu:2");
    cluster.set_qos("double", |qos| qos.limit_factor = Some(Factor(2_000_000)));
    cluster.set_qos("eighth", |qos| (qos.flags, qos.limits) = (vec![QosFlag::Relative], limits("GrpTRES=cpu:20")));
    let jobs = ["-q double -c 8", "-q eighth -c 8"].map(|options| cluster.submit(options));
    assert_eq!(jobs.map(|job| breach(&cluster, job).limit), [4, 6]);
}

#[test]
fn a_job_without_a_time_limit_inherits_the_longest_that_it_may_have() {
    let mut cluster = Cluster::with_accounts(NODES);
    cluster.limit_association("science", None, "MaxWall=90");
    let job = cluster.submit("");
    assert_eq!(cluster.job(job).needs.time_limit, TimeLimit::Minutes(90));
    assert_eq!(
        cluster.job(job).request.origin(Setting::Time),
        Some(&Origin::Limit("MaxWall of account science".into()))
    );
}

#[test]
fn an_expired_membership_starts_and_takes_nothing() {
    let mut cluster = Cluster::with_accounts(NODES);
    cluster.set_association(key("physics", Some(1001)), |membership| membership.expires = Some(START + minutes(5)));
    let (running, waiting) = (cluster.submit("-N 4 --exclusive -t 10"), cluster.submit("-t 10"));
    assert_eq!(cluster.planned(waiting), None);
    cluster.wait(minutes(6));
    assert_eq!([cluster.place(running), cluster.place(waiting)], ["n[1-4]", "(InvalidAccount)"]);
    assert!(cluster.try_submit(1001, submission("")).unwrap_err().detail.contains("expired at"));
}

#[test]
fn only_so_many_jobs_gain_age_at_a_time() {
    let conf = "PriorityType=priority/multifactor\nPriorityWeightAge=1000\nPriorityMaxAge=1:00:00";
    let mut cluster = Cluster::with_accounts(&format!("{conf}\n{NODES}"));
    cluster.limit_qos("normal", "MaxJobsAccruePerUser=1");
    cluster.submit_as(1003, "-N 4 --exclusive -t 600");
    let (first, second) = (cluster.submit("-t 5"), cluster.submit("-t 5"));
    cluster.wait(minutes(30));
    assert_eq!([first, second].map(|job| cluster.view(job).priority), [500, 1]);
    cluster.act(first, JobAction::Cancel);
    cluster.wait(minutes(35));
    assert_eq!(cluster.view(second).priority, 500);
}

#[test]
fn licences_are_counted_across_the_cluster_and_over_time() {
    let mut cluster = Cluster::new(&format!("Licenses=matlab:3\n{NODES}"));
    let jobs = ["-L matlab:2 -t 10", "-L matlab:2 -t 10", "-L matlab -t 5"].map(|options| cluster.submit(options));
    assert_eq!(jobs.map(|job| cluster.place(job)), ["n1", "(Licenses)", "n1"]);
    assert_eq!(cluster.planned(jobs[1]), Some(10));
    assert_eq!(cluster.try_submit(1001, submission("-L matlab:4")).unwrap_err().code, RefusalCode::InvalidLicense);
}
