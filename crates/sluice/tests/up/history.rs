//! Purging and backing up the history of a running cluster.

use nix::sys::signal::Signal;
use std::fs;

use crate::cluster::{Site, eventually, lacks_root};

#[test]
fn a_purge_takes_the_jobs_that_the_queue_has_forgotten() {
    let site = Site::new();
    let up = site.start();
    site.sh("sbatch --hold --wrap true; sbatch --wait --wrap 'srun true'");
    let (purge, listed) = ("sluice store purge --before now+1hour", || site.sh("sacct -nP -j 1,2 -o jobid"));
    assert!(site.sh(purge).starts_with("Purged 0 jobs that ended before "));
    assert_eq!(listed(), "1\n2\n2.batch\n2.0\n");
    if !lacks_root("only an administrator may purge") {
        let refused = site.sh_as(12_345, purge);
        assert_eq!((refused.status, refused.out.as_str()), (Some(1), ""), "{refused:?}");
    }

    let path = site.state.0.join("slurm.conf");
    fs::write(&path, fs::read_to_string(&path).unwrap() + "MinJobAge=1\n").unwrap();
    site.sh("scontrol reconfigure");
    eventually(|| site.sh(&format!("{purge} --steps")).starts_with("Purged 1 step of a job"));
    assert_eq!(listed(), "1\n2\n2.batch\n");
    assert!(site.sh(purge).starts_with("Purged 1 job that"));
    assert_eq!(listed(), "1\n");
    up.stop(Signal::SIGTERM);

    let _up = site.start();
    assert_eq!(site.sh("sbatch --parsable --hold --wrap true"), "3\n");
}

#[test]
fn another_cluster_starts_from_a_backup() {
    let (site, other) = (Site::new(), Site::new());
    let _up = site.start();
    site.sh("sbatch --wait --wrap true; sbatch --hold --wrap 'echo kept'");
    other.start().stop(Signal::SIGTERM);
    let folder = other.state.0.join("state");
    fs::remove_dir_all(&folder).unwrap();
    fs::create_dir(&folder).unwrap();
    let backup = format!("sluice store backup --state {} {}/sluice.db", site.state.0.display(), folder.display());
    assert!(site.sh(&backup).starts_with("Copied 2 jobs"));

    let _other_up = other.start();
    assert_eq!(other.sh("sacct -XnP -j 1,2 -o state"), "COMPLETED\nPENDING\n");
    assert!(other.sh("scontrol write batch_script 2 -").contains("echo kept"));
}
