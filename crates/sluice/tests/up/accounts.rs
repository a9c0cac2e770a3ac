//! `sacctmgr` on a running cluster.

use nix::sys::signal::Signal;

use crate::cluster::Site;

#[test]
fn accounts_that_are_added_at_once_are_all_there_after_a_restart() {
    let site = Site::new();
    let up = site.start();
    site.sh("for name in a b c d e f; do sacctmgr -i add account $name maxjobs=2 & done; wait");
    site.sh("sacctmgr -i add user ada account=c expires=2090-01-02 && sacctmgr -i delete account f");
    assert!(up.stop(Signal::SIGTERM).success());

    let _up = site.start();
    assert_eq!(site.sh("sacctmgr -nP show account format=account"), "a\nb\nc\nd\ne\nroot\n");
    let membership = "sacctmgr -nP show assoc user=ada format=account,maxjobs,expires";
    assert_eq!(site.sh(membership), "c|2|2090-01-02T00:00:00\n");
    site.sh("sacctmgr -i modify user ada set expires=never");
    assert_eq!(site.sh(membership), "c|2|\n");
}
