//! Who may do what. Only root can act as several users.

use sluice_rpc::SOCKET_VARIABLE;
use std::os::unix::process::CommandExt;

use crate::cluster::{SLUICE, Site, lacks_root, outcome};

/// Users that every Linux has.
const DAEMON: u32 = 1;
const NOBODY: u32 = 65534;

#[test]
fn roots_cluster_runs_each_job_as_its_user_and_guards_it_from_others() {
    if lacks_root("a cluster of several users") {
        return;
    }
    let site = Site::new();
    let _up = site.start();
    let ran = site.sh_as(DAEMON, "sbatch --quiet --wait --output=log --wrap 'id -u'; cat log");
    assert_eq!(ran.out, format!("{DAEMON}\n"), "{ran:?}");
    assert_eq!(site.sh_as(DAEMON, "sbatch --parsable --hold --wrap 'echo secret'").out, "2\n");

    for forbidden in
        ["scancel 2", "scontrol release 2", "scontrol update job=2 name=x", "scontrol write batch_script 2 -"]
    {
        let tried = site.sh_as(NOBODY, forbidden);
        let is_denied = ["permission denied", "Invalid user id"].iter().any(|words| tried.err.contains(words));
        assert!(is_denied && !tried.out.contains("secret"), "{forbidden}: {tried:?}");
    }
    assert_eq!(site.sh_as(NOBODY, "squeue --noheader --jobs=2 --format='%j %r'").out, "wrap JobHeldUser\n");
    assert!(site.sh_as(DAEMON, "scontrol write batch_script 2 -").out.contains("echo secret"));
    assert!(site.sh("scontrol write batch_script 2 -").contains("echo secret"));
    assert_eq!(site.sh_as(DAEMON, "scancel 2; squeue --noheader --states=all --jobs=2 --format=%T").out, "CANCELLED\n");
    assert_ne!(site.sh_as(DAEMON, "ls state/state").status, Some(0), "the database holds everyone's scripts");
}

#[test]
fn an_ordinary_users_cluster_serves_nobody_else() {
    if lacks_root("a cluster that another user tries") {
        return;
    }
    let site = Site::new();
    // The build folder may be closed to other users. `cp`, because a file that one of our threads has
    // just written may still be open in another's child, and then cannot be run.
    assert_eq!(outcome(site.command("cp").args([SLUICE, "sluice"])).status, Some(0));
    let _up = site.start_with(site.up_from(site.path("sluice")).uid(DAEMON).gid(DAEMON));
    assert!(site.messages().contains("memory limits are not enforced"), "{}", site.messages());
    let ran = site.sh_as(DAEMON, "sbatch --quiet --wait --output=log --wrap 'id -u'; cat log");
    assert_eq!(ran.out, format!("{DAEMON}\n"), "{ran:?}");

    let mut stranger = site.shell("./sluice sbatch --hold --wrap true");
    let refused = outcome(stranger.env(SOCKET_VARIABLE, site.state.socket()).uid(NOBODY).gid(NOBODY));
    assert_eq!(refused.status, Some(1), "{refused:?}");
    assert!(site.client().ping().is_err(), "root's environment must not go to a user's daemon either");
    assert_eq!(site.sh_as(DAEMON, "squeue --noheader --states=all --format=%i").out, "1\n");
}
