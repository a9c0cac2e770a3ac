//! What `MailProg` is given.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use crate::cluster::{Site, eventually};

#[test]
fn the_mail_program_reads_why_the_job_ended_and_gets_its_name_only_as_text() {
    let site = Site::new();
    let _up = site.start();
    let (program, draft, sent) = (site.path("mail"), site.path("draft"), site.path("sent"));
    let script = format!("#!/bin/sh\n{{ printf '%s\\n' \"$@\"; cat; }} >{draft:?}\nmv {draft:?} {sent:?}\n");
    fs::write(&program, script).unwrap();
    fs::set_permissions(&program, Permissions::from_mode(0o755)).unwrap();
    site.sh(&format!("echo MailProg={program:?} >>state/slurm.conf; scontrol reconfigure"));

    site.sh(
        "sbatch -J '-a $(id)\n~!id' --mail-type=FAIL --mail-user=ann@example.org --mem=100M --wrap no-such-command",
    );
    eventually(|| sent.exists());
    let mail = fs::read_to_string(sent).unwrap();
    let lines: Vec<&str> = mail.lines().collect();
    assert_eq!([lines[0], lines[2]], ["-s", "ann@example.org"], "{mail}");
    assert!(lines[1].starts_with("Slurm Job_id=1 Name=-a $(id) ~!id Failed, Run time "), "{mail}");
    let body = lines[3..].iter().map(|line| line.trim()).collect::<Vec<_>>().join(" ");
    assert!(body.starts_with("Job 1 (-a $(id) ~!id) failed with status 127"), "{mail}");
    assert!(body.contains("a command that it cannot find") && body.contains("of its 100M"), "{mail}");
}
