//! What a person is told beside a refusal, at submission, and about a step that waits.

use sluice_model::*;

use crate::harness::{Cluster, submission};

const SITE: &str = "NodeName=n[1-2] CPUs=8 RealMemory=8000 Features=intel
    NodeName=g1 CPUs=16 RealMemory=64000 Features=amd Gres=gpu:a100:4
    PartitionName=short Nodes=n[1-2] Default=YES MaxTime=360
    PartitionName=gpu Nodes=g1
    PartitionName=secret Nodes=ALL Hidden=YES
    PartitionName=physics Nodes=n1 AllowAccounts=physics";

fn tell(cluster: &mut Cluster, options: &str) -> Result<Vec<String>, String> {
    let answer = cluster.try_submit(1001, Submission { with_notes: true, ..submission(options) });
    answer.map(|submitted| submitted.notes).map_err(|refusal| refusal.detail)
}

#[test]
fn a_refusal_names_the_value_the_limit_and_the_choices() {
    let mut cluster = Cluster::new(&format!("EnforcePartLimits=ALL\n{SITE}"));
    cluster.reserve("n2", 600, 660).unwrap();
    for (options, ending) in [
        ("-p long", "long: there is no such partition; the partitions are short, gpu, physics"),
        ("-C arm", "\"arm\"; the features are amd, intel"),
        ("-C amd", "narrowed by --constraint=amd (the features there: intel); it could run in gpu (-p)"),
        ("-w n9", "there is no node n9; the nodes are g1,n[1-2]"),
        ("-w g1", "it asks for g1, and the nodes of partition short are n[1-2]; it could run in gpu (-p)"),
        ("--gres gpu:1", "is 0 GPUs; it could run in gpu (-p)"),
        ("-p gpu --gres gpu:h100:1", "is 0 h100 GPUs; its nodes have up to gpu:a100:4"),
        ("-t 400", "but partition short allows 6 h (-t 06:00:00); it could run in gpu (-p)"),
        ("-p physics -A art", "the job has art, and the partition takes only physics; it could run in short, gpu (-p)"),
        ("--reservation from600", "from600 is for other users or accounts; no reservation is open to you"),
        ("-t 10 --time-min 20", "00:20:00 is above the time limit, 00:10:00"),
        ("-t 10 --deadline 5", "leaves it 5 min"),
    ] {
        let detail = tell(&mut cluster, options).unwrap_err();
        assert!(detail.ends_with(ending), "{options}: {detail}");
    }
}

#[test]
fn an_update_is_refused_with_the_same_choices() {
    let mut cluster = Cluster::new(SITE);
    let job = cluster.submit("-H");
    let changed = cluster.act(job, JobAction::Update { changes: vec![JobChange::Constraint("arm".into())] });
    assert!(changed.failures[0].refusal.detail.ends_with("the features are amd, intel"));
}

#[test]
fn private_partitions_and_nodes_are_not_listed() {
    let mut cluster = Cluster::new(&format!("PrivateData=nodes,partitions\n{SITE}"));
    for options in ["-p long", "-C arm", "-C amd", "-w n9", "--gres gpu:1"] {
        let detail = tell(&mut cluster, options).unwrap_err();
        assert!(!detail.contains(';'), "{options}: {detail}");
    }
}

#[test]
fn a_job_that_is_taken_and_cannot_start_is_warned_of() {
    let mut cluster = Cluster::new(SITE);
    let failed = cluster.submit("");
    cluster.finish(failed, 1);
    cluster.set_node("g1", NodeCommand::Drain);
    for (options, start) in [
        ("-t 400", "this job can never start as it is: it asks for 6 h 40 min"),
        ("-H -c 99", "this job can never start as it is: it needs 99 CPUs"),
        ("-d afterok:1", "this job can never start: its dependency has failed"),
        ("-p gpu", "this job waits until an administrator acts: it needs nodes that are out of service: g1"),
    ] {
        let notes = tell(&mut cluster, options).unwrap();
        assert!(notes.len() == 1 && notes[0].starts_with(start), "{options}: {notes:?}");
        assert_eq!(cluster.try_submit(1001, submission(options)).unwrap().notes, [""; 0]);
    }
    for clean in ["", "-N 2 --exclusive", "-c 8", "-H", "--begin 60", "-a 1-9%2", "-t 400 -p short,secret"] {
        assert_eq!(tell(&mut cluster, clean), Ok(Vec::new()), "{clean}");
    }
}

#[test]
fn taking_all_memory_is_warned_of_unless_it_was_chosen() {
    let mut cluster =
        Cluster::new("NodeName=n1 CPUs=8 RealMemory=8192\nPartitionName=all Nodes=n1 Default=YES DefMemPerNode=8192");
    assert!(tell(&mut cluster, "").unwrap()[0].contains("a node's whole memory (8G)"));
    for chosen in ["--mem 100", "--mem 0", "--exclusive", "-c 8"] {
        assert_eq!(tell(&mut cluster, chosen), Ok(Vec::new()), "{chosen}");
    }
}

#[test]
fn a_waiting_step_is_a_cause_for_as_long_as_it_asks() {
    let mut cluster = Cluster::new(SITE);
    let job = cluster.submit("-n 4 --mem 4096");
    let ask = |cluster: &mut Cluster, pid: u32, options: &str| {
        let (key, resources) = (SubmitKey(pid.into()), (*submission(options).request.resources).clone());
        let request = StepRequest { job, key, submit_pid: pid, exact: true, resources, ..StepRequest::default() };
        cluster.change(1001, Change::CreateStep(Box::new(request))).map_err(|refusal| refusal.detail)
    };
    ask(&mut cluster, 1, "-n 1 --mem 4096").unwrap();
    assert_eq!(
        ask(&mut cluster, 2, "-n 1 --mem 5120").unwrap_err(),
        "the step asks for -n 1, --mem=5G, and job 1 has 4 CPUs, 4G of memory on n1"
    );
    assert_eq!(cluster.why(job).causes, []);
    assert_eq!(
        ask(&mut cluster, 2, "-n 1 --mem 1024").unwrap_err(),
        "your own step 1.0 holds all the job's memory (4G on n1), and the new step needs 1G; \
         srun --overlap lets steps share, and with --mem each takes only its part"
    );
    let causes = cluster.why(job).causes;
    let figures: Vec<_> = causes.iter().map(|c| (c.kind, c.resource.clone(), c.limit, c.used, c.requested)).collect();
    assert_eq!(figures, [(CauseKind::Resources, Some(Resource::Memory), Some(4096), Some(4096), Some(1024))]);
    cluster.wait(Seconds(15));
    assert_eq!(cluster.why(job).causes, []);

    let both = ask(&mut cluster, 3, "-n 4 --mem 1024").unwrap_err();
    assert!(both.starts_with("your own step 1.0 holds 1 of the job's CPUs (4 on n1), and the new step needs 4; "));
    assert_eq!(cluster.why(job).causes.len(), 2);
    ask(&mut cluster, 3, "-n 1").unwrap();
    assert_eq!(cluster.why(job).causes, []);
}
