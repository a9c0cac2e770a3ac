use sluice_model::*;
use sluice_scheduler::LEASE;

use crate::harness::{Cluster, minutes, submission};

const TWO: &str = "NodeName=n[1-2] CPUs=8 RealMemory=8000 Gres=gpu:4
    PartitionName=main Nodes=ALL Default=YES DefaultTime=60";

fn request(job: JobId, options: &str) -> StepRequest {
    let resources = (*submission(options).request.resources).clone();
    StepRequest { job, exact: resources.cpus_per_task.is_some(), resources, ..StepRequest::default() }
}

fn create(cluster: &mut Cluster, mut request: StepRequest) -> Result<StepRef, RefusalCode> {
    request.key = SubmitKey(cluster.steps.len() as u64);
    let changed = cluster.change(1001, Change::CreateStep(Box::new(request))).map_err(|refusal| refusal.code)?;
    Ok(changed.step.unwrap())
}

fn end(cluster: &mut Cluster, step: StepRef, node: &str, status: u32) {
    let end = ScriptEnd::bare(cluster.now, ScriptResult::Exited(Exit::Code(status)));
    cluster.core.step_ended(node, step, end, cluster.now);
    cluster.settle();
}

#[test]
fn ranks_follow_the_distribution() {
    let cases = [
        (None, [vec![0, 1, 2], vec![3, 4]]),
        (Some(Distribution::Cyclic), [vec![0, 2, 4], vec![1, 3]]),
        (Some(Distribution::Plane(2)), [vec![0, 1, 4], vec![2, 3]]),
    ];
    for (distribution, ranks) in cases {
        let mut cluster = Cluster::new(TWO);
        let mut wanted = request(cluster.submit("-N 2 --exclusive"), "-n 5");
        wanted.resources.distribution = distribution;
        let step = create(&mut cluster, wanted).unwrap();
        assert_eq!(cluster.steps[&step].nodes.iter().map(|node| node.ranks.clone()).collect::<Vec<_>>(), ranks);
    }
}

#[test]
fn steps_divide_their_job_and_wait_for_each_other() {
    let mut cluster = Cluster::new(TWO);
    let job = cluster.submit("-n 3 --gres gpu:3");
    let first = create(&mut cluster, request(job, "-n 1 -c 1 --gres gpu:1")).unwrap();
    let second = create(&mut cluster, request(job, "-n 1 -c 1 --gres gpu:2")).unwrap();
    let share = &cluster.steps[&second].nodes[0].share;
    assert_eq!((&share.cpu_ids, &share.gres[0].indices), (&vec![1], &vec![1, 2]));
    let third = request(job, "-n 1 -c 1 --gres gpu:1");
    assert_eq!(create(&mut cluster, third.clone()), Err(RefusalCode::NodesBusy));
    assert!(create(&mut cluster, StepRequest { overlap: true, ..third.clone() }).is_ok());
    end(&mut cluster, first, "n1", 5);
    assert!(create(&mut cluster, third).is_ok());
    assert_eq!((cluster.steps[&first].state, cluster.job(job).derived_exit), (JobState::Failed, Some(Exit::Code(5))));
}

#[test]
fn a_step_keeps_its_end_when_its_job_is_given_back_before_the_last_node_has_reported() {
    let mut cluster = Cluster::new(TWO);
    let mut wanted = submission("-N 2");
    wanted.request.kind = JobKind::Attended;
    let job = cluster.try_submit(1001, wanted).unwrap().job;
    let step = create(&mut cluster, request(job, "-N 2")).unwrap();
    end(&mut cluster, step, "n1", 0);
    cluster.silent.push("n2".into());
    cluster.change(1001, Change::Finish { job, exit: Exit::Code(3), out_of_memory: false }).unwrap();
    assert_eq!((cluster.core.has_steps(job), cluster.core.nodes_left_in(step)), (true, 1));
    end(&mut cluster, step, "n2", 3);
    assert_eq!((cluster.core.has_steps(job), cluster.core.nodes_left_in(step)), (false, 0));
    assert_eq!((cluster.steps[&step].state, cluster.job(job).derived_exit), (JobState::Failed, Some(Exit::Code(3))));
}

#[test]
fn a_step_cannot_exceed_its_job_or_be_in_anothers() {
    let mut cluster = Cluster::new(TWO);
    let job = cluster.submit("-w n1 -n 2 --mem 1000");
    let cases = [
        ("-n 3", RefusalCode::TooManyCpus),
        ("--mem 2000", RefusalCode::InvalidMemory),
        ("-w n2", RefusalCode::NodeConfigUnavailable),
        ("--gres gpu:1", RefusalCode::InvalidGres),
    ];
    for (options, code) in cases {
        assert_eq!(create(&mut cluster, request(job, options)), Err(code), "{options}");
    }
    let intruder = cluster.change(1002, Change::CreateStep(Box::new(request(job, ""))));
    assert_eq!(intruder.unwrap_err().code, RefusalCode::AccessDenied);
}

#[test]
fn a_step_outlasts_a_restart_and_not_its_job() {
    let mut cluster = Cluster::new(TWO);
    let job = cluster.submit("-N 2");
    let step = create(&mut cluster, request(job, "")).unwrap();
    end(&mut cluster, step, "n2", 0);
    cluster.restart();
    assert!(cluster.core.step(job, step.step).is_some());
    cluster.finish(job, 0);
    assert_eq!((cluster.steps[&step].state, cluster.job(job).is_live()), (JobState::Cancelled, false));
    assert!(cluster.runs.is_empty());
}

#[test]
fn an_allocation_lasts_as_long_as_its_lease() {
    let mut cluster = Cluster::new(TWO);
    let mut attended = submission("-N 2");
    attended.request.kind = JobKind::Attended;
    let job = cluster.try_submit(1001, attended).unwrap().job;
    for _ in 0..10 {
        cluster.wait(Seconds(LEASE.0 - 1));
        cluster.core.renew(Lease { job, step: None }, cluster.now);
    }
    assert_eq!(cluster.job(job).state, JobState::Running);
    cluster.wait(minutes(1));
    assert_eq!((cluster.job(job).state, cluster.runs.len()), (JobState::Cancelled, 0));
}

#[test]
fn a_node_that_is_done_is_free_while_another_is_still_silent() {
    let mut cluster = Cluster::new(TWO);
    let wide = cluster.submit("-N 2 --exclusive");
    let next = cluster.submit("--exclusive");
    cluster.silent.push("n2".into());
    cluster.finish(wide, 0);
    assert_eq!((cluster.view(wide).state, cluster.place(next)), (JobState::Completing, "n1".into()));
}

#[test]
fn a_step_takes_its_cpus_from_the_sockets_as_its_distribution_says() {
    let cases = [
        (None, "-n 2 -c 2", [0, 1, 4, 5]),
        (None, "-n 1 -c 4", [0, 1, 2, 3]),
        (Some(SocketDistribution::Block), "-n 2 -c 2", [0, 1, 2, 3]),
        (Some(SocketDistribution::FullCyclic), "-n 1 -c 4", [0, 1, 4, 5]),
    ];
    for (sockets, options, cpus) in cases {
        let mut cluster = Cluster::new(&TWO.replace("CPUs=8", "Sockets=2 CoresPerSocket=4"));
        let mut wanted = request(cluster.submit("--exclusive"), options);
        wanted.resources.socket_distribution = sockets;
        let step = create(&mut cluster, wanted).unwrap();
        assert_eq!(cluster.steps[&step].nodes[0].share.cpu_ids, cpus, "{sockets:?} {options}");
    }
}
