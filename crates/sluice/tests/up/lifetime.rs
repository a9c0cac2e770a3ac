//! Starting and stopping `sluice up`.

use nix::sys::signal::Signal;
use std::{fs, path::Path};

use crate::cluster::{Site, eventually, outcome};

#[test]
fn the_first_example_shows_its_output_and_its_record() {
    let site = Site::new();
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples/first-job");
    let ran = outcome(site.up().arg("--").arg(example));
    assert_eq!(ran.status, Some(0), "{ran:?}");
    assert!(ran.out.starts_with("Hello from job 1 on "), "{ran:?}");
    let has_record = |line: &str| line.split_whitespace().take(4).eq(["1", "hello", "COMPLETED", "0:0"]);
    assert!(ran.out.lines().any(has_record), "{ran:?}");
    assert_eq!(fs::read_dir(site.path(".")).unwrap().count(), 1, "only the state folder is left");
}

#[test]
fn the_status_is_that_of_the_command() {
    let site = Site::new();
    let status = |command: &[&str]| outcome(site.up().arg("--").args(command)).status;
    assert_eq!(status(&["sbatch", "--wait", "--wrap", "exit 7"]), Some(7));
    assert_eq!(status(&["sh", "-c", "kill -KILL $$"]), Some(137));
    assert_eq!(status(&["no-such-program"]), Some(127));
}

#[test]
fn sigterm_reaches_the_command_while_the_cluster_still_runs() {
    let site = Site::new();
    let script = "trap 'squeue && exit 9' TERM; echo export PATH=; while :; do sleep 0.1; done";
    let up = site.start_with(site.up().args(["--", "sh", "-c", script]));
    assert_eq!(up.stop(Signal::SIGTERM).code(), Some(9));
}

#[test]
fn a_job_without_a_memory_request_gets_a_share_for_each_cpu() {
    let site = Site::new();
    let _up = site.start();
    let node = site.client().cluster().unwrap().nodes.remove(0).config;
    let share = site.sh("sbatch --quiet --wait --output=log --wrap 'echo $SLURM_MEM_PER_CPU'; cat log");
    assert_eq!(share.trim().parse(), Ok(node.memory.0 / u64::from(node.cpus)));
}

#[test]
fn a_deep_state_folder_with_odd_characters_works() {
    let site = Site::with_state(&format!("it's größe/{}", "deep/".repeat(30)));
    let _up = site.start();
    assert_eq!(site.sh("sbatch --quiet --wait --output=log --wrap 'echo ran'; cat log"), "ran\n");
}

#[test]
fn a_second_up_is_refused_and_leaves_the_first_alone() {
    let site = Site::new();
    let _up = site.start();
    let second = outcome(&mut site.up());
    assert!(second.status == Some(1) && second.err.contains("another `sluice up` is running"), "{second:?}");
    assert!(site.client().ping().is_ok());
}

#[test]
fn a_folder_with_other_files_is_left_alone() {
    let site = Site::new();
    fs::create_dir(&site.state.0).unwrap();
    fs::write(site.state.0.join("slurm.conf"), "precious").unwrap();
    let refused = outcome(&mut site.up());
    assert!(refused.status == Some(1) && refused.err.contains("holds other files"), "{refused:?}");
    assert_eq!(fs::read_to_string(site.state.0.join("slurm.conf")).unwrap(), "precious");
}

#[test]
fn the_daemons_die_with_a_killed_up() {
    let site = Site::new();
    let up = site.start();
    let daemons = up.daemons();
    up.stop(Signal::SIGKILL);
    // A zombie has no program.
    eventually(|| daemons.iter().all(|process| fs::read_link(format!("/proc/{process}/exe")).is_err()));
    assert!(site.start().stop(Signal::SIGINT).success());
}

#[test]
fn nothing_is_open_to_the_network() {
    let site = Site::new();
    let up = site.start();
    let descriptors = up.daemons().into_iter().flat_map(|process| fs::read_dir(format!("/proc/{process}/fd")).unwrap());
    let targets = descriptors.filter_map(|entry| fs::read_link(entry.ok()?.path()).ok()?.to_str().map(String::from));
    let inodes: Vec<_> = targets.filter_map(|it| Some(it.strip_prefix("socket:[")?.replace(']', ""))).collect();
    assert!(!inodes.is_empty());
    for table in ["tcp", "tcp6", "udp", "udp6"] {
        let table = fs::read_to_string(format!("/proc/net/{table}")).unwrap_or_default();
        let mut networked = table.lines().filter_map(|line| line.split_whitespace().nth(9));
        assert!(!networked.any(|inode| inodes.iter().any(|ours| ours == inode)));
    }
}
