//! What a restart or a crash must not lose.

use nix::sys::signal::{Signal, kill};
use sluice_model::{JobFilter, JobRequest, LaunchRequest, Submission, SubmitKey};
use std::fs;

use crate::cluster::{Site, eventually};

fn held() -> Submission {
    let launch = LaunchRequest { work_dir: "/".into(), ..Default::default() };
    let request = JobRequest { name: "held".into(), launch, ..Default::default() };
    Submission { request, hold: true, script: "#!/bin/sh\n".into(), ..Default::default() }
}

#[test]
fn a_job_that_ends_while_the_cluster_is_stopped_is_found_with_its_result() {
    let site = Site::new();
    let up = site.start();
    site.sh("sbatch --wrap 'touch started; for i in $(seq 1200); do test -e go && break; sleep 0.1; done; touch done; exit 3'");
    site.sh("sbatch --dependency=afternotok:1 --output=log --wrap 'echo followed'");
    eventually(|| site.path("started").exists());
    assert!(up.stop(Signal::SIGTERM).success());
    assert!(site.messages().contains("(running: 1, waiting: 1)"), "{}", site.messages());
    fs::write(site.path("go"), "").unwrap();
    eventually(|| site.path("done").exists());

    let _up = site.start();
    eventually(|| site.sh("squeue --noheader").is_empty());
    assert_eq!(site.sh("sacct -nXP -j 1,2 -o jobid,state,exitcode"), "1|FAILED|3:0\n2|COMPLETED|0:0\n");
    assert_eq!(site.sh("cat log; sbatch --parsable --hold --wrap true"), "followed\n3\n");
}

#[test]
fn killing_the_controller_loses_none_of_200_acknowledged_submissions() {
    let site = Site::new();
    let up = site.start();
    let (client, controller) = (site.client(), site.controller());
    let acknowledged: Vec<_> = (0..200).map(|_| client.submit(held()).unwrap().job).collect();
    kill(controller, Signal::SIGKILL).unwrap();
    assert_eq!(up.wait().code(), Some(1));
    assert!(site.messages().contains("the controller ended with signal: 9"), "{}", site.messages());

    let _up = site.start();
    let found: Vec<_> = client.jobs(JobFilter::default(), false).unwrap().iter().map(|job| job.id).collect();
    assert_eq!(found, acknowledged);
}

#[test]
fn a_repeated_key_makes_no_second_job_even_after_a_restart() {
    let site = Site::new();
    let up = site.start();
    let submit = || site.client().submit(Submission { key: SubmitKey(42), ..held() }).unwrap().job;
    let first = submit();
    assert_eq!(submit(), first);
    up.stop(Signal::SIGTERM);

    let _up = site.start();
    assert_eq!(submit(), first);
    assert_eq!(site.sh("squeue --noheader --format=%i"), format!("{first}\n"));
}
