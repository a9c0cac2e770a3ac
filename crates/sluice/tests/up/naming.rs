//! One program under many names.

use std::fs;

use crate::cluster::{SLUICE, Site, outcome};

#[test]
fn a_command_is_picked_by_its_link_or_by_the_first_argument() {
    let site = Site::new();
    let version = format!("slurm 24.11.5 (sluice {})\n", env!("CARGO_PKG_VERSION"));
    for _ in 0..2 {
        assert_eq!(outcome(site.command(SLUICE).args(["link", "new/bin"])).status, Some(0));
    }
    for name in sluice_compat::COMMANDS {
        assert_eq!(outcome(site.command(site.path("new/bin").join(name)).arg("--version")).out, version);
        assert_eq!(outcome(site.command(SLUICE).args([name, "--version"])).out, version);
    }
}

#[test]
fn link_leaves_slurms_own_commands_alone() {
    let site = Site::new();
    fs::write(site.path("squeue"), "the real one").unwrap();
    let refused = outcome(site.command(SLUICE).args(["link", "."]));
    assert!(refused.status == Some(1) && refused.err.contains("squeue exists"), "{refused:?}");
    assert_eq!(fs::read_to_string(site.path("squeue")).unwrap(), "the real one");
    assert!(!site.path("sbatch").exists());
}
